"""Walks a tree over the rows of a frame."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..containers.views import Indices, Mask
from . import bases, foreign, values
from .functions import FUNCTIONS, Function
from .tree import Call, Column, Constant, Foreign, Node
from .values import Value


class Refusal(NamedTuple):
    """Rows that lie beyond a spline's bounds. That is an error, unless they are left out anyway."""

    variable: str
    rows: Mask
    bounds: tuple[float, float]


def require_none_refused(refusals: Sequence[Refusal], left_out: Indices | Mask) -> None:
    for variable, rows, (low, high) in refusals:
        used = rows.copy()
        used[left_out] = False
        if used.any():
            raise ValueError(
                f"cannot compute {variable}: row {used.argmax()} lies beyond its bounds, "
                f'{low:g} and {high:g}; give it extrapolation="extend" or "clip"'
            )


@contextmanager
def computing(name: str) -> Iterator[None]:
    """Name the variable in any error. A NaN or an infinity is reported later, with its row."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        NameError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"cannot compute {name}: {error}") from error


class Evaluation:
    """The values of trees on these columns, each of which is read once."""

    def __init__(self, columns: dict[str, Any], rows: int) -> None:
        self.columns, self.rows = columns, rows
        self.refusals: list[Refusal] = []
        self.variable = ""  # the one that is being computed
        self._read: dict[str, Value] = {}
        self._kept: dict[int, tuple[Node, Value]] = {}  # by id, which the node held here reserves

    def value(self, node: Node) -> Value:
        if isinstance(node, Constant):
            return values.of_constant(node)
        if isinstance(node, Column):
            if node.name not in self._read:
                self._read[node.name] = values.of_column(self.columns[node.name], node.name)
            return self._read[node.name]
        if id(node) in self._kept:
            return self._kept[id(node)][1]
        if isinstance(node, Foreign):
            return self._foreign(node)
        return self._call(node)

    def keep(self, node: Node) -> Value:
        """The value, which is not computed again when a larger tree needs it."""
        value = self.value(node)
        self._kept[id(node)] = node, value
        return value

    def _call(self, node: Call) -> Value:
        function = FUNCTIONS[node.function]
        operands = _on_one_clock(list(map(self.value, node.arguments[: function.operands])))
        options = [option(each) for each in node.arguments[function.operands :]]
        if function.handles_nulls:
            result: Value = function.compute(*operands, *options)
            return result
        if function.is_basis:
            return self._basis(function, operands[0], options)

        def compute(known: list[Value]) -> Value:
            data = function.compute(*(each.data for each in known), *options)
            if not isinstance(data, np.ndarray | np.generic):  # an operation on two Python objects
                data = np.array(data)
            zones = [each.zone for each in known if each.zone is not None]
            return Value(data, zone=zones[0] if zones and data.dtype.kind == "M" else None)

        return _where_known(compute, operands)

    def _basis(self, function: Function, x: Value, options: list[Any]) -> Value:
        data = x.data if x.nulls is None else np.where(x.nulls, np.nan, x.data)
        result: Value = function.compute(data, *options)
        if function.is_spline and options[1] == "raise":
            knots = options[0]
            if (rows := bases.outside(data, knots)).any():
                self.refusals.append(Refusal(self.variable, rows, (knots[0], knots[-1])))
        return result._replace(nulls=x.nulls)

    def _foreign(self, node: Foreign) -> Value:
        operands = self.operands_of(node)
        if node.handles_nulls and self.rows:
            return foreign.run(node, operands)
        found = _where_known(lambda known: foreign.run(node, known), operands, hides_nans=True)
        if self.rows and (found.nulls is None or not found.nulls.all()):
            return found
        shape = (self.rows,) if node.fields is None else (len(node.fields), self.rows)
        return Value(np.full(shape, np.nan), np.ones(self.rows, bool), fields=node.fields)

    def operands_of(self, node: Foreign) -> list[Value]:
        return list(map(self.value, node.arguments))


def option(node: Node) -> Any:
    if not isinstance(node, Constant):
        raise TypeError("an option must be the same for all the rows")
    return node.value


def _where_known(
    compute: Callable[[list[Value]], Value], operands: list[Value], hides_nans: bool = False
) -> Value:
    """The result in the rows where no operand is null, and a null in the others."""
    masks = [each.nulls for each in operands if each.nulls is not None]
    if not masks and all(each.data.size for each in operands):
        return compute(operands)
    shape = np.broadcast_shapes(*(each.data.shape for each in operands))
    nulls: Any = np.broadcast_to(reduce(np.logical_or, masks, np.False_), shape)
    if nulls.all():  # the operands' types may be unknown
        return Value(np.full(shape, np.nan), nulls)
    # What lies under a null does no harm to floats, but could make integers overflow.
    if not hides_nans and all(v.data.dtype.kind in "fb" for v in operands if v.data.ndim):
        return compute(operands)._replace(nulls=nulls)
    nulls = nulls if nulls.ndim == 1 else nulls.any(axis=0)
    found = compute([values.rows_of(each, ~nulls) for each in operands])
    data = np.zeros((*found.data.shape[:-1], len(nulls)), found.data.dtype)
    data[..., ~nulls] = found.data
    if found.nulls is not None:
        nulls = nulls.copy()
        nulls[~nulls] = values.missing_rows(found)
    return found._replace(data=data, nulls=nulls)


def _on_one_clock(operands: list[Value]) -> list[Value]:
    """Beside times, a constant that is text or has no zone is read on their clock."""
    times = [each for each in operands if each.data.dtype.kind == "M"]
    if not times or len(operands) == 1:
        return operands
    zone = next((each.zone for each in times if each.zone is not None), None)

    def on_clock(each: Value) -> Value:
        kind = each.data.dtype.kind
        if kind == "M" and (each.zone is not None or zone is None):
            return each
        if kind in "MU" and each.data.ndim == 0:
            time = values.pandas().Timestamp(str(each.data))
            if time.tzinfo is not None and zone is None:
                raise TypeError(f"{each.data} has a time zone, and the times have none")
            local = time if time.tzinfo is not None else time.tz_localize(zone)
            return Value(local.to_datetime64(), zone=zone)
        if kind == "M" and not values.missing(each).all():
            raise TypeError("one column of times has a time zone, and another has none")
        return each

    return list(map(on_clock, operands))
