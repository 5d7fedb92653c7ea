"""Prints steps as a Polars expression."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import polars as pl

from ._expansions import expanded
from ._steps import EXACT_INTEGERS, Step, apply, branches_of, let
from ._text import WHITE_SPACE, are_times

_DIRECT: dict[str, Callable[..., pl.Expr]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "divide": operator.truediv,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "not": operator.invert,
    "power": operator.pow,
    **{
        name: getattr(pl.Expr, name)
        for name in (
            *("log", "exp", "sqrt", "cbrt", "abs", "floor", "is_null"),
            *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
        )
    },
    "known": lambda x: x.fill_nan(None),
    "fill": pl.coalesce,
    "indicator": lambda condition: condition.cast(pl.Float64),
    "join": operator.add,
    "upper": lambda text: text.str.to_uppercase(),
    "lower": lambda text: text.str.to_lowercase(),
    "strip": lambda text: text.str.strip_chars(WHITE_SPACE),
    "len": lambda text: text.str.len_chars().cast(pl.Float64),
    "startswith": lambda text, start: text.str.starts_with(start),
    "endswith": lambda text, end: text.str.ends_with(end),
}
_TIME_PARTS = {"dayofweek": "weekday", "dayofyear": "ordinal_day"}  # those with other names


def expression(step: Step) -> pl.Expr:
    name, option = step.operation, step.option
    if name in _DIRECT:
        return _DIRECT[name](*map(expression, step.operands))
    match name:
        case "constant":
            return pl.lit(option, pl.String if step.kind == "text" else pl.Float64)
        case "null":
            return pl.lit(None, pl.Float64)
        case "variable":
            return pl.field("value")
        case "column" | "zoned_column":
            return _read(step)
        case "is_missing":
            column = _column(option)
            is_nan = _is_nan(column)
            return (column.is_null() | is_nan).cast(pl.Float64)
        case "same_columns":
            left, right = map(_column, option)
            return pl.when(~_is_nan(left) & ~_is_nan(right)).then(left == right).cast(pl.Float64)
        case "lost_digits":
            rounded = expression(step.operands[0])
            exact = _column(step.operands[0].option).cast(pl.Int128, strict=False)
            lost = (exact - rounded.cast(pl.Int128, strict=False)).cast(pl.Float64)
            return pl.when(rounded.abs() >= EXACT_INTEGERS).then(lost).fill_null(0.0)
        case "let":
            value, body = map(expression, step.operands)
            return pl.struct(value=value).struct.with_fields(value=body).struct.field("value")
        case "cases":
            values = list(map(expression, step.operands))
            chain: Any = pl
            for condition, value in branches_of(values):
                chain = chain.when(condition).then(value)
            found: pl.Expr = chain.otherwise(values[-1])
            return found
        case "/":
            return expression(_exact_quotient(*step.operands))
        case "as_column":
            zeros: pl.Expr = expression(step.operands[0]).is_null().cast(pl.Float64) * 0.0
            return zeros + float(option)
        case "finite":
            return expression(let(step.operands[0], lambda x: apply("where_finite", x)))
        case "where_finite":
            x = expression(step.operands[0])
            return pl.when(x.is_finite()).then(x)
        case "lookup":
            return _lookup(expression(step.operands[0]), *option)
        case "time_part":
            return _time_part(expression(step.operands[0]), *option)
    return expression(expanded(step))


def _column(name: str) -> pl.Expr:
    """`pl.col` would take "*" and "^...$" for patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern else name)


def _is_nan(column: pl.Expr) -> pl.Expr:
    """For a column of any type. Only in a float is a NaN more than the text "NaN"."""
    is_float = pl.dtype_of(column).matches(pl.selectors.float())
    is_nan: pl.Expr = is_float & (column.cast(pl.String) == "NaN")
    return is_nan


def _read(step: Step) -> pl.Expr:
    column = _column(step.option)
    if step.kind == "text":
        return column.cast(pl.String)
    if step.kind == "time":
        column = column.dt.epoch("us")
    if step.kind == "duration":
        column = column.dt.total_microseconds()
    number: pl.Expr = column + pl.lit(0.0, pl.Float64)  # a cast would take a date for one too
    return number


def _exact_quotient(x: Step, divisor: Step) -> Step:
    """Polars would multiply by a constant's reciprocal, which makes 49 / 49 less than 1."""
    if divisor.operation != "constant":
        return apply("divide", x, divisor)
    return let(x, lambda x: apply("divide", x, apply("as_column", x, option=divisor.option)))


def _lookup(key: pl.Expr, keys: tuple[Any, ...], values: list[float]) -> pl.Expr:
    if isinstance(keys[0], str) and are_times(keys, "Polars"):
        key = key.str.replace(r"\.0+($|[+-])", "${1}")
    return key.replace_strict(
        pl.Series(keys), pl.Series(values), default=None, return_dtype=pl.Float64
    )


def _time_part(seconds: pl.Expr, part: str, zone: str | None) -> pl.Expr:
    times = (seconds * 1000).cast(pl.Int64).cast(pl.Datetime("ms", "UTC"))
    times = times if zone is None else times.dt.convert_time_zone(zone)
    value: pl.Expr = getattr(times.dt, _TIME_PARTS.get(part, part))().cast(pl.Float64)
    return value - 1 if part == "dayofweek" else value
