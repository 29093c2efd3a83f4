import itertools

import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.genes import annotation, match_genes

UNITS = ["normalized_counts", "cpm", "fpkm", "fpkm_uq", "tpm"]


def converted(adata, unit):
    return rn.pp.convert_unit(adata, unit, copy=True)


@pytest.fixture(scope="module")
def star(shared):
    return rn.io.read(next((shared / "formats/gdc_star").glob("d832*")))


@pytest.mark.parametrize("unit", ["fpkm", "fpkm_uq", "tpm"])
def test_the_gdcs_own_fixture(shared, unit):
    folder = shared / "formats/gdc_star"
    adata = rn.io.read(folder / "test_set_1.counts.tsv.gz")
    adata.var = rn.io.read(folder / "test_set_1.gene_info.tsv.gz").var.loc[adata.var_names]
    expected = pd.read_csv(folder / "test_set_1.final.tsv.gz", sep="\t", comment="#", index_col=0)[f"{unit}_unstranded"]
    np.testing.assert_allclose(converted(adata, unit).X[0], expected[adata.var_names], rtol=1e-10)


@pytest.mark.parametrize(("unit", "tolerance"), [("fpkm", 2e-3), ("tpm", 2e-3), ("fpkm_uq", 0.02)])
def test_a_real_star_files_counts_give_its_other_columns(star, unit, tolerance):
    np.testing.assert_allclose(converted(star, unit).X, star.layers[f"{unit}_unstranded"], rtol=tolerance, atol=1e-3)


def test_bundled_lengths_are_near_real_ones(star, cohort):
    for var in (star.var, cohort("luad", "counts").var):
        coding = var[var["gene_type"] == "protein_coding"]
        bundled = annotation(coding.index)["length"]
        assert bundled.notna().mean() > 0.95
        assert np.log2(bundled / coding["length"]).abs().median() < 0.1


@pytest.fixture
def annotated(counts):
    rng = np.random.default_rng(0)
    counts.var = counts.var.assign(
        length=rng.integers(300, 9000, 600),
        gene_type=rng.choice(["protein_coding", "lncRNA"], 600),
        chromosome=rng.choice(["1", "X"], 600),
    )
    return counts


@pytest.mark.parametrize(("via", "to"), list(itertools.product(UNITS, UNITS)))
def test_the_way_does_not_matter(annotated, via, to):
    np.testing.assert_allclose(
        converted(converted(annotated, f"log2_{via}"), to).X, converted(annotated, to).X, rtol=1e-8
    )


@pytest.mark.parametrize("own", ["counts", *UNITS, "log2_tpm"])
def test_a_model_gives_the_same_probabilities_in_every_unit(annotated, quick, own, tmp_path):
    quick(n_subsamples=1).fit(converted(annotated[:80], own)).save(tmp_path / "model")
    model, new = rn.models.load(tmp_path / "model"), annotated[80:100]
    expected = model.predict(converted(new, own))
    # FPKM-UQ's quartile of coding genes is not stored, so a model in that unit comes only close.
    tolerance = 0.05 if own == "fpkm_uq" else 1e-6
    for unit in ["counts", "log2_counts", *UNITS]:
        np.testing.assert_allclose(model.predict(converted(new, unit))["p_late"], expected["p_late"], atol=tolerance)


def test_one_real_patient_in_two_files_gets_one_answer(cohort, quick):
    kipan, raw = rn.datasets.kipan(), cohort("kidney_rsem", "counts")
    raw = raw[(raw.obs["sample_type"] == "Primary Tumor") & raw.obs["patient"].isin(kipan.obs_names)]
    both = kipan.obs_names.isin(raw.obs["patient"])
    model = quick().fit(kipan[~both])
    # For a third of these patients the two files hold different measurements, which no conversion can reconcile.
    gaps = kipan[raw.obs["patient"].astype(str)].X - np.log2(raw[:, match_genes(raw.var, kipan.var_names)].X + 0.01)
    raw = raw[np.subtract(*np.quantile(gaps, [0.75, 0.25], axis=1)) < 0.01]
    own = kipan[raw.obs["patient"].astype(str)]
    assert own.n_obs > 20
    errors = model.normaliser_.apply(raw) - own[:, model.genes_.index].X
    assert np.abs(np.median(errors, axis=1)).mean() < 0.1
    assert (model.predict(own)["prediction"] == model.predict(raw)["prediction"]).mean() > 0.85


def test_what_cannot_be_converted_is_named(counts, model):
    with pytest.raises(rn.InputError, match="No length"):
        converted(counts, "tpm")
    with pytest.raises(rn.InputError, match="cannot be converted"):
        converted(converted(counts, "cpm"), "counts")
    bare = anndata.AnnData(converted(counts, "cpm").to_df())
    with pytest.raises(rn.InputError, match="needs the length"):
        model.predict(bare, unit="tpm")
    with pytest.raises(rn.InputError, match="scaled"):
        model.predict(bare, unit="scaled")
