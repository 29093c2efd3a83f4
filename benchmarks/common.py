"""Clocks, real cohorts and the table that every benchmark prints."""

import os
import subprocess
import sys
import time
from pathlib import Path

import anndata
import numpy as np

COHORTS = Path(os.environ.get("RENALIS_COHORTS", Path(__file__).parents[2] / "shared/data/cohorts"))
STAR = next((COHORTS.parent / "formats/gdc_star").glob("*augmented_star*"))


def cohort(name, unit="counts"):
    adata = anndata.read_h5ad(COHORTS / f"{name}.h5ad")
    adata.uns["unit"] = unit
    return adata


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
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def process(*command, **environment):
    """Wall time, peak memory in GB and output of a fresh process, started by a small one.

    On Linux a child inherits its parent's peak, so this process cannot measure it directly.
    """
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], "
        "check=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)"
    )
    arguments = [sys.executable, "-c", watcher, *map(str, command)]
    done = subprocess.run(arguments, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True)
    *output, last = done.stdout.splitlines()
    return *map(float, last.split()), "\n".join(output)


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
