import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from renalis._core.wilcoxon import rank_sum_test, signed_rank_intervals


def one_gene(values):
    return np.array(values, dtype=float)[:, None]


def test_p_matches_r(answers):
    for case in answers["wilcoxon"]:
        p, _ = rank_sum_test(one_gene(case["x"]), one_gene(case["y"]))
        assert p[0] == pytest.approx(1 if case["p"] is None else case["p"], rel=1e-10), case


def test_limits_match_r(answers):
    for case in answers["wilcoxon"]:
        limits = signed_rank_intervals(one_gene(case["x"]), 0.95, drop_zeros=True)[0]
        np.testing.assert_allclose(limits, np.array(case["limits"], dtype=float), atol=2e-4, rtol=0, err_msg=str(case))


def test_dropping_zeros_lifts_a_mostly_silent_gene():
    gene = one_gene([0] * 70 + list(np.linspace(2, 3, 15)))
    assert signed_rank_intervals(gene, 0.95, drop_zeros=True)[0, 0] > 2
    assert signed_rank_intervals(gene, 0.95, drop_zeros=False)[0].tolist() == [0, 0]


samples = st.lists(st.integers(-20, 20), min_size=1, max_size=70)


@given(samples, samples)
def test_p_and_auroc_match_scipy(first, second):
    exact = len(set(first + second)) == len(first + second)
    expected = mannwhitneyu(first, second, method="exact" if exact else "asymptotic")
    p, auroc = rank_sum_test(one_gene(first), one_gene(second))
    assert p[0] == pytest.approx(np.nan_to_num(expected.pvalue, nan=1), rel=1e-10)
    assert auroc[0] == pytest.approx(expected.statistic / len(first) / len(second))


@given(st.lists(st.integers(1, 40), min_size=10, max_size=80))
def test_limits_are_walsh_averages_and_mirror(values):
    x = one_gene(values)
    lower, upper = signed_rank_intervals(x, 0.95, drop_zeros=False)[0]
    assert {lower, upper} <= set(((x + x.T) / 2).ravel())
    assert lower <= upper
    assert signed_rank_intervals(-x, 0.95, drop_zeros=False)[0].tolist() == [-upper, -lower]
