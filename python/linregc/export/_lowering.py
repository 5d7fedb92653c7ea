"""Lowers a fit to steps: its terms, absorbed effects, offsets and link."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from .._input.containers.columns import Level
from .._input.containers.views import Floats
from .._input.features.terms import Categorical, Cells, Numeric, Source, Term, factors_of, width_of
from .._input.formulas.evaluation import option
from .._input.formulas.formula import NO_SIDE, Side
from .._input.formulas.functions import FUNCTIONS
from .._input.formulas.tree import Call, Column, Node, call
from .._models.base.classifier import UpdatedFit
from .._models.base.fit import Fit
from . import _bases
from . import _steps as steps
from ._steps import (
    EXACT_INTEGERS,
    NULL,
    Kind,
    Step,
    apply,
    cases,
    compare,
    indicator,
    lookup,
    total,
)
from ._text import with_both_spellings_of_days
from ._trees import Trees


def outputs(fit: Fit, target: str) -> Step | dict[str, Step]:
    """The prediction, or one for each class or target by name."""
    if not isinstance(fit, Fit):
        kind = type(fit).__name__
        raise TypeError(f"export takes one fit, such as least_squares returns, not a {kind}")
    if hasattr(fit, "__getitem__"):
        raise TypeError("export takes one fit, not a path; choose one, as in path[3]")
    lowering = _Lowering(fit, target)
    predictors = [lowering.predictor(j) for j in range(np.size(fit.intercept))]
    classes = vars(fit).get("classes")
    if fit.coef.ndim == 1:
        return _inverse_link(fit, predictors[0])
    if classes is None:
        names = vars(fit).get("target_names") or [f"y{j}" for j in range(len(predictors))]
        return dict(zip(names, predictors, strict=True))
    return dict(zip(map(str, classes.tolist()), _softmax(predictors), strict=True))


def _inverse_link(fit: Fit, predictor: Step) -> Step:
    if isinstance(fit, UpdatedFit):
        return indicator(compare(predictor, ">", 0))
    link = vars(fit).get("link", "logit" if "classes" in vars(fit) else "identity")
    if link == "log":
        return apply("exp", predictor)
    if link == "logit":
        return apply("divide", 1, apply("exp", -predictor) + 1)
    if link == "probit":
        return apply("erfc", predictor * -math.sqrt(0.5)) * 0.5
    if link == "cloglog":
        return -apply("expm1", -apply("exp", predictor))
    return predictor


def _softmax(predictors: list[Step]) -> Iterator[Step]:
    for own in predictors:
        odds = [apply("exp", other - own) for other in predictors if other is not own]
        yield apply("divide", 1, total(odds) + 1)


class _Lowering:
    def __init__(self, fit: Fit, target: str) -> None:
        self._fit, self._inputs, self._target = fit, fit._inputs, target
        schema, formula = self._inputs.schema, self._inputs.formula
        if schema is None:
            self._terms: Sequence[Term] = [(Numeric((name,)),) for name in fit._feature_labels]
        else:
            self._terms = schema.terms
        self._features = formula.features if formula else NO_SIDE
        self._absorbed = formula.absorbed if formula else NO_SIDE
        self._offsets = formula.offsets if formula else NO_SIDE
        self._trees = Trees(self._kinds_of_factors())

    def predictor(self, target: int) -> Step:
        coef = np.atleast_2d(self._fit.coef)[target]
        terms = [steps.constant(np.ravel(self._fit.intercept)[target])]
        start = 0
        for term in self._terms:
            end = start + width_of(term)
            shape = [source.width for source in term]
            terms.append(self._term(term, coef[start:end].reshape(shape, order="F")))
            start = end
        predictor = apply("finite", total(terms + self._offset_terms()))
        return self._with_effects(predictor, target) if self._inputs.absorbed else predictor

    @contextmanager
    def _exporting(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise steps.refusal(f"{name}, since {error},", self._target) from None

    def _kinds_of_factors(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for factor in (factor for term in self._terms for factor in factors_of(term)):
            tree = _tree(self._features, factor.name)
            if isinstance(tree, Column) and all(isinstance(level, str) for level in factor.levels):
                kinds[tree.name] = "text"
        return kinds

    def _term(self, sources: Sequence[Source], coef: Floats) -> Step:
        """`coef` has an axis for each source."""
        axis = next((j for j, each in enumerate(sources) if isinstance(each, Numeric)), None)
        if axis is None:
            return self._cell_value(sources, coef)
        numbers, others = sources[axis], [*sources[:axis], *sources[axis + 1 :]]
        assert isinstance(numbers, Numeric)
        if not others:
            return self._weighted_sum(numbers, coef)
        products = [
            self._weighted_sum(numbers, unit) * self._term(others, np.moveaxis(coef, axis, 0)[j])
            for j, unit in enumerate(np.eye(numbers.width))
        ]
        return total(products)

    def _weighted_sum(self, source: Numeric, weights: Floats) -> Step:
        name = source.names[0]
        if self._features.variables and name not in self._features.variables:
            name = name.rpartition("[")[0]  # a column of a basis
        tree = _tree(self._features, name)
        with self._exporting(name):
            if isinstance(tree, Call) and FUNCTIONS[tree.function].is_basis:
                x, *options = tree.arguments
                x_value, given = self._trees.lower(x), list(map(option, options))
                return _bases.combination(tree.function, x_value, given, weights)
            value = self._trees.lower(tree)
        return value if weights[0] == 1 else value * weights[0]

    def _cell_value(self, sources: Sequence[Source], coef: Floats) -> Step:
        """The coefficient of a row's levels. A base level has 0."""
        factors = list(factors_of(tuple(sources)))
        trees = [_tree(self._features, factor.name) for factor in factors]
        if len(factors) == 1:
            base = factors[0].base
            values = coef if base is None else np.insert(coef, base, 0)
            return self._of_level(factors[0].name, trees[0], factors[0].levels, values)
        widths = [factor.width for factor in factors]
        is_sparse = isinstance(sources[0], Cells)
        cells = sources[0].occupied if isinstance(sources[0], Cells) else range(coef.size)
        places = np.unravel_index(np.array(cells, np.int64), widths, order="F") if cells else ()
        positions = [
            place if factor.base is None else place + (place >= factor.base)
            for factor, place in zip(factors, places, strict=False)
        ]
        cell, keys = self._crossed(factors, trees, positions)
        values = coef if is_sparse else coef.ravel(order="F")
        return steps.fill(lookup(cell, keys, values.tolist()), cell * 0)

    def _crossed(
        self, factors: Sequence[Categorical], trees: Sequence[Node], positions: Sequence[Any]
    ) -> tuple[Step, list[float]]:
        """A number for a row's combination of levels, and that of each combination of positions."""
        counts = [len(factor.levels) for factor in factors]
        if math.prod(counts) > EXACT_INTEGERS:
            name = ":".join(factor.name for factor in factors)
            raise steps.refusal(f"{name}, which has more than 2**53 cells,", self._target)
        strides = np.cumprod([1.0, *counts[:-1]])
        parts = [
            self._of_level(factor.name, tree, factor.levels, np.arange(count) * stride)
            for factor, tree, count, stride in zip(factors, trees, counts, strides, strict=True)
        ]
        return total(parts), (strides @ np.array(positions)).tolist() if positions else []

    def _of_level(self, name: str, tree: Node, levels: Sequence[Level], values: Any) -> Step:
        with self._exporting(name):
            kind, keys = _keys_of(levels)
            if isinstance(tree, Call) and tree.function == "in_zone":
                tree = tree.arguments[0]
            key = self._trees.lower(tree, kind)
            if key.kind != kind:
                raise ValueError("its levels are times, or integers beyond 2**53, that it computes")
        table = dict(zip(keys, values.tolist(), strict=True))
        if kind == "text":
            table = with_both_spellings_of_days(table)
        return lookup(key, list(table), list(table.values()))

    def _offset_terms(self) -> list[Step]:
        terms = []
        for name, variable in self._offsets.variables.items():
            with self._exporting(name):
                terms.append(self._trees.lower(variable.tree))
        for role in ("offset", "exposure"):
            if role not in self._inputs.family_sources:
                continue
            column = self._inputs.family_sources[role]
            if column is None:
                advice = f"fit again with the name of a column as {role}="
                raise steps.refusal(f"an {role} that was given as values", self._target, advice)
            tree = Column(column) if role == "offset" else call("log", Column(column))
            terms.append(self._trees.lower(tree))
        return terms

    def _with_effects(self, predictor: Step, target: int) -> Step:
        """The same rules as in `absorbed_levels`."""
        effects = np.atleast_2d(vars(self._fit)["_effects"])[target]
        predictor += total(self._of_absorbed(np.where(np.isfinite(effects), effects, 0)))
        branches: list[tuple[Step, steps.Operand]] = []
        if (limits := self._inputs.limits) is not None:
            marks = self._of_absorbed(limits.marks[:-1].sum(axis=0))
            side = _extreme(marks, ">") + _extreme(marks, "<")
            branches.append((compare(side, "!=", 0), predictor * 0 + side * math.inf))
            is_marked = total(self._of_absorbed(limits.marks.any(axis=0)))
            branches.append((compare(is_marked, ">", 0), NULL))
        if self._inputs.separate_parts is not None:
            for parts in self._inputs.separate_parts:
                gap = apply("abs", total(self._of_absorbed(parts)))
                branches.append((compare(gap, ">", 0.5), NULL))
        return cases(*branches, otherwise=predictor) if branches else predictor

    def _of_absorbed(self, by_level: Any) -> list[Step]:
        """For each absorbed factor, the value of a row's level."""
        found = []
        start = 0
        written = self._absorbed.terms or [(factor.name,) for factor in self._inputs.absorbed]
        for factor, names in zip(self._inputs.absorbed, written, strict=True):
            values = by_level[start : start + len(factor.levels)]
            start += len(factor.levels)
            trees = [_tree(self._absorbed, name) for name in names]
            if len(names) == 1:
                found.append(self._of_level(factor.name, trees[0], factor.levels, values))
                continue
            parts, positions = [], []
            tuples: Any = factor.levels
            for name, levels in zip(names, zip(*tuples, strict=True), strict=True):
                place = {level: j for j, level in enumerate(dict.fromkeys(levels))}
                parts.append(Categorical(name, tuple(place)))
                positions.append([place[level] for level in levels])
            found.append(lookup(*self._crossed(parts, trees, positions), values.tolist()))
        return found


def _tree(side: Side, name: str) -> Node:
    return side.variables[name].tree if side.variables else Column(name)


def _keys_of(levels: Sequence[Any]) -> tuple[Kind, Sequence[Any]]:
    """Integers that float64 cannot tell apart are looked up as text."""
    are_text = {isinstance(level, str) for level in levels}
    if len(are_text) > 1:
        raise ValueError("its levels are both numbers and text")
    if are_text == {True}:
        return "text", levels
    if any(type(level) is int and abs(level) > EXACT_INTEGERS for level in levels):
        return "text", list(map(str, levels))
    return "number", list(map(float, levels))


def _extreme(values: list[Step], beats: str) -> Step:
    """The largest or the smallest of the values and 0."""

    def better(first: Step, second: Step) -> Step:
        return cases((compare(second, beats, first), second), otherwise=first)

    return reduce(better, values, steps.constant(0))
