import subprocess
import sys
import zipfile

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis._core.survival import rank_ridge
from renalis._core.uncertainty.metrics import concordance

Model = rn.models.SurvivalModel
SURVIVAL = ["survival_1y", "survival_3y", "survival_5y"]
METHODS = {
    "ridge": {},
    "panel": {"n_genes": 10},
    "lasso": {"alpha": 0.5},
    "cost-hdl": {"hidden": (256, 64, 16)},
}


def c_index(adata, risk):
    days, dead = adata.obs["survival_days"].to_numpy(), (adata.obs["vital_status"] == "Dead").to_numpy()
    return concordance(days, dead, np.asarray(risk), np.ones((1, adata.n_obs)))[0]


@pytest.fixture(scope="module")
def sides(followed):
    adata = followed(500)
    return adata[:300].copy(), adata[300:].copy()


@pytest.fixture
def training(sides):
    return sides[0].copy()


@pytest.fixture
def new(sides):
    return sides[1].copy()


@pytest.fixture(scope="module")
def adjusted(sides):
    return Model(covariates=["age"]).fit(sides[0])


@pytest.fixture(scope="module")
def panel(sides):
    return Model(covariates=["age", "stage"], n_genes=10).fit(sides[0])


@pytest.mark.parametrize("name", METHODS)
def test_each_method_finds_the_planted_risk_and_survives_its_file(training, new, name, tmp_path):
    del training.obs["ajcc_pathologic_stage"]
    # The network needs a signal that shows in the principal components.
    genes = (training.var["planted"] == "stage") | (np.arange(300) < (60 if name == "cost-hdl" else 300))
    model = Model(covariates="age", **METHODS[name]).fit(training[:, genes])
    table = model.apply(new).unchecked
    assert min(c_index(new, table[name]) for name in ("risk_score", "gene_score")) > 0.63
    assert np.abs(table["survival_5y"] - new.obs["true_5y"].to_numpy()).mean() < (0.17 if name == "cost-hdl" else 0.09)
    assert (np.diff(table[SURVIVAL]) <= 0).all()
    assert table.groupby("risk_group")["risk_score"].mean().sort_values().index.tolist() == [
        "low",
        "intermediate",
        "high",
    ]
    assert table["risk_group"].value_counts(normalize=True).between(0.2, 0.5).all()
    assert (training.var["planted"][model.class_genes(3)["gene"]] == "stage").mean() >= (
        0.3 if name == "cost-hdl" else 0.5
    )

    model.save(tmp_path / "model")
    loaded = rn.models.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    pd.testing.assert_frame_equal(loaded.predict(new), model.predict(new))
    pd.testing.assert_frame_equal(loaded.explain(new[:5]), model.explain(new[:5]))


@pytest.mark.r
def test_glmnet_gives_the_same_model(training, new):
    found, expected = (
        Model(method="lasso", backend=name).fit(training[:120, :12]).predict(new) for name in ("r", "python")
    )
    np.testing.assert_allclose(found["risk_score"], expected["risk_score"], atol=2e-3)


def test_a_large_cohort_does_without_the_members_on_all_genes(training, new, monkeypatch):
    expected = Model().fit(training).predict(new)["risk_score"]
    monkeypatch.setattr(rank_ridge, "_MOST_FOR_ALL_GENES", 100)
    assert 0.95 < Model().fit(training).predict(new)["risk_score"].corr(expected) < 1 - 1e-6


def test_neither_order_nor_cores_nor_other_samples_change_an_answer(training, new, panel):
    again = Model(covariates=["age", "stage"], n_genes=10, n_jobs=1).fit(training[::-1, ::-1].copy())
    expected = panel.predict(new)
    pd.testing.assert_frame_equal(again.predict(new), expected, atol=1e-5)
    new.obs["ajcc_pathologic_stage"] = [new.obs["ajcc_pathologic_stage"].iloc[0], *["T3"] * (new.n_obs - 1)]
    pd.testing.assert_frame_equal(panel.predict(new)[:1], expected[:1])


def test_a_sample_without_a_covariate_is_answered_from_genes_alone_and_told_so(adjusted, training, new, caplog):
    alone, known = Model().fit(training).predict(new[:4]), adjusted.predict(new[:4])
    new.obs["AGE"] = ["70", None, "22000", "old", *new.obs.pop("age")[4:]]
    table = adjusted.predict(new[:4])
    assert table["basis"].tolist() == ["genes and covariates", "genes", "genes", "genes"]
    assert table["status"].tolist() == ["ok", "ok", "uncertain", "uncertain"]
    assert "age of '22000' is unlike any in training" in table["reason"][2]
    assert "genes alone: 3" in caplog.text
    pd.testing.assert_frame_equal(table[["risk_score", *SURVIVAL]][1:], alone[["risk_score", *SURVIVAL]][1:])
    np.testing.assert_allclose(known["gene_score"], alone["risk_score"])


def test_stages_grades_and_categories_are_coded_as_a_clinician_would(training, new):
    for adata in (training, new):
        adata.obs["grade"] = np.resize(["G1", "Grade 2", "g3", "GX", "G4"], adata.n_obs)
        adata.obs["arm"] = np.resize(["drug", "Placebo", "placebo"], adata.n_obs)
    training.obs.loc[training.obs_names[0], "arm"] = "both"
    model = Model(covariates=["stage", "grade", "arm"]).fit(training)
    terms = model.coefficients().query("role == 'covariate'")["term"]
    assert [term.lower() for term in terms] == ["stage, per stage", "grade, per grade", "arm: drug against placebo"]
    assert "only the genes: 61. Without a usable value: 'grade', 'arm'" in model.notes_[0]
    new.obs.loc[new.obs_names[0], "arm"] = "both"
    table = model.predict(new[:5])
    assert (table["basis"] == "genes").tolist() == [True, False, False, True, False]
    assert table["status"][[0, 3]].tolist() == ["uncertain", "ok"]


def test_a_panel_reads_its_own_genes_alone_at_any_depth(panel, new):
    assert panel.genes_[["panel", "reference"]].sum().tolist() == [10, 10] == [10, len(panel.genes_) - 10]
    assay, expected = new[:, panel.genes_.index].copy(), panel.predict(new)
    assay.X = assay.X * np.arange(1, new.n_obs + 1)[:, None]
    pd.testing.assert_frame_equal(panel.predict(assay), expected, atol=1e-5)
    assert (expected["status"] == "ok").mean() > 0.9

    genes, references = (panel.genes_.index[panel.genes_[name]] for name in ("panel", "reference"))
    assert panel.predict(assay[:, [*genes, *references[:5]]])["risk_score"].corr(expected["risk_score"]) > 0.98
    for lacking in ([*genes[1:], *references], [*genes, *references[:4]]):
        table = panel.predict(assay[:, lacking])
        assert set(table["status"]) == {"low_coverage"}
        assert table[["risk_score", "risk_group", *SURVIVAL]].isna().all(axis=None)


def test_the_coefficient_table_gives_the_risk_score_by_hand(panel, new):
    genes, references, covariates, intercept = (
        panel.coefficients().set_index("term").query("role == @role")
        for role in ("gene", "reference", "covariate", "intercept")
    )
    counts = new.to_df()
    size = (counts[references.index] / references["mean"]).median(axis=1)
    distance = np.log2(1 + counts[genes.index].div(size, axis=0)) - genes["mean"]
    distance = distance.clip(-genes["limit"], genes["limit"], axis=1)
    stage = new.obs["ajcc_pathologic_stage"].map(
        {f"Stage {name}": at + 1 for at, name in enumerate(["I", "II", "III", "IV"])}
    )
    table = panel.apply(new).unchecked
    alone = distance @ genes["coefficient"] + intercept["coefficient"].item()
    both = distance @ genes["coefficient_adjusted"] + intercept["coefficient_adjusted"].item()
    both += np.column_stack([new.obs["age"], stage]) @ covariates["coefficient_adjusted"]
    np.testing.assert_allclose([alone, both], table[["gene_score", "risk_score"]].T, atol=1e-4)


def test_curves_agree_with_the_table_and_a_refused_sample_has_none(adjusted, new):
    new.X[0] = np.random.default_rng(0).permutation(new.X[0])
    new.obs.loc[new.obs_names[1], "age"] = np.nan
    results = adjusted.apply(new[:6])
    table, curves = results.table.set_index("sample"), adjusted.survival_curves(results)
    assert table["status"].iloc[0] == "unlike_training"
    assert table.iloc[0][["risk_score", "risk_group", *SURVIVAL]].isna().tolist() == [False, True, True, True, True]
    np.testing.assert_allclose(curves.loc[[1, 3, 5]].T, table[SURVIVAL][1:])
    pd.testing.assert_frame_equal(adjusted.survival_curves(new[:6]), curves)
    assert adjusted.survival_curves(new[:1]).empty

    line = rn.pl.survival_curves(results.table[2:3], adjusted).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), curves.iloc[:, 1])
    assert len(rn.pl.survival_curves(adjusted.predict(new[:20]), adjusted).lines) == 19
    with pytest.raises(rn.InputError, match="None of these"):
        rn.pl.survival_curves(results.table[:1], adjusted)
    plt.close("all")


def test_each_project_has_its_own_hazard_and_follow_up_and_is_told_by_its_genes(followed):
    long, short = followed(170, seed=1), followed(170, seed=2, years=4)
    long.obs["project"], short.obs["project"] = "TCGA-LONG", "TCGA-SHORT"
    short.obs["survival_days"] /= 2
    pooled = anndata.concat({"a": long, "b": short}, index_unique="-", uns_merge="first")
    pooled.obs["patient"], held = pooled.obs_names, np.arange(340) % 8 == 0
    model, new = Model().fit(pooled[~held]), pooled[held].copy()
    table = model.apply(new).unchecked
    by_project = table.groupby("stratum")
    assert by_project[SURVIVAL].count().to_numpy().tolist() == [[22, 22, 22], [21, 0, 0]]
    assert 0.3 < by_project["risk_score"].mean().diff().iloc[1] < 1.2  # about log(2)
    own = model.explain(new, n_genes=1).merge(
        model.coefficients().query("role == 'gene'"), left_on="gene", right_on="term"
    )
    assert ((own["level"] == "high") == ((own["class"] == "higher risk") == (own["coefficient"] > 0))).all()

    for names in (None, "my study"):
        new.obs["project"] = names
        pd.testing.assert_frame_equal(model.apply(new).unchecked, table)
    new.obs["project"] = "long"
    assert set(model.apply(new).unchecked["stratum"]) == {"TCGA-LONG"}


def test_a_model_that_learned_nothing_says_so_and_gives_flat_curves(training, new):
    silent = 0
    for seed in range(8):
        order = np.random.default_rng(seed).permutation(training.n_obs)
        for name in ("vital_status", "survival_days"):
            training.obs[name] = training.obs[name].to_numpy()[order]
        model = Model().fit(training)
        table, said = model.predict(new), "no better than chance" in " ".join(model.notes_)
        silent += said and "ok" not in set(table["status"]) and table["survival_3y"].std() < 0.06
    assert silent >= 7


def test_the_file_holds_no_patients_time_age_or_score(adjusted, training, tmp_path):
    for adata in (training, shifted := training.copy()):
        adata.obs["survival_days"] += 0.123 + 0.01 * (adata is shifted)
        Model(covariates="age").fit(adata).save(tmp_path / str(adata is shifted))
    assert (tmp_path / "True").read_bytes() == (tmp_path / "False").read_bytes()
    with zipfile.ZipFile(tmp_path / "True") as archive:
        shapes = [np.load(archive.open(name)).shape for name in archive.namelist() if "hazards" in name]
        assert training.obs_names[0].encode() not in archive.read("model.json")
    assert not any(training.n_obs in shape for shape in shapes)
    assert adjusted.covariates_[0].high > training.obs["age"].max() + 5


def test_unusable_rows_are_counted_by_reason(training):
    training.obs["sample_type"] = ["Metastatic"] * 6 + ["Solid Tissue Normal"] * 2 + ["Primary Tumor"] * 292
    training.obs.loc[training.obs_names[0], "patient"] = training.obs["patient"].iloc[-1]
    training.obs.loc[training.obs_names[10:15], "survival_days"] = [-3, -1, np.nan, np.inf, 0]
    counted = {"normal tissue": 2, "with a negative time": 2, "without a follow-up": 2}
    assert Model().fit(training).provenance_.left_out == counted | {"not a primary tumour": 6}
    assert Model(metastases=True).fit(training).provenance_.left_out == counted | {"further sample of a patient": 1}


def dead(obs):
    return obs["vital_status"] == "Dead"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda obs: np.nan, "'x' is empty"),
        (lambda obs: 3, "'x' is the same for all"),
        (lambda obs: "male", "'x' is the same for all"),
        (lambda obs: obs["age"] * 12, "'x' follows from"),
        (lambda obs: obs["patient"], "merge them"),
        (lambda obs: obs["age"].astype(object).where(obs["age"] < 80, ">79"), "also '>79'"),
        (lambda obs: dead(obs), "gives the event away"),
        (lambda obs: dead(obs).map({True: "cancer", False: "with tumour"}), "gives the event away"),
        (lambda obs: obs["age"].pow(2).where(dead(obs)), "by being empty"),
        (lambda obs: obs["survival_days"] / 30 + obs["age"] / 50, "gives the time away"),
        (lambda obs: obs["age"].pow(2).where(obs["age"] == obs["age"].max()), "too few"),
    ],
)
def test_a_covariate_that_cannot_help_or_would_cheat_is_refused(training, values, message):
    training.obs["x"] = values(training.obs)
    with pytest.raises(rn.InputError, match=message):
        Model(covariates=["age", "x"]).fit(training)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": ["height"]}, "no column 'height'"),
        ({"covariates": ["survival_days"]}, "is the outcome"),
        ({"covariates": ["age", "age"]}, "each once"),
        ({"n_genes": 0}, "n_genes=0"),
        ({"n_genes": 5000}, "ask for fewer"),
        ({"method": "lasso", "n_genes": 5}, "only apply to method='ridge'"),
        ({"method": "ridge", "backend": "r"}, "only apply to method='lasso'"),
        ({"alpha": 0.5, "epochs": 3}, "only apply to method='cost-hdl'"),
        ({"alpha": 0}, "alpha=0"),
        ({"epochs": 0}, "epochs=0"),
        ({"method": "paper"}, "'cost-hdl'"),
        ({"learn_from_stage": True}, "needs stages"),
    ],
)
def test_a_setting_is_used_or_refused(training, settings, message):
    del training.obs["ajcc_pathologic_stage"]
    with pytest.raises(rn.InputError, match=message):
        Model(**settings).fit(training)


def test_no_events_no_time_and_another_label_are_refused(training):
    with pytest.raises(rn.InputError, match="not from 'age'"):
        Model().fit(training, "age")
    for name, values, message in [("project", training.obs_names, "merge them"), ("survival_days", 30, "time of 30")]:
        training.obs[name] = values
        with pytest.raises(rn.InputError, match=message):
            Model().fit(training)
    training.obs["vital_status"] = "Alive"
    with pytest.raises(rn.InputError, match="have no events"):
        Model().fit(training)
    del training.obs["survival_days"]
    with pytest.raises(rn.InputError, match="--time-unit"):
        Model().fit(training)


def test_the_kidney_recipe_is_fitted_and_predicts_without_heavy_imports():
    code = """if True:
        import sys, renalis as rn
        kipan, model = rn.datasets.kipan(), rn.models.load("kidney-survival")
        assert set(model.predict(kipan[:3])["basis"]) == {"genes and covariates"}
        assert model.survival_curves(kipan[:3]).shape[1] == 3
        print(*{"torch", "sklearn", "numba", "statsmodels", "scipy.stats", "matplotlib"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
