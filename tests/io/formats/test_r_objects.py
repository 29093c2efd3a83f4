"""Files that R's own packages wrote. The R package's tests try each container further."""

import subprocess

import anndata
import numpy as np
import pytest

import renalis as rn
from renalis.cli import main

pytestmark = pytest.mark.r

COUNTS = """
set.seed(1)
counts <- matrix(rnbinom(600 * 6, mu = 2^runif(600, -2, 14), size = 5), 600)
dimnames(counts) <- list(sprintf("ENSG%011d", 1:600), paste0("S", 1:6))
labels <- data.frame(stage = c("I", "IV"), age = 51:56, row.names = colnames(counts))
write.csv(counts, "counts.csv")
"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(code):
        subprocess.run(["Rscript", "-"], input=COUNTS + code, text=True, check=True, capture_output=True)
        return rn.io.read("counts.csv", "counts").to_df()

    return run


def test_bioconductors_containers(saved, r_package):
    for name in ("edgeR", "DESeq2"):
        r_package(name)
    counts = saved("""
        saveRDS(dge <- edgeR::DGEList(counts, samples = labels), "dge.rds")
        saveRDS(limma::voom(dge), "voom.rds")
        saveRDS(Biobase::ExpressionSet(counts, Biobase::AnnotatedDataFrame(labels)), "eset.rds")
        saveRDS(dds <- DESeq2::DESeqDataSetFromMatrix(counts, labels, ~1), "dds.rds")
        dds$sizeFactor <- rep(1, 6)
        saveRDS(DESeq2::varianceStabilizingTransformation(dds, fitType = "mean"), "vst.rds")
    """)
    cpm = 1e6 * (counts + 0.5).div(counts.sum(axis=1) + 1, axis=0)
    for name, options, unit, expected in [
        ("dge", [], "counts", counts),
        ("dds", [], "counts", counts),
        ("eset", ["--unit", "counts"], "counts", counts),
        ("voom", [], "log2_cpm", np.log2(cpm + 1)),
        ("vst", [], "log2_normalized_counts", np.log2(counts + 1)),
    ]:
        assert main(["convert", f"{name}.rds", *options, "-o", "out.h5ad"]) == 0
        adata = anndata.read_h5ad("out.h5ad")
        assert (adata.uns["unit"], adata.obs["ajcc_pathologic_stage"].iloc[1]) == (unit, "Stage IV")
        np.testing.assert_allclose(adata.to_df().loc[counts.index, counts.columns], expected, atol=1e-4)
    with pytest.raises(rn.InputError, match="does not state its unit"):
        rn.io.read("eset.rds")


def test_data_frames_are_read_as_tables(saved):
    counts = saved("""
        saveRDS(data.frame(labels, t(counts)), "by_row.rds")
        saveRDS(data.frame(gene = rownames(counts), counts, Length = 900, row.names = NULL), "by_gene.rds")
        saveRDS(labels, "labels.rds")
    """)
    for adata in (rn.io.read("by_row.rds", "counts"), rn.io.read("by_gene.rds", "counts", "labels.rds")):
        assert adata.to_df().equals(counts.astype(adata.X.dtype))
        assert adata.obs["age"].tolist() == list(range(51, 57))


def test_an_rdata_file_is_read_or_gets_advice_that_works(saved):
    counts = saved("""
        save(counts, file = "one.RData")
        save(counts, file = "misnamed.rds", compress = "xz")
        save(counts, labels, file = "two.RData")
        saveRDS(lm(age ~ stage, labels), "fit.rds")
        saveRDS(counts, "object.rds")
        writeLines("gene,A", "text.rds")
    """)
    for name in ("one.RData", "misnamed.rds", "object.rds"):
        np.testing.assert_array_equal(rn.io.read(name, "counts").X, counts)
    for name, cause in {
        "two.RData": r"2 objects \(counts, labels\).*saveRDS",
        "fit.rds": "it is a lm; give",
        "text.rds": "no file that R saved",
    }.items():
        with pytest.raises(rn.InputError, match=cause):
            rn.io.read(name, "counts")
    with pytest.raises(rn.InputError, match="holds expression"):
        rn.io.read("counts.csv", "counts", "object.rds")
