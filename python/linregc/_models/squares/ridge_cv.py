"""Ridge regression with its penalty chosen by cross-validation."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from ... import _input, _linregc, _progress
from ..._choices import (
    Link,
    PenalisedFamily,
    RaiseOrDrop,
)
from ..._input.containers.views import Floats
from ..._input.grouping.folds import alphas_in
from ..._storage.fields import Numbers
from ..base.declared import saved
from ..penalised.arguments import SQUARED_LOSS, Loss, offsets_of
from ..penalised.fits import RidgeCVClassifier, RidgeCVGlm, model_at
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


@overload
def ridge_cv(
    X: Any,
    y: Any = ...,
    alphas: Any = ...,
    *,
    data: Any = ...,
    folds: Any = ...,
    seed: int = ...,
    family: Literal["gaussian"] = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> RidgeCVFit: ...
@overload
def ridge_cv(
    X: Any,
    y: Any = ...,
    alphas: Any = ...,
    *,
    data: Any = ...,
    folds: Any = ...,
    seed: int = ...,
    family: PenalisedFamily = ...,
    link: Link | None = ...,
    power: float = ...,
    theta: float | None = ...,
    offset: Any = ...,
    exposure: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> Any: ...
def ridge_cv(
    X: Any,
    y: Any = None,
    alphas: Any = None,
    *,
    data: Any = None,
    folds: Any = 5,
    seed: int = 0,
    family: PenalisedFamily = "gaussian",
    link: Link | None = None,
    power: float = 1.5,
    theta: float | None = None,
    offset: Any = None,
    exposure: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> Any:
    """Cross-validate every alpha, and fit at the best. The squared loss takes one pass for all.

    Parameters
    ----------
    alphas : sequence of float, optional
        By default a grid of its own, which reaches past the best on both sides.
    folds : int, "loo", array of shape (n,), the name of a column of X, or a splitter
        The number of random folds; leaving each row out, exactly; a label for each row's fold;
        or a scikit-learn splitter, or its (train, test) pairs.
    seed : int
        Decides how the rows are dealt to a number of folds, the same way on every platform.
    family, link, power, theta, offset, exposure
        As for `lasso`. It then minimises the deviance + ``alpha * sum(coef**2)``, as `glm` does,
        and scores folds by their mean deviance. Classes are dealt evenly to the folds. The result
        is a `RidgeCVGlm` or a `RidgeCVClassifier`, in place of a `RidgeCVFit`.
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
    loss = Loss(family, link, power, theta, offset, exposure)
    return cross_validated(X, y, alphas, folds, sample_weight, missing, progress, options, loss)[0]


def cross_validated(
    X: Any,
    y: Any,
    alphas: Any,
    folds: Any,
    sample_weight: Any,
    missing: RaiseOrDrop,
    progress: _progress.Progress,
    options: _linregc.RidgeCvOptions,
    loss: Loss = SQUARED_LOSS,
) -> tuple[Any, Floats]:
    """The fit, and a row for each alpha of the folds' errors or the residuals, if they are kept."""
    candidates = None if alphas is None else alphas_in(alphas)
    penalty = 1 if candidates is None else candidates
    data, split = loss.read_folds(
        X, y, folds, sample_weight, missing, penalty, options["fit_intercept"]
    )
    features, targets, weights = data.tables
    options = {**options, **split, "alphas": candidates, "fit_intercept": data.fit_intercept}
    options = {**options, **loss.options}
    if not loss.is_plain(data):
        return _with_family(data, loss, options, progress)
    result = _progress.run(_linregc.ridge_cv, progress, features, targets, weights, options)
    kept = result.pop("fold_errors", result.pop("left_out_residuals", np.empty(0)))
    kept = result.pop("target_errors", kept)
    errors = kept.reshape(len(result["alphas"]), -1)
    attributes = fit_attributes(result, features.names, targets.names, data.schema, data.n_dropped)
    return RidgeCVFit({**attributes, **data.attributes()}), errors


def _with_family(
    data: _input.TrainingData,
    loss: Loss,
    options: _linregc.RidgeCvOptions,
    progress: _progress.Progress,
) -> tuple[RidgeCVGlm | RidgeCVClassifier, Floats]:
    result = _progress.run(
        _linregc.family_ridge_cv, progress, *data.tables, offsets_of(data), options
    )
    attributes = model_at(loss.path_attributes(result, data), 0) | {
        "alphas": result["tried"],
        "cv_error": result["cv_error"],
        "l1_ratio": 0.0,
        "standardize": False,
        "positive": False,
        "fit_intercept": bool(data.fit_intercept),
    }
    errors = result.get("fold_errors", np.empty(0)).reshape(len(result["tried"]), -1)
    return (RidgeCVGlm if data.classes is None else RidgeCVClassifier)(attributes), errors
