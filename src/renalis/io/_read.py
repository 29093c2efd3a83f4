"""Any supported file or folder to an AnnData."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import anndata
import pandas as pd
from anndata import AnnData

from renalis._data.intake import in_usual_unit
from renalis._data.stages import STAGE_LABEL
from renalis._data.survival import VITAL_LABEL
from renalis._data.units import LOG, checked_unit, stated_unit
from renalis._data.values import named_layers
from renalis._util.errors import InputError
from renalis._util.files import StrPath, readable
from renalis.io._context import ReadContext
from renalis.io._limits import check_shape
from renalis.io._pool import pool
from renalis.io.clinical.annotate import annotated, standard_obs, unique_names
from renalis.io.clinical.labels import LabelTable, label_table, one_row_each
from renalis.io.formats.assays import Assays
from renalis.io.formats.experiment import take_apart
from renalis.io.formats.sources import read_source

Clinical: TypeAlias = StrPath | pd.DataFrame | Sequence[StrPath | pd.DataFrame] | None
USUAL_LABELS = (STAGE_LABEL, VITAL_LABEL)


def _read_h5ad(path: Path, context: ReadContext) -> AnnData:
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}; check the path.")
    with readable(path, "an h5ad file"):
        backed = anndata.read_h5ad(path, backed="r")
        try:
            check_shape(path, *backed.shape, samples_first=True)
            adata = backed.to_memory()
        finally:
            backed.file.close()
    if layer := _layer_for(adata, context.unit):
        context.summary.append(f"{path.name}: the layer {layer!r}.")
        adata.X, adata.uns["unit"] = adata.layers[layer].copy(), stated_unit(adata, layer)
        adata.uns.pop("log1p", None)
    adata, unit, _ = in_usual_unit(adata, context.unit, None)
    adata.uns["unit"] = checked_unit(adata, unit)[0]
    context.notes += list(adata.uns.get("read", {}).get("notes", []))
    adata.obs = standard_obs(adata.obs, path, context, keep=True)
    return adata


def _layer_for(adata: AnnData, unit: str | None) -> str | None:
    """The layer to take in place of `X`, if that is in another unit or an unknown one, as after scanpy's steps."""
    own = stated_unit(adata, None)
    outdated = "log1p" in adata.uns and not str(own).startswith(LOG)
    if not (outdated or (own not in (None, unit) if unit else own is None)):
        return None
    fitting = [name for name in named_layers(adata) if (its := stated_unit(adata, name)) and unit in (None, its)]
    return min(fitting, key=lambda name: (stated_unit(adata, name) != "counts", name != "unstranded"), default=None)


def _label_tables(clinical: Clinical, context: ReadContext) -> list[LabelTable]:
    found: list[LabelTable] = []
    for source in [clinical] if isinstance(clinical, str | os.PathLike | pd.DataFrame) else clinical or []:
        if isinstance(source, pd.DataFrame):
            if not isinstance(source.index, pd.RangeIndex):
                source = source.rename_axis([name or "" for name in source.index.names]).reset_index(
                    allow_duplicates=True
                )
            found.append(label_table(source, "the clinical table", context))
        else:
            found += read_source(Path(source), context, labels_only=True).labels
    return found


def _tables_alone(tables: list[LabelTable], context: ReadContext) -> AnnData:
    """Samples or patients without expression."""
    first = max(tables, key=lambda labels: "sample" in labels.table)
    table, asked_for = first.table, first.columns.asked_for(context.sample_column)
    ids = [table[name] for name in ("sample", "patient", "file_id") if name in table] or first.columns.all
    if asked_for is not None:
        context.used.add("sample_column")
        ids = [asked_for]
    if "file_id" in table:
        obs = table.set_axis(unique_names(ids[0], table["file_id"]))[~table.duplicated().to_numpy()]
    else:
        obs = one_row_each(table, ids[0], first.source, context).rename(str)
    context.summary.append(f"{first.name}: {len(obs):,} samples or patients, and no genes.")
    others = [labels for labels in tables if labels is not first]
    return annotated(AnnData(obs=obs.drop(columns="sample", errors="ignore")), others, context)


def _to_anndata(assays: Assays, context: ReadContext) -> AnnData:
    adata = assays.to_anndata(context)
    adata.obs = standard_obs(adata.obs, assays.source, context)
    return adata


def read_inputs(inputs: Sequence[Path | Assays], clinical: Clinical, context: ReadContext) -> AnnData:
    """As `read`, for files and for matrices that came from R. The caller checks that the options were used."""
    context.inputs = [source for source in inputs if isinstance(source, Path)]
    tables, genes = _label_tables(clinical, context), None
    parts: list[tuple[object, AnnData]] = []
    for source in inputs:
        if isinstance(source, Assays):
            parts.append((str(source.source), _to_anndata(source, context)))
        elif source.suffix.lower() == ".h5ad":
            parts.append((source, _read_h5ad(source, context)))
        else:
            contents = read_source(source, context)
            tables, genes = contents.labels + tables, contents.genes
            several = len(contents.expression) > 1
            parts += [(one.source if several else source, _to_anndata(one, context)) for one in contents.expression]
        shared = min((part.n_vars for _, part in parts), default=0)
        check_shape("The pool of inputs", sum(part.n_obs for _, part in parts), shared, samples_first=True)
    if not parts:
        if not tables and genes is None:
            raise InputError("There is nothing to read; give a file or folder.")
        return _tables_alone(tables, context) if tables else AnnData(var=genes)
    adata = pool(parts, context)
    samples = f"{adata.n_obs:,} sample{'s' * (adata.n_obs != 1)}"
    context.summary.insert(0, f"Read {samples} x {adata.n_vars:,} genes in {adata.uns['unit']}.")
    return annotated(adata, tables, context)


def read(
    path: StrPath | Sequence[StrPath],
    unit: str | None = None,
    clinical: Clinical = None,
    *,
    sample_column: str | None = None,
    patient_column: str | None = None,
    label_columns: Collection[str] = (),
    sheet: str | None = None,
    tx2gene: StrPath | None = None,
    time: str | None = None,
    event: str | None = None,
    time_unit: str | None = None,
) -> AnnData:
    """Read expression from a file, a folder or an archive, and join its labels.

    Each column's role is decided from what it holds. Where two readings fit, the message names the option that
    settles it. A clinical table or sample sheet read on its own gives an AnnData without genes.

    Parameters
    ----------
    path
        Several inputs are pooled on the genes that they share.
    unit
        Needed unless the format states it. Where a file has several assays, it chooses the one in ``X``.
    clinical
        Clinical tables, sample sheets or cart metadata, as files or data frames.
    sample_column
        The column that holds the samples' ids.
    patient_column
        The column that names each sample's patient.
    label_columns
        The labels that you will use, by default stage and vital status. They are never taken for genes, and only a
        conflict in one of them stops the read.
    sheet
        The sheet of a workbook; by default the first that is no legend.
    tx2gene
        A table of transcripts and their genes, by which transcripts are summed.
    time
        The column of follow-up times, which becomes ``survival_days``.
    event
        The column that becomes ``vital_status``. Write ``"OS_CNSR=0"`` to name the value that marks an event.
    time_unit
        The unit of `time`: ``"days"``, ``"weeks"``, ``"months"`` or ``"years"``.

    Returns
    -------
    AnnData
        Samples x genes, with ``uns["unit"]`` and ``uns["read"]`` (``summary``, ``notes``, ``n_without_clinical``).

    Examples
    --------
    >>> import renalis as rn
    >>> kirp = rn.datasets.kipan("TCGA-KIRP")[:20]
    >>> kirp.to_df().T.to_csv("expression.csv")  # genes in rows
    >>> kirp.obs[["ajcc_pathologic_stage"]].to_csv("clinical.csv")
    >>> adata = rn.io.read("expression.csv", unit="log2_normalized_counts", clinical="clinical.csv")
    >>> adata.shape
    (20, 2284)
    >>> adata.obs[["ajcc_pathologic_stage"]].head(2)
                 ajcc_pathologic_stage
    TCGA-2K-A9WE              Stage II
    TCGA-2Z-A9J1               Stage I
    """
    needed = [label_columns] if isinstance(label_columns, str) else label_columns or USUAL_LABELS
    context = ReadContext(unit, sample_column, patient_column, sheet, tx2gene, time, event, time_unit, needed)
    adata = read_inputs(
        [Path(path)] if isinstance(path, str | os.PathLike) else list(map(Path, path)), clinical, context
    )
    context.check_all_used()
    return adata


def from_summarized_experiment(experiment: Any, unit: str | None = None) -> AnnData:
    """Convert a SummarizedExperiment from R. Assays become layers. This needs R and rpy2.

    Parameters
    ----------
    experiment
        The rpy2 object.
    unit
        As in `read`.

    Returns
    -------
    AnnData
        Samples x genes, with ``colData`` in ``obs`` and ``rowData`` in ``var``.

    Examples
    --------
    >>> import renalis as rn
    >>> experiment = rn.io.to_summarized_experiment(rn.datasets.simulate(20, 0, 100))
    >>> adata = rn.io.from_summarized_experiment(experiment)
    >>> adata.shape, adata.uns["unit"]
    ((20, 100), 'counts')
    """
    context = ReadContext(unit)
    return read_inputs([take_apart(experiment, context)], None, context)
