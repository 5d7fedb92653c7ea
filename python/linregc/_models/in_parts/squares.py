"""Least squares and the lasso, from the moments of all the parts."""

from __future__ import annotations

from typing import Any

from ..._choices import RaiseOrDrop, WeightKind
from ..squares.accumulator import Accumulator
from ..squares.lasso import LassoFit
from ..squares.least_squares_fit import LeastSquaresFit
from .parts import Arguments, Parts


def least_squares(
    parts: Parts,
    *,
    missing: RaiseOrDrop = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    weight_kind: WeightKind = "relative",
    positive: bool = False,
    threads: int | None = None,
) -> LeastSquaresFit:
    accumulator = accumulate(parts, missing=missing, threads=threads)
    return accumulator.solve(alpha, fit_intercept, positive=positive, weight_kind=weight_kind)


def lasso(
    parts: Parts,
    alpha: float,
    *,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    **options: Any,
) -> LassoFit:
    """The other options are those of `Accumulator.lasso`."""
    return accumulate(parts, missing=missing, threads=threads).lasso(alpha, **options)


def accumulate(
    parts: Parts, *, missing: RaiseOrDrop = "raise", threads: int | None = None
) -> Accumulator:
    return parts.reduce(accumulate_part, (missing, threads), merge_accumulators)


def accumulate_part(arguments: Arguments, shared: tuple[RaiseOrDrop, int | None]) -> Accumulator:
    missing, threads = shared
    return Accumulator().update(**arguments, missing=missing, threads=threads)


def merge_accumulators(accumulators: list[Accumulator]) -> Accumulator:
    return sum(accumulators, Accumulator())
