import pickle

import linregc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2)) * [1, 50]
SCORE = X @ [1, 0.02] + rng.logistic(size=200)


def test_the_first_step_of_logistic_is_newtons():
    y = SCORE > 1
    steps = linregc.logistic(X, y, history=True).history
    design, p = np.column_stack([np.ones(200), X]), y.mean()
    step = np.linalg.solve(p * (1 - p) * design.T @ design, design.T @ (y - p))
    assert_allclose(steps.intercept[0], np.log(p / (1 - p)))
    assert_allclose(steps.coef[1], step[1:], 1e-4)
    chances = 1 / (1 + np.exp(-(steps.coef @ X.T + steps.intercept[:, None])))
    assert_allclose(steps.log_loss, [log_loss(y, each) for each in chances])


@pytest.mark.parametrize("cuts", [[0.5], [-1, 1]])
def test_a_logistic_history_ends_at_the_fit_and_is_saved(cuts, tmp_path):
    y = np.digitize(SCORE, cuts)
    fit = linregc.logistic(X, y, history=True)
    assert_array_equal(fit.history.coef[-1], linregc.logistic(X, y).coef)
    fit.save(tmp_path / "fit.json")
    for copy in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(copy.history.log_loss, fit.history.log_loss)
        assert_allclose(copy.history.error(X, y), fit.history.in_sample_error)


def test_firth_refuses_a_history():
    with pytest.raises(ValueError, match="no history"):
        linregc.logistic(X, SCORE > 0, firth=True, history=True)


@pytest.mark.parametrize(("rate", "rows"), [(2.0, 11), (1e100, 2)])
def test_a_divergence_error_has_the_first_finite_epochs(rate, rows):
    x = X[:, 0]
    with pytest.raises(linregc.DivergenceError, match="largest stable") as caught:
        linregc.gradient_descent(x, SCORE, learning_rate=rate)
    steps = pickle.loads(pickle.dumps(caught.value)).history
    assert len(steps) == rows
    slope = intercept = 0.0
    for row in range(rows):
        r = slope * x + intercept - SCORE
        assert_allclose([steps.coef[row, 0], steps.in_sample_error[row]], [slope, np.mean(r**2)])
        slope, intercept = slope - rate * np.mean(r * x), intercept - rate * np.mean(r)
