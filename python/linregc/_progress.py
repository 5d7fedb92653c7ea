"""The `progress` option that every fit takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from ._extras import needs

if TYPE_CHECKING:
    from typing_extensions import TypeVarTuple, Unpack

    Arguments = TypeVarTuple("Arguments")

Callback = Callable[[int, int], object]
Progress = bool | Callback
Result = TypeVar("Result")


def run(
    function: Callable[[Unpack[Arguments], Callback | None], Result],
    progress: Progress,
    *arguments: Unpack[Arguments],
) -> Result:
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
