import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import multilabel_confusion_matrix

import renalis as rn

NORMAL = "Solid Tissue Normal"


def test_normals_are_classes_by_organ_and_metastases_never_train(tissues):
    tissues.obs.loc[tissues.obs_names[:5], "sample_type"] = "Metastatic"
    model = rn.models.OriginClassifier().fit(tissues)
    assert model.provenance_.class_sizes == {
        "TCGA-KIRC": 35, "TCGA-LUAD": 40, "TCGA-LUSC": 40, "normal kidney": 10, "normal lung": 20,
    }  # fmt: skip
    assert model.provenance_.left_out == {"not a primary tumour": 5}
    assert model.targets(tissues).labels[tissues.obs_names[:5]].eq("TCGA-KIRC").all()
    table = model.predict(tissues).set_index("sample")
    for sample, ranking in table["ranking"].items():
        assert ranking.split("|") == [name[2:] for name in table.filter(like="p_").loc[sample].nlargest(3).index]
    assert table["ranking"].str.split("|").str[0].tolist() == table["prediction"].tolist()


def test_the_five_models_have_the_papers_five_measures(make_tissues):
    adata = make_tissues(["A", "B", "C"], 30, 6, 100)
    adata.obs["project"] = adata.obs["project"].where(np.arange(adata.n_obs) % 7 > 0, "A")  # some errors to count
    rn.tl.compare_origin(adata, folds=3, n_trees=20)
    result = adata.uns["compare_origin"]
    assert list(result["table"].index) == ["SVM", "Decision tree", "Random forest", "ReliefFk_RF", "ReliefFk_RFw"]
    calls = result["predictions"].query("classifier == 'ReliefFk_RFw'").astype(str)
    tn, fp, fn, tp = multilabel_confusion_matrix(calls["truth"], calls["prediction"]).reshape(3, 4).T
    expected = [(tp + tn) / 90, tp / (tp + fp), tp / (tp + fn), tn / (tn + fp), 2 * tp / (2 * tp + fp + fn)]
    assert result["table"].loc["ReliefFk_RFw"].tolist() == pytest.approx([tp.sum() / 90, *np.mean(expected, axis=1)])
    assert 0.7 < tp.sum() / 90 < 1


@pytest.fixture(scope="module")
def from_paired_five(cohort):
    return rn.models.OriginClassifier().fit(cohort("paired_five", "log2_normalized_counts"))


def test_real_samples_of_another_pipeline_unit_and_id_type_are_named(from_paired_five, cohort):
    adata = anndata.concat(
        [cohort(name, "counts")[::4] for name in ("luad", "lihc_chol")], merge="first", uns_merge="first"
    )
    adata = adata[~from_paired_five.provenance_.trained_on(adata) & (adata.obs["project"] != "TCGA-CHOL")].copy()
    truth, expected = (
        from_paired_five.targets(adata).labels,
        from_paired_five.apply(adata).unchecked.set_index("sample"),
    )
    assert (expected["prediction"][truth.index] == truth).mean() > 0.88
    assert (expected["status"] == "unlike_training").mean() < 0.15

    thinned = adata[:, np.random.default_rng(0).random(adata.n_vars) > 0.3].copy()
    padded = adata.copy()
    padded.X[:, ~adata.var_names.isin(thinned.var_names)] = 0
    assert (from_paired_five.apply(padded).unchecked["prediction"] == expected["prediction"].to_numpy()).mean() > 0.95
    thinned.var["length"] = cohort("luad", "counts").var["length"]
    rn.pp.convert_unit(thinned, "tpm")
    thinned = thinned[:, np.isfinite(thinned.X).all(axis=0)].copy()
    thinned.var = pd.DataFrame(index=thinned.var_names.str[:15])
    assert (from_paired_five.apply(thinned).unchecked["prediction"] == expected["prediction"].to_numpy()).mean() > 0.95


def test_real_normal_kidney_is_no_tumour_and_a_cancer_never_seen_is_flagged(from_paired_five, cohort, shared):
    gtex = rn.io.read(shared / "formats/matrices/kidney-rsem-count-gtex.txt.gz", "counts")
    calls = from_paired_five.predict(gtex)
    wrong = calls["prediction"] != "normal kidney"
    assert wrong.mean() < 0.2  # several are near ties, which fall either way with the processor's rounding
    assert set(calls["status"][wrong]) <= {"uncertain"}
    assert "ok" in set(calls["status"])
    assert (from_paired_five.predict(cohort("skcm", "counts")[:100])["status"] == "unlike_training").mean() > 0.8
