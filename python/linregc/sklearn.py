"""scikit-learn estimators. Importing this module also lets threadpoolctl limit linregc's threads.

Each takes the options of the function that it wraps. Dependent columns, such as a full set of
one-hot ones, get the solution of least norm without a warning; ``rank_`` shows them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _input, _runtime, _warnings
from ._extras import needs
from ._input import frames
from ._input.schema import Schema
from ._input.views import Floats
from ._models.accumulator import Accumulator, fit_and_accumulate
from ._models.fit import linear_scores
from ._models.gradient_descent import gradient_descent
from ._models.perceptron import perceptron
from ._models.pocket import pocket

with needs("scikit-learn", "sklearn"):
    from sklearn import exceptions
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils import check_array, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["GradientDescentRegressor", "LinearRegression", "Perceptron", "Pocket", "Ridge"]

_runtime.register_with_threadpoolctl()

_Self = TypeVar("_Self", bound="_Linear")
_WARNINGS: dict[type[Warning], type[Warning] | None] = {
    _warnings.RankWarning: None,
    _warnings.ConvergenceWarning: exceptions.ConvergenceWarning,
}


class _Linear(BaseEstimator):  # type: ignore[misc]
    coef_: Floats
    intercept_: float | Floats
    threads: int | None
    _schema: Schema | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        """Check X's shape and names, as scikit-learn does. Its values are left to the core."""
        frame = frames.open_frame(X, "X")
        is_table = (frame is not None and not frame.is_series) or (
            hasattr(X, "nnz") and X.ndim == 2
        )
        if np.ma.isMaskedArray(X) or isinstance(X, list | tuple):
            X = _input.array(X, "X")  # minds masks and large integers, as scikit-learn would not
        checked = validate_data(
            self, X, reset=reset, skip_check_array=is_table, ensure_all_finite=False
        )
        # Objects may be integers, which scikit-learn would round without a word.
        return X if isinstance(X, np.ndarray) and X.dtype == object else checked

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        inputs, X = _input.Inputs(None, self._schema), self._checked(X, reset=False)
        return linear_scores(self.coef_, self.intercept_, inputs, X, "raise", self.threads)

    def _targets(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return _input.array(y, "y")  # by position, as everywhere in scikit-learn


class _Regressor(MultiOutputMixin, RegressorMixin, _Linear):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        """Return ``X @ coef_.T + intercept_``."""
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R². Several named targets are matched by name."""
        check_is_fitted(self, "coef_")
        if len(self.fit_.target_names or ()) > 1:
            y = _input.dense(self.fit_._inputs.targets(y))
        return float(super().score(X, y, sample_weight))

    def _data(self, X: Any, y: Any, sample_weight: Any, reset: bool = True) -> tuple[Any, Any, Any]:
        X = self._checked(X, reset)
        frame = frames.open_frame(y, "y")
        y = check_array(self._targets(y), ensure_2d=False, ensure_all_finite=False, input_name="y")
        rows = len(y)
        if frame is not None and frame.names != ("",):
            y = _input.table(y, "y")._replace(names=frame.names)
        if sample_weight is not None:
            if frames.has_128_bits(sample_weight):
                sample_weight = sample_weight.to_list()
            sample_weight = np.asanyarray(sample_weight)
            if sample_weight.ndim == 0:
                sample_weight = np.full(rows, sample_weight)
        return X, y, sample_weight

    def _keep(self: _Self, fit: Any) -> _Self:
        self.fit_, self._schema = fit, fit._schema
        self.coef_ = fit.coef.copy()
        self.intercept_ = fit.intercept if fit.coef.ndim == 1 else fit.intercept.copy()
        return self


class _LeastSquares(_Regressor):
    fit_intercept: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> _LeastSquares:
        """Fit to these rows alone."""
        data = self._data(X, y, sample_weight)
        alpha = getattr(self, "alpha", 0.0)
        with _warnings.substituted(_WARNINGS):
            fit, self._seen = fit_and_accumulate(
                *data, alpha=alpha, fit_intercept=self.fit_intercept, threads=self.threads
            )
        self.rank_ = fit.rank
        return self._keep(fit)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> _LeastSquares:
        """Fit to these rows and all that came before, through a `linregc.Accumulator`."""
        seen = getattr(self, "_seen", Accumulator())
        if seen is None:
            raise ValueError(
                "partial_fit cannot follow a fit on more columns than rows, or on very many "
                "features or targets; use it throughout"
            )
        chunk = self._data(X, y, sample_weight, reset=seen.n_samples == 0)
        seen = (seen + Accumulator()).update(*chunk, threads=self.threads)
        with _warnings.substituted(_WARNINGS):
            fit = seen.solve(getattr(self, "alpha", 0.0), self.fit_intercept)
        self._seen, self.rank_ = seen, fit.rank
        return self._keep(fit)


class LinearRegression(_LeastSquares):
    """`linregc.least_squares`. ``fit_`` is its whole result, with standard errors and `summary`."""

    def __init__(self, *, fit_intercept: bool = True, threads: int | None = None) -> None:
        self.fit_intercept = fit_intercept
        self.threads = threads


class Ridge(_LeastSquares):
    """`linregc.least_squares` with a ridge penalty. ``fit_`` is its whole result."""

    def __init__(
        self, alpha: float = 1.0, *, fit_intercept: bool = True, threads: int | None = None
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.threads = threads

    def _keep(self, fit: Any) -> Ridge:
        super()._keep(fit)
        if self.coef_.shape[:-1] == (1,):  # scikit-learn's Ridge flattens one column of y
            self.coef_ = self.coef_[0]
        return self


class GradientDescentRegressor(_Regressor):
    """`linregc.gradient_descent`. ``n_iter_`` counts the epochs, and ``fit_`` is its result."""

    def __init__(
        self,
        *,
        learning_rate: float | str = "auto",
        max_epochs: int = 100_000,
        tol: float = 1e-10,
        loss_threshold: float | None = None,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        threads: int | None = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.tol = tol
        self.loss_threshold = loss_threshold
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> GradientDescentRegressor:
        """Descend from zeros."""
        X, y, sample_weight = self._data(X, y, sample_weight)
        with _warnings.substituted(_WARNINGS):
            fit = gradient_descent(X, y, sample_weight=sample_weight, **self.get_params())
        self.n_iter_ = fit.n_epochs
        return self._keep(fit)


class _Classifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    _algorithm: Callable[..., Any]

    def fit(self, X: Any, y: Any) -> _Classifier:
        """Fit one model for two classes, and otherwise one for each class against the rest."""
        X = self._checked(X, reset=True)
        y = column_or_1d(
            check_array(self._targets(y), ensure_2d=False, dtype=None, input_name="y"), warn=True
        )
        check_classification_targets(y)
        classes = np.unique(y)
        options = self.get_params()
        seed = options.pop("random_state")
        options["seed"] = (
            seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)
        )
        if frames.open_frame(X, "X") is None:
            X = _input.table(X, "X")  # converted once for all the classes
        with _warnings.substituted(_WARNINGS):
            self.fits_ = [
                self._algorithm(X, y == label, **options)
                for label in (classes[1:] if len(classes) == 2 else classes)
            ]
        self.classes_, self._schema = classes, self.fits_[0]._schema
        self.coef_ = np.array([fit.coef for fit in self.fits_])
        self.intercept_ = np.array([fit.intercept for fit in self.fits_])
        self.n_iter_ = max(fit.n_updates for fit in self.fits_)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the scores: of shape (n,) for two classes, and otherwise (n, classes)."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the highest score."""
        scores = self.decision_function(X)
        labels: NDArray[Any] = self.classes_.take(
            scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        )
        return labels


class Perceptron(_Classifier):
    """`linregc.perceptron`. ``n_iter_`` is the most updates of any of its results, ``fits_``."""

    _algorithm = staticmethod(perceptron)

    def __init__(
        self,
        *,
        max_updates: int = 1_000_000,
        max_epochs: int | None = None,
        order: str = "cyclic",
        standardize: bool = True,
        init: str = "zeros",
        fit_intercept: bool = True,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.max_updates = max_updates
        self.max_epochs = max_epochs
        self.order = order
        self.standardize = standardize
        self.init = init
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.threads = threads


class Pocket(_Classifier):
    """`linregc.pocket`. ``n_iter_`` is the most updates of any of its results, ``fits_``."""

    _algorithm = staticmethod(pocket)

    def __init__(
        self,
        *,
        max_updates: int = 1_000,
        order: str = "random",
        standardize: bool = True,
        init: str = "least_squares",
        refine: int = 0,
        fit_intercept: bool = True,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self.max_updates = max_updates
        self.order = order
        self.standardize = standardize
        self.init = init
        self.refine = refine
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.threads = threads
