"""The lasso and the elastic net: at one alpha, along a path, and cross-validated."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

from ... import _input, _linregc, _progress
from ..._choices import (
    Link,
    PenalisedFamily,
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.containers.views import Floats
from ..._input.grouping.folds import alphas_in
from ..._storage.fields import Damaged, Flag, Names, Numbers, Sizes
from ..base.declared import saved
from ..base.fit import Fit, RegressionFit, linear_scores
from ..penalised.arguments import SQUARED_LOSS, Loss, offsets_of, penalty_factors
from ..penalised.fits import ClassifierPath, LassoCVClassifier, LassoCVGlm, PenalisedPath, model_at


class LassoFit(RegressionFit, kind="lasso"):
    """The result of `lasso`.

    Attributes
    ----------
    r2 : float
        On the training data, weighted, and averaged over targets. Uncentred without an intercept.
    alpha, l1_ratio, standardize, positive, fit_intercept
        The options of the fit.
    """

    r2: float = saved(Numbers())
    alpha: float = saved(Numbers(finite=True))
    l1_ratio: float = saved(Numbers(finite=True))
    standardize: bool = saved(Flag())
    positive: bool = saved(Flag())
    fit_intercept: bool = saved(Flag())

    _shown: tuple[str, ...] = ("alpha", "r2")


class LassoPath(Fit, kind="lasso_path"):
    """The result of `lasso_path`: a model for each alpha. ``path[i]`` is one as a `LassoFit`.

    Attributes
    ----------
    alphas : ndarray
        In descending order.
    coef : ndarray of shape (alphas, d)
    intercept, in_sample_error, r2 : ndarray of shape (alphas,)
    """

    alphas: Floats = saved(Numbers("targets", finite=True))
    r2: Floats = saved(Numbers("targets"))
    in_sample_error: Any = saved(Numbers("targets"))
    l1_ratio: float = saved(Numbers(finite=True))
    standardize: bool = saved(Flag())
    positive: bool = saved(Flag())
    fit_intercept: bool = saved(Flag())
    target_names: tuple[str, ...] | None = saved(Names("one"))

    _shown = ("alphas",)

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, position: SupportsIndex) -> LassoFit:
        return LassoFit(_model_at(vars(self), range(len(self))[operator.index(position)]))

    def predict(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Return a column of predictions for each alpha."""
        return linear_scores(self.coef, self.intercept, self._inputs, X, missing, threads)

    def _by_target(self, rows: int) -> dict[str, list[Any]]:
        return {"alpha": np.repeat(self.alphas, rows).tolist()}

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes = super()._known_sizes(document)
        if "targets" in sizes:
            raise Damaged('"intercept" must be a list over the alphas')
        return sizes | {"one": 1}


class LassoCVFit(LassoFit, kind="lasso_cv"):
    """The result of `lasso_cv`: the fit to all rows at `alpha`, the largest of least error.

    Attributes
    ----------
    alphas, cv_error, cv_stderr : ndarray
        Each alpha, in descending order; the weighted mean squared error of the rows when held out;
        and its standard error over the folds.
    alpha_1se : float
        The largest alpha whose error is within one standard error of the least.
    coef_path : ndarray of shape (alphas, d)
        The coefficients of all the rows at each alpha.
    """

    alphas: Floats = saved(Numbers("alphas", finite=True))
    cv_error: Floats = saved(Numbers("alphas"))
    cv_stderr: Floats = saved(Numbers("alphas"))
    alpha_1se: float = saved(Numbers(finite=True))
    coef_path: Floats = saved(Numbers("alphas", "features"))


def _model_at(path: Mapping[str, Any], position: int) -> dict[str, Any]:
    own = {name: float(path[name][position]) for name in ("intercept", "in_sample_error", "r2")}
    rest = {name: value for name, value in path.items() if name != "alphas"}
    return rest | own | {"coef": path["coef"][position], "alpha": float(path["alphas"][position])}


def lasso_fit(result: Mapping[str, Any], is_flat: bool) -> LassoFit:
    """From the attributes of a model for each target."""
    first = _model_at(result, 0)
    if is_flat:
        return LassoFit(first)
    means = {name: float(np.mean(result[name])) for name in ("in_sample_error", "r2")}
    return LassoFit(first | means | {"coef": result["coef"], "intercept": result["intercept"]})


def net_attributes(options: _linregc.LassoOptions) -> dict[str, Any]:
    """The options that a fit keeps, once the core has accepted them."""
    return {
        "l1_ratio": float(options["l1_ratio"]),
        "standardize": bool(options["standardize"]),
        "positive": bool(options["positive"]),
        "fit_intercept": bool(options["fit_intercept"]),
    }


def _attributes(
    result: _linregc.LassoResult, data: _input.TrainingData, options: _linregc.LassoOptions
) -> dict[str, Any]:
    known = data.attributes() | net_attributes(options)
    return {**result, **known, "target_names": data.targets.names}


def _run(
    algorithm: Any,
    data: _input.TrainingData,
    loss: Loss,
    penalty_factor: Any,
    options: _linregc.LassoOptions,
    progress: _progress.Progress,
) -> Any:
    chosen: dict[str, Any] = {**options, **loss.options}
    if penalty_factor is not None:
        chosen["penalty_factor"] = penalty_factors(penalty_factor, data)
    return _progress.run(algorithm, progress, *data.tables, offsets_of(data), chosen)


def _path(
    result: _linregc.LassoResult,
    data: _input.TrainingData,
    loss: Loss,
    options: _linregc.LassoOptions,
) -> Any:
    if not loss.is_plain(data):
        kind = PenalisedPath if data.classes is None else ClassifierPath
        return kind(loss.path_attributes(result, data) | net_attributes(options))
    attributes = _attributes(result, data, options)
    for name in ("cv_error", "cv_stderr", "fold_errors", "best", "within_one_stderr"):
        attributes.pop(name, None)  # these are of the folds, and no part of the path
    return LassoPath(attributes)


def _grid(alphas: Any) -> tuple[_linregc.LassoPathOptions, Any]:
    """The option, and a penalty that says whether factors keep every level."""
    if np.ndim(alphas) == 0:
        if not isinstance(alphas, int | np.integer):
            raise TypeError(
                f"alphas must be a count or a list, not {alphas!r}; for one alpha, use lasso"
            )
        return {"n_alphas": alphas}, 1
    listed = alphas_in(alphas)
    if not listed.size:
        raise ValueError("alphas is empty")
    return {"alphas": listed}, listed


@overload
def lasso(
    X: Any,
    y: Any = ...,
    alpha: float = ...,
    *,
    data: Any = ...,
    family: Literal["gaussian"] = ...,
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> LassoFit: ...
@overload
def lasso(
    X: Any,
    y: Any = ...,
    alpha: float = ...,
    *,
    data: Any = ...,
    family: PenalisedFamily = ...,
    link: Link | None = ...,
    power: float = ...,
    theta: float | None = ...,
    offset: Any = ...,
    exposure: Any = ...,
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> Any: ...
def lasso(
    X: Any,
    y: Any = None,
    alpha: float = _input.REQUIRED,
    *,
    data: Any = None,
    family: PenalisedFamily = "gaussian",
    link: Link | None = None,
    power: float = 1.5,
    theta: float | None = None,
    offset: Any = None,
    exposure: Any = None,
    penalty_factor: Any = None,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    positive: bool = False,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> Any:
    """Minimise half the mean squared error, plus the lasso's or the elastic net's penalty.

    That is ``alpha * (l1_ratio * sum(abs(b)) + (1 - l1_ratio) * sum(b**2) / 2)``. Zeros are exact,
    and the optimality conditions hold to 1e-10 of alpha.

    With a family, its mean deviance takes the place of the mean squared error.

    Parameters
    ----------
    family : str
        One of `glm`'s, or "multinomial". With "binomial" or "multinomial", y holds labels and the
        result is a `PenalisedClassifier`. With any other but "gaussian", or with a link or an
        offset, it is a `PenalisedGlm`. Otherwise it is a `LassoFit`.
    link, power, theta, offset, exposure
        As for `glm`, but the negative binomial needs its `theta`.
    penalty_factor : sequence of float, or dict, optional
        Multiplies each feature's penalty, and 0 keeps the feature in. A dict names features,
        factors or terms, and the others get 1.
    standardize : bool
        Whether b is each coefficient times its column's standard deviation, so that units change
        nothing, or the coefficient itself. `coef` is in the units of X either way. If true, a
        squared loss's ridge part is also divided by y's standard deviation, as in glmnet.
    positive : bool
        Whether no coefficient may be negative.
    X, y, data, sample_weight, fit_intercept, missing, threads, progress
        As for `least_squares`.

    Examples
    --------
    >>> import linregc
    >>> linregc.lasso([[-1, 1], [-1, -1], [1, 1], [1, -1]], [-3, -3.2, 3.2, 3], 0.5).coef
    array([2.6, 0. ])
    """
    _input.require_given(alpha=alpha)
    y = _input.second_argument(X, y, data)
    loss = Loss(family, link, power, theta, offset, exposure)
    training = loss.read(X, y, sample_weight, missing, alpha, fit_intercept)
    options: _linregc.LassoOptions = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "l1_ratio": l1_ratio,
        "standardize": standardize,
        "positive": positive,
        "threads": threads,
    }
    result = _run(_linregc.lasso, training, loss, penalty_factor, options, progress)
    if not loss.is_plain(training):
        return _path(result, training, loss, options)[0]
    return lasso_fit(_attributes(result, training, options), training.targets.is_flat)


@overload
def lasso_path(
    X: Any,
    y: Any = ...,
    alphas: Any = ...,
    *,
    data: Any = ...,
    family: Literal["gaussian"] = ...,
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> LassoPath: ...
@overload
def lasso_path(
    X: Any,
    y: Any = ...,
    alphas: Any = ...,
    *,
    data: Any = ...,
    family: PenalisedFamily = ...,
    link: Link | None = ...,
    power: float = ...,
    theta: float | None = ...,
    offset: Any = ...,
    exposure: Any = ...,
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> Any: ...
def lasso_path(
    X: Any,
    y: Any = None,
    alphas: Any = 100,
    *,
    data: Any = None,
    family: PenalisedFamily = "gaussian",
    link: Link | None = None,
    power: float = 1.5,
    theta: float | None = None,
    offset: Any = None,
    exposure: Any = None,
    penalty_factor: Any = None,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    positive: bool = False,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> Any:
    """Fit `lasso` at many alphas, each from the last. y has one column.

    The result is a `LassoPath`, or with a family or an offset a `PenalisedPath`.

    Parameters
    ----------
    alphas : int or sequence of float
        A count gives a log scale from the least alpha that zeroes everything to 1/1000 of it.

    Examples
    --------
    >>> import linregc
    >>> linregc.lasso_path([-1, 1], [-2, 2], 4).coef.ravel()
    array([0.   , 1.8  , 1.98 , 1.998])
    """
    y = _input.second_argument(X, y, data)
    grid, penalty = _grid(alphas)
    loss = Loss(family, link, power, theta, offset, exposure)
    training = loss.read(X, y, sample_weight, missing, penalty, fit_intercept)
    options: _linregc.LassoPathOptions = {
        **grid,
        "fit_intercept": training.fit_intercept,
        "l1_ratio": l1_ratio,
        "standardize": standardize,
        "positive": positive,
        "threads": threads,
    }
    result = _run(_linregc.lasso_path, training, loss, penalty_factor, options, progress)
    return _path(result, training, loss, options)


@overload
def lasso_cv(
    X: Any,
    y: Any = ...,
    alphas: Any = ...,
    *,
    data: Any = ...,
    folds: Any = ...,
    seed: int = ...,
    family: Literal["gaussian"] = ...,
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> LassoCVFit: ...
@overload
def lasso_cv(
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
    penalty_factor: Any = ...,
    l1_ratio: float = ...,
    standardize: bool = ...,
    positive: bool = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> Any: ...
def lasso_cv(
    X: Any,
    y: Any = None,
    alphas: Any = 100,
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
    penalty_factor: Any = None,
    l1_ratio: float = 1.0,
    standardize: bool = True,
    positive: bool = False,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> Any:
    """Cross-validate `lasso_path`, and return the fit at the best alpha.

    Folds are scored by their mean deviance. The result is a `LassoCVFit`, or with a family or an
    offset a `LassoCVGlm` or a `LassoCVClassifier`.

    Parameters
    ----------
    alphas : int or sequence of float
        A count starts as in `lasso_path`. That grid goes on, at the same spacing, while its last
        alpha is the best and the error has not levelled off.
    folds, seed
        As for `ridge_cv`. Each fold is standardised by its training rows alone.

    Examples
    --------
    >>> import linregc
    >>> linregc.lasso_cv(range(10), range(0, 20, 2), [0.1, 10]).alpha
    0.1
    """
    y = _input.second_argument(X, y, data)
    options: _linregc.LassoPathOptions = {
        "l1_ratio": l1_ratio,
        "standardize": standardize,
        "positive": positive,
        "fit_intercept": fit_intercept,
        "seed": seed,
        "threads": threads,
    }
    loss = Loss(family, link, power, theta, offset, exposure)
    path, found = cross_validated(
        X, y, alphas, folds, sample_weight, missing, progress, options, loss, penalty_factor
    )
    curve = {
        "alphas": path.alphas,
        "coef_path": path.coef,
        "cv_error": found["cv_error"],
        "cv_stderr": found["cv_stderr"],
        "alpha_1se": float(path.alphas[found["within_one_stderr"]]),
    }
    if isinstance(path, LassoPath):
        return LassoCVFit(_model_at(vars(path), found["best"]) | curve)
    kind = LassoCVGlm if path.classes is None else LassoCVClassifier
    return kind(model_at(vars(path), found["best"]) | curve)


def cross_validated(
    X: Any,
    y: Any,
    alphas: Any,
    folds: Any,
    sample_weight: Any,
    missing: RaiseOrDrop,
    progress: _progress.Progress,
    options: _linregc.LassoPathOptions,
    loss: Loss = SQUARED_LOSS,
    penalty_factor: Any = None,
) -> tuple[Any, _linregc.LassoCvResult]:
    """The path of all the rows, and what the folds showed."""
    grid, penalty = _grid(alphas)
    data, split = loss.read_folds(
        X, y, folds, sample_weight, missing, penalty, options["fit_intercept"]
    )
    options = {**options, **grid, **split, "fit_intercept": data.fit_intercept}
    result = _run(_linregc.lasso_cv, data, loss, penalty_factor, options, progress)
    return _path(result, data, loss, options), result
