import html
from fractions import Fraction

import numpy as np
import pandas as pd
import public_data
import pytest
import statsmodels.api as sm
from hard_inputs import LSQ, baseline
from linregc import RankWarning, least_squares
from problems import conditioned
from reference import exact

COVARIANCES = ["classical", "hc0", "hc1", "hc2", "hc3"]


def assert_agrees_with_statsmodels(X, y, w, covariance, intercept=True):
    fit = least_squares(X, y, sample_weight=w, covariance=covariance, fit_intercept=intercept)
    design = sm.add_constant(X, prepend=False) if intercept else X
    model = sm.WLS(y, design, weights=1.0 if w is None else w)
    theirs = model.fit(
        method="qr",
        cov_type="nonrobust" if covariance == "classical" else covariance.upper(),
        use_t=True,
    )
    count = design.shape[1]
    np.testing.assert_allclose(
        np.append(fit.stderr, fit.intercept_stderr)[:count], theirs.bse, rtol=1e-7
    )
    np.testing.assert_allclose(
        np.append(fit.p_values, fit.intercept_p_value)[:count],
        theirs.pvalues,
        rtol=1e-7,
        atol=1e-100,
    )
    np.testing.assert_allclose(
        np.vstack([fit.conf_int(0.9), fit.intercept_conf_int(0.9)])[:count],
        theirs.conf_int(0.1),
        rtol=1e-7,
    )
    new_w = np.linspace(0.5, 2, 40)
    prediction = theirs.get_prediction(design[:40], weights=new_w)
    for kind in ("mean", "observation"):
        found = fit.predict_interval(X[:40], 0.9, kind, new_w)
        np.testing.assert_allclose(
            found, prediction.conf_int(obs=kind == "observation", alpha=0.1), rtol=1e-7
        )
    assert fit.r2 == pytest.approx(theirs.rsquared, rel=1e-9)


def exact_robust_errors(X, y, covariance, w=None):
    """Of the coefficients and the intercept, in rational arithmetic, on the distinct rows."""
    w = np.ones(len(y)) if w is None else w
    rows, counts = np.unique(np.c_[X, np.ones(len(y)), y, w], axis=0, return_counts=True)
    rows, counts = np.vectorize(Fraction, otypes=[object])(rows), counts.astype(object)
    A, b, w = rows[:, :-2], rows[:, -2], rows[:, -1]
    influence = exact.eliminate(A.T * w * counts @ A, A.T * w)[0]
    squares = (b - A @ (influence * counts @ b)) ** 2
    rest = 1 - (A * influence.T).sum(axis=1)
    freedom = len(y) - A.shape[1]
    variance = (w * counts) @ squares / freedom
    factor = Fraction(len(y), freedom) if covariance == "hc1" else 1
    power = {"hc2": 1, "hc3": 2}.get(covariance, 0)
    noise = [
        factor * square / left**power if left else variance / weight
        for square, left, weight in zip(squares, rest, w, strict=True)
    ]
    return [exact.root(v) for v in influence**2 @ (noise * counts)]


@pytest.mark.parametrize("name", public_data.REGRESSION_TABLES)
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("weighted", [False, True])
def test_real_tables_agree_with_statsmodels(name, covariance, weighted):
    X, y = (part.to_numpy() for part in public_data.regression_table(name))
    assert_agrees_with_statsmodels(
        X, y, 1.0 + np.arange(len(y)) % 7 if weighted else None, covariance
    )


@pytest.mark.every_isa
@pytest.mark.parametrize("covariance", COVARIANCES)
@pytest.mark.parametrize("intercept", [False, True])
def test_a_small_weighted_fit_agrees_with_statsmodels(covariance, intercept):
    X, y, _ = baseline()
    assert_agrees_with_statsmodels(
        X + 9, y + np.sin(9 * y), 1.0 + np.arange(200) % 7, covariance, intercept
    )


@pytest.mark.every_isa
def test_robust_errors_keep_8_digits_when_ill_conditioned_and_nearly_perfect():
    rng = np.random.default_rng(0)
    X = conditioned(rng, 30, 3, 1e8) + 100
    y = X @ [1, 2, 3] + 1e-9 * rng.standard_normal(30)
    fit = least_squares(X, y, covariance="hc3")
    np.testing.assert_allclose(
        [*fit.stderr, fit.intercept_stderr], exact_robust_errors(X, y, "hc3"), rtol=1e-8
    )


@pytest.mark.every_isa
@pytest.mark.parametrize("covariance", COVARIANCES[1:])
@pytest.mark.parametrize("n", [60, 7000])
@pytest.mark.parametrize("outlier", [300, 1e4, 99_999_999, 1e15, "weight", "own level"])
def test_robust_errors_are_exact_at_a_leverage_near_1(covariance, n, outlier):
    rng = np.random.default_rng(0)
    X = np.round(64 * rng.standard_normal((60, 2)))[np.arange(n) % 60] / 64
    y, w = np.round(X @ [2, 1] + rng.standard_normal(n), 0), 1.0 + np.arange(n) % 2
    if outlier == "weight":
        w[-1] = 2.0**60
    elif outlier == "own level":
        X = np.c_[X, np.arange(n) == 3]
    else:
        X[-1, 1] = outlier
    fit = least_squares(X, y, sample_weight=w, covariance=covariance)
    np.testing.assert_allclose(
        [*fit.stderr, fit.intercept_stderr], exact_robust_errors(X, y, covariance, w), rtol=1e-8
    )


@pytest.mark.parametrize("covariance", ["hc1", "hc3"])
def test_a_level_of_one_row_is_significant_only_by_chance(covariance):
    dummy, noise = np.arange(40) == 0, np.random.default_rng(0).normal(size=(40, 400))
    assert np.sum(least_squares(dummy, noise, covariance=covariance).p_values < 0.05) <= 40


@pytest.mark.every_isa
@pytest.mark.parametrize("covariance", ["classical", "hc1"])
@pytest.mark.parametrize("n", [30, 30_000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("slope", "level"), [(3, 1), (3, 0), (0.1, 1e3), (1 / 3, 0), (1.8, 32)])
def test_an_exact_fit_makes_no_zero_significant(covariance, n, dtype, slope, level):
    k = np.arange(float(n))
    X, y = np.c_[k, k % 4, k % 3, k % 5 == 1], (slope * k + level).astype(dtype)
    fit = least_squares(X, y, covariance=covariance)
    assert fit.p_values[0] < 1e-12
    assert (fit.p_values[1:] > 0.05).all()
    assert (fit.intercept_p_value < 0.05) == (level != 0)
    assert (fit.conf_int()[1:, 0] * fit.conf_int()[1:, 1] <= 0).all()


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
@pytest.mark.parametrize("covariance", ["classical", "hc1"])
@pytest.mark.parametrize("kind", ["mean", "observation"])
def test_there_is_an_interval_just_where_the_data_say_something(covariance, kind):
    k = np.arange(40.0)
    celsius, flag = 30 * np.sin(k), k % 2
    for X, known, unknown in [
        (np.c_[k % 8, 0 * k], [300, 0], [3, 1]),
        (np.c_[k % 8, 0.1 + 0 * k], [300, 0.1], [3, 0.1001]),
        (np.c_[1e-90 * k, flag, 1 - flag], [1e-80, 0.5, 0.5], [0, 0, 0]),
        (np.c_[celsius, 1.8 * celsius + 32].astype("f4"), [1000, 1832], [10, 50.01]),
    ]:
        fit = least_squares(X, 50 - k % 8 + np.sin(k), covariance=covariance)
        assert np.isfinite(fit.predict_interval(np.vstack([X, known]), kind=kind)).all()
        assert np.isnan(fit.predict_interval([unknown], kind=kind)).all()


@pytest.mark.parametrize("covariance", ["classical", "hc2"])
def test_units_and_weights_scale_the_intervals_and_targets_are_apart(covariance):
    X, y, _ = baseline()
    plain = least_squares(X, y, covariance=covariance)
    w = np.append(np.full(200, 1e300), 0)
    Y = np.column_stack([np.append(y[::-1], np.nan), np.append(y * 1e100, 0)])
    fit = least_squares(
        np.vstack([X * 1e160, [np.nan, 0]]), Y, sample_weight=w, covariance=covariance
    )
    np.testing.assert_allclose(fit.conf_int()[1], plain.conf_int() * 1e-60, rtol=1e-12)
    found = fit.predict_interval(X * 1e160, sample_weight=1e300)
    np.testing.assert_allclose(found[:, 1], plain.predict_interval(X) * 1e100, rtol=1e-10)


def test_a_row_of_full_leverage_leaves_the_other_errors_as_they_are_without_it():
    X, y, _ = baseline()
    fit = least_squares(np.column_stack([X, np.arange(200) == 0]), y, covariance="hc3")
    np.testing.assert_allclose(fit.stderr[:2], least_squares(X[1:], y[1:], covariance="hc3").stderr)


def test_the_summary_shows_the_numbers_and_says_why_some_are_missing():
    X, y, _ = baseline()
    fit = least_squares(X, y)
    row = next(line for line in fit.summary().splitlines() if line.startswith("x1")).split()
    expected = [
        fit.coef[1],
        fit.stderr[1],
        fit.coef[1] / fit.stderr[1],
        fit.p_values[1],
        *fit.conf_int()[1],
    ]
    np.testing.assert_allclose(np.array(row[1:], float), expected, rtol=5e-3)
    ridge = least_squares(X, y, alpha=1)
    assert "Ridge biases" in ridge.summary()
    with pytest.raises(ValueError, match="a penalty biases"):
        ridge.predict_interval(X)
    assert "no residual degrees of freedom" in least_squares(X[:3], y[:3]).summary()
    assert "target 1" in least_squares(X, np.column_stack([y, -y])).summary()
    with pytest.warns(RankWarning):
        assert (
            "dependent: x0, x1, x2, x3, the intercept"
            in least_squares(*LSQ["dummy_trap"]()[:2]).summary()
        )


def test_column_names_stay_text_in_the_summary():
    X, y, _ = baseline()
    summary = least_squares(pd.DataFrame(X, columns=["<b>$x_1$", "a\x1b[2J"]), y).summary()
    assert f"<code>{html.escape('<b>$x_1$')}</code>" in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()
    assert "<b>$x_1$" in repr(summary)
    assert "\x1b" not in summary


def test_bad_interval_options_are_named():
    fit = least_squares(*baseline()[:2])
    for option, value in [
        ("level", 95),
        ("kind", "both"),
        ("sample_weight", -1),
        ("sample_weight", [1, 2]),
    ]:
        with pytest.raises(ValueError, match=option):
            fit.predict_interval(baseline()[0], **{option: value})
