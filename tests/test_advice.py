"""Messages are true, and their advice works."""

import numpy as np
import pytest

import renalis as rn
from renalis.cli import main


@pytest.fixture(scope="module")
def kirp():
    return rn.datasets.kipan("TCGA-KIRP")[:, :300].copy()


def test_the_genes_that_were_given_are_not_counted_as_missing(kirp, caplog):
    model = rn.models.StageClassifier().fit(kirp)
    model.predict(kirp[:2, model.genes_.index[:20]])
    assert f"{len(model.genes_) - 20} of the model's {len(model.genes_)} genes are missing" in caplog.text


def test_survival_curves_ask_for_no_column_that_is_there(kirp):
    adata = kirp.copy()
    adata.obs["vital_status"] = adata.obs["vital_status"].astype(object)
    adata.obs.loc[adata.obs_names[0], "vital_status"] = "lost"
    rn.tl.evaluate(adata, rn.models.StageClassifier(), folds=2, repeats=1)
    with pytest.raises(rn.InputError, match="Alive or Dead"):
        rn.pl.survival(adata)
    adata.obs["vital_status"] = adata.obs["vital_status"].where(lambda status: status != "lost", np.nan)
    rn.tl.evaluate(adata, rn.models.StageClassifier(), folds=2, repeats=1)
    assert rn.pl.survival(adata).get_xlabel() == "Years"


@pytest.mark.parametrize("command", ["train", "evaluate"])
@pytest.mark.parametrize("task", ["origin", "prognosis"])
def test_a_time_as_the_label_is_called_continuous(kirp, tmp_path, capsys, command, task):
    kirp.copy().write_h5ad(data := tmp_path / "data.h5ad")
    assert main([command, task, str(data), "--label", "survival_days", "-o", str(tmp_path / "out")]) == 2
    assert "'survival_days' is continuous" in capsys.readouterr().err
