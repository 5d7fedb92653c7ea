"""The average prediction, as one raw column takes each of some values in every row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._input.containers import columns, frames, tables
from ..._input.containers.views import Floats
from ..._input.features import factors
from ..._input.formulas import values
from ..._input.formulas.tree import Constant
from . import averages, roles
from .averages import Predictions
from .rows import Rows

_GRID_POINTS = 50


class Curves(NamedTuple):
    """The arrays have a row for each point, and a column for each target or class."""

    groups: list[Any]  # each point's level of `by`
    at: list[Any]
    predictions: Floats
    errors: Floats | None


def curves(fit: Any, rows: Rows, column: str, by: str | None, at: Any, drops: bool) -> Curves:
    if column not in (used := rows.inputs.columns or ()):
        raise ValueError(f'the model does not use "{column}"; it uses {frames.quoted(used)}')
    if by == column:
        raise ValueError(f'by must be another column than "{column}"')
    Predictions(fit, rows)  # refuses a bad row by its own number, before the rows are grouped
    points = _grid(rows, column) if at is None else _listed(at)
    groups, found = [], []
    for level, members in [(None, rows)] if by is None else _groups(rows, by, drops):
        for value in points:
            groups.append(level)
            try:
                found.append(Predictions(fit, members.with_value(column, value)).average())
            except (TypeError, ValueError) as error:
                raise ValueError(f'cannot set "{column}" to {value!r}: {error}') from error
    has_errors = averages.has_errors(fit, of_slopes=False)
    return Curves(
        groups,
        points * (len(found) // len(points)),
        np.array([each.values for each in found]),
        averages.standard_errors(fit, found) if has_errors else None,
    )


def _listed(at: Any) -> list[Any]:
    points = [at] if np.ndim(at) == 0 else list(at.to_pylist() if hasattr(at, "to_pylist") else at)
    if not points:
        raise ValueError("at has no values")
    return [each.item() if isinstance(each, np.number | np.str_ | np.bool_) else each for each in points]


def _grid(rows: Rows, name: str) -> list[Any]:
    """Its levels, the whole numbers of a short range, or points spread evenly over its range."""
    if (coding := roles.levels_of(rows, name)) is not None:
        return list(coding[0])
    value = values.of_column(rows.columns[name], name)
    known = value.data if value.nulls is None else value.data[~value.nulls]
    low, high = known.min(), known.max()
    kind = known.dtype.kind
    if kind == "f":
        return list(dict.fromkeys(np.linspace(low, high, _GRID_POINTS).tolist()))
    # Integers and times stay in their own type, for a formula such as C(age // 10).
    first, last = (int(each.astype(np.int64) if kind in "Mm" else each) for each in (low, high))
    steps = _GRID_POINTS - 1
    whole = list(dict.fromkeys(first + (last - first) * k // steps for k in range(_GRID_POINTS)))
    if kind not in "Mm":
        return whole
    times = np.array(whole).astype(known.dtype)
    return [values.as_object(Constant(time, value.zone)) for time in times]


def _groups(rows: Rows, by: str, drops: bool) -> Iterator[tuple[Any, Rows]]:
    places, levels = factors.ranked(columns.categories(rows.columns[by]), rows.count)
    if not drops and places.min() < 0:
        raise ValueError(f'"{by}" has a null at row {places.argmin()}; {tables.DROP_OR_FILL}')
    if len(levels) > max(_GRID_POINTS, rows.count // 10) and roles.holds_numbers(rows.columns[by]):
        raise ValueError(f'by needs groups, but "{by}" has {len(levels):,} values; bin it first')
    if places.max() < 0:
        raise ValueError(f'"{by}" has only nulls')
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(len(levels) + 1))
    for level, start, end in zip(levels, starts, starts[1:], strict=False):
        if end > start:
            yield level, rows.taking(order[start:end])
