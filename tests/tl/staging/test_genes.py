import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn

LABEL = "ajcc_pathologic_stage"


def cohort_of(levels, stages, spread=0.1):
    """Twelve samples of each of `stages` (None is normal), with each gene at the given level per group."""
    x = (
        np.repeat(np.transpose(list(levels.values())), 12, axis=0)
        + spread * np.tile(np.linspace(-1, 1, 12), len(stages))[:, None]
    )
    obs = pd.DataFrame({LABEL: np.repeat([stage or "IV" for stage in stages], 12)}).rename(str)
    obs["sample_type"] = np.repeat(["Primary Tumor" if stage else "Solid Tissue Normal" for stage in stages], 12)
    return anndata.AnnData(x, obs, pd.DataFrame(index=list(levels)))


LEVELS = {
    "1": (2, 3, 4), "2": (3, 2, 4), "3": (4, 3, 2), "4": (3, 4, 2), "again": (5, 6, 2), "normal between": (2, 4, 3),
    "normal as late": (2, 4, 4), "tumour only": (4, 4, 2), "flat": (3, 3, 3),
}  # fmt: skip


def test_the_four_patterns():
    adata = cohort_of(LEVELS, ["I", "III", None])
    rn.tl.stage_genes(adata)
    assert adata.var["stage_genes_pattern"].dropna().to_dict() == {
        "1": "early < late < normal", "2": "late < early < normal", "3": "normal < late < early",
        "4": "normal < early < late", "again": "normal < early < late",
    }  # fmt: skip
    assert adata.uns["stage_genes"]["counts"] == {
        "tested": 9,
        "normal_vs_tumour": 7,
        "early_vs_late": 6,
        "intervals": 5,
    }
    assert len(adata.uns["stage_genes"]["notes"]) == 0


@pytest.mark.parametrize("normals", [0, 3])
def test_without_enough_normals_early_and_late_decide_alone(normals, caplog):
    adata = cohort_of(LEVELS, ["I", "III", None])[: 24 + normals].copy()
    rn.tl.stage_genes(adata)
    assert adata.var_names[~adata.var["stage_genes"]].tolist() == ["tumour only", "flat"]
    assert "early-late comparison alone" in adata.uns["stage_genes"]["notes"][0]
    assert "early-late comparison alone" in caplog.text


def test_substage_quantiles_are_looser_in_the_early_half():
    # Over a spread of 1, a shift of 0.9 parts the 30th from the 70th percentile but not the quartiles.
    levels = {f"wide{k}": (5, 8, 8, 5) for k in range(5)} | {
        "narrow": (5, 5.9, 5, 5.9),
        "slight": (5, 5.7, 5, 5.7),
    }
    adata = cohort_of(levels, ["I", "II", "III", "IV"], spread=1)
    rn.tl.substage_genes(adata)
    assert adata.var["substage_early"].tolist() == [True] * 6 + [False]
    assert adata.var["substage_late"].tolist() == [True] * 5 + [False, False]


def test_steps_refuse_values_that_are_not_logged(counts):
    with pytest.raises(rn.InputError, match=r"pp\.log2"):
        rn.tl.stage_genes(counts)
