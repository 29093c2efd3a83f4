"""The ready kidney models: built on first use, and held to real samples."""

import os
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._data.genes import annotation, match_genes
from renalis._data.protocol_bias import protocol_biases
from renalis.models._ready import KIDNEY_RECIPES
from renalis.models.ready import CARDS

FIRST_PATIENTS = {
    "KIRC": [0.07603, 0.07885, 0.23988, 0.19933, 0.207],
    "KIRP": [0.08501, 0.03876, 0.15703, 0.28922, 0.07482],
}


def first_answers(project):
    return rn.models.load(f"{project.lower()}-stage").predict(rn.datasets.kipan(f"TCGA-{project}")[:5])["p_late"]


def cached():
    return list(Path(os.environ["RENALIS_CACHE"], "models").iterdir())


@pytest.mark.parametrize("project", FIRST_PATIENTS)
def test_a_model_is_built_once_and_gives_the_same_probabilities_everywhere(project, monkeypatch):
    np.testing.assert_allclose(first_answers(project), FIRST_PATIENTS[project], atol=1e-4)
    monkeypatch.delattr(rn.models.StageClassifier, "_learn_ordinal")
    np.testing.assert_allclose(first_answers(project), FIRST_PATIENTS[project], atol=1e-4)


def test_a_damaged_cache_is_built_anew():
    first_answers("KIRP")
    (path,) = cached()
    whole = path.read_bytes()
    path.write_bytes(whole[:5000])
    np.testing.assert_allclose(first_answers("KIRP"), FIRST_PATIENTS["KIRP"], atol=1e-4)
    assert path.stat().st_size == len(whole)


def test_without_a_writable_cache_the_model_is_built_in_memory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RENALIS_CACHE", str(tmp_path / "file" / "cache"))
    np.testing.assert_allclose(first_answers("KIRP"), FIRST_PATIENTS["KIRP"], atol=1e-4)


def test_two_processes_may_be_the_first_at_once():
    command = [sys.executable, "-m", "renalis", "describe", "-q", "kirp-stage"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    first, second = (process.communicate()[0] for process in processes)
    assert "Accuracy: AUROC" in first == second
    assert len(cached()) == 1


def test_nothing_trained_on_the_bundled_cohort_is_in_the_package():
    assert not {path.stem for path in CARDS.parent.iterdir()} & set(KIDNEY_RECIPES)


def test_a_known_protocol_hardly_moves_the_answer():
    model, patients = rn.models.load("kirc-stage"), rn.datasets.kipan("TCGA-KIRC")[:100].copy()
    usual = model.predict(patients)["p_late"].mean()
    for bias in protocol_biases(patients.var_names):
        shifted = anndata.AnnData(patients.X + bias, patients.obs, patients.var, patients.uns)
        assert model.predict(shifted)["p_late"].mean() == pytest.approx(usual, abs=0.03)


@pytest.fixture
def kidney_tumours(cohort):
    counts = cohort("kidney_rsem", "counts")
    return counts[(counts.obs["project"] == "TCGA-KIRC") & (counts.obs["sample_type"] == "Primary Tumor")].copy()


def scales(counts):
    """What people make of counts, by its unit."""
    normalized, cpm = (counts / size(counts, axis=1, keepdims=True) for size in (np.mean, np.sum))
    normalized, dispersion, extra = normalized * 2000, 0.3, 20
    root = np.sqrt(dispersion * normalized * (1 + extra + dispersion * normalized))
    return {
        "log10_cpm": np.log10(cpm * 1e6 + 1),
        "ln_normalized_counts": np.log1p(normalized),
        "vst": np.log2((1 + extra + 2 * dispersion * normalized + 2 * root) / (4 * dispersion)),
        "voom": np.log2((counts + 0.5) / (counts.sum(axis=1, keepdims=True) + 1) * 1e6),
    }


@pytest.mark.parametrize("unit", ["log10_cpm", "ln_normalized_counts", "vst", "voom"])
def test_other_logarithms_give_the_answers_of_the_counts(kidney_tumours, unit):
    model, values = rn.models.load("kirc-stage"), scales(kidney_tumours.X.astype(float))[unit]
    found, expected = (
        model.predict(anndata.AnnData(values, var=kidney_tumours.var), unit=unit),
        model.predict(kidney_tumours),
    )
    np.testing.assert_allclose(found["p_late"], expected["p_late"], atol=0.02)
    assert found["prediction"].count() == expected["prediction"].count()


@pytest.mark.parametrize("scale", ["log10_cpm", "ln_normalized_counts", "voom", "z-scores"])
def test_other_scales_stated_as_log2_give_the_right_call_or_none(kidney_tumours, scale):
    model, logs = rn.models.load("kirc-stage"), np.log2(kidney_tumours.X + 1.0)
    values = scales(kidney_tumours.X.astype(float))
    values["z-scores"] = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    found = model.predict(anndata.AnnData(values[scale], var=kidney_tumours.var), unit="log2_normalized_counts")
    expected = model.predict(kidney_tumours)
    called, refused = found["prediction"].notna(), found["prediction"].isna() & expected["prediction"].notna()
    assert ((found["p_late"] - expected["p_late"]).abs() < 0.1)[called].all()
    assert found["reason"][refused].str.contains("unit").all()


def test_vst_stated_as_log2_is_named(kidney_tumours):
    values = anndata.AnnData(scales(kidney_tumours.X.astype(float))["vst"], var=kidney_tumours.var)
    with pytest.raises(rn.InputError, match="state 'vst'"):
        rn.models.load("kirc-stage").predict(values, unit="log2_normalized_counts")


@pytest.mark.parametrize("name", ["kirp-stage", "kirc-stage"])
def test_a_ready_model_gives_a_real_patient_one_answer_in_every_unit_and_id_type(name, cohort):
    model, counts, real = rn.models.load(name), cohort("kidney_rsem", "counts"), cohort("luad", "counts").var
    ensembl = match_genes(real.dropna(subset="length"), counts.var_names)
    counts = counts[counts.obs["sample_type"] == "Primary Tumor", ensembl.index].copy()
    expected = model.predict(counts)
    symbols = annotation(counts.var_names)["symbol"].fillna(counts.var_names.to_series())
    for ids in (ensembl, symbols):
        renamed = anndata.AnnData(counts.X, counts.obs, pd.DataFrame(index=ids.to_numpy()), counts.uns)
        lost = model.genes_.index.difference(match_genes(renamed.var, model.genes_.index).index)
        same_genes = counts[:, ~counts.var_names.isin(match_genes(counts.var, model.genes_.index).reindex(lost))]
        assert len(lost) < 0.02 * len(model.genes_)
        np.testing.assert_allclose(model.predict(renamed)["p_late"], model.predict(same_genes)["p_late"], atol=1e-5)
    rate = counts.X / real["length"][ensembl].to_numpy()
    tpm = model.predict(anndata.AnnData(1e6 * rate / rate.sum(axis=1, keepdims=True), var=counts.var), unit="tpm")
    assert (tpm["p_late"] - expected["p_late"]).abs().mean() <= 0.05
    assert (tpm["prediction"].fillna("") == expected["prediction"].fillna("")).mean() >= 0.94


@pytest.mark.parametrize("name", ["kirp-stage", "kirc-stage"])
def test_a_ready_model_flags_real_normals_and_other_organs(name, cohort):
    model, kidneys = rn.models.load(name), cohort("kidney_rsem", "counts")
    for adata in (kidneys[kidneys.obs["sample_type"] != "Primary Tumor"], cohort("paad", "counts")):
        assert (model.predict(adata)["status"] == "unlike_training").mean() >= 0.9
