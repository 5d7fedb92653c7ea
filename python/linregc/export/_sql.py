"""Prints steps as an SQL expression, through sqlglot."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import sqlglot
from sqlglot import exp

from ._dialects import DUCKDB, POSTGRES, SQLITE, Dialect
from ._expansions import expanded
from ._steps import NULL, Step, apply, branches_of, cases, compare, constant, let, refusal
from ._text import WHITE_SPACE, are_times, have_zone, require_no_nul

DIALECTS = {dialect.name: dialect for dialect in (DUCKDB, POSTGRES, SQLITE)}

_MOST_STEPS = 5_000_000  # some 100 MB of text
_MOST_SCANNED = 32  # levels that are compared one by one, which is faster than a table of so few
_MOST_EXPONENT = 700.0  # PostgreSQL raises an error where exp overflows or underflows
_OPERATORS: dict[str, Any] = {
    "+": exp.Add,
    "-": exp.Sub,
    "*": exp.Mul,
    "==": exp.EQ,
    "!=": exp.NEQ,
    "<": exp.LT,
    "<=": exp.LTE,
    ">": exp.GT,
    ">=": exp.GTE,
}
Tree = Any  # a node of sqlglot's


def text(step: Step, dialect: Dialect) -> str:
    if step.size > _MOST_STEPS:
        advice = "SQL has to repeat what it uses twice, so export to Polars or C"
        raise refusal(f"an expression of {step.size:,} parts", dialect.title, advice)
    return str(_Printer(dialect).tree(step).sql(dialect.name, copy=False))


class _Printer:
    """Each call builds a new tree, since a node of sqlglot's can have only one parent."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def tree(self, step: Step) -> Tree:
        name, operands, option = step.operation, step.operands, step.option
        if name in _OPERATORS or name == "divide":
            return self._operator(name, *map(self.tree, operands))
        if name in _GUARDS and not option:
            return self.tree(_GUARDS[name](*operands))
        match name:
            case "constant":
                return self._literal(option)
            case "null":
                return exp.cast(exp.null(), "DOUBLE")
            case "variable":
                return exp.column("_value")
            case "column":
                return self._filled(step.kind, partial(self._column, option))
            case "zoned_column":
                return self._filled("zoned_time", partial(self._column, option))
            case "is_missing":
                return self._filled("indicator", partial(self._is_missing, option))
            case "same_columns":
                return self._filled("indicator", partial(self._same_columns, *option))
            case "lost_digits":
                return self._filled(name, partial(self._column, operands[0].option), operands[0])
            case "cases":
                trees = list(map(self.tree, operands))
                ifs = [exp.If(this=when, true=then) for when, then in branches_of(trees)]
                return exp.Case(ifs=ifs, default=None if operands[-1] is NULL else trees[-1])
            case "lookup":
                return self._lookup(operands[0], *option)
            case "time_part":
                return self._time_part(operands[0], *option)
            case "strip":
                return self._filled(name, operands[0], constant(WHITE_SPACE))
        if name in self._dialect.templates or step.kind == "text":
            return self._filled(name, *operands)
        return self.tree(expanded(step))

    def _filled(self, name: str, *operands: Step | Callable[[], Tree]) -> Tree:
        """The template of that name, with the operands in their places."""
        if name not in self._dialect.templates:
            what = "a column of durations" if name == "duration" else f"the function {name}"
            raise refusal(what, self._dialect.title)
        whole = exp.Paren(this=_parsed(self._dialect.templates[name], self._dialect.name).copy())
        for place in list(whole.find_all(exp.Placeholder)):
            operand = operands["ab".index(place.name)]
            tree = self.tree(operand) if isinstance(operand, Step) else operand()
            place.replace(_bracketed(tree) if _is_operator(place.parent) else tree)
        return whole.this.pop()

    def _operator(self, name: str, left: Tree, right: Tree) -> Tree:
        binds_first = (exp.Mul, exp.Div) if name in ("*", "divide") else (exp.Mul, exp.Add, exp.Sub)
        left = left if isinstance(left, binds_first) else _bracketed(left)
        if not (name in ("+", "-") and isinstance(right, exp.Mul)):
            right = _bracketed(right)
        if name != "divide":
            return _OPERATORS[name](this=left, expression=right)
        engine = sqlglot.Dialect.get_or_raise(self._dialect.name)  # its own kind of division
        return exp.Div(
            this=left, expression=right, typed=engine.TYPED_DIVISION, safe=engine.SAFE_DIVISION
        )

    def _literal(self, value: str | float) -> Tree:
        if isinstance(value, str):
            require_no_nul(value, self._dialect.title)
            return exp.Literal.string(value)
        if value < 0:
            return exp.Neg(this=self._literal(-value))
        if math.isinf(value):
            return _parsed(self._dialect.infinity, self._dialect.name).copy()
        digits = repr(abs(value))  # an exponent makes it a float, and not a decimal
        return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)

    def _column(self, name: str) -> Tree:
        require_no_nul(name, self._dialect.title)
        if self._dialect is SQLITE:  # which takes an unknown name in double quotes for text
            return exp.Var(this="`" + name.replace("`", "``") + "`")
        return exp.Column(this=exp.Identifier(this=name, quoted=True))

    def _is_missing(self, name: str) -> Tree:
        column = partial(self._column, name)
        return exp.or_(self._filled("is_null", column), self._filled("is_nan", column))

    def _same_columns(self, first: str, second: str) -> Tree:
        are_known = exp.not_(exp.or_(self._is_missing(first), self._is_missing(second)))
        return exp.case().when(are_known, self._column(first).eq(self._column(second)))

    def _time_part(self, seconds: Step, part: str, zone: str | None) -> Tree:
        if self._dialect is not SQLITE:
            clock = partial(self._filled, "clock", seconds, constant(zone or "UTC"))
        elif zone is None:
            clock = partial(self._filled, "utc_clock", seconds)
        else:
            raise refusal(f"the {part} in the time zone {zone}", "SQLite")
        return self._filled(part, clock)

    def _lookup(self, key: Step, keys: tuple[Any, ...], values: list[float]) -> Tree:
        if key.kind == "text" and are_times(keys, self._dialect.title) and have_zone(keys):
            raise refusal(f"the level {keys[0]!r}, a time with a zone,", self._dialect.title)
        if len(keys) <= _MOST_SCANNED:
            pairs = zip(map(self._literal, keys), map(self._literal, values), strict=True)
            ifs = [exp.If(this=level, true=value) for level, value in pairs]
            return exp.cast(exp.Case(this=self.tree(key), ifs=ifs), "DOUBLE", copy=False)
        if key.kind == "text":
            require_no_nul(max(keys, key=lambda level: "\0" in level), self._dialect.title)
        elif self._dialect is POSTGRES:  # by their bits, in which adding 0 turns -0 into 0
            keys = tuple(struct.pack(">d", each + 0).hex() for each in keys)
        table = json.dumps(dict(zip(keys, values, strict=True)), ensure_ascii=False)
        return self._filled(f"{key.kind}_in_json", key, constant(table))


@cache
def _parsed(template: str, dialect: str) -> Tree:
    return sqlglot.parse_one(template, dialect=dialect)


def _is_operator(tree: Tree) -> bool:
    return isinstance(tree, exp.Binary | exp.Not | exp.Neg | exp.AtTimeZone | exp.Between)


def _bracketed(tree: Tree) -> Tree:
    return exp.Paren(this=tree) if _is_operator(tree) else tree


def _bare(name: str, *operands: Step) -> Step:
    """The engine's own function, with no guard round it."""
    return apply(name, *operands, option=True)


def _within(name: str, is_allowed: Callable[[Step], Step]) -> Callable[[Step], Step]:
    return lambda x: let(x, lambda x: cases((is_allowed(x), _bare(name, x))))


def _log(x: Step) -> Step:
    return cases((compare(x, ">", 0), _bare("log", x)), (compare(x, "==", 0), -math.inf))


def _exp(x: Step) -> Step:
    return cases(
        (compare(x, "<", -_MOST_EXPONENT), 0),
        (compare(x, ">", _MOST_EXPONENT), math.inf),
        otherwise=_bare("exp", x),
    )


def _quotient(x: Step, divisor: Step) -> Step:
    if divisor.operation == "constant":
        return apply("divide", x, divisor) if divisor.option else x * math.inf
    # PostgreSQL computes constants early, even in a branch that no row takes.
    safe = cases((compare(divisor, "!=", 0), divisor))
    return cases((compare(divisor, "==", 0), x * math.inf), otherwise=apply("divide", x, safe))


def _power(x: Step, exponent: Step) -> Step:
    is_count = exponent.operation == "constant" and exponent.option > 0 and exponent.option % 1 == 0
    if is_count or (x.operation == "constant" and x.option > 0):
        return _bare("power", x, exponent)
    return cases(
        (compare(x, ">", 0), _bare("power", x, exponent)),
        (
            compare(x, "==", 0),
            cases((compare(exponent, "<", 0), math.inf), otherwise=_bare("power", x, exponent)),
        ),
        (compare(exponent, "==", apply("floor", exponent)), _bare("power", x, exponent)),
    )


# An engine raises an error where NumPy gives a NaN or an infinity.
_GUARDS: dict[str, Callable[..., Step]] = {
    "log": lambda x: let(x, _log),
    "exp": lambda x: let(x, _exp),
    "/": _quotient,
    "power": _power,
    "sqrt": _within("sqrt", lambda x: compare(x, ">=", 0)),
    **{
        name: _within(name, lambda x: compare(apply("abs", x), "<=", 1))
        for name in ("arcsin", "arccos")
    },
    **{
        name: _within(name, lambda x: compare(apply("abs", x), "<", math.inf))
        for name in ("sin", "cos", "tan")
    },
}
