"""Lowers a weighted sum of the columns of a polynomial or a spline."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from .._input.containers.views import Floats
from .._input.formulas.functions import FUNCTIONS
from ._steps import NULL, Step, cases, compare, constant, let, polynomial, total

# A piece of a higher degree would lose more than three digits when it is written in powers.
_MOST_DEGREE = 10


def combination(function: str, x: Step, options: list[Any], weights: Floats) -> Step:
    """The weights are those of the basis' last columns, since a term may leave out the first."""
    if function == "powers":
        return let(x, lambda x: polynomial(x, [0, *weights]))
    if function == "polynomials":
        return let(x, lambda x: _orthogonal(x, options[0], options[1], weights))

    def spline(points: Floats) -> Floats:
        columns = FUNCTIONS[function].compute(points, *options).data
        values: Floats = weights @ columns[len(columns) - len(weights) :]
        return values

    knots, extrapolation = sorted(set(options[0])), options[1]
    degree, outer_degree = (options[2], options[2]) if function == "b_splines" else (3, 1)
    if degree > _MOST_DEGREE:
        raise ValueError(f"its degree is above {_MOST_DEGREE}")
    return let(x, lambda x: _pieces(x, spline, knots, degree, extrapolation, outer_degree))


def _orthogonal(
    x: Step, centres: tuple[float, ...], squares: tuple[float, ...], weights: Floats
) -> Step:
    """Each polynomial as a product over its roots, which are the recurrence's eigenvalues."""
    links = np.sqrt(np.divide(squares[1:-1], squares[:-2]))
    recurrence = np.diag(np.subtract(centres, centres[0])) + np.diag(links, -1)
    centred = x - centres[0]
    terms = []
    for degree, weight in enumerate(weights, 1):
        if weight != 0 or degree == 1:
            roots = np.linalg.eigvalsh(recurrence[:degree, :degree])
            product = reduce(operator.mul, [centred - root for root in roots])
            terms.append(product * (weight / np.sqrt(squares[degree])))
    return total(terms)


def _pieces(
    x: Step,
    spline: Callable[[Floats], Floats],
    knots: list[float],
    degree: int,
    extrapolation: str,
    outer_degree: int,
) -> Step:
    """A polynomial between each pair of knots, and one beyond each bound."""

    def piece(start: float, end: float, degree: int) -> Step:
        """Found from the spline's own values at Chebyshev's points."""
        middle, scale = (start + end) / 2, 2 / (end - start)
        points = middle + np.polynomial.chebyshev.chebpts1(degree + 1) / scale
        powers = np.vander((points - middle) * scale, increasing=True)
        coefficients = np.linalg.lstsq(powers, spline(points), rcond=None)[0]
        return polynomial((x - middle) * scale, np.trim_zeros(coefficients, "b").tolist() or [0])

    low, high = knots[0], knots[-1]
    below = above = NULL
    if extrapolation not in ("raise", "na"):
        outer_degree = outer_degree if extrapolation == "extend" else 0
        below = piece(2 * low - knots[1], low, outer_degree)
        above = piece(high, 2 * high - knots[-2], outer_degree)
    return cases(
        (compare(x, "<", low), below),
        *((compare(x, "<", end), piece(start, end, degree)) for start, end in pairwise(knots)),
        (compare(x, "==", high), constant(spline(np.array([high]))[0])),
        (compare(x, ">", high), above),
    )
