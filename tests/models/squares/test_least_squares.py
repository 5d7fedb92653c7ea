"""Least squares against exact arithmetic."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from example_counts import examples
from hard_inputs import LSQ, baseline
from hypothesis import example, given
from hypothesis import strategies as st
from linregc import RankWarning, least_squares
from problems import (
    LAYOUTS,
    conditioned,
    full_rank_solution,
    layouts,
    make_weights,
    regressions,
    seeds,
)
from reference import exact

pytestmark = pytest.mark.every_isa


def quietly(*data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankWarning)
        return least_squares(*data, **options)


def assert_intercept(fit, solution):
    """It must suit the exact coefficients, to what their own error can move it."""
    spread = exact.root(solution.tss / solution.weight)
    norms = [exact.root(g / solution.weight) for g in solution.gram.diagonal()]
    size = spread + np.linalg.norm(solution.coef.astype(float) * norms)
    reach = sum(abs(float(m)) / s for m, s in zip(solution.mean, norms, strict=True) if s > 0)
    allowed = 1e-13 * size * (1 + reach)
    assert fit.intercept == pytest.approx(float(solution.intercept), rel=1e-15, abs=allowed)


@given(regressions())
def test_full_rank_fits_keep_the_accuracy_promise(problem):
    solution = full_rank_solution(problem)
    fit = least_squares(problem.X, problem.y, **problem.options())
    assert solution.miss(fit.coef) <= 1e-13
    assert_intercept(fit, solution)
    assert (fit.rank, fit.n_samples) == (solution.rank, solution.rows)
    assert solution.condition / (3 * fit.rank) <= fit.condition <= 1.01 * solution.condition
    assert fit.r2 == pytest.approx(float(1 - solution.rss / solution.tss), abs=1e-12)
    if fit.condition <= 1e8 and solution.rss > solution.tss / 10**45:
        assert fit.in_sample_error == pytest.approx(float(solution.rss / solution.weight), 1e-8, 0)
        stderr = solution.stderr()
        np.testing.assert_allclose(fit.stderr, stderr[:-1], rtol=1e-8)
        if problem.fit_intercept:
            assert fit.intercept_stderr == pytest.approx(stderr[-1], 1e-8, 0)


@given(regressions(conditions=(1, 300, 1e8), rows=(16, 300, 2600)), st.sampled_from([1e-9, 1, 1e4]))
def test_ridge_keeps_the_accuracy_promise(problem, alpha):
    solution = full_rank_solution(problem, alpha)
    fit = least_squares(problem.X, problem.y, alpha=alpha, **problem.options())
    assert solution.miss(fit.coef) <= 1e-13
    assert_intercept(fit, solution)
    assert fit.rank == solution.rank
    assert np.isnan(fit.stderr).all()
    if solution.rss > solution.tss / 10**40:
        assert fit.in_sample_error == pytest.approx(float(solution.rss / solution.weight), 1e-8, 0)


@pytest.mark.parametrize(
    ("n", "d", "condition"),
    [
        (20_000, 20, 1),
        (5_000, 50, 1e3),
        (5_000, 50, 1e6),
        (1_500, 130, 3),
        (900, 400, 30),
        (900, 400, 1e5),
    ],
)
def test_many_columns_keep_the_accuracy_promise(n, d, condition):
    rng = np.random.default_rng(d)
    X = (conditioned(rng, n, d, condition) + 50 * rng.standard_normal(d)) * 10 ** rng.uniform(
        -9, 9, d
    )
    norms = np.linalg.norm(X - X.mean(axis=0), axis=0)
    y = X @ (rng.standard_normal(d) / X.std(axis=0)) + rng.standard_normal(n)
    coef = least_squares(X, y).coef
    size = np.linalg.norm(norms * coef) + np.linalg.norm(y - y.mean())
    assert np.linalg.norm(norms * exact.newton_step(X, y, coef)) <= 1e-13 * size


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", ["none", "some zero"])
@examples(10)
@given(seeds, st.one_of(st.integers(1, 70), st.integers(120, 140)), st.sampled_from([1, 1, 3, 20]))
@example(0, 3, 1)
@example(0, 47, 1)
def test_any_number_of_columns_and_targets_agrees_with_lstsq(layout, dtype, kind, seed, d, k):
    rng = np.random.default_rng(seed)
    n = rng.integers(2000, 5000)
    X = (rng.standard_normal((n, d)) + rng.standard_normal(d)).astype(dtype)
    Y = X @ rng.standard_normal((d, k)) + rng.standard_normal((n, k))
    w = make_weights(rng, n, kind)
    roots = np.ones((n, 1)) if w is None else np.sqrt(w / w.max())[:, None]
    design = np.column_stack([X, np.ones(n)]) * roots
    coef, rss = np.linalg.lstsq(design, Y * roots, rcond=None)[:2]
    variance = rss / (np.count_nonzero(roots) - d - 1)
    stderr = np.sqrt(np.outer(variance, np.linalg.inv(design.T @ design).diagonal()))

    X[roots[:, 0] == 0] = np.nan
    fit = least_squares(layout(X), layout(Y), sample_weight=w, threads=3)
    np.testing.assert_allclose(np.column_stack([fit.coef, fit.intercept]), coef.T, atol=1e-11)
    np.testing.assert_allclose(np.column_stack([fit.stderr, fit.intercept_stderr]), stderr, 1e-9)


@pytest.mark.parametrize("d", [3, 8, 45])
@pytest.mark.parametrize("mixing", [1, 3])
def test_rounding_errors_that_all_lean_one_way_keep_the_accuracy_promise(d, mixing):
    """Columns of two values add the same product again and again."""
    rng = np.random.default_rng(d)
    flags = rng.random((40_000, d)) < 0.5
    flags = np.where(rng.random(flags.shape) < 1 / mixing, flags, flags[:, :1])
    X = np.where(flags, *rng.standard_normal((2, d)))
    y = X @ (rng.standard_normal(d) / X.std(axis=0)) + rng.choice([-0.3, 0.3], len(X))
    coef = least_squares(X, y).coef
    size = np.linalg.norm(X.std(axis=0) * coef) + y.std()
    assert np.linalg.norm(X.std(axis=0) * exact.newton_step(X, y, coef)) <= 1e-13 * size


@pytest.mark.parametrize("name", [name for name in LSQ if name != "rounded_duplicate"])
@pytest.mark.parametrize("copies", [1, 150], ids=["small", "repeated"])
def test_hard_inputs_get_the_exact_answer(name, copies):
    X, y, w = LSQ[name]()
    if copies > 1 and len(y) > 1000:
        pytest.skip("already large")
    solution = exact.least_squares(X, y, w)
    X, y, w = (None if a is None else np.concatenate([a] * copies) for a in (X, y, w))
    if solution.rank < X.shape[1]:
        with pytest.warns(RankWarning):
            fit = least_squares(X, y, sample_weight=w)
    else:
        fit = least_squares(X, y, sample_weight=w)
    assert fit.rank == solution.rank
    assert solution.miss(fit.coef) <= 1e-13
    assert_intercept(fit, solution)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("copies", [1, 150])
def test_columns_that_differ_only_by_rounding_are_dependent(dtype, copies):
    X, y, _ = LSQ["rounded_duplicate"]()
    X = np.column_stack([X, baseline()[0][:, 0] * 1e-9]).astype(dtype)
    solution = exact.least_squares(X[:, ::2], y)
    with pytest.warns(RankWarning, match="rank 2, not 3: columns 0 and 1 are"):
        fit = least_squares(np.tile(X, (copies, 1)), np.tile(y, copies))
    expected = X[:, ::2] @ solution.coef.astype(float) + float(solution.intercept)
    np.testing.assert_allclose(fit.predict(X), expected, rtol=50 * np.finfo(dtype).eps)
    assert fit.coef[1] / fit.coef[0] == pytest.approx(1.8, rel=1e-6)


@pytest.mark.parametrize("n", [40, 40_000])
def test_whole_numbers_are_never_taken_for_rounding_error(n):
    k = np.arange(n) % 3
    for x in (np.float32(2**24 - 3) + k.astype(np.float32), 2.0**53 - 3 + k):
        assert least_squares(x, 2.0 * k).coef == pytest.approx([2], rel=1e-14)
    with pytest.warns(RankWarning, match="column 0 is constant"):
        assert least_squares(np.where(k, 0.3, 0.1 + 0.2), k).coef == 0


@given(
    seeds,
    st.sampled_from([3, 9, 40, 3000]),
    st.integers(1, 4),
    st.integers(1, 3),
    st.sampled_from([0, 20, 200]),
    st.booleans(),
    st.sampled_from([0, 0, 1.0]),
)
@example(8460, 40, 1, 3, 200, True, 1.0)
@example(41228, 9, 1, 1, 200, False, 1.0)
def test_exact_dependencies_give_the_solution_of_least_norm(
    seed, n, free, tied, spread, intercept, alpha
):
    rng = np.random.default_rng(seed)
    base = rng.integers(-1000, 1000, (n, free + 1))
    ties = base[:, :free] @ rng.integers(-2, 3, (free, tied)) + intercept * rng.integers(
        -9, 9, tied
    )
    X = rng.permutation(np.hstack([base, ties]), axis=1)
    X = X * 2.0 ** rng.integers(-spread, spread + 1, X.shape[1])
    y = base @ rng.standard_normal(free + 1) + 100 * rng.standard_normal(n)
    w = make_weights(rng, n, rng.choice(["none", "mild"]))
    fit = quietly(X, y, sample_weight=w, fit_intercept=intercept, alpha=alpha)
    solution = exact.least_squares(X, y, w, alpha, intercept)
    assert fit.rank == solution.rank
    assert solution.miss(fit.coef) <= 1e-13
    assert_intercept(fit, solution)


@pytest.mark.parametrize("copies", [1, 100])
def test_only_the_dependent_columns_lose_their_standard_errors(copies):
    for name, lost, keeps_intercept in [
        ("dummy_trap", [0, 1, 2, 3], False),
        ("duplicate_column", [0, 2], True),
    ]:
        X, y = (np.concatenate([a] * copies) for a in LSQ[name]()[:2])
        fit, reduced = quietly(X, y), least_squares(X[:, 1:], y)
        kept = np.setdiff1d(range(X.shape[1]), lost)
        assert list(fit.dependent_columns) == lost
        assert np.isnan(fit.stderr[lost]).all()
        np.testing.assert_allclose(fit.stderr[kept], reduced.stderr[kept - 1], rtol=1e-12)
        expected = reduced.intercept_stderr if keeps_intercept else np.nan
        np.testing.assert_allclose(fit.intercept_stderr, expected, rtol=1e-12)


@given(
    seeds,
    st.integers(1, 7),
    st.sampled_from([130, 700]),
    st.sampled_from(["plain", "offset", "huge", "vast", "repeat"]),
    st.sampled_from([0, 0, 1e-6, 50.0]),
    layouts,
)
def test_wide_data_keeps_the_accuracy_promise(seed, n, d, kind, alpha, layout):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((n, 130 if kind == "vast" else d)), rng.standard_normal(n) + 1e6
    X[:, 3] *= {"huge": 1e9, "vast": 1e18}.get(kind, 1)
    X += 1e9 * (kind == "offset")
    if kind == "repeat":
        X[0] = X[-1]
    w = make_weights(rng, n, rng.choice(["none", "mild", "some zero"]))
    w = w if w is None else w / w.max()
    fit = quietly(layout(X), y, sample_weight=w, alpha=alpha)
    expected = exact.wide_least_squares(X, y, w, alpha)
    used = slice(None) if w is None else w > 0
    norms = X[used].std(axis=0)
    size = np.linalg.norm(norms * expected) + y[used].std()
    assert np.linalg.norm(norms * (fit.coef - expected)) <= 1e-13 * size
    assert fit.rank == len(np.unique(X[used], axis=0)) - 1
    residuals = (y - fit.predict(X))[used]
    weights = None if w is None else w[used]
    assert np.average(residuals, weights=weights) == pytest.approx(0, abs=1e-4)
    assert fit.in_sample_error == pytest.approx(np.average(residuals**2, weights=weights), abs=1e-4)


def test_wide_data_without_an_intercept_matches_the_pseudoinverse():
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((400, 3000)), rng.standard_normal((400, 2))
    with pytest.warns(RankWarning, match="too few rows"):
        fit = least_squares(X, Y, fit_intercept=False)
    np.testing.assert_allclose(fit.coef, (np.linalg.pinv(X) @ Y).T, atol=1e-14)


def test_very_wide_data_in_hopeless_units_names_the_column_to_rescale():
    X = np.random.default_rng(0).standard_normal((5, 50_000))
    X[:, 7] *= 1e20
    with pytest.raises(ValueError, match="rescale column 7 "):
        least_squares(X, np.arange(5.0))


@given(regressions(conditions=(1, 300, 1e8), rows=(61, 2600)), st.integers(1, 5))
def test_several_targets_are_each_their_own_fit(problem, k):
    X, y, _, _ = problem
    Y = np.column_stack([np.roll(y, t) * 1e9**t for t in range(k)])
    solution = full_rank_solution(problem._replace(y=Y[:, -1]))
    fit = least_squares(X, Y, **problem.options())
    assert fit.coef.shape == fit.stderr.shape == (k, X.shape[1])
    assert fit.intercept.shape == (k,)
    assert solution.miss(fit.coef[-1]) <= 1e-13


@pytest.mark.parametrize("rare", [1e-300, 1e-100, 1.0, 1e200])
def test_a_column_that_is_zero_in_all_but_one_row_is_kept(rare):
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((30_000, 2)), rng.standard_normal(30_000)
    X[:, 1] = 0
    X[777, 1] = rare
    assert exact.least_squares(X, y).miss(least_squares(X, y).coef) <= 1e-13


def test_a_perfect_fit_has_no_error():
    X = np.random.default_rng(2).integers(-99, 99, (20_000, 3))
    fit = least_squares(X, X @ [1, 2, 3] + 4)
    assert (list(fit.coef), fit.intercept, fit.in_sample_error, fit.r2) == ([1, 2, 3], 4, 0, 1)


def test_with_ridge_a_weight_counts_as_that_many_rows():
    X, y, _ = baseline()
    w = np.arange(200) % 4
    repeated = least_squares(X.repeat(w, axis=0), y.repeat(w), alpha=30)
    np.testing.assert_allclose(
        least_squares(X, y, sample_weight=w, alpha=30).coef, repeated.coef, 1e-15
    )


def test_a_coefficient_beyond_float64_is_an_error():
    X, y, _ = baseline()
    with pytest.raises(ValueError, match="coefficient of column 0 is too large"):
        least_squares(X * 1e-300, y * 1e300)


def test_error_and_score_match_exact_arithmetic():
    X, y, _ = baseline()
    fit = least_squares(X[:100], y[:100])
    residuals = [Fraction(r) for r in y[100:] - (X[100:] @ fit.coef + fit.intercept)]
    mse = float(sum(r * r for r in residuals) / 100)
    assert fit.error(X[100:], y[100:]) == pytest.approx(mse, rel=1e-13)
    assert fit.score(X[100:], y[100:]) == pytest.approx(1 - mse / y[100:].var(), rel=1e-13)
    for scale in (1e-200, 1e200):
        assert least_squares(X, y * scale).score(X, y * scale) == pytest.approx(
            least_squares(X, y).r2, rel=1e-13
        )


@given(
    seeds, st.sampled_from([0, 1, 7, 70, 9000]), st.integers(1, 11), layouts, st.sampled_from("df")
)
def test_predict_gives_the_bits_of_a_plain_loop(seed, n, d, layout, dtype):
    rng = np.random.default_rng(seed)
    fit = least_squares(rng.standard_normal((30, d)), rng.standard_normal((30, 2)))
    X = rng.standard_normal((n, d)).astype(dtype)
    expected = sum(X[:, [j]].astype(float) * fit.coef[:, j] for j in range(d)) + fit.intercept
    np.testing.assert_array_equal(fit.predict(layout(X)), expected)


@pytest.mark.parametrize("alpha", [1e-4, 0.01, 1])
def test_ridge_on_columns_that_differ_by_rounding_minimises_its_objective(alpha):
    rng = np.random.default_rng(0)
    z, flag = rng.standard_normal(100), rng.random(100) < 0.5
    X = np.column_stack([1e6 * z, 1.8e6 * z + 32, 1e6 * flag, 1e6 * ~flag]).astype(np.float32)
    y = z + flag + rng.standard_normal(100)
    fit = least_squares(X, y, alpha=alpha)
    np.testing.assert_allclose(fit.coef, exact.least_squares(X, y, None, alpha).coef.astype(float))
    assert fit.in_sample_error == pytest.approx(fit.error(X, y), 1e-8)


@pytest.mark.parametrize("copies", [1, 2000])
@pytest.mark.parametrize("gap", [1e9, 1e12, 1e13])
def test_a_tiny_part_of_an_exact_dependency_is_kept(gap, copies):
    a, b = np.array([[1, 2, 2, 0, 2, 1, 1, 2.0], [1, 0, 2, 2, 1, 2, 3, 1]])
    X, y = np.column_stack([a, b, gap * a + b, 1e4 * a]), np.array([8, 8, 3, 5, 8, 5, 2, 0.0])
    fit = quietly(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert exact.least_squares(X, y).miss(fit.coef) <= 1e-13


def test_wide_data_of_low_rank_keeps_the_standard_errors_that_have_a_meaning():
    rng = np.random.default_rng(0)
    base, y = rng.integers(-99, 99, (60, 3)), rng.standard_normal(60)
    fit = quietly(np.hstack([base, base[:, 1:] @ rng.integers(1, 9, (2, 200))]), y)
    assert fit.stderr[0] == pytest.approx(exact.least_squares(base * 1.0, y).stderr()[0], 1e-8)


@pytest.mark.parametrize("covariance", ["classical", "hc3"])
def test_targets_may_far_outnumber_the_rows(covariance):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((50, 3)), rng.standard_normal((50, 30_001))
    fit = least_squares(X, Y, covariance=covariance)
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(50)]), Y, rcond=None)[0]
    np.testing.assert_allclose(np.column_stack([fit.coef, fit.intercept]), expected.T, atol=1e-13)
    last = least_squares(X, Y[:, -1], covariance=covariance)
    np.testing.assert_allclose(fit.predict_interval(X)[:, -1], last.predict_interval(X))
    Y[7, 200] = np.nan
    with pytest.raises(ValueError, match="y has NaN at row 7, column 200"):
        least_squares(X, Y)


@given(seeds, st.integers(2, 4), st.integers(5, 8), st.booleans())
@example(7, 2, 7, False)
@example(84, 2, 5, False)
def test_few_rows_of_whole_numbers_far_from_zero_give_the_least_norm(seed, n, d, intercept):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-3, 4, (n, d)) + rng.choice([0, 1e3, 1e9], d)) * 2.0 ** rng.integers(0, 20, d)
    y = rng.standard_normal(n)
    solution = exact.least_squares(X, y, None, 0, intercept)
    fit = quietly(X, y, fit_intercept=intercept)
    assert fit.rank == solution.rank
    assert solution.miss(fit.coef) <= 1e-13
