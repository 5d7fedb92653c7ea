"""Runs the caller's own code on pandas series, and checks that it works row by row.

This is the only place where text is evaluated. No `Foreign` node is ever made from a saved file.
"""

from __future__ import annotations

import importlib
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ..containers.arrays import EXACT_IN_FLOAT64
from . import values
from .tree import Foreign
from .values import Value

# Places among the rows. Multiples of the golden ratio are spread evenly, and come in no order.
_SHUFFLE = np.arange(32) * 0.6180339887498949 % 1
_AGREEMENT = 1e-9  # a library may sum in another order for another number of rows


class Module(NamedTuple):
    """Stands for a module among the caller's objects, which would not pickle."""

    name: str


@lru_cache(maxsize=256)
def _compiled(code: str) -> CodeType:
    return compile(code, "<formula>", "eval")


def result_of(node: Foreign, arguments: list[Any]) -> Any:
    names: dict[str, Any] = {"__builtins__": {}}
    for name, each in node.objects.items():
        names[name] = importlib.import_module(each.name) if isinstance(each, Module) else each
    names |= {f"_{j}": argument for j, argument in enumerate(arguments)}
    return eval(_compiled(node.code), names)


def run(node: Foreign, operands: list[Value]) -> Value:
    rows = _rows(operands)
    if node.types:
        operands = list(map(_as_fitted, operands, node.types))
    found = values.of_result(result_of(node, list(map(_as_argument, operands))), node.code)
    if found.data.shape[-1] != rows:
        raise ValueError(
            "it must give a value for each row, from that row alone; the summaries that are "
            "learnt are min, max, mean, median, std, sum and quantile, of a whole column"
        )
    return found


def _as_fitted(value: Value, fitted: str) -> Value:
    """In the type that it had in the fit, on which code such as ``astype(str)`` depends."""
    data, kinds = value.data, value.data.dtype.kind + fitted[1]
    if data.dtype.str == fitted:
        return value
    if kinds == "fi":
        data = np.where(values.missing(value), 0, data)
        if (data.astype(fitted) != data).any():
            return value
    return value._replace(data=data.astype(fitted)) if kinds in ("MM", "mm", "if", "fi") else value


def _rows(operands: list[Value]) -> int:
    return max(int(each.data.shape[-1]) for each in operands if each.data.ndim)


def _as_argument(value: Value) -> Any:
    """A series that cannot be written to, an array with a row for each row, or a scalar."""
    pandas, data = values.pandas(), value.data
    if data.ndim == 0:
        return values.as_object(values.as_constant(value))
    if data.ndim == 2:
        return np.where(values.missing(value), np.nan, data).T
    is_small = value.nulls is not None and data.dtype.kind in "iub"
    if is_small and (abs(data.astype(np.float64)) < EXACT_IN_FLOAT64).all():
        value = value._replace(data=data.astype(np.float64))  # as pandas would hold them
    column = values.as_column(value)
    if isinstance(column, np.ndarray):
        column = column.view()
        column.flags.writeable = False
    return pandas.Series(column, dtype=object if column.dtype == object else None, copy=False)


def require_row_by_row(node: Foreign, operands: list[Value], whole: Value) -> None:
    """Refuse code that gives another value for a row alone, or among other rows in another order.

    A mean, a rank or a quantile shows most plainly in the extremes, so those are the rows tried.
    """
    masks = [values.missing_rows(each) for each in operands if np.ndim(each.nulls)]
    if masks and not node.handles_nulls:
        known = ~np.any(masks, axis=0)
        operands, whole = (
            [values.rows_of(each, known) for each in operands],
            values.rows_of(whole, known),
        )
    if _rows(operands) < 2:
        return
    extremes = {row for each in (*operands, whole) for row in _extremes(each)}
    shuffled = np.concatenate([(_SHUFFLE * _rows(operands)).astype(int), sorted(extremes)])
    typical = values.rows_of(whole, shuffled)
    for rows in (shuffled, *(np.array([row]) for row in sorted(extremes))):
        try:
            again = run(node, [values.rows_of(each, rows) for each in operands])
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{DEPENDS}. On fewer rows it fails: {error}") from error
        if not _agree(again, values.rows_of(whole, rows), typical):
            raise ValueError(DEPENDS)


DEPENDS = (
    "it depends on the other rows, and so would change with the rows that are predicted; "
    "write a summary in the formula itself, as in I(x - x.mean()), or compute it as a column"
)


def _extremes(value: Value) -> list[int]:
    """The rows of its least and its greatest value, and one in which it is missing."""
    if value.data.ndim == 0:
        return []
    data = value.data if value.data.ndim == 1 else value.data[-1]
    if value.nulls is None:
        return _ends(data)
    is_missing = values.missing_rows(value)
    present = np.flatnonzero(~is_missing)
    ends = present[_ends(data[present])].tolist() if len(present) else []
    return [int(is_missing.argmax()), *ends]


def _ends(data: Any) -> list[int]:
    return [0, len(data) - 1] if values.is_text(data) else [int(data.argmin()), int(data.argmax())]


def _agree(again: Value, expected: Value, typical: Value) -> bool:
    if again.data.shape != expected.data.shape or again.fields != expected.fields:
        return False
    is_missing = values.missing(expected)
    if (values.missing(again) != is_missing).any():
        return False
    found, wanted = again.data[~is_missing], expected.data[~is_missing]
    if found.tolist() == wanted.tolist():
        return True
    if found.dtype.kind != "f" or wanted.dtype.kind != "f":
        return False
    size = np.median(abs(typical.data[~values.missing(typical)]))
    return bool(np.allclose(found, wanted, _AGREEMENT, _AGREEMENT * size))
