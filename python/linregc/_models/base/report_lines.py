"""Phrases that the summaries and the tables of every model share."""

from __future__ import annotations

from typing import Any

from .summary import MOST_TERMS


def target_name(fit: Any) -> str | None:
    names = getattr(fit, "target_names", None)
    if not names and (formula := fit._inputs.formula):
        names = formula.targets.variables
    return ", ".join(names) if names else None


def for_target(fit: Any) -> str:
    return f", for {name}" if (name := target_name(fit)) else ""


def rows_used(fit: Any) -> str:
    repeated = " by their frequencies" if getattr(fit, "weight_kind", "") == "frequency" else ""
    reasons = {"dropped for missing values": fit.n_dropped, "of zero weight": fit._n_unweighted}
    left_out = ", ".join(f"{count:,} more {why}" for why, count in reasons.items() if count)
    return f"{fit.n_samples:,} rows{repeated}" + (f" ({left_out})" if left_out else "")


def truncation_notes(fit: Any) -> list[str]:
    count = len(fit._terms)
    if count <= MOST_TERMS:
        return []
    return [f"These are the first {MOST_TERMS} of {count:,} coefficients."]


def family_columns(fit: Any) -> list[str]:
    given = [
        f"{name} ({column})" if column else name
        for name, column in fit._inputs.family_sources.items()
    ]
    if formula := fit._inputs.formula:
        given += formula.offsets.variables
    return ["With: " + ", ".join(given)] if given else []


def kind_of_errors(fit: Any) -> str:
    if fit.covariance == "jackknife":
        return f"jackknife, over {fit.n_clusters[0]:,} clusters"
    if fit.covariance == "cluster":
        counts = " and ".join(f"{count:,}" for count in fit.n_clusters)
        clustered = "clustered two ways" if len(fit.n_clusters) > 1 else "clustered"
        return f"{clustered}, in {counts} clusters"
    if fit.covariance == "hac":
        lags = "1 lag" if fit.lags == 1 else f"{fit.lags} lags"
        if fit.n_units:
            return f"Newey-West within {fit.n_units:,} units, with {lags} in {fit.n_times:,} times"
        if fit.n_times:
            return f"Driscoll-Kraay, with {lags} in {fit.n_times:,} times"
        return f"Newey-West, with {lags}"
    return "classical" if fit.covariance == "classical" else f"robust ({fit.covariance.upper()})"
