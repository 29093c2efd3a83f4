"""Time the Cox lasso beside its peers, and the default survival model at two sizes.

pip install scikit-survival
python benchmarks/survival.py [lasso] [model]

Times are CPU seconds, so set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: waiting BLAS threads would count.
"""

import sys
import time
import warnings

import anndata
import numpy as np
import pandas as pd
from common import pooled, process, row, run
from survival_peers import cv_glmnet

import renalis as rn
from renalis._core.folds import stratified_folds
from renalis._util.messages import quiet


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def coxnet(x, days, event, folds):
    """Its own path on all rows and then on each fold, without scoring them."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    z, y = (x - x.mean(axis=0)) / x.std(axis=0), Surv.from_arrays(event, days)
    with warnings.catch_warnings(action="ignore"):
        alphas = CoxnetSurvivalAnalysis(l1_ratio=1).fit(z, y).alphas_
        for fold in np.unique(folds):
            CoxnetSurvivalAnalysis(l1_ratio=1, alphas=alphas).fit(z[folds != fold], y[folds != fold])


def lasso():
    """A hundred penalties on the same ten folds; medians of three turns each."""
    adata = rn.datasets.kipan("TCGA-KIRC")
    adata = adata[adata.obs["survival_days"] > 0].copy()
    days, event = adata.obs["survival_days"].to_numpy(), (adata.obs["vital_status"] == "Dead").to_numpy()
    adata.obs["fold"] = folds = stratified_folds(event, 10, np.random.default_rng(0))
    data = (adata.X.astype(float), days, event, folds)

    def ours():
        rn.tl.cv_lasso(adata, "vital_status", family="cox", folds="fold", n_jobs=1)

    ours()
    turns = [[cpu_seconds(ours), cv_glmnet(*data)[0], cpu_seconds(lambda: coxnet(*data))] for _ in range(3)]
    own, *peers = np.median(turns, axis=0)
    row("Peer", "Peer, s", "renalis, s", "Ratio")
    for name, theirs in zip(("cv.glmnet", "Coxnet"), peers, strict=True):
        row(f"{name}, {adata.n_obs} x {adata.n_vars:,}", theirs, own, theirs / own)


def lungs(copies):
    """LUAD and LUSC. A further copy has other ids, and each gene of each sample moved by about half."""
    adata, rng = pooled("luad", "lusc"), np.random.default_rng(0)
    x = np.tile(adata.X, (copies, 1))
    for start in range(adata.n_obs, len(x), 127):
        block = x[start : start + 127]
        block[:] = block * np.exp(0.5 * rng.standard_normal(block.shape, np.float32))
    obs = pd.concat([adata.obs.assign(patient=f"{at}" + adata.obs["patient"].astype(str)) for at in range(copies)])
    return anndata.AnnData(x, obs.set_axis(np.arange(len(x)).astype(str)), adata.var, adata.uns)


def fit_once(copies):
    adata = lungs(copies)
    with quiet():
        start = time.perf_counter()
        seconds = cpu_seconds(lambda: rn.models.SurvivalModel().fit(adata))
    print(adata.n_obs, seconds, time.perf_counter() - start, adata.X.nbytes / 1e9)


def model():
    """A first fit in a fresh process. The peak includes the counts themselves, and reading them."""
    row("Samples x 60,483", "CPU, s", "Wall, s", "Peak, GB", "Of which counts, GB")
    for copies in (1, 10):
        _, peak, output = process(sys.executable, __file__, "--fit", copies)
        samples, seconds, wall, counts = map(float, output.split())
        row(f"{samples:,.0f}", seconds, wall, peak, counts)


if __name__ == "__main__":
    fit_once(int(sys.argv[2])) if "--fit" in sys.argv else run(lasso, model)
