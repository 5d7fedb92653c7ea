"""The blocked factor, many targets, and the searches of ridge_cv, at sizes past their blocks."""

import warnings

import linregc
import numpy as np
import pytest
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares, ridge_cv

pytestmark = pytest.mark.every_isa
seeds = st.integers(0, 2**32)


def whole_numbers(rng, n, d, k=1):
    """Whole X and coefficients, and residuals that are exactly orthogonal to X."""
    half = rng.integers(-9, 10, (n // 2, d))
    half[:, d // 2 :] += 20 * half[:, : d - d // 2]  # so that the pivots are not in order
    X = np.vstack([half, half]).astype(float)
    coef = rng.integers(-9, 10, (k, d)).astype(float)
    noise = rng.integers(-99, 100, (n // 2, k))
    return X, X @ coef.T + 7 + np.vstack([noise, -noise]), coef


@pytest.mark.parametrize("d", [15, 16, 17, 33, 95, 130, 301, 420])
@pytest.mark.parametrize("k", [1, 3, 19])
def test_coefficients_and_errors_are_right_past_each_block_size(d, k):
    X, y, coef = whole_numbers(np.random.default_rng(d), 6 * d + 64, d, k)
    fit = least_squares(X, y)
    np.testing.assert_allclose(fit.coef, coef, atol=1e-11)
    R = np.linalg.qr(X - X.mean(axis=0), mode="r")
    sigma = np.sqrt(((y - X @ coef.T - 7) ** 2).sum(axis=0) / (len(X) - d - 1))
    expected = np.outer(sigma, np.linalg.norm(np.linalg.inv(R), axis=1))
    np.testing.assert_allclose(fit.stderr, expected, rtol=1e-8)
    true = np.linalg.cond(R / np.linalg.norm(R, axis=0))
    assert true / 2 < fit.condition < 1.001 * true
    alone = least_squares(X, y, threads=1)
    assert np.array_equal(alone.coef, fit.coef)
    assert np.array_equal(alone.stderr, fit.stderr)


@examples(15)
@given(seeds, st.integers(20, 150), st.integers(1, 12))
def test_dependent_columns_are_found_wherever_they_fall_in_the_panels(seed, d, repeats):
    rng = np.random.default_rng(seed)
    X, y, _ = whole_numbers(rng, 4 * d, d)
    X = np.column_stack([X, X[:, :repeats] - X[:, -repeats:]])[:, rng.permutation(d + repeats)]
    with pytest.warns(linregc.RankWarning):
        fit = least_squares(X, y[:, 0])
    assert fit.rank == d
    expected = np.linalg.lstsq(X - X.mean(axis=0), y[:, 0] - y.mean(), rcond=1e-9)[0]
    np.testing.assert_allclose(fit.coef, expected, atol=1e-8)


@pytest.mark.parametrize("k", [4, 8, 23, 50])
def test_many_targets_are_predicted_as_each_is_alone(k):
    rng = np.random.default_rng(k)
    X, y = rng.normal(size=(300, 7)), rng.normal(size=(300, k))
    fit = least_squares(X, y)
    plain = np.zeros((300, k))
    for j in range(7):
        plain += np.outer(X[:, j], fit.coef[:, j])
    assert np.array_equal(fit.predict(X), plain + fit.intercept)
    X[290, 3] = np.inf
    for call in (fit.predict, fit.predict_interval):
        with pytest.raises(ValueError, match="inf at row 290"):
            call(X)


def ridge_by_svd(X, y, w, alpha, fit_intercept):
    means, level = (np.average(a, axis=0, weights=w) * fit_intercept for a in (X, y))
    U, s, Vt = np.linalg.svd(np.sqrt(w)[:, None] * (X - means), full_matrices=False)
    shrunk = np.where(s > 1e-10 * s[0], s / (s**2 + alpha), 0)
    coef = Vt.T @ (shrunk[:, None] * (U.T @ (np.sqrt(w)[:, None] * (y - level))))
    return coef, level - means @ coef


@examples(25)
@given(seeds, st.sampled_from([(40, 150), (90, 131), (400, 70)]), st.booleans(), st.booleans())
def test_ridge_cv_is_a_loop_over_folds_on_wide_and_tall_data(seed, shape, intercept, repeats):
    rng = np.random.default_rng(seed)
    n, d = shape
    X, y = rng.normal(size=shape) * rng.uniform(0.1, 10, d) + 3, rng.normal(size=(n, 2))
    w = rng.uniform(0.2, 5, n) * (rng.random(n) > 0.1)
    if repeats:
        X[5], X[:, 1] = X[4], X[:, 0]
    folds, alphas = rng.permutation(n) % 4, [0, 1e-3, 5, 1e5]
    squares = np.zeros(4)
    for a, alpha in enumerate(alphas):
        for out in (folds == f for f in range(4)):
            coef, level = ridge_by_svd(X[~out], y[~out], w[~out], alpha, intercept)
            squares[a] += w[out] @ ((y[out] - X[out] @ coef - level) ** 2).mean(axis=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        fit = ridge_cv(X, y, alphas, folds=folds, sample_weight=w, fit_intercept=intercept)
    np.testing.assert_allclose(fit.cv_error, squares / w.sum(), rtol=1e-9)
    np.testing.assert_allclose(
        fit.coef.T, ridge_by_svd(X, y, w, fit.alpha, intercept)[0], atol=1e-10
    )
