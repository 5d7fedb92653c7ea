"""How the columns of a raw frame become features."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ... import _linregc
from ..containers.columns import Level
from ..containers.views import Mask, Parts, Table
from ..formulas import limits
from ..formulas.formula import Formula
from . import coding
from .parts import parts_of_term
from .terms import (
    Categorical,
    Cells,
    Numeric,
    Source,
    Sources,
    Term,
    combinations,
    factors_of,
    feature_names_of,
    numbers_of,
    width_of,
)

__all__ = ["Categorical", "Cells", "Numeric", "Schema", "Source", "Sources", "Term", "width_of"]

_BYTES_PER_NUMBER = 8.0  # products are stored in float64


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
        names = tuple(name for term in self.terms for name in feature_names_of(term))
        if len(set(names)) < len(names):
            [(name, _)] = Counter(names).most_common(1)
            raise ValueError(f'two features would be named "{name}"; rename a column or a level')
        return names

    def features_of_terms(self) -> dict[str, list[str]]:
        """The names of each term's features, under that of the term, such as ``carat:cut``."""
        found: dict[str, list[str]] = {}
        for term in self.terms:
            name = ":".join(map(_variable_name, term))
            found.setdefault(name, []).extend(feature_names_of(term))
        return found

    def feature_keys(self) -> list[frozenset[tuple[str, Level | None]]]:
        """Each feature as its columns and their levels, whichever levels are the bases."""

        def keys(source: Source) -> list[tuple[str, Level | None]]:
            if isinstance(source, Numeric):
                return [(name, None) for name in source.names]
            assert isinstance(source, Categorical)  # chunks have every cell
            return [(source.name, level) for level in source.kept]

        return [
            frozenset(feature)
            for term in self.terms
            for feature in combinations([keys(source) for source in term])
        ]

    def table(self, sources: Sources, rows: int) -> Table:
        """The features of these rows. A level that it lacks counts as a null."""
        if self._product_count:
            size = _BYTES_PER_NUMBER * self._product_count * rows
            _linregc.require_memory(size, "the formula's products")
        parts = [part for term in self.terms for part in parts_of_term(term, sources, rows)]
        return Table(Parts(parts, (rows, len(self.feature_names))), self.feature_names)

    @cached_property
    def _product_count(self) -> int:
        """How many products of columns of numbers it computes."""
        numeric = (list(numbers_of(term)) for term in self.terms)
        return sum(width_of(sources) for sources in numeric if len(sources) > 1)

    def require_within_limits(self) -> None:
        features = sum(map(width_of, self.terms))
        if features > limits.FEATURES:
            raise ValueError(
                f"the formula makes {features:,} features, and the limit is {limits.FEATURES:,}"
            )
        if self._product_count > limits.COMPUTED_COLUMNS:
            raise ValueError(
                f"the formula multiplies out to {self._product_count:,} columns of numbers, "
                f"and the limit is {limits.COMPUTED_COLUMNS:,}"
            )

    def with_occupied_cells(self, sources: Sources, rows: int, used: Callable[[], Mask]) -> Schema:
        """Each large interaction keeps only the cells of the rows that are `used`."""
        terms = [coding.with_occupied_cells(term, sources, rows, used) for term in self.terms]
        return Schema(tuple(terms), self.formula)

    def base_columns(self) -> list[int]:
        """The features of a formula's base levels, in the terms where a factor keeps its base."""
        return [] if self.formula is None else coding.base_columns(self.formula, self.terms)

    def with_bases(self, is_penalised: bool, fit_intercept: bool) -> Schema:
        """The terms of a fit, from those in which every level has a feature."""
        if self.formula is None:
            return Schema(coding.frame_terms(self.terms, is_penalised, fit_intercept))
        variables = self._variables(self.formula)
        terms = coding.formula_terms(self.formula, variables, is_penalised, fit_intercept)
        return Schema(terms, self.formula)

    def for_chunks(self) -> Schema:
        """Every feature that `with_bases` may ask for, whichever levels are yet to come."""
        if self.formula is None:
            return self
        terms = coding.chunk_terms(self.formula, self._variables(self.formula))
        return Schema(terms, self.formula)

    def source(self, variable: str) -> Numeric | Categorical:
        """What holds one of the formula's variables, which may have several columns."""
        if variable in self._sources:
            return self._sources[variable]
        return Numeric(tuple(name for name in self.columns if name.startswith(f"{variable}[")))

    @cached_property
    def _sources(self) -> dict[str, Numeric | Categorical]:
        return {name: self.factors.get(name) or Numeric((name,)) for name in self.columns}

    def _variables(self, formula: Formula) -> coding.Variables:
        return {name: self.source(name) for name in formula.features.variables}


def _variable_name(source: Source) -> str:
    """Its name in a formula: ``poly(x, 2)`` for the columns ``poly(x, 2)[1]`` and so on."""
    if isinstance(source, Numeric):
        return re.sub(r"(?<=\))\[\w+\]$", "", source.names[0])
    return source.name
