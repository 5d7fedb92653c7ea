"""Random folds, and the grid that goes on while its last alpha is the best."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import lasso, lasso_cv, lasso_path, least_squares, ridge_cv
from linregc.sklearn import LassoCV
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model


def uniforms(state):
    """SplitMix64."""
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield ((z ^ z >> 31) >> 11) / 2**53


def dealt(rows, folds, seed):
    """Each row's fold: cuts of one shuffled deck, and then a shuffle of the rows that are left."""
    random = uniforms(seed)

    def shuffled(count):
        cards = np.arange(count) % folds
        for i in range(count):
            other = int(next(random) * (i + 1))
            cards[i], cards[other] = cards[other], cards[i]
        return cards

    size = -(-4096 // folds) * folds
    deck = shuffled(size if rows >= size else 0)
    cuts = [np.roll(deck, -int(next(random) * size)) for _ in range(rows // size)]
    return np.concatenate([*cuts, shuffled(rows % size)])


@pytest.mark.parametrize("search", [lasso_cv, ridge_cv])
@pytest.mark.parametrize(("rows", "folds", "seed"), [(23, 5, 0), (61, 2, 2**64 - 1), (9_001, 7, 3)])
def test_a_seed_deals_the_same_even_folds_on_every_platform(search, rows, folds, seed):
    X, y = np.random.default_rng(0).normal(size=(2, rows))
    labels = dealt(rows, folds, seed)
    assert np.ptp(np.bincount(labels)) == 1
    found = search(X, y, [0.01], folds=folds, seed=seed).cv_error
    assert_array_equal(found, search(X, y, [0.01], folds=labels).cv_error)
    assert found != search(X, y, [0.01], folds=folds, seed=1).cv_error


@pytest.mark.parametrize("search", [lasso_cv, ridge_cv])
@pytest.mark.parametrize("rows", [50, 12_000])
def test_unused_rows_do_not_change_the_folds_of_the_others(search, rows):
    rng = np.random.default_rng(1)
    X, y, used = rng.normal(size=(rows, 5)), rng.normal(size=rows), rng.random(rows) < 0.8
    X[~used] = np.nan
    expected = search(X[used], y[used], [0.01]).cv_error
    assert_allclose(search(X, y, [0.01], missing="drop").cv_error, expected, 1e-12)
    assert_allclose(search(X, y, [0.01], sample_weight=1.0 * used).cv_error, expected, 1e-12)


@pytest.mark.parametrize("search", [lasso_cv, ridge_cv])
def test_sorted_rows_choose_a_good_model(search):
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"shop": np.repeat(list("abcde"), 40), "x": rng.normal(size=200)})
    table["y"] = np.repeat([0, 10, -5, 6, -8], 40) + table.x + rng.normal(size=200)
    assert search(table, "y").r2 > 0.95


@pytest.mark.every_isa
@examples(60)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 7, 45]),
    st.sampled_from(["rows", "columns", "frame", "offsets", "integers", "apart", "tiny"]),
    st.booleans(),
)
def test_mixed_folds_of_tall_data_have_the_errors_of_refitting(seed, features, kind, weighted):
    rng = np.random.default_rng(seed)
    rows = rng.integers(800, 9_000)
    X, labels = rng.normal(size=(rows, features)), rng.integers(0, 3, rows)
    y = X[:, 0] + rng.normal(size=rows)
    w = rng.random(rows) * (rng.random(rows) < 0.9) if weighted else np.ones(rows)
    if kind == "columns":
        X = np.asfortranarray(X, np.float32)
    elif kind == "offsets":
        X = X + 20
    elif kind == "integers":
        X = (100 * X).astype(np.int64)
    elif kind == "apart":
        X[:, 1] += 1e3 * labels
    elif kind == "tiny":
        X[:, 1] = 1e-200 * y * (np.arange(rows) // 20 == 1)
    held = pd.DataFrame(X) if kind == "frame" else X
    options = {"folds": labels, "sample_weight": w if weighted else None}
    Y = np.c_[y, y**2]
    net, ridge = lasso_cv(held, y, [0.01], **options), ridge_cv(held, Y, [30], **options)
    squares = np.zeros(2)
    for out in (labels == fold for fold in range(3)):
        one = lasso(X[~out], y[~out], 0.01, sample_weight=w[~out])
        both = least_squares(X[~out], Y[~out], alpha=30, sample_weight=w[~out])
        squares[0] += w[out] @ one.residuals(X[out], y[out]) ** 2
        squares[1] += np.mean(w[out] @ both.residuals(X[out], Y[out]) ** 2)
    assert_allclose([*net.cv_error, *ridge.cv_error], squares / w.sum(), 1e-10)
    whole = least_squares(X, Y, alpha=30, sample_weight=w)
    assert ridge.n_samples == net.n_samples == whole.n_samples
    assert_allclose(ridge.log_likelihood, whole.log_likelihood, 1e-10)
    assert_array_equal(lasso_cv(held, y, [0.01], threads=1, **options).cv_error, net.cv_error)


@pytest.mark.parametrize("search", [lasso_cv, ridge_cv])
def test_a_bad_value_in_tall_data_is_named_by_its_row(search):
    X, y = np.random.default_rng(3).normal(size=(3_000, 6)), np.arange(3_000.0)
    with pytest.raises(ValueError, match="row 1234"):
        search(X, y, [1], sample_weight=np.where(y == 1234, -1.0, 1.0))
    X[2345, 2] = np.inf
    with pytest.raises(ValueError, match="row 2345"):
        search(X, y, [1])


@pytest.mark.parametrize("strong", [1e3, 1e8])
@pytest.mark.parametrize("shape", [(500, 6), (3_000, 6), (100, 700)])
def test_the_grid_goes_on_until_its_last_alpha_is_not_the_best(strong, shape):
    rng = np.random.default_rng(4)
    X, true = rng.normal(size=shape), np.r_[strong, 0.5, 0.5, 0.5, np.zeros(shape[1] - 4)]
    y = X @ true + 0.1 * rng.normal(size=len(X))
    fit = lasso_cv(X, y)
    assert_allclose(fit.coef, true, 0, 0.06)
    assert_allclose(fit.alphas[:100], lasso_path(X, y).alphas, 1e-13)
    assert_allclose(fit.alphas[1:] / fit.alphas[:-1], 1e-3 ** (1 / 99), 1e-13)
    assert np.all(np.diff(fit.cv_error[98:-1]) < 0)
    assert fit.alpha == fit.alphas[-2]
    listed = lasso_cv(X, y, fit.alphas)
    assert_allclose(fit.cv_error, listed.cv_error, 1e-6)
    assert_allclose(fit.coef_path, listed.coef_path, 1e-10, 1e-14 * strong)
    assert fit.alpha_1se == listed.alpha_1se


def test_a_grid_that_holds_the_best_alpha_does_not_go_on():
    X = np.random.default_rng(5).normal(size=(60, 21))
    assert len(lasso_cv(X[:, 1:], X[:, 0] + X[:, 1]).alphas) == 100


@pytest.mark.parametrize("l1_ratio", [1, 0.5])
@pytest.mark.parametrize("kind", ["tall", "wide", "very wide", "sparse"])
def test_the_grid_ends_on_data_without_noise(kind, l1_ratio):
    shape = {"tall": (80, 6), "wide": (50, 70)}.get(kind, (80, 700))
    X = np.random.default_rng(6).normal(size=shape)
    true = np.r_[3, -2, np.zeros(shape[1] - 2)]
    held = scipy.sparse.csr_array(X) if kind == "sparse" else X
    fit = lasso_cv(held, X @ true, 10, l1_ratio=l1_ratio)
    assert fit.alphas[-1] > 0.99e-13 * fit.alphas[0]
    assert_allclose(fit.coef, true, 0, 1e-10)


def test_the_grid_ends_where_the_error_levels_off():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(20_000, 3))
    y = X @ [1, 2, 3] + rng.normal(size=len(X))
    fit = lasso_cv(X, y)
    gains = fit.cv_error[:-33] / fit.cv_error[33:] - 1  # 33 alphas make a power of ten
    assert gains[-1] <= 1e-9 < gains[-2]
    assert fit.cv_error.min() < 1.0001 * lasso_cv(X, y, [0]).cv_error[0]


def test_the_estimator_keeps_scikit_learns_folds_and_grid():
    rng = np.random.default_rng(8)
    X = rng.normal(size=(53, 3))
    y = X @ [1000, 0.5, 0] + 0.1 * rng.normal(size=53)
    ours, theirs = LassoCV().fit(X, y), linear_model.LassoCV(tol=1e-14).fit(X, y)
    assert_allclose(ours.alphas_, theirs.alphas_, 1e-12)
    assert_allclose(ours.mse_path_, theirs.mse_path_, 1e-6)


def test_the_elastic_net_and_its_errors_are_glmnets():
    """The figures are from R's glmnet 5.0, on this table. They are coef(glmnet(...)), and the cvm
    and cvsd of cv.glmnet(..., foldid = 1 + i %% 5), with weights = w, alpha = 0.4,
    lambda = c(20, 5, 0.5) and thresh = 1e-24.
    """
    i, j = np.arange(1, 31), np.arange(1, 5)
    X = (np.outer(i * i, 2 * j + 1) + 7 * np.outer(i, j)) % 31 * 10.0 ** (j - 2)
    y = X @ [30, -2, 0, 0.01] + i**3 % 17
    options = {"alphas": [20, 5, 0.5], "l1_ratio": 0.4, "sample_weight": 1 + i % 3}
    path, fit = lasso_path(X, y, **options), lasso_cv(X, y, folds=i % 5, **options)
    expected = [
        [22.150655384762, 16.78686803853, -0.7840641277779, 0, 0],
        [11.039626982652, 26.69211481250, -1.4929374003996, -0.01056793919714, 0.006664099773898],
        [5.473798749782, 30.75395831294, -1.7692774572157, -0.01163729164369, 0.009574061169143],
    ]
    assert_allclose(np.c_[path.intercept, path.coef], expected, 1e-9)
    assert_allclose(fit.cv_error, [441.28927073910, 68.7986303736, 27.128780618909], 1e-9)
    assert_allclose(fit.cv_stderr, [60.93089664017, 14.1882500284, 3.722491131722], 1e-9)


@pytest.mark.parametrize(
    ("units", "of_y", "options"),
    [
        ([1e4, 1, 1], 1, {"standardize": False}),
        (1, 1e6, {"standardize": False, "l1_ratio": 0.5}),
        (1, 1, {"l1_ratio": 1e-7}),
    ],
)
def test_the_grid_goes_on_across_a_plateau(units, of_y, options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 3))
    y = X @ [1, 2, 3] + rng.normal(size=500)
    assert lasso_cv(X * units, y * of_y, **options).r2 > 0.9


@pytest.mark.parametrize("search", [lasso_cv, ridge_cv])
def test_a_large_offset_changes_no_error(search):
    rng = np.random.default_rng(0)
    X = rng.integers(-99, 99, (300, 3)) / 8
    y = X @ [1, 2, 3] + rng.normal(size=300)
    near, far = (search(X + offset, y, [3.0, 0.1]).cv_error for offset in [0, 2.0**40])
    np.testing.assert_allclose(far, near, rtol=1e-9)
