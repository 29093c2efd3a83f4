import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import renalis as rn
from renalis.cli import main

QUICK = "--networks table4 --lasso-fits 1"


@pytest.fixture
def folder(tmp_path, monkeypatch, simulated_split, model):
    monkeypatch.chdir(tmp_path)
    training, held_out = (adata.copy() for adata in simulated_split)
    training.write_h5ad("train.h5ad")
    held_out.write_h5ad("new.h5ad")
    held_out.to_df().T.rename_axis("gene").to_csv("new.tsv", sep="\t")
    model.save("model")
    return tmp_path


def without_r(*arguments):
    """Run with neither rpy2 nor sockets."""
    program = "import sys, socket; sys.modules['rpy2'] = socket.socket.connect = None; import renalis.__main__"
    return subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)


def test_the_demo_profiles_and_stages_held_out_patients_offline_and_without_r(tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    done = without_r("demo", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "predictions.csv")
    assert table["group"].value_counts().to_dict() == {"held out": 50, "unstaged": 24}
    called = table.dropna(subset="prediction")["sample"]
    assert {path.stem for path in (tmp_path / "dendrograms").iterdir()} == set(called)
    assert (tmp_path / "staging.html").read_text().count("Dendrogram of TCGA") == len(called) > 65
    assert (tmp_path / "mine.txt").read_text() == "kept"
    model, patients = rn.models.load(tmp_path / "model.renalis"), rn.io.read(tmp_path / "patients.h5ad")
    assert not model.provenance_.trained_on(patients).any()
    assert model.predict(patients)["p_late"].tolist() == pytest.approx(table["p_late"].tolist())

    profiles, cohort = pd.read_csv(tmp_path / "profile.csv", index_col="sample"), rn.datasets.kipan()
    for source in ["pan-cancer-origin", *(tmp_path / "models").iterdir()]:
        assert not rn.models.load(source).provenance_.trained_on(cohort[profiles.index]).any()
    assert (profiles["origin"] == cohort.obs["project"].astype(str)[profiles.index]).mean() > 0.9
    assert profiles[["stage", "survival_5y"]].notna().mean().min() > 0.8
    assert all(sample in (tmp_path / "report.html").read_text() for sample in profiles.index)


def test_train_from_a_table_and_predict_give_pythons_numbers(folder, simulated_split):
    training, held_out = simulated_split
    labels = training.obs[["patient", "sample_type", "ajcc_pathologic_stage"]].set_axis(
        ["case", "sample_type", "stage"], axis=1
    )
    labels.join(training.to_df()).rename_axis("sample").to_csv("train.csv")
    assert main(f"train stage train.csv --unit counts --label stage --patient-column case -o m {QUICK}".split()) == 0
    assert main(["predict", "m", "new.tsv", "--unit", "counts", "-o", "calls.csv", "--report", "calls.html"]) == 0
    expected = rn.models.StageClassifier(networks=rn.models.TABLE_4, n_fits=1).fit(training).predict(held_out)
    pd.testing.assert_frame_equal(pd.read_csv("calls.csv", dtype={"reason": str}), expected)
    assert held_out.obs_names[0] in (folder / "calls.html").read_text()


@pytest.mark.parametrize(
    ("options", "scored"), [("--folds 2 --repeats 1", 120), ("--external new.h5ad", 30), ("new.h5ad --model model", 30)]
)
def test_evaluate_writes_its_three_files(folder, options, scored):
    assert main(f"evaluate stage train.h5ad {options} -o out {QUICK * ('--model' not in options)}".split()) == 0
    assert json.loads((folder / "out/metrics.json").read_text())["auroc"] > 0.9
    assert len(pd.read_csv("out/predictions.csv")) == scored
    assert "Balanced accuracy" in (folder / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "model", "label"),
    [
        ("stage", rn.models.StageClassifier(), None),
        ("prognosis --horizon 2 --epochs 2", rn.models.CostHDL(epochs=2), "death_within_2_years"),
        ("prognosis --method paper --epochs 1", rn.models.CostHDL(solver="full", epochs=1), None),
        ("origin", rn.models.OriginClassifier(), None),
        ("origin --method paper", rn.models.OriginClassifier(method="paper"), None),
    ],
)
def test_each_task_trains_and_predicts_as_in_python(tissues, tmp_path, monkeypatch, options, model, label):
    monkeypatch.chdir(tmp_path)
    tissues.write_h5ad("all.h5ad")
    tissues[:3].copy().write_h5ad("few.h5ad")
    task, *rest = options.split()
    assert main(["train", task, "all.h5ad", "-o", "model", *rest]) == 0
    assert (
        main(["predict", "model", "few.h5ad", "-o", "calls.csv", "--genes", "genes.csv", "--report", "calls.html"]) == 0
    )
    rn.pp.horizon_label(tissues, 2)
    model.fit(tissues, label)
    pd.testing.assert_frame_equal(pd.read_csv("calls.csv"), model.predict(tissues[:3]), check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv("genes.csv"), model.explain(tissues[:3]), check_dtype=False)
    assert len(list(tmp_path.iterdir())) == 6


def test_a_ready_model_needs_no_training_and_flags_a_real_lung_tumour(shared, tmp_path, capsys):
    star = next((shared / "formats/gdc_star").glob("*augmented_star*"))
    assert main(["predict", "kirp-stage", str(star), "--unit", "tpm", "-o", str(tmp_path / "calls.csv")]) == 0
    assert pd.read_csv(tmp_path / "calls.csv")["status"].tolist() == ["unlike_training"]
    assert main(["describe", "kirc-stage"]) == 0
    assert "research use only" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict model absent.csv -o old", "absent.csv"),
        ("predict absent new.h5ad -o old", "no model file"),
        ("predict new.tsv new.h5ad -o old", "not a renalis model"),
        ("predict model new.tsv -o old", "--unit"),
        ("predict model new.tsv --unit log2_counts -o old", "contradict"),
        ("predict model new.tsv --unit reads -o old", "cpm, fpkm"),
        ("predict model new.h5ad -o new.h5ad", "already an input"),
        ("predict model new.h5ad -o old --report old/report.html", "not a writable folder"),
        ("train stage train.h5ad --label grade -o old", "no column 'grade'"),
        ("train stage train.h5ad --networks many -o old", "table4"),
        ("train stage model -o old", "model"),
        ("evaluate stage train.h5ad --folds 99 -o fresh", "fewer folds"),
        ("train origin train.h5ad --epochs 3 -o old", "--epochs does not apply to origin"),
        ("train origin train.h5ad --method paper -o old", "only one class"),
        ("train stage train.h5ad --method ranks -o old", "'ordinal'"),
        ("train stage train.h5ad --horizon 3 -o old", "--horizon"),
        ("train prognosis train.h5ad --horizon 3 -o old", "vital_status"),
        ("train prognosis train.h5ad --device cuda:9 -o old", "no device 'cuda:9'"),
        ("train prognosis train.h5ad --label sample_type --learning-rate 1e6 -o old", "diverged"),
        ("evaluate origin train.h5ad --model model -o fresh", "evaluate stage"),
        ("train origin train.h5ad --backend r -o old", "--backend does not apply"),
        ("evaluate stage new.h5ad --model model --method paper -o fresh", "--method is for training"),
        ("evaluate stage train.h5ad --external new.h5ad --folds 3 -o fresh", "without folds"),
        ("predict model new.h5ad --backend r -o old", "--backend"),
        ("predict model new.h5ad -o calls.xlsx", "end it in .csv"),
        ("train stage train.h5ad -o -", "standard output"),
        ("evaluate stage new.tsv --unit counts --external train.h5ad --external-unit tpm -o fresh", "--external-unit"),
        ("demo -o old", "not a folder"),
    ],
)
def test_bad_input_is_one_line_and_touches_no_file(folder, capsys, command, message):
    (folder / "old").write_text("earlier results")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_without_r_the_r_backend_and_doctor_name_the_remedy(folder):
    done = without_r("train", "stage", "train.h5ad", "--backend", "r", "-o", "m")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "install R" in done.stderr
    done = without_r("doctor")
    assert done.returncode == 0
    assert 'install.packages("glmnet")' in done.stdout


@pytest.mark.r
def test_doctor_finds_rs_packages(capsys):
    assert main(["doctor"]) == 0
    found = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert all(found[name][0].isdigit() for name in ("R", "glmnet", "pvclust", "torch"))


def test_calls_go_from_one_pipe_to_another_that_may_close_early(folder, model, held_out):
    command = f"{sys.executable} -m renalis predict model - --unit counts"
    done = subprocess.run(f"cat new.tsv | {command} -o -", shell=True, capture_output=True, text=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout), dtype={"reason": str}), model.predict(held_out))
    for output in ("-", "calls.csv"):
        done = subprocess.run(f"{command} -o {output} < new.tsv | true", shell=True, capture_output=True)
        assert b"Error" not in done.stderr
    assert len(pd.read_csv("calls.csv")) == held_out.n_obs
