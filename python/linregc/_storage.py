"""Fits and accumulators as JSON, in the format that docs/saved-models.md describes."""

from __future__ import annotations

import json
import math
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

VERSION = 1

_FIT: Fields = {
    "coef": Numbers("targets", "features", finite=True),
    "intercept": Numbers("targets", finite=True),
    "feature_names": Names(),
    "n_samples": Count(),
    "in_sample_error": Numbers(),
}
_LEAST_SQUARES: Fields = _FIT | {
    "alpha": Numbers(finite=True),
    "fit_intercept": Flag(),
    "covariance": Word("classical", "hc0", "hc1", "hc2", "hc3"),
    "r2": Numbers(),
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
    "feature_names": Names(),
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
        if type(version) is not int or version != VERSION:
            raise Damaged(f"its version is {version!r}")
        if kind not in ("accumulator", *_KINDS):
            raise Damaged(f"its kind is {kind!r}")
        return (
            _accumulator(document) if kind == "accumulator" else _fit(document, *_KINDS[str(kind)])
        )
    except Damaged as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _fit(document: dict[str, Any], cls: type[Fit], fields: Fields) -> Fit:
    # An intercept that is a number, not a list, means that y was flat: no array has a target axis.
    flat = "classes" in fields or not isinstance(document.get("intercept"), list)
    sizes: Sizes = {"targets": None} if flat else {}
    features = sizes["features"] = Record({"n_features": Count()}).read(document, {})["n_features"]
    attributes = Record(fields).read(document, sizes)
    targets = sizes["targets"] or 1
    if attributes["coef"].size == 0 or sizes.get("steps") == 0:
        raise Damaged("it has no coefficients")
    if "_root" in attributes:
        has_errors = not np.isnan(attributes["_scale"]).all()
        robust = has_errors and attributes["covariance"] != "classical"
        shape = (targets if robust else 1, (attributes["rank"] + 1) * has_errors, features + 1)
        root = attributes["_root"]
        if attributes["rank"] > features or (len(root), root.size) != (shape[0], math.prod(shape)):
            raise Damaged('"root" does not agree with the rank and the coefficients')
        attributes["_root"] = root.reshape(shape)
    return cls(attach_history(attributes) if "history" in attributes else attributes)


def _accumulator(document: dict[str, Any]) -> Accumulator:
    contents = Contents(**Record(_ACCUMULATOR).read(document, {}))
    try:
        features, targets, _ = _linregc.state_sizes(contents.state)
    except ValueError as error:
        raise Damaged(str(error).removeprefix("the accumulator's state is damaged: ")) from None
    names = contents.feature_names
    if (names is not None and len(names) != features) or (contents.flat and targets > 1):
        raise Damaged("its names or its targets do not agree with its state")
    return Accumulator._of(contents)
