import os
import pickle
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import public_data
import pytest
from hard_inputs import LSQ, baseline
from hypothesis import given
from hypothesis import strategies as st
from linregc import Accumulator, AccuracyWarning, least_squares, ridge_cv
from problems import full_rank_solution, regressions, seeds
from processes import python
from reference import exact
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, LeaveOneGroupOut

pytestmark = pytest.mark.every_isa


def in_pieces(X, y, w, rng, pieces):
    """Cut anywhere, empty pieces included, and merge in any order."""
    cuts = np.sort(rng.integers(0, len(y) + 1, pieces - 1))
    parts = [
        Accumulator().update(X[r], y[r], None if w is None else w[r])
        for r in np.split(np.arange(len(y)), cuts)
    ]
    while len(parts) > 1:
        parts.append(parts.pop(rng.integers(len(parts))) + parts.pop(rng.integers(len(parts))))
    return parts[0]


@given(
    regressions(conditions=(1, 300, 1e6, 1e8)),
    seeds,
    st.integers(1, 30),
    st.sampled_from([0, 0, 1.0]),
)
def test_any_split_and_order_keeps_the_one_pass_promise(problem, seed, pieces, alpha):
    solution = full_rank_solution(problem, alpha)
    fit = in_pieces(*problem[:3], np.random.default_rng(seed), pieces).solve(
        alpha, problem.fit_intercept
    )
    assert solution.miss(fit.coef) <= max(1e-13, 1e-26 * fit.condition**2)
    assert (fit.rank, fit.n_samples) == (solution.rank, solution.rows)
    if alpha == 0 and fit.condition < 1e8 and solution.rss > solution.tss / 10**12:
        np.testing.assert_allclose(fit.stderr, solution.stderr()[:-1], rtol=1e-8)


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")
@pytest.mark.parametrize("name", LSQ)
@pytest.mark.parametrize("pieces", [1, 5, 400])
def test_hard_inputs_get_the_fit_of_least_squares(name, pieces):
    X, y, w = LSQ[name]()
    fit, whole = (
        in_pieces(X, y, w, np.random.default_rng(0), pieces).solve(),
        least_squares(X, y, sample_weight=w),
    )
    assert (fit.rank, fit.dependent_columns) == (whole.rank, whole.dependent_columns)
    np.testing.assert_allclose(
        [*fit.coef, fit.intercept], [*whole.coef, whole.intercept], rtol=1e-12
    )


@pytest.mark.parametrize("name", public_data.NIST)
def test_nist_one_row_at_a_time_is_within_a_digit(name):
    problem = public_data.nist(name)
    accumulator = Accumulator()
    for i in range(len(problem.y)):
        accumulator.update(problem.X[i : i + 1], problem.y[i : i + 1])
    fit = accumulator.solve(fit_intercept=problem.fit_intercept)
    whole = least_squares(problem.X, problem.y, fit_intercept=problem.fit_intercept)
    assert (
        problem.coef_digits(fit.intercept, fit.coef)
        >= problem.coef_digits(whole.intercept, whole.coef) - 1
    )
    assert (
        problem.stderr_digits(fit.intercept_stderr, fit.stderr)
        >= problem.stderr_digits(whole.intercept_stderr, whole.stderr) - 1
    )


def test_chunks_may_differ_in_type_offset_and_scale():
    X, y, _ = baseline()
    chunks = [
        X[:50].astype("f4"),
        X[50:100] * 1e-200,
        np.floor(X[100:150] * 9).astype(int),
        X[150:] * 1e3 + 1e4,
        np.zeros((5, 2)),
    ]
    accumulator, y = Accumulator(), np.append(y, np.zeros(5))
    for i, chunk in enumerate(chunks):
        accumulator.update(chunk, y[50 * i : 50 * i + 50])
    assert exact.least_squares(np.vstack(chunks), y).miss(accumulator.solve().coef) <= 1e-13


def test_it_warns_when_it_cannot_vouch_for_six_digits():
    a, b = np.random.default_rng(0).standard_normal((2, 500))
    accumulator = Accumulator().update(np.column_stack([a, a + 3e-12 * b]) + 3, b)
    with pytest.warns(AccuracyWarning, match="6 digits"):
        accumulator.solve()


def test_a_refused_or_interrupted_chunk_changes_nothing():
    def interrupt(done, total):
        raise KeyboardInterrupt

    X, y, _ = baseline()
    frame = pd.DataFrame(X, columns=["a", "b"])
    accumulator = Accumulator().update(frame, y)
    before = pickle.dumps(accumulator)
    attempts = [
        (lambda: accumulator.update(frame.shift(), y), 'NaN at row 0, column "a"'),
        (lambda: accumulator.update(frame.assign(c=1), y), "has the columns"),
        (lambda: accumulator.update(X[:0, :1], y[:0]), "has 1 columns"),
        (lambda: accumulator.update(X, X), "2 targets"),
        (
            lambda: accumulator.merge(Accumulator().update(frame.rename(columns=str.upper), y)),
            "has the columns",
        ),
        (lambda: accumulator.merge(Accumulator().update(X[:, 0], y)), "has 1 column and"),
        (lambda: accumulator.update(X, y, progress=interrupt), None),
    ]
    for attempt, message in attempts:
        with pytest.raises(ValueError if message else KeyboardInterrupt, match=message):
            attempt()
    assert (accumulator + accumulator).n_samples == 400
    assert pickle.dumps(accumulator) == before
    assert pickle.loads(before).solve().feature_names == ("a", "b")


def test_threads_may_share_one():
    accumulator = Accumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: accumulator.update(*baseline()), range(200)))
    assert accumulator.n_samples == 200 * 200


@given(
    seeds,
    st.sampled_from([23, 3001]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.sampled_from([(), (2,)]),
)
def test_ridge_cv_gives_the_errors_of_refitting(seed, n, labelled, weighted, intercept, targets):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4)) * [1, 10, 0.1, 1] + 3
    y = X @ rng.standard_normal((4, *targets)) + 3 * rng.standard_normal((n, *targets))
    w = rng.random(n) if weighted else np.ones(n)
    labels, alphas = rng.choice(list("cab"), n), [100, 0, 0.3, 9]
    fit = ridge_cv(
        X,
        y,
        alphas,
        folds=labels if labelled else KFold(5),
        sample_weight=w if weighted else None,
        fit_intercept=intercept,
    )
    splits = list(LeaveOneGroupOut().split(X, groups=labels) if labelled else KFold(5).split(X))
    expected = np.zeros(4)
    for a, alpha in enumerate(alphas):
        for train, test in splits:
            model = Ridge(alpha, fit_intercept=intercept, solver="svd").fit(
                X[train], y[train], w[train]
            )
            expected[a] += np.mean(w[test] @ (y[test] - model.predict(X[test])) ** 2) / w.sum()
    np.testing.assert_allclose(fit.cv_error, expected, rtol=1e-9)
    assert fit.alpha == alphas[expected.argmin()]
    best = least_squares(X, y, alpha=fit.alpha, sample_weight=w, fit_intercept=intercept)
    np.testing.assert_allclose(fit.coef, best.coef, rtol=1e-11)


def test_ridge_cv_chooses_scikit_learns_alpha_in_any_units():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 30))
    y, alphas = X[:, 0] + rng.standard_normal(200), np.geomspace(0.1, 1e4, 20)
    expected = RidgeCV(alphas, cv=5, scoring="neg_mean_squared_error").fit(X, y).alpha_
    assert ridge_cv(X, y, alphas, folds=KFold(5)).alpha == expected
    assert ridge_cv(X + 1e9, y * 1e200, alphas, folds=KFold(5)).alpha == expected


@pytest.mark.parametrize(
    ("alphas", "folds", "message"),
    [
        ([], 5, "alphas is empty"),
        ([-1], 5, "alphas must"),
        ([1], 1, "folds must"),
        ([1], 201, "folds must"),
        ([1], [0, 1], "label for each row"),
        ([1], [0] * 200, "number of folds"),
    ],
)
def test_bad_ridge_cv_options_are_named(alphas, folds, message):
    with pytest.raises(ValueError, match=message):
        ridge_cv(*baseline()[:2], alphas, folds=folds)


def test_columns_and_targets_are_matched_by_name():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 3)) * [1, 1e3, 1e-3] + [5, 0, 1], columns=list("abc"))
    Y = pd.DataFrame(
        X.values @ rng.normal(size=(3, 3)) + rng.normal(size=(40, 3)), columns=list("uvw")
    )
    expected = [exact.least_squares(X.values, Y[name].values) for name in "uvw"]
    for columns, targets in [("bca", "uvw"), ("abc", "wuv"), ("cab", "vwu")]:
        first, rest = (
            Accumulator().update(X[:9], Y[:9]),
            (X[9:][list(columns)], Y[9:][list(targets)]),
        )
        for accumulator in (first + Accumulator().update(*rest), first.update(*rest)):
            fit = accumulator.solve()
            assert (fit.feature_names, fit.target_names) == (tuple("abc"), tuple("uvw"))
            assert all(e.miss(coef) <= 1e-13 for e, coef in zip(expected, fit.coef, strict=True))
    with pytest.raises(ValueError, match="the chunk has the targets"):
        first.update(X, Y.rename(columns=str.upper))


def test_a_lone_target_may_change_its_name():
    accumulator = Accumulator().update([0], pd.Series([1], name="old"))
    accumulator.update([1], pd.Series([3], name="new"))
    assert (accumulator.target_names, accumulator.solve().coef[0]) == (("old",), 2)


def test_nanosecond_times_are_exact_in_chunks_of_any_size():
    def in_chunks(t, size):
        accumulator = Accumulator()
        for i in range(0, len(t), size):
            accumulator.update(t[i : i + size], 1e-6 * (t[i : i + size] - t[0]))
        return accumulator

    t = 1_700_000_000 * 10**9 + np.cumsum(np.random.default_rng(0).integers(10**5, 10**6, 2000))
    assert in_chunks(t, 100).solve().coef[0] == pytest.approx(1e-6)
    for size in (1, 3):
        fit = in_chunks(2**60 + 300 * np.arange(9), size).solve()
        assert fit.coef[0] == pytest.approx(1e-6, rel=1e-13)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_an_update_can_update():
    code = """
        import os, signal, threading, time, linregc, numpy as np
        X = np.random.default_rng(0).normal(size=(4, 300))
        accumulator, stop = linregc.Accumulator(), threading.Event()
        def feed():
            while not stop.is_set():
                accumulator.update(X, X[:, 0])
        threading.Thread(target=feed).start()
        hung = 0
        for _ in range(30):
            time.sleep(0.003)
            if not (pid := os.fork()):
                signal.alarm(3)
                accumulator.update(X, X[:, 0])
                os._exit(0)
            hung += os.waitpid(pid, 0)[1] != 0
        stop.set()
        print(hung)
    """
    assert python("-c", textwrap.dedent(code)).stdout == "0\n"
