"""Generalised linear models, with absorbed effects and with the lasso."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterator
from functools import partial

import glum
import linregc
import numpy as np
import pandas as pd
import pyfixest
from harness import Case, Row, race
from r_peer import R, fixest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor

TITLE = "Generalised linear models"
ROWS = 1_000_000
agree = partial(np.allclose, atol=2e-3)


def poisson(case: str) -> Row:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, 20))
    y = rng.poisson(np.exp(X @ rng.normal(0, 0.1, 20))).astype(float)
    design = np.c_[np.ones(ROWS), X]

    def by_hand() -> np.ndarray:
        coef = np.r_[np.log(y.mean()), np.zeros(20)]
        step = coef + 1
        while np.abs(step).max() > 1e-4:
            mean = np.exp(design @ coef)
            step = np.linalg.solve(design.T @ (design * mean[:, None]), design.T @ (y - mean))
            coef += step
        return coef[1:]

    peers = {
        "scikit-learn": lambda: PoissonRegressor(alpha=0).fit(X, y).coef_,
        "scikit-learn, Newton": lambda: (
            PoissonRegressor(alpha=0, solver="newton-cholesky").fit(X, y).coef_
        ),
        "glum": lambda: glum.GeneralizedLinearRegressor(family="poisson", alpha=0).fit(X, y).coef_,
        "Newton in NumPy": by_hand,
    }
    return race(case, lambda: linregc.glm(X, y, family="poisson").coef, peers, agree, 3)


def tweedie(case: str) -> Row:
    rng, rows = np.random.default_rng(0), 700_000
    codes = [rng.integers(levels, size=rows) for levels in (6, 11, 22, 2, 12, 8)]
    frame = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["age", "power", "density"])
    predictor = frame @ [0.2, -0.1, 0.1] + sum(rng.normal(0, 0.2, 22)[each] for each in codes)
    claims = rng.poisson(0.1 * np.exp(predictor))
    y = rng.gamma(2 * claims, 500)
    frame = frame.assign(**{f"factor{k}": pd.Categorical(each) for k, each in enumerate(codes)})
    model = glum.GeneralizedLinearRegressor(
        family=glum.TweedieDistribution(1.5), alpha=0, drop_first=True
    )
    peers = {"glum": lambda: model.fit(frame, y).coef_}
    return race(case, lambda: linregc.glm(frame, y, family="tweedie").coef, peers, agree, 3)


def absorbing(factors: str, target: float, case: str) -> Row:
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    keys = {"worker": row // 10, "year": row % 10, "firm": rng.integers(4_348, size=ROWS)}
    shared = sum(rng.normal(0, 0.3, 100_000)[each] for each in keys.values())
    X = rng.standard_normal((3, ROWS)) + shared
    y = rng.poisson(np.exp([0.2, -0.1, 0.1] @ X + shared))
    table = pd.DataFrame(dict(zip("abc", X, strict=True)) | {"y": y} | keys)
    formula = f"y ~ a + b + c | {factors}"
    lean = {"lean": True, "copy_data": False, "store_data": False}
    peers = {
        "fixest": fixest(table, f"coef(fepois({formula}, table, cluster = ~worker, lean = TRUE))"),
        "pyfixest": lambda: pyfixest.fepois(formula, table, {"CRV1": "worker"}, **lean).coef(),
    }
    ours = partial(linregc.glm, formula, table, family="poisson", cluster="worker")
    return race(case, lambda: ours().coef, peers, agree, target)


def labelled(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = np.asfortranarray(rng.standard_normal((n, d)))
    X = (X - X.mean(0)) / X.std(0)
    return X, (rng.random(n) < expit(X[:, :20] @ rng.normal(0, 0.5, 20))).astype(float)


def logistic_path(n: int, d: int, target: float, case: str) -> Row:
    X, y = labelled(n, d)
    ours = partial(linregc.lasso_path, X, y, family="binomial")
    alphas = ours().alphas
    grid = f"exp(seq(log({alphas[0]:.17g}), log({alphas[-1]:.17g}), length.out = {len(alphas)}))"
    table = pd.DataFrame({"x": X.ravel("F"), "y": np.tile(y, d)})
    setup = f"library(glmnet); X <- matrix(table$x, {n}); y <- table$y[1:{n}]"
    last = f'glmnet(X, y, "binomial", lambda = {grid})$beta[, {len(alphas)}]'
    peers = {"glmnet": R(table, setup).call(last)}
    if importlib.util.find_spec("adelie"):
        import adelie

        options = {"lmda_path": alphas, "early_exit": False, "progress_bar": False}
        solve = partial(adelie.grpnet, X, adelie.glm.binomial(y), **options)
        peers["adelie"] = lambda: solve().betas[-1].toarray().ravel()
    return race(case, lambda: ours().coef[-1], peers, partial(np.allclose, atol=3e-2), target)


def one_penalty(case: str) -> Row:
    X, y = labelled(100_000, 100)
    X, alpha = np.ascontiguousarray(X), 1e-3
    model = LogisticRegression(l1_ratio=1, C=1 / (alpha * len(y)), solver="liblinear")
    lasso = glum.GeneralizedLinearRegressor(family="binomial", alpha=alpha, l1_ratio=1)
    peers = {"liblinear": lambda: model.fit(X, y).coef_[0], "glum": lambda: lasso.fit(X, y).coef_}
    return race(case, lambda: linregc.lasso(X, y, alpha, family="binomial").coef, peers, agree, 4)


def cases() -> Iterator[Case]:
    yield "Poisson, 1,000,000 × 20", poisson
    yield "Tweedie, 700,000 rows with six factors", tweedie
    name = "Poisson, 1,000,000 × 3, clustered, absorbing 100,000 workers and 10 years"
    yield name, partial(absorbing, "worker + year", 5)
    yield "the same with 4,348 firms too", partial(absorbing, "worker + year + firm", 4)
    yield "logistic lasso path, 100,000 × 100", partial(logistic_path, 100_000, 100, 2)
    yield "logistic lasso path, 500 × 10,000", partial(logistic_path, 500, 10_000, 1)
    yield "one l1 penalty, 100,000 × 100", one_penalty
