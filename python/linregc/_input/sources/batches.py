"""One pass over some columns of a source, in batches of one size."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .engines import Engine

# 20 MB of float64: the fixed cost of a batch is then small, and so are a few batches in memory.
_CELLS = 2_500_000
_MOST_ROWS = 500_000  # a formula may make many features of a few columns
_FEWEST_ROWS = 5_000  # each batch's sums take the square of the columns to merge


def rows_for(columns: list[str]) -> int:
    return min(max(_CELLS // len(columns), _FEWEST_ROWS), _MOST_ROWS)


def read(engine: Engine, columns: list[str]) -> Generator[tuple[str, Any], None, None]:
    """Each batch, after the words for its place. The next is read while the caller uses one."""
    batches, first = _evenly(engine, columns, rows_for(columns)), 0
    with ThreadPoolExecutor(1, "linregc-reader") as reader:
        batch = next(batches, None)
        if batch is None:
            raise ValueError("X has no rows")
        while batch is not None:
            following = reader.submit(next, batches, None)
            yield f"the batch that starts at row {first:,}", batch
            first += len(batch)
            batch = following.result()


def _evenly(engine: Engine, columns: list[str], rows: int) -> Iterator[Any]:
    """The same rows give the same batches, and so the same sums, however the engine cuts them."""
    held: list[Any] = []
    lacking = rows
    for batch in engine.batches(columns, rows):
        start = 0
        while len(batch) - start >= lacking:
            yield engine.joined([*held, batch.slice(start, lacking)])
            held, start, lacking = [], start + lacking, rows
        if start < len(batch):
            held.append(batch.slice(start))
            lacking -= len(batch) - start
    if held:
        yield engine.joined(held)
