"""Orders and checks a classifier's classes, as a factor's levels are ordered and checked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .containers import columns
from .containers.views import Table
from .features import factors, text
from .features.factors import Order
from .formulas.formula import Formula
from .grouping import keys


def order_of_type(labels: Any) -> Order:
    """The levels of a column of labels, if its type is categorical."""
    if isinstance(labels, np.ndarray):
        return None
    column = keys.native_column(labels)
    if columns.kind_of(column) != "categories":
        return None
    return factors.order_of(columns.categories(column))


def require_one_spelling(classes: NDArray[Any], order: Order, formula: Formula | None) -> None:
    """A categorical type, or C() in a formula, says that the labels are meant as they are."""
    if classes.dtype.kind == "U" and order is None and not _is_factor(formula):
        text.require_one_spelling("y", classes.tolist())


def arranged(classes: NDArray[Any], order: Order, formula: Formula | None) -> NDArray[Any]:
    """Sorted classes in the order of y's type, or in the one that a formula's C() asks for."""
    if order is None and not _is_factor(formula):
        return classes
    labels = classes.tolist()
    if order is not None:
        place = {level: j for j, level in enumerate(order)}
        labels.sort(key=lambda label: place.get(label, len(place)))
    if formula is not None and labels:
        [(name, variable)] = formula.targets.variables.items()
        levels, base = variable.coding(name, tuple(labels))
        labels = [levels[base], *levels[:base], *levels[base + 1 :]]
    in_order = np.array(labels, classes.dtype)
    in_order.flags.writeable = False
    return in_order


def of_chunks(
    found: Sequence[NDArray[Any]], orders: Sequence[Order], formula: Formula | None
) -> NDArray[Any]:
    """The classes of all the rows, from each chunk's classes and the order of its type."""
    labels = sorted({label for each in found for label in each.tolist()})
    classes = np.array(labels, np.result_type(*(each for each in found if len(each))))
    classes.flags.writeable = False
    order = reduce(factors.joined_order, orders)
    require_one_spelling(classes, order, formula)
    return arranged(classes, order, formula)


def recoded(codes: Table, classes: NDArray[Any], new_classes: NDArray[Any]) -> Table:
    """Positions among the classes, as positions among the same ones in a new order."""
    if np.array_equal(classes, new_classes):
        return codes
    place = {label: j for j, label in enumerate(new_classes.tolist())}
    # The code -1, of a label that is no class, takes the last.
    new_codes = np.array([*map(place.get, classes.tolist()), -1], np.float32)
    return codes._replace(values=new_codes[np.asarray(codes.values, np.int64)])


def _is_factor(formula: Formula | None) -> bool:
    """Whether its target is written as C(y)."""
    return formula is not None and any(y.is_factor for y in formula.targets.variables.values())
