"""Grouped and rolling fits. Of the peers, only statsmodels gives standard errors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import linregc
import numpy as np
import polars as pl
import polars_ds
import polars_ols  # noqa: F401 (it adds the namespace pl.col(...).least_squares)
from bench_least_squares import synthetic
from harness import Case, Row, race
from statsmodels.regression.rolling import RollingOLS

TITLE = "Groups and windows"
NAMES = ["a", "b", "c"]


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


def groups(shuffled: bool, case: str) -> Row:
    frame, design, y = table()
    keys = np.arange(len(y)) // 50
    keys = np.random.default_rng(0).permutation(keys) if shuffled else keys
    frame = frame.with_columns(key=keys)

    def stacked() -> np.ndarray:
        order = np.argsort(keys, kind="stable") if shuffled else slice(None)
        A, b = design[order].reshape(-1, 50, 4), y[order].reshape(-1, 50, 1)
        return np.linalg.solve(A.transpose(0, 2, 1) @ A, A.transpose(0, 2, 1) @ b)[..., 0]

    peers = {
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
        8,
        {"stacked NumPy": stacked},
    )


def windows(window: int, case: str) -> Row:
    frame, design, y = table()

    def stacked() -> np.ndarray:
        sums = np.cumsum(design[:, :, None] * np.column_stack([design, y])[:, None], axis=0)
        sums = sums[window:] - sums[:-window]
        return np.linalg.solve(sums[..., :4], sums[..., 4:])[..., 0]

    peers = {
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
    others = {"stacked NumPy": stacked}
    if window == 60:
        others["RollingOLS"] = lambda: RollingOLS(y, design, window).fit().params
    return race(
        case,
        lambda: linregc.rolling_least_squares(frame[NAMES], frame["y"], window),
        peers,
        agree,
        3,
        others,
    )


def cases() -> Iterator[Case]:
    yield "20,000 groups of 50 × 3, sorted", partial(groups, False)
    yield "20,000 groups of 50 × 3, shuffled", partial(groups, True)
    for window in (60, 6_000, 300_000):
        yield f"1,000,000 × 3, window {window:,}", partial(windows, window)
