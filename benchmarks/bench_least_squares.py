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
from sklearn.linear_model import LinearRegression

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import public_data

TITLE = "Least squares"
TALL = [(4_000_000, 4), (2_000_000, 16), (1_000_000, 50)]
Data = tuple[np.ndarray, np.ndarray, np.ndarray | None]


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


def real_table(name: str) -> Data:
    X, y = public_data.regression_table(name)
    return np.ascontiguousarray(X), y.to_numpy(), None


def peers(X: np.ndarray, y: np.ndarray, w: np.ndarray | None) -> dict[str, Call]:
    """Each gives the coefficients and the intercept."""
    # lstsq is given its column of ones, and its weighted rows, for nothing.
    roots = np.ones(len(y), X.dtype) if w is None else np.sqrt(w)
    design, target = np.column_stack([X * roots[:, None], roots]), y * roots

    def lstsq() -> tuple[np.ndarray, float]:
        solution = np.linalg.lstsq(design, target, rcond=1e-13)[0]
        return solution[:-1], solution[-1]

    def normal_equations() -> tuple[np.ndarray, float]:
        A, b = (X, y) if w is None else (X * roots[:, None], y * roots)
        sums = roots @ A
        gram = np.block([[A.T @ A, sums[:, None]], [sums, roots @ roots]])
        solution = np.linalg.solve(gram, np.append(b @ A, b @ roots))
        return solution[:-1], solution[-1]

    def estimator(kind: type) -> tuple[np.ndarray, float]:
        model = kind().fit(X, y, w)
        return model.coef_, model.intercept_

    found = {
        "scikit-learn": partial(estimator, LinearRegression),
        "lstsq": lstsq,
        "NumPy normal equations": normal_equations,
    }
    if importlib.util.find_spec("sklearnex") and w is None:  # with weights it calls scikit-learn
        from sklearnex.linear_model import LinearRegression as OneDAL

        found["oneDAL"] = partial(estimator, OneDAL)
    return found


def measure(
    make: Callable[[], Data],
    target: float | None,
    case: str,
    against: str | None = None,
    share: bool = False,
) -> Row:
    X, y, w = make()

    def ours() -> tuple[np.ndarray, float]:
        fit = linregc.least_squares(X, y, sample_weight=w)
        return fit.coef, fit.intercept

    def agree(a: tuple[np.ndarray, float], b: tuple[np.ndarray, float]) -> bool:
        gap = X[:1000] @ (a[0] - b[0]) + (a[1] - b[1])
        return np.abs(gap).max() <= (1e-2 if X.dtype == np.float32 else 1e-6) * y.std()

    calls, others = peers(X, y, w), {}
    if against:
        others = (
            calls
            if X.shape[0] > X.shape[1] and "dummy" not in case
            else {"scikit-learn": calls["scikit-learn"]}
        )
        calls = {against: calls.pop(against)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        row = race(case, ours, calls, agree, target, others)
    if share:
        row = replace(
            row, note=f"{limit.seconds(X, y) / row.ours:.0%} of the limit {row.note}".strip()
        )
    return row


def predict(order: str, case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 50, order)
    fit = linregc.least_squares(X, y)
    return race(
        case,
        lambda: fit.predict(X),
        {"X @ coef + intercept": lambda: X @ fit.coef + fit.intercept},
        np.allclose,
        0.9,
    )


def cases() -> Iterator[Case]:
    def case(n: int, d: int, kind: str, target: float | None, **options: object) -> Case:
        return f"{n:,} × {d:,}, {kind}", partial(
            measure, partial(synthetic, n, d, kind), target, **options
        )

    for kind in ("C order", "Fortran order"):
        yield from (case(n, d, kind, 3.5, share=True) for n, d in TALL)
    for kind in ("float32", "weights", "κ = 1e3"):
        yield from (case(n, d, kind, 2) for n, d in TALL)
    yield case(1_000_000, 50, "κ = 1e10", 5, against="lstsq")
    yield case(200_000, 200, "C order", 1.6, share=True)
    yield case(30_000, 1_000, "C order", 0.9, share=True)
    yield case(10_000, 2_000, "C order", None)
    yield case(30_000, 1_000, "dummy trap", 2, against="lstsq")
    yield case(500, 20_000, "wide", 3, against="lstsq")
    yield case(100, 3, "the whole call", 2, against="lstsq")
    for name in public_data.REGRESSION_TABLES if "LINREGC_TEST_DATA" in os.environ else ():
        yield f"real table: {name}", partial(measure, partial(real_table, name), 1.5)
    for order in ("C order", "Fortran order"):
        yield f"predict, 1,000,000 × 50, {order}", partial(predict, order)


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
