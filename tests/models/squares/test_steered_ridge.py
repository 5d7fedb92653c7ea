"""Ridge whose products are float32, and ridge_cv whose alphas share one tridiagonal form."""

import linregc.sklearn
import numpy as np
import pandas as pd
import pytest
from contract.switches import NEVER, limits
from linregc import least_squares, ridge_cv
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold

pytestmark = pytest.mark.every_isa
# On either side of a band of 96 columns, and with or without a sample of the rows first.
SHAPES = [(300, 7), (700, 94), (2_500, 95), (4_500, 200), (9, 300), (96, 2_500), (203, 4_500)]


def solved(n, d, alpha=4.0, *, shared=0, offset=0, targets=1, weighted=False):
    """X, y, weights, and the exact coefficients and residuals. The intercept is 0.

    Ridge's residuals are alpha * amounts / weights, where coef = X.T @ amounts.
    """
    rng = np.random.default_rng(n + d)
    X = rng.integers(-999, 1000, (n, d)) + shared * rng.integers(-999, 1000, (n, 1)) + offset
    amounts = rng.integers(-9, 10, (n, targets))
    amounts -= np.roll(amounts, 1, axis=0)  # so that they add up to 0
    weights = 2.0 ** rng.integers(-2, 3, n) if weighted else np.ones(n)
    coef, residuals = X.T @ amounts, alpha * amounts / weights[:, None]
    y = X @ coef + residuals
    assert np.array_equal(y - X @ coef, residuals)
    return X.astype(float), y, weights if weighted else None, coef.T, residuals


def both_ways(X, y, **options):
    with limits(ridge_in_float64=0):
        steered = least_squares(X, y, **options)
    with limits(ridge_in_float64=NEVER):
        return steered, least_squares(X, y, **options)


@pytest.mark.parametrize(("n", "d"), SHAPES)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "kind", [{}, {"alpha": 2.0**30}, {"weighted": True, "targets": 3}, {"shared": 1}], ids=str
)
def test_float32_products_cost_no_digits(n, d, fit_intercept, kind):
    X, y, weights, coef, residuals = solved(n, d, **kind)
    options = {"alpha": kind.get("alpha", 4.0), "fit_intercept": fit_intercept}
    fit, plain = both_ways(X, y, sample_weight=weights, **options)
    assert np.linalg.norm(fit.coef - coef) <= 1e-13 * np.linalg.norm(coef)
    assert np.abs(fit.intercept).max() <= 1e-13 * np.abs(y).max()
    expected = np.average(residuals**2, 0, weights).mean()
    np.testing.assert_allclose(fit.in_sample_error, expected, rtol=1e-8)
    np.testing.assert_allclose(fit.r2, plain.r2, rtol=1e-8)
    assert (fit.rank, fit.n_samples) == (plain.rank, plain.n_samples)
    assert fit.has_constant == plain.has_constant
    if n > d:
        columns = (X - fit_intercept * np.average(X, 0, weights)).T
        columns *= 1 if weights is None else np.sqrt(weights)
        true = np.linalg.cond(columns.T / np.linalg.norm(columns, axis=1))
        assert true / 2 < fit.condition < 1.01 * true
        assert fit.condition != plain.condition  # so it was float32 that found it


@pytest.mark.parametrize(("n", "d"), SHAPES)
@pytest.mark.parametrize("held", [np.asfortranarray, np.float32, np.int32, np.asarray])
def test_offsets_storage_and_threads_change_nothing(n, d, held):
    X, y, _, coef, _ = solved(n, d, offset=100_000)
    with limits(ridge_in_float64=0):
        fit = least_squares(held(X), y, alpha=4.0, threads=5)
        alone = least_squares(held(X), y, alpha=4.0, threads=1)
    assert np.linalg.norm(fit.coef - coef) <= 1e-13 * np.linalg.norm(coef)
    assert np.array_equal(fit.coef, alone.coef)


@pytest.mark.parametrize(("n", "d"), [(3_000, 130), (130, 3_000)])
@pytest.mark.parametrize("shared", [2, 4, 8, 12, 16, 64])
def test_accuracy_holds_on_both_sides_of_where_float32_gives_up(n, d, shared):
    X, y, _, coef, _ = solved(n, d, shared=shared)
    fit, _ = both_ways(X, y, alpha=4.0)
    assert np.linalg.norm(fit.coef - coef) <= 1e-13 * np.linalg.norm(coef)


@pytest.mark.parametrize(("n", "d"), [(400, 130), (3_000, 130), (130, 3_000)])
@pytest.mark.parametrize("alpha", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize("flaw", ["sum", "constant", "rounded constant", "huge", "weightless"])
def test_what_float32_cannot_show_is_left_to_float64(n, d, alpha, flaw):
    rng = np.random.default_rng(0)
    X, y, weights = rng.standard_normal((n, d)), rng.standard_normal(n), np.ones(n)
    if flaw == "sum":
        X[100] = X[:99].mean(axis=0)
        X[:, 100] = X[:, :99].sum(axis=1)
    elif flaw == "huge":
        X[1, 100] = 1e25
    elif flaw == "weightless":
        X[1], weights[1] = np.nan, 0
        X[:, 3] = X[:, 4]
    else:
        X[:, 100] = 0.1
        X[1, 100] += np.spacing(0.1) * (flaw != "constant")
    fit, plain = both_ways(X, y, alpha=alpha, sample_weight=weights)
    assert fit.rank == plain.rank
    assert np.array_equal(fit.coef, plain.coef)


def test_a_constant_among_the_features_is_noticed():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((900, 100)), 5 + rng.standard_normal(900)
    X[:, 7] = 1
    fit, plain = both_ways(X, y, alpha=1e3, fit_intercept=False)
    assert fit.has_constant
    assert fit.r2 == plain.r2


def test_rows_of_weight_zero_are_ignored_and_frequencies_are_counted():
    X, y, _, coef, _ = solved(700, 94)
    X, y = np.vstack([np.full(94, np.nan), X]), np.append(np.nan, y)
    weights = np.append(0, np.full(700, 2))
    fit, plain = both_ways(X, y, alpha=8.0, sample_weight=weights, weight_kind="frequency")
    assert np.linalg.norm(fit.coef - coef) <= 1e-13 * np.linalg.norm(coef)
    assert fit.n_samples == 1_400
    assert fit.condition != plain.condition


@pytest.mark.parametrize(("n", "d"), [(900, 130), (130, 900)])
@pytest.mark.parametrize("where", ["X", "y", "sample_weight"])
@pytest.mark.parametrize("row", [0, 101])
def test_a_value_that_cannot_be_used_is_named(n, d, where, row):
    rng = np.random.default_rng(0)
    given = {"X": rng.standard_normal((n, d)), "y": rng.random(n), "sample_weight": np.ones(n)}
    given[where][row] = -1 if where == "sample_weight" else np.inf
    with limits(ridge_in_float64=0), pytest.raises(ValueError, match=rf"{where}.*\b{row}\b"):
        least_squares(**given, alpha=1.0)


@pytest.mark.parametrize(("n", "d"), [(40, 1), (60, 2), (200, 17), (300, 70), (45, 200)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("spread", [0, 3, 9])
def test_one_tridiagonal_form_gives_the_errors_of_whole_fits(n, d, fit_intercept, spread):
    rng = np.random.default_rng(d)
    X = rng.standard_normal((n, d)) + 1
    y = X @ rng.standard_normal((d, 2)) + rng.standard_normal((n, 2))
    X[:, : 1 + d // 20] *= 10.0**spread
    alphas, labels, weights = np.geomspace(1e-6, 1e8, 8), np.arange(n) % 4, 0.5 + rng.random(n)
    options = {"fit_intercept": fit_intercept}
    expected = np.zeros(len(alphas))
    for a, alpha in enumerate(alphas):
        for test in (labels == fold for fold in range(4)):
            fit = least_squares(X, y, alpha=alpha, sample_weight=weights * ~test, **options)
            expected[a] += weights[test] @ ((y - fit.predict(X))[test] ** 2).mean(axis=1)
    with limits(alphas_by_factors=0):
        found = ridge_cv(X, y, alphas, folds=labels, sample_weight=weights, **options)
    np.testing.assert_allclose(found.cv_error, expected / weights.sum(), rtol=1e-9)


@pytest.mark.parametrize(("n", "d"), [(90, 6), (40, 150)])
@pytest.mark.parametrize("alphas", [[0.3, 30], np.geomspace(0.1, 100, 7)], ids=len)
def test_the_estimator_scores_each_target_against_its_own_variance(n, d, alphas):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((n, d)), 0.5 + rng.random(n)
    y = (X[:, :3] + rng.standard_normal((n, 3))) * [1, 1e3, 1e-3]
    scores = np.zeros(len(alphas))
    for a, alpha in enumerate(alphas):
        for train, test in KFold(3).split(X):
            predicted = Ridge(alpha).fit(X[train], y[train], weights[train]).predict(X[test])
            mean = np.broadcast_to(np.average(y[test], 0, weights[test]), predicted.shape)
            error, variance = (
                mean_squared_error(
                    y[test], guess, sample_weight=weights[test], multioutput="raw_values"
                )
                for guess in (predicted, mean)
            )
            scores[a] += np.mean(1 - error / variance) / 3
    found = linregc.sklearn.RidgeCV(alphas, cv=3).fit(X, y, weights)
    assert found.alpha_ == alphas[scores.argmax()]
    assert found.best_score_ == pytest.approx(scores.max(), rel=1e-9)


def test_many_targets_beside_a_large_factor_have_the_errors_of_each_alone():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((1_500, 40))).add_prefix("x")
    y = X.to_numpy()[:, :20] + rng.standard_normal((1_500, 20))
    X["firm"] = pd.Categorical(rng.integers(140, size=1_500))
    alphas = np.geomspace(0.01, 100, 6)
    alone = np.mean([ridge_cv(X, column, alphas).cv_error for column in y.T], axis=0)
    fit = ridge_cv(X, y, alphas)
    np.testing.assert_allclose(fit.cv_error, alone, rtol=1e-10)
    np.testing.assert_allclose(fit.coef, least_squares(X, y, alpha=fit.alpha).coef, atol=1e-12)
