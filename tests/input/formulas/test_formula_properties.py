"""Random formulas, on tables with nulls in each library."""

import warnings

import formulaic
import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

ROWS = 150
KINDS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


def filled(pattern, *parts):
    return st.builds(pattern.format, *parts)


# Every one of these is null exactly where a column that it reads is, and is finite elsewhere.
numbers = st.recursive(
    st.sampled_from(["x", "z", "n", "`net weight`", "t.dt.hour"]),
    lambda inner: st.one_of(
        filled("({} {} {})", inner, st.sampled_from("+-*"), inner),
        filled("({} / (1 + {} ** 2))", inner, inner),
        filled("({} {})", inner, st.sampled_from(["// 2", "% 3", "- 0.5", "* (a == 'p')", "* f"])),
        filled("np.{}({})", st.sampled_from(["tanh", "sin", "abs", "floor", "arcsinh"]), inner),
        filled("np.log1p(np.square({}))", inner),
        filled("np.maximum({}, {})", inner, inner),
        filled("np.where(({0} > 0) & ~f, {0}, -1)", inner),
        filled("({}).clip(-1, 2)", inner),
    ),
    max_leaves=4,
)
smooth = st.sampled_from(["x", "z", "np.exp(x)", "x * z", "`net weight`"])
variables = st.one_of(
    st.sampled_from(["x", "z", "n", "a", "b", "f", "C(n)", "C(a, contr.treatment(base='q'))"]),
    st.sampled_from(["C(n > 2)", "C(a.str.upper())", "C(t.dt.hour // 12)"]),
    filled("I({})", numbers),
    filled("center({})", numbers),
    filled("scale({})", smooth),
    filled("poly({}, {})", smooth, st.sampled_from(["2", "3", "2, raw=True"])),
    filled("bs({}, {})", smooth, st.sampled_from(["df=4", "df=3, degree=1", "degree=2"])),
    filled("cr({}, df=3, constraints='center')", smooth),
)
terms = st.one_of(
    st.lists(variables, min_size=1, max_size=3, unique=True).map(":".join),
    st.lists(variables, min_size=2, max_size=2, unique=True).flatmap(
        lambda pair: st.sampled_from(["{} * {}", "{} / {}", "({} + {}) ** 2"]).map(
            lambda pattern: pattern.format(*pair)
        )
    ),
)
formulas = filled(
    "{} ~ {}{}",
    st.sampled_from(["y", "np.exp(y)"]),
    st.lists(terms, min_size=1, max_size=3).map(" + ".join),
    st.sampled_from(["", "", " - 1"]),
)


def table(seed):
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.integers(1000, size=ROWS), "h")
    whole = pd.DataFrame(
        {
            **{name: rng.normal(size=ROWS) for name in ("x", "z", "y", "net weight")},
            "n": rng.integers(1, 5, ROWS),
            "a": rng.choice(["q", "p", "r"], ROWS),
            "b": pd.Categorical(rng.choice(["high", "low"], ROWS)),
            "f": rng.random(ROWS) < 0.5,
            "t": pd.Timestamp("2024-03-01", tz="Europe/Oslo") + hours,
        }
    )
    holed = whole.astype({"n": "Int64", "f": "boolean"}).mask(rng.random(whole.shape) < 0.03)
    return whole, holed


@given(formula=formulas, kind=st.sampled_from(KINDS), seed=st.integers(0, 1000))
def test_a_formula_is_formulaics_matrix_alone_and_after_saving(formula, kind, seed, tmp_path):
    whole, holed = table(seed)
    data = kind(holed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        fit = linregc.least_squares(formula, data, missing="drop")
    read = [c for c in whole if c in fit._schema.formula.columns]
    used = np.flatnonzero(holed[read].notna().all(axis=1))
    assert fit.n_samples == len(used)

    y, X = formulaic.model_matrix(formula, whole.iloc[used], na_action="raise")
    X = pd.DataFrame(X).drop(columns="Intercept", errors="ignore").astype(float)
    assert fit.feature_names == tuple(X.columns)
    rows = kind(holed.iloc[used].reset_index(drop=True))
    features, targets = map(linregc._input.dense, fit._inputs.examples(rows, None))
    assert_allclose(features, X, rtol=1e-11, atol=1e-12 * np.abs(X).to_numpy().max())
    assert_allclose(targets, y.to_numpy()[:, 0], rtol=1e-15)

    predicted = fit.predict(rows)
    size = np.abs(features) @ np.abs(fit.coef) + abs(fit.intercept)
    for row in (0, len(used) // 2, len(used) - 1):
        assert abs(fit.predict(rows[row : row + 1])[0] - predicted[row]) <= 1e-14 * size[row]
    for row in np.flatnonzero(holed[list(fit._inputs.columns)].isna().any(axis=1))[:3]:
        assert np.isnan(fit.predict(data[int(row) : int(row) + 1], missing="nan")[0])

    fit.save(tmp_path / "fit.json")
    assert_array_equal(linregc.load(tmp_path / "fit.json").predict(rows), predicted)
