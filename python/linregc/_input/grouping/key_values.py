"""The keys that a fit has found: as arrays, as columns of any library, and matched to new ones."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..containers import frames
from ..containers.views import Indices
from . import times


def as_array(levels: list[Any]) -> NDArray[Any]:
    """Keys as one array: of their values, or of tuples if they have several columns."""
    if len(levels) == 1:
        return _values(levels[0])
    return np.fromiter(zip(*map(as_objects, levels), strict=True), object, len(levels[0]))


def as_objects(levels: Any) -> list[Any]:
    if isinstance(levels, np.ndarray):
        return list(levels if levels.dtype.kind in "Mm" else levels.tolist())
    if hasattr(levels.dtype, "time_unit"):
        with suppress(ImportError):  # pandas' times keep nanoseconds, and compare as instants
            levels = _to_pandas(levels)
    return list(levels.to_list())


def in_library(levels: Any, backend: str) -> Any:
    """Levels as a native column for a frame of that backend."""
    if not isinstance(levels, np.ndarray):
        import narwhals.stable.v2 as nw

        if str(levels.implementation) == backend:
            return nw.maybe_reset_index(levels).to_native()
        with suppress(ImportError):  # they convert through pyarrow
            stored = str(getattr(levels.to_native(), "dtype", ""))
            if backend == "pyarrow" and stored.startswith(("period", "interval")):
                return levels.to_arrow()
            if levels.dtype in (nw.Categorical, nw.Enum, nw.Datetime, nw.Duration):
                if backend == "pandas":
                    return _to_pandas(levels)
                return levels.to_polars() if backend == "polars" else levels.to_arrow()
    values = _values(levels)
    if backend != "pandas" and values.dtype.kind in "Mm":
        return _in_arrow_units(values, "ms" if backend == "polars" else "s")
    if backend != "pandas" and values.dtype.kind == "O" and any(map(_has_nanoseconds, values)):
        series = sys.modules["pandas"].Series(values.tolist())  # only pandas reads them
        return in_library(frames.wrap(series, "groups"), backend)
    return values.tolist() if values.dtype.kind in "OT" else values


def _values(levels: Any) -> NDArray[Any]:
    if isinstance(levels, np.ndarray):
        return levels
    if getattr(levels.dtype, "time_zone", None) is None and not levels.dtype.is_nested():
        return frames.to_numpy(levels)
    return np.fromiter(as_objects(levels), object, len(levels))  # NumPy has no such type


def _in_arrow_units(times: NDArray[Any], coarsest: str) -> NDArray[Any]:
    """Times in a unit that Polars and Arrow have: days for dates, or at least the given one."""
    kind = times.dtype.kind
    is_date = kind == "M" and np.datetime_data(times.dtype)[0] in ("Y", "M", "W", "D")
    return times.astype(np.promote_types(times.dtype, f"{kind}8[{'D' if is_date else coarsest}]"))


def _has_nanoseconds(value: object) -> bool:
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def _to_pandas(series: Any) -> Any:
    """Arrow keeps a time zone only when it converts a whole table."""
    return series.to_frame().to_pandas().iloc[:, 0]


def positions(levels: list[Any], known: list[Any]) -> Indices:
    """Where each key is among the known ones, or -1. Both are as `keys.Keys.levels`."""
    position = {key: i for i, key in enumerate(_rows(known))}
    return np.array([position.get(key, -1) for key in _rows(levels)], np.int64)


def _rows(levels: list[Any]) -> list[tuple[Any, ...]]:
    columns = (map(_hashable, as_objects(column)) for column in levels)
    return list(zip(*columns, strict=True))


def _hashable(value: Any) -> Any:
    """Times are equal whatever their unit or zone, if both have a zone or neither has."""
    if isinstance(value, tuple | list):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return tuple(map(_hashable, value.values()))
    exact = times.as_numpy(value)
    if not isinstance(exact, np.datetime64 | np.timedelta64):
        return value
    length = times.seconds(exact)
    is_zoned = getattr(value, "tzinfo", None) is not None
    return value if length is None else (type(exact), is_zoned, length)
