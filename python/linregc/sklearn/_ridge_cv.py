"""Ridge, with alpha chosen as scikit-learn's RidgeCV chooses it."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV

from .. import _input, _linregc, _warnings
from .._input.containers.views import Floats
from .._models.squares.ridge_cv import cross_validated
from ._base import WARNINGS, CrossValidated, constraints_of
from ._least_squares import Penalised, Ridge


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer score predictions that are already made."""

    def predict(self, X: Any) -> Any:
        return X


def _variance(values: Floats, weights: Any) -> float:
    if len(values) < 2 or (weights is not None and not weights.any()):
        return 0
    return float(np.var(values) if weights is None else np.cov(values, aweights=weights, ddof=0))


class RidgeCV(Penalised, CrossValidated):
    """`linregc.ridge_cv`: it leaves one row out exactly, or takes the best mean R² over `cv`."""

    _parameter_constraints = constraints_of(linear_model.RidgeCV)
    positive = False

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> RidgeCV:
        """Score every alpha, and fit at the best."""
        X, y, weights = self._data(X, y, sample_weight)
        alphas, values = np.ravel(self.alphas).astype(float), _input.dense(_input.table(y, "y"))
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        with _warnings.substituted(WARNINGS):
            if self.cv is None and not params:
                scores, fit = self._left_out_scores(X, values, weights, alphas)
            else:
                scores, fit = self._fold_scores(X, values, weights, alphas, params)
        self.alpha_, self.best_score_ = alphas[np.argmax(scores, 0)], np.max(scores, 0)
        if fit is not None and np.all(fit.alpha == self.alpha_):
            self._keep(fit)
        else:
            self._fit_rows(X, y, weights, self.alpha_)
        return self._flatten()

    def _errors(
        self, X: Any, y: Any, weights: Any, alphas: Floats, folds: Any, keeps: bool = True
    ) -> tuple[Any, Any]:
        options: _linregc.RidgeCvOptions = {
            "fit_intercept": self.fit_intercept,
            "threads": self.threads,
            "keep_fold_errors": bool(keeps),
        }
        return cross_validated(X, y, alphas, folds, weights, "raise", False, options)

    def _left_out_scores(
        self, X: Any, y: Floats, weights: Any, alphas: Floats
    ) -> tuple[Floats, Any]:
        """For each alpha, or each alpha and target; and perhaps the fit at one of them."""
        if len(y) == 1:
            raise ValueError("no row can be left out of n_samples=1")
        w = np.ones(len(y)) if weights is None else weights
        if not (self.scoring or self.store_cv_results or (self.alpha_per_target and y.ndim > 1)):
            fit = self._errors(X, y, weights, alphas, "loo", keeps=False)[0]
            return -fit.cv_error * np.mean(w), fit
        columns = y.reshape(len(y), -1)
        each = [self._errors(X, column, weights, alphas, "loo")[1] for column in columns.T]
        results = np.nan_to_num(np.transpose(each, (2, 0, 1)))  # by row, target and alpha
        is_each = self.alpha_per_target and columns.shape[1] > 1
        if self.scoring is None:
            results *= w[:, None, None]
            scores = -np.mean(results, 0 if is_each else (0, 1)).T
        else:
            # A row's residual keeps its sign when it is left out.
            for a, alpha in enumerate(alphas):
                fitted = (
                    Ridge(alpha, **self._options())
                    .fit(X, y, weights)
                    .predict(X)
                    .reshape(columns.shape)
                )
                left_out = columns - np.copysign(np.sqrt(results[..., a]), columns - fitted)
                results[..., a] = np.where(w[:, None] > 0, left_out, fitted)
            scorer = check_scoring(self, self.scoring)
            weighted = {} if weights is None else {"sample_weight": weights}
            parts: list[Any] = (
                [*range(columns.shape[1])] if is_each or y.ndim == 1 else [slice(None)]
            )
            scores = np.array(
                [
                    [scorer(_Echo(), results[:, t, a], columns[:, t], **weighted) for t in parts]
                    for a in range(len(alphas))
                ]
            )
            scores = scores if is_each else scores[:, 0]
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if y.ndim == 1 else results
        return scores, None

    def _fold_scores(
        self, X: Any, y: Floats, weights: Any, alphas: Floats, metadata: dict[str, Any]
    ) -> tuple[Floats, Any]:
        folds = self.cv
        if isinstance(folds, int) and folds <= len(y) and not metadata:
            ends = np.cumsum([0, *map(len, np.array_split(y, folds))])
            tests = list(map(slice, ends, ends[1:]))
        else:
            folds = self._splits(X, y, metadata)
            tests = [test for _, test in folds]
        if self.scoring is None and y.size == len(y):
            spreads = [
                _variance(y[test].ravel(), None if weights is None else weights[test])
                for test in tests
            ]
            if min(spreads) > 0:
                fit, errors = self._errors(X, y, weights, alphas, folds)
                return np.mean(1 - errors / spreads, 1), fit
        search = GridSearchCV(
            Ridge(**self._options()),
            {"alpha": alphas},
            cv=folds,
            scoring=self.scoring,
            refit=False,
        )
        search.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
        return search.cv_results_["mean_test_score"], None
