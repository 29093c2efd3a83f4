"""Bioconductor's SummarizedExperiment, in R's memory or in an .rds file, to and from AnnData."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import shared_lengths
from renalis._data.units import LENGTH_LAYER, stated_unit
from renalis._data.values import dense_rows, stored_values
from renalis._r.session import call, require
from renalis._r.wire import plain_vector
from renalis.io._limits import MAX_VALUES
from renalis.io.formats.assays import Assays
from renalis.io.formats.genes import gene_table
from renalis.io.formats.sample_files import complete

_PACKAGE = "SummarizedExperiment"


def assays_of(parts: dict[str, Any], source: object) -> Assays:
    """From the plain vectors into which R takes a matrix and its tables apart."""
    samples, genes = (
        pd.Index(["NA" if name is None else name for name in parts[axis]], dtype=str) for axis in ("samples", "genes")
    )
    matrices = {name: values.reshape(len(samples), len(genes)) for name, values in parts["assays"].items()}
    row_data = pd.DataFrame(parts["row_data"], genes)
    var = gene_table(list(genes), row_data)
    var = pd.concat([var, row_data.drop(columns=var.columns, errors="ignore")], axis=1)
    lengths = matrices.pop(LENGTH_LAYER, None)
    assays = Assays(source, matrices, pd.DataFrame(parts["column_data"], samples), var, next(iter(parts["unit"]), None))
    if lengths is not None:
        var["length"], assays.lengths = shared_lengths(lengths)
    return complete(assays)


def read_rds(path: Path) -> Assays:
    """A saved SummarizedExperiment, tximport's list, or a matrix or data frame with genes in rows."""
    require(_PACKAGE, "save the assay as a text table")
    return assays_of(call("experiment", "read_file", path=str(path.resolve()), max_values=MAX_VALUES), path)


def take_apart(experiment: Any) -> Assays:
    """An rpy2 SummarizedExperiment."""
    require(_PACKAGE)
    parts = call("experiment", "take_apart", object=experiment, max_values=MAX_VALUES)
    return assays_of(parts, "The SummarizedExperiment")


def _columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(name): plain_vector(values) for name, values in table.items()}


def to_parts(adata: AnnData, *, layers: bool = True) -> dict[str, Any]:
    """The inverse of `from_parts`."""
    unit = stated_unit(adata, None)
    matrices = {unit or "X": stored_values(adata, None)}
    matrices |= {name: stored_values(adata, name) for name in adata.layers if layers and name and name not in matrices}
    return {
        "assays": {name: dense_rows(x, slice(None)).T for name, x in matrices.items()},
        "samples": adata.obs_names.to_numpy(object),
        "genes": adata.var_names.to_numpy(object),
        "column_data": _columns(adata.obs),
        "row_data": _columns(adata.var),
        "unit": unit,
    }


def to_summarized_experiment(adata: AnnData) -> Any:
    """An rpy2 SummarizedExperiment. Its first assay is ``X``, named by its unit; the layers follow."""
    require(_PACKAGE)
    return call("experiment", "build", **to_parts(adata))["experiment"]


def write_rds(adata: AnnData, path: Path) -> None:
    """Save `to_summarized_experiment` for ``readRDS``."""
    require(_PACKAGE, "write h5ad")
    call("experiment", "write_file", path=str(path), **to_parts(adata))
