"""The report of a model's calls."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._data.intake import in_memory
from renalis._data.slots import check_samples, read_account
from renalis._util.errors import InputError, check_count, listing
from renalis._util.files import StrPath, atomic_write, check_writable
from renalis._util.messages import progress, quiet
from renalis.models._base import Model
from renalis.models._load import load
from renalis.models._method import Results
from renalis.models._stage import StageClassifier
from renalis.pl import _style
from renalis.pl._tree_layout import TreeLayout
from renalis.report._page import render, svg, write_page

_TITLES = {"stage": "Stage", "prognosis": "Prognosis", "origin": "Tissue of origin"}
_MAX_PROBABILITY_COLUMNS = 4


def _draw(tree: AnnData) -> bytes:
    """Many times quicker than matplotlib, which a report of 200 trees would wait for."""
    return render("dendrogram.svg", tree=TreeLayout.of(tree), colours=_style).encode()


def _write_images(images: Mapping[str, bytes], folder: Path) -> None:
    """A file per sample, under a name that is safe and unique even where case is ignored."""
    taken = set()
    for sample, image in images.items():
        name = stem = re.sub(r"[^\w.-]", "_", sample, flags=re.ASCII).lstrip(".-")[:100] or "sample"
        copies = 1
        while name.lower() in taken:
            copies += 1
            name = f"{stem}_{copies}"
        taken.add(name.lower())
        (folder / f"{name}.svg").write_bytes(image)


def predictions(
    table: pd.DataFrame,
    model: Model | StrPath,
    path: StrPath,
    *,
    trees: Mapping[str, AnnData] | None = None,
    dendrogram_folder: StrPath | None = None,
    genes: pd.DataFrame | None = None,
    title: str | None = None,
    summary: Sequence[str] = (),
    maps: Mapping[str, AnnData] | None = None,
    read: Sequence[str] = (),
) -> None:
    """Write a table of calls, each sample's evidence and the model behind them as one HTML file.

    Parameters
    ----------
    table, trees, genes
        From ``model.predict``, with any further columns; from ``model.dendrograms``; from ``model.explain``.
    dendrogram_folder
        Also write each dendrogram there as an SVG file.
    summary
        Paragraphs to open with.
    maps
        Captions with the samples to draw under them, after `pp.stage_labels` and `tl.mds`.
    read
        The lines of ``uns["read"]`` that say how the samples were read.
    """
    model = load(model)
    images = {sample: _draw(tree) for sample, tree in progress(list((trees or {}).items()), "Drawing")}
    figures = {
        caption: svg(partial(pl.mds, samples, "stage_group"), (4.4, 3.6)) for caption, samples in (maps or {}).items()
    }
    columns = [name for name in table.columns if name not in ("reason", "model")]
    if len(model.provenance_.class_sizes) > _MAX_PROBABILITY_COLUMNS:
        called = [row.get(f"p_{row['prediction']}") for row in table.to_dict("records")]
        table = table.assign(probability=pd.Series(called, table.index, dtype=float))
        columns = [*columns[:3], "probability", *(name for name in columns[3:] if not name.startswith("p_"))]
    with atomic_write(path) as draft:
        write_page(
            draft,
            "predictions.html",
            title=title or _TITLES[model.kind],
            summary=summary,
            read=read,
            table=table,
            columns=columns,
            genes={} if genes is None else {name: part.to_dict("records") for name, part in genes.groupby("sample")},
            model=model,
            images=images,
            figures=figures,
        )
        if dendrogram_folder is not None:
            with atomic_write(dendrogram_folder, folder=True) as folder:
                _write_images(images, folder)


def cohort(
    adata: AnnData,
    model: Model | StrPath,
    path: StrPath,
    *,
    n_dendrograms: int = 200,
    unit: str | None = None,
    layer: str | None = None,
    **options: Any,
) -> None:
    """Call these samples and write the report, with the genes behind each call and a stage model's dendrograms.

    Only the first `n_dendrograms` samples get one, as a browser cannot hold thousands. `options` go to
    ``model.dendrograms``.
    """
    check_writable(path)
    model = load(model)
    with quiet():
        results = model.apply(adata, n_genes=10, features=True, unit=unit, layer=layer)
    of_results(results, model, path, read_account(adata), n_dendrograms=n_dendrograms, **options)


def draws_dendrograms(model: Model) -> TypeGuard[StageClassifier]:
    """Whether the model has the training patients for them."""
    return isinstance(model, StageClassifier) and model.patients_ is not None


def of_results(
    results: Results, model: Model, path: StrPath, read: Sequence[str], n_dendrograms: int = 200, **options: Any
) -> None:
    """The same for samples that were called already, with their genes and features."""
    check_count("n_dendrograms", n_dendrograms)
    trees, summary = None, []
    if draws_dendrograms(model) and results.features is not None:
        first = replace(results, table=results.table[:n_dendrograms], features=results.features[:n_dendrograms])
        trees = model.dendrograms(first, **options)
        if len(results.table) > n_dendrograms:
            summary = [f"The first {n_dendrograms} samples have a dendrogram. For another's, report that sample alone."]
    elif options.keys() - {"n_jobs"}:
        raise InputError(
            f"{listing(options)} only apply to dendrograms, which this model does not draw; leave them out."
        )
    predictions(results.table, model, path, trees=trees, genes=results.genes, summary=summary, read=read)


def patient(
    adata: AnnData, model: Model | StrPath, path: StrPath, *, sample: str | None = None, **options: Any
) -> None:
    """The same for one `sample`, which needs no naming if it is the only one."""
    check_samples(adata)
    if sample not in adata.obs_names and (sample is not None or adata.n_obs > 1):
        raise InputError(f"sample={sample!r} names none of the {adata.n_obs} samples; give one of obs_names.")
    adata = in_memory(adata, options.pop("unit", None), options.pop("layer", None), strict=False)
    cohort(adata if sample is None else adata[[sample]], model, path, **options)
