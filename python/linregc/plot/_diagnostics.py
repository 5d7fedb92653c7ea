"""Residuals, coefficients and paths."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _input, _linregc
from .._choices import RaiseOrDrop
from .._input.containers.views import Floats
from .._input.fitted import weights_in
from .._models.base.fit import Fit, RegressionFit
from .._models.squares.least_squares_fit import LeastSquaresFit
from ._common import (
    Entry,
    add_to_legend,
    axes_or_new,
    below,
    dot_style,
    examples,
    kept,
    label_axes,
    require,
    target_name,
    values_of,
)

_NAMED_ROWS = 3  # by Cook's distance, as in R
_LISTED_ROWS = 5  # of leverage 1: more would not fit in the legend
_NAMED_COEFFICIENTS = 10  # matplotlib's cycle has ten colours
_TARGETS_HEIGHT = 0.6  # the part of a term's row over which its targets are spread


def residuals(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    kind: str = "fitted",
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's residual, y less its prediction.

    Parameters
    ----------
    kind : {"fitted", "qq", "leverage"}
        Against that prediction; in order and over their root mean square, against the normal
        distribution's quantiles; or studentized, against the leverage of the training rows.
    sample_weight : optional
        For the last two, if the fit had weights.
    """
    require(fit, LeastSquaresFit if kind == "leverage" else RegressionFit, "residuals")
    if kind not in ("fitted", "qq", "leverage"):
        raise ValueError(f"kind must be 'fitted', 'qq' or 'leverage', not {kind!r}")
    if kind == "leverage":
        return _draw_leverage(fit, X, y, sample_weight, missing, ax)
    features, targets = examples(fit, X, y, missing)
    fitted = _linregc.predict(
        *fit._coef_and_intercept, features, {"threads": None, "missing": "raise"}
    )
    errors = values_of(targets).reshape(fitted.shape) - fitted  # a column for each target
    if kind == "fitted":
        return _draw_against_fitted(fitted, errors, target_name(fit, y, "value"), ax)
    if sample_weight is not None:
        weight_table = _input.table(
            weights_in(X, sample_weight), "sample_weight", missing == "drop"
        )
        weights = kept(_input.dense(weight_table), features)
        errors = (errors * np.sqrt(weights)[:, None])[weights > 0]
    return _draw_against_normal(errors, ax)


def _draw_against_fitted(fitted: Floats, errors: Floats, target: str, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    for predicted, error in zip(fitted.T, errors.T, strict=True):
        ax.scatter(predicted, error, **dot_style(len(error)))
    ax.axhline(0, color="black", linewidth=1)
    label_axes(ax, f"fitted {target}", "residual")
    return ax


def _draw_against_normal(errors: Floats, ax: Axes | None) -> Axes:
    from scipy.special import ndtri

    ax = axes_or_new(ax)
    rows = len(errors)
    quantiles = ndtri((np.arange(rows) + 0.5) / rows)
    for error in errors.T:
        scale = np.sqrt(np.mean(error**2)) or 1  # an exact fit has nothing to scale
        ax.scatter(quantiles, np.sort(error) / scale, **dot_style(rows))
    ax.axline((0, 0), slope=1, color="black", linewidth=1)
    label_axes(ax, "normal quantile", "standardised residual")
    return ax


def _draw_leverage(
    fit: Any, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop, ax: Axes | None
) -> Axes:
    found = fit._influence(X, y, sample_weight, missing)
    leverage, studentized = found["leverage"], found["studentized"]
    rows = len(leverage) // np.size(fit.intercept)  # the targets follow one another
    ax = axes_or_new(ax)
    ax.scatter(leverage, studentized, **dot_style(len(leverage)))
    ax.axhline(0, color="black", linewidth=1)
    for i in np.argsort(-found["cooks_distance"])[:_NAMED_ROWS]:
        if np.isfinite(studentized[i]):
            at = leverage[i], studentized[i]
            ax.annotate(
                f"row {i % rows}", at, (-4, 4), textcoords="offset points", ha="right", size=8
            )
    alone = np.flatnonzero(leverage[:rows] == 1)  # they have no residual to draw
    if len(alone):
        listed = ", ".join(map(str, alone[:_LISTED_ROWS]))
        ax.axvline(1, color="C3", linestyle=":", label=f"leverage 1: row {listed}")
        ax.legend()
    ax.set_xlim(left=0)
    label_axes(ax, "leverage", "studentized residual")
    return ax


def coefficients(
    fit: Fit, terms: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw each coefficient, with its confidence interval, or a cross if that is unknown.

    `terms` names those to draw, as for a fit's ``test``. By default they are all but the intercept.
    """
    require(fit, Fit, "coefficients")
    names, columns = fit._terms, fit._columns(level)
    shown = list(range(fit._has_intercept, len(names))) if terms is None else fit._places(terms)
    targets = fit._by_target(1)
    ax = axes_or_new(ax)
    entries = []
    for t, estimates in enumerate(columns["coef"][:, shown]):
        offset = (t + 0.5) / len(columns["coef"]) - 0.5
        height = np.arange(len(shown)) + _TARGETS_HEIGHT * offset
        (dots,) = ax.plot(estimates, height, "o", markersize=5)
        if "low" in columns:
            unknown = np.isnan(columns["low"][t, shown])
            ax.plot(estimates[unknown], height[unknown], "x", color="black", markersize=10)
            ax.hlines(
                height, columns["low"][t, shown], columns["high"][t, shown], color=dots.get_color()
            )
        entries += [(dots, str(labels[t])) for labels in targets.values()]
    ax.axvline(0, color="black", linewidth=1)
    ax.set_yticks(range(len(shown)), [names[j] for j in shown], parse_math=False, usetex=False)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    interval = f", with its {100 * level:g}% interval" if "low" in columns else ""
    label_axes(ax, f"coefficient{interval}", "")
    if entries:
        add_to_legend(ax, entries)
    return ax


def path(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Draw the coefficients against alpha, and the cross-validated error on a second axis.

    It takes the result of `lasso_path`, which has only the first, of `ridge_cv`, which has only the
    second, or of `lasso_cv`. The ten coefficients that come in first are named.
    """
    if not hasattr(fit, "alphas"):
        raise TypeError(
            f"plotting a path takes lasso_path, lasso_cv or ridge_cv, not a {type(fit).__name__}"
        )
    attributes = vars(fit)
    alphas = attributes["alphas"]
    ax = top_axes = axes_or_new(ax)
    if "cv_error" not in attributes:  # lasso_path
        entries = _draw_coefficient_paths(ax, fit, alphas, fit.coef)
    elif "coef_path" in attributes:  # lasso_cv
        entries = _draw_coefficient_paths(ax, fit, alphas, attributes["coef_path"])
        top_axes = ax.twinx()
        entries += _draw_cv_error(top_axes, attributes)
    else:  # ridge_cv
        entries = _draw_cv_error(ax, attributes)
    if alphas.min() > 0:
        ax.set_xscale("log")
    elif alphas.max() > 0:
        ax.set_xscale("symlog", linthresh=alphas[alphas > 0].min())
    if entries:
        add_to_legend(top_axes, entries, **below(ax, "best"))
    return ax


def _draw_coefficient_paths(ax: Axes, fit: Fit, alphas: Floats, coef: Floats) -> list[Entry]:
    names = fit._terms[fit._has_intercept :]
    if coef.ndim == 3:  # a line for each class and feature
        names = [f"{name} ({label})" for label in vars(fit)["classes"] for name in names]
        coef = coef.reshape(len(coef), -1)
    used = np.flatnonzero(coef.any(axis=0))
    first_nonzero = (coef[:, used] != 0).argmax(axis=0)
    used = used[np.argsort(first_nonzero, kind="stable")]
    ax.plot(alphas, coef[:, used[_NAMED_COEFFICIENTS:]], color="0.8", linewidth=0.7)
    entries = []
    for j in used[:_NAMED_COEFFICIENTS]:
        (line,) = ax.plot(alphas, coef[:, j])
        entries.append((line, names[j]))
    label_axes(ax, "alpha", "coefficient")
    return entries


def _draw_cv_error(ax: Axes, attributes: dict[str, Any]) -> list[Entry]:
    order = np.argsort(attributes["alphas"])
    alphas, error = attributes["alphas"][order], attributes["cv_error"][order]
    stderr = attributes["cv_stderr"][order] if "cv_stderr" in attributes else 0.0
    (curve,) = ax.plot(alphas, error, color="black", linewidth=2)
    ax.fill_between(alphas, error - stderr, error + stderr, color="black", alpha=0.12, linewidth=0)
    best = ax.axvline(attributes["alpha"], color="black", linestyle="--")
    loss = "deviance" if "family" in attributes else "squared error"
    label_axes(ax, "alpha", f"cross-validated mean {loss}")
    return [(curve, "error"), (best, "best alpha")]
