"""How the columns of a raw frame become features."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from . import tables
from .columns import Categories, Level
from .views import BASE, UNKNOWN, Column, Dummies, Indices, Part, Parts, Table, table_of

_Item = TypeVar("_Item")
Sources = Mapping[str, Column | Categories]  # the columns of a frame, as they were read


@dataclass(frozen=True)
class Numeric:
    """Columns of numbers, each of which gives a feature."""

    names: tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class Categorical:
    """A factor. Each level gives a feature, but for the one at the position `base`."""

    name: str
    levels: tuple[Level, ...]
    base: int | None = None

    @property
    def kept(self) -> tuple[Level, ...]:
        base = self.base
        return self.levels if base is None else self.levels[:base] + self.levels[base + 1 :]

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
        count = len(self.levels) - (self.base is not None)
        return Dummies(column.codes, np.array(dummy_of_code, np.int64), count)


# The product of its sources. The first varies fastest among its features, except that numbers
# after a factor vary slower than every factor.
Term = tuple[Numeric | Categorical, ...]


@dataclass(frozen=True)
class Schema:
    """The terms of a model, in the order of its coefficients."""

    terms: tuple[Term, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.terms,)  # without the caches

    @cached_property
    def factors(self) -> dict[str, Categorical]:
        return {s.name: s for term in self.terms for s in term if isinstance(s, Categorical)}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the sources."""
        each = (s.names if isinstance(s, Numeric) else (s.name,) for t in self.terms for s in t)
        return tuple(dict.fromkeys(name for names in each for name in names))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        names = tuple(
            ":".join(labels)
            for term in self.terms
            for labels in _features(term, [source.labels for source in term])
        )
        if len(set(names)) < len(names):
            name = Counter(names).most_common(1)[0][0]
            raise ValueError(f'two features would be named "{name}"; rename a column or a level')
        return names

    def feature_keys(self) -> list[tuple[tuple[str, Level | None], ...]]:
        """Each feature as its columns and their levels, whichever levels are the bases."""

        def keys(source: Numeric | Categorical) -> list[tuple[str, Level | None]]:
            if isinstance(source, Numeric):
                return [(name, None) for name in source.names]
            return [(source.name, level) for level in source.kept]

        return [key for term in self.terms for key in _features(term, list(map(keys, term)))]

    def table(self, sources: Sources, rows: int) -> Table:
        """The features of these rows. A level that it lacks counts as a null."""
        parts = [part for term in self.terms for part in _parts(term, sources, rows)]
        return Table(Parts(parts, (rows, len(self.feature_names))), self.feature_names)

    def with_bases(self, is_penalised: bool, fit_intercept: bool) -> Schema:
        """For terms of one source each: the first levels as bases, where the model needs them."""
        whole = list(self.factors)[: None if is_penalised else int(not fit_intercept)]
        return Schema(
            tuple(
                (Categorical(source.name, source.levels, None if source.name in whole else 0),)
                if isinstance(source, Categorical)
                else (source,)
                for (source,) in self.terms
            )
        )


def _features(term: Term, items: Sequence[Sequence[_Item]]) -> Iterator[tuple[_Item, ...]]:
    """For each feature of a term in turn, an item of each of its sources."""
    if len(term) == 1:
        return zip(items[0])
    factors = [i for i, source in enumerate(term) if isinstance(source, Categorical)]
    leading = range(factors[0] if factors else 0)
    slowest_first = list(dict.fromkeys([*leading, *factors, *range(len(term))]))[::-1]
    places = [slowest_first.index(i) for i in range(len(term))]
    return map(itemgetter(*places), product(*(items[i] for i in slowest_first)))


def _parts(term: Term, sources: Mapping[str, Any], rows: int) -> Iterator[Part]:
    def combinations(part: Term) -> list[tuple[str, ...]]:
        return list(product(*(s.names for s in reversed(part) if isinstance(s, Numeric))))

    def multiplied(names: tuple[str, ...]) -> Column:
        return tables.product({name: sources[name] for name in names}, rows)

    factors = [source for source in term if isinstance(source, Categorical)]
    if not factors:
        yield from map(multiplied, combinations(term))
        return
    dummies = _crossed([factor.dummies(sources[factor.name]) for factor in factors], rows)
    first = term.index(factors[0])
    for slow in combinations(term[first:]) if dummies.dummies else ():
        each = [fast + slow for fast in combinations(term[:first])]
        yield dummies._replace(multipliers=tuple(multiplied(names) for names in each if names))


def _crossed(factors: list[Dummies], rows: int) -> Dummies:
    """One factor whose dummies are the products of theirs. Its code 0 stands for any base."""
    if len(factors) == 1:
        return factors[0]
    each = np.array([_dummy_of_row(factor, rows) for factor in factors])
    sizes = [factor.dummies for factor in factors]
    codes = 1 + np.cumprod([1, *sizes[:-1]]) @ each
    codes[(each == BASE).any(axis=0)] = 0
    codes[(each == UNKNOWN).any(axis=0)] = -1
    count = math.prod(sizes)
    return Dummies(Column(codes), np.arange(BASE, count, dtype=np.int64), count)


def _dummy_of_row(factor: Dummies, rows: int) -> Indices:
    codes = np.nan_to_num(tables.dense(table_of(factor.codes, rows)), nan=-1).astype(np.int64)
    dummies: Indices = np.append(factor.dummy_of_code, UNKNOWN)[np.maximum(codes, -1)]
    return dummies
