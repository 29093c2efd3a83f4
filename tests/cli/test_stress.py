"""A full disk, a kill, Ctrl-C and too little memory lose nothing and leave no half-written result."""

import signal
import subprocess
import sys
import time

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import renalis as rn

WRITES = {
    "model": ("train stage data.h5ad -o out", "out"),
    "h5ad": ("convert data.h5ad -o out.h5ad", "out.h5ad"),
    "table and report": ("predict model data.h5ad -o out --genes genes.csv", "out"),
    "evaluation": ("evaluate stage data.h5ad --model model -o .", "metrics.json"),
    "survival model": ("train survival data.h5ad --covariate age --n-genes 5 -o out --coefficients terms.csv", "out"),
    "transcripts and a workbook": ("convert quant.sf --tx2gene map.csv --clinical sheet.xlsx -o out.h5ad", "out.h5ad"),
    "profile": ("profile kidneys.h5ad -o .", "profile.csv"),
}
# Python ignores the signal of a file that grows too large, and sees an error as on a full disk. By default it kills.
PROGRAM = """
import resource, signal, sys
import renalis.cli._evaluate, renalis.cli._train
if sys.argv.pop(1) == "kill":
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
import renalis.__main__
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory, followed):
    folder, adata = tmp_path_factory.mktemp("files"), followed(80, 100)
    rn.models.StageClassifier().fit(adata[:40]).save(folder / "model")
    adata.write_h5ad(folder / "data.h5ad")
    rn.datasets.kipan("TCGA-KIRC")[:20].copy().write_h5ad(folder / "kidneys.h5ad")
    names = [f"ENST{number:011}" for number in range(100)]
    counts = {"Name": names, "Length": 900, "EffectiveLength": 700, "TPM": 1e4, "NumReads": adata.X[0]}
    pd.DataFrame(counts).to_csv(folder / "quant.sf", sep="\t", index=False)
    pd.DataFrame({"tx": names, "gene": adata.var_names}).to_csv(folder / "map.csv", index=False)
    pd.DataFrame({"id": ["quant"], "stage": ["II"]}).to_excel(folder / "sheet.xlsx", index=False)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("fault", ["full disk", "kill"])
@pytest.mark.parametrize("kind", WRITES)
def test_a_write_that_is_cut_short_leaves_the_old_result(files, tmp_path, kind, fault):
    command, output = WRITES[kind]
    before = files | {output: b"earlier results"}
    for name, content in before.items():
        (tmp_path / name).write_bytes(content)
    done = subprocess.run(
        [sys.executable, "-B", "-c", PROGRAM, fault, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    if fault == "kill":
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
        assert len(list(tmp_path.iterdir())) == len(before)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == before
    rn.io.write_table(pd.DataFrame(), tmp_path / "next.csv")
    assert {path.name for path in tmp_path.iterdir()} == {*before, "next.csv"}


def test_two_first_profiles_at_once_share_a_cache_and_a_folder(files, tmp_path):
    (tmp_path / "in.h5ad").write_bytes(files["kidneys.h5ad"])
    command = [sys.executable, "-m", "renalis", "profile", "-q", "in.h5ad", "-o", "out"]
    processes = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["genes.csv", "profile.csv", "report.html"]
    expected = rn.profile(rn.io.read(tmp_path / "in.h5ad"))
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out/profile.csv")["survival_5y"], expected["survival_5y"])


def test_ctrl_c_ends_a_parallel_fit_without_a_traceback_or_a_file(tmp_path):
    rn.datasets.kipan().write_h5ad(tmp_path / "data.h5ad")
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import renalis.__main__"
    command = [
        sys.executable,
        "-uc",
        program,
        *["train", "stage", "data.h5ad", "--method", "paper", "--lasso-fits", "100000", "-o", "out"],
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if "intervals" in line)
        time.sleep(1)  # into the lasso's threads, which have hours of work
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=120)[1], process.returncode) == ("", 130)
    assert [path.name for path in tmp_path.iterdir()] == ["data.h5ad"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this cap")
def test_a_job_past_a_cap_on_memory_stops_with_one_line_and_keeps_the_old_result(tmp_path):
    genes = pd.DataFrame(index=[f"gene{number}" for number in range(50_000)])
    empty = sparse.csr_matrix((10_000, len(genes)), dtype=np.float32)
    anndata.AnnData(empty, var=genes, uns={"unit": "scaled"}).write_h5ad(tmp_path / "data.h5ad")
    (tmp_path / "out.h5ad").write_text("earlier results")
    program = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2**31, 2**31)); import renalis.__main__"
    command = [sys.executable, "-c", program, *["convert", "data.h5ad", "--to", "scaled", "-o", "out.h5ad"]]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "does not fit in memory" in done.stderr
    assert (tmp_path / "out.h5ad").read_text() == "earlier results"
