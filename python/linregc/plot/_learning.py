"""A fit as it learns: its errors, its line, and its way down the loss."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import _linregc
from .._input.containers.views import Floats, Indices
from .._models.base.classifier import ClassifierFit
from .._models.base.fit import Fit, RegressionFit
from .._models.iterative.history import History
from .._models.squares.least_squares import least_squares
from ._common import (
    add_to_legend,
    axes_or_new,
    below,
    examples,
    fit_name,
    label_axes,
    require,
    values_of,
)
from ._fits import Boundary, Curve, add_line
from ._scene import Transform

_FEW_STEPS = 50  # each gets a dot


def history(
    fit: Fit,
    X: Any = None,
    y: Any = None,
    *,
    label: str | None = None,
    color: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw E_in at each step, and E_out if test data is given.

    Pocket is shown beside PLA, whose spikes may leave the picture.
    """
    steps = _history(fit)
    curves = {"E_in": steps.in_sample_error}
    if X is not None or y is not None:
        curves["E_out"] = steps.error(X, y, missing=missing)
    ax = axes_or_new(ax)
    name, top, entries = fit_name(fit, label, ax), ax.get_ylim()[1] if ax.lines else 0, []
    is_shared = bool(ax.lines)
    for kind, errors in curves.items():
        style: dict[str, Any] = {
            "color": color,
            "linestyle": "--" if color is not None and kind == "E_out" else "-",
            "drawstyle": "default" if steps.classes is None else "steps-post",
            "marker": "." if len(steps) <= _FEW_STEPS else "",
        }
        if steps.best is not None:
            (faint,) = ax.plot(errors, alpha=0.35, linewidth=0.8, **style)
            entries.append((faint, f"{name}: PLA {kind}" if is_shared else f"PLA {kind}"))
            style |= {"color": faint.get_color(), "linewidth": 2, "zorder": 3}
            errors = errors[steps.best]
        entries.append((ax.plot(errors, **style)[0], f"{name} {kind}"))
    every = np.array([*curves.values()])
    if steps.classes is None:
        label_axes(ax, "epoch", "mean squared error")
        _use_log_scale(ax)
    else:
        label_axes(ax, "update", "share misclassified")
        ax.set_ylim(0, max(top, _top(every, steps.best)))
    ax.xaxis.set_major_locator(MaxNLocator(nbins=5, integer=True))
    add_to_legend(ax, entries, loc="upper right", ncols=1 if steps.best is None else len(curves))
    return ax


def _use_log_scale(ax: Axes) -> None:
    errors = np.concatenate([np.asarray(line.get_ydata()) for line in ax.lines])
    if errors.min() > 0:
        ax.set_yscale("log")
    elif errors.max() > 100 * errors[errors > 0].min(initial=np.inf):
        ax.set_yscale("symlog", linthresh=errors[errors > 0].min(), linscale=2)
        ax.set_ylim(bottom=0)


def _top(errors: Floats, best: Indices | None) -> float:
    """Of an axis that has room for pocket's errors, once the first few updates are past."""
    most = 1.05 * errors.max() or 1
    if best is None:
        return float(most)
    kept = errors[:, best]
    top = max(1.5 * kept[:, len(best) // 20 :].max(), 2.5 * kept[:, -1].max()) or most
    return float(max(top, 1.3 * kept.max()) if kept.max() < 2 * top else top)


def animate(
    fit: Fit,
    X: Any,
    y: Any = None,
    *,
    frames: int = 100,
    interval: int = 100,
    transform: Transform = None,
    label: str | None = None,
    color: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> FuncAnimation:
    """Return an animation of the line as it learns, in at most `frames` frames of `interval` ms.

    The frames are the steps at which most changes. Pocket is shown beside PLA. Save it with its
    ``save`` method, or show it in a notebook with ``to_jshtml``.
    """
    steps = _history(fit)
    picture = (Boundary if isinstance(fit, ClassifierFit) else Curve)(
        fit, X, y, missing, transform, ax
    )
    line, axes = add_line(picture, fit, label, color), picture.ax
    if isinstance(picture, Curve):
        unit, shown = "epoch", _by_movement(picture, steps, frames)
        for step in shown:
            heights = picture.trace(steps.coef[step], steps.intercept[step])
            axes.update_datalim(np.column_stack(heights))
        axes.autoscale_view()
    else:
        unit, shown = "update", _by_change(picture, steps, frames)
    entries = []
    if steps.best is not None:
        (pla,) = axes.plot([], [], color="0.3", linestyle="--", linewidth=1.2)
        entries = [(pla, "PLA")]
    add_to_legend(axes, entries, **below(axes))

    def draw(step: int) -> list[Any]:
        row = step if steps.best is None else steps.best[step]
        picture.show(line, steps.coef[row], steps.intercept[row])
        title = f"{unit} {step:,}: error {steps.in_sample_error[row]:.4g}"
        if steps.best is not None:
            pla.set_data(*picture.trace(steps.coef[step], steps.intercept[step]))
            title += f" (PLA {steps.in_sample_error[step]:.4g})"
        axes.set_title(title)
        return []

    figure: Any = axes.figure
    return FuncAnimation(figure, draw, frames=shown.tolist(), interval=interval)


def _by_movement(curve: Curve, steps: History, frames: int) -> Indices:
    """Steps at equal distances along the curve's way. One that leaps further takes one frame."""
    moves = (
        np.diff(steps.coef.reshape(len(steps), -1), axis=0) @ np.nan_to_num(curve.features[::22]).T
    )
    moves = np.abs(moves + np.diff(steps.intercept.ravel())[:, None]).max(axis=1, initial=0)
    if len(steps) <= frames or not moves.any():
        return _spread(np.arange(len(steps)), frames)
    for _ in range(30):
        moves = np.minimum(moves, max(moves.sum() / max(1, frames - 1), moves.max() * 1e-3))
    along = np.append(0, np.cumsum(moves))
    found = np.searchsorted(along, np.linspace(0, along[-1], frames)[:-1])
    return np.unique(np.append(found, len(steps) - 1))


def _by_change(picture: Boundary, steps: History, frames: int) -> Indices:
    """The last step, each that changes the pocket, and others whose boundary is in the picture."""
    last = len(steps) - 1
    others = _spread(np.arange(last), 20 * frames)
    scores = (
        steps.coef[others] @ np.nan_to_num(picture.features[::97]).T + steps.intercept[others, None]
    )
    others = others[(scores.min(axis=1) < 0) & (scores.max(axis=1) > 0)]
    changes = np.unique([] if steps.best is None else steps.best).astype(int)
    chosen = _spread(np.union1d(changes[steps.coef[changes].any(axis=1)], [last]), frames)
    return np.union1d(chosen, _spread(np.setdiff1d(others, chosen), frames - len(chosen)))


def _spread(steps: Indices, count: int) -> Indices:
    """At most so many, evenly, up to the last."""
    places = np.linspace(len(steps) - 1, 0, min(count, len(steps)))[::-1]
    return steps.take(places.round().astype(np.int64))


def loss_surface(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    label: str | None = None,
    color: Any = None,
    missing: str = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean squared error over the slope and the intercept of one feature.

    A star marks its minimum, and a dot the fit. With a history, the descent's path leads there.
    """
    require(fit, RegressionFit, "a loss surface")
    if fit.coef.size != 1:
        raise ValueError(
            f"a loss surface needs one feature and one target, not {fit.coef.size} coefficients"
        )
    x, observed = (values_of(table).ravel() for table in examples(fit, X, y, missing))
    steps = getattr(fit, "history", None) or fit
    way = np.column_stack([np.ravel(steps.coef), np.ravel(steps.intercept)])
    best = least_squares(x, observed)
    ax = axes_or_new(ax)
    marker = "." if len(way) <= _FEW_STEPS else ""
    (line,) = ax.plot(*way.T, color=color, marker=marker, linewidth=2, zorder=3)
    ax.plot(*way[-1], "o", color=line.get_color(), zorder=3)
    (star,) = ax.plot(best.coef, best.intercept, "*", color="black", markersize=11, zorder=4)

    # The surface is drawn again for each fit, to lie under them all.
    for earlier in [each for each in ax.collections if each.get_gid() == "loss"]:
        earlier.remove()
    seen = np.vstack([each.get_xydata() for each in ax.lines])
    least = observed.std() / 10 * np.array([1 / (x.std() or 1), 1])
    margin = np.maximum(0.25 * np.ptp(seen, axis=0), np.where(least > 0, least, 1))
    slopes, intercepts = np.meshgrid(
        *np.linspace(seen.min(0) - margin, seen.max(0) + margin, 150).T
    )
    loss = _linregc.squared_error_curve(slopes.reshape(-1, 1), intercepts.ravel(), x, observed)
    levels = best.in_sample_error + np.geomspace(1e-4, 1, 13)[:-1] * (
        loss.max() - best.in_sample_error
    )
    levels = np.unique([float(f"{level:.3g}") for level in levels])
    contours = ax.contour(
        slopes,
        intercepts,
        loss.reshape(slopes.shape),
        levels,
        colors="0.65",
        linewidths=0.7,
    )
    contours.set_gid("loss")
    ax.clabel(contours, levels[1::2], fmt="%g", fontsize=8, colors="0.3")
    label_axes(ax, "slope", "intercept")
    add_to_legend(ax, [(star, "minimum"), (line, fit_name(fit, label, ax))], **below(ax))
    return ax


def _history(fit: Fit) -> History:
    steps = getattr(fit, "history", None)
    if not isinstance(steps, History):
        raise ValueError(
            "the fit has no history; use gradient_descent, perceptron or pocket with history=True"
        )
    return steps
