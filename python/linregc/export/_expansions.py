"""Functions that some target lacks, written with those that every target has."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ._steps import Step, apply, cases, compare, indicator, let, polynomial

_ERFC_DEGREE = 24  # for a relative error of 1e-13
_ERFC_END = 26.0  # beyond it, erfc is under 1e-295
_SQUARE_IS_LOST = 1e8  # above it, x² + 1 rounds to x²
_TANH_IS_ONE = 20.0
_SPLITTER = 2.0**27 + 1  # Veltkamp's, which cuts a float64 into two halves


def nearest_integer(x: Step) -> Step:
    """A tie goes to the even one."""
    below = apply("floor", x)
    is_odd = below - apply("floor", below * 0.5) * 2
    return cases(
        (compare(x - below, ">", 0.5), below + 1),
        (compare(x - below, "==", 0.5), below + is_odd),
        otherwise=below,
    )


def _logarithm(x: Step, base: float) -> Step:
    """Exact at the powers of the base, so that its floor counts digits."""
    value = apply("log", x) * (1 / math.log(base))
    whole = apply("floor", value + 0.5)
    return cases((compare(apply("power", base, whole), "==", x), whole), otherwise=value)


def _log1p(x: Step) -> Step:
    """The second factor undoes the rounding of 1 + x."""
    rounded = x + 1
    return cases(
        (compare(rounded, "==", 1), x),
        (compare(x, ">", 1), apply("log", rounded)),
        otherwise=apply("log", rounded) * (x / (rounded - 1)),
    )


def _expm1(x: Step) -> Step:
    """Kahan's formula, in which the logarithm undoes the rounding of exp(x)."""
    rounded = apply("exp", x)
    return cases(
        (compare(apply("abs", x), ">", 1), rounded - 1),
        (compare(rounded, "==", 1), x),
        otherwise=(rounded - 1) * (x / apply("log", rounded)),
    )


def _sign(x: Step) -> Step:
    return indicator(compare(x, ">", 0)) - indicator(compare(x, "<", 0))


def _tanh(x: Step) -> Step:
    grown = apply("expm1", x * 2)
    is_flat = compare(apply("abs", x), ">", _TANH_IS_ONE)
    return cases((is_flat, _sign(x)), otherwise=grown / (grown + 2))


def _arcsinh(x: Step) -> Step:
    size = apply("abs", x)
    near = apply("log1p", size + x * x / (apply("sqrt", x * x + 1) + 1))
    far = apply("log", size) + math.log(2)
    return _sign(x) * cases((compare(size, ">", _SQUARE_IS_LOST), far), otherwise=near)


@cache
def _erfc_series() -> tuple[float, float, list[float]]:
    """erfc(z) = t exp(p(u) - z²), where t = 2 / (2 + z) and u = shift + scale t."""

    def exponent(t: float) -> float:
        z = 2 / t - 2
        return math.log(math.erfc(z) / t) + z * z

    domain = (2 / (2 + _ERFC_END), 1)
    series = np.polynomial.Chebyshev.interpolate(np.vectorize(exponent), _ERFC_DEGREE, domain)
    shift, scale = series.mapparms()
    return shift, scale, np.polynomial.chebyshev.cheb2poly(series.coef).tolist()


def _erfc(x: Step) -> Step:
    shift, scale, coefficients = _erfc_series()
    size = apply("abs", x)
    t = apply("divide", 2, size + 2)
    tail = t * apply("exp", polynomial(t * scale + shift, coefficients) - x * x)
    tail = cases((compare(size, ">", _ERFC_END), 0), otherwise=tail)
    is_negative = indicator(compare(x, "<", 0))
    return is_negative * 2 + (1 - is_negative * 2) * tail


_OF_ONE_NUMBER: dict[str, Callable[[Step], Step]] = {
    "rint": nearest_integer,
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
    "log1p": _log1p,
    "expm1": _expm1,
    "cbrt": lambda x: _sign(x) * apply("power", apply("abs", x), 1 / 3),
    "sign": _sign,
    "sinh": lambda x: (apply("expm1", x) - apply("expm1", -x)) * 0.5,
    "cosh": lambda x: (apply("exp", x) + apply("exp", -x)) * 0.5,
    "tanh": _tanh,
    "arcsinh": _arcsinh,
    "erfc": _erfc,
}


def expanded(step: Step) -> Step:
    return let(step.operands[0], _OF_ONE_NUMBER[step.operation])


def floor_division(x: Step, divisor: Step, wants_remainder: bool) -> Step:
    """As Python's // and %, which go by the exact quotient and not by the rounded one."""

    def of(x: Step) -> Step:
        quotient = apply("floor", x / divisor)
        if divisor.operation == "constant":
            high = divisor.option * _SPLITTER - (divisor.option * _SPLITTER - divisor.option)
            remainder = x - quotient * high - quotient * (divisor.option - high)
        else:
            remainder = x - quotient * divisor
        excess = indicator(compare(remainder * apply("sign", divisor), "<", 0))
        return remainder + excess * divisor if wants_remainder else quotient - excess

    return let(x, of) if divisor.operation == "constant" else of(x)
