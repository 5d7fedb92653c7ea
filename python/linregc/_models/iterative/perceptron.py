"""The perceptron learning algorithm (PLA) and its fit."""

from __future__ import annotations

from typing import Any

from ... import _input, _linregc, _progress
from ..._choices import (
    Order,
    RaiseOrDrop,
)
from ..base.classifier import UpdatedFit, fit_classifier


class PerceptronFit(UpdatedFit, kind="perceptron"):
    """The result of `perceptron`: its last weights."""


def perceptron(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    missing: RaiseOrDrop = "raise",
    max_updates: int = 1_000_000,
    max_epochs: int | None = None,
    order: Order = "cyclic",
    standardize: bool = True,
    init: Any = "zeros",
    seed: int = 0,
    fit_intercept: bool = True,
    history: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> PerceptronFit:
    """Find a hyperplane that separates two classes, by the perceptron learning algorithm.

    With y as -1 or +1, a row is a mistake when ``y * score <= 0``. The update is then
    ``coef += y * x`` and ``intercept += y``. ``standardize=False`` gives the textbook algorithm.

    Parameters
    ----------
    X : array or dataframe of shape (n, d) or (n,)
    y : array of shape (n,), or the name of a column of X
        Exactly two labels: bool, integer, float or string.
    max_updates : int
    max_epochs : int, optional
        Passes over the rows. In random order, a pass is n draws.
    order : {"cyclic", "random"}
        Go on from the row after the last mistake, or draw rows until one is a mistake.
    standardize : bool
        Run on ``(x - mean) / sd``, and map the weights back to the units of X.
    init : "zeros", "least_squares", a fit, or a (coef, intercept) pair
    seed : int
        For the random order.
    history : bool
        Keep the weights and the error after every update.
    missing, fit_intercept, threads, progress
        As for `least_squares`.

    Warns
    -----
    ConvergenceWarning
        If it reaches a limit with rows still misclassified.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.perceptron([3, 8, 13, 19], ["fail", "fail", "pass", "pass"])
    >>> fit.predict([5, 17]).tolist(), fit.converged
    (['fail', 'pass'], True)
    """
    y = _input.second_argument(X, y, data)
    options: _linregc.PerceptronOptions = {
        "max_updates": max_updates,
        "max_epochs": max_epochs,
        "order": order,
        "standardize": standardize,
        "init": init,
        "seed": seed,
        "fit_intercept": fit_intercept,
        "history": history,
        "threads": threads,
    }
    return PerceptronFit(fit_classifier(_linregc.perceptron, X, y, missing, progress, options))
