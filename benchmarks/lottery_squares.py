"""The lottery's contests for least squares and its relatives."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import linregc
import linregc.sklearn
import numpy as np
import polars as pl
import polars_ds
import polars_ols  # noqa: F401 (it adds the namespace pl.col(...).least_squares)
import scipy.sparse
import sklearn.linear_model as sklearn
import sklearnex.linear_model as onedal
from harness import Call
from lottery_contest import (
    Contest,
    Entry,
    Solution,
    by_estimator,
    in_r_as_table,
    on_design,
    our_entry,
    predictors,
)
from lottery_draws import Data

ALPHAS = np.geomspace(0.01, 1e4, 20)
FOLDS = 5
_MOST_DENSE = 10_000  # columns of a sparse matrix whose products are formed


def are_close(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=0.02, atol=1e-9)


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.ones(len(X), X.dtype)])


def products(X: Any, y: np.ndarray, weights: np.ndarray | None = None) -> tuple[Any, Any]:
    """Both sides of the normal equations, with the intercept last and no copy of X for it."""
    roots = np.ones(X.shape[0], X.dtype) if weights is None else np.sqrt(weights).astype(X.dtype)
    y = y.astype(X.dtype, copy=False)
    if weights is not None:
        X, y = X * roots[:, None], (y.T * roots).T
    gram, sums = X.T @ X, roots @ X
    gram = gram.toarray() if scipy.sparse.issparse(gram) else gram
    whole = np.block([[gram, sums[:, None]], [sums, roots @ roots]])
    return whole, np.concatenate([X.T @ y, (roots @ y)[None]])


def normal_equations(X: Any, y: np.ndarray, alpha: float, weights: Any) -> Solution:
    rows, columns = X.shape
    if rows < columns and not scipy.sparse.issparse(X):  # by the products of the rows
        means = X.mean(axis=0)
        centred = X - means
        gram = centred @ centred.T
        gram[range(rows), range(rows)] += alpha
        coef = np.linalg.solve(gram, y - y.mean(axis=0)).T @ centred
        return coef, y.mean(axis=0) - coef @ means
    gram, right = products(X, y, weights)
    if alpha:
        gram[range(columns), range(columns)] += alpha
    solution = np.linalg.solve(gram, right)
    return solution[:-1].T, solution[-1]


def squares(data: Data) -> Contest:
    alpha = 1.0 if data.drawn.is_penalised else 0.0
    weights = data.weights if data.drawn.model == "weighted least squares" else None
    weighted = {} if weights is None else {"sample_weight": weights}

    def estimator(module: Any) -> Any:
        return module.Ridge(alpha) if alpha else module.LinearRegression()

    def objective(solution: Solution) -> float:
        errors = (data.y - predictors(data, solution)).T ** 2
        return np.sum(errors * (1 if weights is None else weights)) + alpha * np.sum(
            solution[0] ** 2
        )

    peers = {}
    if data.drawn.columns + data.drawn.levels <= _MOST_DENSE or data.drawn.density == 1:
        peers["NumPy"] = on_design(data, lambda X: normal_equations(X, data.y, alpha, weights))
    peers["scikit-learn"] = by_estimator(data, estimator(sklearn), **weighted)
    if weights is None and not scipy.sparse.issparse(data.design):
        peers["oneDAL"] = by_estimator(data, estimator(onedal))
    ours = our_entry(
        data, linregc.least_squares, estimator(linregc.sklearn), alpha=alpha, **weighted
    )
    return Contest(ours, peers, objective)


def sums_by_key(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    rows = len(keys)
    return scipy.sparse.csc_array((np.ones(rows, values.dtype), keys, np.arange(rows + 1))) @ values


def sandwich(X: np.ndarray, y: np.ndarray, clusters: np.ndarray | None, absorbed: int = 1) -> Any:
    """The standard errors, with the usual small-sample factors."""
    rows, columns = X.shape
    bread = np.linalg.inv(X.T @ X)
    scores = X * (y - X @ (bread @ (y @ X)))[:, None]
    factor = rows / (rows - columns - absorbed)
    if clusters is not None:
        scores = sums_by_key(scores, clusters)
        factor *= len(scores) / (len(scores) - 1) * (rows - 1) / rows
    return np.sqrt(factor * np.diag(bread @ (scores.T @ scores) @ bread))


def with_errors(data: Data) -> Contest:
    """Absorbed effects come with errors that are clustered by the same keys."""
    model, keys, y = data.drawn.model, data.keys, data.y
    clusters = None if model == "robust errors" else keys
    absorbs = model == "absorbed effects"

    def by_hand(X: np.ndarray) -> np.ndarray:
        if not absorbs:
            return sandwich(X - X.mean(axis=0), y - y.mean(), clusters)
        counts = np.bincount(keys).astype(X.dtype)
        within = X - (sums_by_key(X, keys) / counts[:, None])[keys]
        return sandwich(within, y - (np.bincount(keys, y) / counts)[keys].astype(y.dtype), keys)

    options = {"covariance": "hc1"} if clusters is None else {"cluster": keys}
    if absorbs:
        options["absorb"] = keys
    formula = "y ~ " + " + ".join(data.names) + (" | key" if absorbs else "")
    errors = '"hetero"' if clusters is None else "~key"
    code = f"tail(se(feols({formula}, table, {errors}, lean = TRUE)), {len(data.names)})"
    return Contest(
        our_entry(data, linregc.least_squares, answer=lambda fit: fit.stderr, **options),
        {"NumPy": on_design(data, by_hand)},
        lambda stderr: stderr[:3],
        are_close,
        {"fixest": in_r_as_table(data, code, key=keys)},
    )


def ridge_by_folds(X: Any, y: np.ndarray) -> Solution:
    """One eigendecomposition of each fold's training products serves every alpha."""
    y = y.reshape(len(y), -1)
    ends = np.linspace(0, len(y), FOLDS + 1).astype(int)
    folds = [products(X[a:b], y[a:b]) for a, b in pairwise(ends)]
    gram, right = (sum(each) for each in zip(*folds, strict=True))
    errors = np.zeros(len(ALPHAS))
    for own_gram, own_right in folds:
        G, r = gram - own_gram, right - own_right
        means = G[-1, :-1] / G[-1, -1]
        values, vectors = np.linalg.eigh(G[:-1, :-1] - np.outer(means, G[-1, :-1]))
        rotated = vectors.T @ (r[:-1] - np.outer(means, r[-1]))
        coef = vectors @ (rotated / (values + ALPHAS[:, None])[..., None])
        whole = np.concatenate([coef, (r[-1] / G[-1, -1] - means @ coef)[:, None]], axis=1)
        errors += (whole * (own_gram @ whole - 2 * own_right)).sum(axis=(1, 2))
    gram[range(X.shape[1]), range(X.shape[1])] += ALPHAS[errors.argmin()]
    solution = np.linalg.solve(gram, right)
    return solution[:-1].T, solution[-1]


def ridge_cv(data: Data) -> Contest:
    """Each has folds of its own, so every answer counts."""
    peers = {"RidgeCV": by_estimator(data, sklearn.RidgeCV(ALPHAS))}
    if data.drawn.columns + data.drawn.levels < min(data.drawn.rows, _MOST_DENSE):
        peers = {"NumPy": on_design(data, lambda X: ridge_by_folds(X, data.y)), **peers}
    estimator = linregc.sklearn.RidgeCV(ALPHAS, cv=FOLDS)
    ours = our_entry(data, linregc.ridge_cv, estimator, alphas=ALPHAS)
    return Contest(ours, peers, lambda _: 0.0)


def iv(data: Data) -> Contest:
    rng = np.random.default_rng(0)
    z = rng.standard_normal((data.drawn.rows, 2))
    e, y = z @ [1, 0.5] + data.y / 2 + rng.standard_normal(len(z)), data.y

    def by_hand(X: np.ndarray) -> np.ndarray:
        columns = np.column_stack([z, X, e])
        columns -= columns.mean(axis=0)
        Z, regressors = columns[:, :-1], columns[:, 2:]
        gram = columns.T @ columns
        first_stage = np.linalg.solve(gram[:-1, :-1], gram[:-1, 2:])
        bread = np.linalg.solve(first_stage.T @ gram[:-1, 2:], first_stage.T)
        scores = Z * (y - y.mean() - regressors @ (bread @ (y @ Z)))[:, None]
        factor = len(y) / (len(y) - regressors.shape[1] - 1)
        return np.sqrt(factor * np.diag(bread @ (scores.T @ scores) @ bread.T))[-1]

    more = {"e": e, "z1": z[:, 0], "z2": z[:, 1]}
    formula = f"y ~ {' + '.join(data.names)} | e ~ z1 + z2"

    def ours() -> Call:
        is_formula = data.drawn.interface == "formula"
        arguments = (formula, data.table(y=y, **more)) if is_formula else (data.table(), y, e, z)
        return lambda: linregc.iv(*arguments, covariance="hc1").stderr[-1]

    code = f'se(feols({formula}, table, "hetero", lean = TRUE))["fit_e"]'
    in_r = {"fixest": in_r_as_table(data, code, **more)}
    return Contest(ours, {"NumPy": on_design(data, by_hand)}, np.ravel, are_close, in_r)


def in_polars(data: Data, query: Callable[[pl.DataFrame], pl.DataFrame]) -> list[Entry]:
    def entry() -> Call:
        frame = pl.DataFrame(data.X, data.names, orient="row").with_columns(y=data.y, key=data.keys)
        return partial(query, frame)

    return [entry]


def in_float64(frame: pl.DataFrame) -> pl.DataFrame:
    """polars-ols fails on float32."""
    return frame.cast({pl.Float32: pl.Float64})


def last_slope(answer: Any) -> float:
    """The first coefficient of the last fit."""
    if not isinstance(answer, pl.DataFrame):
        return answer[-1, 0]
    fit = (answer.sort("key") if "key" in answer.columns else answer)["fit"][-1]
    return next(iter(fit.values() if isinstance(fit, dict) else fit))


def groups(data: Data) -> Contest:
    keys, names = data.keys, data.names

    def stacked(X: np.ndarray) -> np.ndarray:
        """The groups are padded with rows of zeros to the same length."""
        counts = np.bincount(keys)
        rows = np.column_stack([with_ones(X), data.y])
        if (keys[1:] < keys[:-1]).any():
            rows = rows[np.argsort(keys, kind="stable")]
        padded = np.zeros((len(counts), counts.max(), rows.shape[1]), rows.dtype)
        padded[np.arange(counts.max()) < counts[:, None]] = rows
        gram = padded.transpose(0, 2, 1) @ padded
        return np.linalg.solve(gram[:, :-1, :-1], gram[:, :-1, -1:])[..., 0]

    by_ds = polars_ds.lin_reg(*names, target="y", add_bias=True)
    by_ols = pl.col("y").least_squares.ols(*names, add_intercept=True, mode="coefficients")
    peers = {
        "NumPy": on_design(data, stacked),
        "polars-ds": in_polars(data, lambda frame: frame.group_by("key").agg(fit=by_ds)),
        "polars-ols": in_polars(
            data, lambda frame: in_float64(frame).group_by("key").agg(fit=by_ols)
        ),
    }
    ours = our_entry(data, linregc.grouped_least_squares, answer=lambda fit: fit.coef, groups=keys)
    return Contest(ours, peers, last_slope, are_close)


def windows(data: Data) -> Contest:
    window, names = data.drawn.keys, data.names

    def stacked(X: np.ndarray) -> np.ndarray:
        design = with_ones(X.astype(float, copy=False))
        sums = np.cumsum(design[:, :, None] * np.column_stack([design, data.y])[:, None], axis=0)
        sums = sums[window:] - sums[:-window]
        return np.linalg.solve(sums[..., :-1], sums[..., -1:])[..., 0]

    by_ds = polars_ds.rolling_lin_reg(*names, target="y", window_size=window, add_bias=True)
    by_ols = pl.col("y").least_squares.rolling_ols(
        *names, window_size=window, add_intercept=True, mode="coefficients"
    )
    peers = {
        "polars-ols": in_polars(data, lambda frame: in_float64(frame).select(fit=by_ols)),
        "polars-ds": in_polars(data, lambda frame: frame.select(fit=by_ds.struct.field("coeffs"))),
        "NumPy": on_design(data, stacked),
    }
    ours = our_entry(
        data, linregc.rolling_least_squares, answer=lambda fit: fit.coef, window=window
    )
    return Contest(ours, peers, last_slope, are_close)


CONTESTS = {
    **dict.fromkeys(["least squares", "weighted least squares", "ridge"], squares),
    **dict.fromkeys(["robust errors", "clustered errors", "absorbed effects"], with_errors),
    "ridge_cv": ridge_cv,
    "iv": iv,
    "groups": groups,
    "windows": windows,
}
