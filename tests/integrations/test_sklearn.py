import pickle
import tracemalloc
import warnings

import linregc
import linregc.sklearn
import numpy as np
import pandas as pd
import public_data
import pytest
import scipy.optimize
import scipy.sparse
import sklearn
from hard_inputs import LSQ, baseline
from linregc.sklearn import GradientDescentRegressor, LinearRegression, Perceptron, Pocket, Ridge
from packaging.version import Version
from reference import exact
from sklearn import datasets, linear_model
from sklearn.compose import make_column_transformer
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

sklearn_version = Version(sklearn.__version__)
ESTIMATORS = [getattr(linregc.sklearn, name) for name in linregc.sklearn.__all__]
NAMESAKES = [each for each in ESTIMATORS if hasattr(linear_model, each.__name__)]
# A perceptron depends on the order of its rows, so scikit-learn's own fails these too.
BY_ORDER = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
ignore_limits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@ignore_limits
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_own_checks_pass(estimator):
    # One check has three rows of each class, so scikit-learn gives its own three folds too.
    options = {"cv": 3} if estimator is linregc.sklearn.LogisticRegressionCV else {}
    results = check_estimator(estimator(**options), on_skip=None, on_fail=None)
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


@pytest.mark.skipif(sklearn_version < Version("1.8"), reason="its defaults have changed since")
@pytest.mark.parametrize("estimator", NAMESAKES)
def test_every_keyword_has_scikit_learns_default(estimator):
    theirs = getattr(linear_model, estimator.__name__)().get_params()
    if estimator.__name__ == "HuberRegressor":
        theirs["alpha"] = 0  # for the test below
    assert {name: estimator().get_params()[name] for name in theirs} == theirs


def test_the_default_huber_fit_is_right_for_a_y_in_the_millions():
    X, y = datasets.make_regression(200, 3, noise=10, random_state=0)
    small, large = (linregc.sklearn.HuberRegressor().fit(X, unit * y) for unit in (1, 1e6))
    np.testing.assert_allclose(large.coef_, 1e6 * small.coef_, 1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_subclass_may_have_a_parameter_of_its_own_and_sparse_input_works(estimator):
    class Noted(estimator):
        def __init__(self, note="none", fit_intercept=True):
            super().__init__(fit_intercept=fit_intercept)
            self.note = note

    X, y = datasets.make_blobs(60, centers=2, random_state=1)
    y += 1  # gamma needs a positive y
    model = sklearn.clone(Noted("mine")).fit(scipy.sparse.csc_array(X), y)
    assert model.note == "mine"
    plain = pickle.loads(pickle.dumps(estimator().fit(X, y)))
    np.testing.assert_allclose(model.predict(X), plain.predict(X), atol=1e-8)


EXACT = {"tol": 1e-14, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}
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
    ("PoissonRegressor", NEWTON, "counts"),
    ("PoissonRegressor", {"alpha": 0, "fit_intercept": False, **NEWTON}, "counts"),
    ("GammaRegressor", {"alpha": 0.1, **NEWTON}, "amounts"),
    ("TweedieRegressor", NEWTON, 1),
    ("TweedieRegressor", {"link": "log", **NEWTON}, "amounts"),
    ("TweedieRegressor", {"power": 1, **NEWTON}, "counts"),
    ("TweedieRegressor", {"power": 1.5, "alpha": 0.01, **NEWTON}, "counts"),
    ("TweedieRegressor", {"power": 2, **NEWTON}, "amounts"),
    ("TweedieRegressor", {"power": 3, **NEWTON}, "amounts"),
    ("QuantileRegressor", {"quantile": 0.51}, 1),
    ("QuantileRegressor", {"quantile": 0.8, "alpha": 0.05}, 1),
    ("QuantileRegressor", {"quantile": 0.3, "alpha": 0, "fit_intercept": False}, 1),
    ("RidgeClassifier", {"class_weight": {0: 2}}, "two"),
    ("RidgeClassifier", {}, "three"),
    ("LogisticRegression", {"C": 0.3, "solver": "newton-cholesky", "tol": 1e-12}, "two"),
    ("LogisticRegression", {"class_weight": {1: 3}, "solver": "newton-cg", "tol": 1e-10}, "three"),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "options", "targets"), PROBLEMS)
def test_each_solves_its_namesakes_problem_and_has_its_attributes(name, options, targets, weighted):
    if weighted and name == "RidgeCV" and sklearn_version < Version("1.7"):
        pytest.skip("its scores then left the weights out")
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((80, 6)) + 1, rng.uniform(0.5, 2, 80) if weighted else None
    y = X @ rng.standard_normal((6, 3)) * [1, 0.3, 0.05] + rng.standard_normal((80, 3))
    y = {
        1: y[:, 0],
        2: y[:, :2],
        3: y,
        "two": y[:, :2].argmax(1),
        "three": y.argmax(1),
        "amounts": np.exp(y[:, 1] / 5),
        "counts": rng.poisson(np.exp(y[:, 1] / 2)),
    }[targets]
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
    assert ours.score(X, y, sample_weight=w) == pytest.approx(theirs.score(X, y, sample_weight=w))


@pytest.mark.parametrize("hold", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", [{}, {"epsilon": 2, "alpha": 5}, {"fit_intercept": False}])
def test_huber_has_the_attributes_of_scikit_learns_optimum(options, weighted, hold, monkeypatch):
    def to_the_end(*arguments, options, **keywords):  # its own `tol` does not reach ftol
        options.pop("iprint", None)  # which old versions pass, and SciPy has deprecated
        return minimize(*arguments, options=options | {"ftol": 0, "gtol": 1e-6}, **keywords)

    minimize = scipy.optimize.minimize
    monkeypatch.setattr(scipy.optimize, "minimize", to_the_end)
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((80, 4)), rng.integers(4, size=80) if weighted else None
    y = X @ [1, -2, 0.5, 3] + 1 + rng.standard_t(2, 80)
    ours, theirs = (
        module.HuberRegressor(**{"alpha": 1e-4} | options).fit(hold(X), y, w)
        for module in (linregc.sklearn, linear_model)
    )
    assert {name for name in vars(theirs) if name.endswith("_")} <= vars(ours).keys()
    for name in ("coef_", "intercept_", "scale_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)
    np.testing.assert_array_equal(ours.outliers_, theirs.outliers_, strict=True)


def test_where_many_medians_are_optimal_the_loss_is_scikit_learns():
    X, y = datasets.load_diabetes(return_X_y=True)
    y = y + np.linspace(0, 0.5, len(y))  # an even number of rows, and no ties
    ours, theirs = (
        mean_absolute_error(y, module.QuantileRegressor().fit(X, y).predict(X))
        for module in (linregc.sklearn, linear_model)
    )
    assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("unit", [1e-100, 0.1, 1e100])
@pytest.mark.parametrize("origin", [0, 1e9])
def test_the_rows_that_huber_fits_exactly_are_not_outliers(unit, origin):
    steps = np.arange(20.0)
    is_spoilt = np.isin(steps, [3, 11])
    y = (0.7 * steps + 0.1 + 50 * is_spoilt) * unit
    model = linregc.sklearn.HuberRegressor(alpha=0).fit(origin + steps[:, None], y)
    np.testing.assert_array_equal(model.outliers_, is_spoilt)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LogisticRegression", {"intercept_scaling": 2, "solver": "liblinear"}),
        ("TweedieRegressor", {"power": -1}),
        ("TweedieRegressor", {"link": "identity", "power": 1}),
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


def documents(words):
    """Counts of 60 words in each of 4,000 documents. Five topics each vary Zipf's law."""
    rng = np.random.default_rng(0)
    topic, drawn = rng.integers(5, size=4000), np.empty((4000, 60), int)
    for k in range(5):
        rates = rng.lognormal(0, 0.7, words) / np.arange(1, words + 1)
        drawn[topic == k] = rng.choice(words, ((topic == k).sum(), 60), p=rates / rates.sum())
    rows = np.repeat(np.arange(4000), 60)
    counts = scipy.sparse.csr_matrix((np.ones(rows.size), (rows, drawn.ravel())), (4000, words))
    return counts, topic


TEXT = {
    "counts": lambda counts: counts,
    "presence": lambda counts: counts.sign(),
    "tf-idf": TfidfTransformer().fit_transform,
    "dense": lambda counts: counts[:, :2000].toarray(),
}


@pytest.mark.parametrize("form", TEXT)
def test_the_perceptron_learns_text_as_well_as_scikit_learns(form):
    counts, y = documents(20_000)
    X = TEXT[form](counts)
    ours, theirs = (
        module.Perceptron().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:])
        for module in (linregc.sklearn, linear_model)
    )
    assert ours > theirs - 0.02


def test_the_perceptron_learns_text_in_chunks_as_well_as_scikit_learns():
    X, y = documents(20_000)
    ours, theirs = Perceptron(), linear_model.Perceptron()
    for rows in np.split(np.arange(3000), 10) * 3:
        for model in (ours, theirs):
            model.partial_fit(X[rows], y[rows], classes=range(5))
    assert ours.score(X[3000:], y[3000:]) > theirs.score(X[3000:], y[3000:]) - 0.02


def test_the_perceptron_is_the_same_in_any_units_of_sparse_columns():
    X, y = documents(500)
    units = 2.0 ** np.random.default_rng(0).integers(-90, 90, 500)
    scaled = Perceptron().fit(X @ scipy.sparse.diags(units), y)
    np.testing.assert_array_equal(scaled.coef_ * units, Perceptron().fit(X, y).coef_)


def test_the_perceptron_centres_sparse_columns_that_have_no_zeros():
    X, y = datasets.load_wine(return_X_y=True)
    sparse = Perceptron().fit(scipy.sparse.csr_array(X), y)
    np.testing.assert_allclose(sparse.coef_, Perceptron().fit(X, y).coef_, 1e-10)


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


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def weighted_rows(targets=1):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4))
    y = X[:, :targets] + 2 * rng.normal(size=(60, targets))
    return X, y.squeeze(), rng.uniform(0.1, 4, 60)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
@pytest.mark.parametrize("asks_for", [True, False, "other_weights", "no scorer"])
def test_a_scorer_gets_the_metadata_that_it_asks_for_and_no_other(asks_for, cv, targets):
    X, y, w = weighted_rows(targets)
    metadata = {"groups": np.arange(60) % 7} if isinstance(cv, GroupKFold) else {}
    if asks_for == "other_weights":
        metadata["other_weights"] = 1 / w
    scorer = None
    if asks_for != "no scorer":
        scorer = make_scorer(mean_absolute_error, greater_is_better=False)
        scorer.set_score_request(sample_weight=asks_for)
    ours, theirs = (
        module.RidgeCV([0.1, 10, 300], scoring=scorer, cv=cv).fit(X, y, w, **metadata)
        for module in (linregc.sklearn, linear_model)
    )
    assert ours.alpha_ == theirs.alpha_
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-9)


@pytest.mark.skipif(sklearn_version < Version("1.9"), reason="older scorers need not say")
@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("module", [linregc.sklearn, linear_model])
@pytest.mark.parametrize("cv", [None, 3])
def test_a_routed_scorer_must_say_whether_it_wants_the_weights(module, cv):
    with pytest.raises(UnsetMetadataPassedError, match="sample_weight"):
        module.RidgeCV(scoring="r2", cv=cv).fit(*weighted_rows())


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV"])
def test_a_splitter_that_asks_for_the_weights_gets_them(name):
    class ByWeight(KFold):
        def split(self, X, y=None, groups=None, sample_weight=None):
            order = np.argsort(sample_weight)
            return [(order[train], order[test]) for train, test in super().split(X)]

    X, y, w = weighted_rows()
    splitter = ByWeight(3).set_split_request(sample_weight=True)
    routed, listed = (
        getattr(linregc.sklearn, name)(cv=cv).fit(X, y, w)
        for cv in (splitter, splitter.split(X, sample_weight=w))
    )
    result = "best_score_" if name == "RidgeCV" else "mse_path_"
    np.testing.assert_array_equal(getattr(routed, result), getattr(listed, result))


@pytest.mark.parametrize("routes", [False, True])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_method_refuses_an_unknown_keyword(estimator, routes):
    X, y = datasets.make_blobs(30, centers=2, random_state=1)
    y += 1  # gamma needs a positive y
    model = estimator().fit(X, y)
    for method in ("fit", "partial_fit", "score", "path"):
        if hasattr(model, method):
            with (
                sklearn.config_context(enable_metadata_routing=routes),
                pytest.raises((TypeError, ValueError), match="misspelt"),
            ):
                getattr(model, method)(X, y, misspelt=1)


@pytest.mark.filterwarnings("ignore:'n_alphas' was deprecated")
@pytest.mark.parametrize("name", ["Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"])
@pytest.mark.parametrize(
    "options",
    [
        {"n_alphas": 5, "l1_ratio": 0.3},
        {"n_alphas": 7, "l1_ratio": 1, "eps": 0.1, "precompute": False, "selection": "random"},
        {"alphas": [0.01, 0.5, 0.1], "l1_ratio": 0.8, "positive": True, "coef_init": np.ones(4)},
    ],
)
def test_path_honours_scikit_learns_keywords(name, options):
    X, y, _ = weighted_rows()
    ours = getattr(linregc.sklearn, name).path(X, y, **options, **EXACT)
    theirs = linear_model.enet_path(X, y, **options, **EXACT)
    np.testing.assert_allclose(ours[0], theirs[0], 1e-12)
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-10)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV"])
def test_alphas_that_are_text_are_refused(name):
    with pytest.raises(TypeError, match="alphas holds text"):
        getattr(linregc.sklearn, name)(alphas=(1, 10, "1")).fit(*weighted_rows())


@pytest.mark.parametrize(("absent", "present"), [(0, 1), (-1, 1), (-1.0, 1.0), (False, True)])
def test_ridge_classifier_takes_a_column_for_each_label(absent, present):
    X, scores, w = weighted_rows(3)
    y = np.where(scores > 0, present, absent)
    ours = linregc.sklearn.RidgeClassifier().fit(X, y, w)
    theirs = linear_model.RidgeClassifier().fit(X, 1 * (scores > 0), w)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, 1e-10)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, 1 * (scores > 0))


@pytest.mark.parametrize("values", [(1, 2), (-1, 0)])
def test_label_columns_that_do_not_say_which_value_is_absent_are_refused(values):
    X, scores, _ = weighted_rows(2)
    with pytest.raises(ValueError, match="use 0 and 1, or -1 and 1"):
        linregc.sklearn.RidgeClassifier().fit(X, np.where(scores > 0, *values))


def labelled_rows(classes):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((90, 5))
    y = (X[:, :classes] + rng.gumbel(size=(90, classes))).argmax(1)
    return X, np.array(["a", "A", "b", "c"])[y], rng.uniform(0.3, 1, 90)  # SAGA stalls above 1


SAGA = {"solver": "saga", "tol": 1e-12, "max_iter": 100_000, "random_state": 0}
# The keywords that work in every version have been deprecated since.
ignore_deprecations = pytest.mark.filterwarnings(
    "ignore::FutureWarning", "ignore:Inconsistent values"
)


@ignore_deprecations
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "l1", "C": 0.2},
        {"penalty": "l1", "C": 0.4, "fit_intercept": False, "class_weight": {"a": 0.5}},
        {"penalty": "elasticnet", "l1_ratio": 0.6, "C": 0.2},
    ],
)
def test_an_l1_penalty_gives_scikit_learns_model_and_zeros(options, weighted, classes):
    X, y, w = labelled_rows(classes)
    ours, theirs = (
        module.LogisticRegression(**options, **SAGA).fit(X, y, w if weighted else None)
        for module in (linregc.sklearn, linear_model)
    )
    ours = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    np.testing.assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    np.testing.assert_array_equal(ours.fit_.predict(X), theirs.predict(X))


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV"])
def test_scikit_learns_own_checks_pass_with_an_l1_penalty(name):
    options = {"l1_ratios": [0.5], "Cs": 3, "cv": 3} if name.endswith("CV") else {"l1_ratio": 0.5}
    check_estimator(getattr(linregc.sklearn, name)(**options), on_skip=None)


@pytest.mark.parametrize("l1_ratio", [0.5, 1])
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("without", [None, "A"])
def test_an_l1_fit_is_optimal_with_balanced_or_absent_classes(l1_ratio, classes, without):
    X, y, w = labelled_rows(classes)
    w *= y != without
    model = linregc.sklearn.LogisticRegression(C=0.3, l1_ratio=l1_ratio, class_weight="balanced")
    model.fit(X, y, w)
    present = np.unique(y[w > 0])
    balanced = sum((y == c) * w / w[y == c].sum() for c in present) * w.sum() / len(present)
    residuals = balanced[:, None] * ((y[:, None] == model.classes_) - model.predict_proba(X))
    coef = model.coef_
    slope = 0.3 * (residuals.T @ X)[-len(coef) :] - (1 - l1_ratio) * coef
    expected = np.where(coef == 0, slope.clip(-l1_ratio, l1_ratio), l1_ratio * np.sign(coef))
    np.testing.assert_allclose(slope, expected, atol=1e-8)
    np.testing.assert_allclose(residuals.sum(0), 0, atol=1e-8)


@ignore_deprecations
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"Cs": 4, "solver": "newton-cg", "tol": 1e-12},
        {"Cs": [1, 0.1], "refit": False, "cv": 3, "solver": "newton-cg", "tol": 1e-12},
        {"Cs": [0.1, 1], "class_weight": "balanced", "solver": "newton-cg", "tol": 1e-12},
        {"Cs": [1, 0.2], "penalty": "l1", "cv": 3, "fit_intercept": False, **SAGA},
        {"Cs": [0.6, 2], "penalty": "elasticnet", "l1_ratios": [0, 0.5, 0.9], "cv": 2, **SAGA},
    ],
)
@pytest.mark.parametrize("is_legacy", [True, False])
def test_logistic_cv_has_scikit_learns_folds_scores_and_attributes(is_legacy, options, classes):
    X, y, w = labelled_rows(classes)
    if sklearn_version >= Version("1.9"):
        options = options | {"use_legacy_attributes": is_legacy}
    else:
        w = None  # which its scorers did not get
    ours, theirs = (
        module.LogisticRegressionCV(scoring="neg_log_loss", **options).fit(X, y, w)
        for module in (linregc.sklearn, linear_model)
    )
    ours = pickle.loads(pickle.dumps(ours))
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    for name in ("Cs_", "C_", "l1_ratios_", "l1_ratio_", "scores_", "coefs_paths_", "coef_"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        if name == "l1_ratio_" and not ours.refit:
            expected = np.nan_to_num(np.array(expected, float))  # None in older versions
        found, expected = np.array(found, float), np.array(expected, float)
        assert found.shape == expected.shape, name
        np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=name)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_logistic_cv_takes_folds_that_lack_a_level_or_a_class(l1_ratio):
    X, y, _ = labelled_rows(3)
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "high", "low")})
    frame.loc[0, "kind"], y[1] = "rare", "z"
    coded = pd.get_dummies(frame, dtype=float)
    with_factor, with_dummies = (
        linregc.sklearn.LogisticRegressionCV(
            Cs=[0.3, 3], l1_ratios=[l1_ratio], cv=KFold(3), scoring="neg_log_loss"
        ).fit(table, y)
        for table in (frame, coded)
    )
    np.testing.assert_allclose(with_factor.scores_["z"], with_dummies.scores_["z"], 1e-8)
    np.testing.assert_allclose(with_factor.coef_, with_dummies.coef_, atol=1e-8)
    alone = linregc.sklearn.LogisticRegression(C=3, l1_ratio=l1_ratio).fit(coded[30:], y[30:])
    np.testing.assert_allclose(
        with_factor.coefs_paths_["a"][0, 1, 0, :-1], alone.coef_[1], atol=1e-8
    )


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
