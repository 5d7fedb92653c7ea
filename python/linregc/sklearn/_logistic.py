"""Logistic regression, with any mix of the l1 and l2 penalties."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.special
from sklearn import linear_model

from .. import _input, _linregc, _warnings
from .._input.containers.views import Floats, Indices
from .._input.grouping import keys
from .._models.likelihood.logistic import class_weight_options, logistic
from .._models.squares.lasso import lasso
from .._storage.fields import frozen
from ._base import (
    WARNINGS,
    Classifier,
    checked_weights,
    constraints_of,
    times_class_weights,
    total_weight,
    weights_of,
)

Self = TypeVar("Self", bound="LogisticRegression")
_IMPOSSIBLE = -1e30  # a score whose probability is 0


class Penalty(NamedTuple):
    """``l1 * sum(abs(coef)) + l2 * sum(coef**2) / 2``, which is added to the sum of log losses."""

    l1: float
    l2: float

    @classmethod
    def of(cls, C: float, l1_ratio: float) -> Penalty:
        return cls(l1_ratio / C, (1 - l1_ratio) / C)


class LogisticRegression(Classifier):
    """`linregc.logistic` with alpha = 1 / C, or `linregc.lasso` if the penalty has an l1 part.

    ``fit_`` is its whole result.
    """

    _parameter_constraints = constraints_of(linear_model.LogisticRegression, "penalty")
    _has_scalar_zero = False

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LogisticRegression:
        """Fit the multinomial model if there are more than two classes."""
        X, y = self._checked(X, reset=True), self._labels(y)
        self._check_intercept_scaling()
        C = np.inf if self.penalty is None else self.C
        penalty = Penalty.of(C, self._share_of_l1(self.l1_ratio))
        weights, by_class = weights_of(sample_weight, len(y)), self.class_weight
        if penalty.l1 and by_class is not None:
            weights, by_class = self._with_class_weights(weights, self._encoded(y)), None
        elif isinstance(by_class, dict) and not all(by_class.values()):
            weights, by_class = times_class_weights(weights, by_class, y), None
        return self._fit_at(X, y, penalty, weights, by_class)

    def _check_intercept_scaling(self) -> None:
        if self.solver == "liblinear" and self.intercept_scaling != 1:
            self._refuse("intercept_scaling", ", since it never penalises the intercept")

    def _share_of_l1(self, l1_ratio: float | None) -> float:
        """``penalty``, which scikit-learn has deprecated, overrules the ratio."""
        if self.penalty not in ("deprecated", "l1", "l2", "elasticnet", None):
            raise ValueError(
                f'penalty must be "l1", "l2", "elasticnet" or None, not {self.penalty!r}'
            )
        if self.penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        if self.penalty == "l1":
            return 1.0
        return 0.0 if self.penalty == "l2" or l1_ratio is None else float(l1_ratio)

    def _with_class_weights(self, weights: Any, codes: Indices) -> Any:
        """Each row's weight times that of its class."""
        options = class_weight_options(self.class_weight, self.classes_)
        rows: Floats = np.ones(len(codes))
        if weights is not None:
            rows = checked_weights(weights, len(codes))
        if "class_weight" in options:
            by_class = np.asarray(options["class_weight"])
            if not (np.isfinite(by_class) & (by_class >= 0)).all():
                raise ValueError(f"class_weight must be finite and at least 0: {self.class_weight}")
            return rows * by_class[codes]
        if not options["balanced"]:
            return rows
        totals = np.bincount(codes, rows)
        return rows / np.where(totals > 0, totals, 1)[codes] * totals[totals > 0].mean()

    def _fit_at(
        self: Self, X: Any, y: Any, penalty: Penalty, weights: Any, by_class: Any = None
    ) -> Self:
        """`by_class` must be None if the penalty has an l1 part."""
        used = None
        if weights is not None and not weights.all() and weights.any() and len(weights) == len(y):
            used = np.bincount(self._encoded(y), weights != 0) > 0
        if used is None or used.all():
            return self._fit(X, y, penalty, weights, by_class)
        return self._fit_some_classes(X, y, penalty, weights, by_class, used)

    def _fit(self: Self, X: Any, y: Any, penalty: Penalty, weights: Any, by_class: Any) -> Self:
        options = self._options() | {"sample_weight": weights}
        with _warnings.substituted(WARNINGS):
            if penalty.l1:
                fit, steps = self._lasso(X, y, penalty, weights), 1
            else:
                fit = _logistic_of_any_labels(X, y, by_class, alpha=penalty.l2, **options)
                steps = fit.n_iterations
        self._keep(fit)
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        self.classes_, self.n_iter_ = fit.classes.astype(y.dtype), np.array([steps])
        return self

    def _lasso(self, X: Any, y: Any, penalty: Penalty, weights: Any) -> Any:
        codes = self._encoded(y)
        strength = penalty.l1 + penalty.l2
        fit = lasso(
            X,
            codes,
            strength / total_weight(weights, len(y)),
            family="multinomial",
            l1_ratio=penalty.l1 / strength,
            standardize=False,
            sample_weight=weights,
            **self._options(),
        )
        return _relabelled(fit, self.classes_)

    def _fit_some_classes(
        self: Self, X: Any, y: Any, penalty: Penalty, weights: Any, by_class: Any, used: Any
    ) -> Self:
        """A class with no weight, as in a bootstrap, has the probability 0 at the optimum."""
        classes, count = self.classes_, used.sum()
        data = _input.training_data(X, weights, weights, "raise", sum(penalty), self.fit_intercept)
        coef, intercept = np.zeros((len(used), data.features.cols)), np.where(used, 0, _IMPOSSIBLE)
        self.fit_, self._schema, self.n_iter_ = None, data.schema, np.array([0])
        if count > 1:  # two classes among more share their slopes, and so halve the l2 penalty
            share: Any = np.array([-0.5, 0.5]) if count == 2 else np.ones(1)
            own = Penalty(penalty.l1, penalty.l2 / 2) if count == 2 else penalty
            self._fit(X, y, own, weights, by_class)
            coef[used], intercept[used] = share[:, None] * self.coef_, share * self.intercept_
        self.classes_ = classes
        if len(used) == 2:  # one row, for the log odds of the second class
            coef, intercept = coef[1:], np.diff(intercept)
        self.coef_, self.intercept_ = coef, intercept
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return each row's probability of each of ``classes_``."""
        coef, intercept, inputs, X = self._model_and_rows(X)
        options: _linregc.PredictOptions = {"threads": self.threads}
        return _linregc.probabilities(coef, intercept, inputs.features(X)[0], options)

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`, also where that underflows."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        logarithms: Floats = scipy.special.log_softmax(scores, axis=1)
        return logarithms


def _logistic_of_any_labels(X: Any, y: Any, class_weight: Any, **options: Any) -> Any:
    """`logistic` refuses labels such as "a" with "A", which are two classes to scikit-learn."""
    if not (len(y) and isinstance(y[0], str)):
        return logistic(X, y, class_weight=class_weight, **options)
    codes, labels, _ = keys.factorise(y, "y")
    if isinstance(class_weight, dict):
        class_weight = dict(enumerate(class_weight_options(class_weight, labels)["class_weight"]))
    return _relabelled(logistic(X, codes, class_weight=class_weight, **options), labels)


def _relabelled(fit: Any, labels: Any) -> Any:
    """From a fit whose classes are places among the labels."""
    return type(fit)(vars(fit) | {"classes": frozen(np.array(labels[fit.classes].tolist()))})
