import dask.array as da
import linregc
import linregc.dask
import linregc.plot
import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.sparse
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import lasso, lasso_cv, lasso_path, least_squares, ridge_cv
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from reference import lasso as reference
from sklearn.linear_model import ElasticNet, RidgeCV
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit


def sample(seed=0, n=60, d=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1)) + 1
    return X, X[:, :3] @ [2, -1, 0.5] + rng.normal(size=n), rng.uniform(0.2, 3, n)


@pytest.mark.every_isa
@examples(120)
@given(
    st.integers(0, 2**32),
    st.sampled_from([(30, 6), (8, 14)]),
    st.sampled_from(["plain", "raw units", "duplicates", "ties"]),
    st.sampled_from([0, 1e-6, 1e-3, 0.2, 1, 3]),
    st.sampled_from([1, 1, 0.5, 0]),
    st.tuples(*[st.booleans()] * 4),
)
def test_the_optimality_conditions_hold_in_exact_arithmetic(
    seed, shape, kind, share, l1_ratio, flags
):
    standardize, positive, intercept, weighted = flags
    X, y, w = sample(seed, *shape)
    rng, w = np.random.default_rng(seed), w if weighted else np.ones(len(y))
    if kind == "raw units":
        X = (X + 10.0 ** rng.integers(0, 6, shape[1])) * 10.0 ** rng.integers(-9, 9, shape[1])
    elif kind == "duplicates":
        X[:, 3], X[:, 4], X[:, 5] = X[:, 0], 7, -2 * X[:, 1]
    elif kind == "ties":
        X, y = np.sign(X - 1), np.round(y)
    options = {"standardize": standardize, "positive": positive, "fit_intercept": intercept}
    alpha = share * lasso_path(X, y, 1, sample_weight=w, **options).alphas[0]
    fit = lasso(X, y, alpha, l1_ratio=l1_ratio, sample_weight=w, **options)
    missed, rounding = reference.violations(X, y, w, fit.coef, alpha, l1_ratio, *options.values())
    assert np.all(missed <= 1e-10 * alpha + rounding)
    assert not (positive and (fit.coef < 0).any())
    if share >= 1 and l1_ratio == 1 and intercept:
        assert not fit.coef.any()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("features", [3, 600])
def test_a_column_that_is_constant_but_for_rounding_gets_no_coefficient(dtype, features):
    X, y, _ = sample(3, 60, features)
    X = X.astype(dtype)
    X[:, -1] = np.where(np.arange(60) % 3, dtype(0.3), np.nextafter(dtype(0.3), dtype(1)))
    assert lasso(X, y, 1e-4).coef[-1] == 0
    assert not lasso_cv(X, y, 10).coef_path[:, -1].any()


@pytest.mark.parametrize("features", [3, 600])
def test_whole_numbers_that_differ_in_their_last_bit_are_not_rounding(features):
    X, y, _ = sample(3, 60, features)
    step = np.arange(60) % 2
    y = y + 20 * step
    expected = lasso_cv(np.c_[X, step], y, [1, 0.5]).coef
    assert expected[-1] > 15
    stored = np.c_[X.astype(np.float32), np.float32(2**23 + step)]
    assert_allclose(lasso_cv(stored, y, [1, 0.5]).coef, expected, atol=1e-4)


def test_listed_alphas_need_no_l1_part():
    X, y, _ = sample(2, 50, 4)
    path = lasso_path(X, y, [1, 0.1], l1_ratio=0, standardize=False)
    assert_allclose(path.coef[1], least_squares(X, y, alpha=5).coef, 1e-12)


@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_it_agrees_with_coordinate_descent_and_scikit_learn(l1_ratio):
    X, y, w = sample()
    fit = lasso(X, y, 0.2, l1_ratio=l1_ratio, sample_weight=w)
    coef, intercept = reference.coordinate_descent(X, y, w, 0.2, l1_ratio, 500)
    assert_allclose([*fit.coef, fit.intercept], [*coef, intercept], 1e-10)
    assert fit.in_sample_error == pytest.approx(np.average(fit.residuals(X, y) ** 2, weights=w))
    for positive in (False, True):
        theirs = ElasticNet(
            0.2, l1_ratio=l1_ratio, positive=positive, tol=1e-14, max_iter=10**5
        ).fit(X, y, w)
        fit = lasso(
            X, y, 0.2, l1_ratio=l1_ratio, sample_weight=w, standardize=False, positive=positive
        )
        assert_allclose([*fit.coef, fit.intercept], [*theirs.coef_, theirs.intercept_], 1e-9)


@pytest.mark.parametrize("kind", ["tall", "square", "wide", "wide with weights", "sparse"])
@pytest.mark.parametrize("l1_ratio", [1, 0.9])
def test_a_whole_path_is_optimal_on_any_threads(kind, l1_ratio):
    X, y, w = sample(1, *{"tall": (3_000, 150), "square": (700, 520)}.get(kind, (70, 3_000)))
    w = w * (np.arange(len(y)) > 2) if "weights" in kind else np.ones(len(y))
    given = X
    if kind == "sparse":
        X = X * (np.abs(X - 1) > 2.5)
        given = scipy.sparse.csr_array(X)
    path = lasso_path(given, y, 30, l1_ratio=l1_ratio, sample_weight=w)
    assert not path.coef[0].any()
    assert path.coef[1].any()
    assert_allclose(path.alphas[-1], path.alphas[0] / 1000)
    w = w / w.sum()
    deviations = np.sqrt(w @ (X - w @ X) ** 2)
    y_deviation = np.sqrt(w @ (y - w @ y) ** 2)
    varying = deviations > 1e-12
    b = (path.coef * deviations)[:, varying]
    pull = (((y[:, None] - path.predict(given)).T * w) @ (X - w @ X))[:, varying] / deviations[
        varying
    ]
    pull = (pull / path.alphas[:, None] - (1 - l1_ratio) * b / y_deviation) / l1_ratio
    assert np.abs(pull).max() < 1 + 1e-10
    assert_allclose(pull[b != 0], np.sign(b[b != 0]), 1e-10)
    assert np.array_equal(
        lasso_path(given, y, 30, l1_ratio=l1_ratio, sample_weight=w, threads=1).coef,
        lasso_path(given, y, 30, l1_ratio=l1_ratio, sample_weight=w).coef,
    )
    assert_allclose(
        path[20].predict(given),
        lasso(given, y, path.alphas[20], l1_ratio=l1_ratio, sample_weight=w).predict(given),
        0,
        1e-9,
    )


@examples(30)
@given(
    st.integers(0, 2**32),
    st.sampled_from([(40, 7), (10, 30), (20, 600)]),
    st.sampled_from([0, 2.0]),
)
def test_positive_least_squares_is_scipys_nnls(seed, shape, alpha):
    X, y, w = sample(seed, *shape)
    fit = least_squares(X, y, sample_weight=w, positive=True, alpha=alpha, fit_intercept=False)
    A = np.vstack([X * np.sqrt(w)[:, None], np.sqrt(alpha) * np.eye(shape[1])])
    b = np.r_[y * np.sqrt(w), np.zeros(shape[1])]
    expected = scipy.optimize.nnls(A, b, maxiter=10**5)[0]
    assert fit.coef.min() >= 0
    assert_allclose(A @ fit.coef, A @ expected, 0, 1e-9)
    assert "non-negative" in fit.summary()
    assert "nan" not in fit.summary()


SPLITTERS = [
    KFold(4),
    KFold(3, shuffle=True, random_state=0),
    TimeSeriesSplit(3),
    ShuffleSplit(3, random_state=0),
]


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("shape", [(60, 6), (40, 700)])
def test_cross_validation_is_a_loop_over_the_folds(splitter, shape):
    X, y, w = sample(2, *shape)
    y[7] = np.nan
    options = {"folds": splitter, "sample_weight": w, "missing": "drop"}
    net, ridge = lasso_cv(X, y, 6, **options), ridge_cv(X, y, [0.1, 30], **options)
    errors, weights = [], []
    for train, test in ((a[a != 7], b[b != 7]) for a, b in splitter.split(X)):
        rows = {"X": X[train], "y": y[train], "sample_weight": w[train]}
        fits = [lasso(alpha=a, **rows) for a in net.alphas] + [
            least_squares(alpha=a, **rows) for a in ridge.alphas
        ]
        errors.append(
            [np.average(f.residuals(X[test], y[test]) ** 2, weights=w[test]) for f in fits]
        )
        weights.append(w[test].sum())
    mean = np.average(errors, 0, weights)
    assert_allclose([*net.cv_error, *ridge.cv_error], mean, 1e-9)
    assert_allclose(
        net.cv_stderr,
        np.sqrt(np.average((errors - mean) ** 2, 0, weights) / (len(errors) - 1))[:-2],
        1e-7,
    )
    best = net.cv_error.argmin()
    assert net.alpha == net.alphas[best]
    assert (
        net.alpha_1se == net.alphas[net.cv_error <= net.cv_error[best] + net.cv_stderr[best]].max()
    )
    assert_allclose(
        net.coef, lasso(X, y, net.alpha, sample_weight=w, missing="drop").coef, 0, 1e-10
    )


@pytest.mark.parametrize("shape", [(40, 5), (25, 200)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
def test_leaving_one_out_is_exact(shape, intercept):
    X, y, w = sample(3, *shape)
    X[:, 4], w[9], Y = np.arange(len(y)) == 2, 0, np.c_[y, y**2]  # a row of leverage 1
    options = {"sample_weight": w, "fit_intercept": intercept}
    alphas, squares = [0, 1e-9, 1, 1e3], []
    for alpha in alphas:
        fits = (
            least_squares(
                X, Y, alpha=alpha, **options | {"sample_weight": w * (np.arange(len(y)) != i)}
            )
            for i in range(len(y))
        )
        squares.append([np.mean(fit.residuals(X[[i]], Y[[i]]) ** 2) for i, fit in enumerate(fits)])
    assert_allclose(
        ridge_cv(X, Y, alphas, folds="loo", **options).cv_error, np.average(squares, 1, w), 1e-8
    )
    theirs = RidgeCV(alphas[2:], store_cv_results=True).fit(X, y).cv_results_.mean(axis=0)
    assert_allclose(ridge_cv(X, y, alphas[2:], folds="loo").cv_error, theirs, 1e-8)


@pytest.mark.parametrize("units", [1e-12, 1, 1e15])
@pytest.mark.parametrize("signal", [0, 1, 1e6])
def test_ridges_own_grid_reaches_past_the_best(units, signal):
    X, y, _ = sample()
    y = signal * X[:, 0] + np.random.default_rng(1).normal(size=len(y))
    fit = ridge_cv(X * units, y)
    assert fit.alphas[0] < fit.alpha < fit.alphas[-1]
    finer = ridge_cv(X * units, y, units**2 * np.geomspace(1e-20, 1e20, 400))
    assert fit.cv_error[fit.alphas == fit.alpha] < 1.02 * finer.cv_error.min()


def test_chunks_and_dask_give_the_same_fits():
    X, y, w = sample()
    table = pd.DataFrame(X).add_prefix("x").assign(g=np.resize(list("abc"), len(y)), y=y)
    accumulator = linregc.Accumulator().update(table[:2], "y").update(table[2:], "y")
    assert_allclose(
        accumulator.lasso(0.1, l1_ratio=0.7).coef, lasso(table, "y", 0.1, l1_ratio=0.7).coef, 1e-11
    )
    assert_allclose(
        accumulator.solve(3, positive=True).coef,
        least_squares(table, "y", alpha=3, positive=True).coef,
        1e-11,
    )
    found = linregc.dask.lasso(
        da.from_array(X, chunks=(17, -1)), y, 0.1, sample_weight=w, positive=True
    )
    assert_allclose(found.coef, lasso(X, y, 0.1, sample_weight=w, positive=True).coef, 1e-11)


def test_a_long_path_can_be_interrupted():
    X, y, _ = sample(n=1_300, d=1_200)

    def interrupt(done, total):
        assert done < total
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lasso_path(X, y, 3_000, l1_ratio=0.5, progress=interrupt)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda X, y: lasso(X, y, -1), "alpha must be"),
        (lambda X, y: lasso(X, y, 1, l1_ratio=2), "from 0 to 1"),
        (lambda X, y: lasso_path(X, y, l1_ratio=0), "list the alphas"),
        (lambda X, y: lasso_path(X, y, 0), "at least 1"),
        (lambda X, y: lasso_cv(X, y, folds=[(range(9), [60])]), "rows that X lacks"),
        (lambda X, y: least_squares(X, y, positive=True, covariance="hc1"), "no standard errors"),
    ],
)
def test_bad_options_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(*sample()[:2])


def test_the_path_is_drawn_with_its_errors():
    X, y, _ = sample()
    fit = lasso_cv(X, y, 9)
    figure = Figure()
    ax = linregc.plot.path(fit, ax=figure.subplots())
    assert_allclose(ax.lines[0].get_xydata().T, [fit.alphas, fit.coef_path[:, 0]])
    assert_allclose(figure.axes[1].lines[0].get_ydata(), fit.cv_error[::-1])
    for other in (lasso_path(X, y, 9), ridge_cv(X, y, [0, 1, 10])):
        assert linregc.plot.path(other, ax=Figure().subplots()).get_xlabel() == "alpha"


@pytest.mark.parametrize("alpha", [1e-20, 1e-30, 1e-300])
def test_a_faint_penalty_picks_the_exact_fit_of_least_l1_norm(alpha):
    X, y, _ = sample(5, 30, 80)
    both = np.c_[X, -X, np.ones(30), -np.ones(30)]
    least = scipy.optimize.linprog([1] * 160 + [0, 0], A_eq=both, b_eq=y).fun
    assert np.abs(lasso(X, y, alpha, standardize=False).coef).sum() == pytest.approx(least)


def test_ridges_grid_follows_the_units_as_far_as_float64_goes():
    X, y, _ = sample(5, 60, 5)
    for units in (1e-140, 1e140):
        assert ridge_cv(X * units, y).r2 == pytest.approx(ridge_cv(X, y).r2, abs=0.01)
    with pytest.raises(ValueError, match="units of X put alpha beyond float64"):
        ridge_cv(X * 1e-170, y)


def test_ridge_on_a_few_very_wide_sparse_rows_equals_the_dense_fit():
    rng = np.random.default_rng(0)
    X = scipy.sparse.csr_array(rng.random((30, 3_000)) * (rng.random((30, 3_000)) < 0.02))
    y = rng.standard_normal(30)
    for folds in (3, "loo"):
        sparse, dense = (ridge_cv(each, y, [0.1, 9], folds=folds) for each in (X, X.toarray()))
        assert_allclose(sparse.cv_error, dense.cv_error, 1e-12)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("alpha", [1e-22, 1e-25, 1e-28, 1e-31, 1e-300])
def test_a_faint_elastic_net_is_the_limit_of_small_ones(alpha, standardize):
    X, y, _ = sample(0, 20, 100)
    options = {"l1_ratio": 0.5, "standardize": standardize}
    fit = lasso(X, y, alpha, **options)
    assert_allclose(fit.predict(X), y, 0, 1e-12)
    assert_allclose(fit.coef, lasso(X, y, 1e-13, **options).coef, 0, 1e-9)


def test_the_extended_grid_of_very_wide_data_goes_on_along_the_same_path():
    X, _, _ = sample(4, 60, 700)
    y = X[:, :3] @ [2, -1, 0.5]
    extended = lasso_cv(X, y, 8)
    assert len(extended.alphas) > 8
    listed = lasso_cv(X, y, extended.alphas)
    assert_allclose(extended.coef_path, listed.coef_path, 0, 1e-10)
    assert_allclose(np.sqrt(extended.cv_error), np.sqrt(listed.cv_error), 1e-9, 1e-13)
