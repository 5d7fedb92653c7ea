"""Fits and accumulators as JSON, in the format that docs/saved-models.md describes."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from . import _files, _linregc
from ._accumulator import Accumulator, Contents
from ._classifiers import PerceptronFit, PocketFit
from ._fields import (
    Count,
    Damaged,
    Fields,
    Flag,
    Labels,
    Names,
    Nullable,
    Numbers,
    Positions,
    Record,
    Sizes,
    Word,
)
from ._fit import Fit
from ._gradient_descent import GradientDescentFit
from ._history import attach_history
from ._least_squares import LeastSquaresFit
from ._ridge_cv import RidgeCVFit

VERSION = 2

_FIT: Fields = {
    "coef": Numbers("targets", "features", finite=True),
    "intercept": Numbers("targets", finite=True),
    "feature_names": Names("features"),
    "n_samples": Count(),
    "in_sample_error": Numbers(),
}
_LEAST_SQUARES: Fields = _FIT | {
    "target_names": Names("targets"),
    "alpha": Numbers(finite=True),
    "fit_intercept": Flag(),
    "covariance": Word("classical", "hc0", "hc1", "hc2", "hc3"),
    "r2": Numbers(),
    "has_constant": Flag(),
    "rank": Count(),
    "dependent_columns": Positions("features"),
    "condition": Numbers(),
    "degrees_of_freedom": Count(),
    "stderr": Numbers("targets", "features"),
    "intercept_stderr": Numbers("targets"),
    "sigma": Numbers("targets"),
    "_centre": Numbers("features", finite=True),
    "_scale": Numbers("targets"),
    "_root": Numbers("roots", "coordinates", "parameters"),
    "_constraints": Nullable(Numbers("dependencies", "terms of a constraint")),
    "_resolution": Nullable(Numbers("rows of resolution", "parameters")),
}
_ITERATIVE: Fields = _FIT | {
    "converged": Flag(),
    "history": Record(
        {
            "coef": Numbers("steps", "targets", "features", finite=True),
            "intercept": Numbers("steps", "targets", finite=True),
            "in_sample_error": Numbers("steps"),
            "best": Positions("steps", one_each=True),
        }
    ),
}
_CLASSIFIER: Fields = _ITERATIVE | {"classes": Labels(), "n_updates": Count()}
_KINDS: dict[str, tuple[type[Fit], Fields]] = {
    "least_squares": (LeastSquaresFit, _LEAST_SQUARES),
    "ridge_cv": (
        RidgeCVFit,
        _LEAST_SQUARES | {"alphas": Numbers("alphas", finite=True), "cv_error": Numbers("alphas")},
    ),
    "gradient_descent": (
        GradientDescentFit,
        _ITERATIVE
        | {
            "target_names": Names("targets"),
            "n_epochs": Count(),
            "stop_reason": Word("converged", "loss_threshold", "max_epochs"),
            "learning_rate": Numbers(finite=True),
        },
    ),
    "perceptron": (PerceptronFit, _CLASSIFIER),
    "pocket": (PocketFit, _CLASSIFIER | {"best_update": Count()}),
}
_ACCUMULATOR: Fields = {
    "state": Numbers("state", finite=True),
    "feature_names": Names("features"),
    "target_names": Names("targets"),
    "flat": Flag(),
}


def save(model: Fit | Accumulator, path: str | os.PathLike[str]) -> None:
    if isinstance(model, Accumulator):
        kind, body = "accumulator", Record(_ACCUMULATOR).write(model._contents)
    else:
        kind = next(name for name, (cls, _) in _KINDS.items() if cls is type(model))
        body = {"n_features": model.coef.shape[-1], **Record(_KINDS[kind][1]).write(model)}
    document = {"format": "linregc", "version": VERSION, "kind": kind, **body}
    lines = [
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
        for key, value in document.items()
    ]
    _files.write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode("ascii"))


def load(path: str | os.PathLike[str]) -> Fit | Accumulator:
    name = os.fspath(path)
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is damaged, or is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != "linregc":
        raise ValueError(f"{name} is not a file that linregc saved")
    version, kind = document.get("version"), document.get("kind")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, from a newer linregc; upgrade to read it"
        )
    try:
        if type(version) is not int or version < 1:
            raise Damaged(f"its version is {version!r}")
        if version == 1:
            document = _from_version_1(document)
        if kind not in ("accumulator", *_KINDS):
            raise Damaged(f"its kind is {kind!r}")
        return (
            _accumulator(document) if kind == "accumulator" else _fit(document, *_KINDS[str(kind)])
        )
    except Damaged as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    unknown = dict.fromkeys(["target_names", "constraints", "resolution"])
    return document | unknown | {"has_constant": document.get("fit_intercept")}


def _fit(document: dict[str, Any], cls: type[Fit], fields: Fields) -> Fit:
    # An intercept that is a number, not a list, means that y was flat: no array has a target axis.
    flat = "classes" in fields or not isinstance(document.get("intercept"), list)
    sizes: Sizes = {"targets": None} if flat else {}
    features = sizes["features"] = Record({"n_features": Count()}).read(document, {})["n_features"]
    sizes |= {"parameters": features + 1, "terms of a constraint": features + 2}
    attributes = Record(fields).read(document, sizes)
    targets = sizes["targets"] or 1
    if sizes.get("rows of resolution", targets) != targets:
        raise Damaged('"resolution" must have a row for each target')
    if attributes["coef"].size == 0 or sizes.get("steps") == 0:
        raise Damaged("it has no coefficients")
    if "_root" in attributes:
        has_errors = not np.isnan(attributes["_scale"]).all()
        robust = has_errors and attributes["covariance"] != "classical"
        roots, height = attributes["_root"].shape[:2]
        least = (attributes["rank"] + 1) * has_errors
        if (
            attributes["rank"] > features
            or roots != (targets if robust else 1)
            or not (height >= least if robust else height == least)
        ):
            raise Damaged('"root" does not agree with the rank and the coefficients')
    return cls(attach_history(attributes) if "history" in attributes else attributes)


def _accumulator(document: dict[str, Any]) -> Accumulator:
    contents = Contents(**Record(_ACCUMULATOR).read(document, {}))
    try:
        features, targets, _ = _linregc.state_sizes(contents.state)
    except ValueError as error:
        raise Damaged(str(error).removeprefix("the accumulator's state is damaged: ")) from None
    named = [(contents.feature_names, features), (contents.target_names, targets)]
    if any(names is not None and len(names) != size for names, size in named) or (
        contents.flat and targets > 1
    ):
        raise Damaged("its names or its targets do not agree with its state")
    current = _linregc.merge_states(contents.state, _linregc.empty_state())  # in today's layout
    return Accumulator._of(contents._replace(state=current))
