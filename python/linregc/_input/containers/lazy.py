"""Recognises data that has yet to be read, without importing its library."""

from __future__ import annotations

import sys
from typing import Any, Literal

Kind = Literal["lazy frame", "DuckDB relation", "dataset", "scanner", "record batch reader"]

_CLASSES: dict[Kind, tuple[str, str]] = {
    "lazy frame": ("polars", "LazyFrame"),
    "DuckDB relation": ("duckdb", "DuckDBPyRelation"),
    "dataset": ("pyarrow.dataset", "Dataset"),
    "scanner": ("pyarrow.dataset", "Scanner"),
    "record batch reader": ("pyarrow", "RecordBatchReader"),
}
_TO_COLLECT: dict[Kind, str] = {
    "lazy frame": "collect()",
    "DuckDB relation": "df()",
    "dataset": "to_table()",
    "scanner": "to_table()",
    "record batch reader": "read_all()",
}


def kind_of(data: Any) -> Kind | None:
    for kind, (module, name) in _CLASSES.items():
        if isinstance(data, getattr(sys.modules.get(module), name, ())):
            return kind
    return None


def how_to_collect(kind: Kind) -> str:
    return f"collect it first, with .{_TO_COLLECT[kind]}"


def require_in_memory(data: Any, name: str) -> None:
    if kind := kind_of(data):
        raise TypeError(
            f"{name} is a {kind}; {how_to_collect(kind)}. Only least_squares, lasso, logistic and "
            "glm stream one, as X or as the frame of a formula. To predict where the data lies, "
            "use linregc.export.polars(fit) or linregc.export.sql(fit)"
        )
