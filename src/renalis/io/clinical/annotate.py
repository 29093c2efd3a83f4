"""Join sample sheets and clinical tables to the samples."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData

from renalis._data.sample_types import barcode_sample_types, paired_by_name
from renalis._data.samples import patient_of
from renalis._data.slots import check_unique
from renalis._util.errors import listing
from renalis.io._context import ReadContext
from renalis.io.clinical.join import rows_for, rows_for_files, unpacked_names
from renalis.io.clinical.labels import STANDARD, LabelTable, label_table
from renalis.io.clinical.survival import LAST_CONTACT, with_survival_days


def _origins(labels: LabelTable, needed: Sequence[str] = ()) -> str:
    """Where each label came from."""
    origins = {label.strip(): name for label, name in labels.origins.items() if label != "sample"}
    origins |= {name: name for name in needed if name in labels.table and name not in origins}
    return ", ".join(label if label == name else f"{label} from {name!r}" for label, name in origins.items())


def _filled(obs: pd.DataFrame, rows: pd.DataFrame, source: object, context: ReadContext) -> pd.DataFrame:
    """Add the table's columns. It overrules what the samples already had, and says so."""
    added = {}
    for name, new in rows.drop(columns="sample", errors="ignore").reindex(obs.index).items():
        if name in obs:
            old = obs[name].astype(object)
            if (
                name in (*STANDARD, *context.needed)
                and name != "patient"
                and (changed := (old.notna() & new.notna() & (old != new)).sum())
            ):
                context.warn(f"{source} changes {name!r} for {changed} samples.")
            keep = new.isna() | (name == "file_name") | ((old.astype(float) > new) if name == LAST_CONTACT else False)
            new = pd.Series([*map(lambda mine, theirs, kept: mine if kept else theirs, old, new, keep)], obs.index)
        added[name] = new
    return pd.DataFrame({**dict(obs.items()), **added}, obs.index)


def unique_names(names: pd.Series, fallback: pd.Series) -> pd.Index:
    """Two files of one sample are told apart by the start of their `fallback`."""
    names = names.where(names.notna(), fallback).astype(str)
    for length in (8, None):
        distinct = names.where(~names.duplicated(keep=False), names + "_" + fallback.astype(str).str[:length])
        if distinct.is_unique:
            break
    return pd.Index(distinct.tolist(), dtype=str)


def standard_obs(obs: pd.DataFrame, source: object, context: ReadContext, *, keep: bool = False) -> pd.DataFrame:
    """The labels that came with the expression, under renalis's names.

    With `keep`, the columns stay as they are, and only labels that they lack or that an option names are added.
    """
    labels = label_table(obs, source, context)
    if origins := _origins(labels, [*context.needed]):
        context.summary.append(f"{labels.name}: {origins}.")
    table = labels.table.drop(columns="sample", errors="ignore").set_axis(obs.index)
    if not keep:
        return table
    renamed = [
        label for label, name in labels.origins.items() if label != "sample" and (label not in obs or label != name)
    ]
    return obs.assign(**table[renamed])


def _with_sheets(obs: pd.DataFrame, sheets: Sequence[LabelTable], context: ReadContext) -> pd.DataFrame:
    for sheet in sheets:
        rows = rows_for_files(obs, sheet, context)
        context.summary.append(
            f"{sheet.name}: joined {len(rows)} of {len(obs)} files by name; {_origins(sheet) or 'no labels'}."
        )
        obs = _filled(obs, rows, sheet.source, context)
        if "sample" in rows:
            obs.index = unique_names(rows["sample"].reindex(obs.index), obs.index.to_series())
    if sheets:
        listed = pd.concat([sheet.table["file_name"] for sheet in sheets])
        ours, theirs = (set(unpacked_names(names)) for names in (obs["file_name"], listed))
        if unlisted := sorted(ours - theirs):
            context.warn(f"{len(unlisted)} of {len(obs)} files are in no sample sheet: {listing(unlisted)}.")
        if theirs - ours:
            context.warn(f"{len(theirs - ours)} files of the sample sheet or manifest are not here.")
    return obs


def _with_tables(
    obs: pd.DataFrame, tables: Sequence[LabelTable], context: ReadContext
) -> tuple[pd.DataFrame, set[str]]:
    """`obs` with every table joined, and the samples that found a row."""
    matched: set[str] = set()
    # Tables of samples go first: they may name the patients by which the others are keyed.
    for labels in sorted(
        tables,
        key=lambda one: ("sample" not in one.table, "patient" in one.table.columns[:1] and len(one.table) < len(obs)),
    ):
        turned = labels.columns.frame.columns.isin(obs.index).sum() > max(1, len(obs) / 2)
        if turned:  # a sample in each column
            frame = labels.columns.frame
            frame = (
                frame.iloc[:, 1:]
                .set_axis(frame.iloc[:, 0].tolist())
                .T.rename_axis("sample")
                .reset_index(allow_duplicates=True)
            )
            labels = label_table(frame, labels.source, context)
        rows, column = rows_for(obs, labels, context)
        if column is None:
            context.warn(f"No column of {labels.source} holds ids such as {listing(obs.index, 2)}.")
            continue
        joined = f"joined {len(rows)} of {len(obs)} samples on {repr(column) if column else 'its first column'}"
        context.summary.append(f"{labels.name}: {joined}; {_origins(labels, [*context.needed]) or 'no usual label'}.")
        matched.update(rows.index)
        obs = _filled(obs, rows, labels.source, context)
    return obs, matched


def _or_else(obs: pd.DataFrame, name: str, values: pd.Series) -> pd.Series:
    stated = obs[name].astype(object) if name in obs else pd.Series(None, obs.index, dtype=object)
    return stated.where(stated.notna(), values)


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text with gaps as categories, which h5ad can hold."""
    table = table.infer_objects()
    gappy = [name for name, values in table.items() if values.dtype == object and values.isna().any()]
    return table.assign(
        **{name: table[name].map(str, na_action="ignore").astype(object).astype("category") for name in gappy}
    )


def annotated(adata: AnnData, tables: Sequence[LabelTable], context: ReadContext) -> AnnData:
    """Join the tables, sheets first, and record what happened in ``uns["read"]``."""
    obs, pairs = adata.obs.copy(), paired_by_name(adata.obs_names)
    obs["patient"] = _or_else(obs, "patient", pairs["patient"])
    sheets = [
        labels for labels in tables if "file_name" in labels.table and "file_name" in obs and obs["file_name"].is_unique
    ]
    clinical = [labels for labels in tables if labels not in sheets]
    obs, matched = _with_tables(_with_sheets(obs, sheets, context), clinical, context)
    unmatched = [name for name in obs.index if name not in matched] if clinical else []
    if unmatched:
        unnamed = "file_name" in obs and not matched and not sheets
        remedy = " They are named after their files; give their sample sheet as a clinical table too." * unnamed
        context.warn(f"{len(unmatched)} of {len(obs)} samples found no clinical row: {listing(unmatched)}.{remedy}")

    ids = obs.index.to_series()
    obs["patient"] = patient_of(_or_else(obs, "patient", ids))
    coded = barcode_sample_types(ids)
    # A column that only the barcodes fill would make the other samples' type look unknown.
    if len(coded) == len(obs) or (len(coded) and "sample_type" in obs):
        obs["sample_type"] = _or_else(obs, "sample_type", coded)
    elif len(pairs) and "sample_type" not in obs:
        obs["sample_type"] = pairs["sample_type"].reindex(obs.index, fill_value="Primary Tumor")
        context.summary.append(f"sample_type and patient from the ends of ids such as {listing(pairs.index[:2])}.")
    check_unique(obs.index, "sample")
    adata.obs = storable(with_survival_days(obs))
    adata.uns["read"] = context.record() | ({"n_without_clinical": len(unmatched)} if tables else {})
    return adata
