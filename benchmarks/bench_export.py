"""How fast each export scores, beside fetching the rows and calling `predict`."""

from __future__ import annotations

import ctypes
import sqlite3
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import linregc
import numpy as np
import polars as pl
from harness import Case, Row, race

TITLE = "Exports"
C_BUDGET = 200e-9  # seconds for a row of 25 features
NUMBERS = " + ".join(f"x{j}" for j in range(25))
MIXED = "bs(x0, df=5) * shop + log(x1) + poly(x2, 2) + x3 + x4 + x5 + x6 + x7"  # 25 features too


def table(rows: int, levels: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    shops = np.char.add("shop ", (rng.permutation(rows) % levels).astype(str))
    numbers = {f"x{j}": rng.uniform(1, 2, rows) for j in range(25)}
    return pl.DataFrame({**numbers, "shop": shops, "y": rng.normal(size=rows)})


def c_row(formula: str, levels: int, target: float | None, case: str) -> Row:
    """The rows lie in an array, as the caller's would, and are too many for the cache."""
    frame = table(200_000, levels)
    fit = linregc.least_squares(formula, frame)
    texts = frame["shop"].to_numpy().astype("S16")
    addresses = texts.ctypes.data + 16 * np.arange(len(frame))
    columns = [addresses if name == "shop" else frame[name] for name in fit.input_columns]
    rows, found = np.rec.fromarrays(columns), np.empty(len(frame))
    source = linregc.export.c(fit) + (
        "void score(const predict_row* rows, double* out) {"
        f"  for (int i = 0; i < {len(frame)}; ++i) out[i] = predict(rows + i);"
        "}"
    )
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "model.so"
        command = ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", str(library), "-lm"]
        subprocess.run(command, input=source.encode(), check=True)
        score = ctypes.CDLL(str(library)).score
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (rows, found)]
    seconds = min(timeit.repeat(partial(score, *pointers), number=1, repeat=10)) / len(frame)
    np.testing.assert_allclose(found, fit.predict(frame), atol=1e-10)
    return Row(case, seconds, {"budget": C_BUDGET}, target, {})


def in_engine(engine: str, formula: str, rows: int, levels: int, case: str) -> Row:
    """The peer fetches the columns and calls `predict`. The time includes parsing the SQL."""
    frame = table(rows, levels)
    fit = linregc.least_squares(formula, frame)
    frame = frame.select(fit.input_columns)
    ours: Callable[[], Any]
    if engine == "polars":
        expression = linregc.export.polars(fit)
        ours, fetch = lambda: frame.lazy().select(expression.sum()).collect().item(), frame.clone
    else:
        connection = connect(engine, frame)
        query = f"SELECT SUM({linregc.export.sql(fit, engine)}) FROM t"
        ours = lambda: connection.execute(query).fetchone()[0]  # noqa: E731
        fetch = partial(pl.read_database, "SELECT * FROM t", connection)
    peers = {"fetch and predict": lambda: fit.predict(fetch()).sum()}
    return race(case, ours, peers, np.isclose, None)


def connect(engine: str, frame: pl.DataFrame) -> Any:
    if engine == "duckdb":
        database = duckdb.connect()
        database.from_arrow(frame.to_arrow()).create("t")
        return database
    connection = sqlite3.connect(":memory:")
    connection.execute(f"CREATE TABLE t ({', '.join(frame.columns)})")
    connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", frame.rows())
    return connection


def cases() -> Iterator[Case]:
    yield "C, a row of 25 numbers", partial(c_row, f"y ~ {NUMBERS}", 3, 1)
    yield "C, 25 features from splines and a factor", partial(c_row, f"y ~ {MIXED}", 3, 1)
    yield "C, a factor of 100,000 levels", partial(c_row, "y ~ x0 | shop", 100_000, None)
    for engine, title, rows in [
        ("polars", "Polars", 1_000_000),
        ("duckdb", "DuckDB", 1_000_000),
        ("sqlite", "SQLite", 200_000),
    ]:
        timed = partial(in_engine, engine)
        yield f"{title}, {rows:,} × 25 numbers", partial(timed, f"y ~ {NUMBERS}", rows, 3)
        yield f"{title}, splines and a factor", partial(timed, f"y ~ {MIXED}", rows, 3)
        yield f"{title}, 100,000 levels", partial(timed, "y ~ x0 | shop", rows, 100_000)
