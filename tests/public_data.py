"""Other people's data sets, read from the folder that LINREGC_TEST_DATA names."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

# File, target, columns that are not features, and the R² of the rest.
REGRESSION_TABLES = {
    "california": ("california_housing.csv", "median_house_value", [], 0.64646383),
    "diamonds": ("diamonds.csv", "price", [], 0.91979150),
    "bike": ("bike_hour.csv", "cnt", ["instant", "dteday", "casual", "registered"], 0.38885839),
    "wine": ("winequality-white.csv", 11, [], 0.28187036),
}


# The digits that exact arithmetic on the float64 input scores: coefficients, standard errors.
NIST = {
    "Norris": (14.1, 13.9),
    "Pontius": (13.5, 13.8),
    "NoInt1": (14.7, 15),
    "NoInt2": (15, 14.9),
    "Filip": (7.6, 7.6),
    "Longley": (14.6, 14.9),
    "Wampler1": (15, 15),
    "Wampler2": (13.2, 15),
    "Wampler3": (15, 14.5),
    "Wampler4": (15, 14.5),
    "Wampler5": (15, 14.5),
}


def path(name):
    folder = os.environ.get("LINREGC_TEST_DATA")
    if not folder:
        pytest.skip("LINREGC_TEST_DATA does not name the folder of public data sets")
    return Path(folder) / name


def regression_table(name):
    """X as a frame of floats, its text columns one-hot less the first level, and y."""
    import pandas as pd

    file, target, unused, _ = REGRESSION_TABLES[name]
    frame = pd.read_csv(path(f"real/{file}"), header=None if name == "wine" else 0).dropna()
    X = pd.get_dummies(frame.drop(columns=[target, *unused]), drop_first=True)
    return X.astype(float).rename(columns=str), frame[target].astype(float)


class Certified(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    fit_intercept: bool
    values: np.ndarray  # a row for each parameter: the estimate and its standard error

    def coef_digits(self, intercept, coef):
        return self._digits(intercept, coef, self.values[:, 0])

    def stderr_digits(self, intercept, coef):
        return self._digits(intercept, coef, self.values[:, 1])

    def _digits(self, intercept, coef, certified):
        """Of the worst value, up to 15. Where the certified value is 0 the error is absolute."""
        found = np.r_[intercept, coef] if self.fit_intercept else coef
        error = np.abs(found - certified) / np.where(certified == 0, 1, np.abs(certified))
        return -np.log10(np.clip(error.max(), 1e-15, 1))


def nist(name):
    lines = path(f"nist/{name}.dat").read_text().splitlines()
    parameters = [line.split() for line in lines[:60] if re.match(r"\s+B\d+\s+[-\d]", line)]
    data = np.loadtxt(lines[60:])
    fit_intercept = parameters[0][0] == "B0"
    X = data[:, 1:]
    if X.shape[1] == 1:
        # Python's powers, since some of NumPy's builds miss whole numbers by a bit.
        powers = range(1, len(parameters) - fit_intercept + 1)
        X = np.array([[x**k for k in powers] for x in X[:, 0].tolist()])
    return Certified(X, data[:, 0], fit_intercept, np.array([p[1:] for p in parameters], float))
