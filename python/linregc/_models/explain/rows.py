"""The rows over which a fit is averaged, and copies of them with one column set to a value."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ... import _input
from ..._input import arguments
from ..._input.containers import frames, tables
from ..._input.containers.views import Floats, Indices, Table
from ..._input.features.schema import Numeric, Schema
from ..._input.formulas import values
from ..._input.grouping import keys
from ..._input.rows import missing_rows

_OFFSETS = ("offset", "exposure")


@dataclass(frozen=True)
class Rows:
    inputs: _input.Inputs  # it has a schema, and finds all that it reads by name
    columns: Mapping[str, Any]
    count: int
    weights: Floats | None

    @property
    def schema(self) -> Schema:
        assert self.inputs.schema is not None
        return self.inputs.schema

    @property
    def frame(self) -> frames.Frame:
        return frames.of_columns(self.columns, self.count)

    @property
    def shares(self) -> Floats:
        """Each row's part in an average."""
        if self.weights is None:
            return np.broadcast_to(1 / self.count, self.count)
        return self._weights_over_total

    @cached_property
    def _weights_over_total(self) -> Floats:
        assert self.weights is not None
        scaled: Floats = self.weights / self.weights.max()
        return np.asarray(scaled / scaled.sum())

    def features_and_offset(self) -> tuple[Table, Floats | float]:
        given = dict.fromkeys(_OFFSETS)
        features, family = self.inputs.with_family_columns(self.frame, given, False)
        offset: Any = 0.0
        if family.offset is not None:
            offset = tables.dense(family.offset).ravel()
        if family.exposure is not None:
            with np.errstate(all="ignore"):
                offset = offset + np.log(tables.dense(family.exposure).ravel().astype(float))
        if not np.all(offset < np.inf):
            raise ValueError(
                f"the offset or the exposure is missing or out of range at row "
                f"{np.argmin(offset < np.inf)}; {tables.DROP_OR_FILL}"
            )
        return features, offset

    def taking(self, chosen: Indices) -> Rows:
        columns = {name: _take(column, chosen) for name, column in self.columns.items()}
        weights = None if self.weights is None else self.weights[chosen]
        return Rows(self.inputs, columns, len(chosen), weights)

    def with_value(self, name: str, value: Any) -> Rows:
        return replace(self, columns={**self.columns, name: _repeated(value, self.count)})


def read(
    fit: Any, X: Any, extra: list[str], sample_weight: Any, missing: str, given: Mapping[str, Any]
) -> Rows:
    """Those of X that count. `given` has the arguments "offset", "exposure" and "absorb"."""
    drops = arguments.is_chosen(missing, "drop")
    inputs = fit._inputs
    tables.require_aligned(X=X, sample_weight=sample_weight, **given)
    if inputs.schema is None:
        names = tuple(fit._terms[fit._has_intercept :])
        inputs = inputs._replace(schema=Schema(tuple((Numeric((name,)),) for name in names)))
    frame = _as_frame(fit._inputs, inputs, X, [*extra, *given.values(), sample_weight])
    inputs, columns = _with_given_columns(inputs, frame, given)
    wanted = [
        name for name in dict.fromkeys([*(inputs.columns or ()), *extra]) if name not in columns
    ]
    columns |= frame.columns(wanted, "the frame")
    rows = Rows(inputs, columns, frame.rows, _weights(frame, sample_weight, drops))

    is_used = np.ones(rows.count, bool) if rows.weights is None else rows.weights > 0
    if drops:
        features, family = inputs.with_family_columns(rows.frame, dict.fromkeys(_OFFSETS), True)
        is_used[missing_rows([features, *family], [], [])] = False
        if features.skipped is not None:
            is_used[features.skipped] = False
    if not is_used.any():
        raise ValueError("there are no rows to average over")
    return rows if is_used.all() else rows.taking(np.flatnonzero(is_used))


def _as_frame(
    fitted: _input.Inputs, inputs: _input.Inputs, X: Any, others: list[Any]
) -> frames.Frame:
    """X, with the names of the features if it has none of its own."""
    if type(X) is dict:
        named = [each for each in others if isinstance(each, str)]
        return frames.of_dict(X, {*(inputs.columns or ()), *named}, "the frame")
    frame = frames.open_frame(X, "X")
    if frame is not None and fitted.feature_columns is not None and frame.names != ("",):
        return frame
    if fitted.schema is not None or hasattr(X, "nnz"):
        raise TypeError("this needs the raw columns, as a dataframe or a dense array")
    features = fitted._replace(absorbed=()).features(X, allows_missing=True)[0]
    names = inputs.feature_columns or ()
    if features.cols != len(names):
        raise ValueError(f"X has {features.cols} columns, but the model has {len(names)}")
    if frame is not None:
        found = list(map(frame.column_at, range(len(names))))
    else:
        found = list(np.ma.filled(np.asanyarray(X), np.nan).reshape(features.rows, -1).T)
    return frames.of_columns(dict(zip(names, found, strict=True)), features.rows)


def _with_given_columns(
    inputs: _input.Inputs, frame: frames.Frame, given: Mapping[str, Any]
) -> tuple[_input.Inputs, dict[str, Any]]:
    """The arguments as columns, and inputs that find them by name."""
    columns, sources = {}, dict(inputs.family_sources)
    for name in _OFFSETS:
        value = given[name]
        if value is not None and name not in sources:
            raise ValueError(f"the model was fitted without {name}=, so it takes none here")
        if isinstance(value, str):
            sources[name] = value
        elif value is not None:
            sources[name] = label = f"({name})"
            columns[label] = np.broadcast_to(np.asarray(value, np.float64), frame.rows)
    if given["absorb"] is not None:
        found = arguments.named_columns(frame, {"absorb": given["absorb"]})[0]["absorb"]
        each = list(map(keys.native_column, arguments.key_columns_of(found, "absorb", None)))
        if len(each) != len(inputs.absorbed):
            raise ValueError(f"the model absorbed {len(inputs.absorbed)} factors, not {len(each)}")
        for factor, column in zip(inputs.absorbed, each, strict=True):
            tables.require_same_rows(frame.rows, absorb=len(column))
            columns[factor.name] = column
    return inputs._replace(family_sources=sources), columns


def _weights(frame: frames.Frame, sample_weight: Any, drops: bool) -> Floats | None:
    if sample_weight is None:
        return None
    table = tables.table(_input.weights_in(frame, sample_weight), "sample_weight", True)
    tables.require_same_rows(frame.rows, sample_weight=table.rows)
    weights = tables.dense(table).ravel().astype(np.float64)
    if drops:
        weights[np.isnan(weights)] = 0
    is_valid = (weights >= 0) & (weights < np.inf)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(f"sample_weight has {weights[row]} at row {row}; it must be 0 or more")
    return weights


def _take(column: Any, chosen: Indices) -> Any:
    return column.gather(chosen) if hasattr(column, "gather") else column.take(chosen)


def _repeated(value: Any, count: int) -> Any:
    """A column of one number, text or time."""
    if isinstance(value, str) and "pandas" in sys.modules:  # then no reader need hash it
        return sys.modules["pandas"].Categorical.from_codes(np.zeros(count, np.int8), [value])
    if isinstance(value, str):
        return np.full(count, value)
    constant = values.of_constant(values.constant(value))
    return values.as_column(constant._replace(data=np.full(count, constant.data)))
