"""Least squares, the lasso, logistic regression and GLMs on Dask collections, on any scheduler.

Each partition is summed where it lies, and only such sums travel.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from . import _input
from ._choices import (
    Family,
    Link,
    RaiseOrDrop,
    RaiseOrNan,
    WeightKind,
)
from ._extras import needs
from ._models import in_parts
from ._models.base.fit import Fit
from ._models.in_parts.parts import Shared, Sums
from ._models.in_parts.squares import accumulate_part
from ._models.in_parts.survey import merge_accumulators
from ._models.likelihood.glm import DEFAULT_POWER
from ._models.likelihood.glm_fit import GlmFit
from ._models.likelihood.logistic import LogisticFit
from ._models.squares.lasso import LassoFit
from ._models.squares.least_squares_fit import LeastSquaresFit

with needs("dask", "dask"):
    import dask.array
    from dask.delayed import delayed

    from ._input import partitions

__all__ = ["accumulate", "glm", "lasso", "least_squares", "logistic", "predict"]

da: Any = dask.array
_MERGED_AT_ONCE = 8
_Covariance = Literal["auto", "classical", "hc0", "hc1", "hc2", "hc3", "HC0", "HC1", "HC2", "HC3"]
_LikelihoodCovariance = Literal["auto", "classical", "hc0", "hc1", "HC0", "HC1"]


def least_squares(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    sample_weight: Any = None,
    weight_kind: WeightKind = "relative",
    missing: RaiseOrDrop = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: _Covariance = "auto",
    cluster: Any = None,
    positive: bool = False,
    threads: int | None = 1,
) -> LeastSquaresFit:
    """Fit `linregc.least_squares` with the accuracy of an `Accumulator`.

    Parameters
    ----------
    X, y, data, sample_weight : Dask arrays, dataframes or series
        y and sample_weight may name columns of a dataframe X instead. X may be a formula, and y is
        then the dataframe.
        Where the partitions' sizes are unknown, all must be partitioned alike. After a shuffle,
        pass columns of the one dataframe, not arrays.
    covariance : {"auto", "classical", "hc0", "hc1", "hc2", "hc3"}
        The classical fit takes a single pass. Robust errors take one more for each target.
    cluster : a Dask collection of one or two columns of keys, or their names in X, optional
        A cluster may span partitions. It does not go with "hc3".
    threads : int or None
        For each partition. The scheduler already runs several at once.

    Examples
    --------
    >>> import dask.array as da, linregc.dask
    >>> x = da.arange(100, chunks=30)
    >>> linregc.dask.least_squares(x, 2 * x + 1).coef
    array([2.])
    """
    return in_parts.least_squares(
        _Partitions(X, y, data, sample_weight=sample_weight, cluster=cluster),
        covariance=covariance,
        missing=missing,
        alpha=alpha,
        fit_intercept=fit_intercept,
        weight_kind=weight_kind,
        positive=positive,
        threads=threads,
    )


def lasso(
    X: Any,
    y: Any = None,
    alpha: float = _input.REQUIRED,
    *,
    data: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = 1,
    **options: Any,
) -> LassoFit:
    """Fit `linregc.lasso` in a single pass. The other options are those of `Accumulator.lasso`.

    Examples
    --------
    >>> import dask.array as da, linregc.dask
    >>> x = da.from_array([-1, 1, -1, 1], chunks=2)
    >>> linregc.dask.lasso(x, 2 * x, 0.5).coef
    array([1.5])
    """
    _input.require_given(alpha=alpha)
    parts = _Partitions(X, y, data, sample_weight=sample_weight)
    return in_parts.lasso(parts, alpha, missing=missing, threads=threads, **options)


def accumulate(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = 1,
) -> Any:
    """Return the delayed `Accumulator` of all the rows, to save or to solve for several alphas."""
    parts = _Partitions(X, y, data, sample_weight=sample_weight)
    return parts.delayed(accumulate_part, (missing, threads), merge_accumulators)


def logistic(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float = 0.0,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    covariance: _LikelihoodCovariance = "auto",
    weight_kind: WeightKind = "relative",
    cluster: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = 1,
) -> LogisticFit:
    """Fit `linregc.logistic`, with the arguments of `least_squares` here.

    Each step is one pass over the partitions, so persist them first if they fit in memory.

    Examples
    --------
    >>> import dask.array as da, linregc.dask
    >>> x = da.arange(100, chunks=30)
    >>> linregc.dask.logistic(x, x % 50 > 70 - x).predict([0, 99])
    array([False,  True])
    """
    return in_parts.logistic(
        _Partitions(X, y, data, sample_weight=sample_weight, cluster=cluster),
        alpha=alpha,
        class_weight=class_weight,
        fit_intercept=fit_intercept,
        covariance=covariance,
        weight_kind=weight_kind,
        missing=missing,
        threads=threads,
    )


def glm(
    X: Any,
    y: Any = None,
    *,
    family: Family,
    link: Link | None = None,
    power: float = DEFAULT_POWER,
    theta: float | None = None,
    trials: Any = None,
    offset: Any = None,
    exposure: Any = None,
    alpha: float = 0.0,
    data: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    covariance: _LikelihoodCovariance = "auto",
    weight_kind: WeightKind = "relative",
    cluster: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = 1,
) -> GlmFit:
    """Fit `linregc.glm`, with the arguments of `least_squares` here.

    Each step is one pass over the partitions, so persist them first if they fit in memory.
    `trials`, `offset` and `exposure` are Dask collections, numbers, or names of columns of X.

    Examples
    --------
    >>> import dask.array as da, linregc.dask
    >>> x, y = da.from_array([0, 0, 1, 1], chunks=3), da.from_array([1, 3, 6, 10], chunks=3)
    >>> linregc.dask.glm(x, y, family="poisson").predict([0, 1]).round(6)
    array([2., 8.])
    """
    columns = {"trials": trials, "offset": offset, "exposure": exposure}
    return in_parts.glm(
        _Partitions(X, y, data, sample_weight=sample_weight, cluster=cluster, **columns),
        family=family,
        link=link,
        power=power,
        theta=theta,
        alpha=alpha,
        fit_intercept=fit_intercept,
        covariance=covariance,
        weight_kind=weight_kind,
        missing=missing,
        threads=threads,
    )


def predict(fit: Fit, X: Any, *, missing: RaiseOrNan = "raise") -> Any:
    """Return lazy predictions: an array for an array, and a series or frame for a frame.

    `missing` is as for the fit's own ``predict``.
    """
    X = partitions.whole_rows(X, "X")
    empty = np.empty((0, *X.shape[1:])) if isinstance(X, da.Array) else X._meta
    meta = _predictions(empty, fit, missing)  # also refuses the wrong columns at once
    if not isinstance(X, da.Array):
        used = fit._inputs.columns
        if used is not None and X.ndim == 2:
            X = partitions.only(X, used)
        return X.map_partitions(_predict_partition, fit, missing, meta=meta)
    return X.map_blocks(
        _predict_block,
        fit,
        missing,
        drop_axis=[1] if X.ndim > meta.ndim else [],
        new_axis=[1] if X.ndim < meta.ndim else None,
        chunks=(X.chunks[0], *meta.shape[1:]),
        meta=meta,
    )


class _Partitions:
    """The `Parts` of Dask collections. Their sums are merged in a tree of a fixed shape."""

    is_repeatable = True

    def __init__(self, X: Any, y: Any, data: Any, **others: Any) -> None:
        given = {role: value for role, value in others.items() if value is not None}
        self.roles = ("X", "y", *given)
        self._arguments = partitions.arguments(X, _input.second_argument(X, y, data), given)

    def delayed(
        self,
        function: Callable[[in_parts.Arguments, Shared], Sums],
        shared: Shared,
        merge: Callable[[list[Sums]], Sums],
    ) -> Any:
        task = delayed(_Task(function, shared), traverse=False)
        level = [delayed(_Task.run)(task, n, each) for n, each in enumerate(self._arguments)]
        while len(level) > 1:
            level = [
                delayed(merge)(level[i : i + _MERGED_AT_ONCE])
                for i in range(0, len(level), _MERGED_AT_ONCE)
            ]
        return level[0]

    def reduce(
        self,
        function: Callable[[in_parts.Arguments, Shared], Sums],
        shared: Shared,
        merge: Callable[[list[Sums]], Sums],
    ) -> Sums:
        sums: Sums = self.delayed(function, shared, merge).compute()
        return sums


class _Task:
    """What each partition does in a pass. Dask does not look inside it, and sends it once."""

    def __init__(self, function: Callable[[in_parts.Arguments, Any], Any], shared: Any) -> None:
        self._function, self._shared = function, shared

    def run(self, number: int, arguments: in_parts.Arguments) -> Any:
        with in_parts.naming(f"partition {number}"):
            return self._function(arguments, self._shared)


def _predict_block(X: Any, fit: Any, missing: RaiseOrNan, block_id: tuple[int, ...] = (0,)) -> Any:
    with in_parts.naming(f"partition {block_id[0]}"):
        return _predictions(X, fit, missing)


def _predict_partition(X: Any, fit: Any, missing: RaiseOrNan, partition_info: Any = None) -> Any:
    return _predict_block(X, fit, missing, (partition_info["number"],))


def _predictions(X: Any, fit: Any, missing: RaiseOrNan) -> Any:
    values = fit.predict(X, missing=missing, threads=1)
    if not hasattr(X, "iloc"):
        return values
    import pandas as pd

    return (
        pd.Series(values, X.index, name="prediction")
        if values.ndim == 1
        else pd.DataFrame(values, X.index)
    )
