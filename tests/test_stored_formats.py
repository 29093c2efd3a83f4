"""Files written by format version 1, from simulated data. Every later release must open them as they are."""

import shutil
from pathlib import Path

import anndata
import pandas as pd

import renalis as rn

STORED = Path(__file__).parent / "stored"


def test_a_stage_model_still_gives_its_stored_calls():
    adata = anndata.read_h5ad(STORED / "calls-v1.h5ad")
    table = rn.models.load(STORED / "stage-v1.renalis").predict(adata).set_index("sample")
    stored = adata.obs[[f"renalis_{name}" for name in table]].set_axis(table.columns, axis=1)
    pd.testing.assert_frame_equal(table, stored.astype(table.dtypes), check_names=False)


def test_a_cache_still_works_offline(tmp_path):
    shutil.unpack_archive(STORED / "cache-v1.zip", tmp_path)
    adata = rn.io.fetch_tcga("TARGET-WT", cache=tmp_path, offline=True)
    assert adata.shape == (1, 804)
    assert adata.obs["cog_renal_stage"].tolist() == ["Stage III"]
