"""Class labels and group keys: values of any kind, which the core knows only as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _input


def read(data: Any, name: str) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values that are present, one for each row, and a mask of the missing ones if any are."""
    frame = _frames.wrap(data, name)
    if frame is not None and (_frames.is_series(frame) or len(frame.columns) == 1):
        values, nulls = _frames.present_values(
            frame if _frames.is_series(frame) else frame.get_column(frame.columns[0])
        )
    elif frame is not None:  # row by row, so that no column takes on another's type
        values, nulls = np.fromiter(frame.iter_rows(), object, len(frame)), None
    else:
        values, nulls = _input.array(data, name), None
        if values.dtype.kind == "U" and isinstance(data, list | tuple):
            values = np.array(data, object)  # or a NaN among strings would become "nan"
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim == 2:
        values = np.fromiter(map(tuple, values.tolist()), object, len(values))
    if values.dtype.kind == "O":
        missing = np.fromiter(map(_is_missing, values), bool, len(values))
    elif values.dtype.kind in "fMm":
        missing = values != values
    else:
        return values, nulls
    if not missing.any():
        return values, nulls
    if nulls is not None:
        nulls = nulls.copy()
        nulls[~nulls] = missing
    return values[~missing], missing if nulls is None else nulls


def complete(data: Any, name: str) -> NDArray[Any]:
    """The values, none of which may be missing."""
    values, nulls = read(data, name)
    if nulls is not None:
        raise missing_error(name, nulls)
    return values


def missing_error(name: str, nulls: NDArray[np.bool_]) -> ValueError:
    return ValueError(f"{name} has NaN or a null at row {nulls.argmax()}; drop or fill it first")


def _is_missing(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_missing, value))
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True


def factorise(values: NDArray[Any], name: str) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The distinct values in order, and each row's position among them."""
    if values.dtype.kind != "O":
        return np.unique(values, return_inverse=True)
    try:
        distinct = sorted(set(values))
    except TypeError as error:
        raise TypeError(f"{name} has values that cannot be sorted: {error}") from None
    position = {value: i for i, value in enumerate(distinct)}
    codes = np.fromiter(map(position.__getitem__, values), np.int64, len(values))
    return np.fromiter(distinct, object, len(distinct)), codes


def find_classes(y: Any) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Up to two classes, sorted, and y as `encode` gives it. The core refuses any other number."""
    values = complete(y, "y")
    first = values[:1]
    pair = np.concatenate([first, values[[(values != first).argmax()]] if len(values) else first])
    classes = factorise(pair, "y")[0]
    labels = classes.tolist()
    if classes.dtype.kind in "OT" or classes.dtype == np.longdouble:
        classes = np.array(labels, float if classes.dtype.kind == "f" else None)
    if classes.dtype.kind not in "biufU" or classes.ndim != 1 or classes.tolist() != labels:
        raise TypeError("y must hold one label for each row: a bool, int64, float64 or string")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError(
            f"y has inf at row {np.isinf(values.astype(float)).argmax()}; drop or fill it first"
        )
    classes.flags.writeable = False
    return classes, encode(values, classes)


def encode(values: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.float32]:
    """Each label's position among the classes, or -1."""
    codes = np.full(len(values), -1, np.int8)
    if values.dtype.kind == "O" or (values.dtype.kind in "UT") == (classes.dtype.kind == "U"):
        for position, label in enumerate(classes):
            codes += (values == label) * np.int8(position + 1)
    return codes.astype(np.float32)
