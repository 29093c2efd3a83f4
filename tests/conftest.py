import json
import os
import subprocess
from functools import cache
from pathlib import Path

import anndata
import hypothesis
import matplotlib as mpl
import pytest

import renalis as rn

mpl.use("agg")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")

REFERENCE = Path(__file__).parent / "reference"
SHARED = Path(__file__).parents[2] / "shared" / "data"


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@cache
def why_no_r():
    from renalis._r.session import resolve_backend

    try:
        for package in ("glmnet", "pvclust", "jsonlite", "TCGAbiolinks"):
            resolve_backend("r", package)
    except rn.BackendError as error:
        return str(error)
    return None


def pytest_collection_modifyitems(items):
    # Once R is in the process torch trains in a worker, so the tests of the direct path go first.
    items.sort(key=lambda item: item.get_closest_marker("r") is not None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("r") and (reason := why_no_r()):
        unavailable(reason)


@pytest.fixture(autouse=True)
def own_cache_and_server(tmp_path_factory, monkeypatch):
    """No test touches the user's cache, or reaches past this machine by default."""
    monkeypatch.setenv("RENALIS_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("RENALIS_GDC_URL", "no-server-was-started")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        unavailable("the real cohorts of ../shared/data are absent")
    return SHARED


@pytest.fixture(scope="session")
def cohort(shared):
    def read(name, unit):
        adata = anndata.read_h5ad(shared / "cohorts" / f"{name}.h5ad")
        adata.uns["unit"] = unit
        return adata

    return read


@cache
def answers_in(path):
    return json.loads(path.read_text())


@pytest.fixture(params=["stored", pytest.param("live", marks=pytest.mark.r)])
def answers(request, tmp_path_factory):
    if request.param == "stored":
        return answers_in(REFERENCE / "answers.json")
    path = tmp_path_factory.getbasetemp() / "answers.json"
    if not path.exists():
        subprocess.run(["Rscript", REFERENCE / "answers.R", path], check=True)
    return answers_in(path)


@pytest.fixture
def counts():
    return rn.datasets.simulate(100, 20, 600)


@pytest.fixture
def logged(counts):
    rn.pp.log2(counts)
    rn.pp.stage_labels(counts)
    return counts


@pytest.fixture(scope="session")
def quick():
    """The paper's recipe with fewer repeats."""
    return lambda **settings: rn.models.StageClassifier(
        **{"networks": rn.models.NetworkSpec(epochs=5), "n_subsamples": 3, "n_fits": 2} | settings
    )


@pytest.fixture(scope="session")
def simulated_split():
    adata = rn.datasets.simulate(150, 30, 600, seed=1)
    rn.pp.stage_labels(adata)
    rn.pp.split(adata, "stage_group")
    held = (adata.obs["split"] == "validation") & adata.obs["stage_group"].notna()
    return adata[adata.obs["split"] == "train"].copy(), adata[held].copy()


@pytest.fixture(scope="session")
def model(quick, simulated_split):
    return quick(networks=6).fit(simulated_split[0])


@pytest.fixture
def held_out(simulated_split):
    return simulated_split[1].copy()
