"""The staging paper's search over networks."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_folds
from renalis._core.networks.network import Network, NetworkSpec, draw_specs
from renalis._core.networks.search import cross_validate_networks, train_network
from renalis._data.results import params, store
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, early_or_late
from renalis._util.errors import check_count
from renalis._util.messages import info
from renalis.tl._inputs import analysed_values

Networks = int | NetworkSpec | Sequence[NetworkSpec]

# The paper's number of networks, and the folds that rank them.
N_NETWORKS, _FOLDS = 400, 5
# h2o steps after every row, which one network alone can afford and a search cannot.
_SEARCH_BATCH_SIZE = 32


class NetworkSearch(NamedTuple):
    """The best network, trained on all rows; a row per network tried, best first; and the rows to a step."""

    network: Network
    spec: NetworkSpec
    table: pd.DataFrame
    accuracy_by_fold: np.ndarray
    batch_size: int


def _candidates(networks: Networks, seed: int) -> list[NetworkSpec]:
    if isinstance(networks, NetworkSpec):
        return [networks]
    if isinstance(networks, list | tuple) and networks and all(isinstance(spec, NetworkSpec) for spec in networks):
        return list(networks)
    check_count("networks", networks)
    return draw_specs(int(networks), np.random.default_rng(seed))  # type: ignore[arg-type]


def choose_network(
    x: np.ndarray, codes: np.ndarray, networks: Networks, *, folds: int = _FOLDS, seed: int, n_jobs: int
) -> NetworkSearch:
    """Rank `networks` by held-out accuracy plus AUROC. `x` has a row per patient; `codes` are 1 for late, else 0."""
    check_count("seed", seed, 0)
    specs, assigned = _candidates(networks, seed), stratified_folds(codes, folds, np.random.default_rng(seed))
    batch_size = 1 if len(specs) == 1 else _SEARCH_BATCH_SIZE
    accuracy, auroc = cross_validate_networks(x, codes, assigned, specs, batch_size, seed, n_jobs)
    ranking = np.argsort(-(accuracy + auroc).mean(axis=1), kind="stable")

    table = pd.DataFrame([asdict(spec) | {"hidden": "-".join(map(str, spec.hidden))} for spec in specs])
    table = table.assign(accuracy=accuracy.mean(axis=1), auroc=auroc.mean(axis=1)).iloc[ranking].reset_index(drop=True)
    best = specs[ranking[0]]
    info(f"Best of {len(specs)} networks: {best.activation}, hidden {table['hidden'][0]}, {best.epochs} epochs.")
    return NetworkSearch(train_network(x, codes, best, batch_size, seed), best, table, accuracy[ranking[0]], batch_size)


def search_networks(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    networks: Networks = N_NETWORKS,
    folds: int = _FOLDS,
    seed: int = 0,
    n_jobs: int = -1,
    mask_var: GeneMask = "stage_panel",
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Score networks for early against late on folds of these patients, and train the best on all of them.

    The scores rank the networks, but overstate accuracy if the genes were chosen on the same patients.

    Parameters
    ----------
    adata
        Tumours on a log scale.
    label
        The column of `obs` with the pathological stage.
    networks
        How many to draw from the grid, by default 400; or the `models.NetworkSpec` or specs to try, such as
        ``models.TABLE_4``.
    folds
        Of the cross-validation; by default 5.
    seed
        Of the networks drawn, the folds and the training.
    n_jobs
        Cores to use; -1 is all. The result does not depend on it.
    mask_var
        The genes to use: a boolean column of `var`, a boolean per gene, or None for all.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes ``uns["search_networks"]``:

        - ``table``: a row per network with its settings, ``accuracy`` and ``auroc``, best first.
        - ``accuracy_by_fold`` and ``weights`` of the best, its ``genes``, and the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.pp.log2(rn.datasets.simulate(60, 0, 100), copy=True)
    >>> specs = [rn.models.NetworkSpec(hidden=[10], epochs=epochs) for epochs in (1, 50)]
    >>> rn.tl.search_networks(adata, networks=specs, folds=3, mask_var=adata.var["planted"] == "stage")
    >>> adata.uns["search_networks"]["table"][["hidden", "epochs"]]
      hidden  epochs
    0     10      50
    1     10       1
    """
    check_count("folds", folds, 2)
    check_logged(adata, layer)
    groups = early_or_late(adata, label, folds).labels
    x, genes = analysed_values(adata, layer, mask_var, groups.index)
    codes = pd.Index(STAGE_GROUPS).get_indexer(groups)
    network, _, table, by_fold, batch_size = choose_network(x, codes, networks, folds=folds, seed=seed, n_jobs=n_jobs)
    layers = {f"layer_{depth}": weights for depth, weights in enumerate(network.layers)}
    result = {
        "table": table,
        "accuracy_by_fold": by_fold,
        "weights": {"mean": network.mean, "sd": network.sd, **layers},
        "genes": list(genes),
        "params": params(label=label, networks=len(table), folds=folds, batch_size=batch_size, seed=seed, layer=layer),
    }
    return store(adata, copy, uns={key_added or "search_networks": result})
