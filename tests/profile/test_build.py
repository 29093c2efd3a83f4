import subprocess
import sys
import time

import pytest

import renalis as rn
from renalis._core.origin.training import Effort
from renalis._data.tissues import CANCER_NAMES, KIDNEY_PROJECTS
from renalis.cli import main
from renalis.models._ready import KIDNEY_RECIPES
from renalis.models.ready import ORIGIN


def test_a_run_that_is_killed_twice_ends_with_every_model_and_card(serve_gdc, tmp_path):
    gdc, folder = serve_gdc(KIDNEY_PROJECTS, 60), tmp_path / "models"
    command = [sys.executable, "-m", "renalis", "build-models", "-o", folder]
    first = folder / f"{next(iter(KIDNEY_RECIPES))}.renalis"
    gdc.faults["data"] = ["stall"]
    for reached in (gdc.stalled.is_set, first.exists):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while not reached() and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        gdc.resume.set()
    written, fetched = first.stat().st_mtime_ns, len(gdc.downloads())

    assert main(["build-models", "-o", str(folder)]) == 0
    assert (first.stat().st_mtime_ns, len(gdc.downloads())) == (written, fetched)
    assert {path.name for path in folder.iterdir()} == {
        name + end for name in KIDNEY_RECIPES for end in (".md", ".renalis")
    }
    for name in KIDNEY_RECIPES:
        model = rn.models.load(folder / f"{name}.renalis")
        assert model.name == f"{name} (GDC)"
        assert model.card_["Accuracy"] in (folder / f"{name}.md").read_text()
        assert "Data Release 45.0" in model.card_["Data"]
    assert "age" in model.describe()["Covariates"]
    clear_cell = rn.io.fetch_tcga("TCGA-KIRC", offline=True)
    calls = rn.models.load(folder / "kirc-stage.renalis").predict(clear_cell)
    late = clear_cell.obs["ajcc_pathologic_stage"].isin(["Stage III", "Stage IV"]).to_numpy()
    assert calls["p_late"][late].mean() > calls["p_late"][~late].mean() + 0.3


def test_origin_comes_from_all_projects(serve_gdc, tmp_path, monkeypatch):
    projects = [*KIDNEY_PROJECTS, "TCGA-COAD", "TCGA-READ"]
    assert len(CANCER_NAMES) == 33
    monkeypatch.setattr("renalis._profile.build.CANCER_NAMES", projects)
    monkeypatch.setattr("renalis._profile.build.KIDNEY_RECIPES", {})
    monkeypatch.setattr(Effort, "for_classes", lambda _: Effort(members=1, steps=20))
    serve_gdc(projects, 24)
    rn.build_models(tmp_path, origin=True)
    model = rn.models.load(tmp_path / f"{ORIGIN}.renalis")
    assert model.classes_ == [*sorted(projects[:4]), "normal colon or rectum", "normal kidney"]


def test_a_place_that_cannot_be_written_is_refused_before_any_download(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(rn.InputError, match="not a folder"):
        rn.build_models(tmp_path / "file")
