"""The same columns in each kind of frame, and every fitting function behind one signature."""

from functools import partial

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

NULLABLE = {
    pa.from_numpy_dtype(dtype.numpy_dtype): dtype
    for dtype in map(
        pd.api.types.pandas_dtype,
        ["boolean", "Float32", "Float64"]
        + [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)],
    )
}
KINDS = {
    "pandas": lambda columns: pa.table(columns).to_pandas(date_as_object=False),
    "pandas, nullable": lambda columns: pa.table(columns).to_pandas(
        types_mapper=NULLABLE.get, date_as_object=False
    ),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns: pl.from_arrow(pa.table(columns), rechunk=False),
    "arrow": pa.table,
}

# Every fitting function, as f(X, y, **options), under its own name. Other names are variants.
# y holds two values, so that it serves the classifiers too. Keys go by the number of rows.
FITS = {
    "least_squares": linregc.least_squares,
    "robust": partial(linregc.least_squares, covariance="hc3"),
    "positive": partial(linregc.least_squares, positive=True),
    "absorbed": lambda X, y, **options: linregc.least_squares(X, y, absorb=one_group(X), **options),
    "Accumulator": lambda X, y, **options: linregc.Accumulator().update(X, y, **options).solve(),
    "ridge_cv": partial(linregc.ridge_cv, alphas=[0]),
    "lasso": partial(linregc.lasso, alpha=0.01),
    "lasso_cv": partial(linregc.lasso_cv, alphas=[0.1, 0.01]),
    "lasso_path": partial(linregc.lasso_path, alphas=[0.1, 0.01]),
    "logistic": partial(linregc.logistic, alpha=1),  # the classes may be separable
    "gradient_descent": linregc.gradient_descent,
    "perceptron": partial(linregc.perceptron, standardize=False),
    "pocket": partial(linregc.pocket, standardize=False),
    "grouped_least_squares": lambda X, y, **options: linregc.grouped_least_squares(
        X, y, one_group(X), **options
    ),
    "rolling_least_squares": partial(linregc.rolling_least_squares, window=None),
}
PENALISED = {"lasso", "lasso_cv", "lasso_path", "logistic"}  # these keep every level of a factor


def one_group(X):
    return np.zeros(X.shape[0], int)


def last_coefficients(fit):
    """Of the last window or alpha, if there are several, with the intercept and any effects."""
    effects = getattr(fit, "effects", {})
    levels = [effect for factor in effects.values() for effect in factor.values()]
    return np.r_[np.atleast_2d(fit.coef)[-1], np.ravel(fit.intercept)[-1], levels]


def assert_same_fit(name, X, y, dense_X, dense_y, **options):
    """Return the fit to X and y, whose last coefficients must be those of the arrays."""
    fit, expected = FITS[name](X, y, **options), FITS[name](dense_X, dense_y)
    found, wanted = last_coefficients(fit), last_coefficients(expected)
    # Gradient descent stops at a gradient of 1e-10.
    np.testing.assert_allclose(found, wanted, atol=1e-8 if name == "gradient_descent" else 1e-12)
    return fit
