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
_MONTHS = {"mo": 1, "y": 12}
_SECONDS_IN_MONTH = 2_629_746  # on average, in a year of 365.2425 days
_SECONDS_IN_WORD = {"w": 604_800, "d": 86_400, "h": 3_600, "min": 60, "s": 1} | {
    word: months * _SECONDS_IN_MONTH for word, months in _MONTHS.items()
}
_MAX_MONTHS = 10**12  # whose seconds fit in 64 bits
_SIGN_BIT = np.uint64(2**63)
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
    return min(math.ceil(_in_ticks("window", window, values)), _MAX_TICKS)


def halflife_in_ticks(halflife: Any, values: NDArray[Any] | None) -> float:
    """A month or a year has its average length."""
    return float(_in_ticks("halflife", halflife, values))


def calendar_window(
    window: Any, values: NDArray[Any] | None, zone: str | None
) -> tuple[int, Indices | None]:
    """A duration in ticks and, for months and years, the last tick before each row's window.

    That is the same time of day on the same day of the month, or on the last of a shorter month.
    """
    duration = duration_in_ticks(window, values)
    number, word = _number_and_word(window) if isinstance(window, str) else (0, "")
    if word not in _MONTHS or values is None:
        return duration, None
    months = number * _MONTHS[word]
    if months != int(months):
        raise ValueError(f"window must be a whole number of months, not {window!r}; or use days")
    if values.dtype.kind != "M":
        raise TypeError(
            f"window follows the calendar, {window!r}, but time holds timedeltas; "
            "convert them to dates, or give the window in days"
        )
    is_known = ~np.isnat(values)
    distinct, places = np.unique(values[is_known], return_inverse=True)
    # Whole seconds have the range for any calendar, where nanoseconds would overflow.
    instants = distinct.astype("M8[s]")
    local = instants if zone is None else _on_clock(instants, zone)
    earlier = _months_earlier(local, min(int(months), _MAX_MONTHS))
    lengths = instants - (earlier if zone is None else _from_clock(earlier, zone))
    kinds, kind_of = np.unique(lengths, return_inverse=True)
    in_ticks = np.array([duration_in_ticks(each, values) for each in kinds], np.uint64)[kind_of]
    # As unsigned numbers, counted from the earliest tick, they cannot wrap around.
    since_earliest = ticks(distinct).view(np.uint64) ^ _SIGN_BIT
    bounds = (since_earliest - np.minimum(in_ticks, since_earliest)) ^ _SIGN_BIT
    after = np.zeros(len(values), np.int64)
    after[is_known] = bounds.view(np.int64)[places]
    return _MAX_TICKS, after


def _months_earlier(clock: NDArray[Any], months: int) -> NDArray[Any]:
    day, month = clock.astype("M8[D]"), clock.astype("M8[M]")
    target = month - np.timedelta64(months, "M")
    last_day = (target + np.timedelta64(1, "M")) - np.timedelta64(1, "D")
    earlier: NDArray[Any] = np.minimum(target + (day - month), last_day) + (clock - day)
    return earlier


def _zone_named(name: str) -> datetime.tzinfo | None:
    with suppress(ValueError):
        return datetime.datetime.strptime(name.removeprefix("UTC") or "Z", "%z").tzinfo
    import zoneinfo  # which takes a millisecond, and few fits need

    try:
        return zoneinfo.ZoneInfo(name)
    except (ValueError, zoneinfo.ZoneInfoNotFoundError):
        raise ValueError(
            f"a window of months needs the calendar of the time zone {name!r}, which is unknown; "
            'convert time to a zone such as "Europe/Paris"'
        ) from None


def _on_clock(instants: NDArray[Any], zone: str) -> NDArray[Any]:
    clock = _zone_named(zone)
    in_utc = (each.replace(tzinfo=datetime.timezone.utc) for each in instants.tolist())
    offsets = np.array([each.astimezone(clock).utcoffset() for each in in_utc], "m8[s]")
    local: NDArray[Any] = instants + offsets
    return local


def _from_clock(local: NDArray[Any], zone: str) -> NDArray[Any]:
    """A time that a change of the clocks skips or repeats is read as before the change."""
    clock = _zone_named(zone)
    in_range = np.maximum(local, np.datetime64(datetime.datetime.min, "s")).tolist()
    offsets = np.array([each.replace(tzinfo=clock).utcoffset() for each in in_range], "m8[s]")
    instants: NDArray[Any] = local - offsets
    return instants


def _in_ticks(name: str, duration: Any, values: NDArray[Any] | None) -> Fraction:
    if isinstance(duration, str):
        number, word = _number_and_word(duration)
        length: Fraction | None = number * _SECONDS_IN_WORD[word]
    else:
        length = seconds(as_numpy(duration))
    if length is None or length <= 0:
        raise ValueError(
            f"{name} must be a number of rows or a positive duration: a timedelta, or a number and "
            f'y, mo, w, d, h, min or s, such as "30d"; not {duration!r}'
        )
    if values is None:
        raise ValueError(
            f"{name} is a duration, {duration!r}, which needs each row's time; pass time="
        )
    seconds_per_tick = seconds(np.ones(1, values.dtype)[0]) if values.dtype.kind in "Mm" else None
    if seconds_per_tick is None:
        raise TypeError(
            f"{name} is a duration, {duration!r}, but time holds plain numbers; "
            f"convert them to dates or times, or give the {name} in rows"
        )
    return length / seconds_per_tick


def _number_and_word(text: str) -> tuple[Fraction, str]:
    """Text that is no duration has no length."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*", text.lower())
    if found is None or found[2] not in _SECONDS_IN_WORD:
        return Fraction(0), "s"
    return Fraction(found[1]), found[2]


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
