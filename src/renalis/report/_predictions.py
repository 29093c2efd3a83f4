"""The report of a model's calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeGuard

import pandas as pd
from anndata import AnnData

from renalis import pl
from renalis._data.intake import in_memory
from renalis._data.slots import check_samples, read_account
from renalis._util.errors import InputError, check_count, listing
from renalis._util.files import StrPath, atomic_write, check_writable
from renalis._util.messages import quiet
from renalis.io.gene_sets import GeneSets
from renalis.models._base import Model
from renalis.models._load import load
from renalis.models._method import Results
from renalis.models._stage import StageClassifier
from renalis.pl import _style
from renalis.pl._tree_layout import TreeLayout
from renalis.report._cards import cards_of
from renalis.report._page import file_names, render, svg
from renalis.report._samples_page import N_GENES, write_samples_page

_TITLES = {
    "stage": "Stage predicted from expression", "prognosis": "Prognosis predicted from expression",
    "origin": "Tissue of origin", "survival": "Survival predicted from expression",
}  # fmt: skip
# The columns of a prediction that its card shows.
_MODELS_OWN = (
    "^(sample|prediction|status|reason|model|candidates|substage|ranking|name|probability|group|group_probability"
    "|gene_score|stratum|basis|pathways|(p|risk|host|survival)_.*)$"
)


def _draw(tree: AnnData) -> bytes:
    """Many times quicker than matplotlib, which a report of 200 trees would wait for."""
    return render("dendrogram.svg", tree=TreeLayout.of(tree), colours=_style).encode()


def predictions(
    table: pd.DataFrame,
    model: Model | StrPath,
    path: StrPath,
    *,
    trees: Mapping[str, AnnData] | None = None,
    dendrogram_folder: StrPath | None = None,
    genes: pd.DataFrame | None = None,
    pathways: pd.DataFrame | None = None,
    gene_sets: GeneSets | None = None,
    title: str | None = None,
    summary: Sequence[str] = (),
    maps: Mapping[str, AnnData] | None = None,
    read: Sequence[str] = (),
) -> None:
    """Write a table of calls, each sample's evidence and the model behind them as one HTML file.

    Parameters
    ----------
    table
        From ``model.predict``, with any further columns.
    model
        That model, its file or its name.
    path
        The HTML file.
    trees
        The dendrograms to show, from `models.StageClassifier.dendrograms`.
    dendrogram_folder
        Also write each dendrogram there as an SVG file.
    genes
        The genes behind each call, from `models.Model.explain`.
    pathways
        The gene sets behind each call, from `models.Model.pathways`.
    gene_sets
        Show the pathways behind the model, from a GMT file or a mapping.
    title
        The heading.
    summary
        Paragraphs to open with.
    maps
        Captions with the samples to draw under them, after `pp.stage_labels` and `tl.mds`.
    read
        The lines of ``uns["read"]`` that say how the samples were read.

    Examples
    --------
    >>> import renalis as rn
    >>> patients, model = rn.datasets.kipan("TCGA-KIRP")[:5], rn.models.load("kirp-stage")
    >>> table = model.predict(patients).assign(known=patients.obs["ajcc_pathologic_stage"].to_numpy())
    >>> rn.report.predictions(table, model, "calls.html", title="Five patients")
    """
    model = load(model)
    images = {sample: _draw(tree) for sample, tree in (trees or {}).items()}
    figures = {
        caption: svg(partial(pl.mds, samples, "stage_group"), (4.4, 3.6)) for caption, samples in (maps or {}).items()
    }
    cards, samples = cards_of(model, table, genes, pathways), list(table["sample"])
    for sample, card in zip(samples, cards, strict=True):
        card.tree = images.get(sample)
    with atomic_write(path) as draft:
        write_samples_page(
            draft, samples, [[card] for card in cards], title=title or _TITLES[model.kind], summary=summary, read=read,
            further=table.drop(columns=table.filter(regex=_MODELS_OWN).columns), figures=figures, gene_sets=gene_sets,
        )  # fmt: skip
        if dendrogram_folder is not None:
            with atomic_write(dendrogram_folder, folder=True) as folder:
                for name, image in zip(file_names(images), images.values(), strict=True):
                    (folder / f"{name}.svg").write_bytes(image)


def cohort(
    adata: AnnData,
    model: Model | StrPath,
    path: StrPath,
    *,
    n_dendrograms: int = 200,
    gene_sets: GeneSets | None = None,
    unit: str | None = None,
    layer: str | None = None,
    **options: Any,
) -> None:
    """Call these samples and write the report, with the genes behind each call and a stage model's dendrograms.

    Parameters
    ----------
    adata
        Samples in rows, under any gene ids.
    model
        A trained model, its file or a ready model's name.
    path
        The HTML file.
    n_dendrograms
        Only so many samples get one, as a browser cannot hold thousands.
    gene_sets
        Also show the pathways behind the model and each call, from a GMT file or a mapping.
    unit
        The unit of the values, such as ``"counts"`` or ``"log2_tpm"``, unless the data state it.
    layer
        The layer that holds the values, if not ``X``.
    **options
        Of `models.StageClassifier.dendrograms`, such as ``n_boot``.

    Examples
    --------
    >>> import renalis as rn
    >>> rn.report.cohort(rn.datasets.kipan("TCGA-KIRP")[:3], "kirp-stage", "cohort.html")
    """
    check_writable(path)
    model = load(model)
    with quiet():
        results = model.apply(adata, n_genes=N_GENES, features=True, gene_sets=gene_sets, unit=unit, layer=layer)
    of_results(results, model, path, read_account(adata), gene_sets, n_dendrograms, **options)


def draws_dendrograms(model: Model) -> TypeGuard[StageClassifier]:
    """Whether the model has the training patients for them."""
    return isinstance(model, StageClassifier) and model.patients_ is not None


def of_results(
    results: Results,
    model: Model,
    path: StrPath,
    read: Sequence[str],
    gene_sets: GeneSets | None = None,
    n_dendrograms: int = 200,
    **options: Any,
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
    predictions(
        results.table,
        model,
        path,
        trees=trees,
        genes=results.genes,
        pathways=results.pathways,
        gene_sets=gene_sets,
        summary=summary,
        read=read,
    )


def patient(
    adata: AnnData, model: Model | StrPath, path: StrPath, *, sample: str | None = None, **options: Any
) -> None:
    """Write the report of one sample.

    Parameters
    ----------
    adata
        Samples in rows, this one among them.
    model
        A trained model, its file or a ready model's name.
    path
        The HTML file.
    sample
        Its name, which is not needed if it is the only one.
    **options
        Of `report.cohort`, such as ``unit`` or ``gene_sets``.

    Examples
    --------
    >>> import renalis as rn
    >>> rn.report.patient(rn.datasets.kipan("TCGA-KIRP"), "kirp-stage", "patient.html", sample="TCGA-2K-A9WE")
    """
    check_samples(adata)
    if sample not in adata.obs_names and (sample is not None or adata.n_obs > 1):
        raise InputError(f"sample={sample!r} names none of the {adata.n_obs} samples; give one of obs_names.")
    adata = in_memory(adata, options.pop("unit", None), options.pop("layer", None), strict=False)
    cohort(adata if sample is None else adata[[sample]], model, path, **options)
