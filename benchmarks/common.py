"""Clocks, real cohorts and the table that every benchmark prints.

Confined to one core, as by `taskset -c 0`, the clocks count CPU seconds, which other work hardly inflates.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import anndata
import numpy as np
import pyarrow.csv

COHORTS = Path(os.environ.get("RENALIS_COHORTS", Path(__file__).parents[2] / "shared/data/cohorts"))
STAR = next((COHORTS.parent / "formats/gdc_star").glob("*augmented_star*"))
PRIMARY, NORMAL = "Primary Tumor", "Solid Tissue Normal"
FIVE = ("luad", "lusc", "lihc_chol", "paad", "skcm")
SIZES = {"small": (100, 2000), "usual": (226, None), "tenfold": (2258, None)}
ONE_CORE = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1
clock, TIMER = (time.process_time, signal.ITIMER_PROF) if ONE_CORE else (time.perf_counter, signal.ITIMER_REAL)
_WATCHER = f"""
import resource, signal, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:], preexec_fn=lambda: signal.setitimer({TIMER}, float(sys.argv[1])))
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime if {ONE_CORE} else time.perf_counter() - start, used.ru_maxrss / 1e6)
sys.exit(124 if -code in (signal.SIGPROF, signal.SIGALRM) else code)
"""


def cohort(name):
    adata = anndata.read_h5ad(COHORTS / f"{name}.h5ad")
    adata.uns["unit"] = "log2_normalized_counts" if name in ("kipan", "paired_five") else "counts"
    return adata


def pooled(*names):
    return anndata.concat([cohort(name) for name in names], uns_merge="first")


def sized(size):
    """Real samples of the five cohorts in one of `SIZES`, each part of the next. The small one has a panel of genes."""
    adata, (n_samples, n_genes) = pooled(*FIVE), SIZES[size]
    rng, well_expressed = np.random.default_rng(1), np.argsort(-adata.X[::9].mean(axis=0))[:15_000]
    samples = np.sort(rng.permutation(adata.n_obs)[:n_samples])
    genes = np.sort(rng.permutation(well_expressed)[:n_genes]) if n_genes else slice(None)
    return adata[samples, genes].copy()


def part(adata, *projects, kind=None):
    """The samples of these TCGA projects, or all, and of this sample type, or all."""
    kept = adata.obs["project"].isin([f"TCGA-{name}" for name in projects]) | (not projects)
    return adata[kept & ((adata.obs["sample_type"] == kind) | (kind is None))].copy()


def gtex_kidneys():
    import renalis as rn

    adata = rn.io.read(COHORTS.parent / "formats/matrices/kidney-rsem-count-gtex.txt.gz", "counts")
    adata.obs = adata.obs.assign(project="TCGA-KIRC", sample_type=NORMAL)
    return adata


def with_real_lengths(counts, unit):
    """Counts as TPM or FPKM by GENCODE's lengths, which the result does not carry, as a user's file would not."""
    import renalis as rn
    from renalis._data.genes import match_genes

    real = anndata.read_h5ad(COHORTS / "luad.h5ad", backed="r").var
    lengths = match_genes(real, counts.var_names).map(real["length"]).dropna()
    converted = counts[:, lengths.index].copy()
    converted.var["length"] = lengths
    rn.pp.convert_unit(converted, unit)
    del converted.var["length"]
    return converted


def luad_320():
    """The size of the staging paper's cohort: 288 staged tumours and 32 normals, on all genes."""
    import renalis as rn

    adata = cohort("luad")
    rn.pp.stage_labels(adata)
    tumours = np.flatnonzero(adata.obs["stage_group"].notna())[:288]
    normals = np.flatnonzero(adata.obs["sample_type"] == "Solid Tissue Normal")[:32]
    return adata[np.concatenate([tumours, normals])].copy()


def seconds(work, repeats=1):
    """Median time of `work`."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return float(np.median(times))


def process(*command, limit=None, **environment):
    """Time, peak memory in GB and output of a fresh process, started by a small one; None past the `limit`.

    On Linux a child inherits its parent's peak, so this process cannot measure it directly.
    """
    arguments = [sys.executable, "-c", _WATCHER, str(limit or 0), *map(str, command)]
    done = subprocess.run(arguments, env=os.environ | environment, stdout=subprocess.PIPE, text=True)
    if done.returncode == 124:
        return None
    done.check_returncode()
    *output, last = done.stdout.splitlines()
    return *map(float, last.split()), "\n".join(output)


def patience(ours):
    """How long a peer may run: enough to show whether it takes twice as long."""
    return max(3, 2.2 * ours)


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def report(name, adata):
    """The figures of `tl.evaluate`: AUROC with its interval, accuracy, balanced accuracy and macro F1."""
    result = adata.uns["evaluate"]
    for predictor, figures in result["comparison"].iterrows():
        interval = f"{figures['auroc']:.3f} ({figures['auroc_lower']:.2f} to {figures['auroc_upper']:.2f})"
        row(
            name, predictor, interval, *(f"{figures[key]:.3f}" for key in ("accuracy", "balanced_accuracy", "macro_f1"))
        )
    for part in (result["calibration"], result["status"], result["ok"], result["per_class"]["coverage"].to_dict()):
        print("   ", {key: round(value, 3) for key, value in part.items()})


def write_tsv(frame, file):
    """Quickly, to a binary file."""
    file.write("\t".join(frame.columns).encode() + b"\n")
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame, preserve_index=False), file, options)


def run(*benchmarks):
    """Those named on the command line, or else all."""
    for benchmark in benchmarks:
        if benchmark.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"\n## {benchmark.__name__}", flush=True)
            benchmark()
