"""Finds new keys among those of a fit, whichever library and type holds each."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import keys, times
from .views import Indices


def positions(levels: list[Any], known: list[Any]) -> Indices:
    """Where each key is among the known ones, or -1. Both are as `keys.Keys.levels`."""
    position = {key: i for i, key in enumerate(_rows(known))}
    return np.array([position.get(key, -1) for key in _rows(levels)], np.int64)


def _rows(levels: list[Any]) -> list[tuple[Any, ...]]:
    columns = (map(_hashable, keys.as_objects(column)) for column in levels)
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
