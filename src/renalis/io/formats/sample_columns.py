"""Which columns of a table with a gene in each row are samples, and which describe the genes."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from renalis._data.genes import annotation
from renalis.io._names import GENE_FACTS, GENE_IDS, family, plain, words

# No sample is named with these.
_AVERAGES = {"mean", "average", "avg", "ave", "median"}
_STATISTICS = _AVERAGES | {
    "fold", "fc", "lfc", "logfc", "pvalue", "pval", "padj", "fdr", "qvalue", "qval", "stdev", "variance", "percent",
    "percentage", "pct", "%", "entrez", "entrezgene", "hgnc", "ensembl", "biotype", "description", "annotation",
}  # fmt: skip
# A sample may be "Pt1 end", so these count only where every word is one of them or of `_ABOUT_GENES`.
_FACTS = {
    "start", "end", "stop", "strand", "chr", "chrom", "chromosome", "seqnames", "position", "length", "len", "width",
    "gc", "min", "max", "sum", "total", "sd", "std", "cv", "stat", "rank", "index", "no", "id", "version", "accession",
    "tx", "transcript", "exon",
}  # fmt: skip
_ABOUT_GENES = {
    "gene", "exonic", "cds", "union", "effective", "eff", "bp", "content", "name", "row",
    "count", "counts", "reads", "expression", "value", "tax", "of", "grand", "class",
}  # fmt: skip
# Annotation stands at either end of the samples, and a few hundred genes show what a column holds.
_END_COLUMNS, _ROWS, _FEW_ROWS = 30, 500, 20


def names_annotation(name: str) -> bool:
    """Whether a column's name leaves no room for its being a sample."""
    found = words(name.replace("log2", "log").replace("Log2", "Log").replace("log10", "log"))
    if any(map(str.isdecimal, found)):
        return False
    joined = {*found, *map("".join, pairwise(found))}
    of_genes = not _FACTS.isdisjoint(found) and (_FACTS | _ABOUT_GENES).issuperset(found)
    known = plain(name) in GENE_IDS or any(plain(name) in spellings for spellings in GENE_FACTS.values())
    return known or of_genes or not _STATISTICS.isdisjoint(joined)


def named_as_annotation(header: list[str], numeric: list[int]) -> list[int]:
    """Those of the `numeric` columns. Averages of replicates stand for samples in a table that has nothing else."""
    ends = {*numeric[:_END_COLUMNS], *numeric[-_END_COLUMNS:]}
    named = [at for at in sorted(ends) if names_annotation(header[at])]
    averages = [at for at in named if not _AVERAGES.isdisjoint(words(header[at]))]
    only_averages = len(named) == len(numeric) and all(at in averages or plain(header[at]) in GENE_IDS for at in named)
    return [at for at in named if not (only_averages and at in averages)]


def _are_coordinates(start: np.ndarray, end: np.ndarray) -> bool:
    span = end - start
    return bool((start % 1 == 0).all() and (span > 0).all() and np.median(start) > max(1e5, 20 * np.median(span)))


def _row_statistic(column: np.ndarray, others: np.ndarray) -> bool:
    """Whether it is computed from the `others`, to the digits that a file keeps."""
    if others.shape[1] < 2 or not np.ptp(column) or not np.ptp(others, axis=1).any():
        return False
    statistics = [others.mean(1), others.sum(1), others.std(1), others.std(1, ddof=1), others.min(1), others.max(1)]
    return any(np.allclose(column, one, rtol=1e-3, atol=0.051) for one in [*statistics, np.median(others, 1)])


def _gene_fact(column: np.ndarray, ids: pd.Index) -> str | None:
    """What whole numbers above zero tell of these genes, if anything."""
    facts = annotation(ids, ["entrez", "length"])
    if np.mean(pd.to_numeric(facts["entrez"]) == column) > 0.5:
        return "Entrez ids"
    near = np.abs(np.log2(facts["length"] / column)) < 0.5
    return "gene lengths" if len(column) >= _FEW_ROWS and near.mean() > 0.6 else None


def _contents(column: np.ndarray, others: np.ndarray, ids: pd.Index) -> str | None:
    """What a column holds, if that is no expression like that of the `others`."""
    whole, top = (column % 1 == 0).all(), np.median(others.max(axis=0))
    if whole and column.min() > 0 and (fact := _gene_fact(column, ids)):
        return fact
    if len(column) < _FEW_ROWS or not np.ptp(column):
        return None
    # Expression has silent genes and a long upper tail, however poor the library.
    narrow = column.min() > 0 and column.max() < 10 * np.median(column) and np.quantile(others, 0.05) < top / 100
    kinds = {
        "strands": set(column) == {-1, 1},
        "positions or ids": whole and column.min() > 0 and np.median(column) > max(1e5, 100 * np.median(others)),
        "chromosomes or scores": narrow and column.max() <= 100 < top,
        "fractions or p-values": not whole and column.min() >= 0 and column.max() <= 1 and top > 8,
        "fold changes or scores": np.mean(column < 0) > 0.2 and np.mean(others.min(axis=0) >= 0) >= 0.5,
    }
    return next((kind for kind, found in kinds.items() if found), None)


def holding_annotation(names: list[str], numbers: np.ndarray, ids: list[str]) -> dict[int, str]:
    """The columns of `numbers` that hold no sample's values, each with what it holds."""
    sizes, ends = Counter(map(family, names)), {*range(len(names))[:_END_COLUMNS], *range(len(names))[-_END_COLUMNS:]}
    suspects = [at for at in sorted(ends) if sizes[family(names[at])] == 1 and len(names) > 1]
    if not suspects:
        return {}
    rows = np.arange(0, len(numbers), max(1, len(numbers) // _ROWS))
    x, genes = numbers[rows].astype(float), pd.Index(ids)[rows]
    found = {at: "no values" for at in suspects if np.isnan(numbers[:, at]).all()}

    def samples(but: int) -> list[int]:
        return [at for at in range(len(names)) if at != but and at not in found]

    for at in suspects:
        if len(numbers) >= 10 and numbers[0, at] in (0, 1) and (np.diff(numbers[:, at]) == 1).all():
            found[at] = "row numbers"
        elif at + 1 in suspects and (known := np.isfinite(x[:, at : at + 2]).all(axis=1)).any():
            found |= dict.fromkeys([at, at + 1], "positions") if _are_coordinates(*x[known, at : at + 2].T) else {}
    for at in suspects:
        column, others = x[:, at], np.nan_to_num(x[:, samples(at)], posinf=0, neginf=0)
        if at not in found and others.size and (known := np.isfinite(column)).any():
            found |= {at: kind} if (kind := _contents(column[known], others[known], genes[known])) else {}
    # Statistics are of the samples alone: of a series of names, or else of all other columns.
    series = [at for at in samples(-1) if at not in suspects]
    x = x[np.isfinite(x[:, samples(-1)]).all(axis=1)][:: 1 + len(names) // 50]
    for at in suspects:
        if at not in found and len(x) >= (3 if series else _FEW_ROWS):
            of = [x[:, series], x[:, samples(at)]]
            found |= {at: "a statistic of the samples"} if any(_row_statistic(x[:, at], one) for one in of) else {}
    return found
