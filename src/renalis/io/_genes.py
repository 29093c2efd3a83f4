"""From a file's gene columns to `var`, with one row per id."""

import re

import numpy as np
import pandas as pd

from renalis._data.conversion import unlogged
from renalis._data.units import LOG
from renalis._util.errors import listing
from renalis._util.messages import note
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


def _added_up(x: np.ndarray, unit: str, negative: bool) -> np.ndarray:
    if unit == "scaled":
        return x.mean(axis=1)
    if not unit.startswith(LOG):
        return x.sum(axis=1)
    return np.logaddexp2.reduce(x, axis=1) if negative else np.log2(unlogged(x, unit).sum(axis=1) + 1)


def resolve_repeats(
    arrays: list[tuple[np.ndarray, str]], var: pd.DataFrame, notes: list[str]
) -> tuple[list[np.ndarray], pd.DataFrame]:
    """Add up the columns that share an id, in each (values, unit); a column that merely repeats another counts once.

    Ids that a spreadsheet turned into dates are named and kept apart, as 1-Mar may be MARC1 or MARCH1.
    """
    if dates := _spoilt_by_spreadsheet(var.index.tolist()):
        notes.append(
            note(
                f"{len(dates)} gene ids look like symbols that a spreadsheet turned into dates, and will match no "
                f"gene: {listing(dates, 40)}. Export the file again with the ids as text."
            )
        )
    unnamed = var.index.isin(["", "?", "NA"])
    if unnamed.any():
        notes.append(note(f"{unnamed.sum()} genes have no id and will match no gene."))
    if dates or unnamed.any():
        names = var.index.where(~unnamed, "unnamed").to_series()
        copy_number = names.groupby(level=0).cumcount() + 1
        apart = (unnamed | names.isin(dates)) & (copy_number > 1)
        var.index = pd.Index(names.where(~apart, names + " (" + copy_number.astype(str) + ")").tolist(), dtype=str)
    if var.index.is_unique:
        return [x for x, _ in arrays], var

    first = ~var.index.duplicated()
    repeated = pd.Series(np.arange(len(var)), var.index)[var.index.duplicated(keep=False)].groupby(level=0).agg(list)
    notes.append(
        note(f"{len(repeated)} gene ids are repeated; rows that differ were added up: {listing(repeated.index)}.")
    )
    merged = []
    for x, unit in arrays:
        merged.append(x[:, first])
        negative = bool((x < 0).any())
        for target, columns in zip(var.index[first].get_indexer(repeated.index), repeated, strict=True):
            merged[-1][:, target] = _added_up(np.unique(x[:, columns], axis=1), unit, negative)
    return merged, var[first]
