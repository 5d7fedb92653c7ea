"""Ridge regression with its penalty chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any

import numpy as np

from .. import _input, _linregc, _progress
from .._input import keys
from .._input.views import Floats
from .._storage.fields import (
    Numbers,
)
from .least_squares import LeastSquaresFit, fit_attributes


class RidgeCVFit(LeastSquaresFit, kind="ridge_cv"):
    """The result of `ridge_cv`: the fit to all rows at `alpha`, the first of least error.

    Attributes
    ----------
    alphas, cv_error : ndarray
        Each alpha tried, and the weighted mean squared error of all rows when left out.
    """

    alphas: Floats
    cv_error: Floats

    _fields = LeastSquaresFit._fields | {
        "alphas": Numbers("alphas", finite=True),
        "cv_error": Numbers("alphas"),
    }
    _shown = ("r2", "alpha")


def ridge_cv(
    X: Any,
    y: Any,
    alphas: Any,
    *,
    folds: Any = 5,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> RidgeCVFit:
    """Cross-validate every alpha from one pass over the data, and fit at the best.

    Parameters
    ----------
    alphas : sequence of float
    folds : int, or array of shape (n,)
        The number of contiguous folds, or a label for each row's fold.
    X, y, sample_weight, fit_intercept, threads, progress
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> linregc.ridge_cv(range(10), range(0, 20, 2), [0.1, 10]).alpha
    0.1
    """
    features, targets, weights = _input.training_data(X, y, sample_weight)
    candidates = _input.table([alphas] if np.ndim(alphas) == 0 else alphas, "alphas").values
    if isinstance(folds, Sized) and getattr(folds, "ndim", 1) > 0 and not isinstance(folds, str):
        _input.require_aligned(X=X, y=y, sample_weight=sample_weight, folds=folds)
        folds, _, nulls = keys.encode(keys.columns_of(folds, "folds"), "folds")
        if nulls is not None:
            raise keys.null_error("folds", nulls)
    options = {
        "alphas": candidates,
        "folds": folds,
        "fit_intercept": fit_intercept,
        "threads": threads,
    }
    result = _progress.run(_linregc.ridge_cv, progress, features, targets, weights, options)
    return RidgeCVFit(fit_attributes(result, features.names, targets.names))
