"""The staging paper's sub-stage: the stage of the nearest among the most correlated patients."""

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.clustering.trees import build_tree, nearest_leaf
from renalis._data.results import params, store
from renalis._data.scale import check_logged
from renalis._data.slots import masked_genes
from renalis._data.stages import STAGE_GROUPS, STAGE_LABEL, STAGES, read_stages, stage_groups, staged_tumours
from renalis._data.units import check_same_unit
from renalis._data.values import expression
from renalis._util.errors import InputError, check_choice, check_fraction

# The paper clusters a sample with a fifth of the patients. A small reference still gives it four.
NEIGHBOUR_FRACTION, _MIN_NEIGHBOURS = 0.2, 4


def _unit_rows(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=-1, keepdims=True), 1e-12)


class Patients:
    """The reference patients of one stage group, or of both, sorted by name so that their order breaks no tie."""

    def __init__(self, values: pd.DataFrame, stages: pd.Series, group: str | None, fraction: float) -> None:
        check_fraction("neighbour_share", fraction, one=True)
        groups, numbered = stage_groups(stages := stages.astype(object)), stages.isin(STAGES)
        # One who is only known to be early or late counts where nobody in that group has a stage.
        usable = numbered | ~groups.isin(groups[numbered])
        self.stages = stages[usable & groups.isin([group] if group else STAGE_GROUPS)].sort_index()
        if self.stages.empty:
            raise InputError(f"The reference has no {group or 'staged'} patients; add some.")
        self.x = np.ascontiguousarray(values.loc[self.stages.index], float)
        self.genes = values.columns
        self.unit_rows, self.n_neighbours = _unit_rows(self.x), max(_MIN_NEIGHBOURS, int(fraction * len(self.x)))

    def neighbours(self, sample: np.ndarray, limit: int | None = None) -> tuple[np.ndarray, np.ndarray, int]:
        """The most correlated rows, their correlations, and which of them is nearest in the tree."""
        correlation = (self.unit_rows * _unit_rows(sample)).sum(axis=1)
        rows = np.argsort(-correlation, kind="stable")[: self.n_neighbours][:limit]
        leaves = np.vstack([self.x[rows], sample])
        tree = build_tree(leaves, "euclidean", "ward.D2")
        return rows, correlation[rows], nearest_leaf(tree, len(rows), np.linalg.norm(leaves - sample, axis=1))

    def around(self, name: str, sample: np.ndarray, limit: int | None = None) -> AnnData:
        """The result of `stage_neighbours` for a sample's values of the `genes`, with at most `limit` patients."""
        rows, correlation, nearest = self.neighbours(sample, limit)
        found, roles = self.stages.iloc[rows], ["nearest" if at == nearest else "neighbour" for at in range(len(rows))]
        obs = pd.DataFrame(
            {"stage": pd.Categorical([*found, None]), "correlation": [*correlation, 1.0], "role": [*roles, "patient"]},
            index=[*(f"{other} (reference)" if other == name else other for other in found.index), name],
        )
        return AnnData(np.vstack([self.x[rows], sample]), obs, pd.DataFrame(index=self.genes.copy(deep=True)))


def nearest_stages(
    samples: pd.DataFrame, reference: pd.DataFrame, stages: pd.Series, group: str, fraction: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's stage if it lies in `group`, and its neighbours' fraction in each of that group's two stages.

    `samples` and `reference` are rows x the group's genes, and `stages` has the reference's index. If no patient of
    the group has a stage of I to IV, the results are None and NaN.
    """
    patients = Patients(reference, stages, group, fraction)
    known = patients.stages.to_numpy()
    is_stage = known[:, None] == np.array(STAGE_GROUPS[group])
    calls, votes = np.full(len(samples), None), np.full((len(samples), 2), np.nan)
    for at, sample in enumerate(np.ascontiguousarray(samples[reference.columns], float) if is_stage.any() else ()):
        rows, _, nearest = patients.neighbours(sample)
        calls[at], votes[at] = known[rows[nearest]], is_stage[rows].sum(axis=0) + is_stage.any(axis=0)
    return calls, votes / votes.sum(axis=1, keepdims=True)


def _tables(
    adata: AnnData, samples: pd.Index, reference: AnnData, group: str, label: str, layer: str | None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The `samples` and the staged reference patients on the genes of `group`, and the patients' stages."""
    check_logged(reference, layer)
    check_same_unit(adata, reference, layer)
    stages, genes = staged_tumours(reference, label).labels, masked_genes(reference, f"substage_{group}")
    new, known = (
        pd.DataFrame(expression(data, layer, samples=rows, genes=genes), rows, genes)
        for data, rows in ((adata, samples), (reference, stages.index))
    )
    return new, known, stages


def nearest_stage(
    adata: AnnData,
    reference: AnnData,
    half_key: str,
    *,
    label: str = STAGE_LABEL,
    neighbour_share: float = NEIGHBOUR_FRACTION,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Give each sample the stage of its nearest reference patient, within its stage group.

    The sample is clustered (Euclidean, Ward.D2) with those of the group's patients that correlate best with it. Of
    those that join it first, the closest gives the stage.

    Parameters
    ----------
    adata
        The samples to stage, on a log scale.
    reference
        Staged patients on the same scale, after `substage_genes`.
    half_key
        The column of ``adata.obs`` with each sample's stage group, early or late, such as a model's call.
    label
        The column of ``reference.obs`` with the pathological stage.
    neighbour_share
        The fraction of the group's patients to cluster with; by default 0.2.
    layer
        The layer that holds the values, if not ``X``.
    key_added
        A name for the results, in place of the default names below.
    copy
        Write to a copy and return it, instead of changing `adata`.

    Returns
    -------
    AnnData or None
        A copy if `copy`. Writes:

        - ``obs["substage"]``: I to IV.
        - ``obsm["substage"]``: each stage's fraction of the neighbours within its group, with one patient added to each
          stage.
        - ``uns["nearest_stage"]``: the ``params``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.pp.log2(rn.datasets.simulate(100, 0, 200), copy=True)
    >>> rn.pp.stage_labels(adata)
    >>> new, reference = adata[:4].copy(), rn.tl.substage_genes(adata[4:], copy=True)
    >>> rn.tl.nearest_stage(new, reference, "stage_group")
    >>> new.obs[["stage_number", "substage"]]
            stage_number substage
    P0001-T          III      III
    P0002-T            I        I
    P0003-T            I        I
    P0004-T            I        I
    """
    called, key = stage_groups(read_stages(adata, half_key)), key_added or "substage"
    substage, fractions = np.full(adata.n_obs, None), pd.DataFrame(index=adata.obs_names)
    for group, pair in STAGE_GROUPS.items():
        tables = _tables(adata, adata.obs_names, reference, group, label, layer)
        calls, fractions[list(pair)] = nearest_stages(*tables, group, neighbour_share)
        substage = np.where(called == group, calls, substage)
    settings = params(half_key=half_key, label=label, neighbour_share=neighbour_share, layer=layer)
    uns = {key_added or "nearest_stage": {"params": settings}}
    return store(adata, copy, obs={key: pd.Categorical(substage, STAGES)}, obsm={key: fractions}, uns=uns)


def stage_neighbours(
    adata: AnnData,
    reference: AnnData,
    sample: str,
    *,
    half: str,
    label: str = STAGE_LABEL,
    neighbour_share: float = NEIGHBOUR_FRACTION,
    layer: str | None = None,
) -> AnnData:
    """The patients with which `nearest_stage` clusters one sample, ready for `bootstrap_cluster`.

    Parameters
    ----------
    adata
        Holds the sample, on a log scale.
    reference
        Staged patients on the same scale, after `substage_genes`.
    sample
        Its name in ``adata.obs_names``.
    half
        Its stage group: ``"early"`` or ``"late"``.
    label
        The column of ``reference.obs`` with the pathological stage.
    neighbour_share
        The fraction of the group's patients to take; by default 0.2.
    layer
        The layer that holds the values, if not ``X``.

    Returns
    -------
    AnnData
        AnnData The neighbours and, last, the sample, on the genes of the stage group `half`. ``obs`` holds ``stage``,
        ``correlation`` with the sample, and ``role``: ``neighbour``, ``nearest`` or ``patient``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.pp.log2(rn.datasets.simulate(60, 0, 200), copy=True)
    >>> reference = rn.tl.substage_genes(adata[1:], copy=True)
    >>> rn.tl.stage_neighbours(adata, reference, "P0001-T", half="late").obs.round(2)
            stage  correlation       role
    P0045-T   III         0.91  neighbour
    P0042-T   III         0.91    nearest
    P0050-T   III         0.91  neighbour
    P0036-T   III         0.91  neighbour
    P0001-T   NaN         1.00    patient
    """
    check_choice("half", half, list(STAGE_GROUPS))
    if sample not in adata.obs_names:
        raise InputError(f"There is no sample {sample!r}; name one of the data's obs_names.")
    new, known, stages = _tables(adata, pd.Index([sample]), reference, half, label, layer)
    return Patients(known, stages, half, neighbour_share).around(sample, new.to_numpy(float)[0])
