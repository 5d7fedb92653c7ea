import io

import linregc
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hard_inputs import CLASSIFY, GD, baseline
from linregc import plot
from matplotlib import pyplot

mpl.use("Agg")
NAME = "<b>$x_1$"


@pytest.fixture
def ax():
    yield pyplot.subplots()[1]
    pyplot.close("all")


def svg_of(ax):
    out = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(out, format="svg")
    return out.getvalue()


def test_regression_draws_the_line_and_its_band(ax):
    X, y, _ = GD["gd_age"]()
    X = pd.DataFrame({NAME: X[:, 0]})
    fit = linregc.least_squares(X, y)
    assert plot.regression(fit, X, y, ax=ax) is ax
    x, line = ax.lines[0].get_data()
    np.testing.assert_allclose(line, fit.predict(x))
    band = ax.collections[1].get_paths()[0].vertices[:, 1]
    interval = fit.predict_interval(x, kind="mean")
    assert (band.min(), band.max()) == pytest.approx((interval.min(), interval.max()))
    assert "&lt;b&gt;$x_1$</text>" in svg_of(ax)


def test_residuals_are_drawn_against_predictions(ax):
    X, y, _ = baseline()
    fit = linregc.least_squares(X, y)
    points = plot.residuals(fit, X, y, ax=ax).collections[0].get_offsets()
    np.testing.assert_array_equal(points, np.column_stack([fit.predict(X), y - fit.predict(X)]))


@pytest.mark.parametrize("features", [1, 2])
def test_the_boundary_scores_zero_and_rings_the_mistakes(ax, features):
    X, y, _ = baseline()
    X, labels = X[:, :features], np.where(y + 2 * np.sin(99 * y) > 0, NAME, "_hidden")
    fit = linregc.pocket(X, labels)
    plot.boundary(fit, X, labels, ax=ax)
    np.testing.assert_allclose(
        fit.decision_function(ax.lines[0].get_xydata()[:, :features]), 0, atol=1e-12
    )
    np.testing.assert_array_equal(
        ax.collections[2].get_offsets()[:, 0], X[fit.predict(X) != labels, 0]
    )
    assert "&lt;b&gt;$x_1$</text>" in svg_of(ax)
    assert "_hidden</text>" in svg_of(ax)


def test_history_shows_pla_beside_pocket(ax):
    X, y, _ = CLASSIFY["noisy_threshold"]()
    fit = linregc.pocket(X[:150], y[:150], init="zeros", max_updates=50, history=True)
    pla_in, pocket_in, _, pocket_out = (
        line.get_ydata() for line in plot.history(fit, X[150:], y[150:], ax=ax).lines
    )
    np.testing.assert_array_equal(pocket_in, np.minimum.accumulate(pla_in))
    assert pocket_out[-1] == fit.error(X[150:], y[150:])


def test_an_animation_ends_on_the_fitted_line(ax, tmp_path):
    X, y, _ = GD["gd_age"]()
    fit = linregc.gradient_descent(X, y, learning_rate=5e-4, loss_threshold=2, history=True)
    plot.animate(fit, X, y, frames=4, ax=ax).save(tmp_path / "line.gif", writer="pillow")
    x, line = ax.lines[0].get_data()
    np.testing.assert_allclose(line, fit.predict(x))
    assert ax.get_title().startswith(f"epoch {fit.n_epochs:,}")


def test_a_picture_that_cannot_be_drawn_says_why():
    X, y, _ = baseline()
    fit = linregc.least_squares(X, y)
    with pytest.raises(ValueError, match="one feature"):
        plot.regression(fit, X, y)
    with pytest.raises(ValueError, match="history=True"):
        plot.history(fit)
    with pytest.raises(TypeError, match="ClassifierFit"):
        plot.boundary(fit, X, y)


def test_residuals_match_targets_by_name(ax):
    table = pd.DataFrame({"x": [1.0, 2, 4], "up": [2.0, 4, 8], "down": [-1.0, -2, -4]})
    fit = linregc.least_squares(table[["x"]], table[["up", "down"]])
    plot.residuals(fit, table, table[["down", "up"]], ax=ax)
    heights = np.array([dots.get_offsets()[:, 1] for dots in ax.collections])
    np.testing.assert_allclose(heights, np.zeros((2, 3)), atol=1e-12)
