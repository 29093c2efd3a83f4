import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import renalis as rn


@pytest.mark.parametrize("logged", [False, True])
def test_the_papers_filter(logged):
    genes = {
        "kept": [0] * 6 + [1, 50],
        "mostly zero": [0] * 7 + [50],
        "faint": [0.9] * 7 + [0.2],
        "constant": [40] * 8,
        "just": [0.5] * 7 + [1],
    }
    adata = anndata.AnnData(pd.DataFrame(genes, dtype=float).rename(str), uns={"unit": "fpkm"})
    if logged:
        rn.pp.log2(adata)
    rn.pp.filter_low_expression(adata)
    assert adata.var_names[adata.var["expressed"]].tolist() == ["kept", "just"]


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


@given(st.integers(0, 1000))
def test_the_split_is_80_20_by_patient_and_class(seed):
    adata = rn.datasets.simulate(50, 20, 48, seed=seed)
    rn.pp.stage_labels(adata)
    rn.pp.split(adata, "stage_group", seed=seed)
    assert (adata.obs.groupby("patient")["split"].nunique() == 1).all()
    sizes = pd.crosstab(adata.obs["stage_group"], adata.obs["split"])
    assert sizes["validation"].sum() == 10
    assert (abs(sizes["validation"] - 0.2 * sizes.sum(axis=1)) < 1).all()
