"""The same columns in each kind of frame, and every fitting function behind one signature."""

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from contract.data import Data
from contract.models import MODELS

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


def one_group(X):
    return np.zeros(X.shape[0], int)


def treated(X, places=None):
    """An endogenous feature for `iv`, from the rows' places in the table that they came from."""
    return np.sin(np.arange(X.shape[0]) if places is None else places)


def on_any_table(model):
    """As f(X, y, **options), with all the rows in one group."""

    def fit(X, y, places=None, **options):
        treatment = treated(X, places)
        data = Data(X, y, {"shop": one_group(X), "treatment": treatment, "offer": treatment + 1})
        return model.function(X, y, **model.options_for(data), **options)

    return fit


# The contract's model of each fitting function, and a few that read X in another way. In the tables
# that they are given, y holds two values, so that it serves the classifiers too.
NAMES = [name for name, model in MODELS.items() if name == model.function.__name__]
NAMES += ["robust", "positive", "absorbed"]
FITS = {name: on_any_table(MODELS[name]) for name in NAMES}
FITS["Accumulator"] = lambda X, y, places=None, **options: (
    linregc.Accumulator().update(X, y, **options).solve()
)
PENALISED = {name for name in NAMES if MODELS[name].is_penalised}  # these keep every level


def last_coefficients(fit):
    """Of the last window or alpha, if there are several, with the intercept and any effects."""
    effects = getattr(fit, "effects", {})
    levels = [effect for factor in effects.values() for effect in factor.values()]
    return np.r_[np.atleast_2d(fit.coef)[-1], np.ravel(fit.intercept)[-1], levels]


def assert_same_fit(name, X, y, dense_X, dense_y, places=None, **options):
    """Return the fit to X and y, whose last coefficients must be those of the arrays."""
    fit, expected = FITS[name](X, y, **options), FITS[name](dense_X, dense_y, places)
    found, wanted = last_coefficients(fit), last_coefficients(expected)
    # Gradient descent stops at a gradient of 1e-10.
    np.testing.assert_allclose(found, wanted, atol=1e-8 if name == "gradient_descent" else 1e-12)
    return fit
