"""Time the longest waits beside their goals; or run every other timing. Keep the machine quiet.

python benchmarks/speed.py [waits] [paper] [others]
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from common import PRIMARY, pooled, process, row, run, sized
from interfaces import ENVIRONMENT, cli, ten_times_the_lungs

HEADER = ("Job", "Seconds", "CPU seconds", "Peak GB", "Load before", "Goal")


def timed(name, command, goal=""):
    load, before = os.getloadavg()[0], resource.getrusage(resource.RUSAGE_CHILDREN)
    elapsed, memory, _ = process(*command, **ENVIRONMENT)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    row(name, elapsed, cpu, memory, load, goal)
    return elapsed, cpu


def waits():
    row(*HEADER)
    with TemporaryDirectory() as scratch:
        data, some, model, calls, page = (
            Path(scratch, name) for name in ("data.h5ad", "some.h5ad", "model", "calls.csv", "report.html")
        )
        adata = sized("tenfold")
        adata.write_h5ad(data)
        adata[adata.obs["sample_type"] == PRIMARY][::8].copy().write_h5ad(some)
        del adata
        timed("Train stage, 2,258 samples", cli("train", "stage", data, "--store-patients", "-o", model))
        timed("Predict stage, 2,258 samples", cli("predict", model, data, "-o", calls))
        evaluate = cli("evaluate", "stage", data, "--repeats", "1", "-o", Path(scratch, "evaluation"))
        timed("Evaluate stage, 2,258 samples, five folds", evaluate, "15 s")
        report = cli("predict", model, some, "-o", calls, "--report", page)
        process(*report)  # compiles the kernels if need be
        drawn = page.read_text(encoding="utf-8").count("data:image/svg+xml")
        timed(f"A report with {drawn} dendrograms", report, "8 s for 200")

        pooled("luad", "lusc").write_h5ad(data)
        once = timed("Train stage, 1,143 samples", cli("train", "stage", data, "-o", model))
        ten_times_the_lungs().write_h5ad(data)
        tenfold = timed("Train stage, 11,430 samples", cli("train", "stage", data, "-o", model))
        row("The second over the first", tenfold[0] / once[0], tenfold[1] / once[1], "", "", "11 times")


def paper():
    row(*HEADER)
    with TemporaryDirectory() as scratch:
        sized("tenfold").write_h5ad(data := Path(scratch, "data.h5ad"))
        train = cli("train", "stage", data, "--method", "paper", "-o", Path(scratch, "model"))
        timed("Train stage by the paper's whole recipe, 2,258 samples", train, "600 s")


def others():
    for name in ("start_up", "tools", "interfaces", "learners", "staging", "reading", "survival", "ready_models"):
        print(f"\n# {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)


if __name__ == "__main__":
    run(waits, paper, others)
