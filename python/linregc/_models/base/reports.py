"""What the summaries of least squares and of the likelihood models say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .plain_reports import search_facts
from .report_lines import family_columns, for_target, kind_of_errors, rows_used, truncation_notes
from .summary import Summary, coefficient_tables, p_value, report

_LEAST_STRONG_F = 10  # as in the core's warning
_MOST_LISTED = 20  # names or tests in one sentence


def least_squares_summary(fit: Any, level: float) -> Summary:
    names, many = fit.target_names, fit.coef.ndim == 2
    title = f"Ridge regression, alpha = {fit.alpha:g}" if fit.alpha else "Least squares"
    if fit.positive:
        title += ", non-negative"
    if names and not many:
        title += f", for {names[0]}"
    headings = [""]
    if many:
        headings = names or [f"target {t}" for t in range(len(fit.coef))]
    columns = fit._columns(level)
    if fit.iterations:
        columns = {"coef": columns["coef"]}
    # Absorbed effects alone leave nothing to list.
    tables = coefficient_tables(headings, fit._terms, columns, level, "t") if fit._terms else []
    return report(title, _facts(fit), tables, _notes(fit))


def iv_summary(fit: Any, level: float) -> Summary:
    title = "Two-stage least squares" + for_target(fit)
    endogenous = fit._terms[-len(fit.first_stage_f) :]
    facts = [*_facts(fit), f"Instruments: {_first_few(fit.instrument_names)}"]
    for name, alone, given_others in zip(
        endogenous, fit.first_stage_f, fit.conditional_f, strict=True
    ):
        conditional = f", conditional F {given_others:.4g}" if len(endogenous) > 1 else ""
        facts.append(f"Endogenous: {name}, with first-stage F {alone:.4g}{conditional}")
    if not np.isnan((test := fit.overidentification).statistic):
        author = "Sargan" if fit.covariance == "classical" else "Hansen"
        facts.append(
            f"Overidentification ({author}): chi2({test.df[0]}) {test.statistic:.4g}, "
            f"p {p_value(test.p_value)}"
        )
    is_weak = not (fit.conditional_f >= _LEAST_STRONG_F).all()
    lead = ["The instruments are weak, so the table below may mislead."] if is_weak else []
    if np.isnan(fit.conditional_f).any():
        lead = ["There are too few rows or clusters to tell how strong the instruments are."]
    if len(endogenous) == 1:
        parts = [f"{low:.6g} to {high:.6g}" for low, high in fit.anderson_rubin(level)]
        found = ", and ".join(parts) or "empty, since the instruments contradict each other"
        line = f"Anderson-Rubin {100 * level:g}% set for {endogenous[0]}: {found}"
        if is_weak:
            lead.insert(0, line)
        else:
            facts.append(line)
    tables = coefficient_tables([""], fit._terms, fit._columns(level), level, "t")
    return report(title, lead + facts, tables, _notes(fit))


def robust_summary(fit: Any, level: float) -> Summary:
    notes = _shared_notes(fit)
    if hasattr(fit, "q"):
        title = f"Quantile regression, q = {fit.q:g}" + (f", l1 = {fit.l1:g}" if fit.l1 else "")
        measure, spread = f"Mean check loss {fit.in_sample_error:.6g}", fit.bandwidth
        if fit.l1:
            notes.append("The penalty biases the coefficients, so they have no standard errors.")
    else:
        title = f"Huber regression, epsilon = {fit.epsilon:g}"
        title += f", alpha = {fit.alpha:g}" if fit.alpha else ""
        measure, spread = f"Scale {fit.scale:.6g}", fit.scale
    facts = [f"{rows_used(fit)}, {fit.n_parameters:,} parameters", measure]
    if fit._has_errors:
        facts.append(f"Standard errors: {kind_of_errors(fit)}")
        if np.isnan(spread):
            notes.append("Too few rows lie beyond this quantile to estimate standard errors.")
        elif spread == 0:
            notes.append(
                "So many residuals are tied that they have no spread, and the standard errors "
                "cannot be estimated."
            )
        elif not fit.dependent_columns + fit.single_cluster_columns and np.isnan(fit.stderr).any():
            notes.append("A coefficient that only outliers determine has no standard error.")
    if not fit.converged:
        notes.append("Newton's method did not converge.")
    tables = coefficient_tables([""], fit._terms, fit._columns(level), level, "t")
    return report(title + for_target(fit), facts, tables, notes)


def logistic_summary(fit: Any, level: float) -> Summary:
    many = fit.coef.ndim == 2
    title = "Multinomial logistic regression" if many else "Logistic regression"
    if fit.alpha:
        title += f", alpha = {fit.alpha:g}"
    if fit.firth:
        title += " with Firth's penalty"
    if not many:
        title += f", for the log odds of {fit.classes[1]} against {fit.classes[0]}"
    facts = [
        f"{rows_used(fit)}, {fit.n_parameters:,} parameters, {fit.n_iterations} steps, "
        f"{fit.in_sample_error:.2%} misclassified",
        f"Log likelihood {fit.log_likelihood:.6g}, pseudo R2 {fit.pseudo_r2:.6g}" + _criteria(fit),
        *_absorbed_factors(fit),
    ]
    if not fit.alpha:
        facts.append(f"Standard errors: {kind_of_errors(fit)}")
    notes = []
    if many:
        notes.append("Each feature's coefficients sum to zero over the classes.")
    if fit.firth:
        notes.append("z, p and the intervals come from the profile of the penalised likelihood.")
    notes += _shared_notes(fit)
    notes += _likelihood_notes(fit)
    headings = list(map(str, fit.classes)) if many else [""]
    tables = []
    if fit._terms:
        tables = coefficient_tables(headings, fit._terms, fit._columns(level), level, "z")
    return report(title, facts, tables, notes)


def glm_summary(fit: Any, level: float) -> Summary:
    title = f"{fit.family.replace('_', ' ').capitalize()} regression, {fit.link} link"
    if fit.power is not None:
        title += f", power = {fit.power:g}"
    if fit.alpha:
        title += f", alpha = {fit.alpha:g}"
    if fit.classes is not None:
        title += f", for {fit.classes[1]} against {fit.classes[0]}"
    else:
        title += for_target(fit)
    theta = "" if np.isnan(fit.theta) else f", theta {fit.theta:.6g}"
    facts = [
        f"{rows_used(fit)}, {fit.n_parameters:,} parameters, {fit.n_iterations} steps",
        f"Deviance {fit.deviance:.6g}, null deviance {fit.null_deviance:.6g}, "
        f"dispersion {fit.dispersion:.6g}{theta}",
        f"Log likelihood {fit.log_likelihood:.6g}{_criteria(fit)}",
        *family_columns(fit),
        *_absorbed_factors(fit),
    ]
    if fit._has_errors:
        facts.append(f"Standard errors: {kind_of_errors(fit)}")
    notes = _shared_notes(fit) + _likelihood_notes(fit)
    if fit.theta == np.inf:
        notes.append("Theta is infinite, so the fit is Poisson's.")
    statistic = "z" if fit.test_degrees_of_freedom == np.inf else "t"
    tables = []
    if fit._terms:
        tables = coefficient_tables([""], fit._terms, fit._columns(level), level, statistic)
    return report(title, facts, tables, notes)


def _criteria(fit: Any) -> str:
    if np.isnan(fit.aic) and not np.isnan(fit.log_likelihood):
        return "; no AIC or BIC, since the weights are not known to count rows"
    return f", AIC {fit.aic:.6g}, BIC {fit.bic:.6g}"


def _absorbed_factors(fit: Any) -> list[str]:
    listed = [f"{f.name} ({len(f.levels):,} levels)" for f in getattr(fit, "_absorbed", ())]
    return ["Absorbed: " + ", ".join(listed)] if listed else []


def _likelihood_notes(fit: Any) -> list[str]:
    notes = []
    if rows := getattr(fit, "n_uninformative", 0):
        notes.append(
            f"Left out: {rows:,} more {'row' if rows == 1 else 'rows'}, whose y the model "
            "tells for certain. Such rows say nothing about the coefficients."
        )
    if bases := getattr(fit, "base_columns", ()):
        notes.append(f"Fixed at 0 as the base: {_listed(fit, bases)}.")
    if fit.separated and fit.separating_columns:
        notes.append(
            f"Separated by: {_listed(fit, fit.separating_columns)}. The likelihood has no "
            "maximum, so these coefficients have no limit and no standard errors. The others are "
            "at their limits."
        )
    elif fit.separated:
        notes.append("The likelihood has no maximum, but the coefficients are at their limits.")
    elif not fit.converged:
        notes.append("Newton's method did not converge.")
    return notes


def _facts(fit: Any) -> list[str]:
    at_most, at_least = ("at most ", "at least ") if fit.iterations else ("", "")
    measures = [f"{'R2' if fit.has_constant else 'Uncentred R2'} {fit.r2:.6g}"]
    if not np.isnan(fit.adjusted_r2) and not fit.iterations:
        measures.append(f"adjusted {fit.adjusted_r2:.6g}")
    absorbed = getattr(fit, "_absorbed", ())
    if absorbed:
        measures.append(f"within {fit.r2_within:.6g}")
    measures.append(f"mean squared error {fit.in_sample_error:.6g}")
    if not fit.positive:
        measures.append(f"condition number {fit.condition:.3g}")
    heading = "Means over the targets: " if np.size(fit.intercept) > 1 else ""
    facts = [
        f"{rows_used(fit)}, rank {at_most}{fit.rank} of {fit.coef.shape[-1]}, "
        f"{at_least}{fit.degrees_of_freedom:,} residual degrees of freedom",
        heading + ", ".join(measures),
    ]
    facts += _absorbed_factors(fit) + search_facts(fit)
    if not np.isnan(fit.f_statistic).all():
        tests = zip(np.ravel(fit.f_statistic)[:_MOST_LISTED], np.ravel(fit.f_p_value), strict=False)
        listed = "; ".join(f"{statistic:.4g}, p {p_value(p)}" for statistic, p in tests)
        facts.append(f"F({fit._tested}, {fit._test_freedom:.0f}) {listed}")
    if fit._has_errors and not fit.iterations:
        facts.append(f"Standard errors: {kind_of_errors(fit)}")
    return facts


def _notes(fit: Any) -> list[str]:
    notes = _shared_notes(fit)
    if fit.base_columns:
        notes.append(f"Fixed at 0 as the base: {_listed(fit, fit.base_columns)}.")
    if fit.iterations:
        notes.append(
            "There are too many features for their cross products, so an iterative solver found "
            f"the coefficients, in {fit.iterations:,} steps. It gives no standard errors, and "
            "does not count the rank."
        )
    if fit.positive:
        notes.append("The rank counts the coefficients above 0. They have no standard errors.")
    elif fit.degrees_of_freedom == 0 and not fit.alpha:
        notes.append("There are no residual degrees of freedom, so standard errors are unknown.")
    return notes


def _shared_notes(fit: Any) -> list[str]:
    notes = truncation_notes(fit)
    if fit.alpha:
        notes.append("Ridge biases the coefficients, so they have no standard errors or p-values.")
    elif fit.dependent_columns:
        involved = _listed(fit, fit.dependent_columns)
        if fit.fit_intercept and fit._root.size and np.isnan(fit.intercept_stderr).all():
            involved += ", the intercept"
        chosen = "those of least norm that fit y"
        if getattr(fit, "iterations", 0) and fit.degrees_of_freedom:
            chosen = "one of many solutions, not that of least norm"
        notes.append(
            f"Linearly dependent: {involved}. The data do not determine their "
            f"coefficients, which are {chosen}, and have no standard errors."
        )
    if fit.single_cluster_columns:
        part = "cluster"
        if fit.covariance == "hac":
            part = "time" if fit.n_times and not fit.n_units else "row"
        notes.append(
            f"Resting on one {part}: {_listed(fit, fit.single_cluster_columns)}. Without some one "
            f"{part} they could not be estimated, so the residuals say nothing of their standard "
            "errors, which are NaN."
        )
    if _has_negative_variance(fit):
        notes.append("A two-way variance came out negative, as it can with few clusters.")
    return notes


def _has_negative_variance(fit: Any) -> bool:
    """Whether a two-way standard error is NaN for no other reason."""
    if len(fit.n_clusters) < 2:
        return False
    explained = [*fit.dependent_columns, *fit.single_cluster_columns]
    explained += [*getattr(fit, "base_columns", ()), *getattr(fit, "separating_columns", ())]
    places = [j + fit._has_intercept for j in explained]
    if explained and fit._has_intercept:
        places.append(0)  # it may share their fate
    return bool(np.isnan(np.delete(fit._errors, places, axis=1)).any())


def _listed(fit: Any, columns: tuple[int, ...]) -> str:
    names = fit._terms[1:] if fit._has_intercept else fit._terms
    return _first_few([names[j] for j in columns[: _MOST_LISTED + 1]])


def _first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
