"""Quantile regression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ... import _input, _linregc, _progress, _warnings
from ..._choices import RaiseOrDrop, RobustCovariance, WeightKind
from ..._input.containers.views import Floats
from ..._storage.fields import Numbers
from ..base.declared import saved
from ..base.error_options import error_options
from .robust_fit import RobustFit, robust_attributes


class QuantileFit(RobustFit, kind="quantile"):
    """The result of `quantile`. Its `in_sample_error` is the mean check loss.

    Attributes
    ----------
    q, l1 : float
        The options of the fit.
    bandwidth : float
        Of the kernel that gives the residuals' density, for the standard errors. It is 0 if the
        middle half of the residuals are equal, and NaN if too few rows lie beyond the quantile.
        The standard errors are then NaN.
    """

    q: float = saved(Numbers(finite=True))
    l1: float = saved(Numbers(finite=True))
    bandwidth: float = saved(Numbers())

    _shown = ("q",)

    def error(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the mean check loss, also called the pinball loss. See `RegressionFit.error`."""
        super().error(X, y, missing=missing)  # for its checks of the rows
        residuals = self.residuals(X, y, missing="nan" if missing == "drop" else "raise")
        return float(np.nanmean(np.maximum(self.q * residuals, (self.q - 1) * residuals)))

    @property
    def _has_errors(self) -> bool:
        return not self.l1


@overload
def quantile(
    X: Any,
    y: Any = ...,
    q: float = ...,
    *,
    l1: float = ...,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    covariance: RobustCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> QuantileFit: ...
@overload
def quantile(
    X: Any,
    y: Any = ...,
    q: Sequence[float] | Floats = ...,
    *,
    l1: float = ...,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    covariance: RobustCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> list[QuantileFit]: ...
def quantile(
    X: Any,
    y: Any = None,
    q: float | Sequence[float] | Floats = 0.5,
    *,
    l1: float = 0.0,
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
) -> QuantileFit | list[QuantileFit]:
    """Fit the value that y is below with the probability q: by default, its median.

    The result is an exact minimum of the weighted mean of ``max(q * r, (q - 1) * r)`` over the
    residuals r. If there are several, the order of the rows does not change which is returned.

    Parameters
    ----------
    q : float, or a list of them
        Between 0 and 1. A list gives a list of fits.
    l1 : float
        Adds ``l1 * sum(abs(coef))``, in the units of X. The fit then has no standard errors.
    covariance : {"auto", "hc0", "hc1", "hac"}
        "auto" is "hc1". All allow the spread of y to vary.
    X, y, data, sample_weight, missing, fit_intercept, threads, progress
        As for `least_squares`, with one target.
    weight_kind, lags, cluster, time, panel
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.quantile([0, 1, 2, 3, 4], [1, 3, 5, 7, 1000])
    >>> fit.coef, fit.intercept
    (array([2.]), 1.0)
    """
    y = _input.second_argument(X, y, data)
    keys = {"cluster": cluster, "time": time, "panel": panel}
    training = _input.training_data(X, y, sample_weight, missing, l1, fit_intercept, keys=keys)
    options: _linregc.QuantileOptions = {
        "l1": l1,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
    }
    options = {**options, **error_options(training, covariance, weight_kind, lags)}

    def fit_at(probability: Any) -> QuantileFit:
        chosen: _linregc.QuantileOptions = {**options, "q": probability}
        result = _progress.run(_linregc.quantile, progress, *training.tables, chosen)
        _warnings.emit(result)
        return QuantileFit(robust_attributes(result, training))

    return fit_at(q) if np.ndim(q) == 0 else [fit_at(each) for each in np.asarray(q)]
