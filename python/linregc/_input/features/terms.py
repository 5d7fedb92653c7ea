"""The sources of features, which are numbers and factors, and the terms that multiply them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from ..containers.columns import Categories, Level
from ..containers.views import BASE, UNKNOWN, Column, Dummies, Indices
from . import crossing

_Item = TypeVar("_Item")
Sources = Mapping[str, Column | Categories]  # the columns of a frame, as they were read


@dataclass(frozen=True)
class Numeric:
    """Columns of numbers, each of which gives a feature."""

    names: tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names

    @property
    def width(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Categorical:
    """A factor. Each level gives a feature, but for the one at the position `base`."""

    name: str
    levels: tuple[Level, ...]
    base: int | None = None

    @property
    def kept(self) -> tuple[Level, ...]:
        """The levels that give features."""
        if self.base is None:
            return self.levels
        return self.levels[: self.base] + self.levels[self.base + 1 :]

    @property
    def width(self) -> int:
        return len(self.levels) if self.base is None else len(self.levels) - 1

    @property
    def labels(self) -> tuple[str, ...]:
        contrast = "" if self.base is None else "T."
        return tuple(f"{self.name}[{contrast}{level}]" for level in self.kept)

    @cached_property
    def _dummy_of_level(self) -> dict[Level | None, int]:
        dummies: dict[Level | None, int] = dict.fromkeys(self.levels, BASE)
        return dummies | {level: j for j, level in enumerate(self.kept)}

    def __contains__(self, level: object) -> bool:
        return level in self._dummy_of_level

    def dummies(self, column: Categories) -> Dummies:
        dummy_of_code = [self._dummy_of_level.get(level, UNKNOWN) for level in column.levels]
        return Dummies(column.codes, np.array(dummy_of_code, np.int64), self.width)

    def dummies_in(self, sources: Mapping[str, Any], rows: int) -> Dummies:
        return self.dummies(sources[self.name])


@dataclass(frozen=True)
class Cells:
    """An interaction of large factors, with a feature only for each cell that is `occupied`.

    The cells are the products of the factors' features, and are numbered with the first fastest.
    """

    factors: tuple[Categorical, ...]
    occupied: tuple[int, ...]  # ascending

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @property
    def width(self) -> int:
        return len(self.occupied)

    @property
    def labels(self) -> tuple[str, ...]:
        widths = [factor.width for factor in self.factors]
        dummies_by_factor = np.unravel_index(self._occupied, widths, order="F")
        labels_by_factor = [
            np.array(factor.labels, object)[dummies]
            for factor, dummies in zip(self.factors, dummies_by_factor, strict=True)
        ]
        return tuple(map(":".join, zip(*labels_by_factor, strict=True)))

    @cached_property
    def _occupied(self) -> Indices:
        return np.array(self.occupied, np.int64)

    def dummies_in(self, sources: Mapping[str, Any], rows: int) -> Dummies:
        """A cell that no training row occupied has no dummy, as if its coefficient were 0."""
        cells = crossing.cell_of_row(
            [factor.dummies_in(sources, rows) for factor in self.factors], rows
        )
        places = np.searchsorted(self._occupied, cells).clip(max=self.width - 1)
        is_occupied = self._occupied[places] == cells
        dummies = np.where(is_occupied, places, crossing.without_dummy(cells))
        return crossing.from_dummy_of_row(dummies, self.width)


Source = Numeric | Categorical | Cells
# The product of its sources. The first varies fastest among its features.
Term = tuple[Source, ...]


def width_of(term: Sequence[Source]) -> int:
    return math.prod(source.width for source in term)


def factors_of(term: Term) -> Iterator[Categorical]:
    for source in term:
        if isinstance(source, Cells):
            yield from source.factors
        elif isinstance(source, Categorical):
            yield source


def numbers_of(term: Term) -> Iterator[Numeric]:
    return (source for source in term if isinstance(source, Numeric))


def feature_names_of(term: Term) -> Iterator[str]:
    return map(":".join, combinations([source.labels for source in term]))


def combinations(items: Sequence[Sequence[_Item]]) -> Iterator[tuple[_Item, ...]]:
    """Every choice of one item from each sequence, with the first varying fastest."""
    return (choice[::-1] for choice in product(*reversed(items)))
