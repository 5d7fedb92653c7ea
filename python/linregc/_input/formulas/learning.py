"""Replaces whatever depends on the training rows by constants, once, at the fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..containers.views import Floats, Mask
from . import bases, foreign, limits, values
from .arithmetic import as_float
from .evaluation import Evaluation, option
from .tree import Call, Column, Constant, Foreign, Node, call, nodes_of
from .values import Value


class NeedsAllRowsError(ValueError):
    """A variable would have to learn from a chunk."""


class Learning:
    """Rewrites trees for the rows that are `used`. For a chunk, nothing may be learnt from them."""

    def __init__(self, evaluation: Evaluation, used: Mask, is_chunk: bool) -> None:
        self.evaluation, self.used, self.is_chunk = evaluation, used, is_chunk

    def fitted(self, node: Node) -> Node:
        if isinstance(node, Constant):
            return node
        if isinstance(node, Column):
            column = self.evaluation.value(node)
            return call("in_zone", node, column.zone) if column.data.dtype.kind == "M" else node
        arguments = tuple(map(self.fitted, node.arguments))
        if isinstance(node, Foreign):
            return self._checked(replace(node, arguments=arguments))
        if node.function in LEARNERS:
            x, *options = arguments
            return LEARNERS[node.function](Sample(self, x), *map(option, options))
        return folded(Call(node.function, arguments))

    def _checked(self, node: Foreign) -> Node:
        if all(isinstance(each, Constant) for each in node.arguments):
            return folded(node)
        for each in node.arguments:
            if not isinstance(each, Constant):
                self.evaluation.keep(each)
        operands = self.evaluation.operands_of(node)
        node = replace(node, types=tuple(each.data.dtype.str for each in operands))
        whole = self.evaluation.keep(node)
        foreign.require_row_by_row(node, operands, whole)
        return node if whole.fields is None else replace(node, fields=whole.fields)


def learns(tree: Node) -> bool:
    return any(isinstance(node, Call) and node.function in LEARNERS for node in nodes_of(tree))


def folded(node: Call | Foreign) -> Node:
    """Its value, if all its arguments are constants."""
    constants = [each for each in node.arguments if isinstance(each, Constant)]
    if len(constants) < len(node.arguments):
        return node
    if isinstance(node, Foreign):
        return values.constant(foreign.result_of(node, list(map(values.as_object, constants))))
    if node.function == "list":
        return Constant(tuple(each.value for each in constants))
    if node.function in LEARNERS:
        raise TypeError(f"{node.function} needs a column of the frame")
    with np.errstate(all="ignore"):
        return values.as_constant(Evaluation({}, 0).value(node))


class Sample:
    """The argument of a function that learns. Its rows are read only if they are needed."""

    def __init__(self, learning: Learning, tree: Node) -> None:
        self.tree, self._learning = tree, learning

    def known(self) -> Value:
        """In the rows used, less those where it is missing or infinite."""
        if self._learning.is_chunk:
            raise NeedsAllRowsError(
                "it learns from all the rows at once, and chunks come one by one; "
                "compute it beforehand, or write it with constants, as in I(x - 2.5)"
            )
        value = self._learning.evaluation.keep(self.tree)
        if value.data.ndim != 1:
            raise TypeError("only one column of the frame can be learnt from")
        usable = self._learning.used & ~values.missing(value)
        if value.data.dtype.kind == "f":
            usable &= np.isfinite(value.data)
        if not usable.any():
            raise ValueError("it has no row with a value to learn from")
        return value if usable.all() else values.rows_of(value, usable)

    def floats(self, function: str) -> Floats:
        found: Floats = as_float(self.known().data, function)
        return found


def _summary(statistic: Callable[..., Any], x: Sample, *options: Any) -> Node:
    data, _, zone, _, _ = x.known()
    if statistic in (np.min, np.max):
        found = statistic(data)
    elif data.dtype.kind == "M" and statistic in (np.mean, np.median, np.quantile):
        found = data.min() + statistic(data - data.min(), *options)
    elif data.dtype.kind == "m" and statistic in (np.mean, np.median, np.quantile, np.sum):
        found = statistic(data, *options)
    elif data.dtype.kind in "iub" and statistic is np.sum:
        found = sum(data.tolist())
    else:
        found = statistic(as_float(data, "a summary"), *options)
    return Constant(values.constant(found).value, zone)


def _deviation(data: Floats, ddof: float) -> float:
    return _root_mean_square(data - data.mean(), ddof)


def _root_mean_square(data: Floats, ddof: float) -> float:
    unit = _unit(data)
    return float(unit * np.sqrt(np.sum((data / unit) ** 2) / (len(data) - ddof)))


def _unit(data: Floats) -> float:
    """A power of two near the largest value. Dividing by it is exact, and averts overflow."""
    return float(np.ldexp(1.0, np.frexp(abs(data).max())[1] - 1))


def _scale(x: Sample, center: bool | float, scale: bool | float, ddof: float) -> Node:
    centre = None if center is False else center
    spread = None if scale is False else scale
    if center is True:
        centre = float(x.floats("center").mean())
    if scale is True:
        spread = _root_mean_square(x.floats("scale") - (centre or 0), ddof)
        if not 0 < spread < np.inf:
            raise ValueError("scale needs a column that varies")
    return standardised(x.tree, centre, spread)


def standardised(tree: Node, centre: float | None, spread: float | None) -> Node:
    tree = call("float", tree)
    if centre is not None:
        tree = call("-", tree, centre)
    return tree if spread is None else call("/", tree, spread)


def _poly(x: Sample, degree: int, raw: bool) -> Node:
    bases.require_columns(degree, "poly")
    if raw:
        return call("powers", x.tree, degree)
    data = x.floats("poly")
    _require_distinct(data, degree + 1, f"a polynomial of degree {degree}")
    unit = _unit(data - data.mean())
    data = data / unit
    previous, monic = np.zeros_like(data), np.ones_like(data)
    centres: list[float] = []
    squares = [float(len(data))]
    for k in range(degree):
        centres.append(float(np.sum(data * monic**2) / squares[k]))
        ratio = squares[k] / squares[k - 1] if k else 0.0
        previous, monic = monic, (data - centres[k]) * monic - ratio * previous
        squares.append(float(np.sum(monic**2)))
        if not 0 < squares[-1] < np.inf:
            raise ValueError(f"the degree {degree} is too high for float64; use bs or cr")
    return call("polynomials", call("/", x.tree, unit), tuple(centres), tuple(squares))


def _require_distinct(data: Floats, least: int, purpose: str) -> None:
    enough_rows = 100 * least  # nearly always, which saves sorting them all
    if len(_distinct(data[:enough_rows])) < least and (count := len(_distinct(data))) < least:
        raise ValueError(f"{purpose} needs {least} different values, and there are {count}")


def _distinct(data: Floats) -> Floats:
    ordered = np.sort(data)
    found: Floats = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    return found


def _bounds(x: Sample, low: float | None, high: float | None) -> tuple[float, float]:
    if low is None or high is None:
        data = x.floats("a spline")
        low, high = data.min() if low is None else low, data.max() if high is None else high
    if not low < high:
        raise ValueError(f"its lower bound, {low:g}, must be below its upper bound, {high:g}")
    return float(low), float(high)


def _given_knots(df: int | None, knots: Any) -> list[float]:
    if df is not None and knots is not None:
        raise ValueError("give df or knots, but not both")
    listed = [] if knots is None else np.array(knots, np.float64, ndmin=1).tolist()
    if not np.isfinite(listed).all():
        raise ValueError("its knots must be numbers")
    return sorted(listed)


def _quantiles(data: Floats, count: int) -> list[float]:
    """Those that cut it into count + 1 equal parts."""
    if not len(data):
        raise ValueError("no row lies within its bounds")
    ordered = np.sort(data)  # which is quicker than NumPy's selection of several quantiles
    found: list[float] = np.quantile(ordered, np.linspace(0, 1, count + 2)[1:-1]).tolist()
    return found


def _bs(
    x: Sample,
    df: int | None,
    knots: Any,
    degree: int,
    include_intercept: bool,
    lower_bound: float | None,
    upper_bound: float | None,
    extrapolation: str,
) -> Node:
    if type(degree) is not int or not 0 <= degree <= limits.SPLINE_DEGREE:
        raise ValueError(f"the degree must be from 0 to {limits.SPLINE_DEGREE}, not {degree!r}")
    inner = _given_knots(df, knots)
    low, high = _bounds(x, lower_bound, upper_bound)
    if df is not None:
        bases.require_columns(df, "bs")
        least = degree + bool(include_intercept)
        if df < least:
            raise ValueError(f"df must be at least {least} for this degree, not {df}")
        if df > least:
            data = x.floats("bs")
            if df > len(data):
                raise ValueError(f"{df} columns need as many rows, and there are {len(data)}")
            if extrapolation in ("clip", "na", "zero"):
                data = data[(low <= data) & (data <= high)]
            inner = _quantiles(data, df - least)
    padded = (*[low] * (degree + 1), *inner, *[high] * (degree + 1))
    return call("b_splines", x.tree, padded, extrapolation, degree, bool(include_intercept))


def _cr(
    x: Sample,
    df: int | None,
    knots: Any,
    lower_bound: float | None,
    upper_bound: float | None,
    constraints: str | None,
    extrapolation: str,
) -> Node:
    if constraints not in (None, "center"):
        raise ValueError(f'constraints must be "center" or None, not {constraints!r}')
    if df is None and knots is None:
        raise ValueError("cr needs df or knots, as in cr(x, df=4)")
    inner = _given_knots(df, knots)
    low, high = _bounds(x, lower_bound, upper_bound)
    if df is not None:
        bases.require_columns(df, "cr")
        count = df + (constraints is not None)
        if count < 2:
            raise ValueError("df must be at least 2")
        data = _distinct(x.floats("cr"))
        _require_distinct(data, count, f"a spline with {count} knots")
        inner = _quantiles(data[(low <= data) & (data <= high)], count - 2)
    if inner and not low < inner[0] <= inner[-1] < high:
        raise ValueError(f"its knots must lie between its bounds, {low:g} and {high:g}")
    all_knots, means = (low, *dict.fromkeys(inner), high), None
    if constraints is not None:
        columns = bases.natural_splines(x.floats("cr"), all_knots, extrapolation, None).data
        means = tuple(np.nanmean(columns, axis=1).tolist())
    return call("natural_splines", x.tree, all_knots, extrapolation, means)


LEARNERS: dict[str, Callable[..., Node]] = {
    "min": partial(_summary, np.min),
    "max": partial(_summary, np.max),
    "mean": partial(_summary, np.mean),
    "median": partial(_summary, np.median),
    "std": partial(_summary, _deviation),
    "sum": partial(_summary, np.sum),
    "quantile": partial(_summary, np.quantile),
    "center": lambda x: _scale(x, True, False, 1),
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "cr": _cr,
}
