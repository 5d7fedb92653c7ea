"""Changes that must leave an answer as it is.

Each takes a model, its data and a generator, and returns what differs between the two answers.
"""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

import linregc
import numpy as np

from . import storage
from .answers import DEVIANCES, INTERCEPTS, PREDICTIONS, answer, differences
from .c_api import answer_in_c
from .data import column

INVARIANTS = {}


def invariant(applies=lambda model: True, **shape):
    """List a function under its name. `shape` overrides the model's own, unless that is wide."""

    def listed(function):
        function.applies, function.shape = applies, shape
        INVARIANTS[function.__name__] = function
        return function

    return listed


def takes(option):
    return lambda model: option in model.parameters


def between(model, data, changed, held=storage.array, accuracy=None):
    expected = answer(model, data, storage.array)
    found = answer(model, changed, held)
    return differences(found, expected, model.accuracy if accuracy is None else accuracy)


def without(differing, names):
    return {name: values for name, values in differing.items() if name not in names}


def some_units(rng, size=None):
    """From 1e-30 to 1e30. They are no powers of two, yet have too few digits to round a product."""
    return (2 * rng.integers(1, 500, size) + 1) * 2.0 ** rng.integers(-100, 90, size)


# Units and offsets


@invariant()
def column_units(model, data, rng):
    units = some_units(rng, data.X.shape[1])
    return between(model, data, replace(data.with_features(lambda X: X * units), x_units=units))


@invariant(lambda model: model.setting("fit_intercept"))
def column_offsets(model, data, rng):
    """Offsets move the intercept, whose rounding then shows in the predictions."""
    offsets = np.round(rng.normal(size=data.X.shape[1]) * 10.0 ** rng.integers(0, 9))
    expected = answer(model, data, storage.array)
    found = answer(model, data.with_features(lambda X: X + offsets), storage.array)
    rounding = np.finfo(float).eps * np.abs(offsets).sum()
    if "n_updates" in expected:  # each update of a perceptron subtracts the rounded means
        accuracy = model.accuracy + rounding * expected["n_updates"]
        return without(differences(found, expected, accuracy), INTERCEPTS)
    rough = differences(found, expected, model.accuracy + rounding)
    fine = without(differences(found, expected, model.accuracy), PREDICTIONS)
    return without(rough | fine, INTERCEPTS)


@invariant(lambda model: not model.is_classifier and not model.fixes_dispersion)
def y_units(model, data, rng):
    unit = some_units(rng)
    return between(model, data, replace(data, y=data.y * unit, y_unit=unit))


# Order


@invariant()
def row_order(model, data, rng):
    return between(model, data, data.take(rng.permutation(len(data.y))))


@invariant()
def column_order(model, data, rng):
    order = rng.permutation(data.X.shape[1])
    changed = replace(data.with_features(lambda X: X[:, order]), feature_at=np.argsort(order))
    return between(model, data, changed)


@invariant()
def level_order(model, data, rng):
    """Another base level moves the intercept. The dummies' own coefficients are not compared."""
    expected = answer(model, data, storage.with_factor([0, 1, 2]))
    found = answer(model, data, storage.with_factor([[1, 2, 0], [2, 0, 1]][rng.integers(2)]))
    return without(differences(found, expected, model.accuracy), INTERCEPTS)


@invariant(lambda model: model.is_classifier)
def class_order(model, data, rng):
    names = np.roll(["ant", "bee", "cat"][: len(data.labels)], rng.integers(1, len(data.labels)))
    return between(model, data, replace(data, y=names[data.y], labels=tuple(names.tolist())))


# Storage


def stored(name, held, takes_options=None):
    def compare(model, data, rng):
        return between(model, data, data, held)

    def applies(model):
        return takes_options is None or (
            takes_options(model) is not None and model.options.keys() <= takes_options(model)
        )

    compare.__name__ = name
    invariant(applies)(compare)


for name, make in storage.FRAMES.items():
    stored(name, storage.in_frame(make))
stored("by_columns", storage.converted(np.asfortranarray))
stored("float32", storage.converted(lambda X: X.astype(np.float32)))  # which holds the grid exactly
stored("sparse", storage.sparse)
stored("formula", storage.formula)
stored("chunks", storage.chunks, storage.chunk_keywords)
stored("dask", storage.on_dask, storage.dask_keywords)


@invariant()
def factor(model, data, rng):
    dummies = storage.dummies(model, 3)
    X = np.c_[data.X, dummies[data.columns["kind"]]]
    new_X = np.c_[data.new_X, dummies[data.new_columns["kind"]]]
    data = replace(data, feature_at=np.arange(X.shape[1]))
    return between(model, replace(data, X=X, new_X=new_X), data, storage.with_factor([0, 1, 2]))


@invariant()
def c(model, data, rng):
    expected = answer(model, data, storage.array)
    found = answer_in_c(model, data, expected)
    return differences(found, {name: expected[name] for name in found}, model.accuracy)


# Rows and weights


def with_spare_rows(data, rng):
    """Returns data with five more rows among its own, and where they are."""
    rows = len(data.y)
    order = np.sort(np.r_[np.arange(rows), rng.choice(rows, 5, replace=False)])
    return data.take(order), np.flatnonzero(np.diff(order) == 0)


@invariant()
def dropped_rows(model, data, rng):
    changed, spare = with_spare_rows(data, rng)
    changed.X[spare, rng.integers(data.X.shape[1], size=len(spare))] = np.nan
    return between(model, data, changed.with_options(missing="drop"))


@invariant(takes("sample_weight"))
def rows_of_no_weight(model, data, rng):
    name = "count" if model.has_frequencies else "weight"
    data = data.with_options(sample_weight=column(name))
    changed, spare = with_spare_rows(data, rng)
    changed.columns[name][spare] = 0
    changed.X[spare] *= 1e12
    return between(model, data, changed)


@invariant(lambda model: "sample_weight" in model.parameters and not model.has_frequencies)
def scale_of_weights(model, data, rng):
    """`sigma` is the noise of a row of weight 1, so it goes with the root of the scale.

    Deviances go with the scale itself.
    """
    scale = some_units(rng)
    data = data.with_options(sample_weight=column("weight"))
    expected = answer(model, data, storage.array)
    found = answer(model, data.with_columns(weight=data.columns["weight"] * scale), storage.array)
    if "sigma" in found:
        found["sigma"] = found["sigma"] / np.sqrt(scale)
    for name in found.keys() & DEVIANCES:
        found[name] = found[name] / scale
    return differences(found, expected, model.accuracy)


@invariant(takes("sample_weight"))
def repeated_rows(model, data, rng):
    """Without `weight_kind`, `n_samples` counts the rows as they are given."""
    counts = data.columns["count"]
    repeated = data.take(np.repeat(np.arange(len(counts)), counts.astype(int)))
    weighted = data.with_options(sample_weight=counts)
    if "weight_kind" in model.parameters:
        weighted = weighted.with_options(weight_kind="frequency")
    differing = between(model, repeated.with_options(sample_weight=None), weighted)
    return differing if "weight_kind" in model.parameters else without(differing, {"n_samples"})


# Rounding


@invariant()
def rounded_constant(model, data, rng):
    """Shares add up to 1 but for rounding. Their sum must act as a column of ones does."""
    parts = rng.random((len(data.y), 3))
    total = (parts / parts.sum(axis=1, keepdims=True)).sum(axis=1)
    total[0] = np.nextafter(1, 0)
    exact = data.with_features(lambda X: np.c_[X, np.ones(len(X))])
    exact = replace(exact, feature_at=np.arange(exact.X.shape[1]))
    return between(model, exact, replace(exact, X=np.c_[data.X, total]))


# Equal bits


@invariant(rows=4000)  # fewer would be left to one thread
def threads(model, data, rng):
    several = data.with_options(threads=int(rng.integers(2, 6)))
    return between(model, data.with_options(threads=1), several, accuracy=0)


def after_copying(model, data, copy):
    def copied(model, data):
        fit, new_X = storage.array(model, data)
        return copy(fit), new_X

    return between(model, data, data, copied, accuracy=0)


@invariant()
def saving(model, data, rng):
    def through_a_file(fit):
        with tempfile.TemporaryDirectory() as folder:
            fit.save(Path(folder) / "fit.json")
            return linregc.load(Path(folder) / "fit.json")

    return after_copying(model, data, through_a_file)


@invariant()
def pickling(model, data, rng):
    return after_copying(model, data, lambda fit: pickle.loads(pickle.dumps(fit)))
