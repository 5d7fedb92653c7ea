"""How `glm` and its fits read labels, trials, offsets and exposures."""

import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
from frame_kinds import KINDS
from linregc import glm
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def d():
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=80), rng.uniform(0.5, 2, 80)
    return pd.DataFrame({"x": x, "years": years, "y": rng.poisson(years * np.exp(0.4 * x))})


def copies(fit, folder):
    fit.save(folder / "fit.json")
    return fit, linregc.load(folder / "fit.json"), pickle.loads(pickle.dumps(fit))


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_to_give_an_exposure_has_one_answer(d, kind, tmp_path):
    plain = glm(d.x.to_numpy(), d.y.to_numpy(), family="poisson", offset=np.log(d.years.to_numpy()))
    expected = d.years * np.exp(plain.intercept + plain.coef[0] * d.x)
    columns = {name: d[name].to_numpy() for name in d}
    frame = KINDS[kind](columns)
    logs = KINDS[kind]({"x": columns["x"], "y": columns["y"], "o": np.log(columns["years"])})
    roots = KINDS[kind](columns | {"root": np.sqrt(columns["years"])})
    for X, y, options in [
        (frame, "y", {"exposure": "years"}),
        (logs, "y", {"offset": "o"}),
        ("y ~ .", frame, {"exposure": "years"}),
        ("y ~ . + offset(log(years))", frame, {}),
        ("y ~ offset(o) + x", logs, {}),
        ("y ~ x + offset(log(root)) + offset(log(years) / 2)", roots, {}),
        ("y ~ x + offset(log(years) / 2)", roots, {"exposure": "root"}),
    ]:
        for fit in copies(glm(X, y, family="poisson", **options), tmp_path):
            assert fit.feature_names == ("x",)
            assert_allclose(fit.predict(y if isinstance(X, str) else X), expected, 1e-10)


def test_a_keyword_takes_the_place_of_the_column(d):
    named = glm("y ~ x", d, family="poisson", exposure="years")
    written = glm("y ~ x + offset(log(years))", d, family="poisson")
    rate = np.exp(named.intercept + named.coef[0] * d.x)
    assert_allclose(named.predict(d, exposure=1), rate, 1e-12)
    assert_allclose(named.predict(d[["x"]], exposure=2 * d.years), 2 * d.years * rate, 1e-12)
    assert_allclose(written.predict(d[["x"]], offset=0), rate, 1e-10)
    assert_array_equal(named.predict(d.iloc[3]), named.predict(d)[[3]])


@pytest.mark.parametrize("method", ["predict", "predict_interval", "residuals", "error", "score"])
def test_a_fit_never_goes_without_its_offset_in_silence(d, method, tmp_path):
    for fitted, X, message in [
        (glm("y ~ x", d, family="poisson", exposure="years"), d[["x", "y"]], 'exposure="years"'),
        (glm("y ~ x + offset(log(years))", d, family="poisson"), d[["x", "y"]], '"years"'),
        # The series is named "years", but is not that column.
        (glm("y ~ x", d, family="poisson", offset=np.log(d.years)), d, "pass offset="),
    ]:
        for fit in copies(fitted, tmp_path):
            with pytest.raises(ValueError, match=message):
                getattr(fit, method)(X)
    with pytest.raises(ValueError, match="fitted without exposure="):
        getattr(glm("y ~ x", d, family="poisson"), method)(d, exposure="years")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {"family": "poisson", "exposure": "z"}),
        ("y ~ x", {"family": "gaussian", "offset": "z"}),
        ("y ~ x + offset(log(z))", {"family": "poisson"}),
        ("y ~ x | g", {"family": "poisson", "exposure": "z"}),
        ("y ~ x", {"family": "binomial", "trials": "z"}),
    ],
)
def test_a_null_among_them_drops_its_row_or_is_refused_with_it(d, formula, options):
    d = d.assign(z=np.where(d.index == 7, np.nan, 20.0 + d.index), g=d.index % 3)
    with pytest.raises(ValueError, match="row 7"):
        glm(formula, d, **options)
    fit, expected = glm(formula, d, missing="drop", **options), glm(formula, d.drop(7), **options)
    assert fit.n_dropped == 1
    assert_allclose(fit.coef, expected.coef, 1e-10)
    assert_allclose(fit.error(d, missing="drop"), expected.in_sample_error, 1e-10)
    assert_allclose(fit.score(d, missing="drop"), expected.score(d.drop(7)), 1e-10)
    residuals = np.insert(expected.residuals(d.drop(7)), 7, np.nan)
    assert_allclose(fit.residuals(d, missing="nan"), residuals, 0, 1e-9)
    if "trials" not in options:
        means = np.insert(expected.predict(d.drop(7)), 7, np.nan)
        assert_allclose(fit.predict(d, missing="nan"), means, 1e-9)
        assert np.isnan(fit.predict(d[7:8], missing="nan")).all()
        with pytest.raises(ValueError, match="row 7"):
            fit.predict(d)


def test_the_binomial_takes_booleans_and_two_labels(d, tmp_path):
    expected = linregc.logistic(d.x, d.y > 0)
    text = np.where(d.y > 0, "some", "none")
    for y in (d.y > 0, text, text.tolist(), pd.Series(text), pd.Categorical(text)):
        for fit in copies(glm(d.x, y, family="binomial"), tmp_path):
            assert_allclose(fit.predict(d.x), expected.predict_proba(d.x)[:, 1], 1e-10)
            assert_allclose(fit.error(d.x, y), 2 * expected.log_loss(d.x, d.y > 0), 1e-10)
    fit = glm("C(t, Treatment('some')) ~ x", d.assign(t=text), family="binomial")
    assert_allclose(fit.coef, -expected.coef, 1e-10)
    assert "for none against some" in fit.summary()
    with pytest.raises(ValueError, match="label at row 0"):
        fit.error(d.assign(t="other"))


def test_rows_with_nothing_to_explain_have_no_score(d):
    assert np.isnan(glm("y ~ x", d, family="poisson").score(d.assign(y=0)))
    assert np.isnan(glm(d.x, d.y > 0, family="binomial").score(d.x, np.ones(80)))


def but_row_2(usual, odd):
    return [usual, usual, odd, usual, usual]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (but_row_2(1, -1), {"family": "poisson"}, "row 2"),
        (but_row_2(1, -1), {"family": "negative_binomial"}, "row 2"),
        (but_row_2(1, -1), {"family": "tweedie"}, "row 2"),
        (but_row_2(1, 0), {"family": "tweedie", "power": 2.5}, "row 2"),
        (but_row_2(1, 0), {"family": "gamma"}, "row 2"),
        (but_row_2(1, np.inf), {"family": "gaussian"}, "row 2"),
        (but_row_2(0.5, 1.5), {"family": "binomial"}, "row 2"),
        (but_row_2(1, 4), {"family": "binomial", "trials": 3}, "row 2"),
        (but_row_2(1, 2), {"family": "poisson", "exposure": but_row_2(1, 0)}, "exposure.*row 2"),
        (but_row_2(1, 2), {"family": "poisson", "offset": but_row_2(1, np.inf)}, "offset.*row 2"),
        (but_row_2(1, 2), {"family": "poisson", "offset": [1, 2]}, "offset has 2"),
        (but_row_2(1, 2), {"family": "poisson", "trials": 3}, "trials"),
        (but_row_2(1, 2), {"family": "poison"}, "family must be"),
        (but_row_2(1, 2), {"family": "poisson", "link": "logit"}, "link"),
        (but_row_2(1, 2), {"family": "poisson", "theta": 1}, "theta"),
        (but_row_2(1, 2), {"family": "poisson", "power": 2}, "power"),
        (but_row_2(1, 2), {"family": "tweedie", "power": 0.5}, "power"),
        (but_row_2(1, 2), {"family": "negative_binomial", "theta": 0}, "theta"),
        (but_row_2(0, 0), {"family": "poisson"}, "0 in every row"),
        (list("abcab"), {"family": "binomial"}, "two labels"),
        (list("ababa"), {"family": "binomial", "trials": 2}, "holds labels"),
    ],
)
def test_bad_input_is_refused_with_its_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        glm([1, 2, 3, 4, 5], y, **options)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x * offset(years)", "interaction"),
        ("y ~ I(x + offset(years))", "a term of its own"),
        ("y ~ x | offset(years)", "a term of its own"),
        ("y ~ x + offset(x, years)", "one column"),
        ("y ~ x + offset(C(years))", "not a factor"),
    ],
)
def test_a_misplaced_offset_is_refused(d, formula, message):
    with pytest.raises(ValueError, match=message):
        glm(formula, d, family="poisson")


@pytest.mark.parametrize(
    "fit", [linregc.least_squares, linregc.perceptron, linregc.Accumulator().update]
)
def test_a_model_without_offsets_refuses_one_in_its_formula(d, fit):
    with pytest.raises(ValueError, match="has no offset"):
        fit("y ~ x + offset(years)", d)
