"""Logistic regression, with C and l1_ratio chosen as scikit-learn chooses them."""

from __future__ import annotations

import copy
import inspect
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn import linear_model
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import UNUSED, MethodMapping, process_routing
from sklearn.utils.validation import _check_method_params

from .. import _input, _warnings
from .._input.containers.views import Floats, Indices
from .._models.squares.lasso import lasso_path
from ._base import WARNINGS, CrossValidated, constraints_of, is_routing, weights_of, with_weights
from ._logistic import LogisticRegression, Penalty

_GRID_DECADES = 4  # scikit-learn's grid of C goes so many powers of ten to each side of 1


class LogisticRegressionCV(CrossValidated, LogisticRegression):
    """`LogisticRegression` at the C and l1_ratio of best mean score over stratified folds."""

    _parameter_constraints = constraints_of(
        linear_model.LogisticRegressionCV, "penalty", "l1_ratios", "scoring"
    )
    # The scorer says whether `score` takes weights.
    __metadata_request__score: ClassVar[dict[str, Any]] = {"sample_weight": UNUSED}

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> LogisticRegressionCV:
        """Score every pair on every fold. Then fit at the best, or average the folds' best."""
        self._check_metadata(params)
        X, y = self._checked(X, reset=True), self._labels(y)
        self._check_intercept_scaling()
        codes, given_weights = self._encoded(y), weights_of(sample_weight, len(y))
        weights = self._with_class_weights(given_weights, codes)
        self.Cs_, self.l1_ratios_ = self._grid_of_c(), self._grid_of_ratios()
        ratios = [self._share_of_l1(ratio) for ratio in self.l1_ratios_]
        # Factors are coded once, so that every fold has the same features.
        data = _input.training_data(X, codes, alpha=1.0, fit_intercept=self.fit_intercept)
        self._schema = data.schema
        (rows,) = indexable(X)
        for_scorer = self._for_scorer("fit", with_weights(params, given_weights))
        paths, steps, scores = [], [], []
        for train, test in self._splits(rows, y, given_weights, params):
            in_fold = weights * np.bincount(np.arange(len(y))[train], minlength=len(y))
            fitted = [self._path(data.features, codes, in_fold, ratio) for ratio in ratios]
            paths.append([models for models, _ in fitted])
            steps.append([counts for _, counts in fitted])
            metadata = _check_method_params(rows, for_scorer, test)
            held_out = _safe_indexing(rows, test), y[test]
            scores.append([self._scored(models, *held_out, metadata) for models in paths[-1]])
        # Each is by fold, l1_ratio and C.
        results = np.array(paths), np.array(scores), np.array(steps)
        if self.refit:
            self._refit(X, y, weights, ratios, results[1])
        else:
            self._average(ratios, *results[:2])
        self._keep_results(*results)
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """Return the score that ``scoring`` names."""
        self._check_metadata(score_params, "score")
        metadata = self._for_scorer("score", with_weights(score_params, sample_weight))
        return float(self._scorer()(self, X, y, **metadata))

    def get_metadata_routing(self) -> Any:
        """Route metadata to the splitter, and to the scorer."""
        mapping = MethodMapping().add(caller="fit", callee="score")
        mapping.add(caller="score", callee="score")
        return super().get_metadata_routing().add(scorer=self._scorer(), method_mapping=mapping)

    def _scorer(self) -> Any:
        return get_scorer("accuracy" if self.scoring in (None, "warn") else self.scoring)

    def _for_scorer(self, method: str, metadata: dict[str, Any]) -> Any:
        return process_routing(self, method, **metadata).scorer.score if is_routing() else metadata

    def _grid_of_c(self) -> Floats:
        if np.ndim(self.Cs) == 0:
            return np.logspace(-_GRID_DECADES, _GRID_DECADES, self.Cs)
        Cs = np.asarray(self.Cs, float)
        if Cs.ndim != 1 or not Cs.size or not (Cs > 0).all():
            raise ValueError(f"Cs must be a count, or a list of positive numbers, not {self.Cs!r}")
        return Cs

    @property
    def _has_ratios(self) -> bool:
        is_default = isinstance(self.l1_ratios, str) and self.l1_ratios == "warn"
        return self.l1_ratios is not None and not is_default

    def _grid_of_ratios(self) -> Any:
        if not self._has_ratios and self.penalty != "elasticnet":
            return np.array([None])
        ratios = self.l1_ratios if np.ndim(self.l1_ratios) == 1 else []
        if not len(ratios) or not all(isinstance(r, Real) and 0 <= float(r) <= 1 for r in ratios):
            raise ValueError(
                "l1_ratios must be an array-like of numbers between 0 and 1; "
                f"got (l1_ratios={self.l1_ratios!r})"
            )
        return np.asarray(ratios)

    def _path(
        self, features: Any, codes: Indices, weights: Floats, l1_ratio: float
    ) -> tuple[Floats, list[int]]:
        """For each C, the coefficients with the intercepts in a last column; and the steps."""
        has_every_class = np.bincount(codes, weights).all()
        if l1_ratio == 0 or not has_every_class or np.isinf(self.Cs_).any():
            model, models, steps = LogisticRegression(**self._options()), [], []
            for C in self.Cs_:
                model._fit_at(features, codes, Penalty.of(C, l1_ratio), weights)
                models.append(np.column_stack([model.coef_, model.intercept_]))
                steps.append(model.n_iter_[0])
            return np.array(models), steps
        ascending, places = np.unique(self.Cs_, return_inverse=True)
        with _warnings.substituted(WARNINGS):
            path = lasso_path(
                features,
                codes,
                1 / (ascending * weights.sum()),
                family="multinomial",
                l1_ratio=l1_ratio,
                standardize=False,
                sample_weight=weights,
                **self._options(),
            )
        fits = [path[place] for place in places]
        models = [np.column_stack([np.atleast_2d(fit.coef), fit.intercept]) for fit in fits]
        return np.array(models), [1] * len(fits)

    def _scored(self, models: Floats, X: Any, y: Any, metadata: dict[str, Any]) -> list[float]:
        """The score of the model at each C."""
        scorer = _told_the_classes(self._scorer(), self.classes_)
        estimator = LogisticRegression(**self._options())
        for name in ("classes_", "n_features_in_", "feature_names_in_", "_schema"):
            if hasattr(self, name):
                setattr(estimator, name, getattr(self, name))
        scores = []
        for C, model in zip(self.Cs_, models, strict=True):
            estimator.C, estimator.coef_, estimator.intercept_ = C, model[:, :-1], model[:, -1]
            scores.append(scorer(estimator, X, y, **metadata))
        return scores

    def _refit(self, X: Any, y: Any, weights: Floats, ratios: list[float], scores: Floats) -> None:
        totals = scores.sum(axis=0).T  # a tie goes to the first C, and then to the first ratio
        c, r = np.unravel_index(totals.argmax(), totals.shape)
        self.C_: Any = float(self.Cs_[c])
        self.l1_ratio_: Any = ratios[r]
        self._fit_at(X, y, Penalty.of(self.C_, self.l1_ratio_), weights)

    def _average(self, ratios: list[float], paths: Floats, scores: Floats) -> None:
        by_c = scores.swapaxes(1, 2)
        c, r = np.unravel_index(by_c.reshape(len(by_c), -1).argmax(axis=1), by_c.shape[1:])
        model = paths[np.arange(len(paths)), r, c].mean(axis=0)
        self.fit_, self.coef_, self.intercept_ = None, model[:, :-1], model[:, -1]
        self.C_, self.l1_ratio_ = float(self.Cs_[c].mean()), float(np.take(ratios, r).mean())

    def _keep_results(self, paths: Floats, scores: Floats, steps: Any) -> None:
        if not self.fit_intercept:
            paths = paths[..., :-1]
        self.coefs_paths_: Any = paths
        self.scores_: Any = scores
        self.n_iter_ = steps
        if not self.use_legacy_attributes:
            return
        # The legacy attributes are by class, fold, C, and then l1_ratio if any were given.
        paths, scores, steps = (
            each.swapaxes(1, 2) if self._has_ratios else each[:, 0]
            for each in (paths, scores, steps)
        )
        classes = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        self.coefs_paths_ = dict(zip(classes, np.moveaxis(paths, -2, 0), strict=True))
        self.scores_ = {label: scores.copy() for label in classes}
        self.n_iter_ = steps[None]
        self.C_ = np.full(len(classes), self.C_)
        is_unnamed = self.refit and not self._has_ratios
        self.l1_ratio_ = np.full(len(classes), None if is_unnamed else self.l1_ratio_)


def _told_the_classes(scorer: Any, classes: Any) -> Any:
    """A metric such as the log loss cannot tell them from a fold that lacks one."""
    if not hasattr(scorer, "_score_func"):  # a plain function
        return scorer
    keywords = inspect.signature(scorer._score_func).parameters
    if "labels" not in keywords:
        return scorer
    told = {"labels": classes}
    if len(classes) == 2 and "pos_label" in keywords:
        told["pos_label"] = classes[1]
    scorer = copy.copy(scorer)
    scorer._kwargs = told | scorer._kwargs
    return scorer
