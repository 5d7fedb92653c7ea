"""Relative weights and frequencies, and the covariance that each gets by default."""

import dask.array as da
import linregc
import linregc.dask
import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares, logistic
from numpy.testing import assert_allclose
from problems import seeds

REPORTED = """
    coef intercept stderr intercept_stderr p_values log_likelihood aic bic n_samples n_parameters
    degrees_of_freedom test_degrees_of_freedom lags n_clusters in_sample_error r2 adjusted_r2 sigma
    f_statistic f_p_value vif r2_within pseudo_r2
"""


def table(seed, n=90):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) + 3
    y = X @ [1, -0.5] + rng.normal(size=n) * X[:, 0]
    counts = rng.integers(0, 5, n)
    keys = {name: rng.integers(levels, size=n) for name, levels in [("a", 9), ("b", 7), ("c", 40)]}
    return X, y, counts, keys


def related(keys):
    a, b, c = keys.values()
    return {
        "classical": {"covariance": "classical"},
        "auto": {},
        "hc0": {"covariance": "hc0"},
        "hc1": {"covariance": "hc1"},
        "hac": {"covariance": "hac"},
        "times": {"covariance": "hac", "time": a, "lags": 2},
        "panel": {"covariance": "hac", "time": a, "panel": b, "lags": 2},
        "cluster": {"cluster": a},
        "two ways": {"cluster": [a, b]},
        # The rest are for least squares alone.
        "hc2": {"covariance": "hc2"},
        "hc3": {"covariance": "hc3"},
        "jackknife": {"covariance": "hc3", "cluster": a},
        "singletons": {"absorb": c, "covariance": "hc1"},
        "absorbed": {"absorb": c, "cluster": a},
        "ridge": {"alpha": 2.0},
        "positive": {"positive": True},
    }


KINDS = list(related(table(0)[3]))
LOGISTIC_KINDS = KINDS[: KINDS.index("hc2")]


def assert_same_report(fit, expected):
    for name in REPORTED.split():
        if hasattr(expected, name):
            assert_allclose(getattr(fit, name), getattr(expected, name), 1e-7, 1e-12, err_msg=name)
    assert fit.covariance == expected.covariance


def assert_frequencies_repeat_rows(model, X, y, counts, keys, kind, **more):
    rows = np.repeat(np.arange(len(y)), counts)
    repeated = related({name: column[rows] for name, column in keys.items()})[kind]
    fit = model(X, y, sample_weight=counts, weight_kind="frequency", **related(keys)[kind], **more)
    assert_same_report(fit, model(X[rows], y[rows], **repeated, **more))


@pytest.mark.parametrize("kind", KINDS)
@examples(5)
@given(seed=seeds)
def test_frequencies_give_the_least_squares_fit_of_the_repeated_rows(kind, seed):
    assert_frequencies_repeat_rows(least_squares, *table(seed), kind)


@pytest.mark.parametrize("kind", LOGISTIC_KINDS)
@examples(5)
@given(seed=seeds, classes=st.integers(2, 3), class_weight=st.sampled_from([None, "balanced"]))
def test_frequencies_give_the_logistic_fit_of_the_repeated_rows(kind, seed, classes, class_weight):
    X, y, counts, keys = table(seed)
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    assert_frequencies_repeat_rows(
        logistic, X, labels, counts, keys, kind, class_weight=class_weight
    )


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
@pytest.mark.parametrize("columns", [200, 3000])
def test_frequencies_count_in_wide_and_sparse_fits(columns):
    rng = np.random.default_rng(0)
    X = sp.random_array((30, columns), density=0.05, rng=rng, format="csr")
    X, y, counts = X if columns > 200 else X.toarray(), rng.normal(size=30), rng.integers(1, 4, 30)
    fit = least_squares(X, y, sample_weight=counts, weight_kind="frequency", alpha=1.0)
    assert (fit.n_samples, fit.degrees_of_freedom) == (counts.sum(), counts.sum() - fit.rank - 1)


def test_a_row_of_each_cell_is_enough_with_frequencies():
    x, y, counts = [0, 0, 1, 1], [0, 1, 0, 1], [30, 10, 10, 30]
    fit = logistic(x, y, sample_weight=counts, weight_kind="frequency")
    assert fit.covariance == "classical"
    assert fit.stderr[0] == pytest.approx(np.sqrt(2 / 30 + 2 / 10))  # Woolf's formula
    assert "80 rows by their frequencies" in fit.summary()


def test_frequencies_in_chunks_groups_and_windows_are_repeated_rows():
    X, y, counts, keys = table(1)
    rows = np.repeat(np.arange(len(y)), counts)
    whole, options = least_squares(X[rows], y[rows]), {"weight_kind": "frequency"}
    chunks = linregc.Accumulator().update(X[:40], y[:40], counts[:40])
    assert_same_report(chunks.update(X[40:], y[40:], counts[40:]).solve(**options), whole)
    options["sample_weight"] = counts
    windows = linregc.rolling_least_squares(X, y, None, min_rows=20, **options)
    assert_allclose(windows.stderr[-1], whole.stderr)
    assert windows.n_samples.tolist() == np.cumsum(counts).tolist()
    for covariance in ("classical", "hc3"):
        fits = linregc.grouped_least_squares(X, y, keys["b"], covariance=covariance, **options)
        expected = linregc.grouped_least_squares(
            X[rows], y[rows], keys["b"][rows], covariance=covariance
        )
        for name in ("stderr", "p_values", "n_samples", "sigma"):
            assert_allclose(getattr(fits, name), getattr(expected, name), 1e-8)


def test_influence_is_that_of_one_repeat():
    X, y, counts, _ = table(2)
    rows = np.repeat(np.arange(len(y)), counts)
    fit = least_squares(X, y, sample_weight=counts, weight_kind="frequency")
    expected = least_squares(X[rows], y[rows]).influence(X[rows], y[rows])
    assert_allclose(fit.influence(X, y, sample_weight=counts).iloc[rows], expected)


@pytest.mark.parametrize("kind", [kind for kind in LOGISTIC_KINDS if kind != "classical"])
def test_the_scale_of_relative_weights_changes_no_logistic_error(kind):
    X, y, _, keys = table(3)
    weights = np.random.default_rng(0).uniform(1, 3, len(y))
    fits = [
        logistic(X, y > 1, sample_weight=weights * total / weights.sum(), **related(keys)[kind])
        for total in (1e-9, 1, 2.1, 90, 3e5)
    ]
    for fit in fits[1:]:
        assert_allclose(fit.stderr, fits[0].stderr, 1e-8)


def test_weights_that_are_not_frequencies_get_robust_logistic_errors():
    X, y, counts, _ = table(4)
    weights, labels = counts + 0.5, y > 1
    fit = logistic(X, labels, sample_weight=weights)
    model = sm.GLM(labels, sm.add_constant(X), sm.families.Binomial(), var_weights=weights)
    assert fit.covariance == "hc1"
    assert_allclose(
        fit.stderr, model.fit(cov_type="HC0", tol=1e-13).bse[1:] * np.sqrt(90 / 87), 1e-7
    )
    classical = logistic(X, labels, sample_weight=weights, covariance="classical")
    assert_allclose(classical.stderr, model.fit(tol=1e-13).bse[1:], 1e-7)
    assert logistic(X, labels, class_weight={True: 3}).covariance == "hc1"
    assert logistic(X, labels).covariance == "classical"
    assert least_squares(X, y, sample_weight=weights).covariance == "classical"


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weight_kind", ["relative", "frequency"])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_dask_chooses_the_same_errors(classes, weight_kind, class_weight):
    X, y, counts, _ = table(5)
    labels = np.argsort(np.argsort(y)) % classes
    options = {"weight_kind": weight_kind, "class_weight": class_weight}
    X_parts, y_parts, w_parts = (da.from_array(each, 25) for each in (X, labels, counts))
    fit = linregc.dask.logistic(X_parts, y_parts, sample_weight=w_parts, **options)
    assert_same_report(fit, logistic(X, labels, sample_weight=counts, **options))


@pytest.mark.parametrize(
    "call",
    [
        least_squares,
        logistic,
        lambda X, y, **options: linregc.grouped_least_squares(X, y, np.zeros(4), **options),
        lambda X, y, **options: linregc.rolling_least_squares(X, y, 3, **options),
    ],
)
def test_frequencies_must_be_whole_and_countable(call):
    x, y = [1, 2, 3, 4], [0, 1, 0, 1]
    with pytest.raises(ValueError, match=r"2\.5 at row 2, but frequencies are whole"):
        call(x, y, sample_weight=[1, 2, 2.5, 1], weight_kind="frequency")
    with pytest.raises(ValueError, match="more than 1e14"):
        call(x, y, sample_weight=[1, 2, 1e300, 1], weight_kind="frequency")
    with pytest.raises(ValueError, match="weight_kind must be one of 'relative', 'frequency'"):
        call(x, y, weight_kind="survey")


def test_an_accumulator_refuses_weights_that_cannot_be_frequencies():
    with pytest.raises(ValueError, match="frequencies are whole"):
        linregc.Accumulator().update([1, 2, 3], [1, 3, 2], [0.2, 0.3, 0.5]).solve(
            weight_kind="frequency"
        )


def test_there_is_no_aic_until_the_scale_of_the_weights_is_known():
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=300), rng.uniform(0.1, 1, 300)
    claims = rng.poisson(years * np.exp(x / 4))

    def gain(y, **options):
        fits = [linregc.glm(X, y, family="poisson", **options) for X in (x, np.c_[x, x**2])]
        return fits[0].aic - fits[1].aic, fits[1]

    unknown, fit = gain(claims / years, sample_weight=years)
    assert np.isnan([unknown, fit.bic]).all()
    assert "no AIC" in fit.summary()
    counted = gain(claims / years, sample_weight=years, covariance="classical")[0]
    assert counted == pytest.approx(gain(claims, exposure=years)[0])
    assert gain(claims, sample_weight=np.ones(300))[0] == pytest.approx(gain(claims)[0])
