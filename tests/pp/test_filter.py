import anndata
import pandas as pd
import pytest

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
