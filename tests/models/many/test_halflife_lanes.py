"""Exponential weights: the lanes, and the fits that they leave, against fits made one at a time."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from contract.switches import limits
from linregc import rolling_least_squares
from numpy.testing import assert_allclose, assert_array_equal

ROWS = 6000
pytestmark = pytest.mark.filterwarnings("ignore::linregc.RankWarning")


def plain(X, y, rng):
    return {}


def trend(X, y, rng):
    X[:, 0] += 1e9 + np.arange(ROWS)
    return {}


def jump(X, y, rng):
    X[3000:, 0] += 1e7
    return {}


def outliers(X, y, rng):
    y[700], X[4000, 1] = 1e200, 1e30
    return {}


def rare_column(X, y, rng):
    X[:, 2] = np.arange(ROWS) % 2900 == 300
    return {}


def columns_that_meet(X, y, rng):
    X[2000:2300, 1] = X[2000:2300, 0]
    return {}


def missing_run(X, y, rng):
    y[2000:3500] = np.nan
    return {"missing": "drop", "sample_weight": rng.integers(0, 3, ROWS) / 7}


def ridge(X, y, rng):
    return missing_run(X, y, rng) | {"alpha": 0.5}


def no_intercept(X, y, rng):
    return {"fit_intercept": False, "window": 700}


def tied_days(X, y, rng):
    day = rng.integers(0, 700, ROWS) + rng.choice([0, 1500, 10**6], ROWS)
    return {"time": day.astype("M8[D]"), "groups": rng.integers(0, 2, ROWS)}


CASES = [plain, trend, jump, outliers, rare_column, columns_that_meet]
CASES += [missing_run, ridge, no_intercept, tied_days]


@pytest.mark.parametrize("halflife", [1, 4, 300])
@pytest.mark.parametrize("case", CASES)
def test_every_fit_is_the_same_with_lanes_and_without(case, halflife):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 3))
    y = X @ rng.normal(size=(3, 2)) + rng.normal(size=(ROWS, 2))
    options = case(X, y, rng)
    options["halflife"] = f"{halflife}d" if "time" in options else halflife
    found = rolling_least_squares(X, y, **options)
    with limits(window_features_in_lanes=0):
        expected = rolling_least_squares(X, y, **options)
    assert_array_equal(found.n_samples, expected.n_samples)
    assert_array_equal(found.rank, expected.rank)
    for name in ("coef", "intercept"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-10, err_msg=name)
    if case is ridge:
        return
    for name in ("stderr", "intercept_stderr", "sigma", "r2", "p_values"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-8, err_msg=name)


def exact_errors_over_sigma(X):
    """The sandwich at a half-life of one row, in 150 digits."""
    with localcontext() as context:
        context.prec = 150
        Z = np.array([[Decimal(value) for value in (*row, 1)] for row in X])
        decay = np.array([Decimal(2) ** -age for age in reversed(range(len(X)))])
        size = Z.shape[1]
        both = np.hstack([Z.T * decay @ Z, Z.T * decay])
        for k in range(size):
            pivot_row = both[k] / both[k, k]
            both -= np.outer(both[:, k], pivot_row)
            both[k] = pivot_row
        return np.sqrt((both[:, size:] ** 2).sum(axis=1).astype(float))


@pytest.mark.parametrize("age", [5, 20, 35, 45, 55, 65, 75])
def test_errors_keep_their_digits_when_only_old_rows_tell_two_columns_apart(age):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    X[-age:, 1] = X[-age:, 0]
    fits = rolling_least_squares(X, y, halflife=1)
    errors = np.append(fits.stderr[-1], fits.intercept_stderr[-1])
    assert_allclose(errors / fits.sigma[-1], exact_errors_over_sigma(X), rtol=1e-8)
