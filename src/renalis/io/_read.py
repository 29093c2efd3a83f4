"""Any supported file or folder to an AnnData."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._data.genes import ambiguous, identify, match_genes, recognised
from renalis._data.matrix import check_unique, column, stored_values
from renalis._data.units import settle_unit, stated_unit
from renalis._util.errors import InputError, listing
from renalis._util.files import StrPath
from renalis._util.messages import note, tell
from renalis.io._annotate import Annotation, annotated, standard_obs, storable, unique_names
from renalis.io._archive import is_archive
from renalis.io._clinical import standard_table
from renalis.io._limits import check_shape
from renalis.io._sources import read_annotation, read_source
from renalis.io._table import readable

Clinical = StrPath | pd.DataFrame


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
    layers = [name for name in adata.layers if unit and name and stated_unit(adata, name) == unit]
    if layers and stated_unit(adata, None) not in (None, unit):
        adata.X, adata.uns["unit"] = adata.layers["unstranded" if "unstranded" in layers else layers[0]].copy(), unit
    return adata


def _annotations(clinical: Clinical | Sequence[Clinical] | None) -> list[Annotation]:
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


def _report_genes(adata: AnnData) -> None:
    known = recognised(adata.var_names) | np.array(
        [bool(gene.doubt and gene.entrez) for gene in identify(adata.var_names)]
    )
    adata.uns["read"]["gene_coverage"] = float(known.mean())
    tell(f"{known.sum()} of {adata.n_vars} gene ids are recognised.")
    if unsure := ambiguous(adata.var_names[~known]):
        tell(f"{len(unsure)} are aliases of several genes, and match only under the same name: {listing(unsure)}.")


def pool(parts: Sequence[AnnData]) -> AnnData:
    """Stack data sets of one unit on the genes that they share, under the first one's ids."""
    if len(parts) == 1:
        return parts[0]
    if len(units := {part.uns["unit"] for part in parts}) > 1:
        raise InputError(
            f"The inputs are in different units ({listing(sorted(units))}); bring them to one with renalis convert --to."
        )
    matches = pd.concat([match_genes(part.var, parts[0].var_names) for part in parts], axis=1, join="inner")
    if matches.empty:
        raise InputError("The inputs share no gene; check their ids.")
    notes = [text for part in parts for text in part.uns.get("read", {}).get("notes", [])]
    if len(matches) < (most := max(part.n_vars for part in parts)):
        notes.append(note(f"The inputs share {len(matches)} genes of up to {most}; the others are left out."))
    obs = storable(pd.concat([part.obs.astype(object) for part in parts]))
    check_unique(obs.index, "sample")

    def stacked(layer: str | None) -> np.ndarray:
        blocks = [
            stored_values(part, layer)[:, part.var_names.get_indexer(matches[at])] for at, part in enumerate(parts)
        ]
        return np.vstack([block.toarray() if hasattr(block, "toarray") else block for block in blocks])

    layers = {name: stacked(name) for name in parts[0].layers if name and all(name in part.layers for part in parts)}
    layer_units = {name: unit for name in layers if (unit := stated_unit(parts[0], name))}
    uns = {"unit": units.pop(), "layer_units": layer_units, "read": {"notes": notes}}
    return AnnData(stacked(None), obs, parts[0].var.loc[matches.index], uns, layers=layers)


def finish(adata: AnnData, annotations: Sequence[Annotation], patient_column: str | None = None) -> AnnData:
    """Join the tables, and record what happened in ``uns["read"]``."""
    record = adata.uns.setdefault("read", {})
    record["notes"] = list(record.get("notes", []))
    if patient_column in adata.obs:  # the clinical tables may be keyed by it
        adata.obs["patient"] = adata.obs[patient_column]
    obs, unmatched = annotated(adata.obs, annotations, record["notes"])
    if patient_column:
        obs["patient"] = column(obs, patient_column, "the samples' labels")
    check_unique(obs.index, "sample")
    adata.obs = obs
    if annotations:
        record["n_without_clinical"] = unmatched
    return adata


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
    Samples x genes, with ``uns["unit"]`` and ``uns["read"]`` (``notes``, ``gene_coverage``, ``n_without_clinical``).
    """
    as_text = [*label_columns, *filter(None, [patient_column])]
    annotations, parts, genes, own_format = _annotations(clinical), [], None, True
    for source in [Path(path)] if isinstance(path, str | os.PathLike) else map(Path, path):
        if source.suffix.lower() == ".h5ad":
            found = [_read_h5ad(source, unit)]
        else:
            contents, own_format = read_source(source, unit, as_text), False
            annotations, genes = contents.annotations + annotations, contents.genes
            found = [assays.to_anndata(unit) for assays in contents.expression]
            for adata in found:
                adata.obs = standard_obs(adata.obs, source)
        for adata in found:
            adata.uns["unit"] = settle_unit(adata, unit)
        parts += found
    if not parts:
        if not annotations and genes is None:
            raise InputError("There is nothing to read; give a file or folder.")
        return _tables_alone(annotations) if annotations else AnnData(var=genes)

    adata = finish(pool(parts), annotations, patient_column)
    tell(f"Read {adata.n_obs} samples x {adata.n_vars} genes in {adata.uns['unit']}.")
    if not own_format:
        _report_genes(adata)
    return adata
