"""Polynomials and splines. Each gives an array of shape (columns, rows) for one column x.

With `slopes`, each gives the columns' derivatives by x.
Their options may come from a file, so each checks the sizes that it is given.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ... import _linregc
from ..containers.views import Floats, Mask
from . import limits
from .arithmetic import as_float
from .values import Value

EXTRAPOLATIONS = ("raise", "clip", "na", "zero", "extend")
_BLOCK_VALUES = 2**15  # so that a block's intermediate arrays stay in the cache


def require_columns(count: Any, function: str) -> None:
    if type(count) is not int or not 1 <= count <= limits.BASIS_COLUMNS:
        raise ValueError(
            f"{function} must give from 1 to {limits.BASIS_COLUMNS:,} columns, not {count!r}"
        )


def _by_blocks(x: Any, count: int, first_field: int, basis: Callable[[Floats], Any]) -> Value:
    x = as_float(x, "a polynomial or a spline")
    if x.ndim != 1:
        raise TypeError("a polynomial or a spline needs one column of the frame")
    _linregc.require_memory(8.0 * count * len(x), "the columns of a polynomial or a spline")
    columns = np.empty((count, len(x)))
    step = max(_BLOCK_VALUES // count, 256)
    for start in range(0, len(x), step):
        columns[:, start : start + step] = basis(x[start : start + step])
    is_finite = np.isfinite(x)
    if not is_finite.all():
        columns[:, ~is_finite] = x[~is_finite]
    return Value(columns, fields=tuple(map(str, range(first_field, first_field + count))))


def powers(x: Any, degree: int, slopes: bool = False) -> Value:
    """x, x², and so on."""
    require_columns(degree, "poly")

    def basis(block: Floats) -> Any:
        return [k * block ** (k - 1) if slopes else block**k for k in range(1, degree + 1)]

    return _by_blocks(x, degree, 0, basis)


def polynomials(
    x: Any, centres: tuple[float, ...], squares: tuple[float, ...], slopes: bool = False
) -> Value:
    """Orthonormal polynomials, by the three-term recurrence.

    The monic polynomial of degree k has the squared norm ``squares[k]``, and ``centres[k]`` is
    the mean of x weighted by its square.
    """
    require_columns(len(centres), "poly")
    norms = np.sqrt(np.array(squares, np.float64))
    if norms.shape != (len(centres) + 1,):
        raise ValueError("poly needs a norm for each degree from 0")

    def basis(block: Floats) -> Any:
        monic = [np.ones_like(block), block - centres[0]]
        derived = [np.zeros_like(block), np.ones_like(block)] if slopes else []
        for k in range(1, len(centres)):
            ratio, centred = squares[k] / squares[k - 1], block - centres[k]
            monic.append(centred * monic[k] - ratio * monic[k - 1])
            if slopes:
                derived.append(monic[k] + centred * derived[k] - ratio * derived[k - 1])
        return np.array((derived if slopes else monic)[1:]) / norms[1:, None]

    return _by_blocks(x, len(centres), 1, basis)


def outside(x: Any, knots: tuple[float, ...]) -> Mask:
    """Where x is a number beyond a spline's bounds."""
    found: Mask = ((x < knots[0]) | (x > knots[-1])) & np.isfinite(x)
    return found


def _extrapolated(
    basis: Callable[[Floats], Floats], knots: tuple[float, ...], how: str, slopes: bool
) -> Callable[[Floats], Floats]:
    """With "raise" the values are those of "clip", and the evaluation notes the rows."""
    if how not in EXTRAPOLATIONS:
        raise ValueError(f"extrapolation must be one of {', '.join(EXTRAPOLATIONS)}, not {how!r}")

    def bounded(x: Floats) -> Floats:
        columns = basis(np.minimum(np.maximum(x, knots[0]), knots[-1]))
        if slopes or how in ("na", "zero"):
            columns[:, outside(x, knots)] = np.nan if how == "na" else 0.0
        return columns

    return basis if how == "extend" else bounded


def b_splines(
    x: Any,
    knots: tuple[float, ...],
    extrapolation: str,
    degree: int,
    is_whole: bool,
    slopes: bool = False,
) -> Value:
    """By the recurrence of Cox and de Boor. Each bound stands degree + 1 times among the knots.

    Unless the basis `is_whole`, its first column is left out.
    """
    if type(degree) is not int or not 0 <= degree <= limits.SPLINE_DEGREE:
        raise ValueError(f"the degree must be from 0 to {limits.SPLINE_DEGREE}, not {degree!r}")
    first = 0 if is_whole else 1
    count = len(knots) - degree - 1 - first
    require_columns(count, "bs")
    t = np.array(knots, np.float64).reshape(len(knots), 1)
    edges = t[degree : len(t) - degree].copy()
    edges[0], edges[-1] = -np.inf, np.inf  # the outer pieces go on beyond the bounds

    def basis(block: Floats) -> Floats:
        splines: Floats = ((block >= edges[:-1]) & (block < edges[1:])).astype(np.float64)
        if slopes and degree == 0:
            return np.zeros_like(splines[first:])
        for d in range(1, degree + 1):
            # Each spline of degree d - 1 is shared between two of degree d.
            starts = t[degree - d + 1 : len(t) - degree - 1]
            widths = t[degree + 1 : len(t) - degree - 1 + d] - starts
            widths[widths == 0] = np.inf
            if slopes and d == degree:
                to_next, to_own = degree / widths, -degree / widths
            else:
                to_next = (block - starts) / widths
                to_own = 1 - to_next
            raised = np.zeros((len(splines) + 1, len(block)))
            np.multiply(to_next, splines, out=raised[1:])
            raised[:-1] += to_own * splines
            splines = raised
        return splines[first:]

    return _by_blocks(x, count, first, _extrapolated(basis, knots, extrapolation, slopes))


def natural_splines(
    x: Any,
    knots: tuple[float, ...],
    extrapolation: str,
    means: tuple[float, ...] | None,
    slopes: bool = False,
) -> Value:
    """Cubic splines, each 1 at one knot and 0 at the others, which are straight beyond the bounds.

    Given their `means`, it gives instead the combinations of them whose mean is 0.
    """
    require_columns(len(knots), "cr")
    t, heights, curvatures = _natural_spline_tables(knots, means)
    span = t[-1] - t[0]

    def basis(block: Floats) -> Floats:
        piece = np.searchsorted(t[1:-1], block)
        width = t[piece + 1] - t[piece]
        after, before = (block - t[piece]) / width, (t[piece + 1] - block) / width
        # Beyond a bound, the cube that belongs to the inner knot is left out.
        factor = (width / span) ** 2 / 6
        if slopes:
            bend_before = (1 - 3 * np.maximum(before, 0) ** 2) * factor / width
            bend_after = (3 * np.maximum(after, 0) ** 2 - 1) * factor / width
            before, after = -1 / width, 1 / width
        else:
            bend_before = (np.maximum(before, 0) ** 3 - before) * factor
            bend_after = (np.maximum(after, 0) ** 3 - after) * factor
        straight = before * heights[:, piece] + after * heights[:, piece + 1]
        bent = bend_before * curvatures[:, piece] + bend_after * curvatures[:, piece + 1]
        columns: Floats = straight + bent
        return columns

    return _by_blocks(x, len(heights), 1, _extrapolated(basis, knots, extrapolation, slopes))


@lru_cache(maxsize=16)
def _natural_spline_tables(
    knots: tuple[float, ...], means: tuple[float, ...] | None
) -> tuple[Floats, Floats, Floats]:
    """The knots, and each spline's value and second derivative at each of them.

    The derivatives take the distance between the bounds as their unit, so that none overflows.
    """
    t = np.array(knots, np.float64)
    if t.ndim != 1 or len(t) < 2 or not (np.diff(t) > 0).all():
        raise ValueError("cr needs at least two knots, all different")
    widths = np.diff(t) / (t[-1] - t[0])
    heights = np.eye(len(t))
    if means is not None:
        heights = np.linalg.qr(np.reshape(means, (len(t), 1)), mode="complete")[0][:, 1:].T
    # The slopes of neighbouring pieces agree at each inner knot.
    inner = widths[1:-1] / 6
    system = np.diag((widths[:-1] + widths[1:]) / 3)
    system[np.arange(len(inner)), np.arange(len(inner)) + 1] = inner
    system[np.arange(len(inner)) + 1, np.arange(len(inner))] = inner
    curvatures = np.zeros_like(heights)
    curvatures[:, 1:-1] = np.linalg.solve(system, np.diff(np.diff(heights) / widths).T).T
    return t, heights, curvatures
