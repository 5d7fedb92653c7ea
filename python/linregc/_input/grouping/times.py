"""The times of rows, and durations, as exact whole numbers."""

from __future__ import annotations

import datetime
import math
import re
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..containers import frames
from ..containers.views import Indices, Mask
from . import keys

# In each of NumPy's units that has a fixed length.
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3_600, "m": 60, "s": 1} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(["ms", "us", "ns", "ps", "fs", "as"], 1)
}
_UNIT_OF_WORD = {"d": "D", "h": "h", "min": "m", "s": "s"}
_MAX_TICKS = 2**64 - 1  # no two 64-bit times are further apart


class Times(NamedTuple):
    values: NDArray[Any]  # a copy: datetime64, timedelta64 or numbers. A null is NaT, NaN or 0.
    zone: str | None  # if they had one, and are now in UTC
    nulls: Mask | None


def read(columns: list[Any]) -> Times:
    """The argument `time`, from the columns that `keys.columns_of` found in it."""
    if len(columns) > 1:
        raise ValueError(f"time must be one column, not {len(columns)}; combine them into a date")
    nulls = keys.find_nulls(columns[0])
    values, zone = _in_order_of_type(keys.without(columns[0], nulls))
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise ValueError("time has an infinity; drop those rows, or give them a time")
    if values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] in ("Y", "M"):
        values = values.astype(f"{values.dtype.kind}8[D]")
    native = values.dtype.newbyteorder("=")
    if nulls is None:
        return Times(values.astype(native), zone, None)
    spread = np.zeros(len(nulls), native)
    if values.dtype.kind in "Mmf":
        spread[nulls] = "NaN" if values.dtype.kind == "f" else "NaT"
    spread[~nulls] = values
    return Times(spread, zone, nulls)


def ticks(values: NDArray[Any]) -> Indices:
    """Integers in the same order: for dates and times, counts of their unit.

    Floats and uint64 become ranks, so only their order means anything.
    """
    if values.dtype.kind in "Mm":
        return values.view(np.int64)
    if np.can_cast(values.dtype, np.int64):
        return values.astype(np.int64, copy=False)
    return keys.factorise(values, "time").codes


def is_duration(window: object) -> bool:
    return isinstance(window, str | datetime.timedelta | np.timedelta64)


def duration_in_ticks(window: Any, values: NDArray[Any] | None) -> int:
    """The fewest ticks by which a time must be earlier than t to lie outside (t - window, t]."""
    length = _seconds_in_text(window) if isinstance(window, str) else seconds(as_numpy(window))
    if length is None or length <= 0:
        raise ValueError(
            "window must be a number of rows or a positive duration: a timedelta, or a number and "
            f'd, h, min or s, such as "30d"; not {window!r}'
        )
    if values is None:
        raise ValueError(
            f"window is a duration, {window!r}, which needs each row's time; pass time="
        )
    seconds_per_tick = seconds(np.ones(1, values.dtype)[0]) if values.dtype.kind in "Mm" else None
    if seconds_per_tick is None:
        raise TypeError(
            f"window is a duration, {window!r}, but time holds plain numbers; "
            "convert them to dates or times, or give the window in rows"
        )
    return min(math.ceil(length / seconds_per_tick), _MAX_TICKS)


def _seconds_in_text(text: str) -> Fraction | None:
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(d|h|min|s)\s*", text, re.IGNORECASE)
    if found is None:
        return None
    number, word = found.groups()
    return Fraction(number) * _SECONDS[_UNIT_OF_WORD[word.lower()]]


def as_numpy(value: Any) -> Any:
    """A date, time or timedelta of Python or pandas as NumPy's, in UTC. Others stay as they are."""
    if not isinstance(value, datetime.date | datetime.timedelta):
        return value
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if isinstance(value, datetime.timedelta):
        is_whole = value.microseconds == 0  # the longest would overflow as microseconds
        whole = np.timedelta64(value // datetime.timedelta(seconds=1), "s")
        return whole if is_whole else np.timedelta64(value)
    if isinstance(value, datetime.datetime) and value.tzinfo is not None:
        value = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(value)


def seconds(value: Any) -> Fraction | None:
    """A timedelta64, or a datetime64 since 1970. None for NaT, or if its unit has no length."""
    if value.dtype.kind == "M":
        value = value.astype(np.promote_types(value.dtype, "M8[D]"))
    unit, count = np.datetime_data(value.dtype)
    if np.isnat(value) or unit not in _SECONDS:
        return None
    return Fraction(int(value.astype(np.int64)) * count) * _SECONDS[unit]


def _in_order_of_type(column: Any) -> tuple[NDArray[Any], str | None]:
    """As `_values`, but an ordered categorical gives ranks unless its values have its order."""
    if isinstance(column, np.ndarray):
        return _values(column)
    import narwhals.stable.v2 as nw

    if not nw.is_ordered_categorical(column):
        return _values(column)
    factor = keys.factorise(column, "time")
    with suppress(TypeError):  # as for text
        levels, zone = _values(factor.levels)
        if (levels[1:] > levels[:-1]).all():
            return levels[factor.codes], zone
    return factor.codes, None


def _values(column: Any) -> tuple[NDArray[Any], str | None]:
    """Of a column without nulls."""
    zone = getattr(column.dtype, "time_zone", None)
    if zone is not None:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    values = column if isinstance(column, np.ndarray) else frames.to_numpy(column)
    if values.dtype.kind in "Mmiuf":
        return values, zone
    factor = keys.factorise(values, "time")
    each = [getattr(level, "start_time", level) for level in factor.levels.tolist()]  # of a period
    distinct = np.array([as_numpy(level) for level in each])
    if distinct.dtype.kind not in "Mmiuf":
        raise TypeError(
            f"time must hold dates, times or numbers, not values such as {each[0]!r}; "
            "convert it with pandas.to_datetime, or make it an ordered categorical"
        )
    clock = getattr(each[0], "tzinfo", None) if each else None
    return distinct[factor.codes], zone or (None if clock is None else str(clock))
