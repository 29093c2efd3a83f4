import re
from pathlib import Path

import matplotlib.pyplot as plt

MANUAL = Path(__file__).parents[1] / "docs" / "python.md"


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(example, {})
    plt.close("all")
    assert {path.name for path in tmp_path.iterdir()} == {"stager.renalis", "evaluation"}
