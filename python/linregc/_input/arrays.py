"""Turns NumPy arrays of any kind into ones that the core reads in place."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rounding import Check, refuse

Floats = NDArray[np.float64]

READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32))
# What cannot be a feature, by NumPy's letter for its kind, and what to do about it.
REFUSED = {
    "c": "complex numbers; use the real and imaginary parts as two columns",
    "M": "dates; subtract an origin and convert to a number, such as days",
    "m": "durations; convert them to a number, such as seconds",
    "V": "records; stack the numeric fields as columns",
    **dict.fromkeys("UST", "text; convert it to numbers, or one-hot encode it"),
}


class Table(NamedTuple):
    """Aligned float64 or float32 values in one or two dimensions, and what is known of them."""

    values: NDArray[Any]
    names: tuple[str, ...] | None = None
    epsilon: Floats | None = None  # each column's rounding, where it is coarser than the dtype's


def cell(index: Any) -> str:
    """Name a cell from its index in an array of one or two dimensions."""
    return ", ".join(f"{axis} {int(i)}" for axis, i in zip(("row", "column"), index, strict=False))


def epsilon_of(dtype: np.dtype[Any]) -> float:
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0


def as_floats(data: NDArray[Any], name: str, check: Check = refuse) -> NDArray[Any]:
    """Copy only what the core cannot read as it is. `check` sees integers beyond 2**53."""
    kind = data.dtype.kind
    if data.dtype in READ_IN_PLACE and data.flags.aligned:
        return data
    if kind in REFUSED:
        missing = np.argwhere(np.isnat(data)) if kind in "Mm" else np.empty(0)
        where = f"NaT at {cell(missing[0])}, among " if len(missing) else ""
        raise TypeError(f"{name} holds {where}{REFUSED[kind]}")
    if kind == "f":
        return data.astype(np.float32 if data.itemsize <= 4 else np.float64)
    floats = _objects_as_floats(data, name) if kind == "O" else data.astype(np.float64)
    if data.itemsize == 8 and data.size and not -(2.0**53) < floats.min() <= floats.max() < 2.0**53:
        if data.ndim == 1:
            check(data, floats, name)
        for j in range(data.shape[-1] if data.ndim == 2 else 0):
            check(data[:, j], floats[:, j], f"{name} column {j}")
    return floats


def _objects_as_floats(data: NDArray[Any], name: str) -> Floats:
    floats = np.empty(data.shape)
    for index, value in np.ndenumerate(data):
        if isinstance(value, str | bytes):
            raise TypeError(f"{name}, at {cell(index)}, holds {REFUSED['U']}")
        try:
            if isinstance(value, np.complexfloating | np.datetime64 | np.timedelta64):
                raise TypeError  # float() would accept these, and drop part of their meaning
            floats[index] = np.nan if value is None else float(value)
        except (TypeError, OverflowError):
            message = f"{name} has {value!r} at {cell(index)}, which is not a float64 number"
            raise TypeError(message) from None
    return floats
