"""Gradient descent, PLA and pocket as plain loops. Each returns its whole path."""

import numpy as np


def gradient_descent(X, y, rate, epochs, start=None, w=None, alpha=0.0, fit_intercept=True):
    """Rows of [coef, intercept], and the loss at each."""
    w = np.ones(len(y)) if w is None else w
    coef, intercept = (np.zeros(X.shape[1]), 0.0) if start is None else start
    path, losses = [], []
    for _ in range(epochs + 1):
        r = X @ coef + intercept - y
        path.append([*coef, intercept])
        losses.append(w @ r**2 / w.sum())
        coef = coef - rate * ((w * r) @ X + alpha * coef) / w.sum()
        intercept -= rate * (w @ r) / w.sum() * fit_intercept
    return np.array(path), np.array(losses)


def in_order(terms):
    """The sum down the first axis, from first to last."""
    return np.cumsum(terms, axis=0)[-1]


def scores(X, weights):
    return in_order((X * weights[:-1]).T) + weights[-1]


def splitmix64(seed):
    while True:
        seed = (seed + 0x9E3779B97F4A7C15) % 2**64
        z = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield ((z ^ z >> 31) >> 11) / 2**53


def pla(X, y, max_updates, order, seed=0, start=None, fit_intercept=True, max_epochs=np.inf):
    """Rows of [coef, intercept], for y of -1 and +1."""
    n = len(y)
    path = [np.zeros(X.shape[1] + 1) if start is None else start]
    draws, visits = splitmix64(seed), 0
    while len(path) <= max_updates:
        mistakes = y * scores(X, path[-1]) <= 0
        while mistakes.any() and visits < max_epochs * n:
            i = visits % n if order == "cyclic" else int(next(draws) * n)
            visits += 1
            if mistakes[i]:
                path.append(path[-1] + y[i] * np.append(X[i], fit_intercept))
                break
        else:
            break
    return np.array(path)


def standardized_pla(X, y, *arguments, fit_intercept=True, **options):
    mean = in_order(X) / len(X)
    sd = np.sqrt(in_order((X - mean) ** 2) / len(X))
    constant = (X[0] == X).all(axis=0)
    sd[constant] = np.inf if fit_intercept else np.where(X[0] == 0, np.inf, abs(X[0]))[constant]
    mean = mean * fit_intercept
    path = pla((X - mean) / sd, y, *arguments, fit_intercept=fit_intercept, **options)
    coef = path[:, :-1] / sd
    return np.column_stack([coef, path[:, -1] - in_order((coef * mean).T)])


def errors(X, y, path):
    return np.array([((scores(X, weights) > 0) != (y > 0)).sum() for weights in path])


def pocket(X, y, path):
    """The step that is in the pocket at each step of a PLA path."""
    counts, best = errors(X, y, path), [0]
    for step in range(1, len(path)):
        best.append(step if counts[step] < counts[best[-1]] else best[-1])
    return best
