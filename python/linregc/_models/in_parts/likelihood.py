"""Models of a likelihood, for which each step is one pass over the parts."""

from __future__ import annotations

from typing import Any

from ... import _input, _linregc, _warnings
from ..._choices import LogisticCovariance, RaiseOrDrop, WeightKind
from ..._input import class_order
from ..._input.containers.views import Floats
from ..._input.features.factors import Order
from ..base.error_options import any_case
from ..likelihood.logistic import LogisticFit, class_weight_options, require_classes
from ..squares.accumulator import Accumulator
from .parts import Arguments, Parts
from .squares import merge_accumulators

# The moments of the features, and each part's classes and the order of their type.
Survey = tuple[Accumulator, list[Any], list[Order]]


def logistic(
    parts: Parts,
    *,
    alpha: float = 0.0,
    class_weight: Any = None,
    fit_intercept: bool = True,
    covariance: LogisticCovariance = "auto",
    weight_kind: WeightKind = "relative",
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
) -> LogisticFit:
    accumulator, labels, orders = parts.reduce(_survey, (missing, threads), _merge_surveys)
    if accumulator.n_samples == 0:
        raise ValueError("X has no rows of positive weight")
    moments, fit_intercept = accumulator._for_fit(alpha, fit_intercept)
    formula = None if moments.schema is None else moments.schema.formula
    classes = class_order.of_chunks(labels, orders, formula)
    require_classes(classes, accumulator.n_samples, alpha)
    inputs = _input.Inputs(moments.feature_names, moments.schema, None, classes)

    def ask(request: Floats) -> list[Floats]:
        return parts.reduce(_answer, (inputs, request, threads), _joined)

    # The core sees only the sums, which weights of 1 leave as they are.
    if covariance == "auto" and "sample_weight" in parts.roles and weight_kind == "relative":
        covariance = "hc1"
    options: _linregc.LogisticInPartsOptions = {
        "covariance": any_case(covariance),
        "weight_kind": weight_kind,
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "classes": len(classes),
        **class_weight_options(class_weight, classes),
    }
    result = _linregc.logistic_in_parts(moments.state, moments.no_rows, ask, options)
    _warnings.emit(result)
    known = moments.attributes() | {"classes": classes}
    return LogisticFit({**result, **known})


def _survey(arguments: Arguments, shared: tuple[RaiseOrDrop, int | None]) -> Survey:
    missing, threads = shared
    data = _input.training_data(**arguments, missing=missing, target="classes", rows="chunk")
    return Accumulator()._update(data, threads), [data.classes], [data.label_order]


def _merge_surveys(surveys: list[Survey]) -> Survey:
    accumulators, labels, orders = map(list, zip(*surveys, strict=True))
    return merge_accumulators(accumulators), _joined(labels), _joined(orders)


def _answer(arguments: Arguments, shared: tuple[_input.Inputs, Floats, int | None]) -> list[Floats]:
    """The survey has refused whatever may not be dropped."""
    inputs, request, threads = shared
    X, y = (arguments["y"], None) if inputs.formula else (arguments["X"], arguments["y"])
    examples = inputs.weighted_examples(X, y, arguments.get("sample_weight"), "drop")
    return [_linregc.logistic_pass(*examples, request, {"threads": threads})]


def _joined(lists: list[list[Any]]) -> list[Any]:
    return [item for each in lists for item in each]
