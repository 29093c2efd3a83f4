"""The R package on what its own tests cannot reach: real cohorts, and the stand-in for the GDC."""

import os
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

from renalis._data.genes import annotation
from renalis._data.tissues import KIDNEY_PROJECTS
from renalis.cli import main

pytestmark = pytest.mark.r


@pytest.fixture
def run_r(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"RETICULATE_PYTHON": sys.executable}
    sources = sorted((Path(__file__).parents[2] / "r_shims/renalis/R").glob("*.R"))

    def run(code):
        Path("script.R").write_text(f"for (file in commandArgs(TRUE)) source(file)\n{code}")
        return subprocess.check_output(["Rscript", "script.R", *sources], env=os.environ | settings, text=True)

    return run


def test_a_dgelist_gives_the_profile_of_the_command(shared, run_r, r_package):
    r_package("edgeR")
    kidneys = anndata.read_h5ad(shared / "other_labs/kidney_miao.h5ad")[:8]
    # These labs give TPM, which gene lengths turn back into reads.
    reads = (kidneys.to_df() * annotation(kidneys.var_names)["length"]).dropna(axis=1)
    reads.div(reads.sum(axis=1) / 3e7, axis=0).round().astype(int).T.to_csv("counts.csv")
    kidneys.obs[["age"]].assign(stage="IV").to_csv("clinical.csv", index_label="sample")
    assert main(["profile", "counts.csv", "--unit", "counts", "--clinical", "clinical.csv", "-o", "of_csv"]) == 0
    run_r("""
        read <- function(file) read.csv(file, row.names = 1, check.names = FALSE)
        dge <- edgeR::calcNormFactors(edgeR::DGEList(read("counts.csv"), samples = read("clinical.csv")))
        saveRDS(dge, "dge.rds")
        write.csv(profile_tumours(dge), "of_r.csv", row.names = FALSE, na = "")
    """)
    assert main(["profile", "dge.rds", "-o", "of_rds"]) == 0
    expected = pd.read_csv("of_csv/profile.csv")
    assert np.mean(expected["origin"] == "TCGA-KIRC") > 0.5
    assert expected["survival_5y"].notna().any()
    for path in ("of_r.csv", "of_rds/profile.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(path), expected, check_dtype=False, atol=1e-6)


def test_the_gdc_gives_a_summarized_experiment_and_models(serve_gdc, run_r):
    serve_gdc(KIDNEY_PROJECTS, 60)
    said = run_r("""
        x <- fetch_tcga("TCGA-KIRP", as = "SummarizedExperiment")
        stopifnot(identical(SummarizedExperiment::assay(x), fetch_tcga("TCGA-KIRP", offline = TRUE)$values))
        writeLines(c(SummarizedExperiment::assayNames(x), unique(x$project)))
        writeLines(load_model(file.path(build_models("models"), "kirp-stage.renalis"))$name)
    """)
    assert {"counts", "tpm_unstranded", "TCGA-KIRP", "kirp-stage (GDC)"} <= set(said.splitlines())
