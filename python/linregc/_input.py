"""Reads what callers hold as tables that the core can view. The core checks the values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames
from ._arrays import READ_IN_PLACE, Table, as_floats, cell, epsilon_of


def table(data: Any, name: str, keep_missing: bool = False) -> Table:
    """Read the argument called `name`.

    With `keep_missing`, masked cells become NaN, for callers that may go on to ignore their rows.
    """
    if (
        type(data) is np.ndarray
        and data.dtype in READ_IN_PLACE
        and 0 < data.ndim < 3
        and data.flags.aligned
    ):
        return tuple.__new__(Table, (data, None, None))  # Table(data), less a Python call
    if isinstance(data, Table):
        return data
    frame = _frames.wrap(data, name)
    if frame is not None:
        return _frames.table(frame, name)
    mask = (
        np.ma.getmaskarray(data) if isinstance(data, np.ndarray) and np.ma.is_masked(data) else None
    )
    stored = array(np.ma.getdata(data) if mask is not None and keep_missing else data, name)
    values = as_floats(stored, name)
    if mask is not None:
        values = np.where(mask, values.dtype.type("nan"), values)
    return Table(
        values, None, np.full(values.size // max(len(values), 1), epsilon_of(stored.dtype))
    )


def array(data: Any, name: str) -> NDArray[Any]:
    """Anything array-like, of any type, in one or two dimensions."""
    if hasattr(data, "nnz"):
        raise TypeError(f"{name} is a sparse matrix; convert it with {name}.toarray()")
    is_list = isinstance(data, list | tuple)
    if is_list and data and isinstance(data[0], np.ndarray) and np.ma.isMaskedArray(data[0]):
        data = np.ma.array(data)  # keeps the rows' masks
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):
        where = cell(np.argwhere(np.ma.getmaskarray(data))[0])
        raise ValueError(f"{name} has a masked cell at {where}; drop or fill it first")
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if values.ndim == 0:
        raise TypeError(f"{name} must be an array, not {type(data).__name__}")
    if values.ndim > 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {values.ndim}")
    if is_list and values.dtype == np.float64 and (np.abs(values) >= 2.0**53).any():
        return np.array(data, object)  # there may be integers among them that were rounded
    return values


def training_data(
    X: Any, y: Any, sample_weight: Any, keep_missing: bool = False
) -> tuple[Table, Table, Table | None]:
    """Read the arguments of a regression."""
    if type(X) is not np.ndarray or sample_weight is not None:
        require_aligned(X=X, y=y, sample_weight=sample_weight)
    if sample_weight is None:
        return table(X, "X", keep_missing), table(y, "y", keep_missing), None
    return (
        table(X, "X", True),
        table(y, "y", True),
        table(sample_weight, "sample_weight", keep_missing),
    )


def fitted_columns(X: Any, feature_names: tuple[str, ...] | None) -> Table:
    """Read the X of a prediction. A dataframe gives the columns of these names, in this order."""
    frame = None if feature_names is None else _frames.wrap(X, "X")
    return table(X, "X") if frame is None else _frames.table(frame, "X", feature_names)


def require_aligned(**arguments: Any) -> None:
    """Refuse pandas objects that are equally long but whose indexes differ."""
    indexed = [(name, data.index) for name, data in arguments.items() if hasattr(data, "iloc")]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise ValueError(
                f"the index of {name} differs from that of {first}; align them with "
                f"{name}.reindex({first}.index), or pass {name}.to_numpy() to go by position"
            )
