"""Simulated counts whose truth is known."""

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.folds import stratified_sample
from renalis._data.stages import STAGES
from renalis._util.errors import InputError, check_count

# A count's variance is mean + _DISPERSION * mean ** 2.
_DISPERSION = 0.15
# log2 change against normal tissue in stages I to IV, per unit of effect, for each kind of planted gene.
_PLANTED: dict[str, list[tuple[float, ...]]] = {
    "stage": [(1, 1, 2, 2), (-1, -1, -2, -2), (2, 2, 1, 1), (-2, -2, -1, -1)],
    "substage_early": [(0, 1.5, 0.5, 0.5), (0, -1.5, -0.5, -0.5)],
    "substage_late": [(0.5, 0.5, 0, 1.5), (-0.5, -0.5, 0, -1.5)],
    "tumour": [(2, 2, 2, 2), (-2, -2, -2, -2)],
}


def simulate(
    n_tumours: int = 160,
    n_normals: int = 30,
    n_genes: int = 1000,
    *,
    n_planted: int = 12,
    effect: float = 1.0,
    seed: int = 0,
) -> AnnData:
    """Negative-binomial counts with planted signal, to test logic and never accuracy.

    As in TCGA, each normal shares a patient with a tumour and carries that patient's stage.

    Parameters
    ----------
    n_tumours
        Tumours, one per patient.
    n_normals
        Normal samples, at most as many as tumours.
    n_genes
        Genes, the planted ones included.
    n_planted
        Genes of each kind named in ``var["planted"]``: ``stage`` (early against late, in the paper's four patterns),
        ``substage_early``, ``substage_late`` and ``tumour`` (against normal only).
    effect
        log2 fold change between early and late.
    seed
        Of all that is drawn.

    Returns
    -------
    AnnData
        The tumours and then the normals, with ``patient``, ``project``, ``sample_type`` and ``ajcc_pathologic_stage``
        in ``obs``.

    Examples
    --------
    >>> import renalis as rn
    >>> adata = rn.datasets.simulate(40, 10, 200)
    >>> adata.obs["sample_type"].value_counts().to_dict()
    {'Primary Tumor': 40, 'Solid Tissue Normal': 10}
    >>> int((adata.var["planted"] == "stage").sum())
    12
    """
    check_count("n_tumours", n_tumours)
    check_count("n_normals", n_normals, 0)
    check_count("n_planted", n_planted, 0)
    check_count("n_genes", n_genes, max(1, len(_PLANTED) * n_planted))
    if n_normals > n_tumours:
        raise InputError(f"n_normals={n_normals} exceeds n_tumours={n_tumours}; each normal needs a tumour's patient.")
    rng = np.random.default_rng(seed)
    stage = rng.permutation(np.digitize((np.arange(n_tumours) + 0.5) / n_tumours, [0.42, 0.62, 0.85]))
    paired = np.flatnonzero(stratified_sample(stage, n_normals / n_tumours, rng))
    patient = np.concatenate([np.arange(n_tumours), paired])
    normal = np.arange(len(patient)) >= n_tumours

    log2_mean = rng.normal(7, 2.5, n_genes)
    change = np.zeros((len(STAGES), n_genes))
    planted = np.full(n_genes, "none", dtype=object)
    chosen = rng.choice(n_genes, (len(_PLANTED), n_planted), replace=False)
    for (kind, shapes), genes in zip(_PLANTED.items(), chosen, strict=True):
        planted[genes], log2_mean[genes] = kind, rng.normal(8, 0.5, n_planted)
        change[:, genes] = effect * np.resize(shapes, (n_planted, len(STAGES))).T
    mean = np.exp2(log2_mean + ~normal[:, None] * change[stage[patient]] + rng.normal(0, 0.4, (len(patient), 1)))
    counts = rng.negative_binomial(1 / _DISPERSION, 1 / (1 + _DISPERSION * mean))

    names = [f"P{number + 1:04d}" for number in patient]
    obs = pd.DataFrame(
        {
            "patient": names,
            "project": "simulated",
            "sample_type": np.where(normal, "Solid Tissue Normal", "Primary Tumor"),
            "ajcc_pathologic_stage": [f"Stage {STAGES[number]}" for number in stage[patient]],
        },
        index=[f"{name}-{'N' if is_normal else 'T'}" for name, is_normal in zip(names, normal, strict=True)],
    )
    var = pd.DataFrame(
        {"planted": pd.Categorical(planted)}, index=[f"gene{number + 1:05d}" for number in range(n_genes)]
    )
    return AnnData(counts.astype(np.int32), obs, var, uns={"unit": "counts"})
