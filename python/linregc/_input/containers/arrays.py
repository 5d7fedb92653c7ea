"""Turns NumPy arrays of any kind into ones that the core reads in place."""

from __future__ import annotations

import operator
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .views import Column, Floats, Part, Parts, Table

READ_IN_PLACE = frozenset(
    map(np.dtype, ["float64", "float32", "bool", *np.typecodes["AllInteger"]])
)
EXACT_IN_FLOAT64 = 2.0**53  # every integer below it is
# The most by which rounding may change the gap between two integers, over their column's range.
_GAP_TOLERANCE = 1e-6
# What cannot be a feature, by NumPy's letter for its kind, and what to do about it.
REFUSED = {
    "c": "complex numbers; use the real and imaginary parts as two columns",
    "M": "dates; subtract an origin and convert to a number, such as days",
    "m": "durations; convert them to a number, such as seconds",
    "V": "records; stack the numeric fields as columns",
    **dict.fromkeys(
        "UST", "text; convert it to numbers, or make it a text column of a dataframe X"
    ),
}


def cell(index: Any) -> str:
    """Name a cell from its index in an array of one or two dimensions."""
    return ", ".join(f"{axis} {int(i)}" for axis, i in zip(("row", "column"), index, strict=False))


def table(data: NDArray[Any], name: str, may_round: bool = False) -> Table:
    """Copy only what the core cannot read as it is. `may_round` is as for `column`."""
    if _is_readable(data):
        return Table(data)
    kind = data.dtype.kind
    if kind in REFUSED:
        missing = np.argwhere(np.isnat(data)) if kind in "Mm" else np.empty(0)
        where = f"NaT at {cell(missing[0])}, among " if len(missing) else ""
        raise TypeError(f"{name} holds {where}{REFUSED[kind]}")
    if kind == "f":
        floats = data.astype(np.float32 if data.itemsize <= 4 else np.float64)
        epsilon = np.full(data.shape[-1] if data.ndim == 2 else 1, np.finfo(data.dtype).eps, float)
        return Table(floats, epsilon=epsilon)
    if kind != "O":
        return Table(data.astype(data.dtype.newbyteorder("=")))
    floats = _objects_as_floats(data, name)
    if not (np.abs(floats) >= EXACT_IN_FLOAT64).any():
        return Table(floats)
    object_columns, float_columns = data.reshape(len(data), -1), floats.reshape(len(data), -1)
    parts: list[Part] = []
    for j in range(object_columns.shape[1]):
        label = name if data.ndim == 1 else f"{name} column {j}"
        parts.append(_large_numbers(object_columns[:, j], float_columns[:, j], label, may_round))
    return Table(Parts(parts, data.shape))


def column(data: NDArray[Any], name: str, may_round: bool = False) -> Column:
    """The same for one dimension.

    Integers too large for 64 bits become floats. Unless `may_round`, as for rows to predict, they
    are refused if that loses their differences.
    """
    if _is_readable(data):
        return Column(data)
    converted = table(data, name, may_round)
    if isinstance(converted.values, Parts):
        return cast(Column, converted.values.parts[0])
    epsilon = 0.0 if converted.epsilon is None else converted.epsilon[0]
    return Column(converted.values, epsilon=epsilon)


def _is_readable(data: NDArray[Any]) -> bool:
    return data.dtype in READ_IN_PLACE and data.flags.aligned


def _large_numbers(objects: NDArray[Any], floats: Floats, name: str, may_round: bool) -> Column:
    """Python numbers that may pass 2**53: as 64-bit integers if they fit, and else as floats."""
    finite = np.isfinite(floats)
    present, rounded = objects[finite], floats[finite]
    whole = [int(value) for value in present]
    if all(map(operator.eq, whole, present)) and not np.isinf(floats).any():
        for dtype in (np.int64, np.uint64):
            limits = np.iinfo(dtype)
            if all(limits.min <= value <= limits.max for value in whole):
                integers = np.zeros(len(floats), dtype)
                integers[finite] = whole
                return Column(integers, missing=~finite)
    if not may_round and _rounding_changes_gaps(whole, rounded):
        raise ValueError(
            f"{name} holds integers beyond 2**53 that float64 cannot tell apart; "
            "subtract an origin, such as the first value"
        )
    return Column(floats)


def _rounding_changes_gaps(integers: list[int], floats: Floats) -> bool:
    """Whether their floats merge two large integers, or move them too far from one another."""
    rounded_of = {
        exact: int(rounded)
        for exact, rounded in zip(integers, floats, strict=True)
        if abs(rounded) >= EXACT_IN_FLOAT64
    }
    if not rounded_of:
        return False
    if len(set(rounded_of.values())) < len(rounded_of):
        return True
    errors = [rounded - exact for exact, rounded in rounded_of.items()]
    return bool(max(errors) - min(errors) > _GAP_TOLERANCE * np.ptp(floats))


def _objects_as_floats(data: NDArray[Any], name: str) -> Floats:
    floats = np.empty(data.shape)
    for index, value in np.ndenumerate(data):
        if isinstance(value, str | bytes):
            raise TypeError(f"{name}, at {cell(index)}, holds {REFUSED['U']}")
        try:
            if isinstance(value, np.complexfloating | np.datetime64 | np.timedelta64):
                raise TypeError  # float() would accept these, and drop part of their meaning
            floats[index] = np.nan if value is None else float(value)
        except (TypeError, OverflowError):
            message = f"{name} has {value!r} at {cell(index)}, which is not a float64 number"
            raise TypeError(message) from None
    return floats
