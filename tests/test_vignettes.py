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


@pytest.mark.parametrize("name", COHORTS)
def test_a_papers_cohort_runs_from_fetch_to_its_tables(name, serve_gdc, tmp_path):
    projects, n_tumours, expected = COHORTS[name]
    server = serve_gdc(projects, n_tumours)
    settings = os.environ | {"RENALIS_VIGNETTE_GDC": "1", "RENALIS_VIGNETTE_OUTPUT": str(tmp_path)}
    done = subprocess.run([sys.executable, VIGNETTES / f"{name}.py"], env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout
    assert server.downloads()
    assert len(list(tmp_path.glob(f"{name}-*.png"))) >= 3
