"""Least squares."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, overload

from ... import _input, _linregc, _progress
from ..._choices import (
    Covariance,
    RaiseOrDrop,
    WeightKind,
)
from ..base.absorbing import absorb_options, absorbed_attributes
from ..base.error_options import error_options
from ..base.fit import unweighted_rows
from .absorbed import AbsorbedFit
from .least_squares_fit import LeastSquaresFit, fit_attributes


@overload
def least_squares(
    X: Any,
    y: Any = ...,
    *,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    alpha: float = ...,
    fit_intercept: bool = ...,
    covariance: Covariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    absorb: None = ...,
    positive: bool = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> LeastSquaresFit: ...
@overload
def least_squares(
    X: Any,
    y: Any = ...,
    *,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    alpha: float = ...,
    fit_intercept: bool = ...,
    covariance: Covariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    absorb: Sized,
    positive: bool = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> AbsorbedFit: ...
def least_squares(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: Covariance = "auto",
    weight_kind: WeightKind = "relative",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    panel: Any = None,
    absorb: Any = None,
    positive: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> LeastSquaresFit:
    """Minimise ``sum(w * (y - X @ coef - intercept)**2) + alpha * sum(coef**2)``.

    The answer is right to about 13 digits whatever the columns' units and offsets.

    Parameters
    ----------
    X : array, dataframe or sparse matrix of shape (n, d) or (n,)
        A text or categorical column is a factor. Or a formula, such as ``"log(y) ~ x * group"``.
    y : array of shape (n,), or (n, k) for k targets
        Or the names of columns of X, which are then no features. After a formula, the dataframe.
    data : dataframe, optional
        The dataframe of a formula, in place of y.
    sample_weight : array of shape (n,), or the name of a column of X, optional
        None negative. A row of weight 0 is ignored, whatever it holds.
    missing : {"raise", "drop"}
        What to do about a row that holds a NaN or a null.
    alpha : float
        The ridge penalty. The intercept is not penalised.
    fit_intercept : bool
    covariance : {"auto", "classical", "hc0", "hc1", "hc2", "hc3", "hac"}
        How standard errors are estimated. "auto" is classical here. The others allow for unequal
        noise, and "hac" (Newey-West) for correlation between rows that are near in time. Any case.
    weight_kind : {"relative", "frequency"}
        Only the ratios of relative weights matter. Frequencies are whole numbers, and the fit is
        that of the table with each row repeated so many times.
    lags : int, optional
        For "hac". By default ``floor(4 * (T / 100) ** (2 / 9))``, for T rows or distinct times.
    cluster : one or two columns of keys, or their names in X, optional
        Standard errors then allow for any correlation within each cluster. With "hc3" they are the
        jackknife's, which suits few clusters.
    time : a column of dates, times or numbers, or its name in X, optional
        For "hac", in place of the order of the rows. Rows of one time may be correlated in any way
        (Driscoll-Kraay).
    panel : columns of keys, or their names in X, optional
        With `time`: each row's unit. Only the rows of one unit are then correlated.
    absorb : columns of keys, or their names in X, optional
        Factors of any size whose dummies are fitted too, in place of the intercept. The result is
        an `AbsorbedFit`.
    positive : bool
        Whether no coefficient may be negative. The fit is exact, and has no standard errors.
    threads : int, optional
        The most threads to use. The result does not depend on it.
    progress : bool or callable
        True draws a tqdm bar. A callable gets ``(done, total)`` a few times a second.

    Warns
    -----
    RankWarning
        If columns are dependent and alpha is 0. The answer is then the one of least norm.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.least_squares([0, 10, 100], [32, 50, 212])
    >>> fit.coef, fit.intercept
    (array([1.8]), 32.0)
    """
    y = _input.second_argument(X, y, data)
    keyed = None
    has_keys = not (cluster is None and absorb is None and time is None and panel is None)
    if has_keys or isinstance(X, str):
        keyed = {"cluster": cluster, "time": time, "panel": panel, "absorb": absorb}
    has_constant = absorb is not None or fit_intercept
    training = _input.training_data(X, y, sample_weight, missing, alpha, has_constant, keys=keyed)
    features, targets, keys = training.features, training.targets, training.keys
    options: _linregc.LeastSquaresOptions = {
        "threads": threads,
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
    }
    # A small fit would notice the reading of options that have their defaults.
    if keys or lags is not None or (covariance, weight_kind) != ("auto", "relative"):
        options = {**options, **error_options(training, covariance, weight_kind, lags)}
    if positive is not False:
        options["positive"] = positive
    if "absorb" in keys:
        options = {**options, **absorb_options(training)}
    result = _progress.run(
        _linregc.least_squares, progress, features, targets, training.weights, options
    )
    fit_attributes(result, features.names, targets.names, training.schema, training.n_dropped)
    if "absorb" in keys:
        return AbsorbedFit(absorbed_attributes(result, training) | unweighted_rows(training))
    if training.frame is not None or training.weights is not None:
        return LeastSquaresFit({**result, **training.attributes(), **unweighted_rows(training)})
    return LeastSquaresFit(result)
