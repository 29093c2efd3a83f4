"""From a file's gene columns to `var`, with one row per id."""

import re

import numpy as np
import pandas as pd

from renalis._data.conversion import has_no_offset, sign_counts, unlogged
from renalis._data.units import LOG
from renalis._util.errors import listing
from renalis.io._context import ReadContext
from renalis.io._names import GENE_FACTS, find, plain

# Tallies of reads that fell in no gene, and a spreadsheet's own sum.
_NOT_A_GENE = re.compile(r"N_(?:unmapped|multimapping|noFeature|ambiguous)|__\w+|(?i:(?:grand )?totals?|sum)")
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,2}}[-./ ] ?{_MONTH}(?:[-./ ]\d{{2,4}})?|{_MONTH}[-/ "
    rf"]\d{{1,2}}|\d{{1,4}}([-./])\d{{1,2}}\1\d{{1,4}}(?: [\d:]+)?",
    re.IGNORECASE,
)
_DAY_NUMBER = re.compile(r"(?:3[6-9]|4[0-7])\d{3}")


def gene_rows(ids: list[str]) -> np.ndarray:
    """Mark the ids that are genes and not tallies."""
    return np.array([name[:3] == "ENS" or not _NOT_A_GENE.fullmatch(name) for name in ids], dtype=bool)


def gene_table(ids: list[str], columns: pd.DataFrame) -> pd.DataFrame:
    """The gene facts among a file's text `columns`, under renalis's names."""
    names = [plain(name) for name in columns.columns]
    var = pd.DataFrame(index=pd.Index(ids, dtype=str))
    for fact, spellings in GENE_FACTS.items():
        if (at := find(names, spellings)) is not None:
            var[fact] = columns.iloc[:, at].to_numpy()
    if "length" in var:
        var["length"] = pd.to_numeric(var["length"], errors="coerce").astype(float)
    if "chromosome" in var:  # featureCounts names it once per exon
        var["chromosome"] = var["chromosome"].astype(str).str.split(";").str[0]
    return var


def _spoilt_by_spreadsheet(ids: list[str]) -> list[str]:
    dates = [name for name in ids if name[:3] != "ENS" and _DATE.fullmatch(name)]
    numbers = [name for name in ids if name.isdecimal()]
    # Among symbols, a number in this range is a spreadsheet's count of days.
    return dates + [name for name in numbers if _DAY_NUMBER.fullmatch(name) and len(numbers) < 0.5 * len(ids)]


def _added_up(x: np.ndarray, unit: str, no_offset: np.ndarray) -> np.ndarray:
    if unit == "scaled":
        return x.mean(axis=1)
    if not unit.startswith(LOG):
        return x.sum(axis=1)
    return np.where(no_offset, np.logaddexp2.reduce(x, axis=1), np.log2(unlogged(x, unit, False).sum(axis=1) + 1))


def _kept_apart(ids: pd.Index, context: ReadContext) -> pd.Index:
    """Ids that are blank, or that a spreadsheet turned into dates, are numbered: 1-Mar may be MARC1 or MARCH1."""
    if dates := _spoilt_by_spreadsheet(ids.tolist()):
        context.warn(
            f"{len(dates)} gene ids look like symbols that a spreadsheet turned into dates, and will match no "
            f"gene: {listing(dates, 40)}. Export the file again with the ids as text."
        )
    if (unnamed := ids.isin(["", "?", "NA"])).any():
        context.warn(f"{unnamed.sum()} genes have no id and will match no gene.")
    if not (dates or unnamed.any()):
        return ids
    names = ids.where(~unnamed, "unnamed").to_series()
    copy_number = names.groupby(level=0).cumcount() + 1
    apart = (unnamed | names.isin(dates)) & (copy_number > 1)
    return pd.Index(names.where(~apart, names + " (" + copy_number.astype(str) + ")").tolist(), dtype=str)


def _mostly_copies(x: np.ndarray, repeated: pd.Series) -> bool:
    """As after a join with a table of transcripts, which gives each of them the whole gene's values."""
    copies = [(x[:, columns] == x[:, columns[:1]]).all() for columns in repeated[:1000] if x[:, columns].any()]
    return len(copies) >= 10 and np.mean(copies) > 0.9


def _exon_union(exons: pd.DataFrame) -> pd.Series:
    """Each gene's length, with overlaps counted once."""
    exons = exons.sort_values("start")
    covered = exons["end"].groupby(level=0).cummax().groupby(level=0).shift(fill_value=0).to_numpy()
    return (exons["end"] - np.maximum(exons["start"].to_numpy() - 1, covered)).clip(lower=0).groupby(level=0).sum()


def resolve_repeats(
    arrays: list[tuple[np.ndarray, str]], var: pd.DataFrame, parts: pd.DataFrame | None, context: ReadContext
) -> tuple[list[np.ndarray], pd.DataFrame]:
    """Add up the columns that share an id, in each (values, unit).

    A column that merely repeats another counts once, unless they are `parts` of a gene: exons, with their ``start``
    and ``end``, or transcripts.
    """
    var.index = _kept_apart(var.index, context)
    if var.index.is_unique:
        return [x for x, _ in arrays], var

    first = ~var.index.duplicated()
    repeated = pd.Series(np.arange(len(var)), var.index)[var.index.duplicated(keep=False)].groupby(level=0).agg(list)
    all_rows = parts is not None and not _mostly_copies(arrays[0][0], repeated)
    if all_rows:
        context.summary.append(f"Summed {len(var):,} exons or transcripts to {first.sum():,} genes.")
    else:
        context.warn(
            f"{len(repeated)} gene ids are repeated; rows that differ were added up: {listing(repeated.index)}."
        )
    merged = []
    for x, unit in arrays:
        merged.append(x[:, first])
        no_offset = has_no_offset(sign_counts(x))
        for target, columns in zip(var.index[first].get_indexer(repeated.index), repeated, strict=True):
            rows = x[:, columns] if all_rows else np.unique(x[:, columns], axis=1)
            merged[-1][:, target] = _added_up(rows, unit, no_offset)
    genes = var[first].copy()
    if parts is not None and "length" in genes:
        whole = _exon_union(parts.set_axis(var.index)) if "start" in parts else np.nan
        genes["length"] = genes["length"].mask(genes.index.isin(repeated.index), whole)
    return merged, genes
