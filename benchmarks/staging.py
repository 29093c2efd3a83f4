"""Time the staging methods beside R on real data, and check that both give the same results.

python benchmarks/staging.py [bootstrap] [lasso] [wilcoxon] [recipe] [demo]
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from anndata import AnnData
from common import cohort, luad_320, process, row, run, seconds
from scipy.stats import mannwhitneyu

import renalis as rn
from renalis._core.folds import stratified_folds


def in_r(work, *matrices):
    with TemporaryDirectory() as scratch:
        paths = [Path(scratch, str(number)) for number in range(len(matrices))]
        for path, matrix in zip(paths, matrices, strict=True):
            np.savetxt(path, matrix)
        output = subprocess.check_output(["Rscript", Path(__file__).with_name("peers.R"), work, *paths], text=True)
    elapsed, *result = map(float, output.replace("NA", "nan").split())
    return elapsed, np.array(result)


def ranked_luad():
    """Logged tumours and normals, with the expressed genes sorted by their early-late p."""
    adata = luad_320()
    rn.pp.log2(adata)
    rn.pp.filter_low_expression(adata)
    rn.tl.wilcoxon(adata, "stage_group", mask_var="expressed")
    return adata[:, adata.var["wilcoxon_p"].dropna().sort_values().index].copy()


def bootstrap():
    adata = ranked_luad()
    for samples, genes in [(31, 18), (100, 1000)]:
        part = AnnData(adata.X[:samples, :genes].copy())
        ours = seconds(lambda part=part: rn.tl.bootstrap_cluster(part), 5)
        theirs, frequencies = in_r("bootstrap", part.X)
        gap = np.abs(part.uns["bootstrap_cluster"]["counts"].mean(axis=1) / 1000 - frequencies).max()
        row(
            f"Bootstrap, {samples} x {genes}",
            theirs,
            ours,
            theirs / ours,
            f"cluster frequencies within {gap:.3f}",
        )


def lasso(fits_in_r=30):
    adata = ranked_luad()[:207, :1624].copy()
    rn.tl.cv_lasso(adata, "stage_group")
    ours = seconds(lambda: rn.tl.stability_lasso(adata, "stage_group"))
    uncut = seconds(lambda: rn.tl.stability_lasso(adata, "stage_group", full_paths=True, key_added="full"))
    changed = (adata.var["lasso_frequency"] != adata.var["full_frequency"]).sum()

    part, rng = adata[:166].copy(), np.random.default_rng(0)
    codes = part.obs["stage_group"].cat.codes.to_numpy()
    repeats = [stratified_folds(codes, 10, rng) for _ in range(fits_in_r)]
    theirs, lambdas = in_r("lasso", part.X, [codes, *repeats])
    theirs *= 1000 / fits_in_r
    same = 0
    for folds, expected in zip(repeats, lambdas, strict=True):
        part.obs["fold"] = folds
        rn.tl.cv_lasso(part, "stage_group", folds="fold")
        same += np.isclose(part.uns["cv_lasso"]["lambda_min"], expected)
    row(
        f"1,000 lasso fits, 166 x 1,624 (R scaled from {fits_in_r})",
        theirs,
        ours,
        theirs / ours,
        f"same lambda.min in {same} of {fits_in_r}",
    )
    row("The same with full paths", theirs, uncut, theirs / uncut, f"{changed} genes change frequency")


def wilcoxon(genes_in_r=400):
    whole = ranked_luad()
    whole.obs["group"] = whole.obs["stage_group"].astype(object).fillna("normal")
    adata = whole[:, :6687].copy()
    codes = adata.obs["group"].astype("category").cat.codes.to_numpy()
    ours = seconds(lambda: rn.tl.wilcoxon_intervals(adata, "group"), 3)
    theirs, limits = in_r("intervals", adata.X[:, :genes_in_r], codes)
    theirs *= adata.n_vars / genes_in_r
    found = adata.varm["intervals"].to_numpy()[:genes_in_r].reshape(-1, 3, 2).swapaxes(0, 1).ravel()
    row(
        f"Intervals, 6,687 genes x 3 groups (R scaled from {genes_in_r})",
        theirs,
        ours,
        theirs / ours,
        f"limits within {np.nanmax(np.abs(found - limits)):.1e}",
    )

    ours = seconds(lambda: rn.tl.wilcoxon(whole, "stage_group"), 3)
    theirs, p = in_r("tests", whole.X[:, :genes_in_r], codes)
    theirs *= whole.n_vars / genes_in_r
    gap = np.abs(whole.var["wilcoxon_p"].iloc[:genes_in_r] - p).max()
    row(
        f"Rank-sum tests, {whole.n_vars:,} genes (R scaled)",
        theirs,
        ours,
        theirs / ours,
        f"p within {gap:.0e}",
    )
    theirs = seconds(lambda: mannwhitneyu(whole.X[codes == 0], whole.X[codes == 1]), 3)
    row("The same beside scipy", theirs, ours, theirs / ours, "")


def whole_recipe(folder):
    adata = luad_320()
    model = rn.models.StageClassifier(method="paper").fit(adata)
    new = cohort("luad")
    new = new[~model.provenance_.trained_on(new) & (new.obs["sample_type"] == "Primary Tumor")][:52].copy()
    rn.report.predictions(model.predict(new), model, Path(folder, "report.html"), trees=model.dendrograms(new))
    print(model.gene_counts_)


def recipe():
    with TemporaryDirectory() as scratch:
        for state in ("first run, compiling", "compiled"):
            elapsed, memory, genes = process(
                sys.executable, __file__, "--whole-recipe", scratch, NUMBA_CACHE_DIR=scratch
            )
            row(
                f"Whole recipe, 320 x 60,483, 52 dendrograms drawn ({state})",
                "",
                elapsed,
                "",
                f"{memory:.2f} GB; {genes}",
            )


def demo():
    with TemporaryDirectory() as scratch:
        elapsed, memory, _ = process(sys.executable, "-m", "renalis", "demo", "-o", scratch, NUMBA_CACHE_DIR=scratch)
        row("renalis demo, first run", "", elapsed, "", f"{memory:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--whole-recipe"]:
        whole_recipe(sys.argv[2])
    else:
        row("Work", "Peer, s", "renalis, s", "Ratio", "Check")
        run(recipe, demo, bootstrap, lasso, wilcoxon)
