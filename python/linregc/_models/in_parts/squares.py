"""Least squares and the lasso, from the moments of all the parts."""

from __future__ import annotations

from typing import Any

from ... import _linregc
from ..._choices import Covariance, RaiseOrDrop, WeightKind
from ..squares.accumulator import Accumulator
from ..squares.lasso import LassoFit
from ..squares.least_squares_fit import LeastSquaresFit, fit_attributes
from .parts import Arguments, Parts
from .reading import Reading
from .source import Source, error_options
from .survey import merge_accumulators, survey


def least_squares(
    parts: Parts,
    *,
    missing: RaiseOrDrop = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: Covariance = "auto",
    weight_kind: WeightKind = "relative",
    positive: bool = False,
    threads: int | None = None,
) -> LeastSquaresFit:
    errors = error_options(parts, covariance, weight_kind)
    reading = Reading("numbers", missing, threads)
    found = survey(parts, reading, robust_errors(parts, errors, alpha))
    moments, fit_intercept = found.accumulator._for_fit(alpha, fit_intercept)
    options: _linregc.LeastSquaresOptions = {
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "positive": positive,
    }
    source = Source(parts, reading, found, moments, {"weight_kind": weight_kind})
    result = _linregc.least_squares_in_parts(source, moments.flat, {**options, **errors})
    fit_attributes(
        result, moments.feature_names, moments.target_names, moments.schema, moments.n_dropped
    )
    return LeastSquaresFit({**result, **found.unweighted_rows()})


def robust_errors(parts: Parts, errors: _linregc.ErrorOptions, alpha: float) -> str | None:
    """The option for which least squares reads the parts again, if there is one."""
    if alpha != 0:  # ridge has no standard errors
        return None
    if "cluster" in parts.roles:
        return "cluster"
    covariance = errors["covariance"]
    return None if covariance in ("auto", "classical") else f'covariance="{covariance}"'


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
