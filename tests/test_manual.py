"""Every example of the README and the manual, but for those that install. The GDC is a stand-in."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import renalis as rn

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, (language, code) in enumerate(re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL))
    if "pip install" not in code
]
# An example that draws must have drawn something.
KEEP_FIGURES = """
import matplotlib.pyplot as plt
for number in plt.get_fignums():
    assert any(ax.has_data() for ax in plt.figure(number).axes)
    plt.savefig(f"figure{number}.png")
"""


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs_and_gives_something(language, code, tmp_path, serve_gdc):
    if "fetch" in code:
        serve_gdc(["TCGA-KIRP", "TCGA-KIRC", "TCGA-KICH"], 36)
    rn.datasets.kipan()[:1].to_df().T.rpow(2).rename_axis("gene").div(30).to_csv(tmp_path / "biopsy.tsv", sep="\t")
    command = [sys.executable, "-c", code + KEEP_FIGURES] if language == "python" else ["sh", "-ec", code]
    settings = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout or len(list(tmp_path.iterdir())) > 1
