"""Gradient descent takes a factor of any size, in about the same number of epochs."""

import numpy as np
import pandas as pd
import pytest
from linregc import gradient_descent, least_squares
from numpy.testing import assert_allclose
from scipy import sparse


def shops(levels):
    rng = np.random.default_rng(levels)
    shop = rng.permutation(np.arange(4 * levels) % levels)
    x = 50 + rng.normal(size=len(shop))
    y = x + rng.normal(size=levels)[shop] + rng.normal(size=len(shop))
    return pd.DataFrame({"x": x, "shop": pd.Categorical(shop), "z": rng.random(len(shop))}), y


def one_hot(frame, first):
    rows = np.arange(len(frame))
    dummies = sparse.csr_array((np.ones(len(rows)), (rows, frame.shop.cat.codes)))
    return sparse.hstack([frame[["x"]], dummies[:, first:], frame[["z"]]], format="csr")


@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}, {"fit_intercept": False}], ids=str)
@pytest.mark.parametrize("first", [None, 0, 1], ids=["frame", "every level", "with a base"])
@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
def test_the_epochs_do_not_grow_with_the_levels(first, options):
    for levels in [200, 20_000]:
        frame, y = shops(levels)
        X = frame if first is None else one_hot(frame, first)
        fit = gradient_descent(X, y, max_epochs=150, **options)
        assert fit.converged
        assert_allclose(fit.predict(X), least_squares(X, y, **options).predict(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore::linregc.ConvergenceWarning")
def test_a_rate_gives_the_textbook_loop():
    frame, y = shops(200)
    X, weights = one_hot(frame, 1), np.random.default_rng(0).exponential(size=len(y))
    coef, intercept = np.zeros(X.shape[1]), 0.0
    for _ in range(30):
        residuals = weights * (X @ coef + intercept - y) / weights.sum()
        coef, intercept = coef - 1e-4 * (X.T @ residuals), intercept - 1e-4 * residuals.sum()
    fit = gradient_descent(frame, y, sample_weight=weights, learning_rate=1e-4, max_epochs=30)
    assert_allclose(fit.coef, coef, rtol=1e-9)
    assert fit.intercept == pytest.approx(intercept, rel=1e-9)
