"""Least squares in rational arithmetic, on the numbers as stored."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


def integers(values):
    """Values as Python integers over one common denominator."""
    ratios = [v.as_integer_ratio() for v in np.asarray(values).tolist()]
    denominator = max(q for _, q in ratios)
    return np.array([p * (denominator // q) for p, q in ratios], object), denominator


def root(x):
    """The square root of a fraction that may lie outside the range of a float."""
    half = (x.numerator.bit_length() - x.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(x / Fraction(4) ** half), half)


def eliminate(A, B):
    """A solution of the consistent system A X = B, with free unknowns 0, and the rank of A."""
    size = len(A)
    M = np.hstack([A, B])
    pivots = []
    for col in range(size):
        row = len(pivots)
        found = next((i for i in range(row, size) if M[i, col]), None)
        if found is None:
            continue
        M[[row, found]] = M[[found, row]]
        M[row] = M[row] / M[row, col]
        for i in range(size):
            if i != row and M[i, col]:
                M[i] = M[i] - M[i, col] * M[row]
        pivots.append(col)
    X = np.full(B.shape, Fraction(0))
    X[pivots] = M[: len(pivots), size:]
    return X, len(pivots)


@dataclass
class Solution:
    coef: np.ndarray
    intercept: Fraction
    rank: int
    rss: Fraction
    tss: Fraction
    gram: np.ndarray
    mean: np.ndarray
    weight: Fraction
    rows: int
    fit_intercept: bool

    @property
    def condition(self):
        """Of the centred columns at unit norm. The Frobenius norms put it a little high."""
        size = len(self.gram)
        inverse, _ = eliminate(self.gram, np.eye(size, dtype=int) * Fraction(1))
        return root(size * sum(inverse[j, j] * self.gram[j, j] for j in range(size)))

    def is_clearly_full_rank(self, epsilon):
        """Whether no rounding of the stored values, by this share, could make columns dependent."""
        stored = 1 + self.weight * self.mean**2 / self.gram.diagonal()
        return self.condition * (1e-12 + epsilon * sum(map(root, stored))) < 1

    def stderr(self):
        """Classical standard errors of the coefficients, then of the intercept."""
        size = len(self.gram)
        inverse, _ = eliminate(self.gram, np.eye(size, dtype=int) * Fraction(1))
        variance = self.rss / (self.rows - size - self.fit_intercept)
        at_origin = 1 / self.weight + self.mean @ inverse @ self.mean
        return np.array([root(variance * v) for v in [*inverse.diagonal(), at_origin]])

    def rss_of(self, coef, intercept):
        """Of any other model. For a solution without ridge."""
        error = np.array([Fraction(c) for c in np.ravel(coef).tolist()]) - self.coef
        at_mean = Fraction(intercept) - self.intercept + error @ self.mean
        return self.rss + error @ self.gram @ error + self.weight * at_mean**2

    def miss(self, coef):
        """|D (coef - exact)| over |D exact| + |y - mean|, where D holds the column norms."""
        error = np.array([Fraction(c) for c in np.ravel(coef).tolist()]) - self.coef
        squares = self.gram.diagonal()
        size = max(squares @ self.coef**2, self.tss)
        if size == 0:
            return float(any(error))
        shares = root(squares @ self.coef**2 / size) + root(self.tss / size)
        return root(squares @ error**2 / size) / shares


def least_squares(X, y, w=None, alpha=0, fit_intercept=True):
    """Of many solutions, the one of least |coef|."""
    X, y = np.asarray(X).reshape(len(y), -1), np.ravel(y)
    if w is not None:
        X, y, w = X[w > 0], y[w > 0], w[w > 0]
    n, d = X.shape
    columns, units = zip(*map(integers, [*X.T, y]), strict=True)
    columns, units = np.array(columns), np.array([Fraction(1, u) for u in units])
    weights, weight_unit = integers(np.ones(n, int) if w is None else w)
    weighted = columns * weights
    total = Fraction(weights.sum(), weight_unit)
    mean = weighted.sum(axis=1) * units / weight_unit / total * int(fit_intercept)
    S = (weighted @ columns.T) * np.outer(units, units) / weight_unit - total * np.outer(mean, mean)
    gram, right = S[:d, :d], S[:d, d:]

    coef, rank = eliminate(gram, right)
    if alpha:
        coef, _ = eliminate(gram + np.eye(d, dtype=int) * Fraction(alpha), right)
    elif rank < d:
        coef = gram @ eliminate(gram @ gram, right)[0]
    coef = coef[:, 0]
    rss = S[d, d] - 2 * coef @ right[:, 0] + coef @ gram @ coef
    intercept = mean[d] - coef @ mean[:d]
    return Solution(coef, intercept, rank, rss, S[d, d], gram, mean[:d], total, n, fit_intercept)


def wide_least_squares(X, y, w=None, alpha=0):
    """The least-norm coefficients, with an intercept, through the products of the rows."""
    w = np.ones(len(y)) if w is None else w
    X, y, w = (np.vectorize(Fraction, otypes=[object])(a[w > 0].astype(float)) for a in (X, y, w))
    X, y = X - w @ X / w.sum(), y - w @ y / w.sum()
    K = X @ X.T
    KW = K * w
    amounts, _ = eliminate(KW @ K + Fraction(alpha) * K, (KW @ y)[:, None])
    return (X.T @ amounts[:, 0]).astype(float)


def newton_step(X, y, coef):
    """exact - coef, to a few digits, for data too large to eliminate: from the exact gradient."""
    columns, units = zip(*map(integers, X.T), strict=True)
    columns, units = np.array(columns), np.array([Fraction(1, u) for u in units])
    target, target_unit = integers(y)
    factors, unit = integers(np.array([Fraction(c) for c in coef]) * units)
    residual = target * unit - factors @ columns * target_unit
    centred = residual * len(y) - residual.sum()
    gradient = (columns @ centred * units / (unit * target_unit * len(y))).astype(float)
    norms = np.linalg.norm(X - X.mean(axis=0), axis=0)
    R = np.linalg.qr((X - X.mean(axis=0)) / norms, mode="r")
    return np.linalg.solve(R, np.linalg.solve(R.T, gradient / norms)) / norms
