"""The report of a least-squares fit, for a terminal and for a notebook."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from .._input.views import Floats

_Rows = list[list[str]]
_MOST_FEATURES = 200  # that a table lists


class Reported(Protocol):
    """What the report reads from a fit."""

    coef: Floats
    intercept: float | Floats
    stderr: Floats
    intercept_stderr: float | Floats
    feature_names: tuple[str, ...] | None
    n_samples: int
    n_dropped: int
    iterations: int
    rank: int
    degrees_of_freedom: int
    dependent_columns: tuple[int, ...]
    r2: float
    in_sample_error: float
    condition: float
    has_constant: bool
    alpha: float
    fit_intercept: bool
    covariance: str

    @property
    def p_values(self) -> Floats: ...
    @property
    def intercept_p_value(self) -> float | Floats: ...
    def conf_int(self, level: float) -> Floats: ...
    def intercept_conf_int(self, level: float) -> Floats: ...
    def _test_errors(self) -> tuple[float | Floats, Floats]: ...


class Summary(str):
    """The report as plain text. A notebook shows its HTML form."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def least_squares_summary(fit: Reported, level: float) -> Summary:
    names = fit.feature_names or [f"x{j}" for j in range(fit.coef.shape[-1])]
    title = f"Ridge regression, alpha = {fit.alpha:g}" if fit.alpha else "Least squares"
    r2 = "R²" if fit.has_constant else "Uncentred R²"
    robust = fit.covariance != "classical"
    dropped = f" ({fit.n_dropped:,} more dropped for missing values)" if fit.n_dropped else ""
    rank = f"at most {fit.rank}" if fit.iterations else fit.rank
    facts = [
        f"{fit.n_samples:,} rows{dropped}, rank {rank} of {len(names)}, "
        f"{fit.degrees_of_freedom:,} residual degrees of freedom",
        f"{r2} {fit.r2:.6g}, mean squared error {fit.in_sample_error:.6g}, "
        f"condition number {fit.condition:.3g}",
        f"Standard errors: {f'robust ({fit.covariance.upper()})' if robust else 'classical'}",
    ]
    tables = _tables(fit, names, level)
    notes = _notes(fit, names)

    text = [
        "\n".join([title, *facts]),
        *map(_as_text, tables),
        *(textwrap.fill(n, 88) for n in notes),
    ]
    summary = Summary("\n\n".join(text))
    summary.html = "".join(
        [
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><strong>{title}</strong><br>{'<br>'.join(facts)}</p>",
            *map(_as_html, tables),
            *(f"<p>{html.escape(note)}</p>" for note in notes),
            "</div>",
        ]
    )
    return summary


def _printable(name: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)


def _tables(fit: Reported, names: Sequence[str], level: float) -> list[_Rows]:
    def with_intercept(first: object, rest: object) -> np.ndarray:
        return np.column_stack([np.ravel(np.asarray(first)), np.atleast_2d(np.asarray(rest))])

    estimate = with_intercept(fit.intercept, fit.coef)
    stderr = with_intercept(fit.intercept_stderr, fit.stderr)
    p = with_intercept(fit.intercept_p_value, fit.p_values)
    low, high = (
        with_intercept(fit.intercept_conf_int(level)[..., end], fit.conf_int(level)[..., end])
        for end in (0, 1)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = [
            (estimate, ".6g"),
            (stderr, ".4g"),
            (estimate / with_intercept(*fit._test_errors()), ".3g"),
            (p, ".3g"),
            (low, ".6g"),
            (high, ".6g"),
        ]
    tail = 100 * (1 - level) / 2
    tables = []
    for t in range(len(estimate)):
        corner = f"target {t}" if fit.coef.ndim == 2 else ""
        rows = [[corner, "coef", "std err", "t", "p", f"{tail:g}%", f"{100 - tail:g}%"]]
        shown = ["(intercept)", *map(_printable, names[:_MOST_FEATURES])]
        for j, name in list(enumerate(shown))[not fit.fit_intercept :]:
            rows.append([name, *(format(values[t, j], spec) for values, spec in columns)])
        tables.append(rows)
    return tables


def _notes(fit: Reported, names: Sequence[str]) -> list[str]:
    notes = []
    if len(names) > _MOST_FEATURES:
        notes.append(f"These are the first {_MOST_FEATURES} of {len(names):,} coefficients.")
    if fit.iterations:
        notes.append(
            "There are too many features for their cross products, so an iterative solver found "
            f"the coefficients, in {fit.iterations:,} steps. It gives no standard errors."
        )
    if fit.alpha:
        notes.append("Ridge biases the coefficients, so they have no standard errors or p-values.")
    elif fit.degrees_of_freedom == 0:
        notes.append("There are no residual degrees of freedom, so standard errors are unknown.")
    if fit.dependent_columns and not fit.alpha:
        involved = [_printable(names[j]) for j in fit.dependent_columns[:20]] + ["..."] * (
            len(fit.dependent_columns) > 20
        )
        if fit.fit_intercept and fit.degrees_of_freedom and np.isnan(fit.intercept_stderr).all():
            involved.append("the intercept")
        notes.append(
            f"Linearly dependent: {', '.join(involved)}. The data do not determine their "
            "coefficients, which are those of least norm that fit y, and have no standard errors."
        )
    return notes


def _as_text(rows: _Rows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows
    ]
    return "\n".join([lines[0], "-" * len(lines[0]), *lines[1:]])


def _as_html(rows: _Rows) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in rows[0])
    body = "".join(
        f'<tr><th style="text-align: left"><code>{html.escape(name)}</code></th>'
        + "".join(f"<td>{cell}</td>" for cell in cells)
        + "</tr>"
        for name, *cells in rows[1:]
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
