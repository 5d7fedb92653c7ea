"""What skl2onnx makes of the estimators, run by onnxruntime."""

import subprocess
import sys

import linregc.sklearn as ours
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

skl2onnx = pytest.importorskip("skl2onnx")
onnxruntime = pytest.importorskip("onnxruntime")

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3)).astype(np.float32).astype(float)
Y = np.exp(X @ rng.normal(size=(3, 2)) / 2 + rng.normal(size=(120, 2)) / 3)
CODES = np.digitize(X @ [1, -1, 0.5] + rng.normal(size=120), [-0.7, 0.7])
WORDS = np.array(["ant", "bee", "żuk"])[CODES]
LABELS = {
    "two": CODES % 2 * 5 - 1,
    "three": CODES.astype(np.uint8),
    "booleans": CODES > 0,
    "floats": CODES * 2.0,
    "two words": np.where(CODES > 0, "yes", "no").astype(object),
    "three words": WORDS,
}
DEFAULTS = [getattr(ours, name)() for name in ours.__all__]
REGRESSORS = [model for model in DEFAULTS if not is_classifier(model)] + [
    ours.Lasso(0.01),
    ours.QuantileRegressor(alpha=0),
    ours.LinearRegression(fit_intercept=False),
    ours.PoissonRegressor(fit_intercept=False),
    ours.TweedieRegressor(power=0, link="log"),
    ours.TweedieRegressor(power=1.5),
]
CLASSIFIERS = [model for model in DEFAULTS if is_classifier(model)] + [
    ours.LogisticRegression(solver="liblinear", l1_ratio=1),
    ours.RidgeClassifier(fit_intercept=False),
]
NO_ZIPMAP = {"zipmap": False}
each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def run(model, rows, options=None):
    graph = skl2onnx.to_onnx(model, rows[:1], options=options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    if isinstance(rows, pd.DataFrame):
        return session.run(None, {name: rows[[name]].to_numpy() for name in rows})
    return session.run(None, {"X": rows})


def assert_close(actual, expected, dtype):
    tolerance = 50 * np.finfo(dtype).eps
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


@each_dtype
@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_a_regressor_predicts_the_same(model, dtype):
    model = clone(model).fit(X, Y[:, 0])
    [predicted] = run(model, X.astype(dtype))
    assert predicted.dtype == dtype
    assert_close(predicted, model.predict(X)[:, None], dtype)


@each_dtype
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", [ours.LinearRegression, ours.Ridge, ours.RidgeCV, ours.ElasticNet])
def test_several_targets_are_predicted_the_same(kind, fit_intercept, dtype):
    model = kind(fit_intercept=fit_intercept).fit(X, Y)
    assert_close(run(model, X.astype(dtype))[0], model.predict(X), dtype)


@each_dtype
@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_a_classifier_gives_the_same_labels_and_probabilities_or_scores(model, labels, dtype):
    model = clone(model).fit(X, LABELS[labels])
    predicted, scores = run(model, X.astype(dtype), NO_ZIPMAP)
    assert_array_equal(predicted, model.predict(X))
    if hasattr(model, "predict_proba"):
        assert_close(scores, model.predict_proba(X), dtype)
    else:
        expected = model.decision_function(X)
        assert_close(scores[:, -1] if expected.ndim == 1 else scores, expected, dtype)


@pytest.mark.parametrize(
    "options", [None, {"zipmap": "columns"}, NO_ZIPMAP | {"output_class_labels": True}]
)
def test_the_outputs_are_those_of_the_namesake(options):
    mine, theirs = (
        skl2onnx.to_onnx(module.LogisticRegression().fit(X, WORDS), X, options=options).graph.output
        for module in (ours, linear_model)
    )
    assert list(mine) == list(theirs)


@pytest.mark.parametrize("way", ["step", "id", "class"])
def test_options_reach_the_last_step_of_a_pipeline(way):
    """skl2onnx does not pass `raw_scores` from a pipeline to any step, so the step is named."""
    last = ours.LogisticRegression()
    model = Pipeline([("scale", StandardScaler()), ("last", last)]).fit(X, WORDS)
    wanted = NO_ZIPMAP | {"raw_scores": True}
    options = {
        "step": {f"last__{name}": value for name, value in wanted.items()},
        "id": {id(last): wanted},
        "class": {type(last): wanted},
    }[way]
    assert_close(run(model, X, options)[1], model.decision_function(X), np.float64)


def test_a_pipeline_that_encodes_a_frame_converts():
    frame = pd.DataFrame({"x": X[:, 0].astype(np.float32), "kind": WORDS.astype(object)})
    columns = make_column_transformer((StandardScaler(), ["x"]), (OneHotEncoder(), ["kind"]))
    model = make_pipeline(columns, ours.Ridge()).fit(frame, Y[:, 0])
    assert_close(run(model, frame)[0][:, 0], model.predict(frame), np.float32)
    model = make_pipeline(columns, ours.LogisticRegression()).fit(frame, Y[:, 0] > 1)
    expected = model.predict_proba(frame)
    assert_close(run(model, frame, NO_ZIPMAP)[1], expected, np.float32)
    assert_close([row[1] for row in run(model, frame)[1]], expected[:, 1], np.float32)


def test_a_frame_of_numbers_sparse_coefficients_and_a_class_without_weight_convert():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = ours.LogisticRegression().fit(frame, CODES, sample_weight=CODES != 1).sparsify()
    probabilities = run(model, X.astype(np.float32), NO_ZIPMAP)[1]
    assert_close(probabilities, model.predict_proba(frame), np.float32)


@pytest.mark.parametrize(
    ("kind", "rows", "y", "reason"),
    [
        (ours.Ridge, pd.DataFrame({"k": pd.Categorical(CODES % 2)}), Y, r"factors \('k'\)"),
        (ours.RidgeClassifier, X, Y > 1, "a column of y for each label"),
        (ours.RidgeClassifier, X, CODES * 0, "only one class"),
        (ours.RidgeClassifier, X, CODES.astype(np.uint64) + 2**63, "int64"),
        (ours.LinearRegression, X * 1e30, Y * 1e-20, "range of float32"),
        (ours.LinearRegression, X * 1e-30, Y * 1e20, "range of float32"),
    ],
)
def test_what_would_convert_wrongly_is_refused_by_name(kind, rows, y, reason):
    model = kind().fit(rows, y)
    with pytest.raises(ValueError, match=f"{kind.__name__} cannot be converted.*{reason}"):
        skl2onnx.to_onnx(model, np.ones((1, rows.shape[1]), np.float32))


def test_an_unfitted_estimator_is_refused():
    with pytest.raises(NotFittedError):
        skl2onnx.to_onnx(ours.Ridge(), X)


def test_a_subclass_is_not_taken_for_its_parent():
    class Ridge(ours.Ridge):
        def predict(self, X):
            return super().predict(X).clip(0)

    with pytest.raises(RuntimeError, match="Unable to find a shape calculator"):
        skl2onnx.to_onnx(Ridge().fit(X, Y), X)


def test_skl2onnx_may_be_imported_later_and_is_not_imported_before():
    script = """
import sys, numpy, linregc.sklearn
model = linregc.sklearn.Ridge().fit(numpy.eye(2), [0, 1])
assert "skl2onnx" not in sys.modules
import skl2onnx
skl2onnx.to_onnx(model, numpy.eye(2))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
