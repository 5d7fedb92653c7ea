"""Least squares."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, overload

from ... import _input, _linregc, _progress
from ..._choices import (
    Covariance,
    RaiseOrDrop,
)
from ..._input.grouping import related
from .absorbed import AbsorbedFit, absorbed_attributes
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
    lags: int | None = ...,
    cluster: Any = ...,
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
    lags: int | None = ...,
    cluster: Any = ...,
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
    covariance: Covariance = "classical",
    lags: int | None = None,
    cluster: Any = None,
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
    covariance : {"classical", "hc0", "hc1", "hc2", "hc3", "hac"}
        How standard errors are estimated. All but the first allow for unequal noise, and "hac"
        (Newey-West) for correlation between rows that are near in order. Any case.
    lags : int, optional
        For "hac". By default ``floor(4 * (n / 100) ** (2 / 9))``.
    cluster : one or two columns of keys, or their names in X, optional
        Standard errors then allow for any correlation within each cluster.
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
    if cluster is not None or absorb is not None or isinstance(X, str):
        keyed = {"cluster": cluster, "absorb": absorb}
    has_constant = absorb is not None or fit_intercept
    training = _input.training_data(X, y, sample_weight, missing, alpha, has_constant, keys=keyed)
    features, targets, keys = training.features, training.targets, training.keys
    kind = covariance.lower() if isinstance(covariance, str) else covariance
    options: _linregc.LeastSquaresOptions = {
        "threads": threads,
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "covariance": kind,
    }
    if lags is not None:
        options["lags"] = lags
    if positive is not False:
        options["positive"] = positive
    if keys:
        options.update(_key_options(training))
    result = _progress.run(
        _linregc.least_squares, progress, features, targets, training.weights, options
    )
    if cluster is not None:
        kind = "cluster"
    fit_attributes(result, features.names, targets.names, training.schema, training.n_dropped, kind)
    if "absorb" in keys:
        return AbsorbedFit(absorbed_attributes(result, training))
    if training.frame is not None:
        return LeastSquaresFit({**result, **training.attributes()})
    return LeastSquaresFit(result)


def _key_options(training: _input.TrainingData) -> _linregc.LeastSquaresOptions:
    codes = related.key_options(training)
    options: _linregc.LeastSquaresOptions = {
        "cluster": codes.get("cluster", []),
        "absorb": codes.get("absorb", []),
    }
    if "absorb" in codes and training.schema is not None:
        options["base_columns"] = training.schema.base_columns()
    return options
