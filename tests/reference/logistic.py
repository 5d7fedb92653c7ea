"""Logistic regression by Newton's method, in plain NumPy, on floats or on 60-digit decimals."""

from decimal import Decimal, localcontext

import numpy as np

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
