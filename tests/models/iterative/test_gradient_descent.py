import numpy as np
import public_data
import pytest
from hard_inputs import GD, LSQ, baseline
from hypothesis import given
from hypothesis import strategies as st
from linregc import ConvergenceWarning, DivergenceError, gradient_descent, least_squares
from problems import layouts, seeds
from reference import exact, textbook

pytestmark = pytest.mark.every_isa

CELSIUS = np.arange(100.0)
FAHRENHEIT = 1.8 * CELSIUS + 32


def stable_limit(X, w, alpha, fit_intercept):
    A = np.column_stack([X, np.full(len(X), float(fit_intercept))])
    hessian = (A.T * w @ A + np.diag([alpha] * X.shape[1] + [0])) / w.sum()
    return 2 / np.linalg.eigvalsh(hessian)[-1]


@given(
    seeds,
    st.sampled_from([(5, 1), (40, 3), (700, 9), (3000, 20), (9, 70), (270, 290)]),
    layouts,
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.sampled_from([0, 3.0]),
)
def test_the_whole_path_is_the_textbooks(seed, shape, layout, weighted, warm, intercept, alpha):
    rng = np.random.default_rng(seed)
    n, d = shape
    X = (rng.standard_normal(shape) + rng.integers(-3, 4, d)) * 10 ** rng.uniform(-1, 1, d)
    y = X @ rng.standard_normal(d) + 5 + rng.standard_normal(n)
    w = np.append(1, rng.integers(0, 4, n - 1)) if weighted else np.ones(n)
    start = (rng.standard_normal(d), 2.0 * intercept) if warm else None
    limit = stable_limit(X, w, alpha, intercept)
    options = {"sample_weight": w if weighted else None, "alpha": alpha, "fit_intercept": intercept}

    rate = limit * rng.uniform(0.05, 0.99)
    with pytest.warns(ConvergenceWarning):
        fit = gradient_descent(
            layout(X),
            y,
            learning_rate=rate,
            max_epochs=300,
            tol=0,
            init=start or "zeros",
            history=True,
            **options,
        )
    path, losses = textbook.gradient_descent(X, y, rate, 300, start, w, alpha, intercept)
    found = np.column_stack([fit.history.coef, fit.history.intercept])
    np.testing.assert_allclose(found, path, rtol=0, atol=1e-9 * np.abs(path).max())
    np.testing.assert_allclose(
        fit.history.in_sample_error, losses, rtol=1e-8, atol=1e-18 * losses[0]
    )
    assert [*fit.coef, fit.intercept] == list(found[-1])
    assert (fit.n_epochs, fit.stop_reason, fit.n_samples) == (300, "max_epochs", (w > 0).sum())
    with pytest.raises(DivergenceError):
        gradient_descent(X, y, learning_rate=1.001 * limit, **options)


def test_celsius_to_fahrenheit_gives_the_known_figures():
    fit = gradient_descent(CELSIUS, FAHRENHEIT, learning_rate=0.0003, loss_threshold=0.1)
    assert (fit.n_epochs, fit.stop_reason) == (51_636, "loss_threshold")
    assert (round(fit.coef[0], 5), round(fit.intercept, 5)) == (1.80946, 31.37229)
    assert round(fit.predict([50])[0], 3) == 121.845
    with pytest.raises(DivergenceError, match=r"largest stable rate is 0\.000608\b"):
        gradient_descent(CELSIUS, FAHRENHEIT, learning_rate=0.001)
    fit = gradient_descent(CELSIUS, FAHRENHEIT)
    assert (fit.coef[0], fit.intercept) == pytest.approx((1.8, 32), rel=1e-9)


def assert_reaches_least_squares(X, y, w=None, **options):
    fit = gradient_descent(X, y, sample_weight=w, **options)
    best = least_squares(X, y, sample_weight=w, **options)
    assert fit.converged
    assert np.abs(fit.predict(X) - best.predict(X)).max() <= 1e-6 * np.std(y)
    assert fit.in_sample_error == pytest.approx(best.in_sample_error, rel=1e-6, abs=1e-15)


@pytest.mark.parametrize("name", GD)
def test_defaults_reach_least_squares_on_hard_inputs(name):
    assert_reaches_least_squares(*GD[name]())


@pytest.mark.parametrize("name", public_data.REGRESSION_TABLES)
def test_defaults_reach_least_squares_on_real_tables(name):
    assert_reaches_least_squares(*public_data.regression_table(name))


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
@pytest.mark.parametrize(
    "name",
    [
        "unix_seconds",
        "unix_nanos_int64",
        "scales_1e18",
        "dummy_trap",
        "constant_column",
        "wide",
        "all_weights_1e307",
        "huge_1e160",
        "tiny_1e160",
    ],
)
@pytest.mark.parametrize("alpha", [0, 2.0])
def test_defaults_reach_least_squares_in_any_units(name, alpha):
    assert_reaches_least_squares(*LSQ[name](), alpha=alpha)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_defaults_reach_ridge_on_wide_data_with_several_targets(fit_intercept):
    rng = np.random.default_rng(0)
    assert_reaches_least_squares(
        rng.standard_normal((30, 200)) + 1,
        rng.standard_normal((30, 2)),
        alpha=5.0,
        fit_intercept=fit_intercept,
    )


def test_it_stops_at_the_first_epoch_with_a_small_standardised_gradient():
    X, y, _ = baseline()
    X = X * [1, 3] + 1
    history = gradient_descent(X, y, learning_rate=0.05, tol=1e-4, history=True).history
    Z = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(200)])
    sizes = np.linalg.norm((history.coef @ X.T + history.intercept[:, None] - y) @ Z, axis=1)
    assert sizes[-1] <= 1e-4 * np.linalg.norm((y.mean() - y) @ Z) < sizes[:-1].min()


def test_the_loss_keeps_its_digits_as_it_nears_zero():
    fit = gradient_descent(
        CELSIUS / 64, 3 * CELSIUS, learning_rate=0.5, tol=0, loss_threshold=1e-16
    )
    coef, intercept = exact.Fraction(fit.coef[0]), exact.Fraction(fit.intercept)
    loss = sum((coef * c / 64 + intercept - 3 * c) ** 2 for c in range(100)) / 100
    assert 1e-17 < fit.in_sample_error == pytest.approx(float(loss), rel=1e-4, abs=0)


def test_a_constant_target_converges():
    for rate in ("auto", 0.3):
        fit = gradient_descent(baseline()[0], np.full(200, 7.0), learning_rate=rate)
        assert fit.intercept == pytest.approx(7)


def test_an_earlier_fit_is_resumed_and_history_gives_each_steps_error():
    X, y, _ = baseline()

    def descend(epochs, **options):
        with pytest.warns(ConvergenceWarning, match=f"in {epochs} epochs"):
            return gradient_descent(X, y, learning_rate=0.1, max_epochs=epochs, **options)

    first, whole = descend(10), descend(20, history=True)
    second = descend(10, init=first)
    np.testing.assert_allclose(second.coef, whole.coef, rtol=1e-13)
    assert whole.history.error(X[:50], y[:50])[10] == pytest.approx(first.error(X[:50], y[:50]))
    np.testing.assert_allclose(whole.history.error(X, y), whole.history.in_sample_error, rtol=1e-12)


@pytest.mark.parametrize("constant", ["ones", "dummies"])
@pytest.mark.parametrize("alpha", [0, 1e-9, 5.0])
def test_a_constant_in_x_serves_as_well_as_an_intercept(constant, alpha):
    rng = np.random.default_rng(0)
    t = 1.7e9 + rng.uniform(0, 3600, 1000)
    own = np.ones(1000) if constant == "ones" else np.eye(3)[np.arange(1000) % 3]
    X, y = np.c_[own, t], 1e6 + 0.01 * (t - 1.7e9) + rng.normal(size=1000)
    fit = gradient_descent(X, y, fit_intercept=False, alpha=alpha)
    assert fit.converged
    assert fit.n_epochs < 200
    best = exact.least_squares(X, y, None, alpha, False)
    assert fit.in_sample_error == pytest.approx(float(best.rss / 1000), rel=1e-6)
    assert fit.error(X, y) == pytest.approx(fit.in_sample_error, rel=1e-6)


def test_a_small_gradient_far_from_the_minimum_is_not_convergence():
    a, b = np.random.default_rng(0).standard_normal((2, 500))
    with pytest.warns(ConvergenceWarning):
        assert not gradient_descent(np.c_[a, a + 1e-11 * b], a + b, max_epochs=500).converged


@pytest.mark.parametrize("rate", ["auto", 0.3])
def test_ridge_shrinks_a_constant_column(rate):
    rng = np.random.default_rng(0)
    X, y = np.c_[rng.normal(size=(60, 2)), np.ones(60)], rng.normal(size=60)
    best = least_squares(X, y, alpha=5)
    start = (np.add(best.coef, [0, 0, 7]), best.intercept - 7)
    assert abs(gradient_descent(X, y, alpha=5, init=start, learning_rate=rate).coef[2]) < 1e-6
