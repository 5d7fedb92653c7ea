"""Coefficients and the cross-validated error, against alpha."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._input.containers.views import Floats
from .._models.base.fit import Fit
from ._common import Entry, add_to_legend, axes_or_new, below, label_axes
from ._names import shortened

_NAMED_COEFFICIENTS = 10  # matplotlib's cycle has ten colours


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
    names = shortened(fit._terms[fit._has_intercept :])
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
