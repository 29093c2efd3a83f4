"""Tables that a spreadsheet opens as they are meant."""

import pandas as pd

from renalis._util.files import StrPath, staged

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS) else value


def write_table(table: pd.DataFrame, path: StrPath) -> None:
    """Write CSV, or TSV for a ``.tsv`` name, whole or not at all.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    with staged(path) as draft:
        inert = table.astype(object).map(_inert).rename(columns=_inert)
        inert.to_csv(draft, sep="\t" if ".tsv" in draft.suffixes else ",", index=False)
