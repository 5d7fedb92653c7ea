"""The lottery's contests for the lasso, the likelihoods, the robust losses and the perceptron."""

from __future__ import annotations

from functools import partial
from typing import Any

import adelie
import glum
import linregc
import linregc.sklearn as estimators
import numpy as np
import pandas as pd
import scipy.sparse
import skglm
import sklearn.linear_model as sklearn
import sklearnex.linear_model as onedal
from lottery_contest import (
    Contest,
    Solution,
    by_estimator,
    fitted,
    in_r_as_matrix,
    on_design,
    our_entry,
    predictors,
)
from lottery_draws import Data
from scipy.special import expit, logsumexp

QUANTILE = 0.75
EPSILON = 1.35
EPOCHS = 5
MANY_STEPS = 10_000  # so that a peer stops at its tolerance, and not at its limit
_MOST_HESSIAN = 5_000  # parameters, past which the peers that form it run out of time


def compile_skglm() -> None:
    """Once, before any process forks."""
    X, y = np.asfortranarray(np.random.default_rng(0).random((9, 3))), np.arange(9.0)
    for design in (X, scipy.sparse.csc_array(X)):
        skglm.Lasso(0.01).fit(design, y)


def by_glum(data: Data, **options: Any) -> Any:
    """It takes a factor as it is, which is quicker than its dummies."""
    model = glum.GeneralizedLinearRegressor(drop_first=not data.drawn.is_penalised, **options)
    if not data.drawn.levels:
        return by_estimator(data, model, by_columns=True)

    def entry() -> Any:
        table = pd.DataFrame(data.X, columns=data.names).assign(factor=pd.Categorical(data.codes))
        return lambda: fitted(model, table, data.y)

    return [entry]


def by_adelie(data: Data, family: Any, alphas: np.ndarray) -> Any:
    def solve(X: Any, threads: int) -> Solution:
        X = X.astype(float, copy=False)
        X = adelie.matrix.sparse(scipy.sparse.csc_matrix(X)) if scipy.sparse.issparse(X) else X
        options = {"lmda_path": alphas, "early_exit": False, "progress_bar": False}
        X = np.asfortranarray(X) if isinstance(X, np.ndarray) else X
        state = adelie.grpnet(X, family(data.y.astype(float)), n_threads=threads, **options)
        return state.betas[-1].toarray(), state.intercepts[-1]

    counts = {"adelie": 1, "adelie in threads": linregc.runtime_info()["threads"]}
    return {
        name: on_design(data, partial(solve, threads=count), by_columns=True)
        for name, count in counts.items()
    }


def by_glmnet(data: Data, family: str, alphas: np.ndarray, folds: bool = False) -> Any:
    if data.design.shape[1] == 1:
        return {}  # which it refuses
    grid = f"exp(seq(log({alphas[0]:.17g}), log({alphas[-1]:.17g}), length.out = {len(alphas)}))"
    arguments = f'X, y, family = "{family}", lambda = {grid}, standardize = FALSE'
    code = f"f <- glmnet({arguments}); k <- length(f$a0); c(f$a0[k], f$beta[, k])"
    if folds:
        code = f"c(0, cv.glmnet({arguments}, nfolds = 5)$lambda.min)"
    return {"glmnet": in_r_as_matrix(data, code)}


def largest_alpha(data: Data) -> float:
    return float(np.abs(data.design.T @ (data.y - data.y.mean())).max() / len(data.y))


def lasso(data: Data) -> Contest:
    """One alpha, a path, which is judged at its last alpha, or five folds, which all count."""
    model = data.drawn.model
    is_wide = data.design.shape[1] > len(data.y)
    alphas = largest_alpha(data) * np.geomspace(1, 0.01 if is_wide else 0.001, 100)
    if model == "lasso":
        alphas = alphas[:1] / 30
    alpha = alphas[-1]

    def objective(solution: Solution) -> float:
        errors = data.y - predictors(data, solution)
        return np.mean(errors**2) / 2 + alpha * np.abs(solution[0]).sum()

    in_r = by_glmnet(data, "gaussian", alphas, folds=model == "lasso_cv")
    if model == "lasso_cv":
        estimator = estimators.LassoCV(alphas=alphas)
        ours = our_entry(data, linregc.lasso_cv, estimator, alphas=alphas, standardize=False)
        peers = {"LassoCV": by_estimator(data, sklearn.LassoCV(alphas=alphas), by_columns=True)}
        return Contest(ours, peers, lambda _: 0.0, in_r=in_r)
    peers = by_adelie(data, adelie.glm.gaussian, alphas)
    if model == "lasso":
        ours = our_entry(
            data, linregc.lasso, estimators.Lasso(alpha), alpha=alpha, standardize=False
        )
        has_gram = not is_wide and not scipy.sparse.issparse(data.design)
        estimator = sklearn.Lasso(alpha, precompute=has_gram, max_iter=MANY_STEPS)
        peers["scikit-learn"] = by_estimator(data, estimator, by_columns=True)

        def by_skglm(X: Any) -> Solution:
            X = X.astype(float) if scipy.sparse.issparse(X) else np.asfortranarray(X, float)
            return fitted(skglm.Lasso(alpha), X, data.y.astype(float))

        peers["skglm"] = on_design(data, by_skglm, by_columns=True)
        return Contest(ours, peers, objective, in_r=in_r)

    def by_scikit_learn(X: np.ndarray) -> Solution:
        means, y = X.mean(axis=0), data.y.astype(X.dtype)
        coef = sklearn.lasso_path(X - means, y - y.mean(), alphas=alphas)[1][:, -1]
        return coef, y.mean() - means @ coef

    if not scipy.sparse.issparse(data.design):  # whose centring it leaves to the caller
        peers["scikit-learn"] = on_design(data, by_scikit_learn)

    def last(path: Any) -> Solution:
        return path.coef[-1], path.intercept[-1]

    ours = our_entry(data, linregc.lasso_path, answer=last, alphas=alphas, standardize=False)
    return Contest(ours, peers, objective, in_r=in_r)


def log_loss(data: Data, solution: Solution) -> float:
    scores = predictors(data, solution)
    if scores.ndim == 1:
        return np.sum(np.logaddexp(0, scores) - data.y * scores)
    return np.sum(logsumexp(scores, 1) - scores[np.arange(len(scores)), data.y])


def newton(X: np.ndarray, y: np.ndarray, family: str, alpha: float = 0) -> Solution:
    """Fisher's scoring, by hand."""
    design = np.column_stack([X, np.ones(len(y), X.dtype)])
    coef = np.zeros(design.shape[1], X.dtype)
    coef[-1] = 0 if family == "binomial" else np.log(y.mean())
    penalty = np.r_[np.full(X.shape[1], alpha), 0].astype(X.dtype)
    y = y.astype(X.dtype)
    for _ in range(50):
        mean = expit(design @ coef) if family == "binomial" else np.exp(design @ coef)
        residuals, scaled = y / mean - 1 if family == "gamma" else y - mean, design
        if family != "gamma":
            scaled = design * np.sqrt(mean * (1 - mean) if family == "binomial" else mean)[:, None]
        gradient = residuals @ design - penalty * coef
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalty), gradient)
        coef += step
        if step @ gradient < 1e-4 * len(y):
            break
    return coef[:-1], coef[-1]


def logistic(data: Data) -> Contest:
    is_dense, outputs = not scipy.sparse.issparse(data.design), data.drawn.outputs
    has_hessian = data.design.shape[1] * outputs <= _MOST_HESSIAN
    peers = {}
    if is_dense and has_hessian and outputs == 1:
        peers["NumPy"] = on_design(data, lambda X: newton(X, data.y, "binomial", 1))
    for solver in ("lbfgs", "newton-cholesky", "newton-cg"):
        if has_hessian or solver != "newton-cholesky":
            estimator = sklearn.LogisticRegression(solver=solver, max_iter=MANY_STEPS)
            peers[f"scikit-learn's {solver}"] = by_estimator(data, estimator)
    if is_dense:
        peers["oneDAL"] = by_estimator(data, onedal.LogisticRegression(max_iter=MANY_STEPS))
    if has_hessian and outputs == 1:
        peers["glum"] = by_glum(data, family="binomial", alpha=1 / len(data.y), l1_ratio=0)
    ours = our_entry(data, linregc.logistic, estimators.LogisticRegression(), alpha=1)
    return Contest(ours, peers, lambda found: log_loss(data, found) + np.sum(found[0] ** 2) / 2)


def logistic_lasso(data: Data) -> Contest:
    alpha, rows = largest_alpha(data) / 10, len(data.y)
    alphas = np.array([alpha])
    liblinear = sklearn.LogisticRegression(l1_ratio=1, C=1 / (alpha * rows), solver="liblinear")
    peers = {
        **by_adelie(data, adelie.glm.binomial, alphas),
        "liblinear": by_estimator(data, liblinear),
        "glum": by_glum(data, family="binomial", alpha=alpha, l1_ratio=1),
    }
    estimator = estimators.LogisticRegression(l1_ratio=1, C=1 / (alpha * rows))
    options = {"alpha": alpha, "family": "binomial", "standardize": False}
    return Contest(
        our_entry(data, linregc.lasso, estimator, **options),
        peers,
        lambda found: log_loss(data, found) / rows + alpha * np.abs(found[0]).sum(),
        in_r=by_glmnet(data, "binomial", alphas),
    )


def glm(data: Data) -> Contest:
    family, y = data.drawn.model, data.y
    name = f"{family.title()}Regressor"

    def deviance(solution: Solution) -> float:
        mean = np.exp(predictors(data, solution))
        if family == "gamma":
            return np.sum(y / mean - 1 - np.log(y / mean))
        return np.sum(y * np.log(np.maximum(y, 1) / mean) - y + mean)

    peers = {}
    if not scipy.sparse.issparse(data.design):
        peers["NumPy"] = on_design(data, lambda X: newton(X, y, family))
    for solver in ("lbfgs", "newton-cholesky"):
        estimator = getattr(sklearn, name)(alpha=0, solver=solver, max_iter=MANY_STEPS)
        peers[f"scikit-learn's {solver}"] = by_estimator(data, estimator)
    peers["glum"] = by_glum(data, family=family, link="log", alpha=0)
    ours = our_entry(data, linregc.glm, getattr(estimators, name)(alpha=0), family=family)
    return Contest(ours, peers, deviance)


def quantile(data: Data) -> Contest:
    def check_loss(solution: Solution) -> float:
        errors = data.y - predictors(data, solution)
        return np.sum(errors * (QUANTILE - (errors < 0)))

    in_r = {
        f"quantreg's {method}": in_r_as_matrix(
            data, f'rq.fit(cbind(1, X), y, {QUANTILE}, method = "{method}")$coefficients'
        )
        for method in (("pfn", "fn") if len(data.y) > 5_000 else ("fn", "br"))
    }
    estimator = estimators.QuantileRegressor(quantile=QUANTILE, alpha=0)
    return Contest(
        our_entry(data, linregc.quantile, estimator, q=QUANTILE), {}, check_loss, in_r=in_r
    )


def huber(data: Data) -> Contest:
    y = data.y

    def next_scale(distances: np.ndarray, scale: float) -> float:
        return np.sqrt(np.mean(np.minimum(distances, EPSILON * scale) ** 2))

    def objective(solution: Solution) -> float:
        distances = np.abs(y - predictors(data, solution))
        scale = distances.mean()
        for _ in range(20):
            scale = next_scale(distances, scale)
        inside = np.minimum(distances, EPSILON * scale)
        return np.mean(scale + inside * (2 * distances - inside) / scale)

    def by_hand(X: np.ndarray) -> Solution:
        """Reweighted least squares, with Huber's step for the scale."""
        design = np.column_stack([X, np.ones(len(y), X.dtype)])
        weights, scale = np.ones_like(y), y.std()
        for _ in range(100):
            weighted = design * weights[:, None]
            coef = np.linalg.solve(weighted.T @ design, y @ weighted)
            distances = np.abs(y - design @ coef)
            last, scale = scale, next_scale(distances, scale)
            weights = np.minimum(1, EPSILON * scale / distances)
            if abs(scale - last) < 2e-3 * scale:
                break
        return coef[:-1], coef[-1]

    peers = {
        "NumPy": on_design(data, by_hand),
        "scikit-learn": by_estimator(data, sklearn.HuberRegressor(alpha=0, max_iter=MANY_STEPS)),
    }
    return Contest(
        our_entry(data, linregc.huber, estimators.HuberRegressor(alpha=0)), peers, objective
    )


def perceptron(data: Data) -> Contest:
    """The same epochs in the same order. One rounding changes the path, so every answer counts."""
    options = {"max_iter": EPOCHS, "tol": None, "shuffle": False}
    ours = our_entry(
        data,
        linregc.perceptron,
        estimators.Perceptron(**options),
        max_epochs=EPOCHS,
        max_updates=EPOCHS * len(data.y),
    )
    return Contest(
        ours, {"scikit-learn": by_estimator(data, sklearn.Perceptron(**options))}, lambda _: 0.0
    )


CONTESTS = {
    **dict.fromkeys(["lasso", "lasso_path", "lasso_cv"], lasso),
    **dict.fromkeys(["poisson", "gamma"], glm),
    "logistic": logistic,
    "logistic lasso": logistic_lasso,
    "quantile": quantile,
    "huber": huber,
    "perceptron": perceptron,
}
