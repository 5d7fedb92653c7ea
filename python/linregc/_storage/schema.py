"""A schema as a field of a saved file."""

from __future__ import annotations

import math
from typing import Any

from .._input.schema import Categorical, Numeric, Schema
from .fields import Damaged, Field, Sizes, require


class Terms(Field):
    """Null, or a list of terms, each of which is a list of its sources."""

    def write(self, value: Schema | None) -> Any:
        return value and [[_written(source) for source in term] for term in value.terms]

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        require(_is_list(value) and all(map(_is_list, value)), "null or a list of terms")
        terms = tuple(tuple(map(_source, term)) for term in value)
        count = sum(math.prod(len(source.labels) for source in term) for term in terms)
        require(count == sizes.get("features"), "terms that give each of the features")
        schema = Schema(terms)
        numeric = (s.names for term in terms for s in term if isinstance(s, Numeric))
        require(all(map(schema.factors.keys().isdisjoint, numeric)), "of one kind for a column")
        return schema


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


def _written(source: Numeric | Categorical) -> dict[str, Any]:
    if isinstance(source, Numeric):
        return {"numbers": list(source.names)}
    return {"factor": source.name, "levels": list(source.levels), "base": source.base}


def _source(value: Any) -> Numeric | Categorical:
    rule = "made of numbers by name, and of factors with their levels and base"
    require(isinstance(value, dict), rule)
    if value.keys() == {"numbers"}:
        names = value["numbers"]
        require(_is_list(names) and all(isinstance(name, str) for name in names), rule)
        return Numeric(tuple(names))
    require(value.keys() == {"factor", "levels", "base"} and isinstance(value["factor"], str), rule)
    levels, base = _levels(value["levels"]), value["base"]
    require(base is None or (type(base) is int and 0 <= base < len(levels)), rule)
    return Categorical(value["factor"], levels, base)


def _levels(value: Any) -> tuple[Any, ...]:
    require(
        _is_list(value)
        and all(isinstance(level, str | int | float) for level in value)
        and len(set(value)) == len(value),
        "made of levels that are distinct strings, numbers or booleans",
    )
    return tuple(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0
