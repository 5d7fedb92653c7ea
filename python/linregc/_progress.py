"""The `progress` option that every fit takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Progress = bool | Callable[[int, int], object]
Result = TypeVar("Result")


def run(function: Callable[..., Result], progress: Progress, *arguments: Any) -> Result:
    """Call a function of the core, whose last argument is its progress callback or None."""
    if progress is False or progress is None:
        return function(*arguments, None)
    if callable(progress):
        return function(*arguments, progress)
    raise TypeError(f"progress must be True, False or a callable, not {progress!r}")
