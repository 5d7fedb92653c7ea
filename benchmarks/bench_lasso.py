"""The lasso's path, its cross-validation and single fits, and non-negative least squares."""

from __future__ import annotations

import importlib.util
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import linregc
import numpy as np
import pandas as pd
import scipy.sparse
import skglm
from harness import Call, Case, Row, race
from r_peer import R
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, lasso_path

TITLE = "Lasso"
REACHED = 1e-2  # of the objective


def problem(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Standardised, with correlations of 0.5, and in the order that coordinate descent likes."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((d, n)).T
    X += rng.standard_normal((n, 1))
    X -= X.mean(0)
    X /= X.std(0)
    y = X[:, rng.choice(d, 20, replace=False)] @ rng.standard_normal(20) + rng.standard_normal(n)
    return X, y - y.mean()


def compare(
    case: str,
    X: np.ndarray,
    y: np.ndarray,
    alphas: Any,
    ours: Call,
    peers: Mapping[str, Call],
    target: float,
) -> Row:
    """Each call returns a row of coefficients for each alpha, or for as many as it reached."""

    def distances(coef: np.ndarray) -> tuple[np.ndarray, float]:
        coef = np.atleast_2d(coef)
        alpha = np.atleast_1d(alphas)[: len(coef)]
        residuals = y[:, None] - X @ coef.T
        pull = residuals.T @ X / len(y) / alpha[:, None]
        broken = np.where(coef == 0, np.abs(pull) - 1, np.abs(pull - np.sign(coef)))
        return np.mean(residuals**2, 0) / 2 + alpha * np.abs(coef).sum(1), max(broken.max(), 0)

    found = {}

    def agree(*answers: tuple[str, np.ndarray]) -> bool:
        found.update({name: distances(coef) for name, coef in answers if name not in found})
        best, theirs = (found[name][0] for name, _ in answers)
        excess = theirs / best[: len(theirs)] - 1
        if excess.min() < -1e-12:
            raise AssertionError(f"{answers[1][0]} found a lower objective")
        return len(theirs) == len(best) and excess.max() < REACHED

    def named(name: str, call: Call) -> Call:
        return lambda: (name, call())

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        calls = {name: named(name, call) for name, call in peers.items()}
        row = race(case, named("linregc", ours), calls, agree, target)
    gaps = ", ".join(f"{name} {gap:.0e}" for name, (_, gap) in found.items())
    return replace(row, note=f"off the optimum: {gaps}")


def glmnet_path(X: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> Call:
    """Only the entries that are not 0 come back from R."""
    session = R(pd.DataFrame({"y": y}), "library(glmnet); y <- table$y")
    session.put("X", X)
    session.put("alphas", alphas)

    def solve() -> np.ndarray:
        found = session.run("b <- glmnet(X, y, lambda = alphas)$beta; c(ncol(b), b@p, b@i, b@x)")
        count = int(found[0])
        starts = found[1 : count + 2].astype(int)
        columns, values = np.split(found[count + 2 :], 2)
        parts = values, columns.astype(int), starts
        return scipy.sparse.csr_array(parts, (count, X.shape[1])).toarray()

    return solve


def path(n: int, d: int, target: float, case: str) -> Row:
    X, y = problem(n, d)
    alphas = linregc.lasso_path(X, y).alphas
    peers = {
        "scikit-learn": lambda: lasso_path(X, y, alphas=alphas)[1].T,
        "glmnet": glmnet_path(X, y, alphas),
    }
    if importlib.util.find_spec("adelie"):
        import adelie

        options = {"lmda_path": alphas, "early_exit": False, "progress_bar": False}
        for name, threads in {
            "adelie": 1,
            "adelie in threads": linregc.runtime_info()["threads"],
        }.items():
            solve = partial(adelie.grpnet, X, adelie.glm.gaussian(y), n_threads=threads, **options)
            peers[name] = lambda solve=solve: solve().betas.toarray()
    return compare(case, X, y, alphas, lambda: linregc.lasso_path(X, y).coef, peers, target)


def cross_validated(n: int, d: int, target: float, case: str) -> Row:
    X, y = problem(n, d)

    def ours() -> linregc.LassoCVFit:
        return linregc.lasso_cv(X, y, standardize=False)

    peers = {"LassoCV": lambda: LassoCV().fit(X, y).coef_}
    return compare(case, X, y, ours().alpha, lambda: ours().coef, peers, target)


def single(n: int, d: int, target: float, case: str) -> Row:
    X, y = problem(n, d)
    alpha = np.abs(y @ X).max() / n / 100
    skglm.Lasso(alpha).fit(np.asfortranarray(X[:99]), y[:99])  # which compiles it
    peers = {
        "scikit-learn": lambda: Lasso(alpha).fit(X, y).coef_,
        "scikit-learn with XᵀX": lambda: Lasso(alpha, precompute=True).fit(X, y).coef_,
        "skglm": lambda: skglm.Lasso(alpha).fit(X, y).coef_,
    }
    return compare(case, X, y, alpha, lambda: linregc.lasso(X, y, alpha).coef, peers, target)


def non_negative(case: str) -> Row:
    X, y = problem(200_000, 100)
    return race(
        case,
        lambda: linregc.least_squares(X, y, positive=True).coef,
        {"scikit-learn": lambda: LinearRegression(positive=True).fit(X, y).coef_},
        np.allclose,
        20,
    )


def cases() -> Iterator[Case]:
    tall, square, wide = (200_000, 100), (10_000, 1_000), (500, 20_000)
    for title, measure, targets in [
        ("path", path, {tall: 4, square: 3, (500, 10_000): 1.5, wide: 1.2}),
        ("five folds", cross_validated, {tall: 60, square: 15}),
        ("one alpha", single, {tall: 3, square: 3}),
    ]:
        for (n, d), target in targets.items():
            yield f"lasso, {title}, {n:,} × {d:,}", partial(measure, n, d, target)
    yield "non-negative, 200,000 × 100", non_negative


def footnote() -> str:
    return (
        "A path has 100 alphas. The peers stop at their default tolerances, and count if their "
        f"objective is within {REACHED:.0%} of the least. Off the optimum is the worst breach of "
        "the optimality conditions, as a share of alpha. adelie pins NumPy 1, and runs on 2 after "
        "`pip install --no-deps adelie`."
    )
