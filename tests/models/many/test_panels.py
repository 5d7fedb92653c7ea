"""Windows within groups and over durations; and predicting from, and saving, many fits."""

import datetime as dt
import json
import pickle
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from linregc import grouped_least_squares, least_squares, rolling_least_squares
from numpy.testing import assert_allclose, assert_array_equal
from problems import seeds

pytestmark = pytest.mark.filterwarnings("ignore::linregc.RankWarning")

ARRAYS = ["coef", "intercept", "stderr", "intercept_stderr", "sigma", "r2", "n_samples", "rank"]
ZONE = "America/New_York"
START = np.datetime64("2024-11-02T20", "h")  # hours before its clocks go back


def zoned(times):
    return pd.Series(times.astype("M8[ns]")).dt.tz_localize("UTC").dt.tz_convert(ZONE)


CLOCKS = {
    "numpy": lambda times: times,
    "pandas": zoned,
    "pandas in Arrow": lambda times: zoned(times).astype(pd.ArrowDtype(pa.timestamp("s", ZONE))),
    "polars": lambda times: pl.from_pandas(zoned(times)).dt.cast_time_unit("ms"),
    "arrow": lambda times: pa.array(zoned(times)),
    "python": lambda times: [None if t is pd.NaT else t.to_pydatetime() for t in zoned(times)],
    "periods": lambda times: pd.Series(times.astype("M8[s]")).dt.to_period("h"),
    "timedeltas": lambda times: pd.Series((times - START).astype("m8[s]")),
}


def data(rows, seed=0, features=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + 5
    return X, X.sum(axis=1) + rng.normal(size=rows), rng


def assert_is_fit(fits, i, X, y, **options):
    fit = least_squares(X, y, **options)
    for name in [*ARRAYS, "p_values", "intercept_p_value"]:
        if name != "r2" or y.ndim == 1:
            assert_allclose(getattr(fits, name)[i], getattr(fit, name), rtol=1e-7, err_msg=name)


def assert_same(a, b):
    for name in ARRAYS:
        assert_array_equal(getattr(a, name), getattr(b, name), strict=True)


@pytest.mark.every_isa
@given(
    seed=seeds,
    rows=st.sampled_from([9, 70, 700]),
    count=st.sampled_from([1, 2, 7]),
    window=st.sampled_from([None, 3, 20, 270, "1h", "150min", "1d", "900h", dt.timedelta(999)]),
    clock=st.sampled_from(list(CLOCKS)),
    ties=st.sampled_from([0, 0.5, 0.97]),
    nulls=st.sampled_from([0, 0.1]),
    lag=st.integers(0, 3),
)
def test_every_window_is_a_plain_fit_of_its_rows(
    seed, rows, count, window, clock, ties, nulls, lag
):
    X, y, rng = data(rows, seed)
    w = rng.choice([0, 0.5, 300], rows, p=[0.1, 0.5, 0.4]) if seed % 2 else None
    gaps = rng.choice([1, 2, 300], rows, p=[0.8, 0.19, 0.01]) * (rng.random(rows) >= ties)
    hours = rng.permutation(gaps.cumsum()) if seed % 3 else gaps.cumsum()
    groups, time = rng.integers(count, size=rows).astype(float), START + hours
    for column, null in (X[1:, 0], np.nan), (groups[1:], np.nan), (time[1:], "NaT"):
        column[rng.random(rows - 1) < nulls] = null
    fits = rolling_least_squares(
        X, y, window, groups=groups, time=CLOCKS[clock](time), sample_weight=w, missing="drop"
    )
    predicted = fits.predict(X, lag, missing="nan")

    has_place = ~np.isnan(groups) & ~np.isnat(time)
    is_whole = has_place & ~np.isnan(X[:, 0])
    usable = is_whole & (True if w is None else w > 0)
    assert fits.n_dropped == rows - is_whole.sum()
    assert np.isnan(fits.coef[~has_place]).all()
    assert np.isnan(predicted[~has_place]).all()
    for key in range(count):
        order = np.flatnonzero(has_place & (groups == key))
        order = order[np.argsort(hours[order], kind="stable")]
        for place, row in enumerate(order):
            earlier, is_full = place - lag, True
            if isinstance(window, int | None):
                held = order[: place + 1][-(window or rows) :]
                is_full = window in (None, len(held))
            else:
                age = hours[row] - hours[order]
                length = pd.Timedelta(str(window).replace("1d", "1D")) / pd.Timedelta(hours=1)
                held = order[(age >= 0) & (age < length)]
                earlier = min(earlier, (age > 0).sum() - 1) if lag else place
            held = held[usable[held]]
            assert fits.n_samples[row] == len(held)
            if len(held) < 3 or not is_full:
                assert np.isnan(fits.coef[row]).all()
            else:
                fit = least_squares(X[held], y[held], sample_weight=None if w is None else w[held])
                ours = [*fits.coef[row], *fits.stderr[row], fits.intercept[row], fits.sigma[row]]
                theirs = [*fit.coef, *fit.stderr, fit.intercept, fit.sigma]
                assert np.allclose(ours, theirs, rtol=1e-8, atol=0, equal_nan=True)
            source = order[max(earlier, 0)]
            expected = X[row] @ fits.coef[source] + fits.intercept[source]
            assert predicted[row] == pytest.approx(
                expected if earlier >= 0 else np.nan, nan_ok=True
            )


@pytest.mark.parametrize(("features", "window"), [(2, "400d"), (12, "150d"), (60, "40d")])
def test_windows_that_are_dependent_or_wide_keep_to_their_rows(features, window):
    X, y, rng = data(700, features=features)
    if features == 2:
        X[:, 1] = X[:, 0]
    groups, days = rng.integers(2, size=700), rng.integers(170, size=700)
    fits = rolling_least_squares(X, y, window, groups=groups, time=days.astype("M8[D]"), min_rows=1)
    for row in range(0, 700, 23):
        age = days[row] - days
        held = (groups == groups[row]) & (age >= 0) & (age < int(window[:-1]))
        assert_is_fit(fits, row, X[held], y[held])


@pytest.mark.parametrize("covariance", ["classical", "hc0", "hc1", "hc2", "HC3"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_errors_by_group_are_those_of_single_fits(covariance, fit_intercept):
    X, y, rng = data(900)
    Y, w = np.column_stack([y, y**2]), rng.random(900) * 1e5
    groups = rng.choice(4, 900, p=[0.02, 0.08, 0.2, 0.7])
    options = {"covariance": covariance, "fit_intercept": fit_intercept}
    fits = grouped_least_squares(X, Y, groups, sample_weight=w, **options)
    for key in range(4):
        own = groups == key
        assert_is_fit(fits, key, X[own], Y[own], sample_weight=w[own], **options)
        assert_allclose(
            fits.predict(X, groups)[own], X[own] @ fits.coef[key].T + fits.intercept[key]
        )


def test_the_bits_do_not_depend_on_the_threads():
    X, y, rng = data(150_000)
    groups, time = rng.integers(90, size=len(y)), START + rng.integers(2000, size=len(y))
    for call in (
        lambda n: rolling_least_squares(X, y, 200, groups=groups, time=time, threads=n),
        lambda n: rolling_least_squares(X, y, "9d", groups=groups, time=time, threads=n),
        lambda n: grouped_least_squares(X, y, groups, covariance="hc3", threads=n),
    ):
        assert_same(call(1), call(3))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_named_and_a_formula_predicts_after_loading(make, tmp_path):
    X, y, rng = data(80)
    days = rng.permutation(80)
    columns = {"x": X[:, 0], "y": y, "size": ["S", "S", "L", "L"] * 20, "firm": ["a", "b"] * 40}
    frame = make(columns | {"day": [dt.date(2024, 1, 1) + dt.timedelta(int(d)) for d in days]})
    features = np.column_stack([np.log(X[:, 0]), np.array(columns["size"]) == "S"])
    fits = rolling_least_squares("y ~ log(x) + size", frame, "50d", groups="firm", time="day")
    plain = rolling_least_squares(
        features, y, "50d", groups=columns["firm"], time=days.astype("M8[D]")
    )
    fits.save(tmp_path / "fits.json")
    for each in fits, linregc.load(tmp_path / "fits.json"), pickle.loads(pickle.dumps(fits)):
        assert_allclose(each.predict(frame, 1), plain.predict(features, 1))
        assert each.groups.tolist() == columns["firm"]
        assert_array_equal(each.time, np.datetime64("2024-01-01") + days)


TWICE = dt.datetime(2024, 11, 3, 1, 30, tzinfo=ZoneInfo(ZONE))
KEYS = {
    "large integers": np.array([2**64 - 1, 2**64 - 2], np.uint64),
    "floats": np.array([0.1, np.inf], np.float32),
    "bools": np.array([True, False]),
    "text": pl.Series(["ä", "b"]),
    "bytes": np.array([b"a", b"\xff"]),
    "categories": pd.Series(pd.Categorical(["b", "a"], ["b", "a"])),
    "dates": pl.Series([dt.date(2024, 1, 2), dt.date(1900, 1, 1)]),
    "nanoseconds": zoned(np.array([1, 2], "M8[ns]")),
    "a repeated hour": np.array([TWICE, TWICE.replace(fold=1)]),
    "clock times": np.array([dt.time(9), dt.time(17, 30)]),
    "timedeltas": np.array([dt.timedelta(1), pd.Timedelta(1)], object),
    "periods": pd.Series(pd.period_range("2024Q1", periods=2)),
    "intervals": pd.Series(pd.cut([1, 5], [0, 2, 9])),
    "decimals": np.array([Decimal("1.10"), Decimal(2)]),
    "uuids": np.array([UUID(int=1), UUID(int=2)]),
    "tuples": pd.Series([("a", 1), ("a", 2)]),
    "two columns": pd.DataFrame({"i": [1, 1], "day": pd.to_datetime(["2024", "2025"])}),
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_come_back_and_find_their_fits(kind, tmp_path):
    X, y, _ = data(20)
    codes = np.arange(20) % 2
    groups = getattr(KEYS[kind], "iloc", KEYS[kind])[codes]
    fits = grouped_least_squares(X, y, groups)
    fits.save(tmp_path / "fits.json")
    loaded = linregc.load(tmp_path / "fits.json")
    assert_same(loaded, fits)
    assert list(map(str, loaded.groups)) == list(map(str, fits.groups)) or kind == "two columns"
    assert list(loaded.groups) == list(fits.groups)
    assert list(loaded.to_frame().columns) == list(fits.to_frame().columns)
    expected = grouped_least_squares(X, y, codes).predict(X, codes)
    assert_array_equal(fits.predict(X, groups), expected)
    assert_array_equal(loaded.predict(X, groups), expected)


def test_keys_match_by_value_and_by_name():
    X, y, _ = data(20)
    frame = pd.DataFrame({"i": 1, "at": zoned(START + np.arange(20) % 2)})
    fits = grouped_least_squares(X, y, frame)
    other = pl.from_pandas(frame).select(
        pl.col("at").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ms"), pl.col("i") * 1.0
    )
    assert np.isfinite(fits.predict(X, frame)).all()
    assert_array_equal(fits.predict(X, other), fits.predict(X, frame))
    assert np.isnan(fits.predict(X, frame.assign(i=2))).all()
    assert np.isnan(fits.predict(X, frame.assign(i=np.nan), missing="nan")).all()
    assert fits.predict(X[:0], frame[:0]).shape == (0,)


@pytest.mark.parametrize("levels", [["at"], ["firm", "at"]])
def test_an_index_and_a_time_zone_come_back(levels, tmp_path):
    X, y, _ = data(12)
    frame = pd.DataFrame({"x": X[:, 0], "y": y, "firm": "a", "at": zoned(START + np.arange(12))})
    frame = frame.set_index(levels)[["x", "y"]]
    fits = rolling_least_squares(frame, "y", "5h", time=frame.index.get_level_values("at"))
    fits.save(tmp_path / "fits.json")
    loaded = linregc.load(tmp_path / "fits.json")
    pd.testing.assert_frame_equal(loaded.to_frame(), fits.to_frame(), check_index_type=False)
    assert (loaded.time_zone, loaded.time[0], loaded.groups) == (ZONE, START, None)
    assert_array_equal(loaded.predict(frame, 1), fits.predict(frame, 1))
    elsewhere = frame.tz_convert("Asia/Tokyo", level="at")
    assert_array_equal(fits.predict(elsewhere, 1), fits.predict(frame, 1))
    with pytest.raises(ValueError, match="another order"):
        loaded.predict(frame[::-1])


@pytest.mark.parametrize(
    "change",
    [
        {"codes": [0, 0, 0, 2]},
        {"codes": [0]},
        {"time": None},
        {"time": {"type": "str", "values": list("abcd")}},
        {"levels": [{"type": "object", "values": [["eval", "1"], 2]}]},
        {"levels": [{"type": "object", "values": [["date", "soon"], 2]}]},
        {"levels": [{"type": "int8", "values": [1, 999]}]},
        {"key_names": []},
        {"rank": [0.5] * 4},
    ],
)
def test_a_damaged_file_is_refused(change, tmp_path):
    path = tmp_path / "fits.json"
    fits = rolling_least_squares(*data(4)[:2], "1d", groups=[0, 0, 1, 1], time=START + np.arange(4))
    fits.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match="is damaged"):
        linregc.load(path)


DAYS = np.arange(4).astype("M8[D]")
BAD_DURATIONS = ["3m", "0d", "-1d", "d", "3", dt.timedelta(-1), np.timedelta64(1, "M")]


@pytest.mark.parametrize(
    ("window", "options", "message"),
    [
        ("3d", {}, "needs each row's time"),
        ("3d", {"time": [1, 2, 3, 4]}, "time holds plain numbers"),
        *((bad, {"time": DAYS}, "positive duration") for bad in BAD_DURATIONS),
        (2, {"time": ["1 May", "2 May", "3 May", "4 May"]}, "time must hold dates"),
        (2, {"time": np.column_stack([DAYS, DAYS])}, "time must be one column"),
        (2, {"time": DAYS[:3]}, "time has 3"),
        (2, {"groups": [1, 2]}, "groups has 2"),
        (2, {"time": [1, 2, None, 4]}, "time has NaN or a null at row 2"),
        (2, {"groups": ["a", None, "a", "a"]}, "groups has NaN or a null at row 1"),
    ],
)
def test_errors_name_their_cause(window, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rolling_least_squares(*data(4)[:2], window, **options)


def test_errors_in_using_the_fits_name_their_cause(tmp_path):
    X, y, _ = data(8)
    rolling, grouped = rolling_least_squares(X, y, 4), grouped_least_squares(X, y, [1] * 8)
    odd = grouped_least_squares(X, y, np.array([frozenset()] * 8))
    for call, message in [
        (lambda: rolling.predict(X, -1), "lag must be at least 0"),
        (lambda: rolling.predict(X[:3]), "rolling fit has 8"),
        (lambda: rolling.predict(X * np.nan), "NaN"),
        (lambda: grouped.predict(X, [1]), "groups has 1"),
        (lambda: grouped.predict(X, X), "as many columns"),
        (lambda: grouped.predict(X, [None] * 8), "null at row 0"),
        (lambda: grouped_least_squares(X, y, [1] * 8, covariance="hac"), "covariance must be"),
        (lambda: odd.save(tmp_path / "fits.json"), "cannot save the key"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
