import warnings

import numpy as np
import pytest
from hard_inputs import CLASSIFY
from hypothesis import given
from hypothesis import strategies as st
from linregc import ConvergenceWarning, least_squares, perceptron, pocket
from problems import layouts, seeds
from reference import textbook
from sklearn.linear_model import Perceptron

pytestmark = pytest.mark.every_isa

TEXTBOOK = {"standardize": False, "init": "zeros"}


@st.composite
def examples(draw):
    """Labelled rows on which a decision is often a tie, or within rounding of one."""
    rng = np.random.default_rng(draw(seeds))
    n, d = draw(st.sampled_from([(2, 1), (17, 2), (60, 3), (300, 8), (700, 33), (12, 4200)]))
    kind = draw(st.sampled_from(["integers", "tenths", "normal", "units", "offset", "tiny"]))
    X = (
        rng.integers(-2, 3, (n, d)) * 1.0
        if kind in ("integers", "tenths")
        else rng.standard_normal((n, d))
    )
    y = np.where(X @ rng.standard_normal(d) + 0.3 > 0, 1, -1)
    y[rng.random(n) < draw(st.sampled_from([0, 0.1]))] *= -1
    y[0] = -y[1]
    X *= {"tenths": 0.1, "units": 10 ** rng.uniform(-30, 30, d), "tiny": 1e-120}.get(kind, 1)
    X += 1e6 * (kind == "offset")
    if d > 2 and draw(st.booleans()):
        X[:, 1] = 0.1
    dtype = np.float32 if kind != "tiny" and draw(st.booleans()) else np.float64
    return draw(layouts)(X.astype(dtype)), y


def reference_path(X, y, standardize, *arguments, **options):
    algorithm = textbook.standardized_pla if standardize else textbook.pla
    return algorithm(X.astype(float), y, *arguments, **options)


def path_of(fit):
    return np.column_stack([fit.history.coef, fit.history.intercept])


orders = st.sampled_from(["cyclic", "random"])


@given(examples(), orders, st.booleans(), st.booleans(), seeds, st.sampled_from([None, 0, 1, 3]))
def test_pla_makes_exactly_the_textbooks_updates(data, order, standardize, intercept, seed, epochs):
    X, y = data
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = perceptron(
            X,
            y,
            max_updates=150,
            max_epochs=epochs,
            order=order,
            standardize=standardize,
            seed=seed,
            fit_intercept=intercept,
            history=True,
        )
    path = reference_path(
        X,
        y,
        standardize,
        150,
        order,
        seed,
        fit_intercept=intercept,
        max_epochs=np.inf if epochs is None else epochs,
    )
    errors = textbook.errors(X.astype(float), y, path_of(fit))
    # It goes on past the reference only if mapping the weights back spoilt a row.
    np.testing.assert_array_equal(
        path_of(fit)[: len(path) if errors[len(path) - 1] else None], path
    )
    np.testing.assert_array_equal(fit.history.in_sample_error, errors / len(y))
    assert [*fit.coef, fit.intercept] == list(path_of(fit)[-1])
    assert fit.n_updates == len(errors) - 1
    assert fit.in_sample_error == fit.error(X, y) == errors[-1] / len(y)
    assert fit.converged == (errors[-1] == 0) == (not caught)


@given(examples(), st.booleans(), st.booleans(), st.sampled_from([None, 1, 3]))
def test_pla_ends_at_the_textbooks_weights_without_a_history(data, standardize, intercept, epochs):
    X, y = data
    options = {"fit_intercept": intercept, "max_epochs": epochs or 10**6}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fit = perceptron(X, y, max_updates=300, standardize=standardize, **options)
    path = reference_path(X, y, standardize, 300, "cyclic", **options)
    if fit.n_updates >= len(path):  # only if mapping the weights back spoilt a row
        assert textbook.errors(X.astype(float), y, path[-1:])
    else:
        assert [*fit.coef, fit.intercept, fit.n_updates] == [*path[-1], len(path) - 1]


@pytest.mark.parametrize("d", [1, 7, 8, 16, 31, 40, 47, 48, 130])
def test_pla_is_the_textbooks_where_mistakes_come_in_bursts(d):
    rng = np.random.default_rng(d)
    X = np.full((2500, d + 3), np.nan)[:, :d]  # what lies between the rows must not count
    X[:] = rng.integers(-3, 4, X.shape) / 10
    X[:, 0] += rng.choice([-5, 5], len(X))
    y = np.where((X[:, 0] > 0) ^ (np.arange(len(X)) % 1200 < 400) & (rng.random(2500) < 0.4), 1, -1)
    with pytest.warns(ConvergenceWarning, match="max_epochs"):
        fit = perceptron(X, y, max_epochs=2, **TEXTBOOK)
    path = textbook.pla(X, y, np.inf, "cyclic", max_epochs=2)
    assert [*fit.coef, fit.intercept, fit.n_updates] == [*path[-1], len(path) - 1]


@given(examples(), orders, st.booleans(), st.booleans(), seeds, st.sampled_from([0, 40, 600]))
def test_pocket_keeps_exactly_the_textbooks_weights(data, order, standardize, warm, seed, updates):
    X, y = data
    start = np.random.default_rng(seed).integers(-3, 4, X.shape[1] + 1) / 10
    start = start if warm and not standardize else 0 * start
    fit = pocket(
        X,
        y,
        max_updates=updates,
        order=order,
        standardize=standardize,
        init=(start[:-1], start[-1]),
        seed=seed,
        history=True,
    )
    path = reference_path(X, y, standardize, updates, order, seed, start=start)
    np.testing.assert_array_equal(path_of(fit)[: len(path)], path)
    best = textbook.pocket(X.astype(float), y, path_of(fit))
    assert list(fit.history.best) == best
    assert fit.best_update == best[-1]
    assert [*fit.coef, fit.intercept] == list(path_of(fit)[best[-1]])
    assert fit.in_sample_error == fit.error(X, y) == fit.history.error(X, y).min()


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("order", ["cyclic", "random"])
def test_pocket_is_the_textbooks_on_the_threaded_path(threads, order):
    rng = np.random.default_rng(0)
    X = rng.integers(-3, 4, (70_000, 7)) * 1.0
    y = np.where((X @ np.arange(7) > 1) ^ (rng.random(len(X)) < 0.1), 1, -1)
    fit = pocket(X, y, max_updates=300, order=order, threads=threads, **TEXTBOOK)
    path = textbook.pla(X, y, 300, order)
    errors = ((X @ path[:, :-1].T + path[:, -1] > 0) != (y[:, None] > 0)).sum(axis=0)  # exact
    assert fit.best_update == errors.argmin()
    assert [*fit.coef, fit.intercept] == list(path[errors.argmin()])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_history_is_the_textbooks(threads):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-1, 2, (150, 40)) * 1.0, rng.choice([-1, 1], 150)
    with pytest.warns(ConvergenceWarning):
        fit = perceptron(X, y, max_updates=220_000, history=True, threads=threads, **TEXTBOOK)
    path = path_of(fit)
    np.testing.assert_array_equal(path[:501], textbook.pla(X, y, 500, "cyclic"))
    assert list(path[-1]) == [*fit.coef, fit.intercept]
    assert (np.abs(np.diff(path[:, -1])) == 1).all()
    errors = ((path[::7, :-1] @ X.T + path[::7, -1:] > 0) != (y > 0)).sum(axis=1)  # exact
    np.testing.assert_array_equal(fit.history.in_sample_error[::7], errors / len(y))
    assert not fit.history.coef.flags.writeable


def test_cyclic_pla_gives_scikit_learns_weights():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((40_000, 20))
    y = X @ rng.standard_normal(20) + 0.3 * rng.standard_normal(len(X)) > 0
    theirs = Perceptron(shuffle=False, tol=None, max_iter=7).fit(X, y)
    with pytest.warns(ConvergenceWarning, match="max_epochs"):
        fit = perceptron(X, y, max_epochs=7, **TEXTBOOK)
    assert [*fit.coef, fit.intercept] == [*theirs.coef_[0], *theirs.intercept_]


@pytest.mark.parametrize(
    "name", [name for name in CLASSIFY if name.startswith(("separable", "labels"))]
)
@pytest.mark.parametrize("algorithm", [perceptron, pocket])
def test_defaults_separate_what_is_separable(name, algorithm):
    X, y, _ = CLASSIFY[name]()
    fit = algorithm(X, y)
    assert fit.converged
    assert fit.classes.tolist() == sorted(set(y.tolist()))
    np.testing.assert_array_equal(fit.predict(X), y, strict=True)


@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e160, 1e305])
def test_standardising_works_in_any_units(scale):
    X, y, _ = CLASSIFY["separable_wide"]()
    assert perceptron((X + 100) * scale, y).score((X + 100) * scale, y) == 1


def test_convergence_holds_for_the_weights_as_returned():
    y = np.arange(20) >= 9
    for offset in 2.0**52 + 1e9 * np.arange(30):
        X = offset + np.arange(20.0)
        assert (perceptron(X, y).predict(X) == y).all()


def test_a_column_of_ones_serves_as_the_intercept():
    X, y, _ = CLASSIFY["separable_pass_mark"]()
    assert perceptron(np.column_stack([X, np.ones(21)]), y, fit_intercept=False).converged


def test_overflow_without_standardising_is_an_error():
    X, y, _ = CLASSIFY["separable_wide"]()
    with pytest.raises(ValueError, match="too large for float64"):
        perceptron(X * 1e160, y, standardize=False)


def test_pla_on_xor_points_to_pocket():
    X, y, _ = CLASSIFY["xor"]()
    with pytest.warns(ConvergenceWarning, match="use pocket"):
        assert perceptron(X, y).n_updates == 1_000_000


def test_pocket_starts_from_the_least_squares_classifier():
    X, y, _ = CLASSIFY["noisy_threshold"]()
    fit, regression = pocket(X, y, max_updates=0), least_squares(X, y)
    assert (fit.coef, fit.intercept) == (regression.coef, regression.intercept)


@given(seeds, st.sampled_from([20, 200, 5000]))
def test_line_searches_find_the_best_threshold_on_one_feature(seed, n):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(n).round(2)
    y = (x > 0.3) ^ (np.arange(n) % 5 == 0)
    errors = np.array([((x >= t) != y).sum() for t in [*np.unique(x), np.inf]])
    fit = pocket(x, y, max_updates=0, refine=40, seed=seed)
    assert round(fit.in_sample_error * n) == min(errors.min(), n - errors.max())


@given(examples(), st.booleans(), st.booleans())
def test_refining_never_ends_worse(data, standardize, intercept):
    X, y = data
    options = {
        "max_updates": 20,
        "init": "zeros",
        "standardize": standardize,
        "fit_intercept": intercept,
    }
    refined = pocket(X, y, refine=30, **options)
    assert refined.error(X, y) == refined.in_sample_error <= pocket(X, y, **options).in_sample_error
    assert intercept or refined.intercept == 0
