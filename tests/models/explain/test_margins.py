"""Margins and effects, against statsmodels, and against differences of `predict` by hand."""

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from linregc import glm, huber, iv, lasso, least_squares, logistic, quantile
from numpy.testing import assert_allclose


def table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    x, z, offer = rng.uniform(0.5, 3, rows), *rng.normal(size=(2, rows))
    g, d = rng.choice(["a", "b", "c"], rows), rng.integers(2, size=rows)
    signal = np.sin(x) + z / 2 + (g == "b") * x / 3 - d / 2
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "d": d,
            "offer": offer + z,
            "firm": rng.integers(20, size=rows),
            "years": rng.uniform(0.5, 2, rows),
            "y": signal + rng.normal(size=rows),
            "count": rng.poisson(np.exp(signal)),
            "won": (signal + rng.logistic(size=rows) > 0.8) * 1,
            "kind": np.digitize(signal + rng.logistic(size=rows), [0, 1.5]),
        }
    )


TABLE = table()


def predicted(fit, frame):
    if not hasattr(fit, "predict_proba"):
        return fit.predict(frame).reshape(len(frame), -1)
    probabilities = fit.predict_proba(frame)
    return probabilities[:, 1:] if fit.coef.ndim == 1 else probabilities


def moved(fit, k, step):
    """The fit, with one parameter changed."""
    parameters = np.c_[np.ravel(fit.intercept), np.atleast_2d(fit.coef)]
    parameters.flat[k] += step
    changed = {
        "intercept": parameters[:, 0].reshape(np.shape(fit.intercept))[()],
        "coef": parameters[:, 1:].reshape(fit.coef.shape).copy(),
    }
    return type(fit)(vars(fit) | changed)


def by_hand(fit, estimate):
    """An estimate for each class, and its error by the delta method with differences."""
    covariance = fit.cov_params()
    gradient = np.array(
        [
            (estimate(moved(fit, k, 1e-4)) - estimate(moved(fit, k, -1e-4))) / 2e-4
            for k in range(len(covariance))
        ]
    )
    return estimate(fit), np.sqrt(np.diag(gradient.T @ covariance @ gradient))


def slope_in(name, frame=TABLE, step=1e-4):
    up, down = (frame.assign(**{name: frame[name] + each}) for each in (step, -step))
    return lambda fit: (predicted(fit, up) - predicted(fit, down)).mean(axis=0) / (2 * step)


def change_in(name, level, base, frame=TABLE):
    at_level, at_base = (frame.assign(**{name: each}) for each in (level, base))
    return lambda fit: (predicted(fit, at_level) - predicted(fit, at_base)).mean(axis=0)


def assert_row(margins, term, expected):
    found = margins[margins["term"] == term]
    assert_allclose(found["coef"], expected[0], 1e-5, 1e-8)
    assert_allclose(found["stderr"], expected[1], 1e-5)


SPLINES = 'bs(x, df=4, extrapolation="extend") * g + z * d + z:x'
FITS = {
    "least squares": lambda: least_squares(f"y ~ {SPLINES}", TABLE),
    "clustered": lambda: least_squares(f"y ~ {SPLINES}", TABLE, cluster="firm"),
    "frame": lambda: least_squares(TABLE[["x", "g", "z", "d"]], TABLE["y"], covariance="hc3"),
    "natural": lambda: least_squares("y ~ g * cr(x, df=3) + poly(z, 3):d + d", TABLE),
    "iv": lambda: iv("y ~ log(x) * g + d + [z ~ offer]", TABLE),
    "quantile": lambda: quantile("y ~ sqrt(x) + z * d + g", TABLE),
    "huber": lambda: huber("y ~ I(x / (3 + d)) + z + g", TABLE),
    "poisson": lambda: glm(f"count ~ {SPLINES}", TABLE, family="poisson", exposure="years"),
    "offset": lambda: glm("count ~ x + z + d + g + offset(log(x))", TABLE, family="poisson"),
    "probit": lambda: glm("won ~ x * g + z + d", TABLE, family="binomial", link="probit"),
    "cloglog": lambda: glm("won ~ x * g + z + d", TABLE, family="binomial", link="cloglog"),
    "logistic": lambda: logistic(f"won ~ {SPLINES}", TABLE),
    "multinomial": lambda: logistic("kind ~ x * g + I(z**2) + z + d", TABLE),
}


@pytest.mark.parametrize("name", FITS)
def test_margins_are_differences_of_predictions_with_the_delta_method(name):
    fit = FITS[name]()
    margins = fit.margins(TABLE)
    assert set(margins["term"]) == {"x", "z", "d", "g[T.b]", "g[T.c]"}
    assert list(margins.columns) == list(fit.to_frame().columns)
    assert_row(margins, "x", by_hand(fit, slope_in("x")))
    assert_row(margins, "z", by_hand(fit, slope_in("z")))
    assert_row(margins, "d", by_hand(fit, change_in("d", 1, 0)))
    assert_row(margins, "g[T.c]", by_hand(fit, change_in("g", "c", "a")))


@pytest.mark.parametrize("name", FITS)
def test_an_effect_is_the_average_prediction_with_both_columns_set(name):
    fit = FITS[name]()
    effect = fit.effect(TABLE, "x", by="g", at=[1, 2.5])
    for level, value in [("a", 1), ("c", 2.5)]:
        rows = TABLE.assign(x=value, g=level)
        found = effect[(effect["g"] == level) & (effect["x"] == value)]
        mean, stderr = by_hand(fit, lambda fit, rows=rows: predicted(fit, rows).mean(axis=0))
        assert_allclose(found["prediction"], mean, 1e-12)
        assert_allclose(found["stderr"], stderr, 1e-5)


def test_a_column_outside_the_model_groups_the_rows():
    fit = logistic("won ~ x * z", TABLE)
    expected = TABLE.assign(p=fit.predict_proba(TABLE.assign(x=2))[:, 1]).groupby("g")["p"].mean()
    assert_allclose(fit.effect(TABLE, "x", by="g", at=2)["prediction"], expected, 1e-12)


def test_many_numbers_as_by_give_three_curves():
    found = logistic("won ~ x * z", TABLE).effect(TABLE, "x", by="z", at=2)
    assert_allclose(found["z"], np.quantile(TABLE["z"], [0.1, 0.5, 0.9], method="inverted_cdf"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (logistic, smf.logit),
        (lambda *given: glm(*given, family="binomial", link="logit"), smf.logit),
        (lambda *given: glm(*given, family="poisson", covariance="classical"), smf.poisson),
    ],
)
def test_margins_agree_with_statsmodels(ours, theirs):
    expected = theirs("won ~ x + z + d", TABLE).fit(disp=0, tol=1e-12).get_margeff(dummy=True)
    found = ours("won ~ x + z + d", TABLE).margins(TABLE)
    assert_allclose(found["coef"], expected.margeff, 1e-7)
    assert_allclose(found["stderr"], expected.margeff_se, 1e-6)
    assert_allclose(found[["low", "high"]], expected.conf_int(), 1e-6)


def own_function(x):
    return np.log(x) * x


SMOOTH = [f"np.{name}(x / 4)" for name in linregc._input.formulas.functions.ON_FLOATS]
SMOOTH = [each for each in SMOOTH if not any(step in each for step in ("sign", "floor", "ceil"))]


@pytest.mark.parametrize(
    "term",
    [
        *SMOOTH,
        "I(x**z) + I(-x % 7) + I(2**x)",
        "np.power(x, 1.5) + I(z / x) + abs(x - z)",
        "np.minimum(x, z) + np.maximum(z, x * x) + np.fmin(x, 2) + np.fmax(2.5, -x + 4)",
        "np.where(z > 0, x, np.sqrt(x))",
        "poly(x, 3, raw=True):z",
        "scale(x) + center(log(x))",
        'bs(x, knots=[1, 2], degree=1, extrapolation="extend")'
        ' + bs(x, df=5, extrapolation="extend"):z',
        'bs(x, df=4, lower_bound=1, upper_bound=2.5, extrapolation="clip")',
        "own_function(x)",
    ],
)
def test_the_slope_goes_through_every_function(term):
    fit = least_squares(f"y ~ {term}", TABLE)
    found = fit.margins(TABLE).set_index("term")["coef"]["x"]
    assert found == pytest.approx(slope_in("x", step=1e-6)(fit)[0], 1e-6)


def test_a_step_has_a_row_of_its_own_and_adds_no_slope():
    frame = TABLE.assign(x=TABLE["x"].round(), day=pd.date_range("2020", periods=len(TABLE)))
    fit = least_squares("y ~ x + I(x > 2) + C(day.dt.quarter)", frame)
    margins, coefficients = fit.margins(frame), fit.to_frame()[1:]
    assert list(margins["term"]) == list(coefficients["term"])
    assert_allclose(margins[["coef", "stderr"]], coefficients[["coef", "stderr"]], 1e-10)


def test_levels_are_set_against_the_formulas_base():
    fit = logistic('won ~ C(g, Treatment("b")) + C(firm) + x', TABLE)
    margins = fit.margins(TABLE)
    assert_row(margins, "g[T.a]", by_hand(fit, change_in("g", "a", "b")))
    assert_row(margins, "firm[T.7]", by_hand(fit, change_in("firm", 7, 0)))


def test_many_levels_with_their_own_slopes():
    frame = table(6_000).assign(firm=np.arange(6_000) % 200)
    fit = least_squares("y ~ C(firm) + x + C(firm):d", frame)
    margins = fit.margins(frame).set_index("term")
    R = np.isin(fit.to_frame()["term"], ["C(firm)[T.9]"]) * 1.0
    R += frame["d"].mean() * np.isin(fit.to_frame()["term"], ["C(firm)[9]:d"])
    R -= frame["d"].mean() * np.isin(fit.to_frame()["term"], ["C(firm)[0]:d"])
    assert margins["coef"]["firm[T.9]"] == pytest.approx(change_in("firm", 9, 0, frame)(fit)[0])
    assert margins["stderr"]["firm[T.9]"] == pytest.approx(np.sqrt(R @ fit.cov_params() @ R), 1e-8)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e12, 0), (1e3, 1.7e9)])
@pytest.mark.parametrize("model", [least_squares, logistic])
def test_margins_follow_the_units(model, unit, origin):
    formula = "won ~ bs(x, df=4) + x:z + z"
    frame = TABLE.assign(x=TABLE["x"] * unit + origin)
    expected, found = model(formula, TABLE).margins(TABLE), model(formula, frame).margins(frame)
    for column in ("coef", "stderr"):
        assert_allclose(found[column] * [unit, 1], expected[column], 1e-6)


def test_frequencies_are_repeated_rows():
    counts = TABLE["firm"] % 3
    repeated = TABLE.loc[TABLE.index.repeat(counts)]
    fit = logistic("won ~ x * g", repeated)
    pd.testing.assert_frame_equal(fit.margins(TABLE, sample_weight=counts), fit.margins(repeated))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_every_kind_of_frame_gives_its_own_kind(convert):
    fit, frame = FITS["poisson"](), convert(TABLE)
    for call in (fit.margins, lambda rows: fit.effect(rows, "x", "g")):
        assert type(call(frame)) is type(frame)
        pd.testing.assert_frame_equal(call(frame).to_pandas(), call(TABLE))


def test_arrays_and_several_targets():
    X, y = TABLE[["x", "z", "d"]].to_numpy(), TABLE[["y", "count"]].to_numpy()
    fit = least_squares(X, y, covariance="hc1")
    expected = fit.to_frame().query("term != '(intercept)'").reset_index(drop=True)
    pd.testing.assert_frame_equal(fit.margins(X), expected)
    assert fit.effect(X, "x1", at=0)["prediction"].tolist() == pytest.approx(
        fit.predict(X * [1, 0, 1]).mean(axis=0)
    )


def test_absorbed_effects_leave_errors_only_to_a_linear_models_margins():
    fit, dummies = (least_squares(f"y ~ x * g {sign} C(firm)", TABLE) for sign in "|+")
    pd.testing.assert_frame_equal(fit.margins(TABLE), dummies.margins(TABLE)[:3])
    assert list(fit.effect(TABLE, "x")) == ["x", "prediction"]
    fit, dummies = (glm(f"count ~ x * g {sign} C(firm)", TABLE, family="poisson") for sign in "|+")
    pd.testing.assert_frame_equal(fit.margins(TABLE), dummies.margins(TABLE)[["term", "coef"]][:3])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_penalised_fit_has_margins_without_errors(family):
    fit = lasso("won ~ x * g + z", TABLE, 0.005, family=family)
    margins = fit.margins(TABLE).set_index("term")
    assert list(margins) == ["coef"]
    assert margins["coef"]["x"] == pytest.approx(slope_in("x")(fit)[0], 1e-6)
    assert margins["coef"]["g[T.b]"] == pytest.approx(change_in("g", "b", "a")(fit)[0])


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
@pytest.mark.parametrize("model", [least_squares, logistic, huber])
def test_what_the_data_do_not_determine_has_no_error(model):
    frame = TABLE.assign(twin=2 * TABLE["x"])
    errors = model("won ~ x + twin + z", frame).margins(frame).set_index("term")["stderr"]
    assert errors[["x", "twin"]].isna().all()
    if model is logistic:  # its fit does not keep the dependencies, and z's gradient meets them
        assert np.isnan(errors["z"])
        return
    assert errors["z"] == pytest.approx(model("won ~ x + z", frame).margins(frame)["stderr"][1])


def test_the_default_grid_spans_the_column():
    frame = TABLE.assign(day=pd.date_range("2020", periods=len(TABLE), tz="Europe/Oslo"))
    fit = least_squares("y ~ bs(x, df=4) + g + firm + day.dt.dayofyear", frame)
    for name in ("x", "day"):
        at = fit.effect(frame, name)[name]
        assert (len(at), at.min(), at.max()) == (50, frame[name].min(), frame[name].max())
    assert fit.effect(frame, "g")["g"].tolist() == ["a", "b", "c"]
    assert fit.effect(frame, "firm")["firm"].tolist() == list(range(20))


def test_rows_with_nulls_are_refused_or_dropped():
    frame, fit = TABLE.copy(), FITS["poisson"]()
    frame.loc[3, "z"], frame.loc[5, "g"], frame.loc[7, "years"] = np.nan, None, np.nan
    with pytest.raises(ValueError, match='missing="drop"'):
        fit.margins(frame)
    pd.testing.assert_frame_equal(fit.margins(frame, missing="drop"), fit.margins(frame.dropna()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("offer",), 'does not use "offer"'),
        (("x", "x"), "another column"),
        (("x", "z"), "bin it first"),
        (("x", None, [9]), "beyond its bounds"),
        (("g", None, ["q"]), "never saw"),
    ],
)
def test_a_bad_effect_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        least_squares("y ~ bs(x, df=4) + g", TABLE).effect(TABLE, *arguments)


def test_an_infinite_slope_is_refused():
    frame = TABLE.assign(x=TABLE["x"].round() - 1)
    with pytest.raises(ValueError, match=r"sqrt\(x\) has no finite slope"):
        least_squares("y ~ sqrt(x)", frame).margins(frame)
