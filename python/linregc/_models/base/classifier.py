"""What the classifiers share, and what the perceptron and pocket add."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _progress, _warnings
from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.containers.views import Floats, Table
from ..._storage.fields import Count, Labels, Sizes
from ..iterative.history import IterativeFit, require_known_labels, starting_weights
from .declared import saved
from .fit import Fit, linear_scores

_Options = TypeVar("_Options", bound="_linregc.ClassifierOptions")


class ClassifierFit(Fit):
    """A fit that predicts labels.

    Attributes
    ----------
    classes : ndarray
        In the order of y's type, if that is categorical, and otherwise sorted. Of two, the second
        is predicted where `decision_function` is above 0. Of more, the one with the highest score.
    """

    classes: NDArray[Any] = saved(Labels())

    def decision_function(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Return ``X @ coef.T + intercept``: with ``missing="nan"``, NaN for no label."""
        scores = linear_scores(self.coef, self.intercept, self._inputs, X, missing, threads)
        return scores[:, 0] if self.coef.ndim == 1 else scores

    def predict(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> NDArray[Any]:
        """Return each row's label.

        With ``missing="nan"`` they are objects: None for a row with a null or an unseen level.
        """
        scores = self.decision_function(X, missing=missing, threads=threads)
        chosen = scores > 0 if scores.ndim == 1 else scores.argmax(axis=1)
        if missing == "raise":
            return self.classes.take(chosen)
        unknown = np.isnan(scores if scores.ndim == 1 else scores[:, 0])
        labels_then_none = np.array([*self.classes.tolist(), None])
        return labels_then_none.take(np.where(unknown, -1, chosen))

    def error(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the share of rows misclassified: E_out, on new data.

        y may name a column of X, and a fit by formula needs none. ``missing="drop"`` leaves out
        rows with a null or an unseen level.
        """
        examples = self._inputs.examples(X, y, missing)
        if self.coef.ndim == 2:
            return self._log_loss_and_error(*examples)[1]
        return float(_linregc.misclassification_curve(self.coef, self.intercept, *examples)[0])

    def _log_loss_and_error(self, features: Table, codes: Table) -> tuple[float, float]:
        require_known_labels(codes, self.classes)
        return _linregc.log_loss_and_error(self.coef, self.intercept, features, codes)

    def score(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the accuracy. See `error` for the arguments."""
        return 1 - self.error(X, y, missing=missing)


class UpdatedFit(ClassifierFit, IterativeFit):
    """A fit that PLA's updates made, of two classes.

    Attributes
    ----------
    n_updates : int
    converged : bool
        Whether `predict` is right on every training row.
    history : History or None
    """

    n_updates: int = saved(Count())

    _shown: tuple[str, ...] = ("classes", "n_updates", "converged")

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        return super()._known_sizes(document) | {"targets": None}


def fit_classifier(
    algorithm: Callable[
        [Table, Table, _Options, _progress.Callback | None], _linregc.ClassifierResult
    ],
    X: Any,
    y: Any,
    missing: RaiseOrDrop,
    progress: _progress.Progress,
    options: _Options,
) -> dict[str, Any]:
    """Run one of the core's algorithms, and return the attributes of its fit."""
    fit_intercept = options["fit_intercept"]
    data = _input.training_data(X, y, None, missing, 0.0, fit_intercept, target="two classes")
    features, classes = data.features, np.asarray(data.classes)
    options["fit_intercept"] = data.fit_intercept
    options["init"] = _start(options["init"], features.names, classes)
    result = _progress.run(algorithm, progress, features, data.targets, options)
    _warnings.emit(result)
    return {**result, **data.attributes(), "classes": classes}


def _start(
    init: Any, names: tuple[str, ...] | None, classes: NDArray[Any]
) -> str | tuple[Floats, Floats]:
    """As `starting_weights`. An earlier classifier may have the classes in either order."""
    if not isinstance(init, ClassifierFit) or len(classes) != 2:
        return starting_weights(init, names)
    if set(init.classes.tolist()) != set(classes.tolist()):
        raise ValueError(f"init was fitted on the classes {init.classes}, but y has {classes}")
    coef, intercept = cast(tuple[Floats, Floats], starting_weights(init, names))
    sign = 1 if init.classes[0] == classes[0] else -1
    return sign * coef, np.asarray(sign * intercept)
