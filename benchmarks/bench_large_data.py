"""The accumulator, ridge_cv, Dask, and the scikit-learn wrapper."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import dask
import dask.array as da
import linregc
import linregc.dask
import numpy as np
from bench_least_squares import many_targets, synthetic
from dask_ml.linear_model import LinearRegression as DaskMl
from harness import Case, Row, race
from linregc.sklearn import LinearRegression
from sklearn.linear_model import RidgeCV

TITLE = "Chunks, cross-validation and Dask"


def products(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Those of [X, 1] with [X, 1, y], by hand."""
    ones = np.ones(len(y))
    sums = ones @ X
    return np.block([[X.T @ X, sums[:, None], (y @ X)[:, None]], [sums, len(y), y.sum()]])


def solve(sums: np.ndarray) -> np.ndarray:
    return np.linalg.solve(sums[:, :-1], sums[:, -1])[:-1]


def chunks(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 50)
    pieces = [(X[row : row + 50_000], y[row : row + 50_000]) for row in range(0, len(y), 50_000)]

    def ours() -> np.ndarray:
        accumulator = linregc.Accumulator()
        for piece in pieces:
            accumulator.update(*piece)
        return accumulator.solve().coef

    peer = {"chunked normal equations": lambda: solve(sum(products(*piece) for piece in pieces))}
    return race(case, ours, peer, np.allclose, 1)


def cross_validation(n: int, d: int, target: float, case: str) -> Row:
    """RidgeCV's default leaves one row out, so it agrees if its alpha does within 2% as well."""
    X, y, _ = synthetic(n, d)
    y = y + 3 * np.sqrt(n) * np.random.default_rng(1).standard_normal(n) * (
        n > d
    )  # so that ridge helps
    alphas = np.geomspace(1e-2, 1e2, 20) * n

    def by_hand() -> float:
        rows = np.array_split(np.arange(n), 5)
        folds = [(X[each[0] : each[-1] + 1], y[each]) for each in rows]
        sums = [products(*fold) for fold in folds]
        errors = np.zeros(len(alphas))
        for (A, b), own in zip(folds, sums, strict=True):
            rest = sum(sums) - own
            means = rest[-1] / rest[-1, -2]
            centred = rest[:-1] - rest[:-1, -2:-1] * means
            values, vectors = np.linalg.eigh(centred[:, :d])
            coef = vectors @ ((centred[:, -1] @ vectors)[:, None] / (values[:, None] + alphas))
            errors += ((A @ coef + (means[-1] - means[:d] @ coef - b[:, None])) ** 2).sum(axis=0)
        return alphas[errors.argmin()]

    def agree(a: float, b: float) -> bool:
        errors = dict(zip(alphas, fit.cv_error, strict=True))
        return errors[b] <= 1.02 * errors[a]

    fit = linregc.ridge_cv(X, y, alphas)
    peer = {"RidgeCV": lambda: RidgeCV(alphas).fit(X, y).alpha_}
    others = {"NumPy on the folds' products": by_hand} if n > d else {}
    return race(case, lambda: linregc.ridge_cv(X, y, alphas).alpha, peer, agree, target, others)


def targets_cross_validated(case: str) -> Row:
    X, Y, _ = many_targets(2_000, 20, 1_000)
    alphas, columns = np.geomspace(1e-2, 1e4, 20), np.ascontiguousarray(Y.T)

    def loop() -> np.ndarray:
        return np.mean([linregc.ridge_cv(X, y, alphas).cv_error for y in columns], axis=0)

    peer, agree = {"a loop over our ridge_cv": loop}, partial(np.allclose, rtol=1e-9)
    return race(case, lambda: linregc.ridge_cv(X, Y, alphas).cv_error, peer, agree, 1.5)


def on_dask(case: str) -> Row:
    rows, targets, _ = synthetic(10_000_000, 20)
    with_ones = np.column_stack([rows, np.ones(len(rows))])
    X, y, design = (
        da.from_array(a, chunks=(500_000, -1)[: a.ndim], name=False).persist()
        for a in (rows, targets, with_ones)
    )
    blocks = list(zip(X.to_delayed().ravel(), y.to_delayed(), strict=True))
    by_hand = dask.delayed(sum)([dask.delayed(products)(*block) for block in blocks])
    others = {"chunked normal equations": lambda: solve(by_hand.compute())}
    peers = {
        "dask.array.linalg.lstsq": lambda: da.linalg.lstsq(design, y)[0].compute()[:-1],
        "dask-ml": lambda: DaskMl(solver="lbfgs", C=1e9).fit(X, y).coef_,
    }
    return race(
        case,
        lambda: linregc.dask.least_squares(X, y).coef,
        peers,
        lambda a, b: np.allclose(a, b, atol=1e-3),
        5,
        others,
    )


def estimator(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 50)
    plain = {"our least_squares": lambda: linregc.least_squares(X, y).coef}
    return race(case, lambda: LinearRegression().fit(X, y).coef_, plain, np.array_equal, 0.83)


def cases() -> Iterator[Case]:
    yield "Accumulator, 1,000,000 × 50 in chunks of 50,000", chunks
    for n, d, target in [(200_000, 50, 10), (20_000, 500, 10), (300, 3_000, 1.2)]:
        yield f"ridge_cv, {n:,} × {d:,}, 20 alphas", partial(cross_validation, n, d, target)
    yield "ridge_cv, 2,000 × 20, 1,000 targets", targets_cross_validated
    yield "Dask's threaded scheduler, 10,000,000 × 20", on_dask
    yield "linregc.sklearn.LinearRegression, 1,000,000 × 50", estimator
