"""Finds a factor's levels in the rows that a fit uses, and the rows that have none of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable

import numpy as np

from ... import _linregc
from ..containers import tables
from ..containers.columns import Categories, Level
from ..containers.views import UNKNOWN, Column, Dummies, Indices, Table, table_of
from ..grouping import keys

Order = tuple[Level, ...] | None  # all the levels of a categorical type, in order; None for text


def count_levels(
    column: Categories, rows: int, weights: Table | None, skipped: Indices
) -> dict[Level, int]:
    """The rows of positive weight that each level has, if any, in the order of the levels."""
    counts = _linregc.count_codes(
        tables.skipping(table_of(column.codes, rows), skipped),
        len(column.levels),
        None if weights is None else tables.skipping(weights, skipped),
    )
    found: Counter[Level] = Counter()
    for level, count in zip(column.levels, counts.tolist(), strict=True):
        if count and level is not None:
            found[level] += count
    return found if column.is_ordered else {level: found[level] for level in in_order(found)}


def in_order(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Sorted, with any numbers before the text."""
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


def order_of(column: Categories) -> tuple[Level, ...]:
    """All its levels: in their type's order, or else sorted."""
    levels = tuple(dict.fromkeys(level for level in column.levels if level is not None))
    return levels if column.is_ordered else in_order(levels)


def ranked(column: Categories, rows: int) -> tuple[Indices, tuple[Level, ...]]:
    """Each row's place among the levels, which are in their order, or -1 for a null."""
    levels = order_of(column)
    place: dict[Level | None, int] = {level: j for j, level in enumerate(levels)}
    places = np.array([*(place.get(level, -1) for level in column.levels), -1], np.int64)
    return places[codes_of(column.codes, rows)], levels  # a null's code, -1, takes the last


def combination(columns: list[Categories], rows: int) -> Categories:
    """The factor whose levels are the tuples of theirs that occur. A lone factor stays as it is."""
    if len(columns) == 1:
        return columns[0]
    each = [ranked(column, rows) for column in columns]
    encoded = keys.encode([places for places, _ in each], "a combination")
    parts = [
        [None if place < 0 else levels[place] for place in found.tolist()]
        for found, (_, levels) in zip(encoded.levels, each, strict=True)
    ]
    tuples = [None if None in level else level for level in zip(*parts, strict=True)]
    return Categories(Column(encoded.codes), list(tuples), is_ordered=True)


def rows_without_level(
    column: Categories, rows: int, known: Container[Level] | None = None
) -> Indices:
    """The rows that hold a null, or a level other than the known ones."""
    is_known = [level is not None and (known is None or level in known) for level in column.levels]
    # The core reports a row as missing if its level is UNKNOWN.
    probe = Dummies(column.codes, np.where(is_known, 0, UNKNOWN).astype(np.int64), 1)
    return _linregc.missing_rows([table_of(probe, rows)])


def level_at(column: Categories, rows: int, row: int) -> Level | None:
    code = codes_of(column.codes, rows)[row]
    return column.levels[code] if code >= 0 else None


def codes_of(codes: Column, rows: int) -> Indices:
    """As an array, in which a null is -1."""
    found: Indices = np.fmax(tables.dense(table_of(codes, rows)), -1.0).astype(np.int64)
    return found


def joined_order(first: Order, second: Order) -> Order:
    """That of two chunks: sorted if both are, and otherwise the longer and then what it lacks."""
    if first is None or second is None or first == second:
        return first or second
    if all(order == in_order(order) for order in (first, second)):
        return in_order({*first, *second})
    longer, shorter = (second, first) if len(second) > len(first) else (first, second)
    return tuple(dict.fromkeys(longer + shorter))
