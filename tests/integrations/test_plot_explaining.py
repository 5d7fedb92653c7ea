import linregc
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from linregc import plot
from matplotlib import pyplot

mpl.use("Agg")
EVENT = "C(since, Treatment(-1))"


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        [(u, t) for u in range(60) for t in range(-3, 4)], columns=["unit", "since"]
    )
    rows["treated"] = rows.unit % 2
    rows["group"] = np.array(["_a", "$b$", "c"])[rows.unit % 3]
    rows["x"] = rng.uniform(-1, 1, len(rows))
    rows["years"] = rng.uniform(1, 3, len(rows))
    rows["y"] = rows.treated * (rows.since >= 0) + rows.x + rng.normal(size=len(rows))
    rows["claims"] = rng.poisson(rows.years * np.exp(rows.x))
    rows["won"] = np.where(rows.y > 0, "yes", "no")
    yield rows
    pyplot.close("all")


def ticks(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def hollow(ax):
    lines = [line for line in ax.lines if line.get_markerfacecolor() == "white"]
    return [tuple(point) for line in lines for point in line.get_xydata()]


def test_a_new_figure_has_room_for_every_name(panel):
    panel["unit"] = "u" + panel.unit.astype(str)
    ax = plot.coefficients(linregc.least_squares("y ~ unit", panel))
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert len(boxes) == 59
    assert all(boxes[j].y0 >= boxes[j + 1].y1 for j in range(58))


def test_long_names_become_short_and_stay_apart(panel):
    names = [f"{'long_' * 6}{middle}{'_name' * 6}" for middle in ("before", "after")]
    X = panel[["x", "years"]].set_axis(names, axis=1)
    first, second = ticks(plot.coefficients(linregc.least_squares(X, panel.y)))
    assert "before" in first
    assert "after" in second
    assert max(len(first), len(second)) <= 30


def test_several_fits_are_aligned_by_name(panel):
    small, large = (linregc.least_squares(f"y ~ {terms}", panel) for terms in ("x", "years + x"))
    ax = plot.coefficients({"_small": small, "large": large}, terms=["x", "years"])
    first, second = (line for line in ax.lines if line.get_label() in ("_small", "large"))
    assert ticks(ax) == ["x", "years"]
    assert list(first.get_xdata()) == list(small.coef)
    assert list(second.get_xdata()) == list(large.coef[::-1])
    assert list(second.get_ydata().round()) == [0, 1]
    with pytest.raises(ValueError, match='none of the fits has the term "z"'):
        plot.coefficients([small, large], "z")


@pytest.mark.parametrize("formula", [f"{EVENT} * treated", f"{EVENT}:treated | unit + since"])
def test_an_event_study_is_drawn_along_time_with_its_base_at_zero(panel, formula):
    ax = plot.coefficients(linregc.least_squares(f"y ~ {formula}", panel), f"{EVENT}:treated")
    means = panel.pivot_table("y", "since", "treated")
    gaps = means[1] - means[0]
    expected = (gaps - gaps[-1]).drop(-1)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected.reset_index(), atol=1e-8)
    assert hollow(ax) == [(-1, 0)]
    assert ax.get_xlabel() == "since"


def test_dates_go_along_time_and_text_does_not(panel):
    panel["day"] = pd.Timestamp("2020-01-10") + pd.to_timedelta(panel.since, "D")
    fit = linregc.least_squares("y ~ C(day) + group", panel)
    days = plot.coefficients(fit, "C(day)").lines[0].get_xdata()
    np.testing.assert_array_equal(days, np.unique(panel.day)[1:])
    assert len(ticks(plot.coefficients(fit, "group"))) == 2


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_smoother_shows_a_missed_square(panel, unit):
    x = np.linspace(-1, 1, 5000)
    y = unit * (x + x**2 + np.random.default_rng(0).normal(0, 0.1, len(x)))
    at, curve = plot.residuals(linregc.least_squares(x, y), x, y).lines[-1].get_xydata().T / unit
    np.testing.assert_allclose(curve, (at - 1 / 3) ** 2 - 1 / 3, atol=0.06)


@pytest.mark.parametrize(
    ("model", "options"), [(linregc.glm, {}), (linregc.lasso, {"alpha": 0.01})]
)
def test_a_glm_has_pearson_residuals(panel, model, options):
    years = panel.years.to_numpy()
    fit = model("claims ~ x", panel, family="poisson", exposure=years, **options)
    mean = years * np.exp(fit.intercept + fit.coef[0] * panel.x)
    points = plot.residuals(fit, panel, exposure=years).collections[0].get_offsets()
    np.testing.assert_allclose(points, np.column_stack([mean, (panel.claims - mean) / mean**0.5]))


@pytest.mark.parametrize("formula", ["won ~ x", "won ~ x | group"])
def test_a_logistic_fit_has_deviance_residuals_without_dropped_rows(panel, formula):
    fit = linregc.logistic(formula, panel)
    p, won = fit.predict_proba(panel)[1:, 1], panel.won[1:] == "yes"
    expected = np.where(won, np.sqrt(-2 * np.log(p)), -np.sqrt(-2 * np.log(1 - p)))
    panel.loc[0, "x"] = np.nan
    ax = plot.residuals(fit, panel, residual="deviance", missing="drop")
    np.testing.assert_allclose(ax.collections[0].get_offsets(), np.column_stack([p, expected]))


def test_an_effect_has_a_curve_and_a_band_for_each_group(panel):
    panel = panel.rename(columns={"x": "low"})
    fit = linregc.least_squares("y ~ poly(low, 2) * group", panel)
    ax = plot.effect(fit, panel, "low", by="group", at=[1, -1, 0.5], level=0.9)
    groups = [text.get_text() for text in ax.get_legend().get_texts()]
    assert sorted(groups) == ["$b$", "_a", "c"]
    for group, line, band in zip(groups, ax.lines, ax.collections, strict=True):
        new = pd.DataFrame({"low": [-1, 0.5, 1], "group": group})
        np.testing.assert_allclose(line.get_ydata(), fit.predict(new))
        ends = np.unique(fit.predict_interval(new, 0.9, kind="mean"))
        np.testing.assert_allclose(np.unique(band.get_paths()[0].vertices[:, 1]), ends)


def test_the_effect_of_a_factor_is_points_with_bars(panel):
    ax = plot.effect(linregc.least_squares("y ~ C(since)", panel), panel, "since")
    assert ax.lines[0].get_linestyle() == "None"
    np.testing.assert_allclose(ax.lines[0].get_ydata(), panel.groupby("since").y.mean())
    assert len(ax.collections[0].get_segments()) == 7


def test_residuals_take_absorbed_factors_by_keyword(panel):
    X, units = panel[["x"]], panel.unit.to_numpy()
    fit = linregc.least_squares(X, panel.y, absorb=units)
    within = panel[["x", "y"]] - panel.groupby("unit")[["x", "y"]].transform("mean")
    points = plot.residuals(fit, X, panel.y, absorb=units).collections[0].get_offsets()
    np.testing.assert_allclose(points[:, 1], within.y - fit.coef[0] * within.x, atol=1e-9)
