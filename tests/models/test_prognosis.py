import signal
import subprocess
import sys
import time

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import renalis as rn
from renalis._core.cost_hdl import full as hybrid_full
from renalis._core.cost_hdl import trainer as hybrid_trainer

STAGE = "ajcc_pathologic_stage"


def test_the_paper_solver_has_the_papers_shape_and_schedule(counts):
    spec = rn.models.CostHDL(solver="full")._spec
    assert (spec.epochs, spec.learning_rate, spec.batch_size, spec.dropout, spec.gamma) == (2000, 1e-5, 128, 0.2, 2)
    model = rn.models.CostHDL(solver="full", epochs=1).fit(counts, STAGE)
    widths = [layer.shape[1:] for layer in model.learner_.weights]
    assert widths == [(1000, (np.ptp(counts.X, axis=0) > 0).sum()), (500, 1000), (100, 500), (100, 100), (4, 100)]
    assert model.gene_weights().shape == widths[0][::-1]


@pytest.mark.parametrize(
    ("label", "classes", "n_rows"),
    [
        ("sample_type", ["Primary Tumor", "Solid Tissue Normal"], 150),
        ("project", ["TCGA-KIRC", "TCGA-LUAD", "TCGA-LUSC"], 120),
        (STAGE, ["I", "II", "III", "IV"], 120),
        ("vital_status", ["Alive", "Dead"], 120),
    ],
)
def test_each_task_trains_on_the_right_rows(small_network, tissues, label, classes, n_rows):
    tissues.obs[STAGE] = tissues.obs[STAGE] + np.resize(["", "A", "B"], tissues.n_obs)
    model = small_network(epochs=1).fit(tissues, label)
    assert model.classes_ == classes
    assert sum(model.provenance_.class_sizes.values()) == n_rows


def test_a_lone_sample_of_a_class_is_left_out_and_counted(small_network, tissues):
    tissues.obs.loc[tissues.obs_names[0], "sample_type"] = "Additional - New Primary"
    model = small_network(epochs=1).fit(tissues, "sample_type")
    assert model.provenance_.left_out == {"of a class too small to learn": 1}
    assert "Additional - New Primary" in model.notes_[0]


def test_every_autoencoder_learns_and_each_is_its_own(small_network, simulated_split):
    training, held_out = simulated_split
    kinds = ("plain", "denoising", "variational")
    tables = [small_network(autoencoder=kind).fit(training, "stage_group").predict(held_out) for kind in kinds]
    assert all((table["prediction"] == held_out.obs["stage_group"].to_numpy()).mean() > 0.8 for table in tables)
    assert len({table["p_late"][0] for table in tables}) == 3


def test_deep_features_feed_scanpy_and_the_models_plots_draw(small_network, logged):
    model = small_network().fit(logged, "stage_group")
    rn.tl.annotate(logged, model)
    assert logged.obsm["X_renalis"].shape == (120, 8)
    sc.pp.pca(features := sc.AnnData(logged.obsm["X_renalis"]), n_comps=2)
    assert abs(np.corrcoef(features.obsm["X_pca"][:, 0], logged.obs["renalis_p_late"])[0, 1]) > 0.7
    assert [line.get_label() for line in rn.pl.loss_curves(model).lines][-1] == "kept"
    assert len(rn.pl.gene_contributions(model.explain(logged, n_genes=4)[:4]).patches) == 4
    plt.close("all")


def test_the_tables_hold_three_losses_and_twenty_baselines_for_each_task(small_network, make_tissues):
    adata = make_tissues(["A"], 90, 20, 200)
    rn.tl.compare_prognosis(adata, small_network(), folds=2)
    losses, classifiers = (adata.uns["compare_prognosis"][name] for name in ("losses", "classifiers"))
    assert classifiers["label"].value_counts().to_dict() == dict.fromkeys(["sample_type", STAGE, "vital_status"], 21)
    f1 = losses.set_index(["label", "loss"])["f1"][STAGE]
    assert f1["mse"] + 0.15 < min(f1["focal"], f1["total"])
    assert (classifiers.query("label == 'sample_type' and classifier == 'Kernel SVM'")["f1"] > 0.9).all()
    rn.tl.evaluate(adata, small_network(), STAGE, folds=2, repeats=1)
    assert adata.uns["evaluate"]["macro_f1"] == f1["total"]


def test_a_run_that_is_killed_resumes_to_the_same_model(small_network, tmp_path, caplog):
    program = (
        "import renalis as rn, renalis._core.cost_hdl.full as s; s._CHECKPOINT_SECONDS = 0;"
        "rn.models.CostHDL(solver='full', hidden=(48, 24, 8), head=16, learning_rate=3e-3, epochs=300,"
        f"checkpoint='state').fit(rn.datasets.simulate(40, 0, 100), '{STAGE}')"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob("state/*.npz")):
            time.sleep(0.01)
        time.sleep(0.1)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    adata = rn.datasets.simulate(40, 0, 100)
    with caplog.at_level("INFO", "renalis"):
        resumed = small_network(solver="full", epochs=300, checkpoint=tmp_path / "state").fit(adata, STAGE)
    assert "Resuming after epoch" in caplog.text
    straight = small_network(solver="full", epochs=300).fit(adata, STAGE)
    pd.testing.assert_frame_equal(resumed.history_, straight.history_, check_exact=True)
    pd.testing.assert_frame_equal(resumed.predict(adata), straight.predict(adata), check_exact=True)


def test_a_diverging_loss_stops_early_and_leaves_the_checkpoint_whole(small_network, counts, tmp_path, monkeypatch):
    model, epoch = small_network(solver="full", epochs=5, checkpoint=tmp_path), hybrid_trainer.Trainer.epoch

    def spoiled_in_the_third(trainer, x, codes, rows, number):
        return epoch(trainer, x * (np.nan if number == 2 else 1), codes, rows, number)

    with monkeypatch.context() as patch:
        patch.setattr(hybrid_full, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(hybrid_trainer.Trainer, "epoch", spoiled_in_the_third)
        with pytest.raises(rn.TrainingError, match=r"diverged to nan in epoch 3.*learning_rate"):
            model.fit(counts, STAGE)
    assert model.fit(counts, STAGE).history_.equals(small_network(solver="full", epochs=5).fit(counts, STAGE).history_)
    model.checkpoint_file_.write_bytes(model.checkpoint_file_.read_bytes()[:-99])
    with pytest.raises(rn.InputError, match=r"damaged.*delete it"):
        model.fit(counts, STAGE)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"hidden": (10**6, 10**6, 10)}, rn.TrainingError, "GB free"),
        ({"hidden": (10**6, 10**6, 10), "solver": "full"}, rn.TrainingError, "GB free"),
        ({"learning_rate": 1e6}, rn.TrainingError, "diverged"),
        ({"device": "cuda:99"}, rn.InputError, "no device"),
        ({"device": "tpu"}, rn.InputError, "'cpu'"),
        ({"hidden": 5}, rn.InputError, "hidden"),
        ({"learning_rate": 0}, rn.InputError, "above 0"),
        ({"epochs": 0}, rn.InputError, "epochs"),
        ({"loss": "hinge"}, rn.InputError, "'focal'"),
    ],
)
def test_what_cannot_work_is_named(counts, settings, error, message):
    with pytest.raises(error, match=message):
        rn.models.CostHDL(**settings).fit(counts, STAGE)
