"""Each paper's vignette on its GDC path, against the stand-in. CI runs them all on the bundled data."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

VIGNETTES = Path(__file__).parents[1] / "vignettes"
COHORTS = {
    "staging": (["TCGA-KIRP"], 60, "its recipe here"),
    "prognosis": (["TCGA-KIRC", "TCGA-KIRP", "TCGA-KICH", "TARGET-WT"], 18, "icd_10_code"),
    "survival": (["TCGA-KIRC", "TCGA-KIRP"], 45, "coefficient_adjusted"),
    "origin": ([f"TCGA-{name}" for name in ("KIRC", "KIRP", "LUAD", "LUSC", "LIHC", "PAAD")], 15, "TCGA-PAAD"),
}
# Runs a vignette with fewer repeats and a smaller network, and saves each figure where it would be shown.
SCRIPT = """
import itertools, runpy, sys
from functools import partial
import matplotlib.pyplot as plt
import renalis as rn
rn.tl.stage_panel = partial(rn.tl.stage_panel, n_subsamples=3, n_fits=2)
rn.tl.compare_classifiers = partial(rn.tl.compare_classifiers, networks=2, n_settings=1, folds=2)
rn.tl.compare_origin = partial(rn.tl.compare_origin, folds=2, n_trees=20)
rn.models.CostHDL = partial(rn.models.CostHDL, hidden=(48, 24, 8), head=16)
numbers = itertools.count()
plt.show = lambda: (plt.savefig(f"{next(numbers)}.png"), plt.close())
runpy.run_path(sys.argv[1])
"""


@pytest.mark.parametrize("name", COHORTS)
def test_a_papers_cohort_runs_from_fetch_to_its_tables(name, serve_gdc, tmp_path):
    projects, n_tumours, expected = COHORTS[name]
    server = serve_gdc(projects, n_tumours)
    settings = os.environ | {"RENALIS_VIGNETTE_GDC": "1", "MPLBACKEND": "agg"}
    command = [sys.executable, "-c", SCRIPT, VIGNETTES / f"{name}.py"]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout
    assert server.downloads()
    assert len(list(tmp_path.glob("*.png"))) >= 3
