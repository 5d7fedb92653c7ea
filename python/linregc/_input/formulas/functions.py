"""The one table of what a tree may call. Every function in it works row by row."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import arithmetic, bases
from .arithmetic import Operation, as_float, as_number, bitwise, exact, on_numbers
from .values import Value, as_column, is_text, missing, pandas

_MOST_DECIMALS = 308  # 10 to a higher power overflows
# NumPy's functions that are computed in float64, whatever the type of their argument.
ON_FLOATS = (
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square"),
    *("abs", "sign", "floor", "ceil"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
)
# Each part of a time on the clock of its zone, and pandas' way to it.
TIME_PARTS: dict[str, Callable[[Any], Any]] = {
    "year": lambda times: times.year,
    "quarter": lambda times: times.quarter,
    "month": lambda times: times.month,
    "day": lambda times: times.day,
    "dayofweek": lambda times: times.day_of_week,
    "dayofyear": lambda times: times.day_of_year,
    "hour": lambda times: times.hour,
    "minute": lambda times: times.minute,
    "second": lambda times: times.second,
}


class Function(NamedTuple):
    """Its arguments are `operands` values, and then `options` constants as they stand."""

    compute: Operation
    operands: int = 1
    options: int = 0
    # If not, it is given bare data, and its result is null wherever an operand is.
    handles_nulls: bool = False
    is_basis: bool = False  # it makes several columns from one
    is_spline: bool = False  # its first two options are the knots and the extrapolation


def _on_floats(name: str) -> Function:
    ufunc = getattr(np, name)
    return Function(lambda *data: ufunc(*(as_float(each, name) for each in data)), ufunc.nin)


def _extreme(ufunc: Operation) -> Operation:
    def compute(left: Any, right: Any) -> Any:
        if is_text(left) or is_text(right):
            return ufunc(np.asarray(left, object), np.asarray(right, object))
        return ufunc(left, right)

    return compute


def _round(data: Any, decimals: int) -> Any:
    if type(decimals) is not int or abs(decimals) > _MOST_DECIMALS:
        raise ValueError(f"round cannot keep {decimals!r} decimals")
    return data if data.dtype.kind == "b" else np.round(as_number(data), decimals)


def _is_in(data: Any, listed: tuple[Any, ...]) -> Any:
    if not isinstance(listed, tuple):
        raise TypeError(f"isin needs a list, not {listed!r}")
    return pandas().Index(data.ravel(), data.dtype).isin(listed).reshape(data.shape)


def _on_text(function: Callable[..., Any], result: type) -> Operation:
    def compute(data: Any, *options: Any) -> Any:
        texts = np.ravel(data).tolist()
        if not all(isinstance(text, str) for text in set(texts)):
            raise TypeError(".str needs text")
        found = {text: function(text, *options) for text in set(texts)}
        return np.array([found[text] for text in texts], result).reshape(data.shape)

    return compute


def _duration(data: Any) -> Any:
    if data.dtype.kind != "m":
        raise TypeError("days and total_seconds need a duration, such as a difference of times")
    return data


def _time_part(part: Callable[[Any], Any]) -> Operation:
    def compute(times: Value) -> Value:
        if times.data.dtype.kind != "M":
            if missing(times).all():
                return times
            raise TypeError(".dt needs times; parse the column first")
        index = pandas().DatetimeIndex(as_column(times._replace(data=np.ravel(times.data))))
        parts = np.nan_to_num(part(index).to_numpy()).astype(np.int64)
        return Value(parts.reshape(times.data.shape), times.nulls)

    return compute


def _in_zone(times: Value, zone: Any) -> Value:
    """A column of times on the clock that it had in the fit."""
    if missing(times).all():
        return times
    if times.data.dtype.kind != "M":
        raise TypeError("a column that held times in the fit holds none now")
    if (zone is None) != (times.zone is None):
        raise TypeError(
            f"the times had {'no time zone' if zone is None else f'the zone {zone}'} in the fit, "
            f"but have {'none' if times.zone is None else f'the zone {times.zone}'} now"
        )
    return times._replace(zone=zone)


def _choose(is_first: Any, first: Value, second: Value) -> Value:
    """The first value in some rows and the second in the others, each with its own nulls."""
    # Nulls alone have no type, and so take that of the other value.
    if first.nulls is not None and first.nulls.all():
        first = second._replace(nulls=np.broadcast_to(True, first.data.shape))
    if second.nulls is not None and second.nulls.all():
        second = first._replace(nulls=np.broadcast_to(True, second.data.shape))
    data = np.where(is_first, first.data, second.data)
    if first.nulls is None and second.nulls is None:
        return Value(data, None, first.zone or second.zone)
    nulls = np.where(is_first, *(False if v.nulls is None else v.nulls for v in (first, second)))
    data, nulls = np.broadcast_arrays(data, nulls)
    return Value(data, nulls if nulls.any() else None, first.zone or second.zone)


def _where(condition: Value, first: Value, second: Value) -> Value:
    chosen = _choose(condition.data.astype(bool), first, second)
    if condition.nulls is None:
        return chosen
    nulls = condition.nulls if chosen.nulls is None else condition.nulls | chosen.nulls
    return chosen._replace(nulls=nulls)


def _fill(value: Value, filler: Value) -> Value:
    return _choose(~missing(value), value, filler)


def _extreme_of_known(ufunc: Operation) -> Operation:
    def compute(left: Value, right: Value) -> Value:
        left, right = _fill(left, right), _fill(right, left)
        return left._replace(data=ufunc(as_number(left.data), as_number(right.data)))

    return compute


FUNCTIONS: dict[str, Function] = {
    "+": Function(arithmetic.add, 2),
    "-": Function(exact(operator.sub), 2),
    "*": Function(exact(operator.mul), 2),
    "/": Function(on_numbers(operator.truediv), 2),
    "//": Function(exact(operator.floordiv), 2),
    "%": Function(exact(operator.mod), 2),
    "**": Function(exact(operator.pow), 2),
    "negative": Function(exact(operator.neg)),
    "magnitude": Function(exact(operator.abs)),
    "==": Function(arithmetic.equal, 2),
    "!=": Function(arithmetic.not_equal, 2),
    "<": Function(on_numbers(operator.lt), 2),
    "<=": Function(on_numbers(operator.le), 2),
    ">": Function(on_numbers(operator.gt), 2),
    ">=": Function(on_numbers(operator.ge), 2),
    "between": Function(on_numbers(lambda x, low, high: (low <= x) & (x <= high)), 3),
    "&": Function(bitwise(operator.and_), 2),
    "|": Function(bitwise(operator.or_), 2),
    "^": Function(bitwise(operator.xor), 2),
    "~": Function(bitwise(operator.invert)),
    **{name: _on_floats(name) for name in (*ON_FLOATS, "power")},
    "float": Function(lambda data: as_float(data, "a transform")),
    "round": Function(_round, options=1),
    "minimum": Function(_extreme(np.minimum), 2),
    "maximum": Function(_extreme(np.maximum), 2),
    "isin": Function(_is_in, options=1),
    # Nulls
    "isnan": Function(lambda value: Value(missing(value)), handles_nulls=True),
    "where": Function(_where, 3, handles_nulls=True),
    "fillna": Function(_fill, 2, handles_nulls=True),
    "fmin": Function(_extreme_of_known(np.minimum), 2, handles_nulls=True),
    "fmax": Function(_extreme_of_known(np.maximum), 2, handles_nulls=True),
    # Text
    "upper": Function(_on_text(str.upper, object)),
    "lower": Function(_on_text(str.lower, object)),
    "strip": Function(_on_text(str.strip, object)),
    "len": Function(_on_text(len, np.int64)),
    "startswith": Function(_on_text(str.startswith, bool), options=1),
    "endswith": Function(_on_text(str.endswith, bool), options=1),
    # Times
    "in_zone": Function(_in_zone, options=1, handles_nulls=True),
    **{name: Function(_time_part(part), handles_nulls=True) for name, part in TIME_PARTS.items()},
    "days": Function(lambda data: _duration(data) // np.timedelta64(1, "D")),
    "total_seconds": Function(lambda data: _duration(data) / np.timedelta64(1, "s")),
    # What `poly`, `bs` and `cr` become once they have learnt
    "powers": Function(bases.powers, options=1, is_basis=True),
    "polynomials": Function(bases.polynomials, options=2, is_basis=True),
    "b_splines": Function(bases.b_splines, options=4, is_basis=True, is_spline=True),
    "natural_splines": Function(bases.natural_splines, options=3, is_basis=True, is_spline=True),
}
