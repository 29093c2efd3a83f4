"""Hierarchical clustering of samples with multiscale bootstrap support, natively or in pvclust."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.clustering import bootstrap, trees
from renalis._core.clustering.multiscale import DEFAULT_SCALES, EDGE_COLUMNS
from renalis._data.results import params, store, stored_result
from renalis._data.slots import GeneMask, check_samples
from renalis._r import pvclust
from renalis._r.session import resolve_backend
from renalis._util.errors import InputError, check_choice, check_count, check_fraction
from renalis.tl._inputs import analysed_values

MAX_SAMPLES = 5000


def _csv_line(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def bootstrap_cluster(
    adata: AnnData,
    *,
    linkage: str = "ward.D2",
    metric: trees.Metric = "euclidean",
    n_boot: int = 1000,
    scales: Sequence[float] = DEFAULT_SCALES,
    seed: int = 20,
    backend: str = "python",
    n_jobs: int = -1,
    mask_var: GeneMask = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Cluster up to 5,000 samples and measure each cluster's support by resampling genes, as pvclust does.

    Parameters
    ----------
    adata
        Samples in rows, genes in columns.
    linkage
        ``ward.D2``, ``ward.D``, ``single``, ``complete``, ``average``, ``mcquitty``, ``median`` or ``centroid``.
    metric
        ``euclidean``, ``correlation``, ``abscor``, ``uncentered``, ``manhattan``, ``maximum``, ``canberra``,
        ``binary``, ``minkowski`` (power 2), or a function like scipy's ``pdist``.
    n_boot
        Replicates at each size.
    scales
        The sizes of the replicates, as fractions of the number of genes.
    seed
        Of the resampling.
    backend
        ``"python"``, ``"r"`` (pvclust) or ``"auto"``.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    mask_var
        The genes to use: a boolean column of `var`, or a boolean per gene. By default all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["bootstrap_cluster"]``:

        - ``edges``: pvclust's columns in merge order, then ``left`` and ``right`` as in R's ``merge``, ``height``, and
          ``members`` as a line of CSV.
        - ``linkage``: the tree as scipy's matrix.
        - ``samples``, ``counts`` (edges x scales), ``scales`` and ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::60, :200].copy()
    >>> rn.tl.bootstrap_cluster(adata)
    >>> adata.uns["bootstrap_cluster"]["edges"][["au", "bp", "members"]].head(2).round(2)
         au    bp                    members
    1  0.99  0.99  TCGA-CJ-5676,TCGA-CZ-5984
    2  0.87  0.92  TCGA-B8-5163,TCGA-BP-5195
    """
    linkage = "ward.D" if linkage == "ward" else linkage
    check_choice("linkage", linkage, trees.LINKAGES)
    if not callable(metric):
        check_choice("metric", metric, trees.METRICS)
    check_count("n_boot", n_boot)
    check_count("seed", seed, 0)
    fractions = np.atleast_1d(np.asarray(scales, dtype=float))
    if not (len(fractions) and ((fractions > 0) & (fractions <= 10)).all()):
        raise InputError(f"scales={scales!r} cannot be used; give numbers above 0 and at most 10.")
    check_samples(adata)
    if not 3 <= adata.n_obs <= MAX_SAMPLES:
        raise InputError(f"There are {adata.n_obs} samples to cluster; give between 3 and {MAX_SAMPLES}.")
    backend = resolve_backend(backend, "pvclust")
    x, genes = analysed_values(adata, layer, mask_var)
    if len(genes) < 2:
        raise InputError("Resampling needs at least two genes; give more.")

    cluster = pvclust.bootstrap_tree if backend == "r" else partial(bootstrap.bootstrap_tree, n_jobs=n_jobs)
    result = cluster(x, metric=metric, linkage=linkage, n_boot=n_boot, scales=fractions, seed=seed)
    samples = list(adata.obs_names)
    left, right = trees.to_r_merge(result.tree).T
    members = [_csv_line(samples[leaf] for leaf in sorted(leaves)) for leaves in trees.members(result.tree)]
    edges = dict(zip(EDGE_COLUMNS, result.edges.T, strict=True))
    edges |= {"left": left, "right": right, "height": result.tree[:, 2], "members": members}
    stored = {
        "edges": pd.DataFrame(edges, [str(merge) for merge in range(1, adata.n_obs)]),
        "linkage": result.tree,
        "samples": samples,
        "counts": result.counts,
        "scales": result.scales,
        "params": params(linkage=linkage, metric=metric, n_boot=n_boot, seed=seed, backend=backend, layer=layer),
    }
    return store(adata, copy, uns={key_added or "bootstrap_cluster": stored})


def pick_clusters(
    adata: AnnData,
    *,
    min_support: float = 0.95,
    measure: str = "au",
    tree_key: str = "bootstrap_cluster",
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Name the outermost well-supported clusters, short of the root, as pvclust's ``pvpick`` does.

    Parameters
    ----------
    adata
        The samples, after `bootstrap_cluster`.
    min_support
        The support that a cluster must reach.
    measure
        ``"au"`` (approximately unbiased), ``"bp"`` (bootstrap probability) or ``"si"`` (selective inference).
    tree_key
        The `key_added` of `bootstrap_cluster`, if it was given one.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``obs["supported_cluster"]``: the cluster's row in ``edges``, or NaN.
        - ``uns["pick_clusters"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.kipan()[::30].copy()
    >>> rn.tl.bootstrap_cluster(adata, metric="correlation", linkage="average")
    >>> rn.tl.pick_clusters(adata)
    >>> adata.obs.groupby(["supported_cluster", "project"], observed=False).size().unstack()
    project            TCGA-KICH  TCGA-KIRC  TCGA-KIRP
    supported_cluster
    11                         2          0          0
    20                         0         10         10
    """
    check_fraction("min_support", min_support, zero=True, one=True)
    check_choice("measure", measure, ("au", "bp", "si"))
    result = stored_result(adata, "bootstrap_cluster", tree_key)
    edges, clusters = result["edges"], trees.members(result["linkage"])
    picked = trees.outermost(result["linkage"], edges[measure].to_numpy() >= min_support)
    edge_of = {result["samples"][leaf]: edges.index[merge] for merge in picked for leaf in clusters[merge]}
    labels = pd.Categorical([edge_of.get(name) for name in adata.obs_names], edges.index[picked])
    uns = {
        key_added or "pick_clusters": {"params": params(min_support=min_support, measure=measure, tree_key=tree_key)}
    }
    return store(adata, copy, obs={key_added or "supported_cluster": labels}, uns=uns)
