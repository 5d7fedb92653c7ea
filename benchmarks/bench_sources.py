"""Least squares on a Parquet file, beside the time that each engine takes just to read it.

LINREGC_BENCH_ROWS sets the rows. The default needs 10 GB in the temporary folder.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import linregc
import numpy as np
from harness import Case, Row
from linregc._input.containers import lazy
from linregc._input.sources import batches, engines

TITLE = "Streamed from Parquet"
ROWS = int(os.environ.get("LINREGC_BENCH_ROWS", "100000000"))
GROUP_ROWS = 250_000
COEF = np.arange(1.0, 10)
COLUMNS = [*(f"x{j}" for j in range(len(COEF))), "y"]
# The decimals that are kept, and the writer's options. Random float64 is only copied when read.
FILES: dict[str, tuple[int | None, dict[str, Any]]] = {
    "2 decimals in zstd": (2, {"compression": "zstd"}),
    "incompressible": (None, {"use_dictionary": False}),
}
ROUNDS = 3
MOST_TIME = 1.3  # over that of reading
MOST_BYTES = 1e9


@cache
def folder(file: str) -> tempfile.TemporaryDirectory[str]:
    """It holds the file until Python exits."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    made, rng = tempfile.TemporaryDirectory(), np.random.default_rng(0)
    schema = pa.schema(dict.fromkeys(COLUMNS, pa.float64()))
    decimals, options = FILES[file]

    def rounded(values: np.ndarray) -> np.ndarray:
        return values if decimals is None else values.round(decimals)

    with pq.ParquetWriter(Path(made.name, "rows.parquet"), schema, **options) as writer:
        for first in range(0, ROWS, GROUP_ROWS):
            *X, noise = rounded(rng.standard_normal((len(COLUMNS), min(GROUP_ROWS, ROWS - first))))
            writer.write_table(pa.table([*X, rounded(COEF @ X + noise)], schema))
    return made


def opened(engine: str, path: str) -> Any:
    """Each is imported only by the process whose memory it counts in."""
    if engine == "Polars":
        import polars

        return polars.scan_parquet(path)
    if engine == "DuckDB":
        import duckdb

        return duckdb.read_parquet(path)
    import pyarrow.dataset

    return pyarrow.dataset.dataset(path)


def fit(source: Any) -> None:
    found = linregc.least_squares("y ~ .", source)
    assert found.n_samples == ROWS
    assert (abs(found.coef - COEF) < 5 * found.stderr).all()


def read(source: Any) -> None:
    """With the batches and the settings that the fit asks of the engine."""
    engine = engines.engine_of(source, lazy.kind_of(source))
    assert sum(map(len, engine.batches(COLUMNS, batches.rows_for(COLUMNS)))) == ROWS


def measure(task: str, engine: str, path: str) -> dict[str, float]:
    """The best time, and this process's peak of resident memory, which only Linux tells."""
    times = []
    for _ in range(ROUNDS):
        source = opened(engine, path)
        start = time.perf_counter()
        {"fit": fit, "read": read}[task](source)
        times.append(time.perf_counter() - start)
    # getrusage would start from the peak of the parent.
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return {"seconds": min(times), "bytes": 1024 * int(kibibytes)}


def streamed(file: str, engine: str, case: str) -> Row:
    path = Path(folder(file).name, "rows.parquet")
    reading, ours = (
        json.loads(subprocess.check_output([sys.executable, __file__, task, engine, path]))
        for task in ("read", "fit")
    )
    note = (
        f"{ours['seconds'] / reading['seconds']:.2f} times the reading; "
        f"peak {ours['bytes'] / 1e6:.0f} MB{' **missed**' * (ours['bytes'] > MOST_BYTES)}, "
        f"and {reading['bytes'] / 1e6:.0f} MB only to read"
    )
    peer = {"only reading": reading["seconds"]}
    return Row(case, ours["seconds"], peer, round(1 / MOST_TIME, 3), {}, note)


def cases() -> Iterator[Case]:
    for file in FILES:
        for engine in ("Polars", "DuckDB", "Arrow"):
            yield f"{engine}, {ROWS:,} × {len(COLUMNS)}, {file}", partial(streamed, file, engine)


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
