"""How each database spells each step. In a template, :a and :b stand for the operands."""

from __future__ import annotations

from typing import NamedTuple

from ._steps import EXACT_INTEGERS


class Dialect(NamedTuple):
    name: str  # sqlglot's
    title: str
    infinity: str
    templates: dict[str, str]


# DuckDB joins this table by a hash, and SQLite indexes it. SQLite would scan a list of VALUES.
_LOOKUP = (
    "(WITH _levels(_level, _effect) AS MATERIALIZED "
    "(SELECT CAST(key AS {}), CAST(value AS DOUBLE) FROM JSON_EACH(:b)) "
    "SELECT _effect FROM (SELECT :a AS _key) AS _keys CROSS JOIN _levels WHERE _level = _key)"
)
# None of these meets an argument outside its domain, for which most engines raise an error.
_SHARED = {
    **{
        name: f"{name.upper()}(:a)" for name in ("sqrt", "exp", "abs", "floor", "sin", "cos", "tan")
    },
    "log": "LN(:a)",
    "arcsin": "ASIN(:a)",
    "arccos": "ACOS(:a)",
    "arctan": "ATAN(:a)",
    "power": "POWER(:a, :b)",
    "not": "NOT :a",
    "is_null": ":a IS NULL",
    "fill": "COALESCE(:a, :b)",
    "join": ":a || :b",
    "len": "CAST(LENGTH(:a) AS DOUBLE)",
    "let": "(SELECT :b FROM (SELECT :a AS _value LIMIT 1) AS _let)",
    "text_in_json": _LOOKUP.format("TEXT"),
    "number_in_json": _LOOKUP.format("DOUBLE"),
}
_ON_SERVERS = {
    "cbrt": "CBRT(:a)",
    "known": "NULLIF(:a, CAST('NaN' AS DOUBLE))",
    "indicator": "CAST(CAST(:a AS INT) AS DOUBLE)",
    "text": "CAST(:a AS TEXT)",
    "upper": "UPPER(:a)",
    "lower": "LOWER(:a)",
    "startswith": "STARTS_WITH(:a, :b)",
    "endswith": "RIGHT(:a, LENGTH(:b)) = :b",
    "clock": "TO_TIMESTAMP(:a) AT TIME ZONE :b",
    "dayofweek": "CAST(EXTRACT(ISODOW FROM :a) - 1 AS DOUBLE)",
    "dayofyear": "CAST(EXTRACT(DOY FROM :a) AS DOUBLE)",
    **{
        part: f"CAST(EXTRACT({part} FROM :a) AS DOUBLE)"
        for part in ("year", "quarter", "month", "day", "hour", "minute", "second")
    },
}
_IS_LARGE = f"ABS(:b) BETWEEN {EXACT_INTEGERS} AND 9e18"  # and within a 64-bit integer

DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    "CAST('Infinity' AS DOUBLE)",
    {
        **_SHARED,
        **_ON_SERVERS,
        "number": "CAST(:a AS DOUBLE)",
        "time": "CAST(EPOCH_US(CAST(:a AS TIMESTAMP)) AS DOUBLE)",
        "zoned_time": "CAST(EPOCH_US(CAST(:a AS TIMESTAMPTZ)) AS DOUBLE)",
        "duration": "ROUND(EPOCH(CAST(:a AS INTERVAL)) * 1e6)",
        "is_nan": "TYPEOF(:a) IN ('DOUBLE', 'FLOAT') AND CAST(:a AS TEXT) IN ('nan', '-nan')",
        "lost_digits": f"CASE WHEN {_IS_LARGE} "
        "THEN CAST(CAST(:a AS BIGINT) - CAST(:b AS BIGINT) AS DOUBLE) ELSE 0e0 END",
        "let": "LIST_TRANSFORM([:a], LAMBDA _value : (:b))[1]",
        "finite": "LIST_FILTER([:a], LAMBDA _value : ISFINITE(_value))[1]",
        "strip": "TRIM(:a, :b)",
    },
)

# A boolean cannot be cast to a float, and the text of a real is not its exact value.
_POSTGRES_NUMBER = (
    "CASE PG_TYPEOF(:a) "
    "WHEN CAST('boolean' AS REGTYPE) THEN CAST(CAST(:a AS TEXT) = 'true' AS INT) "
    "WHEN CAST('real' AS REGTYPE) THEN CAST(CAST(:a AS TEXT) AS REAL) "
    "ELSE CAST(CAST(:a AS TEXT) AS DOUBLE) END"
)
_POSTGRES_LOOKUP = "CAST(JSONB_EXTRACT_PATH_TEXT(CAST(:b AS JSONB), {}) AS DOUBLE)"
POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    "CAST('Infinity' AS DOUBLE)",
    {
        **_SHARED,
        **_ON_SERVERS,
        "number": _POSTGRES_NUMBER,
        "time": "CAST(EXTRACT(EPOCH FROM CAST(:a AS TIMESTAMP)) * 1000000 AS DOUBLE)",
        "zoned_time": "CAST(EXTRACT(EPOCH FROM CAST(:a AS TIMESTAMPTZ)) * 1000000 AS DOUBLE)",
        "duration": "CAST(EXTRACT(EPOCH FROM CAST(:a AS INTERVAL)) * 1000000 AS DOUBLE)",
        "is_nan": "CAST(PG_TYPEOF(:a) AS TEXT) IN ('double precision', 'real', 'numeric') "
        "AND CAST(:a AS TEXT) = 'NaN'",
        "lost_digits": f"CASE WHEN {_IS_LARGE} AND CAST(PG_TYPEOF(:a) AS TEXT) = 'bigint' "
        "THEN CAST(CAST(CAST(:a AS TEXT) AS BIGINT) - CAST(:b AS BIGINT) AS DOUBLE) ELSE 0 END",
        "finite": "NULLIF(NULLIF(NULLIF(CAST(:a AS DOUBLE), CAST('NaN' AS DOUBLE)), "
        "CAST('Infinity' AS DOUBLE)), CAST('-Infinity' AS DOUBLE))",
        "strip": "BTRIM(:a, :b)",
        # PostgreSQL would scan a table of values for each row, but it searches a JSON object.
        "text_in_json": _POSTGRES_LOOKUP.format(":a"),
        "number_in_json": _POSTGRES_LOOKUP.format("ENCODE(FLOAT8SEND(:a + FLOAT8(0)), 'hex')"),
    },
)

# Times are ISO text. SQLite would round their fraction of a second, so that is read apart.
_SQLITE_TIME = (
    "(STRFTIME('%s', SUBSTR(:a, 1, 19) || LTRIM(SUBSTR(:a, 20), '.0123456789')) * 1e6 + "
    "CASE WHEN SUBSTR(:a, 20, 1) = '.' THEN ROUND(CAST(SUBSTR(:a, 20) AS REAL) * 1e6) ELSE 0 END)"
)
_SQLITE_PARTS = {"year": "Y", "month": "m", "day": "d", "hour": "H", "minute": "M", "second": "S"}
SQLITE = Dialect(
    "sqlite",
    "SQLite",
    "9e999",
    {
        **_SHARED,
        # A bare cast would turn any text, such as an empty field, into 0.
        "number": "CASE WHEN CAST(:a AS REAL) = :a OR TYPEOF(:a) = 'integer' "
        "THEN CAST(:a AS REAL) END",
        "text": "CAST(:a AS TEXT) COLLATE BINARY",
        "time": _SQLITE_TIME,
        "zoned_time": _SQLITE_TIME,
        "is_nan": "0",  # SQLite stores a NaN as a null
        "known": ":a",
        "indicator": "CAST(:a AS REAL)",
        "lost_digits": f"CASE WHEN {_IS_LARGE} "
        "THEN CAST(CAST(:a AS INTEGER) - CAST(:b AS INTEGER) AS REAL) ELSE 0e0 END",
        "finite": "NULLIF(NULLIF(:a, 9e999), -9e999)",
        "strip": "TRIM(:a, :b)",
        "startswith": "SUBSTR(:a, 1, LENGTH(:b)) = :b",
        "endswith": "SUBSTR(:a, -LENGTH(:b), LENGTH(:b)) = :b",
        "utc_clock": "DATETIME(:a, 'unixepoch')",
        "quarter": "FLOOR((STRFTIME('%m', :a) + 2e0) / 3e0)",
        "dayofweek": "CAST((STRFTIME('%w', :a) + 6) % 7 AS REAL)",
        "dayofyear": "CAST(STRFTIME('%j', :a) AS REAL)",
        **{part: f"CAST(STRFTIME('%{code}', :a) AS REAL)" for part, code in _SQLITE_PARTS.items()},
    },
)
