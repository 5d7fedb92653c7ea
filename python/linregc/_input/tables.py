"""Reads what callers hold as tables that the core can view. The core checks the values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import frames
from .arrays import READ_IN_PLACE, Table, as_floats, cell, epsilon_of
from .rounding import Check, allow, refuse


def table(data: Any, name: str, keep_missing: bool = False, check: Check = refuse) -> Table:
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
    frame = frames.wrap(data, name)
    if frame is not None:
        return frames.table(frame, name, check)
    mask = (
        np.ma.getmaskarray(data) if isinstance(data, np.ndarray) and np.ma.is_masked(data) else None
    )
    stored = array(np.ma.getdata(data) if mask is not None and keep_missing else data, name)
    values = as_floats(stored, name, check)
    if mask is not None:
        values = np.where(mask, values.dtype.type("nan"), values)
    return Table(
        values, None, np.full(values.size // max(len(values), 1), epsilon_of(stored.dtype))
    )


def array(data: Any, name: str) -> NDArray[Any]:
    """Anything array-like, of any type, in one or two dimensions."""
    if hasattr(data, "nnz"):
        raise TypeError(f"{name} is a sparse matrix; convert it with {name}.toarray()")
    if frames.has_128_bits(data):
        return np.array(data.to_list(), object)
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
    X: Any, y: Any, sample_weight: Any, keep_missing: bool = False, check: Check = refuse
) -> tuple[Table, Table, Table | None]:
    """Read the arguments of a regression."""
    if type(X) is not np.ndarray or sample_weight is not None:
        require_aligned(X=X, y=y, sample_weight=sample_weight)
    if sample_weight is None:
        return table(X, "X", keep_missing, check), table(y, "y", keep_missing, check), None
    return (
        table(X, "X", True, check),
        table(y, "y", True, check),
        table(sample_weight, "sample_weight", keep_missing),
    )


def fitted_columns(X: Any, feature_names: tuple[str, ...] | None) -> Table:
    """Read the X of a prediction. A dataframe gives the columns of these names, in this order."""
    if feature_names is not None and frames.is_row(X, feature_names):
        X = X.to_frame().T
    return _by_name(X, "X", feature_names)


def fitted_targets(y: Any, target_names: tuple[str, ...] | None) -> Table:
    """Read the y to compare with a prediction, by name too. A lone target may have any name."""
    if (
        target_names is not None
        and len(target_names) == 1
        and getattr(y, "shape", ())[1:] in ((), (1,))
    ):
        target_names = None
    return _by_name(y, "y", target_names)


def _by_name(data: Any, name: str, names: tuple[str, ...] | None) -> Table:
    frame = None if names is None else frames.wrap(frames.without_repeats(data, names), name)
    return (
        table(data, name, False, allow)
        if frame is None
        else frames.table(frame, name, allow, names)
    )


def positions(
    names: tuple[str, ...] | None, wanted: tuple[str, ...] | None, source: str, holder: str
) -> list[int] | None:
    """Where each wanted column is among `names`. None if in order, or if either is unnamed."""
    if names is None or wanted is None or names == wanted:
        return None
    if set(names) != set(wanted):
        raise ValueError(
            f"{source} {names}, but {holder} has {wanted}; select or rename them to match"
        )
    position = {name: j for j, name in enumerate(names)}
    return [position[name] for name in wanted]


def target_positions(
    names: tuple[str, ...] | None, wanted: tuple[str, ...] | None, source: str, holder: str
) -> list[int] | None:
    """The same for targets. A lone target may have any name."""
    return (
        None
        if names and wanted and len(names) == len(wanted) == 1
        else positions(names, wanted, source, holder)
    )


def require_aligned(**arguments: Any) -> None:
    """Refuse pandas and xarray objects that are equally long but whose indexes differ."""
    indexed = [
        (name, index) for name, data in arguments.items() if (index := _index(data)) is not None
    ]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) != len(reference) or index.equals(reference):
            continue
        if not index.astype(object).equals(reference.astype(object)):  # the types may differ
            cure = (
                f"reindex({first}.index)"
                if all(hasattr(arguments[each], "iloc") for each in (first, name))
                else f"reindex_like({first})"
            )
            raise ValueError(
                f"the index of {name} differs from that of {first}; align them with "
                f"{name}.{cure}, or pass {name}.to_numpy() to go by position"
            )


def _index(data: Any) -> Any:
    if hasattr(data, "iloc"):
        return data.index
    return data.indexes.get(data.dims[0]) if hasattr(type(data), "coords") and data.dims else None
