"""The jackknife, and coefficients that rest on one cluster, against refits without each cluster."""

import linregc
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse as sp
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares, logistic
from numpy.testing import assert_allclose
from problems import seeds

ABSORBED = [(), ("firm",), ("year",), ("firm", "year"), ("state", "year", "kind"), ("many",)]


def panel(seed, states, treated, firms_in_state=3, years=6):
    """Unbalanced, in no order. The last column is on in the later years of the treated states."""
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(states * firms_in_state * years), years)
    rows = rng.permutation(len(firm))[: len(firm) * 9 // 10]
    firm, year, n = firm[rows], year[rows], len(rows)
    keys = pd.DataFrame({"firm": firm, "year": year, "state": firm // firms_in_state})
    keys["kind"], keys["many"] = rng.integers(3, size=n), np.arange(n) // 4
    X = np.c_[rng.normal(size=(n, 2)) * [1, 1e4] + 5, (keys.state < treated) & (year >= 3)]
    y = X[:, 0] + rng.normal(size=states)[keys.state] + rng.normal(size=n)
    return X, y, rng.uniform(0.5, 2, n), keys


def refits(X, y, weights, cluster, dummies):
    """The jackknife's errors by NumPy, which are NaN for what some refit does not determine."""
    scale = np.abs(X).max(axis=0)
    A = np.c_[X / scale, dummies] * np.sqrt(weights)[:, None]
    b, d = y * np.sqrt(weights), X.shape[1]
    whole, moves = np.linalg.lstsq(A, b, rcond=1e-10)[0][:d], []
    for each in np.unique(cluster):
        others = cluster != each
        move = np.linalg.lstsq(A[others], b[others], rcond=1e-10)[0][:d] - whole
        is_free = np.abs(scipy.linalg.null_space(A[others], 1e-10)[:d]).sum(axis=1) > 1e-7
        moves.append(np.where(is_free, np.nan, move))
    return np.sqrt((len(moves) - 1) * np.mean(np.square(moves), axis=0)) / scale


@pytest.mark.every_isa
@examples(60)
@given(seeds, st.integers(3, 12), st.integers(1, 3), st.sampled_from(ABSORBED), st.booleans())
def test_the_jackknife_and_the_lost_coefficients_are_those_of_refits(
    seed, states, treated, absorbed, weighted
):
    X, y, weights, keys = panel(seed, states, min(treated, states - 1))
    weights = weights if weighted else np.ones(len(y))
    dummies = np.ones((len(y), 1))
    options = {"cluster": keys.state, "sample_weight": weights if weighted else None}
    if absorbed:
        dummies = pd.get_dummies(keys[list(absorbed)].astype(str)).to_numpy(float)
        options["absorb"] = keys[list(absorbed)]
    expected = refits(X, y, weights, keys.state.to_numpy(), dummies)
    assert_allclose(least_squares(X, y, covariance="hc3", **options).stderr, expected, 1e-7)
    clustered = least_squares(X, y, **options)
    assert clustered.single_cluster_columns == tuple(np.flatnonzero(np.isnan(expected)))
    assert (np.isnan(clustered.stderr) == np.isnan(expected)).all()


@pytest.mark.parametrize(("clusters", "columns"), [(3, 2), (2000, 2), (150, 30), (40, 100)])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_the_jackknife_of_clusters_of_any_size(clusters, columns, storage):
    rng = np.random.default_rng(0)
    n = 8000 if columns == 2 else 600
    X, cluster = rng.normal(size=(n, columns)), rng.integers(clusters, size=n)
    X[rng.random(X.shape) < 0.8] = 0
    y = rng.normal(size=(n, 2))
    fit = least_squares(storage(X), y, cluster=cluster, covariance="hc3")
    A = np.c_[np.ones(n), X]
    whole, products, moves = np.linalg.lstsq(A, y)[0], (A.T @ A, A.T @ y), []
    for each in np.unique(cluster):
        own, target = A[cluster == each], y[cluster == each]
        moves.append(
            np.linalg.solve(products[0] - own.T @ own, products[1] - own.T @ target) - whole
        )
    for t in range(2):
        each_move = np.array(moves)[:, :, t]
        expected = each_move.T @ each_move * (len(moves) - 1) / len(moves)
        assert_allclose(fit.cov_params()[t], expected, 1e-7, 1e-9 * expected.max())
    assert (fit.covariance, fit.test_degrees_of_freedom) == ("jackknife", len(moves) - 1)


def test_the_jackknife_with_hundreds_of_crossing_levels():
    X, y, weights, keys = panel(0, 30, 10, firms_in_state=16, years=4)
    dummies = pd.get_dummies(keys.firm).to_numpy(float)
    fit = least_squares(
        X, y, sample_weight=weights, absorb=keys.firm, cluster=keys.kind, covariance="hc3"
    )
    assert_allclose(fit.stderr, refits(X, y, weights, keys.kind.to_numpy(), dummies), 1e-7)


def test_a_jackknife_that_would_take_hours_is_refused():
    rng = np.random.default_rng(0)
    n = 400_000
    with pytest.raises(ValueError, match="takes hours"):
        least_squares(
            *rng.normal(size=(2, n)),
            absorb=np.arange(n) % 1000,
            cluster=np.arange(n) // 2,
            covariance="hc3",
        )


@pytest.fixture
def states():
    X, y, _, keys = panel(1, 20, 1)
    return keys.assign(x=X[:, 0], treated=X[:, 2], y=y)


def test_the_summary_and_the_tests_say_why_there_is_no_error(states):
    fit = least_squares("y ~ x + treated | state + year", states, cluster="state")
    assert "Resting on one cluster: treated." in fit.summary()
    assert np.isnan([fit.p_values[1], fit.f_statistic, *fit.cov_params()[1]]).all()
    assert fit.test("x").p_value == pytest.approx(fit.p_values[0])
    with pytest.raises(ValueError, match="without standard errors"):
        fit.test(["x", "treated"])


def test_the_clusters_own_dummies_have_no_errors_and_harm_no_other(states):
    fit = least_squares("y ~ x + C(state)", states, cluster="state")
    assert np.isnan([fit.intercept_stderr, *fit.stderr[1:]]).all()
    absorbed = least_squares("y ~ x | state", states, cluster="state")
    factor = (len(states) - 2) / fit.degrees_of_freedom  # absorbed dummies would not count in k
    assert fit.stderr[0] == pytest.approx(absorbed.stderr[0] * np.sqrt(factor))
    # At a state's mean x, the fitted value is its mean y, whose variance is sigma² / n.
    means = states.groupby("state", as_index=False).agg(x=("x", "mean"), n=("x", "size"))
    widths = np.diff(fit.predict_interval(means, kind="mean")).ravel()
    assert_allclose(widths * np.sqrt(means.n), 2 * 2.093024054 * fit.sigma)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("cluster", ["state", ["year", "state"]])
def test_logistic_and_two_way_errors_find_the_single_cluster(states, classes, cluster):
    states["label"] = np.arange(len(states)) % classes
    states["first"] = states.state == 0
    fit = logistic("label ~ x + first", states, cluster=cluster)
    assert fit.single_cluster_columns == (1,)
    assert np.isnan(fit.stderr[..., 1]).all()
    assert "Resting on one cluster: first" in fit.summary()


def test_newey_west_has_no_error_for_one_time_or_one_row(states):
    states["shock"], states["spike"] = 1.0 * (states.year == 2), 1.0 * (states.index == 7)
    fit = least_squares("y ~ x + shock", states, covariance="hac", time="year", lags=1)
    assert np.isnan(fit.stderr).tolist() == [False, True]
    assert "Resting on one time: shock" in fit.summary()
    fit = least_squares("y ~ x + shock + spike", states, covariance="hac")
    assert fit.single_cluster_columns == (2,)


def test_nearly_dependent_columns_lose_only_what_rests_on_one_cluster(states):
    states["close"] = states.x + 1e-3 * np.sin(np.arange(len(states)))
    states["closer"] = states.x + 1e-9 * np.cos(np.arange(len(states)))
    many = pd.concat([states] * 40, ignore_index=True)
    for formula in ("y ~ x + close + treated", "y ~ x + closer + treated"):
        for covariance in ("auto", "hc3"):
            fit = least_squares(formula, many, cluster="state", covariance=covariance)
            assert fit.single_cluster_columns == (2,)


def test_such_fits_save_whole(states, tmp_path):
    fit = least_squares("y ~ x + treated | year", states, cluster="state", covariance="hc3")
    fit.save(tmp_path / "fit.json")
    assert linregc.load(tmp_path / "fit.json").summary() == fit.summary()


def test_options_that_do_not_go_with_the_jackknife_are_refused(states):
    with pytest.raises(ValueError, match="one column of clusters"):
        least_squares("y ~ x", states, cluster=["state", "year"], covariance="hc3")
    with pytest.raises(ValueError, match="jackknife are for least squares"):
        logistic("kind ~ x", states, cluster="state", covariance="hc3")


@pytest.mark.parametrize("absorbed", ["firm", "firm + year"])
@pytest.mark.parametrize("terms", ["spike", "one:C(year, Treatment(2))"])
def test_a_row_of_leverage_one_has_the_same_robust_error_with_absorbed_effects(
    states, absorbed, terms
):
    states["spike"], states["one"] = 1.0 * (states.index == 7), 1.0 * (states.firm == 5)
    states["weight"] = np.linspace(0.5, 3, len(states))
    options = {"covariance": "hc1", "sample_weight": "weight"}
    fit = least_squares(f"y ~ x + {terms} | {absorbed}", states, **options)
    kept = np.isfinite(fit.stderr)
    features = linregc._input.dense(fit._inputs.features(states)[0])[:, : len(kept)][:, kept]
    dummies = pd.get_dummies(states[absorbed.split(" + ")].astype(str), drop_first=True)
    expected = least_squares(
        np.c_[features, dummies], states.y, covariance="hc1", sample_weight=states.weight
    )
    assert_allclose(fit.stderr[kept], expected.stderr[: kept.sum()], 1e-7)
