"""What a fit needs of rows that lie in parts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

Shared = TypeVar("Shared")
Sums = TypeVar("Sums")

# One part's rows, by role, as the fit in memory takes them: "X" and "y", and those of
# "sample_weight", "cluster", "trials", "offset" and "exposure" that were given. A role may name
# columns of X. If X is a `Formula` that has been read, y is the frame.
Arguments = dict[str, Any]


class Parts(Protocol):
    @property
    def roles(self) -> Collection[str]:
        """The arguments that were given, which every part has."""

    @property
    def is_repeatable(self) -> bool:
        """Whether `reduce` may be called more than once."""

    def reduce(
        self,
        function: Callable[[Arguments, Shared], Sums],
        shared: Shared,
        merge: Callable[[list[Sums]], Sums],
    ) -> Sums:
        """Make one pass: call `function` on each part, of which there is at least one.

        `merge` takes the results of neighbouring parts in their order, or its own results, and
        changes none of them. Errors from `function` name their part, by `naming`.
        """


@contextmanager
def naming(part: str) -> Iterator[None]:
    """Say where bad input lies, as in "in partition 3: ..."."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in {part}: {error}") from None
