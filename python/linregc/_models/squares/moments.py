"""The state of an accumulator, with the columns that it is of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from ... import _input, _linregc
from ..._input.containers.columns import Level
from ..._input.containers.views import Floats, Table
from ..._input.features import factors, text
from ..._input.features.schema import Categorical, Schema
from ..._input.formulas.formula import Formula

_Order = tuple[Level, ...] | None


class Moments(NamedTuple):
    """Immutable, so that one assignment takes an accumulator from one whole state to the next."""

    state: Floats
    feature_names: tuple[str, ...] | None = None
    flat: bool = True  # y has one dimension
    target_names: tuple[str, ...] | None = None
    n_dropped: int = 0
    schema: Schema | None = None  # in which every level has a feature
    orders: dict[str, _Order] | None = None  # as in TrainingData

    @classmethod
    def of(cls, state: Floats, data: _input.TrainingData) -> Moments:
        return cls(
            state,
            feature_names=data.features.names,
            flat=data.targets.is_flat,
            target_names=data.targets.names,
            n_dropped=data.n_dropped,
            schema=data.schema,
            orders=data.orders,
        )

    @property
    def no_rows(self) -> Table:
        """A table that has only the features' names, for the core's warnings."""
        return Table(np.empty((0, len(self.feature_names or ()))), self.feature_names)

    def attributes(self) -> dict[str, Any]:
        """What every fit keeps of its data."""
        names = self.feature_names
        return {"feature_names": names, "n_dropped": self.n_dropped, "_schema": self.schema}

    @property
    def n_samples(self) -> int:
        return _linregc.state_rows(self.state)

    @property
    def n_features(self) -> int:
        return _linregc.state_features(self.state)

    @property
    def n_targets(self) -> int:
        return _linregc.state_targets(self.state)

    @property
    def columns(self) -> tuple[str, ...] | None:
        return _input.Inputs(self.feature_names, self.schema).columns

    @property
    def formula(self) -> Formula | None:
        return None if self.schema is None else self.schema.formula

    @property
    def _form(self) -> str:
        return f'the formula "{self.formula.text}"' if self.formula else "no formula"

    def plus(self, other: Moments, source: str) -> Moments:
        n_dropped = self.n_dropped + other.n_dropped
        adds_rows = other.n_samples > 0
        if self.n_samples == 0:
            return (other if adds_rows else self)._replace(n_dropped=n_dropped)
        if adds_rows and self._form != other._form:
            raise ValueError(
                f"{source} has {other._form}, but the accumulator has {self._form}; "
                "use the same for all the rows"
            )
        formula, theirs = self.formula, other.formula
        if adds_rows and formula and theirs and not formula.computes_as(theirs):
            raise ValueError(
                f"{source} computes the formula with other constants, or in another time zone, "
                "than the accumulator; use the same for all the rows"
            )
        features, targets = self.find_columns(other, source)
        if not adds_rows:
            return self._replace(n_dropped=n_dropped)
        own = self
        if self.schema or other.schema:
            schema, orders = self._joined_levels(other, source)
            own, other, features = self.under(schema), other.under(schema), None
            own = own._replace(orders=orders)
        return own._replace(
            state=_linregc.merge_states(own.state, _rearranged(other.state, features, targets)),
            feature_names=own.feature_names or other.feature_names,
            target_names=own.target_names or other.target_names,
            n_dropped=n_dropped,
        )

    def find_columns(
        self, other: Moments, source: str
    ) -> tuple[list[int] | None, list[int] | None]:
        """Where its columns and its targets are among those of `other`, named `source`."""
        holder = "the accumulator"
        return (
            _input.positions(other.columns, self.columns, f"{source} has the columns", holder),
            _input.target_positions(
                other.target_names, self.target_names, f"{source} has the targets", holder
            ),
        )

    def require_shape(self, data: _input.TrainingData) -> None:
        features, targets = data.features.cols, data.targets.cols
        has_factors = self.schema or data.schema  # whose levels may come and go
        agrees = targets == self.n_targets and (has_factors or features == self.n_features)
        if not agrees and self.n_samples:
            raise ValueError(
                f"the chunk has {features} columns and {targets} targets, "
                f"but the accumulator has {self.n_features} and {self.n_targets}"
            )

    def under(self, schema: Schema) -> Moments:
        """The same rows with other levels. One that it has not seen is a column of zeros."""
        if self.schema is None or schema == self.schema:
            return self
        state = _rearranged(self.state, _feature_positions(schema, self.schema), None)
        return self._replace(state=state, feature_names=schema.feature_names, schema=schema)

    def with_bases(self, is_penalised: bool, fit_intercept: bool) -> Moments:
        """With the features that a fit to all its rows at once would have."""
        if self.schema is None:
            return self
        for name, order in (self.orders or {}).items():
            if order is None:
                text.require_repeats(name, len(self.schema.factors[name].levels), self.n_samples)
        return self.under(self.schema.with_bases(is_penalised, fit_intercept))

    def _joined_levels(self, other: Moments, source: str) -> tuple[Schema, dict[str, _Order]]:
        own, others = self.orders or {}, other.orders or {}
        if self.schema is None or other.schema is None or own.keys() != others.keys():
            name = min(own.keys() ^ others.keys())
            holder, lacker = "the accumulator", source
            if name not in own:
                holder, lacker = lacker, holder
            raise ValueError(
                f'column "{name}" is a factor in {holder}, but not in {lacker}; '
                "give it the same type in every chunk"
            )
        orders = {name: factors.joined_order(own[name], others[name]) for name in own}
        joined = {}
        for name, factor in self.schema.factors.items():
            seen = {*factor.levels, *other.schema.factors[name].levels}
            declared = [level for level in orders[name] or () if level in seen]
            joined[name] = Categorical(name, (*declared, *factors.in_order(seen - {*declared})))
        terms = (
            tuple(joined[s.name] if isinstance(s, Categorical) else s for s in term)
            for term in self.schema.terms
        )
        return Schema(tuple(terms), self.schema.formula), orders


def _keys_of_terms(schema: Schema) -> Iterator[tuple[str | None, Sequence[Hashable]]]:
    """Each term's features. A lone factor, which may be large, gives just its name and levels."""
    for term in schema.terms:
        if len(term) == 1 and isinstance(term[0], Categorical):
            yield term[0].name, term[0].kept
        else:
            yield None, Schema((term,)).feature_keys()


def _feature_positions(wanted: Schema, present: Schema) -> list[int]:
    """Where each wanted feature is among the present ones, or -1."""
    positions: dict[str | None, dict[Hashable, int]] = defaultdict(dict)
    first = 0
    for factor, keys in _keys_of_terms(present):
        positions[factor].update(zip(keys, count(first)))
        first += len(keys)
    found: list[int] = []
    for factor, keys in _keys_of_terms(wanted):
        found += map(positions[factor].get, keys, repeat(-1))
    return found


def _rearranged(state: Floats, features: list[int] | None, targets: list[int] | None) -> Floats:
    if features is None and targets is None:
        return state
    if features is None:
        features = list(range(_linregc.state_features(state)))
    if targets is None:
        targets = list(range(_linregc.state_targets(state)))
    return _linregc.rearrange_state(state, features, targets)
