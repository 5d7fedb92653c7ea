"""Text and categorical columns give the answer of their dummies."""

import pickle
import warnings

import dask.dataframe as dd
import linregc
import linregc.dask
import linregc.sklearn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frame_kinds import FITS, KINDS, PENALISED, assert_same_fit
from hypothesis import given
from hypothesis import strategies as st
from linregc import Accumulator, least_squares
from processes import python
from reference import exact


def shops(rows=90):
    rng = np.random.default_rng(0)
    shop, x = rng.choice(["north", "east", "south"], rows), rng.integers(-9, 9, rows) / 2
    return pd.DataFrame({"shop": shop, "x": x, "y": (x + 3 * (shop == "north") > 0) * 1.0})


def expanded(frame, **options):
    return pd.get_dummies(frame.shop, **options).assign(x=frame.x).to_numpy(float)


@pytest.mark.every_isa
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from(list(KINDS)),
    alpha=st.sampled_from([0, 0, 0.5, 30]),
    fit_intercept=st.booleans(),
    is_weighted=st.booleans(),
    is_nested=st.booleans(),
    is_encoded=st.booleans(),
    chunk=st.integers(5, 40),
)
def test_factors_give_the_exact_answer_on_their_dummies(
    seed, kind, alpha, fit_intercept, is_weighted, is_nested, is_encoded, chunk
):
    rng, rows = np.random.default_rng(seed), 40
    first = np.sort(rng.integers(0, 5, rows))[::-1]  # so that the base comes in the last chunk
    second = first // 2 if is_nested else rng.integers(0, 3, rows)
    x, y = 1e3 + rng.standard_normal(rows), first + rng.standard_normal(rows)
    w = rng.integers(0, 4, rows) / 2 if is_weighted else np.ones(rows)
    gaps = rng.random((3, rows)) < 0.04
    text = [np.array(list("abcde"))[codes] for codes in (first, second)]
    f, g = (pa.array(t, mask=gap) for t, gap in zip(text, gaps, strict=False))
    columns = {"f": f, "x": pa.array(x, mask=gaps[2]), "g": g, "y": y, "w": w}
    if is_encoded:
        codes = pa.array(first, mask=gaps[0])
        columns["f"] = pa.DictionaryArray.from_arrays(codes, list("abcde"))
    frame = KINDS[kind](columns)

    used = ~gaps.any(axis=0) & (w > 0)
    bases = [int(not alpha and fit_intercept), int(not alpha)]
    F, G = (t[used, None] == np.unique(t[used])[b:] for t, b in zip(text, bases, strict=True))
    X = np.column_stack([F, x[used], G])
    expected = exact.least_squares(X, y[used], w[used], alpha, fit_intercept)

    options = {"alpha": alpha, "fit_intercept": fit_intercept}
    accumulator = Accumulator()
    for start in range(0, rows, chunk):
        accumulator.update(frame[start : start + chunk], "y", "w", missing="drop")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        whole = least_squares(frame, "y", sample_weight="w", missing="drop", **options)
        in_chunks = accumulator.solve(**options)
    assert whole.feature_names == in_chunks.feature_names
    for fit in (whole, in_chunks):
        assert expected.miss(fit.coef) <= 1e-13
        assert (fit.n_samples, fit.n_dropped) == (used.sum(), gaps.any(axis=0).sum())


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")  # of the first windows
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", FITS)
def test_every_fitting_function_takes_a_factor(name, kind):
    table = shops()
    frame = KINDS[kind](table.to_dict("list"))
    dummies = expanded(table, drop_first=name not in PENALISED)
    fit = assert_same_fit(name, frame, "y", dummies, table.y.to_numpy())
    if name in PENALISED:
        assert fit.feature_names == ("shop[east]", "shop[north]", "shop[south]", "x")
    elif name == "iv":
        assert fit.feature_names == ("shop[T.north]", "shop[T.south]", "x", "endogenous0")
    else:
        assert fit.feature_names == ("shop[T.north]", "shop[T.south]", "x")


def test_a_penalty_keeps_every_level_and_no_intercept_keeps_those_of_the_first_factor():
    table = shops().assign(day=["sat", "sun"] * 45)
    whole = ("shop[east]", "shop[north]", "shop[south]", "x")
    assert least_squares(table, "y", fit_intercept=False).feature_names == (*whole, "day[T.sun]")
    for fit in (least_squares(table, "y", alpha=1), linregc.ridge_cv(table, "y", [1, 2])):
        assert fit.feature_names == (*whole, "day[sat]", "day[sun]")


ORDER = ["unused", "small", "medium", "large"]
SIZES = ["large", "small", "medium"] * 3


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"size": pd.Categorical(SIZES, ORDER)}),
        pl.DataFrame({"size": pl.Series(SIZES, dtype=pl.Enum(ORDER))}),
        pa.table({"size": pa.DictionaryArray.from_arrays([3, 1, 2] * 3, ORDER, ordered=True)}),
    ],
)
def test_levels_are_those_that_occur_in_the_order_of_their_type(frame):
    y = np.array([9.0, 1, 4] * 3)
    accumulator = Accumulator()
    for i in range(9):
        accumulator.update(frame[i : i + 1], y[i : i + 1])
    for fit in (least_squares(frame, y), accumulator.solve()):
        assert fit.feature_names == ("size[T.medium]", "size[T.large]")
        assert fit.coef == pytest.approx([3, 8])


def test_levels_are_matched_by_value_whatever_the_type_of_the_new_column():
    fit = least_squares(pd.DataFrame({"g": pd.Categorical([8, 4, 6] * 2)}), [3, 1, 2] * 2)
    for library in (pd.DataFrame, pl.DataFrame, pa.table):
        predicted = fit.predict(library({"g": [6, None, 8, 5]}), missing="nan")
        np.testing.assert_allclose(predicted, [2, np.nan, 3, np.nan])
    fit = least_squares(pd.Series(list("abab")), [1, 2, 1, 2])
    for column in (
        pl.Series(["b", "a"], dtype=pl.Categorical),
        pa.array(["b", "a"], pa.string_view()),
        pa.chunked_array([pa.array([v]).dictionary_encode() for v in "ba"]),
        pd.Series(["b", "a"], dtype=object),
    ):
        assert fit.predict(column) == pytest.approx([2, 1])


def test_a_row_of_a_frame_with_a_factor_is_one_row():
    table = shops()
    fit = least_squares(table, "y")
    assert fit.predict(table.iloc[3]) == pytest.approx(
        [expanded(table, drop_first=True)[3] @ fit.coef + fit.intercept]
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["3.5", "4", "?"], 'numbers as text.*"\\?" as missing .na_values'),
        (["?"] * 9 + ["3.5"], "numbers as text"),
        (["1,234", "12,000"], "numbers as text.*thousands="),
        (["1,5", "2,25"], "numbers as text.*decimal="),
        (["$4.50", " 12 %", "1e-3"], "numbers as text"),
        (["2021-03-04", "2021-03-05 10:00:00+01:00"], "dates as text"),
        (["3/4/21", "4 Mar 2021", "March 5, 2021"], "dates as text"),
        (["oil", "gas", "OIL"], "both 'OIL' and 'oil'.*spell them alike"),
        *(
            (["São Paulo", twin], "look like one level")
            for twin in [" São Paulo ", "São\xa0Paulo", "Sa\u0303o Paulo", "São Paulo."]
        ),
        (["oil", "\uff4f\uff49\uff4c"], "look like one level"),
        (["oil", "oil\u200b"], "look like one level"),
        ([f"id{i}" for i in range(30)], "30 different texts in 30 rows.*drop it"),
    ],
)
def test_text_that_is_no_factor_is_refused_until_it_is_cast(kind, values, message):
    y = np.arange(len(values))
    with pytest.raises(ValueError, match=f'X column "odd" .*{message}.*categorical'):
        least_squares(KINDS[kind]({"odd": values}), y)
    cast = KINDS[kind]({"odd": pa.array(values).dictionary_encode()})
    assert len(least_squares(cast, y, alpha=1).coef) == len(set(values))


@pytest.mark.parametrize(
    "values",
    [
        ["a", "b", "c"],
        ["18-25", "26-40", "65+"],
        ["May", "June"],
        ["?", "yes", "no"],
        ["A1", "4x4"],
    ],
)
def test_a_small_table_of_honest_levels_is_fitted(values):
    y = np.arange(len(values))
    frame = pd.DataFrame({"g": values})
    assert least_squares(frame, y).predict(frame) == pytest.approx(y)


def test_an_accumulator_judges_identifiers_by_all_its_rows():
    chunk = pd.DataFrame({"g": [f"id{i}" for i in range(30)], "y": np.arange(30.0)})
    accumulator = Accumulator().update(chunk, "y")
    with pytest.raises(ValueError, match="30 different texts in 30 rows"):
        accumulator.solve()
    assert accumulator.update(chunk, "y").solve().predict(chunk) == pytest.approx(chunk.y)


def test_a_column_must_be_a_factor_in_every_chunk_or_in_none():
    accumulator = Accumulator().update(shops(), "y")
    with pytest.raises(ValueError, match='"shop" is a factor in the accumulator, but not in the'):
        accumulator.update(shops().assign(shop=1.0), "y")
    assert accumulator.n_samples == 90


def test_a_warning_names_the_levels_that_depend_on_each_other():
    table = shops().assign(coast=lambda t: np.where(t.shop == "south", "yes", "no"))
    with pytest.warns(linregc.RankWarning, match=r'"shop\[T.south\]" and "coast\[T.yes\]"'):
        least_squares(table, "y")


def test_a_factor_of_100_000_levels_is_fitted_and_summarised_briefly():
    effects = np.random.default_rng(0).standard_normal(100_000)
    codes = np.tile(np.arange(100_000), 2)
    frame = pd.DataFrame({"user": pd.Categorical(codes), "y": effects[codes]})
    fit = least_squares(frame, "y", fit_intercept=False)
    np.testing.assert_allclose(fit.coef, effects, atol=1e-9)
    summary = fit.summary()
    assert len(summary.splitlines()) < 250
    assert "rank 100000 of 100000" in summary


def test_a_saved_fit_and_accumulator_read_a_raw_frame_in_a_new_process(tmp_path):
    table = shops().assign(
        size=pd.Categorical([4, 6, 8] * 30), flag=pd.Categorical([True, False] * 45)
    )
    fit = least_squares(table, "y")
    fit.save(tmp_path / "fit.json")
    Accumulator().update(table[table.shop != "east"], "y").save(tmp_path / "sums.json")
    table.to_csv(tmp_path / "raw.csv", index=False)
    script = f"""if True:
        import os, linregc, polars as pl
        os.chdir({str(tmp_path)!r})
        raw = pl.read_csv("raw.csv")
        print(*linregc.load("fit.json").predict(raw))
        rest = raw.to_pandas().astype({{"size": "category", "flag": "category"}})
        sums = linregc.load("sums.json").update(rest[rest.shop == "east"], "y")
        print(*sums.solve().predict(raw))"""
    loaded, resumed = np.loadtxt(python("-c", script).stdout.splitlines())
    np.testing.assert_array_equal(loaded, fit.predict(table))
    np.testing.assert_allclose(resumed, loaded, atol=1e-13)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(table), loaded)


def test_markup_in_a_level_stays_text():
    import linregc.plot
    from matplotlib.figure import Figure

    frame = pd.DataFrame({"g": ["!", "<b>$x$"] * 3, "y": [0.0, 5, 1, 6, 2, 4]})
    fit = least_squares(frame, "y")
    assert "g[T.<b>$x$]" in fit.summary()
    assert "<code>g[T.&lt;b&gt;$x$]</code>" in fit.summary().html
    label = linregc.plot.regression(fit, frame, "y", ax=Figure().subplots()).xaxis.label
    assert (label.get_text(), label.get_parse_math()) == ("g[T.<b>$x$]", False)


def test_the_estimators_take_factors():
    table = shops().sort_values("shop", ascending=False)
    X, y = table[["shop", "x"]], table.y
    model = linregc.sklearn.LinearRegression().fit(X[:45], y[:45]).partial_fit(X[45:], y[45:])
    assert exact.least_squares(expanded(table, drop_first=True), y).miss(model.coef_) <= 1e-13
    model = linregc.sklearn.Ridge().fit(X[:45], y[:45]).partial_fit(X[45:], y[45:])
    assert exact.least_squares(expanded(table), y, alpha=1).miss(model.coef_) <= 1e-13
    assert model.predict(X) == pytest.approx(expanded(table) @ model.coef_ + model.intercept_)
    assert linregc.sklearn.Perceptron(tol=None).fit(X, y).score(X, y) == 1


def test_dask_takes_names_nulls_and_late_levels():
    table = shops().sort_values("shop", ascending=False, ignore_index=True).assign(w=2.0)
    table.loc[5, "shop"] = None
    frame = dd.from_pandas(table, npartitions=10)
    fit = linregc.dask.least_squares(frame, "y", sample_weight="w", missing="drop")
    kept = table.dropna()
    X = expanded(kept, drop_first=True)
    assert exact.least_squares(X, kept.y).miss(fit.coef) <= 1e-13
    assert fit.n_dropped == 1
    predicted = linregc.dask.predict(fit, frame, missing="nan").compute()
    np.testing.assert_allclose(predicted, np.insert(X @ fit.coef + fit.intercept, 5, np.nan))


def test_dask_reads_only_the_parquet_columns_that_are_used(tmp_path, monkeypatch):
    from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine

    dd.from_pandas(shops().assign(note="unused"), npartitions=3).to_parquet(tmp_path)
    frame, reads, read = dd.read_parquet(tmp_path), [], ArrowDatasetEngine.read_partition

    def spy(fs, pieces, columns, *others, **options):
        reads.append(set(columns) & set(frame.columns))
        return read(fs, pieces, columns, *others, **options)

    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", spy)
    linregc.dask.least_squares(frame[["shop", "x", "y"]], "y")
    fit = linregc.dask.least_squares(frame[["shop", "x"]], frame.y)
    assert reads == [{"shop", "x", "y"}] * 6
    linregc.dask.predict(fit, frame).compute()
    assert set().union(*reads[6:]) == {"shop", "x"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "forms",
    [
        "{} kg",
        "{}kg",
        "R$ {},50",
        "USD {}",
        "{}.5M",
        "${}K|${}M",
        "-{} °C",
        "{} m²",
        "{} km/h",
        "1,{}00 sq ft",
        "{} g|{} kg",
    ],
)
def test_many_numbers_with_a_unit_are_refused_until_they_are_cast(kind, forms):
    values = 3 * [form.format(k) for form in forms.split("|") for k in range(1, 14)]
    y = np.arange(len(values))
    for fit in (least_squares, Accumulator().update):
        with pytest.raises(ValueError, match=r'"size" holds numbers with a unit.*categorical'):
            fit(KINDS[kind]({"size": values}), y)
    cast = KINDS[kind]({"size": pa.array(values).dictionary_encode()})
    assert len(least_squares(cast, y).coef) == len(set(values)) - 1


@pytest.mark.parametrize(
    "levels",
    [
        ["36 months", "60 months"],
        [f"{k} years" for k in range(1, 13)],
        *(
            [form.format(k, k + 4) for k in range(10, 40)]
            for form in ["shop{}", "Q{}", "N142{}", "Zone {}", "{}-{}", "{}-{} years", "{}th"]
        ),
        *(
            [form.format(k) for k in range(10, 40)]
            for form in ["SW{} 1AA", "10{} AB", "{} Mill Lane"]
        ),
        [f"{row}{seat}" for row in range(1, 30) for seat in "AB"],
    ],
    ids=lambda levels: levels[0],
)
def test_codes_bands_and_a_few_quantities_are_levels(levels):
    fit = least_squares(pd.DataFrame({"g": 2 * levels}), np.arange(2 * len(levels)))
    assert len(fit.coef) == len(levels) - 1
