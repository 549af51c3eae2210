import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dlkit.multimodal import confidence as m

sigmas, priors, seeds = st.floats(0.05, 2), st.floats(0.01, 0.99), st.integers(0, 1000)


def test_m3_is_the_normal_density():
    random = np.random.default_rng(0)
    X, D, A = (random.normal(size=shape) for shape in [(6, 5), (6, 3), (3, 5)])
    fitted = stats.norm.logpdf(X, D @ A, 0.7).sum(axis=0)
    flat = stats.norm.logpdf(X, X.mean(axis=0), 1.3).sum(axis=0)
    assert m.log_likelihood(m.residual_energy(X, D, A), 0.7, 6) == pytest.approx(fitted)
    assert m.log_likelihood(m.centred_energy(X), 1.3, 6) == pytest.approx(flat)


@given(priors, seeds)
def test_m6_is_bayes_rule_and_m2_its_complement(prior, seed):
    p0, p1 = np.random.default_rng(seed).uniform(0.01, 5, (2, 8))
    evidence = p0 * (1 - prior) + p1 * prior
    posterior = m.confidence(np.log(p0), np.log(p1), prior)
    assert posterior == pytest.approx(p0 * (1 - prior) / evidence)
    assert 1 - posterior == pytest.approx(p1 * prior / evidence)


def test_confidence_survives_densities_that_overflow():
    posterior = m.confidence(np.array([5e3, -5e3, 1e4]), np.array([-5e3, 5e3, 1e4]), 0.5)
    assert posterior.tolist() == [1, 0, 0.5]
    assert m.decide(posterior).tolist() == [True, False, True]


@given(sigmas, sigmas, seeds)
def test_m8_is_bayes_rule_without_the_log_term(sigma0, sigma1, seed):
    d, (r, v) = 4, np.random.default_rng(seed).uniform(0, 10, (2, 50))
    without = v - 2 * sigma1**2 * d * np.log(sigma1 / sigma0)
    expected = m.threshold_rule(r, v, sigma0, sigma1)
    assert np.array_equal(m.bayes_rule(r, without, sigma0, sigma1, d), expected)


def test_the_fitted_sigma_is_the_most_likely():
    energy, chosen = np.array([1.0, 4, 9, 100]), np.array([True, True, True, False])
    best = m.fit_sigma(energy, chosen, 5)
    totals = [m.log_likelihood(energy[chosen], best * k, 5).sum() for k in (0.99, 1, 1.01)]
    assert np.argmax(totals) == 1


@given(priors, seeds)
def test_the_lower_bound_touches_m4_at_the_posterior(prior, seed):
    random = np.random.default_rng(seed)
    logs, q = random.normal(0, 3, (2, 10)), random.random(10)
    total = m.marginal_log_likelihood(*logs, prior)
    assert total == pytest.approx(np.log([1 - prior, prior] @ np.exp(logs)).sum())
    assert m.expected_log_likelihood(q, *logs, prior) < m.lower_bound(q, *logs, prior) < total
    assert m.lower_bound(q > 0.5, *logs, prior) < total
    assert m.lower_bound(m.confidence(*logs, prior), *logs, prior) == pytest.approx(total)
