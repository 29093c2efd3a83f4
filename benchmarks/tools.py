"""Time every function of pp, tl, models, pl and report within a Python session, beside its fastest peer. Linux only.

pip install fast-select; apt-get install r-bioc-org.hs.eg.db
python benchmarks/tools.py [small] [usual] [tenfold] [the start of a row's name ...]
"""

import multiprocessing
import os
import re
import signal
import sys
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import tool_peers as peers
import torch  # noqa: F401  as in a session that has trained before
from common import SIZES, TIMER, patience, row, seconds, sized
from start_up import use_every_kernel

import renalis as rn
from renalis._util.messages import quiet

STAGE = "ajcc_pathologic_stage"
SURVIVAL_PLOTS = {"auc_over_time", "hazard_ratios", "panel_sizes", "survival_curves"}
FEW_FITS = {"n_subsamples": 2, "n_fits": 5}


def inputs(size):
    """Counts; their logarithms; the 2,000 and 30 most variable genes; and a tenth of the samples."""
    counts = sized(size)
    rn.pp.stage_labels(counts)
    rn.pp.split(counts, "stage_group")
    logged = rn.pp.log2(counts, copy=True)
    variable = np.argsort(-logged.X[::3].var(axis=0))
    panel, signature = (logged[:, np.sort(variable[:count])].copy() for count in (2000, 30))
    main = panel[panel.obs["project"].isin(["TCGA-LUAD", "TCGA-LUSC", "TCGA-LIHC"])].copy()
    return SimpleNamespace(
        counts=counts, logged=logged, panel=panel, signature=signature, main=main, tenth=panel[::10].copy()
    )


def call(function, adata, *arguments, after=(), **options):
    """A set-up that runs the steps `after` which `function` comes, and returns the work to time."""

    def set_up():
        for step in after:
            step(adata)
        return partial(function, adata, *arguments, **options)

    return set_up


def with_model(kind, adata, use, **settings):
    return lambda: partial(use, kind(**settings).fit(adata))


def fit(estimator, adata, label):
    return lambda: partial(estimator.fit, *peers.labelled(adata, label))


def general_tools(data):
    pp, tl, counts, logged, panel = rn.pp, rn.tl, data.counts, data.logged, data.panel
    return {
        "pp.log2": (call(pp.log2, counts, key_added="new"), {"scanpy": partial(peers.scanpy_log, counts)}),
        "pp.convert_unit": (
            call(pp.convert_unit, counts, "tpm", key_added="new"),
            {"numpy": partial(peers.numpy_tpm, counts)},
        ),
        "pp.filter_low_expression": (
            call(pp.filter_low_expression, logged),
            {"numpy": partial(peers.numpy_filter, logged)},
        ),
        "pp.identify_genes": (
            call(pp.identify_genes, counts),
            {"AnnotationDbi": partial(peers.annotation_dbi, counts)},
        ),
        "pp.stage_labels": (call(pp.stage_labels, counts), {}),
        "pp.horizon_label": (call(pp.horizon_label, counts, 3), {}),
        "pp.split": (call(pp.split, counts, "stage_group"), {}),
        "tl.wilcoxon": (
            call(tl.wilcoxon, logged, "stage_group"),
            {"scipy": partial(peers.scipy_wilcoxon, logged), "scanpy": partial(peers.scanpy_wilcoxon, logged)},
        ),
        "tl.wilcoxon_intervals, panel": (
            call(tl.wilcoxon_intervals, panel, "stage_group"),
            {"R": partial(peers.r_intervals, panel)},
        ),
        "tl.mds": (
            call(tl.mds, logged),
            {f"scikit-learn {name}": partial(peers.pca, logged, name) for name in ("arpack", "randomized")},
        ),
        "tl.cv_lasso, 2 classes, panel": (
            call(tl.cv_lasso, panel, "stage_group"),
            {"glmnet": partial(peers.glmnet, panel, "stage_group")},
        ),
        "tl.cv_lasso, 3 cancers, panel": (
            call(tl.cv_lasso, data.main, "project"),
            {"glmnet": partial(peers.glmnet, data.main, "project")},
        ),
        "tl.cv_lasso, 4 stages, panel": (
            call(tl.cv_lasso, panel, "stage_number"),
            {"glmnet": partial(peers.glmnet, panel, "stage_number")},
        ),
        "tl.stability_lasso, 10 fits, panel": (
            call(tl.stability_lasso, panel, "stage_group", **FEW_FITS),
            {"glmnet": partial(peers.glmnet, panel, "stage_group", 10, 0.8)},
        ),
        "tl.bootstrap_cluster, a tenth, panel": (
            call(tl.bootstrap_cluster, data.tenth),
            {"pvclust": partial(peers.pvclust, data.tenth)},
        ),
        "tl.pick_clusters": (call(tl.pick_clusters, data.tenth, after=[partial(tl.bootstrap_cluster, n_boot=10)]), {}),
        "tl.relief, panel": (call(tl.relief, panel, "project"), {"fast-select": partial(peers.fast_select, panel)}),
    }


def papers_steps(data):
    tl, logged, panel, signature = rn.tl, data.logged, data.panel, data.signature
    training, validation = (signature[signature.obs["split"] == side].copy() for side in ("train", "validation"))
    four_stages = partial(peers.scipy_wilcoxon, logged, "stage_number", [(0, 1), (2, 3)])
    return {
        "tl.stage_genes": (call(tl.stage_genes, logged), {"scipy": partial(peers.scipy_stage_tests, logged)}),
        "tl.substage_genes": (call(tl.substage_genes, logged), {"scipy": four_stages}),
        "tl.stage_panel, 10 fits, panel": (call(tl.stage_panel, panel, **FEW_FITS), {}),
        "tl.panel_overlap, 2 sets, panel": (
            call(tl.panel_overlap, panel, n_splits=2, after=[partial(tl.stage_panel, **FEW_FITS)]),
            {},
        ),
        "tl.search_networks, 100, 30 genes": (
            call(tl.search_networks, signature, networks=100, mask_var=None),
            {"scikit-learn": partial(peers.networks, signature, 100)},
        ),
        "tl.compare_classifiers, 30 genes": (
            call(tl.compare_classifiers, training, validation, networks=4, n_settings=2, folds=3, mask_var=None),
            {},
        ),
        "tl.nearest_stage, panel": (call(tl.nearest_stage, panel, panel, "stage_group", after=[tl.substage_genes]), {}),
        "tl.stage_neighbours, panel": (
            call(tl.stage_neighbours, panel, panel, panel.obs_names[0], half="early", after=[tl.substage_genes]),
            {},
        ),
        "tl.degs": (call(tl.degs, logged), {"scipy": partial(peers.scipy_degs, logged)}),
        "tl.origin_panel": (call(tl.origin_panel, logged), {}),
        "tl.compare_origin, 2 folds, panel": (call(tl.compare_origin, panel, folds=2), {}),
        "tl.compare_prognosis, 2 folds, panel": (
            call(tl.compare_prognosis, panel, rn.models.CostHDL(), "vital_status", folds=2),
            {},
        ),
        "tl.feature_maps, panel": (with_model(rn.models.CostHDL, panel, partial(tl.feature_maps, panel)), {}),
    }


def draw_all(adata, model, network):
    arguments = {"intervals": [adata, adata.var_names[:10]], "volcano": [adata, "TCGA-LUAD"], "loss_curves": [network]}
    arguments["gene_contributions"] = [model.class_genes()]
    for name in sorted(set(rn.pl.__all__) - SURVIVAL_PLOTS):
        getattr(rn.pl, name)(*arguments.get(name, [adata])).figure.canvas.draw()
        plt.close()


def plots(signature):
    model, network = rn.models.StageClassifier().fit(signature), rn.models.CostHDL(epochs=2).fit(signature)
    for tool in (
        rn.tl.mds,
        rn.tl.origin_panel,
        partial(rn.tl.stage_panel, **FEW_FITS),
        partial(rn.tl.bootstrap_cluster, n_boot=1),
    ):
        tool(signature)
    rn.tl.panel_overlap(signature, n_splits=2)
    rn.tl.cv_lasso(signature, "stage_group")
    rn.tl.feature_maps(signature, network)
    rn.tl.evaluate(signature, model, STAGE, repeats=1)
    return partial(draw_all, signature, model, network)


def models_and_reports(data, scratch):
    models, counts, panel, signature = rn.models, data.counts, data.panel, data.signature
    with_stage_model = partial(with_model, models.StageClassifier, counts)
    evaluated = partial(rn.tl.evaluate, model=models.StageClassifier(), label=STAGE)
    return {
        "models.ReliefF, panel": (
            fit(models.ReliefF(), panel, "project"),
            {"fast-select": partial(peers.fast_select, panel)},
        ),
        "models.ReliefFkRFw, panel": (
            fit(models.ReliefFkRFw(), panel, "project"),
            {"scikit-learn": partial(peers.forest, panel)},
        ),
        "models.NetworkClassifier, 30 genes": (
            fit(models.NetworkClassifier(), signature, "stage_group"),
            {"scikit-learn": partial(peers.network, signature)},
        ),
        "tl.annotate": (with_stage_model(partial(rn.tl.annotate, counts)), {}),
        "tl.stage_unstaged": (with_stage_model(partial(rn.tl.stage_unstaged, counts)), {}),
        "report.patient": (
            with_stage_model(lambda model: rn.report.patient(counts[:1], model, scratch / "one.html")),
            {},
        ),
        "report.evaluation": (call(rn.report.evaluation, panel, scratch, after=[evaluated]), {}),
        "pl, all but a survival model's": (partial(plots, signature), {}),
    }


def resident(measure):
    return int(re.search(rf"{measure}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def report_times(set_up, pipe, limit):
    os.setpgrp()
    work = set_up()
    spent, before = 0, resident("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    signal.setitimer(TIMER, limit or 0)
    # Quick work is repeated, as its first run also loads code.
    for _ in range(5):
        elapsed = seconds(work)
        signal.setitimer(TIMER, 0)
        pipe.send((elapsed, resident("VmHWM") - before))
        if (spent := spent + elapsed) > 1.5:
            break
    pipe.send(None)


def measure(set_up, limit=None):
    """The shortest time, and the memory added at the peak, in a process of its own; None past the `limit`."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report_times, args=(set_up, theirs, limit))
    child.start()
    theirs.close()
    try:
        runs = list(iter(ours.recv, None))
    except EOFError:
        child.join()
        if -child.exitcode in (signal.SIGPROF, signal.SIGALRM):
            return None
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)  # with any workers that it keeps
    # The first run also had a coarser CPU clock, if its timer was set.
    return min(elapsed for elapsed, _ in runs[1:] or runs), runs[0][1]


def compare(name, set_up, rivals):
    ours, memory = measure(set_up)
    times = {rival: measure(their_set_up, patience(ours)) for rival, their_set_up in rivals.items()}
    finished = {rival: result[0] for rival, result in times.items() if result}
    if finished:
        fastest = min(finished, key=finished.get)
        row(name, ours, f"{memory:.2f}", fastest, finished[fastest], finished[fastest] / ours)
    else:
        stopped = [f"over {patience(ours):.3g}", f"over {patience(ours) / ours:.3g}"] if rivals else ["", ""]
        row(name, ours, f"{memory:.2f}", ", ".join(rivals), *stopped)


def main():
    wanted = tuple(word for word in sys.argv[1:] if word not in SIZES)
    row("Function", "Seconds", "Added GB", "Peer", "Its seconds", "Ratio")
    use_every_kernel()
    for size in [size for size in SIZES if size in sys.argv] or SIZES:
        data = inputs(size)
        print(f"\n## {size}: {data.counts.n_obs:,} x {data.counts.n_vars:,}", flush=True)
        with TemporaryDirectory() as scratch:
            for name, work in (
                general_tools(data) | papers_steps(data) | models_and_reports(data, Path(scratch))
            ).items():
                if name.startswith(wanted or ""):
                    compare(name, *work)


if __name__ == "__main__":
    plt.switch_backend("agg")
    with quiet(), warnings.catch_warnings(action="ignore"):
        main()
