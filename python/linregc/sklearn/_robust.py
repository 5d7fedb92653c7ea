"""Huber's regression, and quantile regression."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import linear_model

from .. import _input, _warnings
from .._models.robust.huber import huber
from .._models.robust.quantile import quantile
from ._base import WARNINGS, Regressor, constraints_of

# Where the scale is 0, a residual below this share of a prediction's terms is only rounding.
_ROUNDING = 1e-13


class HuberRegressor(Regressor):
    """`linregc.huber`. It has ``scale_`` and ``outliers_``, and ``fit_`` is its whole result.

    The default alpha is 0. scikit-learn's 1e-4 shrinks the fit of a y in the millions.
    """

    _parameter_constraints = constraints_of(linear_model.HuberRegressor)
    _has_many_targets = False
    epsilon: float

    def __init__(
        self,
        *,
        epsilon: float = 1.35,
        max_iter: int = 100,
        alpha: float = 0.0,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-05,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> HuberRegressor:
        """Fit to the optimum, whatever ``max_iter`` and ``tol`` are."""
        X, y, weights = self._data(X, y, sample_weight)
        with _warnings.substituted(WARNINGS):
            self._keep(huber(X, y, sample_weight=weights, **self._options("epsilon", "alpha")))
        self.scale_, self.n_iter_ = self.fit_.scale, self.fit_.n_iterations
        predicted = self.fit_.predict(X, missing="nan", threads=self.threads)
        largest_terms = np.nanmax(np.abs(predicted)) + abs(self.intercept_)
        limit = self.epsilon * self.scale_ or _ROUNDING * largest_terms
        self.outliers_ = np.abs(_input.dense(_input.table(y, "y")) - predicted) > limit
        return self


class QuantileRegressor(Regressor):
    """`linregc.quantile`, with alpha as its l1. ``fit_`` is its whole result."""

    _parameter_constraints = constraints_of(linear_model.QuantileRegressor)
    _has_many_targets = False
    quantile: float
    alpha: float

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: dict[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> QuantileRegressor:
        """Fit exactly, whatever ``solver`` is."""
        X, y, weights = self._data(X, y, sample_weight)
        with _warnings.substituted(WARNINGS):
            fit = quantile(
                X, y, self.quantile, l1=self.alpha, sample_weight=weights, **self._options()
            )
        self.n_iter_ = fit.n_iterations
        return self._keep(fit)
