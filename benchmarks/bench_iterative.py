"""Gradient descent, PLA and pocket."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import linregc
import linregc.sklearn
import numpy as np
from harness import Case, Row, race
from sklearn.linear_model import Perceptron

TITLE = "Gradient descent, PLA and pocket"
TEXTBOOK = {"standardize": False, "init": "zeros", "order": "cyclic"}


def weights(fit: linregc.Fit) -> np.ndarray:
    return np.append(fit.coef, fit.intercept)


def descent(
    X: np.ndarray, y: np.ndarray, rate: float, epochs: int, threshold: float, case: str
) -> Row:
    def loop() -> np.ndarray:
        coef, intercept, n = np.zeros(X.shape[1]), 0.0, len(y)
        for _ in range(epochs):
            r = X @ coef + intercept - y
            if r @ r / n < threshold:
                break
            coef -= rate / n * (r @ X)
            intercept -= rate / n * r.sum()
        return np.append(coef, intercept)

    def on_products() -> np.ndarray:
        n, sums = len(y), np.ones(len(y)) @ X
        A = np.block([[X.T @ X, sums[:, None]], [sums, n]]) / n
        b, mean_square, w = np.append(y @ X, y.sum()) / n, y @ y / n, np.zeros(len(A))
        for _ in range(epochs):
            gradient = A @ w - b
            if threshold and w @ (gradient - b) + mean_square < threshold:
                break
            w -= rate * gradient
        return w

    def ours() -> np.ndarray:
        return weights(
            linregc.gradient_descent(
                X, y, learning_rate=rate, max_epochs=epochs, tol=0, loss_threshold=threshold
            )
        )

    peers = {"NumPy loop": loop, "NumPy on XᵀX": on_products}
    return race(case, ours, peers, partial(np.allclose, rtol=1e-9), 2)


def labelled(n: int, d: int, flipped: float) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X, np.where((X @ rng.standard_normal(d) > 0.5) ^ (rng.random(n) < flipped), 1, -1)


def pla(n: int, d: int, flipped: float, target: float, case: str) -> Row:
    X, y = labelled(n, d, flipped)

    def scikit_learn() -> np.ndarray:
        model = Perceptron(shuffle=False, tol=None, max_iter=20).fit(X, y)
        return np.append(model.coef_, model.intercept_)

    def mlpack() -> object:
        from mlpack import perceptron

        return perceptron(training=X, labels=y > 0, max_iterations=20)["output_model"]

    def agree(ours: np.ndarray, theirs: object) -> bool:
        if isinstance(theirs, np.ndarray):
            return np.array_equal(ours, theirs)
        from mlpack import perceptron  # it keeps a vector for each class, so compare predictions

        predicted = perceptron(input_model=theirs, test=X)["predictions"]
        return np.mean((X @ ours[:-1] + ours[-1] > 0) == predicted) > 0.99

    peers = {"scikit-learn": scikit_learn} | (
        {"mlpack": mlpack} if importlib.util.find_spec("mlpack") else {}
    )
    return race(
        case,
        lambda: weights(linregc.perceptron(X, y, max_epochs=20, max_updates=10**9, **TEXTBOOK)),
        peers,
        agree,
        target,
    )


def pla_history(case: str) -> Row:
    X, y = labelled(2_000, 100, 0.1)
    return race(
        case,
        lambda: weights(linregc.perceptron(X, y, history=True)),
        {"ours without a history": lambda: weights(linregc.perceptron(X, y))},
        np.array_equal,
        0.067,  # at most 15 times as long
    )


def pocket(n: int, d: int, case: str) -> Row:
    X, y = labelled(n, d, 0.1)
    positive = y > 0

    def loop() -> np.ndarray:
        w, row, best, fewest = np.zeros(d + 1), 0, None, n + 1
        for _ in range(1001):
            scores = X @ w[:-1]
            errors = np.count_nonzero((scores > -w[-1]) != positive)
            if errors < fewest:
                best, fewest = w, errors
            while y[row] * (scores[row] + w[-1]) > 0:
                row = (row + 1) % n
            w, row = w + y[row] * np.append(X[row], 1), (row + 1) % n
        return best

    return race(
        case,
        lambda: weights(linregc.pocket(X, y, **TEXTBOOK)),
        {"NumPy loop": loop},
        np.array_equal,
        20,
    )


def default_pocket(case: str) -> Row:
    X, y = labelled(1_000_000, 20, 0.1)
    textbook = {"our textbook pocket": lambda: linregc.pocket(X, y, **TEXTBOOK).in_sample_error}
    return race(
        case, lambda: linregc.pocket(X, y).in_sample_error, textbook, lambda a, b: a <= b, 0.5
    )


def ten_classes(case: str) -> Row:
    """Pixels from 0 to 1, most of them 0, in classes that overlap."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=70_000)
    X = rng.standard_normal((len(y), 784))
    X += 0.14 * rng.standard_normal((10, 784))[y] - 0.6
    X, held = np.split(X.clip(0, 1), [60_000])
    y, answers = np.split(y, [60_000])
    accuracy = {}

    def agree(*models: Any) -> bool:
        accuracy.update(
            zip(("ours", "theirs"), (m.score(held, answers) for m in models), strict=True)
        )
        return accuracy["ours"] >= accuracy["theirs"]

    peers = {
        "scikit-learn": lambda: Perceptron().fit(X, y),
        "scikit-learn with n_jobs": lambda: Perceptron(n_jobs=-1).fit(X, y),
    }
    row = race(case, lambda: linregc.sklearn.Perceptron().fit(X, y), peers, agree, 3)
    return replace(row, note="held-out accuracy {ours:.3f} against {theirs:.3f}".format(**accuracy))


def cases() -> Iterator[Case]:
    warnings.simplefilter("ignore", linregc.ConvergenceWarning)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 20))
    y = X @ rng.standard_normal(20) + 3 + rng.standard_normal(len(X))
    yield "gradient descent, 200,000 × 20, 1,000 epochs", partial(descent, X, y, 0.01, 1000, 0)
    celsius = np.arange(100.0)
    yield (
        "gradient descent, Celsius to Fahrenheit",
        partial(descent, celsius[:, None], 1.8 * celsius + 32, 0.0003, 100_000, 0.1),
    )
    for n, d in [(20_000, 20), (1_000_000, 20), (50_000, 256)]:
        yield f"PLA, 20 epochs, {n:,} × {d}, separable", partial(pla, n, d, 0, 5)
    for n, d in [(20_000, 20), (1_000_000, 20), (50_000, 256)]:
        yield f"PLA, 20 epochs, {n:,} × {d}, 10% flipped", partial(pla, n, d, 0.1, 2.7)
    yield "the Perceptron estimator, 60,000 × 784, ten classes", ten_classes
    yield "PLA with a history, 1,000,000 updates, 2,000 × 100", pla_history
    for n, d in [(100_000, 20), (1_000_000, 20), (20_000, 256)]:
        yield f"pocket, 1,000 updates, {n:,} × {d}, 10% flipped", partial(pocket, n, d)
    yield "pocket with its defaults, 1,000,000 × 20", default_pocket
