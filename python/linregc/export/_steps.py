"""The small operations that a fit is lowered to, and that each target prints.

Every number is a float64, and a null and a NaN mean the same. Booleans are 0 and 1. Times and
durations are numbers of microseconds. Only a comparison gives a condition, which may be null.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Literal

Kind = Literal["number", "text", "time", "duration"]
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
ARITHMETIC = ("+", "-", "*")
MICROSECONDS = 1e6  # in a second
EXACT_INTEGERS = 2**53  # float64 holds every integer up to this

_SUMMED_IN_A_ROW = 16  # longer sums are nested, since parsers limit an expression's depth
_CHEAP_SIZE = 8  # steps that may as well be repeated


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """An operation on the values of other steps. One step may be the operand of several."""

    operation: str
    operands: tuple[Step, ...] = ()
    option: Any = None
    kind: Kind = "number"

    @cached_property
    def size(self) -> int:
        """How many steps and levels it takes, when it is written out in full."""
        own = len(self.option[0]) if self.operation == "lookup" else 1
        return own + sum(each.size for each in self.operands)

    @cached_property
    def reads_variable(self) -> bool:
        """Whether it lies within the body of a `let`."""
        operands = self.operands[:1] if self.operation == "let" else self.operands
        return self is VARIABLE or any(each.reads_variable for each in operands)

    @property
    def may_be_nan(self) -> bool:
        return self.kind != "text" and self.operation not in ("constant", "indicator", "known")

    def __add__(self, other: Operand) -> Step:
        return apply("+", self, other)

    def __sub__(self, other: Operand) -> Step:
        return apply("-", self, other)

    def __rsub__(self, other: float) -> Step:
        return apply("-", other, self)

    def __mul__(self, other: Operand) -> Step:
        return apply("*", self, other)

    def __truediv__(self, other: Operand) -> Step:
        return apply("/", self, other)

    def __rtruediv__(self, other: float) -> Step:
        return apply("/", other, self)

    def __neg__(self) -> Step:
        return self * -1


Operand = Step | float
VARIABLE = Step("variable")
NULL = Step("null")


def constant(value: Operand | str) -> Step:
    if isinstance(value, Step):
        return value
    if isinstance(value, str):
        return Step("constant", option=value, kind="text")
    return NULL if math.isnan(value) else Step("constant", option=float(value))


def apply(operation: str, *operands: Operand, option: Any = None, kind: Kind = "number") -> Step:
    step = Step(operation, tuple(map(constant, operands)), option, kind)
    _ = step.size, step.reads_variable  # now, while the operands' own are known, so none recurses
    return step


def known(value: Operand) -> Step:
    """The value, with a null for a NaN. Most targets would rank a NaN above every number."""
    value = constant(value)
    return apply("known", value, kind=value.kind) if value.may_be_nan else value


def compare(left: Operand, comparison: str, right: Operand) -> Step:
    return apply(comparison, known(left), known(right))


def indicator(condition: Step) -> Step:
    """1 where it holds, 0 where it does not, and null where it is null."""
    return apply("indicator", condition)


def is_null(value: Step) -> Step:
    return apply("is_null", known(value))


def cases(*branches: tuple[Step, Operand], otherwise: Operand = NULL) -> Step:
    """The value beside the first condition that holds. A null condition does not hold."""
    operands = [constant(each) for branch in branches for each in branch] + [constant(otherwise)]
    kinds = [each.kind for each in (*operands[1::2], operands[-1]) if each is not NULL]
    return apply("cases", *operands, kind=kinds[0] if kinds else "number")


def branches_of(operands: Sequence[Any]) -> list[tuple[Any, Any]]:
    """The conditions and values among the operands of `cases`."""
    return list(zip(operands[:-1:2], operands[1::2], strict=True))


def fill(value: Step, filler: Operand) -> Step:
    filler = constant(filler)
    return filler if value is NULL else apply("fill", known(value), filler, kind=value.kind)


def lookup(key: Step, keys: Sequence[Any], values: Sequence[float]) -> Step:
    """The value beside the key, or null if there is none. The keys are all text or all floats."""
    pairs = [pair for pair in zip(keys, values, strict=True) if not math.isnan(pair[1])]
    if not pairs:
        return NULL
    return apply("lookup", key, option=(tuple(k for k, _ in pairs), [float(v) for _, v in pairs]))


def let(value: Operand, body: Callable[[Step], Step]) -> Step:
    """`body` of a number that is computed once. The body must read no column of its own."""
    value = constant(value)
    if value.size <= _CHEAP_SIZE or value.reads_variable:
        return body(value)
    return apply("let", value, body(VARIABLE))


def total(terms: Sequence[Step]) -> Step:
    while len(terms) > _SUMMED_IN_A_ROW:
        starts = range(0, len(terms), _SUMMED_IN_A_ROW)
        terms = [total(terms[start : start + _SUMMED_IN_A_ROW]) for start in starts]
    return reduce(operator.add, terms)


def polynomial(x: Step, coefficients: Sequence[float]) -> Step:
    """By Horner's rule. The constant comes first."""
    value = constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = value * x + coefficient
    return value


def refusal(what: str, target: str, advice: str = "") -> ValueError:
    advice = advice or "compute it in a column of its own, and fit on that"
    return ValueError(f"cannot export {what} to {target}; {advice}")
