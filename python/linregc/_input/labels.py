"""Class labels: values of any kind, which the core knows only as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import frames, keys

_ONE_LABEL = "y must hold one label for each row: a bool, int64, float64 or string"


def read(y: Any) -> NDArray[Any]:
    """The labels, none of which may be missing."""
    column, *others = keys.columns_of(y, "y")
    if others:
        raise TypeError(_ONE_LABEL)
    nulls = keys.find_nulls(column)
    if nulls is not None:
        raise keys.null_error("y", nulls)
    return column if isinstance(column, np.ndarray) else frames.to_numpy(column)


def find_classes(y: Any) -> tuple[NDArray[Any], NDArray[np.float32]]:
    """Up to two classes, sorted, and y as `encode` gives it. The core refuses any other number."""
    values = read(y)
    first = values[:1]
    pair = np.concatenate([first, values[[(values != first).argmax()]] if len(values) else first])
    classes = keys.factorise(pair, "y").levels
    labels = classes.tolist()
    if classes.dtype.kind in "OT" or classes.dtype == np.longdouble:
        classes = np.array(labels, float if classes.dtype.kind == "f" else None)
    if classes.dtype.kind not in "biufU" or classes.ndim != 1 or classes.tolist() != labels:
        raise TypeError(_ONE_LABEL)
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
