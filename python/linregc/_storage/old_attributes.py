"""The attributes that the fits in pickles and files of versions 1 and 2 lack."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from .fields import frozen

# What every older fit had in effect.
_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["target_names", "_schema", "_constraints", "_resolution", "_separate_parts"]),
    **dict.fromkeys(["time", "time_zone", "_codes", "_freedom", "_own"]),
    **dict.fromkeys(["n_dropped", "iterations", "lags", "_negative_rows"], 0),
    **dict.fromkeys(["n_clusters", "base_columns"], ()),
    **dict.fromkeys(["positive", "_is_duration"], False),
    "covariance": "classical",
}
_NEWER_OPTIONS: dict[str, Any] = {
    "weight_kind": "relative",
    "n_times": 0,
    "n_units": 0,
    "single_cluster_columns": (),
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


def lacking_estimates(kind: str) -> set[str]:
    """The fields that `newer_estimates` adds to a file of this kind."""
    count = "degrees_of_freedom" if kind == "logistic" else "n_parameters"
    return {"aic", "bic", "test_degrees_of_freedom", count, *_NEWER_OPTIONS}


def newer_estimates(old: Mapping[str, Any]) -> dict[str, Any]:
    """AIC, BIC, the counts of parameters and degrees of freedom, and the newer options.

    `old` has the other attributes of a least-squares or logistic fit of version 1 or 2.
    """
    rows = old["n_samples"]
    if "null_log_likelihood" in old:  # logistic, where a weight of k counts as k rows
        parameters, observations = old["n_parameters"], old["_weight"]
        freedom, test_freedom = max(0, rows - parameters), math.inf
    else:
        freedom = old["degrees_of_freedom"]
        parameters, observations = rows - freedom, rows
        test_freedom = min(old["n_clusters"]) - 1 if old["n_clusters"] else freedom
    log_observations = math.log(observations) if observations > 0 else math.nan
    aic = 2 * parameters - 2 * old["log_likelihood"]
    bic = parameters * log_observations - 2 * old["log_likelihood"]
    return {
        **_NEWER_OPTIONS,
        "aic": frozen(aic) if np.ndim(aic) else aic,
        "bic": frozen(bic) if np.ndim(bic) else bic,
        "n_parameters": parameters,
        "degrees_of_freedom": freedom,
        "test_degrees_of_freedom": float(test_freedom),
    }


def _keys_of(groups: Any, names: tuple[str, ...]) -> dict[str, Any]:
    levels = [] if groups is None else [groups]
    if levels and isinstance(groups[0], tuple):
        levels = [np.fromiter(part, object, len(part)) for part in zip(*groups, strict=True)]
    are_named = len(names) == len(levels)
    return {"_levels": levels, "_key_names": list(names) if are_named else [None] * len(levels)}
