"""The staging paper's sub-stage: the stage of the nearest among the most correlated patients."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.clustering.trees import build_tree, nearest_leaf
from renalis._data.results import params, result_holder
from renalis._data.scale import check_logged
from renalis._data.slots import masked_genes
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, STAGES, read_stages, stage_groups, staged_tumours
from renalis._data.units import check_same_unit
from renalis._data.values import expression
from renalis._util.errors import InputError, check_choice, check_fraction

_MIN_NEIGHBOURS = 4


def _unit_rows(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class _Half:
    """The reference patients of the early or the late half, on that half's genes."""

    x: np.ndarray
    stages: pd.Series
    genes: pd.Index
    n_neighbours: int

    @classmethod
    def of(cls, adata: AnnData, reference: AnnData, half: str, label: str, share: float, layer: str | None) -> Self:
        check_fraction("neighbour_share", share, one=True)
        check_logged(reference, layer)
        check_same_unit(adata, reference, layer)
        stages = staged_tumours(reference, label).labels
        stages = stages[stage_groups(stages) == half]
        if stages.isin(STAGES).any():
            stages = stages[stages.isin(STAGES)]
        if stages.empty:
            raise InputError(f"The reference has no {half} patients; add some.")
        genes = masked_genes(reference, f"substage_{half}")
        x = expression(reference, layer, samples=stages.index, genes=genes)
        return cls(x, stages, genes, max(_MIN_NEIGHBOURS, int(share * len(stages))))

    def neighbours(self, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The most correlated rows, their correlations, and which of them is nearest in the tree."""
        correlation = (_unit_rows(self.x) * _unit_rows(sample)).sum(axis=1)
        rows = np.argsort(-correlation, kind="stable")[: self.n_neighbours]
        leaves = np.vstack([self.x[rows], sample])
        tree = build_tree(leaves, "euclidean", "ward.D2")
        return rows, correlation[rows], nearest_leaf(tree, len(rows), np.linalg.norm(leaves - sample, axis=1))


def nearest_stage(
    adata: AnnData,
    reference: AnnData,
    half_key: str,
    *,
    label: str = STAGE_LABEL,
    neighbour_share: float = 0.2,
    layer: str | None = None,
    key_added: str = "substage",
    copy: bool = False,
) -> AnnData | None:
    """Give each sample the stage of its nearest reference patient, within the half in ``obs[half_key]``.

    The sample is clustered (Euclidean, Ward.D2) with the `neighbour_share` of that half's patients that
    correlate best with it. Of those that join it first, the closest gives the stage.

    Parameters
    ----------
    reference
        Staged patients on the same log scale, after `substage_genes`.

    Returns
    -------
    A copy if `copy`. Writes ``obs[key_added]``; ``obsm[key_added]``, each stage's share of the neighbours
    within its half, with one patient added to each stage; and ``uns[key_added + "_rule"]["params"]``.
    """
    called = stage_groups(read_stages(adata, half_key)).to_numpy()
    substage = np.full(adata.n_obs, None)
    shares = pd.DataFrame(np.nan, adata.obs_names, list(STAGES))
    for name, pair in STAGE_GROUPS.items():
        half = _Half.of(adata, reference, name, label, neighbour_share, layer)
        stages = half.stages.to_numpy()
        is_stage = stages[:, None] == np.array(pair)
        if not is_stage.any():
            continue
        votes = np.empty((adata.n_obs, 2))
        for row, sample in enumerate(expression(adata, layer, genes=half.genes)):
            rows, _, nearest = half.neighbours(sample)
            votes[row] = is_stage[rows].sum(axis=0) + is_stage.any(axis=0)
            if called[row] == name:
                substage[row] = stages[rows[nearest]]
        shares[list(pair)] = votes / votes.sum(axis=1, keepdims=True)
    adata = result_holder(adata, copy)
    adata.obs[key_added] = pd.Categorical(substage, STAGES)
    adata.obsm[key_added] = shares
    settings = params(half_key=half_key, label=label, neighbour_share=neighbour_share, layer=layer)
    adata.uns[f"{key_added}_rule"] = {"params": settings}
    return adata if copy else None


def stage_neighbours(
    adata: AnnData,
    reference: AnnData,
    sample: str,
    *,
    half: str,
    label: str = STAGE_LABEL,
    neighbour_share: float = 0.2,
    layer: str | None = None,
) -> AnnData:
    """The patients with which `nearest_stage` clusters one sample, ready for `bootstrap_cluster`.

    Returns
    -------
    The neighbours and, last, the sample, on the half's genes. ``obs`` holds ``stage``, ``correlation`` with the
    sample, and ``role``: ``neighbour``, ``nearest`` or ``patient``.
    """
    check_choice("half", half, list(STAGE_GROUPS))
    if sample not in adata.obs_names:
        raise InputError(f"There is no sample {sample!r}; name one of the data's obs_names.")
    group = _Half.of(adata, reference, half, label, neighbour_share, layer)
    values = expression(adata, layer, samples=pd.Index([sample]), genes=group.genes)[0]
    rows, correlation, nearest = group.neighbours(values)
    stages = group.stages.iloc[rows]
    obs = pd.DataFrame(
        {
            "stage": pd.Categorical([*stages, None]),
            "correlation": [*correlation, 1.0],
            "role": [*("nearest" if at == nearest else "neighbour" for at in range(len(rows))), "patient"],
        },
        index=[*(f"{name} (reference)" if name == sample else name for name in stages.index), sample],
    )
    return AnnData(np.vstack([group.x[rows], values]), obs, pd.DataFrame(index=group.genes))
