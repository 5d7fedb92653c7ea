"""Each quicker way to a likelihood's answer gives that answer, on both sides of its limits."""

import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from contract.switches import BY_L_BFGS, limits
from linregc import RankWarning, SeparationWarning, glm, logistic
from linregc.sklearn import PoissonRegressor
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import gamma, poisson


def assert_same_model(found, expected):
    size = np.abs(expected.coef).max()
    assert found.converged
    assert_allclose(found.coef, expected.coef, rtol=0, atol=1e-8 * size)
    assert_allclose(found.intercept, expected.intercept, rtol=1e-7, atol=1e-8)


def wide_rows(rows=70):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 500)) + rng.normal(size=(rows, 1)) + rng.uniform(-9, 9, 500)
    X[1] = X[0]
    weights = rng.uniform(0.5, 2, rows)
    weights[5] = 0
    return rng, X * 10 ** rng.uniform(-1, 1, 500), weights


@pytest.mark.parametrize("rows", [70, 200])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_span_of_wide_rows_leaves_few_steps_to_take(rows, classes, fit_intercept):
    rng, X, weights = wide_rows(rows)
    y = rng.integers(classes, size=rows)
    options = {"alpha": 3, "sample_weight": weights, "fit_intercept": fit_intercept}
    found = logistic(X, y, **options)
    expected = logistic(sp.csr_array(X), y, **options)  # sparse rows are fitted as they are
    assert_same_model(found, expected)
    assert found.n_iterations < expected.n_iterations / 2


@pytest.mark.parametrize("ignored", [0.0, np.nan])
def test_wide_counts_keep_their_offset_and_ignore_a_row_of_no_weight(ignored):
    rng, X, weights = wide_rows()
    y, offset = rng.poisson(3, 70), rng.normal(size=70)
    options = {"family": "poisson", "alpha": 50, "sample_weight": weights, "offset": offset}
    expected = glm(sp.csr_array(X), y, **options)
    X[5] = ignored
    assert_same_model(glm(X, y, **options), expected)


def counts(columns, rows=3000):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    y = rng.poisson(np.exp(X[:, :3] @ [0.3, -0.2, 0.1]))
    return X * 10 ** rng.uniform(-2, 2, columns), y


@pytest.mark.every_isa
@pytest.mark.parametrize("offset", [0, 50])
@pytest.mark.parametrize("switches", [{}, BY_L_BFGS], ids=["factors", "L-BFGS first"])
def test_robust_errors_of_many_columns_agree_with_statsmodels(switches, offset):
    X, y = counts(61)
    X += offset * X.std(axis=0)
    with limits(**switches):
        fit = glm(X, y, family="poisson", covariance="hc0")
    model = sm.GLM(y, sm.add_constant((X - X.mean(axis=0)) / X.std(axis=0)), sm.families.Poisson())
    expected = model.fit(cov_type="HC0", tol=1e-13)
    assert_allclose(fit.coef * X.std(axis=0), expected.params[1:], rtol=0, atol=1e-10)
    assert_allclose(fit.stderr * X.std(axis=0), expected.bse[1:], rtol=1e-7)


@pytest.mark.parametrize("model", [logistic, lambda X, y: glm(X, y, family="poisson")])
def test_separation_is_found_after_a_start_by_l_bfgs(model):
    X, y = counts(8)
    y = np.minimum(y, 1)
    X[:, 7] = (y == 0) & (np.arange(len(y)) < 40)
    with limits(**BY_L_BFGS), pytest.warns(SeparationWarning):
        fit = model(X, y)
    others = X[:, 7] == 0
    assert fit.separating_columns == (7,)
    assert_allclose(fit.coef[:7], model(X[others, :7], y[others]).coef, rtol=1e-7)


def test_float64_leaves_nearly_dependent_columns_to_double_double():
    X, y = counts(30)
    near = X[:, 0] + 1e-8 * X[:, 1] * X[:, 0].std() / X[:, 1].std()
    expected = glm(X, y, family="poisson").deviance
    X[:, 1] = near
    assert glm(X, y, family="poisson").deviance == pytest.approx(expected, rel=1e-8)
    X[:, 1] = 2 * X[:, 0]
    with pytest.warns(RankWarning):
        assert glm(X, y, family="poisson").dependent_columns == (0, 1)


def tweedie_log_density(y, mean, dispersion, power):
    """A Poisson number of gamma amounts."""
    rate = mean ** (2 - power) / (dispersion * (2 - power))
    if y == 0:
        return -rate
    amounts, scale = np.arange(1, 3000), dispersion * (power - 1) * mean ** (power - 1)
    shapes = amounts * (2 - power) / (power - 1)
    return logsumexp(poisson.logpmf(amounts, rate) + gamma.logpdf(y, shapes, scale=scale))


@pytest.mark.every_isa
@pytest.mark.parametrize("power", [1.02, 1.05, 1.5, 1.95])
@pytest.mark.parametrize("amounts", [0.5, 8, 100])
def test_tweedies_likelihood_is_the_sum_of_its_series(power, amounts):
    rng = np.random.default_rng(2)
    x = rng.normal(size=40)
    y = rng.gamma(rng.poisson(amounts * np.exp(x / 3)) * (2 - power) / (power - 1))
    fit = glm(x, y, family="tweedie", power=power)
    pairs = zip(y, fit.predict(x), strict=True)
    expected = sum(tweedie_log_density(*pair, fit.dispersion, power) for pair in pairs)
    assert fit.log_likelihood == pytest.approx(expected, rel=1e-10)


@pytest.mark.every_isa
def test_a_deviance_has_the_logarithm_of_any_y():
    x = np.array([0.0, 1, 2, 3])
    fit = glm(x, [1, 3, 2, 5], family="gamma")
    y = np.array([5e-324, 1e-310, 0.7, 1e300])
    pairs = zip(y, fit.predict(x), strict=True)
    expected = [2 * (each / mean - 1 - math.log(each) + math.log(mean)) for each, mean in pairs]
    assert_allclose(fit.residuals(x, y, kind="deviance") ** 2, expected, rtol=1e-12)


def test_threads_name_the_first_bad_outcome():
    y = np.ones(400_000)
    y[[6000, 6300, 12_600, 399_999]] = -1
    with pytest.raises(ValueError, match="at row 6000,"):
        glm(np.arange(400_000.0), y, family="poisson", threads=4)


def test_an_estimator_says_why_it_has_no_standard_errors():
    X, y = counts(3)
    fit = pickle.loads(pickle.dumps(PoissonRegressor(alpha=0).fit(X, y))).fit_
    whole = glm(X, y, family="poisson")
    assert_allclose(fit.coef, whole.coef, rtol=1e-10)
    assert fit.aic == pytest.approx(whole.aic)
    assert np.isnan(fit.stderr).all()
    assert "stderr" not in fit.to_frame()
    assert "Standard errors" not in str(fit.summary())
    with pytest.raises(ValueError, match=r"linregc\.glm gives them"):
        fit.predict_interval(X)
