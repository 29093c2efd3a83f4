"""The files of a profile."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from anndata import AnnData

from renalis._data.intake import in_memory
from renalis._data.slots import read_account
from renalis._profile.profile import Profile
from renalis._util.files import StrPath, atomic_write, check_writable
from renalis.io._write import write_table
from renalis.io.gene_sets import GeneSets
from renalis.report._cards import NOT_ASKED, Card, cards_of
from renalis.report._samples_page import N_GENES, write_samples_page

_KINDS = ("origin", "stage", "survival")


def write_profile(
    found: Profile, folder: StrPath, read: Sequence[str], gene_sets: GeneSets | None = None, **page: Any
) -> None:
    """From samples that were profiled with their genes. `page` has options of `write_samples_page`."""
    table = found.table
    cards: dict[tuple[str, str], Card] = {}
    for model, results in found.answers:
        own = cards_of(model, results.table, results.genes, results.pathways)
        cards |= {(sample, model.kind): card for sample, card in zip(results.table["sample"], own, strict=True)}
    rows = [
        [cards.get((row["sample"], kind)) or Card(kind, NOT_ASKED, reason=row[f"{kind}_reason"]) for kind in _KINDS]
        for row in table.to_dict("records")
    ]
    page = {"further": table[["note"]].dropna(axis=1, how="all"), "title": "Profile"} | page
    with atomic_write(folder, folder=True) as draft:
        write_table(table, draft / "profile.csv")
        write_table(found.stacked("genes"), draft / "genes.csv")
        if gene_sets is not None:
            write_table(found.stacked("pathways"), draft / "pathways.csv")
        write_samples_page(draft / "report.html", list(table["sample"]), rows, read=read, gene_sets=gene_sets, **page)


def profile(
    adata: AnnData,
    folder: StrPath,
    *,
    models: StrPath | None = None,
    gene_sets: GeneSets | None = None,
    unit: str | None = None,
    layer: str | None = None,
) -> pd.DataFrame:
    """Run `renalis.profile`, and write what ``renalis profile`` does.

    Parameters
    ----------
    adata
        Samples in rows, under any gene ids.
    folder
        Gets ``profile.csv``; ``genes.csv``, the genes behind each answer; and ``report.html``.
    models
        The folder of `renalis.build_models`, instead of the ready models.
    gene_sets
        A GMT file, or a mapping from names to genes. The pathways behind each answer then stand in the report and in
        ``pathways.csv``.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.

    Returns
    -------
    DataFrame
        The table of ``profile.csv``.

    Examples
    --------
    >>> import renalis as rn
    >>> from pathlib import Path
    >>> table = rn.report.profile(rn.datasets.kipan()[:3], "profile")
    >>> sorted(path.name for path in Path("profile").iterdir())
    ['genes.csv', 'profile.csv', 'report.html']
    """
    check_writable(folder, folder=True)
    found = Profile.of(in_memory(adata, unit, layer, strict=False), models, n_genes=N_GENES, gene_sets=gene_sets)
    write_profile(found, folder, read_account(adata), gene_sets)
    return found.table
