"""Whether one fit is a special case of another on the same rows, as far as the fits show."""

from __future__ import annotations

from math import isclose
from typing import Any

import numpy as np

from .._input.containers.frames import quoted
from .._input.formulas import spans
from .._input.formulas.tree import columns_of
from .base.report_lines import target_name
from .likelihood.glm_fit import GlmFit
from .likelihood.logistic import LogisticFit
from .robust.huber import HuberFit
from .robust.quantile import QuantileFit
from .squares.iv import IvFit
from .squares.least_squares_fit import LeastSquaresFit

_TOLERANCE = 1e-7  # of sums that two fits of the same rows both report
_ROUNDING_OF_R2 = 1e-13
_MODELS = (IvFit, LeastSquaresFit, GlmFit, LogisticFit, QuantileFit, HuberFit)
_OPTIONS = ("family", "link", "power", "q", "epsilon", "covariance", "n_clusters", "lags")


def require_nested(small: Any, large: Any) -> None:
    _require_same_model(small, large)
    _require_same_rows(small, large)
    counts = [fit.n_parameters for fit in (small, large)]
    if counts[0] >= counts[1]:
        raise ValueError(
            f"they have {counts[0]} and {counts[1]} parameters, but each fit must have more than "
            "the one before; put the smaller first, or compare fits that are not nested by aic"
        )
    if lost := _lost_terms(small, large):
        raise ValueError(
            f"they do not look nested, since the larger lacks {quoted(lost)}; write those terms "
            "alike in both, or compare the fits by aic"
        )
    before, after = deviance(small), deviance(large)
    if before is not None and after is not None and after > before + _TOLERANCE * abs(before):
        raise ValueError("they are not nested, since the larger fits worse; compare them by aic")


def deviance(fit: Any) -> float | None:
    """What the fit minimises, on the scale of minus twice the log likelihood, if it has one."""
    if isinstance(fit, LogisticFit) or getattr(fit, "family", None) == "negative_binomial":
        return float(-2 * fit.log_likelihood)  # deviances at different thetas do not compare
    if isinstance(fit, GlmFit):
        return fit.deviance
    if _model(fit) is LeastSquaresFit:
        return float(fit.sigma**2 * fit.degrees_of_freedom)
    return None


def _model(fit: Any) -> type:
    return next(model for model in _MODELS if isinstance(fit, model))


def _require_same_model(small: Any, large: Any) -> None:
    if _model(small) is not _model(large):
        raise ValueError(f"one is a {_model(small).__name__}, and one a {_model(large).__name__}")
    targets = [name for fit in (small, large) if (name := target_name(fit))]
    if len(set(targets)) > 1:
        raise ValueError(f"they have different targets, {quoted(targets)}")
    # A binomial fit's default errors are robust if it is overdispersed, as only the smaller may be.
    is_binomial = getattr(small, "family", None) == "binomial"
    may_differ = is_binomial and {small.covariance, large.covariance} == {"classical", "hc1"}
    for option in _OPTIONS:
        if option == "covariance" and may_differ:
            continue
        if (first := getattr(small, option, None)) != (second := getattr(large, option, None)):
            raise ValueError(f"they differ in {option}: {first!r} and {second!r}")
    # An estimated theta counts as a parameter, and may differ.
    has_theta = getattr(small, "family", None) == "negative_binomial"
    if has_theta and small.theta != large.theta and any(map(_has_only_its_terms, (small, large))):
        raise ValueError(
            "they differ in theta; fix it at one value in both, or estimate it in both"
        )


def _has_only_its_terms(fit: Any) -> bool:
    return fit.n_parameters == len(fit._terms) and not fit.dependent_columns


def _require_same_rows(small: Any, large: Any) -> None:
    advice = "fit both to the same rows, after dropping those with a null in either's columns"
    if small.n_samples != large.n_samples:
        raise ValueError(
            f"they have different rows, {small.n_samples:,} and {large.n_samples:,}; {advice}"
        )
    if not _have_same_totals(small, large):
        raise ValueError(
            "y varies differently in them, so they have different rows, targets, weights or "
            f"offsets; {advice}"
        )


def _have_same_totals(small: Any, large: Any) -> bool:
    if isinstance(small, LogisticFit):
        return isclose(small.null_log_likelihood, large.null_log_likelihood, rel_tol=_TOLERANCE)
    if isinstance(small, GlmFit):
        has_other_theta = small.family == "negative_binomial" and small.theta != large.theta
        return has_other_theta or isclose(
            small.null_deviance, large.null_deviance, rel_tol=_TOLERANCE
        )
    if not isinstance(small, LeastSquaresFit) or small.has_constant != large.has_constant:
        return True
    # The squared error is y's variance times 1 - R². Products stay finite for an exact fit.
    errors = np.array([small.in_sample_error, large.in_sample_error])
    first, second = errors * [1 - large.r2, 1 - small.r2]
    return isclose(first, second, rel_tol=_TOLERANCE, abs_tol=_ROUNDING_OF_R2 * errors.max())


def _lost_terms(small: Any, large: Any) -> list[str]:
    """Those of the smaller fit that the larger cannot hold, to judge by their names and trees."""
    if small._inputs.columns is None or large._inputs.columns is None:
        return []
    before, after = _variables(small), _variables(large)
    lost = []
    for name in before.keys() - after.keys():
        # Such as a spline in place of x, or a and b in place of I(a + b).
        heirs = [each for each in after.keys() - before.keys() if after[each] & before[name]]
        is_covered = before[name] <= set().union(*(after[each] for each in heirs))
        is_one_column = len(heirs) == 1 and heirs[0] in large._terms
        formulas = large._inputs.formula, small._inputs.formula
        if not is_covered or is_one_column or not spans.may_span(*formulas, name):
            lost.append(name)
    formulas = small._inputs.formula, large._inputs.formula
    if all(formulas):
        held = [set(term) for side in formulas[1].sides[1:3] for term in side.terms]
        for term in formulas[0].features.terms:
            if set(term) <= after.keys() and not any(set(term) <= other for other in held):
                lost.append(":".join(term))
    return sorted(lost)


def _variables(fit: Any) -> dict[str, set[str]]:
    """The features' variables and the absorbed factors, each with the raw columns that it reads."""
    found = {factor.name: {factor.name} for factor in getattr(fit, "_absorbed", ())}
    if not (formula := fit._inputs.formula):
        return found | {name: {name} for name in fit._inputs.feature_columns}
    if formula.absorbed.terms:
        found = {}
    return found | {
        name: {column for tree in variable.trees for column in columns_of(tree)}
        for side in (formula.features, formula.absorbed)
        for name, variable in side.variables.items()
    }
