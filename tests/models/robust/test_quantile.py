"""Quantile regression against linear programming, and against every vertex in exact arithmetic."""

from fractions import Fraction
from itertools import combinations, product

import linregc
import numpy as np
import pandas as pd
import pytest
from contract.switches import NEVER, limits
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog


def check_loss(residuals, q, weights=None):
    return np.average(residuals * (q - (residuals < 0)), weights=weights)


def least_loss(X, y, q, weights=None, l1=0.0, fit_intercept=True):
    """The optimum of the dual linear programme, which equals the least loss."""
    weights = np.ones(len(y)) if weights is None else weights
    total = weights.sum()
    columns = sparse.csr_array(X.T)
    result = linprog(
        -y,
        A_ub=sparse.vstack([columns, -columns]),
        b_ub=np.full(2 * X.shape[1], l1 * total),
        A_eq=np.ones((int(fit_intercept), len(y))),
        b_eq=np.zeros(int(fit_intercept)),
        bounds=np.column_stack([(q - 1) * weights, q * weights]),
    )
    assert result.success
    return -result.fun / total


def solve_exactly(rows, targets):
    """Gauss-Jordan elimination in fractions. None if the rows are dependent."""
    table = [[*row, target] for row, target in zip(rows, targets, strict=True)]
    for k in range(len(table)):
        pivot = next((i for i in range(k, len(table)) if table[i][k]), None)
        if pivot is None:
            return None
        table[k], table[pivot] = table[pivot], table[k]
        table[k] = [value / table[k][k] for value in table[k]]
        for i, row in enumerate(table):
            if i != k:
                table[i] = [a - row[k] * b for a, b in zip(row, table[k], strict=True)]
    return [row[-1] for row in table]


def best_vertex(X, y, q):
    """The coefficients, and then the intercept, that the loss and the rules for ties choose."""
    rows = [[*map(Fraction, row), Fraction(1)] for row in X.tolist()]
    targets = [Fraction(value) for value in y.tolist()]
    mean = sum(targets) / len(targets)
    ranked = []
    for chosen in combinations(range(len(rows)), len(rows[0])):
        coef = solve_exactly([rows[i] for i in chosen], [targets[i] for i in chosen])
        if coef is None:
            continue
        predicted = [sum(a * b for a, b in zip(row, coef, strict=True)) for row in rows]
        pairs = list(zip(targets, predicted, strict=True))
        loss = sum((t - p) * (q - (t < p)) for t, p in pairs)
        covariance = sum((t - mean) * p for t, p in pairs)
        ranked.append((loss, sum(predicted), covariance, coef))
    return np.array(min(ranked)[-1], dtype=float)


def parameters(fit):
    return np.append(fit.coef, fit.intercept)


def draw(kind, rng, n, p=3):
    X = rng.normal(size=(n, p))
    y = X @ rng.normal(size=p) + rng.standard_t(2, size=n)
    if kind == "integers":
        X, y = np.round(X), np.round(y)
    elif kind == "mostly zero":
        y = np.where(rng.random(n) < 0.75, 0, np.abs(y))
    elif kind == "duplicates":
        again = rng.integers(15, size=n)
        X, y = X[again], y[again]
    elif kind == "rare levels":
        levels = np.minimum(rng.geometric(0.5, size=n), 12)
        X = np.column_stack([X, levels[:, None] == np.unique(levels)[1:]])
    elif kind == "only a factor":
        X, y = np.eye(p + 1)[rng.permutation(n) % (p + 1), 1:], np.round(4 * y)
    elif kind == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    return X, y


KINDS = ["plain", "integers", "mostly zero", "duplicates", "rare levels", "only a factor", "sorted"]


@pytest.mark.parametrize("n", [40, 1600])
@pytest.mark.parametrize("kind", KINDS)
def test_the_loss_is_that_of_linear_programming(kind, n):
    rng = np.random.default_rng(n)
    for q, weighted, fit_intercept in [(0.5, 0, True), (0.03, 1, True), (0.8, 1, False)]:
        X, y = draw(kind, rng, n)
        weights = rng.exponential(size=n) if weighted else None
        fit = linregc.quantile(X, y, q, sample_weight=weights, fit_intercept=fit_intercept)
        least = least_loss(X, y, q, weights, fit_intercept=fit_intercept)
        assert check_loss(y - fit.predict(X), q, weights) == pytest.approx(least, rel=1e-10)
        assert fit.in_sample_error == pytest.approx(least, rel=1e-10)


@pytest.mark.parametrize("q", ["1/2", "1/4", "1/10", "2/3", "1/1000000", "999999/1000000"])
def test_ties_go_to_the_least_mean_prediction_and_then_the_least_covariance(q):
    rng = np.random.default_rng(0)
    for _ in range(25):
        p = rng.integers(1, 3)
        X = np.vstack([np.eye(p + 1, p), rng.integers(-1, 2, size=(rng.integers(7), p))])
        y = rng.integers(4, size=len(X)).astype(float)
        fit = linregc.quantile(X, y, float(Fraction(q)))
        assert_allclose(parameters(fit), best_vertex(X, y, Fraction(q)), atol=1e-14)


def test_ill_conditioned_columns_get_all_their_digits():
    rng = np.random.default_rng(1)
    for _ in range(5):
        x = rng.normal(size=9)
        X = np.column_stack([x, x + 1e-10 * rng.normal(size=9)]) + 100
        y = 1e9 + rng.normal(size=9)
        fit = linregc.quantile(X, y, 0.25)
        assert_allclose(parameters(fit), best_vertex(X, y, Fraction(1, 4)), rtol=1e-13)


@pytest.mark.parametrize("n", [1, 10, 1000, 20_000])
@pytest.mark.parametrize("q", [1e-6, 0.1, 0.5, 0.75, 1 - 1e-6])
def test_an_intercept_alone_is_the_sample_quantile(n, q):
    y = np.random.default_rng(n).normal(size=n)
    fit = linregc.quantile("y ~ 1", pd.DataFrame({"y": y}), q)
    assert fit.intercept == np.quantile(y, q, method="inverted_cdf")


@pytest.mark.parametrize("n", [24, 4000])
@pytest.mark.parametrize("kind", KINDS)
def test_the_fit_does_not_depend_on_how_the_data_is_written(kind, n):
    rng = np.random.default_rng(2)
    X, y = draw(kind, rng, n)
    expected = linregc.quantile(X, y).predict(X)

    def assert_same(predicted):
        assert_allclose(predicted, expected, atol=1e-10)

    order = rng.permutation(n)
    assert_same(linregc.quantile(X[order], y[order]).predict(X))
    other = X[:, ::-1] * rng.lognormal(sigma=20, size=X.shape[1])
    assert_same(linregc.quantile(other, y).predict(other))
    assert_same(linregc.quantile(X + 7.3, y).predict(X + 7.3))
    assert_same(linregc.quantile(X, y * 3.7e-150).predict(X) / 3.7e-150)
    assert_same(linregc.quantile(X, y, sample_weight=np.full(n, 0.3)).predict(X))
    assert_same(linregc.quantile(sparse.csr_array(X), y).predict(X))


@pytest.mark.parametrize("l1", [0, 0.01])
@pytest.mark.parametrize("kind", KINDS)
def test_every_way_to_start_ends_at_the_same_vertex(kind, l1):
    rng = np.random.default_rng(10)
    for n, q in product([20, 90, 600], [1e-6, 0.25, 0.5]):
        X, y = draw(kind, rng, n)
        found = []
        for rows, columns in product([0, NEVER], repeat=2):
            with limits(quantile_rows_per_column=rows, quantile_columns_by_pivots=columns):
                found.append(parameters(linregc.quantile(X, y, q, l1=l1)))
        assert_allclose(found[:-1], [found[-1]] * 3, atol=1e-13)


@pytest.mark.parametrize("kind", KINDS)
def test_frequencies_are_repeated_rows(kind):
    rng = np.random.default_rng(3)
    X, y = draw(kind, rng, 300)
    counts = rng.integers(1, 6, size=300)
    fit = linregc.quantile(X, y, sample_weight=counts, weight_kind="frequency")
    repeated = linregc.quantile(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    assert_allclose(parameters(fit), parameters(repeated), atol=1e-13)


@pytest.mark.parametrize("n", [50, 5000])
@pytest.mark.parametrize("size", [1e15, 1e300])
def test_the_size_of_an_outlier_changes_nothing(n, size):
    rng = np.random.default_rng(4)
    X, y = draw("plain", rng, n)
    outliers = rng.choice([-1, 0, 1], p=[0.05, 0.85, 0.1], size=n)
    expected = linregc.quantile(X, y + 1e4 * outliers)
    assert_allclose(
        parameters(linregc.quantile(X, y + size * outliers)), parameters(expected), rtol=1e-14
    )


@pytest.mark.parametrize("n", [4, 30, 20_000])
@pytest.mark.parametrize("coef", [[0, 0, 0, 0], [0, 0, 0, 5], [2, -3, 0, 1]])
def test_an_exact_fit_is_found_exactly(n, coef):
    X = np.random.default_rng(5).integers(-9, 10, size=(n, 3)).astype(float)
    fit = linregc.quantile(X, X @ coef[:3] + coef[3], 0.3)
    assert_array_equal(parameters(fit), coef)
    assert fit.in_sample_error == 0


@pytest.mark.parametrize("q", [1e-6, 0.01, 0.5, 1 - 1e-6])
def test_many_rows_meet_the_subgradient_condition_on_any_threads(q):
    X, y = draw("plain", np.random.default_rng(6), 100_000, 6)
    fit = linregc.quantile(X, y, q, threads=1)
    assert_array_equal(parameters(fit), parameters(linregc.quantile(X, y, q, threads=3)))
    residuals = y - fit.predict(X)
    on_fit = np.abs(residuals) < 1e-11
    rows = np.column_stack([X, np.ones(len(y))])
    scores = np.where(on_fit, 0, q - (residuals < 0))
    balancing = np.linalg.solve(rows[on_fit].T, -scores @ rows)
    assert np.all((q - 1 <= balancing) & (balancing <= q))


@pytest.mark.parametrize("rows_per_level", [4, 120])
def test_each_level_of_a_large_factor_gets_its_own_quantile(rows_per_level):
    y = np.random.default_rng(7).normal(size=(200, rows_per_level))
    X = sparse.csr_array(np.eye(200)[:, 1:])[np.repeat(np.arange(200), rows_per_level)]
    predicted = linregc.quantile(X, y.ravel(), 0.25).predict(X)[::rows_per_level]
    assert_allclose(predicted, np.quantile(y, 0.25, axis=1, method="inverted_cdf"), atol=1e-14)


def test_dependent_columns_share_their_coefficient():
    X, y = draw("plain", np.random.default_rng(8), 200)
    expected = linregc.quantile(X, y).coef
    with pytest.warns(linregc.RankWarning):
        fit = linregc.quantile(X[:, [0, 1, 2, 2]], y)
    assert_allclose(fit.coef, expected[[0, 1, 2, 2]] * [1, 1, 0.5, 0.5], rtol=1e-12)


@pytest.mark.parametrize(("n", "p"), [(15, 40), (80, 6), (1500, 6)])
@pytest.mark.parametrize("kind", ["plain", "integers"])
@pytest.mark.parametrize("l1", [1e-3, 0.1, 1e3])
def test_a_penalised_fit_is_a_minimum_with_exact_zeros(n, p, kind, l1):
    X, y = draw(kind, np.random.default_rng(9), n, p)
    X = np.column_stack([X, X[:, 0], np.zeros(n), np.ones(n)])
    fit = linregc.quantile(X, y, 0.4, l1=l1)
    value = check_loss(y - fit.predict(X), 0.4) + l1 * np.abs(fit.coef).sum()
    assert value == pytest.approx(least_loss(X, y, 0.4, l1=l1), rel=1e-9)
    assert_array_equal(fit.coef == 0, np.abs(fit.coef) < 1e-9)
    assert np.count_nonzero(fit.coef) <= min(n - 1, p)
