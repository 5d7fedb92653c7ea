"""Clustered and Newey-West errors, tests, fit statistics and influence, against statsmodels."""

from pathlib import Path

import linregc
import linregc.plot
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import statsmodels.stats
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor


def panel(seed=0, n=300, d=3):
    rng = np.random.default_rng(seed)
    firm, year = rng.integers(40, size=n), rng.integers(25, size=n)
    X = rng.normal(size=(n, d)) + rng.normal(size=(40, d))[firm] + 2
    y = X @ rng.normal(size=d) + rng.normal(size=40)[firm] + rng.normal(size=n) * (1 + X[:, 0] ** 2)
    return X, y, rng.uniform(0.2, 3, n), firm, year


def errors(fit):
    return np.append(fit.intercept_stderr, fit.stderr)


def test_petersens_panel_gives_his_standard_errors():
    path = Path(statsmodels.stats.__file__).parent / "tests" / "test_data.txt"
    table = pd.DataFrame(np.loadtxt(path), columns=["firm", "year", "x", "y"])
    for cluster, expected, within in [
        ("firm", [0.067013, 0.050596], 5e-7),
        ("year", [0.0234, 0.0334], 5e-5),
        (["firm", "year"], [0.0651, 0.0536], 5e-5),
    ]:
        assert_allclose(errors(least_squares("y ~ x", table, cluster=cluster)), expected, 0, within)


@pytest.mark.every_isa
@examples(40)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["classical", "hc1", "hc3", "hac", "one way", "two ways"]),
    st.booleans(),
    st.booleans(),
)
def test_errors_tests_and_statistics_agree_with_statsmodels(seed, kind, weighted, intercept):
    X, y, w, firm, year = panel(seed)
    w = w if weighted else np.ones(len(y))
    ours, theirs = {
        "hac": ({"covariance": "hac", "lags": 7}, ("HAC", {"maxlags": 7, "use_correction": True})),
        "one way": ({"cluster": firm}, ("cluster", {"groups": firm})),
        "two ways": ({"cluster": [firm, year]}, ("cluster", {"groups": np.c_[firm, year]})),
        "classical": ({}, ("nonrobust", None)),
    }.get(kind, ({"covariance": kind}, (kind.upper(), None)))
    fit = least_squares(
        X, y, sample_weight=w if weighted else None, fit_intercept=intercept, **ours
    )
    design = sm.add_constant(X) if intercept else X
    expected = sm.WLS(y, design, w).fit(cov_type=theirs[0], cov_kwds=theirs[1], use_t=True)
    covariance = expected.cov_params()
    if np.linalg.eigvalsh(covariance)[0] <= 0:
        assert np.array_equal(np.isnan(fit.to_frame().stderr), np.diag(covariance) < 0)
        return
    table = fit.to_frame()
    assert_allclose(
        table[["coef", "stderr", "statistic", "p_value"]].T,
        [expected.params, expected.bse, expected.tvalues, expected.pvalues],
        1e-7,
    )
    assert_allclose(table[["low", "high"]], expected.conf_int(), 1e-7)
    assert_allclose(fit.cov_params(), covariance, 1e-7)
    assert_allclose(
        [fit.adjusted_r2, fit.f_statistic, fit.f_p_value, fit.log_likelihood, fit.aic, fit.bic],
        [
            getattr(expected, name)
            for name in ("rsquared_adj", "fvalue", "f_pvalue", "llf", "aic", "bic")
        ],
        1e-7,
    )
    R, q = np.random.default_rng(seed).normal(size=(2, design.shape[1])), [0.5, -1]
    test, wanted = fit.test(R, q), expected.f_test((R, q))
    assert_allclose(test[:2], [wanted.fvalue, wanted.pvalue], 1e-7)
    assert test.df == (wanted.df_num, wanted.df_denom)
    band = fit.predict_interval(X[:4], kind="mean")
    spread = np.sqrt(np.einsum("ij,jk,ik->i", design[:4], covariance, design[:4]))
    assert_allclose(np.ptp(band, axis=1) / spread, np.ptp(fit.conf_int()[0]) / fit.stderr[0], 1e-7)


@pytest.mark.parametrize("options", [{"covariance": "hac"}, {"cluster": np.arange(30_000) % 997}])
def test_errors_ignore_units_threads_and_rows_of_no_weight(options):
    X, y, w, _, _ = panel(n=30_000)
    X = np.round(X * 1024) / 1024
    plain = least_squares(X, y, sample_weight=w, **options)
    scale = np.array([2.0**-300, 1, 2.0**200])
    moved = least_squares((X + 2.0**30) * scale, y, sample_weight=w * 1e40, **options)
    assert_allclose(moved.stderr * scale, plain.stderr, 1e-9)
    assert np.array_equal(
        least_squares(X, y, sample_weight=w, threads=1, **options).stderr, plain.stderr
    )

    def padded(values, filling):
        return np.insert(values, [5, 5, 900], filling, axis=0)

    if "cluster" in options:
        options = {"cluster": padded(options["cluster"], 5000)}
    for weight, missing in [(0, "raise"), (1, "drop")]:
        fit = least_squares(
            padded(X, np.nan),
            padded(y, 1),
            sample_weight=padded(w, weight),
            missing=missing,
            **options,
        )
        assert_allclose(errors(fit), errors(plain), 1e-10)
    if "covariance" in options:
        expected = sm.WLS(y, sm.add_constant(X), w).fit(
            cov_type="HAC", cov_kwds={"maxlags": 14, "use_correction": True}
        )
        assert plain.lags == 14
        assert_allclose(errors(plain), expected.bse, 1e-7)


@pytest.mark.parametrize("weighted", [False, True])
def test_influence_residuals_and_vif_agree_with_statsmodels(weighted):
    X, y, w, _, _ = panel()
    roots = np.sqrt(w) if weighted else np.ones(len(y))
    options = {"sample_weight": w} if weighted else {}
    fit = least_squares(X, y, covariance="hc1", **options)
    expected = sm.OLS(y * roots, sm.add_constant(X) * roots[:, None]).fit().get_influence()
    found = fit.influence(X, y, **options)
    assert_allclose(
        found.T,
        [
            expected.resid / roots,
            expected.hat_matrix_diag,
            expected.resid_studentized_external,
            expected.cooks_distance[0],
        ],
        1e-7,
    )
    assert_allclose(fit.residuals(X, y), found.residual, 1e-9)
    for j in range(3):
        others = sm.add_constant(np.delete(X, j, 1))
        assert fit.vif[j] == pytest.approx(
            1 / (1 - sm.WLS(X[:, j], others, roots**2).fit().rsquared)
        )
        assert weighted or fit.vif[j] == pytest.approx(
            variance_inflation_factor(sm.add_constant(X), j + 1)
        )
    with pytest.raises(ValueError, match="not the rows that were fitted"):
        fit.influence(X, y[::-1], **options)


def test_a_row_with_a_parameter_to_itself_has_leverage_1_and_no_studentized_residual():
    X, y, _, _, _ = panel()
    X[:, 2] = np.arange(len(y)) == 7
    row = least_squares(X, y).influence(X, y).iloc[7]
    assert (row.leverage, row.residual) == (1, 0)
    assert np.isnan(row.studentized)


@pytest.mark.parametrize("outlier", [1e3, 1e9, 1e14])
def test_a_gross_outlier_is_studentized_by_the_fit_without_it(outlier):
    X, y, _, _, _ = panel()
    y[0] = outlier
    others = sm.OLS(y[1:], sm.add_constant(X)[1:]).fit().get_prediction(sm.add_constant(X)[:1])
    expected = (outlier - others.predicted_mean[0]) / others.se_obs[0]
    assert least_squares(X, y).influence(X, y).studentized[0] == pytest.approx(expected, 1e-9)


def test_a_factor_or_a_term_is_tested_by_its_name():
    X, y, _, firm, _ = panel()
    table = pd.DataFrame({"x": X[:, 0], "g": np.array(list("abcd"))[firm % 4], "y": y})
    fit, expected = least_squares("y ~ x * g", table), smf.ols("y ~ x * g", table).fit()
    wanted = expected.wald_test_terms(scalar=True).table
    for term in ("g", "x:g", "x"):
        assert fit.test(term).statistic == pytest.approx(wanted.statistic[term], 1e-9)
    assert fit.test(["x", "g", "x:g"]).statistic == pytest.approx(expected.fvalue, 1e-9)
    with pytest.raises(ValueError, match='no term "h"'):
        fit.test("h")
    with pytest.raises(ValueError, match="2 restrictions has rank 1"):
        fit.test(np.ones((2, 8)))


def test_a_negative_two_way_variance_is_never_a_number():
    a, b = np.divmod(np.arange(16), 4)
    signs = np.where((a + b) % 2, 1.0, -1.0)  # which cancel within each row and each column
    fit = least_squares(np.ones(16), 3 + signs, fit_intercept=False, cluster=[a, b])
    assert np.isnan(
        [fit.stderr[0], fit.p_values[0], *fit.cov_params()[0], *fit.conf_int()[0]]
    ).all()
    assert np.isnan(fit.predict_interval([1.0], kind="mean")).all()
    assert "came out negative" in fit.summary()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cluster": np.zeros(300)}, "only one cluster"),
        ({"cluster": ["a", "b", None] * 100}, "cluster has NaN or a null at row 2"),
        ({"absorb": ["a", "b", None] * 100}, "absorb has NaN or a null at row 2"),
        ({"cluster": np.arange(900).reshape(300, 3)}, "one or two columns"),
        ({"cluster": np.arange(299)}, "cluster has 299"),
        ({"cluster": np.arange(300), "covariance": "hc2"}, "leave out covariance"),
        ({"covariance": "hac", "lags": 300}, "less than the 300 rows"),
        ({"covariance": "hac", "lags": -1}, "at least 0"),
        ({"lags": 3}, 'for covariance="hac"'),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        least_squares(*panel()[:2], **options)


def test_the_summary_names_what_was_fitted_and_lines_up():
    X, y, _, firm, _ = panel()
    table = pl.DataFrame(
        {"a": X[:, 0] * 1e4, "b": X[:, 1], "firm": firm, "<i>pay": y + 1e9 * X[:, 1]}
    )
    fit = least_squares(table, "<i>pay", cluster="firm")
    summary = fit.summary()
    for words in ("for <i>pay", "adjusted", "F(2, 39)", "in 40 clusters", "<1e-300"):
        assert words in summary
    assert "<i>" not in summary.html
    rows = [line for line in summary.splitlines() if line.startswith(("(intercept)", "a "))]
    assert rows[0].index(".") == rows[1].index(".")
    assert isinstance(fit.to_frame(), pl.DataFrame)
    assert "nan" not in least_squares(X, y, alpha=1).summary()
    assert list(linregc.pocket(X, y > 0).to_frame()) == ["term", "coef"]


def test_the_diagnostic_plots_show_the_fits_own_numbers():
    X, y, _, _, _ = panel()
    fit = least_squares(X, y)
    qq, leverage, estimates = Figure().subplots(3)
    points = linregc.plot.residuals(fit, X, y, kind="qq", ax=qq).collections[0].get_offsets()
    assert_allclose(points[:, 1], np.sort(fit.residuals(X, y)) / np.sqrt(fit.in_sample_error))
    points = (
        linregc.plot.residuals(fit, X, y, kind="leverage", ax=leverage).collections[0].get_offsets()
    )
    assert_allclose(points, fit.influence(X, y)[["leverage", "studentized"]])
    bars = linregc.plot.coefficients(fit, ax=estimates).collections[0].get_segments()
    assert_allclose(np.array(bars)[..., 0], fit.conf_int())


def test_a_dict_gives_the_values_to_test():
    X, y, _, firm, _ = panel()
    table = pd.DataFrame({"x": X[:, 0], "z": X[:, 1], "g": pd.Categorical(firm % 3), "y": y})
    fit = least_squares("y ~ x + z + g", table)
    expected = smf.ols("y ~ x + z + g", table).fit().f_test("z = 2, g[T.1] = 0.5, g[T.2] = 0.5")
    assert fit.test({"z": 2, "g": 0.5}).p_value == pytest.approx(expected.pvalue)
    assert fit.test({"x": fit.coef[0]}).p_value == pytest.approx(1)
    with pytest.raises(TypeError, match="leave out q"):
        fit.test({"x": 1}, 2)
    with pytest.raises(ValueError, match="named before"):
        fit.test({"g": 1, "g[T.1]": 2})


def test_an_indefinite_two_way_covariance_is_named_as_the_cause():
    rng, refused = np.random.default_rng(0), 0
    a, b = np.divmod(np.arange(30), 5)
    for _ in range(60):
        X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
        fit = least_squares(X, y, cluster=[a, b])
        covariance = (
            sm.OLS(y, sm.add_constant(X))
            .fit(cov_type="cluster", cov_kwds={"groups": np.c_[a, b]})
            .cov_params()
        )
        if np.linalg.eigvalsh(covariance[1:, 1:])[0] > 0:
            assert fit.test(["x0", "x1"]).statistic > 0
            continue
        refused += 1
        with pytest.raises(ValueError, match="negative variance"):
            fit.test(["x0", "x1"])
    assert refused > 0


def test_a_name_in_several_classes_is_tested_only_against_zero():
    X, _, _, firm, _ = panel()
    fit = linregc.logistic(X, firm % 3)
    assert fit.test({"x0": 0}) == fit.test("x0")
    for arguments in [({"x0": 0.2},), ("x0", 0.2)]:
        with pytest.raises(ValueError, match="only against 0"):
            fit.test(*arguments)
