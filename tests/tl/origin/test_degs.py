import numpy as np
from scipy.stats import ttest_ind
from statsmodels.stats.multitest import multipletests

import renalis as rn

NORMAL = "Solid Tissue Normal"


def test_degs_follow_the_papers_rules_and_a_cancer_without_normals_meets_the_others(tissues):
    adata = tissues[(tissues.obs["project"] != "TCGA-LUSC") | (tissues.obs["sample_type"] != NORMAL)].copy()
    rn.pp.log2(adata)
    rn.tl.degs(adata, top_share=0.5)
    project, normal = adata.obs["project"], adata.obs["sample_type"] == NORMAL
    for name in project.unique():
        own = project == name
        first, second = adata.X[own & ~normal], adata.X[own & normal if name != "TCGA-LUSC" else ~own & ~normal]
        fdr = multipletests(ttest_ind(first, second, equal_var=False).pvalue, method="fdr_bh")[1]
        np.testing.assert_allclose(adata.varm["degs_fdr"][name], fdr, rtol=1e-6)
        assert (adata.varm["degs"][name] == (fdr < 0.05) & (abs(first.mean(axis=0) - second.mean(axis=0)) > 1)).all()
    specific = adata.varm["degs"]["TCGA-LUSC"] & (adata.varm["degs"].sum(axis=1) == 1)
    strongest = adata.varm["degs_log2_change"]["TCGA-LUSC"][specific].abs().nlargest(int(specific.sum() / 2 + 0.5))
    assert set(adata.var.query("degs_top and degs_specific_to == 'TCGA-LUSC'").index) == set(strongest.index)
    assert "'TCGA-LUSC' had fewer than 3 normals" in adata.uns["degs"]["notes"][0]
