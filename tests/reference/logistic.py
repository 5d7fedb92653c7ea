"""Logistic regression by Newton's method, in plain NumPy, on floats or on 60-digit decimals."""

from decimal import Decimal, localcontext

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse as sp

from .exact import eliminate


def newton(X, y, w, alpha, fit_intercept, start, steps, solve=np.linalg.solve):
    """Each class but the first has a row of parameters, the intercept first, against that class."""
    A = np.column_stack([X[:, 0] * 0 + int(fit_intercept), X])
    theta, (m, p) = start, start.shape
    sharing = np.eye(m, dtype=int) * (m + 1) - 1 if m > 1 else np.array([[2]])
    penalty = np.kron(sharing, np.diag([0] + [1] * (p - 1))) * alpha / (m + 1)
    unused = np.diag(np.tile([int(not fit_intercept)] + [0] * (p - 1), m))
    for _ in range(steps):
        odds = np.exp(A @ theta.T)
        P = odds / (1 + odds.sum(axis=1))[:, None]
        gradient = ((P - (y[:, None] == np.arange(1, m + 1)).astype(int)).T * w) @ A
        hessian = np.block(
            [
                [(A.T * (w * P[:, a] * (int(a == b) - P[:, b]))) @ A for b in range(m)]
                for a in range(m)
            ]
        )
        step = solve(hessian + penalty + unused, gradient.ravel() + penalty @ theta.ravel())
        theta = theta - step.reshape(m, p)
    return theta


def centred(theta):
    """As linregc gives them: a row for each of more than two classes, which sum to zero."""
    rows = np.vstack([theta[0] * 0, theta])
    return theta if len(theta) == 1 else rows - rows.sum(axis=0) / len(rows)


def _eliminate(A, b):
    return eliminate(A, b[:, None])[0][:, 0]


def precisely(X, y, w, alpha, fit_intercept, near):
    """The optimum, from parameters near it. The last step shows that it has been reached."""
    exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
    with localcontext(prec=60):
        problem = exact(X), y, exact(w), Decimal(alpha), fit_intercept
        start = exact(near) if len(near) == 1 else exact(near[1:]) - exact(near[0])
        before = newton(*problem, start, 4, _eliminate)
        after = newton(*problem, before, 1, _eliminate)
        assert np.all(abs(after - before) <= Decimal("1e-20") * (abs(after) + Decimal("1e-300")))
        return centred(after).astype(float)


def refined(X, y, w, alpha, near):
    """The optimum of a larger problem, and each column's root mean square under its curvatures.

    The gradient is summed in long double, and a Hessian in float64 steers.
    """
    wide = np.longdouble
    A = sp.hstack([np.ones((len(y), 1)), sp.csr_array(X)]).tocsr()
    precise = A.astype(wide)
    theta = (near if len(near) == 1 else near[1:] - near[0]).astype(wide)
    m, p = theta.shape
    sharing = np.eye(m) - wide(m > 1) / (m + 1)
    penalised = np.r_[0, np.full(p - 1, alpha)]
    is_own = y[:, None] == np.arange(m + 1)
    for step in range(4):
        scores = np.column_stack([np.zeros(len(y), wide), precise @ theta.T])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        P = odds / odds.sum(axis=1, keepdims=True)
        rest = P @ (1 - np.eye(m + 1))  # 1 - P, with all its digits
        residuals = np.where(is_own, rest, -P)[:, 1:] * w[:, None]
        descent = (precise.T @ residuals).T - sharing @ theta * penalised
        if step == 0:
            hessian = np.kron(sharing.astype(float), np.diag(penalised))
            for a, b in np.ndindex(m, m):
                curvature = w * P[:, 1 + a] * (rest[:, 1 + a] if a == b else -P[:, 1 + b])
                block = A.T @ A.multiply(curvature.astype(float)[:, None])
                hessian[a * p : (a + 1) * p, b * p : (b + 1) * p] += block.toarray()
            norms = np.sqrt(hessian.diagonal())
            factor = scipy.linalg.lu_factor(hessian / norms / norms[:, None])
        change = scipy.linalg.lu_solve(factor, descent.ravel().astype(float) / norms) / norms
        theta = theta + change.reshape(m, p)
    squares = A.power(2).T @ (w * (P * rest).sum(axis=1)).astype(float)
    return centred(theta).astype(float), np.sqrt(squares[1:] / squares[0])


def can_be_separated(X, y):
    """By linear programming: whether some direction lowers no margin and raises one."""
    A, classes = np.column_stack([np.ones(len(y)), X]), np.eye(y.max() + 1)
    # The solver's tolerances suit columns that are orthogonal, and rows of length 1.
    A = A / np.ma.median(np.ma.masked_equal(np.abs(A), 0), axis=0).filled(1)
    A = scipy.linalg.orth(A / np.linalg.norm(A, axis=1, keepdims=True))
    margins = np.vstack(
        [np.kron(classes[own] - other, a) for a, own in zip(A, y, strict=True) for other in classes]
    )
    best = scipy.optimize.linprog(-margins.sum(axis=0), -margins, 0 * margins[:, 0], bounds=(-1, 1))
    return -best.fun > 1e-7
