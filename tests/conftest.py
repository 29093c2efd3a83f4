import json
import os
import subprocess
import threading
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import anndata
import hypothesis
import matplotlib as mpl
import numpy as np
import pytest
from gdc_stand_in import CASES, GENES, StandIn, cases_of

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
def why_no_r(packages=("glmnet", "pvclust", "jsonlite", "TCGAbiolinks")):
    from renalis._r.session import resolve_backend

    try:
        for package in packages:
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


@pytest.fixture
def r_package():
    return lambda name: (reason := why_no_r((name,))) and unavailable(reason)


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


@pytest.fixture(scope="session")
def other_lab(shared):
    return lambda name: anndata.read_h5ad(shared / "other_labs" / f"{name}.h5ad")


@cache
def answers_in(path):
    return json.loads(path.read_text())


def answers_of(script):
    @pytest.fixture(params=["stored", pytest.param("live", marks=pytest.mark.r)])
    def fixture(request, tmp_path_factory):
        if request.param == "stored":
            return answers_in(REFERENCE / f"{script}.json")
        path = tmp_path_factory.getbasetemp() / f"{script}.json"
        if not path.exists():
            subprocess.run(["Rscript", REFERENCE / f"{script}.R", path], check=True)
        return answers_in(path)

    return fixture


answers, survival_answers = answers_of("answers"), answers_of("survival")


@pytest.fixture
def counts():
    return rn.datasets.simulate(100, 20, 600)


@pytest.fixture
def logged(counts):
    rn.pp.log2(counts)
    rn.pp.stage_labels(counts)
    return counts


def simulate_tissues(projects, n_tumours=40, n_normals=10, n_genes=400):
    """Cancers that differ in most genes, with deaths that follow the stage."""
    parts = []
    for seed, project in enumerate(projects):
        part = rn.datasets.simulate(n_tumours, n_normals, n_genes, seed=seed)
        late = part.obs["ajcc_pathologic_stage"].isin(["Stage III", "Stage IV"]).to_numpy()
        owner, rng = part.obs["patient"].factorize()[0], np.random.default_rng(seed)
        death, last_seen = (
            rng.exponential(1, n_tumours)[owner] * np.where(late, 400, 6000),
            rng.uniform(300, 3000, n_tumours)[owner],
        )
        part.obs = part.obs.assign(
            project=project,
            patient=f"{seed}" + part.obs["patient"],
            vital_status=np.where(death < last_seen, "Dead", "Alive"),
            survival_days=np.minimum(death, last_seen).round(),
        ).set_axis(f"{seed}" + part.obs_names)
        parts.append(part)
    return anndata.concat(parts, uns_merge="first")


@pytest.fixture(scope="session")
def make_tissues():
    return simulate_tissues


@pytest.fixture(scope="session")
def followed():
    """Tumours whose hazard follows the planted stage genes and, apart from those, the age."""

    def simulate(n_tumours=200, n_genes=300, seed=0, years=12):
        adata, rng = rn.datasets.simulate(n_tumours, 0, n_genes, seed=seed), np.random.default_rng(seed)
        late = adata.obs["ajcc_pathologic_stage"].isin(["Stage III", "Stage IV"]).to_numpy()
        age = rng.normal(60, 10, n_tumours).round()
        risk = 1.8 * late + 0.06 * (age - 60)
        end, seen = rng.exponential(3000 * np.exp(-risk)), rng.uniform(0, years * 365, n_tumours)
        adata.obs = adata.obs.assign(
            age=age,
            vital_status=np.where(end < seen, "Dead", "Alive"),
            survival_days=np.minimum(end, seen).round(),
            true_5y=np.exp(-5 * 365.25 / 3000 * np.exp(risk)),
        )
        return adata

    return simulate


@pytest.fixture
def serve_gdc(monkeypatch):
    """Starts a stand-in with simulated projects, and points renalis at it."""

    def serve(projects, n_tumours):
        cases = CASES | cases_of(simulate_tissues(projects, n_tumours, n_tumours // 3, len(GENES)))
        server = servers.enter_context(StandIn(cases))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        monkeypatch.setenv("RENALIS_GDC_URL", server.url)
        return server

    with ExitStack() as servers:
        yield serve


@pytest.fixture
def tissues():
    return simulate_tissues(["TCGA-KIRC", "TCGA-LUAD", "TCGA-LUSC"])


@pytest.fixture(scope="session")
def small_network():
    return lambda **settings: rn.models.CostHDL(**{"hidden": (48, 24, 8), "head": 16, "learning_rate": 3e-3} | settings)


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
