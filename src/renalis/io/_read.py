"""Any supported file or folder to an AnnData."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeAlias

import anndata
import pandas as pd
from anndata import AnnData

from renalis._data.units import LOG, settle_unit, stated_unit
from renalis._util.errors import InputError
from renalis._util.files import StrPath
from renalis._util.messages import tell
from renalis.io._annotate import Annotation, finish, standard_obs, unique_names
from renalis.io._archive import is_archive
from renalis.io._clinical import standard_table
from renalis.io._limits import check_shape
from renalis.io._pool import pool
from renalis.io._rows import readable
from renalis.io._sources import read_annotation, read_source

Clinical: TypeAlias = StrPath | pd.DataFrame


def _read_h5ad(path: Path, unit: str | None) -> AnnData:
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}; check the path.")
    with readable(path, "an h5ad file"):
        backed = anndata.read_h5ad(path, backed="r")
        try:
            check_shape(path, *backed.shape, samples_first=True)
            adata = backed.to_memory()
        finally:
            backed.file.close()
    if layer := _layer_for(adata, unit):
        tell(f"Using the layer {layer!r} of {path}.")
        adata.X, adata.uns["unit"] = adata.layers[layer].copy(), stated_unit(adata, layer)
        adata.uns.pop("log1p", None)
    return adata


def _layer_for(adata: AnnData, unit: str | None) -> str | None:
    """The layer to take in place of `X`, if that is in another unit or an unknown one, as after scanpy's steps."""
    own = stated_unit(adata, None)
    outdated = "log1p" in adata.uns and not str(own).startswith(LOG)
    if not (outdated or (own not in (None, unit) if unit else own is None)):
        return None
    fitting = [name for name in adata.layers if name and (its := stated_unit(adata, name)) and unit in (None, its)]
    return min(fitting, key=lambda name: (stated_unit(adata, name) != "counts", name != "unstranded"), default=None)


def annotations_of(clinical: Clinical | Sequence[Clinical] | None) -> list[Annotation]:
    """The tables of labels in these files or data frames."""
    found: list[Annotation] = []
    for source in [clinical] if isinstance(clinical, str | os.PathLike | pd.DataFrame) else clinical or []:
        if isinstance(source, pd.DataFrame):
            frame = source if isinstance(source.index, pd.RangeIndex) else source.reset_index(allow_duplicates=True)
            found.append(("the clinical table", standard_table(frame, "the clinical table")))
        elif Path(source).is_file() and not is_archive(Path(source)):
            found.append(read_annotation(Path(source)))
        else:
            found += read_source(Path(source)).annotations
    return found


def _tables_alone(annotations: list[Annotation]) -> AnnData:
    """Samples or patients without expression."""
    first = max(annotations, key=lambda annotation: "sample" in annotation[1])
    table = first[1].drop_duplicates()
    ids = [table[name] for name in ("sample", "patient", "file_id") if name in table] or [table.iloc[:, 0]]
    fallback = table["file_id"] if "file_id" in table else pd.Series(range(1, len(table) + 1), table.index)
    obs = table.drop(columns="sample", errors="ignore").set_axis(unique_names(ids[0], fallback))
    return finish(AnnData(obs=obs), [annotation for annotation in annotations if annotation is not first])


def read(
    path: StrPath | Sequence[StrPath],
    unit: str | None = None,
    clinical: Clinical | Sequence[Clinical] | None = None,
    *,
    patient_column: str | None = None,
    label_columns: Collection[str] = (),
) -> AnnData:
    """Read expression from a file, a folder or an archive, and join its labels.

    A clinical table or sample sheet read on its own gives an AnnData without genes.

    Parameters
    ----------
    path
        Several inputs are pooled on the genes that they share.
    unit
        Needed unless the format states it. Where a file has several assays, it chooses the one in ``X``.
    clinical
        Clinical tables, sample sheets or cart metadata, as files or data frames.
    patient_column
        The column that names each sample's patient, if its name is not a usual one.
    label_columns
        Columns of numbers, in a table with a sample in each row, that are labels and not genes.

    Returns
    -------
    Samples x genes, with ``uns["unit"]`` and ``uns["read"]`` (``notes``, ``n_without_clinical``).
    """
    as_text = [*label_columns, *filter(None, [patient_column])]
    annotations, parts, genes = annotations_of(clinical), [], None
    for source in [Path(path)] if isinstance(path, str | os.PathLike) else map(Path, path):
        if source.suffix.lower() == ".h5ad":
            found = [_read_h5ad(source, unit)]
        else:
            contents = read_source(source, unit, as_text)
            annotations, genes = contents.annotations + annotations, contents.genes
            found = [assays.to_anndata(unit) for assays in contents.expression]
            for adata in found:
                adata.obs = standard_obs(adata.obs, source)
        for adata in found:
            adata.uns["unit"] = settle_unit(adata, unit)
        parts += found
        shared = min((part.n_vars for part in parts), default=0)
        check_shape("The pool of inputs", sum(part.n_obs for part in parts), shared, samples_first=True)
    if not parts:
        if not annotations and genes is None:
            raise InputError("There is nothing to read; give a file or folder.")
        return _tables_alone(annotations) if annotations else AnnData(var=genes)

    adata = finish(pool(parts), annotations, patient_column)
    tell(f"Read {adata.n_obs} sample{'s' * (adata.n_obs != 1)} x {adata.n_vars} genes in {adata.uns['unit']}.")
    return adata
