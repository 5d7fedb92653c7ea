"""Operators on NumPy data, in which booleans count as 0 and 1 and integers never wrap round."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .values import is_text

Operation = Callable[..., Any]

# A float result below this shows that the integer result fits, however its operands were rounded.
_SAFE_INTEGER = 2.0**63 - 2.0**16
_NO_TEXT = "text and categories can only be joined by +, or compared by == and !="


def as_number(data: Any) -> Any:
    if is_text(data):
        raise TypeError(_NO_TEXT)
    return data.astype(np.int64) if data.dtype.kind == "b" else data


def as_float(data: Any, function: str) -> Any:
    if data.dtype.kind not in "fiub":
        holds = "text or categories" if is_text(data) else "times or durations"
        raise TypeError(f"{function} needs numbers, not {holds}")
    return data.astype(np.float64, copy=False)


def exact(operation: Operation) -> Operation:
    """The operation in integers while every result fits in 64 bits, and in float64 beyond."""

    def compute(*operands: Any) -> Any:
        operands = tuple(map(as_number, operands))
        if not all(each.dtype.kind in "iu" for each in operands):
            return operation(*operands)
        rounded = operation(*(each.astype(np.float64) for each in operands))
        if not (abs(rounded) < _SAFE_INTEGER).all():
            return rounded
        if operation is operator.pow and (operands[1] < 0).any():
            return rounded
        is_division = operation in (operator.floordiv, operator.mod)
        if is_division and any(each.dtype.kind == "u" for each in operands):
            if any((each < 0).any() for each in operands):
                return rounded
            return operation(*(each.astype(np.uint64) for each in operands)).astype(np.int64)
        # The other operations are the same modulo 2**64, whether or not the operands have a sign.
        return operation(*(each.astype(np.int64, copy=False) for each in operands))

    return compute


def on_numbers(operation: Operation) -> Operation:
    return lambda *operands: operation(*map(as_number, operands))


_add_numbers = exact(operator.add)


def add(left: Any, right: Any) -> Any:
    if is_text(left) or is_text(right):
        return np.add(np.asarray(left, object), np.asarray(right, object), dtype=object)
    return _add_numbers(left, right)


def equal(left: Any, right: Any) -> Any:
    for numbers, text in ((left, right), (right, left)):
        if numbers.ndim and numbers.dtype.kind in "fiub" and text.dtype.kind == "U":
            raise TypeError("it compares numbers with text, and they are never equal")
    if is_text(left) or is_text(right):
        return np.equal(np.asarray(left, object), np.asarray(right, object))
    return np.equal(left, right)


def not_equal(left: Any, right: Any) -> Any:
    return ~equal(left, right)


def bitwise(operation: Operation) -> Operation:
    def compute(*operands: Any) -> Any:
        if not all(each.dtype.kind in "biu" for each in operands):
            raise TypeError("&, |, ^ and ~ need booleans; put each comparison in parentheses")
        return operation(*operands)

    return compute
