"""What the estimators share: checking input as scikit-learn does, and predicting."""

from __future__ import annotations

from functools import cache
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn import exceptions, get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _input, _linregc, _warnings
from .._input.containers import frames, tables
from .._input.containers.views import Floats, Indices
from .._input.features.schema import Schema
from .._input.grouping import keys
from .._models.base.fit import linear_scores
from .._storage import pickles

Self = TypeVar("Self", bound="Linear")
WARNINGS: dict[type[Warning], type[Warning] | None] = {
    _warnings.RankWarning: None,
    _warnings.ConvergenceWarning: exceptions.ConvergenceWarning,
    _warnings.SeparationWarning: exceptions.ConvergenceWarning,
}


def constraints_of(namesake: Any, *unchecked: str) -> dict[str, Any]:
    """scikit-learn's rules for its keywords, less those that differ between its versions."""
    return {
        name: rule
        for name, rule in namesake._parameter_constraints.items()
        if name not in unchecked
    }


class Linear(BaseEstimator):  # type: ignore[misc]
    coef_: Any
    intercept_: Any
    fit_intercept: bool
    threads: int | None
    _schema: Schema | None = None
    _has_scalar_zero = True  # as the intercept of several targets without one
    _parameter_constraints: ClassVar[dict[str, Any]] = {}

    @classmethod
    @cache  # reading the signature at each fit takes as long as a small fit does
    def _get_param_names(cls) -> Any:
        return super()._get_param_names()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return pickles.state_of(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = pickles.attributes_of(state)
        if pickles.is_unversioned(state):  # version 1 had fewer keywords
            ours = next(c for c in type(self).__mro__ if c.__module__.startswith("linregc."))
            attributes = vars(ours()) | attributes
        super().__setstate__(attributes)

    def onnx_parser(self) -> Any:
        """Tell skl2onnx, which calls this, how to convert the estimator."""
        from ._onnx import parser_of

        return parser_of(self)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep each of the `locals()` of ``__init__`` as the attribute of its name."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)

    def _options(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*names, "fit_intercept", "threads")}

    def _refuse(self, name: str, instead: str = "") -> NoReturn:
        raise ValueError(
            f"linregc's {type(self).__name__} does not support {name}={getattr(self, name)!r}"
            f"{instead}; use scikit-learn's for that"
        )

    def _checked(self, X: Any, reset: bool) -> Any:
        """Check X's shape and names, as scikit-learn does. Its values are left to the core."""
        if reset:
            self._validate_params()
        frame = frames.open_frame(X, "X")
        if frame is not None:
            is_table = not frame.is_series
        elif type(X) is np.ndarray:
            is_table = X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"
        else:
            is_table = hasattr(X, "nnz") and X.ndim == 2
        if np.ma.isMaskedArray(X) or isinstance(X, list | tuple):
            X = _input.array(X, "X")  # minds masks and large integers, as scikit-learn would not
        checked = validate_data(
            self, X, reset=reset, skip_check_array=is_table, ensure_all_finite=False
        )
        # Objects may be integers, which scikit-learn would round without a word.
        return X if isinstance(X, np.ndarray) and X.dtype == object else checked

    def _model_and_rows(self, X: Any) -> tuple[Floats, Any, _input.Inputs, Any]:
        check_is_fitted(self, "coef_")
        coef = self.coef_.toarray() if scipy.sparse.issparse(self.coef_) else np.asarray(self.coef_)
        intercept = np.broadcast_to(self.intercept_, len(np.atleast_2d(coef)))
        return coef, intercept, _input.Inputs(None, self._schema), self._checked(X, reset=False)

    def _scores(self, X: Any) -> Floats:
        return linear_scores(*self._model_and_rows(X), "raise", self.threads)

    def _targets(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if scipy.sparse.issparse(y):
            raise TypeError("Sparse data was passed for y, but dense data is required")
        return _input.array(y, "y")  # by position, as everywhere in scikit-learn

    def _keep(self: Self, fit: Any) -> Self:
        self.fit_, self._schema = fit, fit._schema
        self.coef_ = fit.coef.copy()
        self.intercept_ = np.array(fit.intercept)[()]  # a copy, or a NumPy scalar
        if not self.fit_intercept and self._has_scalar_zero:
            self.intercept_ = 0.0
        return self


def weights_of(sample_weight: Any, rows: int) -> Any:
    if sample_weight is None:
        return None
    if frames.has_128_bits(sample_weight):
        sample_weight = sample_weight.to_list()
    weights = np.asanyarray(sample_weight)
    if weights.ndim > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, not of shape {weights.shape}")
    return np.full(rows, weights) if weights.ndim == 0 else weights


def checked_weights(weights: Any, rows: int) -> Floats:
    """For weights that are used before the core has seen them."""
    values = _input.dense(_input.table(weights, "sample_weight", True)).astype(float, copy=False)
    tables.require_same_rows(rows, sample_weight=len(values))
    are_valid = np.isfinite(values) & (values >= 0)
    if not are_valid.all():
        row = are_valid.argmin()
        raise ValueError(
            f"sample_weight has {values[row]} at row {row}, but must be finite and not negative"
        )
    if not values.any():
        raise ValueError("every sample_weight is zero")
    return values


def total_weight(weights: Any, rows: int) -> float:
    return rows if weights is None else float(checked_weights(weights, rows).sum())


def times_class_weights(weights: Any, class_weight: Any, y: Any) -> Any:
    return compute_sample_weight(class_weight, y) * (1 if weights is None else weights)


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def with_weights(metadata: dict[str, Any], weights: Any) -> dict[str, Any]:
    return metadata if weights is None else {**metadata, "sample_weight": weights}


class Regressor(RegressorMixin, Linear):  # type: ignore[misc]
    _has_many_targets = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._has_many_targets
        return tags

    def predict(self, X: Any) -> Floats:
        """Return ``X @ coef_.T + intercept_``."""
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R². Several named targets are matched by name."""
        if len(getattr(self, "_target_names", None) or ()) > 1:
            y = _input.dense(_input.Inputs(None, target_names=self._target_names).targets(y))
        if sample_weight is None and type(self).predict is Regressor.predict:
            coef, intercept, inputs, rows = self._model_and_rows(X)
            values = self._targets(y)
            if values.dtype.kind in "fiu" and len(values) > 1:
                features, _ = inputs.features(rows)
                _, r2 = _linregc.error_and_r2(coef, intercept, features, values)
                return float(r2)
        return float(super().score(X, y, sample_weight))

    def _data(self, X: Any, y: Any, sample_weight: Any, reset: bool = True) -> tuple[Any, Any, Any]:
        X = self._checked(X, reset)
        frame = frames.open_frame(y, "y")
        y = self._targets(y)
        if y.dtype.kind not in "fiub" or y.ndim == 0 or y.size == 0:
            y = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
        if not self._has_many_targets and y.ndim > 1:
            y, frame = column_or_1d(y, warn=True), None
        sample_weight = weights_of(sample_weight, len(y))
        names = frame.names if frame is not None and frame.names != ("",) else None
        if reset:
            self._target_names = names
        if names is not None:
            y = _input.table(y, "y")._replace(names=names)
        return X, y, sample_weight

    def _flatten(self: Self) -> Self:
        """Most of scikit-learn's regressors treat a y of one column as a flat one."""
        if self.coef_.shape[:-1] == (1,):
            self.coef_ = self.coef_[0]
        return self


class CrossValidated(Linear):
    cv: Any

    def get_metadata_routing(self) -> Any:
        """Route metadata, such as `groups`, to the splitter."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            splitter=self.cv,
            method_mapping=MethodMapping().add(caller="fit", callee="split"),
        )

    def _check_metadata(self, metadata: dict[str, Any], method: str = "fit") -> None:
        if metadata and not is_routing():
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                f"supported if enable_metadata_routing=True; it was given {', '.join(metadata)}"
            )

    def _splits(self, X: Any, y: Any, weights: Any, metadata: dict[str, Any]) -> list[Any]:
        routed = {}
        if is_routing():
            routed = process_routing(self, "fit", **with_weights(metadata, weights)).splitter.split
        splitter = check_cv(self.cv, y, classifier=isinstance(self, Classifier))
        return list(splitter.split(X, y, **routed))


class Classifier(ClassifierMixin, Linear):  # type: ignore[misc]
    classes_: NDArray[Any]

    def _labels(self, y: Any) -> NDArray[Any]:
        labels = self._targets(y)
        if labels.dtype.kind not in "iubU" or labels.ndim != 1 or labels.size == 0:
            labels = column_or_1d(
                check_array(labels, ensure_2d=False, dtype=None, input_name="y"), warn=True
            )
            if labels.dtype.kind != "f" or (labels != np.rint(labels)).any():
                check_classification_targets(labels)
        return labels

    def _encoded(self, labels: NDArray[Any], fewest: int = 2) -> Indices:
        """Find the classes, and return each label's place among them."""
        codes, classes, _ = keys.factorise(labels, "y")
        if len(classes) < fewest:
            raise ValueError("y has only one class; a classifier needs at least two")
        self.classes_ = np.array(classes, labels.dtype)
        return codes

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

    def sparsify(self: Self) -> Self:
        """Hold ``coef_`` as a sparse matrix."""
        check_is_fitted(self, "coef_")
        self.coef_ = scipy.sparse.csr_matrix(self.coef_)
        return self

    def densify(self: Self) -> Self:
        """Hold ``coef_`` as an array."""
        check_is_fitted(self, "coef_")
        if scipy.sparse.issparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self
