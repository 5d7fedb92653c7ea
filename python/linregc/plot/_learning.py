"""A fit as it learns: its errors, its line, and its way down the loss."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import _linregc
from .._choices import RaiseOrDrop
from .._input.containers.views import Floats, Indices
from .._linregc import DivergenceError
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
_WIDE_RANGE = 100  # errors that differ by more than this factor need a logarithmic axis
_EARLY_PART = 20  # the first twentieth of pocket's errors may leave the picture
# Every so many points of a picture's grid are enough to tell how its line moves.
_CURVE_STRIDE = 22  # ten points, from one end to the other
_BOUNDARY_STRIDE = 97  # a prime, so that the points fall in every column
_CANDIDATES_PER_FRAME = 20  # steps that are tried, as many have no boundary in the picture
_CAPPING_ROUNDS = 30  # each lowers the cap on a step's movement, which soon settles
_LEAST_CAP = 1e-3  # of the largest movement, so that no round takes the cap to 0
_SURFACE_RESOLUTION = 150  # points along an axis
_CONTOURS = np.geomspace(1e-4, 1, 13)[:-1]  # as parts of the loss's range: three a decade


def history(
    fit: Fit | DivergenceError,
    X: Any = None,
    y: Any = None,
    *,
    label: str | None = None,
    color: Any = None,
    pla_color: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw E_in at each step, and E_out if test data is given.

    Pocket is shown beside PLA, whose spikes may leave the picture. With a color, E_out is dashed,
    and `pla_color` sets PLA apart. For a logistic fit the errors are log losses. A
    `DivergenceError` shows its first epochs.
    """
    steps = _history(fit)
    curves = {"E_in": steps.in_sample_error if steps.log_loss is None else steps.log_loss}
    if X is not None or y is not None:
        if steps.log_loss is None:
            curves["E_out"] = steps.error(X, y, missing=missing)
        else:
            curves["E_out"], _ = steps._log_losses_and_errors(
                *steps._inputs.examples(X, y, missing)
            )
    counts_mistakes = steps.classes is not None and steps.log_loss is None
    ax = axes_or_new(ax)
    name = _name(fit, label, ax)
    is_shared = bool(ax.lines)
    earlier_top = ax.get_ylim()[1] if is_shared else 0
    entries = []
    for kind, errors in curves.items():
        style: dict[str, Any] = {
            "color": color,
            "linestyle": "--" if color is not None and kind == "E_out" else "-",
            "drawstyle": "steps-post" if counts_mistakes else "default",
            "marker": "." if len(steps) <= _FEW_STEPS else "",
        }
        if steps.best is not None:
            pla_style = style if pla_color is None else style | {"color": pla_color}
            (faint,) = ax.plot(errors, alpha=0.35, linewidth=0.8, **pla_style)
            entries.append((faint, f"{name}: PLA {kind}" if is_shared else f"PLA {kind}"))
            style |= {"linewidth": 2, "zorder": 3}
            if pla_color is None:
                style["color"] = faint.get_color()
            errors = errors[steps.best]
        (line,) = ax.plot(errors, **style)
        entries.append((line, f"{name} {kind}"))
    if steps.log_loss is not None:
        label_axes(ax, "step", "log loss")
    elif steps.classes is None:
        label_axes(ax, "epoch", "mean squared error")
        _use_log_scale(ax)
    else:
        label_axes(ax, "update", "share misclassified")
        ax.set_ylim(0, max(earlier_top, _top(np.array(list(curves.values())), steps.best)))
    ax.xaxis.set_major_locator(MaxNLocator(nbins=5, integer=True))
    corner = "upper left" if isinstance(fit, DivergenceError) else "upper right"
    add_to_legend(ax, entries, loc=corner, ncols=1 if steps.best is None else len(curves))
    return ax


def _use_log_scale(ax: Axes) -> None:
    errors = np.concatenate([np.asarray(line.get_ydata()) for line in ax.lines])
    if errors.min() > 0:
        ax.set_yscale("log")
    elif errors.max() > _WIDE_RANGE * errors[errors > 0].min(initial=np.inf):
        ax.set_yscale("symlog", linthresh=errors[errors > 0].min(), linscale=2)
        ax.set_ylim(bottom=0)


def _top(errors: Floats, best: Indices | None) -> float:
    """Of an axis that has room for pocket's errors, once the first few updates are past."""
    above_all = 1.05 * errors.max() or 1
    if best is None:
        return float(above_all)
    pocket = errors[:, best]
    later, final = pocket[:, len(best) // _EARLY_PART :], pocket[:, -1]
    # The factors leave room above the curve for PLA and the legend.
    top = max(1.5 * later.max(), 2.5 * final.max()) or above_all
    if pocket.max() < 2 * top:  # the early errors nearly fit, so show them too
        top = max(top, 1.3 * pocket.max())
    return float(top)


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
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> FuncAnimation:
    """Return an animation of the line as it learns, in at most `frames` frames of `interval` ms.

    The frames are the steps at which most changes. Pocket is shown beside PLA. Save it with its
    ``save`` method, or show it in a notebook with ``to_jshtml``.
    """
    steps = _history(fit)
    kind = Boundary if isinstance(fit, ClassifierFit) else Curve
    picture = kind(fit, X, y, missing, transform, ax)
    line, axes = add_line(picture, fit, label, color), picture.ax
    if isinstance(picture, Curve):
        unit, shown = "epoch", _by_movement(picture, steps, frames)
        for step in shown:
            heights = picture.trace(steps.coef[step], steps.intercept[step])
            axes.update_datalim(np.column_stack(heights))
        axes.autoscale_view()
    elif steps.log_loss is not None:
        unit, shown = "step", _spread(np.arange(len(steps)), frames)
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
    probes = np.nan_to_num(curve.features[::_CURVE_STRIDE])
    coef_changes = np.diff(steps.coef.reshape(len(steps), -1), axis=0)
    height_changes = coef_changes @ probes.T + np.diff(steps.intercept.ravel())[:, None]
    moves = np.abs(height_changes).max(axis=1, initial=0)
    if len(steps) <= frames or not moves.any():
        return _spread(np.arange(len(steps)), frames)
    for _ in range(_CAPPING_ROUNDS):
        per_frame = moves.sum() / max(1, frames - 1)
        moves = np.minimum(moves, max(per_frame, moves.max() * _LEAST_CAP))
    distance = np.append(0, np.cumsum(moves))
    found = np.searchsorted(distance, np.linspace(0, distance[-1], frames)[:-1])
    return np.unique(np.append(found, len(steps) - 1))


def _by_change(picture: Boundary, steps: History, frames: int) -> Indices:
    """The last step, each that changes the pocket, and others whose boundary is in the picture."""
    last = len(steps) - 1
    candidates = _spread(np.arange(last), _CANDIDATES_PER_FRAME * frames)
    probes = np.nan_to_num(picture.features[::_BOUNDARY_STRIDE])
    scores = steps.coef[candidates] @ probes.T + steps.intercept[candidates, None]
    visible = candidates[(scores.min(axis=1) < 0) & (scores.max(axis=1) > 0)]
    pocketed = np.unique([] if steps.best is None else steps.best).astype(int)
    pocketed = pocketed[steps.coef[pocketed].any(axis=1)]  # zero weights have no boundary
    chosen = _spread(np.union1d(pocketed, [last]), frames)
    fillers = _spread(np.setdiff1d(visible, chosen), frames - len(chosen))
    return np.union1d(chosen, fillers)


def _spread(steps: Indices, count: int) -> Indices:
    """At most so many, evenly, up to the last."""
    places = np.linspace(len(steps) - 1, 0, min(count, len(steps)))[::-1]
    return steps.take(places.round().astype(np.int64))


def loss_surface(
    fit: RegressionFit | DivergenceError,
    X: Any,
    y: Any = None,
    *,
    label: str | None = None,
    color: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean squared error over the slope and the intercept of one feature.

    A star marks its minimum, and a dot the fit. With a history, the descent's path leads there.
    That of a `DivergenceError` leads away.
    """
    model: Any = fit
    if isinstance(fit, DivergenceError):
        model = _history(fit)
        size = model.coef[0].size
    else:
        require(fit, RegressionFit, "a loss surface")
        size = fit.coef.size
    if size != 1:
        raise ValueError(
            f"a loss surface needs one feature and one target, not {size} coefficients"
        )
    x, observed = (values_of(table).ravel() for table in examples(model, X, y, missing))
    steps = getattr(fit, "history", None) or model
    descent = np.column_stack([np.ravel(steps.coef), np.ravel(steps.intercept)])
    best = least_squares(x, observed)
    ax = axes_or_new(ax)
    marker = "." if len(descent) <= _FEW_STEPS else ""
    (line,) = ax.plot(*descent.T, color=color, marker=marker, linewidth=2, zorder=3)
    ax.plot(*descent[-1], "o", color=line.get_color(), zorder=3)
    (star,) = ax.plot(best.coef, best.intercept, "*", color="black", markersize=11, zorder=4)
    _draw_loss_contours(ax, x, observed, best.in_sample_error)
    label_axes(ax, "slope", "intercept")
    add_to_legend(ax, [(star, "minimum"), (line, _name(fit, label, ax))], **below(ax))
    return ax


def _draw_loss_contours(ax: Axes, x: Floats, observed: Floats, least_loss: float) -> None:
    """They are drawn again for each fit, to lie under all the lines on the axes."""
    for earlier in [each for each in ax.collections if each.get_gid() == "loss"]:
        earlier.remove()
    seen = np.vstack([each.get_xydata() for each in ax.lines])
    # The least margin is the change in each that moves the line by a tenth of y's deviation.
    least_margin = observed.std() / 10 * np.array([1 / (x.std() or 1), 1])
    margin = np.maximum(0.25 * np.ptp(seen, axis=0), np.where(least_margin > 0, least_margin, 1))
    low, high = seen.min(axis=0) - margin, seen.max(axis=0) + margin
    slopes, intercepts = np.meshgrid(*np.linspace(low, high, _SURFACE_RESOLUTION).T)
    loss = _linregc.squared_error_curve(slopes.reshape(-1, 1), intercepts.ravel(), x, observed)
    levels = least_loss + _CONTOURS * (loss.max() - least_loss)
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


def _name(fit: Fit | DivergenceError, label: Any, ax: Axes) -> str:
    if isinstance(fit, DivergenceError):
        return "diverging descent" if label is None else str(label)
    return fit_name(fit, label, ax)


def _history(fit: Fit | DivergenceError) -> History:
    steps = getattr(fit, "history", None)
    if not isinstance(steps, History):
        raise ValueError(
            "the fit has no history; "
            "use gradient_descent, logistic, perceptron or pocket with history=True"
        )
    return steps
