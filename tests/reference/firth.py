"""Firth's logistic regression, by the textbook's modified scores. X has any column of ones."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit


def information(X, coef):
    predictor = X @ coef
    curvature = expit(predictor) * expit(-predictor)
    return X.T @ (curvature[:, None] * X), curvature


def penalised_likelihood(X, y, coef):
    loss = np.logaddexp(0, (1 - 2 * y) * (X @ coef)).sum()
    return np.linalg.slogdet(information(X, coef)[0])[1] / 2 - loss


def maximise(X, y, start=None, held=None):
    """The coefficient at the place `held` keeps its start."""
    coef = np.zeros(X.shape[1]) if start is None else start.copy()
    free = [j for j in range(len(coef)) if j != held]
    for _ in range(20_000):
        matrix, curvature = information(X, coef)
        leverage = curvature * np.einsum("ij,ji->i", X, np.linalg.solve(matrix, X.T))
        p = expit(X @ coef)
        score = X.T @ (y - p + leverage * (0.5 - p))
        augmented = X.T @ ((curvature * (1 + leverage))[:, None] * X)
        step = np.linalg.solve(augmented[np.ix_(free, free)], score[free])
        size = np.abs(step).max(initial=0)
        coef[free] += step / max(1, size)
        if size < (1e-13 if held is None else 1e-8):
            return coef
    raise AssertionError("the reference did not converge")


def signed_root(X, y, best, place, value):
    start = best.copy()
    start[place] = value
    held = maximise(X, y, start, place)
    fall = penalised_likelihood(X, y, best) - penalised_likelihood(X, y, held)
    return np.sign(value - best[place]) * np.sqrt(2 * max(fall, 0))


def limit(X, y, best, place, root):
    """The value of a coefficient at which its signed root is `root`."""

    def miss(value):
        return signed_root(X, y, best, place, value) - root

    near, step = best[place], np.sign(root) / 2
    while miss(near + step) * root < 0:
        near += step
    return brentq(miss, near, near + step, xtol=1e-9)
