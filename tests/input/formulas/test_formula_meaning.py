"""A term means one thing: at the fit and afterwards, with nulls, and in every kind of frame."""

import pickle
import time

import dask.dataframe as dd
import formulaic
import linregc
import linregc.dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from linregc import least_squares
from numpy.testing import assert_allclose, assert_array_equal

KINDS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def d(rng):
    return pd.DataFrame(rng.normal(size=(40, 3)), columns=["x", "z", "y"])


def assert_term_is(term, frame, values, kind=pd.DataFrame, **options):
    """Fit y = 1 + 2 * values, which only the right term does exactly."""
    y = 1 + 2 * np.asarray(values, float)
    fit = least_squares(f"y ~ {term}", kind(frame.assign(y=np.nan_to_num(y))), **options)
    assert fit.n_samples == np.isfinite(y).sum()
    assert_allclose([fit.intercept, *fit.coef], [1, 2], rtol=1e-10)
    alone = [fit.predict(kind(frame[row : row + 1]), missing="nan")[0] for row in (0, 1, 17)]
    assert_allclose(alone, y[[0, 1, 17]], rtol=1e-10)
    return fit


@pytest.mark.parametrize(
    ("summary", "value"),
    [
        ("x.min()", np.min),
        ("max(x)", np.max),
        ("np.mean(x)", np.mean),
        ("median(x)", np.median),
        ("x.std()", lambda x: np.std(x, ddof=1)),
        ("np.std(x)", np.std),
        ("x.sum()", np.sum),
        ("x.quantile(0.3)", lambda x: np.quantile(x, 0.3)),
        ("(x > 0).mean()", lambda x: np.mean(x > 0)),
    ],
)
def test_a_summary_of_a_column_is_learnt_once(d, summary, value, tmp_path):
    fit = assert_term_is(f"I(x - {summary})", d, d.x - value(d.x.to_numpy()))
    fit.save(tmp_path / "fit.json")
    assert_array_equal(linregc.load(tmp_path / "fit.json").predict(d[:2]), fit.predict(d)[:2])


def test_a_summary_is_of_the_rows_used(d):
    d.loc[:9, "z"] = np.nan
    d["y"] = d.x - d.x[10:].mean()
    assert abs(least_squares("y ~ I(x - x.mean()) + z", d, missing="drop").intercept) < 1e-15


def test_chunks_refuse_a_summary_but_take_a_spline_with_its_knots(d):
    with pytest.raises(ValueError, match="all the rows"):
        linregc.Accumulator().update("y ~ I(x - x.min())", d)
    formula = "y ~ cr(x, knots=[0], lower_bound=-1, upper_bound=1)"
    fit = linregc.Accumulator().update(formula, d[:20]).update(formula, d[20:]).solve()
    assert_allclose(fit.coef, least_squares(formula, d).coef)


@pytest.mark.parametrize(
    "term", ["x.shift(1)", "x.diff()", "x.cumsum()", "np.cumsum(x)", "x.rolling(2).mean()"]
)
def test_a_term_that_depends_on_the_rows_order_is_refused(d, term):
    with pytest.raises(ValueError, match="other rows and their order"):
        least_squares(f"y ~ {term}", d, missing="drop")


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.min(),
        lambda x: x.shift(1),
        lambda x: x.cummax(),
        lambda x: x.clip(upper=x.quantile(0.99)),
        lambda x: x > x.median(),
        lambda x: pd.qcut(x, 3),
        lambda x: np.arange(len(x)),
        lambda x: np.sort(x),
        np.gradient,
    ],
)
def test_the_callers_function_is_refused_if_it_reads_other_rows(d, function):
    with pytest.raises(ValueError, match="depends on the other rows"):
        least_squares("y ~ function(x)", d.sort_values("x"), missing="drop")


def test_the_callers_function_comes_before_a_newly_listed_one(d):
    def mean(a, b=1):
        return (a + b) / 2

    d["y"] = d.x + 1
    assert_allclose(least_squares("y ~ mean(x)", d).coef, 2)


def test_the_callers_constant_is_kept_as_it_was(d, tmp_path):
    knots = [-0.5, 0.5]
    fit = least_squares("y ~ bs(x, knots=knots) + I(z - knots[0])", d)
    before = fit.predict(d)
    knots[0] = 0
    fit.save(tmp_path / "fit.json")
    assert_array_equal(linregc.load(tmp_path / "fit.json").predict(d), before)


def test_the_callers_code_gets_the_types_of_the_fit(d):
    d = d.assign(k=np.arange(40) % 3, t=pd.date_range("2024", periods=40, unit="us"))
    fit = least_squares("y ~ t.astype(int) + I(k.astype(str) == '1')", d)
    retyped = d.assign(k=d.k.astype(float), t=d.t.dt.as_unit("ns"))
    assert_array_equal(fit.predict(retyped), fit.predict(d))
    assert least_squares("y ~ poly(x, 2)[:, 0]", d).predict(d[:0]).shape == (0,)


def test_chunks_must_agree_on_the_callers_constants(d):
    accumulator = linregc.Accumulator()
    shift = 1
    accumulator.update("y ~ I(x - shift)", d)
    shift = 2  # noqa: F841
    with pytest.raises(ValueError, match="other constants"):
        accumulator.update("y ~ I(x - shift)", d)


def test_a_column_named_1_is_not_the_intercept(rng):
    X = rng.normal(size=(40, 3))
    assert_allclose(least_squares("y ~ .", pd.DataFrame(X).assign(y=X @ [1, 2, 3])).coef, [1, 2, 3])


@pytest.mark.parametrize("name", ["net sales", "0", ".", "a)b", "it's", "class", "x~|", "\u00b5"])
def test_any_name_can_be_quoted(d, name):
    named = d.rename(columns={"x": f"{name} tax", "z": name})
    fit = least_squares(f"y ~ `{name}` + I(`{name} tax` / `{name}`)", named)
    assert_array_equal(fit.coef, least_squares("y ~ z + I(x / z)", d).coef)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dtype", "origin"), [("Int64", 17 * 10**17), ("UInt64", 17 * 10**18)])
def test_a_null_does_not_round_the_other_integers(rng, kind, dtype, origin):
    start, gap = [origin + i * 10**9 for i in range(40)], rng.integers(1, 100, 40).tolist()
    end = [None, *map(int.__add__, start[1:], gap[1:])]
    frame = pd.DataFrame({"start": pd.array(start, dtype), "end": pd.array(end, dtype)})
    values = np.r_[np.nan, gap[1:]]
    assert_term_is("I((end - start) * 10 // 10)", frame, values, kind, missing="drop")
    assert_term_is("I(end % 1000)", frame, values, kind, missing="drop")
    assert_term_is("end.sub(start)", frame, values, kind, missing="drop")


@pytest.mark.parametrize("kind", KINDS)
def test_times_are_on_the_clock_of_their_zone(kind, tmp_path):
    t = pd.date_range("2024-03-09", periods=72, freq="h", tz="America/New_York")
    frame = pd.DataFrame({"t": t})
    assert_term_is("t.dt.hour", frame, t.hour, kind).save(tmp_path / "fit.json")
    assert_term_is("I(t >= '2024-03-10')", frame, t.day >= 10, kind)
    assert_term_is("t.dt.strftime('%H').astype(int)", frame, t.hour, kind)
    assert_term_is("{(t - t.min()).dt.total_seconds() / 3600}", frame, range(72), kind)
    fit = linregc.load(tmp_path / "fit.json")
    assert_allclose(fit.predict(kind(pd.DataFrame({"t": t.tz_convert("UTC")}))), 1 + 2 * t.hour)
    with pytest.raises(ValueError, match="America/New_York in the fit"):
        fit.predict(kind(pd.DataFrame({"t": t.tz_localize(None)})))


@pytest.mark.parametrize(
    ("formula", "fix"),
    [
        ("after - before ~ k", r"I\(after - before\)"),
        ("k ~ after - before", r"I\(x - before\)"),
        ("after ~ I(k == '1')", "compares numbers with text"),
        ("after ~ max(k, 3)", "maximum"),
        ("after ~ k + k*k", r"I\(k\*\*2\)"),
        ("after ~ k + k:k", r"I\(k\*\*2\)"),
        ("after ~ I(2^k)", r"write \*\* for a power"),
    ],
)
def test_arithmetic_is_never_dropped(formula, fix):
    k = np.arange(1, 11)
    with pytest.raises(ValueError, match=fix):
        least_squares(formula, pd.DataFrame({"k": k, "before": 5 * k, "after": 7 * k}))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("x.combine_first(z)", lambda d: d.x.fillna(d.z)),
        ("np.where(x.isnull(), z, x)", lambda d: d.x.fillna(d.z)),
        ("np.fmax(x, z)", lambda d: np.fmax(d.x, d.z)),
        ("x.fillna(x.median())", lambda d: d.x.fillna(d.x.median())),
        ("I(x.notna() & (x > 0))", lambda d: d.x > 0),
        ("np.select([x.isna(), x > 0], [1, 2], 0)", lambda d: d.x.isna() + 2 * (d.x > 0)),
        ("np.nan_to_num(x)", lambda d: d.x.fillna(0)),
        ("where(x.isna(), 0, z > 0)", lambda d: d.x.notna() & (d.z > 0)),
    ],
)
def test_a_term_that_fills_nulls_keeps_their_rows(d, term, values, kind):
    d.loc[:9, "x"] = np.nan
    assert_term_is(term, d, values(d), kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["boolean", object])
def test_booleans_with_nulls(d, kind, dtype):
    d["f"] = pd.Series([True, False, None, True] * 10, dtype=dtype)
    flags = np.array([1, 0, np.nan, 1] * 10)
    assert_term_is("I(~f)", d, 1 - flags, kind, missing="drop")
    assert_term_is("I(f & (x > -9))", d, flags, kind, missing="drop")


def test_a_dropped_row_may_lie_outside_the_spline(d):
    last = d.x.idxmax()
    d.loc[last, "y"] = np.nan
    fit = least_squares("y ~ bs(x, df=4) + z", d, missing="drop")
    assert fit.score(d, missing="drop") == pytest.approx(fit.r2)
    with pytest.raises(ValueError, match=f"row {last} lies beyond its bounds"):
        fit.predict(d, missing="nan")
    d.loc[last, "z"] = np.nan
    assert np.isnan(fit.predict(d, missing="nan")).sum() == 1


@pytest.mark.parametrize("how", ["extend", "clip", "zero", "na"])
@pytest.mark.parametrize(
    "spline", ["bs(x, df=6, degree=2", "cr(x, df=5", "cr(x, df=3, constraints='center'"]
)
def test_splines_are_formulaics_beyond_their_bounds_too(d, spline, how):
    formula = f"y ~ 0 + {spline}, extrapolation='{how}')"
    y, X = formulaic.model_matrix(formula, d)
    new = pd.DataFrame({"x": np.linspace(-5, 5, 21)})
    expected = X.model_spec.get_model_matrix(new, na_action="ignore").to_numpy()
    if how == "na":
        expected = np.where(
            new.x.between(d.x.min(), d.x.max()).to_numpy()[:, None], expected, np.nan
        )
    fit = least_squares(formula, d)
    assert fit.feature_names == tuple(X.columns)
    solution = np.linalg.lstsq(X, y, rcond=None)[0][:, 0]
    assert_allclose(fit.predict(new, missing="nan"), expected @ solution, atol=1e-11)


def test_a_natural_spline_gives_a_column_to_the_intercept(d):
    fit, whole = (least_squares(f"y ~ {one} + cr(x, df=4)", d) for one in "10")
    assert fit.feature_names == whole.feature_names[1:]
    assert_allclose(fit.predict(d), whole.predict(d))
    assert least_squares("y ~ cr(x, df=4)", d, alpha=1).feature_names == fit.feature_names


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("term", ["poly(x, 5)", "scale(x)", "bs(x, df=5)", "cr(x, df=5)"])
def test_a_transform_does_not_depend_on_the_units(d, term, unit):
    fit = least_squares(f"y ~ {term}", d.assign(x=d.x * unit))
    assert_allclose(fit.coef, least_squares(f"y ~ {term}", d).coef, rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "nearest"),
    [("ns", "cr"), ("factor", "C"), ("as.factor", "C"), ("sqr", "sqrt"), ("np.lg10", "log10")],
)
def test_an_unknown_function_is_answered_with_the_nearest(d, call, nearest):
    with pytest.raises(ValueError, match=f"calls {call}, .*the nearest is {nearest}$"):
        least_squares(f"y ~ {call}(x)", d)


@pytest.mark.parametrize(
    "text", ["y ~ (x+z)**(z-z)", "y ~ (x-x)/z", "y ~ I(`` + x)", "y ~ 'x", "y ~ C(*x)"]
)
def test_a_bad_formula_is_a_value_error(d, text):
    with pytest.raises(ValueError, match="cannot read the formula"):
        least_squares(text, d)


def test_dask_computes_terms_of_text_and_of_empty_partitions(d):
    d = d.assign(g=list("ab") * 20, i=range(40))
    parts = dd.from_pandas(d, npartitions=4)
    for term in ("g.str.upper()", "g.str.title()", "poly(x, 2, raw=True)"):
        fit = least_squares(f"y ~ {term}", d[10:])
        assert_allclose(linregc.dask.predict(fit, parts).compute(), fit.predict(d))
        assert_allclose(
            linregc.dask.least_squares(f"y ~ {term}", parts[parts.i >= 10]).coef, fit.coef
        )


@pytest.mark.parametrize("kind", KINDS)
def test_the_factors_after_a_bar_are_absorbed(d, kind, tmp_path):
    d = d.assign(state=list("abcd") * 10, year=np.arange(40) // 20, firm=np.arange(40) % 5)
    d.loc[3, "state"] = None
    used = d.dropna().assign(cell=lambda f: f.state + f.year.astype(str))
    for after_bar, factors in [("firm + state", "C(firm) + state"), ("state:year", "cell")]:
        fit = least_squares(f"y ~ x | {after_bar}", data=kind(d), missing="drop")
        dummies = least_squares(f"y ~ x + {factors}", used)
        assert_allclose([fit.coef[0], fit.stderr[0]], [dummies.coef[0], dummies.stderr[0]])
        fit.save(tmp_path / "fit.json")
        loaded = linregc.load(tmp_path / "fit.json")
        assert_allclose(loaded.predict(kind(used)), dummies.predict(used))
        assert loaded.effects == fit.effects
    assert list(fit.effects["state:year"])[:2] == [("a", 0), ("a", 1)]
    with pytest.raises(ValueError, match="never saw"):
        fit.predict(used.assign(year=2))
    assert least_squares("y ~ . | firm", d[["y", "x", "firm"]]).feature_names == ("x",)
    with pytest.raises(ValueError, match="only a fit that has the option absorb"):
        linregc.lasso("y ~ x | firm", d, 0.1)
    with pytest.raises(ValueError, match="not both"):
        least_squares("y ~ x | firm", d, absorb="year")


@pytest.mark.parametrize(
    ("function", "target", "options"),
    [
        (linregc.least_squares, "y", {}),
        (linregc.ridge_cv, "y", {}),
        (linregc.lasso, "y", {"alpha": 0.01}),
        (linregc.lasso_path, "y", {}),
        (linregc.lasso_cv, "y", {}),
        (linregc.gradient_descent, "y", {}),
        (linregc.logistic, "I(y > 0)", {}),
        (linregc.perceptron, "I(x > 0)", {}),
        (linregc.pocket, "I(y > 0)", {}),
        (linregc.grouped_least_squares, "y", {"groups": np.arange(40) % 2}),
        (linregc.rolling_least_squares, "y", {"window": None}),
    ],
)
def test_data_may_stand_for_the_second_argument(d, function, target, options):
    expected = function(f"{target} ~ x", d, **options)
    assert_array_equal(function(f"{target} ~ x", data=d, **options).coef, expected.coef)
    with pytest.raises(TypeError, match="data="):
        function(f"{target} ~ x", d, data=d, **options)
    for name in options:
        with pytest.raises(TypeError, match=f"{name} is needed"):
            function(f"{target} ~ x", data=d)


WIDE = " + ".join(f"v{j}" for j in range(40))


@pytest.mark.parametrize(
    ("right_side", "limit"),
    [
        pytest.param("x + " * 30_000 + "x", "100,000", id="length"),
        pytest.param("x+" * 20_000 + "x", "10,000 variables", id="mentions"),
        pytest.param("(" * 60 + "x" + ")" * 60, "50 deep", id="brackets"),
        pytest.param("I(" + "x+" * 30_000 + "x)", "200 deep", id="operations"),
        pytest.param("I(" + "-" * 30_000 + "x)", "200 deep", id="signs"),
        pytest.param(f"({WIDE})**6", "200,000 terms", id="terms"),
        pytest.param(":".join(f"C(v{j})" for j in range(40)), "limit is 10", id="factors"),
        pytest.param(
            ":".join(f"poly({v}, 9)" for v in ["x", "z", "y", "-x", "-z", "-y"]), "100,000"
        ),
        ("bs(x, df=1000000)", "1,000 columns"),
        ("poly(x, 10000)", "1,000 columns"),
        ("bs(x, df=500)", "as many rows"),
        ("poly(v0, 2)", "3 different values"),
    ],
)
def test_a_formula_past_a_limit_is_refused(d, right_side, limit):
    d = d.assign(**{f"v{j}": np.arange(40) % 2 for j in range(40)})
    start = time.process_time()
    with pytest.raises(ValueError, match=limit):
        least_squares(f"y ~ {right_side}", d)
    assert time.process_time() - start < 30  # without the limit it would not end


def test_a_long_sum_fits_saves_and_pickles(d, tmp_path):
    fit = assert_term_is("I(" + " + ".join(["x"] * 190) + ")", d, 190 * d.x)
    fit.save(tmp_path / "fit.json")
    for again in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(again.predict(d), fit.predict(d))


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
def test_a_large_interaction_has_a_feature_for_each_occupied_cell(rng, tmp_path):
    pairs = rng.integers(5000, size=(5000, 2))
    d = pd.DataFrame(np.tile(pairs, (2, 1)), columns=["g", "h"]).astype("category")
    d["y"] = rng.random(len(d))
    fit = least_squares("y ~ 0 + g:h", d)
    means = d.groupby(["h", "g"], observed=True).y.mean()
    assert fit.feature_names == tuple(f"g[{g}]:h[{h}]" for h, g in means.index)
    assert_allclose(fit.coef, means, rtol=1e-9)
    fit.save(tmp_path / "fit.json")
    assert_array_equal(linregc.load(tmp_path / "fit.json").predict(d[:9]), fit.predict(d)[:9])
    expected = d.groupby(["g", "h"], observed=True).y.transform("mean")
    assert_allclose(least_squares("y ~ g * h", d).predict(d), expected, atol=1e-7)
    with pytest.raises(ValueError, match="too many for chunks"):
        linregc.Accumulator().update("y ~ g:h", d)
