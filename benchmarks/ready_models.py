"""Time the ready models in fresh processes, from a table of real outside kidney samples. No peer does these jobs.

python benchmarks/ready_models.py
"""

import os
import sys
from tempfile import TemporaryDirectory

import anndata
import numpy as np
from common import COHORTS, process, row

RENALIS = [sys.executable, "-m", "renalis"]
PYTHON = "import sys, renalis as rn; rn.report.profile(rn.io.read(sys.argv[1], 'tpm'), 'out')"
R = "renalis::profile_tumours(commandArgs(TRUE)[1], unit = 'tpm', report = 'out') |> invisible()"

if __name__ == "__main__":
    kidneys = anndata.read_h5ad(COHORTS.parent / "other_labs/kidney_miao.h5ad").to_df()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"RENALIS_CACHE": folder, "RETICULATE_PYTHON": sys.executable}
        build = (
            "import renalis as rn; [rn.models.load(name) for name in ('kirc-stage', 'kirp-stage', 'kidney-survival')]"
        )
        row("Building the three kidney models", "", *process(sys.executable, "-c", build)[:2])
        for n in (1, 1000):
            kidneys.iloc[np.arange(1, n + 1) % len(kidneys)].reset_index(drop=True).T.add_prefix("S").round(3).to_csv(
                "x.csv"
            )
            jobs = {
                "predict pan-cancer-origin": [
                    *RENALIS,
                    "predict",
                    "pan-cancer-origin",
                    "x.csv",
                    "--unit",
                    "tpm",
                    "-o",
                    "o.csv",
                ],
                "profile": [*RENALIS, "profile", "x.csv", "--unit", "tpm", "-o", "out"],
                "The same in Python": [sys.executable, "-c", PYTHON, "x.csv"],
                "The same in R": ["Rscript", "-e", R, "x.csv"],
            }
            for name, command in jobs.items():
                row(name, n, *sorted(process(*command)[:2] for _ in range(3))[1])
        row("demo", "", *process(*RENALIS, "demo")[:2])
