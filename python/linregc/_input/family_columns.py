"""The trials, the offset and the exposure: numbers for each row that are neither X nor y."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .arguments import named_columns
from .containers import columns, frames, tables
from .containers.views import Indices, Table, table_of
from .formulas.formula import Formula

# For each such argument that a fit was given: the column of X that it named, or None for values.
Sources = Mapping[str, str | None]


class FamilyColumns(NamedTuple):
    """As the core takes them. The offset includes those of a formula."""

    trials: Table | None = None
    offset: Table | None = None
    exposure: Table | None = None

    def skipping(self, rows: Indices) -> FamilyColumns:
        return FamilyColumns(*(each and tables.skipping(each, rows) for each in self))


def sources_of(given: Mapping[str, Any]) -> Sources:
    """A series' own name is no guide: that of ``np.log(frame["years"])`` is "years"."""
    return {name: value if isinstance(value, str) else None for name, value in given.items()}


def named(frame: frames.Frame | None, given: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """The arguments with X's columns in place of their names, and those names."""
    names = {name: value for name, value in given.items() if isinstance(value, str)}
    found, taken = named_columns(frame, names)
    return {**given, **found}, taken


def read(given: Mapping[str, Any], rows: int, offsets: frames.Frame | None) -> FamilyColumns:
    """`given` holds columns, or one number for all the rows. `offsets` are a formula's."""
    found = {name: _column(value, name, rows) for name, value in given.items()}
    if offsets is not None and offsets.names:
        parts = [
            table_of(columns.numbers(column, name), rows)
            for name, column in offsets.columns(offsets.names, "X").items()
        ]
        parts += [found["offset"]] if "offset" in found else []
        found["offset"] = parts[0] if len(parts) == 1 else _sum(parts)
    return FamilyColumns(**found)


def of_new_rows(
    sources: Sources, formula: Formula | None, X: Any, given: Mapping[str, Any], rows: int
) -> FamilyColumns:
    """Those of the arguments in `given` that the fit had, from X by name where they are None.

    An offset that is given stands for the fit's argument or, if it had none, for its formula's.
    """
    tables.require_aligned(X=X, **given)
    frame = frames.open_frame(X, "X")
    offsets = formula.offsets if formula and formula.offsets.terms else None
    wanted = {}
    for name, value in given.items():
        if name in sources:
            wanted[name] = _source_in(frame, name, sources[name]) if value is None else value
        elif value is not None and name == "offset" and offsets is not None:
            wanted[name], offsets = value, None
        elif value is not None:
            raise ValueError(f"the model was fitted without {name}=, so it takes none here")
    computed = None if offsets is None or frame is None else offsets.apply(frame)[0]
    return read(named(frame, wanted)[0], rows, computed)


def _source_in(frame: frames.Frame | None, name: str, column: str | None) -> str:
    if column is None:
        raise ValueError(f"the model was fitted with {name}=, so pass {name}= for these rows too")
    if frame is None or frame.is_series or column not in frame.names:
        raise ValueError(
            f'the model was fitted with {name}="{column}", but X has no such column; '
            f"add it, or pass {name}="
        )
    return column


def _column(value: Any, name: str, rows: int) -> Table:
    if isinstance(value, Real):
        return Table(np.full(rows, float(value)))
    column = tables.table(value, name, keep_missing=True)
    if column.cols != 1:
        raise ValueError(f"{name} must have one column, not {column.cols}")
    tables.require_same_rows(rows, **{name: column.rows})
    return column


def _sum(parts: list[Table]) -> Table:
    with np.errstate(all="ignore"):  # the core reports a NaN or an infinity, with its row
        each = np.array([tables.dense(part).ravel() for part in parts], np.float64)
        return Table(np.asarray(each.sum(axis=0)))
