"""Looks for shapes and layouts on which least squares is slow: ``python benchmarks/cliffs.py``.

It prints every time, and marks each one that breaks a rule.
"""

from __future__ import annotations

import timeit
import warnings
from collections.abc import Iterator

import limit
import linregc
import numpy as np
from bench_least_squares import synthetic
from harness import duration


def seconds(X: np.ndarray, y: np.ndarray, threads: int | None = None) -> float:
    timer = timeit.Timer(lambda: linregc.least_squares(X, y, threads=threads))
    return min(timer.repeat(max(5, min(3000, int(0.3 / timer.timeit(1)))), 1))


def columns() -> None:
    print("\nColumns, at 20,000,000 values. A cliff is 30% slower than the next wider shape.")
    last = 0.0
    for d in range(70, 0, -1):
        X, y, _ = synthetic(20_000_000 // (d + 1), d)
        times = [seconds(X, y), seconds(np.asfortranarray(X), y)]
        shares = "".join(f"{limit.seconds(X, y) / t:6.0%}" for t in times)
        flag = "  cliff" if last and max(times) > 1.3 * last else ""
        c, fortran = map(duration, times)
        print(f"{d:4} C {c:>8}  F {fortran:>8}  of the limit{shares}{flag}")
        last = max(times)


def rows() -> None:
    print("\nRows. Ten times as many may take 12 times as long; two threads no longer than one.")
    for d in (1, 5, 20, 50):
        last = 0.0
        for n in 10 ** np.arange(2, 8):
            X, y, _ = synthetic(n, d)
            one, two = seconds(X, y, 1), seconds(X, y, 2)
            flags = "  cliff" * bool(last and two > 12 * last) + "  threads" * (two > 1.05 * one)
            growth = f"{two / last:5.1f} ×" if last else ""
            print(
                f"{n:11,} × {d:<3} one {duration(one):>8}  two {duration(two):>8} {growth}{flags}"
            )
            last = two


def variants(n: int, d: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    X, y, _ = synthetic(n, d)
    yield "plain", X, y
    yield "every other row", np.repeat(X, 2, axis=0)[::2], y
    yield "every other column", np.repeat(X, 2, axis=1)[:, ::2], y
    yield "the left half of a table", np.hstack([X, X])[:, :d], y
    yield "rows reversed", X[::-1], y[::-1]
    yield "4 targets", X, y[:, None] + X[:, :4]
    yield "a dummy trap", *synthetic(n, d, "dummy trap")[:2]
    yield "a timestamp", np.column_stack([1.7e9 + np.arange(n), X[:, 1:]]), y


def layouts() -> None:
    for n, d in [(2_000_000, 8), (500_000, 50)]:
        print(f"\nVariants of {n:,} × {d}, against the plain array.")
        times = {name: seconds(X, y) for name, X, y in variants(n, d)}
        for name, time in times.items():
            print(f"  {name:26}{duration(time):>8}{time / times['plain']:6.2f} ×")


if __name__ == "__main__":
    warnings.simplefilter("ignore", linregc.RankWarning)
    columns()
    rows()
    layouts()
