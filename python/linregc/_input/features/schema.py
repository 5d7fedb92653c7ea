"""How the columns of a raw frame become features."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from ... import _linregc
from ..containers import tables
from ..containers.columns import Categories, Level
from ..containers.views import BASE, UNKNOWN, Column, Dummies, Indices, Mask, Part, Parts, Table
from ..formulas import limits
from ..formulas.formula import Formula
from ..formulas.full_rank import scoped_terms
from .factors import codes_of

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
        base = self.base
        return self.levels if base is None else self.levels[:base] + self.levels[base + 1 :]

    @property
    def width(self) -> int:
        return len(self.levels) - (self.base is not None)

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
        places = np.unravel_index(self._occupied, widths, order="F")
        each = [np.array(f.labels, object)[p] for f, p in zip(self.factors, places, strict=True)]
        return tuple(map(":".join, zip(*each, strict=True)))

    @cached_property
    def _occupied(self) -> Indices:
        return np.array(self.occupied, np.int64)

    def dummies_in(self, sources: Mapping[str, Any], rows: int) -> Dummies:
        """A cell that no training row occupied has no dummy, as if its coefficient were 0."""
        cells = _cells([factor.dummies_in(sources, rows) for factor in self.factors], rows)
        places = np.searchsorted(self._occupied, cells).clip(max=self.width - 1)
        dummies = np.where(self._occupied[places] == cells, places, np.minimum(cells, BASE))
        return _of_each_row(dummies, self.width)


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


@dataclass(frozen=True)
class Schema:
    """The terms of a model, in the order of its coefficients."""

    terms: tuple[Term, ...]
    formula: Formula | None = field(default=None, compare=False)  # which computes the sources

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.terms, self.formula)  # without the caches

    @cached_property
    def factors(self) -> dict[str, Categorical]:
        return {factor.name: factor for term in self.terms for factor in factors_of(term)}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the sources."""
        names: list[str] = []
        for source in (source for term in self.terms for source in term):
            if isinstance(source, Numeric):
                names += source.names
            else:
                names += [factor.name for factor in factors_of((source,))]
        return tuple(dict.fromkeys(names))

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
                re.sub(r"(?<=\))\[\w+\]$", "", s.names[0]) if isinstance(s, Numeric) else s.name
                for s in term
            )
            features = map(":".join, _combinations([source.labels for source in term]))
            found.setdefault(":".join(names), []).extend(features)
        return found

    def feature_keys(self) -> list[frozenset[tuple[str, Level | None]]]:
        """Each feature as its columns and their levels, whichever levels are the bases."""

        def keys(source: Source) -> list[tuple[str, Level | None]]:
            if isinstance(source, Numeric):
                return [(name, None) for name in source.names]
            assert isinstance(source, Categorical)  # chunks have every cell
            return [(source.name, level) for level in source.kept]

        each = (key for term in self.terms for key in _combinations(list(map(keys, term))))
        return list(map(frozenset, each))

    def table(self, sources: Sources, rows: int) -> Table:
        """The features of these rows. A level that it lacks counts as a null."""
        if self._products:
            _linregc.require_memory(8.0 * self._products * rows, "the formula's products")
        parts = [part for term in self.terms for part in _parts(term, sources, rows)]
        return Table(Parts(parts, (rows, len(self.feature_names))), self.feature_names)

    @cached_property
    def _products(self) -> int:
        """How many products of columns of numbers it computes."""
        numeric = ([s for s in term if isinstance(s, Numeric)] for term in self.terms)
        return sum(width_of(sources) for sources in numeric if len(sources) > 1)

    def require_within_limits(self) -> None:
        features = sum(map(width_of, self.terms))
        if features > limits.FEATURES:
            raise ValueError(
                f"the formula makes {features:,} features, and the limit is {limits.FEATURES:,}"
            )
        if self._products > limits.COMPUTED_COLUMNS:
            raise ValueError(
                f"the formula multiplies out to {self._products:,} columns of numbers, "
                f"and the limit is {limits.COMPUTED_COLUMNS:,}"
            )

    def with_occupied_cells(self, sources: Sources, rows: int, used: Callable[[], Mask]) -> Schema:
        """Each large interaction keeps only the cells of the rows that are `used`."""
        terms = list(self.terms)
        for j, term in enumerate(terms):
            factors = list(factors_of(term))
            if len(factors) < 2 or width_of(factors) <= max(limits.ALL_CELLS, rows):
                continue
            if width_of(factors) >= 2**63:
                raise ValueError(f"{Cells(tuple(factors), ()).name} has more than 2**63 cells")
            cells = _cells([factor.dummies_in(sources, rows) for factor in factors], rows)
            occupied = sorted(set(cells[used() & (cells >= 0)].tolist()))
            first = term.index(factors[0])
            numbers = (source for source in term[first:] if isinstance(source, Numeric))
            terms[j] = (*term[:first], Cells(tuple(factors), tuple(occupied)), *numbers)
        return Schema(tuple(terms), self.formula)

    def base_columns(self) -> list[int]:
        """The features of a formula's base levels, in the terms where a factor keeps its base."""
        found: list[int] = []
        if self.formula is None:
            return found
        start = 0
        for term in self.terms:
            is_base = np.zeros([source.width for source in term], bool)
            for axis, source in enumerate(term):
                if isinstance(source, Categorical) and source.base is None:
                    variable = self.formula.features.variables[source.name]
                    is_base.swapaxes(0, axis)[variable.coding(source.name, source.levels)[1]] = True
            found += (start + np.flatnonzero(is_base.ravel(order="F"))).tolist()
            start += is_base.size
        return found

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
        variables = self.formula.features.variables
        spanning = {*self.factors, *(name for name in variables if variables[name].sums_to_one)}
        scoped = (t for flag in (True, False) for t in scoped_terms(written, spanning, flag))
        each = [*written, *([name for name, _ in term] for term in scoped)]
        terms = {frozenset(names): tuple(sources[n] for n in names) for names in each if names}
        for term in terms.values():
            factors = list(factors_of(term))
            if len(factors) > 1 and width_of(factors) > limits.ALL_CELLS:
                raise ValueError(
                    f"{Cells(tuple(factors), ()).name} has {width_of(factors):,} cells, which is "
                    "too many for chunks; fit all the rows at once"
                )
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
            variable = formula.features.variables[name]
            if isinstance(source, Categorical):
                levels, base = variable.coding(name, source.levels)
                whole[name] = Categorical(name, levels)
                if not is_penalised:
                    reduced[name] = Categorical(name, levels, base)
            elif variable.is_natural_spline if is_penalised else variable.sums_to_one:
                reduced[name] = Numeric(source.names[1:])
        scoped = scoped_terms(formula.features.terms, reduced, fit_intercept)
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
    if not width_of(term):
        return
    factors = [source for source in term if not isinstance(source, Numeric)]
    first = term.index(factors[0]) if factors else len(term)
    leading = list(_combinations([source.labels for source in term[:first]]))
    if not factors:
        yield from map(multiplied, leading)
        return
    crossed = _crossed([factor.dummies_in(sources, rows) for factor in factors], rows)
    # A part holds the dummies that are adjacent. Several numbers between factors divide them.
    adjacent, size, is_divided = 1, 1, False
    choices: list[Sequence[str | int]] = []  # names of numbers, and offsets among the dummies
    for source in term[first:]:
        if isinstance(source, Numeric):
            choices.append(source.names)
            is_divided |= len(source.names) > 1
            continue
        step, size = size, size * source.width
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
    """One factor whose dummies are the products of theirs."""
    if len(factors) == 1:
        return factors[0]
    return _of_each_row(_cells(factors, rows), math.prod(factor.dummies for factor in factors))


def _cells(factors: list[Dummies], rows: int) -> Indices:
    """Each row's place among the products of their dummies, or else BASE or UNKNOWN."""
    each = np.array([_dummy_of_row(factor, rows) for factor in factors])
    cells: Indices = np.cumprod([1, *(factor.dummies for factor in factors[:-1])]) @ each
    cells[(each == BASE).any(axis=0)] = BASE
    cells[(each == UNKNOWN).any(axis=0)] = UNKNOWN
    return cells


def _of_each_row(dummy_of_row: Indices, count: int) -> Dummies:
    """The code 0 then stands for BASE, and -1, which is a null, for UNKNOWN."""
    return Dummies(Column(dummy_of_row + 1), np.arange(BASE, count, dtype=np.int64), count)


def _dummy_of_row(factor: Dummies, rows: int) -> Indices:
    dummies: Indices = np.append(factor.dummy_of_code, UNKNOWN)[codes_of(factor.codes, rows)]
    return dummies
