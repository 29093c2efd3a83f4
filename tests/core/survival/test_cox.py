import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from renalis._core.lasso.path import cox_lambdas, cross_validate, cross_validate_cox
from renalis._core.survival.cox import fit_cox
from renalis._core.survival.hazards import STEPS_PER_YEAR, HazardModel
from renalis._core.survival.likelihood import TIES, Outcome, PartialLikelihood
from renalis._core.survival.rank_ridge import gehan_scores

SEEDS = st.integers(0, 10**6)


def terms_and_outcome(answers):
    d = pd.DataFrame(answers["patients"])
    x = d[["gene_score", "stage", "age"]].assign(sex=d["sex"] == "m").to_numpy(float)
    return x, Outcome(d["days"].to_numpy(float), d["event"].to_numpy(bool), (d["project"] == "B").to_numpy(int))


def random_outcome(rng, n, risk=0.0):
    event = (rng.random(n) < rng.uniform(0.3, 1.2)) | (np.arange(n) < 4)
    days = np.floor(rng.exponential(np.exp(-risk), n) * rng.choice([3, 1000]))
    return Outcome(days, event, rng.integers(0, rng.integers(1, 4), n))


@pytest.mark.parametrize("ties", TIES)
def test_a_fit_is_coxphs(survival_answers, ties):
    fit, expected = fit_cox(*terms_and_outcome(survival_answers), ties=ties), survival_answers["cox"][ties]
    np.testing.assert_allclose(fit.coefficients, expected["coefficients"], atol=1e-6)
    np.testing.assert_allclose(fit.standard_errors, expected["errors"], rtol=1e-5)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-6)


@pytest.mark.parametrize("ties", TIES)
def test_the_lasso_ends_at_coxphs_fit(survival_answers, ties):
    x, outcome = terms_and_outcome(survival_answers)
    lambdas, folds = np.array([0.1, 1e-3, 1e-7]), np.arange(len(x)) % 3
    path, _, _ = cross_validate_cox(x, outcome, folds, alpha=1, ties=ties, lambdas=lambdas, n_jobs=1)
    np.testing.assert_allclose(path.coefficients[-1, 0], survival_answers["cox"][ties]["coefficients"], atol=1e-5)


def test_curves_are_survfits_and_end_where_ten_patients_are_left(survival_answers):
    x, outcome = terms_and_outcome(survival_answers)
    model, strata = HazardModel.learn(x, outcome, 2, 365.25), np.arange(2)
    risk = model.risk(np.array([[1, 4, 70, 1], [-1, 2, 55, 0]]), strata)
    found = model.survival(risk, strata, STEPS_PER_YEAR * np.array([1, 2, 5, 99]))
    np.testing.assert_allclose(found[:, :2], survival_answers["curves"], atol=1e-5)
    assert np.isnan(found[:, 2:]).tolist() == [[False, True], [True, True]]
    for stratum, years in enumerate(model.years):
        days = outcome.days[outcome.strata == stratum] / 365.25
        assert (days >= years).sum() >= 10 > (days >= years + 1 / STEPS_PER_YEAR).sum()


def test_a_group_without_events_and_a_constant_term_leave_the_others_their_fit(survival_answers):
    x, outcome = terms_and_outcome(survival_answers)
    spared = ~outcome.event & (np.arange(len(x)) % 3 == 0)
    fit = fit_cox(np.column_stack([x, spared, np.ones(len(x))]), outcome)
    np.testing.assert_allclose(fit.coefficients[:4], fit_cox(x[~spared], outcome.take(~spared)).coefficients, atol=1e-5)
    assert fit.coefficients[4] < -10
    assert fit.coefficients[5] == 0


@given(seed=SEEDS, n=st.integers(5, 40))
def test_gehan_scores_count_the_pairs_whose_order_is_known(seed, n):
    days, event, strata = outcome = random_outcome(np.random.default_rng(seed), n)
    later = (days > days[:, None]) | ((days == days[:, None]) & ~event)
    first = later & event[:, None] & (strata == strata[:, None])
    np.testing.assert_array_equal(gehan_scores(outcome), first.sum(axis=1) - first.sum(axis=0))


def assert_optimal(gradient, standardised, penalty, alpha, factors):
    factors = factors / factors.mean()
    pull = (gradient - penalty * (1 - alpha) * factors * standardised) / (penalty * alpha)
    assert (np.abs(pull) < factors + 1e-4).all()
    used = standardised != 0
    np.testing.assert_allclose(pull[used], (factors * np.sign(standardised))[used], atol=1e-4)


@given(
    seed=SEEDS, n=st.integers(24, 60), p=st.integers(3, 90), alpha=st.sampled_from([1.0, 0.5, 0.02]),
    ties=st.sampled_from(TIES), shape=st.sampled_from(["plain", "copies", "binary", "factors"]),
)  # fmt: skip
def test_every_cox_model_on_the_path_is_optimal(seed, n, p, alpha, ties, shape):
    rng = np.random.default_rng(seed)
    x, factors = rng.normal(size=(n, p)), np.ones(p)
    outcome = random_outcome(rng, n, x[:, 0])
    if shape == "copies":
        x[:, 1], x[:, 2] = x[:, 0], -3 * x[:, 0]
    elif shape == "binary":
        x = np.vstack([np.ones(p), np.zeros(p), x[2:] > 0.5])
    elif shape == "factors":
        factors = np.append(rng.uniform(0.1, 3, p - 1), 0)
    path, curve, held_out = cross_validate_cox(
        x, outcome, np.arange(n) % 4, alpha=alpha, ties=ties, lambdas=None, n_jobs=1, factors=factors
    )
    assert len(path.lambdas) >= 5
    assert np.isfinite(curve.error).all()
    assert np.isfinite(held_out).all()
    if ties == "breslow" and shape != "factors":
        np.testing.assert_allclose(path.lambdas[:5], cox_lambdas(x, outcome, alpha)[:5])
    likelihood, z = PartialLikelihood(outcome, ties), (x - x.mean(axis=0)) / x.std(axis=0)
    for penalty, (coefficients,) in list(zip(path.lambdas, path.coefficients, strict=True))[::7]:
        hazard = np.exp(z @ (standardised := coefficients * x.std(axis=0)))
        expected = likelihood.sums(hazard[:, None] * z) / likelihood.sums(hazard)[:, None]
        assert_optimal((z[likelihood.events] - expected).sum(axis=0) / n, standardised, penalty, alpha, factors)


@given(seed=SEEDS, alpha=st.sampled_from([1.0, 0.3]))
def test_penalty_factors_hold_for_classes_too(seed, alpha):
    rng = np.random.default_rng(seed)
    x, codes, factors = rng.normal(size=(60, 70)), np.arange(60) % 2, np.append(rng.uniform(0.1, 3, 68), [0, 0])
    path, _ = cross_validate(
        x, codes, np.arange(60) % 3, alpha=alpha, loss="deviance", lambdas=None, n_jobs=1, factors=factors
    )
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    for penalty, intercept, (coefficients,) in zip(path.lambdas, path.intercepts, path.coefficients, strict=True):
        residual = codes - 1 / (1 + np.exp(-x @ coefficients - intercept))
        assert_optimal(residual @ z / 60, coefficients * x.std(axis=0), penalty, alpha, factors)
