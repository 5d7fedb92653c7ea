"""The attributes that the fits in pickles of versions 1 and 2 lack."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np

# What every older fit had in effect.
_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["target_names", "_schema", "_constraints", "_resolution"]),
    **dict.fromkeys(["time", "time_zone", "_codes"]),
    **dict.fromkeys(["n_dropped", "iterations", "lags", "_negative_rows"], 0),
    **dict.fromkeys(["n_clusters", "base_columns"], ()),
    **dict.fromkeys(["positive", "_is_duration"], False),
    "covariance": "classical",
}
# What version 1 did not compute, and an attribute of the same shape.
_UNKNOWN = {"f_statistic": "sigma", "log_likelihood": "sigma", "vif": "_centre", "sigma": "r2"}


def completed(old: dict[str, Any], wanted: Container[str]) -> dict[str, Any]:
    """With each attribute that is `wanted` by the object's class."""
    lacking = dict(_CONSTANTS)
    for name, like in _UNKNOWN.items():
        if like in old:
            lacking[name] = np.full(np.shape(old[like]), np.nan)[()]
    lacking["has_constant"] = old.get("fit_intercept")
    if "_levels" in wanted and "_levels" not in old:  # the groups or the windows of version 1
        lacking["fit_intercept"] = bool(np.nan_to_num(old["intercept"]).any())
        old = old | _keys_of(old.get("groups"), old.get("_key_names", ()))
    return {name: value for name, value in lacking.items() if name in wanted} | old


def _keys_of(groups: Any, names: tuple[str, ...]) -> dict[str, Any]:
    levels = [] if groups is None else [groups]
    if levels and isinstance(groups[0], tuple):
        levels = [np.fromiter(part, object, len(part)) for part in zip(*groups, strict=True)]
    are_named = len(names) == len(levels)
    return {"_levels": levels, "_key_names": list(names) if are_named else [None] * len(levels)}
