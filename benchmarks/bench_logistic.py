"""Logistic regression with alpha = 1, against the peers that reach its optimum."""

from __future__ import annotations

import importlib.util
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import linregc
import numpy as np
from bench_least_squares import public_data
from glum import GeneralizedLinearRegressor
from harness import Case, Row, race
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

TITLE = "Logistic regression"
Data = tuple[np.ndarray, np.ndarray]
REACHED = 1e-4  # of the objective


def synthetic(n: int, d: int, classes: int, is_raw: bool) -> Data:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    if is_raw:
        X += rng.standard_normal((n, 1))
    y = (X @ rng.standard_normal((d, classes)) / np.sqrt(d) + rng.gumbel(size=(n, classes))).argmax(
        1
    )
    if is_raw:
        X += rng.uniform(0, 5, d)
        X *= 10 ** rng.uniform(-1, 3, d)
    return X, y


def spam() -> Data:
    table = np.loadtxt(public_data.path("real/spambase.data"), delimiter=",")
    return table[:, :-1].copy(), table[:, -1].astype(int)


def usps() -> Data:
    table = np.loadtxt(public_data.path("lfd/zip.train.gz"))
    return table[:, 1:].copy(), table[:, 0].astype(int)


def measure(make: Callable[[], Data], target: float, case: str) -> Row:
    X, y = make()
    excess, known = {}, {}

    def objective(model: tuple[str, np.ndarray, np.ndarray]) -> float:
        name, coef, intercept = model
        if name not in known:
            scores = X @ np.atleast_2d(coef).T + intercept
            scores = np.column_stack([np.zeros(len(y)), scores]) if y.max() == 1 else scores
            known[name] = 2 * np.sum(logsumexp(scores, 1) - scores[np.arange(len(y)), y]) + np.sum(
                coef**2
            )
        return known[name]

    def agree(ours: Any, theirs: Any) -> bool:
        excess[theirs[0]] = objective(theirs) / objective(ours) - 1
        if excess[theirs[0]] < -1e-12:
            raise AssertionError(f"{theirs[0]} found a lower objective")
        return excess[theirs[0]] < REACHED

    def ours() -> tuple[str, np.ndarray, np.ndarray]:
        fit = linregc.logistic(X, y, alpha=1)
        return "linregc", fit.coef, np.asarray(fit.intercept)

    def theirs(name: str, model: Any) -> tuple[str, np.ndarray, np.ndarray]:
        model.fit(X, y)
        return name, model.coef_, model.intercept_

    models = {
        "scikit-learn": LogisticRegression(),
        "newton-cholesky": LogisticRegression(solver="newton-cholesky"),
    }
    if y.max() == 1:
        models["glum"] = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(y), l1_ratio=0)
    if importlib.util.find_spec("sklearnex"):
        from sklearnex.linear_model import LogisticRegression as OneDAL

        models["oneDAL"] = OneDAL()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        row = race(
            case,
            ours,
            {name: partial(theirs, name, m) for name, m in models.items()},
            agree,
            target,
        )
    short = ", ".join(f"{name} by {100 * excess[name]:.2g}%" for name in row.differ)
    return replace(row, note=f"above the optimum: {short}" if short else "")


def cases() -> Iterator[Case]:
    for n, d, is_raw, target in [
        (1_000_000, 20, False, 5),
        (500_000, 100, False, 2),
        (1_000_000, 20, True, 12),
        (500_000, 100, True, 10),
    ]:
        kind = "correlated, in raw units" if is_raw else "standardised"
        yield (
            f"logistic, {n:,} × {d}, {kind}",
            partial(measure, partial(synthetic, n, d, 2, is_raw), target),
        )
    yield (
        "logistic, 200,000 × 30, five classes",
        partial(measure, partial(synthetic, 200_000, 30, 5, False), 3),
    )
    if "LINREGC_TEST_DATA" in os.environ:
        yield "logistic, spam", partial(measure, spam, 3)
        yield "logistic, USPS pixels, ten classes", partial(measure, usps, 5)


def footnote() -> str:
    return f"A peer, at its defaults, reaches the optimum if it is within {REACHED:.2%} of it."
