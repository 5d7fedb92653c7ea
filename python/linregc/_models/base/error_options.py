"""The options for standard errors, which mean the same in every fit that has them."""

from __future__ import annotations

from ... import _input, _linregc
from ..._choices import WeightKind
from ..._input.grouping import related


def error_options(
    data: _input.TrainingData, covariance: str, weight_kind: WeightKind, lags: int | None
) -> _linregc.ErrorOptions:
    """As the core takes them. The data's keys hold any `cluster`, `time` and `panel`."""
    options: _linregc.ErrorOptions = {
        "covariance": any_case(covariance),
        "weight_kind": weight_kind,
    }
    if lags is not None:
        options["lags"] = lags
    if "cluster" in data.keys:
        options["cluster"] = related.key_codes(data, "cluster")
    if "time" in data.keys:
        options["time"] = [related.time_codes(data)]
    if "panel" in data.keys:
        options["panel"] = [related.combined_codes(data, "panel")]
    return options


def any_case(covariance: str) -> str:
    """Whatever is not text is left for the core to refuse."""
    return covariance.lower() if isinstance(covariance, str) else covariance
