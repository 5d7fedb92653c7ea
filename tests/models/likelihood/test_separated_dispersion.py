"""Rows that are fitted for certain say nothing of the dispersion."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from linregc import SeparationWarning, glm
from numpy.testing import assert_allclose


@pytest.mark.parametrize("levels", [20, 300])
def test_levels_without_claims_do_not_shrink_the_errors(levels):
    rng = np.random.default_rng(0)
    level = np.repeat(np.arange(levels), 6)
    x = rng.normal(size=len(level))
    has_claims = level < levels // 3
    y = rng.gamma(2, np.exp(0.3 * x)) * has_claims
    with pytest.warns(SeparationWarning):
        fit = glm(pd.DataFrame({"x": x, "level": pd.Categorical(level)}), y, family="tweedie")
    rest = np.c_[x, np.eye(levels // 3)[level % (levels // 3)]][has_claims]
    peer = sm.GLM(y[has_claims], rest, sm.families.Tweedie(var_power=1.5)).fit(tol=1e-13)
    assert_allclose([fit.dispersion, fit.stderr[0]], [peer.scale, peer.bse[0]], rtol=1e-7)
    assert fit.n_samples == has_claims.sum()


@pytest.mark.parametrize("is_clustered", [False, True])
def test_separated_counts_do_not_shrink_robust_errors(is_clustered):
    rng = np.random.default_rng(0)
    x, is_zero = rng.normal(size=100), np.arange(100) >= 10
    y = rng.poisson(5, 100) * ~is_zero
    pairs = np.arange(100) // 2
    with pytest.warns(SeparationWarning):
        fit = glm(np.c_[x, is_zero], y, family="poisson", cluster=pairs if is_clustered else None)
    rest = glm(x[:10], y[:10], family="poisson", cluster=pairs[:10] if is_clustered else None)
    assert_allclose(fit.stderr[0], rest.stderr[0], rtol=1e-8)
    assert "90 more rows" in fit.summary()


def test_separation_that_leaves_too_few_rows_is_a_warning():
    with pytest.warns(SeparationWarning):
        fit = glm(
            [1.0, 2, 3, 5, 4, 1], [0, 3, 0, 4, 7, 0], family="poisson", absorb=[0, 0, 1, 1, 2, 2]
        )
    assert fit.separating_columns == (0,)
