"""A formula makes, from a raw frame, a frame with a column for each of its variables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..containers import columns, tables
from ..containers.columns import Categories, Level
from ..containers.frames import Frame, of_columns, quoted
from ..containers.views import Mask
from ..features import factors
from . import syntax, values
from .evaluation import Evaluation, Refusal, computing, option, require_none_refused
from .learning import Learning, NeedsAllRowsError, learns
from .terms import WrittenTerm
from .tree import Call, Column, Constant, Foreign, Node, columns_of, depth_of, nodes_of
from .values import Value

_MOST_LISTED = 6


class Variable(NamedTuple):
    """What a term is a product of."""

    tree: Node
    is_factor: bool = False  # it is C(tree, Treatment(base), levels=levels)
    base: Node = Constant(None)
    levels: Node = Constant(None)

    @property
    def trees(self) -> tuple[Node, ...]:
        return self.tree, self.base, self.levels

    @property
    def is_bare(self) -> bool:
        """Whether it is a column as it stands, with nothing to compute."""
        are_constants = isinstance(self.base, Constant) and isinstance(self.levels, Constant)
        return isinstance(self.tree, Column) and are_constants

    @property
    def sums_to_one(self) -> bool:
        """Whether it is a spline whose columns add up to the constant, as a factor's dummies do."""
        match self.tree:
            case Call("b_splines", (*_, Constant(is_whole))):
                return bool(is_whole)
        return self.is_natural_spline

    @property
    def is_natural_spline(self) -> bool:
        """Whether it is a whole one, which loses a column to the intercept under a penalty too."""
        match self.tree:
            case Call("natural_splines", (*_, Constant(None))):
                return True
        return False

    def coding(self, name: str, found: tuple[Level, ...]) -> tuple[tuple[Level, ...], int]:
        """A factor's levels in the order that the formula asks for, and the place of its base."""
        base, order = option(self.base), option(self.levels)
        if order is not None:
            if not isinstance(order, tuple):
                raise ValueError(f"the levels of {name} must be a list")
            place = {level: j for j, level in enumerate(order)}
            if unlisted := [level for level in found if level not in place]:
                raise ValueError(f"{name} also has the levels {_listed(unlisted)}; list them too")
            found = tuple(sorted(found, key=place.__getitem__))
        if base is not None and base not in found:
            raise ValueError(f"no row used has the base of {name}; choose among {_listed(found)}")
        return found, 0 if base is None else found.index(base)


@dataclass(frozen=True)
class Side:
    terms: tuple[WrittenTerm, ...]
    variables: dict[str, Variable]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that it reads."""
        names = (name for each in self.variables.values() for name in columns_of(each.tree))
        return tuple(dict.fromkeys(names))

    @cached_property
    def learning_names(self) -> list[str]:
        """The variables that learn from the training rows."""
        return [name for name, each in self.variables.items() if any(map(learns, each.trees))]

    @cached_property
    def computed_names(self) -> list[str]:
        """The other variables that are not columns as they stand."""
        others = self.variables.keys() - self.learning_names
        return [n for n, v in self.variables.items() if n in others and not v.is_bare]

    def apply(self, frame: Frame) -> tuple[Frame, list[Refusal]]:
        """Its variables for new rows, and the rows that lie beyond a spline's bounds."""
        evaluation = Evaluation(frame.columns(self.columns, "X", tables.FITTED_ON), frame.rows)
        found = {
            name: _value(name, variable.tree, evaluation)
            for name, variable in self.variables.items()
            if not isinstance(variable.tree, Column)
        }
        return _frame(self, evaluation, found), evaluation.refusals


NO_SIDE = Side((), {})


class Learnt(NamedTuple):
    """A formula with what it has learnt, and the variables of each side in the training rows."""

    formula: Formula
    targets: Frame
    features: Frame
    absorbed: Frame
    offsets: Frame


@dataclass(frozen=True)
class Formula:
    text: str  # only to be shown
    targets: Side
    features: Side
    absorbed: Side
    has_intercept: bool
    offsets: Side = NO_SIDE  # a term for each offset(...)
    # Until a fit splits them off, so many terms of the features are endogenous, and so many after
    # those are instruments.
    instrumented: tuple[int, int] = (0, 0)

    @property
    def sides(self) -> tuple[Side, Side, Side, Side]:
        return self.targets, self.features, self.absorbed, self.offsets

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The raw columns that a fit reads."""
        trees = (t for side in self.sides for each in side.variables.values() for t in each.trees)
        return tuple(dict.fromkeys(name for tree in trees for name in columns_of(tree)))

    def fits_intercept(self, fit_intercept: bool) -> bool:
        return fit_intercept if self.has_intercept else False

    def computes_as(self, other: Formula) -> bool:
        """Whether their variables agree. The caller's own code cannot be compared."""
        pairs = zip(self.sides, other.sides, strict=True)
        return all(
            variable == theirs.variables[name] or _is_foreign(variable)
            for own, theirs in pairs
            for name, variable in own.variables.items()
            if name in theirs.variables
        )

    def learn(self, frame: Frame, counted: Mask, is_chunk: bool) -> Learnt:
        """Learn from those of the `counted` rows in which no variable is missing."""
        evaluation = Evaluation(frame.columns(self.columns, "the frame"), frame.rows)
        if not any(side.learning_names or side.computed_names for side in self.sides):
            return Learnt(self, *(_frame(side, evaluation, {}) for side in self.sides))
        learning = Learning(evaluation, counted, is_chunk)
        lessons = [_Lesson(side, learning) for side in self.sides]
        for lesson in lessons:
            lesson.fit(lesson.written.computed_names)
        if any(side.learning_names for side in self.sides):
            # A variable that learns may make more rows missing, and must then learn without them.
            for is_second_pass in (False, True):
                used = learning.used & ~_missing_rows(lessons)
                if is_second_pass and (not used.any() or (used == learning.used).all()):
                    break
                learning.used = used if used.any() else counted
                for lesson in lessons:
                    lesson.fit(lesson.written.learning_names)
        elif evaluation.refusals:  # its splines were learnt before, without the missing rows
            learning.used = counted & ~_missing_rows(lessons)
        require_none_refused(evaluation.refusals, ~learning.used)
        formula = self._with_sides(*(lesson.side() for lesson in lessons))
        frames = [_frame(each.written, evaluation, each.values) for each in lessons]
        return Learnt(formula, *frames)

    def missing_rows(self, frame: Frame, counted: Mask) -> Mask:
        """The rows of a chunk in which a variable is missing."""
        evaluation = Evaluation(frame.columns(self.columns, "the frame"), frame.rows)
        learning = Learning(evaluation, counted, is_chunk=True)
        lessons = [_Lesson(side, learning) for side in self.sides]
        for lesson in lessons:
            lesson.fit(lesson.written.computed_names + lesson.written.learning_names)
        return _missing_rows(lessons)

    def split_by_learning(self) -> tuple[Formula, Formula]:
        """The variables that need all the rows at once, and the others, without their terms."""

        def those(needs_rows: bool) -> Formula:
            def chosen(side: Side) -> Side:
                variables = side.variables.items()
                return Side((), {n: v for n, v in variables if _needs_all_rows(v) == needs_rows})

            return self._with_sides(*map(chosen, self.sides))

        return those(True), those(False)

    def with_variables_of(self, other: Formula) -> Formula:
        pairs = zip(self.sides, other.sides, strict=True)
        return self._with_sides(*(Side(a.terms, a.variables | b.variables) for a, b in pairs))

    def _with_sides(self, targets: Side, features: Side, absorbed: Side, offsets: Side) -> Formula:
        return replace(self, targets=targets, features=features, absorbed=absorbed, offsets=offsets)


class _Lesson:
    """One side's variables while they are being fitted."""

    def __init__(self, written: Side, learning: Learning) -> None:
        self.written, self._learning = written, learning
        self._variables = dict(written.variables)
        self.values: dict[str, Value] = {}  # of those that are not columns as they stand

    def fit(self, names: list[str]) -> None:
        evaluation = self._learning.evaluation
        for name in names:
            tree, is_factor, base, levels = self.written.variables[name]
            evaluation.refusals = [each for each in evaluation.refusals if each.variable != name]
            evaluation.variable = name
            with computing(name):
                base, levels = self._learning.fitted(base), self._learning.fitted(levels)
                if not (isinstance(base, Constant) and isinstance(levels, Constant)):
                    raise ValueError("its base and its levels must be constants")
                if not isinstance(tree, Column):
                    tree = self._learning.fitted(tree)
                    syntax.require_depth(depth_of(tree))
            self._variables[name] = Variable(tree, is_factor, base, levels)
            if not isinstance(tree, Column):
                self.values[name] = _value(name, tree, evaluation)

    def missing_rows(self) -> Mask:
        evaluation = self._learning.evaluation
        found = np.zeros(evaluation.rows, bool)
        for name, variable in self._variables.items():
            if name in self.values:
                found |= values.missing_rows(self.values[name])
            elif isinstance(variable.tree, Column):
                column = evaluation.columns[variable.tree.name]
                found[_null_rows(name, variable, column, evaluation.rows)] = True
        return found

    def side(self) -> Side:
        return Side(self.written.terms, self._variables)


def _missing_rows(lessons: list[_Lesson]) -> Mask:
    return np.asarray(np.any([each.missing_rows() for each in lessons], axis=0))


def _needs_all_rows(variable: Variable) -> bool:
    """A function that may learn has no need to if it is given constants, such as its knots."""
    for tree in filter(learns, variable.trees):
        no_rows = Evaluation({name: np.empty(0) for name in columns_of(tree)}, 0)
        try:
            Learning(no_rows, np.empty(0, bool), is_chunk=True).fitted(tree)
        except NeedsAllRowsError:
            return True
        except (TypeError, ValueError):
            return False  # the fit reports it, with the variable's name
    return False


def _is_foreign(variable: Variable) -> bool:
    return any(isinstance(node, Foreign) for node in nodes_of(variable.tree))


def _null_rows(name: str, variable: Variable, column: Any, rows: int) -> Any:
    if variable.is_factor or columns.kind_of(column) != "numbers":
        return factors.rows_without_level(columns.categories(column), rows)
    with computing(name):
        return values.missing(values.of_column(column, name))


def _value(name: str, tree: Node, evaluation: Evaluation) -> Value:
    evaluation.variable = name
    with computing(name):
        value = evaluation.value(tree)
    if value.data.ndim == 0:
        raise ValueError(f"{name} must give a value for each row; compute it from a column")
    return value


def _frame(side: Side, evaluation: Evaluation, computed: dict[str, Value]) -> Frame:
    found: dict[str, Any] = {}
    for name, variable in side.variables.items():
        if isinstance(variable.tree, Column):
            found[name] = evaluation.columns[variable.tree.name]
            continue
        value = computed[name]
        if value.data.ndim == 1:
            found[name] = values.as_column(value)
            continue
        if variable.is_factor:
            raise ValueError(f"{name} has several columns, and so cannot be a factor")
        matrix = value.data if value.nulls is None else np.where(value.nulls, np.nan, value.data)
        for field, column in zip(value.fields or range(len(matrix)), matrix, strict=True):
            found[f"{name}[{field}]"] = column
    return of_columns(found, evaluation.rows)


def _listed(levels: Sequence[Level]) -> str:
    if all(isinstance(level, str) for level in levels):
        return quoted(levels)
    more = ["..."] if len(levels) > _MOST_LISTED else []
    return ", ".join([*map(repr, levels[:_MOST_LISTED]), *more])


def target_argument(targets: Frame, are_labels: bool) -> Any:
    """A frame of targets as the y of a fit."""
    if are_labels:
        if len(targets.names) > 1:
            raise ValueError(f"a classifier takes one target, not {quoted(targets.names)}")
        return targets.column_at(0)
    for name, column in targets.columns(targets.names, "y").items():
        if columns.kind_of(column) != "numbers":  # a lone target's own error would not name it
            columns.numbers(column, f'the target "{name}"')
    return targets._replace(is_series=len(targets.names) == 1)


def absorbed_factors(side: Side, variables: Frame) -> dict[str, Categories]:
    """The factor that each term after the bar stands for, by name."""
    each = variables.columns(tuple(side.variables), "what follows the |")
    read = {name: columns.categories(column) for name, column in each.items()}
    return {
        ":".join(term): factors.combination([read[name] for name in term], variables.rows)
        for term in side.terms
    }
