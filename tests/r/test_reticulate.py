"""Python inside an R session, where the bridge scripts run in that R."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.r

PACKAGE = Path(__file__).parents[2] / "r_shims/renalis/R"
ASK_R = """
import renalis as rn
from renalis._r import session
try:
    print(session.versions("stats")["stats"])
except rn.BackendError as error:
    print(error)
"""


def run_r(code, *arguments):
    settings = os.environ | {"RETICULATE_PYTHON": sys.executable}
    return subprocess.check_output(["Rscript", "-e", code, *arguments], env=settings, text=True).strip()


@pytest.mark.parametrize(("own_variable", "with_package"), [(False, False), (True, True), (True, False)])
def test_a_users_variable_r_is_not_taken_for_r(tmp_path, own_variable, with_package):
    (tmp_path / "ask.py").write_text("r = {'pearson': 0.5}" * own_variable + ASK_R)
    attach = "source(commandArgs(TRUE)[2]); invisible(python_side());" * with_package
    found = run_r(f"{attach} reticulate::py_run_file(commandArgs(TRUE)[1])", tmp_path / "ask.py", PACKAGE / "python.R")
    if own_variable and not with_package:
        assert "rename it and restart R" in found
    else:
        assert found == run_r("cat(format(getRversion()))")
