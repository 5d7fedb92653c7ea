"""Gradient descent and its fit."""

from __future__ import annotations

from typing import Any, Literal

from ... import _input, _linregc, _progress, _warnings
from ..._choices import (
    RaiseOrDrop,
    StopReason,
)
from ..._storage.fields import Count, Numbers, Word
from ..base.declared import saved
from ..base.fit import RegressionFit
from .history import IterativeFit, history_of, starting_weights


class GradientDescentFit(RegressionFit, IterativeFit, kind="gradient_descent"):
    """The result of `gradient_descent`.

    Attributes
    ----------
    n_epochs : int
        The updates made.
    stop_reason : {"converged", "loss_threshold", "max_epochs"}
    converged : bool
        Whether `stop_reason` is "converged".
    learning_rate : float
        As given, or as chosen for the standardised columns.
    history : History or None
    """

    n_epochs: int = saved(Count())
    stop_reason: StopReason = saved(Word("converged", "loss_threshold", "max_epochs"))
    learning_rate: float = saved(Numbers(finite=True))

    _shown = ("n_epochs", "stop_reason")


def gradient_descent(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    learning_rate: float | Literal["auto"] = "auto",
    max_epochs: int = 100_000,
    tol: float = 1e-10,
    loss_threshold: float | None = None,
    init: Any = "zeros",
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    history: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> GradientDescentFit:
    """Approach the minimum of `least_squares` by full-batch gradient descent.

    Parameters
    ----------
    X, y, data, sample_weight, missing, alpha, fit_intercept, threads, progress
        As for `least_squares`.
    learning_rate : "auto" or float
        A number runs the textbook loop on the raw data: ``coef -= rate * mean(r * x)`` and
        ``intercept -= rate * mean(r)``, for residuals r. "auto" standardises the columns, takes
        its rate from them and adds momentum.
    max_epochs : int
    tol : float
        Converged when the standardised gradient is at most this share of its size at coef = 0.
        0 turns the test off.
    loss_threshold : float, optional
        Stop as soon as ``mean(r**2)`` is below this.
    init : "zeros", a fit, or a (coef, intercept) pair
    history : bool
        Keep every epoch's weights and loss.

    Raises
    ------
    DivergenceError
        If the learning rate is too large. The message gives the largest stable one, and its
        `history` has the first ten epochs.

    Warns
    -----
    ConvergenceWarning
        If the epochs run out.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.gradient_descent([0, 10, 100], [32, 50, 212])
    >>> fit.predict([37]).round(6)
    array([98.6])
    """
    y = _input.second_argument(X, y, data)
    training = _input.training_data(X, y, sample_weight, missing, alpha, fit_intercept)
    features, targets, _ = training.tables
    options: _linregc.GradientDescentOptions = {
        "learning_rate": learning_rate,
        "max_epochs": max_epochs,
        "tol": tol,
        "loss_threshold": loss_threshold,
        "init": starting_weights(init, features.names, targets.names),
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "history": history,
        "threads": threads,
    }
    known = {**training.attributes(), "target_names": targets.names}
    try:
        result = _progress.run(_linregc.gradient_descent, progress, *training.tables, options)
    except _linregc.DivergenceError as error:
        if error.history is not None:
            error.history = history_of({**known, "history": error.history})
        raise
    _warnings.emit(result)
    return GradientDescentFit({**result, **known})
