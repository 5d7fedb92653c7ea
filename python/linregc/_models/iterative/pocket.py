"""The pocket algorithm and its fit."""

from __future__ import annotations

from typing import Any

from ... import _input, _linregc, _progress
from ..._choices import (
    Order,
    RaiseOrDrop,
)
from ..._storage.fields import Count
from ..base.classifier import UpdatedFit, fit_classifier
from ..base.declared import saved


class PocketFit(UpdatedFit, kind="pocket"):
    """The result of `pocket`: the first weights that made the fewest errors.

    Attributes
    ----------
    best_update : int
        The update that gave them, or from which `refine` started. 0 is the start.
    """

    best_update: int = saved(Count())

    _shown = ("classes", "n_updates", "best_update")


def pocket(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    missing: RaiseOrDrop = "raise",
    max_updates: int = 1_000,
    order: Order = "random",
    standardize: bool = True,
    init: Any = "least_squares",
    refine: int = 0,
    seed: int = 0,
    fit_intercept: bool = True,
    history: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> PocketFit:
    """Follow `perceptron`, and keep the first weights that misclassify the fewest rows.

    Parameters
    ----------
    max_updates : int
        Using them up is the normal end. 0 gives the least-squares classifier.
    refine : int
        Exact line searches on the number of errors, along random directions, after the updates.
        They never make it worse.
    X, y, data, missing, order, standardize, init, seed, fit_intercept, history, threads, progress
        As for `perceptron`.

    Examples
    --------
    >>> import linregc
    >>> linregc.pocket([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], refine=50).in_sample_error
    0.25
    """
    y = _input.second_argument(X, y, data)
    options: _linregc.PocketOptions = {
        "max_updates": max_updates,
        "order": order,
        "standardize": standardize,
        "init": init,
        "refine": refine,
        "seed": seed,
        "fit_intercept": fit_intercept,
        "history": history,
        "threads": threads,
    }
    return PocketFit(fit_classifier(_linregc.pocket, X, y, missing, progress, options))
