import json

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import chi2

import renalis as rn
from renalis.cli import main
from renalis.evaluation import time_to_event

Model, QUICK = rn.models.SurvivalModel, {"folds": 3, "repeats": 1}


def drawn(plot, adata, **options):
    ax = Figure(layout="constrained").add_subplot()
    assert plot(adata, ax=ax, **options) is ax
    ax.figure.draw_without_rendering()
    assert ax.has_data()
    return ax


def test_every_figure_is_that_of_rs_survival_package(survival_answers):
    r, d = survival_answers, pd.DataFrame(survival_answers["patients"]).rename("{:03}".format)
    obs = d[["project", "stage", "age", "sex"]].assign(survival_days=d["days"], vital_status=d["event"])
    table = d.filter(regex="score|risk|survival").assign(
        repeat=1, fold=1, sample=d.index, patient=d.index, label="", truth="", status="ok", basis="genes and covariates"
    )
    found = time_to_event.scores(
        Model(covariates=["stage", "age", "sex"]), {"model": table.reset_index(drop=True)}, anndata.AnnData(obs=obs),
        "vital_status", obs[[]], 0,
    )  # fmt: skip

    def assert_close(values, expected):
        np.testing.assert_allclose(values, np.array(expected, dtype=float), rtol=1e-4)

    assert_close([found["c_index"], found["uno_c"]], [r["c_index"], r["uno_c"]])
    assert_close(found["groups"]["c_index"], list(r["c_by_project"].values()))
    width = np.ptp(found["comparison"].loc["model", ["c_index_lower", "c_index_upper"]])
    assert width == pytest.approx(2 * 1.96 * r["c_error"], rel=0.15)
    for years, expected in zip((1, 3, 5), r["at_horizon"], strict=True):
        assert_close([found[f"auc_{years}y"], found[f"brier_{years}y"]], [expected["auc"], expected["brier"]])
        assert_close(found["auc_over_time"].query("years == @years")["auc"], [expected["auc"]])
    ratios = found["hazard_ratios"][["hazard_ratio", "lower", "upper", "p", "p_proportional"]]
    np.testing.assert_allclose(ratios, r["alone"] + r["adjusted"]["rows"], rtol=1e-3)
    assert_close(found["p_proportional_hazards"], r["adjusted"]["overall"])
    assert_close(list(found["log_rank"].values()), [r["log_rank"], chi2.sf(r["log_rank"], 2)])
    for name, expected in r["groups"].items():
        assert_close(found["risk_groups"].loc[name].iloc[2:], np.ravel(expected))
    observed = found["calibration"].set_index(["years", "bin"])[["observed", "lower", "upper"]]
    assert_close(observed.xs(0, level="bin"), r["observed"])
    assert_close(observed.loc[3][1:], r["fifths"])
    assert_close(found["calibration_slope"]["slope"], r["slope"])

    ax = drawn(rn.pl.survival, anndata.AnnData(uns={"evaluate": found}))
    assert ax.get_title("right") == f"log-rank p = {chi2.sf(r['log_rank'], 2):.2g}"
    at_risk = [int(text.get_text()) for text in ax.texts[1:] if text.xy[0] in (0, 2)]
    assert at_risk == [counts[years] for counts in r["at_risk"].values() for years in (0, 2)]
    for line, expected in zip(ax.lines[::2], r["groups"].values(), strict=True):
        assert_close(line.get_ydata()[np.searchsorted(line.get_xdata(), [1, 3, 5]) - 1], np.array(expected)[:, 0])


@pytest.fixture(scope="module")
def evaluated(followed):
    adata = followed(240)
    adata.obs.loc[adata.obs_names[:7], "age"] = np.nan
    rn.tl.evaluate(adata, Model(covariates=["age"], n_genes=8), folds=3, repeats=2)
    return adata


def test_a_panel_with_a_covariate_stands_beside_each_alone_and_beside_other_sizes(evaluated):
    result = evaluated.uns["evaluate"]
    c = result["comparison"]["c_index"]
    assert c["model"] == result["c_index"] > c[["genes only", "covariates only"]].max() + 0.03
    assert c[["genes only", "covariates only"]].min() - 0.1 > c["no predictor"] == 0.5
    assert result["comparison"]["brier_3y"].idxmax() == "no predictor"
    assert result["comparison"].loc["covariates only", "lead_c_index_lower"] > 0
    assert result["left_out"] == {"without a covariate": 7}
    assert result["predictions"].groupby("sample", observed=True).size().tolist() == [2] * 233
    sizes = result["panel_sizes"].set_index("n_genes")
    assert sizes.index[:-1].tolist() == [2, 5, 8, 10, 20, 50]
    assert sizes.loc[8, "c_index"] == pytest.approx(c["genes only"])
    assert result["calibration_slope"]["lower"] < 1 < result["calibration_slope"]["upper"]


@pytest.mark.parametrize("name", ["survival", "calibration", "hazard_ratios", "auc_over_time", "panel_sizes"])
def test_each_plot_draws_a_result_that_went_through_h5ad(evaluated, name, tmp_path):
    anndata.AnnData(uns={"own": evaluated.uns["evaluate"]}).write_h5ad(tmp_path / "result.h5ad")
    drawn(getattr(rn.pl, name), stored := anndata.read_h5ad(tmp_path / "result.h5ad"), key="own")
    with pytest.raises(rn.InputError, match=r"run renalis\.tl"):
        getattr(rn.pl, name)(stored)
    with pytest.raises(rn.InputError, match="calls no classes"):
        rn.pl.roc(evaluated)


@pytest.mark.parametrize("settings", [{}, {"n_genes": 10}])
def test_real_patients_score_at_chance_with_shuffled_follow_up_and_above_it_with_their_own(settings):
    adata = rn.datasets.kipan("TCGA-KIRC")[:, :600].copy()
    rn.tl.evaluate(adata, Model(**settings), baselines=False, key_added="true", **QUICK)
    order = np.random.default_rng(0).permutation(adata.n_obs)
    for name in ("vital_status", "survival_days"):
        adata.obs[name] = adata.obs[name].to_numpy()[order]
    rn.tl.evaluate(adata, Model(**settings), baselines=False, **QUICK)
    assert adata.uns["true"]["c_index"] > 0.65
    assert abs(adata.uns["evaluate"]["c_index"] - 0.5) < 0.07
    assert "not shown to order the patients" in adata.uns["evaluate"]["findings"][0]


def test_a_score_that_only_knows_the_batch_or_the_project_is_found_out(followed):
    adata, rng = followed(180), np.random.default_rng(0)
    late = adata.obs.pop("ajcc_pathologic_stage").isin(["Stage III", "Stage IV"])
    adata.obs["batch"] = np.where(late, "b", "a") + rng.choice(["1", "2"], adata.n_obs).astype(object)
    rn.tl.evaluate(adata, Model(), **QUICK)
    result = adata.uns["evaluate"]
    assert min(result["c_index"], result["batches"].loc["batch", "c_index_alone"]) > 0.62
    assert "not shown to know more than the batch" in result["findings"][-1]
    rn.tl.evaluate(adata, Model(), hold_out_batches=True, **QUICK)
    table = adata.uns["evaluate"]["predictions"]
    assert table.groupby(adata.obs["batch"][table["sample"]].to_numpy())["fold"].nunique().max() == 1

    adata.obs["project"] = late.map({True: "late", False: "early"})
    rn.tl.evaluate(adata, Model(), **QUICK)
    assert adata.uns["evaluate"]["c_index"] < 0.58


def test_a_cohort_in_which_everyone_had_the_event_is_evaluated(followed):
    adata = followed(90, years=900)
    adata.obs = adata.obs.assign(vital_status="Dead", batch=np.resize(["a", "b"], adata.n_obs))
    rn.tl.evaluate(adata, Model(), **QUICK)
    assert adata.uns["evaluate"]["c_index"] > 0.6
    assert adata.uns["evaluate"]["findings"][-1].startswith("Within batches")


def test_a_perfect_order_of_two_patients_proves_nothing(followed, tmp_path):
    adata = followed(102)
    model, pair = Model().fit(adata[2:]), adata[:2].copy()
    pair.obs = pair.obs.assign(vital_status="Dead", survival_days=100 - model.predict(pair)["risk_score"].to_numpy())
    rn.tl.evaluate(pair, model, refit=False)
    rn.report.evaluation(pair, tmp_path)
    assert pair.uns["evaluate"]["c_index"] == 1
    assert "not shown to order" in (tmp_path / "report.html").read_text()


@pytest.fixture
def files(followed, tmp_path, monkeypatch):
    """Two cohorts with progression in months. The second is short, and has no ages."""
    monkeypatch.chdir(tmp_path)
    adata = followed(260)
    adata.obs = adata.obs.assign(
        PFS=(adata.obs["survival_days"] / 30.4).round(2), progressed=adata.obs["vital_status"] == "Dead"
    )
    adata.obs.loc[adata.obs_names[200:], "age"] = np.nan
    adata.obs.loc[adata.obs_names[200:], "progressed"] &= adata.obs["PFS"] < 40
    adata.obs.loc[adata.obs_names[200:], "PFS"] = adata.obs["PFS"].clip(upper=40)
    adata[:200].to_df().T.rename_axis("gene").to_csv("own.csv")
    adata[190:].to_df().T.rename_axis("gene").to_csv("other.csv")
    adata.obs[["PFS", "progressed", "age"]].rename_axis("sample").to_csv("clinical.csv")
    return "--unit counts --clinical clinical.csv --time PFS --event progressed"


def test_the_commands_train_predict_and_validate_on_any_end_point(files, tmp_path, capsys):
    def run(command):
        assert main(f"{command} {files} --time-unit months".split()) == 0

    run("train survival own.csv --covariate age --n-genes 12 --coefficients formula.csv -o model")
    assert pd.read_csv("formula.csv")["role"].value_counts()["gene"] == 12
    assert (
        main(["predict", "model", "other.csv", "--unit", "counts", "--clinical", "clinical.csv", "-o", "calls.csv"])
        == 0
    )
    assert pd.read_csv("calls.csv")["basis"].value_counts().to_dict() == {"genes": 60, "genes and covariates": 10}

    pd.read_csv("other.csv").drop(columns=pd.read_csv("own.csv").columns[-10:]).to_csv("new.csv", index=False)
    run("evaluate survival new.csv --model model -o saved")
    run("evaluate survival own.csv --covariate age --n-genes 12 --external new.csv -o external")
    saved, external = (json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("saved", "external"))
    assert saved["c_index"] == pytest.approx(external["c_index"])
    assert saved["c_index"] > 0.6
    assert saved["auc_5y"] is saved["brier_5y"] is None is not saved["brier_3y"]
    assert "60 of 60 patients lack a usable covariate" in saved["findings"][0]
    page = (tmp_path / "external/report.html").read_text()
    assert f"{external['c_index']:.3f}" in page
    assert page.count("<img") == 5
    assert f"Held out, model: c_index {external['c_index']:.3f}" in capsys.readouterr().out
    assert {"days", "event", "risk_score"} < set(pd.read_csv("external/predictions.csv"))

    run("evaluate survival other.csv --model model -o overlapping")
    assert json.loads((tmp_path / "overlapping/metrics.json").read_text())["c_index"] == saved["c_index"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train survival own.csv", "--time-unit"),
        ("train survival own.csv --time-unit months --covariate PFS", "gives the time away"),
        ("evaluate survival own.csv --time-unit months --covariate progressed", "gives the event away"),
        ("evaluate survival own.csv --time-unit months --covariate grade", "no column 'grade'"),
        ("train survival own.csv --time-unit months --label age", "--event"),
        ("train survival own.csv --time-unit months --horizon 3", "--horizon"),
        ("train survival own.csv --time-unit months --method cost-hdl --coefficients f.csv", "ridge or lasso"),
        ("train stage own.csv --covariate age", "does not apply to stage"),
        ("train origin own.csv --n-genes 5", "does not apply to origin"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(files, tmp_path, capsys, command, message):
    assert main(f"{command} {files} -o out".split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("label", "said"), [("vital_status", "alive at the last contact"), ("death_within_3_years", "within 3 years")]
)
def test_the_report_of_alive_or_dead_says_what_those_mean(followed, tmp_path, label, said):
    from sklearn.naive_bayes import GaussianNB

    rn.tl.evaluate(adata := followed(80), GaussianNB(), label, baselines=False, **QUICK)
    rn.report.evaluation(adata, tmp_path)
    assert said in (tmp_path / "report.html").read_text()
