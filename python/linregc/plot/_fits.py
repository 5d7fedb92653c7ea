"""A fit among its data: a regression's curve, or a classifier's boundary."""

from __future__ import annotations

from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.lines import Line2D

from .. import _linregc
from .._choices import RaiseOrDrop
from .._input.containers.views import Floats, Indices, Table
from .._models.base.classifier import ClassifierFit
from .._models.base.fit import RegressionFit
from .._models.likelihood.logistic import LogisticFit
from .._models.squares.least_squares_fit import LeastSquaresFit
from ._common import (
    add_to_legend,
    axes_or_new,
    below,
    dot_style,
    fit_name,
    label_axes,
    require,
    target_name,
)
from ._scene import Scene, Transform

_CLASS_COLOURS = ("#762a83", "#5aae61")  # apart from the first of matplotlib's cycle
_MORE_CLASS_COLOURS = ("#e6ab02", "#e7298a", "#17becf", "#8c564b", "#666666")
_MARKERS = "o^sDvPX"
_RESOLUTION = 200  # points along an axis: a few pixels apart at the default size


class Curve:
    """Draws the data, and then any weights' curve on a line."""

    def __init__(
        self, fit: Any, X: Any, y: Any, missing: RaiseOrDrop, transform: Transform, ax: Axes | None
    ) -> None:
        require(fit, RegressionFit, "a fitted line")
        if np.size(fit.intercept) != 1:
            raise ValueError("a fitted line needs one target; for more, plot the residuals")
        self.scene = scene = Scene(fit, X, y, missing, transform, max_dimensions=1)
        self.ax = axes_or_new(ax)
        x = scene.points[:, 0]
        self.grid = np.linspace(x.min(), x.max(), _RESOLUTION)
        self.features = scene.features_at(self.grid[:, None])
        dots = self.ax.scatter(x, scene.observed, color="0.45", **dot_style(len(x)))
        self.entries = [(dots, "data")]
        self.legend_place: dict[str, Any] = {}
        x_name = scene.names[0] if scene.names else ""
        y_name = fit.target_names[0] if fit.target_names else "y"
        label_axes(self.ax, x_name or "x", target_name(fit, y, y_name))

    def trace(self, coef: Floats, intercept: Any) -> tuple[Floats, Floats]:
        model = self.scene.model(coef=np.ravel(coef), intercept=np.ravel(intercept)[0])
        return self.grid, model.predict(self.features, missing="nan")

    def show(self, line: Line2D, coef: Floats, intercept: Any) -> None:
        line.set_data(*self.trace(coef, intercept))


class Boundary:
    """Draws the data, and then any weights' boundary on a line, with a ring round each mistake."""

    def __init__(
        self, fit: Any, X: Any, y: Any, missing: RaiseOrDrop, transform: Transform, ax: Axes | None
    ) -> None:
        if not isinstance(fit, LeastSquaresFit):
            require(fit, ClassifierFit, "a boundary")
        self.scene = scene = Scene(fit, X, y, missing, transform, max_dimensions=2)
        self.classes, self.codes, self.threshold = _classes_of(fit, scene.observed)
        self.colours = _class_colours(len(self.classes))
        self.ax = ax = axes_or_new(ax)
        width = scene.points.shape[1]
        # With one feature, the classes are drawn one above the other.
        self.points = np.column_stack([scene.points, self.codes])[:, :2]
        self.entries = []
        self.legend_place = below(ax)
        for k, name in enumerate(self.classes):
            marker = _MARKERS[k % len(_MARKERS)]
            own = self.points[self.codes == k]
            dots = ax.scatter(
                *own.T, color=self.colours[k], marker=marker, **dot_style(len(self.points))
            )
            self.entries.append((dots, name))
        ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # so that no line moves the limits
        self.box = np.array([ax.get_xlim(), ax.get_ylim()])
        if scene.is_straight:
            low, high = self.box.T
        else:  # a formula may refuse points beyond the data, as a spline does
            low, high = self.points.min(axis=0), self.points.max(axis=0)
        self.grid = np.meshgrid(*np.linspace(low, high, _RESOLUTION).T)
        grid_points = np.reshape(self.grid, (2, -1)).T
        self.features = scene.features_at(grid_points[:, :width])
        # Each fit's rings are larger than the last one's, so that all can be seen.
        self.rings = ax.scatter(
            [], [], s=70 + 60 * len(ax.lines), facecolors="none", linewidths=1.2
        )
        names = scene.names or ("x0", "x1")
        label_axes(ax, names[0], names[1] if width == 2 else target_name(fit, y, "class"))
        if width == 1:
            ax.set_yticks(range(len(self.classes)), self.classes, parse_math=False)

    def trace(self, coef: Floats, intercept: Any) -> tuple[Floats, Floats]:
        if self.scene.is_straight and np.size(intercept) == 1:
            return self._straight_line(coef, np.ravel(intercept)[0] - self.threshold)
        return self._borders(self.scores(coef, intercept, self.features))

    def scores(self, coef: Floats, intercept: Any, features: Floats) -> Floats:
        """A column for each class. The highest is predicted."""
        scores = _linregc.predict(coef, intercept, Table(features), {"missing": "nan"})
        if scores.shape[1] > 1:
            return scores
        return np.column_stack([np.full(len(scores), self.threshold), scores])

    def _straight_line(self, coef: Floats, intercept: Any) -> tuple[Floats, Floats]:
        slopes = np.append(coef, 0.0)[:2]
        ends = self.box.copy()  # a row for each coordinate
        # Solve for the coordinate along which the score changes most across the picture.
        solved = int(np.argmax(np.abs(slopes) * np.ptp(ends, axis=1)))
        other = 1 - solved
        if slopes.any():
            ends[solved] = -(intercept + slopes[other] * ends[other]) / slopes[solved]
        else:
            ends[solved] = np.nan
        return ends[0], ends[1]

    def _borders(self, scores: Floats) -> tuple[Floats, Floats]:
        across, up = self.grid
        pieces: list[Any] = []
        for k in range(1, scores.shape[1]):  # the first class borders only on these
            lead = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
            pieces += contour_generator(across, up, lead.reshape(up.shape)).lines(0)
        gap = np.full((1, 2), np.nan)  # matplotlib breaks a line at NaN
        points = [gap]
        for piece in pieces:
            points += [piece, gap]
        x, y = np.vstack(points).T
        return x, y

    def show(self, line: Line2D, coef: Floats, intercept: Any) -> None:
        line.set_data(*self.trace(coef, intercept))
        is_mistake = self.scores(coef, intercept, self.scene.features).argmax(axis=1) != self.codes
        self.rings.set(offsets=self.points[is_mistake], edgecolor=line.get_color())


def _classes_of(fit: Any, observed: Floats) -> tuple[list[str], Indices, float]:
    """Their names, each row's place among them, and the score that divides two classes."""
    if isinstance(fit, ClassifierFit):
        return [str(label) for label in fit.classes], observed.astype(np.int64), 0.0
    for low in (0, -1):
        if not np.isin(observed, (low, 1)).all():
            continue
        if observed.ndim == 1:
            return [str(low), "1"], (observed == 1).astype(np.int64), (low + 1) / 2
        if ((observed == 1).sum(axis=1) == 1).all():
            names = fit.target_names or range(observed.shape[1])
            return [str(name) for name in names], observed.argmax(axis=1), 0.0
    raise ValueError(
        "the boundary of least squares needs a y of -1 and 1, of 0 and 1, or one-hot columns"
    )


def _class_colours(count: int) -> list[Any]:
    listed = [*_CLASS_COLOURS, *_MORE_CLASS_COLOURS]
    if count <= len(listed):
        return listed[:count]
    return list(colormaps["turbo"](np.linspace(0, 1, count)))


def add_line(picture: Curve | Boundary, fit: Any, label: Any, color: Any) -> Line2D:
    """Draw the fit itself, and the legend."""
    ax, name = picture.ax, fit_name(fit, label, picture.ax)
    (line,) = ax.plot(*picture.trace(fit.coef, fit.intercept), color=color, linewidth=2)
    picture.show(line, fit.coef, fit.intercept)
    entries = [*picture.entries, (line, name)]
    if isinstance(picture, Boundary) and len(picture.rings.get_offsets()):  # type: ignore[arg-type]
        entries.append((picture.rings, f"{name}: mistakes"))
    add_to_legend(ax, entries, **picture.legend_place)
    return line


def regression(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    level: float = 0.95,
    kind: str = "mean",
    transform: Transform = None,
    label: str | None = None,
    color: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw the data of one variable, the fitted curve, and its band if the fit has standard errors.

    Parameters
    ----------
    level, kind
        As for `LeastSquaresFit.predict_interval`.
    transform : callable, optional
        Makes the fit's features from X. A formula needs none.
    """
    curve = Curve(fit, X, y, missing, transform, ax)
    name = fit_name(fit, label, curve.ax)
    line = add_line(curve, fit, name, color)
    if isinstance(fit, LeastSquaresFit) and fit.alpha == 0 and fit._root.size:
        interval = curve.scene.model().predict_interval(curve.features, level, kind, missing="nan")
        low, high = interval.reshape(-1, 2).T
        band = curve.ax.fill_between(
            curve.grid, low, high, color=line.get_color(), alpha=0.25, linewidth=0
        )
        what = "confidence" if kind == "mean" else "prediction"
        add_to_legend(curve.ax, [(band, f"{name}: {100 * level:g}% {what} band")])
    return curve.ax


def boundary(
    fit: ClassifierFit | LeastSquaresFit,
    X: Any,
    y: Any = None,
    *,
    transform: Transform = None,
    label: str | None = None,
    color: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw one or two variables, the decision boundary, and a ring round each mistake.

    With more than two classes, each one's region is shaded. With two, a logistic fit has the
    probability of the second shaded. A least-squares fit needs a y of -1 and 1, of 0 and 1, or
    one-hot columns. `transform` is as for `regression`.
    """
    picture = Boundary(fit, X, y, missing, transform, ax)
    add_line(picture, fit, label, color)
    ax = picture.ax
    across, up = picture.grid
    if ax.images:  # an earlier fit is shaded
        return ax
    place: dict[str, Any] = {
        "origin": "lower",
        "aspect": "auto",
        "extent": (across[0, 0], across[0, -1], up[0, 0], up[-1, 0]),
        "zorder": 0,
    }
    if len(picture.classes) > 2:
        scores = picture.scores(fit.coef, fit.intercept, picture.features)
        regions = np.where(np.isnan(scores[:, 0]), np.nan, scores.argmax(axis=1))
        ax.imshow(
            regions.reshape(across.shape),
            ListedColormap(picture.colours),
            vmin=-0.5,
            vmax=len(picture.classes) - 0.5,
            alpha=0.18,
            interpolation="nearest",
            **place,
        )
    elif isinstance(fit, LogisticFit):
        probability = picture.scene.model().predict_proba(picture.features, missing="nan")[:, 1]
        first, second = _CLASS_COLOURS
        shade = ax.imshow(
            probability.reshape(across.shape),
            LinearSegmentedColormap.from_list("classes", [first, "white", second]),
            vmin=0,
            vmax=1,
            alpha=0.35,
            **place,
        )
        bar = ax.figure.colorbar(shade, ax=ax)
        bar.set_label(f"probability of {fit.classes[1]}", parse_math=False, usetex=False)
    return ax
