import gzip

import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn

GENES = [f"gene{number}" for number in range(400)]
SETS = {
    "goes up": GENES[:20],
    "goes down": GENES[20:40],
    **{f"idle {at}": GENES[at : at + 20] for at in range(40, 400, 20)},
}


@pytest.fixture(scope="module")
def planted():
    late = np.arange(120) % 2
    x = np.random.default_rng(0).normal(8, 1, (120, 400)) + np.outer(2 * late - 1, [1] * 20 + [-1] * 20 + [0] * 360)
    obs = pd.DataFrame({"ajcc_pathologic_stage": np.where(late, "III", "I")}, [f"s{row}" for row in range(120)])
    adata = anndata.AnnData(x, obs, pd.DataFrame(index=GENES), {"unit": "scaled"})
    return rn.models.StageClassifier().fit(adata[4:]), adata[:4].copy()


def test_the_planted_sets_stand_behind_the_model_and_each_call(planted):
    model, new = planted
    late, early = {("goes up", "high"), ("goes down", "low")}, {("goes up", "low"), ("goes down", "high")}
    for table, key, expected in [
        (model.pathways(SETS), "class", [early, late]),
        (model.pathways(SETS, new), "sample", [early, late] * 2),
    ]:
        assert [set(zip(rows["gene_set"], rows["level"], strict=True)) for _, rows in table.groupby(key)] == expected
        assert all(set(row.genes.split("|")) < set(SETS[row.gene_set]) for row in table.itertuples())
    pd.testing.assert_frame_equal(model.apply(new, n_genes=3, gene_sets=SETS).genes, model.explain(new, n_genes=3))


def test_a_gmt_file_as_people_save_it_gives_the_same(planted, tmp_path):
    lines = ["\t".join([name, "", *(f"{gene},1.0" for gene in genes), "", ""]) for name, genes in SETS.items()]
    (tmp_path / "sets.gmt.gz").write_bytes(gzip.compress("\r\n".join([*lines, "", ""]).encode("utf-8-sig")))
    pd.testing.assert_frame_equal(planted[0].pathways(tmp_path / "sets.gmt.gz"), planted[0].pathways(SETS))


@pytest.mark.parametrize(
    ("text", "cause"), [("a,b,G1,G2", "between tabs"), ("set\t\tActb\tGapdh", "ids like"), (None, "no file")]
)
def test_sets_that_cannot_be_used_are_refused(planted, tmp_path, text, cause):
    if text:
        (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(rn.InputError, match=cause):
        planted[0].pathways(tmp_path / "sets.gmt")


def test_late_papillary_tumours_are_known_by_their_mesenchymal_genes(shared):
    table = rn.models.load("kirp-stage").pathways(shared / "gene_sets/h.all.v2023.2.Hs.symbols.gmt")
    strongest = table[table["class"] == "late"].iloc[0]
    assert (strongest["gene_set"], strongest["level"]) == ("HALLMARK_EPITHELIAL_MESENCHYMAL_TRANSITION", "high")
