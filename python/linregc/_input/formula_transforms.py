"""Computes a formula's expressions from columns, and holds what their transforms have learnt."""

from __future__ import annotations

import ast
import copy
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .formula_syntax import CONSTANTS, FUNCTIONS, NUMPY_FUNCTIONS, STATEFUL

State = dict[str, dict[str, Any]]  # what each call of a stateful transform has learnt, by its text

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "USub": operator.neg,
}
_ORDERINGS: dict[str, Callable[..., Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}
# Given integers these would overflow, and given flags they would work in half precision.
_ON_FLOATS = {getattr(np, name).__name__ for name in NUMPY_FUNCTIONS} - {"minimum", "maximum"}
# A float result below this shows that the integer result fits, however its operands were rounded.
_SAFE_INTEGER = 2.0**63 - 2.0**16


class Computed(NamedTuple):
    values: Any
    fields: tuple[str, ...] | None = None  # the names of the columns, if `values` is a matrix


def compute(
    tree: ast.expr, scope: Mapping[str, Any], state: State, learn: bool = False
) -> Computed:
    """Evaluate an expression, given the value of each name in it.

    With `learn`, stateful transforms record what they find in `state`.
    """
    transformed: list[Computed] = []

    def call(text: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(function, np.ufunc) and len(arguments) != function.nin:
            count = ("one argument", "two arguments")[function.nin > 1]
            raise TypeError(f"{function.__name__} takes {count}, not {len(arguments)}")
        if isinstance(function, np.ufunc) and function.__name__ in _ON_FLOATS:
            if any(getattr(each, "dtype", None) == np.dtype(object) for each in arguments):
                raise TypeError(f"{function.__name__} needs numbers, not text or categories")
            arguments = tuple(map(_as_float, arguments))
        if not getattr(function, "__is_stateful_transform__", False):
            return function(*arguments, **keywords)
        x = np.asarray(arguments[0], np.float64)
        known = np.isfinite(x)
        if learn:
            if not known.any():
                raise ValueError(f"{text} has no row with a number to learn from")
            learnt: dict[str, Any] = {}
            function(x[known], *arguments[1:], **keywords, _state=learnt)
            state[text] = {key: _plain(value) for key, value in learnt.items()}
        found = _unpack(function(x[known], *arguments[1:], **keywords, _state=dict(state[text])))
        values = np.empty((len(x), *found.values.shape[1:]), order="F")
        values.T[...] = x  # a NaN or an infinity stays one
        values[known] = found.values
        transformed.append(found._replace(values=values))
        return values

    routes = {"__builtins__": {}, "<listed>": _listed, "<call>": call, "<operate>": _operate}
    with np.errstate(all="ignore"):
        value = eval(_compiled(tree), {**scope, **routes})
    return transformed[-1] if transformed and transformed[-1].values is value else _unpack(value)


@lru_cache(maxsize=1024)
def _compiled(tree: ast.expr) -> Any:
    """The expression, with its calls and its operators passed through the routes of `compute`."""

    def through(route: str, label: str, *arguments: ast.expr) -> ast.Call:
        return ast.Call(ast.Name(route, ast.Load()), [ast.Constant(label), *arguments], [])

    class Route(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            text = ast.unparse(node) if isinstance(node, ast.Call | ast.Attribute) else ""
            match self.generic_visit(node):
                case ast.Attribute() if text in CONSTANTS:
                    return through("<listed>", text)
                case ast.Call(function, arguments, keywords):
                    if ast.unparse(function) in FUNCTIONS:  # though a column may have its name
                        function = through("<listed>", ast.unparse(function))
                    routed = through("<call>", text, function, *arguments)
                    routed.keywords = keywords
                    return routed
                case ast.BinOp(left, op, right) if type(op).__name__ in _ARITHMETIC:
                    return through("<operate>", type(op).__name__, left, right)
                case ast.Compare(left, [order], [right]) if type(order).__name__ in _ORDERINGS:
                    return through("<operate>", type(order).__name__, left, right)
                case ast.UnaryOp(ast.USub(), operand):
                    return through("<operate>", "USub", operand)
            return node

    routed = ast.Expression(Route().visit(copy.deepcopy(tree)))
    return compile(ast.fix_missing_locations(routed), "<formula>", "eval")


def _listed(name: str) -> Any:
    from formulaic.transforms import TRANSFORMS

    return TRANSFORMS[name] if name in (*STATEFUL, "I") else getattr(np, name.removeprefix("np."))


def _operate(name: str, *operands: Any) -> Any:
    """Arithmetic in which flags are 0 and 1, and integers become floats before they overflow."""
    operands = tuple(map(_number, operands))
    function = (_ARITHMETIC | _ORDERINGS)[name]
    kinds = {_kind(each) for each in operands}
    if not kinds <= set("ifmM"):
        if name != "Add":
            raise TypeError("text and categories can only be joined by +, or compared by == and !=")
        return function(*operands)
    if kinds != {"i"} or name in _ORDERINGS:
        return function(*operands)
    rounded = function(*map(_as_float, operands))
    is_whole = name != "Pow" or np.all(operands[1] >= 0)
    return function(*operands) if is_whole and np.all(abs(rounded) < _SAFE_INTEGER) else rounded


def _kind(value: Any) -> str:
    return str(getattr(getattr(value, "dtype", None), "kind", "O"))


def _number(value: Any) -> Any:
    """Python's numbers as NumPy's, whose size is bounded, and every number in 64 bits."""
    if isinstance(value, int | float):
        value = (
            np.int64(value) if isinstance(value, int) and abs(value) < 2**63 else np.float64(value)
        )
    return value.astype(np.int64) if _kind(value) == "b" else widened(value)


def widened(values: Any) -> Any:
    """Numbers as int64 or float64, so that no result depends on how narrowly they were stored."""
    if _kind(values) not in "iuf" or values.dtype in (np.int64, np.float64):
        return values
    is_whole = _kind(values) != "f" and np.all(values <= np.iinfo(np.int64).max)
    return values.astype(np.int64 if is_whole else np.float64)


def _as_float(value: Any) -> Any:
    value = _number(value)
    return value.astype(np.float64) if _kind(value) == "i" else value


def _unpack(value: Any) -> Computed:
    """What a function returned, which formulaic may have wrapped, as an array if it is columns."""
    metadata = getattr(value, "__formulaic_metadata__", None)
    value = getattr(value, "__wrapped__", value)
    fields = getattr(metadata, "column_names", None) or getattr(value, "columns", None)
    if isinstance(value, dict):
        fields, value = list(value), np.column_stack(list(value.values()))
    if getattr(value, "ndim", 1) != 2:
        return Computed(value)
    names = tuple(map(str, range(value.shape[1]) if fields is None else fields))
    return Computed(np.asarray(value), names)


def _plain(value: Any) -> Any:
    """State as JSON would give it back, so that a loaded fit computes the same bits."""
    if isinstance(value, dict) and set(value) == set(range(len(value))):
        return [_plain(value[k]) for k in range(len(value))]
    is_numpy = isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0)
    return value.item() if is_numpy else value
