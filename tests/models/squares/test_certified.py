"""NIST's certified regressions that need no download."""

import numpy as np
import pytest
from linregc import least_squares
from public_data import NIST, Certified
from statsmodels.datasets import longley

pytestmark = pytest.mark.every_isa

LONGLEY = [
    (-3482258.63459582, 890420.383607373),
    (15.0618722713733, 84.9149257747669),
    (-0.358191792925910e-01, 0.334910077722432e-01),
    (-2.02022980381683, 0.488399681651699),
    (-1.03322686717359, 0.214274163161675),
    (-0.511041056535807e-01, 0.226073200069370),
    (1829.15146461355, 455.478499142212),
]


def wampler(ratio):
    """y is the sum of (x / ratio)^k up to k = 5, rounded once."""
    X = np.vander(np.arange(21), 6, increasing=True)
    y = X @ ratio ** np.arange(5, -1, -1) / ratio**5
    return Certified(X[:, 1:].astype(float), y, True, np.c_[1 / ratio ** np.arange(6), np.zeros(6)])


def problem_of(name):
    if name == "Longley":
        data = longley.load_pandas()
        return Certified(data.exog, data.endog, True, np.array(LONGLEY))
    return wampler({"Wampler1": 1, "Wampler2": 10}[name])


@pytest.mark.parametrize("name", ["Wampler1", "Wampler2", "Longley"])
def test_the_digits_are_those_of_exact_arithmetic(name):
    problem = problem_of(name)
    fit = least_squares(problem.X, problem.y)
    assert problem.coef_digits(fit.intercept, fit.coef) >= NIST[name][0] - 0.3
    assert problem.stderr_digits(fit.intercept_stderr, fit.stderr) >= NIST[name][1] - 1
