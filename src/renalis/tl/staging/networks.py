"""The staging paper's search over networks."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import deal_folds
from renalis._core.networks import search as network_search
from renalis._core.networks.network import NetworkSpec, draw_specs
from renalis._data.results import params, result_holder
from renalis._data.scale import check_logged
from renalis._data.slots import GeneMask
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, early_or_late
from renalis._util.errors import check_count
from renalis._util.messages import info
from renalis.tl._inputs import analysed_values


def candidate_specs(networks: int | NetworkSpec | Sequence[NetworkSpec], seed: int) -> list[NetworkSpec]:
    """The networks to try: so many random ones, or those given."""
    if isinstance(networks, NetworkSpec):
        return [networks]
    if isinstance(networks, list | tuple) and networks and all(isinstance(spec, NetworkSpec) for spec in networks):
        return list(networks)
    check_count("networks", networks)
    return draw_specs(int(networks), np.random.default_rng(seed))  # type: ignore[arg-type]


def search_networks(
    adata: AnnData,
    label: str = STAGE_LABEL,
    *,
    networks: int | NetworkSpec | Sequence[NetworkSpec] = 400,
    folds: int = 5,
    seed: int = 0,
    n_jobs: int = -1,
    mask_var: GeneMask = "stage_panel",
    layer: str | None = None,
    key_added: str = "networks",
    copy: bool = False,
) -> AnnData | None:
    """Score networks for early against late on folds of these patients, and train the best on all of them.

    The scores rank the networks. They overstate accuracy if the genes were chosen on the same patients.

    Parameters
    ----------
    networks
        How many to draw from the grid, or the `NetworkSpec` or specs to try, such as `models.TABLE_4`.

    Returns
    -------
    A copy if `copy`. Writes ``uns[key_added]``: ``table`` (a row per network, best first), ``accuracy_by_fold``
    and ``weights`` of the best, ``genes`` and ``params``.
    """
    check_count("folds", folds, 2)
    check_count("seed", seed, 0)
    check_logged(adata, layer)
    specs = candidate_specs(networks, seed)
    half = early_or_late(adata, label, folds).labels
    x, genes = analysed_values(adata, layer, mask_var, half.index)
    codes = pd.Index(STAGE_GROUPS).get_indexer(half)
    assigned = deal_folds(codes, folds, np.random.default_rng(seed))
    # One network alone can afford h2o's step after every row.
    batch_size = 1 if len(specs) == 1 else network_search.SEARCH_BATCH_SIZE
    search = network_search.search_networks(x, codes, assigned, specs, batch_size=batch_size, seed=seed, n_jobs=n_jobs)

    table = pd.DataFrame([asdict(spec) | {"hidden": "-".join(map(str, spec.hidden))} for spec in specs])
    table = table.assign(accuracy=search.accuracy.mean(axis=1), auroc=search.auroc.mean(axis=1))
    best = table.iloc[search.ranking[0]]
    info(f"Best of {len(specs)} networks: {best['activation']}, hidden {best['hidden']}, {best['epochs']} epochs.")
    adata = result_holder(adata, copy)
    adata.uns[key_added] = {
        "table": table.iloc[search.ranking].reset_index(drop=True),
        "accuracy_by_fold": search.accuracy[search.ranking[0]],
        "weights": search.network.to_arrays(),
        "genes": list(genes),
        "params": params(label=label, networks=len(specs), folds=folds, batch_size=batch_size, seed=seed, layer=layer),
    }
    return adata if copy else None
