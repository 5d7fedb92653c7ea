"""Residuals, summaries and reprs of many fits."""

import numpy as np
import pytest
from linregc import grouped_least_squares, least_squares, rolling_least_squares
from numpy.testing import assert_allclose

pd = pytest.importorskip("pandas")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=30), "y": rng.uniform(1, 2, 30), "g": [*"abc"] * 10})
    frame.loc[4, "y"] = np.nan
    return frame


def test_grouped_residuals_are_those_of_each_single_fit(frame):
    fits = grouped_least_squares("log(y) ~ x", frame, "g", missing="drop")
    residuals = fits.residuals(frame, groups="g", missing="nan")
    for _, rows in frame.groupby("g"):
        single = least_squares("log(y) ~ x", rows, missing="drop")
        assert_allclose(residuals[rows.index], single.residuals(rows, missing="nan"), atol=1e-14)


def test_lagged_residuals_are_the_errors_of_forecasts():
    x, y = [0, 1, 2, 3], np.array([0, 1, 4, 9])
    assert_allclose(rolling_least_squares(x, y, 2).residuals(x, y, lag=1), [np.nan, np.nan, 2, 2])
    both = np.column_stack([y, -y])
    assert_allclose(rolling_least_squares(x, both, 2).residuals(x, both, lag=1)[-1], [2, -2])


@pytest.mark.parametrize("y", [[0, 1], [0, 1, np.nan], [0, 1, np.inf], np.ones((3, 2))])
def test_residuals_refuse_a_bad_y(y):
    with pytest.raises(ValueError, match=r"\by\b"):
        rolling_least_squares([0, 1, 2], [0, 1, 3], 2).residuals([0, 1, 2], y)


def test_a_summary_counts_what_was_left_out_and_gives_each_spread(frame):
    fits = rolling_least_squares("y ~ x", frame, 5, missing="drop")
    lines = fits.summary().splitlines()
    assert "Fits: 30, of 1 to 5 rows" in lines
    assert "Rows left out for a missing value: 1" in lines
    assert any(line.startswith("Fits that are NaN") and line.endswith(": 4") for line in lines)
    shown = [float(cell) for cell in lines[-1].split()[1:]]
    assert_allclose(shown, np.nanpercentile(fits.coef, [0, 25, 50, 75, 100]), rtol=1e-5)


def test_a_repr_shows_the_formula_and_the_names(frame):
    fits = grouped_least_squares("y ~ x", frame, "g", missing="drop")
    assert repr(fits).endswith("formula='y ~ x', features=['x'])")
