"""The elastic net by plain coordinate descent, and its exact optimality conditions."""

from fractions import Fraction

import numpy as np


def coordinate_descent(X, y, w, alpha, l1_ratio, sweeps=2000):
    """On standardised columns, with an intercept. Returns coef and the intercept."""
    w = w / w.sum()
    means, level = w @ X, w @ y
    deviations = np.sqrt(w @ (X - means) ** 2)
    Z, residual, b = (X - means) / deviations, y - level, np.zeros(X.shape[1])
    ridge = alpha * (1 - l1_ratio) / np.sqrt(w @ residual**2)
    for _ in range(sweeps):
        for j in range(len(b)):
            pull = w @ (Z[:, j] * residual) + b[j]
            new = np.sign(pull) * max(abs(pull) - alpha * l1_ratio, 0) / (1 + ridge)
            residual -= Z[:, j] * (new - b[j])
            b[j] = new
    return b / deviations, level - means @ (b / deviations)


def violations(X, y, w, coef, alpha, l1_ratio, standardize, positive, fit_intercept):
    """By how much each column misses its condition, and by how much rounding `coef` could make it.

    Both are in the units of alpha. The intercept is taken at its best.
    """
    exact = np.vectorize(Fraction, otypes=[object])
    X, y, w = exact(X), exact(y), exact(w)
    w = w / w.sum()
    factor = np.sqrt((w @ (X - w @ X) ** 2).astype(float)) if standardize else np.ones(len(coef))
    ridge = alpha * (1 - l1_ratio)
    if standardize:
        ridge /= float(w @ (y - w @ y) ** 2) ** 0.5 or abs(float(w @ y)) or 1
    if fit_intercept:
        X, y = X - w @ X, y - w @ y
    gradient = ((w * (y - X @ exact(coef))) @ X).astype(float)
    gradient -= ridge * factor**2 * coef
    l1 = alpha * l1_ratio * factor
    beyond = np.maximum((gradient if positive else np.abs(gradient)) - l1, 0)
    missed = np.where(coef == 0, beyond, np.abs(gradient - l1 * np.sign(coef)))
    norms = np.sqrt((w @ X**2).astype(float))
    terms = norms * (norms @ np.abs(coef) + float(w @ y**2) ** 0.5) + ridge * factor**2 * np.abs(
        coef
    )
    scale = np.where(factor > 0, factor, 1)
    return missed / scale, 4 * np.finfo(float).eps * terms / scale
