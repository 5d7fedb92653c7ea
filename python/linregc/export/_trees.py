"""Lowers the tree of a formula's variable to steps.

A fit does not keep its columns' types, so each column is read as whatever its use calls for.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._input.formulas import values
from .._input.formulas.evaluation import option
from .._input.formulas.functions import FUNCTIONS, ON_FLOATS, TIME_PARTS
from .._input.formulas.tree import Call, Column, Constant, Foreign, Node, call, nodes_of
from . import _steps as steps
from ._expansions import floor_division
from ._steps import COMPARISONS, MICROSECONDS, NULL, Kind, Step, apply, compare, indicator, let

_DAY = 86_400 * MICROSECONDS
_TEXT_TO_TEXT = ("upper", "lower", "strip")
_CHOICES = ("where", "fillna", "minimum", "maximum", "fmin", "fmax")  # they give an operand
_LOGIC = ("&", "|", "^", "~")
_TESTS = (*COMPARISONS, *_LOGIC, "between", "isin", "isnan", "startswith", "endswith")
_FIXED_ZONE = re.compile(r"(?:UTC)?(?:([+-])(\d\d):(\d\d))?")


class Trees:
    """`kinds` holds those of the columns whose kind is known from elsewhere."""

    def __init__(self, kinds: dict[str, Kind]) -> None:
        self._kinds = kinds
        self._lowered: dict[tuple[Any, Kind], Step] = {}

    def lower(self, node: Node, wanted: Kind = "number") -> Step:
        """`wanted` is its kind, unless the tree itself shows another."""
        if isinstance(node, Foreign):
            raise ValueError("it calls Python code of your own")
        if isinstance(node, Constant):
            return _constant(node)
        key = (node.name if isinstance(node, Column) else node, wanted)
        if key not in self._lowered:
            if isinstance(node, Column):
                self._lowered[key] = Step("column", option=node.name, kind=wanted)
            else:
                self._lowered[key] = self._call(node, self.kind_of(node) or wanted)
        return self._lowered[key]

    def kind_of(self, node: Node) -> Kind | None:
        """None if the tree does not show it."""
        if isinstance(node, Constant):
            return None if node.value is None else _constant(node).kind
        if not isinstance(node, Call):
            return self._kinds.get(node.name) if isinstance(node, Column) else None
        name = node.function
        if name == "in_zone":
            return "time"
        if name in _TEXT_TO_TEXT:
            return "text"
        if name in _CHOICES:
            return self._shared_kind(node.arguments[-2:])
        if name not in ("+", "-", "*", "/", "%", "negative", "magnitude"):
            return "number"
        kinds = list(map(self.kind_of, node.arguments))
        if "time" in kinds:
            is_difference = name == "-" and kinds[1] in ("time", "text")
            return "duration" if is_difference or kinds[0] == "text" else "time"
        if name in ("*", "/"):
            is_ratio = name == "/" and kinds[1] == "duration"
            return "number" if is_ratio else "duration" if "duration" in kinds else None
        return next(filter(None, kinds), None)

    def _shared_kind(self, nodes: Sequence[Node]) -> Kind | None:
        kinds = list(map(self.kind_of, nodes))
        return "time" if "time" in kinds else next(filter(None, kinds), None)

    def _together(self, nodes: Sequence[Node], wanted: Kind) -> list[Step]:
        """Operands of one kind. Beside times, a constant is read on their clock."""
        kind = self._shared_kind(nodes) or wanted
        if kind == "time":
            nodes = [_on_clock(each, _zone_of(*nodes)) for each in nodes]
        lowered = [self.lower(each, "duration" if kind == "time" else kind) for each in nodes]
        if len({each.kind == "text" for each in lowered if each is not NULL}) > 1:
            raise ValueError("it mixes numbers and text")
        return lowered

    def _call(self, node: Call, kind: Kind) -> Step:
        name, arguments = node.function, node.arguments
        if FUNCTIONS[name].is_basis:
            raise ValueError("it computes further with the columns of a polynomial or a spline")
        if name in _TESTS:
            return self._test(name, arguments)
        if name in _CHOICES:
            return replace(self._choice(name, arguments, kind), kind=kind)
        if name == "in_zone":
            column = arguments[0]
            assert isinstance(column, Column)
            operation = "column" if option(arguments[1]) is None else "zoned_column"
            return Step(operation, option=column.name, kind="time")
        if name in TIME_PARTS:
            return _time_part(name, self.lower(arguments[0], "time"), _zone_of(arguments[0]))
        if name in _TEXT_TO_TEXT or name == "len":
            return apply(name, self.lower(arguments[0], "text"), kind=kind)
        if name == "days":
            return apply("floor", self.lower(arguments[0], "duration") / _DAY)
        if name == "total_seconds":
            return self.lower(arguments[0], "duration") / MICROSECONDS
        if name == "round":
            return _rounded(self.lower(arguments[0]), option(arguments[1]))
        if name in ON_FLOATS or name == "float":
            return _of_one_number(name, self.lower(arguments[0]))
        return replace(self._arithmetic(name, arguments, kind), kind=kind)

    def _arithmetic(self, name: str, arguments: Sequence[Node], kind: Kind) -> Step:
        if name in ("negative", "magnitude"):
            x = self.lower(arguments[0], kind)
            return -x if name == "negative" else apply("abs", x)
        if name == "*" or (name == "/" and kind == "duration"):
            left, right = map(self.lower, arguments)
            if kind == "duration" and "duration" not in (left.kind, right.kind):
                raise ValueError("it is not known which of its columns holds durations")
        else:
            left, right = self._together(arguments, kind)
        if kind == "text":
            return apply("join", left, right)
        if name in ("//", "%"):
            return floor_division(left, right, wants_remainder=name == "%")
        if name == "-" and kind == "number" and _may_be_large_integers(arguments):
            return (left - right) + (_lost_in(arguments[0], left) - _lost_in(arguments[1], right))
        return apply("power" if name == "**" else name, left, right)

    def _choice(self, name: str, arguments: Sequence[Node], kind: Kind) -> Step:
        first, second = self._together(arguments[-2:], kind)
        if name == "fillna":
            return steps.fill(first, second)
        if name == "where":
            condition = self.lower(arguments[0])
            if condition.operation == "indicator":
                holds = condition.operands[0]
            else:
                holds = compare(condition, "!=", 0)
            return steps.cases((holds, first), (apply("not", holds), second))
        if kind == "text":
            raise ValueError("it orders text")
        if name in ("fmin", "fmax"):
            first, second = steps.fill(first, second), steps.fill(second, first)
        beats = "<" if "min" in name else ">"

        def extreme(x: Step) -> Step:
            wins = compare(x, beats, second)
            return steps.cases((wins, x), (apply("not", wins), second))

        return let(first, extreme) if second.operation == "constant" else extreme(first)

    def _test(self, name: str, arguments: Sequence[Node]) -> Step:
        """1 or 0."""
        if name in _LOGIC:
            return _logic(name, *map(self._boolean, arguments))
        if name == "between":
            tree, low, high = arguments
            return self.lower(call(">=", tree, low)) * self.lower(call("<=", tree, high))
        if name == "isnan":
            if isinstance(arguments[0], Column) and self.kind_of(arguments[0]) is None:
                return apply("is_missing", option=arguments[0].name)
            return indicator(steps.is_null(self._together(arguments, "number")[0]))
        if name == "isin":
            listed = [Constant(each) for each in option(arguments[1]) if each is not None]
            x, *items = self._together([arguments[0], *listed], "number")
            keys = list(dict.fromkeys(item.option for item in items))
            is_known = steps.cases((steps.is_null(x), NULL), otherwise=0)
            return steps.fill(steps.lookup(x, keys, [1] * len(keys)), is_known)
        if name in ("startswith", "endswith"):
            text, ends = self.lower(arguments[0], "text"), option(arguments[1])
            ends = ends if isinstance(ends, tuple) else (ends,)
            matches = [indicator(apply(name, text, steps.constant(end))) for end in ends]
            return indicator(compare(steps.total(matches), ">", 0))
        names = [each.name for each in arguments if isinstance(each, Column)]
        if name in ("==", "!=") and len(names) == 2 and self._shared_kind(arguments) is None:
            same = apply("same_columns", option=tuple(names))
            return same if name == "==" else 1 - same
        left, right = self._together(arguments, "number")
        return indicator(compare(left, name, right))

    def _boolean(self, node: Node) -> Step:
        if isinstance(node, Call) and node.function in _TESTS:
            return self.lower(node)
        if not all(map(_may_be_boolean, _choices_of(node))):
            raise ValueError("it works on the bits of integers")
        return steps.lookup(self.lower(node), [0.0, 1.0], [0, 1])


def _constant(node: Constant) -> Step:
    value = node.value
    if value is None:
        return NULL
    if isinstance(value, np.datetime64):
        since = (value - np.datetime64(0, "us")) / np.timedelta64(1, "us")
        return replace(steps.constant(since), kind="time")
    if isinstance(value, np.timedelta64):
        return replace(steps.constant(value / np.timedelta64(1, "us")), kind="duration")
    return steps.constant(value)


def _zone_of(*trees: Node) -> Any:
    for node in (node for tree in trees for node in nodes_of(tree)):
        if isinstance(node, Call) and node.function == "in_zone":
            return option(node.arguments[1])
    return None


def _on_clock(node: Node, zone: Any) -> Node:
    if not isinstance(node, Constant) or node.zone is not None:
        return node
    if not isinstance(node.value, str | np.datetime64):
        return node
    time = values.pandas().Timestamp(str(node.value))
    return Constant((time if time.tzinfo else time.tz_localize(zone)).to_datetime64())


def _time_part(part: str, time: Step, zone: Any) -> Step:
    """Its option is the part and the zone, which is None unless the offset from UTC varies."""
    seconds = apply("floor", time / MICROSECONDS)
    if not isinstance(zone, str | None):
        raise ValueError("its time zone has no name")
    if fixed := _FIXED_ZONE.fullmatch(zone or ""):
        sign, hours, minutes = fixed.groups()
        if sign:
            seconds += int(sign + "1") * (int(hours) * 3600 + int(minutes) * 60)
        zone = None
    return apply("time_part", steps.known(seconds), option=(part, zone))


def _of_one_number(name: str, x: Step) -> Step:
    if name == "float":
        return x
    if name == "square":
        return apply("power", x, 2)
    if name == "exp2":
        return apply("power", 2, x)
    return -apply("floor", -x) if name == "ceil" else apply(name, x)


def _rounded(x: Step, decimals: int) -> Step:
    """As NumPy rounds."""
    unit = 10.0 ** abs(decimals)
    if decimals == 0:
        return apply("rint", x)
    return apply("rint", x * unit) / unit if decimals > 0 else apply("rint", x / unit) * unit


def _logic(name: str, first: Step, second: Step = NULL) -> Step:
    if name == "~":
        return 1 - first
    if name == "&":
        return first * second
    return 1 - (1 - first) * (1 - second) if name == "|" else apply("abs", first - second)


def _choices_of(node: Node) -> list[Node]:
    """The trees whose value it may take."""
    if isinstance(node, Call) and node.function in _CHOICES:
        return [choice for each in node.arguments[-2:] for choice in _choices_of(each)]
    return [node]


def _may_be_boolean(node: Node) -> bool:
    if isinstance(node, Constant):
        return isinstance(node.value, bool | None)
    return not isinstance(node, Call) or node.function in _TESTS


def _may_be_large_integers(operands: Sequence[Node]) -> bool:
    """Such as two counts of nanoseconds, whose difference needs the digits that float64 lacks."""

    def is_large(node: Node) -> bool:
        is_integer = isinstance(node, Constant) and type(node.value) is int
        return is_integer and abs(option(node)) > steps.EXACT_INTEGERS

    return all(isinstance(each, Column) or is_large(each) for each in operands)


def _lost_in(node: Node, rounded: Step) -> Step:
    """What a column or a constant lost when it became a float64."""
    if isinstance(node, Column):
        return apply("lost_digits", rounded)
    return steps.constant(option(node) - int(rounded.option))
