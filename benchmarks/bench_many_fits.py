"""Grouped and rolling fits. Of the peers, only statsmodels gives standard errors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import linregc
import numpy as np
import pandas as pd
import polars as pl
import polars_ds
import polars_ols  # noqa: F401 (it adds the namespace pl.col(...).least_squares)
from bench_least_squares import synthetic
from harness import Case, Row, race
from statsmodels.regression.rolling import RollingOLS

TITLE = "Groups and windows"
NAMES = ["a", "b", "c"]
STACKED = "stacked NumPy"
LOOP = "a loop over linregc"


@cache
def table() -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    X, y, _ = synthetic(1_000_000, 3)
    return pl.DataFrame(X, NAMES).with_columns(y=y), np.column_stack([X, np.ones(len(y))]), y


def agree(ours: linregc.ManyFits, theirs: pl.DataFrame | np.ndarray) -> bool:
    """Compare the last thousand fits. A peer's rows hold the slopes and then the intercept."""
    if isinstance(theirs, pl.DataFrame):
        last = (theirs.sort("key") if "key" in theirs.columns else theirs)["fit"].tail(1000)
        theirs = np.array(
            [list(fit.values()) if isinstance(fit, dict) else fit for fit in last.to_list()]
        )
    return np.allclose(ours.coef[-1000:], theirs[-1000:, :3], atol=1e-6)


def stacked_groups(design: np.ndarray, y: np.ndarray, codes: np.ndarray | None) -> np.ndarray:
    """The normal equations of groups of 50 rows, which are in order if there are no codes."""
    order = slice(None) if codes is None else np.argsort(codes, kind="stable")
    A, b = design[order].reshape(-1, 50, 4), y[order].reshape(-1, 50, 1)
    return np.linalg.solve(A.transpose(0, 2, 1) @ A, A.transpose(0, 2, 1) @ b)[..., 0]


def stacked_windows(design: np.ndarray, y: np.ndarray, window: int) -> np.ndarray:
    """The normal equations from differences of running sums, with a column for each target."""
    d = design.shape[1]
    sums = np.cumsum(design[:, :, None] * np.column_stack([design, y])[:, None], axis=0)
    sums = sums[window:] - sums[:-window]
    return np.linalg.solve(sums[..., :d], sums[..., d:])


def groups(shuffled: bool, case: str) -> Row:
    frame, design, y = table()
    keys = np.arange(len(y)) // 50
    keys = np.random.default_rng(0).permutation(keys) if shuffled else keys
    frame = frame.with_columns(key=keys)
    peers = {
        STACKED: lambda: stacked_groups(design, y, keys if shuffled else None),
        "polars-ds": lambda: frame.group_by("key").agg(
            fit=polars_ds.lin_reg(*NAMES, target="y", add_bias=True)
        ),
        "polars-ols": lambda: frame.group_by("key").agg(
            fit=pl.col("y").least_squares.ols(*NAMES, add_intercept=True, mode="coefficients")
        ),
    }
    return race(
        case,
        lambda: linregc.grouped_least_squares(frame[NAMES], frame["y"], frame["key"]),
        peers,
        agree,
        8 if shuffled else 2,
    )


def windows(rows: int, window: int, case: str) -> Row:
    frame, design, y = (part[:rows] for part in table())
    peers = {
        STACKED: lambda: stacked_windows(design, y, window)[..., 0],
        "polars-ds": lambda: frame.select(
            fit=polars_ds.rolling_lin_reg(
                *NAMES, target="y", window_size=window, add_bias=True
            ).struct.field("coeffs")
        ),
        "polars-ols": lambda: frame.select(
            fit=pl.col("y").least_squares.rolling_ols(
                *NAMES, window_size=window, add_intercept=True, mode="coefficients"
            )
        ),
    }
    if rows <= 20_000:  # it takes half a minute for a million
        peers["RollingOLS"] = lambda: RollingOLS(y, design, window).fit().params
    return race(
        case,
        lambda: linregc.rolling_least_squares(frame[NAMES], frame["y"], window),
        peers,
        agree,
        3,
    )


def panel(case: str) -> Row:
    """A row for every stock on each day. The peer takes the days to be in order."""
    stocks, days, window = 500, 2_500, 252
    X, y, _ = synthetic(stocks * days, 3)
    day, stock = np.divmod(np.arange(len(y)), stocks)
    frame = pl.DataFrame(X, NAMES).with_columns(y=y, stock=stock, day=day.astype("M8[D]"))
    fit = pl.col("y").least_squares.rolling_ols(
        *NAMES, window_size=window, add_intercept=True, mode="coefficients"
    )
    return race(
        case,
        lambda: linregc.rolling_least_squares(frame, "y", window, groups="stock", time="day"),
        {"polars-ols": lambda: frame.select(fit=fit.over("stock"))},
        agree,
        10,
    )


def halflife(case: str) -> Row:
    X, y, _ = synthetic(200_000, 3)
    frame = pd.DataFrame(np.column_stack([X, y]))

    def by_covariances() -> np.ndarray:
        products = frame.ewm(halflife=60).cov().to_numpy().reshape(-1, 4, 4)[10:]
        return np.linalg.solve(products[:, :3, :3], products[:, :3, 3:])[..., 0]

    return race(
        case,
        lambda: linregc.rolling_least_squares(X, y, halflife=60),
        {"pandas ewm covariances": by_covariances},
        agree,
        1.5,
    )


def shops(codes: np.ndarray) -> np.ndarray:
    return np.array([f"shop {i:05}" for i in range(codes.max() + 1)], object)[codes]


# Each makes keys that sort as their codes do.
KEYS: dict[str, Callable[[np.ndarray], Any]] = {
    "pandas text": lambda codes: pd.Series(shops(codes), dtype="string[pyarrow]"),
    "pandas categorical": lambda codes: pd.Series(shops(codes), dtype="category"),
    "pandas period": lambda codes: pd.Series(pd.PeriodIndex.from_ordinals(codes, freq="D")),
    "two pandas columns as": lambda codes: pd.DataFrame({"i": codes // 100, "j": codes % 100}),
    "Polars text": lambda codes: pl.Series(shops(codes).tolist()),
    "Polars categorical": lambda codes: pl.Series(shops(codes).tolist(), dtype=pl.Categorical),
    "two Polars columns as": lambda codes: pl.DataFrame({"i": codes // 100, "j": codes % 100}),
}


def close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, atol=1e-6)


def kinds_of_key(kind: str, case: str) -> Row:
    """Both peers are handed int64 codes, so neither pays for the keys."""
    frame, design, y = table()
    codes = np.random.default_rng(0).permutation(np.arange(len(y)) // 50)

    def fit(keys: Any) -> np.ndarray:
        return linregc.grouped_least_squares(frame[NAMES], frame["y"], keys).coef

    peers = {
        "linregc with int64 keys": partial(fit, codes),
        STACKED: lambda: stacked_groups(design, y, codes)[:, :3],
    }
    return race(case, partial(fit, KEYS[kind](codes)), peers, close, 0.33)


def wide_groups(peer: str, target: float | None, case: str) -> Row:
    rng = np.random.default_rng(0)
    X, y, keys = rng.normal(size=(30, 2_000)), rng.normal(size=30), np.arange(30) // 15
    parts, targets = X.reshape(2, 15, -1), y.reshape(2, 15)

    def stacked() -> np.ndarray:
        A = parts - parts.mean(axis=1, keepdims=True)
        b = (targets - targets.mean(axis=1, keepdims=True))[..., None]
        transposed = A.transpose(0, 2, 1)
        return (transposed @ np.linalg.solve(A @ transposed + np.eye(15), b))[..., 0]

    peers = {
        LOOP: lambda: [linregc.least_squares(parts[i], targets[i], alpha=1).coef for i in (0, 1)],
        STACKED: stacked,
    }
    return race(
        case,
        lambda: linregc.grouped_least_squares(X, y, keys, alpha=1, min_rows=1).coef,
        {peer: peers[peer]},
        close,
        target,
    )


def many_targets(peer: str, target: float | None, case: str) -> Row:
    """Each contender returns the slopes of the last window."""
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(2_000, 5)), rng.normal(size=(2_000, 300))
    design = np.column_stack([X, np.ones(len(X))])
    peers = {
        LOOP: lambda: [linregc.rolling_least_squares(X, y, 60).coef[-1] for y in Y.T],
        STACKED: lambda: stacked_windows(design, Y, 60)[-1, :5].T,
    }
    return race(
        case,
        lambda: linregc.rolling_least_squares(X, Y, 60).coef[-1],
        {peer: peers[peer]},
        close,
        target,
    )


def cases() -> Iterator[Case]:
    yield "20,000 groups of 50 × 3, sorted", partial(groups, False)
    yield "20,000 groups of 50 × 3, shuffled", partial(groups, True)
    for rows, window in [(20_000, 60), (10**6, 60), (10**6, 6_000), (10**6, 300_000)]:
        yield f"{rows:,} × 3, window {window:,}", partial(windows, rows, window)
    yield "500 stocks × 2,500 days × 3, window 252, interleaved", panel
    yield "200,000 × 3, half-life 60", halflife
    for kind in KEYS:
        yield f"20,000 groups of 50 × 3, shuffled, {kind} keys", partial(kinds_of_key, kind)
    for name, measure, target in [
        ("2 ridge groups of 15 × 2,000", wide_groups, 0.5),
        ("2,000 × 5 with 300 targets, window 60", many_targets, 1.5),
    ]:
        yield name, partial(measure, STACKED, None)
        yield f"{name}, against a loop", partial(measure, LOOP, target)
