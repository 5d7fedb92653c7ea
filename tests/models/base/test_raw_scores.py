"""Robust errors from the raw rows' sums keep their digits, and give way where they would not."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from linregc import least_squares
from numpy.testing import assert_allclose
from reference.exact import eliminate


def precise_errors(X, y, cluster=None):
    """The errors of hc1 or of clusters, in 60 digits. X holds any constant."""
    n, d = X.shape
    with localcontext() as context:
        context.prec = 60
        X, y = (np.vectorize(Decimal, otypes=[object])(each) for each in (X, y))
        bread = eliminate(X.T @ X, np.eye(d, dtype=object))[0]
        scores = X * (y - X @ (bread @ (y @ X)))[:, None]
        factor = n / (n - d)
        if cluster is not None:
            scores = np.array([scores[cluster == key].sum(axis=0) for key in np.unique(cluster)])
            factor *= len(scores) / (len(scores) - 1) * (n - 1) / n
        return np.sqrt(factor * ((scores @ bread) ** 2).sum(axis=0).astype(float))


def plain_errors(X, y, weights, cluster=None, absorbed=0):
    n, d = X.shape
    X, y = X * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    bread = np.linalg.inv(X.T @ X)
    scores = X * (y - X @ (bread @ (y @ X)))[:, None]
    factor = n / (n - d - absorbed)
    if cluster is not None:
        scores = pd.DataFrame(scores).groupby(cluster).sum().to_numpy()
        factor *= len(scores) / (len(scores) - 1) * (n - 1) / n
    return np.sqrt(factor * ((scores @ bread) ** 2).sum(axis=0))


def options_for(cluster):
    return {"covariance": "hc1"} if cluster is None else {"cluster": cluster}


@pytest.mark.parametrize("cluster", [None, np.arange(200) % 23], ids=["hc1", "clusters"])
@pytest.mark.parametrize("hardship", ["dependence", "offset", "close fit"])
def test_errors_keep_eight_digits_as_the_data_gets_harder(hardship, cluster):
    for power in range(9):
        rng = np.random.default_rng(power)
        X, noise = rng.normal(size=(200, 3)), rng.normal(size=200)
        if hardship == "dependence":
            X[:, 1] = X[:, 0] + X[:, 1] / 8**power
        if hardship == "offset":
            X += 30.0**power
        y = X @ [1, 2, 3] + noise / (20**power if hardship == "close fit" else 1)
        fit = least_squares(X, y, **options_for(cluster))
        expected = precise_errors(np.c_[X, np.ones(200)], y, cluster)
        assert_allclose(np.r_[fit.stderr, fit.intercept_stderr], expected, 1e-8)


@pytest.mark.parametrize("cluster", [None, np.arange(200) % 23], ids=["hc1", "clusters"])
@pytest.mark.parametrize("quiet", [1e-2, 1e-5, 1e-10])
def test_a_group_with_little_noise_keeps_the_digits_of_its_own_error(quiet, cluster):
    rng = np.random.default_rng(0)
    X = np.kron(np.eye(2), np.ones((100, 1))) * rng.uniform(1, 2, (200, 1))
    y = X @ [1.1, 2.3] + rng.normal(size=200) * np.repeat([1, quiet], 100)
    fit = least_squares(X, y, fit_intercept=False, **options_for(cluster))
    assert_allclose(fit.stderr, precise_errors(X, y, cluster), 1e-8)


@pytest.mark.every_isa
@pytest.mark.parametrize("keys", ["none", "sorted", "shuffled", "few"])
@pytest.mark.parametrize("d", [2, 7, 110])
def test_errors_of_many_rows_agree_with_the_formula_on_any_threads(d, keys):
    rng, n = np.random.default_rng(d), 400_000 // (d + 8)
    X, w = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 2, rng.uniform(0.5, 2, n)
    y = X[:, 0] * rng.normal(1, 1, n)
    cluster = {"sorted": np.arange(n) // 3, "shuffled": rng.integers(n // 9, size=n)}.get(keys)
    if keys == "few":
        cluster = rng.integers(6, size=n)
    fit, alone = (
        least_squares(X, y, sample_weight=w, threads=threads, **options_for(cluster))
        for threads in (3, 1)
    )
    assert_allclose(fit.stderr, plain_errors(np.c_[X, np.ones(n)], y, w, cluster)[:d], 1e-8)
    assert np.array_equal(fit.stderr, alone.stderr)


@pytest.mark.parametrize("clustered", [False, True])
def test_errors_beside_several_factors_agree_with_their_dummies(clustered):
    rng, n = np.random.default_rng(0), 6000
    table = pd.DataFrame({"x": rng.normal(5, 1, n)})
    for levels in (4, 30, 150):
        table[f"f{levels}"] = pd.Categorical(rng.integers(levels, size=n))
    y, w = table.x.to_numpy() * rng.normal(1, 1, n), rng.uniform(0.5, 2, n)
    cluster = rng.integers(500, size=n) if clustered else None
    fit = least_squares(table, y, sample_weight=w, **options_for(cluster))
    dummies = pd.get_dummies(table, drop_first=True, dtype=float).to_numpy()
    assert_allclose(fit.stderr, plain_errors(np.c_[dummies, np.ones(n)], y, w, cluster)[:-1], 1e-8)
    dense = least_squares(dummies, y, sample_weight=w, **options_for(cluster))
    assert fit.f_statistic == pytest.approx(dense.f_statistic, 1e-8)


@pytest.mark.every_isa
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("d", [1, 7, 20])
def test_absorbing_one_factor_of_many_rows_subtracts_its_means(d, is_sorted):
    rng, n = np.random.default_rng(d), 40_000
    keys = np.arange(n) // 8 if is_sorted else rng.permutation(n) % 5000
    values, w = rng.normal(size=(n, d + 1)) + keys[:, None] / 1000, rng.uniform(0.5, 2, n)
    values[:, 0] += 1e9  # too far from 0 for one subtraction in float64
    fit, alone = (
        least_squares(
            values[:, :d], values[:, d], sample_weight=w, absorb=keys, cluster=keys, threads=threads
        )
        for threads in (3, 1)
    )
    values[:, 0] -= 1e9
    sums = pd.DataFrame(values * w[:, None]).groupby(keys).sum().to_numpy()
    within = values - (sums / np.bincount(keys, w)[:, None])[keys]
    assert_allclose(fit.stderr, plain_errors(within[:, :d], within[:, d], w, keys, 1), 1e-10)
    assert np.array_equal(fit.stderr, alone.stderr)


def test_among_few_clusters_only_a_column_of_one_cluster_loses_its_error():
    rng, n = np.random.default_rng(0), 4000
    X, y, cluster = rng.normal(size=(n, 12)), rng.normal(size=n), rng.integers(5, size=n)
    X[:, 3] *= cluster % 2 == 0  # which no sample of the odd clusters spans
    assert np.isfinite(least_squares(X, y, cluster=cluster).stderr).all()
    X[:, 3] *= cluster == 2
    fit = least_squares(X, y, cluster=cluster)
    assert np.flatnonzero(np.isnan(fit.stderr)).tolist() == [3]
