"""The accumulator, ridge_cv, Dask, and the scikit-learn wrapper."""

from __future__ import annotations

from collections.abc import Iterator

import dask.array as da
import linregc
import linregc.dask
import numpy as np
from bench_least_squares import synthetic
from dask_ml.linear_model import LinearRegression as DaskMl
from harness import Case, Row, race
from linregc.sklearn import LinearRegression
from sklearn.linear_model import RidgeCV

TITLE = "Chunks, cross-validation and Dask"


def chunks(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 50)
    design = np.column_stack([X, np.ones(len(y))])

    def ours() -> np.ndarray:
        accumulator = linregc.Accumulator()
        for row in range(0, len(y), 50_000):
            accumulator.update(X[row : row + 50_000], y[row : row + 50_000])
        return accumulator.solve().coef

    return race(
        case,
        ours,
        {"lstsq": lambda: np.linalg.lstsq(design, y, rcond=None)[0][:-1]},
        np.allclose,
        8,
    )


def cross_validation(case: str) -> Row:
    X, y, _ = synthetic(200_000, 50)
    y = y + 300 * np.random.default_rng(1).standard_normal(len(y))  # so that some ridge is best
    alphas = np.geomspace(1e1, 1e7, 20)
    peer = {"RidgeCV(cv=5)": lambda: RidgeCV(alphas, cv=5).fit(X, y).alpha_}
    return race(case, lambda: linregc.ridge_cv(X, y, alphas).alpha, peer, np.equal, 50)


def on_dask(case: str) -> Row:
    rows, targets, _ = synthetic(10_000_000, 20)
    with_ones = np.column_stack([rows, np.ones(len(rows))])
    X, y, design = (
        da.from_array(a, chunks=(500_000, -1)[: a.ndim], name=False).persist()
        for a in (rows, targets, with_ones)
    )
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
    )


def estimator(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 50)
    plain = {"our least_squares": lambda: linregc.least_squares(X, y).coef}
    return race(case, lambda: LinearRegression().fit(X, y).coef_, plain, np.array_equal, 0.83)


def cases() -> Iterator[Case]:
    yield "Accumulator, 1,000,000 × 50 in chunks of 50,000", chunks
    yield "ridge_cv, 200,000 × 50, 20 alphas, 5 folds", cross_validation
    yield "Dask's threaded scheduler, 10,000,000 × 20", on_dask
    yield "linregc.sklearn.LinearRegression, 1,000,000 × 50", estimator
