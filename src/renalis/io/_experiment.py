"""Bioconductor's SummarizedExperiment, in R's memory or in an .rds file, to and from AnnData."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.matrix import dense, stored_values
from renalis._data.units import settle_unit, stated_unit
from renalis._r.session import call, require
from renalis.io._annotate import finish, standard_obs
from renalis.io._assays import Assays
from renalis.io._genes import gene_table
from renalis.io._limits import MAX_VALUES
from renalis.io._sample_files import complete

_PACKAGE = "SummarizedExperiment"


def _assays(parts: dict[str, Any], source: object) -> Assays:
    samples, genes = (pd.Index(parts[axis], dtype=object) for axis in ("samples", "genes"))
    matrices = {name: values.reshape(len(samples), len(genes)) for name, values in parts["assays"].items()}
    row_data = pd.DataFrame(parts["row_data"], genes)
    var = gene_table(list(genes), row_data)
    var = pd.concat([var, row_data.drop(columns=var.columns, errors="ignore")], axis=1)
    return complete(
        Assays(source, matrices, pd.DataFrame(parts["column_data"], samples), var, next(iter(parts["unit"]), None))
    )


def read_rds(path: Path) -> Assays:
    """A saved SummarizedExperiment, or a matrix or data frame with genes in rows."""
    require(_PACKAGE, "save the assay as a text table")
    return _assays(call("experiment", "read_file", path=str(path.resolve()), max_values=MAX_VALUES), path)


def from_summarized_experiment(experiment: Any, unit: str | None = None) -> AnnData:
    """Convert an rpy2 SummarizedExperiment. Assays become layers; `unit` is as in `read`."""
    require(_PACKAGE)
    parts = call("experiment", "take_apart", object=experiment, max_values=MAX_VALUES)
    adata = _assays(parts, "The SummarizedExperiment").to_anndata(unit)
    adata.obs = standard_obs(adata.obs, "the SummarizedExperiment")
    settle_unit(adata, None)
    return finish(adata, [])


def _columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    def plain(values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "biuf":
            return values.to_numpy(bool if values.dtype == bool else float, na_value=np.nan)
        return np.array([None if pd.isna(value) else str(value) for value in values], dtype=object)

    return {str(name): plain(values) for name, values in table.items()}


def _parts(adata: AnnData) -> dict[str, Any]:
    unit = stated_unit(adata, None)
    matrices = {unit or "X": stored_values(adata, None)}
    matrices |= {name: stored_values(adata, name) for name in adata.layers if name and name not in matrices}
    return {
        "assays": {name: dense(x).T for name, x in matrices.items()},
        "samples": adata.obs_names.to_numpy(object),
        "genes": adata.var_names.to_numpy(object),
        "column_data": _columns(adata.obs),
        "row_data": _columns(adata.var),
        "unit": unit,
    }


def to_summarized_experiment(adata: AnnData) -> Any:
    """An rpy2 SummarizedExperiment. Its first assay is ``X``, named by its unit; the layers follow."""
    require(_PACKAGE)
    return call("experiment", "build", **_parts(adata))["experiment"]


def write_rds(adata: AnnData, path: Path) -> None:
    """Save `to_summarized_experiment` for ``readRDS``."""
    require(_PACKAGE, "write h5ad")
    call("experiment", "write_file", path=str(path), **_parts(adata))
