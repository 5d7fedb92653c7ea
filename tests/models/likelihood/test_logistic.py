import warnings

import dask.dataframe as dd
import linregc
import linregc.dask
import linregc.plot
import numpy as np
import pandas as pd
import polars as pl
import public_data
import pytest
import scipy.sparse
import statsmodels.api as sm
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import SeparationWarning, logistic
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from reference import logistic as reference
from sklearn.linear_model import LogisticRegression


def sample(seed=0, n=400, d=3, classes=2, strength=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    scores = strength * X @ rng.normal(size=(d, classes)) / np.sqrt(d) + rng.gumbel(
        size=(n, classes)
    )
    return X, scores.argmax(axis=1), rng.uniform(0.2, 3, n)


def parameters(fit):
    return np.column_stack([np.ravel(fit.intercept), np.atleast_2d(fit.coef)])


def plainly(X, y, w, alpha):
    start = np.zeros((y.max(), X.shape[1] + 1))
    return reference.centred(reference.newton(X, y, w, alpha, True, start, 14))


@pytest.mark.every_isa
@examples(40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([2, 2, 3]),
    st.sampled_from([0.0, 0.0, 1e-6, 3.0]),
    st.sampled_from([1, 1e3, 1e6, 1e8]),
    st.sampled_from([0, 1e2, 1e5]),
    st.booleans(),
    st.booleans(),
)
def test_coefficients_are_those_of_a_precise_newton_solution(
    seed, classes, alpha, condition, offset, weighted, intercept
):
    X, y, w = sample(seed, 120, 3, classes)
    rng = np.random.default_rng(seed)
    X = X * np.geomspace(1, 1 / condition, 3) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    X = (X + offset * intercept * rng.normal(size=3)) * 10.0 ** rng.integers(-30, 30, 3)
    w = w * 10.0 ** rng.integers(-9, 9) if weighted else np.ones(len(y))
    fit = logistic(
        X, y, alpha=alpha, sample_weight=w if weighted else None, fit_intercept=intercept
    )
    assert fit.converged
    expected = reference.precisely(X, y, w, alpha, intercept, parameters(fit))
    scale = np.sqrt(np.average((X - intercept * np.average(X, 0, w)) ** 2, 0, w))
    miss, size = (np.linalg.norm(a[:, 1:] * scale) for a in (parameters(fit) - expected, expected))
    assert miss <= 1e-10 * size + 1e-14


@pytest.mark.parametrize(
    ("n", "d", "classes"),
    [(70_000, 5, 2), (90_000, 24, 2), (3_000, 12, 6), (60, 700, 2), (90, 600, 3)],
)
def test_large_and_wide_fits_are_the_plain_loops_on_any_threads(n, d, classes):
    X, y, w = sample(1, n, d, classes)
    fit = logistic(X + 1, y, alpha=2, sample_weight=w)
    assert_allclose(parameters(fit), plainly(X + 1, y, w, 2), 0, 1e-10)
    assert np.array_equal(logistic(X + 1, y, alpha=2, sample_weight=w, threads=1).coef, fit.coef)


@pytest.mark.parametrize(("d", "alpha"), [(50, 0), (3_000, 0.5)])
def test_sparse_rows_give_the_optimum(d, alpha):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((2_000, d), density=5 / d, rng=rng, format="csr")
    y = X @ rng.normal(size=d) + rng.logistic(size=2_000) > 0
    fit = logistic(X, y, alpha=alpha)
    residuals = y - fit.predict_proba(X)[:, 1]
    assert np.abs([residuals.sum(), *(residuals @ X - alpha * fit.coef)]).max() < 1e-9


def test_alpha_and_class_weights_are_scikit_learns():
    X, y, w = sample(classes=4)
    for class_weight in (None, "balanced", {1: 3.0}):
        fit = logistic(X, y, alpha=4, sample_weight=w, class_weight=class_weight)
        theirs = LogisticRegression(
            C=0.25, class_weight=class_weight, solver="newton-cholesky", tol=1e-12
        ).fit(X, y, w)
        assert_allclose(fit.coef, theirs.coef_, 0, 1e-9)
        assert_allclose(fit.predict_proba(X), theirs.predict_proba(X), 1e-8)
        assert np.array_equal(fit.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kind", ["classical", "hc0", "cluster"])
def test_inference_agrees_with_statsmodels_logit(kind):
    X, y, _ = sample()
    X, groups = X * [1, 1e3, 1e-3] + [50, 0, 0], np.arange(len(y)) % 30
    ours, theirs = {
        "classical": ({}, {}),
        "hc0": ({"covariance": "hc0"}, {"cov_type": "HC0"}),
        "cluster": ({"cluster": groups}, {"cov_type": "cluster", "cov_kwds": {"groups": groups}}),
    }[kind]
    fit, expected = (
        logistic(X, y, **ours),
        sm.Logit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12, **theirs),
    )
    table = fit.to_frame()
    assert_allclose(
        table[["coef", "stderr", "p_value"]].T,
        [expected.params, expected.bse, expected.pvalues],
        1e-7,
    )
    assert_allclose(table[["low", "high"]], expected.conf_int(), 1e-7)
    assert_allclose(fit.cov_params(), expected.cov_params(), 1e-7)
    assert_allclose(
        [fit.log_likelihood, fit.pseudo_r2, fit.aic, fit.bic],
        [expected.llf, expected.prsquared, expected.aic, expected.bic],
        1e-7,
    )
    wanted = expected.wald_test(np.eye(4)[1:3], scalar=True)
    assert_allclose(fit.test(["x0", "x1"])[:2], [wanted.statistic, wanted.pvalue], 1e-7)
    assert fit.log_loss(X, y) == pytest.approx(-expected.llf / len(y))
    assert fit.error(X, y) == fit.in_sample_error == np.mean(fit.predict(X) != y)


def test_contrasts_agree_with_statsmodels_mnlogit():
    X, y, _ = sample(classes=3)
    fit, expected = (
        logistic(X, np.array(list("abc"))[y]),
        sm.MNLogit(y, sm.add_constant(X)).fit(disp=0, tol=1e-12),
    )
    contrasts = np.kron([[-1, 1, 0], [-1, 0, 1]], np.eye(4))
    assert_allclose(contrasts @ fit.to_frame().coef, expected.params.T.ravel(), 1e-8)
    assert_allclose(contrasts @ fit.cov_params() @ contrasts.T, expected.cov_params(), 1e-7, 1e-12)
    assert_allclose([fit.test(row).p_value for row in contrasts], expected.pvalues.T.ravel(), 1e-7)
    assert fit.test("x1").statistic == pytest.approx(fit.test(contrasts[[2, 6]]).statistic)
    assert_allclose(fit.coef.sum(axis=0), 0, 0, 1e-15)
    assert fit.aic == pytest.approx(expected.aic)
    assert "Multinomial" in fit.summary()


def test_a_frequency_counts_as_so_many_rows():
    X, y, w = sample()
    counts = np.round(w).astype(int)
    y = np.where(counts == 0, 7, y)  # a class that no row of positive weight has
    for options in ({}, {"covariance": "hc1"}):
        fit = logistic(X, y, sample_weight=counts, weight_kind="frequency", **options)
        repeated = logistic(X.repeat(counts, 0), y.repeat(counts), **options)
        assert_allclose([fit.coef, fit.stderr], [repeated.coef, repeated.stderr], 1e-10)
        assert fit.bic == pytest.approx(repeated.bic)


def test_a_null_label_is_named_by_its_own_row_after_rows_of_no_weight():
    y, w = [np.nan, 1, 0, 1, 0, np.nan], [0, 0, 1, 1, 1, 1]
    with pytest.raises(ValueError, match="y has NaN or a null at row 5"):
        logistic(range(6), y, sample_weight=w)


def test_dependent_columns_share_their_coefficient_by_the_least_norm():
    X, y, _ = sample()
    plain = logistic(X, y)
    with pytest.warns(linregc.RankWarning, match="columns 0 and 3 are linearly dependent"):
        fit = logistic(np.column_stack([X, 2 * X[:, 0] + 1]), y)
    assert_allclose(fit.coef, [plain.coef[0] / 5, *plain.coef[1:], plain.coef[0] * 2 / 5], 1e-10)
    assert_allclose(fit.stderr, [np.nan, *plain.stderr[1:], np.nan], 1e-8)
    assert fit.log_loss(np.column_stack([X, 2 * X[:, 0] + 1]), y) == pytest.approx(
        plain.log_loss(X, y)
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_complete_separation_ends_with_certain_probabilities(classes):
    X = sample()[0]
    y = np.digitize(X @ [1, 2, 0], [0, 1][: classes - 1])
    with pytest.warns(SeparationWarning, match="the classes for certain"):
        fit = logistic(X * [1e-9, 1, 1e9], y)
    assert not fit.converged
    assert fit.n_iterations < 60
    assert np.isnan(fit.stderr).all()
    assert_allclose(fit.predict_proba(X * [1e-9, 1, 1e9]), np.eye(classes)[y], 0, 1e-10)


@examples(20)
@given(st.integers(0, 2**32), st.sampled_from("ac"), st.sampled_from([400, 40_000]))
def test_a_level_with_one_outcome_leaves_the_others_at_their_limits(seed, level, n):
    X, y, _ = sample(seed, n, 2)
    table = pd.DataFrame(
        {"u": X[:, 0], "v": 1e6 + X[:, 1], "g": np.resize(list("abbbbcdddd"), n), "y": y}
    )
    table.loc[table.g == level, "y"] = 1
    with pytest.warns(SeparationWarning, match=r'"g\[T.c\]"'):
        fit = logistic(table, "y")
    limit = logistic(table[table.g != level], "y")
    assert not fit.converged
    assert fit.separating_columns == ((2, 3, 4) if level == "a" else (3,))
    assert np.isnan(fit.stderr[list(fit.separating_columns)]).all()
    assert_allclose(fit.coef[:2], limit.coef[:2], 0, 1e-10)
    assert_allclose(fit.stderr[:2], limit.stderr[:2], 1e-8)
    others = limit.predict_proba(table, missing="nan")[:, 1]
    assert_allclose(fit.predict_proba(table)[:, 1], np.nan_to_num(others, nan=1), 0, 1e-9)
    assert "Separated by" in fit.summary()


@pytest.mark.parametrize("overlap", [1e-2, 1e-5, 1e-8])
def test_nearly_separable_data_has_an_optimum(overlap):
    x = np.r_[np.linspace(-1, -0.1, 50), overlap, -overlap, np.linspace(0.1, 1, 50)] + 0.3
    y = (np.arange(102) > 50).astype(int)
    fit = logistic(x, y)
    assert fit.converged
    assert_allclose(
        parameters(fit),
        reference.precisely(x[:, None], y, np.ones(102), 0, True, parameters(fit)),
        1e-10,
    )


def test_extreme_scores_give_finite_losses_and_whole_probabilities():
    X, y, _ = sample(d=1)
    fit = logistic(X, y)
    far = (np.array([-1000.0, -40, 1000]) - fit.intercept) / fit.coef[0]
    assert fit.log_loss(far, [1, 0, 0]) == pytest.approx(2000 / 3)
    assert_allclose(fit.predict_proba(far), [[1, 0], [1, np.exp(-40)], [0, 1]], 1e-12)
    for size in (1e12, 1e17):
        outlier = logistic(np.r_[X[:, 0], size * fit.coef], np.r_[y, 1])
        assert_allclose([outlier.coef, outlier.stderr], [fit.coef, fit.stderr], 1e-9)
    with pytest.raises(ValueError, match=r"row 1 that is not one of the classes \[0, 1\]"):
        fit.log_loss([0, 1], [0, 2])


@examples(150)
@given(
    st.integers(0, 2**32),
    st.integers(2, 4),
    st.sampled_from([0, 1, 4]),
    st.sampled_from([0, 0, 1e-10, 1]),
    st.booleans(),
)
def test_tiny_problems_end_at_their_optimum_or_their_limit(seed, classes, spread, alpha, whole):
    rng = np.random.default_rng(seed)
    X, y, _ = sample(seed, rng.integers(12, 40), 3, classes, rng.choice([1, 6]))
    X, y = np.round(X) if whole else X, np.unique(np.r_[0, 1, y[2:]], return_inverse=True)[1]
    w, units = 10 ** rng.uniform(-spread, spread, len(y)), 10.0 ** rng.integers(0, 7, 3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fit = logistic(X * units, y, alpha=alpha, sample_weight=w)
    assert fit.separated == (alpha == 0 and reference.can_be_separated(X, y))
    assert fit.converged != fit.separated
    assert bool(fit.separating_columns) == fit.separated
    residuals = (np.eye(y.max() + 1)[y] - fit.predict_proba(X * units))[
        :, -np.size(fit.intercept) :
    ]
    gradient = (residuals.T * w) @ X - alpha * fit.coef / units
    assert np.abs([*gradient.ravel(), *(w @ residuals)]).max() < 1e-9 * w.sum()


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (np.ones(400), {}, "only one class"),
        (np.linspace(0, 9, 400), {}, "400 different numbers, not classes; use least_squares"),
        (np.arange(400) % 5 / 4, {}, "shares between 0 and 1"),
        (np.arange(400), {}, "looks like an identifier"),
        ([0, 1, None, 1] * 100, {}, "null at row 2"),
        ([0, 1] * 200, {"class_weight": {"yes": 2}}, "the classes are"),
        ([0, 1] * 200, {"class_weight": {1: -2}}, "positive"),
        ([0, 1] * 200, {"sample_weight": -np.ones(400)}, "negative"),
        ([0, 1] * 200, {"covariance": "hc3"}, "use hc0 or hc1"),
    ],
)
def test_bad_input_names_its_cause(y, options, cause):
    with pytest.raises(ValueError, match=cause):
        logistic(sample()[0], y, **options)


@pytest.mark.parametrize("alpha", [0, 1])
def test_a_nan_is_found_wherever_it_is(alpha):
    X, y, _ = sample(n=40_000)
    X[30_001, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 30001, column 2"):
        logistic(X, y, alpha=alpha)


@pytest.mark.parametrize("alpha", [0, 1])
def test_dask_gives_the_fit_in_memory(alpha):
    X, y, w = sample(classes=3)
    table = pd.DataFrame(
        {"a": X[:, 0], "g": np.where(X[:, 1] > 0, "p", "q"), "y": np.array(list("xyz"))[y], "w": w}
    )
    table = table.assign(a=table.a.mask(table.index == 5)).sort_values("y", ignore_index=True)
    for first in (lambda data: (data, "y"), lambda data: ("y ~ a * g", data)):
        options = {"alpha": alpha, "sample_weight": "w", "missing": "drop"}
        fit = linregc.dask.logistic(*first(dd.from_pandas(table, npartitions=5)), **options)
        expected = logistic(*first(table), **options)
        assert_allclose([fit.coef, fit.stderr], [expected.coef, expected.stderr], 1e-9)
        assert (fit.classes.tolist(), fit.n_samples, fit.n_dropped) == (["x", "y", "z"], 399, 1)


@pytest.mark.parametrize(
    "read",
    [
        lambda p: pd.read_csv(p, header=None, na_values="?"),
        lambda p: pl.read_csv(p, has_header=False, null_values="?"),
    ],
)
def test_credit_approval_is_fitted_raw_saved_and_reloaded(read, tmp_path):
    table = read(public_data.path("real/crx.data"))
    target = table.columns[-1]
    fit = logistic(table, str(target), alpha=1, missing="drop")
    assert (fit.n_samples, fit.n_dropped, fit.classes.tolist()) == (653, 37, ["+", "-"])
    assert fit.score(table, str(target), missing="drop") > 0.87
    fit.save(tmp_path / "credit.json")
    probabilities = linregc.load(tmp_path / "credit.json").predict_proba(table, missing="nan")
    assert np.array_equal(probabilities, fit.predict_proba(table, missing="nan"), equal_nan=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        logistic(table, str(target), missing="drop")
    assert {each.category for each in caught} == {SeparationWarning, linregc.RankWarning}


def test_the_boundary_is_shaded_by_the_probability():
    X, y, _ = sample(d=2)
    fit, ax = logistic(X, y), Figure().subplots()
    image = linregc.plot.boundary(fit, X, y, ax=ax).images[0].get_array()
    assert image[0, -1] == pytest.approx(
        fit.predict_proba([[ax.get_xlim()[1], ax.get_ylim()[0]]])[0, 1]
    )
