"""Keys that say which rows belong together: clusters, times, units, and factors to absorb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..containers import columns, tables
from ..containers.columns import Level
from ..containers.views import Indices, Mask
from ..features import factors
from ..features.schema import Categorical
from ..training import TrainingData
from . import keys, times

_COMPARED_LEVELS = 1_000  # enough to show that a series is not the column it was computed from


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
        factors_found = [_factor_at(each, rows[j], f"factor{j}") for j, each in enumerate(columns)]
        return tuple(
            replace(factor, name=f"factor{j}") if _is_misnamed(factor, rows[j], data) else factor
            for j, factor in enumerate(factors_found)
        )
    return tuple(
        Categorical(name, tuple(levels[int(place)] for place in columns[j][rows[j]].tolist()))
        for j, (name, levels) in enumerate(data.absorbed_levels.items())
    )


def _is_misnamed(factor: Categorical, rows: Indices, data: TrainingData) -> bool:
    """Whether X has other keys under its name, as it has beside ``frame["firm"] // 10``."""
    if data.frame is None or data.frame.is_series or factor.name not in data.frame.names:
        return False
    [column] = keys.columns_of(data.frame.select([factor.name], "X", ""), "absorb")
    in_frame = _factor_at(column, rows[:_COMPARED_LEVELS], factor.name)
    return in_frame.levels != factor.levels[:_COMPARED_LEVELS]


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
