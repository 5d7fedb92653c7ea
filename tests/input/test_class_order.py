"""A classifier's classes come in the order of y's type, as a factor's levels do."""

import pickle
from functools import partial

import dask.dataframe as dd
import linregc
import linregc.dask
import linregc.plot
import linregc.sklearn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

# The odds of being ill are 3 among the exposed and 1/3 among the others.
COUNTS = [12, 4, 4, 12]
STUDY = pd.DataFrame(
    {
        "exposed": np.repeat([1, 0, 1, 0], COUNTS),
        "y": np.repeat(["ill", "ill", "well", "well"], COUNTS),
    }
)
ORDER = ["well", "unused", "ill"]
ORDERED = STUDY.astype({"y": pd.CategoricalDtype(ORDER, ordered=True)})
WAYS = {
    "categorical": ("y", STUDY.astype({"y": pd.CategoricalDtype(ORDER)})),
    "enum": ("y", pl.from_pandas(STUDY).cast({"y": pl.Enum(ORDER)})),
    "arrow": ("y", pa.table(ORDERED)),
    "pandas on Arrow": ("y", pa.table(ORDERED).to_pandas(types_mapper=pd.ArrowDtype)),
    "levels": (f"C(y, levels={ORDER})", STUDY),
    "base": ("C(y, Treatment('well'))", STUDY),
}
CLASSIFIERS = {
    "logistic": linregc.logistic,
    "perceptron": partial(linregc.perceptron, init="least_squares", max_updates=0, history=True),
    "pocket": partial(linregc.pocket, history=True),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_odds_are_those_of_the_second_class(way):
    left, frame = WAYS[way]
    assert_allclose(linregc.logistic(f"{left} ~ exposed", frame).coef, np.log(9))


@pytest.mark.filterwarnings("ignore::linregc.ConvergenceWarning")
@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("way", WAYS)
def test_unsorted_classes_predict_score_save_and_pickle(name, way, tmp_path):
    left, frame = WAYS[way]
    fit = CLASSIFIERS[name](f"{left} ~ exposed", frame)
    fit.save(tmp_path / "fit.json")
    for each in (fit, linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert each.classes.tolist() == ["well", "ill"]
        assert each.predict(pd.DataFrame({"exposed": [0, 1]})).tolist() == ["well", "ill"]
        assert each.score(frame) == each.score(STUDY) == 0.75


@pytest.mark.parametrize("way", ["categorical", "levels", "base"])
def test_dask_orders_the_classes_though_each_partition_has_one(way):
    left, frame = WAYS[way]
    fit = linregc.dask.logistic(f"{left} ~ exposed", dd.from_pandas(frame, npartitions=2))
    assert fit.classes.tolist() == ["well", "ill"]
    assert_allclose(fit.coef, np.log(9))


@given(order=st.permutations(range(4)), base=st.integers(0, 3))
def test_reordering_many_classes_only_reorders_their_probabilities(order, base):
    frame = pd.DataFrame({"x": np.sin(np.arange(40)), "y": np.arange(40) % 4})
    expected = linregc.logistic(frame, "y").predict_proba(frame)
    frame["y"] = pd.Categorical(frame.y, order)
    based = [base, *(label for label in order if label != base)]
    for fit, classes in (
        (linregc.logistic(frame, "y"), list(order)),
        (linregc.logistic(f"C(y, Treatment({base})) ~ x", frame), based),
    ):
        assert fit.classes.tolist() == classes
        assert_allclose(fit.predict_proba(frame), expected[:, classes], atol=1e-9)
        assert fit.score(frame, "y") == np.mean(expected.argmax(axis=1) == frame.y.to_numpy())


def test_a_dictionary_without_an_order_is_sorted():
    labels = pa.array(STUDY.y[::-1].tolist()).dictionary_encode()
    assert linregc.logistic(STUDY.exposed, labels).classes.tolist() == ["ill", "well"]


def test_a_formula_must_list_every_class():
    with pytest.raises(ValueError, match='also has the levels "ill"'):
        linregc.logistic("C(y, levels=['well']) ~ exposed", STUDY)


def test_a_start_may_have_the_classes_in_the_other_order():
    start = linregc.logistic(STUDY, "y")
    assert_allclose(linregc.pocket(ORDERED, "y", init=start, max_updates=0).coef, np.log(9))


def test_classes_are_not_taken_for_shares_by_their_first_and_last():
    y = pd.Categorical([0.5, 7.5, 0.25] * 4, [0.5, 7.5, 0.25])
    assert linregc.logistic(np.arange(12), y).classes.tolist() == [0.5, 7.5, 0.25]


def test_a_boundary_labels_each_class_where_its_rows_are():
    ax = linregc.plot.boundary(linregc.logistic(ORDERED, "y"), STUDY, "y", ax=Figure().subplots())
    exposed = {dots.get_label(): dots.get_offsets()[:, 0].sum() for dots in ax.collections[:2]}
    assert list(exposed.items()) == [("well", 4), ("ill", 12)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["LogisticRegression", "Perceptron", "RidgeClassifier"])
def test_the_estimators_sort_their_classes(name):
    model = getattr(linregc.sklearn, name)().fit(ORDERED[["exposed"]], ORDERED.y)
    assert model.classes_.tolist() == ["ill", "well"]
