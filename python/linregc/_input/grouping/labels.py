"""Class labels: values of any kind, which the core knows only as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..containers import columns, frames, tables
from ..containers.views import Indices, Table
from . import keys

_ONE_LABEL = "y must hold one label for each row: a bool, int64, float64 or string"


def column_of(y: Any) -> Any:
    column, *others = keys.columns_of(y, "y")
    if others:
        raise TypeError(_ONE_LABEL)
    return column


def are_labels(y: Any) -> bool:
    """Whether it holds text or categories, and not numbers or booleans."""
    frame = frames.open_frame(y, "y")
    if frame is not None:
        return len(frame.names) == 1 and columns.kind_of(frame.column_at(0)) in (
            "text",
            "categories",
        )
    values = y if isinstance(y, np.ndarray) else tables.array(y, "y")
    if values.dtype.kind == "O":
        return any(isinstance(value, str) for value in values.flat)
    return values.dtype.kind in "UT"


def read(
    column: Any, skipped: Indices, classes: NDArray[Any] | None = None, many: bool = False
) -> tuple[NDArray[Any], Table]:
    """The classes, found unless given, and each label's position among them or -1.

    Unless there may be `many`, the classes found are the first two labels to appear, sorted.
    Skipped rows hold 0.
    """
    rows = np.delete(np.arange(len(column)), skipped) if len(skipped) else None
    row_index: Any = slice(None) if rows is None else rows
    used = column if rows is None else column[rows]
    nulls = keys.find_nulls(used)
    if nulls is not None:
        in_all_rows = np.zeros(len(column), bool)
        in_all_rows[row_index] = nulls
        raise keys.null_error("y", in_all_rows)
    found: NDArray[np.integer]
    if classes is None and not many:
        values = _values(used)
        classes = _as_classes(keys.factorise(_first_two(values), "y").levels, values, rows)
        found = _encode(values, classes)
    elif classes is not None and len(classes) <= 2:
        found = _encode(_values(used), classes)
    else:
        factor = keys.factorise(used, "y")
        distinct = _values(factor.levels)
        if classes is None:
            classes = _as_classes(keys.factorise(distinct, "y").levels, used, rows)
        place = {label: j for j, label in enumerate(classes.tolist())}
        places = [place.get(label, -1) for label in distinct.tolist()]
        found = factor.codes
        if places != list(range(len(places))):
            found = np.array(places, np.int64)[found]
    codes = np.zeros(len(column), np.float32)
    codes[row_index] = found
    return classes, tables.skipping(Table(codes), skipped)


def with_others(classes: NDArray[Any], column: Any, codes: Table) -> NDArray[Any]:
    """The classes, and then the labels to which `read` gave the code -1."""
    rows = np.flatnonzero(tables.dense(codes) < 0)
    if not len(rows):
        return classes
    others = _values(keys.factorise(column[rows], "y").levels)
    return np.array([*classes.tolist(), *others.tolist()])


def _first_two(values: NDArray[Any]) -> NDArray[Any]:
    """The first value, and the first that differs from it. If none does, the first again."""
    if len(values) == 0:
        return values
    second = (values != values[:1]).argmax()
    return values[[0, second]]


def _values(column: Any) -> NDArray[Any]:
    return column if isinstance(column, np.ndarray) else frames.to_numpy(column)


def _as_classes(classes: NDArray[Any], column: Any, rows: Indices | None) -> NDArray[Any]:
    """The sorted labels of a column, in a type that a file can hold."""
    labels = classes.tolist()
    if classes.dtype.kind in "OT" or classes.dtype == np.longdouble:
        classes = np.array(labels, float if classes.dtype.kind == "f" else None)
    if classes.dtype.kind not in "biufU" or classes.ndim != 1 or classes.tolist() != labels:
        raise TypeError(_ONE_LABEL)
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        at = np.isinf(_values(column).astype(float)).argmax()
        row = at if rows is None else rows[at]
        raise ValueError(f"y has inf at row {row}; drop or fill it first")
    classes.flags.writeable = False
    return classes


def _encode(values: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int8]:
    """Each value's position among a few classes, or -1. Adding is faster than a masked write."""
    codes = np.full(len(values), -1, np.int8)
    values_are_text, classes_are_text = values.dtype.kind in "UT", classes.dtype.kind == "U"
    if values.dtype.kind == "O" or values_are_text == classes_are_text:
        for position, label in enumerate(classes):
            codes += (values == label) * np.int8(position + 1)
    return codes
