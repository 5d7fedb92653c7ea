"""Keys that say which rows belong together: clusters, times, units, and factors to absorb."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..containers import columns, tables
from ..containers.columns import Level
from ..containers.views import Indices, Mask
from ..features import factors
from ..features.schema import Categorical
from ..training import TrainingData
from . import keys, times


def key_codes(data: TrainingData, name: str) -> list[Indices]:
    """Each column of that argument, as integers that are equal where its keys are."""
    return [_codes(column, name, data) for column in data.keys[name]]


def combined_codes(data: TrainingData, name: str) -> Indices:
    """The same for the combinations of its columns."""
    codes = key_codes(data, name)
    return codes[0] if len(codes) == 1 else keys.encode(codes, name).codes


def time_codes(data: TrainingData) -> Indices:
    """The argument `time`, as integers in the same order."""
    tables.require_same_rows(data.features.rows, time=len(data.keys["time"][0]))
    values, _, nulls = times.read(data.keys["time"])
    if nulls is not None:
        _require_unused(nulls, "time", data)
    return np.ascontiguousarray(times.ticks(values))


def _codes(column: Any, name: str, data: TrainingData) -> Indices:
    tables.require_same_rows(data.features.rows, **{name: len(column)})
    codes = keys.plain_integers([column])
    if codes is None:
        factor = keys.factorise_keys(column, name)
        if factor.nulls is not None:
            _require_unused(factor.nulls, name, data)
        codes = factor.codes
    return np.ascontiguousarray(codes, np.int64)


def _require_unused(nulls: Mask, name: str, data: TrainingData) -> None:
    """A key may be null only in a row that is dropped, or has no weight."""
    used_nulls = nulls.copy()
    if data.features.skipped is not None:
        used_nulls[data.features.skipped] = False
    if data.weights is not None and data.weights.rows == len(nulls):
        used_nulls &= tables.dense(data.weights._replace(skipped=None)).ravel() != 0
    if used_nulls.any():
        raise keys.null_error(name, used_nulls)


def absorbed_at(data: TrainingData, rows: Sequence[Indices]) -> tuple[Categorical, ...]:
    """The absorbed factors, given for each a row that has each of its levels."""
    columns = data.keys["absorb"]
    if data.absorbed_levels is None:
        return tuple(_factor_at(each, rows[j], f"factor{j}") for j, each in enumerate(columns))
    return tuple(
        Categorical(name, tuple(levels[int(place)] for place in columns[j][rows[j]].tolist()))
        for j, (name, levels) in enumerate(data.absorbed_levels.items())
    )


def _factor_at(column: Any, rows: Indices, default_name: str) -> Categorical:
    """The factor whose levels are the keys in these rows."""
    name = getattr(column, "name", None)
    integers = keys.plain_integers([column])
    levels: list[Level | None]
    if integers is not None:
        levels = integers[rows].tolist()
    else:
        found = columns.categories(keys.native_column(column[rows]))
        levels = [found.levels[code] for code in factors.codes_of(found.codes, len(rows)).tolist()]
    known: Any = tuple(levels)  # a row that was fitted has no null
    return Categorical(default_name if name in (None, "") else str(name), known)
