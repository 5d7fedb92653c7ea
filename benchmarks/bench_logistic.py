"""Logistic regression with a penalty, against the peers' defaults and their accurate solvers."""

from __future__ import annotations

import importlib.util
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import class_data
import linregc
import numpy as np
import pandas as pd
import scipy.sparse
from class_data import Data
from glum import GeneralizedLinearRegressor
from harness import Case, Row, duration, race
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

TITLE = "Logistic regression"
REACHED = 1e-4  # of the objective
ACCURATE = 1e-6
ACCURATE_TARGET = 2
PATIENCE = 5  # times our time, after which an accurate solver is stopped
GRACE = 0.1  # seconds, so that one slow call does not stop a quick solver
# An accurate solver gets the loosest of these tolerances that serves, as if its user knew it.
TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-8, 1e-10)
MAX_HESSIAN = 4500  # parameters, past which the peers that form it take minutes

Answer = tuple[np.ndarray, np.ndarray]  # the coefficients and the intercepts


class Problem:
    def __init__(self, data: Data, alpha: float) -> None:
        self.given, self.y = data
        self.alpha = alpha
        self.is_table = isinstance(self.given, pd.DataFrame)
        self.X = self.encoded() if self.is_table else self.given
        self.is_binary = self.y.max() == 1
        self.optimum = self.objective(self.ours())

    def encoded(self) -> Any:
        """A column for every level. This is not counted in the peers' times."""
        levels = OneHotEncoder().fit_transform(self.given.select_dtypes("category"))
        return scipy.sparse.hstack([self.given.select_dtypes("number"), levels]).tocsr()

    def objective(self, answer: Answer) -> float:
        coef = np.atleast_2d(answer[0]).astype(float)
        scores = self.X @ coef.T + answer[1]
        if self.is_binary:
            scores = np.column_stack([np.zeros(len(self.y)), scores])
        losses = logsumexp(scores, 1) - scores[np.arange(len(self.y)), self.y]
        return float(2 * losses.sum() + self.alpha * np.sum(coef**2))

    def excess(self, answer: Answer) -> float:
        excess = self.objective(answer) / self.optimum - 1
        if excess < -1e-12:
            raise AssertionError("a peer found a lower objective")
        return excess

    def ours(self) -> Answer:
        fit = linregc.logistic(self.given, self.y, alpha=self.alpha)
        return fit.coef, np.asarray(fit.intercept)

    def theirs(self, model: Any) -> Answer:
        takes_table = isinstance(model, GeneralizedLinearRegressor)
        model.fit(self.given if takes_table else self.X, self.y)
        return model.coef_, model.intercept_

    def models(self) -> dict[str, Callable[..., Any]]:
        """What makes each peer's model, from a tolerance and a limit on its steps."""
        scikit_learn = partial(LogisticRegression, C=1 / self.alpha)
        models = {"scikit-learn": scikit_learn}
        if importlib.util.find_spec("sklearnex") and not scipy.sparse.issparse(self.X):
            from sklearnex.linear_model import LogisticRegression as OneDAL

            models["oneDAL"] = partial(OneDAL, C=1 / self.alpha)
        models["newton-cg"] = partial(scikit_learn, solver="newton-cg")
        if self.X.shape[1] * self.y.max() <= MAX_HESSIAN:
            models["newton-cholesky"] = partial(scikit_learn, solver="newton-cholesky")
            if self.is_binary:
                models["glum"] = self.glum
        return models

    def glum(self, tol: float | None = None, max_iter: int = 100) -> Any:
        return GeneralizedLinearRegressor(
            family="binomial",
            alpha=self.alpha / len(self.y),
            l1_ratio=0,
            gradient_tol=tol,
            max_iter=max_iter,
        )


def timed(call: Callable[[], Answer], limit: float) -> tuple[float, Answer]:
    """The best time of the calls that fit in 0.3 s, or of one. TimeoutError past the limit."""

    def stop(*_: Any) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    times: list[float] = []
    while sum(times) < 0.3:
        start = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, limit + GRACE)
        try:
            answer = call()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        times.append(time.perf_counter() - start)
    return min(times), answer


def fastest_accurate(problem: Problem, limit: float) -> tuple[str | None, float]:
    """The quickest peer that comes within ACCURATE of the least objective, and its time."""
    best_name, best_time = None, limit
    for name, model in problem.models().items():
        for tolerance in TOLERANCES:
            call = partial(problem.theirs, model(tol=tolerance, max_iter=300))
            try:
                seconds, answer = timed(call, best_time)
            except TimeoutError:
                break
            if seconds > best_time:
                break
            if problem.excess(answer) < ACCURATE:
                best_name, best_time = name, seconds
                break
    return best_name, best_time


def measure(
    make: Callable[[], Data], alpha: float, target: float, peers: tuple[str, ...], case: str
) -> Row:
    problem = Problem(make(), alpha)
    models = {name: model for name, model in problem.models().items() if name in peers}
    calls = {name: partial(named, name, problem, model()) for name, model in models.items()}
    excess: dict[str, float] = {}

    def agree(_: Answer, theirs: tuple[str, Answer]) -> bool:
        name, answer = theirs
        if name not in excess:
            excess[name] = problem.excess(answer)
        return peers != THAT_REACH_IT or excess[name] < REACHED

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        row = race(case, problem.ours, calls, agree, target)
        name, seconds = fastest_accurate(problem, PATIENCE * row.ours)
    ratio = seconds / row.ours
    found = f"{name} {duration(seconds)}, ratio {ratio:.3g}" if name else f"ratio above {PATIENCE}"
    notes = [f"accurate: {found}" + " **missed**" * (ratio < ACCURATE_TARGET)]
    short = [f"{name} by {100 * share:.2g}%" for name, share in excess.items() if share > REACHED]
    if short:
        notes.append(f"above the optimum: {', '.join(short)}")
    return replace(row, note="; ".join(notes))


def named(name: str, problem: Problem, model: Any) -> tuple[str, Answer]:
    return name, problem.theirs(model)


# The peers of a row. The first two kinds count wherever they stop.
DEFAULTS = ("scikit-learn", "oneDAL")
FOR_TABLES = ("scikit-learn", "glum")
THAT_REACH_IT = ("scikit-learn", "oneDAL", "newton-cholesky", "glum")


def case_of(
    name: str, make: Callable[[], Data], target: float, peers: tuple[str, ...], alpha: float = 1
) -> Case:
    return f"logistic, {name}", partial(measure, make, alpha, target, peers)


def cases() -> Iterator[Case]:
    for n, d, classes, is_raw, target in [
        (1_000_000, 20, 2, False, 5),
        (500_000, 100, 2, False, 2),
        (1_000_000, 20, 2, True, 12),
        (500_000, 100, 2, True, 10),
        (200_000, 30, 5, False, 3),
    ]:
        kind = "correlated, in raw units" if is_raw else "standardised"
        make = partial(class_data.noise, n, d, classes, is_raw)
        yield case_of(f"{n:,} × {d}, {classes} classes, {kind}", make, target, THAT_REACH_IT)
    for n, d in [(20_000, 1_500), (2_000, 8_000)]:
        yield case_of(f"noise, {n:,} × {d:,}", partial(class_data.noise, n, d, 2), 0.5, DEFAULTS)
    for n, d, classes in [
        (20_000, 128, 100),
        (30_000, 384, 10),
        (20_000, 768, 50),
        (30_000, 1024, 2),
    ]:
        for C in (1, 100):
            name = f"embeddings, {n:,} × {d:,}, {classes} classes, C = {C}"
            yield case_of(name, partial(class_data.embeddings, n, d, classes), 2, DEFAULTS, 1 / C)
    for classes in (2, 20):
        make = partial(class_data.text, 100_000, 50_000, classes)
        yield case_of(f"text, 100,000 × 50,000, {classes} classes", make, 2, DEFAULTS)
    for n, levels in [
        (500_000, (5, 12, 50)),
        (327_000, (3, 16, 100, 4_000)),
        (1_000_000, (20, 1_000, 100_000)),
    ]:
        name = f"table of {n:,} rows, with up to {max(levels):,} levels"
        yield case_of(name, partial(class_data.table, n, levels), 3, FOR_TABLES)
    if "LINREGC_TEST_DATA" in os.environ:
        yield case_of("spam", class_data.spam, 3, THAT_REACH_IT)
        yield case_of("USPS pixels, 10 classes", class_data.usps, 5, THAT_REACH_IT)
        yield case_of("USPS pixels, beside the defaults", class_data.usps, 2, DEFAULTS)


def footnote() -> str:
    return (
        "C is 1 unless it is given, and the peers are at their defaults. For noise, embeddings, "
        "text and tables they count wherever they stop. In the other rows they count if they are "
        f"within {REACHED:.2%} of the least objective. *Accurate* is the quickest solver of any "
        f"peer that comes within {ACCURATE:g} of it, at the loosest tolerance that does; the "
        f"target for that ratio is {ACCURATE_TARGET}. Solvers that form the Hessian are left out "
        f"past {MAX_HESSIAN:,} parameters. scikit-learn gets its tables already encoded. The data "
        "is synthetic, but for spam and USPS."
    )
