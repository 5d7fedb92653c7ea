"""Least squares and predict."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import limit
import linregc
import numpy as np
from harness import Call, Case, Row, race
from sklearn.linear_model import LinearRegression, Ridge

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import public_data

TITLE = "Least squares"
NUMPY = "NumPy normal equations"
SHARE_OF_LIMIT = 0.7
TALL = [(4_000_000, 4), (2_000_000, 16), (1_000_000, 50)]
Data = tuple[np.ndarray, np.ndarray, np.ndarray | None]
Solution = tuple[np.ndarray, np.ndarray | float]


def synthetic(n: int, d: int, kind: str = "C order") -> Data:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    if kind.startswith("κ"):
        rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
        X = X @ (np.geomspace(1, 1 / float(kind.split()[-1]), d)[:, None] * rotation)
    if kind == "dummy trap":
        X[:, :5] = np.eye(5)[rng.integers(5, size=n)]
    y = X @ rng.standard_normal(d) + 3 + rng.standard_normal(n)
    if kind == "float32":
        X, y = X.astype(np.float32), y.astype(np.float32)
    if kind == "Fortran order":
        X = np.asfortranarray(X)
    return X, y, 0.5 + rng.random(n) if kind == "weights" else None


def many_targets(n: int, d: int, k: int) -> Data:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X, X @ rng.standard_normal((d, k)) + rng.standard_normal((n, k)), None


def real_table(name: str) -> Data:
    X, y = public_data.regression_table(name)
    return np.ascontiguousarray(X), y.to_numpy(), None


def peers(X: np.ndarray, y: np.ndarray, w: np.ndarray | None, alpha: float) -> dict[str, Call]:
    """Each gives the coefficients, a column for each target, and the intercept."""
    n, d = X.shape
    roots = np.ones(n, X.dtype) if w is None else np.sqrt(w)

    def normal_equations() -> Solution:
        A, b = (X, y) if w is None else (X * roots[:, None], y * roots)
        sums = roots @ A
        gram = np.block([[A.T @ A, sums[:, None]], [sums, roots @ roots]])
        if alpha:
            gram[range(d), range(d)] += alpha
        solution = np.linalg.solve(gram, np.concatenate([A.T @ b, (roots @ b)[None]]))
        return solution[:-1], solution[-1]

    def products_of_rows() -> Solution:
        means = X.mean(axis=0)
        centred = X - means
        gram = centred @ centred.T + 1  # which fills the direction that centring empties
        gram[range(n), range(n)] += alpha
        coef = np.linalg.solve(gram, y - y.mean()) @ centred
        return coef, y.mean() - means @ coef

    def estimator(kind: type) -> Solution:
        model = (kind(alpha=alpha) if alpha else kind()).fit(X, y, w)
        return model.coef_.T, model.intercept_

    found = {
        "scikit-learn": partial(estimator, Ridge if alpha else LinearRegression),
        NUMPY: normal_equations if n > d else products_of_rows,
    }
    if not alpha:  # lstsq is given its column of ones, and its weighted rows, for nothing
        design, target = np.column_stack([X * roots[:, None], roots]), (y.T * roots).T

        def lstsq() -> Solution:
            solution = np.linalg.lstsq(design, target, rcond=1e-13)[0]
            return solution[:-1], solution[-1]

        found["lstsq"] = lstsq
    # With weights oneDAL calls scikit-learn. On the wide row it had not ended after 15 minutes.
    if importlib.util.find_spec("sklearnex") and w is None and (n > d or alpha):
        from sklearnex import linear_model

        found["oneDAL"] = partial(
            estimator, linear_model.Ridge if alpha else linear_model.LinearRegression
        )
    return found


def measure(
    make: Callable[[], Data],
    target: float | None,
    case: str,
    against: str | None = None,
    share: bool = False,
    alpha: float = 0.0,
) -> Row:
    X, y, w = make()

    def ours() -> Solution:
        fit = linregc.least_squares(X, y, sample_weight=w, alpha=alpha)
        return fit.coef.T, fit.intercept

    def agree(a: Solution, b: Solution) -> bool:
        gap = X[:1000] @ (a[0] - b[0]) + (a[1] - b[1])
        return np.abs(gap).max() <= (1e-2 if X.dtype == np.float32 else 1e-6) * y[:1000].std()

    calls = peers(X, y, w, alpha)
    chosen = {against: calls.pop(against)} if against else calls
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        row = race(case, ours, chosen, agree, target, calls if against else None)
    if share:
        found = limit.seconds(X, y) / row.ours
        row = replace(
            row, note=f"{found:.0%} of the limit" + " **missed**" * (found < SHARE_OF_LIMIT)
        )
    return row


def predict(make: Callable[[], Data], target: float, case: str) -> Row:
    X, y, _ = make()
    fit = linregc.least_squares(X, y)

    def by_hand() -> np.ndarray:
        scores = X @ fit.coef.T
        scores += fit.intercept
        return scores

    return race(case, lambda: fit.predict(X), {"NumPy's product": by_hand}, close, target)


def close(a: np.ndarray, b: np.ndarray) -> bool:
    return np.allclose(a[:1000], b[:1000])


def intervals(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 30)
    fit = linregc.least_squares(X, y)
    inverse = np.linalg.inv(X.T @ X)  # the means are near 0, and NumPy is spared the centring

    def by_hand() -> np.ndarray:
        centre = X @ fit.coef + fit.intercept
        reach = 1.959966 * fit.sigma * np.sqrt(1 + np.einsum("ij,ij->i", X @ inverse, X))
        return np.stack([centre - reach, centre + reach], axis=1)

    peer = {"NumPy's product and einsum": by_hand}
    return race(case, lambda: fit.predict_interval(X), peer, partial(np.allclose, atol=1e-4), 2)


def cases() -> Iterator[Case]:
    def case(n: int, d: int, kind: str, target: float | None, **options: float | str) -> Case:
        name = f"{n:,} × {d:,}, {kind}" + ", alpha = 1" * ("alpha" in options)
        return name, partial(measure, partial(synthetic, n, d, kind), target, **options)

    for kind in ("C order", "Fortran order"):
        yield from (case(n, d, kind, 5, share=True) for n, d in TALL)
    for kind, target in [("float32", 2), ("weights", 2), ("κ = 1e3", 3.5)]:
        yield from (case(n, d, kind, target) for n, d in TALL)
    yield case(1_000_000, 50, "κ = 1e10", 5, against="lstsq")
    yield case(100, 3, "the whole call", 2, against="lstsq")
    for n, d in [(1_000, 50), (1_000, 100), (2_000, 300), (5_000, 500)]:
        yield case(n, d, "C order", 1.2, against=NUMPY)
    yield case(200_000, 200, "C order", 1.6)
    yield case(20_000, 1_000, "κ = 1e3", 1.15, against=NUMPY)
    yield case(10_000, 2_000, "C order", 1.15, against=NUMPY)
    yield case(10_000, 4_000, "C order", 1.15, against=NUMPY)
    yield case(20_000, 1_000, "κ = 1e5", 3, against="lstsq")
    yield case(20_000, 1_000, "κ = 1e5", 1, against=NUMPY, alpha=1.0)
    yield case(30_000, 1_000, "dummy trap", 2, against="lstsq")
    yield case(500, 20_000, "wide", 3, against="lstsq")
    for n, d in [(20_000, 1_000), (10_000, 3_000), (1_000, 10_000)]:
        yield case(n, d, "C order", 1.8, alpha=1.0)
        yield case(n, d, "float32", 1.2, against="scikit-learn", alpha=1.0)
    for name in public_data.REGRESSION_TABLES if "LINREGC_TEST_DATA" in os.environ else ():
        yield f"real table: {name}", partial(measure, partial(real_table, name), 2)
    targets = partial(many_targets, 50_000, 50, 1_000)
    yield "50,000 × 50, 1,000 targets", partial(measure, targets, 1.3, against=NUMPY)
    yield "predict, 50,000 × 50, 1,000 targets", partial(predict, targets, 1)
    for order in ("C order", "Fortran order"):
        make = partial(synthetic, 1_000_000, 50, order)
        yield f"predict, 1,000,000 × 50, {order}", partial(predict, make, 0.9)
    yield "predict_interval, 1,000,000 × 30", intervals


def footnote() -> str:
    script = """if True:
        import numpy as np, linregc
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        rng = np.random.default_rng(0)
        X, y = rng.standard_normal((1_000_000, 50)), rng.standard_normal(1_000_000)
        before = peak()
        linregc.least_squares(X, y)
        print(peak() - before)"""
    bandwidth, peak = limit.rates()
    text = f"The limit uses a measured {bandwidth / 1e9:.1f} GB/s and {peak / 1e9:.0f} GFLOP/s."
    if sys.platform == "linux":
        extra = int(subprocess.check_output([sys.executable, "-c", script])) / 1000
        text += f" Peak memory beyond the input at 1,000,000 × 50 is {extra:.1f} MB."
    return text
