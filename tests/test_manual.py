"""Every example of the README and the manual, but for those that install or go online."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(language, code, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, (language, code) in enumerate(re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL))
    if not re.search(r"pip install|^renalis fetch|^\w+ = rn.io.fetch_tcga", code, re.MULTILINE)
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_an_example_runs_and_gives_something(language, code, tmp_path):
    command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
    settings = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "MPLBACKEND": "agg"}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout or list(tmp_path.iterdir()) or "sc.pl" in code
