"""The warnings that a fit can give."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._linregc import Result, WarningKind


class RankWarning(UserWarning):
    """Columns of X depend on each other, so the solution of least norm was chosen."""


class ConvergenceWarning(UserWarning):
    """An iterative algorithm reached its limit before it converged."""


class SeparationWarning(UserWarning):
    """Some columns tell the classes of some rows for certain, so the likelihood has no maximum."""


class AccuracyWarning(UserWarning):
    """A one-pass fit is of data so ill-conditioned that it may have fewer than 6 correct digits."""


class WeakInstrumentWarning(UserWarning):
    """The instruments predict so little of a feature that its estimate and errors may mislead."""


_CATEGORY_OF_KIND: dict[WarningKind, type[Warning]] = {
    "rank": RankWarning,
    "accuracy": AccuracyWarning,
    "convergence": ConvergenceWarning,
    "separation": SeparationWarning,
    "weak_instruments": WeakInstrumentWarning,
}
_Categories = dict[type[Warning], type[Warning] | None]
_substitutes: ContextVar[_Categories | None] = ContextVar("substitutes", default=None)


def emit(result: Result) -> None:
    """Take the warnings out of the core's result, and give them to the package's caller."""
    for kind, message in result.pop("warnings", ()):
        category = _CATEGORY_OF_KIND[kind]
        chosen = (_substitutes.get() or {}).get(category, category)
        if chosen is not None:
            warnings.warn(message, chosen, stacklevel=_frames_in_package())


def _frames_in_package() -> int:
    """How many of the innermost calls are our own, this one included."""
    count, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("linregc."):
        count, frame = count + 1, frame.f_back
    return count


@contextmanager
def substituted(categories: _Categories) -> Iterator[None]:
    """Give these warnings as others, or as None not at all. Unlike a filter, it is thread-safe."""
    token = _substitutes.set(categories)
    try:
        yield
    finally:
        _substitutes.reset(token)
