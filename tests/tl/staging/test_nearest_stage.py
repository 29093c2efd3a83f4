import numpy as np
import pandas as pd
import pytest

import renalis as rn
from renalis.tl.staging.nearest_stage import Patients, nearest_stages


@pytest.fixture
def reference():
    """Ten patients of each stage, each high in its own gene."""
    names = [f"p{at:02}" for at in range(40)]
    x = 5 * np.repeat(np.eye(4), 10, axis=0) + np.random.default_rng(0).normal(0, 0.3, (40, 4))
    return pd.DataFrame(x, names, list("abcd")), pd.Series(np.repeat(["I", "II", "III", "IV"], 10), names)


def test_a_sample_gets_the_stage_of_the_patients_that_it_resembles(reference):
    samples = pd.DataFrame(5 * np.eye(4)[2:], columns=list("abcd"))
    calls, fractions = nearest_stages(samples.iloc[:, ::-1], *reference, "late", 0.3)
    assert calls.tolist() == ["III", "IV"]
    np.testing.assert_allclose(fractions, [[7 / 8, 1 / 8], [1 / 8, 7 / 8]])  # six neighbours, and one added to each


def test_a_group_without_numbered_stages_gives_no_call_but_has_neighbours(reference):
    values, stages = reference[0], reference[1].replace({"I": "early", "II": "early", "III": "late"})
    calls, fractions = nearest_stages(values[:2], values, stages, "early", 0.2)
    assert calls.tolist() == [None, None]
    assert np.isnan(fractions).all()
    assert set(Patients(values, stages, None, 1).around("new", values.to_numpy()[0]).obs["stage"].dropna()) == {
        "early",
        "IV",
    }


def test_neighbours_come_from_one_group_or_from_all_stages_up_to_the_limit(reference):
    sample = reference[0].loc["p35"]
    early, anyone = (
        Patients(*reference, group, 0.5).around("p35", sample.to_numpy(), 12).obs for group in ("early", None)
    )
    assert len(early) == 11
    assert set(early["stage"].dropna()) <= {"I", "II"}
    assert len(anyone) == 13
    assert anyone["stage"][:10].eq("IV").all()
    assert anyone["role"].loc[["p35 (reference)", "p35"]].tolist() == ["nearest", "patient"]
    expected = reference[0].corrwith(sample, axis=1).nlargest(12)
    np.testing.assert_allclose(anyone["correlation"][:-1], expected)


def test_a_group_without_patients_is_refused(reference):
    values, stages = reference
    with pytest.raises(rn.InputError, match="no late patients"):
        nearest_stages(values, values, stages[:20], "late", 0.2)
