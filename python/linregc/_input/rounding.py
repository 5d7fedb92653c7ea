"""Whether float64 keeps enough of integers beyond 2**53, such as times in nanoseconds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Check = Callable[[NDArray[Any], NDArray[np.float64], str], None]

_SHARE_OF_RANGE = 1e-6  # the most by which rounding may change the gap between two values


class Rounding(NamedTuple):
    """A column's range, and the range of what the conversion added to its integers."""

    low: float
    high: float
    least_error: float
    most_error: float

    def plus(self, other: Rounding) -> Rounding:
        return Rounding(
            min(self.low, other.low),
            max(self.high, other.high),
            min(self.least_error, other.least_error),
            max(self.most_error, other.most_error),
        )


Roundings = dict[str, Rounding]  # by the column's name in a message


def measure(column: NDArray[Any], floats: NDArray[np.float64], name: str) -> Roundings:
    """What became of the column's large integers, if it has any. None may have been merged."""
    large = column[np.abs(floats) >= 2.0**53]
    if large.dtype.kind == "O":
        large = np.array([int(v) for v in large if not isinstance(v, float | np.floating)], object)
    if not len(large):
        return {}
    large = np.sort(large)
    rounded = large.astype(np.float64)
    if ((large[1:] != large[:-1]) & (rounded[1:] == rounded[:-1])).any():
        raise _refusal(name)
    # Gaps between neighbours are exact in both types, and differ by what rounding moved them.
    moved = (np.diff(rounded) - np.diff(large).astype(np.float64))[np.diff(rounded) < 2.0**53]
    errors = np.cumsum(np.append(float(int(rounded[0]) - int(large[0])), moved))
    return {name: Rounding(np.nanmin(floats), np.nanmax(floats), errors.min(), errors.max())}


def merge(first: Roundings, second: Roundings) -> Roundings:
    return (
        first | second | {name: first[name].plus(second[name]) for name in first if name in second}
    )


def require_small(roundings: Roundings) -> None:
    for name, (low, high, least_error, most_error) in roundings.items():
        if most_error - least_error > _SHARE_OF_RANGE * (high - low):
            raise _refusal(name)


def _refusal(name: str) -> ValueError:
    return ValueError(
        f"{name} holds integers beyond 2**53 that float64 cannot tell apart; "
        "subtract an origin, such as the first value"
    )


def refuse(column: NDArray[Any], floats: NDArray[np.float64], name: str) -> None:
    """The check for a whole column."""
    require_small(measure(column, floats, name))


def allow(column: NDArray[Any], floats: NDArray[np.float64], name: str) -> None:
    """The check for rows to predict, each of which stands alone."""


class Recorder:
    """The check for a chunk, whose own range says nothing of the whole column's."""

    def __init__(self) -> None:
        self.roundings: Roundings = {}

    def __call__(self, column: NDArray[Any], floats: NDArray[np.float64], name: str) -> None:
        self.roundings |= measure(column, floats, name)
