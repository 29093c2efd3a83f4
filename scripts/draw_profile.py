"""Print the README's profile and draw its picture, from one tumour of ../shared/data/other_labs. It needs Chromium.

python scripts/draw_profile.py
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata

ROOT = Path(__file__).parents[1].resolve()

if __name__ == "__main__":
    tumour = anndata.read_h5ad(ROOT.parent / "shared/data/other_labs/kidney_msk.h5ad")[["RC18:MSKC-00400"]]
    with TemporaryDirectory() as folder:
        tumour.to_df().set_axis(["biopsy"]).T.to_csv(Path(folder, "biopsy.tsv"), sep="\t")
        command = [sys.executable, "-m", "renalis", "profile", "biopsy.tsv", "--unit", "tpm", "-o", "profile"]
        subprocess.run(command, cwd=folder, check=True)
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1200,870"]
        page = Path(folder, "profile/report.html").as_uri()
        subprocess.run(
            ["chromium", *options, f"--screenshot={ROOT / 'docs/profile.png'}", page], check=True, capture_output=True
        )
