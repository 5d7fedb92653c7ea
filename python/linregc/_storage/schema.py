"""A schema as a field of a saved file."""

from __future__ import annotations

import math
from typing import Any

from .._input.formula import Formula
from .._input.formula_syntax import STATEFUL, stateful_calls
from .._input.schema import Categorical, Numeric, Schema
from .fields import Damaged, Field, Sizes, require


class Terms(Field):
    """Null, or a list of terms, each a list of its sources, or a formula that has such terms."""

    def write(self, value: Schema | None) -> Any:
        if value is None:
            return None
        terms = [[_written(source) for source in term] for term in value.terms]
        formula = value.formula
        if formula is None:
            return terms
        if reason := formula.objection():
            raise ValueError(
                f'cannot save the formula "{formula.text}", as loading must run no foreign code: '
                f"{reason}; compute that term as a column of the frame, or use pickle"
            )
        return {"formula": formula.text, "dot": formula.dot, "state": formula.state, "terms": terms}

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        formula = None
        if isinstance(value, dict):
            formula, value = _formula(value), value["terms"]
        require(_is_list(value) and all(map(_is_list, value)), "null or a list of terms")
        terms = tuple(tuple(map(_source, term)) for term in value)
        count = sum(math.prod(len(source.labels) for source in term) for term in terms)
        require(count == sizes.get("features"), "terms that give each of the features")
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
        factors = tuple(map(_source, value))
        require(
            all(isinstance(f, Categorical) and f.base is None for f in factors),
            "factors without a base",
        )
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


def _formula(value: dict[str, Any]) -> Formula:
    text, dot, state = map(value.get, ("formula", "dot", "state"))
    if not (
        isinstance(text, str)
        and isinstance(dot, list)
        and all(isinstance(name, str) for name in dot)
        and isinstance(state, dict)
        and "terms" in value
    ):
        raise Damaged('must have "formula", "dot", "state" and "terms"')
    try:
        formula = Formula(text, tuple(dot), state, {})
        reason = formula.objection()
    except (ValueError, RecursionError) as error:
        reason = str(error)
    if reason:
        raise Damaged(f"has a formula that is refused: {reason}")
    calls = {call: name for tree in formula.trees for call, name in stateful_calls(tree).items()}
    require(
        calls.keys() == state.keys() and all(_is_state(state[c], calls[c]) for c in calls),
        "complete with what each transform in its formula has learnt",
    )
    return formula


def _is_state(value: Any, transform: str) -> bool:
    if value == {} or not isinstance(value, dict):
        return value == {} and transform == "poly"  # raw powers learn nothing
    cells = (cell for v in value.values() for cell in (v if isinstance(v, list) else [v]))
    return value.keys() == STATEFUL[transform] and all(
        isinstance(cell, int | float | None) for cell in cells
    )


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
