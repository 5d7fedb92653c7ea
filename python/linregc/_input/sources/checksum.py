"""Tells whether two passes saw the same values, in whatever order."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..containers.frames import Frame
from ..formulas import values


class Checksum(NamedTuple):
    """Of the numbers and times in some columns. Text counts only by its rows."""

    columns: tuple[str, ...]
    rows: int = 0
    bits: int = 0

    def plus(self, frame: Frame) -> Checksum:
        bits = self.bits
        for name, column in frame.columns(self.columns, "X").items():
            value = values.of_column(column, name)
            known = value.data if value.nulls is None else value.data[~value.nulls]
            if known.dtype.kind != "O":
                bits += int(known.view(f"u{known.itemsize}").sum(dtype=np.uint64))
        return Checksum(self.columns, self.rows + frame.rows, bits % 2**64)
