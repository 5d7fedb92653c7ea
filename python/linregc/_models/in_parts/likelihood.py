"""Models of a likelihood, for which each step is one pass over the parts."""

from __future__ import annotations

from typing import Any

from ... import _linregc, _warnings
from ..._choices import Family, Link, LogisticCovariance, RaiseOrDrop, WeightKind
from ..._input.family_columns import FamilyColumns
from ..likelihood.glm import DEFAULT_POWER, family_options, require_two_classes
from ..likelihood.glm_fit import GlmFit
from ..likelihood.logistic import LogisticFit, class_weight_options, require_classes
from .parts import Parts
from .reading import Reading
from .source import STAND_IN, Source, error_options
from .squares import robust_errors
from .survey import survey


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
    errors = error_options(parts, covariance, weight_kind)
    reading = Reading("classes", missing, threads)
    found = survey(parts, reading, "logistic")
    moments, fit_intercept = found.accumulator._for_fit(alpha, fit_intercept)
    classes = found.classes(moments.formula)
    assert classes is not None  # as there are rows
    require_classes(classes, moments.n_samples, alpha)
    options: _linregc.LogisticInPartsOptions = {
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "classes": len(classes),
        **errors,
        **class_weight_options(class_weight, classes),
    }
    source = Source(parts, reading, found, moments, {"weight_kind": weight_kind}, classes)
    result = _linregc.logistic_in_parts(source, options)
    _warnings.emit(result)
    return LogisticFit({**result, **moments.attributes(), "classes": classes})


def glm(
    parts: Parts,
    *,
    family: Family,
    link: Link | None = None,
    power: float = DEFAULT_POWER,
    theta: float | None = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: LogisticCovariance = "auto",
    weight_kind: WeightKind = "relative",
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
) -> GlmFit:
    errors = error_options(parts, covariance, weight_kind)
    options: _linregc.GlmOptions = {"alpha": alpha}
    options = {**options, **errors, **family_options(family, link, power, theta)}
    is_linear = family == "gaussian" and link in (None, "identity")
    reading = Reading(
        "numbers or labels" if family == "binomial" else "numbers",
        missing,
        threads,
        has_family_columns=True,
        subtracts_offset=is_linear,
    )
    found = survey(parts, reading, robust_errors(parts, errors, alpha) if is_linear else "glm")
    moments, fit_intercept = found.accumulator._for_fit(alpha, fit_intercept)
    if moments.n_targets != 1:
        raise ValueError(f"y must have one column, not {moments.n_targets}")
    classes = found.classes(moments.formula)
    require_two_classes(classes, "trials" in parts.roles)
    source = Source(parts, reading, found, moments, options, classes)
    columns = FamilyColumns(**dict.fromkeys(found.family_columns, STAND_IN))
    result = _linregc.glm_in_parts(source, columns, {**options, "fit_intercept": fit_intercept})
    _warnings.emit(result)
    attributes = {
        "family": family,
        "power": float(power) if family == "tweedie" else None,
        "classes": classes,
        "target_names": moments.target_names,
        "_family_sources": found.family_sources,
    }
    return GlmFit({**result, **attributes, **moments.attributes(), **found.unweighted_rows()})
