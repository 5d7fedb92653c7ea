"""The ways to hand data to a model. Each returns the fit, and new rows in the same form."""

import inspect
from dataclasses import replace

import dask
import dask.array as da
import linregc
import linregc.dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
SOLVERS = {"least_squares": linregc.Accumulator.solve, "lasso": linregc.Accumulator.lasso}


def keywords(function):
    return set(inspect.signature(function).parameters)


def converted(convert):
    def fit(model, data):
        return model.function(convert(data.X), data.y, **model.options_for(data)), convert(
            data.new_X
        )

    return fit


array = converted(np.asarray)
sparse = converted(scipy.sparse.csr_array)


def named(prefix, values):
    return {f"{prefix}{j}": each for j, each in enumerate(values.reshape(len(values), -1).T)}


def in_frame(make):
    """y and the weights are columns of the frame too, and are given by name."""

    def fit(model, data):
        options, targets = model.options_for(data), named("y", data.y)
        columns = named("x", data.X) | targets
        if "sample_weight" in options:
            columns["w"], options["sample_weight"] = options["sample_weight"], "w"
        y = "y0" if data.y.ndim == 1 else list(targets)
        return model.function(make(columns), y, **options), make(named("x", data.new_X))

    return fit


def formula(model, data):
    features, targets = named("x", data.X), named("y", data.y)
    options = model.options_for(data)
    text = f"{' + '.join(targets)} ~ {' + '.join(features)}"
    if not options.pop("fit_intercept", True):
        text += " - 1"
    if "instruments" in options:
        instruments = named("z", options.pop("instruments"))
        text += f" + [treatment ~ {' + '.join(instruments)}]"
        features |= instruments | {"treatment": options.pop("endogenous")}
    fit = model.function(text, data=pd.DataFrame(features | targets), **options)
    return fit, pd.DataFrame(named("x", data.new_X))


def dummies(model, count):
    """A row for each level. The first has no dummy, unless there is a penalty or no intercept."""
    keeps_all = model.is_penalised or not model.setting("fit_intercept")
    return np.eye(count)[:, 0 if keeps_all else 1 :]


def with_factor(levels, name="kind"):
    """A column of keys as a factor after the features, with its levels in this order."""

    def frame(X, columns):
        return pd.DataFrame(named("x", X) | {name: pd.Categorical(columns[name], levels)})

    def fit(model, data):
        expanded = replace(data, X=np.c_[data.X, dummies(model, len(levels))[data.columns[name]]])
        fitted = model.function(frame(data.X, data.columns), data.y, **model.options_for(expanded))
        return fitted, frame(data.new_X, data.new_columns)

    return fit


def chunk_keywords(model):
    """The options that an accumulator takes for this model's function."""
    solver = SOLVERS.get(model.function.__name__)
    return keywords(solver) | keywords(linregc.Accumulator.update) if solver else None


def chunks(model, data):
    """Three chunks of unequal sizes, of which the last comes from another accumulator."""
    options = model.options_for(data)
    weights = options.pop("sample_weight", None)
    first, second = linregc.Accumulator(), linregc.Accumulator()
    for accumulator, rows in [(first, slice(1)), (first, slice(1, 17)), (second, slice(17, None))]:
        accumulator.update(data.X[rows], data.y[rows], None if weights is None else weights[rows])
    return SOLVERS[model.function.__name__](first.merge(second), **options), data.new_X


def dask_keywords(model):
    name = model.function.__name__
    is_jackknife = model.options.get("covariance") == "hc3" and "cluster" in model.options
    if name not in linregc.dask.__all__ or is_jackknife:
        return None
    own = keywords(getattr(linregc.dask, name))
    return own - {"options"} | keywords(SOLVERS[name]) if "options" in own else own


def on_dask(model, data):
    def split(value):
        is_by_row = isinstance(value, np.ndarray)
        return da.from_array(value, (len(value) // 2 + 1, *value.shape[1:])) if is_by_row else value

    options = {name: split(value) for name, value in model.options_for(data).items()}
    function = getattr(linregc.dask, model.function.__name__)
    with dask.config.set(scheduler="synchronous"):
        return function(split(data.X), split(data.y), **options), data.new_X
