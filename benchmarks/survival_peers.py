"""The peers of the survival benchmarks, and the cohorts with their ages."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import COHORTS, cohort, part

import renalis as rn

FILES = {"LIHC": "lihc_chol", "LUAD": "luad", "LUSC": "lusc", "PAAD": "paad", "SKCM": "skcm"}


def patients(name, end_point="OS"):
    """A TCGA project with ``age``. The kidney's are the bundled ones; the others can take another end point."""
    if name not in FILES:
        return rn.datasets.kipan(f"TCGA-{name}")
    adata = part(cohort(FILES[name]), name)
    clinical = pd.read_csv(COHORTS / "outcomes.tsv", sep="\t", index_col=0).reindex(adata.obs["patient"])
    adata.obs["age"] = clinical["age_at_initial_pathologic_diagnosis"].to_numpy()
    if end_point != "OS":
        adata.obs["vital_status"], adata.obs["survival_days"] = clinical[[end_point, f"{end_point}.time"]].T.to_numpy()
    return adata


def cv_glmnet(x, days, event, folds, alpha=1, n_unpenalised=0):
    """Its CPU seconds and each row's risk. The last columns are unpenalised, and rows of fold -1 are only predicted."""
    with TemporaryDirectory() as folder:
        np.ascontiguousarray(x, float).tofile(Path(folder, "x"))
        pd.DataFrame({"days": days, "event": event.astype(int), "fold": folds}).to_csv(Path(folder, "rows.csv"))
        command = ["Rscript", Path(__file__).with_name("cox_peer.R"), folder, str(alpha), str(n_unpenalised)]
        seconds, *risk = map(float, subprocess.check_output(command).split())
    return seconds, np.array(risk)
