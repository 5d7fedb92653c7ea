"""How the columns of a raw frame become features."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from . import tables
from .columns import Categories, Level
from .factors import codes_of
from .formula import Formula
from .formula_syntax import scoped_terms
from .views import BASE, UNKNOWN, Column, Dummies, Indices, Part, Parts, Table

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


# The product of its sources. The first varies fastest among its features.
Term = tuple[Numeric | Categorical, ...]


@dataclass(frozen=True)
class Schema:
    """The terms of a model, in the order of its coefficients."""

    terms: tuple[Term, ...]
    formula: Formula | None = field(default=None, compare=False)  # which computes the sources

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.terms, self.formula)  # without the caches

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
            for labels in _combinations([source.labels for source in term])
        )
        if len(set(names)) < len(names):
            name = Counter(names).most_common(1)[0][0]
            raise ValueError(f'two features would be named "{name}"; rename a column or a level')
        return names

    def features_of_terms(self) -> dict[str, list[str]]:
        """The names of each term's features, under that of the term, such as ``carat:cut``."""
        found: dict[str, list[str]] = {}
        for term in self.terms:
            # The columns of a transform are named as poly(x, 2)[1].
            names = (
                s.name if isinstance(s, Categorical) else re.sub(r"(?<=\))\[\w+\]$", "", s.names[0])
                for s in term
            )
            features = map(":".join, _combinations([source.labels for source in term]))
            found.setdefault(":".join(names), []).extend(features)
        return found

    def feature_keys(self) -> list[frozenset[tuple[str, Level | None]]]:
        """Each feature as its columns and their levels, whichever levels are the bases."""

        def keys(source: Numeric | Categorical) -> list[tuple[str, Level | None]]:
            if isinstance(source, Numeric):
                return [(name, None) for name in source.names]
            return [(source.name, level) for level in source.kept]

        each = (key for term in self.terms for key in _combinations(list(map(keys, term))))
        return list(map(frozenset, each))

    def table(self, sources: Sources, rows: int) -> Table:
        """The features of these rows. A level that it lacks counts as a null."""
        parts = [part for term in self.terms for part in _parts(term, sources, rows)]
        return Table(Parts(parts, (rows, len(self.feature_names))), self.feature_names)

    def with_bases(self, is_penalised: bool, fit_intercept: bool) -> Schema:
        """The terms of a fit, from those in which every level has a feature."""
        if self.formula is not None:
            return self._as_written(self.formula, is_penalised, fit_intercept)
        whole = list(self.factors)[: None if is_penalised else int(not fit_intercept)]
        return Schema(
            tuple(
                (Categorical(source.name, source.levels, None if source.name in whole else 0),)
                if isinstance(source, Categorical)
                else (source,)
                for (source,) in self.terms
            )
        )

    def for_chunks(self) -> Schema:
        """Every feature that `with_bases` may ask for, whichever levels are yet to come."""
        if self.formula is None:
            return self
        written = self.formula.features.terms
        sources = {name: self.source(name) for name in self.formula.features.variables}
        scoped = (t for flag in (True, False) for t in scoped_terms(written, self.factors, flag))
        each = [*written, *([name for name, _ in term] for term in scoped)]
        terms = {frozenset(names): tuple(sources[name] for name in names) for names in each}
        return Schema(tuple(terms.values()), self.formula)

    def source(self, variable: str) -> Numeric | Categorical:
        """What holds one of the formula's variables, which may have several columns."""
        if variable in self._sources:
            return self._sources[variable]
        return Numeric(tuple(name for name in self.columns if name.startswith(f"{variable}[")))

    @cached_property
    def _sources(self) -> dict[str, Numeric | Categorical]:
        return {name: self.factors.get(name) or Numeric((name,)) for name in self.columns}

    def _as_written(self, formula: Formula, is_penalised: bool, fit_intercept: bool) -> Schema:
        whole = {name: self.source(name) for name in formula.features.variables}
        reduced: dict[str, Numeric | Categorical] = {}
        for name, source in whole.items():
            if isinstance(source, Categorical):
                levels, base = formula.coding(name, source.levels)
                whole[name], reduced[name] = (Categorical(name, levels, b) for b in (None, base))
            elif name.startswith("bs(") and source.names[0] == f"{name}[0]":  # a whole basis
                reduced[name] = Numeric(source.names[1:])
        scoped = scoped_terms(
            formula.features.terms, {} if is_penalised else reduced, fit_intercept
        )
        terms = (tuple((reduced if cut else whole)[name] for name, cut in term) for term in scoped)
        return Schema(tuple(terms), formula)


def _combinations(items: Sequence[Sequence[_Item]]) -> Iterator[tuple[_Item, ...]]:
    """An item of each sequence, with the first varying fastest."""
    return (each[::-1] for each in product(*reversed(items)))


def _parts(term: Term, sources: Mapping[str, Any], rows: int) -> Iterator[Part]:
    def multiplied(names: tuple[str, ...]) -> Column:
        return tables.product({name: sources[name] for name in names}, rows)

    if len(term) == 1 and isinstance(term[0], Numeric):
        yield from (sources[name] for name in term[0].names)
        return
    factors = [source for source in term if isinstance(source, Categorical)]
    first = term.index(factors[0]) if factors else len(term)
    leading = list(_combinations([source.labels for source in term[:first]]))
    if not factors:
        yield from map(multiplied, leading)
        return
    crossed = _crossed([factor.dummies(sources[factor.name]) for factor in factors], rows)
    if not crossed.dummies:
        return
    # A part holds the dummies that are adjacent. Several numbers between factors divide them.
    adjacent, size, is_divided = 1, 1, False
    choices: list[Sequence[str | int]] = []  # names of numbers, and offsets among the dummies
    for source in term[first:]:
        if isinstance(source, Numeric):
            choices.append(source.names)
            is_divided |= len(source.names) > 1
            continue
        step, size = size, size * len(source.kept)
        if is_divided:
            choices.append(range(0, size, step))
        else:
            adjacent = size
    for choice in _combinations(choices):
        slow = tuple(each for each in choice if isinstance(each, str))
        dummy = crossed.dummy_of_code - sum(each for each in choice if isinstance(each, int))
        is_inside = (dummy >= 0) & (dummy < adjacent)
        dummy = np.where(is_inside, dummy, np.minimum(crossed.dummy_of_code, BASE))
        multipliers = tuple(multiplied(fast + slow) for fast in leading if fast + slow)
        yield Dummies(crossed.codes, dummy, adjacent, multipliers)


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
    dummies: Indices = np.append(factor.dummy_of_code, UNKNOWN)[codes_of(factor.codes, rows)]
    return dummies
