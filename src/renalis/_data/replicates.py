"""Which samples must stay on one side of a split: a patient's, and technical replicates under other ids."""

import numpy as np
import pandas as pd
from anndata import AnnData

from renalis._core.replicates import merged_groups, replicate_pairs
from renalis._data.normaliser import Normaliser
from renalis._data.samples import patients
from renalis._data.values import dense_rows

# Enough to tell replicates by, and quick to normalise.
_GENES = 6000


def with_replicates(patient: pd.Series, expression: np.ndarray) -> pd.Series:
    """The same patients, but one for all whose rows of normalised `expression` are replicates."""
    codes, names = pd.factorize(patient, sort=True)
    return pd.Series(names[merged_groups(codes, replicate_pairs(expression))], patient.index)


def _normalised(adata: AnnData) -> tuple[Normaliser, np.ndarray]:
    genes = np.arange(adata.n_vars)
    if adata.n_vars > _GENES:
        totals = np.nansum(dense_rows(adata.X, adata.obs_names.argsort()[:: adata.n_obs // 20 + 1]), axis=0)
        genes = np.sort(np.lexsort([adata.var_names.to_numpy(str), -totals])[: 2 * _GENES : 2])
    part = AnnData(adata.X[:, genes], pd.DataFrame(index=adata.obs_names), adata.var.iloc[genes], adata.uns)
    part.X = np.nan_to_num(part.X) if isinstance(part.X, np.ndarray) else part.X
    return Normaliser.learn(part, part.obs_names)


def independent_patients(adata: AnnData) -> pd.Series:
    """Each sample's patient, where patients with the same profile are one."""
    return with_replicates(patients(adata), _normalised(adata)[1])


def also_in(external: AnnData, cohort: AnnData) -> pd.Series:
    """Mark the `external` samples whose id, patient or profile is in `cohort`."""
    normaliser, x = _normalised(cohort)
    new = normaliser.apply(external)
    shared = np.isnan(new).mean(axis=0) < 0.5
    pairs = replicate_pairs(np.vstack([x, new])[:, shared]) if shared.any() else np.empty((0, 2), int)
    copies = pairs.max(axis=1)[pairs.min(axis=1) < len(x)] - len(x)
    known, patient = {*cohort.obs_names, *patients(cohort)}, patients(external)
    seen = np.isin(np.arange(external.n_obs), copies) | external.obs_names.isin(known) | patient.isin(known)
    return patient.isin(patient[seen])
