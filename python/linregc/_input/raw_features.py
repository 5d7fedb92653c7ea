"""X as it was read, before the rows to use are known, and the way from there to its features."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import NamedTuple

from .containers import columns, frames, tables
from .containers.columns import Categories, Level
from .containers.views import Column, Indices, Parts, Table
from .features import factors, text
from .features.schema import Categorical, Numeric, Term

_CHUNK_FEW_ROWS = 2_500  # in fewer rows of a chunk, a real factor can look like an identifier


class RawFeatures(NamedTuple):
    """`numbers` holds all the columns but the factors."""

    numbers: Table
    sources: Mapping[
        str, Column | Categories
    ] = {}  # each column by name; empty if X is one block of numbers
    kinds: Mapping[str, columns.Kind] = {}  # of the factors among them

    @property
    def factors(self) -> dict[str, Categories]:
        return {name: each for name, each in self.sources.items() if isinstance(each, Categories)}

    def rows_with_null_levels(self) -> list[Indices]:
        rows = self.numbers.rows
        return [factors.rows_without_level(each, rows) for each in self.factors.values()]

    def terms(
        self, weights: Table | None, skipped: Indices, drops_missing: bool, is_chunk: bool
    ) -> tuple[Term, ...]:
        """A term for each column. A factor keeps every level that the rows used have."""
        counts = {
            name: _count_levels(name, each, self.numbers.rows, weights, skipped, drops_missing)
            for name, each in self.factors.items()
        }
        for name, rows_of_level in counts.items():
            if not rows_of_level and not is_chunk:
                raise ValueError("X has no rows of positive weight")
            if self.kinds[name] == "text":
                text.require_factor(name, rows_of_level)
                few_rows = _CHUNK_FEW_ROWS if is_chunk else text.FEW_ROWS
                text.require_repeats(
                    name, len(rows_of_level), sum(rows_of_level.values()), few_rows
                )
        return tuple(
            (Categorical(name, tuple(counts[name])) if name in counts else Numeric((name,)),)
            for name in self.sources
        )

    def orders(self) -> dict[str, tuple[Level, ...] | None]:
        """For each factor, all the levels of its type in their order; None for text."""
        return {
            name: None if self.kinds[name] == "text" else factors.order_of(each)
            for name, each in self.factors.items()
        }


def of_frame(
    frame: frames.Frame, taken: Container[str], as_factors: Container[str] = ()
) -> RawFeatures:
    """The columns that no other argument has `taken`."""
    sources: dict[str, Column | Categories] = {}
    numbers: dict[str, Column] = {}
    kinds: dict[str, columns.Kind] = {}
    wanted = [name for name in frame.data_names if name not in taken]
    for name, column in frame.columns(wanted, "X").items():
        kind: columns.Kind = "categories" if name in as_factors else columns.kind_of(column)
        if kind == "numbers":
            place = "X" if frame.is_series else f'X column "{name}"'
            sources[name] = numbers[name] = columns.numbers(column, place)
        else:
            label = "x" if frame.is_series and not name else name
            sources[label], kinds[label] = columns.categories(column), kind
    is_unnamed = frame.is_series and frame.names == ("",)
    parts = Parts([*numbers.values()], (frame.rows, len(numbers)))
    return RawFeatures(Table(parts, None if is_unnamed else tuple(numbers)), sources, kinds)


def _count_levels(
    name: str,
    column: Categories,
    rows: int,
    weights: Table | None,
    skipped: Indices,
    drops_missing: bool,
) -> dict[Level, int]:
    """As `factors.count_levels`, but a null in a row that counts is an error."""
    counts = factors.count_levels(column, rows, weights, skipped)
    if not drops_missing and sum(counts.values()) < rows:
        nulls = factors.rows_without_level(column, rows)
        if weights is not None and weights.cols == 1:
            nulls = nulls[tables.dense(weights).ravel()[nulls] > 0]
        if len(nulls):
            raise ValueError(
                f'X has a null at row {nulls[0]}, column "{name}"; {tables.DROP_OR_FILL}'
            )
    return counts
