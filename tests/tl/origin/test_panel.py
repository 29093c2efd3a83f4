import pandas as pd

import renalis as rn
from renalis.tl.origin.panel import choose_origin_panel


def test_the_panel_is_the_top_degs_of_highest_weight_as_returned_and_as_stored(tissues):
    logged = rn.pp.log2(tissues[tissues.obs["sample_type"] == "Primary Tumor"], copy=True)
    before, found = repr(logged), choose_origin_panel(logged, "project", n_genes=8, top_share=0.5)
    assert repr(logged) == before
    assert set(found.genes.query("panel").index) == set(found.genes["relief_weight"].nlargest(8).index)
    assert found.counts[["top", "panel"]].sum().tolist() == [len(found.genes), 8]
    assert "fewer than 3 normals" in found.notes[0]

    rn.tl.origin_panel(logged, n_genes=8, top_share=0.5)
    stored = logged.var.query("degs_top")[["origin_panel", "degs_specific_to", "relief_weight"]]
    pd.testing.assert_frame_equal(found.genes, stored.set_axis(["panel", "specific_to", "relief_weight"], axis=1))
    assert logged.uns["degs"]["params"]["top_share"] == 0.5
