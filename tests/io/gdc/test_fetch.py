import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from gdc_stand_in import GENES, LENGTHS, RELEASE, StandIn

import renalis as rn
from renalis._data.stages import staged_tumours
from renalis.cli import main
from renalis.io.gdc import client as _gdc_client

BOTH = ["TCGA-KIRP", "TARGET-WT"]
KIDNEYS = ["C3L-90001", "C3L-90001", "C3L-90003"]
BACKENDS = ["python", pytest.param("r", marks=pytest.mark.r)]


@pytest.fixture
def gdc(monkeypatch):
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("RENALIS_GDC_URL", server.url)
        monkeypatch.setattr(_gdc_client, "PAGE_SIZE", 3)
        monkeypatch.setattr(_gdc_client, "FIRST_PAUSE", 0.001)
        monkeypatch.setattr(_gdc_client, "LONGEST_PAUSE", 0.01)
        yield server
        server.resume.set()
        server.shutdown()


def cached(pattern="*.tsv"):
    return sorted(Path(os.environ["RENALIS_CACHE"], "gdc/files").glob(pattern))


def assert_whole(adata, gdc, n=7):
    assert adata.n_obs == n
    np.testing.assert_array_equal(adata.X, [gdc.counts[file_id] for file_id in adata.obs["file_id"]])
    assert all(path.read_bytes() in gdc.content.values() for path in cached())


def test_two_projects_come_labelled_with_every_assay(gdc, tmp_path):
    assert main(["fetch", *BOTH, "-o", str(tmp_path / "both.h5ad")]) == 0
    adata = anndata.read_h5ad(tmp_path / "both.h5ad")
    assert_whole(adata, gdc, 8)
    assert (adata.uns["unit"], adata.uns["gdc"]["data_release"]) == ("counts", RELEASE)
    assert list(zip(adata.var_names, adata.var["gene_name"], strict=True)) == GENES
    assert len(adata.uns["layer_units"]) == 6
    np.testing.assert_allclose(adata.layers["tpm_unstranded"].sum(axis=1), 1e6, rtol=1e-5)
    np.testing.assert_allclose(adata.var["length"], LENGTHS, atol=1)

    labels = [
        "ajcc_pathologic_stage",
        "ajcc_clinical_stage",
        "cog_renal_stage",
        "icd_10_code",
        "vital_status",
        "survival_days",
    ]
    by_patient = adata.obs.astype(object).drop_duplicates(["patient", *labels]).set_index("patient")[labels]
    assert {patient: row.dropna().tolist() for patient, row in by_patient.iterrows()} == {
        "TCGA-AA-0001": ["Stage I", "Stage II", "C64.1", "Dead", 400],
        "TCGA-AA-0002": ["Stage IIIA", "Alive", 700],
        "TCGA-AA-0003": ["Stage II"],
        "TCGA-AA-0004": [],
        "TARGET-50-PAAAAA": ["Stage III", "C64.9", "Alive", 2000],
    }
    training = staged_tumours(adata, "ajcc_pathologic_stage").labels.index
    assert training.str[:16].tolist() == ["TCGA-AA-0001-01A", "TCGA-AA-0002-01A", "TCGA-AA-0003-01A"]
    in_fpkm = rn.io.read(tmp_path / "both.h5ad", "fpkm")
    np.testing.assert_array_equal(in_fpkm.X, adata.layers["fpkm_unstranded"])


@pytest.mark.r
def test_tcgabiolinks_gives_the_same_anndata(gdc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    theirs = rn.io.fetch_tcga(BOTH, backend="r")
    assert not list(tmp_path.iterdir())
    assert all(not name for _, name, _ in gdc.downloads())  # TCGAbiolinks posts its ids
    ours = rn.io.fetch_tcga(BOTH, cache=tmp_path)
    pd.testing.assert_frame_equal(theirs.obs, ours.obs)
    pd.testing.assert_frame_equal(theirs.var, ours.var)
    assert theirs.uns == ours.uns
    for name in ours.uns["layer_units"]:
        np.testing.assert_array_equal(theirs.layers[name], ours.layers[name], strict=True)


@pytest.mark.r
def test_repeated_file_names_do_not_send_tcgabiolinks_for_a_program(gdc):
    from renalis._r.session import _start

    # Should the guard fail, this stops R before it asks another host for the GDC's client.
    r, _ = _start()
    r.evalr('assignInNamespace("GDCclientInstall", function() stop("asked for gdc-client"), "TCGAbiolinks")')
    gdc.records["files"][1]["file_name"] = gdc.records["files"][0]["file_name"]
    assert_whole(rn.io.fetch_tcga("TCGA-KIRP", backend="r"), gdc)


FAULTS = [
    ("data", 429), ("data", 503), ("data", "reset"), ("data", "cut"), ("data", "cut, no length"), ("data", "wrong md5"),
    ("files", 500), ("files", "cut"), ("files", "empty page"), ("cases", "reset"), ("status", 502),
]  # fmt: skip


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("endpoint", "fault"), FAULTS)
def test_a_passing_fault_is_survived(gdc, backend, endpoint, fault):
    target = "GET files" if (backend, endpoint) == ("r", "files") else endpoint
    gdc.faults[target] = [fault] * 2 if backend == "r" else [None, fault, fault][endpoint == "status" :]
    assert_whole(rn.io.fetch_tcga("TCGA-KIRP", backend=backend), gdc)
    assert not gdc.faults[target]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("endpoint", "fault", "message"),
    [
        ("data", "wrong md5", "md5"),
        ("data", 503, "503|truncated or with|GDC server"),
        ("files", "empty page", "empty"),
        ("files", 403, "403"),
    ],
)
def test_a_lasting_fault_is_named_and_a_rerun_completes(gdc, backend, endpoint, fault, message):
    gdc.faults[endpoint] = [fault] * 500
    with pytest.raises(rn.DownloadError, match=message):
        rn.io.fetch_tcga("TCGA-KIRP", backend=backend)
    assert len(gdc.faults[endpoint]) == 499 or fault != 403  # a refusal is not asked again
    with pytest.raises(rn.DownloadError, match="no whole copy"):
        rn.io.fetch_tcga("TCGA-KIRP", offline=True)
    gdc.faults.clear()
    assert_whole(rn.io.fetch_tcga("TCGA-KIRP", backend=backend), gdc)


def test_pauses_grow_and_heed_the_server(gdc, monkeypatch, caplog):
    monkeypatch.setattr(_gdc_client, "LONGEST_PAUSE", 0.5)
    gdc.faults["status"] = [500, 500, 429]
    with caplog.at_level("INFO", "renalis"):
        rn.io.fetch_tcga("TARGET-WT")
    assert [line.split()[3] for line in caplog.messages if line.startswith("Trying")] == ["0.001", "0.002", "0.5"]


@pytest.mark.parametrize("second", [None, "ignored range"])
def test_a_cut_download_resumes_where_it_stopped(gdc, second):
    gdc.faults["data"] = ["cut, no length", second]
    assert_whole(rn.io.fetch_tcga("TARGET-WT"), gdc, 1)
    size = cached()[0].stat().st_size
    assert [asked for *_, asked in gdc.downloads()] == [None, f"bytes={size * 2 // 3}-{size - 1}"]


@pytest.mark.parametrize("refusal", [400, 403, 416, 500, 501, "reset", "empty range"])
def test_a_file_starts_anew_where_the_server_never_resumes(gdc, refusal):
    gdc.faults["data"], gdc.faults["resume"] = ["cut, no length"], [refusal] * 500
    assert_whole(rn.io.fetch_tcga("TARGET-WT"), gdc, 1)
    assert [asked is not None for *_, asked in gdc.downloads()] == [False, True, False]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_killed_download_leaves_no_output_and_a_rerun_completes(gdc, tmp_path, backend):
    gdc.faults["data"] = ["stall"]
    command = [sys.executable, "-m", "renalis", "fetch", "TCGA-KIRP", "--backend", backend, "-o", tmp_path / "out.h5ad"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        stalled = gdc.stalled.wait(60)
        time.sleep(0.5)
        process.kill()
    assert stalled
    assert not list(tmp_path.iterdir())
    whole, before = len(cached()), len(gdc.downloads())
    assert_whole(rn.io.fetch_tcga("TCGA-KIRP", backend=backend), gdc)
    assert len(gdc.downloads()) - before == (7 - whole if backend == "python" else 1)
    assert not cached("*.part")


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_cache_works_offline_and_heals_online(gdc, backend, caplog):
    first = rn.io.fetch_tcga("TCGA-KIRP")
    gdc.requests.clear()
    pd.testing.assert_frame_equal(rn.io.fetch_tcga("TCGA-KIRP", offline=True, backend=backend).obs, first.obs)
    assert not gdc.requests
    gdc.faults["status"] = ["reset"] * 2
    assert rn.io.fetch_tcga("TCGA-KIRP", backend=backend).uns["gdc"]["data_release"] == RELEASE
    assert "Using the cached copy" in caplog.text

    damaged = cached()[0]
    damaged.write_bytes(damaged.read_bytes().replace(b"7", b"1"))
    with pytest.raises(rn.DownloadError, match="no whole copy"):
        rn.io.fetch_tcga("TCGA-KIRP", offline=True)
    assert_whole(rn.io.fetch_tcga("TCGA-KIRP", backend=backend), gdc)
    assert len(gdc.downloads()) == 1


def patients_of(project="CPTAC-3", **options):
    return sorted(rn.io.fetch_tcga(project, **options).obs["patient"])


def test_a_project_of_many_organs_says_where_each_tumour_arose(gdc):
    obs = rn.io.fetch_tcga("CPTAC-3").obs
    columns = ["primary_site", "disease_type", "tissue_or_organ_of_origin"]
    assert {row["patient"]: row[columns].dropna().tolist() for _, row in obs.iterrows()} == {
        "C3L-90001": ["Kidney", "Adenomas and Adenocarcinomas", "Kidney, NOS"],
        "C3L-90002": ["Bronchus and lung", "Squamous Cell Neoplasms", "Upper lobe, lung"],
        "C3L-90003": ["Kidney", "Adenomas and Adenocarcinomas", "Kidney, NOS"],
        "C3L-90004": ["Uterus, NOS", "Adenomas and Adenocarcinomas", "Endometrium"],
        "C3L-90006": [],
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_only_the_files_of_the_chosen_sites_are_downloaded(gdc, tmp_path, backend):
    options = ["--site", "KIDNEY", "--site", "uterus, nos", "--backend", backend, "-o", str(tmp_path / "out.h5ad")]
    assert main(["fetch", "CPTAC-3", "TARGET-WT", *options]) == 0
    adata = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert_whole(adata, gdc, 5)
    assert sorted(adata.obs["patient"]) == [*KIDNEYS, "C3L-90004", "TARGET-50-PAAAAA"]
    assert list(adata.uns["gdc"]["sites"]) == ["Kidney", "Uterus, NOS"]
    assert sorted(gdc.sent) == sorted(adata.obs["file_id"])


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize(
    ("projects", "site", "message"),
    [
        ("CPTAC-3", "lung", "'lung' in CPTAC-3; choose among 'Bronchus and lung', 'Kidney', 'Uterus, NOS'"),
        ("CPTAC-3", ["kidney", "brain"], "site 'brain' in CPTAC-3"),  # it has a case, but no counts
        (["CPTAC-3", "TARGET-WT"], "Uterus, NOS", "in TARGET-WT; leave the project out, or add one of 'Kidney'"),
        ("CPTAC-3", "", "choose among"),
        ("CPTAC-3", [], "names no primary site"),
    ],
)
def test_a_site_or_project_that_would_give_nothing_is_refused(gdc, projects, site, message, offline):
    if offline:
        rn.io.fetch_tcga(projects)
    gdc.sent.clear()
    with pytest.raises(rn.InputError, match=message):
        rn.io.fetch_tcga(projects, site=site, offline=offline)
    assert not gdc.sent


def test_a_cached_site_passes_neither_for_its_project_nor_for_another_site(gdc, caplog):
    assert patients_of(site="kidney") == patients_of(site="Kidney", offline=True) == KIDNEYS
    for site in (None, "Uterus, NOS", ["Kidney", "Uterus, NOS"]):
        with pytest.raises(rn.DownloadError, match="no whole copy of CPTAC-3"):
            patients_of(site=site, offline=True)
    gdc.faults["status"] = [503] * 2
    assert len(patients_of()) == len(gdc.sent) == 6
    assert "cached copy" not in caplog.text


def test_a_site_of_a_later_release_does_not_spoil_the_cached_project(gdc):
    everyone = patients_of()
    assert patients_of(site="kidney", offline=True) == KIDNEYS
    for file in list(gdc.records["files"]):
        if file["cases"][0]["submitter_id"] in ("C3L-90002", "C3L-90003"):
            gdc.add_file(f"new-{file['id']}", file["cases"][0], gdc.counts[file["id"]] + 1)
    assert patients_of(site="kidney") == patients_of(site="kidney", offline=True) == [*KIDNEYS, "C3L-90003"]
    assert patients_of(offline=True) == everyone


def test_a_cache_from_before_sites_were_kept_gets_them_online(gdc):
    shutil.unpack_archive(Path(__file__).parents[2] / "stored/cache-v1.zip", os.environ["RENALIS_CACHE"])
    with pytest.raises(rn.DownloadError, match="TARGET-WT by primary site 'kidney'; fetch it online"):
        patients_of("TARGET-WT", site="kidney", offline=True)
    assert patients_of("TARGET-WT", site="kidney") == ["TARGET-50-PAAAAA"]
    assert not gdc.sent


@pytest.mark.r
def test_rs_fetch_takes_sites(gdc):
    code = """
        for (file in list.files(commandArgs(TRUE), full.names = TRUE)) source(file)
        x <- fetch_tcga("CPTAC-3", site = c("kidney", "Uterus, NOS"))
        writeLines(sort(x$samples$primary_site))
    """
    settings = os.environ | {"RETICULATE_PYTHON": sys.executable}
    sources = Path(__file__).parents[3] / "r_shims/renalis/R"
    found = subprocess.check_output(["Rscript", "-e", code, sources], env=settings, text=True)
    assert found.splitlines() == ["Kidney"] * 3 + ["Uterus, NOS"]


def test_two_fetches_at_once_share_the_downloads(gdc):
    with ThreadPoolExecutor(2) as pool:
        for adata in pool.map(rn.io.fetch_tcga, ["TCGA-KIRP"] * 2):
            assert_whole(adata, gdc)
    assert len(gdc.downloads()) == 7


@pytest.mark.parametrize(("project", "message"), [("TCGA-NOPE", "no open STAR counts"), ("../up", "does not name")])
def test_an_unknown_project_is_named(gdc, project, message):
    with pytest.raises(rn.InputError, match=message):
        rn.io.fetch_tcga(project)
