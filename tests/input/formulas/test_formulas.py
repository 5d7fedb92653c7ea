"""Formulas give the fit to formulaic's own model matrix, without building it."""

import json
import pickle
import subprocess
import sys
import tracemalloc

import dask.dataframe as dd
import formulaic
import linregc
import linregc.dask
import linregc.plot
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

ROWS = 240
KINDS = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.from_pandas(frame).cast({"b": pl.Enum(["low", "high"])}),
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}
STATEFUL = "log(y) ~ center(x) * a + scale(z) + poly(n, 2) + bs(z, df=4):flag + C(n // 3):x:z"


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "x": rng.uniform(1, 3, ROWS),
            "a": rng.choice(["q", "p", "r"], ROWS),
            "z": rng.normal(size=ROWS),
            "b": pd.Categorical(rng.choice(["low", "high"], ROWS), ["low", "high"], ordered=True),
            "y": rng.uniform(1, 2, ROWS),
            "n": rng.integers(1, 5, ROWS),
            "flag": rng.random(ROWS) < 0.5,
            "net weight": rng.uniform(1, 2, ROWS),
        }
    )


def expanded(formula, frame, **options):
    """formulaic's features, less the intercept, and its targets."""
    y, X = formulaic.model_matrix(formula, frame, context={"cube": cube}, **options)
    return pd.DataFrame(X).drop(columns="Intercept", errors="ignore").astype(float), y.squeeze()


def assert_same_fit(fit, expected):
    assert fit.feature_names == expected.feature_names
    assert_allclose(fit.coef, expected.coef, rtol=1e-9, atol=1e-11)
    assert_allclose(fit.intercept, expected.intercept, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "formula",
    [
        "log(y) ~ log(x) * a + b",
        "y ~ 0 + x + a + b",
        "y ~ a:b + x - 1",
        "y ~ .",
        "log(y) ~ . - a + x:z",
        "y ~ a:b",
        "y ~ b:a:x",
        "y ~ a * b * z",
        "y ~ a / x",
        "y ~ a / b",
        "y ~ (a + b + x) ** 2",
        "y ~ `net weight` + log(`net weight`):a + Q('x')",
        "y + log(x) ~ z + a",
        "y ~ C(n) * x + C(flag)",
        "y ~ C(n // 2) + C(x > 2)",
        "y ~ C(a, levels=['r', 'q', 'p'])",
        "y ~ C(a, contr.treatment(base='q')) * x",
        "y ~ C(a, contr.treatment)",
        "y ~ C(n, Treatment(3)) + a:b:C(flag)",
        "y ~ center(`net weight`) + center(`x`) + I(np.pi * z)",
        "y ~ sqrt(x) + exp(z) + np.log(x) + I(x * z) + {z ** 2} + flag + I(a == 'p')",
        "y ~ center(x) + scale(log(x)):a + scale(center(z) ** 2)",
        "y ~ poly(x, 3) * a",
        "y ~ a:poly(x, 2):b",
        "y ~ poly(z, 2):b:poly(x, 2):a:C(flag)",
        "y ~ poly(x, 2, raw=True):bs(z, df=4)",
        "y ~ bs(x, df=5, include_intercept=True)",
    ],
)
def test_a_formula_gives_the_fit_to_formulaics_model_matrix(formula, kind, frame):
    y, X = formulaic.model_matrix(formula, frame, context={"sqrt": np.sqrt})
    solution = np.linalg.lstsq(X.to_numpy(float), y.to_numpy().squeeze(), rcond=None)[0]
    is_feature = X.columns != "Intercept"
    data = KINDS[kind](frame)
    fit = linregc.least_squares(formula, data)
    assert fit.feature_names == tuple(X.columns[is_feature])
    assert fit.target_names == tuple(y.columns)
    assert_allclose(fit.coef, solution[is_feature].T, rtol=1e-9, atol=1e-11)
    assert_allclose(fit.predict(data[:7]), X.to_numpy(float)[:7] @ solution, rtol=1e-9)


def test_with_a_penalty_every_factor_keeps_every_level(frame):
    formula = "y ~ a * x + C(n, Treatment(2)):b"
    X, y = expanded(formula, frame, ensure_full_rank=False)
    assert_same_fit(
        linregc.least_squares(formula, frame, alpha=2.0), linregc.least_squares(X, y, alpha=2.0)
    )
    assert_same_fit(linregc.ridge_cv(formula, frame, [1, 10]), linregc.ridge_cv(X, y, [1, 10]))


def test_a_factor_of_many_levels_is_never_expanded():
    levels = 100_000
    frame = pd.DataFrame({"shop": np.tile(np.arange(levels), 2)})
    frame["y"] = frame["shop"] % 7.0
    tracemalloc.start()
    fit = linregc.least_squares("y ~ 0 + C(shop)", frame, alpha=2.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * levels
    assert_allclose(fit.coef, np.arange(levels) % 7 / 2, atol=1e-9)  # 2y / (2 + alpha)


def test_gradient_descent_takes_a_formula(frame):
    formula = "y ~ log(x) * a"
    assert_allclose(
        linregc.gradient_descent(formula, frame).coef,
        linregc.gradient_descent(*expanded(formula, frame)).coef,
        rtol=1e-6,
    )


@pytest.mark.parametrize("target", ["label", "C(label)", "I(x > 2)"])
@pytest.mark.parametrize("classifier", [linregc.perceptron, linregc.pocket])
def test_a_classifier_takes_its_labels_from_the_target(classifier, target, frame):
    frame = frame[abs(frame["x"] - 2) > 0.2].assign(label=lambda f: np.where(f["x"] > 2, "y", "n"))
    fit = classifier(f"{target} ~ log(x) + a", frame)
    labels = frame["label"] if "label" in target else frame["x"] > 2
    assert fit.feature_names == ("log(x)", "a[T.q]", "a[T.r]")
    assert_array_equal(fit.predict(frame), labels)
    assert fit.score(frame) == fit.score(frame, labels) == 1


def test_groups_and_windows_take_a_formula(frame):
    formula = "log(y) ~ log(x) + z:b"
    X, y = expanded(formula, frame)
    assert_same_fit(
        linregc.grouped_least_squares(formula, frame, "a"),
        linregc.grouped_least_squares(X, y, frame["a"]),
    )
    assert_same_fit(
        linregc.rolling_least_squares(formula, frame, 50), linregc.rolling_least_squares(X, y, 50)
    )


def test_a_dot_leaves_out_the_columns_that_are_used_otherwise(frame):
    data = frame[["y", "x", "z", "n"]].rename(columns={"y": "scale"})
    fit = linregc.least_squares("center(scale) ~ .", data, sample_weight="n")
    assert fit.feature_names == ("x", "z")


@pytest.mark.parametrize(
    "formula",
    [
        "log(y) ~ log(x) * a + a:b + C(n, Treatment(2))",
        "y ~ a:b + C(a, levels=['r', 'p', 'q']):poly(x, 2, raw=True)",
        "y ~ x * z",
    ],
)
def test_chunks_give_the_whole_fit_though_a_level_comes_late(formula, frame):
    frame = frame.sort_values("a", ascending=False, ignore_index=True)
    expected = linregc.least_squares(*expanded(formula, frame))
    accumulator = linregc.Accumulator()
    for start in range(0, ROWS, 60):
        accumulator.update(formula, frame[start : start + 60])
    for fit in (accumulator.solve(), linregc.dask.least_squares(formula, dd.from_pandas(frame, 4))):
        assert_same_fit(fit, expected)
        assert_allclose(fit.error(frame), expected.in_sample_error, rtol=1e-9)
    penalised = linregc.least_squares(*expanded(formula, frame, ensure_full_rank=False), alpha=2.0)
    assert_same_fit(accumulator.solve(alpha=2.0), penalised)


def test_a_transform_that_needs_all_the_rows_is_refused_for_chunks(frame):
    with pytest.raises(ValueError, match=r"center\(x\).*all the rows"):
        linregc.Accumulator().update("y ~ center(x)", frame)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_integer_arithmetic_does_not_overflow(dtype):
    n = np.array([3, 50, 100, 120])
    frame = pd.DataFrame({"n": n.astype(dtype), "m": n.astype(dtype)})
    for term, values in {
        "I(n ** 10)": n**10.0,
        "n:m": n**2.0,
        "I(-n)": -n,
        "log(n)": np.log(n),
    }.items():
        fit = linregc.least_squares(f"y ~ 0 + {term}", frame.assign(y=2 * values))
        assert_allclose(fit.coef, [2], rtol=1e-14)


def test_differences_of_large_integers_are_exact():
    steps = np.arange(5)
    frame = pd.DataFrame({"t": 2**60 + steps, "y": 3.0 * steps})
    assert_allclose(linregc.least_squares(f"y ~ I(t - {2**60})", frame).coef, [3], rtol=1e-14)


def test_a_nan_that_a_transform_makes_is_an_error_that_names_the_term(frame):
    row = int(np.argmax(frame["z"] < 0))
    with pytest.raises(ValueError, match=rf"NaN at row {row}, .*log\(z\)"):
        linregc.least_squares("y ~ a:log(z)", frame)


@pytest.mark.parametrize("kind", KINDS)
def test_transforms_and_levels_are_learnt_from_the_rows_used(kind, frame):
    frame.loc[frame["z"] < 0, "a"] = "dropped"
    frame.loc[:9, "y"] = np.nan
    frame.loc[10:19, "x"] = np.nan
    frame.loc[20:29, "n"] = 0
    formula = "y ~ poly(x, 2) + a * log(z) + center(`net weight`) + I(x > 2)"
    fit = linregc.least_squares(formula, KINDS[kind](frame), missing="drop", sample_weight="n")
    used = frame[30:].query("z > 0")
    assert_same_fit(fit, linregc.least_squares(*expanded(formula, used), sample_weight=used["n"]))
    assert fit.n_samples == len(used)
    unknown = (frame["z"] < 0) | frame["x"].isna()
    assert_array_equal(np.isnan(fit.predict(KINDS[kind](frame), missing="nan")), unknown)


def test_a_row_of_no_weight_may_make_a_term_infinite(frame):
    formula, used = "y ~ z:log(n - 1) + center(log(n - 1))", frame[frame["n"] > 1]
    fit = linregc.least_squares(formula, frame, sample_weight=frame["n"] > 1)
    assert_same_fit(fit, linregc.least_squares(*expanded(formula, used)))


def test_an_unseen_level_is_an_error_or_nan(frame):
    fit = linregc.least_squares("y ~ a:b", frame)
    new = frame[:2].assign(a=["p", "new"])
    with pytest.raises(ValueError, match="new"):
        fit.predict(new)
    assert np.isnan(fit.predict(new, missing="nan")).tolist() == [False, True]


@pytest.mark.parametrize(("formula", "option"), [("y ~ x + a - 1", True), ("y ~ x + a", False)])
def test_either_the_formula_or_the_option_removes_the_intercept(formula, option, frame):
    X, y = expanded("y ~ x + a - 1", frame)
    for function, *more in [
        (linregc.least_squares,),
        (linregc.ridge_cv, [1.0]),
        (linregc.gradient_descent,),
        (linregc.grouped_least_squares, frame["b"]),
        (linregc.rolling_least_squares, 60),
    ]:
        fit = function(formula, frame, *more, fit_intercept=option)
        expected = function(X, y, *more, fit_intercept=False)
        assert fit.feature_names == expected.feature_names
        assert_allclose(fit.coef, expected.coef, rtol=1e-7)
    assert_same_fit(
        linregc.Accumulator().update(formula, frame).solve(fit_intercept=option),
        linregc.least_squares(X, y, fit_intercept=False),
    )
    assert linregc.pocket(formula.replace("y", "b"), frame, fit_intercept=option).intercept == 0


def test_error_and_score_compute_the_target_unless_they_are_given_its_values(frame):
    fit = linregc.least_squares("scale(log(y)) ~ x + a", frame)
    logs = np.log(frame["y"])
    targets = ((logs - logs.mean()) / logs.std())[:50]
    part = frame[:50]
    error = np.mean((targets - fit.predict(part)) ** 2)
    for arguments in [(part,), (part, "y"), (part.drop(columns="y"), targets)]:
        assert_allclose(fit.error(*arguments), error, rtol=1e-12)
    assert_allclose(fit.score(part), 1 - error / targets.var(ddof=0), rtol=1e-9)


def test_new_rows_must_be_a_frame_with_the_raw_columns(frame):
    fit = linregc.least_squares("y ~ log(x) + a", frame)
    with pytest.raises(TypeError, match='dataframe with the columns "x", "a"'):
        fit.predict(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r'lacks columns.*"x"'):
        fit.predict(frame[["a"]])
    assert fit.predict(frame.iloc[3]) == pytest.approx(fit.predict(frame)[3], rel=1e-14)
    assert np.isnan(fit.predict(pl.DataFrame({"x": [None], "a": ["p"]}), missing="nan")).all()


def test_plots_draw_the_variables_of_the_formula(frame):
    ax = linregc.plot.regression(
        linregc.least_squares("log(y) ~ log(x)", frame), frame, ax=Figure().subplots()
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x", "log(y)")
    assert_allclose(ax.collections[0].get_offsets(), np.c_[frame.x, np.log(frame.y)])
    fit = linregc.pocket("b ~ log(x) + z", frame, history=True)
    ax = linregc.plot.boundary(fit, frame, ax=Figure().subplots())
    assert len(ax.collections[2].get_offsets()) == (fit.predict(frame) != frame["b"]).sum()
    assert fit.history.error(frame).min() == fit.in_sample_error


def test_a_formula_cannot_write_to_the_frame(frame):
    before = frame.copy()
    with pytest.raises(ValueError, match="cannot compute"):
        linregc.least_squares("y ~ log(x, z)", frame)
    assert frame.equals(before)


def test_an_accumulator_keeps_to_one_formula_through_a_file(frame, tmp_path):
    linregc.Accumulator().update("y ~ x:a", frame[:100]).save(tmp_path / "seen.json")
    accumulator = linregc.load(tmp_path / "seen.json")
    with pytest.raises(ValueError, match='accumulator has the formula "y ~ x:a"'):
        accumulator.update("y ~ x * a", frame[100:])
    fit = accumulator.update("y ~ x:a", frame[100:]).solve()
    assert_same_fit(fit, linregc.least_squares(*expanded("y ~ x:a", frame)))


def test_dask_sees_the_callers_names_and_drops_rows(frame):
    frame.loc[:70, "x"] = np.nan  # the whole first partition
    formula, parts = "y ~ cube(x) * a + I(x > 2)", dd.from_pandas(frame, 4)
    fit = linregc.dask.least_squares(formula, parts, sample_weight="n", missing="drop")
    used = frame[71:]
    X, y = expanded(formula, used)
    assert_same_fit(fit, linregc.least_squares(X, y, sample_weight=used["n"]))
    assert fit.n_dropped == 71
    predicted = linregc.dask.predict(fit, parts, missing="nan").compute()
    assert_allclose(predicted[71:], X @ fit.coef + fit.intercept)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("x + z", "no target"),
        ("y ~ x +", "cannot read"),
        ("y ~ x | a | b", "one | may come"),
        ("y ~ 0", "neither features nor an intercept"),
        ("y ~ log(size)", "size"),
        ("y ~ log(a)", r"log\(a\)"),
        ("y ~ I(b > 'low')", "== and !="),
        ("y ~ C(a, Treatment('s'))", 'base.*"p", "q", "r"'),
        ("y ~ C(a, Sum)", "C takes a column"),
        ("y ~ 2:x", r"I\(2 \* x\)"),
        ("y ~ I(3)", "each row"),
        ("y ~ C(a, levels=['p', 'q'])", r"\br\b"),
        ("y ~ log(n - 1)", r"inf at row.*log\(n - 1\)"),
        ("a ~ x", r"\ba\b"),
    ],
)
def test_a_bad_formula_is_refused_with_the_cause(formula, message, frame):
    with pytest.raises((ValueError, TypeError), match=message):
        linregc.least_squares(formula, frame)


def test_a_saved_fit_predicts_the_same_bits_in_a_new_process(frame, tmp_path):
    fit = linregc.least_squares(STATEFUL, frame)
    fit.save(tmp_path / "fit.json")
    frame[:20].drop(columns="y").to_parquet(tmp_path / "new.parquet")
    script = (
        "import linregc, polars;"
        "print(linregc.load('fit.json').predict(polars.read_parquet('new.parquet')).tolist())"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert json.loads(output) == fit.predict(frame)[:20].tolist()


def cube(values):
    return values**3


def test_other_functions_fit_and_pickle_but_are_not_saved(frame, tmp_path):
    order = ["r", "q", "p"]  # noqa: F841
    formula = "y ~ cube(x) + np.sinc(z) + I(z.abs()) + C(a, levels=order) + center(n)"
    fit = linregc.least_squares(formula, frame)
    y, X = formulaic.model_matrix(formula, frame)
    expected = X.to_numpy() @ np.linalg.lstsq(X, y, rcond=None)[0][:, 0]
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(frame), expected, rtol=1e-9)
    with pytest.raises(ValueError, match="calls cube"):
        fit.save(tmp_path / "fit.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("right_side", "cause"),
    [
        ("I(k^2)", r"write \*\* for a power"),
        ("k + k^2", r"write I\(k\*\*2\)"),
        (". - K", 'lacks columns that the formula names: "K"'),
        ("I(k - k.rank())", "depends on the other rows"),
        ("k - g", "takes away a term that is not there"),
        ("log(k, 10)", "log takes one argument"),
        ("ln(k)", "calls ln"),
        ("log(g)", "needs numbers"),
        ("C(k, Treatment(0))", "among 1, 2, 3"),
    ],
)
def test_a_slip_that_would_fit_another_model_is_refused(right_side, cause):
    frame = pd.DataFrame({"k": [1, 1, 1, 2, 3, 3], "g": list("ababab"), "y": range(6)})
    with pytest.raises(ValueError, match=cause):
        linregc.least_squares(f"y ~ {right_side}", frame)
