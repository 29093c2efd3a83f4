"""The gene sets in which the genes behind an answer gather."""

import numpy as np
import pandas as pd

from renalis._data.genes import match_genes
from renalis._util.errors import InputError, listing
from renalis.io.gene_sets import GeneSets, gene_set_table

# The strongest tenth of a model's genes is enough to find a set by.
_FRACTION, _FEWEST_GENES, _MOST_GENES = 0.1, 20, 500
_MIN_SET_SIZE, _MAX_FDR, _LEADING_GENES = 5, 0.05, 5
_MIN_MEMBERS = 3  # one strong gene makes no pathway
_COLUMNS = ["gene_set", "level", "score", "fdr", "genes"]


def genes_to_rank(panel: pd.Index) -> int:
    """How many top contributing genes `top_pathways` wants for each answer."""
    return int(np.clip(_FRACTION * len(panel), _FEWEST_GENES, _MOST_GENES))


def sets_among(gene_sets: GeneSets, panel: pd.Index) -> pd.DataFrame:
    """The sets that have enough of the model's genes, under its ids."""
    sets = gene_set_table(gene_sets)
    found = match_genes(pd.DataFrame(index=sets["gene"].unique()), panel)
    own = sets.assign(gene=sets["gene"].map(pd.Series(found.index, found.to_numpy()))).dropna()
    own = own[own.groupby("gene_set")["gene"].transform("size").between(_MIN_SET_SIZE, len(panel) - 1)]
    if own.empty:
        raise InputError(
            f"No gene set has {_MIN_SET_SIZE} of the model's {len(panel):,} genes. The sets have ids like "
            f"{listing(sets['gene'][:2])}; give sets of human genes, or leave them out."
        )
    return own


def top_pathways(genes: pd.DataFrame, sets: pd.DataFrame, panel: pd.Index, n_sets: int) -> pd.DataFrame:
    """For each answer in `genes`, a table of ``explain`` or ``class_genes``, its strongest sets.

    Each gene of the `panel` gets its contribution, negative if it contributes by being low, or else 0. decoupler's
    univariate linear model then compares the genes in a set with those outside it.
    """
    import decoupler

    keys = [name for name in ("sample", "class") if name in genes]
    if genes.empty:
        return pd.DataFrame(columns=[*keys, *_COLUMNS])
    genes = genes.assign(answer=genes.groupby(keys, sort=False).ngroup().astype(str))
    answers, signs = pd.Index(genes["answer"].unique()), np.where(genes["level"] == "high", 1, -1)
    signed = np.zeros((len(answers), len(panel)))
    signed[answers.get_indexer(genes["answer"]), panel.get_indexer(genes["gene"])] = signs * genes["contribution"]
    net = sets.set_axis(["source", "target"], axis=1)
    scores, fdr = decoupler.mt.ulm(pd.DataFrame(signed, answers, panel), net, tmin=_MIN_SET_SIZE, empty=False)

    rows, columns = np.nonzero(fdr.to_numpy() <= _MAX_FDR)
    score = scores.to_numpy()[rows, columns]
    found = pd.DataFrame({"answer": scores.index[rows], "gene_set": scores.columns[columns]}).assign(
        level=np.where(score > 0, "high", "low"), score=np.abs(score), fdr=fdr.to_numpy()[rows, columns]
    )
    found = found.sort_values("score", ascending=False, kind="stable")
    members = genes.merge(sets, on="gene").merge(found, on=["answer", "gene_set", "level"])
    members = members[members.groupby(["answer", "gene_set"])["gene"].transform("size") >= _MIN_MEMBERS]
    members = members.sort_values(["score", "contribution"], ascending=False, kind="stable")
    leading = members.groupby(["answer", "gene_set"], sort=False).head(_LEADING_GENES)
    table = (
        leading.groupby(["answer", *keys, *_COLUMNS[:-1]], sort=False)["symbol"].agg("|".join).reset_index(name="genes")
    )
    table = table.groupby("answer", sort=False).head(n_sets)
    return table.iloc[np.argsort(answers.get_indexer(table["answer"]), kind="stable")][[*keys, *_COLUMNS]].reset_index(
        drop=True
    )
