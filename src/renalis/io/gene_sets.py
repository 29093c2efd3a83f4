"""Gene sets, from a GMT file or a mapping."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
from xopen import xopen

from renalis._util.errors import InputError
from renalis._util.files import StrPath, readable

GeneSets = StrPath | Mapping[str, Iterable[str]]


def _read_gmt(path: Path) -> dict[str, list[str]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}; check the path of the gene sets.")
    sets: dict[str, list[str]] = {}
    with readable(path, "a GMT file"), xopen(path, encoding="utf-8-sig") as lines:
        for name, *rest in (line.rstrip().split("\t") for line in lines if line.strip()):
            sets.setdefault(name.strip(), []).extend(rest[1:])
    return sets


def gene_set_table(gene_sets: GeneSets) -> pd.DataFrame:
    """A row per ``gene_set`` and ``gene``."""
    sets = gene_sets if isinstance(gene_sets, Mapping) else _read_gmt(Path(gene_sets))
    # Enrichr's files put a weight after each gene.
    rows = [(str(name), str(gene).partition(",")[0].strip()) for name, genes in sets.items() for gene in genes]
    if not (table := pd.DataFrame(rows, columns=["gene_set", "gene"], dtype=object).query("gene != ''")).size:
        raise InputError(
            "The gene sets hold no genes; give a line for each: name, description and genes, between tabs."
        )
    return table.drop_duplicates()
