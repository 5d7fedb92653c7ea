"""The lasso and non-negative least squares beside a factor whose levels are eliminated."""

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from contract.switches import NEVER, limits
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import lasso, lasso_cv, lasso_path, least_squares
from linregc._linregc import SWITCHES
from numpy.testing import assert_allclose
from reference import lasso as reference

ELIMINATED = {"dummies_as_dense": 0, "levels_without_elimination": 0, "levels_per_lasso_column": 0}
KINDS = ["plain", "nested", "raw units", "by level", "ties", "slopes", "exact", "constants"]


def small_problem(seed, kind, rows, levels=12):
    """Three numeric columns, a factor, one more column, and a small factor."""
    rng = np.random.default_rng(seed)
    level = rng.integers(levels, size=rows)
    numeric = rng.normal(size=(rows, 3)) + 1
    dummies = np.eye(levels)[level]
    group = rng.integers(4, size=levels)[level] if kind != "plain" else rng.integers(4, size=rows)
    y = numeric @ [2, -1, 0] + rng.normal(size=levels)[level] + group + rng.normal(size=rows)
    if kind == "raw units":
        numeric = (numeric + 10.0 ** rng.integers(0, 6, 3)) * 10.0 ** rng.integers(-9, 9, 3)
    elif kind == "by level":
        numeric = rng.normal(size=(levels, 3))[level] + [0, 0, 1e-9] * numeric
    elif kind == "ties":
        numeric, y = np.sign(numeric), np.round(y)
    elif kind == "slopes":
        dummies *= rng.normal(size=(rows, 1))
    elif kind == "exact":
        y = numeric[:, 0] + (level == 3) + 2.0 * (group == 1)
    elif kind == "constants":
        numeric[:, 1], numeric[:, 2] = 7, -2 * numeric[:, 0]
    return np.c_[numeric, dummies, rng.normal(size=rows), np.eye(4)[group]], y


@pytest.mark.every_isa
@examples(150)
@given(
    st.integers(0, 2**32),
    st.sampled_from(KINDS),
    st.sampled_from([14, 50]),
    st.sampled_from([0, 1e-25, 1e-6, 1e-3, 0.05, 0.3, 1]),
    st.sampled_from([1, 1, 0.5, 0]),
    st.tuples(*[st.booleans()] * 4),
)
def test_the_optimality_conditions_hold_in_exact_arithmetic(
    seed, kind, rows, share, l1_ratio, flags
):
    standardize, positive, intercept, weighted = flags
    X, y = small_problem(seed, kind, rows)
    w = np.random.default_rng(seed).uniform(0.2, 3, rows) if weighted else np.ones(rows)
    options = {"standardize": standardize, "positive": positive, "fit_intercept": intercept}
    alpha = share * lasso_path(X, y, 1, sample_weight=w, **options).alphas[0]
    with limits(**ELIMINATED):
        sparse = scipy.sparse.csr_array(X)
        fit = lasso(sparse, y, alpha, l1_ratio=l1_ratio, sample_weight=w, **options)
        assert SWITCHES["levels_per_lasso_column"].was_exceeded
    missed, rounding = reference.violations(X, y, w, fit.coef, alpha, l1_ratio, *options.values())
    assert np.all(missed <= 1e-10 * alpha + rounding)
    assert not (positive and (fit.coef < 0).any())
    if share == 1 and l1_ratio == 1 and intercept:
        assert not fit.coef.any()


def nested_table(levels, groups, rows_per_level, seed=0):
    """A frame, the same one-hot, and y. Each level lies within one group."""
    rng = np.random.default_rng(seed)
    rows = levels * rows_per_level
    level = rng.permutation(np.r_[:levels, rng.integers(levels, size=rows - levels)])
    group = np.r_[:groups, rng.integers(groups, size=levels - groups)][level]
    x = rng.normal(size=rows)
    y = x + rng.normal(size=levels)[level] + rng.normal(size=groups)[group] + rng.normal(size=rows)
    frame = pd.DataFrame({"x": x, "group": pd.Categorical(group), "level": pd.Categorical(level)})
    dummies = [scipy.sparse.csr_array((np.ones(rows), (np.r_[:rows], k))) for k in (group, level)]
    return frame, scipy.sparse.hstack([x[:, None], *dummies], format="csr"), y


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5}, {"positive": True}])
@pytest.mark.parametrize("one_hot", [False, True])
def test_a_path_over_thousands_of_nested_levels_is_optimal_on_any_threads(options, one_hot):
    frame, X, y = nested_table(5000, 16, 3)
    fit = lasso_cv(X if one_hot else frame, y, 20, **options)
    assert fit.coef[0] == pytest.approx(1, abs=0.1)
    alone = lasso_cv(X if one_hot else frame, y, 20, threads=1, **options)
    assert np.array_equal(fit.cv_error, alone.cv_error)

    means = X.mean(axis=0)
    deviations = np.sqrt((X * X).mean(axis=0) - means**2)
    residuals = y[:, None] - X @ fit.coef_path.T
    gradient = (X.T @ (residuals - residuals.mean(axis=0))).T / len(y) / deviations
    b, l1_ratio = fit.coef_path * deviations, options.get("l1_ratio", 1)
    gradient = (gradient / fit.alphas[:, None] - (1 - l1_ratio) * b / y.std()) / l1_ratio
    assert (gradient if "positive" in options else np.abs(gradient)).max() < 1 + 1e-10
    assert_allclose(gradient[b != 0], np.sign(b[b != 0]), 1e-10)


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.5}, {"fit_intercept": False}])
def test_eliminating_the_levels_changes_no_choice(options):
    frame, _, y = nested_table(150, 5, 12)
    found = lasso_cv(frame, y, 15, **options)
    with limits(levels_without_elimination=NEVER):
        expected = lasso_cv(frame, y, 15, **options)
    assert_allclose(found.alphas, expected.alphas, 1e-13)
    assert_allclose(found.cv_error, expected.cv_error, 1e-10)
    assert np.array_equal(found.coef_path == 0, expected.coef_path == 0)
    assert_allclose(found.coef_path, expected.coef_path, 0, 1e-10)
    assert found.r2 == pytest.approx(expected.r2, rel=1e-10)


@pytest.mark.parametrize("alpha", [0, 2.0])
def test_positive_least_squares_is_scipys_nnls(alpha):
    _, X, y = nested_table(200, 6, 4)
    fit = least_squares(X, y, positive=True, alpha=alpha, fit_intercept=False)
    A = np.vstack([X.toarray(), np.sqrt(alpha) * np.eye(X.shape[1])])
    expected = scipy.optimize.nnls(A, np.r_[y, np.zeros(X.shape[1])], maxiter=10**5)[0]
    assert fit.coef.min() == 0
    assert_allclose(A @ fit.coef, A @ expected, 0, 1e-11)


def test_positive_least_squares_on_thousands_of_levels_is_a_regression_within_them():
    frame, _, y = nested_table(5000, 1, 3)
    y -= 100 * (frame.level == 0).to_numpy()  # so that no level lies below the base level
    fit = least_squares(frame[["x", "level"]], y, positive=True)
    within = frame.x - frame.x.groupby(frame.level, observed=True).transform("mean")
    assert fit.coef[0] == pytest.approx(within @ y / (within @ within), rel=1e-12)


@pytest.mark.parametrize("noise", [1e-5, 1e-8, 1e-9, 1e-10])
def test_positive_least_squares_finds_a_small_direction_beside_the_levels(noise):
    frame, X, y = nested_table(200, 1, 4)
    nearly_by_level = -np.sqrt(frame.level.to_numpy(float)) + noise * frame.x
    X = scipy.sparse.hstack([nearly_by_level.to_numpy()[:, None], X[:, 2:]], format="csr")
    within = nearly_by_level - nearly_by_level.groupby(frame.level, observed=True).transform(
        "first"
    )
    within -= within.groupby(frame.level, observed=True).transform("mean")
    fit = least_squares(X, y, positive=True)
    # The error of double-double products, times the square of the condition number.
    accuracy = 1e-13 + 2e-30 * (nearly_by_level**2).sum() / (within @ within)
    assert fit.coef[0] == pytest.approx(within @ y / (within @ within), rel=accuracy)


@pytest.mark.parametrize("copy_is_first", [False, True])
def test_the_first_of_a_level_and_its_copy_takes_the_coefficient(copy_is_first):
    _, X, y = nested_table(200, 1, 4)
    x, levels, copy = X[:, [0]], X[:, 2:], X[:, [9]]
    y += 10 * copy.toarray()[:, 0]
    expected = lasso(scipy.sparse.hstack([x, levels], format="csr"), y, 0.01).coef[8]
    blocks = [copy, x, levels] if copy_is_first else [levels, x, copy]
    coef = lasso(scipy.sparse.hstack(blocks, format="csr"), y, 0.01).coef
    first, second = coef[[0, 9] if copy_is_first else [7, 201]]
    assert first == pytest.approx(expected, rel=1e-10)
    assert second == 0


def test_a_column_that_is_constant_but_for_rounding_gets_no_coefficient():
    frame, _, y = nested_table(200, 3, 4)
    frame.insert(0, "total", np.where(np.arange(len(y)) % 3, 0.3, np.nextafter(0.3, 1)))
    assert not lasso_cv(frame, y, 10).coef_path[:, 0].any()


def test_paths_that_cannot_fit_in_memory_are_refused():
    frame, _, y = nested_table(5000, 1, 2)
    with pytest.raises(MemoryError, match="would need"):
        lasso_cv(frame, y, 10**9)
