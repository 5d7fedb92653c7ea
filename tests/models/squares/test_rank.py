"""Rounding may not outvote y, and every statistic describes the coefficients returned."""

import dask.array as da
import linregc
import linregc.dask
import linregc.sklearn
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from linregc import Accumulator, gradient_descent, least_squares
from problems import seeds
from reference import exact
from scipy import stats

pytestmark = [
    pytest.mark.every_isa,
    pytest.mark.filterwarnings("ignore::linregc.RankWarning"),
    pytest.mark.filterwarnings("ignore::linregc.AccuracyWarning"),
    pytest.mark.filterwarnings("ignore::linregc.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@st.composite
def nearly_dependent(draw):
    """Columns that differ by about their rounding. The differences may or may not matter to y."""
    rng = np.random.default_rng(draw(seeds))
    n = draw(st.sampled_from([40, 400, 6000]))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    epsilon = float(np.finfo(dtype).eps)
    columns, y = [], np.zeros(n)
    kinds = st.sampled_from(["plain", "units", "gap", "flat", "sentinel", "coarse copy", "flags"])
    for kind in draw(st.lists(kinds, min_size=1, max_size=3)):
        a, b = rng.standard_normal((2, n))
        offset = rng.choice([0, 1e2, 1e-3 / epsilon])
        y += a * rng.standard_normal()
        matters = rng.standard_normal() * rng.choice([0, 0.03, 1])
        if kind == "plain":
            columns += [a + offset]
        elif kind == "units":
            columns += [a + offset, 1.8 * (a + offset) + 32 * rng.integers(2)]
        elif kind == "gap":
            gap = max(epsilon * (1 + offset), 1e-13) * 10 ** rng.uniform(0, 1.5)
            columns += [a + offset, a + offset + gap * b]
            y += matters * b
        elif kind == "flat":
            columns += [a, 1.7e9 * (1 + epsilon * 10 ** rng.uniform(-0.5, 1) * b)]
            y += matters * b
        elif kind == "sentinel":
            y += matters * b
            row, value = rng.integers(n), rng.choice([9999, 99_999_999, 9_999_999_999])
            a[row] = b[row] = value
            columns += [a, b]
        elif kind == "coarse copy":
            columns += [a, 3600 * (a + 0.05 / epsilon)]
        else:
            columns += [a > 0, a <= 0]
    X = np.column_stack(columns).astype(dtype)
    y += draw(st.sampled_from([1, 1e-3])) * rng.standard_normal(n)
    w = draw(st.sampled_from([None, 0.5 + rng.random(n), np.arange(n) % 4 * 1e100]))
    return X, y, w, draw(st.booleans())


def in_chunks(X, y, w, fit_intercept):
    accumulator = Accumulator()
    for rows in np.array_split(np.arange(len(y)), 7):
        accumulator.update(X[rows], y[rows], None if w is None else w[rows])
    return accumulator.solve(fit_intercept=fit_intercept)


def fit_then_partial_fit(X, y, w, fit_intercept):
    model = linregc.sklearn.LinearRegression(fit_intercept=fit_intercept)
    cut = 3 * len(y) // 4
    model.fit(X[:cut], y[:cut], None if w is None else w[:cut])
    return model.partial_fit(X[cut:], y[cut:], None if w is None else w[cut:]).fit_


def on_dask(X, y, w, fit_intercept):
    X, y, w = (None if a is None else da.from_array(a, chunks=len(y) // 3) for a in (X, y, w))
    return linregc.dask.least_squares(X, y, sample_weight=w, fit_intercept=fit_intercept)


def with_options(function, *more):
    return lambda X, y, w, intercept: function(
        X, y, *more, sample_weight=w, fit_intercept=intercept
    )


ENTRY_POINTS = {
    "one fit": with_options(least_squares),
    "chunks": in_chunks,
    "Dask": on_dask,
    "ridge_cv": with_options(linregc.ridge_cv, [0]),
    "partial_fit": fit_then_partial_fit,
    "gradient descent": with_options(lambda *a, **o: gradient_descent(*a, max_epochs=3000, **o)),
    "groups": lambda X, y, *rest: with_options(linregc.grouped_least_squares, 0 * y)(X, y, *rest),
    "windows": lambda X, y, *rest: with_options(linregc.rolling_least_squares, len(y))(X, y, *rest),
}

SOLVERS = [name for name in ENTRY_POINTS if name != "gradient descent"]


@pytest.mark.parametrize("entry", ENTRY_POINTS)
@given(nearly_dependent())
def test_no_model_fits_worse_than_the_exact_one_by_more_than_chance(entry, problem):
    X, y, w, intercept = problem
    fit = ENTRY_POINTS[entry](*problem)
    many = isinstance(fit, linregc.ManyFits)
    coef, level = (fit.coef[-1], fit.intercept[-1]) if many else (fit.coef, fit.intercept)
    best = exact.least_squares(X, y, w, 0, intercept)
    rss = float(best.rss_of(coef, level) / best.weight)
    least = float(best.rss / best.weight)
    # The promise stops at float64's rounding of a prediction, and at 3e-14 of the columns' norms.
    sizes = np.sqrt(np.average(X.astype(float) ** 2, axis=0, weights=w))
    norms = np.sqrt((best.gram.diagonal() / best.weight).astype(float))
    blur, blur_of_exact = np.abs([coef, best.coef.astype(float)]) @ (2**-52 * sizes + 3e-14 * norms)

    if many:  # they give only R², whose centring has a test of its own
        centres = [np.average(y, weights=w), *[0] * (not intercept)]
        reported = [(1 - fit.r2[-1]) * np.average((y - c) ** 2, weights=w) for c in centres]
    else:
        reported = [fit.in_sample_error]
    assert np.abs(np.sqrt(reported) - rss**0.5).min() <= 1e-6 * rss**0.5 + blur
    if w is None and not many:
        assert abs(reported[0] ** 0.5 - fit.error(X, y) ** 0.5) <= 1e-6 * rss**0.5 + 2 * blur

    freedom = best.rows - best.rank - intercept
    dropped = max(1, X.shape[1] // 2)
    chance = dropped * stats.f.isf(1e-8, dropped, freedom) / freedom
    at_minimum = rss**0.5 <= (least * (1 + chance)) ** 0.5 + blur_of_exact
    assert at_minimum or getattr(fit, "stop_reason", None) == "max_epochs"


def test_float32_start_and_end_times_keep_their_difference(rng):
    start, length = 1.7e9 + rng.uniform(0, 30 * 86400, 4000), rng.exponential(300, 4000)
    X, y = np.c_[start, start + length].astype("f4"), 0.01 * length + 0.1 * rng.normal(size=4000)
    assert least_squares(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.96


@pytest.mark.parametrize("entry", SOLVERS)
def test_rounded_copies_stay_dependent_beside_a_column_that_is_kept(rng, entry):
    start, length = 1.7e9 + rng.uniform(0, 30 * 86400, 4000), rng.exponential(300, 4000)
    celsius = rng.normal(15, 8, 4000)
    X = np.c_[celsius, start, 1.8 * celsius + 32, start + length].astype("f4")
    fit = ENTRY_POINTS[entry](X, 0.01 * length + celsius + rng.normal(size=4000), None, True)
    assert np.ravel(fit.rank)[-1] == 3
    assert np.isnan(np.atleast_2d(fit.stderr)[-1]).tolist() == [True, False, True, False]
    assert np.atleast_2d(fit.coef)[-1] == pytest.approx([0.236, -0.01, 0.425, 0.01], rel=0.05)


def test_a_column_that_one_of_many_targets_needs_is_kept_for_all(rng):
    start, length = 1.7e9 + rng.uniform(0, 30 * 86400, 500), rng.exponential(300, 500)
    X, Y = np.c_[start, start + length].astype("f4"), rng.normal(size=(500, 300))
    assert least_squares(X, Y).rank == 1
    Y[:, 200] += 0.01 * length
    fit = least_squares(X, Y)
    assert fit.rank == 2
    for t in (0, 200):
        assert exact.least_squares(X, Y[:, t]).miss(fit.coef[t]) <= 1e-13


@pytest.mark.parametrize("fit", [least_squares, gradient_descent])
def test_ten_minutes_of_float32_times_are_not_constant(rng, fit):
    X = np.c_[1.7e9 + rng.uniform(0, 600, 2000), rng.normal(size=2000)].astype("f4")
    y = 0.01 * (X[:, 0].astype(float) - 1.7e9) + X[:, 1] + 0.1 * rng.normal(size=2000)
    assert fit(X, y).coef[0] == pytest.approx(0.01, rel=0.01)


def test_one_float32_row_does_not_erase_an_accumulated_column(rng):
    t = 1.7e9 + rng.uniform(0, 300, 1000)
    for y in (t - 1.7e9, rng.normal(size=1000)):
        fit = Accumulator().update(t, y).update(np.float32([1.7e9 + 128]), [128.0]).solve()
        expected = exact.least_squares(np.append(t, 1.7e9 + 128), np.append(y, 128))
        assert expected.miss(fit.coef) <= 1e-13


def test_a_coarse_target_excuses_no_misfit_and_hides_no_effect(rng):
    start = 1.7e9 + rng.uniform(0, 1e6, 1000)
    X = np.c_[start, start + rng.uniform(0, 300, 1000)].astype("f4")
    assert least_squares(X, X[:, 1]).coef == pytest.approx([0, 1])
    t = np.arange(1000.0)
    y = (1.7e9 + 0.3 * t + 60 * rng.normal(size=1000)).astype("f4")
    expected = stats.linregress(t, y.astype(float)).pvalue
    assert least_squares(t, y).p_values[0] == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_sentinel_in_a_float32_target_hides_no_column(rng):
    X = rng.normal(50, 10, (2000, 2))
    y = X @ [2, -1] + rng.normal(size=2000)
    X[7], y[7] = 9_999_999_999, 9_999_999_999
    assert least_squares(X.astype("f4"), y.astype("f4")).coef == pytest.approx([2, -1], rel=0.01)


@pytest.mark.parametrize("d", [127, 128, 600])
def test_wide_ridge_solves_the_stored_numbers(rng, d):
    peaks = np.exp(-((np.linspace(0, 1, d) - np.linspace(0, 1, 30)[:, None]) ** 2) / 0.02)
    amounts = rng.random((60, 30))
    X, y = (1000 + amounts @ peaks).astype("f4"), amounts[:, 3]
    C = X.astype(float) - X.astype(float).mean(0)
    right = C.T @ np.linalg.solve(C @ C.T + 1e-3 * np.eye(60), y - y.mean())
    assert np.linalg.norm(least_squares(X, y, alpha=1e-3).coef - right) < 1e-8 * np.linalg.norm(
        right
    )


def test_ridge_tells_float64_columns_apart_by_their_last_digit(rng):
    celsius, y = 1e8 * rng.normal(size=50), rng.normal(size=50)
    X = np.c_[celsius, 1.8 * celsius + 32]
    assert exact.least_squares(X, y, None, 1).miss(least_squares(X, y, alpha=1).coef) <= 1e-12


def test_wide_data_keeps_a_faint_direction_only_if_y_follows_it(rng):
    strong, faint = rng.normal(size=(2, 80))
    X = 1000 + np.outer(strong, rng.normal(size=700)) + 4e-5 * np.outer(faint, rng.normal(size=700))
    X, noise = X.astype("f4"), 0.1 * rng.normal(size=80)
    assert least_squares(X[:60], (strong + noise)[:60]).rank == 1
    y = faint + noise
    assert least_squares(X[:60], y[:60]).score(X[60:], y[60:]) > 0.5


def test_partial_fit_after_fit_keeps_every_column(rng):
    X = rng.normal(50, 10, (20000, 3))
    X[-5, :2] = 9_999_999_999
    y = X @ [1, 2, 3] + rng.normal(size=20000)
    fit = fit_then_partial_fit(X, y, None, True)
    assert fit.coef == pytest.approx(exact.least_squares(X, y).coef.astype(float), rel=1e-6)


@pytest.mark.parametrize("gap", [1, 1e-2, 1e-3, 1e-5])
def test_partial_fit_after_fit_keeps_the_one_pass_promise(rng, gap):
    X = rng.normal(size=(6000, 20))
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    y = X.sum(axis=1) + rng.normal(size=6000)
    assert exact.least_squares(X, y).miss(fit_then_partial_fit(X, y, None, True).coef) <= 1e-13


def test_statistics_describe_the_returned_coefficients(rng):
    seconds = rng.uniform(0, 3600, 5000)
    X = np.c_[seconds / 3600, 1.7e9 + seconds].astype("f4")
    y = seconds / 360 + 0.01 * rng.normal(size=5000)
    fit = least_squares(X, y)
    low, high = fit.predict_interval(X).T
    assert fit.in_sample_error == pytest.approx(fit.error(X, y), rel=1e-6)
    assert np.mean((low < y) & (y < high)) > 0.93


@pytest.mark.parametrize("seed", range(10))
def test_least_norm_does_not_spoil_the_fit(seed):
    rng = np.random.default_rng(seed)
    t, z = 1.7e9 + np.sort(rng.uniform(0, 60, 4200)), rng.normal(size=4200)
    X, y = np.c_[t, 1000 * t, z, np.ones(4200)], (t - 1.7e9) / 6 + z + rng.normal(size=4200)
    assert least_squares(X, y, fit_intercept=False).error(X, y) < 1.2


@pytest.mark.parametrize("entry", SOLVERS)
@pytest.mark.parametrize("n", [12, 6000])
@pytest.mark.parametrize("constant", ["ones", "dummies", "shares", "none"])
def test_r2_is_centred_just_when_x_holds_its_own_constant(rng, entry, n, constant):
    x, share = rng.normal(size=n), rng.random(n)
    own = {
        "ones": [np.full(n, 0.3)],
        "dummies": list(np.eye(3)[np.arange(n) % 3].T),
        "shares": [share, 1 - share],
        "none": [1 + 1e-4 * share],
    }[constant]
    X, y = np.column_stack([x, *own]), 100 + x + rng.normal(size=n)
    best = exact.least_squares(X, y, None, 0, False)
    total = y @ y if constant == "none" else n * y.var()
    r2 = np.ravel(ENTRY_POINTS[entry](X, y, None, False).r2)[-1]
    assert r2 == pytest.approx(1 - float(best.rss) / total, abs=1e-11)


@pytest.mark.parametrize("fit", [least_squares, gradient_descent])
@pytest.mark.parametrize("d", [2, 200])
def test_a_coefficient_too_small_for_float64_is_an_error(rng, fit, d):
    with pytest.raises(ValueError, match="too small for float64"):
        fit(rng.normal(size=(20, d)) * 1e300, rng.normal(size=20) * 1e-300)


def test_ridge_cv_survives_a_target_of_zeros(rng):
    X = rng.normal(size=(60, 3))
    y, alphas = X @ [1, 2, 3] + rng.normal(size=60), [1e4, 1, 0.01]
    found = linregc.ridge_cv(X, np.c_[y, 0 * y], alphas).cv_error
    assert 2 * found == pytest.approx(linregc.ridge_cv(X, y, alphas).cv_error)
