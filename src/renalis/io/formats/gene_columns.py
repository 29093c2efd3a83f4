"""Which columns of a table with a sample in each row are genes. An outcome among them would give the answer away."""

import re
from collections import Counter

import numpy as np

from renalis._data.genes import identify, recognised
from renalis.io._names import family, words

NUMBERED_GENE = re.compile(r"ENS[A-Z]*[GT]R?\d.*|(?:gene|g|feature)[-_ .]?\d+|gene[-_ .]?[a-z]", re.IGNORECASE)
_SYMBOL = re.compile(r"[A-Z0-9?](?:[A-Z0-9._|/@-]|orf)*")
# Old aliases and symbols are spelt like these too.
_CLINICAL_WORDS = {"os", "pfs", "dfs", "dss", "rfs", "pfi", "dfi", "age", "sex", "time", "event", "status", "stage"}
# So many names of one series are no clinical scores.
_LARGE_FAMILY = 10
_KNOWN_FRACTION = 0.2
_EDGE, _FEW_SAMPLES = 2, 8


def _known(names: list[str]) -> np.ndarray:
    """Mark the ids that surely name a gene."""
    known = np.array([bool(NUMBERED_GENE.fullmatch(name)) for name in names], dtype=bool)
    if others := [name for name, sure in zip(names, known, strict=True) if not sure]:
        found = recognised(others) | [
            "|" in name and bool(gene.number) for name, gene in zip(others, identify(others), strict=True)
        ]
        if found.sum() < known.sum() / 10:  # among Ensembl ids, a symbol is a score or a serum marker
            return known
        # Among human symbols, "Met" and "Rest" are words.
        wordy = np.array([name.isalpha() and not name.isupper() for name in others])
        known[~known] = found & ~wordy if (found & wordy).sum() < (found & ~wordy).sum() / 10 else found
    return known


def genes_among(names: list[str]) -> np.ndarray:
    """Mark the names that the gene table knows, or that are of the same family as the genes around them."""
    genes = (sure := _known(names)).copy()
    if genes.all():
        return genes
    families = [family(name) if any(map(str.isdecimal, name)) else "" for name in names]
    sizes = Counter(filter(None, families))
    in_series = np.array([sizes[one] >= _LARGE_FAMILY for one in families])
    if genes.mean() < _KNOWN_FRACTION:  # probes, or another species' ids
        genes = in_series.copy() if in_series.sum() > 5 * genes.sum() else genes | in_series
    if not genes.any():
        return genes
    first, last = np.flatnonzero(genes)[[0, -1]]
    of_genes = {one for one, gene in zip(families, genes, strict=True) if gene and one}
    symbols = (
        sum(known and not NUMBERED_GENE.fullmatch(name) for name, known in zip(names, sure, strict=True))
        > genes.sum() / 2
    )
    for at in np.flatnonzero(~genes):
        name, among_genes = names[at], first < at < last
        spelt_as_symbol = symbols and bool(_SYMBOL.fullmatch(name)) and _CLINICAL_WORDS.isdisjoint(words(name))
        is_alias = spelt_as_symbol and len(name) > 3 - among_genes and bool(identify([name])[0].entrez)
        numbered = among_genes and bool(families[at]) and (spelt_as_symbol or in_series[at])
        genes[at] = families[at] in of_genes or is_alias or numbered
    return genes


def labels_among(names: list[str], x: np.ndarray) -> list[int]:
    """The columns that are named like genes, as EFS or TMB are, but hold whole numbers or 0 and 1 as no gene does."""
    suspects = [at for at, name in enumerate(names) if name.isalpha()]
    if len(x) < _FEW_SAMPLES or not suspects:
        return []
    some = x[:: len(x) // _FEW_SAMPLES, :: max(1, x.shape[1] // 1000)]
    fractional = bool(np.mean(some % 1 > 0) > 0.5)
    labels = []
    for at, official in zip(suspects, recognised([names[at] for at in suspects]), strict=True):
        if not official or min(at, len(names) - 1 - at) < _EDGE:
            values = set(x[:, at][~np.isnan(x[:, at])].tolist())
            whole = len(values) > 1 and all(value.is_integer() for value in values)
            labels += [at] * (whole and (fractional or values == {0, 1}))
    return labels
