"""The state in a pickle: an object's attributes in types that no release owns, and a version.

A pickle names only public classes, so the package's files can move without breaking one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._input.containers import frames
from .._input.features.schema import Schema
from .fields import VERSION
from .schema import Factors, Terms

_VERSION_KEY = "linregc_version"
_TERMS, _FACTORS = Terms(is_pickle=True), Factors("levels")


def state_of(attributes: Mapping[str, Any]) -> dict[str, Any]:
    state = {**attributes, _VERSION_KEY: VERSION}
    if isinstance(state.get("_schema"), Schema):
        state["_schema"] = _TERMS.write(state["_schema"])
    if "_absorbed" in state:
        state["_absorbed"] = _FACTORS.write(state["_absorbed"])
    if "_levels" in state:
        state["_levels"] = list(map(_native, state["_levels"]))
    return state


def attributes_of(state: Mapping[str, Any]) -> dict[str, Any]:
    attributes = dict(state)
    version = attributes.pop(_VERSION_KEY, None)
    if version is None:
        return attributes
    if version > VERSION:
        raise ValueError(
            f"the pickle has format version {version}, from a newer linregc; upgrade to read it"
        )
    if "_schema" in attributes:
        attributes["_schema"] = _TERMS.read(attributes["_schema"], {})
    if "_absorbed" in attributes:
        attributes["_absorbed"] = _FACTORS.read(attributes["_absorbed"], {})
    if "_levels" in attributes:
        attributes["_levels"] = list(map(_wrapped, attributes["_levels"]))
    return attributes


def is_unversioned(state: Mapping[str, Any]) -> bool:
    """Whether 0.1 or 0.2 wrote it, as the attributes that the object then had."""
    return _VERSION_KEY not in state


def _native(column: Any) -> Any:
    """A narwhals series would pickle by that library's private names."""
    return column if isinstance(column, np.ndarray) else (column.to_native(), column.name)


def _wrapped(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return column
    native, name = column
    return frames.wrap(native, "groups").alias(name)
