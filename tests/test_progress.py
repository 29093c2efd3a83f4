import sys

import pytest
from tqdm import tqdm

import renalis as rn
from renalis._util import messages


@pytest.fixture(autouse=True)
def no_delay(monkeypatch):
    monkeypatch.setattr(messages, "tqdm", lambda *given, **options: tqdm(*given, **options | {"delay": 0}))
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.delenv("RENALIS_PROGRESS", raising=False)


@pytest.mark.parametrize(
    ("notebook", "variable", "shown"), [(False, "", False), (True, "", True), (False, "1", True), (True, "0", False)]
)
def test_bars_show_in_a_notebook_or_on_request_and_not_in_a_log(counts, monkeypatch, capsys, notebook, variable, shown):
    monkeypatch.setenv("RENALIS_PROGRESS", variable)
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    rn.models.StageClassifier().fit(counts).predict(counts)
    written = capsys.readouterr().err
    assert [title in written for title in ("Scaling", "Ridges", "Calling")] == [shown] * 3
