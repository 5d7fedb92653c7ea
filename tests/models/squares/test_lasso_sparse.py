"""The lasso by coordinate descent, which takes over where many sparse columns come in."""

import numpy as np
import pandas as pd
import pytest
from contract.switches import NEVER, limits
from linregc import lasso, lasso_cv, lasso_path
from linregc._linregc import SWITCHES
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

MEANS = {"gaussian": lambda predictor: predictor, "binomial": special.expit, "poisson": np.exp}


@pytest.fixture(autouse=True)
def _reaches_coordinate_descent():
    with limits(sweeps_for_active_set=0):
        yield
        assert SWITCHES["sweeps_for_active_set"].was_exceeded


def outcome(family, signal, rng):
    signal = (signal - signal.mean()) / signal.std()
    if family == "gaussian":
        return 3 + signal + rng.normal(size=len(signal))
    if family == "binomial":
        return (signal + rng.logistic(size=len(signal)) > 0).astype(float)
    return rng.poisson(np.exp(signal.clip(-3, 3) / 2)).astype(float)


def sample(family, rows=300, columns=500, seed=0):
    """Some columns are empty or have one entry, and the first is full and far from 0."""
    rng = np.random.default_rng(seed)
    X = sparse.random_array((rows, columns), density=0.015, rng=rng).toarray()
    X[:, 0] = 100 + rng.normal(size=rows) / 10
    return X, outcome(family, X @ rng.normal(size=columns), rng)


def worst_miss(family, fit, X, y, w):
    """Of the optimality conditions, as a share of alpha."""
    w = w / w.sum()
    deviation = np.sqrt(w @ (X - w @ X) ** 2) if fit.standardize else np.ones(X.shape[1])
    residual = w * (y - MEANS[family](X @ fit.coef + fit.intercept))
    ridge = fit.alpha * (1 - fit.l1_ratio)
    if family == "gaussian" and fit.standardize:
        ridge /= np.sqrt(w @ (y - w @ y) ** 2)
    descent = residual @ (X - fit.fit_intercept * (w @ X)) / np.where(deviation, deviation, 1)
    descent -= ridge * fit.coef * deviation
    l1 = fit.alpha * fit.l1_ratio
    at_zero = (descent if fit.positive else np.abs(descent)) - l1
    missed = np.where(fit.coef == 0, at_zero, np.abs(descent - l1 * np.sign(fit.coef)))
    return max(missed.max(), fit.fit_intercept * abs(residual.sum())) / fit.alpha


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"standardize": False},
        {"l1_ratio": 0.5},
        {"positive": True},
        {"fit_intercept": False, "standardize": False},
    ],
    ids=str,
)
def test_a_path_is_optimal_in_every_column(family, options):
    X, y = sample(family)
    if "fit_intercept" in options:
        X[:, 0] -= 100
    w = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
    given = X.copy()
    given[w == 0, 1] = np.nan
    path = lasso_path(sparse.csr_array(given), y, 10, family=family, sample_weight=w, **options)
    assert not path.coef[0].any()
    assert np.count_nonzero(path.coef[-1]) > 100
    assert max(worst_miss(family, fit, X, y, w) for fit in list(path)[:8]) < 1e-10


@pytest.mark.parametrize("family", MEANS)
def test_two_factors_beside_a_number_are_optimal(family):
    rng = np.random.default_rng(0)
    codes = rng.permuted(np.tile(np.arange(3000) % 200, (2, 1)), axis=1)
    x = rng.normal(size=3000)
    y = outcome(family, x + rng.normal(size=200)[codes].sum(axis=0), rng)
    table = pd.DataFrame({"x": x, "a": pd.Categorical(codes[0]), "b": pd.Categorical(codes[1])})
    fit = lasso(table, y, 0.002, family=family)
    X = np.column_stack([x, *np.eye(200)[codes]])
    assert np.count_nonzero(fit.coef) > 200
    assert worst_miss(family, fit, X, y, np.ones(3000)) < 1e-10


@pytest.mark.parametrize("family", MEANS)
def test_the_first_of_equal_columns_takes_the_coefficient(family):
    X, y = sample(family, columns=100)
    alone = lasso(sparse.csr_array(X), y, 0.01, family=family)
    fit = lasso(sparse.csr_array(np.hstack([X, X, -3 * X[:, 1:]])), y, 0.01, family=family)
    assert not fit.coef[100:].any()
    assert_allclose(fit.coef[:100], alone.coef, atol=1e-8)


def test_the_larger_of_two_multiples_takes_the_coefficient_without_standardising():
    X, y = sample("gaussian", columns=100)
    fit = lasso(sparse.csr_array(np.hstack([X, 2 * X])), y, 0.002, standardize=False)
    assert not fit.coef[:100].any()
    assert fit.coef[100:].any()


@pytest.mark.parametrize("family", MEANS)
def test_alphas_too_small_for_it_go_on_by_the_active_set(family):
    X, y = sample(family, rows=2000, columns=40)
    alphas = [0.01, 1e-13, 0]
    found = lasso_path(sparse.csr_array(X), y, alphas, family=family)
    assert_allclose(found.coef, lasso_path(X, y, alphas, family=family).coef, atol=1e-8)


@pytest.mark.parametrize("family", MEANS)
def test_nearly_equal_columns_are_optimal(family):
    X, y = sample(family, columns=100)
    X = np.hstack([X, X * (1 + 1e-7 * np.random.default_rng(2).normal(size=X.shape))])
    fit = lasso(sparse.csr_array(X), y, 0.003, family=family)
    assert worst_miss(family, fit, X, y, np.ones(len(y))) < 1e-10


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_folds_score_as_by_the_active_set_on_any_threads(family):
    X, y = sample(family, rows=3000, columns=150)
    X, options = sparse.csr_array(X), {"alphas": np.geomspace(0.05, 0.002, 40), "family": family}
    with limits(sweeps_for_active_set=NEVER):
        expected = lasso_cv(X, y, **options)
    fit, threaded = (lasso_cv(X, y, threads=threads, **options) for threads in (1, 3))
    assert_allclose(fit.cv_error, expected.cv_error, 1e-10)
    assert_array_equal(threaded.cv_error, fit.cv_error)
    assert_array_equal(threaded.coef_path, fit.coef_path)
