"""Time each job through the command line, Python and R, in fresh processes, beside its peer.

python benchmarks/interfaces.py [one_sample] [small] [usual] [tenfold] [papers] [atlas]

R needs the R package installed.
"""

import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
from common import COHORTS, FIVE, STAR, patience, pooled, process, row, run, sized, write_tsv
from script_peer import LABELS

import renalis as rn

sys.path.append(str(Path(__file__).parents[1] / "tests/io/gdc"))
from gdc_stand_in import StandIn, diagnosis, sample

CLASSES = {"stage": "StageClassifier", "prognosis": "CostHDL", "origin": "OriginClassifier"}
ENVIRONMENT = {"RETICULATE_PYTHON": sys.executable, "PYTHONWARNINGS": "ignore", "no_proxy": "127.0.0.1"}
ATLAS_CAP_GB = 16


def cli(*arguments):
    return [sys.executable, "-m", "renalis", *arguments, "-q"]


def python(code, *arguments):
    return [
        sys.executable,
        "-c",
        f"import logging, sys, renalis as rn; logging.disable(); a = sys.argv; {code}",
        *arguments,
    ]


def r(code, *arguments):
    return ["Rscript", "-e", f"library(renalis); a <- commandArgs(TRUE); x <- suppressMessages({{{code}}})", *arguments]


def script(*arguments):
    return [sys.executable, Path(__file__).with_name("script_peer.py"), *arguments]


def compare(name, *commands, peer=None):
    """The command line's, Python's and R's time and memory; then the peer's, and its ratio to the first of them."""
    costs = [command and process(*command, **ENVIRONMENT) for command in commands]
    cells = [f"{cost[0]:.1f} s, {cost[1]:.1f} GB" if cost else "" for cost in [*costs, None, None][:3]]
    if peer:
        ours, limit = next(filter(None, costs))[0], patience(max(filter(None, costs))[0])
        theirs = process(*peer, limit=limit, **ENVIRONMENT)
        over = [f"over {limit:.1f} s", f"over {limit / ours:.1f}"]
        cells += [f"{theirs[0]:.1f} s, {theirs[1]:.1f} GB", f"{theirs[0] / ours:.1f}"] if theirs else over
    row(name, *cells)


def train_and_predict(data, folder):
    calls, theirs = folder / "calls.csv", folder / "pickle"
    for task in LABELS:
        model = folder / task
        compare(
            f"Train {task}",
            cli("train", task, data, "-o", model),
            python(f"rn.models.{CLASSES[task]}().fit(rn.io.read(a[1]))", data),
            r(f"train_{task}(a[1])", data),
            peer=script("train", data, task, theirs),
        )
        process(*script("rough", data, task, theirs), **ENVIRONMENT)
        compare(
            f"Predict {task}",
            cli("predict", model, data, "-o", calls),
            python("rn.models.load(a[2]).predict(rn.io.read(a[1]))", data, model),
            r(f"predict_{task}(a[1], model = a[2])", data, model),
            peer=script("predict", data, task, theirs),
        )
    compare("Train origin, the paper's recipe", cli("train", "origin", data, "--method", "paper", "-o", theirs))
    light = ["--lasso-fits", "2", "--networks", "10"]
    compare("Train stage, the paper's with 20 lasso fits", cli("train", "stage", data, *light, "-o", theirs))


def explain_and_evaluate(data, folder):
    origin, stage, page = folder / "origin", folder / "stage", folder / "report.html"
    compare(
        "The genes behind each origin",
        cli("predict", origin, data, "-o", folder / "calls.csv", "--genes", folder / "genes.csv"),
        python("rn.models.load(a[2]).explain(rn.io.read(a[1]))", data, origin),
        r("explain_calls(a[1], model = a[2])", data, origin),
    )
    compare(
        "Evaluate stage, five folds, with its report",
        cli("evaluate", "stage", data, "--repeats", "1", "-o", folder),
        python(
            f"x = rn.io.read(a[1]); rn.tl.evaluate(x, rn.models.StageClassifier(), '{LABELS['stage']}', repeats=1); "
            "rn.report.evaluation(x, a[2])", data, folder,
        ),
        r("write_report(evaluate_model(a[1], 'stage', repeats = 1), a[2])", data, folder),
        peer=script("evaluate", data, "stage", ""),
    )  # fmt: skip
    tenth = folder / "tenth.h5ad"
    process(*cli("train", "stage", data, "--store-patients", "-o", stage), **ENVIRONMENT)
    anndata.read_h5ad(data)[::10].copy().write_h5ad(tenth)
    compare(
        "Report a tenth of the samples, with dendrograms",
        cli("predict", stage, tenth, "-o", folder / "calls.csv", "--report", page),
        python("rn.report.cohort(rn.io.read(a[1]), rn.models.load(a[2]), a[3])", tenth, stage, page),
        r("write_report(a[1], a[3], model = a[2])", tenth, stage, page),
    )


def tools_in_r(adata, folder):
    """From a matrix in R's memory, on 2,000 genes."""
    panel = rn.pp.log2(adata, copy=True)
    panel = panel[panel.obs["vital_status"].notna(), np.argsort(-panel.X[::3].var(axis=0))[:2000]]
    panel.X.astype(float).tofile(folder / "panel")
    panel.obs["vital_status"].to_csv(folder / "labels", index=False, header=False)
    load = "y <- readLines(a[2]); m <- matrix(readBin(a[1], 'double', 2000 * length(y)), 2000); "
    load += "colnames(m) <- paste0('s', seq_along(y)); tenth <- m[, seq(1, ncol(m), 10)];"
    in_glmnet = "for (i in 1:100) { k <- sample(ncol(m), 0.8 * ncol(m)); "
    in_glmnet += "glmnet::cv.glmnet(t(m[, k]), y[k], family = 'binomial') }"
    for name, (ours, theirs) in {
        "Stability lasso, 100 fits": ("stability_lasso(m, y, n_subsamples = 2, n_fits = 50)", in_glmnet),
        "Bootstrap a tenth of the samples": (
            "bootstrap_cluster(tenth)",
            "pvclust::pvclust(tenth, 'ward.D2', 'euclidean', quiet = TRUE)",
        ),
    }.items():
        ours, theirs = (r(load + code, folder / "panel", folder / "labels") for code in (ours, theirs))
        compare(name, None, None, ours, peer=theirs)


def convert(adata, folder):
    table, clinical, output = folder / "counts.tsv", folder / "clinical.csv", folder / "out.h5ad"
    with table.open("wb") as file:
        write_tsv(adata.to_df().T.rename_axis("gene").reset_index(), file)
    adata.obs.rename_axis("sample").to_csv(clinical)
    in_pandas = (
        "import anndata, pandas as pd; x = pd.read_csv(a[1], sep='\\t', index_col=0).T; "
        "anndata.AnnData(x, pd.read_csv(a[2], index_col=0).loc[x.index]).write_h5ad(a[3])"
    )
    compare(
        "Read a TSV and its labels; but for R, write h5ad",
        cli("convert", table, "--unit", "counts", "--clinical", clinical, "-o", output),
        python("rn.io.write(rn.io.read(a[1], 'counts', a[2]), a[3])", table, clinical, output),
        r("read_expression(a[1], 'counts', a[2])", table, clinical),
        peer=python(in_pandas, table, clinical, output),
    )


def fetch(n_files, folder):
    """From the tests' loopback stand-in, whose invented files have 804 genes. The peer is TCGAbiolinks."""
    cases = {
        f"TCGA-AA-{at:04d}": {
            "diagnoses": [diagnosis("Stage I")],
            "files": [sample(f"TCGA-AA-{at:04d}-01A-11R-A100-07")],
        }
        for at in range(n_files)
    }
    with StandIn({"TCGA-KIRP": cases}) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = ["fetch", "TCGA-KIRP", "--url", server.url, "-o", folder / "out.h5ad", "--cache"]
        compare(
            "Fetch as many small files",
            cli(*command, folder / "first"),
            python("rn.io.fetch_tcga('TCGA-KIRP', url=a[1], cache=a[2])", server.url, folder / "second"),
            r("fetch_tcga('TCGA-KIRP', url = a[1], cache = a[2])", server.url, folder / "third"),
            peer=cli(*command, folder / "fourth", "--backend", "r"),
        )
        server.shutdown()


def every_job(size):
    with TemporaryDirectory() as scratch:
        adata, folder = sized(size), Path(scratch)
        adata.write_h5ad(data := folder / "data.h5ad")
        train_and_predict(data, folder)
        explain_and_evaluate(data, folder)
        tools_in_r(adata, folder)
        convert(adata, folder)
        fetch(adata.n_obs, folder)


def small():
    every_job("small")


def usual():
    every_job("usual")


def tenfold():
    every_job("tenfold")


def one_sample():
    with TemporaryDirectory() as scratch:
        column, calls, star = Path(scratch, "sample.tsv"), Path(scratch, "calls.csv"), rn.io.read(STAR, "tpm")
        by_symbol = star.to_df().T.set_axis(star.var["gene_name"]).groupby(level=0, observed=True).sum()
        by_symbol.to_csv(column, sep="\t")
        for name, path in {"a TPM column of 59,000 symbols": column, "a STAR file": STAR}.items():
            compare(
                f"kirp-stage on {name}",
                cli("predict", "kirp-stage", path, "--unit", "tpm", "-o", calls),
                python("rn.models.load('kirp-stage').predict(rn.io.read(a[1], 'tpm'))", path),
                r("predict_stage(a[1], 'tpm')", path),
            )
    compare(
        "Describe a model",
        cli("describe", "kirp-stage"),
        python("rn.models.load('kirp-stage').describe()"),
        r("load_model('kirp-stage')"),
    )
    compare("The bundled cohort", None, python("rn.datasets.kipan()"), r("kipan()"))
    compare("renalis doctor, which loads R's packages", cli("doctor"))


def papers():
    with TemporaryDirectory() as scratch:
        files, output = [COHORTS / f"{name}.h5ad" for name in FIVE], ["--unit", "counts", "-o", Path(scratch, "model")]
        compare("COST-HDL, LUAD against LUSC", cli("train", "prognosis", *files[:2], "--label", "project", *output))
        compare("The origin recipe on five files", cli("train", "origin", *files, "--method", "paper", *output))


def ten_times_the_lungs():
    """Each copy with noise of its own. It measures time, and says nothing of accuracy."""
    adata, rng, copies = pooled("luad", "lusc"), np.random.default_rng(0), []
    for number in range(10):
        obs = adata.obs.assign(patient=f"{number}" + adata.obs["patient"].astype(str))
        noise = np.exp2(rng.standard_normal(adata.shape, np.float32) / 2)
        x = (adata.X * noise).astype(np.int32)
        copies.append(anndata.AnnData(x, obs.set_axis(f"{number}" + adata.obs_names), adata.var, adata.uns))
    return anndata.concat(copies, uns_merge="first")


def atlas():
    """The size of all TCGA, beside a tenth of it, under a cap on memory."""
    capped = ["prlimit", f"--data={ATLAS_CAP_GB * 10**9}"]
    with TemporaryDirectory() as scratch:
        data, model, calls = (Path(scratch, name) for name in ("data.h5ad", "model", "calls.csv"))
        for size, cohort in {"1,143": lambda: pooled("luad", "lusc"), "11,430": ten_times_the_lungs}.items():
            cohort().write_h5ad(data)
            for task in LABELS:
                compare(f"Train {task}, {size} samples", capped + cli("train", task, data, "-o", model))
                compare(f"Predict {task}, {size} samples", capped + cli("predict", model, data, "-o", calls))


if __name__ == "__main__":
    row("Job", "Command", "Python", "R", "Peer", "Ratio")
    run(one_sample, small, usual, tenfold, papers, atlas)
