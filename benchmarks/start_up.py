"""Time the first moments: importing, --help, and compiling every kernel on first use.

python benchmarks/start_up.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import STAR, process, row, seconds

import renalis as rn


def use_every_kernel():
    adata = rn.pp.log2(rn.datasets.simulate(40, 10, 50), copy=True)
    rn.pp.stage_labels(adata)
    rn.tl.stage_genes(adata)
    rn.tl.cv_lasso(adata, "stage_group")
    rn.tl.bootstrap_cluster(adata, n_boot=2)
    rn.models.ReliefFkRFw(2).fit(adata.X, np.arange(adata.n_obs) % 2)
    with TemporaryDirectory() as folder:
        for name in "ab":
            Path(folder, f"{name}.{STAR.name}").symlink_to(STAR)
        rn.io.read(folder)
        wide = rn.datasets.simulate(100, 0, 20_000).to_df().T.rename_axis("gene")
        wide.to_csv(Path(folder, "matrix.csv"))
        rn.io.read(Path(folder, "matrix.csv"), "counts")


def main():
    row("Start", "Seconds")
    for name, command in {
        "import renalis": [sys.executable, "-c", "import renalis"],
        "renalis --help": [sys.executable, "-m", "renalis", "--help"],
        "library(renalis)": ["Rscript", "-e", "library(renalis)"],
    }.items():
        row(name, min(process(*command)[0] for _ in range(3)))
    with TemporaryDirectory() as cache:
        first, later = (
            float(process(sys.executable, __file__, "--kernels", NUMBA_CACHE_DIR=cache)[2]) for _ in range(2)
        )
    row("Compiling every kernel: a first use, less a later one", first - later)


if __name__ == "__main__":
    print(seconds(use_every_kernel)) if "--kernels" in sys.argv else main()
