import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from renalis._core.folds import stratified_folds, stratified_sample


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80), st.integers(2, 10), st.floats(0.05, 0.95))
def test_folds_and_subsamples_are_balanced_in_every_stratum(strata, n_folds, fraction):
    strata, rng = np.array(strata), np.random.default_rng(0)
    folds, drawn = stratified_folds(strata, n_folds, rng), stratified_sample(strata, fraction, rng)
    for rows in [strata >= 0, *(strata == value for value in set(strata))]:
        assert np.ptp(np.bincount(folds[rows], minlength=n_folds)) <= 1
        assert abs(drawn[rows].sum() - fraction * rows.sum()) <= 1
