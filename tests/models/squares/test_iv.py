"""Two-stage least squares, against linearmodels, pyfixest, exact arithmetic and refits."""

import pickle
from decimal import Decimal, localcontext
from fractions import Fraction

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pytest
from linearmodels.iv import IV2SLS, IVGMM
from linregc import WeakInstrumentWarning, iv, least_squares
from numpy.testing import assert_allclose
from reference.exact import eliminate
from scipy import stats

ROWS = 600


def wages(seed=0, strength=1.0, rows=ROWS):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["x", "z1", "z2", "z3", "u"])
    table["firm"], table["year"] = rng.integers(30, size=rows), rng.integers(6, size=rows)
    table["kind"] = rng.choice(["a", "b", "c"], rows)
    table["w"] = rng.uniform(0.5, 2, rows)
    table["u"] *= 0.5 + np.abs(table.z1)
    table["e"] = strength * (table.z1 + table.z2 / 2) + table.x + table.u + rng.normal(size=rows)
    table["f"] = table.z3 - table.z2 + table.u / 2 + rng.normal(size=rows)
    table["y"] = 1 + table.x + 2 * table.e + table.year / 3 + table.u
    return table.assign(one=1.0)


PEERS_ERRORS = {
    "classical": ({}, {"cov_type": "unadjusted"}),
    "hc1": ({"covariance": "hc1"}, {"cov_type": "robust"}),
    "cluster": ({"cluster": "firm"}, {"cov_type": "clustered", "clusters": wages().firm}),
    "hac": ({"covariance": "hac", "lags": 3}, {"cov_type": "kernel", "bandwidth": 3}),
}


@pytest.mark.parametrize("errors", PEERS_ERRORS)
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("endogenous", [["e"], ["e", "f"]])
def test_it_agrees_with_linearmodels(errors, weights, endogenous):
    table, (ours, theirs), instruments = wages(), PEERS_ERRORS[errors], ["z1", "z2", "z3"]
    formula = f"y ~ x + [{' + '.join(endogenous)} ~ z1 + z2 + z3]"
    fit = iv(formula, table, sample_weight=weights, **ours)
    columns = table.y, table[["one", "x"]], table[endogenous], table[instruments]
    peer = IV2SLS(*columns, weights=weights and table.w).fit(debiased=True, **theirs)
    assert_allclose(np.r_[fit.intercept, fit.coef], peer.params, 1e-11)
    assert_allclose(fit.cov_params(), peer.cov, 1e-9)
    assert_allclose([fit.r2, fit.f_statistic], [peer.rsquared, peer.f_statistic.stat], 1e-9)
    assert_allclose(fit.predict(table), peer.fitted_values.iloc[:, 0], atol=1e-10)
    for name, found in zip(endogenous, fit.first_stage_f, strict=True):
        first = least_squares(f"{name} ~ x + z1 + z2 + z3", table, sample_weight=weights, **ours)
        assert found == pytest.approx(first.test(instruments).statistic, 1e-9)


@pytest.mark.parametrize("errors", ["classical", "hc1", "cluster"])
def test_overidentification_is_sargans_or_hansens(errors):
    table = wages()
    fit = iv("y ~ x + [e ~ z1 + z2 + z3]", table, **PEERS_ERRORS[errors][0])
    columns = table.y, table[["one", "x"]], table.e, table[["z1", "z2", "z3"]]
    if errors == "classical":
        expected = IV2SLS(*columns).fit().sargan
    elif errors == "hc1":
        expected = IVGMM(*columns).fit().j_stat
    else:
        expected = IVGMM(*columns, weight_type="clustered", clusters=table.firm).fit().j_stat
    assert_allclose(fit.overidentification[:2], [expected.stat, expected.pval], 1e-9)
    assert fit.overidentification.df == (2,)
    assert np.isnan(iv("y ~ x + [e ~ z1]", table).overidentification[:2]).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [({}, "iid"), ({"covariance": "hc1"}, "hetero"), ({"cluster": "firm"}, {"CRV1": "firm"})],
)
def test_absorbed_effects_agree_with_pyfixest(ours, theirs):
    import pyfixest

    table, formula = wages(), "y ~ x | firm + year | e ~ z1 + z2"
    fit = iv(formula, table, **ours)
    peer = pyfixest.feols(formula, table, vcov=theirs)
    assert_allclose(fit.coef, peer.coef()[["x", "e"]], 1e-6)  # its own tolerance
    assert_allclose(fit.stderr, peer.se()[["x", "e"]], 1e-6)
    assert_allclose(fit.first_stage_f, peer._f_stat_1st_stage, 1e-6)
    dummies = iv("y ~ x + C(firm) + C(year) + [e ~ z1 + z2]", table)
    assert_allclose(fit.predict(table), dummies.predict(table), atol=1e-10)


@pytest.mark.parametrize("absorb", [None, "firm", ["firm", "year"]])
def test_the_jackknife_refits_both_stages(absorb):
    table, formula = wages(), "y ~ x + [e ~ z1 + z2]"
    options = {"absorb": absorb, "sample_weight": "w"}
    fit = iv(formula, table, cluster="firm", covariance="hc3", **options)
    refits = [iv(formula, table[table.firm != firm], **options) for firm in range(30)]
    moves = np.array([each.to_frame().coef for each in refits]) - fit.to_frame().coef.to_numpy()
    assert_allclose(fit.cov_params(), 29 / 30 * moves.T @ moves, 1e-8)


@pytest.mark.parametrize(("covariance", "power"), [("hc2", 1), ("hc3", 2)])
def test_leverages_are_those_of_the_second_stage(covariance, power):
    table = wages(rows=60)
    fit = iv("y ~ x + [e ~ z1 + z2]", table, covariance=covariance)
    Z, X = table[["one", "x", "z1", "z2"]].to_numpy(), table[["one", "x", "e"]].to_numpy()
    fitted = Z @ np.linalg.lstsq(Z, X)[0]
    inverse = np.linalg.pinv(fitted)
    squares = (table.y - X @ inverse @ table.y) ** 2 / (1 - np.diag(fitted @ inverse)) ** power
    assert_allclose(fit.cov_params(), inverse * squares.to_numpy() @ inverse.T, 1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_units_and_offsets_of_every_column_change_nothing(seed):
    rng, names = np.random.default_rng(seed), ["x", "e", "z1", "z2", "y"]
    table = wages(seed)
    table[names] = np.round(table[names] * 1024) / 1024
    unit = dict(zip(names, 3 * 2.0 ** rng.integers(-90, 90, 5), strict=True))
    moved = table.assign(**{n: (table[n] + rng.integers(10**11)) * unit[n] for n in names})
    options = [{}, {"covariance": "hc3"}, {"cluster": "firm"}][seed % 3]
    fit, other = (iv("y ~ x + [e ~ z1 + z2]", each, **options) for each in (table, moved))
    ratio = unit["y"] / np.array([unit["x"], unit["e"]])
    assert_allclose(other.coef / ratio, fit.coef, 1e-13)
    assert_allclose(other.stderr / ratio, fit.stderr, 1e-9)
    assert_allclose(other.first_stage_f, fit.first_stage_f, 1e-9)
    assert_allclose(other.overidentification[0], fit.overidentification[0], 1e-8)
    assert_allclose(np.divide(other.anderson_rubin(), ratio[1]), fit.anderson_rubin(), 1e-9)


@pytest.mark.filterwarnings("ignore::linregc.WeakInstrumentWarning")
@pytest.mark.parametrize("dependence", [0, 3, 3000])
@pytest.mark.parametrize("strength", [1, 0.2, 0.001])
def test_many_rows_keep_thirteen_digits_with_any_instruments(strength, dependence):
    rng, n = np.random.default_rng(0), 5000
    x, z1, z2, u, v = rng.normal(size=(5, n))
    z1 += dependence * x
    e = strength * (z1 - dependence * x + z2) + u + v
    y = x + 2 * e + u
    fit = iv(x, y, e, np.c_[z1, z2], covariance="hc1")

    Z, X = np.c_[x, z1, z2, np.ones(n)], np.c_[x, e, np.ones(n)]
    with localcontext() as context:
        context.prec = 50
        Z, X, y = (np.vectorize(Decimal, otypes=[object])(each) for each in (Z, X, y))
        first_stage = eliminate(Z.T @ Z, Z.T @ X)[0]
        bread = eliminate(first_stage.T @ (Z.T @ X), first_stage.T)[0]
        coef = bread @ (y @ Z)
        residuals = (y - X @ coef).astype(float)
    scores = (Z.astype(float) * residuals[:, None]) @ bread.astype(float).T
    assert_allclose(fit.coef, coef[:2].astype(float), 1e-13)
    assert_allclose(fit.stderr, np.sqrt(n / (n - 3) * (scores**2).sum(axis=0))[:2], 1e-8)


def test_one_instrument_gives_the_exact_ratio_of_covariances():
    rng = np.random.default_rng(0)
    z = rng.integers(100, size=50) + 10**15
    e = 3 * z + rng.integers(50, size=50)
    y = -e + rng.integers(50, size=50)

    def covariance(a, b):
        return sum(map(int.__mul__, a, b)) - Fraction(sum(a) * sum(b), 50)

    exact = covariance(z.tolist(), y.tolist()) / covariance(z.tolist(), e.tolist())
    assert iv(None, y, e, z).coef[0] == pytest.approx(float(exact), 1e-15)


@pytest.mark.filterwarnings("ignore::linregc.WeakInstrumentWarning")
@pytest.mark.parametrize("options", [{}, {"covariance": "hc1"}, {"cluster": "firm"}])
def test_the_anderson_rubin_set_is_where_the_instruments_predict_nothing(options):
    shapes = set()
    for seed in range(45):
        table = wages(seed, strength=[1, 0.15, 0.05][seed % 3], rows=300)
        instruments = ["z1", "z2", "z3"][: 1 + seed // 3 % 3]
        fit = iv(table[["x"]], table.y, table.e, table[instruments], **with_keys(options, table))
        found = fit.anderson_rubin(0.9)
        shapes.add((len(found), np.isfinite(found).all()))

        def p_value(b, table=table, instruments=instruments):
            reduced = table[["x", *instruments]], table.y - b * table.e
            return least_squares(*reduced, **with_keys(options, table)).test(instruments).p_value

        for end in np.ravel(found)[np.isfinite(np.ravel(found))]:
            assert p_value(end) == pytest.approx(0.1, 1e-6)
        for b in 2 + np.tan(np.linspace(-1.56, 1.56, 9)):
            assert any(low <= b <= high for low, high in found) == (p_value(b) > 0.1)
    assert shapes >= {(1, True), (1, False), (2, False)}


def with_keys(options, table):
    return options | ({"cluster": table.firm} if "cluster" in options else {})


@pytest.mark.filterwarnings("ignore::linregc.WeakInstrumentWarning")
@pytest.mark.parametrize("options", [{}, {"covariance": "hc1"}, {"cluster": np.arange(200) % 50}])
def test_the_anderson_rubin_set_covers_at_its_level_with_an_irrelevant_instrument(options):
    rng, trials, covered = np.random.default_rng(0), 2000, 0
    for _ in range(trials):
        z, u, v = rng.normal(size=(3, 200))
        e = u + v / 4
        found = iv(None, 2 * e + u, e, z, **options).anderson_rubin()
        covered += any(low <= 2 <= high for low, high in found)
    assert stats.binomtest(covered, trials, 0.95).pvalue > 0.001


def test_instruments_that_contradict_each_other_give_an_empty_set():
    table = wages().eval("y = y + 3 * z2")
    fit = iv("y ~ x + [e ~ z1 + z2]", table)
    assert fit.anderson_rubin() == []
    assert "empty" in fit.summary()
    assert fit.overidentification.p_value < 1e-6


def test_weak_instruments_warn_and_the_summary_leads_with_the_set():
    with pytest.warns(WeakInstrumentWarning, match='weak for column "e"'):
        weak = iv("y ~ x + [e ~ z3]", wages())
    assert weak.summary().splitlines()[1].startswith("Anderson-Rubin 95% set for e: -inf")
    strong = iv("y ~ x + [e ~ z1]", wages()).summary()
    assert "Anderson-Rubin" in strong
    assert "Anderson-Rubin" not in strong.splitlines()[1]


def test_one_strong_instrument_for_two_features_is_weak():
    table = wages()
    table["f"] = table.z1 + np.random.default_rng(1).normal(size=ROWS)
    with pytest.warns(WeakInstrumentWarning, match="conditional F"):
        fit = iv("y ~ x + [e + f ~ z1 + z3]", table)
    assert fit.first_stage_f.min() > 50
    with pytest.raises(ValueError, match="one endogenous feature"):
        fit.anderson_rubin()


def test_an_instrument_in_one_cluster_is_not_called_strong():
    table = wages()
    table["z"] = (table.firm == 0) * table.z1
    with pytest.warns(WeakInstrumentWarning, match="too few rows or clusters"):
        fit = iv("y ~ 1 | firm | e ~ z", table, cluster="firm")
    assert np.isnan([fit.stderr[0], fit.first_stage_f[0]]).all()
    assert fit.anderson_rubin() == [(-np.inf, np.inf)]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + [e + f ~ z1]", 'too few instruments.*"e" and "f".*"z1"'),
        ("y ~ x + [e + f ~ z1 + I(2 * z1)]", "too few instruments.*repeats"),
        ("y ~ x + [e ~ z1 + I(0.1 * x + 3)]", r'explain all of column "I\(0.1'),
        ("y ~ x + [e ~ z1 + sqrt(firm)] | firm", r'absorbed factors explain all of column "sqrt'),
        ("y ~ x + [I(x / 3) ~ z1]", "explain all of the endogenous"),
        ("y ~ x + [e + I(e + x) ~ z1 + z2]", "predict nothing of the endogenous"),
        ("y ~ x + e + [e ~ z1]", "e is both exogenous and endogenous"),
        ("y ~ x + [e ~ x + z1]", "x is both exogenous and an instrument"),
        ("y ~ [e ~ z1] + [f ~ z2]", "one pair of brackets"),
        ("y ~ [e ~ z1]:x", "added to the other terms"),
        ("y ~ x + e", "has no instruments"),
    ],
)
def test_what_cannot_be_identified_is_refused_by_name(formula, message):
    with pytest.raises(ValueError, match=message):
        iv(formula, wages())


@pytest.mark.parametrize("formula", ["y ~ x + [e ~ z1]", "y ~ x | year | e ~ z1"])
@pytest.mark.parametrize("model", [least_squares, linregc.quantile, linregc.lasso_cv])
def test_other_models_point_to_iv(model, formula):
    with pytest.raises(ValueError, match=r"linregc\.iv"):
        model(formula, wages())


def test_every_way_to_give_the_columns_gives_one_fit(tmp_path):
    table = wages()
    table.loc[3, "z1"] = np.nan
    expected = iv("y ~ x + [e ~ z1 + kind]", table.dropna())
    clean = table.dropna()
    dummies = np.c_[clean.z1, clean.kind == "b", clean.kind == "c"]
    few = ["x", "e", "z1", "kind", "y"]
    fits = [
        iv("y ~ [e ~ z1 + kind] + x", table, missing="drop"),
        iv("y ~ x | e ~ z1 + kind", data=pl.from_pandas(clean)),
        iv("y ~ . + [e ~ z1 + kind]", clean[few]),
        iv(table[few], "y", "e", ["z1", "kind"], missing="drop"),
        iv(clean.x, clean.y, clean.e, clean[["z1", "kind"]]),
        iv(clean.x.to_numpy(), clean.y.to_numpy(), clean.e.to_numpy(), dummies),
    ]
    for fit in fits:
        fit.save(tmp_path / "fit.json")
        for copy in (fit, linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
            assert_allclose(copy.stderr, expected.stderr, 1e-12)
            assert_allclose(copy.predict(table[["x", "e"]]), expected.predict(table), atol=1e-12)
            assert_allclose(copy.anderson_rubin(), expected.anderson_rubin(), 1e-10)


def test_a_base_level_is_fixed_at_zero_beside_absorbed_effects():
    table = wages().eval("treated = firm % 2")
    fit = iv("y ~ C(year):treated + [e ~ z1] | firm + year", table, cluster="firm")
    by_hand = table.assign(**{f"t{k}": (table.year == k) * table.treated for k in range(1, 6)})
    other = iv("y ~ t1 + t2 + t3 + t4 + t5 + [e ~ z1] | firm + year", by_hand, cluster="firm")
    assert fit.base_columns == (0,)
    assert_allclose(fit.coef, np.r_[0, other.coef], 1e-11)
    assert_allclose(fit.stderr[1:], other.stderr, 1e-9)
    assert_allclose(fit.predict(table), other.predict(by_hand), atol=1e-10)


@pytest.mark.filterwarnings("ignore::linregc.WeakInstrumentWarning")
def test_an_instrument_of_one_row_is_no_stronger_with_robust_errors():
    x, noise, y = np.random.default_rng(0).normal(size=(3, 2000))
    lone = np.arange(2000) == 0
    classical, robust = (iv(x, y, noise, lone, covariance=each) for each in ("classical", "hc1"))
    assert robust.first_stage_f == pytest.approx(classical.first_stage_f, 0.01)


def test_no_more_clusters_than_instruments_test_nothing():
    z1, z2, noise = np.random.default_rng(0).normal(size=(3, 200))
    with pytest.warns(linregc.WeakInstrumentWarning, match="too few rows or clusters"):
        fit = iv(None, noise, z1 + z2 + noise, np.c_[z1, z2], cluster=np.arange(200) % 2)
    assert fit.anderson_rubin() == [(-np.inf, np.inf)]
    assert np.isnan(fit.overidentification.statistic)
    assert "too few rows or clusters" in fit.summary()


def test_the_target_is_no_instrument():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["y", "e"])
    with pytest.raises(ValueError, match='"y" is the target'):
        iv("y ~ [e ~ y]", frame)
