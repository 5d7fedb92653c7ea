"""Intervals around a linear prediction."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _linregc
from ..._choices import RaiseOrNan
from ..._input.arguments import is_chosen
from ..._input.containers import tables
from ..._input.containers.views import Floats, Table
from .estimates import Estimates


def linear_interval(
    fit: Estimates, X: Any, level: float, weight: Table | None, missing: RaiseOrNan
) -> Floats:
    """For each row's mean or, with a weight, for a new observation of that weight."""
    fit._require_errors()
    features, unknown = fit._inputs.features(X, is_chosen(missing, "nan"))
    centre = _linregc.predict(fit.coef, fit.intercept, features, {"missing": missing})
    centre[unknown] = np.nan
    absent = np.isnan(centre[:, 0])
    if absent.any():
        features = tables.skipping(features, np.flatnonzero(absent))
        if weight is not None and weight.rows == features.rows:
            weight = weight._replace(skipped=features.skipped)
        spread = np.full_like(centre, np.nan)
        if not absent.all():
            spread[~absent] = _linregc.prediction_stderr(fit, features, weight)
    else:
        spread = _linregc.prediction_stderr(fit, features, weight)
    interval = fit._interval(centre, spread, level)
    return interval[:, 0] if fit.coef.ndim == 1 else interval
