import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from renalis._data.normaliser import _size_factors
from renalis._data.values import copied_rows, dense


@pytest.mark.parametrize("stored", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_matrix])
def test_copied_rows_are_anndatas_and_share_nothing(stored):
    x, rows = np.arange(12, dtype=np.int32).reshape(4, 3), np.array([3, 0])
    obs = pd.DataFrame({"site": pd.Categorical(list("abcd"))}, list("wxyz"))
    adata = AnnData(stored(x), obs, uns={"read": {"notes": []}}, layers={"length": stored(x / 2)})
    ours, theirs = copied_rows(adata, rows), adata[rows].copy()
    pd.testing.assert_frame_equal(ours.obs, theirs.obs)
    for one, other in ((ours.X, theirs.X), (ours.layers["length"], theirs.layers["length"])):
        np.testing.assert_array_equal(dense(one), dense(other), strict=True)
    ours.uns["read"]["notes"].append("changed")
    ours.X[0, 0] = 1
    assert adata.uns["read"] == {"notes": []}
    assert adata.X[3, 0] == 9


def test_a_size_factor_is_the_median_ratio_of_the_expressed_genes():
    x = np.array([[2, 8, 12, 40], [0, 2, 9, 16], [np.nan, 4, 0, 12], [0, 0, np.nan, 0]])
    assert list(_size_factors(x, np.arange(1.0, 5))) == [4, 3, 2.5, 0]
