import datetime
from decimal import Decimal

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray
from frame_kinds import KINDS
from hard_inputs import FRAMES, LSQ, baseline
from linregc import RankWarning, gradient_descent, least_squares, perceptron
from linregc.sklearn import LinearRegression
from reference import exact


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
    expected = exact.least_squares(np.column_stack([c.astype(object) for c in columns.values()]), y)
    data = frame(columns | {"y": y, "money": [Decimal(int(100 * v)) / 100 for v in y]})
    fit = least_squares(frame(columns), data["y"])
    assert expected.miss(fit.coef) <= 1e-13
    np.testing.assert_array_equal(fit.predict(data), fit.predict(frame(columns)))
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
        ([datetime.date(2020, 1, 1), None], "dates; subtract an origin"),
        ([datetime.timedelta(1)] * 2, "durations; convert"),
        ([Decimal(2**70), Decimal(2**70 + 1)], "integers beyond .* subtract an origin"),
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


def test_record_batches_work_and_a_lazy_frame_takes_no_array():
    assert least_squares(pa.record_batch({"x": [1, 2]}), [2, 4]).feature_names == ("x",)
    with pytest.raises(
        TypeError, match=r"y must be the name of one of its columns.*collect it first"
    ):
        least_squares(pl.LazyFrame({"x": [1, 2]}), [2, 4])


def test_a_series_of_another_name_and_repeated_names_are_refused():
    frame = pd.DataFrame({"a": [0.0, 1], "b": [5.0, 7]})
    fit = least_squares(frame.a, frame.b)
    np.testing.assert_array_equal(fit.predict(frame.a.rename(None)), frame.b)
    with pytest.raises(ValueError, match='X is the column "b", but the model was fitted on "a"'):
        fit.predict(frame.b)
    with pytest.raises(ValueError, match="X has columns of the same name"):
        least_squares(frame[["a", "a"]], frame.b)


def test_targets_are_matched_by_name(frame):
    x = np.arange(6.0)
    X, Y = frame({"x": x}), frame({"sales": 2 * x + 1, "stock": -5 * x})
    swapped = frame({"stock": -5 * x, "sales": 2 * x + 1})
    descent = gradient_descent(X, Y, history=True)
    for fit in (least_squares(X, Y), linregc.ridge_cv(X, Y, [0], folds=2), descent):
        assert fit.target_names == ("sales", "stock")
        assert (fit.error(X, swapped), fit.score(X, swapped)) == pytest.approx((0, 1))
        start = gradient_descent(X, swapped, init=fit, history=True).history
        assert [*start.coef[0, :, 0], *start.intercept[0]] == pytest.approx([-5, 2, 0, 1], abs=1e-8)
        with pytest.raises(ValueError, match=r'y lacks columns .*: "stock"'):
            fit.error(X, frame({"sales": x, "other": x}))
    assert descent.history.error(X, swapped)[-1] == pytest.approx(0)
    assert linregc.rolling_least_squares(X, Y, 3).target_names == ("sales", "stock")


def test_a_lone_target_may_have_any_name_or_be_found_in_a_table():
    table = pd.DataFrame({"x": [1.0, 2, 4], "y": [2.0, 4, 8]})
    fit = least_squares(table[["x"]], table.y)
    assert fit.target_names == ("y",)
    for y in (table, table.y.rename("truth"), table.y.to_frame("truth"), [2, 4, 8]):
        assert fit.error(table, y) == pytest.approx(0)


def test_starting_coefficients_in_a_series_are_matched_by_name():
    X, y, _ = FRAMES["frame"]()
    fit = gradient_descent(X, y, init=(pd.Series({"b": 2, "a": 1}), 0), history=True)
    assert fit.history.coef[0] == pytest.approx([1, 2])


def test_equal_indexes_of_different_types_are_aligned():
    X = pd.DataFrame({"a": [1.0, 2, 4]}, index=pd.Index(range(3), dtype="Int64"))
    assert least_squares(X, pd.Series([2.0, 4, 8])).coef[0] == pytest.approx(2)


def test_an_empty_frame_is_not_text():
    fit = least_squares(pd.DataFrame({"a": [1.0, 2, 4]}), [2, 4, 8])
    for empty in (pd.DataFrame(columns=["a"]), pl.DataFrame({"a": []}), pa.table({"a": []})):
        assert fit.predict(empty).shape == (0,)


@pytest.mark.parametrize("features", [["a"], ["b", "a"]])
def test_one_row_of_a_frame_is_one_row(features):
    table = pd.DataFrame({"a": [1.0, 2, 4, 7], "b": [0.0, 1, 0, 1], "note": "text"})
    fit = least_squares(table[features], 2 * table.a)
    for row in (table.iloc[2], table[["a", "b"]].iloc[2]):
        assert fit.predict(row).tolist() == pytest.approx([8])


def test_objects_that_start_with_nulls_are_numbers():
    X = pd.DataFrame({"a": pd.Series([None] * 200 + [1, 2.0, Decimal(4)], dtype=object)})
    y = [0] * 200 + [2, 4, 8]
    assert least_squares(X, y, sample_weight=np.sign(y)).coef[0] == pytest.approx(2)
    with pytest.raises(ValueError, match='NaN at row 0, column "a"'):
        least_squares(X, y)


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
def test_integers_of_128_bits_are_numbers_and_labels(dtype):
    x = pl.Series([1, 2, 4], dtype=dtype)
    assert least_squares(x, x + x, sample_weight=x).coef[0] == pytest.approx(2)
    assert LinearRegression().fit(x.to_frame(), x + x, x).coef_[0] == pytest.approx(2)
    assert perceptron(x, pl.Series([0, 0, 1], dtype=dtype)).predict(x).tolist() == [0, 0, 1]


def test_names_may_repeat_among_the_columns_that_predict_does_not_use():
    fit = least_squares(pd.DataFrame({"a": [1.0, 2]}), [2, 4])
    for table in (
        pd.DataFrame([[0, 3, 0]], columns=["id", "a", "id"]),
        pd.DataFrame([[0, 3, 0]], columns=[1, "a", "1"]),
        pa.table([[0], [3], [0]], names=["id", "a", "id"]),
    ):
        assert fit.predict(table).tolist() == pytest.approx([6])
    with pytest.raises(ValueError, match="columns of the same name"):
        fit.predict(pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_an_xarray_is_an_array_whose_coordinates_must_agree():
    x = xarray.DataArray([1.0, 2, 4], coords={"day": [5, 6, 7]})
    assert least_squares(x, 2 * x).predict(x) == pytest.approx([2, 4, 8])
    assert least_squares(xarray.DataArray([1.0, 2, 4]), [2, 4, 8]).coef[0] == pytest.approx(2)
    with pytest.raises(ValueError, match="index of y differs"):
        least_squares(x, 2 * x[::-1])


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("kind", ["arrow", "pandas on Arrow"])
def test_chunks_may_together_have_more_levels_than_their_indices_can_count(kind, ordered):
    codes = pa.array(np.arange(210) % 70, pa.int8())
    shops = pa.chunked_array(
        pa.DictionaryArray.from_arrays(codes, [f"{p}{i:02}" for i in range(70)], ordered=ordered)
        for p in "ab"
    )
    x, y = np.random.default_rng(0).normal(size=(2, 420))
    table = KINDS[kind]({"shop": shops, "x": x, "y": y})
    text = pd.DataFrame({"shop": shops.to_pylist(), "x": x, "y": y})
    calls = [
        lambda data: least_squares(data, "y").predict(data),
        lambda data: least_squares("y ~ x", data, absorb="shop").predict(data),
        lambda data: least_squares("y ~ x", data, cluster="shop").stderr,
        lambda data: linregc.Accumulator().update(data, "y").solve().coef,
        lambda data: linregc.grouped_least_squares("y ~ x", data, "shop").coef,
        lambda data: linregc.logistic("shop ~ x", data, alpha=1).coef,
    ]
    for call in calls:
        np.testing.assert_allclose(call(table), call(text), atol=1e-10)


def filtered_rows():
    """Their index is no range, so Arrow stores it as a column."""
    whole = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["x", "z", "y"])
    return whole[whole.x > -1]


@pytest.mark.parametrize(
    "stored",
    [
        pa.table,
        pa.RecordBatch.from_pandas,
        lambda rows: pa.table(rows.rename_axis("id")),
        lambda rows: pa.table(rows.set_index(rows.index % 2, append=True)),
        lambda rows: pl.from_arrow(pa.table(rows)),
    ],
)
def test_an_index_that_pandas_stored_is_neither_a_feature_nor_a_target(stored):
    rows = filtered_rows()
    X, y = rows[["x", "z"]].to_numpy(), rows.y.to_numpy()
    expected = exact.least_squares(X, y)
    for fit in (
        least_squares(stored(rows), "y"),
        least_squares("y ~ .", stored(rows)),
        least_squares(stored(rows[["x", "z"]]), stored(rows[["y"]])),
        linregc.Accumulator().update(stored(rows), "y").solve(),
    ):
        assert fit.feature_names == ("x", "z")
        assert expected.miss(fit.coef.ravel()) <= 1e-13
    unnamed = least_squares(X, y)
    assert unnamed.predict(stored(rows[["x", "z"]])) == pytest.approx(unnamed.predict(X))


def test_a_stored_index_is_read_only_where_it_is_named():
    rows = filtered_rows()
    rows = rows.assign(shop=rows.index % 5)
    table = pa.table(rows.set_index("shop"))
    assert least_squares("y ~ x + shop", table).feature_names == ("x", "shop")
    assert least_squares(table, ["y", "shop"]).target_names == ("y", "shop")
    expected = least_squares("y ~ x", rows, cluster="shop").stderr
    assert least_squares("y ~ x", table, cluster="shop").stderr == expected
    assert least_squares("y ~ x", rows, cluster=pa.table(rows[["shop"]])).stderr == expected
