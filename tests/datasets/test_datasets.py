from pathlib import Path

import numpy as np

import renalis as rn


def test_kipan_is_small_and_matches_an_independent_copy(cohort):
    adata, other = rn.datasets.kipan(), cohort("kipan", None)
    assert Path(rn.datasets.__file__).with_name("kipan.h5ad").stat().st_size < 4e6
    np.testing.assert_allclose(adata.X, other[adata.obs_names, adata.var_names].X, atol=2**-13 + 1e-5, rtol=0)
    for column, least in {"project": 1, "ajcc_pathologic_stage": 0.99, "vital_status": 0.95}.items():
        assert (adata.obs[column].to_numpy(str) == other.obs[column].to_numpy(str)).mean() >= least


def test_simulation_is_seeded_and_plants_what_it_says():
    adata = rn.datasets.simulate(seed=3)
    assert (adata.X == rn.datasets.simulate(seed=3).X).all()
    assert (adata.X != rn.datasets.simulate(seed=4).X).any()
    rn.pp.log2(adata)
    rn.pp.stage_labels(adata)
    early, late = (adata.X[adata.obs["stage_group"] == half].mean(axis=0) for half in ("early", "late"))
    gaps = adata.var.assign(gap=np.abs(early - late)).groupby("planted", observed=True)["gap"].median()
    assert 0.85 < gaps["stage"] < 1.15
    assert gaps.drop("stage").max() < 0.2
