import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hard_inputs import BAD, FRAMES, LSQ, baseline
from linregc import RankWarning, gradient_descent, least_squares, perceptron

KINDS = {
    "pandas": lambda columns: pa.table(columns).to_pandas(date_as_object=False),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns: pl.from_arrow(pa.table(columns)),
    "arrow": pa.table,
}


@pytest.fixture(params=KINDS)
def frame(request):
    return KINDS[request.param]


@pytest.mark.parametrize("name", ["frame", "frame_nullable"])
def test_a_frame_gives_the_arrays_answer_and_predicts_by_name(name):
    X, y, _ = FRAMES[name]()
    fit, plain = least_squares(X, y), least_squares(*baseline()[:2])
    assert fit.feature_names == ("a", "b")
    np.testing.assert_array_equal(fit.coef, plain.coef)
    np.testing.assert_array_equal(
        fit.predict(X.assign(note="text")[["b", "note", "a"]]), plain.predict(baseline()[0])
    )
    with pytest.raises(ValueError, match=r'lacks columns .*: "b"'):
        fit.predict(X[["a"]])


@pytest.mark.parametrize(
    ("name", "message"),
    [("frame_nullable_na", 'row 7, column "a"'), ("frame_y_sorted", "index of y differs")],
)
def test_a_bad_frame_is_refused(name, message):
    X, y, _ = FRAMES[name]()
    for call in (least_squares, gradient_descent, least_squares(*FRAMES["frame"]()[:2]).score):
        with pytest.raises(ValueError, match=message):
            call(X, y)


def test_mixed_columns_keep_their_own_values(frame):
    X, y, _ = LSQ["unix_nanos_int64"]()
    columns = {
        "t": X[:, 0],
        "k": X[:, 1].astype(np.int8),
        "flag": y > y.mean(),
        "f": np.sin(y).astype("f4"),
    }
    expected = least_squares(np.column_stack([c.astype(float) for c in columns.values()]), y)
    data = frame(columns | {"y": y, "money": [Decimal(int(100 * v)) / 100 for v in y]})
    fit = least_squares(frame(columns), data["y"])
    np.testing.assert_array_equal(fit.coef, expected.coef)
    np.testing.assert_array_equal(fit.predict(data), expected.predict(frame(columns)))
    assert least_squares(data["money"], y).coef == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("values", [[1.5, None, 2, 4], [1, None, 2, 4], [True, None, False, True]])
def test_a_null_is_named_unless_its_row_has_no_weight(frame, values):
    X = frame({"ok": [1.0, 2, 4, 3], "gap": values})
    with pytest.raises(ValueError, match='NaN at row 1, column "gap"'):
        least_squares(X, [1, 2, 3, 5])
    assert least_squares(X, [1, 2, 3, 5], sample_weight=[1, 0, 1, 1]).n_samples == 3


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["a", "b"], "text.*one-hot"),
        (pa.array(["a", "b"]).dictionary_encode(), "categories; one-hot"),
        ([datetime.date(2020, 1, 1), None], "dates; subtract an origin"),
        ([datetime.timedelta(1)] * 2, "durations; convert"),
        (BAD["int64_beyond_2p53"]()[0][:2, 0], "integers beyond .* subtract an origin"),
    ],
)
def test_a_column_that_is_not_a_number_is_refused_by_name(frame, values, advice):
    with pytest.raises((TypeError, ValueError), match=f'X column "odd" holds {advice}'):
        least_squares(frame({"ok": [1.0, 2.0], "odd": values}), [1, 2])


def test_a_float32_column_keeps_its_own_rounding(frame):
    X, y, _ = LSQ["rounded_duplicate"]()
    with pytest.warns(RankWarning, match='columns "°C" and "°F" are'):
        assert least_squares(frame({"°C": X[:, 0], "°F": X[:, 1].astype("f4")}), y).rank == 1
    X, y, _ = LSQ["near_collinear"]()
    assert (
        least_squares(frame({"a": X[:, 0], "b": X[:, 1], "c": np.sin(y).astype("f4")}), y).rank == 3
    )


def test_labels_may_be_a_column_of_text_or_categories(frame):
    labels = ["no", "no", "yes", "yes"]
    data = frame(
        {
            "x": [1, 2, 3, 4],
            "text": labels,
            "kind": pa.array(labels).dictionary_encode(),
            "gap": [None, *labels[1:]],
        }
    )
    for name in ("text", "kind"):
        assert perceptron(data["x"], data[name]).predict(data["x"]).tolist() == labels
    with pytest.raises(ValueError, match="null at row 0"):
        perceptron(data["x"], data["gap"])


def test_an_earlier_fit_starts_a_frame_by_name():
    X, y, _ = FRAMES["frame"]()
    assert gradient_descent(X[["b", "a"]], y, init=least_squares(X, y)).n_epochs == 0


def test_record_batches_work_and_lazy_frames_are_refused():
    assert least_squares(pa.record_batch({"x": [1, 2]}), [2, 4]).feature_names == ("x",)
    with pytest.raises(TypeError, match="collect it first"):
        least_squares(pl.LazyFrame({"x": [1, 2]}), [2, 4])


def test_a_series_of_another_name_and_repeated_names_are_refused():
    frame = pd.DataFrame({"a": [0.0, 1], "b": [5.0, 7]})
    fit = least_squares(frame.a, frame.b)
    np.testing.assert_array_equal(fit.predict(frame.a.rename(None)), frame.b)
    with pytest.raises(ValueError, match='X is the column "b", but the model was fitted on "a"'):
        fit.predict(frame.b)
    with pytest.raises(ValueError, match="X has columns of the same name"):
        least_squares(frame[["a", "a"]], frame.b)
