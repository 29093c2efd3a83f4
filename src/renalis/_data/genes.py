"""Which gene an id names, from the bundled table, and which of a data set's genes are the ones wanted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from renalis._data.slots import check_unique

_FACTS = ("entrez", "symbol", "coding", "autosomal", "length")
_ENSEMBL = re.compile(r"ENSG([R0]\d{10})(?:\.\d+)?(_PAR_Y)?")
_COUNTED = {"", "COL", "FEATURE", "G", "GENE", "ID", "PROBE", "ROW", "SAMPLE", "PATIENT", "V", "VAR", "X"}
_JOINED = re.compile(r"(.*)([|_.])(\d+)")
_RODENT = re.compile(r"ENS(?:MUS|RNO)G\d.*|[A-Z]\d*[a-z][a-z\d-]*")
_LEAST_FOR_SPECIES = 50


class Identity(NamedTuple):
    """What an id is known as. `match_rank` ranks ids of one gene: an old alias or a Y copy yields to others."""

    ensembl: str = ""
    entrez: str = ""
    symbol: str = ""
    match_rank: int = 0
    number: str = ""  # the Entrez id as written, which may since have been retired


@dataclass(frozen=True)
class _Dictionary:
    symbol_of: dict[str, str]
    by_symbol: dict[str, str]
    by_alias: dict[str, str]
    by_ensembl: dict[str, str]


@cache
def _table() -> pd.DataFrame:
    text = dict.fromkeys(["entrez", "symbol", "ensembl", "aliases"], object)
    path = Path(__file__).with_name("genes.tsv.xz")
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values={"length": "", "autosomal": ""})


@cache
def _dictionary() -> _Dictionary:
    genes = _table()[_table()["entrez"] != ""]

    def unambiguous(column: str) -> dict[str, str]:
        """Name -> Entrez id; empty where a name belongs to several genes."""
        entrez_of: dict[str, str] = {}
        for entrez, names in zip(genes["entrez"].tolist(), genes[column].tolist(), strict=True):
            for name in names.upper().split():
                entrez_of[name] = entrez if entrez_of.get(name, entrez) == entrez else ""
        return entrez_of

    symbol_of = dict(zip(genes["entrez"].tolist(), genes["symbol"].tolist(), strict=True))
    return _Dictionary(symbol_of, unambiguous("symbol"), unambiguous("aliases"), unambiguous("ensembl"))


def _from_symbol(symbol: str, known: _Dictionary) -> Identity:
    # R turns the hyphen of HLA-A into a dot, and NCBI knows MT-CO1 as MTCO1.
    for spelling in (symbol, symbol.replace(".", "-"), symbol.replace("MT-", "MT")):
        if spelling in known.by_symbol:
            return Identity("", known.by_symbol[spelling], spelling)
        if spelling in known.by_alias:
            return Identity("", known.by_alias[spelling], spelling, match_rank=1)
    return Identity(symbol=symbol if any(map(str.isalpha, symbol)) else "")


@lru_cache(2**18)  # every fold of an evaluation asks again
def _identify(written: str) -> Identity:
    name, known = written.strip().upper(), _dictionary()
    if name in known.by_symbol:
        return Identity("", known.by_symbol[name], name)
    if ensembl := _ENSEMBL.search(name):
        stable = f"ENSG0{ensembl[1][1:]}"
        y_copy = bool(ensembl[2]) or ensembl[1][0] == "R"
        return Identity(stable, known.by_ensembl.get(stable, ""), match_rank=2 * y_copy)
    if name.isdecimal():
        return Identity(entrez=name, number=name)
    if joined := _JOINED.fullmatch(name):
        symbol, mark, entrez = joined.groups()
        named = _from_symbol(symbol.replace("_", "-"), known)
        # After _ or a dot the number may be a mere counter, so the symbol or its size must bear it out.
        least = 10 if len(symbol) > 3 and named.match_rank + bool(named.entrez) else 1000
        if mark == "|" or named.entrez == entrez or (mark == "_" and int(entrez) >= least and symbol not in _COUNTED):
            retired = entrez not in known.symbol_of and bool(named.entrez)
            return Identity("", named.entrez if retired else entrez, match_rank=retired, number=entrez)
    return _from_symbol(name, known)


def _are_positions(ids: list[str]) -> bool:
    numbered = len(ids) > 1 and ids[0].strip() in ("0", "1")
    return numbered and all(name.strip() == str(number) for number, name in enumerate(ids, int(ids[0])))


def identify(ids: Iterable[str]) -> list[Identity]:
    """The identity of each id. A run of row numbers is not taken for Entrez ids."""
    names = list(map(str, ids.tolist() if isinstance(ids, pd.Index) else ids))
    return [Identity()] * len(names) if _are_positions(names) else list(map(_identify, names))


def recognised(ids: Iterable[str]) -> np.ndarray:
    """Mark the ids that surely name a gene. Aliases such as S1 or T2 also name samples, and do not count."""
    symbol_of = _dictionary().symbol_of
    return np.array(
        [bool(gene.ensembl) or (gene.entrez in symbol_of and not gene.match_rank) for gene in identify(ids)]
    )


def ambiguous(ids: Iterable[str]) -> list[str]:
    """The ids that are an alias of several genes and the symbol of none."""
    known = _dictionary()
    return [name for name in ids if known.by_alias.get(name.upper()) == "" and name.upper() not in known.by_symbol]


@cache
def _rows() -> dict[str, int]:
    table = _table()
    keys = table["entrez"].where(table["entrez"] != "", table["ensembl"]).tolist()
    return dict(zip(keys, range(len(keys)), strict=True))


def annotation(ids: pd.Index, facts: Sequence[str] = _FACTS) -> pd.DataFrame:
    """These bundled `facts` of each id, or NaN."""
    table, row_of = _table(), _rows()
    rows = np.array([row_of.get(gene.entrez or gene.ensembl, -1) for gene in identify(ids)], int)
    columns = {name: take(table[name].to_numpy(), rows, allow_fill=True) for name in facts}
    return pd.DataFrame(
        {name: np.where(one == "", None, one) if one.dtype == object else one for name, one in columns.items()}, ids
    )


def coding_genes() -> pd.Index:
    """The Entrez ids of all protein-coding genes."""
    return pd.Index(_table().query("coding == 1 and entrez != ''")["entrez"].tolist())


def symbols(ids: pd.Index) -> np.ndarray:
    """Each id's symbol, or the id itself if it has none."""
    known = annotation(ids.unique(), ["symbol"])["symbol"].reindex(ids)
    return np.where(known.isna(), ids, known)


def of_rodent(ids: pd.Index) -> bool:
    """Whether most ids are a mouse's or a rat's, whose symbols differ from the human ones only as Alb does from ALB."""
    spread = ids[:: 1 + len(ids) // 1000]
    return (
        len(ids) >= _LEAST_FOR_SPECIES and sum(bool(_RODENT.fullmatch(str(name))) for name in spread) > len(spread) / 2
    )


def match_genes(available: pd.DataFrame, wanted: pd.Index) -> pd.Series:
    """For each wanted gene that the `var` table `available` holds, its id there.

    The same id comes first, then the same Ensembl gene, the same Entrez gene, and the same symbol. Of several
    candidates the best-ranked wins, then the first in sort order. No id serves two wanted genes, and a
    rodent's serves no human gene.
    """
    exact = wanted.isin(available.index)
    found = dict(zip(wanted[exact], wanted[exact], strict=True))
    if not exact.all() and (not of_rodent(available.index) or of_rodent(wanted)):
        symbols = [str(name).upper() for name in available["gene_name"].tolist()] if "gene_name" in available else None
        offered = [
            (name, gene if symbols is None else _with_symbol(gene, symbols[at]))
            for at, (name, gene) in enumerate(zip(available.index.tolist(), identify(available.index), strict=True))
            if name not in found
        ]
        sought = [pair for pair in zip(wanted.tolist(), identify(wanted), strict=True) if pair[0] not in found]
        for key in ("ensembl", "number", "entrez", "symbol"):
            if pairs := _pair_up(sought, offered, key):
                found, taken = found | pairs, set(pairs.values())
                sought = [pair for pair in sought if pair[0] not in pairs]
                offered = [pair for pair in offered if pair[0] not in taken]
    matched = pd.Series(found, dtype=object).reindex(wanted).dropna()
    check_unique(available.index[available.index.isin(matched)], "gene")
    return matched


def _with_symbol(gene: Identity, symbol: str) -> Identity:
    """Let a file's own gene name speak for an id that the table does not know."""
    if gene.entrez:
        return gene
    named = _from_symbol(symbol, _dictionary())
    return Identity(gene.ensembl, named.entrez, named.symbol, gene.match_rank + 1)


def _pair_up(sought: list[tuple[str, Identity]], offered: list[tuple[str, Identity]], key: str) -> dict[str, str]:
    def best_by_key(genes: list[tuple[str, Identity]]) -> dict[str, tuple[str, Identity]]:
        worst_first = sorted(genes, key=lambda pair: (pair[1].match_rank, pair[0]), reverse=True)
        return {getattr(gene, key): (name, gene) for name, gene in worst_first if getattr(gene, key)}

    wanted, field, pairs = best_by_key(sought), Identity._fields.index(key), {}
    candidates = best_by_key([pair for pair in offered if pair[1][field] in wanted] if wanted else [])
    for value, (name, gene) in wanted.items():
        other_name, other = candidates.get(value, ("", None))
        # Two Ensembl genes stay two, even where NCBI sees one.
        if other and (key == "ensembl" or not (gene.ensembl and other.ensembl)):
            pairs[name] = other_name
    return pairs
