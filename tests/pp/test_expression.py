import numpy as np
import pytest

import renalis as rn


def test_counts_become_log_cpm_once(counts):
    expected = np.log2(counts.X / counts.X.sum(axis=1, keepdims=True) * 1e6 + 1)
    for _ in range(2):
        rn.pp.log2(counts)
        np.testing.assert_allclose(counts.X, expected)
    assert counts.uns["unit"] == "log2_cpm"


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
def test_logging_a_view_spares_its_parent(counts):
    total, view = counts.X.sum(), counts[:10]
    rn.pp.log2(view)
    assert (counts.X.sum(), counts.uns["unit"]) == (total, "counts")
    np.testing.assert_allclose(view.X, rn.pp.log2(counts, copy=True).X[:10])
