"""Reads the data of instrumental variables.

The endogenous features and the instruments are read as more features, so that all share their rows
and their coding. They are then split apart.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import raw_features
from .arguments import is_chosen, named_columns
from .containers import frames, tables
from .containers.columns import Categories
from .containers.views import Column, Parts, Table
from .features.schema import Schema
from .formulas.formula import Formula, Side
from .formulas.full_rank import scoped_terms
from .raw_features import RawFeatures
from .training import Reader, TrainingData

_UNNAMED = {"X": "x", "endogenous": "endogenous", "instruments": "instrument"}  # and a number


class InstrumentedData(NamedTuple):
    training: TrainingData  # whose features are the exogenous ones, and then the endogenous
    exogenous: Table
    endogenous: Table
    instruments: Table


def instrumented_data(
    X: Any,
    y: Any,
    roles: Mapping[str, Any],
    sample_weight: Any,
    missing: str,
    fit_intercept: bool,
    keys: Mapping[str, Any],
) -> InstrumentedData:
    """As `training_data`. `roles` has the arguments "endogenous" and "instruments"."""
    given = [name for name, value in roles.items() if value is not None]
    if isinstance(X, str) and given:
        raise TypeError(f"the formula names the instruments, so leave out {given[0]}")
    if not isinstance(X, str) and len(given) < len(roles):
        raise TypeError("iv needs the arguments endogenous and instruments, or else a formula")
    tables.require_aligned(X=X, **({} if isinstance(X, str) else {"y": y, **roles}))
    reader = _InstrumentedReader(roles, is_chosen(missing, "drop"), fit_intercept)
    if X is None:
        X = np.empty((len(y), 0))
    whole = reader.read(X, y, sample_weight, 0.0, keys, {})

    skipped, rows, schema = whole.features.skipped, whole.features.rows, whole.schema
    if schema is None:
        split = reader.numbers
    else:
        first, last = reader.term_counts(schema)
        terms = schema.terms[:first], schema.terms[first:last], schema.terms[last:]
        split = [Schema(each).table(reader.sources, rows) for each in terms]
        schema = Schema(schema.terms[:last], schema.formula and _less_instruments(schema.formula))
        if not (schema.formula or schema.factors):
            schema = None
    exogenous, endogenous, instruments = (each._replace(skipped=skipped) for each in split)
    for table, role in ((endogenous, "endogenous feature"), (instruments, "instrument")):
        if not table.cols:
            raise ValueError(f"there is no {role}; a factor needs two levels to give one")
    if twice := set(whole.targets.names or ()).intersection(instruments.names or ()):
        raise ValueError(f'"{twice.pop()}" is the target, so it cannot be an instrument')
    names = (*(exogenous.names or ()), *(endogenous.names or ()))
    features = _joined([exogenous, endogenous])._replace(
        names=names if reader.has_names or schema else None, skipped=skipped
    )
    training = whole._replace(features=features, schema=schema)
    return InstrumentedData(training, exogenous, endogenous, instruments)


class _InstrumentedReader(Reader):
    takes_instruments = True
    has_names = True  # some feature has one
    numbers: list[Table]  # of X, the endogenous features and the instruments

    def __init__(self, roles: Mapping[str, Any], drops: bool, fit_intercept: bool) -> None:
        super().__init__(drops, "numbers", "used", fit_intercept)
        self._roles = roles
        self._source_counts: list[int] = []

    def read_features(self, X: Any, taken: set[str], keep_missing: bool) -> RawFeatures:
        given, named = named_columns(self.frame, dict(self._roles))
        raws = {"X": super().read_features(X, taken | named, keep_missing)}
        for role, value in given.items():
            frame = frames.open_frame(value, role)
            if frame is not None:
                raws[role] = raw_features.of_frame(frame, ())
            else:
                raws[role] = RawFeatures(tables.table(value, role, keep_missing))
            tables.require_same_rows(raws["X"].numbers.rows, **{role: raws[role].numbers.rows})
        self.has_names = any(raws[role].numbers.names for role in ("X", "endogenous"))
        named_raws = [_named(raw, _UNNAMED[role]) for role, raw in raws.items()]
        _require_one_role(named_raws)
        self.numbers = [raw.numbers for raw in named_raws]
        kinds = {name: kind for raw in named_raws for name, kind in raw.kinds.items()}
        if not kinds:
            return RawFeatures(_joined(self.numbers))
        sources = [_sources(raw) for raw in named_raws]
        self._source_counts = [len(each) for each in sources]
        all_sources = {name: source for each in sources for name, source in each.items()}
        return RawFeatures(_joined(self.numbers), all_sources, kinds)

    def term_counts(self, schema: Schema) -> tuple[int, int]:
        """How many of its terms are exogenous, and how many are no instruments."""
        if schema.formula is None:
            exogenous, endogenous, _ = self._source_counts
            return exogenous, exogenous + endogenous
        side, (endogenous, instruments) = schema.formula.features, schema.formula.instrumented
        reducible = {
            name
            for name, variable in side.variables.items()
            if name in schema.factors or variable.sums_to_one
        }

        def coded(left_out: int) -> int:
            terms = side.terms[: len(side.terms) - left_out]
            return len(list(scoped_terms(terms, reducible, self.fit_intercept)))

        return coded(endogenous + instruments), coded(instruments)


def _named(raw: RawFeatures, prefix: str) -> RawFeatures:
    if raw.numbers.names is not None:
        return raw
    if raw.kinds:  # a series of levels
        [source], [kind] = raw.sources.values(), raw.kinds.values()
        name = f"{prefix}0"
        return RawFeatures(raw.numbers._replace(names=()), {name: source}, {name: kind})
    return RawFeatures(
        raw.numbers._replace(names=tuple(f"{prefix}{j}" for j in range(raw.numbers.cols)))
    )


def _sources(raw: RawFeatures) -> Mapping[str, Column | Categories]:
    if raw.sources:
        return raw.sources
    columns = [part for part in tables.parts_of(raw.numbers) if isinstance(part, Column)]
    if len(columns) < raw.numbers.cols:
        raise TypeError("beside a sparse X, endogenous and instruments must be numbers")
    return dict(zip(raw.numbers.names or (), columns, strict=True))


def _require_one_role(raws: list[RawFeatures]) -> None:
    seen: set[str] = set()
    for raw in raws:
        names = raw.sources.keys() or set(raw.numbers.names or ())
        if twice := sorted(seen.intersection(names)):
            raise ValueError(
                f"{frames.quoted(twice)} comes in two of X, endogenous and instruments; give each "
                "column once, since the features of X are their own instruments"
            )
        seen.update(names)


def _joined(each: list[Table]) -> Table:
    parts = [part for table in each for part in tables.parts_of(table)]
    return Table(Parts(parts, (each[0].rows, sum(table.cols for table in each))))


def _less_instruments(formula: Formula) -> Formula:
    terms = formula.features.terms[: -formula.instrumented[1]]
    variables = {name: formula.features.variables[name] for term in terms for name in term}
    return replace(formula, features=Side(terms, variables), instrumented=(0, 0))
