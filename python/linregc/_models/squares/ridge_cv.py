"""Ridge regression with its penalty chosen by cross-validation."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _input, _linregc, _progress
from ..._choices import (
    RaiseOrDrop,
)
from ..._input.containers.views import Floats
from ..._input.grouping.folds import alphas_in, folded_data
from ..._storage.fields import Numbers
from ..base.declared import saved
from .least_squares_fit import LeastSquaresFit, fit_attributes


class RidgeCVFit(LeastSquaresFit, kind="ridge_cv"):
    """The result of `ridge_cv`: the fit to all rows at `alpha`, the first of least error.

    Attributes
    ----------
    alphas, cv_error : ndarray
        Each alpha tried, and the weighted mean squared error of all rows when left out.
    """

    alphas: Floats = saved(Numbers("alphas", finite=True))
    cv_error: Floats = saved(Numbers("alphas"))

    _shown = ("r2", "alpha")


def ridge_cv(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    data: Any = None,
    folds: Any = 5,
    seed: int = 0,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> RidgeCVFit:
    """Cross-validate every alpha from one pass over the data, and fit at the best.

    Parameters
    ----------
    alphas : sequence of float, optional
        By default a grid of its own, which reaches past the best on both sides.
    folds : int, "loo", array of shape (n,), the name of a column of X, or a splitter
        The number of random folds; leaving each row out, exactly; a label for each row's fold;
        or a scikit-learn splitter, or its (train, test) pairs.
    seed : int
        Decides how the rows are dealt to a number of folds, the same way on every platform.
    X, y, data, sample_weight, missing, fit_intercept, threads, progress
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> linregc.ridge_cv(range(10), range(0, 20, 2), [0.1, 10]).alpha
    0.1
    """
    y = _input.second_argument(X, y, data)
    if isinstance(alphas, int | np.integer):
        raise TypeError(f"alphas must be a list, such as [{alphas}], or None for a grid of its own")
    options: _linregc.RidgeCvOptions = {
        "fit_intercept": fit_intercept,
        "seed": seed,
        "threads": threads,
    }
    return cross_validated(X, y, alphas, folds, sample_weight, missing, progress, options)[0]


def cross_validated(
    X: Any,
    y: Any,
    alphas: Any,
    folds: Any,
    sample_weight: Any,
    missing: RaiseOrDrop,
    progress: _progress.Progress,
    options: _linregc.RidgeCvOptions,
) -> tuple[RidgeCVFit, Floats]:
    """The fit, and a row for each alpha of the folds' errors or the residuals, if they are kept."""
    candidates = None if alphas is None else alphas_in(alphas)
    penalty = 1 if candidates is None else candidates
    data, split = folded_data(
        X, y, folds, sample_weight, missing, penalty, options["fit_intercept"]
    )
    features, targets, weights = data.tables
    options = {**options, **split, "alphas": candidates, "fit_intercept": data.fit_intercept}
    result = _progress.run(_linregc.ridge_cv, progress, features, targets, weights, options)
    kept = result.pop("fold_errors", result.pop("left_out_residuals", np.empty(0)))
    errors = kept.reshape(len(result["alphas"]), -1)
    attributes = fit_attributes(result, features.names, targets.names, data.schema, data.n_dropped)
    return RidgeCVFit({**attributes, **data.attributes()}), errors
