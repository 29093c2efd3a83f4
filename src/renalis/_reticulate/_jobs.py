"""Each thing that the R package can ask for."""

from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

import renalis as rn
from renalis._data.stages import STAGE_LABEL
from renalis._data.survival import DAYS, VITAL_LABEL, horizon_name
from renalis._reticulate._samples import as_integers, cohorts_of, model_of, opened, samples_of, written
from renalis._util.errors import InputError
from renalis.io._read import USUAL_LABELS
from renalis.io.formats.experiment import to_parts
from renalis.models._load import new_model
from renalis.models._survival import SurvivalModel

Samples = dict[str, Any]
GeneSets = dict[str, np.ndarray] | np.ndarray | None


def version() -> str:
    """Of the Python package."""
    return rn.__version__


def read(x: Samples, layers: bool) -> Samples:
    """Files as a matrix with its tables and, on request, the other assays."""
    adata = samples_of(x, USUAL_LABELS)
    if adata.uns.get("unit") == "counts" and isinstance(adata.X, np.ndarray):
        adata.X = as_integers(adata.X)
    return to_parts(adata, layers=layers)


def fetch(projects: np.ndarray, layers: bool, **options: Any) -> Samples:
    """GDC projects as the same."""
    return to_parts(rn.io.fetch_tcga(list(projects), **options), layers=layers)


def kipan(layers: bool, project: str | None = None) -> Samples:
    """The bundled cohort as the same."""
    return to_parts(rn.datasets.kipan(project), layers=layers)


def _sets(gene_sets: GeneSets) -> Any:
    """A named list of genes, or the path of a GMT file."""
    return gene_sets[0] if isinstance(gene_sets, np.ndarray) else gene_sets


def profile(x: Samples, gene_sets: GeneSets, models: str | None = None, report: str | None = None) -> pd.DataFrame:
    """The table and, given a folder for the `report`, the files of ``renalis profile``."""
    if gene_sets is not None and report is None:
        raise InputError("The pathways of gene_sets stand in the report; give report = a folder for it.")
    adata = samples_of(x, [STAGE_LABEL, "age"])
    if report is None:
        return rn.profile(adata, models=models)
    return rn.report.profile(adata, report, models=models, gene_sets=_sets(gene_sets))


def build_models(folder: str, **options: Any) -> None:
    """The ready models, from the GDC."""
    rn.build_models(folder, **options)


def _kept(model: "rn.models.Model") -> dict[str, Any]:
    return {
        "name": model.name,
        "kind": model.kind,
        "classes": list(model.provenance_.class_sizes),
        "description": model.describe(),
        "genes": model.genes_,
        "class_genes": model.class_genes(),
        "coefficients": model.coefficients() if isinstance(model, SurvivalModel) and model.is_linear else None,
        "file": written(model.save, "model"),
    }


def _needed(model: "rn.models.Model", label: str | None, horizon: float | None) -> list[str]:
    """The columns that training reads."""
    timed = horizon is not None or isinstance(model, SurvivalModel)
    return [label or model.default_label, *([VITAL_LABEL, DAYS] if timed else []), *model.clinical_columns]


def train(
    x: Samples, task: str, label: str | None = None, horizon: float | None = None, **settings: Any
) -> dict[str, Any]:
    """A trained model."""
    model = new_model(task, **settings)
    adata = samples_of(x, _needed(model, label, horizon))
    return _kept(model.fit(adata, label if horizon is None else horizon_name(horizon)))


def load(model: np.ndarray) -> dict[str, Any]:
    """A saved or ready model."""
    return _kept(model_of(model))


def save(model: bytes | np.ndarray, path: str) -> None:
    """A model to its file."""
    model_of(model).save(path)


def _tree(adata: AnnData) -> dict[str, Any]:
    result = adata.uns["bootstrap_cluster"]
    return {"edges": result["edges"], "samples": adata.obs, "settings": result["params"]}


def _curves(model: SurvivalModel, calls: pd.DataFrame) -> dict[str, Any]:
    curves = model.survival_curves(calls)
    return {"years": curves.index, "samples": curves.columns, "values": curves.to_numpy()}


def _with_samples(model: bytes | np.ndarray, x: Samples) -> tuple["rn.models.Model", AnnData]:
    trained = model_of(model)
    return trained, samples_of(x, trained.clinical_columns)


def predict(
    x: Samples, model: bytes | np.ndarray, gene_sets: GeneSets, kind: str | None = None, dendrogram: bool = False,
    **options: Any,
) -> dict[str, Any]:  # fmt: skip
    """The calls and, on request, their pathways and each sample's tree."""
    trained, adata = _with_samples(model, x)
    if kind not in (None, trained.kind):
        raise InputError(f"This is a model of {trained.kind}, not of {kind}; use predict_{trained.kind}().")
    if options and not dendrogram:
        raise InputError(f"{', '.join(options)} is not known, or needs dendrogram = TRUE; check the spelling.")
    if dendrogram and not isinstance(trained, rn.models.StageClassifier):
        raise InputError("Only a model of stage has dendrograms; leave dendrogram out.")
    results = trained.apply(adata, features=dendrogram, gene_sets=_sets(gene_sets))
    reply: dict[str, Any] = {"calls": results.table}
    if results.pathways is not None:
        reply["pathways"] = results.pathways.assign(model=trained.name)
    if isinstance(trained, SurvivalModel):
        reply["curves"] = _curves(trained, results.table)
    elif dendrogram and isinstance(trained, rn.models.StageClassifier):
        reply["trees"] = {sample: _tree(tree) for sample, tree in trained.dendrograms(results, **options).items()}
    return reply


def explain(x: Samples, model: bytes | np.ndarray, n_genes: int) -> pd.DataFrame:
    """The genes behind each call."""
    trained, adata = _with_samples(model, x)
    return trained.explain(adata, n_genes=n_genes).assign(model=trained.name)


def model_pathways(model: bytes | np.ndarray, gene_sets: GeneSets, n_sets: int) -> pd.DataFrame:
    """The gene sets behind each of a model's answers."""
    trained = model_of(model)
    return trained.pathways(_sets(gene_sets), n_sets=n_sets).assign(model=trained.name)


def report_samples(x: Samples, model: bytes | np.ndarray, gene_sets: GeneSets, path: str, **options: Any) -> None:
    """The HTML report of these samples."""
    trained, adata = _with_samples(model, x)
    rn.report.cohort(adata, trained, path, gene_sets=_sets(gene_sets), **options)


def evaluate(
    x: Samples, gene_sets: GeneSets, task: str, seed: int, folds: int | None = None, repeats: int | None = None,
    batch: str | None = None, hold_out_batches: bool = False, external: Samples | None = None,
    label: str | None = None, horizon: float | None = None, **settings: Any,
) -> dict[str, Any]:  # fmt: skip
    """What `tl.evaluate` finds, and the same as a file for the report."""
    model = new_model(task, seed=seed, **settings)
    needed = [*_needed(model, label, horizon), *filter(None, [batch])]
    adata, *other = cohorts_of(*filter(None, [x, external]), needed=needed)
    column = label if horizon is None else horizon_name(horizon)
    design: dict[str, Any] = {"folds": folds, "repeats": repeats, "batch": batch, "hold_out_batches": hold_out_batches}
    rn.tl.evaluate(
        adata, model, column, seed=seed, external=next(iter(other), None), gene_sets=_sets(gene_sets), **design
    )
    result = adata.uns["evaluate"]
    return result | {"file": written(AnnData(uns={"evaluate": result}).write_h5ad, "result.h5ad")}


def report_evaluation(result: bytes, path: str) -> None:
    """An evaluation's files."""
    rn.report.evaluation(opened(result, anndata.read_h5ad, "result.h5ad"), path)


def _on_log_scale(x: Samples, *needed: str) -> AnnData:
    """Logged if the unit is known, and otherwise as given."""
    adata = samples_of(x, needed, as_given=True)
    if adata.uns["unit"] != "scaled":
        rn.pp.log2(adata)
    return adata


def stability_lasso(x: Samples, label: str, **options: Any) -> pd.DataFrame:
    """Each gene's share of the fits, and whether it is kept."""
    adata = _on_log_scale(x, label)
    rn.tl.stability_lasso(adata, label, **options)
    found = adata.var[["lasso_selected", "lasso_frequency", "lasso_subsamples"]]
    return found.rename(columns=lambda name: name.removeprefix("lasso_")).reset_index(names="gene")


def bootstrap_cluster(x: Samples, **options: Any) -> dict[str, Any]:
    """The samples' tree with its support."""
    adata = _on_log_scale(x)
    rn.tl.bootstrap_cluster(adata, **options)
    return _tree(adata)
