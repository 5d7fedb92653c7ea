"""A schema as a field of a saved file."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from .._input.features.schema import Categorical, Cells, Numeric, Schema, Source, width_of
from . import formula as saved_formula
from .fields import Damaged, Field, Sizes, require


class Terms(Field):
    """Null, or a list of terms, each a list of its sources, or a formula that has such terms.

    Only in a pickle may the formula hold the caller's own code.
    """

    def __init__(self, is_pickle: bool = False) -> None:
        self.is_pickle = is_pickle

    def write(self, value: Schema | None) -> Any:
        if value is None:
            return None
        terms = [[_written(source) for source in term] for term in value.terms]
        if value.formula is None:
            return terms
        return saved_formula.write(value.formula, self.is_pickle) | {"terms": terms}

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        formula = None
        if isinstance(value, dict):
            formula, value = saved_formula.read(value, self.is_pickle), value.get("terms")
        require(isinstance(value, list) and all(map(_is_list, value)), "null or a list of terms")
        terms = tuple(tuple(map(_source, term)) for term in value)
        count = sum(map(width_of, terms))
        require(
            self.is_pickle or count == sizes.get("features"), "terms that give each of the features"
        )
        schema = Schema(terms, formula)
        numeric = (s.names for term in terms for s in term if isinstance(s, Numeric))
        require(all(map(schema.factors.keys().isdisjoint, numeric)), "of one kind for a column")
        if formula:
            sources = tuple(map(schema.source, formula.features.variables))
            require(
                Numeric(()) not in sources and set(Schema((sources,)).columns) == {*schema.columns},
                "made of the variables of its formula",
            )
        return schema


class Factors(Field):
    """A list of factors, whose levels together make up an axis."""

    def __init__(self, axis: str) -> None:
        self.axis = axis

    def write(self, value: tuple[Categorical, ...]) -> Any:
        return list(map(_written, value))

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(_is_list(value), "a list of factors")
        factors = tuple(_factor(each, are_combined=True) for each in value)
        require(all(factor.base is None for factor in factors), "factors without a base")
        sizes[self.axis] = sum(len(factor.labels) for factor in factors)
        return factors


class Orders(Field):
    """Null, or for each factor by name: null or a list of levels."""

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        require(isinstance(value, dict), "null or an object")
        return {name: None if each is None else _levels(each) for name, each in value.items()}


def require_named_by(schema: Schema | None, feature_names: tuple[str, ...] | None) -> None:
    try:
        agrees = schema is None or schema.feature_names == feature_names
    except ValueError as error:
        raise Damaged(str(error)) from None
    if not agrees:
        raise Damaged('"schema" does not agree with "feature_names"')


def _written(source: Source) -> dict[str, Any]:
    if isinstance(source, Numeric):
        return {"numbers": list(source.names)}
    if isinstance(source, Cells):
        return {"factors": list(map(_written, source.factors)), "cells": list(source.occupied)}
    levels = [list(level) if isinstance(level, tuple) else level for level in source.levels]
    return {"factor": source.name, "levels": levels, "base": source.base}


_SOURCES = "made of numbers by name, and of factors with their levels and base"


def _source(value: Any) -> Source:
    require(isinstance(value, dict), _SOURCES)
    if value.keys() == {"numbers"}:
        names = value["numbers"]
        require(_is_list(names) and all(isinstance(name, str) for name in names), _SOURCES)
        return Numeric(tuple(names))
    if value.keys() != {"factors", "cells"}:
        return _factor(value)
    require(_is_list(value["factors"]) and isinstance(value["cells"], list), _SOURCES)
    factors, cells = tuple(map(_factor, value["factors"])), value["cells"]
    require(
        all(type(cell) is int for cell in cells)
        and all(a < b for a, b in pairwise([-1, *cells, width_of(factors), 2**63])),
        "made of cells that are in order, and that their factors have",
    )
    return Cells(factors, tuple(cells))


def _factor(value: Any, are_combined: bool = False) -> Categorical:
    require(isinstance(value, dict) and value.keys() == {"factor", "levels", "base"}, _SOURCES)
    levels, base = _levels(value["levels"], are_combined), value["base"]
    require(isinstance(value["factor"], str), _SOURCES)
    require(base is None or (type(base) is int and 0 <= base < len(levels)), _SOURCES)
    return Categorical(value["factor"], levels, base)


def _levels(value: Any, are_combined: bool = False) -> tuple[Any, ...]:
    """If they `are_combined`, each may be a list of the levels of several factors."""
    rule = "made of levels that are distinct strings, numbers or booleans"
    require(_is_list(value), rule)
    is_nested = are_combined and all(map(_is_list, value))
    parts = [part for level in value for part in level] if is_nested else value
    require(all(isinstance(part, str | int | float) for part in parts), rule)
    levels = tuple(map(tuple, value) if is_nested else value)
    require(len(set(levels)) == len(levels), rule)
    return levels


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0
