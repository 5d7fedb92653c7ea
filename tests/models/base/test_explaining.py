"""Names, equations, ratios, summaries, comparisons and tables."""

import html
import re
from functools import partial

import linregc
import maketables
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.normal(size=(300, 3)), columns=["a", "b", "c"])
DATA["g"], DATA["firm"] = rng.choice(["p", "q", "r"], 300), rng.integers(30, size=300)
DATA["y"] = DATA.a + 0.2 * DATA.b + rng.normal(size=300)
DATA["k"], DATA["d"] = rng.poisson(np.exp(0.3 * DATA.a)), (DATA.y > 0) * 1
DATA["s"], DATA["w"] = np.exp(DATA.y / 3), rng.uniform(1, 3, 300)
SIDES = ["a", "a + b", "a + b + g"]


def squares(formula, data=DATA, **options):
    return linregc.least_squares(formula, data, **options)


def test_params_names_every_estimate():
    expected = smf.ols("y ~ a + g", DATA).fit().params.rename({"Intercept": "(intercept)"})
    assert squares("y ~ a + g").params == pytest.approx(expected.to_dict())
    path = linregc.lasso_path("g ~ a + b", DATA, family="multinomial")
    assert_allclose(path.params["b"], path.coef[:, :, 1])


@pytest.mark.parametrize(
    "text",
    [
        "a = b, C(g)[T.q] = 0.1",
        "2 * (a - b) / 4 + 1e-1 = -a:c + 3 * I(b - c ** 2)",
        "a = b = C(g)[T.r]",
    ],
)
def test_equations_give_the_test_of_statsmodels(text):
    formula = "y ~ a + b + a:c + C(g) + I(b - c ** 2)"
    found, expected = squares(formula).test(text), smf.ols(formula, DATA).fit().f_test(text)
    assert_allclose(found[:2], [expected.fvalue, expected.pvalue], 1e-8)


def test_an_equation_may_hold_any_name():
    fit = linregc.least_squares(
        DATA[["a", "b", "c"]].set_axis(["x, y = z", "x", "0"], axis=1), DATA.y
    )
    expected = fit.test([[0, 1, -1, 0], [1, 0, 0, 2]])
    assert fit.test("x, y = z = x, (intercept) + 2*`0` = 0") == expected
    assert fit.test("x, y = z") == fit.test([[0, 1, 0, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a * b = 0", "not linear"),
        ("ab = 0", 'no coefficient "ab"'),
        ("a = ", "missing"),
        ("a = 1 / 0", "finite"),
        ("a = a", "restricts no"),
        ("a = 0, b", "needs an ="),
        ("(a = 0", "not closed"),
    ],
)
def test_a_bad_equation_is_refused_with_the_reason(text, message):
    with pytest.raises(ValueError, match=message):
        squares("y ~ a + b").test(text)


def test_odds_ratios_have_their_intervals_and_no_standard_error():
    found = linregc.logistic("d ~ a", DATA).to_frame(exponentiate=True)
    expected = smf.logit("d ~ a", DATA).fit(disp=0)
    assert_allclose(
        found[["coef", "low", "high"]], np.exp(np.c_[expected.params, expected.conf_int()])
    )
    assert "stderr" not in found
    firth = linregc.logistic("d ~ a", DATA, firth=True)
    ratios = firth.to_frame(exponentiate=True)
    assert_allclose(ratios[["low", "high"]][1:], np.exp(firth.conf_int()))


WITHOUT_ERRORS = {
    "ridge": ("least_squares", "y", {"alpha": 1}, "penalty"),
    "positive": ("least_squares", "y", {"positive": True}, "bound"),
    "ridge_cv": ("ridge_cv", "y", {}, "penalty"),
    "quantile": ("quantile", "y", {"l1": 0.1}, "penalty"),
    "glm": ("glm", "k", {"family": "poisson", "alpha": 1}, "penalty"),
    "lasso": ("lasso", "y", {"alpha": 0.1}, "penalty"),
    "path": ("lasso_path", "y", {}, "penalty"),
    "class path": ("lasso_path", "g", {"family": "multinomial"}, "penalty"),
    "class cv": ("lasso_cv", "g", {"family": "multinomial"}, "penalty"),
    "glm cv": ("ridge_cv", "k", {"family": "poisson"}, "penalty"),
    "descent": ("gradient_descent", "y", {}, "algorithm"),
    "pocket": ("pocket", "d", {}, "algorithm"),
}


@pytest.mark.parametrize("name", WITHOUT_ERRORS)
def test_a_fit_without_errors_describes_itself_and_refuses_intervals(name):
    function, target, options, reason = WITHOUT_ERRORS[name]
    data = DATA.assign(a=DATA.a.where(DATA.index > 2))
    fit = getattr(linregc, function)(f"{target} ~ a + b", data, missing="drop", **options)
    assert "297 rows (3 more dropped for missing values)" in fit.summary()
    assert f"'{target} ~ a + b'" in repr(fit)
    assert "('a', 'b')" in repr(fit)
    with pytest.raises(ValueError, match=reason):
        fit.predict_interval(DATA)


def test_a_summary_counts_the_rows_of_zero_weight():
    fit = squares("y ~ a", sample_weight=(DATA.index >= 5) * 1.0)
    assert "295 rows (5 more of zero weight)" in fit.summary()


@pytest.mark.parametrize("weights", [None, "w"])
def test_anova_of_least_squares_is_that_of_statsmodels(weights):
    found = linregc.anova(*(squares(f"y ~ {side}", sample_weight=weights) for side in SIDES))
    fits = [smf.wls(f"y ~ {side}", DATA, weights=DATA.get(weights, 1)).fit() for side in SIDES]
    expected = sm.stats.anova_lm(*fits)[["df_diff", "F"]][1:]
    assert_allclose(found[["df", "statistic"]][1:], expected)
    assert found.p_value[2] == pytest.approx(fits[2].compare_f_test(fits[1])[1])


@pytest.mark.parametrize(
    ("small", "large", "theirs"),
    [
        ("y ~ a", "y ~ a | firm", "y ~ a + C(firm)"),
        ("y ~ a", "y ~ bs(a, df=5)", None),
        ("y ~ I(a + b)", "y ~ a + b", None),
        ("y ~ a - 1", "y ~ a + b", None),
    ],
)
def test_anova_takes_fits_that_are_nested_under_other_names(small, large, theirs):
    data = DATA.assign(firm=DATA.firm.where(DATA.index > 3, DATA.index + 100))  # singletons
    found = linregc.anova(squares(small, data), squares(large, data)).iloc[1]
    expected = smf.ols(theirs or large, data).fit().compare_f_test(smf.ols(small, data).fit())
    assert_allclose([found.statistic, found.p_value, found.df], expected, 1e-7)


@pytest.mark.parametrize(
    ("ours", "theirs", "target"),
    [
        (linregc.logistic, smf.logit, "d"),
        (linregc.logistic, smf.mnlogit, "m"),
        (partial(linregc.glm, family="poisson", covariance="classical"), smf.poisson, "k"),
    ],
)
def test_anova_of_likelihoods_is_their_ratio(ours, theirs, target):
    data, formulas = DATA.assign(m=DATA.firm % 3), [f"{target} ~ a", f"{target} ~ a + b + g"]
    found = linregc.anova(*(ours(formula, data) for formula in formulas)).iloc[1]
    small, large = (theirs(formula, data).fit(disp=0) for formula in formulas)
    ratio, df = 2 * (large.llf - small.llf), large.df_model - small.df_model
    assert_allclose(
        [found.df, found.statistic, found.p_value], [df, ratio, stats.chi2.sf(ratio, df)], 1e-6
    )


def test_anova_divides_by_an_estimated_dispersion():
    formulas = ["s ~ a", "s ~ a + b + g"]
    found = linregc.anova(*(linregc.glm(each, DATA, family="gamma") for each in formulas)).iloc[1]
    family = sm.families.Gamma(sm.families.links.Log())
    small, large = (smf.glm(each, DATA, family=family).fit(tol=1e-12) for each in formulas)
    f = (small.deviance - large.deviance) / 3 / large.scale
    assert_allclose([found.statistic, found.p_value], [f, stats.f.sf(f, 3, large.df_resid)], 1e-6)


def test_anova_keeps_to_a_robust_covariance():
    found = linregc.anova(*(squares(f"y ~ {side}", cluster="firm") for side in SIDES[:2]))
    expected = smf.ols("y ~ a + b", DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.firm})
    assert found.statistic[1] == pytest.approx(expected.tvalues["b"] ** 2)
    for weights in (None, "w"):
        fits = [
            linregc.glm(f"k ~ {side}", DATA, family="poisson", sample_weight=weights)
            for side in SIDES[:2]
        ]
        assert linregc.anova(*fits).p_value[1] == pytest.approx(fits[1].p_values[1])


@pytest.mark.parametrize(
    ("small", "rows", "options", "message"),
    [
        ("y ~ a", slice(5, None), {}, "different rows"),
        ("y ~ a", slice(None, -1), {}, "different rows"),
        ("y ~ a", slice(1, None), {"sample_weight": "w"}, "weights"),
        ("s ~ a", slice(1, None), {}, "different targets"),
        ("y ~ w", slice(1, None), {}, 'lacks "w"'),
        ("y ~ a:b", slice(1, None), {}, 'lacks "a:b"'),
        ("y ~ exp(a)", slice(1, None), {}, "lacks"),
        ("y ~ a * b * c", slice(1, None), {}, "parameters"),
        ("y ~ a", slice(1, None), {"alpha": 1}, "penalty"),
        ("y ~ a", slice(1, None), {"cluster": "firm"}, "covariance"),
    ],
)
def test_anova_refuses_fits_that_do_not_compare(small, rows, options, message):
    with pytest.raises(ValueError, match=message):
        linregc.anova(squares(small, DATA[rows], **options), squares("y ~ a + b + c", DATA[1:]))


def test_a_table_shows_the_strength_of_the_instruments():
    fit = linregc.iv("y ~ [a ~ I(a + b)]", DATA)
    table = maketables.ETable([squares("y ~ a"), fit]).df.droplevel(0)
    expected = smf.ols("a ~ I(a + b)", DATA).fit().fvalue
    assert table.loc["First-stage F"].tolist() == ["-", f"{expected:.1f}"]


def test_a_formula_after_the_frame_is_told_where_it_goes():
    with pytest.raises(ValueError, match="a formula goes first"):
        linregc.least_squares(DATA, "y ~ a")


def test_the_raw_column_as_y_is_transformed_as_the_target_was():
    fit, expected = squares("log(s) ~ a"), smf.ols("np.log(s) ~ a", DATA).fit().rsquared
    for y in (None, "s", DATA.s, DATA.s.to_numpy(), np.log(DATA.s)):
        assert fit.score(DATA, y) == pytest.approx(expected)


def test_a_table_has_the_estimates_and_what_describes_each_fit():
    fits = [squares("y ~ a"), squares("y ~ a | g", cluster="firm"), linregc.logistic("d ~ a", DATA)]
    table = maketables.ETable([*fits, linregc.lasso("y ~ a", DATA, alpha=0.1)]).df.droplevel(0)
    expected = smf.ols("y ~ a", DATA).fit()
    numbers = [float(each) for each in re.findall(r"[\d.]+", table.loc["a"].iloc[0])]
    assert_allclose(numbers, [expected.params["a"], expected.bse["a"]], atol=5e-4)
    assert table.columns.get_level_values(0).tolist() == ["y", "y", "d", "y"]
    assert table.loc["g"].tolist() == ["-", "x", "-", "-"]
    assert table.loc["Observations"].tolist() == ["300"] * 4
    assert "clustered, in 30 clusters" in table.to_numpy()
    with pytest.raises(ValueError, match="one set of coefficients"):
        maketables.ETable([linregc.logistic("g ~ a", DATA)])


def test_names_stay_text_in_latex_and_html():
    levels = DATA.g.map({"p": "a", "q": "b_<i>", "r": "c 9:30"})
    X = pd.DataFrame({"R&D_%$": DATA.a, "my_g": levels, "firm_id": DATA.firm, "log_y": DATA.y})
    table = maketables.ETable([linregc.least_squares(X, "log_y", absorb="firm_id")])
    latex, page = table.make(type="tex"), table.make(type="gt").as_raw_html()
    for name in (
        r"R\&D\_\%\$",
        r"my\_g=b\_\textless{}i\textgreater{}",
        "c 9:30",
        r"firm\_id",
        r"log\_y",
    ):
        assert name in latex
    for name in ("R&D_%$", "my_g=b_<i>", "c 9:30", "firm_id", "log_y"):
        assert html.escape(name) in page


def test_anova_refuses_other_families_and_other_fixed_thetas():
    large = linregc.glm("k ~ a + b", DATA, family="negative_binomial", theta=5)
    with pytest.raises(ValueError, match="theta"):
        linregc.anova(linregc.glm("k ~ a", DATA, family="negative_binomial", theta=1), large)
    with pytest.raises(ValueError, match="family"):
        linregc.anova(linregc.glm("k ~ a", DATA, family="poisson"), large)


@pytest.mark.parametrize(
    ("small", "large", "is_nested"),
    [
        ("x", "bs(x, df=5)", True),
        ("x + I(x**2)", "poly(x, 3)", True),
        ("bs(x, df=4)", "bs(x, df=6)", True),  # the median is among the quartiles
        ("I(x * z)", "x * z", True),
        ("log(x)", "bs(x, df=5)", False),
        ("bs(x, df=4)", "bs(x, df=5)", False),
        ("cr(x, df=3)", "log(x) + I(x**2) + I(x**3) + I(x**4)", False),
    ],
)
def test_anova_tells_which_curves_hold_which(small, large, is_nested):
    x, z, noise = np.random.default_rng(0).uniform(10, 50, (3, 200))
    frame = pd.DataFrame({"x": x, "z": z, "y": 100 * np.sin(x / 9) + noise})
    fits = [linregc.least_squares(f"y ~ {terms}", frame) for terms in (small, large)]
    if is_nested:
        assert linregc.anova(*fits)["df"].iloc[1] == fits[1].rank - fits[0].rank
    else:
        with pytest.raises(ValueError, match="do not look nested"):
            linregc.anova(*fits)


@pytest.mark.parametrize("model", [linregc.least_squares, linregc.logistic, linregc.lasso_cv])
def test_a_summary_prints_in_any_encoding(model):
    assert str(model("d ~ a", DATA).summary()).isascii()
