"""Fits a Parquet file one row group at a time, and survives being stopped.

With no arguments it makes a file, fits it in one go, then again with a stop halfway, and compares.
For your own data: ``python examples/stream_parquet.py FILE TARGET CHECKPOINT``. Needs pyarrow.
"""

from __future__ import annotations

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import linregc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS = 50_000


def stream(path: Path, target: str, checkpoint: Path) -> Iterator[linregc.Accumulator]:
    """Add each row group that the checkpoint has not seen, save, and yield the accumulator."""
    seen = linregc.Accumulator.load(checkpoint) if checkpoint.exists() else linregc.Accumulator()
    with pq.ParquetFile(path) as file:
        end = 0
        for group in range(file.num_row_groups):
            end += file.metadata.row_group(group).num_rows
            # The count of rows is the place in the file, so the two cannot get out of step.
            if end > seen.n_samples:
                table = file.read_row_group(group, use_threads=False)
                seen.update(table.drop_columns(target), table[target]).save(checkpoint)
            yield seen


def fit(path: Path, target: str, checkpoint: Path) -> linregc.LeastSquaresFit:
    *_, seen = stream(path, target, checkpoint)
    return seen.solve()


def write_readings(path: Path, groups: int) -> None:
    """Made-up readings of a meter that drifts by 1e-6 a second."""
    rng = np.random.default_rng(0)
    schema = pa.schema(dict.fromkeys(["unix_time", "celsius", "pascal", "reading"], pa.float64()))
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for group in range(groups):
            time = 1.7e9 + group * GROUP_ROWS + np.arange(GROUP_ROWS)
            celsius, pascal, noise = rng.normal([20, 101_325, 0], [5, 800, 0.1], (GROUP_ROWS, 3)).T
            reading = 1e-6 * time + 0.3 * celsius - 2e-4 * pascal + noise
            writer.write_table(pa.table([time, celsius, pascal, reading], schema))


def demonstrate(folder: Path) -> None:
    path = folder / "readings.parquet"
    write_readings(path, 20)
    whole = fit(path, "reading", folder / "whole.json")

    *_, stopped = itertools.islice(stream(path, "reading", folder / "stopped.json"), 10)
    print(f"stopped after {stopped.n_samples:,} rows")
    resumed = fit(path, "reading", folder / "stopped.json")
    print(f"resumed to {resumed.n_samples:,} rows: {resumed}")
    print(f"same answer as without a stop: {np.array_equal(whole.coef, resumed.coef)}")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        print(fit(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])))
    elif len(sys.argv) == 1:
        with tempfile.TemporaryDirectory() as scratch:
            demonstrate(Path(scratch))
    else:
        sys.exit(__doc__)
