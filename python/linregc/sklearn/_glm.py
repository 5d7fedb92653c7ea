"""Poisson, gamma and Tweedie regression."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.metrics import d2_tweedie_score

from .. import _input, _warnings
from .._input.containers.views import Floats
from .._models.likelihood.glm import glm_without_errors
from ._base import WARNINGS, Regressor, constraints_of, total_weight


class _Glm(Regressor):
    """Minimises half the mean deviance + ``alpha * sum(coef**2) / 2``."""

    _has_many_targets = False
    alpha: float
    power: float  # the variance is proportional to the mean to this power

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.power != 0
        return tags

    def _family(self) -> dict[str, Any]:
        """The options of `linregc.glm` that choose the model."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> _Glm:
        """Fit to the optimum, whatever ``solver`` and ``tol`` are."""
        X, y, weights = self._data(X, y, sample_weight)
        alpha = self.alpha * total_weight(weights, _input.table(y, "y").rows)
        options = self._family() | self._options()
        with _warnings.substituted(WARNINGS):
            self._keep(glm_without_errors(X, y, alpha=alpha, sample_weight=weights, **options))
        self.n_iter_ = self.fit_.n_iterations
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's mean."""
        predictors = super().predict(X)
        return np.exp(predictors) if self.fit_.link == "log" else predictors

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return D²: the share that it explains of these rows' null deviance."""
        means = self.predict(X)
        return float(d2_tweedie_score(y, means, sample_weight=sample_weight, power=self.power))


class PoissonRegressor(_Glm):
    """`linregc.glm` for counts, with alpha times the total weight.

    ``fit_`` is its result, without the standard errors.
    """

    _parameter_constraints = constraints_of(linear_model.PoissonRegressor)
    power = 1

    def _family(self) -> dict[str, Any]:
        return {"family": "poisson"}


class GammaRegressor(_Glm):
    """As `PoissonRegressor`, for a positive y whose spread is proportional to its mean."""

    _parameter_constraints = constraints_of(linear_model.GammaRegressor)
    power = 2

    def _family(self) -> dict[str, Any]:
        return {"family": "gamma"}


class TweedieRegressor(_Glm):
    """As `PoissonRegressor`, with a power of 0, or with the log link and a power of at least 1."""

    _parameter_constraints = constraints_of(linear_model.TweedieRegressor)

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        link: str = "auto",
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def _family(self) -> dict[str, Any]:
        if self.power == 0:
            return {"family": "gaussian", "link": "log" if self.link == "log" else "identity"}
        if self.power < 1:
            self._refuse("power", ", only 0 and powers from 1 up")
        if self.link == "identity":
            self._refuse("link", " unless power is 0")
        return {"family": "tweedie", "power": self.power}
