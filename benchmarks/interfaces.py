"""Time each job through Python, the command line and R, in fresh processes, beside a scikit-learn script.

python benchmarks/interfaces.py [one_sample] [small] [usual] [tenfold] [papers]

R needs the R package installed. The scripts train one model on log values, with no calibration or checks.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import numpy as np
from common import COHORTS, FIVE, STAR, pooled, process, row, run

import renalis as rn

LABELS = {"stage": "ajcc_pathologic_stage", "prognosis": "vital_status", "origin": "project"}
CLASSES = {"stage": "StageClassifier", "prognosis": "CostHDL", "origin": "OriginClassifier"}
PEER = """
import sys, anndata, numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
adata, task, label = anndata.read_h5ad(sys.argv[1]), *sys.argv[2:]
adata = adata[(adata.obs["sample_type"] == "Primary Tumor") & adata.obs[label].notna()]
x, y = np.asarray(adata.X, np.float32), adata.obs[label].astype(str)
x = np.log2(1e6 * x / x.sum(axis=1, keepdims=True) + 1) if adata.uns["unit"] == "counts" else x
linear = LogisticRegressionCV(Cs=5, scoring="neg_log_loss", l1_ratios=[0], use_legacy_attributes=False)
model = MLPClassifier((1000, 500, 100, 100), early_stopping=True, random_state=0) if task == "prognosis" else linear
make_pipeline(StandardScaler(), model).fit(x, y.str.contains("III|IV") if task == "stage" else y)
"""


def cost(*command):
    elapsed, memory, _ = process(*command, RETICULATE_PYTHON=sys.executable, PYTHONWARNINGS="ignore")
    return f"{elapsed:.2f} s, {memory:.1f} GB"


def cli(*arguments):
    return cost(sys.executable, "-m", "renalis", *arguments)


def python(code, *arguments):
    return cost(sys.executable, "-c", f"import sys, renalis as rn; a = sys.argv; {code}", *arguments)


def r(code, *arguments):
    return cost("Rscript", "-e", f"library(renalis); a <- commandArgs(TRUE); x <- suppressMessages({code})", *arguments)


def jobs(name, adata, *, everywhere=True):
    with TemporaryDirectory() as scratch:
        data, model, calls = (Path(scratch, file) for file in ("data.h5ad", "model", "calls.csv"))
        adata.write_h5ad(data)
        del adata
        for task, label in LABELS.items():
            train = [cli("train", task, data, "-o", model, "-q")]
            predict = [cli("predict", model, data, "-o", calls, "-q")]
            if everywhere:
                train += [
                    python(f"rn.models.{CLASSES[task]}().fit(rn.io.read(a[1]))", data),
                    r(f"train_{task}(a[1])", data),
                ]
                train += [cost(sys.executable, "-c", PEER, data, task, label)]
                predict += [python("rn.models.load(a[2]).predict(rn.io.read(a[1]))", data, model)]
                predict += [r(f"predict_{task}(a[1], model = a[2])", data, model)]
            row(f"train {task}, {name}", *train)
            row(f"predict {task}, {name}", *predict)


def one_sample():
    with TemporaryDirectory() as scratch:
        column, calls, sample = Path(scratch, "sample.tsv"), Path(scratch, "calls.csv"), rn.io.read(STAR, "tpm")
        sample.to_df().T.set_axis(sample.var["gene_name"]).groupby(level=0, observed=True).sum().to_csv(
            column, sep="\t"
        )
        row("--help; import", cli("--help"), python(""), r("NULL"))
        for name, path in {"a TPM column of 59,000 symbols": column, "a STAR file": STAR}.items():
            row(
                f"kirp-stage, {name}",
                cli("predict", "kirp-stage", path, "--unit", "tpm", "-o", calls),
                python("rn.models.load('kirp-stage').predict(rn.io.read(a[1], 'tpm'))", path),
                r("predict_stage(a[1], 'tpm')", path),
            )


def small():
    jobs("658 x 2,284", rn.datasets.kipan())


def usual():
    jobs("1,143 x 60,483", pooled("luad", "lusc"))


def ten_times_the_lungs():
    """Each copy with noise of its own. It measures time, and says nothing of accuracy."""
    adata, rng, copies = pooled("luad", "lusc"), np.random.default_rng(0), []
    for number in range(10):
        obs = adata.obs.assign(patient=f"{number}" + adata.obs["patient"].astype(str)).set_axis(
            f"{number}" + adata.obs_names
        )
        noise = np.exp2(rng.standard_normal(adata.shape, np.float32) / 2)
        copies.append(anndata.AnnData((adata.X * noise).astype(np.int32), obs, adata.var, adata.uns))
    return anndata.concat(copies, uns_merge="first")


def tenfold():
    jobs("11,430 x 60,483", ten_times_the_lungs(), everywhere=False)


def papers():
    with TemporaryDirectory() as scratch:
        files, output = [COHORTS / f"{name}.h5ad" for name in FIVE], ["--unit", "counts", "-o", Path(scratch, "model")]
        row("train prognosis, LUAD against LUSC", cli("train", "prognosis", *files[:2], "--label", "project", *output))
        row("train origin --method paper, 2,258 x 60,483", cli("train", "origin", *files, "--method", "paper", *output))


if __name__ == "__main__":
    row("Job", "Command", "Python", "R", "scikit-learn")
    run(one_sample, small, usual, tenfold, papers)
