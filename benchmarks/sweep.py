"""What the lottery does not draw: ``python benchmarks/sweep.py [part] [-k pattern]``.

"interfaces" times each fit in C and on Dask, and each prediction through every interface, over the
plain call. On large inputs in memory that should be at most 1.3. "growth" gives the time and the
memory for ten times the size, which should be at most 12 times. It needs Linux.
"""

from __future__ import annotations

import argparse
import ctypes
import gc
import os
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import dask.array as da
import linregc
import linregc.dask
import linregc.sklearn as estimators
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse
from harness import Call, duration

SHAPES = {"small": (730, 7), "large": (640_000, 23)}
ALPHAS = [0.1, 1, 10]
CLASSIFIERS = ("logistic", "perceptron", "pocket", "classify", "predict_proba")
# Each takes X, y and the keys of some groups.
FITS: dict[str, Callable[..., Any]] = {
    "least_squares": lambda X, y, _: linregc.least_squares(X, y),
    "ridge": lambda X, y, _: linregc.least_squares(X, y, alpha=1),
    "clustered": lambda X, y, keys: linregc.least_squares(X, y, cluster=keys),
    "absorbed": lambda X, y, keys: linregc.least_squares(X, y, absorb=keys),
    "accumulator": lambda X, y, _: linregc.Accumulator().update(X, y).solve(),
    "ridge_cv": lambda X, y, _: linregc.ridge_cv(X, y, ALPHAS),
    "lasso": lambda X, y, _: linregc.lasso(X, y, 0.01),
    "lasso_path": lambda X, y, _: linregc.lasso_path(X, y),
    "lasso_cv": lambda X, y, _: linregc.lasso_cv(X, y),
    "descent": lambda X, y, _: linregc.gradient_descent(X, y),
    "logistic": lambda X, y, _: linregc.logistic(X, y, alpha=1),
    "perceptron": lambda X, y, _: linregc.perceptron(X, y, max_epochs=3),
    "pocket": lambda X, y, _: linregc.pocket(X, y),
    "groups": linregc.grouped_least_squares,
    "windows": lambda X, y, _: linregc.rolling_least_squares(X, y, 90),
}
ESTIMATORS = {
    "least_squares": estimators.LinearRegression,
    "logistic": estimators.LogisticRegression,
}
ON_DASK = {
    "least_squares": linregc.dask.least_squares,
    "ridge": partial(linregc.dask.least_squares, alpha=1),
    "lasso": partial(linregc.dask.lasso, alpha=0.01),
    "logistic": partial(linregc.dask.logistic, alpha=1),
}
# The fit that each prediction needs, and its method.
PREDICTIONS = {
    "predict": ("least_squares", "predict"),
    "score": ("least_squares", "score"),
    "predict_interval": ("least_squares", "predict_interval"),
    "classify": ("logistic", "predict"),
    "predict_proba": ("logistic", "predict_proba"),
    "predict_groups": ("groups", "predict"),
    "predict_windows": ("windows", "predict"),
}


@cache
def c_library() -> Any:
    package = Path(linregc._linregc.__file__).parent
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(__file__).with_suffix(".c"), Path(folder) / "sweep.so"
        flags = [f"-I{package}/include", f"-L{package}/lib", f"-Wl,-rpath,{package}/lib"]
        subprocess.run(
            [
                os.environ.get("CC", "cc"),
                "-O2",
                "-shared",
                "-fPIC",
                source,
                *flags,
                "-llinregc",
                "-o",
                binary,
            ],
            check=True,
        )
        return ctypes.CDLL(str(binary))


@cache
def problem(n: int, d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns in their own units, a target, and groups of about 120 rows."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((d, n)).T
    y = X @ rng.standard_normal(d) / np.sqrt(d) + rng.standard_normal(n) / 2
    X += rng.uniform(-2, 2, d)
    X *= 10 ** rng.uniform(-1, 1, d)
    return X, y, rng.integers(n // 120, size=n)


def plain(name: str, X: Any, y: Any, keys: np.ndarray) -> Call:
    if name in FITS:
        return partial(FITS[name], X, y, keys)
    fit, method = PREDICTIONS[name]
    rest = {"score": [] if isinstance(X, str) else [y], "predict_groups": [keys]}.get(name, [])
    return partial(getattr(FITS[fit](X, y, keys), method), y if isinstance(X, str) else X, *rest)


def by_estimator(name: str, X: Any, y: np.ndarray) -> Call | None:
    fit, method = PREDICTIONS[name]
    if fit not in ESTIMATORS or not hasattr(ESTIMATORS[fit](), method):
        return None
    arguments = (X, y) if name == "score" else (X,)
    return partial(getattr(ESTIMATORS[fit]().fit(X, y), method), *arguments)


def on_dask(name: str, X: np.ndarray, y: np.ndarray) -> Call | None:
    big_X, big_y = da.from_array(X, (len(y) // 4, -1)), da.from_array(y, len(y) // 4)
    if name == "predict":
        return linregc.dask.predict(linregc.least_squares(X, y), big_X).compute
    return partial(ON_DASK[name], big_X, big_y) if name in ON_DASK else None


def in_c(name: str, X: np.ndarray, y: np.ndarray, keys: np.ndarray) -> Call | None:
    if name in ("predict_interval", "predict_groups", "predict_windows"):
        return None
    arrays = X, y.astype(float), keys, np.zeros(X.size + 100 * X.shape[1])

    def call() -> None:
        *given, out = (ctypes.c_void_p(each.ctypes.data) for each in arrays)
        if c_library().run(name.encode(), *given, *map(ctypes.c_int64, X.shape), out):
            raise RuntimeError(f"{name} failed in C")

    return call


def families(name: str, n: int, d: int) -> Iterator[dict[str, Call | None]]:
    """Calls on the same kind of data, of which the first is the plain one."""
    X, y, keys = problem(n, d)
    y = y > 0 if name in CLASSIFIERS else y
    calls = {
        "NumPy": plain(name, X, y, keys),
        "Dask": on_dask(name, X, y),
        "C": in_c(name, X, y, keys),
    }
    if name in FITS:
        yield calls
        return
    columns = {f"x{j}": X[:, j] for j in range(d)}
    table = pl.DataFrame({name: values.copy() for name, values in columns.items()})
    yield calls | {
        "pandas": plain(name, pd.DataFrame(columns, copy=False), pd.Series(y), keys),
        "Polars": plain(name, table, pl.Series(y), keys),
        "formula": plain(name, "y ~ " + " + ".join(columns), table.with_columns(y=y), keys),
        "scikit-learn": by_estimator(name, X, y),
    }
    if name not in ("predict_groups", "predict_windows"):
        X = scipy.sparse.random_array((n // 2, 7 * d), density=0.04, format="csr", rng=0)
        y = y[: n // 2]
        yield {
            "sparse": plain(name, X, y, keys[: n // 2]),
            "sparse in scikit-learn": by_estimator(name, X, y),
        }


def best_times(calls: dict[str, Call]) -> dict[str, float]:
    """They take turns, for at least three rounds."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    deadline = time.perf_counter() + 0.15 * len(calls)
    while min(map(len, times.values())) < 3 or time.perf_counter() < deadline:
        for name, call in calls.items():
            end = time.perf_counter() + 0.01  # quick calls get warm caches
            while (start := time.perf_counter()) < end:
                call()
                times[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in times.items()}


def interfaces(only: str) -> Iterator[tuple[float, str]]:
    for size, shape in SHAPES.items():
        for name in (each for each in FITS | PREDICTIONS if re.search(only, f"{size} {each}")):
            cells = []
            for family in families(name, *shape):
                (first, base), *rest = best_times({k: v for k, v in family.items() if v}).items()
                cells += [f"{first} {duration(base)}", *(f"{k} {t / base:.2f}" for k, t in rest)]
                yield from (
                    (t / base, f"{name} in {k}") for k, t in rest if size == "large" and k != "Dask"
                )
            print(f"{size} {name:17}", ", ".join(cells), flush=True)


def peak_bytes(call: Call) -> int:
    """Beyond what the process holds already, and at least a megabyte."""

    def status(field: str) -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])

    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS:")
    call()
    return max(status("VmHWM:") - before, 2**20)


def pairs() -> Iterator[tuple[str, Callable[[int], Call]]]:
    """Each makes its call for the sizes 1 and 10."""

    def by_rows(name: str, k: int) -> Call:
        X, y, keys = problem(310_000 * k, 13)
        return plain(name, X, y > 0 if name in CLASSIFIERS else y, keys)

    def by_targets(name: str, k: int) -> Call:
        X, y, keys = problem(9_000, 13)
        return plain(name, X, y[:, None] + np.random.default_rng(0).random((len(y), 30 * k)), keys)

    def by_levels(name: str, levels: int, k: int) -> Call:
        X, y, _ = problem(200_000, 5)
        keys = np.random.default_rng(0).integers(levels * k, size=len(y))
        frame = pd.DataFrame(X).add_prefix("x")
        if name not in ("clustered", "absorbed", "groups"):
            frame["level"] = pd.Categorical(keys)
        return plain(name, frame, y > 0 if name in CLASSIFIERS else y, keys)

    def by_alphas(search: Any, shape: tuple[int, int], k: int) -> Call:
        return partial(search, *problem(*shape)[:2], np.geomspace(0.01, 1, 15 * k))

    for name in FITS | PREDICTIONS:
        yield f"rows of {name}", partial(by_rows, name)
        if name not in (*CLASSIFIERS, "lasso_path", "lasso_cv"):
            yield f"targets of {name}", partial(by_targets, name)
        if "windows" not in name and name != "predict_groups":
            yield f"tens of levels of {name}", partial(by_levels, name, 13)
    for name in (
        "least_squares",
        "ridge",
        "lasso",
        "logistic",
        "descent",
        "clustered",
        "absorbed",
        "groups",
        "predict",
    ):
        yield f"hundreds of levels of {name}", partial(by_levels, name, 190)
    for search in (linregc.ridge_cv, linregc.lasso_path, linregc.lasso_cv):
        for kind, shape in {"tall": (30_000, 70), "wide": (130, 1_700)}.items():
            yield f"alphas of {kind} {search.__name__}", partial(by_alphas, search, shape)


def growth(only: str) -> Iterator[tuple[float, str]]:
    for name, make in pairs():
        if re.search(only, name):
            calls = {"one": make(1), "ten": make(10)}
            one, ten = best_times(calls).values()
            less, more = map(peak_bytes, calls.values())
            print(
                f"{name:38}{duration(ten):>9}{ten / one:6.1f} ×",
                f"{more / 1e6:6.0f} MB{more / less:6.1f} ×",
                flush=True,
            )
            yield from [(ten / one, f"time for {name}"), (more / less, f"memory for {name}")]


if __name__ == "__main__":
    parts = {"interfaces": interfaces, "growth": growth}
    parser = argparse.ArgumentParser(description="Time every call through every interface.")
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("-k", default="", metavar="pattern", help="only cases whose name holds it")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in [arguments.part] if arguments.part else parts:
        for ratio, case in sorted(parts[part](arguments.k), reverse=True)[:10]:
            print(f"{ratio:6.2f}  {case}")
