"""A pickle holds public names and a version, and those of every release open."""

import io
import json
import pickle
import sys
from pathlib import Path

import linregc
import linregc.sklearn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Each release's own build made its pickles from these rows, and wrote down what they predict.
STEPS = np.arange(24.0)
X = np.column_stack([np.sin(STEPS), np.cos(2 * STEPS) + STEPS / 10])
Y = X @ [2, -1] + np.sin(5 * STEPS) / 3 + 1
NUMBERS = pd.DataFrame(X, columns=["x", "z"])
RAW = NUMBERS.assign(g=np.resize(["a", "b", "c"], 24), k=np.arange(24) % 4)
ROWS = {"X": X, "F": NUMBERS, "R": RAW.assign(y=Y), "R-": RAW}
EXPECTED = {
    (path.parts[-3], name): expected
    for path in sorted(FIXTURES.glob("*/pickles/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
}


def released(version, name):
    return pickle.loads((FIXTURES / version / "pickles" / f"{name}.pickle").read_bytes())


def names_in(data):
    found = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    Recorder(io.BytesIO(data)).load()
    return {(module, name) for module, name in found if module.startswith(("linregc", "narwhals"))}


def assert_predicts(model, expected):
    fit = model.solve() if isinstance(model, linregc.Accumulator) else model
    if expected["rows"] is None:
        found = fit.coef
    else:
        found = (getattr(fit, "decision_function", None) or fit.predict)(ROWS[expected["rows"]])[:3]
    assert_allclose(found, np.array(expected["values"], float), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(("version", "name"), EXPECTED)
def test_a_released_pickle_predicts_as_it_did_and_pickles_by_public_names(version, name):
    model = released(version, name)
    assert_predicts(model, EXPECTED[version, name])
    again = pickle.dumps(model)
    assert_predicts(pickle.loads(again), EXPECTED[version, name])
    public = {(m.__name__, name) for m in (linregc, linregc.sklearn) for name in m.__all__}
    assert names_in(again) <= public


@pytest.mark.parametrize(("version", "name"), [key for key in EXPECTED if "code" not in key[1]])
def test_a_released_pickle_is_whole(version, name, tmp_path):
    model = released(version, name)
    if name.startswith("sklearn"):
        assert repr(clone(model)) == repr(model)
        return
    model.save(tmp_path / "model.json")
    loaded = linregc.load(tmp_path / "model.json", type(model))
    assert_predicts(loaded, EXPECTED[version, name])
    if hasattr(model, "summary"):
        assert model.summary() == loaded.summary()
    if hasattr(model, "to_frame"):
        assert model.to_frame().to_csv() == loaded.to_frame().to_csv()


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_released_accumulators_and_estimators_go_on_learning(version):
    expected = linregc.least_squares(np.r_[X, X], np.r_[Y, -Y + STEPS])
    accumulator = released(version, "accumulator").update(NUMBERS, -Y + STEPS)
    assert_allclose(accumulator.solve().coef, expected.coef, rtol=1e-12)
    estimator = released(version, "sklearn_partial").partial_fit(X, -Y + STEPS)
    assert_allclose(estimator.coef_, expected.coef, rtol=1e-12)
    labels = np.where(Y > 0, "yes", "no")
    assert released(version, "sklearn_Perceptron").partial_fit(NUMBERS, labels).n_iter_ == 1
    assert len(released(version, "pocket").history.error(NUMBERS, labels)) > 0
    assert "<table" in released(version, "summary")._repr_html_()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.table])
def test_keys_keep_their_type_and_their_name(kind):
    fits = linregc.grouped_least_squares("y ~ x", kind(ROWS["R"]), "g")
    data = pickle.dumps(fits)
    assert names_in(data) == {("linregc", "GroupedFits")}
    assert pickle.loads(data).to_frame().equals(fits.to_frame())


def test_a_pickle_of_a_newer_version_is_refused():
    fit = linregc.least_squares(X, Y)
    with pytest.raises(ValueError, match="newer linregc"):
        type(fit)({}).__setstate__(fit.__getstate__() | {"linregc_version": 99})


def test_load_refuses_another_kind_than_it_was_asked_for():
    path = FIXTURES / "v2" / "ridge_cv.json"
    assert type(linregc.LeastSquaresFit.load(path)) is linregc.RidgeCVFit
    with pytest.raises(ValueError, match="RidgeCVFit, not LogisticFit"):
        linregc.load(path, linregc.LogisticFit)


def test_combined_absorbed_factors_pickle():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=16), "s": list("aabb") * 4, "t": [1, 2] * 8})
    table["y"] = 2 * table.x + table.t * (table.s == "a")
    fit = pickle.loads(pickle.dumps(linregc.least_squares("y ~ x | s:t", table)))
    assert_allclose(fit.predict(table), table.y, atol=1e-12)


class TaggedAccumulator(linregc.Accumulator):
    tag = None


def test_a_subclass_of_the_accumulator_keeps_its_attributes():
    accumulator = TaggedAccumulator().update([0, 1, 2], [1, 3, 5])
    accumulator.tag = "monday"
    loaded = pickle.loads(pickle.dumps(accumulator))
    assert loaded.tag == "monday"
    assert_allclose(loaded.solve().coef, [2])


def test_an_old_state_opens_in_a_subclass_that_needs_an_argument():
    class Scaled(linregc.sklearn.Ridge):
        def __init__(self, k):
            super().__init__(alpha=k)

    model = Scaled.__new__(Scaled)
    model.__setstate__({"alpha": 2})
    assert (model.alpha, model.fit_intercept) == (2, True)


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("writer", ["protocol_0", "cloudpickle"])
def test_a_released_accumulator_is_whole_whatever_wrote_it(version, writer):
    if writer == "cloudpickle" and sys.version_info[:2] != (3, 11):
        pytest.skip("cloudpickle stores bytecode, which only Python 3.11 can run")
    accumulator = released(version, f"accumulator_by_{writer}")
    assert accumulator.n_samples == 12
    expected = np.linalg.lstsq(np.c_[X, np.ones(24)], Y)[0]
    assert_allclose(accumulator.update(X[12:], Y[12:]).solve().coef, expected[:2])
