import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import renalis as rn


@given(st.integers(0, 1000))
def test_the_split_is_80_20_by_patient_and_class(seed):
    adata = rn.datasets.simulate(50, 20, 48, seed=seed)
    rn.pp.stage_labels(adata)
    rn.pp.split(adata, "stage_group", seed=seed)
    assert (adata.obs.groupby("patient")["split"].nunique() == 1).all()
    sizes = pd.crosstab(adata.obs["stage_group"], adata.obs["split"])
    assert sizes["validation"].sum() == 10
    assert (abs(sizes["validation"] - 0.2 * sizes.sum(axis=1)) < 1).all()
