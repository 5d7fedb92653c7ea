"""What a node evaluates to, and the ways between that and other libraries' columns.

Integers, booleans and times keep their own types, with their nulls in a mask beside them.
"""

from __future__ import annotations

import datetime
import math
import sys
from typing import Any, NamedTuple

import numpy as np

from ..containers import columns
from ..containers.views import Mask
from ..features import factors
from .tree import Constant

_INT64 = np.iinfo(np.int64)
_FLOAT64 = type(np.dtype(np.float64))


class Value(NamedTuple):
    """`data` is a NumPy scalar, or has the shape (rows,) or (columns, rows).

    It holds booleans, 64-bit numbers, times, durations or text. Under a null it may hold anything.
    """

    data: Any
    nulls: Any = None  # a mask that broadcasts against `data`, or None if there are none
    zone: Any = None  # of times, which are then in UTC
    order: tuple[Any, ...] | None = None  # all the levels, if they have an order of their own
    fields: tuple[str, ...] | None = None  # the names of the columns


NULL = Value(np.float64("nan"), np.True_)


def pandas() -> Any:
    import pandas  # formulaic needs it too

    return pandas


def is_text(data: Any) -> bool:
    return bool(data.dtype.kind in "OU")


def missing(value: Value) -> Any:
    """The mask of its nulls, and of the NaNs that arithmetic has made."""
    kind = value.data.dtype.kind
    found = value.data != value.data if kind in "fMm" else np.zeros(value.data.shape, bool)
    return found if value.nulls is None else found | value.nulls


def missing_rows(value: Value) -> Mask:
    found = missing(value)
    rows: Mask = found if found.ndim == 1 else found.any(axis=0)
    return rows


def constant(given: Any) -> Constant:
    """One of the caller's objects, in plain types if it has a plain meaning."""
    if isinstance(given, datetime.date | datetime.timedelta):
        return _time_constant(given)
    if isinstance(given, np.ndarray) and given.ndim == 0:
        return constant(given[()])
    if isinstance(given, np.datetime64 | np.timedelta64):
        return Constant(None if np.isnat(given) else given)
    if isinstance(given, np.generic):
        given = given.item()
    if isinstance(given, float) and math.isnan(given):
        return Constant(None)
    is_listed = isinstance(given, list | tuple | range | set | frozenset)
    if is_listed or getattr(given, "ndim", None) == 1:
        items = [constant(item) for item in given]
        if all(item.zone is None for item in items):
            return Constant(tuple(item.value for item in items))
    return Constant(given)


def _time_constant(given: datetime.date | datetime.timedelta) -> Constant:
    if given is pandas().NaT:
        return Constant(None)
    if isinstance(given, datetime.timedelta):
        return Constant(pandas().Timedelta(given).to_timedelta64())
    time = pandas().Timestamp(given)
    return Constant(time.to_datetime64(), _zone(time.tzinfo))


def is_scalar(node: Constant) -> bool:
    return isinstance(node.value, str | int | float | np.datetime64 | np.timedelta64 | None)


def of_constant(node: Constant) -> Value:
    value = node.value
    if value is None:
        return NULL
    if not is_scalar(node):
        raise TypeError(f"a {type(value).__name__} stands where one number or text is needed")
    if type(value) is int and not _INT64.min <= value <= _INT64.max:
        return Value(np.uint64(value) if 0 <= value < 2**64 else np.float64(value))
    return Value(np.int64(value) if type(value) is int else np.array(value)[()], zone=node.zone)


def as_constant(value: Value) -> Constant:
    """The reverse, for a value that has no rows."""
    return Constant(None) if missing(value) else Constant(constant(value.data).value, value.zone)


def as_object(node: Constant) -> Any:
    """As the caller's code expects it."""
    if isinstance(node.value, np.timedelta64):
        return pandas().Timedelta(node.value)
    if isinstance(node.value, np.datetime64):
        time = pandas().Timestamp(node.value)
        return time if node.zone is None else time.tz_localize("UTC").tz_convert(node.zone)
    return np.nan if node.value is None else node.value


def of_column(column: Any, name: str) -> Value:
    """A column of NumPy, pandas, Polars or Arrow."""
    if type(column) is np.ndarray and column.dtype.kind in "fiub":
        return _numbers(column)
    if columns.kind_of(column) != "numbers":
        return _levels(columns.categories(column), len(column))
    library, column = columns.unwrapped(column)
    read = {"polars": _of_polars, "pyarrow": _of_arrow, "pandas": _of_pandas}[library]
    if (value := read(column)) is not None:
        return value
    found = columns.numbers(column, f'X column "{name}"')  # decimals and Python objects
    if not isinstance(found.values, np.ndarray):
        return _numbers(np.asarray(column))
    return _numbers(found.values, found.missing)


def _numbers(data: Any, nulls: Mask | None = None) -> Value:
    """In 64 bits, so that no result depends on how narrowly they were stored."""
    kind = data.dtype.kind
    if kind == "f":
        data = data.astype(np.float64, copy=False)
        nulls = np.isnan(data) if nulls is None else nulls | np.isnan(data)
    elif kind == "i" or (kind == "u" and data.max(initial=0) <= _INT64.max):
        data = data.astype(np.int64, copy=False)
    return Value(data, nulls if nulls is not None and nulls.any() else None)


def _levels(column: columns.Categories, rows: int) -> Value:
    if all(level is None for level in column.levels):  # nulls alone may be of any type
        return _numbers(np.full(rows, np.nan))
    codes = factors.codes_of(column.codes, rows)
    levels = np.array([*column.levels, None], object)
    nulls = np.array([level is None for level in levels])[codes]
    return Value(levels[codes], nulls if nulls.any() else None)


def _times(data: Any, zone: Any = None) -> Value:
    if np.datetime_data(data.dtype)[0] == "D":  # pandas has no unit as long as a day
        data = data.astype("datetime64[s]")
    nulls = np.isnat(data)
    return Value(data, nulls if nulls.any() else None, zone)


def _zone(tzinfo: Any) -> Any:
    """Its name, or else the object itself."""
    if isinstance(tzinfo, datetime.timezone):
        return str(datetime.timezone(tzinfo.utcoffset(None)))
    return getattr(tzinfo, "key", None) or getattr(tzinfo, "zone", None) or tzinfo


def _of_pandas(column: Any) -> Value | None:
    if zone := getattr(column.dtype, "tz", None):
        return _times(np.asarray(column.tz_convert(None)), _zone(zone))
    if column.dtype.kind in "Mm":
        return _times(np.asarray(column))
    if column.dtype.kind == "O":
        holds = pandas().api.types.infer_dtype(column)
        if holds == "boolean":
            return _of_pandas(pandas().array(column, "boolean"))
        if holds in ("date", "datetime"):
            return _of_pandas(pandas().to_datetime(column).array)
    if hasattr(column, "_mask"):
        return _numbers(column._data, column._mask)
    return None


def _of_polars(column: Any) -> Value | None:
    pl, dtype = sys.modules["polars"], column.dtype
    if isinstance(dtype, (pl.Datetime, pl.Date, pl.Duration)):
        return _times(column.to_numpy(), getattr(dtype, "time_zone", None))
    if dtype.is_float():
        return _numbers(column.to_numpy())
    if dtype != pl.Boolean and (not dtype.is_integer() or "128" in str(dtype)):
        return None
    if not column.null_count():
        return _numbers(column.to_numpy())
    return _numbers(column.fill_null(strategy="zero").to_numpy(), column.is_null().to_numpy())


def _of_arrow(column: Any) -> Value | None:
    pa, dtype = sys.modules["pyarrow"], column.type
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype) or pa.types.is_duration(dtype):
        return _times(column.to_numpy(), getattr(dtype, "tz", None))
    if pa.types.is_floating(dtype):
        return _numbers(column.to_numpy())
    if not (pa.types.is_integer(dtype) or pa.types.is_boolean(dtype)):
        return None
    if not column.null_count:
        return _numbers(column.to_numpy())
    filled = column.fill_null(pa.scalar(0).cast(dtype))
    return _numbers(filled.to_numpy(), column.is_null().to_numpy())


def of_result(result: Any, name: str) -> Value:
    """What the caller's code returned: a column, or several side by side."""
    if type(result) is pandas().Series and type(result.dtype) is _FLOAT64:
        return _numbers(result.to_numpy())  # the usual case, less the slow questions below
    fields = getattr(result, "columns", None)
    if isinstance(result, dict):
        fields, result = list(result), np.column_stack(list(result.values()))
    if getattr(result, "ndim", 1) == 2:
        names = tuple(map(str, range(result.shape[1]) if fields is None else fields))
        return Value(np.array(np.asarray(result, np.float64).T, order="C"), fields=names)
    is_series = isinstance(result, pandas().Series | pandas().Index)
    column = result.array if is_series else result
    if isinstance(column, pandas().Categorical):
        levels = columns.categories(column)
        return _levels(levels, len(column))._replace(order=tuple(levels.levels))
    if not hasattr(column, "isna") or isinstance(column, pandas().arrays.NumpyExtensionArray):
        column = np.atleast_1d(np.asarray(column))
    if column.dtype.kind == "O" and _are_labels(column):
        return _levels(columns.categories(column), len(column))
    return of_column(column, name)


def _are_labels(column: Any) -> bool:
    """Whether these objects can only be levels, as intervals and periods can."""
    holds = pandas().api.types.infer_dtype(column)
    return holds in ("mixed", "mixed-integer", "period", "interval", "time", "date")


def as_column(value: Value) -> Any:
    """One column, as an array of NumPy or pandas that holds its nulls itself."""
    data, nulls = value.data, value.nulls
    if is_text(data):
        data = data.astype(object, copy=False)
    if nulls is not None and data.dtype.kind in "iub":
        arrays = pandas().arrays
        kind = arrays.BooleanArray if data.dtype.kind == "b" else arrays.IntegerArray
        return kind(data, np.broadcast_to(nulls, data.shape).copy())
    if nulls is not None:
        data = np.where(nulls, np.array(None).astype(data.dtype), data)
    if value.order is not None:
        return pandas().Categorical(data, value.order)
    if value.zone is not None:
        return pandas().DatetimeIndex(data, tz="UTC").tz_convert(value.zone).array
    return data


def rows_of(value: Value, chosen: Any) -> Value:
    """Some of its rows, by a mask or by their positions. A constant stays as it is."""
    if value.data.ndim == 0:
        return value
    nulls = None
    if value.nulls is not None:
        nulls = np.broadcast_to(value.nulls, value.data.shape)[..., chosen]
    has_nulls = nulls is not None and nulls.any()
    return value._replace(data=value.data[..., chosen], nulls=nulls if has_nulls else None)
