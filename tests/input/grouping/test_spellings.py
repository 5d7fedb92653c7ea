"""Labels and keys that are spelt in two ways are refused, unless their type is categorical."""

import dask.dataframe as dd
import linregc
import linregc.dask
import linregc.sklearn
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from frame_kinds import KINDS
from linregc import least_squares

X, Y = np.random.default_rng(0).normal(size=(2, 24))
KEYED = {
    "cluster": lambda frame, key: least_squares("y ~ x", frame, cluster=key).stderr,
    "absorb": lambda frame, key: least_squares("y ~ x", frame, absorb=key).coef,
    "groups": lambda frame, key: linregc.grouped_least_squares("y ~ x", frame, key).predict(
        frame, key
    ),
    "windows": lambda frame, key: linregc.rolling_least_squares("y ~ x", frame, 4, groups=key).coef,
    "folds": lambda frame, key: linregc.lasso_cv("y ~ x", frame, folds=key).cv_error,
}
pytestmark = pytest.mark.filterwarnings("ignore::linregc.RankWarning")  # of the first windows


def table(kind, spellings, is_categorical=False):
    keys = pa.array(np.resize(spellings, 24))
    keys = keys.dictionary_encode() if is_categorical else keys
    return KINDS[kind]({"x": X, "y": Y, "key": keys, "half": np.arange(24) // 12})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", KEYED)
def test_keys_may_differ_by_case_but_not_by_padding_alone(name, kind):
    call = KEYED[name]
    for padded in ("ab ", "\tab", "ab\xa0", "\ufeffab"):
        with pytest.raises(ValueError, match=r"has both.*'ab'.*look like one key.*categorical"):
            call(table(kind, ["ab", "cd", padded]), "key")
    expected = call(table(kind, [0, 1, 2]), "key")
    for frame in (
        table(kind, ["ab", "cd", "AB"]),
        table(kind, ["ab ", "cd ", " ef"]),
        table(kind, ["ab", "cd", "ab "], is_categorical=True),
    ):
        np.testing.assert_allclose(call(frame, "key"), expected)


@pytest.mark.parametrize("dtype", [str, bytes, object])
@pytest.mark.parametrize("name", KEYED)
def test_padded_keys_in_an_array_are_refused(name, dtype):
    keys = np.array(["ab", "cd", "ab "] * 8, dtype)
    for given in (keys, keys.tolist()):
        with pytest.raises(ValueError, match="look like one key"):
            KEYED[name](table("pandas", [0]), given)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("absorbed", ["key", "key:half", "key + C(half)"])
def test_padded_keys_after_the_bar_are_refused_unless_they_are_in_c(absorbed, kind):
    frame = table(kind, ["ab", "cd", "ab "])
    with pytest.raises(ValueError, match="look like one key"):
        least_squares(f"y ~ x | {absorbed}", frame)
    fit = least_squares(f"y ~ x | {absorbed.replace('key', 'C(key)')}", frame)
    assert fit.coef == pytest.approx(
        least_squares(f"y ~ x | {absorbed}", table(kind, [0, 1, 2])).coef
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fit", [linregc.logistic, linregc.perceptron, linregc.pocket])
@pytest.mark.parametrize("labels", [["yes", "Yes"], ["yes", "no", "yes "]])
def test_two_spellings_of_a_label_are_refused(labels, fit, kind):
    with pytest.raises(ValueError, match=r"y has both.*'yes'.*categorical"):
        fit("key ~ x", table(kind, labels))
    with pytest.raises(ValueError, match="y has both"):
        fit(X, np.resize(labels, 24))


@pytest.mark.parametrize("kind", KINDS)
def test_labels_of_a_categorical_type_are_meant_as_they_are(kind):
    cast = linregc.logistic("key ~ x", table(kind, ["A", "a"], is_categorical=True))
    written = linregc.logistic("C(key) ~ x", table(kind, ["A", "a"]))
    assert cast.classes.tolist() == written.classes.tolist() == ["A", "a"]


def test_dask_compares_the_labels_of_all_its_partitions():
    frame = pd.DataFrame({"x": X, "y": ["no", "yes"] * 6 + ["no", "Yes"] * 6})
    with pytest.raises(ValueError, match="y has both 'Yes' and 'yes'"):
        linregc.dask.logistic(dd.from_pandas(frame, npartitions=2), "y")


def test_the_logistic_estimator_takes_labels_as_they_are():
    labels, weights = np.resize(["a", "A", "b"], 24), {"A": 3}
    ours = linregc.sklearn.LogisticRegression(class_weight=weights).fit(X[:, None], labels)
    assert ours.classes_.tolist() == ours.fit_.classes.tolist() == ["A", "a", "b"]
    expected = linregc.logistic(X, pd.Categorical(labels), alpha=1, class_weight=weights)
    np.testing.assert_allclose(ours.coef_, expected.coef)
