"""Whether a raw column acts through its slope or through its levels."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._input.containers import columns
from ..._input.containers.columns import Level
from ..._input.features import factors
from ..._input.formulas import slopes, values
from ..._input.formulas.formula import Side, Variable
from ..._input.formulas.tree import Column, columns_of
from .rows import Rows

_FIRST_ROWS = 100  # which nearly always show that a column has more values than 0 and 1


def variables_of(rows: Rows) -> dict[str, Variable]:
    """Without a formula, each column is one."""
    if formula := rows.schema.formula:
        return formula.features.variables
    return {name: Variable(Column(name)) for name in rows.schema.columns}


def holds_numbers(column: Any) -> bool:
    if columns.kind_of(column) != "numbers":
        return False
    return bool(values.of_column(column[:_FIRST_ROWS], "").data.dtype.kind in "fiub")


def fitted_levels(rows: Rows, name: str) -> tuple[tuple[Level, ...], int] | None:
    """The levels and the place of the base, if the model has the column as a factor."""
    for label, variable in variables_of(rows).items():
        if variable.tree == Column(name) and label in rows.schema.factors:
            return variable.coding(label, rows.schema.factors[label].levels)
    return None


def levels_of(rows: Rows, name: str) -> tuple[tuple[Level, ...], int] | None:
    """The same for any column of text, of categories, or of 0 and 1."""
    if (found := fitted_levels(rows, name)) is not None:
        return found
    column = rows.columns[name]
    if columns.kind_of(column) != "numbers":
        return factors.order_of(columns.categories(column)), 0
    for part in (column[:_FIRST_ROWS], column):
        value = values.of_column(part, name)
        if value.data.dtype.kind not in "fiub":
            return None
        if not ((value.data == 0) | (value.data == 1) | values.missing(value)).all():
            return None
    return ((False, True) if value.data.dtype.kind == "b" else (0, 1)), 0


def sloping_variables(rows: Rows, name: str) -> list[str]:
    """Those that move smoothly with a column of numbers."""
    return [
        label
        for label, variable in variables_of(rows).items()
        if label not in rows.schema.factors and slopes.has_slope(variable.tree, name)
    ]


def with_steps_as_columns(rows: Rows) -> Rows:
    """A variable that no raw column's slope or levels would show becomes a column itself.

    Such are ``I(age > 65)`` and ``C(day.dt.month)``.
    """
    formula = rows.schema.formula
    if formula is None:
        return rows

    def is_shown(label: str, name: str) -> bool:
        if holds_numbers(rows.columns[name]) and label in sloping_variables(rows, name):
            return True
        return levels_of(rows, name) is not None

    variables = formula.features.variables
    steps = {
        label: variable
        for label, variable in variables.items()
        if label in rows.schema.columns
        and not any(is_shown(label, name) for name in columns_of(variable.tree))
    }
    if not steps:
        return rows
    computed = Side((), steps).apply(rows.frame)[0].columns(tuple(steps), "the formula")
    bare = {label: variable._replace(tree=Column(label)) for label, variable in steps.items()}
    features = Side(formula.features.terms, variables | bare)
    schema = replace(rows.schema, formula=replace(formula, features=features))
    return replace(
        rows, inputs=rows.inputs._replace(schema=schema), columns={**rows.columns, **computed}
    )
