"""Random problems and memory layouts for the property-based tests."""

from typing import NamedTuple

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from reference import exact

seeds = st.integers(0, 2**32 - 1)


def _inside_a_larger_array(X):
    larger = np.full((2 * X.shape[0] + 1, 3 * X.shape[1] + 1), np.nan, X.dtype)
    larger[1::2, 1::3] = X
    return larger[1::2, 1::3]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "strided": _inside_a_larger_array,
    "left part": lambda X: np.hstack([X, np.full_like(X, np.nan)])[:, : X.shape[1]],
}
layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    w: np.ndarray | None
    fit_intercept: bool

    def options(self):
        return {"sample_weight": self.w, "fit_intercept": self.fit_intercept}


def full_rank_solution(problem, alpha=0):
    """The exact solution. Discards the example if the rank test may rightly find a dependency."""
    solution = exact.least_squares(*problem[:3], alpha, problem.fit_intercept)
    assume(solution.rank == problem.X.shape[1])
    assume(solution.is_clearly_full_rank(float(np.finfo(problem.X.dtype).eps)))
    return solution


def conditioned(rng, n, d, condition):
    """Columns of about unit variance, whose singular values fall evenly to 1 / condition."""
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    X = rng.standard_normal((n, d)) * np.geomspace(1, 1 / condition, d) @ rotation
    return X / np.sqrt((X**2).mean(axis=0))


def make_weights(rng, n, kind):
    if kind == "none":
        return None
    w = np.exp(4 * rng.standard_normal(n)) if kind == "skewed" and n > 100 else 0.5 + rng.random(n)
    if kind == "some zero":
        w[rng.permutation(n)[: n // 4]] = 0
    if kind == "one huge":
        w[rng.integers(n)] = 1e24
    return w * rng.choice([1, 1e-200, 1e200])


@st.composite
def regressions(draw, conditions=(1, 5, 300, 1e4, 1e6, 1e8, 1e10), rows=(16, 61, 300, 2600, 9000)):
    """A problem in any units. The larger sizes start on the float64 path."""
    rng = np.random.default_rng(draw(seeds))
    n = draw(st.sampled_from(rows)) + draw(st.integers(0, 9))
    d = draw(st.integers(1, 8))
    condition = draw(st.sampled_from(conditions))
    fit_intercept = draw(st.booleans())
    X = conditioned(rng, n, d, condition)
    shape = draw(st.sampled_from(["normal", "normal", "sorted", "outlier", "few values"]))
    if shape == "sorted":
        X = X[np.argsort(X[:, 0])]
    elif shape == "outlier":
        X[0, 0] *= 1e7
    elif shape == "few values" and n > 50:
        X[:, 0] = rng.choice([0.1, 0.7], n)
    y = X @ rng.standard_normal(d) + draw(
        st.sampled_from([1, 1e-2, 1e-7, 0])
    ) * rng.standard_normal(n)

    narrow = condition <= 300 and draw(st.booleans())
    if fit_intercept and draw(st.booleans()):
        farthest = 10 if narrow else 1e12 / condition
        X = X + rng.choice([-1, 1], d) * farthest ** rng.random(d)
        y = y + draw(st.sampled_from([3, 1e9]))
    spread = draw(st.sampled_from([0, 9] if narrow else [0, 9, 170]))
    X = X * 10 ** rng.uniform(-spread, spread, d)
    y = y * 10 ** (rng.uniform(-spread, spread) / 2)
    kinds = ["none", "none", "mild", "skewed", "some zero", *["one huge"] * fit_intercept]
    w = make_weights(rng, n, draw(st.sampled_from(kinds)))
    if w is not None:
        X[w == 0] = np.nan
    return Problem(draw(layouts)(X.astype(np.float32 if narrow else float)), y, w, fit_intercept)
