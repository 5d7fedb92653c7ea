"""A fit's arguments, where they name the columns of a source."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import closing
from numbers import Real
from typing import Any

import numpy as np

from ... import _linregc
from ..arguments import key_columns_of
from ..containers import columns, frames, lazy, tables
from ..containers.views import Mask
from ..features import text
from ..features.schema import Schema
from ..formulas import reading
from ..formulas.formula import Formula
from ..rows import counted_rows
from . import batches
from .checksum import Checksum
from .engines import engine_of

_MAY_BE_A_NUMBER = ("trials", "offset", "exposure")
# For each column that is learnt from: itself, and the copies that a quantile or a spline makes.
_BYTES_PER_LEARNT_CELL = 5 * 8.0


class Source:
    """`named` holds y, unless there is a formula, and the other arguments that have rows."""

    def __init__(
        self, data: Any, kind: lazy.Kind, formula: str | None, named: Mapping[str, Any]
    ) -> None:
        self.kind, self.engine, self.named = kind, engine_of(data, kind), named
        self._texts: set[str] | None = None  # the columns of text, once a batch has shown them
        self._learnt_from: Checksum | None = None  # until the next pass has been compared with it
        header = _opened(self.engine.header())
        self.backend = header.backend
        taken = self._columns_named(header)
        self.formula = None if formula is None else reading.read(formula, header, taken)
        used = {*taken, *(header.data_names if self.formula is None else self.formula.columns)}
        self.columns = [name for name in header.names if name in used]
        header.columns(self.columns, "X")  # refuses names that repeat
        if not self.columns:
            raise ValueError("the formula names no column")

    def _columns_named(self, header: frames.Frame) -> set[str]:
        taken: set[str] = set()
        for argument, value in self.named.items():
            if argument in _MAY_BE_A_NUMBER and isinstance(value, Real):
                continue
            names = value if isinstance(value, list | tuple) and value else [value]
            if not all(isinstance(name, str) for name in names):
                raise TypeError(
                    f"with a {self.kind}, {argument} must be the name of one of its columns; "
                    f"add such a column, or {lazy.how_to_collect(self.kind)}"
                )
            taken |= header.columns(names, "X", f" that {argument} names").keys()
        return taken

    def read(self) -> Generator[tuple[str, Any], None, None]:
        """One pass, as `batches.read`. Close it to stop the reading."""
        expected, self._learnt_from = self._learnt_from, None
        seen = None if expected is None else Checksum(expected.columns)
        with closing(batches.read(self.engine, self.columns)) as found:
            for place, batch in found:
                if self._texts is None:
                    each = _opened(batch).columns(self.columns, "X")
                    self._texts = {name for name in each if columns.kind_of(each[name]) == "text"}
                seen = seen and seen.plus(_opened(batch))
                yield place, batch
        if seen != expected:
            raise ValueError(
                f"the {self.kind} changed after the formula had learnt from it; "
                "write its rows to a file, and fit that"
            )

    def arguments(self, batch: Any) -> dict[str, Any]:
        """Those of the fit in memory to this batch alone."""
        if self.formula is None:
            return {"X": batch, **self.named}
        return {"X": self.formula, "y": batch, **self.named}

    def learn(self) -> None:
        """Replace what the formula learns from the rows by constants, in a pass of its own.

        It keeps only the columns that are learnt from, and whether each row is used.
        """
        if self.formula is None:
            return
        learners, others = self.formula.split_by_learning()
        if not learners.columns:
            return
        if not self.engine.is_repeatable:
            names = [name for side in learners.sides for name in side.variables]
            raise ValueError(
                f"{names[0]} needs a pass of its own to learn from the rows, but a {self.kind} "
                "can be read only once; write it with constants, as in I(x - 2.5), or pass a "
                "dataset"
            )
        kept, used, seen = [], [], Checksum(learners.columns)
        with closing(self.read()) as found:
            for _, batch in found:
                seen = seen.plus(_opened(batch))
                cells = seen.rows * len(learners.columns)
                _linregc.require_memory(
                    _BYTES_PER_LEARNT_CELL * cells, "the columns that the formula learns from"
                )
                kept.append(self.engine.detached(batch, list(learners.columns)))
                used.append(self._used_rows(others, _opened(batch)))
        frame = _opened(self.engine.joined(kept))
        learnt = learners.learn(frame, np.concatenate(used), is_chunk=False).formula
        self.formula, self._learnt_from = self.formula.with_variables_of(learnt), seen

    def require_one_spelling(self, schema: Schema) -> None:
        """As in memory. Each batch has compared only its own levels."""
        for name, factor in schema.factors.items():
            if name in (self._texts or ()):
                text.require_one_spelling(f'X column "{name}"', map(str, factor.levels))

    def _used_rows(self, formula: Formula, frame: frames.Frame) -> Mask:
        """Those that have a positive weight, their keys, and all of this formula's variables."""
        weights, keys = None, []
        if "sample_weight" in self.named:
            column = frame.select(self.named["sample_weight"], "X", "")
            weights = tables.table(column, "sample_weight", keep_missing=True)
        if "cluster" in self.named:
            keys = key_columns_of(frame.select(self.named["cluster"], "X", ""), "cluster", None)
        counted = counted_rows(frame.rows, weights, keys)
        return counted & ~formula.missing_rows(frame, counted)


def _opened(batch: Any) -> frames.Frame:
    frame = frames.open_frame(batch, "X")
    assert frame is not None
    return frame
