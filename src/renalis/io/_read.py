"""Read an h5ad file or a plain table."""

from pathlib import Path

import anndata
import pandas as pd

from renalis._data.matrix import check_unique, column
from renalis._data.samples import BARCODE
from renalis._data.units import settle_unit
from renalis._util.errors import InputError
from renalis._util.files import StrPath


def read(path: StrPath, unit: str | None = None, *, patient_column: str | None = None) -> anndata.AnnData:
    """Read h5ad, CSV or TSV. A table has genes in rows unless its rows are barcodes or it has label columns."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}; check the path.")
    if path.suffix == ".h5ad":
        adata = anndata.read_h5ad(path)
    else:
        table = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", index_col=0)
        if not (table.index.str.match(BARCODE).all() or table.dtypes.eq(object).any()):
            table = table.T
        check_unique(table.index, "sample")
        adata = anndata.AnnData(table.select_dtypes("number"), obs=table.select_dtypes(exclude="number"))
    if patient_column:
        adata.obs["patient"] = column(adata.obs, patient_column, "obs")
    adata.uns["unit"] = settle_unit(adata, unit)
    return adata
