"""The `progress` option that every fit takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ._extras import needs

Progress = bool | Callable[[int, int], object]
Result = TypeVar("Result")


def run(function: Callable[..., Result], progress: Progress, *arguments: Any) -> Result:
    """Call a function of the core, whose last argument is its progress callback or None."""
    if progress is False or progress is None:
        return function(*arguments, None)
    if callable(progress):
        return function(*arguments, progress)
    if progress is True:
        with needs("tqdm", "progress"):
            from tqdm.auto import tqdm

        with tqdm(desc=function.__name__, unit_scale=True) as bar:

            def advance(done: int, total: int) -> None:
                bar.total = total
                bar.update(done - bar.n)

            return function(*arguments, advance)
    raise TypeError(f"progress must be True, False or a callable, not {progress!r}")
