"""The estimates of `glm`, against a plain reference and against statsmodels."""

import linregc
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from linregc import glm
from numpy.testing import assert_allclose
from reference import glm as reference
from reference.glm import Family

families, links = sm.families, sm.families.links
FAMILIES = {
    "gaussian": (Family("gaussian", "identity"), families.Gaussian()),
    "gaussian, log": (Family("gaussian"), families.Gaussian(links.Log())),
    "logit": (Family("binomial", "logit"), families.Binomial()),
    "probit": (Family("binomial", "probit"), families.Binomial(links.Probit())),
    "cloglog": (Family("binomial", "cloglog"), families.Binomial(links.CLogLog())),
    "poisson": (Family("poisson"), families.Poisson()),
    "negative binomial": (
        Family("negative_binomial", theta=2),
        families.NegativeBinomial(alpha=0.5),
    ),
    "gamma": (Family("gamma"), families.Gamma(links.Log())),
    "tweedie": (Family("tweedie", power=1.4), families.Tweedie(var_power=1.4)),
    "inverse Gaussian": (Family("tweedie", power=3), families.InverseGaussian(links.Log())),
}
every_family = pytest.mark.parametrize("name", FAMILIES)
with_zeros = pytest.mark.parametrize(
    "name", ["logit", "probit", "cloglog", "poisson", "negative binomial", "tweedie"]
)
ROWS = 500


def outcomes(rng, family, predictor):
    mean = reference.LINKS[family.link][0](predictor)
    if family.family == "gaussian":
        return mean + 0.3 * rng.normal(size=len(mean))
    if family.family == "binomial":
        return 1.0 * rng.binomial(1, mean)
    if family.family == "gamma" or family.power > 2:
        return rng.gamma(5, mean / 5)
    counts = 1.0 * rng.poisson(mean * rng.gamma(2, 0.5, len(mean)))
    return counts * rng.gamma(2, 0.5, len(mean)) if family.family == "tweedie" else counts


def problem(name, seed=0, rows=ROWS):
    """A family, a generator, X, y and an offset."""
    family, rng = FAMILIES[name][0], np.random.default_rng(seed)
    X, offset = rng.normal(size=(rows, 3)), 0.2 * rng.normal(size=rows)
    return family, rng, X, outcomes(rng, family, X @ [0.3, -0.2, 0.1] + 0.2 + offset), offset


def parameters(fit):
    return np.r_[fit.intercept, fit.coef]


def errors(fit):
    return np.r_[fit.intercept_stderr, fit.stderr]


@every_family
@pytest.mark.parametrize("seed", range(3))
def test_a_weighted_fit_is_the_references(name, seed):
    family, rng, X, y, offset = problem(name, seed)
    weights = rng.uniform(0.5, 2, ROWS)
    options = {"offset": offset, "sample_weight": weights, **family._asdict()}
    fit = glm(X, y, covariance="classical", **options)
    expected = reference.fit(family, sm.add_constant(X), y, weights, offset)
    assert fit.converged
    assert_allclose(parameters(fit), expected.parameters, 0, 1e-10)
    assert_allclose(fit.predict(X, offset=offset), expected.mean, 1e-10, 1e-10)
    assert_allclose([fit.deviance, fit.dispersion], [expected.deviance, expected.dispersion], 1e-10)
    assert_allclose(errors(fit), expected.stderr, 1e-9)
    assert_allclose(errors(glm(X, y, covariance="hc0", **options)), expected.hc0_stderr, 1e-9)
    null = reference.fit(family, np.ones((ROWS, 1)), y, weights, offset)
    assert_allclose(fit.null_deviance, null.deviance, 1e-10)
    residuals = fit.residuals(X, y, kind="deviance", sample_weight=weights, offset=offset)
    assert_allclose(residuals @ residuals, expected.deviance, 1e-10)


@every_family
@pytest.mark.filterwarnings("ignore:::statsmodels")
def test_all_that_a_fit_reports_agrees_with_statsmodels(name):
    """It stops on the deviance, which leaves about 1e-8 where the link is not canonical."""
    family, _, X, y, offset = problem(name)
    fit = glm(X, y, offset=offset, covariance="classical", **family._asdict())
    Z = sm.add_constant(X)
    model = sm.GLM(y, Z, FAMILIES[name][1], offset=offset)
    peer = model.fit(tol=1e-14, maxiter=200, use_t=family.has_dispersion)
    assert_allclose(parameters(fit), peer.params, 0, 1e-7)
    assert_allclose(errors(fit), peer.bse, 1e-7)
    assert_allclose(fit.p_values, peer.pvalues[1:], 1e-5)
    assert_allclose(fit.conf_int(), peer.conf_int()[1:], 0, 1e-7)
    assert_allclose([fit.deviance, fit.null_deviance], [peer.deviance, peer.null_deviance], 1e-8)
    assert_allclose([fit.log_likelihood, fit.aic], [peer.llf, peer.aic], 1e-7)
    for kind in ("response", "pearson", "deviance"):
        found = fit.residuals(X, y, kind=kind, offset=offset)
        assert_allclose(found, getattr(peer, f"resid_{kind}"), 0, 1e-6)
    assert_allclose(fit.error(X, y, offset=offset), peer.deviance / ROWS, 1e-8)
    assert_allclose(fit.score(X, y, offset=offset), 1 - peer.deviance / peer.null_deviance, 1e-7)
    ends = peer.t_test(Z[:5]).conf_int() + offset[:5, None]
    expected = reference.LINKS[family.link][0](ends)
    assert_allclose(fit.predict_interval(X[:5], offset=offset[:5]), expected, 0, 1e-6)


def test_theta_is_the_maximum_likelihood_estimate():
    _, _, X, y, _ = problem("negative binomial")
    peer = sm.NegativeBinomial(y, sm.add_constant(X)).fit(method="newton", tol=1e-14, disp=0)
    fit = glm(X, y, family="negative_binomial")
    assert_allclose(np.r_[parameters(fit), 1 / fit.theta], peer.params, 1e-8)
    assert_allclose(fit.aic, peer.aic, 1e-10)


def test_counts_out_of_trials_agree_with_statsmodels():
    _, rng, X, _, _ = problem("logit")
    trials = rng.integers(1, 30, ROWS)
    y = rng.binomial(trials, 1 / (1 + np.exp(-X[:, 0])))
    fit = glm(X, y, family="binomial", trials=trials)
    peer = sm.GLM(np.c_[y, trials - y], sm.add_constant(X), families.Binomial()).fit(tol=1e-14)
    assert_allclose(np.r_[parameters(fit), errors(fit)], np.r_[peer.params, peer.bse], 1e-8)
    assert_allclose([fit.deviance, fit.log_likelihood], [peer.deviance, peer.llf], 1e-10)
    assert_allclose(fit.residuals(X, y, kind="pearson", trials=trials), peer.resid_pearson, 0, 1e-8)


@every_family
@pytest.mark.parametrize("absorbs", [False, True])
def test_ridge_is_at_its_optimum(name, absorbs):
    family, rng, X, y, offset = problem(name)
    group = rng.integers(8, size=ROWS) * absorbs
    dummies = np.eye(group.max() + 1)[group]
    fit = glm(X, y, offset=offset, alpha=30, absorb=group if absorbs else None, **family._asdict())
    penalties = np.r_[[30] * 3, np.zeros(dummies.shape[1])]
    expected = reference.fit(family, np.c_[X, dummies], y, 1, offset, penalties)
    assert_allclose(fit.coef, expected.parameters[:3], 0, 1e-10)
    assert_allclose(fit.deviance, expected.deviance, 1e-10)
    assert np.isnan(fit.stderr).all()


@every_family
def test_absorbed_effects_are_those_of_their_dummies(name):
    family, rng, X, y, offset = problem(name)
    keys = [rng.integers(10, size=ROWS), rng.integers(4, size=ROWS)]
    Z = np.c_[X, np.eye(10)[keys[0]], np.eye(4)[keys[1], 1:]]
    expected = reference.fit(family, Z, y, 1, offset)
    options = {"offset": offset, "absorb": keys, **family._asdict()}
    fit = glm(X, y, covariance="classical", **options)
    first, second = (list(each.values()) for each in fit.effects.values())
    assert_allclose(np.r_[fit.coef, first, second[1:]], expected.parameters, 0, 1e-10)
    assert_allclose(fit.predict(X, offset=offset, absorb=keys), expected.mean, 1e-10, 1e-10)
    assert_allclose([fit.deviance, fit.dispersion], [expected.deviance, expected.dispersion], 1e-10)
    assert_allclose(fit.stderr, expected.stderr[:3], 1e-9)
    assert_allclose(glm(X, y, covariance="hc0", **options).stderr, expected.hc0_stderr[:3], 1e-9)


@pytest.mark.parametrize("name", ["poisson", "gamma", "probit"])
def test_a_large_factor_as_a_feature_gives_the_references_fit(name):
    family, rng, X, y, _ = problem(name, rows=6000)
    level = rng.permutation(6000) % 150
    frame = pd.DataFrame(X, columns=list("abc")).assign(level=pd.Categorical(level))
    fit = glm(frame, y, covariance="classical", **family._asdict())
    expected = reference.fit(family, np.c_[np.ones(6000), X, np.eye(150)[level, 1:]], y)
    assert_allclose(parameters(fit), expected.parameters, 0, 1e-10)
    assert_allclose(errors(fit), expected.stderr, 1e-9)
    assert_allclose(fit.predict(frame), expected.mean, 1e-9)


@pytest.mark.parametrize("name", ["poisson", "negative binomial", "tweedie"])
@pytest.mark.parametrize("typical", [3e9, 0.01], ids=["billions", "99% zeros"])
@pytest.mark.parametrize("absorbs", [False, True])
def test_it_converges_from_its_own_start_on_extreme_counts_in_raw_units(name, typical, absorbs):
    family, rng, X, _, _ = problem(name, rows=5000)
    y = outcomes(rng, family, np.log(typical) + X @ [0.5, -0.2, 0.1])
    group, units = rng.integers(3, size=5000) * absorbs, np.array([2.0**30, 2.0**-30, 1])
    raw = X * units + [0, 0, 2000]
    fit = glm(raw, y, absorb=group if absorbs else None, **family._asdict())
    expected = reference.fit(family, np.c_[X, np.eye(group.max() + 1)[group]], y)
    assert fit.converged
    assert_allclose(fit.coef * units, expected.parameters[:3], 0, 1e-10)


@with_zeros
def test_a_column_that_separates_leaves_the_others_at_their_limits(name):
    family, _, X, y, _ = problem(name)
    is_zero = np.arange(ROWS) < 30
    y[is_zero] = 0
    with pytest.warns(linregc.SeparationWarning):
        fit = glm(np.c_[X, is_zero], y, covariance="hc0", **family._asdict())
    limit = reference.fit(family, sm.add_constant(X[30:]), y[30:])
    assert (fit.separated, fit.converged, fit.separating_columns) == (True, False, (3,))
    assert_allclose(parameters(fit)[:4], limit.parameters, 0, 1e-9)
    assert_allclose(errors(fit), np.r_[limit.hc0_stderr, np.nan], 1e-8)
    assert fit.predict(np.c_[X, is_zero])[:30].max() < 1e-9
    assert "Separated by: x3" in fit.summary()
    with pytest.raises(ValueError, match="without standard errors"):
        fit.test("x3")


@with_zeros
def test_separation_by_effects_and_a_feature_together_is_found(name):
    family, rng, X, y, _ = problem(name)
    group, is_zero = rng.integers(8, size=ROWS), np.arange(ROWS) < 30
    y[is_zero] = 0
    with pytest.warns(linregc.SeparationWarning):
        fit = glm(np.c_[X, 1.0 * is_zero + group], y, absorb=group, **family._asdict())
    limit = reference.fit(family, np.c_[X, np.eye(8)[group]][30:], y[30:])
    assert fit.separating_columns == (3,)
    assert_allclose(fit.coef[:3], limit.parameters[:3], 0, 1e-9)
    assert np.isnan(fit.stderr).tolist() == [False, False, False, True]


@with_zeros
def test_a_level_of_zeros_is_left_out_counted_and_predicted_at_its_limit(name, tmp_path):
    family, rng, X, y, _ = problem(name)
    keys = [rng.integers(8, size=ROWS), rng.integers(3, size=ROWS)]
    kept = keys[0] != 2
    y[~kept] = 0
    glm(X, y, absorb=keys, **family._asdict()).save(tmp_path / "fit.json")
    fit = linregc.load(tmp_path / "fit.json")
    Z = np.c_[X, np.delete(np.eye(8), 2, 1)[keys[0]], np.eye(3)[keys[1], 1:]]
    limit = reference.fit(family, Z[kept], y[kept])
    assert (fit.n_samples, fit.n_uninformative) == (kept.sum(), (~kept).sum())
    assert f"Left out: {(~kept).sum()} more rows" in fit.summary()
    assert fit.effects["factor0"][2] == -np.inf
    assert_allclose(fit.coef, limit.parameters[:3], 0, 1e-10)
    means = fit.predict(X, absorb=keys)
    assert_allclose(means[kept], limit.mean, 1e-9)
    assert not means[~kept].any()
    assert_allclose(fit.error(X, y, absorb=keys), limit.deviance / ROWS, 1e-10)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.filterwarnings("ignore::linregc.SeparationWarning", "ignore::linregc.RankWarning")
def test_rows_with_infinite_effects_of_both_signs_are_predicted_as_they_were_seen(seed):
    rng = np.random.default_rng(seed)
    keys = [rng.integers(60, size=240), rng.integers(60, size=240)]
    x, y = rng.normal(size=240), rng.integers(2, size=240)
    fit = glm(x, y, family="binomial", absorb=keys)
    first, second = (
        np.array([effects[key] for key in column])
        for effects, column in zip(fit.effects.values(), keys, strict=True)
    )
    is_certain = np.isinf(first) | np.isinf(second)
    assert is_certain.any()
    assert (fit.predict(x, absorb=keys) == y)[is_certain].all()
    assert_allclose(fit.error(x, y, absorb=keys), fit.deviance / 240, 1e-6, 1e-8)
