import io

import linregc
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hard_inputs import CLASSIFY, GD, baseline
from linregc import plot
from matplotlib import pyplot
from sklearn.preprocessing import SplineTransformer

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
        plot.boundary(linregc.gradient_descent(X, y), X, y)


def test_residuals_match_targets_by_name(ax):
    table = pd.DataFrame({"x": [1.0, 2, 4], "up": [2.0, 4, 8], "down": [-1.0, -2, -4]})
    fit = linregc.least_squares(table[["x"]], table[["up", "down"]])
    plot.residuals(fit, table, table[["down", "up"]], ax=ax)
    heights = np.array([dots.get_offsets()[:, 1] for dots in ax.collections])
    np.testing.assert_allclose(heights, np.zeros((2, 3)), atol=1e-12)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def frames_of(animation, ax):
    """Each frame's lines."""
    found = []
    for step in animation.new_frame_seq():
        animation._func(step)
        found.append([line.get_xydata().copy() for line in ax.lines])
    animation._draw_was_started = True
    return found


CELSIUS = np.arange(100.0)
FAHRENHEIT = 1.8 * CELSIUS + 32


@pytest.mark.parametrize("draw", [plot.regression, plot.history, plot.loss_surface, plot.boundary])
def test_fits_on_one_axis_follow_its_colours_and_have_their_own_labels(ax, draw):
    fit, y = linregc.gradient_descent(CELSIUS, FAHRENHEIT, history=True), FAHRENHEIT
    if draw is plot.boundary:
        fit, y = linregc.pocket(CELSIUS, y > 99), y > 99
    data = () if draw is plot.history else (CELSIUS, y)
    ax.set_prop_cycle(color=["teal", "gold"])
    for options in ({}, {}, {"label": "_$mine$", "color": "pink"}):
        draw(fit, *data, ax=ax, **options)
    named = dict(zip(legend_of(ax), ax.get_legend().legend_handles, strict=True))
    name = "pocket" if draw is plot.boundary else "gradient descent"
    suffix = " E_in" * (draw is plot.history)
    colours = [named[each + suffix].get_color() for each in (name, f"{name} 2", "_$mine$")]
    assert colours == ["teal", "gold", "pink"]


def test_an_error_of_zero_stays_in_the_picture(ax):
    fit = linregc.gradient_descent(CELSIUS, FAHRENHEIT, history=True)
    points = plot.history(fit, ax=ax).lines[0].get_xydata()
    ax.figure.canvas.draw()
    on_axes = ax.transAxes.inverted().transform(ax.transData.transform(points))
    assert np.all((on_axes >= 0) & (on_axes <= 1))
    assert np.all(np.ptp(on_axes, axis=0) > 0.8)


def test_pockets_errors_fill_the_axis_whatever_plas_spikes(ax):
    X, y, _ = baseline()
    fit = linregc.pocket(X, y + 0.5 * np.sin(99 * y) > 0, history=True)
    pla, pocket = (line.get_ydata() for line in plot.history(fit, ax=ax).lines)
    assert pocket.max() < ax.get_ylim()[1] < 4 * pocket.max() < pla.max()


def test_every_frame_of_a_descent_is_on_screen_and_moves(ax):
    fit = linregc.gradient_descent(
        CELSIUS, FAHRENHEIT, learning_rate=3e-4, loss_threshold=0.1, history=True
    )
    frames = frames_of(plot.animate(fit, CELSIUS, FAHRENHEIT, frames=30, ax=ax), ax)
    heights = np.array([lines[0][:, 1] for lines in frames])
    assert len(frames) == 30
    assert ax.get_ylim()[0] < heights.min() == 0
    assert np.abs(np.diff(heights, axis=0)).max(axis=1).min() > 0.5


def test_pockets_animation_shows_each_change_and_plas_line(ax):
    X, y, _ = baseline()
    X, y = X[:, :2], y + np.sin(99 * y) > 0
    fit = linregc.pocket(X, y, history=True)
    frames = frames_of(plot.animate(fit, X, y, frames=20, ax=ax), ax)
    pocket, pla = ({lines[k].tobytes() for lines in frames} for k in (0, 1))
    assert (len(pocket), len(pla)) == (len(set(fit.history.best)), 20)


@pytest.mark.parametrize("by", ["formula", "transform", "transform of a frame"])
def test_curves_are_drawn_in_the_datas_own_coordinates(ax, by):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (300, 2)), columns=["u", "v"])
    u, y, inside = frame[["u"]], 1 + frame.u**2, frame.u**2 + frame.v**2 < 0.5
    if by == "formula":
        frame = frame.assign(y=y, inside=inside)
        plot.regression(linregc.least_squares("y ~ u + I(u**2)", frame), frame, ax=ax)
        classifier = linregc.perceptron("inside ~ I(u**2) + I(v**2)", frame)
        plot.boundary(classifier, frame, ax=ax)
    else:
        u, frame = (u, frame) if "frame" in by else (u.to_numpy(), frame.to_numpy())
        plot.regression(linregc.least_squares(u**2, y), u, y, transform=np.square, ax=ax)
        classifier = linregc.perceptron(frame**2, inside)
        plot.boundary(classifier, frame, inside, transform=np.square, ax=ax)
    x, curve = ax.lines[0].get_data()
    np.testing.assert_allclose(curve, 1 + x**2)
    radii = np.hypot(*ax.lines[1].get_data())
    np.testing.assert_allclose(radii[1:-1], 0.5**0.5, atol=0.03)
    assert len(radii) > 100


def test_the_loss_surface_has_the_true_contours_and_the_descents_path(ax):
    fit = linregc.gradient_descent(
        CELSIUS, FAHRENHEIT, learning_rate=3e-4, loss_threshold=9, history=True
    )
    plot.loss_surface(fit, CELSIUS, FAHRENHEIT, ax=ax)
    np.testing.assert_array_equal(
        ax.lines[0].get_xydata(), np.c_[fit.history.coef, fit.history.intercept]
    )
    (contours,) = ax.collections
    slope, intercept = contours.get_paths()[-2].vertices.T
    loss = np.mean((np.outer(slope, CELSIUS) + intercept[:, None] - FAHRENHEIT) ** 2, axis=1)
    np.testing.assert_allclose(loss, contours.levels[-2], 1e-3)


def test_nulls_are_dropped_before_a_transform_and_dependent_features_keep_their_band(ax):
    table = pd.DataFrame({"x": [*range(20), None], "y": np.sin(np.arange(21))})
    splines = SplineTransformer().fit(table[["x"]][:20])
    with pytest.warns(linregc.RankWarning):
        fit = linregc.least_squares(splines.transform(table[["x"]][:20]), table.y[:20])
    for _ in range(2):
        plot.regression(fit, table, "y", transform=splines.transform, missing="drop", ax=ax)
    np.testing.assert_array_equal(ax.collections[0].get_offsets(), table[:20])
    assert len(ax.collections[1].get_paths()[0].vertices) > 400
    assert ax.get_legend_handles_labels()[1].count("data") == 1


def three_classes():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    return rng.normal(size=(150, 2)) + np.array([[0, 0], [3, 0], [1, 3]])[y], y


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_boundary_shades_the_region_of_each_class(ax, is_one_hot):
    X, y = three_classes()
    targets = np.eye(3)[y] if is_one_hot else y
    fit = (linregc.least_squares if is_one_hot else linregc.logistic)(X, targets)
    plot.boundary(fit, X, targets, ax=ax)
    grid = np.meshgrid(np.linspace(*ax.get_xlim(), 200), np.linspace(*ax.get_ylim(), 200))
    expected = (np.stack(grid, axis=-1) @ fit.coef.T + fit.intercept).argmax(axis=-1)
    assert np.array_equal(ax.images[0].get_array(), expected)
    is_mistake = (X @ fit.coef.T + fit.intercept).argmax(axis=1) != y
    assert np.array_equal(ax.collections[-1].get_offsets(), X[is_mistake])


@pytest.mark.parametrize(("low", "middle"), [(0, 0.5), (-1, 0)])
def test_the_boundary_of_least_squares_is_halfway_between_the_labels(ax, low, middle):
    X, y = three_classes()
    labels = np.where(y == 1, 1, low)
    fit = linregc.least_squares(X, labels)
    plot.boundary(fit, X, labels, ax=ax)
    assert fit.predict(ax.lines[0].get_xydata()) == pytest.approx(middle)
    with pytest.raises(ValueError, match="one-hot"):
        plot.boundary(fit, X, y)


def test_regression_points_to_effect_for_more_variables():
    X, y = three_classes()
    with pytest.raises(ValueError, match=r"plot\.effect"):
        plot.regression(linregc.least_squares(X, y), X, y)


def test_the_history_of_logistic_is_its_log_loss(ax):
    X, y = three_classes()
    fit = linregc.logistic(X[:90], y[:90], history=True)
    plot.history(fit, X[90:], y[90:], ax=ax)
    expected = [fit.log_loss(X[:90], y[:90]), fit.log_loss(X[90:], y[90:])]
    assert [line.get_ydata()[-1] for line in ax.lines] == pytest.approx(expected)


def test_a_divergence_is_drawn(ax):
    X, y = three_classes()
    with pytest.raises(linregc.DivergenceError) as caught:
        linregc.gradient_descent(X[:, 0], y, learning_rate=0.5)
    steps = caught.value.history
    plot.loss_surface(caught.value, X[:, 0], y, ax=ax)
    assert np.array_equal(ax.lines[0].get_xdata(), steps.coef[:, 0])
    assert np.array_equal(plot.history(caught.value).lines[0].get_ydata(), steps.in_sample_error)
