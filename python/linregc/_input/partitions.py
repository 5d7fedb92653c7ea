"""Cuts Dask collections into partitions that hold the same rows of each."""

from __future__ import annotations

import re
from collections.abc import Container
from itertools import combinations
from numbers import Real
from typing import Any

import dask.array
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from .arguments import named_columns
from .containers import frames, tables
from .formulas import reading
from .formulas.formula import Formula

da: Any = dask.array
# The tasks that deliver rows in the order in which they happen to arrive.
_UNORDERED_SHUFFLE = re.compile(r"(diskshuffle|p2pshuffle|hashjoinp2p)-\w+")


def arguments(X: Any, y: Any, others: dict[str, Any]) -> list[Any]:
    """For each partition, the delayed dict of its X, its y and the other arguments."""
    first = "X"
    if isinstance(X, str):
        first = "y"  # a formula's frame
        X, y = _formula_and_columns(X, whole_rows(y, "y"), others)
    given = {"X": X, "y": y, **others}
    tables.require_aligned(**{name: data for name, data in given.items() if _is_xarray(data)})
    table = whole_rows(given[first], first)
    names = {name: v for name, v in given.items() if _is_for_all_rows(v)}
    collections = {
        name: table if name == first else _like(table, data, name)
        for name, data in given.items()
        if name not in names
    }
    return [delayed(_named)(list(collections), rows, names) for rows in _side_by_side(collections)]


def only(frame: Any, used: Container[str]) -> Any:
    """These columns, so that Dask reads no others."""
    return frame[[column for column in frame.columns if str(column) in used]]


def whole_rows(data: Any, name: str) -> Any:
    """The collection, with all of a row's columns in one partition."""
    if not is_dask_collection(data):
        raise TypeError(f"{name} must be a Dask array or dataframe, not {type(data).__name__}")
    if _is_xarray(data):
        data = data.data
    if data.ndim not in (1, 2):
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {data.ndim}")
    if isinstance(data, da.Array) and data.ndim == 2 and data.numblocks[1] > 1:
        return data.rechunk({1: -1})
    return data


def _named(given: list[str], rows: tuple[Any, ...], names: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(given, rows, strict=True)) | names


def _formula_and_columns(text: str, data: Any, others: dict[str, Any]) -> tuple[Formula, Any]:
    """The caller's names are looked up here, as a worker cannot see them."""
    frame = frames.open_frame(data._meta, "y")
    # An integer names a column of clusters, but is a value of any other argument.
    names = {role: v for role, v in others.items() if role == "cluster" or not isinstance(v, Real)}
    taken = named_columns(frame, names)[1]
    formula = reading.read(text, frame, taken)
    return formula, only(data, {*formula.columns, *taken})


def _like(X: Any, data: Any, name: str) -> Any:
    """`data`, cut where X is."""
    if isinstance(data, np.ndarray):
        data = da.from_array(data, chunks=-1)
    data = whole_rows(data, name)
    if all(isinstance(each, da.Array) and not np.isnan(each.shape[0]) for each in (X, data)):
        tables.require_same_rows(len(X), **{name: len(data)})
        return data.rechunk({0: X.chunks[0]})
    if data.npartitions != X.npartitions:
        raise ValueError(
            f"X has {X.npartitions} partitions, but {name} has {data.npartitions}, "
            "and their sizes are unknown; partition them alike"
        )
    return data


def _is_for_all_rows(value: Any) -> bool:
    """Whether it is a formula, a number or the names of columns."""
    if isinstance(value, list | tuple):
        return all(isinstance(each, str) for each in value)
    return isinstance(value, str | Real | Formula)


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
        one_extends_other = a.issubset(b) or b.issubset(a)
        if a != b and (has_arrays or not one_extends_other):
            raise ValueError(
                f"{first} and {second} do not come from the same run of a shuffle, so their rows "
                "may be in different orders; pass columns of one dataframe, as in "
                "least_squares(df[features], df[target]), or persist it before taking arrays"
            )


def _shuffles(partition: Any) -> set[str]:
    names = {str(key[0]) for key in partition.dask if isinstance(key, tuple)}
    return {name for name in names if _UNORDERED_SHUFFLE.fullmatch(name)}
