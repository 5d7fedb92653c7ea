"""Reads one part, in the same way in every pass."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ... import _input, _linregc
from ..._choices import RaiseOrDrop
from ..._input.arguments import is_chosen
from ..._input.containers import tables
from ..._input.containers.views import Column, Floats, Indices, Mask, Parts, SparseRows, Table
from ..._input.family_columns import FamilyColumns
from ..._input.features.schema import Schema
from ..._input.grouping import keys
from ..._input.raw_features import RawFeatures
from ..._input.training import Reader, Target
from .parts import Arguments

_WAYS = ("cluster", "the second column of cluster")


class Reading(NamedTuple):
    """What a model makes of the arguments."""

    target: Target
    missing: RaiseOrDrop
    threads: int | None
    has_family_columns: bool = False
    subtracts_offset: bool = False  # from y, as the identity link does


class Clusters(NamedTuple):
    """The labels that the used rows of a part have, and each such row's place among them."""

    labels: list[Any]
    codes: Indices


class Part(NamedTuple):
    data: _input.TrainingData
    raw: RawFeatures
    used: Mask  # the rows that are not dropped, and have some weight

    def clusters(self) -> list[Clusters]:
        columns = [column for way in _WAYS for column in self.data.keys.get(way, ())]
        _require_two_ways_at_most(len(columns))
        return [self._clusters_in(column) for column in columns]

    def _clusters_in(self, column: Any) -> Clusters:
        tables.require_same_rows(len(self.used), cluster=len(column))
        nulls = keys.find_nulls(column)
        if nulls is not None and nulls[self.used].any():
            raise keys.null_error("cluster", nulls & self.used)
        factor = keys.factorise_keys(keys.without(column, ~self.used), "cluster")
        levels = (
            factor.levels if isinstance(factor.levels, np.ndarray) else factor.levels.to_numpy()
        )
        are_times = levels.dtype.kind in "mM"  # Python's own have no nanoseconds
        return Clusters(list(levels) if are_times else levels.tolist(), factor.codes)


def read(arguments: Arguments, reading: Reading, schema: Schema | None = None) -> Part:
    """Its features are those of `schema`. Without one, each of its own levels has a feature."""
    reader = _PartReader(reading, schema)
    roles = FamilyColumns._fields if reading.has_family_columns else ()
    data = reader.read(
        arguments["X"],
        arguments["y"],
        arguments.get("sample_weight"),
        0.0,
        _cluster_arguments(arguments.get("cluster")),
        {role: arguments.get(role) for role in roles},
    )
    tables.require_same_rows(data.features.rows, y=data.targets.rows)
    used = _used_rows(data.features.rows, data.features.skipped, data.weights)
    if reading.subtracts_offset and data.family_columns.offset is not None:
        data = data._replace(targets=_less_offset(data.targets, data.family_columns.offset, used))
    return Part(data, reader.raw, used)


class _PartReader(Reader):
    raw: RawFeatures

    def __init__(self, reading: Reading, schema: Schema | None) -> None:
        super().__init__(is_chosen(reading.missing, "drop"), reading.target, "chunk", True)
        self._schema = schema

    def rows_to_drop(self, raw: RawFeatures) -> Indices:
        self.raw = raw
        return super().rows_to_drop(raw)

    def schema(self, raw: RawFeatures, skipped: Indices, alpha: Any) -> Schema:
        # In a part with no row to use, a column of nulls may have any type.
        if self._schema is None or not _used_rows(raw.numbers.rows, skipped, self.weights).any():
            return super().schema(raw, skipped, alpha)
        return self._schema


def _cluster_arguments(cluster: Any) -> dict[str, Any]:
    """Names go one by one, since a part of two rows would take two of them for its keys."""
    if not (isinstance(cluster, list | tuple) and cluster and isinstance(cluster[0], str)):
        return {"cluster": cluster}
    _require_two_ways_at_most(len(cluster))
    return dict(zip(_WAYS, cluster, strict=False))


def _require_two_ways_at_most(columns: int) -> None:
    if columns > len(_WAYS):
        raise ValueError(f"cluster takes one or two columns, not {columns}")


def _used_rows(rows: int, skipped: Indices | None, weights: Table | None) -> Mask:
    used = np.ones(rows, bool)
    if weights is not None and weights.cols == 1:  # the core refuses any other
        tables.require_same_rows(rows, sample_weight=weights.rows)
        used &= tables.dense(weights._replace(skipped=None)).ravel() != 0
    if skipped is not None:
        used[skipped] = False
    return used


def _less_offset(targets: Table, offset: Table, used: Mask) -> Table:
    if targets.cols != 1:
        raise ValueError(f"y must have one column, not {targets.cols}")
    [y], [values] = (used_columns(each, used) for each in (targets, offset))
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        row = np.flatnonzero(used)[bad[0]]
        raise ValueError(f"offset has {values.flat[bad[0]]} at row {row}; {tables.DROP_OR_FILL}")
    differences = np.zeros(len(used))
    with np.errstate(all="ignore"):  # the core reports what is not finite
        differences[used] = y.ravel() - values.ravel()
    return Table(differences, targets.names, skipped=targets.skipped)


def used_columns(table: Table, used: Mask) -> Iterator[Floats]:
    """Its columns in those rows, one or more at a time. Those of a sparse matrix are added up."""
    rows = slice(None) if used.all() else used
    if isinstance(table.values, np.ndarray):
        yield np.asarray(table.values[rows], np.float64)
        return
    for each in table.values.parts:
        if (
            isinstance(each, Column)
            and isinstance(each.values, np.ndarray)
            and each.missing is None
        ):
            yield np.asarray(each.values[rows], np.float64)
            continue
        width = each.cols if isinstance(each, SparseRows) else 1
        alone = tables.skipping(Table(Parts([each], (table.rows, width))), np.flatnonzero(~used))
        yield _linregc.predict(np.ones(width), 0.0, alone, {"missing": "nan", "threads": 1})
