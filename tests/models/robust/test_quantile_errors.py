"""The standard errors of quantile regression, against Powell's sandwich by hand."""

import numpy as np
import pytest
from linregc import quantile
from numpy.testing import assert_allclose
from scipy.stats import norm


def sample(rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 2))
    return X, X[:, 0] + rng.standard_t(4, rows) * (1 + np.abs(X[:, 1]))


@pytest.mark.parametrize("rows", [401, 20_001])
@pytest.mark.parametrize("q", [0.5, 0.85])
@pytest.mark.parametrize("clusters", [None, 25])
def test_they_are_powells_with_hall_and_sheathers_bandwidth(rows, q, clusters):
    X, y = sample(rows)
    cluster = clusters and np.arange(rows) % clusters
    fit, design = quantile(X, y, q, cluster=cluster), np.c_[np.ones(rows), X]
    residuals = fit.residuals(X, y).round(12)
    z = norm.ppf(q)
    h = (norm.ppf(0.975) ** 2 * 1.5 * norm.pdf(z) ** 2 / (2 * z**2 + 1) / rows) ** (1 / 3)
    low, high = np.quantile(residuals, [0.25, 0.75], method="inverted_cdf")
    bandwidth = min(residuals.std(), (high - low) / 1.34) * (norm.ppf(q + h) - norm.ppf(q - h))
    assert fit.bandwidth == pytest.approx(bandwidth, 1e-10)

    density = 0.75 * np.maximum(0, 1 - (residuals / bandwidth) ** 2) / bandwidth
    density[residuals == 0] = density.mean()
    bread = np.linalg.inv(design.T * density @ design)
    meat = q * (1 - q) * design.T @ design * rows / (rows - 3)
    if clusters:
        scores = design * (q * (residuals > 0) + (q - 1) * (residuals < 0))[:, None]
        sums = np.array([scores[cluster == each].sum(axis=0) for each in range(clusters)])
        meat = sums.T @ sums * clusters / (clusters - 1) * (rows - 1) / (rows - 3)
    assert_allclose(fit.cov_params(), bread @ meat @ bread, 1e-8)


def test_a_coefficient_that_rests_on_one_cluster_has_none():
    X, y = sample(400)
    cluster = np.arange(400) % 20
    fit = quantile(np.c_[X, cluster == 0], y, 0.4, cluster=cluster)
    assert fit.single_cluster_columns == (2,)
    assert np.isnan(fit.stderr).tolist() == [False, False, True]


def test_tied_residuals_give_none():
    X, y = sample(400)
    fit = quantile(X, np.where(np.arange(400) % 5 == 0, y, 0))
    assert np.isnan(fit.stderr).all()
    assert "no spread" in fit.summary()


def test_a_list_of_quantiles_gives_a_list_of_fits():
    X, y = sample(400)
    fits = quantile(X, y, [0.1, 0.9])
    assert [fit.q for fit in fits] == [0.1, 0.9]
    assert_allclose(fits[1].coef, quantile(X, y, 0.9).coef, 0)
    assert fits[0].error(X, y) == pytest.approx(fits[0].in_sample_error, 1e-12)


@pytest.mark.parametrize("q", [1e-9, 0.01, 0.995])
def test_a_quantile_with_too_few_rows_beyond_it_has_none(q):
    fit = quantile(*sample(400), q)
    assert np.isnan(fit.stderr).all()
    assert "Too few rows" in fit.summary()


def test_a_level_of_one_row_has_the_error_of_one_row():
    rng = np.random.default_rng(0)
    fit = quantile(np.arange(20_000) == 0, rng.normal(size=20_000))
    assert fit.stderr[0] == pytest.approx(0.5 / norm.pdf(0), 0.05)
