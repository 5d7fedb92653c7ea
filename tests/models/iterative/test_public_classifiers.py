"""Published and recomputed figures from two courses, and two real tables."""

import numpy as np
import pandas as pd
import pytest
from linregc import RankWarning, least_squares, perceptron, pocket
from public_data import path

TEXTBOOK = {"standardize": False, "init": "zeros"}


def labelled(name, label=-1):
    data = np.loadtxt(path(name))
    return np.delete(data, label, axis=1), data[:, label]


def mistakes(fit, X, y):
    return int((fit.predict(X) != y).sum())


def ones_and_fives(name):
    X, digit = labelled(name, 0)
    keep = np.isin(digit, [1, 5])
    return X[keep], digit[keep]


def test_ntu_cyclic_pla():
    fit = perceptron(*labelled("ntu/hw1_15_train.dat"), **TEXTBOOK)
    assert (fit.n_updates, fit.intercept) == (45, -3)
    np.testing.assert_allclose(fit.coef, [3.0841436, -1.583081, 2.391305, 4.5287635], rtol=1e-12)


@pytest.mark.parametrize(
    ("updates", "best", "wrong", "error"),
    [(50, 49, 50, 0.1), (100, 49, 50, 0.1), (1000, 248, 47, 0.126)],
)
def test_ntu_cyclic_pocket(updates, best, wrong, error):
    train, test = labelled("ntu/hw1_18_train.dat"), labelled("ntu/hw1_18_test.dat")
    fit = pocket(*train, max_updates=updates, order="cyclic", **TEXTBOOK)
    assert (fit.best_update, mistakes(fit, *train), fit.error(*test)) == (best, wrong, error)


@pytest.mark.parametrize(("updates", "error"), [(50, 0.133), (100, 0.115)])
def test_ntu_random_pocket(updates, error):
    train, test = labelled("ntu/hw1_18_train.dat"), labelled("ntu/hw1_18_test.dat")
    errors = [
        pocket(*train, max_updates=updates, seed=s, **TEXTBOOK).error(*test) for s in range(2000)
    ]
    assert np.mean(errors) == pytest.approx(error, abs=0.003)  # 0.0005 of rounding, and 3 sd


@pytest.mark.parametrize(("alpha", "expected"), [(0, [1, 21]), (0.1, [1, 14]), (1000, [13, 109])])
def test_lfd_weight_decay(alpha, expected):
    def transformed(name):
        X, y = labelled(name)
        a, b = X.T
        return np.column_stack([a**0, a, b, a * a, b * b, a * b, abs(a - b), abs(a + b)]), y

    sets = [transformed("lfd/in.dta"), transformed("lfd/out.dta")]
    fit = least_squares(*sets[0], alpha=alpha, fit_intercept=False)
    assert [(np.sign(fit.predict(X)) != y).sum() for X, y in sets] == expected


def test_lfd_one_against_five():
    X, y = ones_and_fives("lfd/features.train")
    assert (mistakes(pocket(X, y, max_updates=0), X, y), len(y)) == (8, 1561)
    X, y = ones_and_fives("lfd/zip.train.gz")
    assert mistakes(perceptron(X, y), X, y) == 0


def test_lfd_random_target_lines():
    rng = np.random.default_rng(0)
    results = []
    while len(results) < 2000:
        (a, b), X = rng.uniform(-1, 1, (2, 2)), rng.uniform(-1, 1, (1100, 2))
        y = (X - a) @ [b[1] - a[1], a[0] - b[0]] > 0
        if 0 < y[:100].sum() < 100:
            train, test = (X[:100], y[:100]), (X[100:], y[100:])
            pla = perceptron(*train, order="random", seed=len(results), **TEXTBOOK)
            linear = pocket(*train, max_updates=0)
            results.append(
                [pla.n_updates, pla.error(*test), linear.in_sample_error, linear.error(*test)]
            )
    assert np.median(results, axis=0)[0] == pytest.approx(60, rel=0.15)
    np.testing.assert_allclose(np.mean(results, axis=0)[1:], [0.0135, 0.039, 0.049], rtol=0.07)


def credit():
    frame = pd.read_csv(path("real/crx.data"), header=None, na_values="?").dropna()
    return pd.get_dummies(frame.iloc[:, :-1], drop_first=True), frame.iloc[:, -1]


def spam():
    frame = pd.read_csv(path("real/spambase.data"), header=None)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def test_credit_has_its_known_rank():
    X, y = credit()
    with pytest.warns(RankWarning):
        assert (X.shape, least_squares(X, y == "+").rank) == ((653, 37), 35)


@pytest.mark.parametrize(
    ("table", "linear", "plain", "refined"), [(credit, 86, 83, 70), (spam, 515, 410, 325)]
)
def test_pocket_on_real_tables(table, linear, plain, refined):
    X, y = table()
    assert mistakes(pocket(X, y, max_updates=0), X, y) == linear
    for refine, most in [(0, plain), (2000, refined)]:
        assert (
            np.median([mistakes(pocket(X, y, seed=s, refine=refine), X, y) for s in range(5)])
            <= most
        )
