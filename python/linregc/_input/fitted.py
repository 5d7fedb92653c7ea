"""Reads new rows for a fitted model, which finds its columns in a frame by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import absorbed_levels, arguments, family_columns
from .containers import columns, frames, tables
from .containers.columns import Categories
from .containers.views import Column, Floats, Indices, Parts, Table
from .family_columns import FamilyColumns
from .features import factors
from .features.schema import Categorical, Schema
from .formulas.evaluation import Refusal, require_none_refused
from .formulas.formula import Formula, absorbed_factors, target_argument
from .grouping import keys, labels
from .rows import NO_ROWS, missing_rows, union


class Inputs(NamedTuple):
    """What a model was fitted on."""

    feature_names: tuple[str, ...] | None
    schema: Schema | None = None
    target_names: tuple[str, ...] | None = None
    classes: NDArray[Any] | None = None
    absorbed: tuple[Categorical, ...] = ()  # their dummies follow the features
    absorbed_keys: Any = None  # for the rows that are read, unless X has them by name
    separate_parts: Floats | None = None  # as in the core's fit
    limits: absorbed_levels.Limits | None = None
    family_sources: Mapping[str, str | None] = {}

    @property
    def formula(self) -> Formula | None:
        return None if self.schema is None else self.schema.formula

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The columns of a frame that a prediction reads, with the absorbed factors and offsets."""
        own, formula = self.feature_columns, self.formula
        if own is None:
            return None
        if formula and formula.absorbed.terms:
            absorbed = formula.absorbed.columns
        else:
            absorbed = tuple(factor.name for factor in self.absorbed)
        named = [self.family_sources.get(each) for each in ("offset", "exposure")]
        offsets = (*filter(None, named), *(formula.offsets.columns if formula else ()))
        return tuple(dict.fromkeys(own + absorbed + offsets))

    @property
    def feature_columns(self) -> tuple[str, ...] | None:
        """The columns that the features are made from."""
        if formula := self.formula:
            return formula.features.columns
        return self.feature_names if self.schema is None else self.schema.columns

    def features(self, X: Any, allows_missing: bool = False) -> tuple[Table, Indices]:
        """The features of X, and the rows where a factor has a null or an unseen level."""
        features, unknown, refusals = self._read(X, allows_missing)
        if refusals:
            require_none_refused(refusals, missing_rows([features], [], [unknown]))
        return features, unknown

    def with_family_columns(
        self, X: Any, given: dict[str, Any], allows_missing: bool
    ) -> tuple[Table, FamilyColumns]:
        """The features, and those of the arguments in `given` that the fit had.

        If it `allows_missing`, the tables skip the rows with a null or an unseen level.
        """
        features, skipped, refusals = self._read(X, allows_missing)
        family = self._family_columns(X, given, features.rows)
        if allows_missing:
            skipped = missing_rows([features, *family], [], [skipped])
        require_none_refused(refusals, skipped)
        return tables.skipping(features, skipped), family.skipping(skipped)

    def family_examples(
        self, X: Any, y: Any, given: dict[str, Any], missing: str
    ) -> tuple[Table, Table, FamilyColumns]:
        """As `examples`, with those of the arguments in `given` that the fit had."""
        features, targets = self.examples(X, y, missing)
        tables.require_same_rows(features.rows, y=targets.rows)
        family = self._family_columns(X, given, features.rows)
        skipped = NO_ROWS if features.skipped is None else features.skipped
        if missing == "drop":
            skipped = missing_rows(list(family), [], [skipped])
        if self.classes is not None:
            _require_known_labels(targets, self.classes, skipped)
        return (
            tables.skipping(features, skipped),
            tables.skipping(targets, skipped),
            family.skipping(skipped),
        )

    def _family_columns(self, X: Any, given: dict[str, Any], rows: int) -> FamilyColumns:
        X = self._as_rows(X)
        return family_columns.of_new_rows(self.family_sources, self.formula, X, given, rows)

    def _as_rows(self, X: Any) -> Any:
        """A dict, a row of a pandas frame or the value of a lone feature, as a table."""
        if type(X) is np.ndarray and X.ndim > 0:
            return X
        wanted = self.feature_columns
        if np.isscalar(X) or getattr(X, "ndim", None) == 0:
            if wanted is not None and len(wanted) != 1:
                raise TypeError(
                    f"X is one value, but the model was fitted on {frames.quoted(wanted)}; "
                    "pass a dict or a dataframe"
                )
            X = [X] if wanted is None else {wanted[0]: X}
        # xarray's datasets and SciPy's DOK matrices are mappings too.
        if isinstance(X, Mapping) and not hasattr(X, "coords") and not hasattr(X, "nnz"):
            if wanted is None:
                raise TypeError("X is a dict, but the model was fitted on columns without names")
            return frames.of_dict(
                X, {*(self.columns or ()), *filter(None, self.family_sources.values())}, "X"
            )
        return X.to_frame().T if wanted is not None and frames.is_row(X, wanted) else X

    def _read(self, X: Any, allows_missing: bool) -> tuple[Table, Indices, list[Refusal]]:
        X = self._as_rows(X)
        features, unknown, refusals = self._own_features(X, allows_missing)
        if not self.absorbed:
            return features, unknown, refusals
        rows = features.rows
        dummies, unseen = [], [unknown]
        for factor, column in zip(self.absorbed, self._absorbed_columns(X, rows), strict=True):
            unseen.append(_rows_without_level(factor, column, rows, allows_missing))
            dummies.append(factor.dummies(column))
        levels = sum(len(factor.levels) for factor in self.absorbed)
        if self.separate_parts is not None or self.limits is not None:
            of_levels = Table(Parts(list(dummies), (rows, levels)))
            unseen.append(
                absorbed_levels.rows_without_effect(
                    of_levels, self.separate_parts, self.limits, allows_missing
                )
            )
        whole = Parts([*tables.parts_of(features), *dummies], (rows, features.cols + levels))
        return Table(whole), union(*unseen), refusals

    def _absorbed_columns(self, X: Any, rows: int) -> list[Categories]:
        names = [factor.name for factor in self.absorbed]
        frame, formula = frames.open_frame(X, "X"), self.formula
        if self.absorbed_keys is not None:
            given = arguments.named_columns(frame, {"absorb": self.absorbed_keys})[0]["absorb"]
            found = list(map(keys.native_column, arguments.key_columns_of(given, "absorb", X)))
        elif frame is not None and formula and formula.absorbed.terms:
            variables = formula.absorbed.apply(frame)[0]
            return list(absorbed_factors(formula.absorbed, variables).values())
        elif frame is not None and set(names) <= set(frame.names):
            found = list(frame.columns(names, "X").values())
        else:
            raise ValueError(
                f"X lacks the absorbed factors {frames.quoted(names)}; add them, or pass absorb="
            )
        if len(found) != len(names):
            raise ValueError(f"absorb must have a column for each of {frames.quoted(names)}")
        for column in found:
            tables.require_same_rows(rows, absorb=len(column))
        return list(map(columns.categories, found))

    def _own_features(self, X: Any, allows_missing: bool) -> tuple[Table, Indices, list[Refusal]]:
        wanted, formula = self.feature_columns, self.formula
        frame = None if wanted is None else frames.open_frame(X, "X")
        if frame is None or wanted is None:
            if formula:
                raise TypeError(
                    "the model was fitted by a formula, so X must be a dataframe "
                    f"with the columns {frames.quoted(wanted or ())}"
                )
            return tables.table(X, "X", allows_missing, may_round=True), NO_ROWS, []
        frame = _as_fitted(frame, wanted, "X")
        if self.schema is None:
            names = frame.names if frame.is_series else wanted
            return tables.frame_table(frame, names, "X", may_round=True), NO_ROWS, []

        sources, bad_rows, refusals = self.sources(frame, allows_missing)
        return self.schema.table(sources, frame.rows), bad_rows, refusals

    def sources(
        self, frame: frames.Frame, allows_missing: bool
    ) -> tuple[dict[str, Column | Categories], Indices, list[Refusal]]:
        """What the schema's terms multiply, and the rows with a null or an unseen level."""
        assert self.schema is not None
        refusals: list[Refusal] = []
        if self.formula:
            frame, refusals = self.formula.features.apply(frame)
        sources: dict[str, Column | Categories] = {}
        unknown = []
        for name, column in frame.columns(self.schema.columns, "X", tables.FITTED_ON).items():
            if name not in self.schema.factors:
                sources[name] = columns.numbers(column, f'X column "{name}"', may_round=True)
                continue
            sources[name] = found = columns.categories(column)
            rows = _rows_without_level(self.schema.factors[name], found, frame.rows, allows_missing)
            unknown += [rows] if len(rows) else []
        return sources, union(*unknown) if unknown else NO_ROWS, refusals

    def targets(self, y: Any, keep_missing: bool = False) -> Table:
        """A regression's y, by name too. A lone target may have any name."""
        names = self.target_names
        frame = frames.open_frame(y, "y")
        if frame is None or names is None or len(names) == len(frame.data_names) == 1:
            return tables.table(frame or y, "y", keep_missing, may_round=True)
        frame = _as_fitted(frame, names, "y")
        return tables.frame_table(frame, frame.names if frame.is_series else names, "y", True)

    def examples(
        self, X: Any, y: Any, missing: str = "raise", unweighted: Indices = NO_ROWS
    ) -> tuple[Table, Table]:
        """The features, and the y to compare with their prediction, which may name columns of X.

        A formula computes y from X, unless y holds the computed values.
        `unweighted` rows are skipped.
        """
        drops = arguments.is_chosen(missing, "drop")
        tables.require_aligned(X=X, y=y)
        frame = frames.open_frame(X, "X")
        are_labels, formula = self.classes is not None, self.formula
        given, named = arguments.named_columns(frame, {"y": y}, are_labels)
        if formula and frame and (y is None or _is_raw_target(y, named, formula, frame)):
            y = target_argument(formula.targets.apply(frame)[0], are_labels)
        elif y is None and not formula:
            raise TypeError("y is needed, unless the model was fitted by a formula")
        else:
            y = given["y"]
        features, skipped, refusals = self._read(X, drops)
        others = [skipped, unweighted[unweighted < features.rows]]
        if self.classes is None:
            targets = self.targets(y, drops)
            if drops:
                tables.require_same_rows(features.rows, y=targets.rows)
                skipped = missing_rows([features, targets], [], others)
        else:
            column = labels.column_of(y)
            if drops:
                tables.require_same_rows(features.rows, y=len(column))
                skipped = missing_rows([features], [column], others)
            targets = labels.read(column, skipped, self.classes)[1]
        require_none_refused(refusals, skipped)
        return tables.skipping(features, skipped), tables.skipping(targets, skipped)

    def weighted_examples(
        self, X: Any, y: Any, sample_weight: Any, missing: str
    ) -> tuple[Table, Table, Table | None]:
        """The training rows again. Those of no weight are skipped, since they may hold anything."""
        if sample_weight is None:
            return *self.examples(X, y, missing), None
        tables.require_aligned(X=X, sample_weight=sample_weight)
        weights = tables.table(weights_in(X, sample_weight), "sample_weight", True)
        unweighted = np.flatnonzero(~(tables.dense(weights).ravel() > 0))
        features, targets = self.examples(X, y, "drop", unweighted)
        tables.require_same_rows(features.rows, sample_weight=weights.rows)
        return features, targets, weights._replace(skipped=features.skipped)


def _is_raw_target(y: Any, named: set[str], formula: Formula, frame: frames.Frame) -> bool:
    """Whether y names or holds what the target is computed from: price, for ``log(price) ~ x``."""
    raw = list(formula.targets.columns)
    if named:
        return named == set(raw)
    if len(raw) != 1 or raw[0] not in frame.names or raw[0] in formula.targets.variables:
        return False
    given, column = np.asarray(y), np.asarray(frame.select(raw[0], "X", ""))
    are_numbers = given.dtype.kind in "iuf" and column.dtype.kind in "iuf"
    return are_numbers and np.array_equal(given.ravel(), column, equal_nan=True)


def weights_in(X: Any, sample_weight: Any) -> Any:
    """The weights, which may be the name of a column of X."""
    if not isinstance(sample_weight, str):
        return sample_weight
    named = arguments.named_columns(frames.open_frame(X, "X"), {"sample_weight": sample_weight})
    return named[0]["sample_weight"]


def _require_known_labels(codes: Table, classes: NDArray[Any], skipped: Indices) -> None:
    is_unknown = tables.dense(codes) < 0
    is_unknown[skipped] = False
    if is_unknown.any():
        raise ValueError(
            f"y has a label at row {is_unknown.argmax()} that is not among the fit's, "
            f"{frames.quoted(classes.tolist())}"
        )


def _as_fitted(frame: frames.Frame, wanted: tuple[str, ...], name: str) -> frames.Frame:
    """A series must be the one fitted column, and stands for it if it has no name."""
    if not frame.is_series or frame.names == wanted:
        return frame
    if frame.names != ("",):
        raise ValueError(
            f'{name} is the column "{frame.names[0]}", '
            f"but the model was fitted on {frames.quoted(wanted)}"
        )
    return frame._replace(names=wanted) if len(wanted) == 1 else frame


def _rows_without_level(
    factor: Categorical, column: Categories, rows: int, are_allowed: bool
) -> Indices:
    bad = factors.rows_without_level(column, rows, factor)
    if are_allowed or not len(bad):
        return bad
    level = factors.level_at(column, rows, bad[0])
    found = "a null" if level is None else f"the level {level!r}, which the fit never saw,"
    raise ValueError(
        f'X has {found} at row {bad[0]}, column "{factor.name}"; {tables.DROP_OR_FILL}'
    )
