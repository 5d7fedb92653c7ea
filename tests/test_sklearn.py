import tracemalloc

import linregc
import numpy as np
import pandas as pd
import pytest
from hard_inputs import LSQ, baseline
from linregc.sklearn import GradientDescentRegressor, LinearRegression, Perceptron, Pocket, Ridge
from reference import exact
from sklearn import datasets, exceptions, linear_model
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

ESTIMATORS = [LinearRegression, Ridge, GradientDescentRegressor, Perceptron, Pocket]
ignore_limits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@ignore_limits
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator(), on_skip=None, on_fail=None)
    assert [
        (r["check_name"], r["exception"])
        for r in results
        if r["status"] not in ("passed", "skipped")
    ] == []
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@ignore_limits
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_pipelines_searches_and_cross_validation_work(estimator):
    classifies = estimator in (Perceptron, Pocket)
    X, y = (datasets.load_wine if classifies else datasets.load_diabetes)(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), estimator())
    name = f"{estimator.__name__.lower()}__fit_intercept"
    search = GridSearchCV(pipeline, {name: [True, False]}, n_jobs=2).fit(X, y)
    scores = cross_val_score(pipeline, X, y)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(scores.mean())
    assert scores.mean() > (0.9 if classifies else 0.45)


def test_regressors_match_scikit_learns():
    X, y = datasets.load_linnerud(return_X_y=True)
    w = np.arange(1, 21)
    pairs = [
        (LinearRegression(), linear_model.LinearRegression()),
        (Ridge(300), linear_model.Ridge(300)),
        (GradientDescentRegressor(alpha=300), linear_model.Ridge(300)),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(
            ours.fit(X, y, w).predict(X), theirs.fit(X, y, w).predict(X), rtol=1e-8
        )


def test_many_classes_are_each_fitted_against_the_rest():
    X, y = datasets.load_iris(return_X_y=True)
    with pytest.warns(exceptions.ConvergenceWarning):
        ours = Perceptron(standardize=False, max_epochs=9).fit(X, y)
    theirs = linear_model.Perceptron(shuffle=False, tol=None, max_iter=9).fit(X, y)
    np.testing.assert_array_equal(ours.coef_, theirs.coef_)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_array_equal(
        Pocket(random_state=4).fit(X, y).coef_[1], linregc.pocket(X, y == 1, seed=4).coef
    )


def test_a_full_set_of_one_hot_columns_gives_no_warning():
    X = pd.DataFrame({"kind": list("abc") * 10, "x": np.arange(30.0)})
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough"
    )
    assert make_pipeline(encode, LinearRegression()).fit(X, X.x**2)[-1].rank_ == 3


@pytest.mark.parametrize("name", ["cubic_in_year", "unix_seconds_and_flag", "dummy_trap"])
@pytest.mark.parametrize("alpha", [0, 2])
def test_partial_fit_is_exact(name, alpha):
    X, y, _ = LSQ[name]()
    model = Ridge(alpha) if alpha else LinearRegression()
    for rows in np.array_split(np.arange(len(y)), 7):
        model.partial_fit(X[rows], y[rows])
    assert exact.least_squares(X, y, alpha=alpha).miss(model.coef_) <= 1e-13


@pytest.mark.parametrize("name", ["baseline", "duplicate_column", "dummy_trap"])
@pytest.mark.parametrize("copies", [1, 200])
def test_partial_fit_goes_on_from_fit(name, copies):
    X, y = (np.concatenate([a] * copies) for a in LSQ[name]()[:2])
    model = LinearRegression().fit(X[:-50], y[:-50]).partial_fit(X[-50:], y[-50:])
    assert exact.least_squares(X[:200], y[:200]).miss(model.coef_) <= 1e-13
    assert model.fit(X[:50], y[:50]).fit_.n_samples == 50


@pytest.mark.parametrize("hold", [np.asarray, np.float32, pd.DataFrame])
def test_x_is_not_copied(hold):
    X, y = (np.concatenate([a] * 1000) for a in baseline()[:2])
    X = hold(np.hstack([X**k for k in range(1, 6)]))
    LinearRegression().fit(X, y)
    tracemalloc.start()
    LinearRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize("estimator", [LinearRegression, Ridge])
def test_one_column_of_y_gives_scikit_learns_shapes(estimator):
    X = np.arange(40.0)[:, None]
    ours, theirs = (
        estimator().fit(X, 2 * X),
        getattr(linear_model, estimator.__name__)().fit(X, 2 * X),
    )
    assert ours.predict(X).shape == theirs.predict(X).shape
    assert (ours.coef_.shape, ours.intercept_.shape) == (
        theirs.coef_.shape,
        theirs.intercept_.shape,
    )


def test_named_targets_are_matched_by_name():
    X = pd.DataFrame({"x": np.arange(6.0)})
    Y = pd.DataFrame({"sales": 2 * X.x, "stock": -5 * X.x})
    model = LinearRegression().fit(X, Y).partial_fit(X, Y[["stock", "sales"]])
    assert model.coef_[:, 0] == pytest.approx([2, -5])
    assert model.score(X, Y[["stock", "sales"]]) == pytest.approx(1)
