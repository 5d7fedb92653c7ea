"""Ridge, with alpha chosen as scikit-learn's RidgeCV chooses it."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metadata_routing import MethodMapping, process_routing

from .. import _input, _linregc, _warnings
from .._input.containers.views import Floats
from .._input.grouping.folds import alphas_in
from .._models.squares.ridge_cv import RidgeCVFit, cross_validated
from ._base import WARNINGS, CrossValidated, Regressor, constraints_of, is_routing, with_weights
from ._least_squares import Penalised, Ridge


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer score predictions that are already made."""

    def predict(self, X: Any) -> Any:
        return X


def _variances(columns: Floats, weights: Any) -> Floats:
    if len(columns) < 2 or (weights is not None and not weights.any()):
        return np.zeros(columns.shape[1])
    deviations = columns - np.average(columns, 0, weights)
    return np.asarray(np.average(deviations**2, 0, weights))


class RidgeCV(Penalised, CrossValidated, Regressor):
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
        self._check_metadata(params)
        X, y, weights = self._data(X, y, sample_weight)
        alphas = alphas_in(np.ravel(self.alphas)).astype(float)
        values = _input.dense(_input.table(y, "y"))
        for name in ("store_cv_results", "alpha_per_target"):
            if self.cv is not None and getattr(self, name):
                raise ValueError(f"cv!=None and {name}=True are incompatible")
        with _warnings.substituted(WARNINGS):
            if self.cv is None:
                scores, fit = self._left_out_scores(X, values, weights, alphas, params)
            elif self.scoring is not None:
                scores, fit = self._search(X, values, weights, alphas, self.cv, params), None
            else:
                scores, fit = self._fold_scores(X, values, weights, alphas, params)
        self.alpha_, self.best_score_ = alphas[np.argmax(scores, 0)], np.max(scores, 0)
        if fit is not None and np.all(fit.alpha == self.alpha_):
            self._keep(fit)
        else:
            self._fit_rows(X, y, weights, self.alpha_)
        return self._flatten()

    def get_metadata_routing(self) -> Any:
        """Route metadata to the splitter, and to the scorer."""
        mapping = MethodMapping().add(caller="fit", callee="score")
        return super().get_metadata_routing().add(scorer=self._scorer(), method_mapping=mapping)

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return get_scorer(self.scoring)
        r2 = get_scorer("r2")
        return r2.set_score_request(sample_weight=True) if is_routing() else r2

    def _cross_validate(
        self,
        X: Any,
        y: Any,
        weights: Any,
        alphas: Floats,
        folds: Any,
        kept: _linregc.RidgeCvOptions,
    ) -> tuple[RidgeCVFit, Floats]:
        options: _linregc.RidgeCvOptions = {
            "fit_intercept": self.fit_intercept,
            "threads": self.threads,
            "shuffle": False,
            **kept,
        }
        return cross_validated(X, y, alphas, folds, weights, "raise", False, options)

    def _left_out_scores(
        self, X: Any, y: Floats, weights: Any, alphas: Floats, metadata: dict[str, Any]
    ) -> tuple[Floats, Any]:
        """For each alpha, or each alpha and target; and perhaps the fit at one of them."""
        if len(y) == 1:
            raise ValueError("no row can be left out of n_samples=1")
        for_scorer = with_weights(metadata, weights)
        if is_routing():
            for_scorer = process_routing(self, "fit", **for_scorer).scorer.score
        row_weights = np.ones(len(y)) if weights is None else weights
        if not (self.scoring or self.store_cv_results or (self.alpha_per_target and y.ndim > 1)):
            fit, _ = self._cross_validate(X, y, weights, alphas, "loo", {})
            return -fit.cv_error * np.mean(row_weights), fit

        columns = y.reshape(len(y), -1)
        _, by_alpha = self._cross_validate(X, y, weights, alphas, "loo", {"keep_residuals": True})
        # By row, target and alpha.
        residuals = np.moveaxis(by_alpha.reshape(len(alphas), *columns.shape), 0, -1)
        scores_each_target = self.alpha_per_target and columns.shape[1] > 1
        if self.scoring is None:
            each_weight = row_weights[:, None, None]
            results = np.where(each_weight > 0, residuals, 0) ** 2 * each_weight
            scores = -np.mean(results, axis=0 if scores_each_target else (0, 1)).T
        else:
            results = columns[..., None] - residuals
            if scores_each_target:
                targets = range(columns.shape[1])
                scores = np.column_stack(
                    [self._scored(results[:, t], columns[:, t], for_scorer) for t in targets]
                )
            else:
                scores = self._scored(results[:, 0] if y.ndim == 1 else results, y, for_scorer)
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if y.ndim == 1 else results
        return scores, None

    def _scored(self, predictions: Floats, y: Floats, metadata: dict[str, Any]) -> Floats:
        """A score for each alpha, which is the last axis of the predictions."""
        scorer = self._scorer()
        by_alpha = np.moveaxis(predictions, -1, 0)
        return np.array([scorer(_Echo(), each, y, **metadata) for each in by_alpha])

    def _fold_scores(
        self, X: Any, y: Floats, weights: Any, alphas: Floats, metadata: dict[str, Any]
    ) -> tuple[Floats, Any]:
        """The mean R² of each alpha; and perhaps the fit at one of them."""
        folds = self.cv
        if isinstance(folds, int) and folds <= len(y) and not metadata:
            ends = np.cumsum([0, *map(len, np.array_split(y, folds))])
            tests = [slice(start, end) for start, end in pairwise(ends)]
        else:
            folds = self._splits(X, y, weights, metadata)
            tests = [test for _, test in folds]
        columns = y.reshape(len(y), -1)
        variances = np.array(
            [
                _variances(columns[test], None if weights is None else weights[test])
                for test in tests
            ]
        )
        if variances.min() > 0:
            fit, errors = self._cross_validate(
                X, y, weights, alphas, folds, {"keep_target_errors": True}
            )
            return np.mean(1 - errors / variances.ravel(), 1), fit
        return self._search(X, y, weights, alphas, folds, {}), None

    def _search(
        self, X: Any, y: Floats, weights: Any, alphas: Floats, folds: Any, metadata: dict[str, Any]
    ) -> Any:
        """The mean score of each alpha, from a fit for each alpha and fold."""
        ridge = Ridge(**self._options())
        if is_routing():
            ridge.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            ridge, {"alpha": alphas}, cv=folds, scoring=self._scorer(), refit=False
        )
        search.fit(X, y, **with_weights(metadata, weights))
        return search.cv_results_["mean_test_score"]
