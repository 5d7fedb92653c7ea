"""Residuals against predictions, normal quantiles or leverage."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes

from .. import _input, _linregc
from .._choices import RaiseOrDrop, ResidualKind
from .._input.arguments import is_chosen
from .._input.containers.views import Floats
from .._input.fitted import weights_in
from .._models.base.absorbing import Absorbing
from .._models.base.fit import Fit, RegressionFit
from .._models.likelihood.glm_fit import AbsorbedGlmFit, GlmFit
from .._models.likelihood.logistic import LogisticFit
from .._models.penalised.fits import PenalisedClassifier, PenalisedGlm
from .._models.robust.quantile import QuantileFit
from .._models.squares.iv import IvFit
from .._models.squares.least_squares_fit import LeastSquaresFit
from ._common import (
    axes_or_new,
    dot_style,
    kept,
    label_axes,
    require,
    target_name,
    values_of,
)
from ._smoother import smoothed

_NAMED_ROWS = 3  # by Cook's distance, as in R
_LISTED_ROWS = 5  # of leverage 1: more would not fit in the legend
_FAR_RESIDUAL = 30  # on a linear axis, one such residual of a probability would flatten the rest


def residuals(
    fit: Fit,
    X: Any,
    y: Any = None,
    *,
    kind: str = "fitted",
    residual: ResidualKind | None = None,
    smooth: bool = True,
    sample_weight: Any = None,
    trials: Any = None,
    offset: Any = None,
    exposure: Any = None,
    absorb: Any = None,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's residual, for a regression, a GLM or a logistic fit of two classes.

    Parameters
    ----------
    kind : {"fitted", "qq", "leverage"}
        Against the prediction; in order and over their root mean square, against the normal
        distribution's quantiles; or studentized, against the leverage of the training rows.
        The last is only for least squares.
    residual : {"pearson", "deviance", "response"}, optional
        For a GLM or a logistic fit. The default is "deviance" for "qq". Otherwise it is "pearson",
        whose mean is 0 under the right model.
    smooth : bool
        Whether "fitted" has a curve through the residuals' local mean. Quantile and IV fits have
        none, since that mean need not be 0 under the right model.
    sample_weight : optional
        For the last two kinds and for a GLM, if the fit had weights.
    trials, offset, exposure, absorb : optional
        As for the fit's ``residuals``.
    """
    if kind not in ("fitted", "qq", "leverage"):
        raise ValueError(f"kind must be 'fitted', 'qq' or 'leverage', not {kind!r}")
    if kind == "leverage":
        require(fit, LeastSquaresFit, "leverage")
    if absorb is not None and not isinstance(fit, Absorbing):
        raise ValueError("the model was fitted without absorb=, so it takes none here")
    given = {"trials": trials, "offset": offset, "exposure": exposure, "absorb": absorb}
    given = {name: value for name, value in given.items() if value is not None}
    x_label, y_label = f"fitted {target_name(fit, y, 'value')}", "residual"
    is_log = is_binomial = False
    if isinstance(fit, RegressionFit):
        if extra := [name for name in given if name != "absorb"]:
            raise ValueError(f"the model was fitted without {extra[0]}=, so it takes none here")
        if residual not in (None, "response"):
            raise ValueError(f"residual={residual!r} is for a GLM, not a {type(fit).__name__}")
        regression: Any = fit._given(absorb) if isinstance(fit, Absorbing) else fit
        if kind == "leverage":
            return _draw_leverage(regression, X, y, sample_weight, missing, ax)
        weights = sample_weight if kind == "qq" else None
        fitted, errors = _of_regression(regression, X, y, weights, missing)
    else:
        glm = _as_glm(fit)
        residual = residual or ("deviance" if kind == "qq" else "pearson")
        fitted, errors = _of_glm(glm, X, y, residual, sample_weight, given, missing)
        y_label = f"{'Pearson' if residual == 'pearson' else residual} residual"
        is_log, is_binomial = glm.link == "log", glm.family == "binomial"
        x_label = "fitted probability" if is_binomial else x_label
    if kind == "qq":
        return _draw_against_normal(errors, ax)
    ax = axes_or_new(ax)
    has_curve = smooth and not isinstance(fit, QuantileFit | IvFit)
    _draw_against_fitted(fitted, errors, is_log, has_curve, ax)
    if is_binomial and np.abs(errors).max() > _FAR_RESIDUAL:
        ax.set_yscale("symlog", linthresh=1, linscale=2)
    label_axes(ax, x_label, y_label)
    return ax


def _of_regression(
    fit: RegressionFit, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop
) -> tuple[Floats, Floats]:
    """The predictions and the residuals, with a column for each target."""
    fit._error_and_r2(X, y, missing)  # refuses what does not match the fit
    features, targets = fit._inputs.examples(X, y, missing)
    fitted = _linregc.predict(
        *fit._coef_and_intercept, features, {"threads": None, "missing": "raise"}
    )
    errors = values_of(targets).reshape(fitted.shape) - fitted
    if sample_weight is None:
        return fitted, errors
    weights = kept(_weights(X, sample_weight, missing), features)
    return fitted[weights > 0], (errors * np.sqrt(weights)[:, None])[weights > 0]


def _weights(X: Any, sample_weight: Any, missing: RaiseOrDrop) -> Floats:
    table = _input.table(weights_in(X, sample_weight), "sample_weight", missing == "drop")
    return _input.dense(table).ravel()


def _as_glm(fit: Fit) -> GlmFit:
    """A GLM with the same predictor, family and link."""
    if isinstance(fit, GlmFit):
        return fit
    if not isinstance(fit, LogisticFit | PenalisedGlm | PenalisedClassifier):
        raise TypeError(
            "plotting residuals takes a regression, a GLM or a logistic fit, "
            f"not {type(fit).__name__}"
        )
    if fit.coef.ndim == 2:
        raise ValueError(f"plotting residuals needs two classes, not {len(fit.coef)}")
    if not isinstance(fit, LogisticFit):
        return fit._glm
    kind = AbsorbedGlmFit if isinstance(fit, Absorbing) else GlmFit
    return kind(vars(fit) | {"family": "binomial", "link": "logit", "power": None})


def _of_glm(
    fit: GlmFit,
    X: Any,
    y: Any,
    residual: ResidualKind,
    sample_weight: Any,
    given: dict[str, Any],
    missing: RaiseOrDrop,
) -> tuple[Floats, Floats]:
    """The means and the residuals, each as one column."""
    options: dict[str, Any] = given | {"missing": "nan" if is_chosen(missing, "drop") else "raise"}
    errors = fit.residuals(X, y, kind=residual, sample_weight=sample_weight, **options)
    options.pop("trials", None)
    means = fit.predict(X, **options)
    is_drawn = ~np.isnan(errors)
    if sample_weight is not None:
        is_drawn &= _weights(X, sample_weight, missing) > 0
    if fit.link == "log":
        is_drawn &= means > 0  # the others are fitted for certain
    if not is_drawn.any():
        raise ValueError("there are no rows to compare with their prediction")
    return means[is_drawn, None], errors[is_drawn, None]


def _draw_against_fitted(
    fitted: Floats, errors: Floats, is_log: bool, has_curve: bool, ax: Axes
) -> None:
    ax.axhline(0, color="black", linewidth=1)
    outline = [patheffects.withStroke(linewidth=4, foreground="white")]
    for predicted, error in zip(fitted.T, errors.T, strict=True):
        dots: Any = ax.scatter(predicted, error, **dot_style(len(error)))
        if has_curve:
            x, mean = smoothed(np.log(predicted) if is_log else predicted, error)
            color = "C3" if fitted.shape[1] == 1 else tuple(dots.get_facecolor()[0, :3])
            ax.plot(np.exp(x) if is_log else x, mean, color=color, path_effects=outline)
    if is_log:
        ax.set_xscale("log")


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
            ax.plot(*at, "o", color="C3", markersize=4)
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
