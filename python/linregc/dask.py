"""Exact least squares on Dask arrays and dataframes, on whichever scheduler is active.

Each partition becomes an `Accumulator` where it lies, and only those travel.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np

from . import _input
from ._extras import needs
from ._models.accumulator import Accumulator
from ._models.fit import Fit
from ._models.least_squares import LeastSquaresFit

with needs("dask", "dask"):
    import dask.array
    from dask.base import is_dask_collection
    from dask.delayed import delayed

__all__ = ["accumulate", "least_squares", "predict"]

da: Any = dask.array
_MERGED_AT_ONCE = 8
# The tasks that deliver rows in the order in which they happen to arrive.
_UNORDERED_SHUFFLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-\w+")


def least_squares(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    threads: int | None = 1,
) -> LeastSquaresFit:
    """Fit `linregc.least_squares` in a single pass, with the accuracy of an `Accumulator`.

    Parameters
    ----------
    X, y, sample_weight : Dask arrays, dataframes or series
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
        X, y, sample_weight=sample_weight, threads=threads
    ).compute()
    return accumulator.solve(alpha, fit_intercept)


def accumulate(X: Any, y: Any, *, sample_weight: Any = None, threads: int | None = 1) -> Any:
    """Return the delayed `Accumulator` of all the rows, to save or to solve for several alphas."""
    given = {"X": X, "y": y} | ({} if sample_weight is None else {"sample_weight": sample_weight})
    _input.require_aligned(**{name: data for name, data in given.items() if _is_xarray(data)})
    X = _whole_rows(X, "X")
    parts = [X, *(_like(X, data, name) for name, data in list(given.items())[1:])]
    partitions = [_partitions(data) for data in parts]
    has_arrays = any(isinstance(data, da.Array) for data in parts)
    _require_same_shuffles(dict(zip(given, partitions, strict=True)), has_arrays)
    pieces = zip(*partitions, strict=True)
    level = [
        delayed(_accumulate_partition)(threads, number, *piece)
        for number, piece in enumerate(pieces)
    ]
    while len(level) > 1:
        level = [
            delayed(_merge)(*level[i : i + _MERGED_AT_ONCE])
            for i in range(0, len(level), _MERGED_AT_ONCE)
        ]
    return level[0]


def predict(fit: Fit, X: Any) -> Any:
    """Return lazy predictions: an array for an array, and a series or frame for a frame."""
    X = _whole_rows(X, "X")
    empty = np.empty((0, *X.shape[1:])) if isinstance(X, da.Array) else X._meta
    meta = _predictions(empty, fit)  # also refuses the wrong columns at once
    if not isinstance(X, da.Array):
        return X.map_partitions(_predict_partition, fit, meta=meta)
    return X.map_blocks(
        _predict_block,
        fit,
        drop_axis=[1] if X.ndim > meta.ndim else [],
        new_axis=[1] if X.ndim < meta.ndim else None,
        chunks=(X.chunks[0], *meta.shape[1:]),
        meta=meta,
    )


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


def _accumulate_partition(threads: int | None, number: int, *data: Any) -> Accumulator:
    with _in_partition(number):
        return Accumulator().update(*data, threads=threads)


def _merge(*accumulators: Accumulator) -> Accumulator:
    return sum(accumulators, Accumulator())


def _predict_block(X: Any, fit: Any, block_id: tuple[int, ...] = (0,)) -> Any:
    with _in_partition(block_id[0]):
        return _predictions(X, fit)


def _predict_partition(X: Any, fit: Any, partition_info: Any = None) -> Any:
    return _predict_block(X, fit, (partition_info["number"],))


def _predictions(X: Any, fit: Any) -> Any:
    values = fit.predict(X, threads=1)
    if not hasattr(X, "iloc"):
        return values
    import pandas as pd

    return (
        pd.Series(values, X.index, name="prediction")
        if values.ndim == 1
        else pd.DataFrame(values, X.index)
    )
