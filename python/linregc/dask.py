"""Least squares and logistic regression on Dask arrays and dataframes, on any scheduler.

Each partition becomes an `Accumulator` where it lies, and only such sums travel.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np

from . import _input, _linregc
from ._extras import needs
from ._input import frames, training
from ._input.formula import Formula
from ._input.views import Floats, Table
from ._models.accumulator import Accumulator
from ._models.fit import Fit
from ._models.lasso import LassoFit
from ._models.least_squares_fit import LeastSquaresFit
from ._models.logistic import LogisticFit, class_weight_options, give_warnings

with needs("dask", "dask"):
    import dask.array
    from dask.base import is_dask_collection
    from dask.delayed import delayed

__all__ = ["accumulate", "lasso", "least_squares", "logistic", "predict"]

da: Any = dask.array
_MERGED_AT_ONCE = 8
# The tasks that deliver rows in the order in which they happen to arrive.
_UNORDERED_SHUFFLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-\w+")


def least_squares(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    positive: bool = False,
    threads: int | None = 1,
) -> LeastSquaresFit:
    """Fit `linregc.least_squares` in a single pass, with the accuracy of an `Accumulator`.

    Parameters
    ----------
    X, y, sample_weight : Dask arrays, dataframes or series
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
    accumulator: Accumulator = accumulate(
        X, y, sample_weight=sample_weight, missing=missing, threads=threads
    ).compute()
    return accumulator.solve(alpha, fit_intercept, positive=positive)


def lasso(
    X: Any,
    y: Any,
    alpha: float,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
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
    accumulator: Accumulator = accumulate(
        X, y, sample_weight=sample_weight, missing=missing, threads=threads
    ).compute()
    return accumulator.lasso(alpha, **options)


def accumulate(
    X: Any, y: Any, *, sample_weight: Any = None, missing: str = "raise", threads: int | None = 1
) -> Any:
    """Return the delayed `Accumulator` of all the rows, to save or to solve for several alphas."""
    parts = _arguments(X, y, sample_weight)
    return _merged(
        [delayed(_accumulate_partition)(n, part, missing, threads) for n, part in enumerate(parts)]
    )


def logistic(
    X: Any,
    y: Any,
    *,
    alpha: float = 0.0,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    missing: str = "raise",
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
    parts = _arguments(X, y, sample_weight)
    surveys = [
        delayed(_survey_partition)(n, part, missing, threads) for n, part in enumerate(parts)
    ]
    accumulator, *labels = delayed(tuple)(
        [_merged([each[0] for each in surveys]), *(each[1] for each in surveys)]
    ).compute()
    if accumulator.n_samples == 0:
        raise ValueError("X has no rows of positive weight")
    classes = np.array(
        sorted({label for each in labels for label in each.tolist()}),
        np.result_type(*(each for each in labels if len(each))),
    )
    classes.flags.writeable = False
    moments, fit_intercept = accumulator._for_fit(alpha, fit_intercept)
    names, inputs = (
        moments.feature_names,
        _input.Inputs(moments.feature_names, moments.schema, None, classes),
    )

    def ask(request: Floats) -> list[Floats]:
        shared = delayed((inputs, request), traverse=False)
        answers: list[Floats] = delayed(list)(
            [delayed(_logistic_pass)(part, shared, threads) for part in parts]
        ).compute()
        return answers

    options = {"alpha": alpha, "fit_intercept": fit_intercept, "classes": len(classes)}
    columns = Table(np.empty((0, len(names or ()))), names)
    result = _linregc.logistic_in_parts(
        moments.state, columns, ask, options | class_weight_options(class_weight, classes)
    )
    give_warnings(result)
    known = {"feature_names": names, "_schema": moments.schema, "n_dropped": moments.n_dropped}
    return LogisticFit(result | known | {"classes": classes, "covariance": "classical"})


def _arguments(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    """For each partition, the delayed dict of its X, y and sample_weight."""
    first = "X"
    if isinstance(X, str):
        first, (X, y) = "y", _formula_and_columns(X, _whole_rows(y, "y"), sample_weight)
    given = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    _input.require_aligned(**{name: data for name, data in given.items() if _is_xarray(data)})
    table = _whole_rows(given[first], first)
    names = {name: v for name, v in given.items() if _names_columns(v) or isinstance(v, Formula)}
    collections = {
        name: table if name == first else _like(table, data, name)
        for name, data in given.items()
        if name not in names
    }
    return [delayed(_named)(list(collections), rows, names) for rows in _side_by_side(collections)]


def _named(arguments: list[str], rows: tuple[Any, ...], names: dict[str, Any]) -> dict[str, Any]:
    return {"sample_weight": None} | dict(zip(arguments, rows, strict=True)) | names


def _merged(level: list[Any]) -> Any:
    while len(level) > 1:
        level = [
            delayed(_merge)(*level[i : i + _MERGED_AT_ONCE])
            for i in range(0, len(level), _MERGED_AT_ONCE)
        ]
    return level[0]


def predict(fit: Fit, X: Any, *, missing: str = "raise") -> Any:
    """Return lazy predictions: an array for an array, and a series or frame for a frame.

    `missing` is as for the fit's own ``predict``.
    """
    X = _whole_rows(X, "X")
    empty = np.empty((0, *X.shape[1:])) if isinstance(X, da.Array) else X._meta
    meta = _predictions(empty, fit, missing)  # also refuses the wrong columns at once
    if not isinstance(X, da.Array):
        used = fit._inputs.columns
        if used is not None and X.ndim == 2:
            X = _only(X, used)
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


def _formula_and_columns(text: str, data: Any, sample_weight: Any) -> tuple[Formula, Any]:
    """The caller's names are looked up here, as a worker cannot see them."""
    frame = frames.open_frame(data._meta, "y")
    taken = training.named_columns(frame, {"sample_weight": sample_weight})[1]
    formula = Formula.of(text, frame, taken)
    return formula, _only(data, {*formula.columns(formula.targets, formula.features), *taken})


def _only(frame: Any, used: Container[str]) -> Any:
    """These columns, so that Dask reads no others."""
    return frame[[column for column in frame.columns if str(column) in used]]


def _whole_rows(data: Any, name: str) -> Any:
    if not is_dask_collection(data):
        raise TypeError(f"{name} must be a Dask array or dataframe, not {type(data).__name__}")
    if _is_xarray(data):
        data = data.data
    if data.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {data.ndim}")
    return (
        data.rechunk({1: -1})
        if isinstance(data, da.Array) and data.ndim == 2 and data.numblocks[1] > 1
        else data
    )


def _like(X: Any, data: Any, name: str) -> Any:
    """`data`, cut where X is."""
    if isinstance(data, np.ndarray):
        data = da.from_array(data, chunks=-1)
    data = _whole_rows(data, name)
    if all(isinstance(each, da.Array) and not np.isnan(each.shape[0]) for each in (X, data)):
        if len(data) != len(X):
            raise ValueError(
                f"X has {len(X)} rows, but {name} has {len(data)}; their lengths must match"
            )
        return data.rechunk({0: X.chunks[0]})
    if data.npartitions != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partitions, but {name} has {data.npartitions}, "
            "and their sizes are unknown; partition them alike"
        )
    return data


def _names_columns(value: Any) -> bool:
    is_list = isinstance(value, list | tuple)
    return all(isinstance(each, str) for each in value) if is_list else isinstance(value, str | int)


def _side_by_side(collections: dict[str, Any]) -> Any:
    """For each partition, its part of every collection."""
    partitions = {name: _partitions(data) for name, data in collections.items()}
    has_arrays = any(isinstance(data, da.Array) for data in collections.values())
    _require_same_shuffles(partitions, has_arrays)
    # Simplifying might give each of several collections its own run of a shuffle.
    if has_arrays or (len(collections) > 1 and any(_shuffles(p[0]) for p in partitions.values())):
        return zip(*partitions.values(), strict=True)
    first, *others = collections.values()
    # As one expression, Dask reads a shared source once, and only the columns that are used.
    together = first.map_partitions(
        _together,
        *others,
        meta=(None, object),
        enforce_metadata=False,
        align_dataframes=False,
    )
    return _partitions(together.simplify())


def _together(*parts: Any) -> tuple[Any, ...]:
    return parts


def _partitions(data: Any) -> Any:
    # Optimising X and y apart would read a source that they share once for each.
    pieces = data.to_delayed(optimize_graph=False)
    return pieces.ravel() if isinstance(data, da.Array) else pieces


def _is_xarray(data: Any) -> bool:
    return hasattr(type(data), "coords")


def _require_same_shuffles(partitions: dict[str, Any], has_arrays: bool) -> None:
    """Two runs of a shuffle order their rows differently, and each array runs its own."""
    shuffles = {name: _shuffles(pieces[0]) for name, pieces in partitions.items()}
    for (first, a), (second, b) in combinations(shuffles.items(), 2):
        # If only one of two frames was shuffled further, their indexes show whether rows moved.
        if a != b and (has_arrays or not (a < b or b < a)):
            raise ValueError(
                f"{first} and {second} do not come from the same run of a shuffle, so their rows "
                "may be in different orders; pass columns of one dataframe, as in "
                "least_squares(df[features], df[target]), or persist it before taking arrays"
            )


def _shuffles(partition: Any) -> set[str]:
    names = {str(key[0]) for key in partition.dask if isinstance(key, tuple)}
    return {name for name in names if _UNORDERED_SHUFFLE.fullmatch(name)}


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in partition {number}: {error}") from None


def _accumulate_partition(
    number: int, arguments: dict[str, Any], missing: str, threads: int | None
) -> Accumulator:
    with _in_partition(number):
        return Accumulator().update(**arguments, missing=missing, threads=threads)


def _survey_partition(
    number: int, arguments: dict[str, Any], missing: str, threads: int | None
) -> tuple[Accumulator, Any]:
    """The moments of its features, and its classes."""
    with _in_partition(number):
        data = _input.training_data(
            **arguments, missing=missing, are_labels=True, many_classes=True, is_chunk=True
        )
        return Accumulator()._update(data, threads), data.classes


def _logistic_pass(
    arguments: dict[str, Any], shared: tuple[_input.Inputs, Floats], threads: int | None
) -> Floats:
    """The survey has refused whatever may not be dropped."""
    inputs, request = shared
    X, y = (arguments["y"], None) if inputs.formula else (arguments["X"], arguments["y"])
    examples = inputs.weighted_examples(X, y, arguments["sample_weight"], "drop")
    return _linregc.logistic_pass(*examples, request, {"threads": threads})


def _merge(*accumulators: Accumulator) -> Accumulator:
    return sum(accumulators, Accumulator())


def _predict_block(X: Any, fit: Any, missing: str, block_id: tuple[int, ...] = (0,)) -> Any:
    with _in_partition(block_id[0]):
        return _predictions(X, fit, missing)


def _predict_partition(X: Any, fit: Any, missing: str, partition_info: Any = None) -> Any:
    return _predict_block(X, fit, missing, (partition_info["number"],))


def _predictions(X: Any, fit: Any, missing: str) -> Any:
    values = fit.predict(X, missing=missing, threads=1)
    if not hasattr(X, "iloc"):
        return values
    import pandas as pd

    return (
        pd.Series(values, X.index, name="prediction")
        if values.ndim == 1
        else pd.DataFrame(values, X.index)
    )
