"""Where absorbed effects make a factor's columns dependent, its base level is fixed at 0."""

import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
from linregc import _linregc
from numpy.testing import assert_allclose, assert_array_equal

sm = pytest.importorskip("statsmodels.api")

UNIT, YEAR = np.divmod(np.arange(240), 6)
KEYS = pd.DataFrame({"unit": UNIT, "year": YEAR})
NOISE = np.random.default_rng(0).normal(size=(3, 240))
Y = 0.3 * YEAR + 2 * (UNIT < 14) * (YEAR >= 3) + NOISE[0]


def by_year(treated):
    return treated[:, None] * np.eye(6)[YEAR]


EVENTS = by_year(UNIT < 14)


@pytest.fixture
def fit_with(monkeypatch):
    """`least_squares` with these base columns, which only a formula can otherwise choose."""
    core = _linregc.least_squares

    def fit(bases, X, y=Y, **options):
        def with_bases(X, y, weights, given, progress):
            return core(X, y, weights, given | {"base_columns": bases}, progress)

        with monkeypatch.context() as patch:
            patch.setattr(_linregc, "least_squares", with_bases)
            return linregc.least_squares(X, y, absorb=KEYS, **options)

    return fit


@pytest.mark.parametrize("base", [0, 2, 5])
@pytest.mark.parametrize("covariance", ["classical", "hc1"])
def test_an_event_study_equals_the_fit_with_dummies(fit_with, base, covariance):
    weights = 1 + NOISE[1] ** 2
    fit = fit_with([base], EVENTS, covariance=covariance, sample_weight=weights)
    X = np.column_stack([np.delete(EVENTS, base, 1), np.eye(40)[UNIT], np.eye(6)[YEAR, 1:]])
    expected = sm.WLS(Y, X, weights).fit(cov_type="HC1" if covariance == "hc1" else "nonrobust")
    assert (fit.base_columns, fit.dependent_columns, fit.coef[base]) == ((base,), (), 0)
    assert_allclose(fit.coef, np.insert(expected.params[:5], base, 0), rtol=1e-10)
    assert_allclose(fit.stderr, np.insert(expected.bse[:5], base, np.nan), rtol=1e-10)
    assert_allclose(fit.predict(EVENTS, absorb=KEYS), expected.fittedvalues, rtol=1e-10)
    test = fit.test([f"x{j}" for j in range(6)])
    assert test.df == (5, expected.df_resid)
    assert_allclose(test.statistic, expected.f_test(np.eye(50)[:5]).fvalue, rtol=1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"cluster": UNIT}, {"covariance": "hac", "time": YEAR, "panel": UNIT}]
)
@pytest.mark.parametrize("y", [Y, np.column_stack([Y, NOISE[1]]), EVENTS[:, 4] + UNIT])
def test_all_else_is_as_without_the_column(fit_with, y, options):
    fit = fit_with([2], EVENTS, y, **options)
    expected = linregc.least_squares(np.delete(EVENTS, 2, 1), y, absorb=KEYS, **options)
    for name in ["coef", "stderr", "p_values", "vif"]:
        assert_array_equal(np.delete(getattr(fit, name), 2, -1), getattr(expected, name))
    for name in ["rank", "condition", "r2", "r2_within", "f_statistic", "f_p_value", "aic"]:
        assert_array_equal(getattr(fit, name), getattr(expected, name))
    assert_allclose(np.delete(np.delete(fit.cov_params(), 2, -1), 2, -2), expected.cov_params())


def test_only_so_many_are_fixed_as_keep_the_rank(fit_with):
    X = np.column_stack([NOISE[1], EVENTS, by_year(UNIT >= 30)])
    fit = fit_with([0, 9, 9, 7, 3, 1], X)
    expected = linregc.least_squares(np.delete(X, [3, 9], 1), Y, absorb=KEYS)
    assert (fit.base_columns, fit.rank) == ((3, 9), 11)
    assert_array_equal(np.delete(fit.coef, [3, 9]), expected.coef)


def test_other_dependencies_are_still_reported(fit_with):
    X = np.column_stack([EVENTS, NOISE[1], NOISE[1]])
    with pytest.warns(linregc.RankWarning, match="rank 6, not 7: columns 6 and 7"):
        fit = fit_with([2], X)
    assert (fit.base_columns, fit.dependent_columns) == ((2,), (6, 7))
    assert np.flatnonzero(np.isnan(fit.stderr)).tolist() == [2, 6, 7]
    assert fit.test("x5").df[0] == 1
    with pytest.raises(ValueError, match="linearly dependent"):
        fit.test("x6")


def test_the_only_column_may_be_the_base(fit_with):
    fit = fit_with([0], 1.0 * (UNIT < 14))
    assert (fit.base_columns, fit.coef.tolist(), fit.rank) == ((0,), [0], 0)


@pytest.mark.parametrize(("X", "alpha"), [(EVENTS[:, 1:], 0), (EVENTS, 1)])
def test_a_unique_solution_is_left_alone(fit_with, X, alpha):
    fit = fit_with([2], X, alpha=alpha)
    assert fit.base_columns == ()
    assert_array_equal(fit.coef, linregc.least_squares(X, Y, absorb=KEYS, alpha=alpha).coef)


def test_the_base_is_noted_and_cannot_be_tested(fit_with):
    fit = fit_with([2], EVENTS)
    assert fit.summary().endswith("\n\nFixed at 0 as the base: x2.")
    assert "dependent" not in fit.summary()
    assert_allclose(fit.test([0, 0, -1, 0, 0, 1]).statistic, fit.test("x5").statistic)
    with pytest.raises(ValueError, match="fixed at 0"):
        fit.test("x2")


def test_the_bases_are_saved(fit_with, tmp_path):
    fit = fit_with([2], EVENTS, cluster=UNIT)
    fit.save(tmp_path / "fit.json")
    for again in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert again.base_columns == (2,)
        assert again.summary() == fit.summary()


@pytest.mark.parametrize("base", [-1, 6])
def test_a_base_must_be_a_column(fit_with, base):
    with pytest.raises(ValueError, match="base_columns must be a column of X"):
        fit_with([base], EVENTS)


def test_a_formula_measures_an_event_study_against_its_base_year():
    data = KEYS.assign(treated=1 * (UNIT < 14), y=Y)
    term = "treated:C(year, Treatment(2))"
    fit = linregc.least_squares(f"y ~ {term} | unit + year", data, cluster="unit")
    gap = data.groupby(["treated", "year"]).y.mean().unstack().diff().loc[1]
    assert fit.feature_names == tuple(f"{term}[{year}]" for year in range(6))
    assert_allclose(fit.coef, gap - gap[2], atol=1e-13)
    assert fit.base_columns == (2,)
    assert_array_equal(fit.stderr > 0, np.arange(6) != 2)
    assert fit.test(term).df == (5, 39)
