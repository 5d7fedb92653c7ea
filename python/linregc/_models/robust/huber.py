"""Huber's regression."""

from __future__ import annotations

from typing import Any

from ... import _input, _linregc, _progress, _warnings
from ..._choices import RaiseOrDrop, RobustCovariance, WeightKind
from ..._storage.fields import Numbers
from ..base.declared import saved
from ..base.error_options import error_options
from .robust_fit import RobustFit, robust_attributes


class HuberFit(RobustFit, kind="huber"):
    """The result of `huber`. Rows whose residual is beyond ``epsilon * scale`` are its outliers.

    Attributes
    ----------
    scale : float
        The spread of the residuals, which is about 0.68 standard deviations of normal noise. It is
        0 if enough rows are fitted exactly, and the standard errors are then NaN.
    epsilon : float
        The option of the fit.
    """

    scale: float = saved(Numbers())
    epsilon: float = saved(Numbers(finite=True))

    _shown = ("scale",)


def huber(
    X: Any,
    y: Any = None,
    epsilon: float = 1.35,
    alpha: float = 0.0,
    *,
    data: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    fit_intercept: bool = True,
    covariance: RobustCovariance = "auto",
    weight_kind: WeightKind = "relative",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    panel: Any = None,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> HuberFit:
    """Least squares in which large residuals count only by their size, and not by its square.

    It minimises ``sum(w * (s + s * H(r / s))) + alpha * sum(coef**2)`` over the coefficients and
    the scale s, to 1e-10 whatever the units. H(z) is ``z**2`` up to `epsilon`, and goes on in a
    straight line.

    Parameters
    ----------
    epsilon : float
        At least 1. The larger it is, the nearer the fit is to least squares.
    alpha : float
        The ridge penalty. The fit then has no standard errors.
    covariance : {"auto", "hc0", "hc1", "hac"}
        "auto" is "hc1".
    X, y, data, sample_weight, missing, fit_intercept, threads, progress
        As for `least_squares`, with one target.
    weight_kind, lags, cluster, time, panel
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.huber(range(7), [1, 3, 5, 1000, 9, 11, 13])
    >>> fit.coef.round(9), fit.scale
    (array([2.]), 0.0)
    """
    y = _input.second_argument(X, y, data)
    keys = {"cluster": cluster, "time": time, "panel": panel}
    training = _input.training_data(X, y, sample_weight, missing, alpha, fit_intercept, keys=keys)
    options: _linregc.HuberOptions = {
        "epsilon": epsilon,
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
    }
    options = {**options, **error_options(training, covariance, weight_kind, lags)}
    result = _progress.run(_linregc.huber, progress, *training.tables, options)
    _warnings.emit(result)
    return HuberFit(robust_attributes(result, training))
