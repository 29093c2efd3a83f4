"""Each thing that the R package can ask for."""

from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

import renalis as rn
from renalis._data.survival import horizon_name
from renalis._reticulate._samples import model_of, opened, samples_of, written
from renalis._util.errors import InputError, check_choice
from renalis._util.files import atomic_write
from renalis.io.formats.experiment import to_parts
from renalis.models._load import new_model
from renalis.models._survival import SurvivalModel

Samples = dict[str, Any]
_EVALUATION_PLOTS = (
    "roc",
    "calibration",
    "confusion",
    "survival",
    "gene_stability",
    "hazard_ratios",
    "auc_over_time",
    "panel_sizes",
)


def version() -> str:
    """Of the Python package."""
    return rn.__version__


def _for_r(adata: AnnData) -> Samples:
    """A `renalis_samples` has one matrix, so the layers stay behind."""
    return to_parts(adata, layers=False)


def read(x: Samples) -> Samples:
    """Files as a matrix with its tables."""
    return _for_r(samples_of(x))


def fetch(projects: np.ndarray, **options: Any) -> Samples:
    """GDC projects as the same."""
    return _for_r(rn.io.fetch_tcga(list(projects), **options))


def kipan(project: str | None = None) -> Samples:
    """The bundled cohort as the same."""
    return _for_r(rn.datasets.kipan(project))


def _kept(model: "rn.models.Model") -> dict[str, Any]:
    return {
        "kind": model.kind,
        "classes": list(model.provenance_.class_sizes),
        "description": model.describe(),
        "genes": model.genes_,
        "class_genes": model.class_genes(),
        "coefficients": model.coefficients() if isinstance(model, SurvivalModel) and model.is_linear else None,
        "file": written(model.save, "model"),
    }


def train(
    x: Samples, task: str, label: str | None = None, horizon: float | None = None, **settings: Any
) -> dict[str, Any]:
    """A trained model."""
    model = new_model(task, **settings)
    return _kept(model.fit(samples_of(x), label if horizon is None else horizon_name(horizon)))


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


def predict(
    x: Samples, model: bytes | np.ndarray, kind: str | None = None, dendrogram: bool = False, **options: Any
) -> dict[str, Any]:
    """The calls and, on request, each sample's tree."""
    trained, adata = model_of(model), samples_of(x)
    if kind not in (None, trained.kind):
        raise InputError(f"This is a model of {trained.kind}, not of {kind}; use predict_{trained.kind}().")
    if not dendrogram:
        if options:
            raise InputError(f"{', '.join(options)} only applies to dendrograms; check the spelling.")
        calls = trained.predict(adata)
        return {"calls": calls, "curves": _curves(trained, calls) if isinstance(trained, SurvivalModel) else None}
    if not isinstance(trained, rn.models.StageClassifier):
        raise InputError("Only a model of stage has dendrograms; leave dendrogram out.")
    results = trained.apply(adata, features=True)
    trees = {sample: _tree(tree) for sample, tree in trained.dendrograms(results, **options).items()}
    return {"calls": results.table, "trees": trees}


def explain(x: Samples, model: bytes | np.ndarray, n_genes: int) -> pd.DataFrame:
    """The genes behind each call."""
    return model_of(model).explain(samples_of(x), n_genes=n_genes)


def report_samples(x: Samples, model: bytes | np.ndarray, path: str, **options: Any) -> None:
    """The HTML report of these samples."""
    rn.report.cohort(samples_of(x), model_of(model), path, **options)


def evaluate(
    x: Samples, task: str, seed: int, folds: int | None = None, repeats: int | None = None,
    batch: str | None = None, hold_out_batches: bool = False, external: Samples | None = None,
    label: str | None = None, horizon: float | None = None, **settings: Any,
) -> dict[str, Any]:  # fmt: skip
    """What `tl.evaluate` finds, and the same as a file for plots and the report."""
    model = new_model(task, seed=seed, **settings)
    adata, column = samples_of(x), label if horizon is None else horizon_name(horizon)
    other = None if external is None else samples_of(external)
    design: dict[str, Any] = {"folds": folds, "repeats": repeats, "batch": batch, "hold_out_batches": hold_out_batches}
    rn.tl.evaluate(adata, model, column, seed=seed, external=other, **design)
    result = adata.uns["evaluate"]
    return result | {"file": written(AnnData(uns={"evaluate": result}).write_h5ad, "result.h5ad")}


def plot_evaluation(result: bytes, kind: str, path: str, inches: list[float]) -> None:
    """One of an evaluation's plots as a PNG file."""
    from matplotlib.figure import Figure

    check_choice("type", kind, _EVALUATION_PLOTS)
    figure = Figure((inches[0], inches[1]), dpi=150, layout="constrained")
    getattr(rn.pl, kind)(opened(result, anndata.read_h5ad, "result.h5ad"), ax=figure.add_subplot())
    with atomic_write(path) as draft:
        figure.savefig(draft, format="png")


def report_evaluation(result: bytes, path: str) -> None:
    """An evaluation's three files."""
    rn.report.evaluation(opened(result, anndata.read_h5ad, "result.h5ad"), path)


def _on_log_scale(x: Samples) -> AnnData:
    """Logged if the unit is known, and otherwise as given."""
    adata = samples_of(x, default_unit="scaled")
    if adata.uns["unit"] != "scaled":
        rn.pp.log2(adata)
    return adata


def stability_lasso(x: Samples, label: str, **options: Any) -> pd.DataFrame:
    """Each gene's share of the fits, and whether it is kept."""
    adata = _on_log_scale(x)
    rn.tl.stability_lasso(adata, label, **options)
    found = adata.var[["lasso_selected", "lasso_frequency", "lasso_subsamples"]]
    return found.rename(columns=lambda name: name.removeprefix("lasso_")).reset_index(names="gene")


def bootstrap_cluster(x: Samples, **options: Any) -> dict[str, Any]:
    """The samples' tree with its support."""
    adata = _on_log_scale(x)
    rn.tl.bootstrap_cluster(adata, **options)
    return _tree(adata)
