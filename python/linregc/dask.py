"""Least squares, the lasso and logistic regression on Dask collections, on any scheduler.

Each partition becomes an `Accumulator` where it lies, and only such sums travel.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from . import _input, _linregc, _warnings
from ._choices import (
    RaiseOrDrop,
    RaiseOrNan,
    WeightKind,
)
from ._extras import needs
from ._input import class_order
from ._input.containers.views import Floats
from ._input.features.factors import Order
from ._models.base.error_options import any_case
from ._models.base.fit import Fit
from ._models.likelihood.logistic import LogisticFit, class_weight_options, require_classes
from ._models.squares.accumulator import Accumulator
from ._models.squares.lasso import LassoFit
from ._models.squares.least_squares_fit import LeastSquaresFit

with needs("dask", "dask"):
    import dask.array
    from dask.delayed import delayed

    from ._input import partitions

__all__ = ["accumulate", "lasso", "least_squares", "logistic", "predict"]

da: Any = dask.array
_MERGED_AT_ONCE = 8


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
    positive: bool = False,
    threads: int | None = 1,
) -> LeastSquaresFit:
    """Fit `linregc.least_squares` in a single pass, with the accuracy of an `Accumulator`.

    Parameters
    ----------
    X, y, data, sample_weight : Dask arrays, dataframes or series
        y and sample_weight may name columns of a dataframe X instead. X may be a formula, and y is
        then the dataframe.
        Where the partitions' sizes are unknown, all must be partitioned alike. After a shuffle,
        pass columns of the one dataframe, not arrays.
    threads : int or None
        For each partition. The scheduler already runs several at once.

    Examples
    --------
    >>> import dask.array as da, linregc.dask
    >>> x = da.arange(100, chunks=30)
    >>> linregc.dask.least_squares(x, 2 * x + 1).coef
    array([2.])
    """
    y = _input.second_argument(X, y, data)
    accumulator: Accumulator = accumulate(
        X, y, sample_weight=sample_weight, missing=missing, threads=threads
    ).compute()
    return accumulator.solve(alpha, fit_intercept, positive=positive, weight_kind=weight_kind)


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
    y = _input.second_argument(X, y, data)
    accumulator: Accumulator = accumulate(
        X, y, sample_weight=sample_weight, missing=missing, threads=threads
    ).compute()
    return accumulator.lasso(alpha, **options)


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
    y = _input.second_argument(X, y, data)
    parts = partitions.arguments(X, y, sample_weight)
    return _merged(
        [delayed(_accumulate_partition)(n, part, missing, threads) for n, part in enumerate(parts)]
    )


def logistic(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float = 0.0,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    covariance: Literal["auto", "classical", "hc0", "hc1", "HC0", "HC1"] = "auto",
    weight_kind: WeightKind = "relative",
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
    y = _input.second_argument(X, y, data)
    parts = partitions.arguments(X, y, sample_weight)
    surveys = [
        delayed(_survey_partition)(n, part, missing, threads) for n, part in enumerate(parts)
    ]
    accumulator, labels, orders = delayed(tuple)(
        [
            _merged([each[0] for each in surveys]),
            [each[1] for each in surveys],
            [each[2] for each in surveys],
        ]
    ).compute()
    if accumulator.n_samples == 0:
        raise ValueError("X has no rows of positive weight")
    moments, fit_intercept = accumulator._for_fit(alpha, fit_intercept)
    formula = None if moments.schema is None else moments.schema.formula
    classes = class_order.of_chunks(labels, orders, formula)
    require_classes(classes, accumulator.n_samples, alpha)
    inputs = _input.Inputs(moments.feature_names, moments.schema, None, classes)

    def ask(request: Floats) -> list[Floats]:
        shared = delayed((inputs, request), traverse=False)
        answers: list[Floats] = delayed(list)(
            [delayed(_logistic_pass)(part, shared, threads) for part in parts]
        ).compute()
        return answers

    # The core sees only the sums, which weights of 1 leave as they are.
    if covariance == "auto" and sample_weight is not None and weight_kind == "relative":
        covariance = "hc1"
    options: _linregc.LogisticInPartsOptions = {
        "covariance": any_case(covariance),
        "weight_kind": weight_kind,
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "classes": len(classes),
        **class_weight_options(class_weight, classes),
    }
    result = _linregc.logistic_in_parts(moments.state, moments.no_rows, ask, options)
    _warnings.emit(result)
    known = moments.attributes() | {"classes": classes}
    return LogisticFit({**result, **known})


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


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in partition {number}: {error}") from None


def _accumulate_partition(
    number: int, arguments: dict[str, Any], missing: RaiseOrDrop, threads: int | None
) -> Accumulator:
    with _in_partition(number):
        return Accumulator().update(**arguments, missing=missing, threads=threads)


def _survey_partition(
    number: int, arguments: dict[str, Any], missing: RaiseOrDrop, threads: int | None
) -> tuple[Accumulator, Any, Order]:
    """The moments of its features, its classes, and the order of their type."""
    with _in_partition(number):
        data = _input.training_data(**arguments, missing=missing, target="classes", rows="chunk")
        return Accumulator()._update(data, threads), data.classes, data.label_order


def _logistic_pass(
    arguments: dict[str, Any], shared: tuple[_input.Inputs, Floats], threads: int | None
) -> Floats:
    """The survey has refused whatever may not be dropped."""
    inputs, request = shared
    X, y = (arguments["y"], None) if inputs.formula else (arguments["X"], arguments["y"])
    examples = inputs.weighted_examples(X, y, arguments["sample_weight"], "drop")
    return _linregc.logistic_pass(*examples, request, {"threads": threads})


def _merged(level: list[Any]) -> Any:
    while len(level) > 1:
        level = [
            delayed(_merge)(*level[i : i + _MERGED_AT_ONCE])
            for i in range(0, len(level), _MERGED_AT_ONCE)
        ]
    return level[0]


def _merge(*accumulators: Accumulator) -> Accumulator:
    return sum(accumulators, Accumulator())


def _predict_block(X: Any, fit: Any, missing: RaiseOrNan, block_id: tuple[int, ...] = (0,)) -> Any:
    with _in_partition(block_id[0]):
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
