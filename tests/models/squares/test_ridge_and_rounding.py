"""Ridge gives 0 to a column that is constant but for rounding, unless y needs it."""

import linregc
import numpy as np
import pytest
from contract.switches import limits
from linregc import least_squares, ridge_cv
from numpy.testing import assert_allclose
from scipy import sparse

METHODS = {
    "double-double": ((60, 4), {}),
    "float64": ((600, 30), {}),
    "rows": ((30, 140), {}),
    "eliminated levels": ((600, 40), {"levels_without_elimination": 0}),
    "conjugate gradients": ((600, 40), {"sparse_cross_products": 0}),
}


@pytest.fixture(params=METHODS)
def problem(request):
    """X, a function that stores it for the method, and a generator."""
    (rows, features), switches = METHODS[request.param]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    if switches:
        X[:, 2:] = np.eye(features - 1)[np.arange(rows) % (features - 1)][:, 1:]
    with limits(**switches):
        yield X, sparse.csr_array if switches else np.asarray, rng


def with_total_of_shares(X, rng):
    shares = rng.dirichlet(np.ones(3), len(X)).astype(X.dtype)
    total = shares.sum(axis=1)
    total[0] = np.nextafter(total.dtype.type(1), 0, dtype=X.dtype)
    return np.c_[X, total]


@pytest.mark.parametrize("alpha", [1e-30, 1e-8, 1])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_total_of_shares_gets_zero_and_changes_nothing(problem, alpha, dtype):
    X, stored, rng = problem
    X, y = X.astype(dtype), X[:, 0] + rng.normal(size=len(X))
    fit = least_squares(stored(with_total_of_shares(X, rng)), y, alpha=alpha)
    assert fit.coef[-1] == 0
    assert_allclose(fit.coef[:-1], least_squares(X, y, alpha=alpha).coef, atol=1e-9)


def test_a_total_of_shares_changes_no_error_of_cross_validation(problem):
    X, stored, rng = problem
    y, alphas = X[:, 0] + rng.normal(size=len(X)), [1e-40, 1]
    fit = ridge_cv(stored(with_total_of_shares(X, rng)), y, alphas)
    assert_allclose(fit.cv_error, ridge_cv(X, y, alphas).cv_error, rtol=1e-8)


def test_an_accumulator_gives_a_total_of_shares_zero():
    rng = np.random.default_rng(0)
    X, y = with_total_of_shares(rng.normal(size=(90, 3)), rng), rng.normal(size=90)
    assert linregc.Accumulator().update(X, y).solve(alpha=1e-30).coef[-1] == 0


def test_ten_minutes_of_float32_times_keep_their_coefficient(problem):
    X, stored, rng = problem
    X = np.c_[X, 1.7e9 + rng.uniform(0, 600, len(X))].astype("f4")
    y = (X[:, -1] - 1.7e9) / 100 + 0.1 * rng.normal(size=len(X))
    expected = least_squares(X.astype("f8"), y, alpha=1).coef
    assert_allclose(least_squares(stored(X), y, alpha=1).coef, expected, atol=1e-9)


def test_whole_numbers_far_from_zero_keep_their_coefficient(problem):
    X, stored, rng = problem
    flags, y = rng.random(len(X)) < 0.3, rng.normal(size=len(X))
    expected = least_squares(np.c_[X, flags], y, alpha=1).coef
    fit = least_squares(stored(np.c_[X, 2.0**52 + flags]), y, alpha=1)
    assert_allclose(fit.coef, expected, atol=1e-9)


@pytest.mark.parametrize(("dtype", "weight"), [("f4", 1e20), ("f8", 1e40)])
def test_a_row_that_outweighs_the_rest_makes_no_column_constant(dtype, weight):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 3)).astype(dtype), rng.normal(size=90)
    through_first_row = least_squares(X.astype("f8") - X[0], y - y[0], alpha=1, fit_intercept=False)
    fit = least_squares(X, y, alpha=1, sample_weight=np.r_[weight, np.ones(89)])
    assert_allclose(fit.coef, through_first_row.coef, atol=1e-12)
