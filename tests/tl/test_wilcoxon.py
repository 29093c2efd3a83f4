import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from statsmodels.stats.multitest import fdrcorrection

import renalis as rn


def test_wilcoxon_on_real_genes():
    adata = rn.datasets.kipan("TCGA-KIRP")
    rn.pp.stage_labels(adata)
    rn.tl.wilcoxon(adata, "stage_number", groups=["I", "III"])
    expected = mannwhitneyu(*(adata.X[adata.obs["stage_number"] == stage].astype(float) for stage in ("III", "I")))
    np.testing.assert_allclose(adata.var["wilcoxon_p"], expected.pvalue, rtol=1e-9)
    np.testing.assert_allclose(adata.var["wilcoxon_fdr"], fdrcorrection(expected.pvalue)[1], rtol=1e-9)
    np.testing.assert_allclose(adata.var["wilcoxon_auroc"], expected.statistic / 167 / 51)
    with pytest.raises(rn.InputError, match="groups="):
        rn.tl.wilcoxon(adata, "stage_number")


@pytest.mark.parametrize("mask", [None, np.arange(600) < 200])
def test_tools_do_not_take_depth_for_expression(mask):
    counts = rn.datasets.simulate(60, 0, 600, n_planted=0)
    counts.obs["batch"] = np.where(np.arange(60) < 30, "deep", "shallow")
    counts.X[:30] *= 5
    logged = rn.pp.log2(counts, copy=True)
    for adata in (counts, logged):
        rn.tl.wilcoxon(adata, "batch", mask_var=mask)
    assert counts.var["wilcoxon_p"].equals(logged.var["wilcoxon_p"])
    assert (counts.var["wilcoxon_fdr"] < 0.05).sum() <= 2


def test_each_class_gets_its_interval_and_masked_genes_none():
    x = np.repeat([[2.0, 5], [7, 5]], 11, axis=0) + np.tile(np.linspace(-1, 1, 11), 2)[:, None]
    adata = anndata.AnnData(x, pd.DataFrame({"batch": np.repeat(["a", "b"], 11)}).rename(str))
    rn.tl.wilcoxon_intervals(adata, "batch", mask_var=[True, False])
    # R: wilcox.test(seq(1, 3, 0.2), conf.int = TRUE)
    expected = {"a_lower": 1.5, "a_upper": 2.5, "b_lower": 6.5, "b_upper": 7.5}
    assert adata.varm["intervals"].iloc[0].to_dict() == pytest.approx(expected)
    assert adata.varm["intervals"].iloc[1].isna().all()
