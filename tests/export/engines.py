"""Runs a fit's export on a real engine. Each gives an array with a column for each output."""

import ctypes
import os
import re
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import linregc
import numpy as np
import polars as pl
import psycopg
import pytest

POSTGRES = os.environ.get("LINREGC_TEST_POSTGRES")  # a connection string
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]


def in_polars(fit, frame):
    exported = linregc.export.polars(fit)
    expressions = exported.values() if isinstance(exported, dict) else [exported]
    return frame.lazy().select(*expressions).collect().to_numpy()


def _query(fit, dialect):
    exported = linregc.export.sql(fit, dialect)
    expressions = exported.values() if isinstance(exported, dict) else [exported]
    return f"SELECT {', '.join(expressions)} FROM t ORDER BY row_number"


def _floats(rows):
    assert not any(value != value for row in rows for value in row), "a NaN where a null is due"
    return np.array(rows, float)


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(fit, frame):
    with duckdb.connect() as connection:
        connection.execute("SET threads = 1; SET TimeZone = 'Asia/Tokyo'")
        connection.register("t", frame.with_row_index("row_number").to_arrow())
        return _floats(connection.execute(_query(fit, "duckdb")).fetchall())


def in_sqlite(fit, frame):
    frame = frame.with_row_index("row_number")
    rows = [[str(v) if hasattr(v, "year") else v for v in row] for row in frame.rows()]
    query = _query(fit, "sqlite")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(_quoted, frame.columns))})")
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
        return _floats(connection.execute(query).fetchall())


def _postgres_type(dtype):
    if dtype == pl.Datetime:
        return "timestamptz" if dtype.time_zone else "timestamp"
    names = {
        pl.Float64: "float8",
        pl.Float32: "real",
        pl.Boolean: "boolean",
        pl.Date: "date",
        pl.Duration: "interval",
    }
    return "bigint" if dtype.is_integer() else names.get(dtype.base_type(), "text")


def in_postgres(fit, frame):
    frame = frame.with_row_index("row_number")
    columns = (f"{_quoted(name)} {_postgres_type(kind)}" for name, kind in frame.schema.items())
    with psycopg.connect(POSTGRES) as connection, connection.cursor() as cursor:
        cursor.execute("SET TIME ZONE 'Asia/Tokyo'")
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
        with cursor.copy("COPY t FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        return _floats(cursor.execute(_query(fit, "postgres")).fetchall())


def _c_values(column, is_text):
    if is_text:
        return [None if value is None else str(value).encode() for value in column]
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    elif column.dtype.is_temporal():
        column = column.dt.epoch("us") / 1e6
    return column.cast(pl.Float64).fill_null(np.nan).to_list()


def in_c(fit, frame, language="c"):
    header = linregc.export.c(fit, "model")
    members = header.split("typedef struct")[1].split("} model_row")[0]
    are_text = [kind != "double" for kind in re.findall(r"^  (double|const char)", members, re.M)]
    types = [ctypes.c_char_p if is_text else ctypes.c_double for is_text in are_text]
    fields = [(f"field{j}", kind) for j, kind in enumerate(types)]
    row_type = type("Row", (ctypes.Structure,), {"_fields_": fields})
    count = re.search(r"model_outputs = (\d+)", header)
    call = "model(row, out)" if count else "*out = model(row)"
    linkage, standard = ("", "c99") if language == "c" else ('extern "C" ', "c++11")
    source = f"{header}\n{linkage}void score(const model_row* row, double* out) {{ {call}; }}\n"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "model.so"
        flags = ["-x", language, f"-std={standard}", *WARNINGS, "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "-", "-o", library, "-lm"], input=source.encode(), check=True)
        score = ctypes.CDLL(str(library)).score
    values = [
        _c_values(frame.get_column(n).alias(""), t)
        for n, t in zip(fit.input_columns, are_text, strict=False)
    ]
    found = np.empty((len(frame), int(count[1]) if count else 1))
    for i, out in enumerate(found):
        score(
            ctypes.byref(row_type(*(each[i] for each in values))), ctypes.c_void_p(out.ctypes.data)
        )
    return found


ENGINES = {
    "polars": in_polars,
    "duckdb": in_duckdb,
    "sqlite": in_sqlite,
    "postgres": in_postgres,
    "c": in_c,
}
_NEEDS = {
    "postgres": pytest.mark.skipif(not POSTGRES, reason="LINREGC_TEST_POSTGRES is not set"),
    "c": pytest.mark.skipif(not shutil.which("cc"), reason="there is no cc"),
}


def on(*names):
    """Runs a test on each of these engines, or else on them all."""
    chosen = names or ENGINES
    cases = [pytest.param(ENGINES[name], id=name, marks=_NEEDS.get(name, ())) for name in chosen]
    return pytest.mark.parametrize("engine", cases)


def predictions(fit, frame):
    """What an export should give."""
    if not hasattr(fit, "predict_proba"):
        return fit.predict(frame, missing="nan").reshape(len(frame), -1)
    probabilities = fit.predict_proba(frame, missing="nan")
    return probabilities[:, 1:] if len(fit.classes) == 2 else probabilities


def assert_agrees(engine, fit, frame):
    """To 1e-12 of the sum of the terms' sizes, which a log link makes a relative error."""
    expected, found = predictions(fit, frame), engine(fit, frame)
    assert np.isfinite(expected).any()
    np.testing.assert_array_equal(np.isnan(found), np.isnan(expected))
    features = fit._inputs._own_features(frame, True)[0]
    sizes = np.abs(np.ravel(fit.intercept)).max()
    if features.cols:
        values = np.nan_to_num(np.abs(linregc._input.dense(features))).reshape(len(frame), -1)
        sizes = sizes + (values @ np.abs(np.atleast_2d(fit.coef)).T).max(axis=1, keepdims=True)
    for effects in getattr(fit, "effects", {}).values():
        sizes = sizes + np.nan_to_num(np.abs(list(effects.values())), posinf=0).max()
    if getattr(fit, "link", None) == "log":
        sizes = np.maximum(sizes, 1) * expected
    errors = np.abs(found - expected)
    assert not (errors > 1e-12 * sizes).any(), np.nanmax(errors / sizes)
