"""Time the readers beside TCGAbiolinks and pandas, on files made from real data.

python benchmarks/reading.py [star] [matrix] [lengths]
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import ONE_CORE, STAR, clock, cohort, process, row, run, write_tsv

import renalis as rn
from renalis._data.genes import annotation

READ = f"""
import sys, time, renalis as rn
read, start = rn.io.read, time.{clock.__name__}()
adata = read(sys.argv[1], *sys.argv[2:])
print(time.{clock.__name__}() - start, (adata.X.nbytes + sum(x.nbytes for x in adata.layers.values())) / 1e9)
"""
PANDAS = f"""
import sys, time, pandas
start = time.{clock.__name__}()
pandas.read_csv(sys.argv[1], sep="\\t")
print(time.{clock.__name__}() - start)
"""
TCGABIOLINKS = f"""
files <- list.files(commandArgs(TRUE)[1], full.names = TRUE)
read <- TCGAbiolinks:::readTranscriptomeProfiling
data.table::setDTthreads(0)
time <- system.time(read(files, "Gene Expression Quantification", "STAR - Counts", basename(files), FALSE))
cat("\\n", {"sum(time[1:2])" if ONE_CORE else "time[3]"})
"""


def compare(name, theirs, *arguments):
    process(sys.executable, "-c", READ, *arguments)  # compiles the kernel if need be
    _, memory, output = process(sys.executable, "-c", READ, *arguments)
    ours, size = map(float, output.split())
    row(name, theirs, ours, theirs / ours, f"{memory:.2f} GB, {memory / size:.1f} x the arrays")


def star():
    table, rng = pd.read_csv(STAR, sep="\t", comment="#", dtype=str), np.random.default_rng(0)
    counts = table["unstranded"].astype(int)
    with TemporaryDirectory() as folder:
        for number in range(300):
            with Path(folder, f"s{number}.rna_seq.augmented_star_gene_counts.tsv").open("wb") as file:
                file.write(b"# gene-model: GENCODE v36\n")
                write_tsv(table.assign(unstranded=rng.poisson(counts)), file)
        output = subprocess.check_output(["Rscript", "-e", TCGABIOLINKS, folder], text=True)
        compare("300 STAR files, beside TCGAbiolinks' reader", float(output.split()[-1]), folder)


def matrix():
    parts = [cohort(name)[:, :60_000].to_df() for name in ("luad", "lusc")]
    counts = pd.concat(parts)[:1000]
    cpm = (counts.div(counts.sum(axis=1), axis=0) * 1e6).round(4)
    with TemporaryDirectory() as folder:
        path = Path(folder, "matrix.tsv")
        for name, unit, frame in [
            ("counts, genes in rows", "counts", counts.T.rename_axis("gene")),
            ("decimals, genes in rows", "cpm", cpm.T.rename_axis("gene")),
            ("decimals, samples in rows", "cpm", cpm.rename_axis("sample")),
        ]:
            with path.open("wb") as file:
                write_tsv(frame.reset_index(), file)
            theirs = float(process(sys.executable, "-c", PANDAS, path)[2])
            compare(f"1,000 x 60,000 {name}, beside pandas", theirs, path, unit)


def lengths():
    for name, var in (("luad (GENCODE v22)", cohort("luad").var), ("STAR (v36)", rn.io.read(STAR).var)):
        coding = var[var["gene_type"] == "protein_coding"]
        bundled = annotation(coding.index)["length"]
        error = np.log2(bundled / coding["length"]).abs().dropna()
        print(
            f"{name}: {bundled.notna().mean():.1%} of coding genes have a bundled length; it is off by a factor of "
            f"{2 ** error.median():.2f} at the median, and by less than 2 for {(error < 1).mean():.0%}"
        )


if __name__ == "__main__":
    row("Work", "Peer, s", "renalis, s", "Ratio", "Peak memory of the process")
    run(lengths, matrix, star)
