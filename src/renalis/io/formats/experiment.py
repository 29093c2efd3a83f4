"""R's containers of expression, in its memory or in its files, to AnnData; and that to a SummarizedExperiment."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.conversion import shared_lengths
from renalis._data.genes import recognised
from renalis._data.units import LENGTH_LAYER, stated_unit
from renalis._data.values import dense, named_layers, stored_values
from renalis._r.session import call, require
from renalis._r.wire import plain_vector
from renalis._util.errors import BackendError, InputError, RError, listing
from renalis.io._context import ReadContext
from renalis.io._limits import MAX_VALUES
from renalis.io._names import GENE_IDS, find, plain
from renalis.io.formats.assays import Assays
from renalis.io.formats.genes import gene_table
from renalis.io.formats.matrix import likeness_to_genes, read_matrix
from renalis.io.formats.sample_files import complete
from renalis.io.formats.transcripts import GeneSums, genes_of
from renalis.io.tables.typed import Frame, cell_text

_PACKAGE = "SummarizedExperiment"
_LIKE_GENES = 0.3


def _names(values: np.ndarray) -> list[str]:
    return ["NA" if name is None else name for name in values]


def _genes_in_columns(rows: list[str], columns: list[str]) -> list[str] | None:
    """The columns' ids if they, and not the rows, are genes. R puts an X before an Entrez id."""
    ids = [re.sub(r"^X(?=\d+$)", "", name) for name in columns]
    return ids if likeness_to_genes(ids) > _LIKE_GENES >= likeness_to_genes(rows) else None


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{at + 1}" for at in range(count)]


def _as_table(frame: pd.DataFrame, row_names: list[str], source: Path) -> Frame:
    """In R the rows are genes, unless the ids say otherwise."""
    text = frame.select_dtypes(exclude="number")
    rows = row_names or (_names(text.iloc[:, 0].to_numpy()) if text.size else [])
    if genes := _genes_in_columns(rows, list(frame.columns)):
        frame, row_names = frame.set_axis(genes, axis=1), row_names if rows else _numbered("sample", len(frame))
    if row_names:
        heading = "" if genes or likeness_to_genes(row_names) < 0 else "gene"
        frame = pd.concat([pd.Series(row_names, name=heading), frame], axis=1)
    return Frame(source, [list(frame.columns)], frame)


def _of_frame(parts: dict[str, Any], source: Path) -> Frame:
    numeric, rows = parts["numeric"].astype(bool), int(parts["rows"][0])
    halves = [
        pd.DataFrame(parts[kind].reshape(own.sum(), rows).T, columns=np.flatnonzero(own))
        for kind, own in {"numbers": numeric, "text": ~numeric}.items()
    ]
    frame = pd.concat(halves, axis=1).sort_index(axis=1).set_axis(_names(parts["header"]), axis=1)
    return _as_table(frame, _names(parts["row_names"]), source)


def _gene_ids(names: list[str], row_data: pd.DataFrame) -> list[str]:
    """Where a matrix has no row names edgeR numbers its rows, and after filtering those could pass for Entrez ids."""
    at = find(list(map(plain, row_data.columns)), GENE_IDS)
    if at is None or not all(map(str.isdecimal, names)) or (names and recognised(names).mean() > 0.8):
        return names
    return ["NA" if pd.isna(name) else cell_text(name) for name in row_data.iloc[:, at].tolist()]


def _sum_transcripts(assays: Assays, owners: pd.Series) -> None:
    if (lengths := assays.matrices.pop(LENGTH_LAYER, None)) is None:
        assays.matrices = {name: x[:, owners.notna()] for name, x in assays.matrices.items()}
        assays.var = assays.parts = pd.DataFrame(index=pd.Index(owners.dropna().tolist(), dtype=str))
        return
    sums, abundance = GeneSums(owners), assays.matrices.get("tpm", np.ones_like(lengths))
    assays.matrices = {name: sums.total(x.T).T for name, x in assays.matrices.items()}
    assays.matrices[LENGTH_LAYER] = np.array(list(map(sums.length, lengths, abundance)))
    assays.var = pd.DataFrame(index=pd.Index(sums.genes, dtype=str))


def from_parts(parts: dict[str, Any], source: Path, context: ReadContext, *, as_given: bool = False) -> Assays | Frame:
    """From the plain vectors into which R takes an object apart. A table's columns have yet to be told apart.

    Rows that are taken `as_given` need no ids, and may be anything.
    """
    if "header" in parts:
        return _of_frame(parts, source)
    n_genes, n_samples = map(int, parts["shape"])
    matrices = {name: values.reshape(n_samples, n_genes) for name, values in parts["assays"].items()}
    row_data = pd.DataFrame(parts["row_data"], range(n_genes))
    genes, samples = _gene_ids(_names(parts["genes"]), row_data), _names(parts["samples"])
    if not as_given and _genes_in_columns(genes, samples):
        if not parts["bare"][0]:
            raise InputError(f"{source} has genes as columns ({listing(samples, 2)}); build it from t() of its matrix.")
        return _as_table(pd.DataFrame(matrices["values"].T, columns=samples), genes, source)
    if not (genes or as_given):
        raise InputError(f"{source} has no gene ids; give them as its row names.")
    var = gene_table(genes := genes or _numbered("row", n_genes), row_data)
    var = pd.concat([var, row_data.set_axis(var.index).drop(columns=var.columns, errors="ignore")], axis=1)
    obs = pd.DataFrame(parts["column_data"], pd.Index(samples or _numbered("sample", n_samples), dtype=str))
    assays = Assays(source, matrices, obs, var, next(iter(parts["unit"]), None))
    if not as_given and (owners := genes_of(genes, source, context)) is not None:
        _sum_transcripts(assays, owners)
    if (lengths := assays.matrices.pop(LENGTH_LAYER, None)) is not None:
        assays.var["length"], assays.lengths = shared_lengths(lengths)
    return complete(assays)


def assays_of(parts: dict[str, Any], source: str, context: ReadContext, *, as_given: bool = False) -> Assays:
    """The same for an object that must hold expression."""
    found = from_parts(parts, Path(source), context, as_given=as_given)
    if not isinstance(assays := read_matrix(found, context) if isinstance(found, Frame) else found, Assays):
        raise InputError(f"{source} holds no expression values; give a column for each sample.")
    return assays


def is_r_file(path: Path) -> bool:
    """By its name."""
    return path.suffix.lower() in (".rds", ".rdata", ".rda")


def read_r_file(path: Path, context: ReadContext) -> Assays | Frame:
    """What ``saveRDS`` wrote, or the one object that ``save`` did."""
    try:
        parts = call("experiment", "read_file", path=str(path.resolve()), max_values=MAX_VALUES)
    except BackendError as error:
        raise BackendError(f"{path} needs R, but {str(error).removesuffix('.')}, or give a text table.") from error
    except RError as error:
        raise InputError(f"{path} cannot be used: {str(error).partition(': ')[2].removesuffix('.')}.") from error
    return from_parts(parts, path, context)


def take_apart(experiment: Any, context: ReadContext) -> Assays:
    """An rpy2 object."""
    return assays_of(
        call("experiment", "take_apart", object=experiment, max_values=MAX_VALUES), "The R object", context
    )


def _columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    return {str(name): plain_vector(values) for name, values in table.items()}


def to_parts(adata: AnnData, *, layers: bool = True) -> dict[str, Any]:
    """The inverse of `from_parts`."""
    unit = stated_unit(adata, None)
    matrices = {unit or "X": stored_values(adata, None)}
    matrices |= {name: stored_values(adata, name) for name in named_layers(adata) if layers and name not in matrices}
    return {
        "assays": {name: dense(x).T for name, x in matrices.items()},
        "samples": adata.obs_names.to_numpy(object),
        "genes": adata.var_names.to_numpy(object),
        "column_data": _columns(adata.obs),
        "row_data": _columns(adata.var),
        "unit": unit,
    }


def to_summarized_experiment(adata: AnnData) -> Any:
    """Hand the samples to R in this process, through rpy2.

    Parameters
    ----------
    adata
        Samples in rows, with a stated unit.

    Returns
    -------
    object
        An rpy2 SummarizedExperiment. Its first assay is ``X``, named by its unit; the layers follow.

    Examples
    --------
    >>> import renalis as rn
    >>> experiment = rn.io.to_summarized_experiment(rn.datasets.kipan("TCGA-KICH"))
    >>> list(experiment.rclass)
    ['SummarizedExperiment']
    """
    require(_PACKAGE)
    return call("experiment", "build", **to_parts(adata))["experiment"]


def write_rds(adata: AnnData, path: Path) -> None:
    """Save `to_summarized_experiment` for ``readRDS``."""
    require(_PACKAGE, "write h5ad")
    call("experiment", "write_file", path=str(path), **to_parts(adata))
