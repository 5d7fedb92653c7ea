"""Columns of any type, in chunks and with nulls, are read in place."""

import tracemalloc
from decimal import Decimal
from fractions import Fraction

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frame_kinds import FITS, KINDS, assert_same_fit
from linregc import least_squares
from processes import python
from reference import exact

pytestmark = pytest.mark.filterwarnings("ignore::linregc.RankWarning")  # of the first windows
TYPES = ["f8", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]


def problem():
    X = np.random.default_rng(0).integers(0, 9, (150, len(TYPES))).astype(float)
    X[:, -1] = X[:, -1] > 4
    return X, (X[:, 0] > X[:, 1]).astype(float)


def chunked(values, mask, cut):
    """In three chunks, of which one is empty and two start inside their buffers."""
    whole = pa.array(np.r_[values[:3], values], mask=np.r_[mask[:3], mask])[3:]
    return pa.chunked_array([whole[:cut], whole[:0], whole[cut:]])


@pytest.mark.every_isa
@pytest.mark.parametrize("has_nulls", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", FITS)
def test_every_type_chunking_and_mask_gives_the_arrays_answer(name, kind, has_nulls):
    X, y = problem()
    masks = (np.random.default_rng(1).random((len(TYPES) + 1, len(y))) < 0.01) & has_nulls
    columns = {t: chunked(X[:, j].astype(t), masks[j], 5 + 13 * j) for j, t in enumerate(TYPES)}
    frame = KINDS[kind](columns | {"y": chunked(y.astype("i2"), masks[-1], 70)})
    kept = ~masks.any(axis=0)
    fit = assert_same_fit(name, frame, "y", X[kept], y[kept], np.flatnonzero(kept), missing="drop")
    names = (*TYPES, "endogenous0") if name == "iv" else tuple(TYPES)
    assert (fit.n_dropped, fit.feature_names) == ((~kept).sum(), names)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", FITS)
def test_an_array_of_any_type_gives_the_answer_of_float64(name, dtype):
    X, y = problem()
    X = np.column_stack([y, X[:, 2:6] > 4])
    for layout in (X.astype(dtype), X.astype(dtype, order="F"), X[::-1].astype(dtype)[::-1]):
        assert_same_fit(name, layout, y.astype(dtype), X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_nanosecond_times_are_exact(kind):
    t = 1_700_000_000 * 10**9 + np.array([0, 1, 3, 4, 9, 11])
    y = np.array([1.0, 2, 2, 5, 8, 9])
    expected = exact.least_squares(t, y)
    for X in (t, t.astype("u8"), t.tolist(), t.astype(object), KINDS[kind]({"t": t})):
        assert expected.miss(least_squares(X, y).coef) <= 1e-13
    assert Fraction(least_squares(t - t[0], t).coef[0]) == 1


@pytest.mark.parametrize("dtype", ["i8", "u1", "bool"])
def test_an_integer_array_is_not_copied(dtype):
    X = np.random.default_rng(0).integers(0, 2, (100_000, 5)).astype(dtype)
    tracemalloc.start()
    least_squares(X[:, 1:], X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X)


@pytest.mark.parametrize("kind", KINDS)
def test_no_column_of_a_frame_is_copied(kind):
    rows, rng = 400_000, np.random.default_rng(0)
    gap = np.arange(rows) == 7
    columns = {t: chunked(rng.integers(0, 9, rows).astype(t), gap, 999) for t in TYPES[:-1]}
    levels = pa.DictionaryArray.from_arrays(rng.integers(0, 3, rows, "i1"), ["a", "b", "c"])
    frame = KINDS[kind](columns | {"flag": rng.random(rows) < 0.5, "level": levels})
    least_squares(frame[:99], "f8", missing="drop")  # imports what it needs
    pool = pa.default_memory_pool()
    before = pool.total_bytes_allocated()
    tracemalloc.start()
    fit = least_squares(frame, "f8", missing="drop")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.n_samples == rows - 1
    assert peak + pool.total_bytes_allocated() - before < rows / 2


def test_polars_needs_neither_pyarrow_nor_pandas():
    script = """if True:
        import sys
        sys.modules["pyarrow"] = sys.modules["pandas"] = None
        import linregc, polars as pl
        frame = pl.DataFrame({"x": [1, 2, None, 4, 5], "g": list("ababb"), "y": [2, 7, 0, 11, 13]})
        print(linregc.least_squares(frame, "y", missing="drop").coef.round(9))"""
    assert python("-c", script).stdout == "[2. 3.]\n"


@pytest.mark.parametrize("kind", KINDS)
def test_arguments_may_name_columns_which_are_then_no_features(kind):
    X, y = problem()
    w, g = X[:, 2] + 1, X[:, 3] % 2
    frame = KINDS[kind]({"w": w, "a": X[:, 0], "y": y, "b": X[:, 1], "g": g})
    fit = least_squares(frame, ["y", "g"], sample_weight="w")
    assert (fit.feature_names, fit.target_names) == (("a", "b"), ("y", "g"))
    assert exact.least_squares(X[:, :2], g, w).miss(fit.coef[1]) <= 1e-13
    residuals = np.c_[y, g] - fit.predict(X[:, :2])
    assert fit.error(frame, ["g", "y"]) == pytest.approx(np.mean(residuals**2))
    fits = linregc.grouped_least_squares(frame, "y", "g", sample_weight="w")
    assert exact.least_squares(X[:, :2], y, w * g).miss(fits.coef[1]) <= 1e-13
    assert fits.target_names == ("y",)
    assert np.asarray(fits.to_frame()["g"]).tolist() == [0, 1]
    by_name = linregc.ridge_cv(frame, "y", [1, 9], folds="g", sample_weight="w")
    by_value = linregc.ridge_cv(X[:, :2], y, [1, 9], folds=g, sample_weight=w)
    np.testing.assert_allclose(by_name.cv_error, by_value.cv_error, rtol=1e-13)
    with pytest.raises(ValueError, match='X lacks columns that y names: "z"'):
        least_squares(frame, "z")
    with pytest.raises(TypeError, match='y names a column, "y", but X is no dataframe'):
        least_squares(X, "y")


def test_a_list_as_long_as_the_frame_holds_labels_even_if_they_name_columns():
    frame = pd.DataFrame({"a": [0.0, 1], "b": [1.0, 0]})
    assert linregc.perceptron(frame, ["a", "b"]).predict(frame).tolist() == ["a", "b"]


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_time_keys_keep_their_values_in_polars_and_arrow(library):
    X, y = library({"x": [0, 1, 0, 1]}), [0, 1, 0, 2]

    def keys(groups):
        return linregc.grouped_least_squares(X, y, groups).to_frame()["group"].to_numpy()

    stamps = [pd.Timestamp(1_700_000_000 * 10**9 + i) for i in (1, 1, 2, 2)]
    assert keys(stamps).astype("i8").tolist() == [stamps[0].value, stamps[2].value]
    for unit in ("Y", "M", "W", "h", "m"):
        times = np.array([1, 1, 2, 2], f"M8[{unit}]")
        np.testing.assert_array_equal(keys(times), times[1:3])


@pytest.mark.parametrize("library", [lambda column: column, pl.Series])
def test_a_decimal_is_read_as_the_nearest_float(library):
    digits = np.random.default_rng(0).integers(-(10**18), 10**18, 500).tolist()
    exact = [Decimal(each).scaleb(-shift) for each in digits for shift in (3, 11, 22)]
    column = library(pa.array([*exact, None], pa.decimal128(38, 22)))
    identity = least_squares([0, 1], [0, 1])
    found = identity.predict(column, missing="nan")
    np.testing.assert_array_equal(found, [*map(float, exact), np.nan])
