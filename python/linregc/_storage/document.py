"""The JSON of a saved file, in the format that docs/saved-models.md describes."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from . import files, formula, formula_text
from .fields import VERSION, Damaged


def write(path: str | os.PathLike[str], kind: str, body: dict[str, Any]) -> None:
    document = {"format": "linregc", "version": VERSION, "kind": kind, **body}
    lines = [
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
        for key, value in document.items()
    ]
    files.write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode("ascii"))


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The contents of a file, in the current version of the format."""
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != "linregc":
        raise ValueError(f"{name} is not a file that linregc saved")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, from a newer linregc; upgrade to read it"
        )
    if type(version) is not int or version < 1:
        raise Damaged(f"its version is {version!r}")
    if version < 2:
        document = _from_version_1(document)
    return _from_version_2(document) if version < 3 else document


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    document = document | {"base_columns": [], "separate_parts": None, "own": None}
    schema = document.get("schema")
    if not isinstance(schema, dict):
        return document
    text, dot, state = map(schema.get, ("formula", "dot", "state"))
    is_listed = isinstance(dot, list) and all(isinstance(name, str) for name in dot)
    if not (isinstance(text, str) and is_listed and isinstance(state, dict)):
        raise Damaged('"schema" must have "formula", "dot", "state" and "terms"')
    try:
        trees = formula.write(formula_text.from_text(text, schema["dot"], state))
    except ValueError as error:
        raise Damaged(f'"schema" has a formula that is refused: {error}') from None
    return document | {"schema": trees | {"terms": schema.get("terms")}}


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    unknown = dict.fromkeys(["target_names", "constraints", "resolution", "schema", "orders"])
    counts = {"n_dropped": 0, "iterations": 0, "lags": 0, "negative_rows": 0, "n_clusters": []}
    for key, like in [("f_statistic", "sigma"), ("log_likelihood", "sigma"), ("vif", "centre")]:
        unknown[key] = (
            [None] * len(document[like]) if isinstance(document.get(like), list) else None
        )
    return (
        document
        | unknown
        | counts
        | {"has_constant": document.get("fit_intercept"), "positive": False}
    )
