"""Models of an intercept or of absorbed effects alone."""

import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

sm = pytest.importorskip("statsmodels.api")


def model(data, target="y"):
    """The first two arguments of a fit of the target on nothing."""
    return f"{target if isinstance(target, str) else ' + '.join(target)} ~ 1", data


def panel(rows=60):
    rng = np.random.default_rng(0)
    firm, year = np.arange(rows) % 12, rng.integers(7, size=rows)
    y = 5 + np.sin(firm) + np.cos(year) + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "y": y,
            "z": rng.normal(size=rows),
            "w": rng.uniform(0.5, 2, rows),
            "firm": firm,
            "year": year,
            "two": (y > 5.5).astype(int),
            "three": np.digitize(y, [4.5, 6]),
        }
    )


def ones(data):
    return np.ones((len(data), 1))


@pytest.fixture(params=[60, 40_000])
def data(request):
    """The two sizes are summed in different precisions."""
    return panel(request.param)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["classical", "hc0", "hc1", "hc2", "hc3", "hac", "cluster"])
def test_least_squares_fits_the_mean(data, kind, weighted):
    own, theirs = {
        "classical": ({}, {}),
        "hac": (
            {"covariance": "hac", "lags": 3},
            {"cov_type": "HAC", "cov_kwds": {"maxlags": 3, "use_correction": True}},
        ),
        "cluster": (
            {"cluster": data.firm},
            {"cov_type": "cluster", "cov_kwds": {"groups": data.firm}},
        ),
    }.get(kind, ({"covariance": kind}, {"cov_type": kind.upper()}))
    fit = linregc.least_squares(*model(data), sample_weight=data.w if weighted else None, **own)
    root = np.sqrt(data.w.to_numpy()) if weighted else np.ones(len(data))
    expected = sm.OLS(root * data.y.to_numpy(), root).fit(**theirs)
    assert_allclose([fit.intercept], expected.params, rtol=1e-12)
    assert_allclose([fit.intercept_stderr], expected.bse, rtol=1e-10)
    assert_allclose(fit.cov_params(), expected.cov_params(), rtol=1e-10)
    assert_allclose(fit.test("(intercept)").statistic, expected.tvalues[0] ** 2, rtol=1e-10)
    assert (fit.coef.shape, fit.r2, fit.rank) == ((0,), 0, 0)
    assert np.isnan([fit.f_statistic, fit.f_p_value]).all()


def test_two_way_clusters_equal_a_column_of_ones(data):
    cluster = data[["firm", "year"]]
    fit = linregc.least_squares(*model(data), cluster=cluster)
    expected = linregc.least_squares(ones(data), data.y, fit_intercept=False, cluster=cluster)
    assert_allclose([fit.intercept_stderr], expected.stderr, rtol=1e-10, equal_nan=False)


def test_the_mean_has_every_method():
    data = panel()
    fit, X = linregc.least_squares(*model(data)), data
    expected = sm.OLS(data.y.to_numpy(), ones(data)).fit()
    assert_allclose(fit.predict(X), expected.fittedvalues)
    assert_allclose(fit.residuals(X, data.y), expected.resid)
    assert_allclose(fit.score(X, data.y), 0, atol=1e-14)
    assert_allclose(fit.predict_interval(X), expected.get_prediction().conf_int(obs=True))
    assert_allclose(fit.predict_interval(X, kind="mean"), expected.get_prediction().conf_int())
    assert_allclose([fit.aic, fit.bic, fit.adjusted_r2], [expected.aic, expected.bic, 0])
    found, influence = fit.influence(X, data.y), expected.get_influence()
    assert_allclose(found.leverage, influence.hat_matrix_diag)
    assert_allclose(found.studentized, influence.resid_studentized_external)
    assert_allclose(found.cooks_distance, influence.cooks_distance[0])
    assert fit.to_frame().term.tolist() == ["(intercept)"]
    assert_allclose(fit.to_frame()[["low", "high"]], expected.conf_int())
    assert "(intercept)" in fit.summary()
    assert "F(" not in fit.summary()
    assert "coef=[]" in repr(fit)


@pytest.mark.parametrize("covariance", ["classical", "hc1"])
@pytest.mark.parametrize("count", [2, 5])
def test_each_target_has_its_mean(data, count, covariance):
    targets = ["y", "z", "w", "firm", "year"][:count]
    fit = linregc.least_squares(*model(data, targets), covariance=covariance)
    assert fit.coef.shape == (count, 0)
    assert_allclose(fit.intercept_stderr, data[targets].sem())
    assert_allclose(fit.predict(data)[-1], data[targets].mean())
    assert fit.predict_interval(data).shape == (len(data), count, 2)
    assert fit.summary().count("(intercept)") == count


def test_missing_targets_are_dropped(data):
    data.loc[::7, "y"] = np.nan
    fit = linregc.least_squares(*model(data), missing="drop")
    assert_allclose([fit.intercept, fit.intercept_stderr], [data.y.mean(), data.y.sem()])


def test_ridge_leaves_the_mean_alone(data):
    fit = linregc.least_squares(*model(data), alpha=10)
    groups = linregc.grouped_least_squares(*model(data), data.firm, alpha=10)
    assert_allclose(fit.intercept, data.y.mean())
    assert_allclose(groups.intercept, data.groupby("firm").y.mean())
    assert np.isnan([fit.intercept_stderr, *groups.intercept_stderr]).all()


@pytest.mark.parametrize("errors", ["classical", "hc1", "hac", "cluster"])
@pytest.mark.parametrize("factors", [["firm"], ["firm", "year"]])
def test_effects_alone_equal_their_dummies(data, factors, errors):
    options = {"cluster": data.firm} if errors == "cluster" else {"covariance": errors}
    if errors == "hac":
        options["time"] = data.year
    keys, X = data[factors], data
    fit = linregc.least_squares(*model(data), absorb=keys, sample_weight=data.w, **options)
    dummies = pd.get_dummies(keys.astype(str), drop_first=True, dtype=float)
    expected = sm.WLS(data.y, sm.add_constant(dummies), data.w).fit()
    assert_allclose(fit.predict(X, absorb=keys), expected.fittedvalues)
    assert_allclose(fit.residuals(X, data.y, absorb=keys), expected.resid, atol=1e-10)
    assert_allclose([fit.r2, fit.sigma**2], [expected.rsquared, expected.scale])
    assert (fit.degrees_of_freedom, fit.r2_within) == (expected.df_resid, 0)
    assert np.isnan(fit.f_statistic)
    assert (len(fit.to_frame()), fit.cov_params().shape) == (0, (0, 0))
    assert "Absorbed: firm (12 levels)" in fit.summary()


@pytest.mark.parametrize("kind", ["classical", "hc0", "cluster"])
def test_logistic_regression_fits_the_log_odds(data, kind):
    own, theirs = {
        "classical": ({}, {}),
        "hc0": ({"covariance": "hc0"}, {"cov_type": "HC0"}),
        "cluster": (
            {"cluster": data.firm},
            {"cov_type": "cluster", "cov_kwds": {"groups": data.firm}},
        ),
    }[kind]
    fit = linregc.logistic(*model(data, "two"), **own)
    expected = sm.Logit(data.two.to_numpy(), ones(data)).fit(disp=False, **theirs)
    assert_allclose([fit.intercept, fit.intercept_stderr], [*expected.params, *expected.bse])
    assert_allclose(fit.test("(intercept)").statistic, expected.tvalues[0] ** 2)
    assert_allclose(fit.log_loss(data, data.two), -expected.llf / len(data))
    assert_allclose(fit.pseudo_r2, 0, atol=1e-12)
    assert fit.converged
    assert "(intercept)" in fit.summary()


@pytest.mark.parametrize("alpha", [0, 3])
@pytest.mark.parametrize("target", ["two", "three"])
def test_logistic_regression_gives_each_class_its_share(data, target, alpha):
    fit = linregc.logistic(*model(data, target), alpha=alpha, sample_weight=data.w)
    shares = data.groupby(target).w.sum() / data.w.sum()
    assert_allclose(fit.predict_proba(data)[-1], shares)
    assert set(fit.predict(data)) == {shares.idxmax()}
    assert_allclose(fit.score(data, data[target]), np.mean(data[target] == shares.idxmax()))


def test_many_classes_have_the_errors_of_their_log_counts(data):
    fit = linregc.logistic(*model(data, "three"))
    centring = np.eye(3) - 1 / 3
    expected = centring @ np.diag(1 / np.bincount(data.three)) @ centring
    assert_allclose(fit.cov_params(), expected)
    assert_allclose(fit.to_frame().stderr, np.sqrt(np.diag(expected)))
    assert fit.test("(intercept)").df == (2,)


@pytest.mark.parametrize("target", ["two", "three"])
def test_dask_gathers_the_classes(target):
    dd = pytest.importorskip("dask.dataframe")
    from linregc import dask

    data = panel()
    fit = dask.logistic(*model(dd.from_pandas(data, 3), target))
    expected = linregc.logistic(*model(data, target))
    assert_allclose(fit.intercept, expected.intercept)
    assert_allclose(fit.intercept_stderr, expected.intercept_stderr)


@pytest.mark.every_isa
@pytest.mark.parametrize("covariance", ["classical", "hc1"])
@pytest.mark.parametrize("target", ["y", ["y", "z"]])
def test_each_group_has_its_mean(data, target, covariance):
    fits = linregc.grouped_least_squares(*model(data, target), data.firm, covariance=covariance)
    groups = data.groupby("firm")[target]
    assert_allclose(fits.intercept, groups.mean())
    assert_allclose(fits.intercept_stderr, groups.sem())
    assert_allclose(fits.predict(data, data.firm), groups.transform("mean"))
    assert not fits.r2.any()
    assert len(fits.to_frame()) == 12


@pytest.mark.every_isa
@pytest.mark.parametrize("window", [2, 20, None])
def test_each_window_has_its_mean(window):
    data = panel(3000)
    fits = linregc.rolling_least_squares(*model(data), window, min_rows=2)
    windows = [data.y.to_numpy()[: end + 1][-(window or 3000) :] for end in range(1, 3000)]
    assert_allclose(fits.intercept[1:], [y.mean() for y in windows])
    assert_allclose(fits.intercept_stderr[1:], [y.std(ddof=1) / len(y) ** 0.5 for y in windows])
    assert not fits.r2[1:].any()


def test_an_accumulator_keeps_the_mean(data, tmp_path):
    first, rest = (linregc.Accumulator().update(*model(part)) for part in (data[:9], data[9:]))
    (first + rest).save(tmp_path / "sums.json")
    fit = linregc.load(tmp_path / "sums.json").solve()
    assert_allclose([fit.intercept, fit.intercept_stderr], [data.y.mean(), data.y.sem()])
    assert fit.r2 == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda d: linregc.least_squares(*model(d)),
        lambda d: linregc.least_squares(*model(d), alpha=1),
        lambda d: linregc.least_squares(*model(d, ["y", "z"]), covariance="hc3"),
        lambda d: linregc.least_squares(*model(d), absorb=d.firm),
        lambda d: linregc.least_squares(*model(d), absorb=d.firm, cluster=d.year),
        lambda d: linregc.logistic(*model(d, "two")),
        lambda d: linregc.logistic(*model(d, "three")),
        lambda d: linregc.grouped_least_squares(*model(d), d.firm),
        lambda d: linregc.rolling_least_squares(*model(d, ["y", "z"]), 5),
    ],
)
def test_a_fit_comes_back_from_a_file_and_a_pickle(make, tmp_path):
    fit = make(panel())
    fit.save(tmp_path / "fit.json")
    for again in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert (repr(again), again.feature_names) == (repr(fit), fit.feature_names)
        assert_array_equal(again.intercept_stderr, fit.intercept_stderr)
        pd.testing.assert_frame_equal(again.to_frame(), fit.to_frame())


@pytest.mark.parametrize(
    "make",
    [
        lambda d: linregc.least_squares(*model(d), fit_intercept=False),
        lambda d: linregc.logistic(*model(d, "two"), fit_intercept=False),
        lambda d: linregc.grouped_least_squares(*model(d), d.firm, fit_intercept=False),
        lambda d: linregc.rolling_least_squares(*model(d), 5, fit_intercept=False),
        lambda d: linregc.Accumulator().update(*model(d)).solve(fit_intercept=False),
        lambda d: linregc.Accumulator().update(*model(d)).solve(positive=True),
        lambda d: linregc.Accumulator().update(*model(d)).lasso(1),
        lambda d: linregc.least_squares(*model(d), positive=True),
        lambda d: linregc.ridge_cv(*model(d)),
        lambda d: linregc.lasso(*model(d), 1),
        lambda d: linregc.lasso_path(*model(d)),
        lambda d: linregc.lasso_cv(*model(d)),
        lambda d: linregc.gradient_descent(*model(d)),
        lambda d: linregc.perceptron(*model(d, "two")),
        lambda d: linregc.pocket(*model(d, "two")),
    ],
)
def test_other_models_ask_for_a_feature(make):
    with pytest.raises(ValueError, match="needs at least one feature"):
        make(panel())
