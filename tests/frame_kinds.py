"""The same columns in each kind of frame, and every fitting function behind one signature."""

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
# y holds two values, so that it serves the classifiers too. Groups go by the number of rows.
FITS = {
    "least_squares": linregc.least_squares,
    "robust": lambda X, y, **options: linregc.least_squares(X, y, covariance="hc3", **options),
    "gradient_descent": linregc.gradient_descent,
    "accumulator": lambda X, y, **options: linregc.Accumulator().update(X, y, **options).solve(),
    "ridge_cv": lambda X, y, **options: linregc.ridge_cv(X, y, [0], **options),
    "perceptron": lambda X, y, **options: linregc.perceptron(X, y, standardize=False, **options),
    "pocket": lambda X, y, **options: linregc.pocket(X, y, standardize=False, **options),
    "grouped": lambda X, y, **options: linregc.grouped_least_squares(
        X, y, np.zeros(X.shape[0], int), **options
    ),
    "rolling": lambda X, y, **options: linregc.rolling_least_squares(X, y, None, **options),
}


def assert_same_fit(name, X, y, dense_X, dense_y, **options):
    """Return the fit to X and y, whose last coefficients must be those of the arrays."""
    fit, expected = FITS[name](X, y, **options), FITS[name](dense_X, dense_y)
    found, wanted = (
        np.append(np.atleast_2d(f.coef)[-1], np.ravel(f.intercept)[-1]) for f in (fit, expected)
    )
    # Gradient descent stops at a gradient of 1e-10.
    np.testing.assert_allclose(found, wanted, atol=1e-8 if name == "gradient_descent" else 1e-12)
    return fit
