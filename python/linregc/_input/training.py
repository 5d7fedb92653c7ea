"""The one way in which a fitting call reads its data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import class_order, family_columns, raw_features
from .arguments import is_chosen, key_columns_of, named_columns
from .containers import columns, frames, tables
from .containers.arrays import READ_IN_PLACE
from .containers.columns import Level
from .containers.views import Indices, Mask, Table
from .family_columns import FamilyColumns, Sources
from .features import factors
from .features.schema import Schema
from .formulas import reading
from .formulas.formula import Formula, absorbed_factors, target_argument
from .formulas.tree import Column as RawColumn
from .grouping import labels, padding
from .raw_features import RawFeatures
from .rows import NO_ROWS, counted_rows, missing_rows, union

# "numbers or labels": classes if y holds text or categories, and otherwise numbers.
Target = Literal["numbers", "two classes", "classes", "numbers or labels"]
# "used": the tables skip the rows to drop. "all": the fit drops them itself, as a window must.
# "chunk": more rows may follow, so every level has a feature and nothing is learnt.
Rows = Literal["used", "all", "chunk"]


class TrainingData(NamedTuple):
    features: Table
    targets: Table  # for labels, their positions among the classes
    weights: Table | None = None
    schema: Schema | None = None  # None if each column of X is a feature as it stands
    n_dropped: int = 0
    classes: NDArray[Any] | None = None
    keys: Mapping[str, list[Any]] = {}  # the columns of each argument such as the groups
    frame: frames.Frame | None = None
    # For each factor, all the levels of its type in their order; None for text.
    orders: dict[str, tuple[Level, ...] | None] | None = None
    fit_intercept: bool = True  # the option, unless a formula has no intercept
    # The levels of each factor that a formula computes to absorb, whose keys are their places.
    absorbed_levels: dict[str, tuple[Level, ...]] | None = None
    label_order: factors.Order = None  # all the levels of y's type, if it holds categorical labels
    family_columns: FamilyColumns = FamilyColumns()
    family_sources: Mapping[str, str | None] = {}  # a fit keeps them as `_family_sources`

    @property
    def tables(self) -> tuple[Table, Table, Table | None]:
        """The first arguments of a fit in the core."""
        return self.features, self.targets, self.weights

    def attributes(self) -> dict[str, Any]:
        """What every fit keeps of its data."""
        names = self.features.names
        kept = {"feature_names": names, "n_dropped": self.n_dropped, "_schema": self.schema}
        backend = "pandas" if self.frame is None else self.frame.backend
        return kept if backend == "pandas" else kept | {"_backend": backend}


_NO_FAMILY: tuple[FamilyColumns, Sources] = FamilyColumns(), {}


def training_data(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    missing: str = "raise",
    alpha: Any = 0.0,
    fit_intercept: bool = True,
    *,
    target: Target = "numbers",
    keys: Mapping[str, Any] | None = None,
    rows: Rows = "used",
    family_columns: Mapping[str, Any] | None = None,
) -> TrainingData:
    """Read the arguments of a fit. Those after X may name its columns.

    X may be a formula, and y is then the frame.

    Parameters
    ----------
    alpha, fit_intercept
        They decide which levels have a feature.
    keys : dict, optional
        The fit's arguments that hold a key for each row, such as the groups, by name, or None for
        one that was not given. A formula may have a bar only if "absorb" is among them.
    family_columns : dict, optional
        Likewise for "trials", "offset" and "exposure". A formula may have an offset only if
        "offset" is among them.
    """
    if (
        type(X) is type(y) is np.ndarray
        and sample_weight is None
        and keys is None
        and family_columns is None
        and missing == "raise"
        and target == "numbers"
        and X.dtype in READ_IN_PLACE
        and y.dtype in READ_IN_PLACE
        and X.ndim in (1, 2)
        and y.ndim in (1, 2)
        and X.size
        and X.flags.aligned
        and y.flags.aligned
    ):
        # What the rest gives for two plain arrays, less the calls that a small fit would notice.
        new = tuple.__new__
        pair = new(Table, (X, None, None, None)), new(Table, (y, None, None, None))
        rest: tuple[Any, ...] = None, None, 0, None, {}, None, None, fit_intercept, None, None
        return new(TrainingData, pair + rest + _NO_FAMILY)

    reader = Reader(is_chosen(missing, "drop"), target, rows, fit_intercept)
    return reader.read(X, y, sample_weight, alpha, keys or {}, family_columns or {})


class Reader:
    """The steps of `training_data`, and what they have read so far."""

    takes_instruments = False
    frame: frames.Frame | None = None
    sources: Mapping[str, Any]  # of the features
    formula: Formula | None = None
    weights: Table | None = None
    targets: Table | None = None  # for numbers
    labels: Any = None  # for classes: one column
    label_order: factors.Order = None
    keys: dict[str, list[Any]]
    family = FamilyColumns()
    family_sources: Sources
    offsets: frames.Frame | None = None  # of the formula
    absorbed_levels: dict[str, tuple[Level, ...]] | None = None

    def __init__(self, drops: bool, target: Target, rows: Rows, fit_intercept: bool) -> None:
        self.drops, self.target, self.rows = drops, target, rows
        self.fit_intercept = fit_intercept

    def read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        alpha: Any,
        keys: Mapping[str, Any],
        family: Mapping[str, Any],
    ) -> TrainingData:
        raw = self.read_arguments(X, y, sample_weight, keys, family)
        self.sources = raw.sources
        skipped = self.rows_to_drop(raw)
        features, schema, orders = raw.numbers, None, None
        if raw.kinds or self.formula:
            schema, orders = self.schema(raw, skipped, alpha), raw.orders()
            features = schema.table(raw.sources, raw.numbers.rows)
        classes, targets = self.classes_and_targets(skipped)
        left_out = NO_ROWS if self.rows == "all" else skipped
        return TrainingData(
            features=tables.skipping(features, left_out),
            targets=tables.skipping(targets, left_out),
            weights=self.weights and tables.skipping(self.weights, left_out),
            schema=schema,
            n_dropped=len(skipped),
            classes=classes,
            keys=self.keys,
            frame=self.frame,
            orders=orders,
            fit_intercept=self.fit_intercept,
            absorbed_levels=self.absorbed_levels,
            label_order=self.label_order,
            family_columns=self.family.skipping(left_out),
            family_sources=self.family_sources,
        )

    def read_arguments(
        self, X: Any, y: Any, sample_weight: Any, keys: Mapping[str, Any], family: Mapping[str, Any]
    ) -> RawFeatures:
        written = X if isinstance(X, str | Formula) else None
        if written is not None:
            X, y = y, None
        frame = self.frame = frames.open_frame(X, "X")
        given_keys = {name: value for name, value in keys.items() if value is not None}
        given = {"y": y, "sample_weight": sample_weight, **given_keys}
        given_family = {name: value for name, value in family.items() if value is not None}
        tables.require_aligned(X=X, **given, **given_family)
        given, taken = named_columns(frame, given, self.target != "numbers")
        self.family_sources = family_columns.sources_of(given_family)
        if given_family:
            given_family, named = family_columns.named(frame, given_family)
            taken |= named
        if sample_weight is not None:
            self.weights = tables.table(given["sample_weight"], "sample_weight", self.drops)
        self.keys = {name: key_columns_of(given[name], name, X) for name in given_keys}

        keep_missing = self.drops or sample_weight is not None  # such rows may be left out
        if written is not None:
            raw, given["y"] = self._read_formula(
                written, taken, "absorb" in keys, "offset" in family
            )
        else:
            raw = self.read_features(X, taken, keep_missing)
        if written is None and not (raw.sources or raw.numbers.cols):
            raise ValueError('X has no columns; to fit the mean alone, use the formula "y ~ 1"')

        if given_family or self.offsets:
            self.family = family_columns.read(given_family, raw.numbers.rows, self.offsets)
        if self.target == "numbers or labels":
            self.target = "classes" if labels.are_labels(given["y"]) else "numbers"
        if self.target == "numbers":
            self.targets = tables.table(given["y"], "y", keep_missing)
        else:
            self.labels = labels.column_of(given["y"])
            self.label_order = class_order.order_of_type(self.labels)
        return raw

    def read_features(self, X: Any, taken: set[str], keep_missing: bool) -> RawFeatures:
        """The columns of X that no other argument has `taken`."""
        if self.frame is None:
            return RawFeatures(tables.table(X, "X", keep_missing))
        if not taken and self.frame.matrix() is not None:
            return RawFeatures(tables.frame_table(self.frame, self.frame.names, "X"))
        return raw_features.of_frame(self.frame, taken)

    def _read_formula(
        self, written: str | Formula, taken: set[str], may_absorb: bool, may_offset: bool
    ) -> tuple[RawFeatures, Any]:
        """Its features, and its target as the argument y."""
        formula = reading.read(written, self.frame, taken)
        assert self.frame is not None  # or it could not have been read
        if any(formula.instrumented) and not self.takes_instruments:
            raise ValueError("the formula has instruments, so fit it with linregc.iv")
        if self.takes_instruments and not any(formula.instrumented):
            raise ValueError(
                'the formula has no instruments; write it as "y ~ x + [endogenous ~ instruments]"'
            )
        if formula.offsets.terms and not may_offset:
            raise ValueError(
                "this model has no offset; use glm, or take it from the target, as in I(y - z) ~ x"
            )
        learnt = formula.learn(self.frame, self._counted(self.frame.rows), self.rows == "chunk")
        formula = self.formula = learnt.formula
        self.offsets = learnt.offsets if formula.offsets.terms else None
        if self.target == "numbers or labels":
            is_declared = any(each.is_factor for each in formula.targets.variables.values())
            self.target = (
                "classes" if is_declared or labels.are_labels(learnt.targets) else "numbers"
            )
        if formula.absorbed.terms:
            _require_one_way_to_absorb(may_absorb, "absorb" in self.keys)
            self.keys["absorb"], self.absorbed_levels = _absorbed_keys(
                formula, self.frame, learnt.absorbed
            )
            self.fit_intercept = True  # as with absorb=, the effects hold a constant
        self.fit_intercept = formula.fits_intercept(self.fit_intercept)
        y = target_argument(learnt.targets, self.target != "numbers")
        declared = {name for name, each in formula.features.variables.items() if each.is_factor}
        return raw_features.of_frame(learnt.features, (), declared), y

    def _key_columns(self) -> list[Any]:
        return [column for each in self.keys.values() for column in each]

    def _counted(self, rows: int) -> Mask:
        return counted_rows(rows, self.weights, self._key_columns())

    def rows_to_drop(self, raw: RawFeatures) -> Indices:
        rows = raw.numbers.rows
        if self.drops or raw.kinds:  # otherwise the core is the first to read them, and checks
            lengths = {"y": len(self.labels) if self.targets is None else self.targets.rows}
            if self.weights is not None:
                lengths["sample_weight"] = self.weights.rows
            lengths |= {name: len(each[0]) for name, each in self.keys.items()}
            tables.require_same_rows(rows, **lengths)
        if not self.drops:
            return NO_ROWS
        key_columns = self._key_columns()
        if self.labels is not None:
            key_columns.append(self.labels)
        numbers = [raw.numbers, self.targets, self.weights, *self.family]
        skipped = missing_rows(numbers, key_columns, raw.rows_with_null_levels())
        if rows and len(skipped) == rows and self.rows == "used":
            raise ValueError("every row has a NaN or a null; drop or fill the emptiest columns")
        return skipped

    def schema(self, raw: RawFeatures, skipped: Indices, alpha: Any) -> Schema:
        rows, is_chunk = raw.numbers.rows, self.rows == "chunk"

        def used() -> Mask:
            counted = self._counted(rows)
            counted[skipped] = False
            return counted

        schema = Schema(raw.terms(self.weights, skipped, self.drops, is_chunk), self.formula)
        if is_chunk:
            schema = schema.for_chunks()
        else:
            schema = schema.with_bases(bool(np.any(alpha != 0)), self.fit_intercept)
        if self.formula:
            if not is_chunk:
                schema = schema.with_occupied_cells(raw.sources, rows, used)
            schema.require_within_limits()
        return schema

    def classes_and_targets(self, skipped: Indices) -> tuple[NDArray[Any] | None, Table]:
        if self.targets is not None:
            return None, self.targets
        unused, weights = skipped, self.weights
        if weights is not None and (weights.rows, weights.cols) == (len(self.labels), 1):
            unused = union(skipped, np.flatnonzero(tables.dense(weights) == 0))
        classes, targets = labels.read(self.labels, unused, many=self.target == "classes")
        targets = targets._replace(skipped=None)
        if classes.dtype.kind == "U":
            found = (
                classes
                if self.target == "classes"
                else labels.with_others(classes, self.labels, targets)
            )
            class_order.require_one_spelling(found, self.label_order, self.formula)
        if self.rows == "chunk":  # it may lack the base, so `of_chunks` orders them
            return classes, targets
        in_order = class_order.arranged(classes, self.label_order, self.formula)
        return in_order, class_order.recoded(targets, classes, in_order)


def _require_one_way_to_absorb(absorbs: bool, has_argument: bool) -> None:
    if not absorbs:
        raise ValueError(
            "only a fit that has the option absorb, such as least_squares, absorbs the factors "
            "after a |; here, join them with + to fit them as features"
        )
    if has_argument:
        raise ValueError("give the factors to absorb after the | or as absorb=, but not both")


def _absorbed_keys(
    formula: Formula, frame: frames.Frame, variables: frames.Frame
) -> tuple[list[Any], dict[str, tuple[Level, ...]] | None]:
    """A column of keys for each term after the bar, and its levels unless it holds them itself."""
    side = formula.absorbed
    is_plain = all(each.tree == RawColumn(name) for name, each in side.variables.items())
    if is_plain and all(len(term) == 1 for term in side.terms):
        return key_columns_of(frame.select(list(side.variables), "X", ""), "absorb", None), None
    for name, column in variables.columns(tuple(side.variables), "what follows the |").items():
        if columns.kind_of(column) == "text" and not side.variables[name].is_factor:
            texts = factors.order_of(columns.categories(column))
            padding.require_distinct(np.array(texts, object), f'the absorbed factor "{name}"')
    found, levels = [], {}
    for name, factor in absorbed_factors(side, variables).items():
        places, levels[name] = factors.ranked(factor, frame.rows)
        found.append(np.where(places < 0, np.nan, places) if (places < 0).any() else places)
    return found, levels
