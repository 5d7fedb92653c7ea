"""Huber's regression, against scikit-learn, its own conditions for a minimum, and SciPy."""

import numpy as np
import pytest
from linregc import huber, least_squares, quantile
from numpy.testing import assert_allclose
from sklearn.linear_model import HuberRegressor


def sample(seed, rows=300, features=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    noise = rng.standard_t(2, rows) + 3 * (rng.random(rows) < 0.1)
    return X, 1 + X @ rng.normal(size=features) + noise, rng.uniform(0.5, 2, rows)


def objective(X, y, w, coef, intercept, scale, epsilon, alpha=0):
    distance = np.abs(y - X @ coef - intercept)
    inside = np.minimum(distance, epsilon * scale)
    terms = scale + (inside**2 / scale if scale else 0) + 2 * epsilon * (distance - inside)
    return w @ terms + alpha * coef @ coef


@pytest.mark.parametrize("epsilon", [1.1, 1.35, 3])
@pytest.mark.parametrize("alpha", [0, 5])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_agrees_with_scikit_learn_at_a_tight_tolerance(epsilon, alpha, fit_intercept):
    X, y, w = sample(0)
    options = {"epsilon": epsilon, "alpha": alpha, "fit_intercept": fit_intercept}
    fit = huber(X, y, sample_weight=w, **options)
    peer = HuberRegressor(tol=1e-12, max_iter=10_000, **options).fit(X, y, w)
    ours, theirs = (fit.coef, fit.intercept, fit.scale), (peer.coef_, peer.intercept_, peer.scale_)
    # The peer stops when its objective falls by less than 2e-9 of itself.
    assert_allclose(np.r_[ours], np.r_[theirs], atol=2e-4)
    assert objective(X, y, w, *ours, epsilon, alpha) <= objective(X, y, w, *theirs, epsilon, alpha)


@pytest.mark.every_isa
@pytest.mark.parametrize("seed", range(60))
def test_the_gradient_is_zero_in_the_coefficients_and_the_scale(seed):
    rng = np.random.default_rng(seed)
    X, y, w = sample(
        seed, int(rng.choice([40, 300, 40_000 if seed < 6 else 90])), rng.integers(1, 9)
    )
    y[0] *= 10.0 ** rng.integers(0, 200)
    X[1] *= 10.0 ** rng.integers(0, 3)
    epsilon, alpha = rng.choice([1.2, 1.35, 2, 10]), rng.choice([0, 0, 3])
    epsilon = min(epsilon, np.sqrt(len(y)) / 4)  # or the scale would follow the one huge y
    fit = huber(X, y, epsilon, alpha, sample_weight=w)
    slope = np.clip((y - X @ fit.coef - fit.intercept) / fit.scale, -epsilon, epsilon)
    gradient = np.r_[w @ slope, X.T @ (w * slope) - alpha * fit.coef, w @ (1 - slope**2)]
    assert_allclose(gradient / w.sum(), 0, atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_rows_that_are_fitted_exactly_give_their_line_and_no_scale(seed):
    rng = np.random.default_rng(seed)
    unit, offset = 10.0 ** rng.integers(-20, 20), rng.choice([0, 1000])
    X = rng.normal(size=(200, 3))
    coef = rng.normal(size=3) * (seed % 4 > 0)  # or else most of y is one value
    y = X @ coef + offset
    y[:60] += rng.standard_cauchy(60)
    fit = huber(X, y * unit)
    assert_allclose(np.r_[fit.intercept, fit.coef] / unit, np.r_[offset, coef], 1e-12, 1e-12)
    if offset and coef.any():  # y was rounded as the offset was added, and that is its noise
        assert fit.scale <= 2 * np.spacing(offset * unit)
        return
    assert fit.scale == 0
    assert np.isnan(fit.stderr).all()
    assert "no spread" in fit.summary()


@pytest.mark.parametrize("noise", [1e-3, 1e-7, 1e-10])
def test_faint_noise_keeps_its_scale(noise):
    X, y, _ = sample(1)
    expected = huber(X, y)
    fit = huber(X, X.sum(axis=1) + noise * y)
    assert_allclose(fit.coef, 1 + noise * expected.coef, atol=1e-10)
    assert fit.scale / noise == pytest.approx(expected.scale, 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_an_epsilon_of_one_gives_the_least_absolute_deviations(seed):
    X, y, w = sample(seed, rows=[15, 60, 400][seed % 3])
    fit, median = huber(X, y, 1, sample_weight=w), quantile(X, y, sample_weight=w)
    assert fit.converged
    assert_allclose(fit.coef, median.coef, atol=1e-9)


def test_a_huge_epsilon_gives_least_squares_with_its_robust_errors():
    X, y, w = sample(2)
    for options in ({"covariance": "hc1"}, {"cluster": np.arange(300) % 20}, {"covariance": "hac"}):
        fit = huber(X, y, 1e6, sample_weight=w, **options)
        expected = least_squares(X, y, sample_weight=w, **options)
        assert_allclose(fit.coef, expected.coef, 1e-10)
        assert_allclose(fit.cov_params(), expected.cov_params(), 1e-8)
        assert_allclose(fit.predict_interval(X), expected.predict_interval(X, kind="mean"), 1e-8)


def test_its_errors_are_the_sandwich_of_the_inliers():
    X, y, _ = sample(3)
    fit, rows = huber(X, y), np.c_[np.ones(300), X]
    residuals, limit = fit.residuals(X, y), 1.35 * fit.scale
    inliers = rows[np.abs(residuals) <= limit]
    influence = np.linalg.solve(inliers.T @ inliers, rows.T * np.clip(residuals, -limit, limit))
    assert_allclose(fit.cov_params(), influence @ influence.T * 300 / 295, 1e-8)


def test_a_level_that_has_only_outliers_has_no_standard_error():
    X, y, _ = sample(4)
    y[:2] += [-50, 50]
    fit = huber(np.c_[X, np.arange(300) < 2], y)
    assert fit.converged
    assert np.isnan(fit.stderr).tolist() == [False] * 4 + [True]
    assert "only outliers" in fit.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 0.9}, "epsilon must be"),
        ({"alpha": -1}, "alpha must be"),
        ({"covariance": "classical"}, "no classical errors"),
        ({"covariance": "hc3"}, "for least squares"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        huber(*sample(0)[:2], **options)
