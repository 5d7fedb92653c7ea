"""Average marginal effects: of each raw column of numbers, and of each level against its base."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ... import _linregc
from ..._input.containers.columns import Level
from ..._input.containers.views import Column, Floats, Indices
from ..._input.features.schema import Categorical, Cells, Numeric, Schema, Term, width_of
from ..._input.formulas import slopes, tree
from ..._input.formulas.evaluation import Evaluation, computing
from . import averages, roles
from .averages import Average, MovingFeatures, Predictions
from .rows import Rows


class Effects(NamedTuple):
    """The arrays have a row for each term, and a column for each target or class."""

    terms: list[str]
    values: Floats
    errors: Floats | None


def marginal_effects(fit: Any, rows: Rows) -> Effects:
    found = list(_Margins(fit, roles.with_steps_as_columns(rows)).of_each_column())
    if not found:
        raise ValueError("the model has no column with a slope or with levels")
    errors = [each.errors for each in found if each.errors is not None]
    return Effects(
        [term for each in found for term in each.terms],
        np.concatenate([each.values for each in found]),
        np.concatenate(errors) if errors else None,
    )


class _Margins:
    def __init__(self, fit: Any, rows: Rows) -> None:
        self._fit, self._rows = fit, rows
        self._has_errors = averages.has_errors(fit, of_slopes=True)
        self._variables = roles.variables_of(rows)
        self._observed = Predictions(fit, rows)
        self._evaluation = Evaluation(dict(rows.columns), rows.count)

    def of_each_column(self) -> Iterator[Effects]:
        rows, formula = self._rows, self._rows.schema.formula
        absorbed = {factor.name for factor in rows.inputs.absorbed}
        absorbed.update(formula.absorbed.columns if formula else ())
        for name in rows.inputs.feature_columns or ():
            coding = roles.levels_of(rows, name)
            if coding is None:
                if roles.holds_numbers(rows.columns[name]) and roles.sloping_variables(rows, name):
                    yield self._finished([name], [self._slope(name)])
            elif name not in absorbed and len(coding[0]) > 1:
                yield self._contrasts(name, *coding)

    def _finished(self, terms: list[str], found: list[Average]) -> Effects:
        errors = averages.standard_errors(self._fit, found) if self._has_errors else None
        return Effects(terms, np.array([each.values for each in found]), errors)

    @cached_property
    def _sources(self) -> dict[str, Any]:
        return self._rows.inputs.sources(self._rows.frame, False)[0]

    @cached_property
    def _places_of_terms(self) -> list[tuple[Term, Indices]]:
        terms = self._rows.schema.terms
        ends = np.cumsum([width_of(term) for term in terms])
        return [
            (term, np.arange(end - width_of(term), end))
            for term, end in zip(terms, ends, strict=True)
        ]

    def _slope(self, name: str) -> Average:
        """By the product rule, a term moves with each of its variables in turn."""
        moving = []
        for label in roles.sloping_variables(self._rows, name):
            own = self._slopes_of_sources(label, name)
            chosen = [
                (term, places)
                for term, places in self._places_of_terms
                if any(isinstance(each, Numeric) and own.keys() & set(each.names) for each in term)
            ]
            schema = Schema(tuple(term for term, _ in chosen))
            table = schema.table(self._sources | own, self._rows.count)
            moving.append(MovingFeatures(table, np.concatenate([places for _, places in chosen])))
        return self._observed.average_slope(moving, self._slope_of_offset(name))

    def _slopes_of_sources(self, label: str, name: str) -> dict[str, Column]:
        """Of each of a variable's columns that the model uses."""
        found = self._slope_of(label, self._variables[label].tree, name)
        if found.ndim == 1:
            return {label: Column(found)}
        source = self._rows.schema.source(label)
        assert isinstance(source, Numeric)
        # A spline may have lost its first column.
        return dict(zip(reversed(source.names), map(Column, found[::-1]), strict=False))

    def _slope_of(self, label: str, node: tree.Node, name: str) -> Floats:
        with computing(label):
            found = np.asarray(slopes.slope(node, name, self._evaluation), np.float64)
        is_finite = np.isfinite(found)
        if not is_finite.all():
            row = np.nonzero(~np.atleast_1d(is_finite))[-1][0]
            raise ValueError(
                f'{label} has no finite slope in "{name}" at row {row}, so its average has none; '
                "leave out such rows, or use effect"
            )
        return found if found.ndim else np.broadcast_to(found, self._rows.count)

    def _slope_of_offset(self, name: str) -> Any:
        inputs, formula = self._rows.inputs, self._rows.schema.formula
        trees = [each.tree for each in formula.offsets.variables.values()] if formula else []
        if inputs.family_sources.get("offset") == name:
            trees.append(tree.Column(name))
        if inputs.family_sources.get("exposure") == name:
            trees.append(tree.call("log", tree.Column(name)))
        sloping = [node for node in trees if slopes.has_slope(node, name)]
        return sum(self._slope_of("the offset", node, name) for node in sloping)

    def _contrasts(self, name: str, levels: tuple[Level, ...], base: int) -> Effects:
        others = levels[:base] + levels[base + 1 :]
        is_factor = roles.fitted_levels(self._rows, name) is not None
        is_dummy = not is_factor and levels == (0, 1)
        terms = [name] if is_dummy else [f"{name}[T.{level}]" for level in others]
        if (factor := self._linear_factor(name)) is not None:
            return self._linear_contrasts(terms, factor, others, levels[base])

        def at(level: Level) -> Average:
            return Predictions(self._fit, self._rows.with_value(name, level)).average()

        at_base = at(levels[base])
        return self._finished(terms, [at(level).less(at_base) for level in others])

    def _linear_factor(self, name: str) -> str | None:
        """The factor that is the column's only use, if the model is linear in its dummies."""
        schema = self._rows.schema
        uses = [label for label, it in self._variables.items() if name in tree.columns_of(it.tree)]
        is_bare = len(uses) == 1 and self._variables[uses[0]].tree == tree.Column(name)
        has_cells = any(isinstance(source, Cells) for term in schema.terms for source in term)
        is_linear = self._fit._link == "identity" and not self._rows.inputs.family_sources
        return (
            uses[0]
            if is_bare and is_linear and not has_cells and uses[0] in schema.factors
            else None
        )

    def _linear_contrasts(
        self, terms: list[str], factor: str, others: tuple[Level, ...], base: Level
    ) -> Effects:
        """A dummy's term has the mean of what it multiplies, so one pass serves all the levels."""
        from scipy.sparse import csr_array

        row_of = {level: row for row, level in enumerate((*others, base))}
        entries = []
        for term, places in self._places_of_terms:
            for axis, source in enumerate(term):
                if isinstance(source, Categorical) and source.name == factor:
                    by_source = places.reshape([each.width for each in term], order="F")
                    by_level = np.moveaxis(by_source, axis, 0).reshape(source.width, -1, order="F")
                    rows = np.array([row_of[level] for level in source.kept])[:, None]
                    means = self._means_of(term[:axis] + term[axis + 1 :])
                    entries.append(
                        [it.ravel() for it in np.broadcast_arrays(means, rows, by_level)]
                    )
        means, rows, places = map(np.concatenate, zip(*entries, strict=True))
        coef = np.atleast_2d(self._fit.coef)
        at_levels = csr_array((means, (rows, places)), (len(row_of), coef.shape[1]))
        gradients = at_levels[: len(others)] - at_levels[[len(others)] * len(others)]
        errors = averages.errors_of_contrasts(self._fit, gradients) if self._has_errors else None
        return Effects(terms, gradients @ coef.T, errors)

    def _means_of(self, term: Term) -> Floats:
        if not term:
            return np.ones(1)
        features = Schema((term,)).table(self._sources, self._rows.count)
        return _linregc.weighted_sums(features, self._rows.shares)
