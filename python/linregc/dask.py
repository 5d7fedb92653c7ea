"""Exact least squares on Dask arrays and dataframes, on whichever scheduler is active.

Each partition becomes an `Accumulator` where it lies, and only those travel.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._accumulator import Accumulator
from ._extras import needs
from ._fit import Fit
from ._least_squares import LeastSquaresFit

with needs("dask", "dask"):
    import dask.array
    from dask.base import is_dask_collection, tokenize
    from dask.delayed import delayed

__all__ = ["accumulate", "least_squares", "predict"]

da: Any = dask.array
_MERGED_AT_ONCE = 8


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
        Where the partitions' sizes are unknown, all must be partitioned alike.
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
    X = _whole_rows(X, "X")
    parts = [X, *(_like(X, data, name) for name, data in list(given.items())[1:])]
    if all(isinstance(data, da.Array) for data in parts):
        # As one blockwise layer, making a chunk and summing it fuse into one task.
        indexed = [
            item
            for axis, data in zip("jkl", parts, strict=False)
            for item in (data, f"i{axis}"[: data.ndim])
        ]
        blocks = da.blockwise(
            _summarise_block,
            "i",
            threads,
            None,
            _partition_numbers(X),
            "i",
            *indexed,
            align_arrays=False,
            concatenate=True,
            adjust_chunks={"i": 1},
            meta=np.empty(0, object),
        )
        level = list(blocks.to_delayed())
    else:
        # Optimising each collection apart would read a shared source once for each.
        pieces = zip(
            *(
                np.ravel(data.to_delayed(optimize_graph=False))
                if isinstance(data, da.Array)
                else data.to_delayed(optimize_graph=False)
                for data in parts
            ),
            strict=True,
        )
        level = [
            delayed(_summarise_block)(threads, [number], *piece)
            for number, piece in enumerate(pieces)
        ]
    while len(level) > _MERGED_AT_ONCE:
        level = [
            delayed(_merge_blocks)(*level[i : i + _MERGED_AT_ONCE])
            for i in range(0, len(level), _MERGED_AT_ONCE)
        ]
    return delayed(_merge_blocks)(*level)[0]


def predict(fit: Fit, X: Any) -> Any:
    """Return lazy predictions: an array for an array, and a series or frame for a frame."""
    X = _whole_rows(X, "X")
    empty = np.empty((0, *X.shape[1:])) if isinstance(X, da.Array) else X._meta
    meta = _predictions(empty, fit)  # also refuses the wrong columns at once
    if not isinstance(X, da.Array):
        return X.map_partitions(_predict_partition, fit, meta=meta)
    targets = {"k": meta.shape[1]} if meta.ndim == 2 else {}
    name = f"predict-{tokenize(X, fit)}"
    return da.blockwise(
        _predict_block,
        "ik"[: meta.ndim],
        X,
        "ij"[: X.ndim],
        fit,
        None,
        _partition_numbers(X),
        "i",
        align_arrays=False,
        adjust_chunks={"i": X.chunks[0]},
        name=name,
        new_axes=targets,
        concatenate=True,
        meta=meta,
    )


def _whole_rows(data: Any, name: str) -> Any:
    if not is_dask_collection(data):
        raise TypeError(f"{name} must be a Dask array or dataframe, not {type(data).__name__}")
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


def _partition_numbers(X: Any) -> Any:
    """Unlike arange's, these fuse into the task that uses them, so cannot draw it from its rows."""
    return da.zeros(X.npartitions, chunks=1, dtype=int).map_blocks(_add_block_id, dtype=int)


def _add_block_id(block: Any, block_id: tuple[int] = (0,)) -> Any:
    return block + block_id[0]


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in partition {number}: {error}") from None


def _block_of(accumulator: Accumulator) -> Any:
    return np.array([accumulator], object)


def _summarise_block(threads: int | None, number: Any, *data: Any) -> Any:
    with _in_partition(number[0]):
        return _block_of(Accumulator().update(*data, threads=threads))


def _merge_blocks(*blocks: Any) -> Any:
    return _block_of(sum((block[0] for block in blocks), Accumulator()))


def _predict_block(X: Any, fit: Any, number: Any) -> Any:
    with _in_partition(number[0]):
        return _predictions(X, fit)


def _predict_partition(X: Any, fit: Any, partition_info: Any = None) -> Any:
    return _predict_block(X, fit, [partition_info["number"]])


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
