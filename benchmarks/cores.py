"""What more cores would gain: ``python benchmarks/cores.py [-k pattern] [--save]``, on Linux."""

from __future__ import annotations

import argparse
import re
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import linregc
import numpy as np
import pandas as pd
import run
import scipy.sparse
from harness import duration
from sweep import peak_bytes

TITLE = "More cores"
MANY_THREADS = 64
MOST_SERIAL = 0.05
ROUNDS = 3
Fit = Callable[..., Any]  # it takes threads=


def numbers(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    return X, X[:, :10] @ rng.normal(0, 0.3, min(columns, 10)) + rng.standard_normal(rows)


@cache
def table() -> pd.DataFrame:
    """A million rows: 100,000 workers for 10 years, in 50 towns."""
    X, y = numbers(1_000_000, 10)
    rng, row = np.random.default_rng(1), np.arange(len(y))
    return (
        pd.DataFrame(np.asfortranarray(X))
        .add_prefix("x")
        .assign(y=y, worker=row // 10, year=row % 10, size=rng.lognormal(size=len(y)))
        .assign(town=pd.Categorical(rng.integers(50, size=len(y))))
    )


def on_numbers(model: Fit, rows: int, columns: int, outcome: Any = None, **options: Any) -> Fit:
    X, y = numbers(rows, columns)
    return partial(model, X, y if outcome is None else outcome(y), **options)


def by_formula(model: Fit, formula: str, **options: Any) -> Fit:
    return partial(model, formula, table(), **options)


def sparse_ridge() -> Fit:
    X = scipy.sparse.random_array((200_000, 50_000), density=1e-3, format="csr", rng=0)
    return partial(linregc.least_squares, X, numbers(200_000, 1)[1], alpha=1)


def fits() -> Iterator[tuple[str, Callable[[], Fit]]]:
    squares, ten = linregc.least_squares, " + ".join(f"x{j}" for j in range(10))
    dense, written = partial(partial, on_numbers), partial(partial, by_formula)
    yield "least squares, 2,000,000 × 16", dense(squares, 2_000_000, 16)
    yield "least squares, 10,000 × 2,000", dense(squares, 10_000, 2_000)
    yield "ridge, 10,000 × 2,000", dense(squares, 10_000, 2_000, alpha=1)
    yield "ridge, sparse 200,000 × 50,000", sparse_ridge
    yield "ridge_cv, 200,000 × 100", dense(linregc.ridge_cv, 200_000, 100)
    yield "a formula of 10 columns and a factor", written(squares, f"y ~ {ten} + town")
    yield "a formula with a log and an interaction", written(squares, "y ~ log(size) * town + x0")
    yield "a formula with a spline", written(squares, "y ~ bs(x0, df=6) + x1")
    yield "clustered errors", written(squares, f"y ~ {ten}", cluster="worker")
    formula = "y ~ x0 + x1 + x2 | worker + year"
    yield "two absorbed factors, clustered", written(squares, formula, cluster="worker")
    yield "iv, robust errors", written(linregc.iv, "y ~ x0 + x1 | x2 ~ x3 + x4", covariance="hc1")
    yield "lasso path, 200,000 × 100", dense(linregc.lasso_path, 200_000, 100)
    yield "lasso path, 500 × 10,000", dense(linregc.lasso_path, 500, 10_000)
    yield "logistic, 1,000,000 × 20", dense(linregc.logistic, 1_000_000, 20, lambda y: y > 0)
    counts = {"outcome": lambda y: np.exp(y / 2).round(), "family": "poisson"}
    yield "Poisson, 1,000,000 × 20", dense(linregc.glm, 1_000_000, 20, **counts)
    yield "median, 1,000,000 × 10", dense(linregc.quantile, 1_000_000, 10)
    yield "Huber, 1,000,000 × 10", dense(linregc.huber, 1_000_000, 10)
    groups = np.arange(1_000_000) // 50
    yield "groups of 50 × 3", dense(linregc.grouped_least_squares, 1_000_000, 3, groups=groups)
    yield "windows of 250 × 3", dense(linregc.rolling_least_squares, 1_000_000, 3, window=250)


def timed(fit: Fit, threads: int) -> tuple[float, float, float]:
    """The whole time; that in shared work; and the same, over the threads that shared it."""
    before, start = linregc._linregc.parallel_nanoseconds(), time.perf_counter()
    fit(threads=threads)
    seconds = time.perf_counter() - start
    return seconds, *np.subtract(linregc._linregc.parallel_nanoseconds(), before) / 1e9


def cells(fit: Fit) -> list[str]:
    alone = min(timed(fit, 1)[0] for _ in range(ROUNDS))
    together, shared, _ = min(timed(fit, 2) for _ in range(ROUNDS))
    serial = (together - shared) / alone
    _, shared, shared_over_threads = timed(fit, MANY_THREADS)
    memory = (peak_bytes(partial(fit, threads=count)) / 1e6 for count in (2, MANY_THREADS))
    return [
        duration(alone),
        f"{alone / together:.2f}",
        f"{serial:.0%}" + " **missed**" * bool(serial > MOST_SERIAL),
        f"{shared / shared_over_threads:.0f}" if shared else "1",
        "{:.0f} and {:.0f} MB".format(*memory),
    ]


def report(only: str) -> Iterator[str]:
    yield f"\n## {TITLE}\n"
    yield (
        f"| Fit | One thread | Gain from two | Serial share | Threads used, of {MANY_THREADS} "
        f"| Memory on 2 and {MANY_THREADS} |\n|---|---|---|---|---|---|"
    )
    for name, make in fits():
        if re.search(only, name):
            yield f"| {name} | {' | '.join(cells(make()))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the serial share of each large fit.")
    parser.add_argument("-k", default="", metavar="pattern", help="only fits whose name holds it")
    parser.add_argument("--save", action="store_true", help="put the table in docs/benchmarks.md")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    lines = []
    for line in report(arguments.k):
        print(line, flush=True)
        lines.append(f"{line}\n")
    if arguments.save:
        run.save("".join(lines))
