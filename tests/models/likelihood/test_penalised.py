"""The lasso and ridge_cv with a family, an offset or penalty factors."""

import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

FAMILIES = {
    "gaussian": {"family": "gaussian"},
    "log gaussian": {"family": "gaussian", "link": "log"},
    "logit": {"family": "binomial"},
    "probit": {"family": "binomial", "link": "probit"},
    "cloglog": {"family": "binomial", "link": "cloglog"},
    "poisson": {"family": "poisson"},
    "negative binomial": {"family": "negative_binomial", "theta": 2.0},
    "gamma": {"family": "gamma"},
    "tweedie": {"family": "tweedie", "power": 1.3},
    "inverse gaussian": {"family": "tweedie", "power": 3.0},
    "multinomial": {"family": "multinomial"},
}
POWERS = {"log gaussian": 0, "poisson": 1, "gamma": 2, "tweedie": 1.3, "inverse gaussian": 3}


def draw(name, rows=200, features=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features)) + 0.5 * rng.normal(size=(rows, 1))
    signal = X[:, :3] @ [0.6, -0.4, 0.2]
    if name == "multinomial":
        return X, (np.outer(signal, [-2, 0, 1, 2]) + rng.gumbel(size=(rows, 4))).argmax(axis=1)
    if FAMILIES[name]["family"] == "binomial":
        return X, (2 * signal + rng.logistic(size=rows) > 0.5).astype(int)
    if name in ("poisson", "negative binomial", "tweedie"):
        return X, rng.poisson(np.exp(signal))
    return X, np.exp(signal) * rng.gamma(8, 1 / 8, rows)


def scores(name, y, predictor):
    """Minus the slope of half of each row's deviance, with a column for each predictor."""
    if name == "multinomial":
        return np.eye(predictor.shape[1])[y] - special.softmax(predictor, axis=1)
    y = y[:, None]
    if name == "gaussian":
        return y - predictor
    if name == "logit":
        return y - special.expit(predictor)
    if name == "probit":
        sign = 2 * y - 1
        return sign * np.exp(stats.norm.logpdf(predictor) - stats.norm.logcdf(sign * predictor))
    mean = np.exp(predictor)
    if name == "cloglog":
        return np.where(y == 1, 1 / special.exprel(mean), -mean)
    if name == "negative binomial":
        return (y - mean) / (1 + mean / 2)
    return (y - mean) * mean ** (1 - POWERS[name])


def assert_optimal(name, fit, X, y, sample_weight=None, offset=0.0, penalty_factor=1.0):
    w = np.ones(len(y)) if sample_weight is None else sample_weight
    w = w / w.sum()
    coef = np.atleast_2d(fit.coef)
    deviation = np.sqrt(w @ (X - w @ X) ** 2) if fit.standardize else np.ones(X.shape[1])
    predictor = X @ coef.T + fit.intercept + np.reshape(offset, (-1, 1))
    weighted = w[:, None] * scores(name, y, predictor)
    if fit.fit_intercept:
        assert np.abs(weighted.sum(axis=0)).max() <= 1e-10 * fit.alpha
        X = X - w @ X
    ridge = fit.alpha * (1 - fit.l1_ratio) * penalty_factor
    if name == "gaussian" and fit.standardize:
        ridge = ridge / np.sqrt(np.cov(y - offset, aweights=w, ddof=0))
    descent = weighted.T @ X / deviation - ridge * coef * deviation
    l1 = fit.alpha * fit.l1_ratio * penalty_factor
    at_zero = (descent if fit.positive else np.abs(descent)) - l1
    excess = np.where(coef == 0, at_zero, np.abs(descent - l1 * np.sign(coef)))
    assert excess.max() <= 1e-10 * fit.alpha
    assert not fit.positive or coef.min() >= 0


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("seed", range(8))
def test_every_family_meets_its_optimality_conditions(name, seed):
    X, y = draw(name, seed=seed)
    rng = np.random.default_rng(seed)
    given = {}
    if seed % 2:
        given["sample_weight"] = rng.integers(0, 4, len(y)) * 1e-7
    if seed % 3 == 1 and name != "multinomial":
        given["offset"] = rng.normal(size=len(y)) / 3
    if seed >= 4:
        given["penalty_factor"] = np.array([2, 1, 0.5, 0, 1, 0])
    options = {
        "l1_ratio": [1, 0.5, 1, 0][seed % 4],
        "standardize": seed not in (2, 3),
        "positive": seed in (2, 5),
        "fit_intercept": seed != 6,
    }
    path = linregc.lasso_path(X, y, [0.3, 0.03, 0.003], **FAMILIES[name], **given, **options)
    for fit in path:
        assert_optimal(name, fit, X, y, **given)


@pytest.mark.parametrize("name", ["gaussian", "logit", "poisson", "multinomial"])
@pytest.mark.parametrize("storage", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_wide_data_is_optimal_in_every_column(name, storage):
    X, y = draw(name, 60, 1500)
    X[np.abs(X) < 1] = 0
    factors = np.ones(1500)
    factors[[700, 900]] = 0, 3
    path = linregc.lasso_path(storage(X), y, 7, penalty_factor=factors, **FAMILIES[name])
    assert np.flatnonzero(np.atleast_2d(path.coef[0]).any(axis=0)).tolist() == [700]
    for position in range(6):
        assert_optimal(name, path[position], X, y, penalty_factor=factors)


@pytest.mark.parametrize("name", ["logit", "probit", "poisson", "gamma"])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"l1_ratio": 0.7}], ids=str)
def test_close_alphas_that_share_a_check_are_each_optimal_on_any_threads(name, options):
    X, y = draw(name, 250, 3000)
    X[:, ::2] += 50
    options = {**options, **FAMILIES[name], "offset": np.linspace(-0.3, 0.3, len(y))}
    alphas = np.geomspace(0.3, 0.01, 45)
    path = linregc.lasso_path(X, y, alphas, threads=1, **options)
    for fit in path:
        assert_optimal(name, fit, X, y, offset=options["offset"])
    assert_allclose(path[31].deviance, linregc.lasso(X, y, alphas[31], **options).deviance, 1e-9)
    assert_array_equal(linregc.lasso_path(X, y, alphas, threads=3, **options).coef, path.coef)


@pytest.mark.parametrize("name", ["logit", "poisson", "multinomial"])
@pytest.mark.parametrize(("l1_ratio", "fit_intercept"), [(1, True), (0.5, False)])
def test_tall_data_is_optimal_in_every_column_on_any_threads(name, l1_ratio, fit_intercept):
    X, y = draw(name, 40_000, 30)
    alphas = [10, 0.3, 0.1, 0.03, 0.01, 0.001]
    options = {"l1_ratio": l1_ratio, "fit_intercept": fit_intercept, **FAMILIES[name]}
    path = linregc.lasso_path(X, y, alphas, threads=1, **options)
    for fit in path:
        assert_optimal(name, fit, X, y)
    assert_array_equal(linregc.lasso_path(X, y, alphas, threads=3, **options).coef, path.coef)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("factors", [None, [1, 0, 2, 1, 1, 1]])
def test_a_path_starts_at_the_least_alpha_that_zeroes_every_penalised_feature(name, factors):
    X, y = draw(name)
    options = {"penalty_factor": factors, **FAMILIES[name]}
    path = linregc.lasso_path(X, y, 2, **options)
    penalised = np.flatnonzero(factors or np.ones(6))
    assert not path.coef[0][..., penalised].any()
    assert linregc.lasso(X, y, path.alphas[0] * (1 - 1e-7), **options).coef[..., penalised].any()


@pytest.mark.parametrize("name", ["gaussian", "logit", "poisson"])
def test_a_kept_feature_takes_the_place_of_those_that_it_is_the_sum_of(name):
    X, y = draw(name)
    X = np.column_stack([X, X[:, 0] - X[:, 1], X[:, 2]])
    factors = np.array([1, 1, 1, 1, 1, 1, 0, 1])
    for fit in linregc.lasso_path(X, y, 5, penalty_factor=factors, **FAMILIES[name]):
        assert_optimal(name, fit, X, y, penalty_factor=factors)


@pytest.mark.parametrize("kept", ["x", "shop", "shop[s7]"])
def test_penalty_factors_by_name_hold_beside_a_large_factor(kept):
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.arange(3000) % 400)
    table = pd.DataFrame({"x": rng.normal(size=3000), "z": rng.normal(size=3000)})
    y = table["x"].to_numpy() / 10 + rng.normal(size=400)[shop] + rng.normal(size=3000)
    table["shop"] = [f"s{k}" for k in shop]
    path = linregc.lasso_path(table, y, 3, penalty_factor={kept: 0, "z": 2})
    names = pd.Index(path.feature_names)
    X = np.column_stack([table[["x", "z"]], *(table["shop"] == name[5:-1] for name in names[2:])])
    factors = np.where(names.str.startswith(kept), 0, np.where(names == "z", 2, 1))
    for position in range(2):
        assert_optimal("gaussian", path[position], X, y, penalty_factor=factors)


@pytest.mark.parametrize("name", ["logit", "poisson", "gamma", "multinomial"])
def test_the_units_and_origins_of_the_columns_change_nothing(name):
    X, y = draw(name)
    X = np.round(X * 64)
    units = 10.0 ** np.array([-150, -8, 0, 0, 9, 150])
    plain = linregc.lasso(X, y, 0.02, l1_ratio=0.9, **FAMILIES[name])
    moved = (X + np.array([0, 0, 1e9, 0, 0, 0])) * units
    fit = linregc.lasso(moved, y, 0.02, l1_ratio=0.9, **FAMILIES[name])
    assert_allclose(fit.coef * units, plain.coef, rtol=1e-8)


@pytest.mark.parametrize("name", ["logit", "poisson", "multinomial"])
@pytest.mark.parametrize("spread", [3, 1000])
def test_integers_too_long_for_float64_keep_their_digits(name, spread):
    X, y = draw(name)
    X = (X * spread).astype(np.int64)
    X[:, 5] = 7
    plain, moved = (linregc.lasso(each, y, 0.01, **FAMILIES[name]) for each in (X, X + 2**60))
    assert_allclose(moved.coef, plain.coef, rtol=1e-8)


@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("gamma", 0), ("tweedie", 0.7)])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_y_only_scales_the_grid(name, power, unit):
    X, y = draw(name)
    plain, scaled = (linregc.lasso_path(X, each, 5, **FAMILIES[name]) for each in (y, y * unit))
    assert_allclose(scaled.alphas, plain.alphas * unit**power, rtol=1e-10)
    assert_allclose(scaled.coef, plain.coef, rtol=1e-8)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "multinomial"])
def test_without_a_penalty_it_is_glm(name):
    X, y = draw(name)
    X = np.column_stack([X, X[:, 0] + 1e-5 * np.sin(np.arange(len(y)))])
    options = {"offset": X[:, 1] ** 2 / 9, **FAMILIES[name]}
    fit, expected = linregc.lasso(X, y, 0, **options), linregc.glm(X, y, **options)
    assert_allclose(fit.coef, expected.coef, rtol=1e-5)
    assert_allclose([fit.deviance, fit.null_deviance], [expected.deviance, expected.null_deviance])


# From glmnet 5.0 with thresh = 1e-22. Each row has an intercept and then the coefficients.
GLMNET = {
    "binomial": [[0.523721104, 1.073824056, -1.364960194, 0, 0]],
    "poisson": [[-0.064977943, 1.093345176, -0.832790824, 0.077613334, 0.039519275]],
    "multinomial": [
        [-0.694758368, -0.967858606, 1.417216449, 0, 0],
        [0.539313415, 0, -0.443821791, -0.126884410, -0.206805662],
        [0.155444953, 1.479802629, -0.973394658, 0, 0],
    ],
}


@pytest.mark.parametrize("family", GLMNET)
def test_the_elastic_net_is_that_of_glmnet(family):
    i, j = np.arange(1, 61), np.arange(1, 5)
    X = np.sin(np.outer(i, j * j) + j)
    signal = X[:, 0] - X[:, 1] / 2 + np.cos(i * i)
    y, offset = {
        "binomial": (signal > 0, None),
        "poisson": (np.floor(np.exp(signal)), np.cos(i) / 4),
        "multinomial": (np.digitize(signal, [-0.5, 0.5]), None),
    }[family]
    fit = linregc.lasso(
        X, y, 0.05, family=family, offset=offset, l1_ratio=0.8, penalty_factor=[1, 0, 2, 1]
    )
    found = np.column_stack([fit.intercept, np.atleast_2d(fit.coef)])
    assert_allclose(found, GLMNET[family], atol=1e-8)


def test_shares_with_weights_are_their_rows_of_successes_and_failures():
    X, _ = draw("logit", 50)
    successes = np.random.default_rng(0).binomial(4, special.expit(X[:, 0]))
    shares = linregc.lasso(X, successes / 4, 0.02, family="binomial")
    weights = np.concatenate([successes, 4 - successes])
    rows = linregc.lasso(
        np.vstack([X, X]), np.repeat([1, 0], 50), 0.02, family="binomial", sample_weight=weights
    )
    assert_allclose(shares.predict_proba(X), rows.predict_proba(X), rtol=1e-9)


@pytest.mark.parametrize("name", ["logit", "probit", "poisson", "gamma", "multinomial"])
@pytest.mark.parametrize("search", [linregc.lasso_cv, linregc.ridge_cv])
def test_folds_are_scored_by_the_mean_deviance_of_separate_fits(name, search):
    X, y = draw(name)
    options, folds = FAMILIES[name], np.arange(len(y)) % 3
    alphas = [0.1, 0.01] if search is linregc.lasso_cv else [30, 1]

    def fitted(rows, alpha):
        if search is linregc.lasso_cv:
            return linregc.lasso(X[rows], y[rows], alpha, **options)
        if name == "multinomial":
            return linregc.logistic(X[rows], y[rows], alpha=alpha)
        return linregc.glm(X[rows], y[rows], alpha=alpha, **options)

    def deviance(fold, alpha):
        fit, rows = fitted(folds != fold, alpha), folds == fold
        if hasattr(fit, "log_loss"):
            return 2 * fit.log_loss(X[rows], y[rows]) * rows.sum()
        return fit.error(X[rows], y[rows]) * rows.sum()

    fit = search(X, y, alphas, folds=folds, **options)
    expected = [sum(deviance(fold, alpha) for fold in range(3)) / len(y) for alpha in alphas]
    assert_allclose(fit.cv_error, expected, rtol=1e-9)
    best = fitted(slice(None), alphas[np.argmin(expected)])
    assert_allclose(fit.coef, best.coef, rtol=1e-7)
    assert_allclose(fit.intercept, best.intercept, rtol=1e-7)
    assert_allclose(fit.in_sample_error, fit.error(X, y), rtol=1e-10)


@pytest.mark.parametrize("name", ["logit", "poisson", "multinomial"])
@pytest.mark.parametrize("search", [linregc.lasso_cv, linregc.ridge_cv])
def test_its_own_grid_reaches_past_the_best_alpha(name, search):
    fit = search(*draw(name, 100, 20), **FAMILIES[name])
    assert fit.alphas.min() < fit.alpha < fit.alphas.max()


def test_a_class_of_two_rows_is_in_every_folds_training_rows():
    X, _ = draw("logit", 40)
    y = np.arange(40) < 2
    for seed in range(20):
        fit = linregc.lasso_cv(X, y, [0.05], folds=2, seed=seed, family="binomial")
        assert np.isfinite(fit.cv_error).all()


def test_a_kept_feature_that_separates_is_warned_of():
    X, y = draw("logit")
    X[:, 5] = y * (np.arange(len(y)) < 30)
    with pytest.warns(linregc.SeparationWarning, match="without a penalty"):
        linregc.lasso(X, y, 0.02, family="binomial", penalty_factor={"x5": 0})
    assert_optimal("logit", linregc.lasso(X, y, 0.001, family="binomial"), X, y)


def fits_with_offsets():
    X, y = draw("poisson")
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "years": np.exp(X[:, 2] / 4), "y": y})
    table["claimed"] = np.where(y > 0, "yes", "no")
    counts = {"family": "poisson", "exposure": "years"}
    claims = {"family": "binomial", "link": "cloglog", "exposure": "years"}
    return table, [
        linregc.lasso("y ~ a + b", table, 0.01, **counts),
        linregc.lasso("y ~ a + b + offset(years)", table, 0.01),
        linregc.lasso("claimed ~ a + b", table, 0.01, **claims),
        linregc.lasso_path("y ~ a + b", table, 3, **counts),
        linregc.lasso_cv("y ~ a + b", table, 3, **counts),
        linregc.lasso_cv("claimed ~ a + b", table, 3, **claims),
        linregc.ridge_cv("y ~ a + b", table, [1, 10], offset="years"),
        linregc.ridge_cv("claimed ~ a + b", table, [1, 10], **claims),
    ]


def test_predictions_use_the_offset_and_are_refused_without_it():
    table, fits = fits_with_offsets()
    counts, squares, claims = fits[:3]
    X, years = table[["a", "b"]].to_numpy(), table["years"].to_numpy()
    assert_allclose(counts.predict(table), years * np.exp(X @ counts.coef + counts.intercept))
    assert_allclose(squares.predict(table), years + X @ squares.coef + squares.intercept)
    rate = years * np.exp(X @ claims.coef + claims.intercept)
    assert_allclose(claims.decision_function(table), np.log(rate))
    assert_allclose(claims.predict_proba(table)[:, 1], -np.expm1(-rate))
    assert_array_equal(claims.predict(table), np.where(rate > np.log(2), "yes", "no"))
    for fit in fits:
        with pytest.raises(ValueError, match="years"):
            fit.predict(table[["a", "b"]])


@pytest.mark.parametrize(
    "options", [{"family": "multinomial"}, {"family": "binomial", "offset": "b"}]
)
def test_a_row_with_a_null_gets_no_label_and_leaves_the_others_alone(options):
    X, y = draw("multinomial")
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    fit = linregc.lasso(table, y if len(options) == 1 else y > 1, 0.01, **options)
    holed = table.assign(b=table["b"].mask(table.index == 1))
    assert fit.predict(holed, missing="nan")[1] is None
    for method in (fit.predict, fit.predict_proba, fit.decision_function):
        found = method(holed, missing="nan")
        assert pd.isna(found[1:2]).all()
        assert_array_equal(found[2:], method(table)[2:])
        with pytest.raises(ValueError, match="row 1"):
            method(holed)


def test_fits_predict_the_same_after_saving_and_pickling(tmp_path):
    table, fits = fits_with_offsets()
    fits += [
        search(
            "y ~ a + b", table.assign(y=table["y"].clip(0, 2)), [0.1, 0.01], family="multinomial"
        )
        for search in (linregc.lasso_path, linregc.lasso_cv, linregc.ridge_cv)
    ]
    for fit in fits:
        fit.save(tmp_path / "fit.json")
        for copy in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
            assert repr(copy) == repr(fit)
            assert_array_equal(copy.predict(table), fit.predict(table))
            assert copy.to_frame().equals(fit.to_frame())


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1, -2, 1], {"family": "poisson"}, "-2 at row 2"),
        ([0, 0, 0, 0], {"family": "poisson"}, "all 0"),
        ([0, 1, 2, 1], {"family": "binomial"}, "multinomial"),
        ([0, 1, 2, 1], {"family": "multinomial", "offset": 1}, "no offset"),
        ([0, 1, 2, 1], {"family": "negative_binomial"}, "pass theta"),
        ([0, 1, 2, 1], {"family": "poisson", "exposure": [1, 0, 1, 1]}, "0 at row 1"),
        ([0, 1, 2, 1], {"exposure": 2}, "link log"),
        ([0, 1, 2, 1], {"penalty_factor": [1, 1]}, "each of the 1 features"),
        ([0, 1, 2, 1], {"penalty_factor": [-1]}, "penalty_factor"),
        ([0, 1, 2, 1], {"penalty_factor": [np.inf]}, "each penalty_factor must be finite"),
        ([0, 1, 2, 1], {"penalty_factor": [-np.inf]}, "each penalty_factor must be finite"),
        ([0, 1, 2, 1], {"penalty_factor": [np.nan]}, "each penalty_factor must be finite"),
        ([0, 1, 2, 1], {"penalty_factor": {"age": 0}}, "'age'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(y, options, message):
    with pytest.raises(ValueError, match=message):
        linregc.lasso([1.0, 2, 3, 5], y, 0.1, **options)
