"""The derivative of a tree by one column of numbers, by the chain rule.

A step, such as a comparison or `floor`, has none. Only the caller's own code is differenced.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .evaluation import Evaluation, option
from .functions import FUNCTIONS
from .tree import Call, Column, Foreign, Node, columns_of
from .values import Value, missing

# A central difference has the least error at about the cube root of the rounding.
_RELATIVE_STEP = 6e-6

_POWER = (lambda a, b: b * a ** (b - 1), lambda a, b: a**b * np.log(a))
# A function's derivative by each operand, from the operands' numbers. Booleans choose an operand.
_PARTIALS: dict[str, tuple[Callable[..., Any] | None, ...]] = {
    "+": (lambda a, b: 1.0, lambda a, b: 1.0),
    "-": (lambda a, b: 1.0, lambda a, b: -1.0),
    "*": (lambda a, b: b, lambda a, b: a),
    "/": (lambda a, b: 1 / b, lambda a, b: -a / b / b),
    "%": (lambda a, b: 1.0, lambda a, b: -(a // b)),
    "**": _POWER,
    "power": _POWER,
    "negative": (lambda x: -1.0,),
    "float": (lambda x: 1.0,),
    "magnitude": (np.sign,),
    "abs": (np.sign,),
    "log": (lambda x: 1 / x,),
    "log2": (lambda x: 1 / (x * np.log(2)),),
    "log10": (lambda x: 1 / (x * np.log(10)),),
    "log1p": (lambda x: 1 / (1 + x),),
    "exp": (np.exp,),
    "exp2": (lambda x: np.exp2(x) * np.log(2),),
    "expm1": (np.exp,),
    "sqrt": (lambda x: 0.5 / np.sqrt(x),),
    "cbrt": (lambda x: 1 / (3 * np.cbrt(x) ** 2),),
    "square": (lambda x: 2 * x,),
    "sin": (np.cos,),
    "cos": (lambda x: -np.sin(x),),
    "tan": (lambda x: 1 / np.cos(x) ** 2,),
    "arcsin": (lambda x: 1 / np.sqrt(1 - x * x),),
    "arccos": (lambda x: -1 / np.sqrt(1 - x * x),),
    "arctan": (lambda x: 1 / (1 + x * x),),
    "sinh": (np.cosh,),
    "cosh": (np.sinh,),
    "tanh": (lambda x: 1 / np.cosh(x) ** 2,),
    "arcsinh": (lambda x: 1 / np.hypot(1, x),),
    "minimum": (lambda a, b: a <= b, lambda a, b: a > b),
    "maximum": (lambda a, b: a >= b, lambda a, b: a < b),
    "fmin": (lambda a, b: (a <= b) | np.isnan(b), lambda a, b: (a > b) | np.isnan(a)),
    "fmax": (lambda a, b: (a >= b) | np.isnan(b), lambda a, b: (a < b) | np.isnan(a)),
    "fillna": (lambda a, b: ~np.isnan(a), lambda a, b: np.isnan(a)),
    "where": (None, lambda test, a, b: test != 0, lambda test, a, b: test == 0),
}


def has_slope(node: Node, column: str) -> bool:
    """Whether it depends on the column other than through steps."""
    if isinstance(node, Column | Foreign):
        return column in columns_of(node)
    return isinstance(node, Call) and bool(_sloping_operands(node, column))


def slope(node: Node, column: str, evaluation: Evaluation) -> Any:
    """A number, or an array of the shape of the node's value. The node must have a slope."""
    if isinstance(node, Column):
        return 1.0
    if isinstance(node, Foreign):
        return _central_difference(node, column, evaluation)
    assert isinstance(node, Call)
    function = FUNCTIONS[node.function]
    operands = [_floats(evaluation.keep(each)) for each in node.arguments[: function.operands]]
    if function.is_basis:
        options = map(option, node.arguments[1:])
        of_basis = function.compute(operands[0], *options, slopes=True).data
        of_basis *= slope(node.arguments[0], column, evaluation)
        return of_basis
    total: Any = 0.0
    for place, derivative in _sloping_operands(node, column):
        partial, inner = derivative(*operands), slope(node.arguments[place], column, evaluation)
        chooses = np.asarray(partial).dtype == bool
        # Where the operand is flat, so is the result, even if its own derivative is infinite.
        product = inner if chooses else np.where(inner == 0, 0.0, partial * inner)
        total = total + (np.where(partial, product, 0.0) if chooses else product)
    return total


def _sloping_operands(node: Call, column: str) -> list[tuple[int, Any]]:
    is_basis = FUNCTIONS[node.function].is_basis
    partials = (FUNCTIONS[node.function].compute,) if is_basis else _PARTIALS.get(node.function, ())
    return [
        (place, derivative)
        for place, derivative in enumerate(partials)
        if derivative is not None and has_slope(node.arguments[place], column)
    ]


def _floats(value: Value) -> Any:
    data = np.asarray(value.data, np.float64)
    return data if value.nulls is None else np.where(missing(value), np.nan, data)


def _central_difference(node: Foreign, column: str, evaluation: Evaluation) -> Any:
    x = _floats(evaluation.value(Column(column)))
    spread = np.nanstd(x) or np.nanmax(np.abs(x)) or 1.0
    step = _RELATIVE_STEP * np.where(x == 0, spread, np.minimum(np.abs(x), spread))
    step = np.maximum(step, np.spacing(np.abs(x)))
    ends = [x - step, x + step]
    low, high = (
        _floats(Evaluation(evaluation.columns | {column: end}, evaluation.rows).value(node))
        for end in ends
    )
    return (high - low) / (ends[1] - ends[0])
