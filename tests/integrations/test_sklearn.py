import pickle
import tracemalloc
import warnings

import linregc
import linregc.sklearn
import numpy as np
import pandas as pd
import public_data
import pytest
import scipy.sparse
import sklearn
from hard_inputs import LSQ, baseline
from linregc.sklearn import GradientDescentRegressor, LinearRegression, Perceptron, Pocket, Ridge
from reference import exact
from sklearn import datasets, linear_model
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

ESTIMATORS = [getattr(linregc.sklearn, name) for name in linregc.sklearn.__all__]
NAMESAKES = [each for each in ESTIMATORS if hasattr(linear_model, each.__name__)]
# A perceptron depends on the order of its rows, so scikit-learn's own fails these too.
BY_ORDER = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
ignore_limits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@ignore_limits
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator(), on_skip=None, on_fail=None)
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] not in ("passed", "skipped")
    }
    assert list(failed) == (BY_ORDER if estimator is Perceptron else []), failed
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@ignore_limits
@pytest.mark.parametrize("estimator", [Ridge, GradientDescentRegressor, Perceptron, Pocket])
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


@pytest.mark.skipif(sklearn.__version__ < "1.8", reason="its defaults have changed since")
@pytest.mark.parametrize("estimator", NAMESAKES)
def test_every_keyword_has_scikit_learns_default(estimator):
    theirs = getattr(linear_model, estimator.__name__)().get_params()
    assert {name: estimator().get_params()[name] for name in theirs} == theirs


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_subclass_may_have_a_parameter_of_its_own_and_sparse_input_works(estimator):
    class Noted(estimator):
        def __init__(self, note="none", fit_intercept=True):
            super().__init__(fit_intercept=fit_intercept)
            self.note = note

    X, y = datasets.make_blobs(60, centers=2, random_state=1)
    model = sklearn.clone(Noted("mine")).fit(scipy.sparse.csc_array(X), y)
    assert model.note == "mine"
    plain = pickle.loads(pickle.dumps(estimator().fit(X, y)))
    np.testing.assert_allclose(model.predict(X), plain.predict(X), atol=1e-8)


EXACT = {"tol": 1e-14, "max_iter": 100_000}
PROBLEMS = [
    ("LinearRegression", {"positive": True}, 2),
    ("LinearRegression", {}, 1),
    ("LinearRegression", {"fit_intercept": False}, 2),
    ("Ridge", {"alpha": np.array([1.0, 300, 1])}, 3),
    ("RidgeCV", {"alphas": [0.1, 3, 50], "store_cv_results": True}, 1),
    ("RidgeCV", {"alphas": [0.1, 3, 50]}, 2),
    ("RidgeCV", {"alphas": [0.1, 3, 50], "alpha_per_target": True}, 3),
    ("RidgeCV", {"scoring": "neg_mean_absolute_error", "store_cv_results": True}, 2),
    ("RidgeCV", {"alphas": [0.1, 3, 50], "cv": 4}, 1),
    ("RidgeCV", {"alphas": [0.1, 3, 50], "cv": 4}, 2),
    ("Lasso", {"alpha": 0.1, **EXACT}, 1),
    ("ElasticNet", {"alpha": 0.1, "positive": True, **EXACT}, 2),
    ("LassoCV", {"eps": 0.01, **EXACT}, 1),
    ("ElasticNetCV", {"l1_ratio": [0.2, 0.9], "cv": ShuffleSplit(3, random_state=0), **EXACT}, 1),
    ("RidgeClassifier", {"class_weight": {0: 2}}, "two"),
    ("RidgeClassifier", {}, "three"),
    ("LogisticRegression", {"C": 0.3, "solver": "newton-cholesky", "tol": 1e-12}, "two"),
    ("LogisticRegression", {"class_weight": {1: 3}, "solver": "newton-cg", "tol": 1e-10}, "three"),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "options", "targets"), PROBLEMS)
def test_each_solves_its_namesakes_problem_and_has_its_attributes(name, options, targets, weighted):
    if weighted and name == "RidgeCV" and sklearn.__version__ < "1.7":
        pytest.skip("its scores then left the weights out")
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((80, 6)) + 1, rng.uniform(0.5, 2, 80) if weighted else None
    y = X @ rng.standard_normal((6, 3)) * [1, 0.3, 0.05] + rng.standard_normal((80, 3))
    y = {1: y[:, 0], 2: y[:, :2], 3: y, "two": y[:, :2].argmax(1), "three": y.argmax(1)}[targets]
    ours, theirs = (
        getattr(module, name)(**options).fit(X, y, sample_weight=w)
        for module in (linregc.sklearn, linear_model)
    )
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_") and attribute[0] != "_":
            own = getattr(ours, attribute)
            if attribute not in ("n_iter_", "solver_"):
                assert np.shape(own) == np.shape(value), attribute
                np.testing.assert_allclose(own, value, 1e-7, 1e-8, err_msg=attribute)
    for method in ("predict", "predict_proba", "decision_function"):
        if hasattr(theirs, method):
            found, expected = getattr(ours, method)(X), getattr(theirs, method)(X)
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(found, expected, 1e-7, 1e-7)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LogisticRegression", {"penalty": "l1"}),
        ("LogisticRegression", {"l1_ratio": 0.5}),
        ("Perceptron", {"penalty": "l2"}),
        ("Perceptron", {"early_stopping": True}),
    ],
)
def test_what_would_change_the_model_is_refused_by_name(name, options):
    with pytest.raises(ValueError, match=f"does not support {next(iter(options))}="):
        getattr(linregc.sklearn, name)(**options).fit([[0], [1]], [0, 1])


@ignore_limits
@pytest.mark.every_isa
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tol": None, "max_iter": 9},
        {"eta0": 0.3, "class_weight": "balanced", "n_iter_no_change": 2},
    ],
)
def test_unshuffled_the_perceptron_is_scikit_learns_bit_for_bit(classes, options):
    X, y = datasets.load_iris(return_X_y=True)
    y, w = y % classes, 1 + np.arange(150) % 3
    ours = Perceptron(standardize=False, shuffle=False, **options).fit(X, y, sample_weight=w)
    theirs = linear_model.Perceptron(shuffle=False, **options).fit(X, y, sample_weight=w)
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, 1e-13 if "eta0" in options else 0)
    for model in (ours, theirs):
        model.set_params(class_weight=None).partial_fit(X[40:120], y[40:120])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), 1e-11, 1e-11)


@ignore_limits
@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("options", [{"max_epochs": 7}, {"max_updates": 90, "order": "random"}])
def test_many_classes_are_each_fitted_as_the_functions_would(hold, options):
    X, y = datasets.load_iris(return_X_y=True)
    X = hold(X)
    perceptron = Perceptron(shuffle=False, tol=None, random_state=4, **options).fit(X, y)
    pocket = Pocket(random_state=4, refine=3).fit(X, y)
    for k in range(3):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", linregc.ConvergenceWarning)
            alone = linregc.perceptron(X, y == k, seed=4, **options)
        np.testing.assert_array_equal(perceptron.coef_[k], alone.coef)
        assert perceptron.fits_[k].in_sample_error == alone.in_sample_error
        np.testing.assert_allclose(
            pocket.coef_[k], linregc.pocket(X, y == k, seed=4, refine=3).coef, 1e-12
        )


@ignore_limits
def test_the_perceptron_averages_its_weights_only_where_the_classes_overlap():
    X, y = datasets.load_iris(return_X_y=True)
    assert Perceptron().fit(X, y == 0).score(X, y == 0) == 1
    shared = {"shuffle": False, "tol": None, "max_iter": 7, "average": True}
    ours = Perceptron(standardize=False, **shared).fit(X, y == 1)
    theirs = linear_model.SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=1, **shared
    ).fit(X, y == 1)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), 1e-9)


def test_the_perceptron_is_the_same_on_any_threads_and_in_any_units():
    X, y = datasets.load_digits(return_X_y=True)
    alone = Perceptron(threads=1).fit(X, y)
    np.testing.assert_array_equal(Perceptron(threads=3).fit(X, y).coef_, alone.coef_)
    units = 2.0 ** np.arange(-96, 96, 3)
    np.testing.assert_array_equal(Perceptron().fit(X * units, y).coef_ * units, alone.coef_)


def test_the_perceptron_learns_from_one_row_at_a_time_in_raw_units():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = Perceptron()
    for row in range(300):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1])
    assert model.score(X[300:], y[300:]) > 0.9


@ignore_limits
@pytest.mark.parametrize("name", ["real/spambase.data", "lfd/zip.train.gz"])
@pytest.mark.parametrize("order", ["as given", "by class", "shuffled"])
def test_the_perceptron_is_as_accurate_as_scikit_learns_in_any_order(name, order):
    is_spam = "spam" in name
    table = np.loadtxt(public_data.path(name), delimiter="," if is_spam else None)
    X, y = (table[:, :-1], table[:, -1]) if is_spam else (table[:, 1:], table[:, 0])
    rows, held = np.flatnonzero(np.arange(len(y)) % 3), slice(None, None, 3)
    keys = {
        "as given": rows,
        "by class": y[rows],
        "shuffled": np.random.default_rng(0).random(len(rows)),
    }
    rows = rows[np.argsort(keys[order], kind="stable")]
    ours, raw, scaled = (
        np.array(
            [
                make(seed).fit(X[rows], y[rows]).score(X[held], y[held])
                for seed in range(12 if is_spam else 3)
            ]
        )
        for make in (
            lambda seed: Perceptron(random_state=seed),
            lambda seed: linear_model.Perceptron(random_state=seed),
            lambda seed: make_pipeline(
                StandardScaler(), linear_model.Perceptron(random_state=seed)
            ),
        )
    )
    assert ours.mean() >= max(raw.mean(), scaled.mean())


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV"])
def test_groups_are_routed_to_the_splitter(name):
    X, y = datasets.load_diabetes(return_X_y=True)
    groups, estimator = np.arange(len(y)) % 7, getattr(linregc.sklearn, name)
    listed = estimator(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = estimator(cv=GroupKFold(3)).fit(X, y, groups=groups)
    np.testing.assert_array_equal(routed.coef_, listed.coef_)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_class_without_weight_is_impossible_as_in_scikit_learn(count):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((90, 3)), np.arange(90) % count
    ours, theirs = (
        module.LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=10_000)
        .fit(X, y, 1.0 * (y != 1))
        .predict_proba(X)
        for module in (linregc.sklearn, linear_model)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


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


@pytest.mark.parametrize("columns", [3, 40])
def test_ridge_cv_scores_the_predictions_of_fits_without_each_row(columns):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(12, columns)), rng.normal(size=(12, 2)), rng.uniform(1, 9, 12)
    X[0, 0], weights[1] = 1e5, 0  # a row of leverage near 1, and one that counts for nothing
    search = linregc.sklearn.RidgeCV([0.5, 20], scoring="r2", store_cv_results=True)
    found = search.fit(X, 1e3 * y, weights).cv_results_
    for row in range(12):
        others = np.arange(12) != row
        for a, alpha in enumerate(search.alphas):
            fit = linregc.least_squares(X, 1e3 * y, alpha=alpha, sample_weight=weights * others)
            np.testing.assert_allclose(found[row, :, a], fit.predict(X)[row], rtol=1e-9)


def test_log_probabilities_do_not_underflow():
    model = linregc.sklearn.LogisticRegression().fit([[0.0], [1.0], [2.0], [3.0]], [0, 0, 1, 1])
    score = 1000 * model.coef_[0, 0] + model.intercept_[0]
    np.testing.assert_allclose(model.predict_log_proba([[1000.0]]), [[-score, 0]])
