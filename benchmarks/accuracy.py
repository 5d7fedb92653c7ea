"""Correct digits on NIST's certified regressions, for linregc and its peers at their defaults."""

from __future__ import annotations

import warnings

import linregc
import numpy as np
import statsmodels.api as sm
from bench_least_squares import public_data
from sklearn.linear_model import LinearRegression

TITLE = "Correct digits on NIST's reference data"


def solutions(X: np.ndarray, y: np.ndarray, intercept: bool) -> dict[str, tuple[float, np.ndarray]]:
    design = np.column_stack([np.ones(len(y)), X]) if intercept else X

    def split(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        return (parameters[0], parameters[1:]) if intercept else (0.0, parameters)

    ours = linregc.least_squares(X, y, fit_intercept=intercept)
    theirs = LinearRegression(fit_intercept=intercept).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # statsmodels warns that some sets are ill-conditioned
        return {
            "linregc": (ours.intercept, ours.coef),
            "scikit-learn": (theirs.intercept_, theirs.coef_),
            "lstsq": split(np.linalg.lstsq(design, y, rcond=None)[0]),
            "statsmodels": split(sm.OLS(y, design).fit().params),
            'statsmodels, method="qr"': split(sm.OLS(y, design).fit(method="qr").params),
        }


def table() -> str:
    rows = []
    for name, (exact, _) in public_data.NIST.items():
        data = public_data.nist(name)
        found = solutions(data.X, data.y, data.fit_intercept)
        digits = [exact, *(abs(data.coef_digits(*solution)) for solution in found.values())]
        rows.append(f"| {name} | " + " | ".join(f"{value:.1f}" for value in digits) + " |")
    header = ["Set", "Exact arithmetic", *found]
    return "\n".join(["| " + " | ".join(header) + " |", "|---" * len(header) + "|", *rows])
