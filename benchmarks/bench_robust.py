"""Instrumental variables, quantile regression and Huber's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import linregc
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from harness import Case, Row, race
from linearmodels.iv import IV2SLS
from r_peer import R, fixest
from sklearn.linear_model import HuberRegressor, QuantileRegressor

TITLE = "Instruments, quantiles and outliers"
ROWS = 1_000_000
LEAN = {"lean": True, "copy_data": False, "store_data": False}
agree = partial(np.allclose, atol=2e-3)


def instrumented_panel(rows: int) -> pd.DataFrame:
    rng, row = np.random.default_rng(0), np.arange(rows)
    keys = {"worker": row // 10, "year": row % 10}
    shared = sum(rng.normal(0, 0.3, rows)[each] for each in keys.values())
    a, b, c, z1, z2, confounder = rng.standard_normal((6, rows))
    treated = z1 + z2 / 2 + a + confounder + shared
    y = treated / 2 + a - b + c / 4 + confounder + shared + rng.standard_normal(rows)
    return pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "e": treated, "z1": z1, "z2": z2} | keys)


def with_error(fit: linregc.IvFit) -> list[float]:
    return [fit.coef[-1], 100 * fit.stderr[-1]]


def in_fixest(table: pd.DataFrame, arguments: str) -> object:
    row = f'coeftable(feols({arguments}, lean = TRUE))["fit_e", 1:2]'
    return fixest(table, f"unlist({row}) * c(1, 100)")


def in_pyfixest(formula: str, table: pd.DataFrame, vcov: object) -> list[float]:
    fit = pyfixest.feols(formula, table, vcov, **LEAN)
    return [fit.coef()["e"], 100 * fit.se()["e"]]


def absorbed_iv(case: str) -> Row:
    table, formula = instrumented_panel(ROWS), "y ~ a + b + c | worker + year | e ~ z1 + z2"
    peers = {
        "fixest": in_fixest(table, f"{formula}, table, cluster = ~worker"),
        "pyfixest": partial(in_pyfixest, formula, table, {"CRV1": "worker"}),
    }
    ours = partial(linregc.iv, formula, table, cluster="worker")
    return race(case, lambda: with_error(ours()), peers, agree, 8)


def robust_iv(rows: int, target: float | None, case: str) -> Row:
    table, formula = instrumented_panel(rows), "y ~ a + b + c | e ~ z1 + z2"
    with_ones = table.assign(one=1.0)
    exogenous = with_ones[["one", "a", "b", "c"]]

    def in_linearmodels() -> list[float]:
        fit = IV2SLS(table["y"], exogenous, table["e"], table[["z1", "z2"]]).fit()
        return [fit.params["e"], 100 * fit.std_errors["e"]]

    X = np.asfortranarray(with_ones[["one", "a", "b", "c", "e"]])
    Z = np.asfortranarray(with_ones[["one", "a", "b", "c", "z1", "z2"]])
    y = table["y"].to_numpy()

    def by_hand() -> list[float]:
        products = Z.T @ X
        first_stage = np.linalg.solve(Z.T @ Z, products)
        bread = np.linalg.solve(first_stage.T @ products, first_stage.T)
        coef = bread @ (Z.T @ y)
        scores = Z * (y - X @ coef)[:, None]
        return [coef[-1], 100 * np.sqrt(bread[-1] @ (scores.T @ scores) @ bread[-1])]

    peers = {"fixest": in_fixest(table, f'{formula}, table, vcov = "hetero"')}
    others = {
        "NumPy": by_hand,
        "pyfixest": partial(in_pyfixest, formula, table, "hetero"),
        "linearmodels": in_linearmodels,
    }
    ours = partial(linregc.iv, formula, table, covariance="hc1")
    return race(
        case, lambda: with_error(ours()), peers, partial(np.allclose, rtol=0.02), target, others
    )


def heavy_tails(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X, 1 + X @ rng.standard_normal(d) + rng.standard_t(3, n)


def quantile(n: int, d: int, q: float, target: float | None, case: str) -> Row:
    X, y = heavy_tails(n, d)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    setup = f"library(quantreg); X <- cbind(1, as.matrix(table[1:{d}])); y <- table$y"
    session = R(table, setup)
    methods = ["pfn", "fn"] if n > 5_000 else ["fn", "br"]
    peers = {
        f"quantreg's `{method}`": session.call(
            f'suppressWarnings(rq.fit(X, y, {q}, method = "{method}")$coefficients[-1])'
        )
        for method in methods
    }
    others = {"statsmodels": lambda: sm.QuantReg(y, sm.add_constant(X)).fit(q).params[1:]}
    if n <= 5_000:  # its linear programme takes minutes on more
        others["scikit-learn"] = lambda: QuantileRegressor(quantile=q, alpha=0).fit(X, y).coef_
    return race(case, lambda: linregc.quantile(X, y, q).coef, peers, agree, target, others)


def huber(n: int, d: int, target: float | None, case: str) -> Row:
    X, y = heavy_tails(n, d)
    design = np.c_[np.ones(n), X]

    def by_hand() -> np.ndarray:
        """Reweighted least squares, with Huber's step for the scale."""
        coef, weights, scale = np.zeros(d + 1), np.ones(n), y.std()
        while True:
            weighted = design * weights[:, None]
            last, coef = coef, np.linalg.solve(weighted.T @ design, weighted.T @ y)
            distances = np.abs(y - design @ coef)
            inside = np.minimum(distances, 1.35 * scale)
            scale = np.sqrt(inside @ inside / n)
            weights = np.minimum(1, 1.35 * scale / distances)
            if np.abs(coef - last).max() < 1e-5:
                return coef[1:]

    peers = {"scikit-learn": lambda: HuberRegressor(alpha=0).fit(X, y).coef_}
    return race(case, lambda: linregc.huber(X, y).coef, peers, agree, target, {"NumPy": by_hand})


def cases() -> Iterator[Case]:
    yield "IV, 1,000,000 rows, two absorbed factors, clustered", absorbed_iv
    yield "IV, the same rows without effects, robust errors", partial(robust_iv, ROWS, 20)
    yield "IV, 3,000 rows, robust errors", partial(robust_iv, 3_000, None)
    yield "median, 1,000,000 × 10", partial(quantile, ROWS, 10, 0.5, 6)
    yield "median, 50,000 × 20", partial(quantile, 50_000, 20, 0.5, 4)
    yield "95th percentile, 200,000 × 5", partial(quantile, 200_000, 5, 0.95, None)
    yield "median, 10,000 × 100", partial(quantile, 10_000, 100, 0.5, None)
    yield "median, 1,000 × 5", partial(quantile, 1_000, 5, 0.5, None)
    yield "Huber, 1,000,000 × 10", partial(huber, ROWS, 10, 10)
    yield "Huber, 20,000 × 200", partial(huber, 20_000, 200, None)
    yield "Huber, 1,000 × 5", partial(huber, 1_000, 5, None)
