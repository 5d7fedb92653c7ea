"""Score a fit where the data lives: in Polars, in a database or in C.

An export computes from the raw columns what ``predict`` does, or the probability of the second of
two classes. It gives null, or NaN in C, where ``missing="nan"`` would.
"""

from __future__ import annotations

from typing import Any, Literal

from .._extras import needs
from .._models.base.fit import Fit
from . import _c
from ._lowering import outputs

__all__ = ["c", "polars", "sql"]


def polars(fit: Fit) -> Any:
    """Return a Polars expression, or with several classes or targets a dict of them by name.

    Examples
    --------
    >>> import polars as pl, linregc
    >>> frame = pl.DataFrame({"x": [0, 1, 2], "y": [1, 3, 5]})
    >>> fit = linregc.least_squares("y ~ x", frame)
    >>> frame.lazy().select(linregc.export.polars(fit)).collect()["prediction"].to_list()
    [1.0, 3.0, 5.0]
    """
    with needs("polars", "polars"):
        from ._polars import expression

    lowered = outputs(fit, "Polars")
    if isinstance(lowered, dict):
        return {name: expression(step).alias(name) for name, step in lowered.items()}
    return expression(lowered).alias("prediction")


def sql(fit: Fit, dialect: Literal["duckdb", "postgres", "sqlite"] = "duckdb") -> Any:
    """Return the text of an SQL expression, or with several classes or targets a dict by name.

    Examples
    --------
    >>> import duckdb, linregc
    >>> fit = linregc.least_squares([0, 1, 2], [1, 3, 5])
    >>> duckdb.sql(f"SELECT {linregc.export.sql(fit)} FROM (SELECT 10 AS x0)").fetchall()
    [(21.0,)]
    """
    with needs("sqlglot", "sql"):
        from ._sql import DIALECTS, text

    if dialect not in DIALECTS:
        raise ValueError(f'dialect must be "duckdb", "postgres" or "sqlite", not {dialect!r}')
    chosen = DIALECTS[dialect]
    lowered = outputs(fit, chosen.title)
    if isinstance(lowered, dict):
        return {name: text(step, chosen) for name, step in lowered.items()}
    return text(lowered, chosen)


def c(fit: Fit, name: str = "predict") -> str:
    """Return the text of a C99 header, which needs only the standard library.

    It defines the struct ``<name>_row``, with a ``double`` or a ``const char*`` for each of
    ``fit.input_columns``, and ``double <name>(const <name>_row*)``. With several classes or
    targets, the function fills an array of ``<name>_outputs`` values instead.
    """
    return _c.header(outputs(fit, "C"), fit.input_columns, name)
