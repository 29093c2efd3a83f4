import numpy as np
import pytest

import renalis as rn
from renalis._r import session

pytestmark = pytest.mark.r


def test_an_r_error_arrives_with_rs_message_and_r_keeps_working():
    x = np.random.default_rng(0).normal(size=(4, 9))
    with pytest.raises(rn.RError, match="invalid clustering method"):
        session.call("pvclust", "cluster", x=x, metric="euclidean", linkage="nope", n_boot=2, scales=[1], seed=1)
    assert session.versions("stats")["stats"]


def test_text_reaches_r_as_data(tmp_path):
    name = f'stats"); file.create("{tmp_path}/ran"); c("'
    assert session.versions(name)[name] == ""
    assert not list(tmp_path.iterdir())


def test_a_missing_package_names_its_remedy():
    with pytest.raises(rn.BackendError, match=r'install\.packages\("absentpackage"\)'):
        session.resolve_backend("r", "absentpackage")
    assert session.resolve_backend("auto", "absentpackage") == "python"
