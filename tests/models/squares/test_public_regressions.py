"""Least squares on NIST's certified problems and on real tables."""

import public_data
import pytest
from linregc import least_squares

pytestmark = pytest.mark.every_isa


@pytest.mark.parametrize("name", public_data.NIST)
def test_nist_digits_are_those_of_exact_arithmetic(name):
    problem = public_data.nist(name)
    fit = least_squares(problem.X, problem.y, fit_intercept=problem.fit_intercept)
    assert problem.coef_digits(fit.intercept, fit.coef) >= public_data.NIST[name][0] - 0.3
    assert problem.stderr_digits(fit.intercept_stderr, fit.stderr) >= public_data.NIST[name][1] - 1


@pytest.mark.parametrize("name", public_data.REGRESSION_TABLES)
def test_real_tables_give_their_known_r2(name):
    X, y = (part.to_numpy() for part in public_data.regression_table(name))
    fit = least_squares(X, y, threads=2)
    assert fit.r2 == pytest.approx(public_data.REGRESSION_TABLES[name][-1], abs=5e-9)
    assert fit.score(X, y) == pytest.approx(fit.r2, abs=1e-12)
