"""Exponential weights, against single fits, formulas by hand and simulation."""

import pickle
import warnings

import linregc
import numpy as np
import pytest
from linregc import least_squares, rolling_least_squares
from numpy.testing import assert_allclose, assert_array_equal


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 2))
    return X, X @ [2, -3] + 1 + rng.normal(size=rows), rng


def assert_same_fit(fits, row, single):
    assert_allclose(fits.coef[row], single.coef, rtol=1e-12)
    assert_allclose(fits.intercept[row], single.intercept, rtol=1e-11)
    assert_allclose(fits.r2[row], single.r2, rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"alpha": 3.0}, {"fit_intercept": False}])
@pytest.mark.parametrize(("halflife", "window"), [(2.5, None), (900, None), (40, 7), (900, 5000)])
def test_each_fit_is_least_squares_with_halving_weights(halflife, window, options):
    X, y, rng = sample(9000)
    weights = rng.uniform(0.5, 2, len(y))
    y[[100, 8999]] = np.nan
    options = options | {"missing": "drop"}
    fits = rolling_least_squares(X, y, window, halflife=halflife, sample_weight=weights, **options)
    for row in (5000, 8191, 8192, 8999):
        age = row - np.arange(row + 1)
        decayed = weights[: row + 1] * 0.5 ** (age / halflife) * (age < (window or np.inf))
        single = least_squares(X[: row + 1], y[: row + 1], sample_weight=decayed, **options)
        assert_same_fit(fits, row, single)


@pytest.mark.parametrize("unit", [1, 1e-140, 1e140])
def test_a_duration_goes_by_time_within_groups_and_across_long_gaps(unit):
    X, y, rng = sample(900)
    X, y = (X + np.array([1e6, 0])) * unit, y / unit
    day = rng.integers(0, 100, 900) + rng.choice([0, 400, 10**6], 900)
    group = rng.integers(0, 2, 900)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)  # just after a gap
        fits = rolling_least_squares(X, y, halflife="1w", time=day.astype("M8[D]"), groups=group)
    for row in np.flatnonzero(day % 200 > 20)[:60]:
        used = (group == group[row]) & (day <= day[row])
        weights = 0.5 ** ((day[row] - day[used]) / 7)
        assert_same_fit(fits, row, least_squares(X[used], y[used], sample_weight=weights))


def test_a_huge_outlier_is_forgotten():
    X, y, _ = sample(3000)
    y[5] = 1e200
    weights = 0.5 ** np.arange(2999.0, -1, -1)
    fits = rolling_least_squares(X, y, halflife=1)
    assert_same_fit(fits, -1, least_squares(X, y, sample_weight=weights))


def test_a_column_seen_only_long_ago_keeps_the_error_that_its_rows_give():
    X, y, _ = sample(5000)
    X[50:, 1] = 0
    with pytest.warns(linregc.RankWarning):
        fits = rolling_least_squares(X, y, halflife=10)
    assert_allclose(
        fits.stderr[3900, 1] / fits.sigma[3900], fits.stderr[900, 1] / fits.sigma[900], rtol=0.5
    )
    assert fits.rank[-1] == 1
    assert np.isnan(fits.stderr[-1]).tolist() == [False, True]


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_standard_errors_are_the_documented_sandwich(fit_intercept):
    X, y, rng = sample(200)
    X += 5
    weights, decay = rng.uniform(0.5, 2, 200), 0.5 ** (np.arange(199, -1, -1) / 10)
    fits = rolling_least_squares(
        X, y, halflife=10, sample_weight=weights, fit_intercept=fit_intercept
    )
    Z = np.column_stack([X, np.ones(200)]) if fit_intercept else X
    inverse, B = np.linalg.inv(Z.T * weights * decay @ Z), Z.T * weights * decay**2 @ Z
    residuals = y - Z @ inverse @ (Z.T * weights * decay @ y)
    variance = weights * decay @ residuals**2 / (decay.sum() - np.trace(inverse @ B))
    errors = np.append(fits.stderr[-1], fits.intercept_stderr[-1])[: Z.shape[1]]
    assert_allclose(errors**2, variance * np.diag(inverse @ B @ inverse), rtol=1e-9)
    assert_allclose(fits.sigma[-1] ** 2, variance, rtol=1e-9)


def rejection_rates(halflife):
    """Of true hypotheses at the 5% level: early in a series, and later."""
    series, rows = 3000, 60
    X, _, rng = sample(series * rows)
    groups = np.repeat(np.arange(series), rows)
    fits = rolling_least_squares(X, rng.normal(size=len(X)), halflife=halflife, groups=groups)
    return [(fits.p_values[row::rows] < 0.05).mean() for row in (4, 15, rows - 1)]


@pytest.mark.parametrize("halflife", [5, 20])
def test_a_true_hypothesis_is_rejected_one_time_in_twenty(halflife):
    assert_allclose(rejection_rates(halflife), 0.05, atol=0.012)


def test_a_halflife_shorter_than_the_parameters_errs_towards_caution():
    assert all(0.02 < rate < 0.055 for rate in rejection_rates(2))


def test_frequencies_are_repeated_rows():
    X, y, rng = sample(50)
    day, counts = np.arange(50).astype("M8[D]"), rng.integers(1, 4, 50)
    options = {"halflife": "5d", "min_rows": 10}
    fits = rolling_least_squares(
        X, y, time=day, sample_weight=counts, weight_kind="frequency", **options
    )
    rows = np.repeat(np.arange(50), counts)
    repeated = rolling_least_squares(X[rows], y[rows], time=day[rows], **options)
    assert_allclose(fits.stderr[-1], repeated.stderr[-1], rtol=1e-10)


def test_threads_change_no_bit():
    X, y, _ = sample(20_000)
    one, three = (rolling_least_squares(X, y, halflife=30, threads=n) for n in (1, 3))
    assert_array_equal(one.coef, three.coef)
    assert_array_equal(one.stderr, three.stderr)


def test_a_forecast_never_uses_a_row_of_its_own_time():
    X, y, _ = sample(40)
    fits = rolling_least_squares(X, y, halflife="1mo", time=(np.arange(40) // 4).astype("M8[D]"))
    assert_allclose(fits.predict(X, lag=1)[36:], X[36:] @ fits.coef[35] + fits.intercept[35])


def test_saved_and_pickled_fits_keep_their_p_values(tmp_path):
    X, y, _ = sample(30)
    fits = rolling_least_squares(X, y, halflife=3)
    fits.save(tmp_path / "fits.json")
    for copy in (linregc.load(tmp_path / "fits.json"), pickle.loads(pickle.dumps(fits))):
        assert_array_equal(copy.p_values, fits.p_values)


@pytest.mark.parametrize("halflife", [0, -1, np.nan, np.inf, "3 parsecs", "3d"])
def test_a_bad_halflife_is_named(halflife):
    with pytest.raises(ValueError, match="halflife"):
        rolling_least_squares([0, 1, 2], [0, 1, 3], halflife=halflife)
