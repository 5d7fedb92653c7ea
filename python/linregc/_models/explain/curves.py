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
_MOST_NUMBERS_AS_GROUPS = 12  # as many as there are months


class Curves(NamedTuple):
    """The arrays have a row for each point, and a column for each target or class."""

    groups: list[Any]  # each point's level of `by`
    at: list[Any]
    predictions: Floats
    errors: Floats | None


def curves(
    fit: Any, rows: Rows, column: str, by: str | None, at: Any, drops: bool, own_ranges: bool
) -> Curves:
    """With `own_ranges`, a curve's default grid goes only as far as its own group's rows."""
    if column not in (used := rows.inputs.columns or ()):
        raise ValueError(f'the model does not use "{column}"; it uses {frames.quoted(used)}')
    if by == column:
        raise ValueError(f'by must be another column than "{column}"')
    Predictions(fit, rows)  # refuses a bad row by its own number, before the rows are grouped
    shared = _grid(rows, column) if at is None else _listed(at)
    has_own_grids = own_ranges and at is None and roles.levels_of(rows, column) is None
    groups, points, found = [], [], []
    for level, averaged, members in _each_curve(rows, by, drops):
        for value in _grid(members, column) if has_own_grids else shared:
            groups.append(level)
            points.append(value)
            try:
                found.append(Predictions(fit, averaged.with_value(column, value)).average())
            except (TypeError, ValueError) as error:
                raise ValueError(f'cannot set "{column}" to {value!r}: {error}') from error
    has_errors = averages.has_errors(fit, of_slopes=False)
    errors = averages.standard_errors(fit, found) if has_errors else None
    return Curves(groups, points, np.array([each.values for each in found]), errors)


def _each_curve(rows: Rows, by: str | None, drops: bool) -> Iterator[tuple[Any, Rows, Rows]]:
    """Its level, the rows that it averages over, and the rows that have that level.

    A column of the model is set in every row, so that the curves differ by nothing else.
    """
    if by is None:
        yield None, rows, rows
        return
    is_in_model = by in (rows.inputs.columns or ())
    if roles.levels_of(rows, by) is None and roles.holds_numbers(rows.columns[by]):
        numbers = _known(rows, by).data
        if len(np.unique(numbers)) > _MOST_NUMBERS_AS_GROUPS:
            if not is_in_model:
                raise ValueError(f'by needs groups, but "{by}" has many values; bin it first')
            typical = np.quantile(numbers, [0.1, 0.5, 0.9], method="inverted_cdf")
            for value in dict.fromkeys(typical.tolist()):
                yield value, rows.with_value(by, value), rows
            return
    for level, members in _groups(rows, by, drops):
        yield level, rows.with_value(by, level) if is_in_model else members, members


def _known(rows: Rows, name: str) -> values.Value:
    value = values.of_column(rows.columns[name], name)
    return value if value.nulls is None else values.rows_of(value, ~value.nulls)


def _listed(at: Any) -> list[Any]:
    points = [at] if np.ndim(at) == 0 else list(at.to_pylist() if hasattr(at, "to_pylist") else at)
    if not points:
        raise ValueError("at has no values")
    return [
        each.item() if isinstance(each, np.number | np.str_ | np.bool_) else each for each in points
    ]


def _grid(rows: Rows, name: str) -> list[Any]:
    """Its levels, the whole numbers of a short range, or points spread evenly over its range."""
    if (coding := roles.levels_of(rows, name)) is not None:
        return list(coding[0])
    value = _known(rows, name)
    known = value.data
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
    if places.max() < 0:
        raise ValueError(f'"{by}" has only nulls')
    order = np.argsort(places, kind="stable")
    starts = np.searchsorted(places[order], np.arange(len(levels) + 1))
    for level, start, end in zip(levels, starts, starts[1:], strict=False):
        if end > start:
            yield level, rows.taking(order[start:end])
