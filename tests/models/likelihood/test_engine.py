"""The likelihood engine on hard data: each way to solve a step must prove the same optimum."""

import warnings

import dask.array as da
import linregc.dask
import numpy as np
import pytest
import scipy.sparse as sp
from contract.switches import NEVER, limits
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import SeparationWarning, logistic
from numpy.testing import assert_allclose
from reference import logistic as reference

PROMISE = 1e-10
SMALLEST_NORM = 0.01  # against which coefficients near 0 are judged

# Rows, columns and classes, for which the fit chooses each solver if it has a penalty.
SHAPES = {
    "a factor": (150, 4, (2, 3, 4)),
    "a factor, from the optimum of a sample": (32_000, 3, (2, 3)),
    "L-BFGS with a block": (700, 40, (5, 7)),
    "L-BFGS, with more columns than rows": (60, 400, (2, 3)),
}
STORAGES = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "CSR": sp.csr_array,
    "CSC": sp.csc_array,
}
HAZARDS = ["heavy tails", "a huge value", "near twins", "a rare class", "weights", "units", "zeros"]


def hard_problem(seed, shape, hazards):
    """X holds float32 values, so that every storage gives the same problem."""
    rng = np.random.default_rng(seed)
    n, d, class_counts = SHAPES[shape]
    classes = rng.choice(class_counts)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    if "heavy tails" in hazards:
        X[:, 0] = np.exp(3 * rng.normal(size=n))
        X[:, 1] = rng.standard_cauchy(n)
    if "zeros" in hazards:
        X *= rng.random((n, d)) < 0.3
    scores = X @ rng.normal(size=(d, classes)) / np.sqrt(d) + rng.gumbel(size=(n, classes))
    y = scores.argmax(axis=1)
    if "a rare class" in hazards:
        y[y == 0] = 1
    y[: 3 * classes] = np.arange(3 * classes) % classes
    if "near twins" in hazards:
        X[:, -1] = X[:, -2] * (1 + 1e-4 * rng.normal(size=n))
    if "a huge value" in hazards:
        X[rng.integers(n), rng.integers(d)] = rng.choice([-1, 1]) * 10.0 ** rng.integers(5, 13)
    if "units" in hazards:
        X *= 10.0 ** rng.uniform(-3, 3, d)
    w = 10 ** rng.uniform(-2, 2, n) if "weights" in hazards else np.ones(n)
    return X.astype(np.float32).astype(float), y, w


def parameters(fit):
    return np.column_stack([np.ravel(fit.intercept), np.atleast_2d(fit.coef)])


def distance(X, y, w, alpha, found):
    """From the optimum, relative to it, with each column scaled under the rows' curvatures."""
    optimum, scale = reference.refined(X, y, w, alpha, found)
    miss, size = (np.linalg.norm(each[:, 1:] * scale) for each in (found - optimum, optimum))
    return miss / max(size, SMALLEST_NORM)


@pytest.mark.every_isa
@pytest.mark.parametrize("shape", SHAPES)
@examples(25)
@given(
    st.integers(0, 2**32),
    st.sets(st.sampled_from(HAZARDS)),
    st.sampled_from(sorted(STORAGES)),
    st.sampled_from([1e-2, 1.0, 100.0]),
)
def test_a_penalised_fit_is_the_optimum_whatever_the_labels(shape, seed, hazards, storage, alpha):
    X, y, w = hard_problem(seed, shape, hazards)
    weights = w if "weights" in hazards else None
    fit = logistic(STORAGES[storage](X), y, alpha=alpha, sample_weight=weights)
    assert fit.converged
    assert distance(X, y, w, alpha, parameters(fit)) < PROMISE

    reversed_fit = logistic(STORAGES[storage](X), y.max() - y, alpha=alpha, sample_weight=weights)
    same = -parameters(reversed_fit) if y.max() == 1 else parameters(reversed_fit)[::-1]
    assert reversed_fit.converged
    assert distance(X, y, w, alpha, same) < PROMISE


@examples(80)
@given(
    st.integers(0, 2**32),
    st.sets(st.sampled_from(HAZARDS)),
    st.sampled_from(sorted(STORAGES)),
    st.booleans(),
)
def test_without_a_penalty_there_is_an_optimum_or_a_separation(seed, hazards, storage, has_cut):
    X, y, w = hard_problem(seed, "a factor", hazards)
    if has_cut:
        y = np.where(X[:, 0] > np.quantile(X[:, 0], 0.9), y.max() + 1, y)
        y = np.unique(y, return_inverse=True)[1]
    new_label = np.random.default_rng(seed).permutation(y.max() + 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SeparationWarning)
        fit = logistic(STORAGES[storage](X), y, sample_weight=w)
        relabelled = logistic(STORAGES[storage](X), new_label[y], sample_weight=w)
    assert fit.separated == relabelled.separated == reference.can_be_separated(X, y)
    assert fit.converged == relabelled.converged != fit.separated
    assert_allclose(relabelled.predict_proba(X)[:, new_label], fit.predict_proba(X), 0, 1e-8)
    if fit.converged:
        assert distance(X, y, w, 0, parameters(fit)) < PROMISE


def assert_is_optimum(X, y, alpha):
    fit = logistic(X, y, alpha=alpha)
    assert fit.converged
    assert distance(X, y.astype(int), np.ones(len(y)), alpha, parameters(fit)) < PROMISE


def test_a_skewed_column_beside_many_levels():
    rng = np.random.default_rng(4)
    level, x = rng.integers(3000, size=12_000), np.exp(4 * rng.normal(size=12_000))
    y = 0.5 * x + rng.normal(size=3000)[level] + rng.logistic(size=12_000) > 0.5
    indicators = sp.csr_array((np.ones(12_000), (np.arange(12_000), level)))
    assert_is_optimum(sp.hstack([x[:, None], indicators]).tocsr(), y, 1.0)


def test_one_large_value_in_wide_data():
    X, y = np.random.default_rng(0).normal(size=(100, 510)), np.arange(100) % 2 == 0
    X[:, 0] += 2 * y
    X[0, 0] = 1e9
    assert_is_optimum(X, y, 1.0)


def test_data_with_the_period_of_the_sample():
    x = np.sin(2 * np.pi * np.arange(31_000) / 31)
    assert_is_optimum(x[:, None], x + np.random.default_rng(1).logistic(size=31_000) > 3, 0)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 0, 2], [2, 1, 0]])
def test_separation_is_found_whichever_class_is_first(labels):
    rng = np.random.default_rng(0)
    x = np.exp(2 * rng.normal(size=2000))
    y = np.where(x < np.quantile(x, 0.3), 0, rng.integers(1, 3, 2000))
    with pytest.warns(SeparationWarning):
        assert logistic(x, np.take(labels, y)).separated


@pytest.mark.parametrize("shift", [0, 1, 2])
def test_a_column_that_only_one_class_needs_is_kept(shift):
    rng = np.random.default_rng(0)
    y, start = rng.integers(0, 3, 3000), 1.7e9 + rng.uniform(0, 30 * 86400, 3000)
    X = np.c_[start, start + rng.exponential(np.where(y == 1, 400, 100))].astype(np.float32)
    exact = X.astype(float)
    expected = logistic(np.c_[exact[:, 0], exact[:, 1] - exact[:, 0]], y).log_likelihood
    assert logistic(X, (y + shift) % 3).log_likelihood == pytest.approx(expected, rel=1e-10)


def test_each_dask_partition_may_hold_one_class():
    x, y = np.random.default_rng(0).normal(size=80), np.repeat([0, 1], 40)
    fit = linregc.dask.logistic(da.from_array(x, 20), da.from_array(y, 20))
    assert distance(x[:, None], y, np.ones(80), 0, parameters(fit)) < PROMISE


def test_dask_takes_many_parameters_without_a_hessian():
    X = hard_problem(0, "L-BFGS, with more columns than rows", {"units"})[0]
    y = np.arange(60) % 12
    fit = linregc.dask.logistic(da.from_array(X, (30, 400)), da.from_array(y, 30), alpha=1)
    assert fit.converged
    assert_allclose(fit.predict_proba(X), logistic(X, y, alpha=1).predict_proba(X), 0, 1e-9)


def beside_a_factor(levels, classes):
    """Two prices and a time in milliseconds, and what joins columns to a factor's indicators."""
    rng = np.random.default_rng(0)
    n = 3 * levels
    level, (p, q) = rng.integers(levels, size=n), rng.lognormal(10, 1, (2, n)).round()
    time = 1.7e12 + rng.integers(3 * 10**10, size=n)
    score = rng.normal(size=levels)[level] + p / 1e5 + rng.logistic(size=n)
    y = np.digitize(score, np.linspace(-1, 1, classes + 1)[1:-1])
    indicators = sp.csr_array((np.ones(n), (np.arange(n), level)), shape=(n, levels))
    return p, q, time, y, lambda columns: sp.hstack([np.column_stack(columns), indicators]).tocsr()


@pytest.mark.parametrize("alpha", [1e-4, 1.0])
@pytest.mark.parametrize(("levels", "classes"), [(1000, 2), (9000, 2), (5000, 3)])
def test_dollars_and_cents_share_their_coefficient_by_the_least_norm(levels, classes, alpha):
    p, _, _, y, joined = beside_a_factor(levels, classes)
    fit = logistic(joined([p, 100 * p]), y, alpha=alpha)
    merged = logistic(joined([np.hypot(1, 100) * p]), y, alpha=alpha)
    assert fit.converged
    shared = merged.coef[..., :1] * [1, 100] / np.hypot(1, 100)
    assert_allclose(fit.coef[..., :2], shared, 0, 1e-8 * np.abs(shared).max())


@pytest.mark.parametrize("first", ["a price", "a time"])
@pytest.mark.parametrize(("levels", "classes"), [(1000, 2), (9000, 2), (5000, 3)])
def test_a_total_beside_its_parts(levels, classes, first):
    p, q, time, y, joined = beside_a_factor(levels, classes)
    part = p if first == "a price" else time
    X = joined([part, q, part + q])
    fit = logistic(X, y, alpha=0.01)
    assert fit.converged
    a, b, total = np.atleast_2d(fit.coef)[:, :3].T
    assert_allclose(a + b, total, 0, 1e-10 * np.abs(fit.coef[..., :3]).max())
    # Those columns' penalty is too small to move the probabilities by this much.
    without = joined([part, q])
    assert_allclose(
        fit.predict_proba(X), logistic(without, y, alpha=0.01).predict_proba(without), 0, 1e-8
    )


@pytest.mark.parametrize("storage", STORAGES)
def test_a_repeated_column_in_large_units_among_many(storage):
    X, y, _ = hard_problem(0, "L-BFGS with a block", set())
    X[:, 0] *= 2.0**30
    fit = logistic(STORAGES[storage](np.c_[X, 4 * X[:, 0]]), y, alpha=1)
    X[:, 0] *= np.hypot(1, 4)
    merged = logistic(X, y, alpha=1)
    assert_allclose(fit.coef[:, [0, -1]], merged.coef[:, :1] * [1, 4] / np.hypot(1, 4), 1e-8)


def test_columns_that_cannot_be_told_apart_are_reported_and_the_rest_is_fitted():
    _, _, time, y, joined = beside_a_factor(9000, 2)
    eliminated = logistic(joined([time, time // 1000]), y, alpha=1)
    assert eliminated.converged
    with (
        limits(levels_without_elimination=NEVER),
        pytest.warns(linregc.ConvergenceWarning, match="nearly repeat each other"),
    ):
        fit = logistic(joined([time, time // 1000]), y, alpha=1)
    assert eliminated.log_likelihood >= fit.log_likelihood - 1e-6
    assert not fit.converged
    alone = logistic(joined([time]), y, alpha=1)
    assert fit.log_likelihood == pytest.approx(alone.log_likelihood, abs=2)
