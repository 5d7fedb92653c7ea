"""Residuals, coefficients and paths."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import _input
from .._input.fitted import weights_in
from .._models.base.fit import Fit, RegressionFit
from .._models.squares.least_squares_fit import LeastSquaresFit
from ._common import (
    add_to_legend,
    axes_or_new,
    below,
    dot_style,
    examples,
    kept,
    label_axes,
    require,
    target_name,
)


def residuals(
    fit: RegressionFit,
    X: Any,
    y: Any = None,
    *,
    kind: str = "fitted",
    sample_weight: Any = None,
    missing: str = "raise",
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
    features = examples(fit, X, y, missing)[0]
    fitted, errors = (
        np.atleast_2d(kept(values, features).T)
        for values in (fit.predict(X, missing="nan"), fit.residuals(X, y, missing="nan"))
    )
    ax = axes_or_new(ax)
    if kind == "fitted":
        for predicted, error in zip(fitted, errors, strict=True):
            ax.scatter(predicted, error, **dot_style(len(error)))
        ax.axhline(0, color="black", linewidth=1)
        label_axes(ax, f"fitted {target_name(fit, y, 'value')}", "residual")
        return ax
    from scipy.special import ndtri

    if sample_weight is not None:
        weights = kept(
            _input.dense(_input.table(weights_in(X, sample_weight), "sample_weight")), features
        )
        errors = (errors * np.sqrt(weights))[:, weights > 0]
    quantiles = ndtri((np.arange(errors.shape[1]) + 0.5) / errors.shape[1])
    for error in errors:
        ax.scatter(
            quantiles, np.sort(error) / (np.sqrt(np.mean(error**2)) or 1), **dot_style(len(error))
        )
    ax.axline((0, 0), slope=1, color="black", linewidth=1)
    label_axes(ax, "normal quantile", "standardised residual")
    return ax


def _draw_leverage(
    fit: Any, X: Any, y: Any, sample_weight: Any, missing: str, ax: Axes | None
) -> Axes:
    found = fit._influence(X, y, sample_weight, missing)
    leverage, studentized, cook = (
        found[name] for name in ("leverage", "studentized", "cooks_distance")
    )
    rows = len(leverage) // np.size(fit.intercept)
    ax = axes_or_new(ax)
    ax.scatter(leverage, studentized, **dot_style(len(leverage)))
    ax.axhline(0, color="black", linewidth=1)
    for i in np.argsort(-cook)[:3]:
        if np.isfinite(studentized[i]):
            at = leverage[i], studentized[i]
            ax.annotate(
                f"row {i % rows}", at, (-4, 4), textcoords="offset points", ha="right", size=8
            )
    if alone := np.flatnonzero(leverage[:rows] == 1).tolist():  # they have no residual to draw
        ax.axvline(
            1, color="C3", linestyle=":", label=f"leverage 1: row {', '.join(map(str, alone[:5]))}"
        )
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
        height = np.arange(len(shown)) + 0.6 * ((t + 0.5) / len(columns["coef"]) - 0.5)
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
    label_axes(ax, "coefficient" + f", with its {100 * level:g}% interval" * ("low" in columns), "")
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
    known, ax = vars(fit), axes_or_new(ax)
    alphas, entries = known["alphas"], []
    coef = known.get("coef_path", None if "cv_error" in known else fit.coef)
    second: Any = ax
    if coef is not None:
        names = fit._terms[fit._has_intercept :]
        used = np.flatnonzero(coef.any(axis=0))
        used = used[np.argsort((coef[:, used] != 0).argmax(axis=0), kind="stable")]
        ax.plot(alphas, coef[:, used[10:]], color="0.8", linewidth=0.7)
        entries = [(ax.plot(alphas, coef[:, j])[0], names[j]) for j in used[:10]]
        label_axes(ax, "alpha", "coefficient")
        second = ax.twinx() if "cv_error" in known else None
    if second is not None:
        order = np.argsort(alphas)
        error, spread = known["cv_error"][order], known.get("cv_stderr", 0 * alphas)[order]
        entries.append((second.plot(alphas[order], error, color="black", linewidth=2)[0], "error"))
        second.fill_between(
            alphas[order], error - spread, error + spread, color="black", alpha=0.12, linewidth=0
        )
        entries.append(
            (second.axvline(known["alpha"], color="black", linestyle="--"), "best alpha")
        )
        label_axes(second, "alpha", "cross-validated mean squared error")
    least = alphas[alphas > 0].min(initial=np.inf)
    if alphas.min() > 0:
        ax.set_xscale("log")
    elif np.isfinite(least):
        ax.set_xscale("symlog", linthresh=least)
    if entries:
        add_to_legend(second or ax, entries, **below(ax, "best"))
    return ax
