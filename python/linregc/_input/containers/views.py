"""The forms in which the core reads data in place. They mirror linregc/table.hpp."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

BASE = -1  # in `dummy_of_code`: a level without a dummy
UNKNOWN = -2  # a level that counts as a null


class Column(NamedTuple):
    """Numbers in a NumPy array of one dimension, or in a `_linregc.ArrowColumn`."""

    values: Any
    missing: Mask | None = None
    epsilon: float = 0.0  # of the type that it was stored in, if that was narrower


class Dummies(NamedTuple):
    """A factor's features, which are never stored. Each dummy gives one for each multiplier."""

    codes: Column
    dummy_of_code: Indices
    dummies: int
    multipliers: tuple[Column, ...] = ()


class SparseRows(NamedTuple):
    starts: Column
    indices: Column
    values: Column
    cols: int


Part = Column | Dummies | SparseRows


class Parts(NamedTuple):
    """Parts side by side, which stand for an array of this shape."""

    parts: list[Part]
    shape: tuple[int, ...]


class Table(NamedTuple):
    """An argument of the core: aligned numbers in one or two dimensions, and what is known."""

    values: NDArray[Any] | Parts
    names: tuple[str, ...] | None = None
    epsilon: Floats | None = None  # each column's rounding, where it is coarser than the dtype's
    skipped: Indices | None = None  # rows to leave out, ascending

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def cols(self) -> int:
        return 1 if self.is_flat else int(self.values.shape[1])

    @property
    def kept_rows(self) -> Indices:
        rows = np.arange(self.rows)
        return rows if self.skipped is None else np.delete(rows, self.skipped)

    @property
    def is_flat(self) -> bool:
        return len(self.values.shape) == 1


def table_of(part: Part, rows: int, name: str | None = None) -> Table:
    """A part that gives one column, as a table of one dimension."""
    return Table(Parts([part], (rows,)), None if name is None else (name,))
