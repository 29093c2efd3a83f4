"""Samples and tables to files, whole or not at all."""

import os
import sys
from functools import partial
from pathlib import Path

import pandas as pd
from anndata import AnnData

from renalis._data.values import dense_rows, gather, lies_by_gene, named_layers
from renalis._util.errors import InputError
from renalis._util.files import StrPath, atomic_write
from renalis.io._plain_strings import with_plain_strings

_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".h5ad", ".rds", ".json", ".html", ".pdf")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def check_format(path: StrPath) -> str:
    """The ending of a name that `write` accepts."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".h5ad", ".rds"):
        raise InputError(f"{path} must end in .h5ad, or in .rds for a SummarizedExperiment; rename the output.")
    return suffix


def _check_room(draft: Path, adata: AnnData) -> None:
    """Meet a full disk before HDF5 does, which answers it with pages of errors."""
    if hasattr(os, "posix_fallocate"):
        with draft.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, adata.__sizeof__() + 2**20)


def _by_sample(adata: AnnData) -> AnnData:
    """With `X` laid out as the file has it. h5py would take many times as long to turn it."""
    if adata.is_view or not lies_by_gene(x := adata.X):
        return adata
    slots = ("obs", "var", "uns", "obsm", "varm", "obsp", "varp", "raw")
    turned = gather(partial(dense_rows, x), x.shape, dtype=x.dtype)
    return AnnData(turned, layers=named_layers(adata), **{slot: getattr(adata, slot) for slot in slots})


def write(adata: AnnData, path: StrPath) -> None:
    """Write samples to a file, whole or not at all.

    Parameters
    ----------
    adata
        The samples, with any results.
    path
        Ends in ``.h5ad``; or in ``.rds`` for a SummarizedExperiment, which needs R and rpy2.

    Examples
    --------
    >>> import renalis as rn
    >>> rn.io.write(rn.datasets.kipan("TCGA-KICH"), "kich.h5ad")
    >>> rn.io.read("kich.h5ad").shape
    (66, 2284)
    """
    suffix = check_format(path)
    adata = adata.to_memory() if adata.isbacked else adata  # anndata would move its backing to the draft
    with atomic_write(path) as draft:
        if suffix == ".h5ad":
            plain = with_plain_strings(_by_sample(adata))
            _check_room(draft, plain)
            plain.write_h5ad(draft, convert_strings_to_categoricals=False)
        else:
            from renalis.io.formats.experiment import write_rds

            write_rds(adata, draft)


def check_table_format(path: StrPath) -> None:
    """Refuse a name that promises something else than text."""
    if Path(path).suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path} would hold CSV under a wrong name; end it in .csv, which spreadsheets open, or .tsv.")


def write_table(table: pd.DataFrame, path: StrPath) -> None:
    """Write a table as text, whole or not at all.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    table
        Such as a model's predictions. Its index is not written.
    path
        A ``.tsv`` name gives TSV, and any other CSV; ``"-"`` is standard output.

    Examples
    --------
    >>> import renalis as rn
    >>> patients = rn.datasets.kipan().obs[["patient", "project"]]
    >>> rn.io.write_table(patients.head(2), "-")
    patient,project
    TCGA-2K-A9WE,TCGA-KIRP
    TCGA-2Z-A9J1,TCGA-KIRP
    """
    check_table_format(path)
    inert = table.astype(object).map(_inert).rename(columns=_inert)
    if str(path) == "-":
        inert.to_csv(sys.stdout, index=False)
        return
    with atomic_write(path) as draft:
        inert.to_csv(draft, sep="\t" if ".tsv" in draft.suffixes else ",", index=False)
