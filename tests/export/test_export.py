"""Hostile names, large factors, large offsets, and what each target refuses."""

import math
import sqlite3
import subprocess
from contextlib import closing
from datetime import date, datetime, timedelta

import linregc
import numpy as np
import polars as pl
import pytest
from engines import ENGINES, assert_agrees, in_c, on
from linregc import export

HOSTILE = [
    "it's",
    'say "hi"',
    "back\\slash\\",
    "*/ int broken; /*",
    "-- gone",
    "'); DROP TABLE t; --",
    "new\nline",
    "why??/",
    "`tick`",
    "%s :a {0} $name $1",
    "^x.*$",
    "*",
    "größe 😀",
    "class",
    "NAN",
    "2nd",
    "_value",
    "_level",
    "row",
]
NOT_C = ("polars", "duckdb", "sqlite", "postgres")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(formula, rng, **columns):
    frame = pl.DataFrame(columns)
    frame = frame.with_columns(y=rng.normal(size=len(frame)))
    return linregc.least_squares(formula, frame, alpha=1e-3, missing="drop"), frame


@on()
@pytest.mark.parametrize("more_levels", [0, 40])
def test_names_and_levels_stay_text(engine, more_levels, rng):
    levels = ["", " ", "NaN", *HOSTILE, *map(str, range(more_levels))]
    columns = {name: rng.normal(size=500) for name in HOSTILE}
    factors = ["it's", "_level", "^x.*$"]
    columns |= dict.fromkeys(factors, rng.choice(levels, 500))
    frame = pl.DataFrame(columns, schema_overrides=dict.fromkeys(factors, pl.Categorical))
    assert_agrees(engine, linregc.least_squares(frame, rng.normal(size=500), alpha=1), frame)


@on("c")
def test_the_header_is_cpp_too_and_labels_stay_in_their_comments(engine, rng):
    frame = pl.DataFrame({name: rng.normal(size=200) for name in HOSTILE})
    frame = frame.with_columns(pl.Series("class", rng.choice(HOSTILE, 200)))
    fit = linregc.logistic(frame, rng.choice(HOSTILE[:4], 200), alpha=1)
    assert_agrees(lambda fit, frame: in_c(fit, frame, "c++"), fit, frame)


@on("c")
def test_two_headers_can_be_included_together_and_twice(engine, rng, tmp_path):
    fit, _ = fitted("y ~ shop + start.dt.month", rng, shop=["a", "b"], start=[date.today()] * 2)
    mean = linregc.least_squares("y ~ 1", pl.DataFrame({"y": [1.0, 2.0]}))
    source = export.c(fit, "one") * 2 + export.c(fit, "two") + export.c(mean, "mean")
    source += "int main(void) { mean_row row = {0}; return mean(&row) == 1.5 ? 0 : 1; }"
    command = ["cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-xc", "-", "-lm"]
    subprocess.run(command, input=source.encode(), cwd=tmp_path, check=True)
    subprocess.run(tmp_path / "a.out", check=True)


@on()
@pytest.mark.parametrize("first", [0, -0.5, 2**60, "level "])
def test_many_levels_are_found_and_others_are_null(engine, first, rng):
    levels = [first + (str(j) if isinstance(first, str) else j) for j in range(-150, 151)]
    fit, frame = fitted("y ~ C(key)", rng, key=levels[:-1])
    frame = pl.DataFrame({"key": [*levels, None]})
    assert_agrees(engine, fit, frame)


@on()
def test_a_large_interaction_has_0_in_its_empty_cells(engine, rng):
    def keys():
        return rng.permutation(np.arange(800) % 400)

    fit, frame = fitted(
        "y ~ C(a):C(b) + x:C(a):C(b)", rng, a=keys(), b=keys(), x=rng.normal(size=800)
    )
    assert fit.coef.size < 2000
    assert_agrees(engine, fit, pl.concat([frame, frame.with_columns(b=keys())]))


@on()
def test_integer_columns_are_divided_as_floats(engine):
    frame = pl.DataFrame({"a": [1, 3, 7, 49], "b": [2, 2, 4, 5], "y": [0.5, 1.5, 1.75, 9.8]})
    found = engine(linregc.least_squares("y ~ I(a / b)", frame), frame)
    assert found.ravel() == pytest.approx(frame["y"].to_list(), rel=1e-14)


@on()
def test_rounding_to_a_whole_number_goes_as_in_numpy(engine, rng):
    terms = "floor(x / 49) + floor(log10(x)) + floor(log2(x)) + np.round(x / 2) + I(x // 0.1)"
    x = [49.0, 1000, 2**29, 1e15, 1, 3, 5, 98, 0.3]
    for term in terms.split(" + "):
        assert_agrees(engine, *fitted(f"y ~ {term}", rng, x=x[:3] + x[4:] if "//" in term else x))


@on(*NOT_C)
def test_differences_of_nanosecond_counts_are_exact(engine, rng):
    start = 1_700_000_000_000_000_001 + rng.integers(0, 1000, 50)
    formula = "y ~ I(start - start.min()) + I(end - start)"
    assert_agrees(engine, *fitted(formula, rng, start=start, end=start + rng.integers(0, 99, 50)))


@on()
def test_an_infinity_may_be_clipped_but_is_null_at_the_end(engine, rng):
    x = [0.0, 1, 2, 3, 5]
    formula = "y ~ np.maximum(log(x), -3) + np.minimum(2 / x, 7) + np.minimum(x ** -1.0, 3)"
    assert_agrees(engine, *fitted(formula, rng, x=x))
    fit, _ = fitted("y ~ log(x)", rng, x=x[1:])
    found = engine(fit, pl.DataFrame({"x": [0.0, math.inf, 1]}))
    np.testing.assert_array_equal(found.ravel(), [np.nan, np.nan, fit.intercept])


@on()
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_probabilities_keep_their_digits_far_into_the_tails(engine, link, rng):
    x = rng.normal(size=500)
    frame = pl.DataFrame({"x": x, "y": x + rng.normal(size=500) > 0})
    fit = linregc.glm("y ~ x", frame, family="binomial", link=link)
    frame = pl.DataFrame({"x": [-1e9, *np.linspace(-25, 25, 101), 1e9]})
    np.testing.assert_allclose(engine(fit, frame).ravel(), fit.predict(frame), rtol=1e-12)


@on()
def test_absorbed_levels_of_separate_parts_or_with_infinite_effects(engine, rng):
    firm, worker = np.repeat(range(8), 30), np.repeat([0, 4], 120) + rng.integers(0, 4, 240)
    counts = rng.poisson(2, 240) * (firm != 1) * (worker != 6)
    frame = pl.DataFrame({"x": rng.normal(size=240), "firm": firm, "worker": worker, "y": counts})
    pairs = pl.DataFrame({"x": 1.0, "firm": np.arange(81) // 9, "worker": np.arange(81) % 9})
    formula = "y ~ x | firm + worker"
    assert_agrees(engine, linregc.least_squares(formula, frame), pairs)
    assert_agrees(engine, linregc.glm(formula, frame, family="poisson"), pairs)
    frame = frame.with_columns(y=(pl.col("y") > 1) | (pl.col("firm") == 2))
    assert_agrees(engine, linregc.logistic(formula, frame), pairs)


@on()
@pytest.mark.parametrize("start", [date(2024, 2, 27), datetime(2024, 2, 27, 12)])
def test_times_may_be_levels(engine, start, rng):
    days = [start + timedelta(days=j % 5) for j in range(30)]
    frame = pl.DataFrame({"x": rng.normal(size=30), "day": days, "y": rng.normal(size=30)})
    assert_agrees(engine, linregc.least_squares("y ~ x | day", frame), frame)


@on()
def test_a_date_and_its_midnight_are_one_level(engine, rng):
    days = [date(2024, 3, 1 + j % 5) for j in range(30)]
    dates = pl.DataFrame({"x": rng.normal(size=30), "day": days, "y": rng.normal(size=30)})
    midnights = dates.cast({"day": pl.Datetime})
    for training, new in [(dates, midnights), (midnights, dates)]:
        fit = linregc.least_squares("y ~ x | day", training)
        np.testing.assert_allclose(engine(fit, new).ravel(), fit.predict(training), rtol=1e-12)


def test_polars_takes_no_date_for_a_number(rng):
    fit, _ = fitted("y ~ x", rng, x=[1.0, 2, 4])
    with pytest.raises(pl.exceptions.PolarsError):
        ENGINES["polars"](fit, pl.DataFrame({"x": [date(2024, 1, 1)]}))


@on()
def test_the_calendar_is_right_over_four_centuries(engine, rng):
    days = [date(1700, 1, 1) + timedelta(days=int(j)) for j in rng.integers(0, 160_000, 500)]
    days += [date(y, m, 1) - timedelta(j) for y in (1900, 2000) for m in (1, 3) for j in (0, 1)]
    parts = ("year", "quarter", "month", "day", "dayofweek", "dayofyear")
    assert_agrees(engine, *fitted("y ~ " + " + ".join(f"t.dt.{p}" for p in parts), rng, t=days))


def zoned_times(zone):
    times = pl.datetime_range(date(2024, 3, 30), date(2024, 4, 2), "37m", eager=True)
    return times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


@on("polars", "duckdb", "postgres")
def test_times_are_read_on_the_clock_of_the_fit(engine, rng):
    formula = "y ~ C(t.dt.hour) + I(t > '2024-04-01')"
    fit, frame = fitted(formula, rng, t=zoned_times("Europe/Paris"))
    assert_agrees(engine, fit, frame.with_columns(t=zoned_times("America/Lima")))


@on()
def test_every_engine_compares_times_in_any_zone(engine, rng):
    assert_agrees(engine, *fitted("y ~ I(t > '2024-04-01')", rng, t=zoned_times("Europe/Paris")))


@on("polars", "duckdb", "postgres", "c")
def test_columns_of_durations(engine, rng):
    waits = [timedelta(seconds=each) for each in rng.uniform(-1e6, 1e6, 40)]
    assert_agrees(engine, *fitted("y ~ wait.dt.days + wait.dt.total_seconds()", rng, wait=waits))


@on("polars", "duckdb", "postgres")
def test_text_can_be_tidied_joined_and_compared(engine, rng):
    names = rng.choice([" Åsa\t", "åsa", "Bo\u00a0", "NaN"], (2, 60))
    formula = "y ~ a.str.strip().str.lower() + C(a.str.upper() + b) + I(a == b) + b.isna()"
    assert_agrees(engine, *fitted(formula, rng, a=[*names[0], "NaN"], b=[*names[1], None]))


@on()
def test_a_fit_without_names_reads_x0_x1_and_a_perceptron_gives_1_for_its_second_class(engine):
    fit = linregc.perceptron([[0, 1], [1, 0], [0, 2], [2, 0]], ["no", "yes", "no", "yes"])
    assert fit.input_columns == ("x0", "x1")
    found = engine(fit, pl.DataFrame({"x1": [0, 5, None], "x0": [5, 0, 1]}))
    np.testing.assert_array_equal(found.ravel(), [1, 0, np.nan])


@on()
def test_thousands_of_features_stay_within_the_parsers_limits(engine, rng):
    frame = pl.DataFrame(rng.normal(size=(20, 1200)).astype(np.float32))
    assert_agrees(engine, linregc.least_squares(frame, rng.normal(size=20), alpha=1), frame)


def test_sqlite_reports_a_missing_column_and_takes_no_text_for_a_number(rng):
    fit, frame = fitted("y ~ x", rng, x=[1.0, 2, 4])
    with pytest.raises(Exception, match="no such column: x"):
        ENGINES["sqlite"](fit, frame.rename({"x": "z"}))
    found = ENGINES["sqlite"](fit, pl.DataFrame({"x": ["", "n/a", "2"]}))
    np.testing.assert_allclose(found.ravel(), [np.nan, np.nan, *fit.predict({"x": 2})])


def test_several_outputs_are_named(rng):
    frame = pl.DataFrame({"x": rng.normal(size=30), "kind": [1, 2, 3] * 10, "z": np.arange(30)})
    assert list(export.sql(linregc.logistic("kind ~ x", frame))) == ["1", "2", "3"]
    assert list(export.polars(linregc.least_squares("kind + z ~ x", frame))) == ["kind", "z"]


def test_a_saved_fit_exports_the_same_text(rng, tmp_path):
    fit, _ = fitted("y ~ cr(x, df=3) * shop", rng, x=rng.random(40), shop=["a", "b"] * 20)
    fit.save(tmp_path / "fit.json")
    assert fit.input_columns == ("x", "shop")
    assert export.c(linregc.load(tmp_path / "fit.json")) == export.c(fit)


def halved(x):
    return x / 2


@pytest.mark.parametrize(
    ("term", "target", "message"),
    [
        ("halved(x)", export.polars, r"halved\(x\), since it calls Python code"),
        ("I(n & 2)", export.sql, "bits of integers"),
        ("bs(x, degree=11)", export.c, "degree is above 10"),
        ("s.str.upper()", export.c, r"\.str\.upper\(\).* to C"),
        ("s.str.upper()", lambda fit: export.sql(fit, "sqlite"), "upper to SQLite"),
        ("t.dt.hour", export.c, "the hour in the time zone Europe/Paris to C"),
        ("t.dt.hour", lambda fit: export.sql(fit, "sqlite"), "Europe/Paris to SQLite"),
        ("C(t)", export.sql, "a time with a zone"),
        ("I(x == n)", export.c, "may compare numbers or text"),
        ("nul", export.c, "NUL"),
        ("nul", export.sql, "NUL"),
        ("x", lambda fit: export.sql(fit, "oracle"), "dialect must be"),
        ("x", lambda fit: export.c(fit, "a; b"), "identifier"),
        ("x", lambda fit: export.c(fit, "gamma"), "identifier"),
    ],
)
def test_what_a_target_cannot_express_is_refused_by_name(term, target, message, rng):
    frame = pl.DataFrame({"x": rng.random(20), "n": range(20), "s": ["a", "b"] * 10})
    frame = frame.with_columns(t=zoned_times("Europe/Paris")[:20], nul=pl.col("s") + "\0")
    fit = linregc.least_squares(f"y ~ {term}", frame.with_columns(y=rng.random(20)), alpha=1)
    with pytest.raises(ValueError, match=message):
        target(fit)


def test_offsets_without_a_column_paths_and_many_fits_are_refused(rng):
    x, y = rng.normal(size=20), rng.poisson(2, 20)
    with pytest.raises(ValueError, match="the name of a column as exposure="):
        export.c(linregc.glm(x, y, family="poisson", exposure=np.full(20, 2)))
    with pytest.raises(TypeError, match="not a path"):
        export.c(linregc.lasso_path(x, y))
    with pytest.raises(TypeError, match="not a RollingFits"):
        export.c(linregc.rolling_least_squares(x, y, window=5))


def test_sqlite_searches_a_large_factor_by_an_index(rng):
    fit, _ = fitted("y ~ C(shop) + C(n)", rng, shop=[f"shop {j}" for j in range(99)], n=range(99))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (shop, n)")
        query = f"EXPLAIN QUERY PLAN SELECT {export.sql(fit, 'sqlite')} FROM t"
        plan = [step[-1] for step in connection.execute(query)]
    assert sum(step.startswith("SEARCH _levels") for step in plan) == 2
