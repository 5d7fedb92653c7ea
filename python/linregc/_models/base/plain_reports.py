"""What the summaries say of fits without standard errors: the lasso, paths and the learners."""

from __future__ import annotations

from typing import Any

import numpy as np

from .report_lines import family_columns, for_target, rows_used, truncation_notes
from .summary import Summary, coefficient_tables, report

_LEARNERS = {"gradient_descent": "Gradient descent", "perceptron": "Perceptron", "pocket": "Pocket"}
_MEASURES = {"r2": "R2", "deviance": "deviance", "null_deviance": "null deviance"}
_PROGRESS = {"n_epochs": "Epochs", "n_updates": "Updates", "best_update": "Best update"}
_PROGRESS |= {"stop_reason": "Stopped by", "converged": "Converged"}


def plain_summary(fit: Any, level: float) -> Summary:
    facts = [rows_used(fit), *family_columns(fit)]
    if hasattr(fit, "alphas") and not hasattr(fit, "alpha"):
        return _path_summary(fit, facts, level)
    measures = [
        f"{said} {getattr(fit, name):.6g}" for name, said in _MEASURES.items() if hasattr(fit, name)
    ]
    facts.append(", ".join([f"In-sample error {fit.in_sample_error:.6g}", *measures]))
    facts += [
        f"{said}: {getattr(fit, name)}" for name, said in _PROGRESS.items() if hasattr(fit, name)
    ]
    if getattr(fit, "l1_ratio", 0):
        facts.append(f"{np.count_nonzero(fit.coef):,} of {fit.coef.size:,} coefficients are not 0")
    facts += search_facts(fit)
    headings = [f"{key} {each}" for key, values in fit._by_target(1).items() for each in values]
    tables = coefficient_tables(headings or [""], fit._terms, fit._columns(level), level, "")
    notes = [*truncation_notes(fit), f"There are no standard errors: {fit._why_no_errors}."]
    return report(_title(fit), facts, tables, notes)


def search_facts(fit: Any) -> list[str]:
    if not hasattr(fit, "cv_error"):
        return []
    facts = [
        f"Chosen from {len(fit.alphas):,} alphas, with a cross-validated error of "
        f"{np.nanmin(fit.cv_error):.6g}"
    ]
    if hasattr(fit, "alpha_1se"):
        facts.append(f"Largest alpha within one standard error: {fit.alpha_1se:g}")
    return facts


def _path_summary(path: Any, facts: list[str], level: float) -> Summary:
    count = len(path.alphas)
    columns = {"not 0": np.count_nonzero(path.coef.reshape(count, -1), axis=1)}
    columns["in-sample error"] = path.in_sample_error
    rows = {name: values[None] for name, values in columns.items()}
    tables = coefficient_tables(["alpha"], [f"{each:.6g}" for each in path.alphas], rows, level, "")
    facts.append(f"{count:,} alphas, {path.coef.shape[-1]:,} features")
    return report(_title(path), facts, tables, ["path[i].summary() has one alpha's coefficients."])


def _title(fit: Any) -> str:
    if hasattr(fit, "l1_ratio"):
        mixed = f"Elastic net, l1_ratio = {fit.l1_ratio:g}"
        title = {0: "Ridge regression", 1: "Lasso"}.get(fit.l1_ratio, mixed)
    else:
        title = _LEARNERS[fit._kind]
    if hasattr(fit, "family"):
        title += f", {fit.family.replace('_', ' ')} family, {fit.link} link"
    if hasattr(fit, "alpha"):
        title += f", alpha = {fit.alpha:g}"
    classes = getattr(fit, "classes", None)
    if classes is not None and len(classes) == 2:
        return f"{title}, for {classes[1]} against {classes[0]}"
    return title + for_target(fit)
