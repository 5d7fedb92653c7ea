"""Frames, integers, factors, formulas and sparse rows."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import linregc
import numpy as np
import pandas as pd
import polars as pl
import scipy.linalg
import scipy.sparse
from bench_least_squares import public_data, synthetic
from harness import Call, Case, Row, duration, race
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LinearRegression, Ridge

TITLE = "Tables"
LEVELS = (5, 12, 50, 200, 700)
FRAMES: dict[str, Callable[[dict[str, np.ndarray]], Any]] = {
    "Polars": pl.DataFrame,
    "Arrow": lambda columns: pl.DataFrame(columns).to_arrow(),
    "pandas in separate blocks": partial(pd.DataFrame, copy=False),
}


def columns_of(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column.copy() for j, column in enumerate(X.T)}


def with_factors(n: int, levels: tuple[int, ...] = LEVELS) -> tuple[pd.DataFrame, np.ndarray]:
    """10 columns of numbers, and then a categorical for each count of levels."""
    X, y, _ = synthetic(n, 10)
    frame, rng = pd.DataFrame(columns_of(X)), np.random.default_rng(1)
    for count in levels:
        codes = rng.integers(count, size=n)
        frame[f"f{count}"] = pd.Categorical.from_codes(codes, [f"{k:06}" for k in range(count)])
        y += rng.standard_normal(count)[codes]
    return frame, y


def one_hot(n: int) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    frame, y = with_factors(n)
    parts = [scipy.sparse.csr_matrix(frame.iloc[:, :10].to_numpy())]
    parts += [scipy.sparse.identity(k, format="csr")[frame[f"f{k}"].cat.codes] for k in LEVELS]
    return scipy.sparse.hstack(parts, format="csr"), y


def in_place(case: str, X: Any, array: np.ndarray, y: np.ndarray, target: float) -> Row:
    """X against the same numbers in a float64 array, in the call that the case ends with."""
    calls = [lambda data=data: linregc.least_squares(data, y).coef for data in (X, array)]
    if case.endswith("predict"):
        calls = [partial(linregc.least_squares(data, y).predict, data) for data in (X, array)]
    return race(case, calls[0], {"our float64 array": calls[1]}, np.allclose, target)


def frame_of(case: str, library: str) -> Row:
    X, y, _ = synthetic(1_000_000, 30, "Fortran order")
    return in_place(case, FRAMES[library](columns_of(X)), X, y, 0.8)


def integers(case: str) -> Row:
    X, y, _ = synthetic(1_000_000, 30)
    X = np.round(1000 * X)
    return in_place(case, X.astype(np.int64), X, y, 0.66)


def small_frame(case: str) -> Row:
    X, y, _ = synthetic(200, 5)
    frame, target = pd.DataFrame(columns_of(X)), pd.Series(y)
    with_ones = frame.assign(one=1.0).copy()
    peer = {
        "lstsq": lambda: np.linalg.lstsq(with_ones.to_numpy(), target.to_numpy(), rcond=None)[0][
            :-1
        ]
    }
    return race(case, lambda: linregc.least_squares(frame, target).coef, peer, np.allclose, 0.4)


def one_row(case: str) -> Row:
    X, y, _ = synthetic(200, 5)
    frame = pd.DataFrame(columns_of(X))
    ours, theirs = linregc.least_squares(frame, y), LinearRegression().fit(frame, y)
    row = frame.iloc[:1]
    peer = {"scikit-learn": partial(theirs.predict, row)}
    return race(case, partial(ours.predict, row), peer, np.allclose, 3)


def factors(case: str) -> Row:
    import glum
    import tabmat

    frame, y = with_factors(1_000_000)
    with_ones = frame.assign(one=1.0)

    def sandwich() -> np.ndarray:
        X = tabmat.from_df(with_ones, drop_first=True)
        gram = X.sandwich(np.ones(len(y)))
        return scipy.linalg.solve(gram, X.transpose_matvec(y), assume_a="pos")[:-1]

    model = glum.GeneralizedLinearRegressor(family="normal", alpha=0, drop_first=True)
    peers = {"glum": lambda: model.fit(frame, y).coef_, "tabmat and a solve": sandwich}
    return race(case, lambda: linregc.least_squares(frame, y).coef, peers, np.allclose, 4)


def ridge(case: str, X: Any, y: np.ndarray, tol: float, atol: float) -> Row:
    return race(
        case,
        lambda: linregc.least_squares(X, y, alpha=1.0).coef,
        {f"Ridge(tol={tol:g})": lambda: Ridge(tol=tol).fit(X, y).coef_},
        partial(np.allclose, atol=atol),
        3,
    )


def one_hot_rows(case: str) -> Row:
    return ridge(case, *one_hot(1_000_000), tol=1e-4, atol=0.5)  # the default, which stops early


def text_like(n: int, d: int, each: int) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """Words by Zipf's law, with tf-idf weights and rows of norm 1."""
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(10, d + 10)
    words = rng.permutation(d)[rng.choice(d, n * each, p=frequency / frequency.sum())]
    X = scipy.sparse.csr_matrix((np.ones(n * each), words, np.arange(n + 1) * each), (n, d))
    X.sum_duplicates()
    X = TfidfTransformer().fit_transform(X)
    return X, X @ rng.standard_normal(d) + rng.standard_normal(n)


def text(case: str) -> Row:
    return ridge(case, *text_like(200_000, 100_000, 60), tol=1e-10, atol=1e-6)


def formula(case: str) -> Row:
    import pyfixest

    diamonds = pd.read_csv(public_data.path("real/diamonds.csv"))
    model = "log(price) ~ log(carat) * cut + color + clarity"
    return race(
        case,
        lambda: linregc.least_squares(model, diamonds).coef,
        {"pyfixest": lambda: pyfixest.feols(model, diamonds).coef().to_numpy()[1:]},
        lambda a, b: np.allclose(np.sort(a), np.sort(b)),
        2,
    )


def cases() -> Iterator[Case]:
    for call in ("fit", "predict"):
        for library in FRAMES:
            yield f"1,000,000 × 30 as {library}, {call}", partial(frame_of, library=library)
        yield f"1,000,000 × 30 as int64, {call}", integers
    yield "200 × 5 pandas frame", small_frame
    yield "predict on a pandas frame of one row", one_row
    yield "1,000,000 rows of 10 numbers and 5 factors, with 967 levels", factors
    yield "The same, one-hot in CSR, alpha = 1", one_hot_rows
    yield "Text-like CSR, 200,000 × 100,000, 60 words a row, alpha = 1", text
    if "LINREGC_TEST_DATA" in os.environ:
        yield "Diamonds by formula, with an interaction", formula


def cost(call: Call) -> tuple[float, float]:
    """The seconds that a call takes, and the megabytes by which it raises the resident memory."""

    def megabytes(field: str) -> float:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3

    ctypes.CDLL(None).malloc_trim(0)  # or the call would reuse what is free but still resident
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak
    before, start = megabytes("VmRSS"), time.perf_counter()
    call()
    return time.perf_counter() - start, megabytes("VmHWM") - before


def footnote() -> str:
    if platform.libc_ver()[0] != "glibc":
        return "Memory is measured only on Linux with glibc."

    def polars(n: int) -> tuple[pl.DataFrame, np.ndarray]:
        X, y, _ = synthetic(n, 30)
        return pl.DataFrame(columns_of(X)), y

    lines = [
        "| Memory of a fit, beyond its input | 250,000 rows | 1,000,000 rows |",
        "|---|---|---|",
    ]
    for name, make, alpha in [
        ("30 Polars columns", polars, 0.0),
        ("10 numbers and 5 factors", with_factors, 0.0),
        ("The same in CSR, alpha = 1", one_hot, 1.0),
    ]:
        fits = (partial(linregc.least_squares, *make(n), alpha=alpha) for n in (250_000, 1_000_000))
        lines.append(f"| {name} | {' | '.join(f'{cost(fit)[1]:.1f} MB' for fit in fits)} |")
    seconds, size = cost(partial(linregc.least_squares, *with_factors(1_000_000, (100_000,))))
    return "\n".join(lines) + (
        f"\n\n1,000,000 rows of 10 numbers and a factor of 100,000 levels take {duration(seconds)} "
        f"and {size:.0f} MB."
    )
