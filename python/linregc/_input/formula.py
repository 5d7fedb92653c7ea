"""A formula makes, from a raw frame, a frame with a column for each of its variables."""

from __future__ import annotations

import ast
import importlib
import re
import reprlib
import sys
from collections import ChainMap
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from . import columns, factors, tables
from .columns import Level
from .formula_syntax import Side, column_name, free_names, objections, parse
from .formula_transforms import Computed, State, compute, widened
from .frames import Frame, quoted
from .views import Mask, table_of

_MINDS_NULLS = re.compile(r"\b(isnan|isna|notna|fillna|nan_to_num)\(")


class _Module(NamedTuple):
    """Stands for a module, which would not pickle."""

    name: str


class Formula:
    """`dot` holds the columns that `.` may stand for, and `context` the caller's objects."""

    def __init__(
        self, text: str, dot: tuple[str, ...], state: State, context: dict[str, Any]
    ) -> None:
        self.text, self.dot, self.state, self.context = text, dot, state, context
        self.targets, self.features = parse(text, dot)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self.dot, self.state, self.context)

    def __repr__(self) -> str:
        return f"Formula{self.__reduce__()[1]}"

    @classmethod
    def of(cls, text: str | Formula, frame: Frame | None, taken: Container[str]) -> Formula:
        """Find each name among the columns, or else where linregc was called."""
        if frame is None or frame.is_series:
            raise TypeError("a formula needs a dataframe as the second argument")
        if isinstance(text, Formula):
            return text
        dot = tuple(name for name in frame.names if name not in taken)
        targets, features = parse(text, dot)
        context = {}
        if others := {*targets.names, *features.names}.difference(frame.names):
            visible = _callers_names()
            context = {name: visible[name] for name in others if name in visible}
        for name, value in context.items():
            if isinstance(value, ModuleType):
                context[name] = _Module(value.__name__)
            elif getattr(value, "shape", None) == (frame.rows,):
                raise ValueError(
                    f"the formula uses {name}, which is no column; add it to the frame"
                )
        formula = cls(text, dot if features.has_dot else (), {}, context)
        calls = (
            n.func for tree in formula.trees for n in ast.walk(tree) if isinstance(n, ast.Call)
        )
        strangers = others.difference(context)
        for name in (f.id for f in (calls if strangers else ()) if isinstance(f, ast.Name)):
            if name in strangers:
                raise ValueError(
                    f"the formula calls {name}, which is no function that is known here"
                )
        frame.columns(formula.columns(targets, features), "the frame", " that the formula names")
        if unknown := [n for n in features.mentioned if n not in frame.names and n not in context]:
            raise ValueError(f"the frame lacks columns that the formula names: {quoted(unknown)}")
        return formula

    def columns(self, *sides: Side) -> tuple[str, ...]:
        """The raw columns that these sides read."""
        names = (name for side in sides for name in side.names if name not in self.context)
        return tuple(dict.fromkeys(map(column_name, names)))

    @cached_property
    def trees(self) -> list[ast.expr]:
        # A target's code and a feature's column may have the same name, so both sides are listed.
        variables = [*self.targets.variables.values(), *self.features.variables.values()]
        return [tree for variable in variables for tree in variable.trees]

    def objection(self) -> str | None:
        """Why it may not be in a saved file, if there is a reason."""
        reasons = [reason for tree in self.trees for reason in objections(tree)]
        reasons += [f"it uses {name}, which is not a column" for name in sorted(self.context)]
        return next(iter(reasons), None)

    def require_stateless(self) -> None:
        for call, learnt in self.state.items():
            if learnt:
                raise ValueError(
                    f"{call} learns from all the rows at once, and chunks come one by one; "
                    "compute it beforehand, or write it with constants, as in I(x - 2.5)"
                )

    def fits_intercept(self, fit_intercept: bool) -> bool:
        return fit_intercept if self.features.has_intercept else False

    def coding(self, name: str, found: tuple[Level, ...]) -> tuple[tuple[Level, ...], int]:
        """A factor's levels in the order that the formula asks for, and the place of its base."""
        variable = self.features.variables[name]
        base, order = (
            None if tree is None else self._compute(name, tree, {}, False).values
            for tree in (variable.base, variable.levels)
        )
        if order is not None:
            place = {level: j for j, level in enumerate(order)}
            if unlisted := [level for level in found if level not in place]:
                raise ValueError(f"{name} also has the levels {_listed(unlisted)}; list them too")
            found = tuple(sorted(found, key=place.__getitem__))
        if base is not None and base not in found:
            raise ValueError(f"no row used has the base of {name}; choose among {_listed(found)}")
        return found, 0 if base is None else found.index(base)

    def learn(self, frame: Frame, counted: Mask) -> tuple[Formula, Frame, Frame]:
        """The formula with its transforms' state, its targets and its features.

        They learn from those `counted` rows in which no variable is missing.
        """
        new = Formula(self.text, self.dot, {}, self.context)
        variables = self.targets.variables | self.features.variables
        trees = {name: variable.tree for name, variable in variables.items()}
        raw = _Raw(frame)
        found = new._evaluate(trees, raw, True)
        new._require_row_by_row(trees, frame, found)
        if any(new.state.values()):
            used = counted.copy()
            for name, tree in trees.items():
                values = found[name].values if name in found else raw[_bare(tree)]
                used &= ~np.asarray(_pandas().isna(values)).reshape(frame.rows, -1).any(axis=1)
            if used.any() and not used.all():  # the other rows keep values that no fit reads
                for name, each in new._evaluate(trees, _Raw(frame, used), True).items():
                    found[name] = each._replace(values=found[name].values.copy())
                    found[name].values[used] = each.values
        return new, _frame(self.targets, frame, found), _frame(self.features, frame, found)

    def _require_row_by_row(
        self, trees: dict[str, ast.expr], frame: Frame, found: dict[str, Computed]
    ) -> None:
        """Refuse the caller's own code if later rows change a row's value, as a mean would."""
        half = frame.rows // 2
        foreign = {name: tree for name, tree in trees.items() if half and any(objections(tree))}
        again = (
            self._evaluate(foreign, _Raw(frame, np.arange(frame.rows) < half), False)
            if foreign
            else {}
        )
        for name, each in again.items():
            a, b = np.asarray(each.values), np.asarray(found[name].values)[:half]
            if a.shape == b.shape:
                known = ~(_pandas().isna(a) | _pandas().isna(b))
                a, b = a[known], b[known]
                if np.allclose(a, b, 1e-9, 0) if a.dtype.kind == "f" else np.all(a == b):
                    continue
            raise ValueError(
                f"{name} depends on the other rows, and so would change with the rows that are "
                "predicted; use center or scale, or compute it as a column of the frame"
            )

    def apply(self, side: Side, frame: Frame) -> Frame:
        """The variables of one side, for new rows."""
        frame.columns(self.columns(side), "X", tables.FITTED_ON)
        trees = {name: variable.tree for name, variable in side.variables.items()}
        return _frame(side, frame, self._evaluate(trees, _Raw(frame), False))

    def _evaluate(self, trees: dict[str, ast.expr], raw: _Raw, learn: bool) -> dict[str, Computed]:
        """The variables that are not columns as they stand."""
        found = {}
        for name, tree in trees.items():
            if isinstance(tree, ast.Name) and tree.id not in self.context:
                continue
            scope = {n: raw[column_name(n)] for n in free_names(tree) if n not in self.context}
            values, fields = self._compute(name, tree, scope, learn)
            if np.shape(values)[:1] != (raw.rows,):
                raise ValueError(f"{name} must give a value for each row; compute it from a column")
            read = () if _MINDS_NULLS.search(name) else scope.values()
            found[name] = Computed(_with_nulls(values, read), fields)
        return found

    def _compute(self, name: str, tree: ast.expr, scope: dict[str, Any], learn: bool) -> Computed:
        context = {
            key: importlib.import_module(value.name) if isinstance(value, _Module) else value
            for key, value in self.context.items()
        }
        try:
            return compute(tree, context | scope, self.state, learn)
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            NameError,
            TypeError,
            ValueError,
        ) as e:
            raise ValueError(f"cannot compute {name}: {e}") from e


class _Raw(dict[str, Any]):
    """A frame's columns as pandas series that cannot be written to, each read when first used."""

    def __init__(self, frame: Frame, kept: Mask | None = None) -> None:
        self.frame, self.kept = frame, kept
        self.rows = frame.rows if kept is None else int(kept.sum())

    def __missing__(self, name: str) -> Any:
        column, rows = self.frame.columns([name], "X")[name], self.frame.rows
        factor = None if columns.kind_of(column) == "numbers" else columns.categories(column)
        if factor and any(level is not None for level in factor.levels):
            values = np.array([*factor.levels, None], object)[factors.codes_of(factor.codes, rows)]
        elif factor or (values := np.asarray(column)).dtype.kind not in "fiubmM":
            values = tables.dense(table_of(columns.numbers(column, f'X column "{name}"'), rows))
        values = widened(values)[slice(None) if self.kept is None else self.kept]
        values.flags.writeable = False
        self[name] = _pandas().Series(values, dtype=values.dtype, copy=False)
        return self[name]


def _listed(levels: Sequence[Level]) -> str:
    are_text = all(isinstance(level, str) for level in levels)
    return quoted(levels) if are_text else reprlib.repr(list(levels))[1:-1]


def _pandas() -> Any:
    import pandas  # formulaic needs it too

    return pandas


def _bare(tree: ast.expr) -> str:
    assert isinstance(tree, ast.Name)
    return column_name(tree.id)


def _with_nulls(result: Any, read: Iterable[Any]) -> Any:
    """As an array, with a null wherever a column that it read has one, as `x > 0` would not."""
    is_factor = hasattr(result, "cat") or hasattr(result, "categories")
    values = _pandas().Categorical(result) if is_factor else np.asarray(result)
    masks = [column.isna().to_numpy() for column in read]
    if any(mask.any() for mask in masks):
        if values.dtype.kind == "U":
            values = values.astype(object)
        elif values.dtype.kind in "iub":
            values = _pandas().array(values) if values.ndim == 1 else values.astype(np.float64)
        values = values.copy()
        values[np.logical_or.reduce(masks)] = None
    return values


def _frame(side: Side, raw: Frame, computed: dict[str, Computed]) -> Frame:
    found: dict[str, Any] = {}
    for name, variable in side.variables.items():
        if name not in computed:
            (found[name],) = raw.columns([_bare(variable.tree)], "X").values()
            continue
        values, fields = computed[name]
        if fields is None:
            found[name] = values
        else:
            found |= {f"{name}[{field}]": values[:, j] for j, field in enumerate(fields)}
    return Frame(None, "formula", raw.rows, tuple(found), list(found.values()).__getitem__)


def _callers_names() -> Mapping[str, Any]:
    caller: FrameType = sys._getframe()
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("linregc."):
        caller = caller.f_back
    return ChainMap(caller.f_locals, caller.f_globals, {"np": np}, caller.f_builtins)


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
