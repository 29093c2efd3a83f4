import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from renalis._core.origin.training import Effort, learn
from renalis._core.origin.training_set import TrainingSet

QUICK = Effort(400, 2, 60)


def tissues(n_classes, per_class, n_genes=600, effect=4.0):
    rng = np.random.default_rng(1)
    means = rng.normal(3, 2.5, n_genes) + effect * (rng.random((n_classes, n_genes)) < 0.06)
    codes = np.repeat(np.arange(n_classes), per_class)
    x = np.exp2(means[codes] + rng.normal(0, 0.6, (len(codes), n_genes))) * rng.uniform(0.1, 10, (len(codes), 1))
    return x, codes


def train(x, codes, normal=(), effort=QUICK, seed=0):
    cohort = TrainingSet.of(x, codes, np.isin(np.arange(codes.max() + 1), normal))
    return learn(cohort, np.arange(len(x)) % 3, seed=seed, effort=effort)


@pytest.fixture(scope="module")
def trained():
    x, codes = tissues(4, 15)
    model, genes, _ = train(x, codes, normal=[3])
    return model, x[:, genes], codes


@pytest.mark.parametrize(("n_classes", "per_class", "normal"), [(2, 2, []), (2, 10, [1]), (3, 8, [0, 1, 2])])
def test_small_cohorts(n_classes, per_class, normal):
    x, codes = tissues(n_classes, per_class, n_genes=300)
    held_out = train(x, codes, normal, effort=None)[2]
    assert (held_out.argmax(axis=1) == codes).mean() > 0.9


def test_lone_sample_gaps_and_silent_genes():
    x, codes = tissues(3, 9)
    x[:, :20], x[:, 20:30], x[::2, 30:90], codes[-1] = 0, np.nan, np.nan, 3
    model, genes, held_out = train(x, codes)
    assert np.isnan(held_out).any(axis=1).tolist() == [False] * 26 + [True]
    assert np.isfinite(model.scores(model.normaliser(x[:, genes]))).all()


def test_labels_of_noise_are_not_ok():
    x, codes = tissues(2, 30, effect=0)
    model, genes, held_out = train(x[::2], codes[::2])
    assert (held_out.argmax(axis=1) == codes[::2]).mean() < 0.75
    assert not model.read(model.normaliser(x[1::2, genes])).sure.any()


@given(depth=st.floats(0.01, 100), power=st.floats(0.3, 2), logged=st.booleans())
def test_only_the_order_within_a_sample_counts(trained, depth, power, logged):
    model, x, _ = trained
    changed = depth * x[:3] ** power
    np.testing.assert_array_equal(model.normaliser(np.log10(changed) if logged else changed), model.normaliser(x[:3]))


def test_too_few_genes_are_not_judged_and_noise_is_a_poor_library(trained):
    model, (row, *_), _ = trained
    bad = [row, row * np.nan, np.where(np.arange(400) < 100, row, np.nan), row * 0, np.roll(row, 7)]
    reading = model.read(model.normaliser(np.array(bad)))
    assert reading.judged.tolist() == [True, False, False, True, True]
    assert reading.poor.tolist() == [False, False, False, True, True]


def test_half_a_biopsy_of_host_tissue_is_found(trained):
    model, x, _ = trained
    tumour, host = (row / np.median(row) for row in x[[0, -1]])
    found = model.read(model.normaliser(np.array([tumour, tumour + host]))).host_fractions[:, 3]
    assert found == pytest.approx([0, 0.5], abs=0.2)


def test_a_site_never_forces_a_sure_call(trained):
    model, x, _ = trained
    blends = model.normaliser(x[0] + x[20] * np.geomspace(0.01, 100, 200)[:, None])
    helped = model.read(blends, np.arange(4) == 1)
    same = helped.probabilities.argmax(axis=1) == model.scores(blends).argmax(axis=1)
    assert same[helped.sure].all()
    assert helped.sure.any()
    assert not same.all()


def test_contributions_nearly_add_up_to_the_score(trained):
    model, x, codes = trained
    scores = model.scores(x := model.normaliser(x))
    margin = scores[np.arange(len(x)), codes] - scores.mean(axis=1)
    np.testing.assert_allclose(model.contributions(x, codes).sum(axis=1), margin, rtol=0.3)
