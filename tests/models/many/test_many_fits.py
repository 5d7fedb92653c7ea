import warnings
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import public_data
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hard_inputs import ROLLING, WINDOW, baseline
from hypothesis import given
from hypothesis import strategies as st
from linregc import RankWarning, grouped_least_squares, least_squares, rolling_least_squares
from problems import regressions, seeds
from reference import exact
from statsmodels.regression.rolling import RollingOLS

pytestmark = pytest.mark.every_isa
quiet = pytest.mark.filterwarnings("ignore::linregc.RankWarning")


def assert_is_least_squares(fits, i, X, y, w, fewest, **options):
    """Fit i must be that of least_squares on the usable ones among these rows."""
    usable = ~np.isnan(X).any(axis=1) & (True if w is None else w > 0)
    assert fits.n_samples[i] == usable.sum()
    if usable.sum() < fewest:
        assert np.isnan([*fits.coef[i], fits.intercept[i], fits.r2[i]]).all()
        return
    X, y, w = X[usable], y[usable], None if w is None else w[usable]
    fit = least_squares(X, y, sample_weight=w, **options)
    solution = exact.least_squares(X, y, w, **options)
    assert fits.rank[i] == fit.rank <= solution.rank
    if fit.rank == solution.rank or options["alpha"]:
        assert solution.miss(fits.coef[i]) <= 1e-13
    else:  # only rounding tells some columns apart, and test_rank.py judges what is made of that
        assert not solution.is_clearly_full_rank(float(np.finfo(X.dtype).eps))
        np.testing.assert_allclose(fits.coef[i], fit.coef, rtol=1e-9)
    assert fits.intercept[i] == pytest.approx(
        fit.intercept, abs=1e-9 * (np.abs(X * fit.coef).max() + np.abs(y).max())
    )
    assert fits.r2[i] == pytest.approx(fit.r2, abs=1e-9)
    if fit.r2 < 1 - 1e-15:
        np.testing.assert_allclose(
            [*fits.stderr[i], fits.intercept_stderr[i]],
            [*fit.stderr, fit.intercept_stderr],
            rtol=1e-7,
        )


def with_gaps(problem, rng):
    X = problem.X.copy(order="K")
    X[rng.random(len(X)) < rng.choice([0, 0.02, 0.4]), 0] = np.nan
    return X, problem.y, problem.w


problems = regressions(conditions=(1, 300, 1e5, 1e7, 1e10), rows=(61, 300, 2600))
alphas = st.sampled_from([0, 0, 1.0])


@quiet
@given(problems, seeds, st.sampled_from([1, 3, 25]), st.sampled_from([1, 10**15]), alphas)
def test_each_group_agrees_with_least_squares(problem, seed, count, spacing, alpha):
    rng = np.random.default_rng(seed)
    X, y, w = with_gaps(problem, rng)
    keys = (rng.integers(count, size=len(y)) - 2) * spacing
    keys = np.sort(keys) if seed % 3 == 0 else keys
    options = {"alpha": alpha, "fit_intercept": problem.fit_intercept}
    fits = grouped_least_squares(X, y, keys, missing="drop", sample_weight=w, **options)
    np.testing.assert_array_equal(fits.groups, np.unique(keys))
    for i, key in enumerate(fits.groups):
        rows = keys == key
        assert_is_least_squares(
            fits,
            i,
            X[rows],
            y[rows],
            w if w is None else w[rows],
            X.shape[1] + problem.fit_intercept,
            **options,
        )


@quiet
@given(problems, seeds, st.sampled_from([1, 7, 40, 129, 400, 10**6, None]), alphas)
def test_each_window_agrees_with_least_squares(problem, seed, window, alpha):
    rng = np.random.default_rng(seed)
    X, y, w = with_gaps(problem, rng)
    options = {"alpha": alpha, "fit_intercept": problem.fit_intercept}
    fewest = min(window or 5, 5)
    fits = rolling_least_squares(
        X, y, window, min_rows=fewest, missing="drop", sample_weight=w, **options
    )
    usable = pd.Series(~np.isnan(X).any(axis=1) & (True if w is None else w > 0))
    np.testing.assert_array_equal(
        fits.n_samples, usable.rolling(window or len(y), min_periods=0).sum()
    )
    for end in [0, len(y) - 1, *rng.integers(len(y), size=8)]:
        rows = slice(max(0, end + 1 - (window or len(y))), end + 1)
        assert_is_least_squares(
            fits, end, X[rows], y[rows], w if w is None else w[rows], fewest, **options
        )


@pytest.mark.parametrize("name", ROLLING)
def test_every_window_of_a_hard_series_is_exact(name):
    X, y, _ = ROLLING[name]()
    fits = rolling_least_squares(X, y, WINDOW)
    assert np.isnan(fits.coef[: WINDOW - 1]).all()
    for end in range(WINDOW, len(y) + 1):
        solution = exact.least_squares(X[end - WINDOW : end], y[end - WINDOW : end])
        assert solution.miss(fits.coef[end - 1]) <= 1e-13
        assert fits.intercept[end - 1] == pytest.approx(float(solution.intercept), rel=1e-13)


@pytest.mark.parametrize("spike", [1e8, 1e300, 1e-300])
@pytest.mark.parametrize("window", [30, 200])
def test_an_outlier_leaves_no_trace(spike, window):
    X, y = (np.concatenate([a] * 4) for a in baseline()[:2])
    clean = rolling_least_squares(X, y, window)
    X[window, 0] = spike
    fits = rolling_least_squares(X, y, window)
    np.testing.assert_array_equal(fits.coef[2 * window :], clean.coef[2 * window :])
    assert (
        exact.least_squares(X[5 : window + 5], y[5 : window + 5]).miss(fits.coef[window + 4])
        <= 1e-13
    )


def test_troubled_groups_get_their_results_under_one_warning():
    X, y, _ = baseline()
    keys = np.array(["good"] * 100 + ["empty"] * 10 + ["single"] + ["constant"] * 89)
    X[100:110], X[111:, 1] = np.nan, 0.1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fits = grouped_least_squares(X, y, keys, missing="drop")
    assert [w.category for w in caught] == [RankWarning]
    assert "1 had dependent columns" in str(caught[0].message)
    assert "2 had fewer than 3" in str(caught[0].message)
    assert fits.groups.tolist() == ["constant", "empty", "good", "single"]
    assert (list(fits.n_samples), list(fits.rank)) == ([89, 0, 100, 1], [1, 0, 2, 0])
    assert np.isnan(fits.coef[[1, 3]]).all()
    np.testing.assert_allclose(fits.coef[0], [*least_squares(X[111:, 0], y[111:]).coef, 0], 1e-15)
    np.testing.assert_allclose(fits.coef[2], least_squares(X[:100], y[:100]).coef, 1e-15)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_a_group_beyond_the_range_of_float64_is_nan_and_spoils_no_other(scale):
    X, y, _ = baseline()
    keys = np.arange(200) // 150
    X[:150], y[:150] = X[:150] * scale, y[:150] / scale
    with pytest.warns(RankWarning, match="1 had coefficients beyond the range of float64"):
        fits = grouped_least_squares(X, y, keys)
    assert np.isnan(fits.coef[0]).all()
    assert exact.least_squares(X[150:], y[150:]).miss(fits.coef[1]) <= 1e-13


@pytest.mark.parametrize("sentinel", [1e10, 1e15])
def test_groups_and_windows_keep_their_standard_errors_beside_a_sentinel(sentinel):
    X, y, _ = baseline()
    X[5, 0], y[5] = sentinel, 2 * sentinel
    expected = exact.least_squares(X, y).stderr()[:-1]
    for fits in (grouped_least_squares(X, y, np.zeros(200)), rolling_least_squares(X, y, 200)):
        np.testing.assert_allclose(fits.stderr[-1], expected, rtol=1e-8)


@pytest.mark.parametrize("gaps", ["missing", "weights"])
def test_a_gap_does_not_blank_every_window(gaps):
    x = np.arange(60.0)
    options = {"missing": "drop"} if gaps == "missing" else {"sample_weight": x % 10}
    fits = rolling_least_squares(x, np.where(x % 10 == 0, np.nan, 2 * x), 20, **options)
    assert np.isnan(fits.coef[:19]).all()
    assert fits.coef[19:, 0] == pytest.approx(2)


@quiet
@pytest.mark.parametrize("constant_column", [False, True])
def test_exact_groups_make_no_zero_significant(constant_column):
    X = np.random.default_rng(0).normal(size=(3000, 4))
    X[:, 3] *= not constant_column
    fits = grouped_least_squares(X, 0.1 * X[:, 0] + 0.7 * X[:, 1] + 3, np.arange(3000) // 30)
    assert (np.abs(fits.coef[:, 2]) < 2 * fits.stderr[:, 2]).all()
    assert (fits.stderr[:, :3] < 1e-13).all()


def test_an_infinity_is_not_dropped():
    X, y, _ = baseline()
    X[3, 0], X[9, 1] = np.nan, np.inf
    with pytest.raises(ValueError, match="inf at row 9, column 1"):
        rolling_least_squares(X, y, 20, missing="drop")


@pytest.mark.parametrize(
    "keys",
    [
        [2.5, -1.0],
        [True, False],
        np.array([2**63 + 1, 2**63], "u8"),
        np.array(["2021", "2020"], "M8[D]"),
        pd.Series([("b", 1), ("a", 2)]),
        pd.Series(["y", "x"], dtype="category"),
    ],
)
def test_keys_may_be_of_any_sortable_kind(keys):
    X, y, _ = baseline()
    column = pd.concat([keys] * 100) if isinstance(keys, pd.Series) else np.tile(keys, 100)
    fits = grouped_least_squares(X, np.column_stack([y, -y]), column)
    assert list(fits.groups) == list(keys)[::-1]
    np.testing.assert_allclose(fits.coef[0, 1], least_squares(X[1::2], -y[1::2]).coef, 1e-15)
    assert list(fits.to_frame()["coef_x0_1"]) == list(fits.coef[:, 1, 0])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_come_back_in_kind_and_null_keys_can_be_dropped(make):
    X, y, _ = baseline()
    features, data = make({"r2": X[:, 0]}), make({"y": y, "key": [None, *["b", "a"] * 99, "a"]})
    with pytest.raises(ValueError, match="groups has NaN or a null at row 0"):
        grouped_least_squares(features, data["y"], data["key"])
    fits = grouped_least_squares(features, data["y"], data["key"], missing="drop")
    assert list(fits.n_samples) == [100, 99]
    for result in (fits, rolling_least_squares(features, data["y"], 9)):
        assert type(result.to_frame()) is type(features)
        np.testing.assert_array_equal(result.to_frame()["coef_r2"], result.coef[:, 0])


@pytest.mark.parametrize(
    ("window", "options", "message"),
    [
        (0, {}, "window"),
        (2.5, {}, "window"),
        (5, {"min_rows": 6}, "min_rows"),
        (5, {"min_rows": 0}, "min_rows"),
        (5, {"missing": "skip"}, "missing"),
    ],
)
def test_bad_options_are_named(window, options, message):
    with pytest.raises((ValueError, TypeError), match=f"{message} must be"):
        rolling_least_squares(*baseline()[:2], window, **options)


def test_diamonds_by_clarity_agree_with_statsmodels():
    data = pd.read_csv(public_data.path("real/diamonds.csv"))
    names = ["carat", "depth", "table", "x", "y", "z"]
    frame = (
        grouped_least_squares(data[names], data.price, data.clarity).to_frame().set_index("clarity")
    )
    for clarity, rows in data.groupby("clarity"):
        theirs = sm.OLS(rows.price, sm.add_constant(rows[names], prepend=False)).fit()
        expected = [*theirs.params, *theirs.bse, theirs.rsquared, len(rows), 6]
        np.testing.assert_allclose(frame.loc[clarity], expected, rtol=1e-8)


def test_a_rolling_week_of_bike_hire_agrees_with_statsmodels():
    data = pd.read_csv(public_data.path("real/bike_hour.csv"), index_col="instant")
    X = data[["temp", "hum", "windspeed", "holiday"]]
    with pytest.warns(RankWarning):
        frame = rolling_least_squares(X, data.cnt, 168).to_frame()
    full = frame["rank"] == 4
    assert full.equals(X.holiday.rolling(168).sum() > 0)
    with warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # it takes roots of negative numbers where the rank is not full
        theirs = RollingOLS(data.cnt, sm.add_constant(X, prepend=False), 168).fit(reset=1)
        expected = pd.concat([theirs.params, theirs.bse, theirs.rsquared], axis=1)
    np.testing.assert_allclose(frame[full].iloc[:, :11], expected[full], rtol=1e-7)


@quiet
@pytest.mark.parametrize(
    ("n", "d", "window"), [(30_000, 3, None), (30_000, 3, 9_000), (700, 70, 400), (900, 60, 500)]
)
def test_windows_that_the_lanes_cannot_take_agree_with_lstsq(n, d, window):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    X[:, 0] = X[:, 0] > 0
    X[:, 1] = 1 - X[:, 0]
    y[:: window or n] = 1e4
    X[rng.integers(1, n, 9)] = np.nan
    fits = rolling_least_squares(X, y, window, min_rows=d + 1, missing="drop", threads=3)
    for end in [*rng.integers(200, n, size=20), n - 1]:
        rows = np.arange(max(0, end + 1 - (window or n)), end + 1)
        rows = rows[~np.isnan(X[rows, 0])]
        expected = np.linalg.lstsq(X[rows] - X[rows].mean(axis=0), y[rows], rcond=1e-9)[0]
        np.testing.assert_allclose(fits.coef[end], expected, atol=1e-10)
        assert (fits.n_samples[end], fits.rank[end]) == (len(rows), d - 1)


@quiet
@pytest.mark.parametrize(
    ("rows", "d", "targets", "options"),
    [
        (15, 2000, 1, {"alpha": 1.0}),
        (15, 200, 2, {}),
        (150, 60, 2, {}),
        (420, 66, 1, {}),
        (1450, 129, 1, {}),
        (150, 4, 90, {}),
        (37, 3, 90, {"alpha": 1.0}),
        (37, 3, 90, {"fit_intercept": False}),
    ],
)
def test_many_columns_or_targets_agree_with_single_fits(rows, d, targets, options):
    rng = np.random.default_rng(0)
    n = rows + min(rows, 40)
    X, y, w = rng.normal(1, size=(n, d)), rng.normal(size=(n, targets)), rng.uniform(1, 2, n)
    y[3, -1], w[5] = np.nan, 0
    given = {"missing": "drop", **options}
    shared = {"sample_weight": w, "min_rows": rows - 2, **given}
    windows = rolling_least_squares(X, y, rows, threads=3, **shared)
    groups = grouped_least_squares(X, y, np.arange(n) // rows, **shared)
    alone = rolling_least_squares(X, y, rows, threads=1, **shared)
    np.testing.assert_array_equal(windows.coef, alone.coef)
    assert np.isnan(windows.coef[: rows - 1]).all()
    starts = range(0, n - rows + 1, 5)
    for fits, i, start in [(groups, 0, 0), *((windows, s + rows - 1, s) for s in starts)]:
        part = slice(start, start + rows)
        fit = least_squares(X[part], y[part], sample_weight=w[part], **given)
        assert (fits.n_samples[i], fits.rank[i]) == (fit.n_samples, fit.rank)
        for name in ("coef", "intercept"):
            np.testing.assert_allclose(getattr(fits, name)[i], getattr(fit, name), 0, 1e-12)
        np.testing.assert_allclose(fits.stderr[i], fit.stderr, 1e-8)
        assert fits.r2[i].mean() == pytest.approx(fit.r2, abs=1e-12)


def test_a_group_may_start_with_many_missing_rows():
    X, y, _ = baseline()
    X += 1e9
    X[:130, 0] = np.nan
    fits = grouped_least_squares(X, y, np.zeros(200), missing="drop")
    assert exact.least_squares(X[130:], y[130:]).miss(fits.coef[0]) <= 1e-13


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_keys_of_several_columns_keep_their_types(make):
    x, ids = np.arange(7.0), [2**60, 2**60 + 1] * 3
    keys = make({"id": [*ids, 0], "size": [0.5] * 7, "shop": ["a"] * 6 + [None]})
    data = make({"x": x}), x * [1, 2, 1, 2, 1, 2, 9], keys
    table = pa.table(grouped_least_squares(*data, missing="drop").to_frame()).to_pydict()
    assert (table["id"], table["shop"], table["coef_x"]) == (ids[:2], ["a", "a"], [1, 2])
    with pytest.raises(ValueError, match="null at row 6"):
        grouped_least_squares(*data)


@pytest.mark.parametrize("make", [pd.array, pa.array, lambda ids: pl.Series(ids, dtype=pl.Int128)])
def test_large_keys_beside_nulls_stay_apart(make):
    ids = [2**60, 2**60 + 1]
    fits = grouped_least_squares(range(5), range(5), make([*ids, *ids, None]), missing="drop")
    assert fits.groups.tolist() == ids


@pytest.mark.parametrize("make", [pd.Series, pl.Series, pa.array])
def test_keys_keep_their_time_zone(make):
    days = [datetime(2024, 1, day, tzinfo=ZoneInfo("Europe/Paris")) for day in (1, 2)]
    frame = grouped_least_squares(range(4), range(4), make(days * 2)).to_frame()
    assert [day.isoformat() for day in frame["group"]] == [day.isoformat() for day in days]


def test_keys_that_start_in_order_and_then_repeat_make_one_group_each():
    rng = np.random.default_rng(0)
    keys = np.tile(np.arange(10_000) // 2_500, 2)
    x, y = rng.normal(size=(2, len(keys)))
    fits = grouped_least_squares(x, y, keys)
    slopes = [np.polyfit(x[keys == key], y[keys == key], 1)[0] for key in range(4)]
    assert fits.coef.ravel() == pytest.approx(slopes, rel=1e-10)
