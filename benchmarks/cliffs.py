"""Looks for shapes and layouts that are slow: ``python benchmarks/cliffs.py [part ...]``.

It prints every time, and marks each one that breaks a rule.
"""

from __future__ import annotations

import sys
import timeit
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import limit
import linregc
import numpy as np
import pandas as pd
from bench_least_squares import synthetic
from harness import duration


def timed(call: Callable[[], object]) -> float:
    timer = timeit.Timer(call)
    once = timer.timeit(1)
    return min(once, *timer.repeat(1 if once > 0.3 else max(3, min(3000, int(0.1 / once))), 1))


def seconds(X: np.ndarray, y: np.ndarray, threads: int | None = None) -> float:
    return timed(lambda: linregc.least_squares(X, y, threads=threads))


def columns() -> None:
    print("\nColumns, at 20,000,000 values. A cliff is 30% slower than the next wider shape.")
    last = 0.0
    values = np.random.default_rng(0).standard_normal(20_000_000)
    for d in range(70, 0, -1):
        n = len(values) // (d + 1)
        X, y = values[: n * d].reshape(n, d), values[-n:]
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


def sweep(
    title: str, sizes: Sequence[int], make: Callable[[int], Callable[[], object]], power: int = 1
) -> None:
    """A cliff is a time that grows 30% faster than the size does, to this power."""
    print(f"\n{title}")
    last = None
    for size in sizes:
        time = timed(make(size))
        is_cliff = last is not None and time > 1.3 * last[1] * (size / last[0]) ** power
        print(f"{size:8,} {duration(time):>8}" + "  cliff" * is_cliff)
        last = size, time


def sizes() -> None:
    X, y, _ = synthetic(5_000, 4_000)
    widths = [64, 90, 96, 128, 190, 256, 270, 400, 512, 1_000, 1_400, 1_600, 2_048, 4_000]
    sweep(
        "Columns, at 5,000 rows",
        widths,
        lambda d: partial(linregc.least_squares, X[:, :d].copy(), y),
        2,
    )
    sweep(
        "Columns of windows of 500, at 1,500 rows",
        [8, 16, 32, 48, 60, 64, 68, 96],
        lambda d: partial(linregc.rolling_least_squares, X[:1500, :d].copy(), y[:1500], 500),
        3,
    )
    for n, d in [(20_000, 50), (100, 1_000)]:
        search = partial(linregc.ridge_cv, *synthetic(n, d)[:2])
        sweep(
            f"Folds, at {n:,} × {d:,}",
            [3, 10, 30, 100],
            lambda k, f=search: partial(f, [1, 2], folds=k),
        )


def keys() -> None:
    print("\nKeys of 1,000,000 rows in 10,000 groups. A cliff is 4 times as slow as int64.")
    X, y, _ = synthetic(1_000_000, 3)
    codes = np.random.default_rng(0).integers(10_000, size=len(y))
    text = pd.Series(codes).map("shop {}".format)
    dates = pd.Series(np.datetime64("1990-01-01", "s") + 86_400 * codes)
    kinds = {
        "int64": codes,
        "scattered int64": codes * 2**40,
        "float": codes / 7,
        "text": text,
        "categorical": text.astype("category"),
        "dates": dates,
        "periods": dates.dt.to_period("D"),
        "two columns": pd.DataFrame({"a": codes // 100, "b": codes % 100}),
    }
    times = {
        name: timed(partial(linregc.grouped_least_squares, X, y, each))
        for name, each in kinds.items()
    }
    for name, time in times.items():
        print(f"  {name:26}{duration(time):>8}" + "  cliff" * (time > 4 * times["int64"]))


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
    for part in (columns, rows, layouts, sizes, keys):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
