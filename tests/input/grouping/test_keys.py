"""Group keys and fold labels stay distinct, and come back in their own type and order."""

import pickle
import tracemalloc
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from linregc import RankWarning, grouped_least_squares, ridge_cv, rolling_least_squares

KINDS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]
SIZES = ["small", "medium", "large"]
HOURS = pd.date_range("2023-10-29", periods=3, freq="h", tz="UTC").tz_convert("Europe/Berlin")
TICKS = pd.to_datetime(1_700_000_000 * 10**9 + np.arange(3), unit="ns")
# Three keys each, in ascending order.
PANDAS = {
    "text": pd.Series(["a", "b", "c"]),
    "categories": pd.Series(pd.Categorical(SIZES, ["tiny", *SIZES], ordered=True)),
    "clock change": pd.Series(HOURS),
    "nanoseconds": pd.Series(TICKS),
    "zoned nanoseconds": pd.Series(TICKS.tz_localize("Asia/Tokyo")),
    "durations": pd.Series(TICKS - TICKS[0]),
    "int8": pd.Series([-100, 0, 100], dtype="int8"),
    "nullable": pd.Series([2**60, 2**60 + 1, 2**60 + 2], dtype="Int64"),
    "uint64": pd.Series([1, 2**63, 2**63 + 1], dtype="uint64"),
    "float32": pd.Series([-0.1, 0, 0.1], dtype="float32"),
    "dates": pd.Series([date(2020, 1, day) for day in (1, 2, 3)]),
    "times": pd.Series([time(hour) for hour in (1, 2, 3)]),
    "decimals": pd.Series([Decimal(text) for text in ("1.10", "2.00", "10.00")]),
    "bytes": pd.Series([b"a", b"b", b"c"]),
}
COLUMNS = {
    **{f"pandas {name}": column for name, column in PANDAS.items()},
    **{f"polars {name}": pl.from_arrow(pa.array(column)) for name, column in PANDAS.items()},
    **{f"arrow {name}": pa.chunked_array([pa.array(column)]) for name, column in PANDAS.items()},
    "pandas periods": pd.Series(pd.period_range("2020-11", periods=3, freq="M")),
    "arrow periods": pa.chunked_array([pd.Series(pd.period_range("2020", periods=3, freq="M"))]),
    "pandas intervals": pd.Series(pd.cut([1, 5, 15], [0, 2, 10, 20])),
    "pandas objects": pd.Series(["a", "b", "c"], dtype=object),
    "pandas huge": pd.Series([2**70, 2**70 + 1, 2**70 + 2]),
    "polars categories": pl.Series(SIZES, dtype=pl.Enum(["tiny", *SIZES])),
    "polars categorical": pl.Series(["z", "y", "x"], dtype=pl.Categorical).reverse(),
    "polars Int128": pl.Series([-1, 2**100, 2**100 + 1], dtype=pl.Int128),
    "polars UInt128": pl.Series([1, 2**127, 2**127 + 1], dtype=pl.UInt128),
}
GROUP = np.tile([2, 0, 1], 4)
X = np.arange(12.0)
Y = (GROUP + 1) * X


def table_of(keys, rows, **others):
    if isinstance(keys, pd.Series):
        return pd.DataFrame({"key": keys.take(rows).reset_index(drop=True), **others})
    if isinstance(keys, pl.Series):
        return pl.DataFrame({"key": keys.gather(rows), **others})
    return pa.table({"key": keys.take(rows), **others})


def select(table, *names):
    return table[list(names)] if isinstance(table, pd.DataFrame) else table.select(names)


@pytest.mark.parametrize("names", [("key",), ("same", "key")])
@pytest.mark.parametrize("kind", COLUMNS)
def test_keys_come_back_in_their_own_type_and_order(kind, names):
    table = table_of(COLUMNS[kind], GROUP, x=X, same=np.ones(12, int))
    fits = grouped_least_squares(select(table, "x"), Y, select(table, *names))
    assert fits.coef[:, 0] == pytest.approx([1, 2, 3])
    assert len(set(fits.groups)) == 3
    expected = table_of(COLUMNS[kind], [0, 1, 2])
    for result in (fits, pickle.loads(pickle.dumps(fits))):
        keys = select(result.to_frame(), "key")
        assert keys.equals(expected)
        assert getattr(keys, "schema", None) == getattr(expected, "schema", None)


@pytest.mark.parametrize("kind", COLUMNS)
def test_keys_of_any_library_label_a_pandas_frame(kind):
    frame = grouped_least_squares(X, Y, select(table_of(COLUMNS[kind], GROUP), "key")).to_frame()
    assert (frame["key"].nunique(), list(frame.index)) == (3, [0, 1, 2])
    assert list(frame["coef_x0"]) == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("kind", COLUMNS)
def test_fold_labels_of_any_type_give_the_folds_of_integers(kind):
    folds = table_of(COLUMNS[kind], GROUP)["key"]
    np.testing.assert_array_equal(
        ridge_cv(X, Y, [1], folds=folds).cv_error, ridge_cv(X, Y, [1], folds=GROUP).cv_error
    )


@pytest.mark.parametrize("kind", KINDS)
def test_the_two_hours_of_a_clock_change_are_two_groups(kind):
    fits = grouped_least_squares(X, Y, kind(pd.DataFrame({"zone": "DE", "hour": HOURS[GROUP]})))
    assert fits.coef[:, 0] == pytest.approx([1, 2, 3])
    assert fits.groups.tolist() == [("DE", hour) for hour in HOURS]


def test_indexes_and_lists_of_zoned_times_are_keys():
    first = datetime(2023, 10, 29, 2, tzinfo=ZoneInfo("Europe/Berlin"))
    hours = [first, first.replace(fold=1), first + timedelta(hours=1)]
    index = HOURS[GROUP].rename("hour")
    for keys in ([hours[g] for g in GROUP], index, pd.MultiIndex.from_arrays([index, 0 * GROUP])):
        assert grouped_least_squares(X, Y, keys).coef[:, 0] == pytest.approx([1, 2, 3])
    assert grouped_least_squares(X, Y, index).to_frame()["hour"].dtype == HOURS.dtype


def test_grouped_fits_join_back_to_their_table():
    table = pl.DataFrame({"key": pl.Series(list("aaabbbc"), dtype=pl.Categorical), "x": X[:7]})
    with pytest.warns(RankWarning):
        fits = grouped_least_squares(table.select("x"), 2 * table["x"], table["key"])
    slopes = table.join(fits.to_frame(), on="key").sort("x")["coef_x"].to_list()
    assert slopes == [*[pytest.approx(2)] * 6, None]


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_a_window_without_a_fit_is_null(make):
    frame = rolling_least_squares(make({"x": X}), 2 * X, 3).to_frame()
    assert pa.table(frame)["coef_x"].to_pylist() == [None, None, *[pytest.approx(2)] * 10]


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda v: pd.arrays.ArrowExtensionArray(pa.array(v)),
    ],
)
def test_nan_is_no_key_and_both_zeros_are_one(make):
    keys = make([0.0, -0.0, np.nan, 1.0, 1.0])
    with pytest.raises(ValueError, match="groups has NaN or a null at row 2"):
        grouped_least_squares(X[:5], X[:5], keys)
    with pytest.raises(ValueError, match="folds has NaN or a null at row 2"):
        ridge_cv(X[:5], X[:5], [1], folds=keys)
    assert grouped_least_squares(X[:5], X[:5], keys, missing="drop").n_samples.tolist() == [2, 2]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("values", [[None, None], pd.Categorical([None, None], ["a"])])
def test_keys_that_are_all_null_are_refused(kind, values):
    with pytest.raises(ValueError, match="null at row 0"):
        grouped_least_squares(
            [1, 2], [1, 2], kind(pd.DataFrame({"a": values, "b": 1})), missing="drop"
        )


def test_arrow_chunks_may_have_their_own_dictionaries():
    chunks = [pa.array(list(part)).dictionary_encode() for part in ("cabcab", "bacbac")]
    y = X * [3, 1, 2, 3, 1, 2, 2, 1, 3, 2, 1, 3]
    fits = grouped_least_squares(X, y, pa.chunked_array(chunks))
    assert fits.groups.tolist() == ["a", "b", "c"]
    assert fits.coef[:, 0] == pytest.approx([1, 2, 3])


def test_keys_must_be_aligned_with_every_other_argument():
    keys, weights = pd.Series(GROUP)[::-1], pd.Series(X + 1)
    with pytest.raises(ValueError, match="index of groups differs"):
        grouped_least_squares(X, Y, keys, sample_weight=weights)
    with pytest.raises(ValueError, match="index of folds differs"):
        ridge_cv(X, pd.Series(Y), [1], folds=keys)


@pytest.mark.parametrize("kind", ["pandas periods", "polars text", "arrow clock change"])
def test_no_object_is_made_for_each_row(kind):
    rows = np.tile(GROUP, 10_000)
    keys, x = table_of(COLUMNS[kind], rows), np.arange(float(len(rows)))
    tracemalloc.start()
    grouped_least_squares(x, x, keys)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 48 * len(rows)  # a few arrays of codes; an object and its pointer alone are more


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["a", "b", "c"])])
def test_text_that_polars_exported_to_arrow_is_a_key(dtype):
    keys = pa.table(pl.DataFrame({"key": pl.Series(np.array(list("abc"))[GROUP]).cast(dtype)}))
    frame = grouped_least_squares(pa.table({"x": X}), Y, keys).to_frame()
    assert frame["key"].to_pylist() == ["a", "b", "c"]
    assert frame["coef_x"].to_pylist() == pytest.approx([1, 2, 3])
