"""Firth's logistic regression, and its profile intervals."""

import pickle

import linregc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import firth as reference
from scipy.special import expit, ndtr, ndtri


def problem(seed, rows=40, separated=False):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(rows, 2)), np.arange(rows) < 5])
    y = rng.random(rows) < expit(X @ [1, -0.5, 0] - 0.3)
    return X, (y | (separated & (X[:, 2] == 1))).astype(float)


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


@pytest.mark.parametrize(
    "counts", [(3, 5, 7, 2), (10, 0, 4, 6), (8, 0, 0, 9), (10**6, 3, 10**5, 0)]
)
def test_a_two_by_two_table_gains_a_half_in_each_cell(counts):
    fit = linregc.logistic(
        [0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts, weight_kind="frequency", firth=True
    )
    a, b, c, d = np.add(counts, 0.5)
    assert_allclose(
        [fit.intercept, *fit.coef], np.log([b / a, a * d / (b * c)]), atol=1e-10, rtol=0
    )
    assert fit.firth
    assert fit.converged
    assert not fit.separated


@pytest.mark.parametrize("separated", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_estimates_intervals_and_p_values_are_those_of_the_profile(seed, separated):
    X, y = problem(seed, separated=separated)
    fit = linregc.logistic(X, y, firth=True)
    A = with_ones(X)
    best = reference.maximise(A, y)
    assert_allclose([fit.intercept, *fit.coef], best, atol=1e-10, rtol=0)
    errors = np.sqrt(np.diag(np.linalg.inv(reference.information(A, best)[0])))
    assert_allclose([fit.intercept_stderr, *fit.stderr], errors, rtol=1e-8)
    roots = np.array([reference.signed_root(A, y, best, j, 0) for j in range(4)])
    assert_allclose([fit.intercept_p_value, *fit.p_values], 2 * ndtr(-abs(roots)), rtol=1e-7)
    for level in (0.3, 0.95, 0.999):
        z = ndtri((1 + level) / 2)
        limits = [[reference.limit(A, y, best, j, root) for root in (-z, z)] for j in range(4)]
        found = np.vstack([fit.intercept_conf_int(level), fit.conf_int(level)])
        assert_allclose((found - limits) / errors[:, None], 0, atol=2e-6)


def test_an_interval_ends_at_zero_at_the_level_of_its_p_value():
    fit = linregc.logistic(*problem(3, separated=True), firth=True)
    for j, p in enumerate(fit.p_values):
        assert np.abs(fit.conf_int(1 - p)[j]).min() < 2e-6 * fit.stderr[j]


def test_the_frame_and_the_summary_show_the_profile():
    fit = linregc.logistic(*problem(3, separated=True), firth=True)
    frame = fit.to_frame(0.9)
    assert_array_equal(frame[["low", "high"]][1:], fit.conf_int(0.9))
    assert_array_equal(frame["p_value"], [fit.intercept_p_value, *fit.p_values])
    assert "profile" in fit.summary()


@pytest.mark.parametrize("seed", range(30))
def test_small_separable_samples_converge_with_intervals_at_every_level(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, size=(rng.integers(6, 30), rng.integers(1, 5)))
    score = X @ rng.normal(size=X.shape[1])
    y = (score > np.median(score)).astype(float)
    fit = linregc.logistic(X, y, firth=True)
    assert fit.converged
    A, found = with_ones(X), np.array([fit.intercept, *fit.coef])
    assert_allclose(reference.maximise(A, y, found), found, rtol=1e-9, atol=1e-10)
    narrow, wide = fit.conf_int(0.5).T, fit.conf_int(0.999999).T
    assert (np.diff([wide[0], narrow[0], fit.coef, narrow[1], wide[1]], axis=0) > 0).all()


def test_units_and_offsets_change_nothing():
    X, y = problem(4, separated=True)
    X = np.round(X * 64) / 64  # so that the offset is added exactly
    units = np.array([1e-120, 1, 1e90])
    plain = linregc.logistic(X, y, firth=True)
    raw = linregc.logistic(X * units + [0, 2**40, 0], y, firth=True)
    assert_allclose(raw.coef * units, plain.coef, rtol=1e-10)
    assert_allclose(raw.conf_int() * units[:, None], plain.conf_int(), atol=1e-5)
    assert_allclose(raw.p_values, plain.p_values, rtol=1e-8)


def test_dependent_columns_have_no_intervals_and_leave_the_others_theirs():
    X, y = problem(5, separated=True)
    with pytest.warns(linregc.RankWarning):
        fit = linregc.logistic(np.column_stack([X, X[:, 0]]), y, firth=True)
    assert np.isnan(fit.conf_int()[[0, 3]]).all()
    assert np.isnan(fit.p_values[[0, 3]]).all()
    plain = linregc.logistic(X, y, firth=True)
    assert_allclose(fit.conf_int()[1:3], plain.conf_int()[1:], atol=1e-5)


def test_a_saved_fit_keeps_its_profiles(tmp_path):
    fit = linregc.logistic(*problem(6, separated=True), firth=True)
    fit.save(tmp_path / "fit.json")
    for copy in (linregc.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert_array_equal(copy.conf_int(0.87), fit.conf_int(0.87))
        assert_array_equal(copy.p_values, fit.p_values)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1}, "alpha must be 0"),
        ({"absorb": np.arange(40) % 3}, "cannot absorb"),
        ({"class_weight": "balanced"}, "weights that count rows"),
        ({"sample_weight": np.ones(40)}, "weights that count rows"),
        ({"covariance": "hc1"}, "no covariance but classical"),
        ({"cluster": np.arange(40) % 5}, "no cluster"),
        ({"y": np.arange(40) % 3}, "two classes"),
        ({"X": np.ones((40, 1000))}, "too large for firth"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    X, y = problem(0)
    with pytest.raises(ValueError, match=message):
        linregc.logistic(**{"X": X, "y": y, "firth": True} | options)


def test_a_level_beyond_the_profile_is_refused():
    with pytest.raises(ValueError, match=r"at most 0\.999999"):
        linregc.logistic(*problem(0), firth=True).conf_int(1 - 1e-9)


def test_the_separation_warning_offers_firth_only_where_it_applies():
    X, y = problem(0, separated=True)
    with pytest.warns(linregc.SeparationWarning, match="pass firth=True or alpha"):
        linregc.logistic(X, y)
    with pytest.warns(linregc.SeparationWarning, match="pass alpha"):
        linregc.logistic(X, y, class_weight="balanced")
