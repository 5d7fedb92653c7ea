"""A source that is streamed gives the fit that its rows would give in memory."""

import gc
import inspect
import pickle
import subprocess
import sys
import threading
from decimal import Decimal

import duckdb
import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from linregc import _linregc, glm, lasso, least_squares, logistic
from linregc._input.sources import batches

ROWS, BATCH_ROWS = 602, 150  # so that the last batch has two rows
ENGINES = {
    "polars": lambda folder: pl.scan_parquet(folder / "*.parquet"),
    "duckdb": lambda folder: duckdb.connect().read_parquet(str(folder / "*.parquet")),
    "dataset": ds.dataset,
    "scanner": lambda folder: ds.dataset(folder).scanner(),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "_MOST_ROWS", BATCH_ROWS)


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    x, z, noise = rng.standard_normal((3, ROWS))
    shop = rng.choice(["north", "south"], ROWS).astype(object)
    shop[450::3] = "east"  # the base comes late
    y = 1 + 2 * x - z + (shop == "south") + noise * (1 + abs(x))
    extreme = np.isin(np.arange(ROWS), [x.argmin(), x.argmax()])
    weight = rng.integers(0, 4, ROWS)
    hours = rng.integers(0, 9_000, ROWS).astype("timedelta64[h]")
    times = np.datetime64("2024-01-01", "us") + hours
    return pa.table(
        {
            "x": x,
            "z": z,
            "shop": shop,
            "y": y,
            "sold": np.where(y > 1, "yes", "no"),
            "count": rng.poisson(np.exp(0.3 * x)),
            "years": rng.uniform(1, 2, ROWS),
            "weight": weight,
            "town": np.arange(ROWS) // 25,
            "street": rng.choice(list("abcdefghijkl"), ROWS),
            "price": [Decimal(int(cents)) / 100 for cents in rng.integers(100, 9_999, ROWS)],
            "when": pa.array(times, pa.timestamp("us")),
            "y_gaps": pa.array(y, mask=extreme | (rng.random(ROWS) < 0.1)),
            "z_gaps": pa.array(z, mask=np.arange(ROWS) < 170),  # all of the first batch
            "shop_gaps": pa.array(shop, mask=rng.random(ROWS) < 0.1),
            "town_gaps": pa.array(np.arange(ROWS) // 25, mask=rng.random(ROWS) < 0.1),
        }
    )


@pytest.fixture(params=ENGINES)
def stored(request, tmp_path):
    """Writes a table as two files, and opens them with each engine."""

    def store(table):
        for number, half in enumerate([table[:333], table[333:]]):
            pq.write_table(half, tmp_path / f"{number}.parquet", row_group_size=100)
        return ENGINES[request.param](tmp_path)

    return store


def assert_same(fit, expected):
    assert type(fit) is type(expected)
    for name in ("feature_names", "n_samples", "n_dropped"):
        assert getattr(fit, name) == getattr(expected, name)
    for name in ("coef", "intercept", "stderr"):
        if getattr(expected, name, None) is not None:
            np.testing.assert_allclose(getattr(fit, name), getattr(expected, name), rtol=1e-8)


DROP = {"missing": "drop"}
POISSON = {"family": "poisson"}
FITS = [
    (least_squares, "y ~ x * shop + z", {}),
    (least_squares, "y + z ~ 0 + shop + x", {}),
    (least_squares, "y ~ x + shop", {"alpha": 2.0, "sample_weight": "weight"}),
    (least_squares, "y ~ x + z", {"positive": True}),
    (least_squares, "y ~ x", {"sample_weight": "weight", "weight_kind": "frequency"}),
    (least_squares, "y_gaps ~ z_gaps + shop_gaps", DROP),
    (least_squares, "y ~ price + log(price) + C(when.dt.month)", {}),
    (least_squares, "y ~ x + shop", {"covariance": "hc1", "sample_weight": "weight"}),
    (least_squares, "y ~ x + shop", {"covariance": "hc3"}),
    (least_squares, "y ~ x + shop", {"cluster": "town"}),
    (least_squares, "y ~ x + shop", {"cluster": ["town", "street"]}),
    (least_squares, "y_gaps ~ x", {"cluster": "town_gaps", **DROP}),
    (lasso, "y ~ x + z + shop", {"alpha": 0.1, "l1_ratio": 0.5, "sample_weight": "weight"}),
    (logistic, "sold ~ x + shop", {}),
    (logistic, "sold ~ z_gaps + shop_gaps", {"sample_weight": "weight", **DROP}),
    (logistic, "sold ~ x", {"cluster": "street", "class_weight": "balanced"}),
    (logistic, "shop ~ x", {"alpha": 1.0}),
    (glm, "count ~ x + shop", {**POISSON, "exposure": "years"}),
    (glm, "count ~ x + offset(log(years))", {**POISSON, "cluster": "town"}),
    (glm, "count ~ x", {**POISSON, "offset": "z_gaps", "exposure": 2, **DROP}),
    (glm, "years ~ x + shop", {"family": "gamma", "sample_weight": "weight"}),
    (glm, "sold ~ x", {"family": "binomial", "link": "probit"}),
    # These learn from the rows.
    (least_squares, "scale(y) ~ center(x) * shop + poly(z, 3)", {"sample_weight": "weight"}),
    (least_squares, "y_gaps ~ bs(x, df=5) + shop_gaps", DROP),
    (least_squares, "y ~ cr(z_gaps, df=4) + I(x - x.mean())", DROP),
    (least_squares, "y ~ scale(x)", {"cluster": "town_gaps", **DROP}),
    (least_squares, "y ~ scale(x)", {"cluster": ("town_gaps", "street"), **DROP}),
    (least_squares, "y ~ I((when - when.min()).dt.days) + scale(price)", {}),
    (logistic, "sold ~ bs(z, df=4) + I(x > x.median())", {}),
    (glm, "count ~ scale(x) + log(years)", POISSON),
]


@pytest.mark.parametrize(("model", "formula", "options"), FITS)
def test_a_formula_gives_the_fit_that_memory_would(stored, sales, model, formula, options):
    fit, expected = (model(formula, data, **options) for data in (stored(sales), sales))
    assert_same(fit, expected)
    new = sales.drop_null()
    if model is logistic:
        np.testing.assert_allclose(fit.predict_proba(new), expected.predict_proba(new), rtol=1e-8)
    else:
        given = {"exposure": 2} if options.get("exposure") == 2 else {}
        predicted = [
            each.predict(new.filter(pa.array(new["weight"].to_numpy() > 0)), **given)
            for each in (fit, expected)
        ]
        np.testing.assert_allclose(*predicted, rtol=1e-8)


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (least_squares, "count", {"cluster": "years"}),
        (least_squares, "count", {"cluster": ["years", "z"]}),
        (least_squares, ["count", "years"], {}),
        (lasso, "count", {"alpha": 0.01}),
        (logistic, "shop", {"alpha": 1.0}),
        (glm, "count", {**POISSON, "exposure": "years"}),
    ],
)
def test_without_a_formula_the_other_columns_are_features(stored, sales, model, y, options):
    table = sales.select(["shop", "x", "weight", "count", "years", "z"])
    fit, expected = (model(X, y, sample_weight="weight", **options) for X in (stored(table), table))
    assert_same(fit, expected)


def test_a_formula_sees_the_callers_names_and_takes_data_by_keyword(stored, sales):
    origin = 3.0  # noqa: F841
    formula = "y ~ I(x - origin)"
    assert_same(least_squares(formula, data=stored(sales)), least_squares(formula, sales))


def test_columns_may_have_any_name(stored, sales):
    table = sales.select(["x", "z", "years", "y"]).rename_columns(['a "b".c', "^.*$", "*", "y"])
    assert_same(least_squares(stored(table), "y"), least_squares(table, "y"))


def test_an_index_that_pandas_stored_is_no_feature(stored, sales):
    frame = sales.select(["x", "y"]).to_pandas().sample(frac=1, random_state=0)
    assert least_squares(stored(pa.table(frame)), "y").feature_names == ("x",)


def test_an_enum_keeps_its_order(sales):
    order = ["south", "west", "east", "north"]
    frame = sales.select(["x", "shop", "y"]).to_pandas()
    frame["shop"] = pd.Categorical(frame["shop"], order, ordered=True)
    expected = least_squares("y ~ x + shop", frame)
    assert expected.feature_names == ("x", "shop[T.east]", "shop[T.north]")
    lazy = pl.from_arrow(sales).lazy().cast({"shop": pl.Enum(order)})
    for source in (lazy, duckdb.connect().from_df(frame), ds.dataset(pa.table(frame))):
        assert_same(least_squares("y ~ x + shop", source), expected)


def test_categories_without_an_order_are_sorted(stored, sales):
    table = sales.select(["x", "y"]).append_column("shop", sales["shop"].dictionary_encode())
    assert_same(least_squares(stored(table), "y"), least_squares(table, "y"))


def test_two_spellings_of_a_level_are_refused_though_they_lie_in_different_batches(stored, sales):
    fuel = pa.array(["oil", "gas"] * 150 + ["Oil", "gas"] * 151)
    source = stored(sales.append_column("fuel", fuel))
    with pytest.raises(ValueError, match="both 'Oil' and 'oil'"):
        least_squares("y ~ fuel", source)
    assert len(least_squares("y ~ C(fuel)", source).coef) == 2


def test_filters_and_the_columns_of_folders_are_honoured(sales, tmp_path):
    pq.write_to_dataset(sales, tmp_path, partition_cols=["shop"])
    expected = least_squares("y ~ x + shop", sales.filter(ds.field("z") > 0))
    for source in (
        ds.dataset(tmp_path, partitioning="hive").filter(ds.field("z") > 0),
        pl.scan_parquet(tmp_path).filter(pl.col("z") > 0),
        duckdb.connect().sql(f"from '{tmp_path}/*/*.parquet' where z > 0"),
    ):
        assert_same(least_squares("y ~ x + shop", source), expected)


def test_the_answer_does_not_depend_on_the_engines_batches(stored, sales):
    whole = least_squares("y ~ x + z", sales.to_reader())
    np.testing.assert_array_equal(least_squares("y ~ x + z", stored(sales)).coef, whole.coef)


def test_a_fit_gives_frames_of_its_sources_library_and_can_be_saved(sales, tmp_path):
    fit = least_squares("y ~ poly(x, 2) + shop", pl.from_arrow(sales).lazy())
    assert isinstance(fit.to_frame(), pl.DataFrame)
    fit.save(tmp_path / "fit.json")
    loaded = linregc.load(tmp_path / "fit.json")
    np.testing.assert_array_equal(loaded.predict(sales), fit.predict(sales))


@pytest.mark.parametrize("engine", ["polars", "duckdb", "dataset"])
def test_only_the_columns_that_are_used_are_read(engine, sales, tmp_path):
    path = tmp_path / "sales.parquet"
    pq.write_table(sales, path)
    unused = pq.read_metadata(path).row_group(0).column(sales.column_names.index("z"))
    with path.open("r+b") as file:
        file.seek(unused.dictionary_page_offset)
        file.write(b"\xff" * unused.total_compressed_size)
    source, options = ENGINES[engine](tmp_path), {"sample_weight": "weight"}
    formula = "y ~ scale(x) + shop"
    assert_same(least_squares(formula, source, **options), least_squares(formula, sales, **options))
    with pytest.raises((OSError, duckdb.Error, pl.exceptions.PolarsError)):
        least_squares("y ~ z", source)


def test_few_batches_are_held_at_once(sales):
    held = []

    def rows():
        for _ in range(40):
            held.append(pa.total_allocated_bytes())
            yield pa.concat_batches(part.to_batches())

    part = sales.select(["x", "y"])[:BATCH_ROWS]
    gc.collect()
    least_squares("y ~ x", pa.RecordBatchReader.from_batches(part.schema, rows()))
    assert part.nbytes <= max(held) - held[0] < 6 * part.nbytes


@pytest.mark.parametrize("formula", ["y ~ x + shop", "y ~ scale(x)"])
def test_an_empty_source_is_refused(stored, sales, formula):
    with pytest.raises(ValueError, match="X has no rows"):
        least_squares(formula, stored(sales[:0]))


def test_a_null_is_refused_with_its_place_and_the_reading_stops(stored, sales):
    table = sales.append_column("u", pa.array(np.ones(ROWS), mask=np.arange(ROWS) == 310))
    with pytest.raises(ValueError, match=r'starts at row 300: .*row 10, column "u"'):
        least_squares("y ~ x + u", stored(table))
    assert not [each for each in threading.enumerate() if each.name.startswith("linregc")]


@pytest.mark.parametrize(
    "formula", ["y ~ x + shop", "y ~ bs(x, knots=[0], lower_bound=-9, upper_bound=9)"]
)
def test_a_reader_serves_a_fit_of_one_pass(sales, formula):
    assert_same(least_squares(formula, sales.to_reader(70)), least_squares(formula, sales))
    assert_same(lasso(formula, sales.to_reader(70), 0.1), lasso(formula, sales, 0.1))


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (logistic, "sold ~ x", {}),
        (glm, "count ~ x", POISSON),
        (least_squares, "y ~ x", {"covariance": "hc1"}),
        (least_squares, "y ~ scale(x)", {}),
    ],
)
def test_a_reader_is_refused_unread_by_a_fit_of_more_passes(sales, model, formula, options):
    reader = sales.to_reader(70)
    with pytest.raises((TypeError, ValueError), match="only once"):
        model(formula, reader, **options)
    assert len(reader.read_all()) == ROWS


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        (logistic, "sold ~ x", {}),
        (glm, "count ~ x", POISSON),
        (least_squares, "y ~ x", {"covariance": "hc1"}),
        (least_squares, "y ~ scale(x)", {}),
    ],
)
@pytest.mark.parametrize("change", ["values", "rows"])
def test_a_source_that_changes_between_passes_is_an_error(sales, model, formula, options, change):
    frame, passes = pl.from_arrow(sales), []

    def read():
        passes.append(None)
        if len(passes) == 1:
            return frame
        return frame[1:] if change == "rows" else frame.with_columns(pl.col("x") + 0.01)

    with pytest.raises(ValueError, match="changed"):
        model(formula, pl.defer(read, schema=frame.schema), **options)


def test_learning_is_refused_if_its_columns_do_not_fit_in_memory(sales, monkeypatch):
    def require_memory(size, purpose):
        if size > 8 * ROWS:
            raise MemoryError(purpose)

    monkeypatch.setattr(_linregc, "require_memory", require_memory)
    with pytest.raises(MemoryError, match="learns from"):
        least_squares("y ~ center(x)", ds.dataset(sales))


@pytest.mark.parametrize(
    ("model", "formula", "options", "message"),
    [
        (least_squares, "y ~ x", {"absorb": "shop"}, "with absorb=.*collect"),
        (least_squares, "y ~ x | shop", {}, "absorb the factors.*collect"),
        (least_squares, "y ~ x", {"time": "when"}, "with time="),
        (least_squares, "y ~ x", {"covariance": "hac"}, "hac"),
        (least_squares, "y ~ x", {"sample_weight": np.ones(ROWS)}, "sample_weight must be the"),
        (least_squares, "y ~ x", {"cluster": "city"}, 'that cluster names: "city"'),
        (least_squares, "y ~ city", {}, 'lacks columns.*"city"'),
        (least_squares, "y ~ when", {}, "holds dates"),
        (lasso, "y ~ x", {}, "alpha is needed"),
        (lasso, "count ~ x", {"alpha": 0.1, **POISSON}, "with family="),
        (logistic, "sold ~ x", {"firth": True}, "with firth="),
        (linregc.huber, "y ~ x", {}, "collect it first.*Only least_squares"),
        (linregc.ridge_cv, "y ~ x", {"alphas": [1, 2]}, "collect it first"),
    ],
)
def test_what_cannot_stream_is_refused_by_name(stored, sales, model, formula, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model(formula, stored(sales), **options)


def test_predict_points_to_the_exports(stored, sales):
    for fit in (least_squares("y ~ x", sales), least_squares(sales["x"].to_numpy(), sales["y"])):
        with pytest.raises(TypeError, match=r"export\.polars\(fit\) or linregc\.export\.sql"):
            fit.predict(stored(sales))


def test_the_models_keep_their_signatures_and_can_be_pickled():
    assert "cluster" in inspect.signature(least_squares).parameters
    assert pickle.loads(pickle.dumps(glm)) is glm


def test_no_engine_is_imported_to_recognise_a_source():
    program = (
        "import sys, linregc; linregc.least_squares([1, 2, 4], [1, 2, 3]);"
        "print({'polars', 'duckdb', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
