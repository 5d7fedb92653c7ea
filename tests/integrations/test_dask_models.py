"""Fits in parts give the answers of fits in memory, with their errors."""

import warnings
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import linregc
import linregc.dask
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
from linregc._models import in_parts
from numpy.testing import assert_allclose

ROWS = 300
COMPARED = (
    *("coef", "intercept", "stderr", "intercept_stderr", "p_values", "log_likelihood", "aic"),
    *("f_statistic", "deviance", "null_deviance", "dispersion", "theta", "in_sample_error"),
)
EQUAL = (
    *("covariance", "n_clusters", "n_samples", "n_dropped", "n_uninformative", "feature_names"),
    *("degrees_of_freedom", "single_cluster_columns", "separated", "link"),
)


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(ROWS)
    years = rng.uniform(0.5, 2, ROWS)
    mean = np.exp(0.3 + 0.4 * x)
    return pd.DataFrame(
        {
            "x": x,
            "stamp": 1.7e9 + 1e3 * rng.standard_normal(ROWS),
            "shop": np.sort(rng.choice(["b", "c", "d"], ROWS))[::-1],  # the base comes last
            "firm": [f"firm {k}" for k in rng.integers(0, 25, ROWS)],
            "day": pd.to_datetime(rng.integers(0, 12, ROWS)),  # nanoseconds apart
            "years": years,
            "w": rng.uniform(0.5, 3, ROWS) * (rng.random(ROWS) > 0.05),
            "n": rng.integers(1, 4, ROWS),
            "y": x + (1 + np.abs(x)) * rng.standard_normal(ROWS),
            "count": rng.poisson(years * mean * rng.gamma(2, 0.5, ROWS)),
            "cost": rng.gamma(3, mean),
            "tries": 5,
            "wins": rng.binomial(5, mean / (1 + mean)),
            "answer": np.where(rng.random(ROWS) < mean / (1 + mean), "yes", "no"),
            "kind": rng.choice(["ant", "bee", "cat"], ROWS),
        }
    )


class Slices:
    """Parts that are folded in turn. `tables` gives the table of each pass."""

    def __init__(self, tables, is_repeatable=True, **roles):
        self.roles, self.is_repeatable, self.passes = roles, is_repeatable, 0
        self.tables = tables

    def reduce(self, function, shared, merge):
        table = self.tables(self.passes)
        self.passes += 1
        cuts = [0, 0, 2, 3, 100 + self.passes, len(table)]
        total = None
        for start, end in pairwise(cuts):
            sums = function({"X": table[start:end], **self.roles}, shared)
            total = sums if total is None else merge([total, sums])
        return total


def assert_same(found, expected):
    for name in COMPARED:
        if getattr(expected, name, None) is not None:
            assert_allclose(getattr(found, name), getattr(expected, name), 1e-8, err_msg=name)
    for name in EQUAL:
        assert getattr(found, name, None) == getattr(expected, name, None), name


def both(name, formula, table, **options):
    """The fit on Dask, once it has been compared with the one in memory."""
    found = getattr(linregc.dask, name)(formula, dd.from_pandas(table, 3), **options)
    assert_same(found, getattr(linregc, name)(formula, table, **options))
    return found


ERRORS = [
    {"covariance": "hc0"},
    {"sample_weight": "w"},
    {"covariance": "HC1", "sample_weight": "n", "weight_kind": "frequency"},
    {"cluster": "firm", "sample_weight": "w"},
    {"cluster": ["firm", "day"]},
    {"cluster": "firm", "alpha": 2.0},
]


@pytest.mark.parametrize(
    "options",
    [*ERRORS, {"covariance": "hc2", "sample_weight": "w"}, {"covariance": "hc3"}],
    ids=str,
)
def test_least_squares_has_the_errors_of_memory(table, options):
    both("least_squares", "y + cost ~ x + stamp + shop", table, **options)


@pytest.mark.parametrize("options", ERRORS, ids=str)
@pytest.mark.parametrize(
    ("name", "y", "family"),
    [
        ("logistic", "kind", {}),
        ("glm", "count", {"family": "poisson", "exposure": "years"}),
        ("glm", "y", {"family": "gaussian", "offset": "years"}),
    ],
)
def test_likelihoods_have_the_errors_of_memory(table, name, y, family, options):
    both(name, f"{y} ~ x + stamp + shop", table, **family, **options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("cost ~ x", {"family": "gamma", "sample_weight": "w"}),
        ("cost ~ x", {"family": "gaussian", "link": "log", "offset": 1}),
        ("count ~ x + offset(log(years))", {"family": "tweedie", "power": 1.3}),
        ("count ~ x", {"family": "negative_binomial"}),
        ("count ~ x - 1", {"family": "negative_binomial", "theta": 2.0, "exposure": 0.5}),
        ("wins ~ x", {"family": "binomial", "link": "probit", "trials": "tries"}),
        ("answer ~ shop", {"family": "binomial", "link": "cloglog"}),
        ("count ~ 1", {"family": "poisson"}),
    ],
    ids=str,
)
def test_each_family_gives_the_fit_of_memory(table, formula, options):
    both("glm", formula, table, **options)


def test_clustered_errors_are_those_of_statsmodels(table):
    parts = dd.from_pandas(table, 4)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(table.firm)[0]}}
    fit = linregc.dask.least_squares(parts[["x"]], parts.y, cluster=parts.firm)
    assert_allclose(fit.stderr, smf.ols("y ~ x", table).fit(**clustered).bse[1:], 1e-10)
    fit = linregc.dask.glm("count ~ x", parts, family="poisson", exposure="years", cluster="firm")
    peer = smf.glm("count ~ x", table, family=sm.families.Poisson(), exposure=table.years)
    assert_allclose(fit.stderr, peer.fit(tol=1e-13, **clustered).bse[1:], 1e-8)
    assert_allclose(linregc.dask.predict(fit, parts).compute(), peer.fit(tol=1e-13).mu, 1e-8)


@pytest.mark.parametrize(
    ("name", "y", "family"),
    [("least_squares", "y", {}), ("logistic", "answer", {}), ("glm", "cost", {"family": "gamma"})],
)
def test_a_column_that_rests_on_one_cluster_has_no_error(table, name, y, family):
    table["treated"] = table.firm == "firm 3"
    fit = both(name, f"{y} ~ x + treated", table, cluster="firm", **family)
    assert np.isnan(fit.stderr).tolist() == [False, True]


@pytest.mark.parametrize("covariance", ["hc1", "hc3"])
def test_rows_of_leverage_one_or_nearly_one_keep_their_digits(table, covariance):
    table["alone"] = np.arange(ROWS) == 150
    table.loc[7, "x"] = 1e7
    both("least_squares", "y ~ x + alone + years", table, covariance=covariance)
    both("glm", "cost ~ alone + years", table, family="gamma", covariance="hc1")


@pytest.mark.parametrize("options", [{"covariance": "hc1"}, {"cluster": "n"}], ids=str)
def test_a_large_factor_has_robust_errors(table, options):
    table = pd.concat([table.assign(y=table.y * k, g=np.arange(ROWS) // 2) for k in (1, 2, 3)])
    both("least_squares", "y ~ x + C(g)", table.reset_index(drop=True), **options)


def test_separated_rows_and_their_clusters_are_not_counted(table):
    table["closed"] = table.firm == "firm 3"
    table.loc[table.closed, "count"] = 0
    options = {"family": "poisson", "cluster": "firm"}
    with pytest.warns(linregc.SeparationWarning):
        found = linregc.dask.glm("count ~ x + closed", dd.from_pandas(table, 3), **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.SeparationWarning)
        expected = linregc.glm("count ~ x + closed", table, **options)
    assert found.n_clusters == expected.n_clusters
    assert found.n_uninformative == table.closed.sum()
    assert_allclose(found.stderr, expected.stderr, 1e-8)


def test_a_null_in_any_role_drops_its_row(table):
    for row, name in enumerate(["firm", "years", "shop", "count", "w"]):
        table[name] = table[name].mask(table.index == 60 * row + 1)
    table.loc[200:, "x"] = np.nan  # a whole partition
    options = {"family": "poisson", "exposure": "years", "cluster": "firm", "sample_weight": "w"}
    both("glm", "count ~ x + shop", table, missing="drop", **options)
    with pytest.raises(ValueError, match="partition 0: cluster has NaN or a null at row 1"):
        linregc.dask.least_squares("y ~ stamp", dd.from_pandas(table, 3), cluster="firm")


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_arrow_columns_with_nulls_give_the_fit_of_memory(table, convert, family):
    table = table[["x", "shop", "firm", "day", "years", "w", "count"]].copy()
    for row, name in enumerate(table):
        table[name] = table[name].mask(table.index == 40 * row + 2)
    roles = {"y": "count", "offset": "years", "sample_weight": "w", "cluster": ["firm", "day"]}
    options = {"family": family, "missing": "drop"}
    found = in_parts.glm(Slices(lambda _: convert(table), **roles), **options)
    assert_same(found, linregc.glm(table, **roles, **options))


def test_sparse_rows_give_the_errors_of_memory(table):
    X = scipy.sparse.random(ROWS, 6, 0.2, "csr", random_state=0)
    parts = da.from_array(X, (70, 6), asarray=False)
    options = {"covariance": "hc2", "sample_weight": table.w.to_numpy()}
    found = linregc.dask.least_squares(parts, table.y.to_numpy(), **options)
    assert_same(found, linregc.least_squares(X, table.y.to_numpy(), **options))


def test_parts_may_be_tiny_and_come_in_another_order_in_each_pass(table):
    table = table[["x", "shop", "firm", "day", "answer"]]
    roles = {"y": "answer", "cluster": ["firm", "day"]}
    parts = Slices(lambda number: table.sample(frac=1, random_state=number), **roles)
    assert_same(in_parts.logistic(parts), linregc.logistic(table, **roles))


@pytest.mark.parametrize("options", [{"covariance": "hc3"}, {"cluster": "n"}], ids=str)
def test_robust_least_squares_takes_two_passes(table, options):
    options = dict(options)
    roles = {"cluster": options.pop("cluster")} if "cluster" in options else {}
    parts = Slices(lambda _: table[["x", "n", "y"]], y="y", **roles)
    in_parts.least_squares(parts, **options)
    assert parts.passes == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "300 rows became 299"),
        (lambda t: t.assign(x=t.x * (1 + 1e-6)), "X has other values"),
        (lambda t: t.assign(x=t.x.to_numpy()[::-1]), "X has other values"),
        (lambda t: t.assign(shop=t.shop.replace("b", "c")), "X has other values"),
        (lambda t: t.assign(y=t.y + (t.index == 5)), "y has other values"),
        (lambda t: t.assign(w=t.w * 2), "sample_weight has other values"),
        (lambda t: t.assign(firm=t.firm.replace("firm 1", "firm 2")), "cluster has other values"),
        (lambda t: t.assign(firm=t.firm.replace("firm 1", "new")), "cluster has a new label"),
    ],
)
def test_data_that_changes_between_passes_is_an_error(table, change, message):
    table = table[["x", "shop", "firm", "w", "y"]].assign(x=table.x * 1e-200, w=table.w + 1)
    parts = Slices(
        lambda n: change(table) if n else table, y="y", sample_weight="w", cluster="firm"
    )
    with pytest.raises(ValueError, match=f"changed between two passes of the fit: {message}"):
        in_parts.least_squares(parts)


def test_a_source_that_is_read_once_is_refused_unread_unless_one_pass_is_enough(table):
    table = table[["x", "count"]]
    parts = Slices(lambda _: table, is_repeatable=False, y="count")
    for fit, options in [
        (in_parts.least_squares, {"covariance": "hc1"}),
        (in_parts.logistic, {}),
        (in_parts.glm, {"family": "poisson"}),
    ]:
        with pytest.raises(ValueError, match="can be read only once"):
            fit(parts, **options)
    assert parts.passes == 0
    expected = linregc.glm(table, "count", family="gaussian")
    assert_same(in_parts.glm(parts, family="gaussian"), expected)
    assert parts.passes == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance": "hac"}, '"hac" needs all the rows in memory'),
        ({"covariance": "hc3", "cluster": "firm"}, "the jackknife"),
        ({"cluster": "tries"}, "only one cluster"),
        ({"cluster": ["firm", "day", "n"]}, "one or two columns"),
        ({"covariance": "hc1", "positive": True}, "no standard errors"),
    ],
)
def test_errors_that_cannot_be_had_are_refused_by_name(table, options, message):
    with pytest.raises(ValueError, match=message):
        linregc.dask.least_squares("y ~ x", dd.from_pandas(table, 2), **options)


def test_an_impossible_y_is_refused_with_its_partition(table):
    table.loc[205, "count"] = -1
    with pytest.raises(ValueError, match="partition 2: y has -1 at row 5"):
        linregc.dask.glm("count ~ x", dd.from_pandas(table, 3), family="poisson")
