"""Turns what callers hold into arrays that the core reads in place. The core checks the values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32))
_REFUSED_KINDS = {
    "c": "complex numbers; use the real and imaginary parts as two columns",
    "M": "dates; subtract an origin and convert to a number, such as days",
    "m": "durations; convert them to a number, such as seconds",
    "V": "records; stack the numeric fields as columns",
}
_TEXT = "convert it to numbers, or one-hot encode it"


class Table(NamedTuple):
    """Aligned float64 or float32 values in one or two dimensions, and what is known of them."""

    values: NDArray[Any]
    names: tuple[str, ...] | None = None
    epsilon: Floats | None = None  # each column's rounding, where it is coarser than the dtype's


def table(data: Any, name: str, *, keep_missing: bool = False) -> Table:
    """Read the argument called `name`.

    With `keep_missing`, masked cells become NaN, for callers that may go on to ignore their rows.
    """
    if type(data) is not np.ndarray:
        data = _as_array(data, name, keep_missing)
    if not 1 <= data.ndim <= 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {data.ndim}")
    if data.dtype in _READ_IN_PLACE and data.flags.aligned:
        return Table(data)
    if data.dtype.kind == "f" and data.itemsize == 2:
        columns = 1 if data.ndim == 1 else data.shape[1]
        return Table(
            data.astype(np.float32), None, np.full(columns, np.finfo(np.float16).eps, float)
        )
    return Table(_as_floats(data, name))


def training_data(X: Any, y: Any, sample_weight: Any) -> tuple[Table, Table, Table | None]:
    """Read the arguments of a regression."""
    if sample_weight is None:
        return table(X, "X"), table(y, "y"), None
    return (
        table(X, "X", keep_missing=True),
        table(y, "y", keep_missing=True),
        table(sample_weight, "sample_weight"),
    )


def fitted_columns(X: Any, feature_names: tuple[str, ...] | None) -> Table:
    """Read the X of a prediction, for a model that was fitted on `feature_names`."""
    return table(X, "X")


def cell(index: Any) -> str:
    """Name a cell from its index in an array of one or two dimensions."""
    return ", ".join(f"{axis} {int(i)}" for axis, i in zip(("row", "column"), index, strict=False))


def _as_array(data: Any, name: str, keep_missing: bool) -> NDArray[Any]:
    if hasattr(data, "nnz"):
        raise TypeError(f"{name} is a sparse matrix; convert it with {name}.toarray()")
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):
        mask = np.ma.getmaskarray(data)
        if not keep_missing:
            where = cell(np.argwhere(mask)[0])
            raise ValueError(f"{name} has a masked cell at {where}; drop or fill it first")
        return np.where(mask, np.nan, table(np.ma.getdata(data), name).values)
    if data is None:
        raise TypeError(f"{name} must be an array of numbers, not None")
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _as_floats(data: NDArray[Any], name: str) -> NDArray[Any]:
    kind = data.dtype.kind
    if kind in _REFUSED_KINDS:
        raise TypeError(f"{name} holds {_REFUSED_KINDS[kind]}")
    if kind in "UST":
        raise TypeError(f"{name} holds text; {_TEXT}")
    if kind == "O":
        return _objects_as_floats(data, name)
    if kind == "f":
        return data.astype(np.float32 if data.itemsize == 4 else np.float64)
    floats = data.astype(np.float64)
    if data.itemsize == 8:
        _require_distinct_columns(data, floats, name)
    return floats


def _objects_as_floats(data: NDArray[Any], name: str) -> Floats:
    floats = np.empty(data.shape)
    for index, value in np.ndenumerate(data):
        if isinstance(value, str | bytes):
            raise TypeError(f"{name} has text at {cell(index)}; {_TEXT}")
        try:
            if isinstance(value, np.complexfloating | np.datetime64 | np.timedelta64):
                raise TypeError  # float() would accept these, and drop part of their meaning
            floats[index] = np.nan if value is None else float(value)
        except (TypeError, OverflowError):
            message = f"{name} has {value!r} at {cell(index)}, which is not a float64 number"
            raise TypeError(message) from None
    _require_distinct_columns(data, floats, name)
    return floats


def _require_distinct_columns(data: NDArray[Any], floats: Floats, name: str) -> None:
    if data.size == 0 or (floats.max() < 2.0**53 and floats.min() > -(2.0**53)):
        return
    if data.ndim == 1:
        require_distinct_integers(data, floats, name)
    else:
        for j in range(data.shape[1]):
            require_distinct_integers(data[:, j], floats[:, j], f"{name} column {j}")


def require_distinct_integers(column: NDArray[Any], floats: Floats, label: str) -> None:
    """Refuse integers that conversion to `floats` merged, or moved by a millionth of their range."""
    large = np.abs(floats) >= 2.0**53
    if not large.any():
        return
    exact = {int(v) for v in column[large].tolist() if isinstance(v, int | np.integer)}
    moved = max((abs(v - int(float(v))) for v in exact), default=0)
    if len({float(v) for v in exact}) < len(exact) or moved > 1e-6 * np.ptp(floats) > 0:
        raise ValueError(
            f"{label} holds integers beyond 2**53 that float64 cannot tell apart; "
            "subtract an origin, such as the first value"
        )
