"""Where conjugate gradients remain, a fit is within its promise or says that it is not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from contract.switches import limits
from linregc import AccuracyWarning, RankWarning, least_squares
from numpy.testing import assert_allclose
from scipy import sparse

ROWS, LEVELS = 1200, 40
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def iterated(X, y, **options):
    with limits(sparse_cross_products=20):
        fit = least_squares(X, y, **options)
    assert fit.iterations > 0
    return fit


def two_factors(rng):
    """Their codes, and their dummies without the bases."""
    codes = np.column_stack([rng.permutation(ROWS) % LEVELS for _ in range(2)])
    return codes, np.hstack([np.eye(LEVELS)[each][:, 1:] for each in codes.T])


def with_factors(dense, codes):
    frame = pd.DataFrame(dense).add_prefix("x")
    return frame.assign(shop=pd.Categorical(codes[:, 0]), firm=pd.Categorical(codes[:, 1]))


def assert_within_promise(fit, X, y, **options):
    """Ten digits of the dense fit, in standardised units."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankWarning)
        expected = least_squares(X, y, **options)
    deviation = X.std(axis=0)
    size = np.linalg.norm(expected.coef * deviation) + y.std()
    assert np.linalg.norm((fit.coef - expected.coef) * deviation) <= 1e-10 * size


@pytest.mark.parametrize("gap", [1e-4, 1e-7, 1e-10])
@pytest.mark.parametrize("is_csr", [False, True])
def test_nearly_equal_dense_columns_are_told_apart(rng, gap, is_csr):
    codes, dummies = two_factors(rng)
    x = rng.normal(size=ROWS)
    dense = np.c_[x, x + gap * rng.normal(size=ROWS)]
    X = sparse.csr_array(np.c_[dense, dummies]) if is_csr else with_factors(dense, codes)
    assert_allclose(iterated(X, dense[:, 1]).coef[:2], [0, 1], atol=1e-10)


@pytest.mark.parametrize("alpha", [0, 1e-9, 1e-3, 1])
@pytest.mark.parametrize("gap", [1, 1e-7, 1e-10])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_dense_columns_of_any_units_keep_the_promise(rng, alpha, gap, fit_intercept):
    _, dummies = two_factors(rng)
    x, other, third = rng.normal(size=(3, ROWS))
    X = np.c_[x, dummies, 1e5 * (x + gap * other), 1e-8 * (third + 100)]
    y = x + third + dummies @ rng.normal(size=dummies.shape[1]) + rng.normal(size=ROWS)
    options = {"alpha": alpha, "fit_intercept": fit_intercept}
    options["sample_weight"] = rng.integers(0, 4, ROWS)
    assert_within_promise(iterated(sparse.csr_array(X), y, **options), X, y, **options)


@pytest.mark.parametrize("alpha", [0, 1e-14, 1e-6, 1e-2])
@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-7, 1e-9, 1e-11])
@pytest.mark.parametrize("twin_of", ["a level", "a factor"])
def test_columns_nearly_dependent_on_sparse_ones_are_right_or_warned_of(rng, alpha, gap, twin_of):
    _, dummies = two_factors(rng)
    original = dummies[:, 0]
    if twin_of == "a factor":
        original = dummies[:, : LEVELS - 1] @ rng.normal(size=LEVELS - 1)
    X = np.c_[dummies, original * (1 + gap * rng.normal(size=ROWS))]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = iterated(sparse.csr_array(X), X[:, -1], alpha=alpha)
    if caught:
        assert [each.category for each in caught] == [AccuracyWarning]
        assert gap < 1e-5
        assert alpha < 1e-6
    else:
        assert_within_promise(fit, X, X[:, -1], alpha=alpha)


@pytest.mark.parametrize("twin", [0, 5], ids=["dense", "sparse"])
def test_dependent_columns_are_named_and_the_rank_is_called_a_bound(rng, twin):
    X = np.c_[rng.normal(size=ROWS), two_factors(rng)[1]]
    X, y = np.c_[X, 3 * X[:, twin]], rng.normal(size=ROWS)
    with pytest.warns(RankWarning, match=f"columns {twin} and 79 .* rank is not counted"):
        fit = iterated(sparse.csr_array(X), y)
    assert fit.dependent_columns == (twin, 79)
    assert_allclose(fit.predict(X), least_squares(X[:, :-1], y).predict(X[:, :-1]), atol=1e-9)
    summary = " ".join(str(fit.summary()).split())
    for words in ("rank at most", "at least 1,119 residual", "not that of least norm"):
        assert words in summary


def test_a_column_that_is_constant_but_for_rounding_counts_as_constant(rng):
    dummies, y = two_factors(rng)[1], rng.normal(size=ROWS)
    X = np.c_[dummies, rng.dirichlet(np.ones(3), ROWS).sum(axis=1)]
    with pytest.warns(RankWarning, match="column 78 is constant"):
        fit = iterated(sparse.csr_array(X), y)
    assert fit.coef[-1] == 0
    assert_allclose(fit.coef[:-1], least_squares(dummies, y).coef, atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"cluster": np.arange(ROWS) % 9}, {"covariance": "hc1"}, {"covariance": "hac"}]
)
def test_standard_errors_that_cannot_be_given_are_refused(options):
    rng = np.random.default_rng(0)
    X, y = sparse.csr_array(two_factors(rng)[1]), rng.normal(size=ROWS)
    with pytest.raises(ValueError, match="absorb="):
        iterated(X, y, **options)
    assert np.array_equal(iterated(X, y, alpha=1, **options).coef, iterated(X, y, alpha=1).coef)


@pytest.mark.parametrize("spread", [0, 1, 4])
@pytest.mark.parametrize("alpha", [1e-3, 1, 1e3])
def test_wide_ridge_keeps_the_promise_whatever_the_columns_sizes(rng, spread, alpha):
    X = sparse.random_array((60, 900), density=0.05, rng=rng).toarray()
    X *= 10 ** rng.uniform(-spread, spread, X.shape[1])
    y = rng.normal(size=len(X))
    with limits(sparse_cross_products=20):
        fit = least_squares(sparse.csr_array(X), y, alpha=alpha)
    assert_within_promise(fit, X, y, alpha=alpha)


def test_wide_ridge_takes_few_steps_when_its_rows_are_nearly_orthogonal(rng):
    X = sparse.random_array((200, 4000), density=0.03, format="csr", rng=rng)
    assert iterated(X, rng.normal(size=200), alpha=1).iterations < 40
