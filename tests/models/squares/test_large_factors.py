"""A large factor is eliminated, and the fit is what its dummies would give."""

import pickle

import linregc
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from contract.switches import limits
from linregc import least_squares, ridge_cv
from numpy.testing import assert_allclose
from scipy import sparse

ROWS, LEVELS = 1500, 150


@pytest.fixture(autouse=True)
def eliminating_always():
    """Even correlated rows, which otherwise wait for 2,500 features."""
    with limits(sparse_cross_products=100):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    shop = np.r_[np.arange(LEVELS), rng.integers(0, LEVELS - 5, ROWS - LEVELS)]  # five singletons
    frame = pd.DataFrame(
        {
            "price": 1e6 + rng.normal(size=ROWS) + shop / 50,
            "shop": pd.Categorical(shop),
            "day": pd.Categorical(rng.integers(0, 5, ROWS)),
            "size": 1e-4 * rng.normal(size=ROWS),
        }
    )
    noise = rng.normal(size=ROWS) * (1 + np.abs(frame["size"]) * 1e4)
    return frame, (frame.price - 1e6 + rng.normal(size=LEVELS)[shop] + noise).to_numpy()


def dummies(frame, drop_first=True):
    shop, day = (pd.get_dummies(frame[name], drop_first=drop_first) for name in ["shop", "day"])
    return np.column_stack([frame.price, shop, day, frame["size"]]).astype(float)


def error_options(name, rng):
    region, month = rng.integers(0, 12, ROWS), rng.integers(0, 40, ROWS)
    counts = {"sample_weight": rng.integers(1, 4, ROWS), "weight_kind": "frequency"}
    return {
        "classical": {},
        "weights": {"sample_weight": rng.exponential(size=ROWS), "covariance": "classical"},
        "no intercept": {"fit_intercept": False, "covariance": "hc1"},
        "hc1": {"covariance": "hc1"},
        "hc3": {"covariance": "hc3", "sample_weight": np.exp(3 * rng.normal(size=ROWS))},
        "hc2, frequencies": {"covariance": "hc2", **counts},
        "cluster": {"cluster": region},
        "two-way": {"cluster": np.c_[region, month]},
        "jackknife": {"cluster": month, "covariance": "hc3"},
        "hac": {"covariance": "hac", "lags": 4},
        "hac, frequencies": {"covariance": "hac", "lags": 4, **counts},
        "times": {"covariance": "hac", "lags": 2, "time": month},
        "panel": {"covariance": "hac", "lags": 2, "time": month, "panel": region},
    }[name]


ERRORS = ["classical", "weights", "no intercept", "hc1", "hc3", "hc2, frequencies", "cluster"]
ERRORS += ["two-way", "jackknife", "hac", "hac, frequencies", "times", "panel"]


def test_the_fit_is_that_of_statsmodels(table):
    frame, y = table
    X = dummies(frame)
    X[:, 0] -= 1e6
    fit, peer = least_squares(frame, y), sm.OLS(y, sm.add_constant(X)).fit()
    assert fit._own is not None
    assert_allclose(fit.coef, peer.params[1:], rtol=1e-8)
    assert_allclose(fit.stderr, peer.bse[1:], rtol=1e-9)
    assert_allclose(fit.cov_params()[1:, 1:], peer.cov_params()[1:, 1:], rtol=1e-6, atol=1e-12)
    assert fit.f_statistic == pytest.approx(peer.fvalue, rel=1e-9)
    shops = np.eye(X.shape[1] + 1)[2 : LEVELS + 1]
    assert fit.test("shop").statistic == pytest.approx(peer.f_test(shops).fvalue, rel=1e-8)


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("one_hot", [False, True])
def test_standard_errors_are_those_of_dense_dummies(table, rng, errors, one_hot):
    frame, y = table
    frame["price"] -= 1e6 * (errors == "no intercept")
    options = error_options(errors, rng)
    X = dummies(frame)
    held = sparse.csr_array(X) if one_hot or errors == "no intercept" else frame
    fit, dense = least_squares(held, y, **options), least_squares(X, y, **options)
    assert fit._own is not None
    assert_allclose(fit.coef, dense.coef, rtol=1e-9)
    assert_allclose(fit.stderr, dense.stderr, rtol=1e-7)
    assert_allclose(fit.intercept_stderr, dense.intercept_stderr, rtol=1e-7)
    assert_allclose(fit.vif, dense.vif, rtol=1e-8)
    assert fit.single_cluster_columns == dense.single_cluster_columns
    assert_allclose(fit.predict_interval(held), dense.predict_interval(X), rtol=1e-6, atol=1e-7)
    found, known = fit.cov_params(), dense.cov_params()
    if fit._has_correlated_rows:
        first = 1 + fit.fit_intercept
        levels = slice(first, first + LEVELS - 1)
        known[levels, levels] = np.where(np.eye(LEVELS - 1), known[levels, levels], np.nan)
    else:
        assert_allclose(fit.f_statistic, dense.f_statistic, rtol=1e-6)
    sizes = np.sqrt(np.outer(np.diag(known), np.diag(known)))
    assert_allclose(found / sizes, known / sizes, atol=1e-7)


def test_a_coefficient_that_rests_on_one_cluster_has_no_error(table, rng):
    frame, y = table
    region = rng.integers(0, 12, ROWS)
    frame["size"] = (region == 3).astype(float)
    fit, dense = (least_squares(X, y, cluster=region) for X in [frame, dummies(frame)])
    assert np.isnan(fit.stderr[-1])
    assert_allclose(fit.stderr, dense.stderr, rtol=1e-7)


def test_two_levels_of_correlated_rows_are_not_tested_together(table, rng):
    frame, y = table
    fit = least_squares(frame, y, cluster=rng.integers(0, 12, ROWS))
    with pytest.raises(ValueError, match="one level at a time"):
        fit.test(list(fit.feature_names[1:3]))
    assert fit.test(fit.feature_names[1]).p_value == pytest.approx(fit.p_values[1])


@pytest.mark.parametrize("alpha", [0, 1e-9, 3])
@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
def test_dependent_columns_get_the_least_norm(table, alpha):
    frame, y = table
    X = dummies(frame, drop_first=False)
    X[:, 0] -= 1e6
    X[:, -1] = X[:, 1 : LEVELS + 1] @ np.arange(LEVELS)  # the same throughout a shop
    X = np.insert(X, 7, 0, axis=1)  # a level of no row
    fit, dense = (least_squares(held, y, alpha=alpha) for held in [sparse.csr_array(X), X])
    centred = X - X.mean(0)
    U, values, Vt = np.linalg.svd(centred, full_matrices=False)
    rank = np.linalg.matrix_rank(centred)
    expected = Vt[:rank].T @ ((U.T @ y)[:rank] * values[:rank] / (values[:rank] ** 2 + alpha))
    assert fit.rank == rank
    assert fit.dependent_columns == dense.dependent_columns
    assert_allclose(fit.coef, expected, atol=1e-9)
    assert_allclose(fit.stderr, dense.stderr, rtol=1e-8)
    if not alpha:
        X[0, 7] = 1
        found = fit.predict_interval(sparse.csr_array(X))
        assert np.isnan(found[0]).all()
        assert_allclose(found, dense.predict_interval(X), rtol=1e-8)


def test_a_small_direction_beside_thousands_of_levels_is_found(rng):
    level = np.r_[np.arange(3000), rng.integers(0, 3000, 9000)]
    x = rng.normal(size=len(level))
    X = pd.DataFrame({"x": x, "z": x + 1e-7 * rng.normal(size=len(x)), "g": pd.Categorical(level)})
    fit = least_squares(X, X.z + rng.normal(size=3000)[level])
    assert_allclose(fit.coef[:2], [0, 1], atol=1e-6)


def test_influence_is_that_of_dense_dummies(table):
    frame, y = table
    found, dense = (least_squares(X, y).influence(X, y) for X in [frame, dummies(frame)])
    for name in ["leverage", "studentized", "cooks_distance"]:
        assert_allclose(getattr(found, name), getattr(dense, name), rtol=1e-7)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_cross_validation_is_that_of_dense_dummies(table, rng, folds):
    frame, y = table
    options = {"alphas": [0.01, 1, 100], "folds": folds, "sample_weight": rng.random(ROWS)}
    X = dummies(frame, drop_first=False)
    fit, dense = ridge_cv(sparse.csr_array(X), y, **options), ridge_cv(X, y, **options)
    assert_allclose(fit.cv_error, dense.cv_error, rtol=1e-9)
    assert_allclose(fit.coef, dense.coef, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("errors", ["classical", "two-way"])
def test_intervals_survive_saving(table, rng, errors, tmp_path):
    frame, y = table
    fit = least_squares(frame, np.c_[y, -2 * y], **error_options(errors, rng))
    fit.save(tmp_path / "fit.json")
    for copy in [linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))]:
        np.testing.assert_array_equal(copy.predict_interval(frame), fit.predict_interval(frame))


@pytest.mark.parametrize("errors", ["classical", "hc1", "cluster", "two-way", "panel", "ridge"])
@pytest.mark.parametrize("separates", [False, True])
@pytest.mark.filterwarnings("ignore::linregc.SeparationWarning")
def test_logistic_regression_is_that_of_dense_dummies(table, rng, errors, separates):
    frame, _ = table
    frame["shop"] = pd.Categorical(np.arange(ROWS) % LEVELS)
    y = rng.random(ROWS) < 1 / (1 + np.exp(-1e4 * frame["size"].to_numpy()))
    y[:LEVELS], y[LEVELS : 2 * LEVELS] = True, False
    if separates:
        y[frame.shop.isin([4, 9])] = False
    options = {"alpha": 0.5} if errors == "ridge" else error_options(errors, rng)
    X = dummies(frame)
    fit, dense = (linregc.logistic(held, y, **options) for held in [sparse.csr_array(X), X])
    assert fit.separating_columns == dense.separating_columns
    assert fit.separated == (separates and errors != "ridge")
    has_limit = np.delete(np.arange(X.shape[1]), fit.separating_columns)
    assert_allclose(fit.coef[has_limit], dense.coef[has_limit], rtol=1e-8, atol=1e-9)
    assert_allclose(fit.stderr, dense.stderr, rtol=1e-7)
    assert_allclose(fit.intercept_stderr, dense.intercept_stderr, rtol=1e-7)
