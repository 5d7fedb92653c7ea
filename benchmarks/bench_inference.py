"""Clustered and Newey-West errors, and absorbed fixed effects."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import linregc
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from harness import Case, Row, race
from r_peer import fixest

TITLE = "Inference"
ROWS = 1_000_000
ROWS_IN_CLUSTER = 230
LEAN = {"lean": True, "copy_data": False, "store_data": False}
agree = partial(np.allclose, rtol=1e-3)


def panel(d: int) -> tuple[pd.DataFrame, list[str]]:
    rng, row, names = np.random.default_rng(0), np.arange(ROWS), [f"x{j}" for j in range(d)]
    keys = {"worker": row // 10, "year": row % 10, "time": row, "ring": row % 4_348}
    keys |= {"firm": rng.integers(4_348, size=ROWS)}
    shared = sum(rng.standard_normal(100_000)[keys[name]] for name in ("worker", "year", "firm"))
    X = rng.standard_normal((d, ROWS)) + shared / 2
    y = X.sum(axis=0) + shared + rng.standard_normal(ROWS)
    return pd.DataFrame(dict(zip(names, X, strict=True)) | {"y": y} | keys), names


def errors(kind: str, case: str) -> Row:
    table, names = panel(10)
    X, y, firm = table[names], table.y, table.firm.to_numpy()
    design, formula = sm.add_constant(X.to_numpy()), f"y ~ {' + '.join(names)}"
    ours: dict[str, Any] = {"cluster": firm}
    theirs: dict[str, Any] = {"groups": firm}
    vcov: dict[str, Any] = {"vcov": {"CRV1": "firm"}}
    if kind == "HAC":
        ours, theirs = {"covariance": "hac", "lags": 12}, {"maxlags": 12, "use_correction": True}
        vcov = {"vcov": "NW", "vcov_kwargs": {"lag": 12, "time_id": "time"}}
    peers = {
        "statsmodels": lambda: (
            sm.OLS(y.to_numpy(), design).fit(cov_type=kind, cov_kwds=theirs).bse[1:]
        ),
        "pyfixest": lambda: pyfixest.feols(formula, table, **vcov, **LEAN).se().to_numpy()[1:],
    }
    in_r = "NW(12) ~ time" if kind == "HAC" else "~firm"
    peers["fixest"] = fixest(table, f"se(feols({formula}, table, {in_r}, lean = TRUE))[-1]")
    return race(case, lambda: linregc.least_squares(X, y, **ours).stderr, peers, agree, 10)


def absorbing(factors: list[str], target: float, case: str) -> Row:
    table, names = panel(3)
    formula = f"y ~ {' + '.join(names)}"

    def ours() -> np.ndarray:
        return linregc.least_squares(formula, table, absorb=factors, cluster="worker").stderr

    def theirs(demeaner: object) -> np.ndarray:
        whole = f"{formula} | {' + '.join(factors)}"
        fit = pyfixest.feols(whole, table, {"CRV1": "worker"}, demeaner=demeaner, **LEAN)
        return fit.se().to_numpy()

    peers = {"pyfixest, LSMR": partial(theirs, pyfixest.LsmrDemeaner())}
    if "ring" not in factors:  # where its alternating projections take 20 s or more
        peers["pyfixest, MAP"] = partial(theirs, pyfixest.MapDemeaner())
    in_r = f"se(feols({formula} | {' + '.join(factors)}, table, ~worker, lean = TRUE))"
    peers["fixest"] = fixest(table, in_r)
    return race(case, ours, peers, agree, target)


def jackknife(factors: list[str], case: str) -> Row:
    """Its time is set beside that of our own clustered fit, of which it may take three."""
    table, names = panel(10)
    table["state"] = table.worker % 50
    formula = f"y ~ {' + '.join(names)}" + (f" | {' + '.join(factors)}" if factors else "")
    fit = partial(linregc.least_squares, formula, table, cluster="state")
    peers = {"our clustered fit": lambda: fit().stderr}
    is_near = partial(np.allclose, rtol=0.05)
    return race(case, lambda: fit(covariance="hc3").stderr, peers, is_near, 0.33)


def beside_classical(rows: int, d: int, levels: list[int], clustered: bool, case: str) -> Row:
    """Its time is set beside that of our own classical fit, of which it may take three."""
    rng = np.random.default_rng(0)
    X: Any = rng.standard_normal((rows, d))
    y = X[:, 0] + rng.standard_normal(rows)
    if levels:
        factors = {f"f{count}": pd.Categorical(rng.integers(count, size=rows)) for count in levels}
        X = pd.DataFrame(X).add_prefix("x").assign(**factors)
    keys = rng.integers(rows // ROWS_IN_CLUSTER, size=rows)
    options: dict[str, Any] = {"cluster": keys} if clustered else {"covariance": "hc1"}
    fit = partial(linregc.least_squares, X, y)
    peers = {"our classical fit": lambda: fit().stderr[:d].mean()}
    is_near = partial(np.allclose, rtol=0.1)
    return race(case, lambda: fit(**options).stderr[:d].mean(), peers, is_near, 0.33)


def cases() -> Iterator[Case]:
    yield "1,000,000 × 10, clustered", partial(errors, "cluster")
    yield "1,000,000 × 10, Newey-West with 12 lags", partial(errors, "HAC")
    yield "1,000,000 × 10, jackknife over 50 clusters", partial(jackknife, [])
    yield "the same, absorbing workers and years", partial(jackknife, ["worker", "year"])
    for rows, d, levels in [
        (ROWS, 10, []),
        (ROWS, 50, []),
        (20_000, 1000, []),
        (ROWS, 10, [5, 12, 50, 200, 700]),
    ]:
        name = f"{rows:,} × {d:,}"
        if levels:
            name += f" and five factors of {sum(levels)} levels"
        timed = partial(beside_classical, rows, d, levels)
        yield f"{name}, hc1", partial(timed, False)
        yield f"{name}, {rows // ROWS_IN_CLUSTER:,} clusters", partial(timed, True)
    name = "1,000,000 × 3, clustered, absorbing 100,000 workers and 10 years"
    yield name, partial(absorbing, ["worker", "year"], 8)
    yield (
        "absorbing those and 4,348 firms, at random",
        partial(absorbing, ["worker", "year", "firm"], 4),
    )
    yield (
        "absorbing those and firms poorly connected",
        partial(absorbing, ["worker", "year", "ring"], 3),
    )
