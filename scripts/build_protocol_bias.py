"""Summarise how far each gene of an outside cohort lies from TCGA's tumours of the same cancer.

python scripts/build_protocol_bias.py DATA

DATA has the folders cohorts, origin and other_labs. Kidney cohorts are left out, so that they can test the result.
"""

import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from renalis._data.conversion import LinearValues
from renalis._data.genes import annotation, coding_genes, match_genes
from renalis._data.protocol_bias import PATH, STEPS_PER_LOG2

# TCGA's files and projects for each kind of outside cohort.
TCGA = {
    "breast": [("origin/tcga_eight_htseq", "BRCA")],
    "colorectal": [("origin/tcga_colorectal", "COAD"), ("origin/tcga_colorectal", "READ")],
    "kidney": [("cohorts/kidney_rsem", "KIRC")],
    "lung": [("cohorts/luad", "LUAD"), ("cohorts/lusc", "LUSC")],
    "melanoma": [("cohorts/skcm", "SKCM")],
    "pancreas": [("cohorts/paad", "PAAD")],
    "urothelial": [("origin/tcga_eight_htseq", "BLCA")],
    "uterus": [("origin/tcga_thirty_types", "UCEC")],
}
UPPER_QUARTILE = 30  # so that 1 is about 1 TPM


def tumours(path, project=None):
    """log2 expression per length, on the coding genes."""
    adata, genes = anndata.read_h5ad(path), coding_genes()
    kept = ~adata.obs["sample_type"].str.contains("Normal") & (
        (adata.obs["project"] == f"TCGA-{project}") | (not project)
    )
    values = LinearValues(adata[kept], adata.uns.get("unit", "counts"), None, pd.Series(np.nan, genes), "tpm")
    x = values.columns(genes)(values.read(slice(None))[1])
    return np.log2(x * UPPER_QUARTILE / np.nanquantile(x, 0.75, axis=1, keepdims=True) + 1)


def biases(data):
    """Genes x outside cohorts."""
    tcga = {
        kind: np.vstack([tumours(data / f"{name}.h5ad", project) for name, project in files]).mean(axis=0)
        for kind, files in TCGA.items()
    }
    paths = sorted((data / "other_labs").glob("*.h5ad"))
    table = pd.DataFrame({path.stem: tumours(path).mean(axis=0) - tcga[path.stem.split("_")[0]] for path in paths})
    return (table - table.median()).set_axis(coding_genes())


def annotation_bias(data):
    """How TPM by the gene lengths of GENCODE v22, as in the GDC's files until 2022, differ from today's."""
    var, genes = anndata.read_h5ad(data / "cohorts/luad.h5ad", backed="r").var, coding_genes()
    old = var["length"].reindex(match_genes(var, genes).reindex(genes)).to_numpy()
    return np.log2(annotation(genes)["length"] / old)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    table = (
        biases(data).filter(regex="^(?!kidney)").dropna(how="all").assign(gencode_22=annotation_bias(data)).fillna(0)
    )
    steps = (table * STEPS_PER_LOG2).round().clip(-127, 127).to_numpy(np.int8)
    np.savez_compressed(PATH, bias=steps, entrez=table.index.to_numpy(np.int32), cohorts=table.columns.to_numpy(str))
