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
from .least_squares_fit import LeastSquaresFit, fit_attributes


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
    missing: str = "raise",
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> RidgeCVFit:
    """Cross-validate every alpha from one pass over the data, and fit at the best.

    Parameters
    ----------
    alphas : sequence of float
    folds : int, array of shape (n,), or the name of a column of X
        The number of contiguous folds, or a label for each row's fold.
    X, y, sample_weight, missing, fit_intercept, threads, progress
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> linregc.ridge_cv(range(10), range(0, 20, 2), [0.1, 10]).alpha
    0.1
    """
    listed = _input.array([alphas] if np.ndim(alphas) == 0 else alphas, "alphas")
    candidates = (
        listed if listed.dtype.kind in "fiu" else _input.dense(_input.table(listed, "alphas"))
    )
    labels = folds if isinstance(folds, Sized) and getattr(folds, "ndim", 1) > 0 else None
    data = _input.training_data(
        X, y, sample_weight, missing, candidates, fit_intercept, keyed={"folds": labels}
    )
    features, targets, weights = data[:3]
    if data.keys:
        folds, _, nulls = keys.encode(data.keys["folds"], "folds")
        if nulls is not None and missing != "drop":
            raise keys.null_error("folds", nulls)
    options = {
        "alphas": candidates,
        "folds": folds,
        "fit_intercept": data.fit_intercept,
        "threads": threads,
    }
    result = _progress.run(_linregc.ridge_cv, progress, features, targets, weights, options)
    return RidgeCVFit(
        fit_attributes(result, features.names, targets.names, data.schema, data.n_dropped)
        | data.attributes()
    )
