"""Least squares and ridge, and gradient descent towards them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn import linear_model
from sklearn.utils.multiclass import type_of_target

from .. import _input, _warnings
from .._input.containers.views import Floats
from .._models.iterative.gradient_descent import gradient_descent
from .._models.squares.accumulator import Accumulator, fit_and_accumulate
from .._models.squares.least_squares import least_squares
from ._base import (
    WARNINGS,
    Classifier,
    Linear,
    Regressor,
    Self,
    constraints_of,
    times_class_weights,
    weights_of,
)


class Penalised(Linear):
    """Least squares at one alpha, or at one for each target."""

    positive: bool

    def _keep_each(
        self: Self, alpha: Any, targets: int, solve: Callable[[float, Any], Any]
    ) -> Self:
        """`solve` takes an alpha and the places of its targets, and fits those or all."""
        alphas = np.ravel(alpha)
        if len(alphas) not in (1, targets):
            raise ValueError(
                f"Number of targets and number of penalties do not correspond: "
                f"{len(alphas)} != {targets}"
            )
        groups = [np.flatnonzero(alphas == each) for each in dict.fromkeys(alphas.tolist())]
        with _warnings.substituted(WARNINGS):
            if len(groups) == 1:
                return self._keep(solve(alphas[0], None))
            fits = [solve(alphas[places[0]], places) for places in groups]
        if len({fit.coef.shape[1] for fit in fits}) > 1:
            raise ValueError(
                "with text or categorical columns, the alphas must be all 0 or all above 0"
            )
        self.fit_, self._schema = fits, fits[0]._schema
        self.coef_, self.intercept_ = np.empty((targets, fits[0].coef.shape[1])), np.empty(targets)
        for places, fit in zip(groups, fits, strict=True):
            own = places if len(fit.coef) == targets else slice(None)
            self.coef_[places], self.intercept_[places] = fit.coef[own], fit.intercept[own]
        if not self.fit_intercept:
            self.intercept_ = 0.0
        return self

    def _fit_rows(
        self, X: Any, y: Any, sample_weight: Any, alpha: Any, accumulates: bool = False
    ) -> None:
        self._seen: Accumulator | None = None

        def solve(alpha: float, places: Any) -> Any:
            options = self._options()
            options |= {"alpha": alpha, "sample_weight": sample_weight}
            if places is None and accumulates and not self.positive:
                fit, self._seen = fit_and_accumulate(X, y, **options)
                return fit
            own = y if places is None else _input.dense(_input.table(y, "y"))[:, places]
            return least_squares(X, own, positive=self.positive, **options)

        self._keep_each(alpha, _input.table(y, "y").cols, solve)


class _LeastSquares(Penalised, Regressor):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> _LeastSquares:
        """Fit to these rows alone."""
        X, y, sample_weight = self._data(X, y, sample_weight)
        self._fit_rows(X, y, sample_weight, getattr(self, "alpha", 0.0), accumulates=True)
        return self._finish()

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> _LeastSquares:
        """Fit to these rows and all that came before, through a `linregc.Accumulator`."""
        seen = getattr(self, "_seen", Accumulator())
        if seen is None:
            raise ValueError(
                "partial_fit cannot follow a fit on more columns than rows, on very many features "
                "or targets, with several alphas, or with positive=True; use it throughout"
            )
        X, y, sample_weight = self._data(X, y, sample_weight, reset=seen.n_samples == 0)
        copy = seen + Accumulator()  # so that a failed fit leaves `_seen` as it was
        more = copy.update(X, y, sample_weight, threads=self.threads)
        self._keep_each(
            getattr(self, "alpha", 0.0),
            _input.table(y, "y").cols,
            lambda alpha, _: more.solve(alpha, self.fit_intercept, positive=self.positive),
        )
        self._seen = more
        return self._finish()

    def _finish(self) -> _LeastSquares:
        self.rank_ = (self.fit_[0] if isinstance(self.fit_, list) else self.fit_).rank
        return self


class LinearRegression(_LeastSquares):
    """`linregc.least_squares`. ``fit_`` is its whole result, with standard errors and `summary`."""

    _parameter_constraints = constraints_of(linear_model.LinearRegression)

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred X, from its cross products: to 1e-8 of the largest."""
        seen: Accumulator | None = getattr(self, "_seen", None)
        if seen is None:
            raise AttributeError("singular_ needs a fit that partial_fit could follow")
        return seen._singular_values(self.fit_intercept)


class Ridge(_LeastSquares):
    """`linregc.least_squares` with a ridge penalty. ``fit_`` is its whole result.

    With several alphas, ``fit_`` lists one for each, in the order in which they first appear.
    """

    _parameter_constraints = constraints_of(linear_model.Ridge, "alpha")

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def _finish(self) -> _LeastSquares:
        self.solver_, self.n_iter_ = "cholesky", np.ones(len(np.atleast_2d(self.coef_)), int)
        return super()._finish()._flatten()


def _has_label(y: NDArray[Any]) -> NDArray[np.bool_]:
    """Read a column for each label, as 0 and 1 or as -1 and 1."""
    low, high = y.min(), y.max()
    if low < high and not low <= 0 < high:
        raise ValueError(
            f"y has a column for each label, with the values {low} and {high}; "
            "use 0 and 1, or -1 and 1"
        )
    return y > 0


class RidgeClassifier(Penalised, Classifier):
    """Ridge on each class as +1 and the rest as -1. y may also have a column for each label."""

    _parameter_constraints = constraints_of(linear_model.RidgeClassifier, "alpha")

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> RidgeClassifier:
        """Fit all the classes from one pass over X."""
        X, y = self._checked(X, reset=True), self._targets(y)
        self._indicator = (
            y.dtype if y.ndim == 2 and type_of_target(y) == "multilabel-indicator" else None
        )
        if self._indicator is None:
            y = self._labels(y)
            codes, count = self._encoded(y, fewest=1), len(self.classes_)
            members = codes == 1 if count <= 2 else (np.arange(count)[:, None] == codes).T
        else:
            self.classes_, members = np.arange(y.shape[1]), _has_label(y)
        weights = weights_of(sample_weight, len(y))
        if self.class_weight:
            weights = times_class_weights(weights, self.class_weight, y)
        signs = 2 * members.astype(np.int8) - 1
        self._fit_rows(X, signs, weights, self.alpha)
        self.intercept_ = np.atleast_1d(self.intercept_) if self.fit_intercept else 0.0
        self.solver_, self.n_iter_ = "cholesky", np.ones(len(np.atleast_2d(self.coef_)), int)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the highest score, or whether each label's score is above 0."""
        if getattr(self, "_indicator", None) is None:
            return super().predict(X)
        return (self.decision_function(X) > 0).astype(self._indicator)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With several labels, a row must have all of them right."""
        if getattr(self, "_indicator", None) is not None and not scipy.sparse.issparse(y):
            y = _has_label(self._targets(y))
        return float(super().score(X, y, sample_weight))


class GradientDescentRegressor(Regressor):
    """`linregc.gradient_descent`. ``n_iter_`` counts the epochs, and ``fit_`` is its result."""

    def __init__(
        self,
        *,
        learning_rate: float | Literal["auto"] = "auto",
        max_epochs: int = 100_000,
        tol: float = 1e-10,
        loss_threshold: float | None = None,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> GradientDescentRegressor:
        """Descend from zeros."""
        X, y, sample_weight = self._data(X, y, sample_weight)
        options = self._options("learning_rate", "max_epochs", "tol", "loss_threshold", "alpha")
        with _warnings.substituted(WARNINGS):
            fit = gradient_descent(X, y, sample_weight=sample_weight, **options)
        self.n_iter_ = fit.n_epochs
        return self._keep(fit)
