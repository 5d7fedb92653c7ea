"""What the perceptron and pocket share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _linregc, _progress, _warnings
from .._input.views import Floats
from .._storage.fields import (
    Count,
    Labels,
    Sizes,
)
from .fit import linear_scores
from .history import IterativeFit, starting_weights


class ClassifierFit(IterativeFit):
    """A fit that predicts one of two labels.

    Attributes
    ----------
    classes : ndarray of shape (2,)
        Sorted. The second is predicted where `decision_function` is above 0.
    n_updates : int
    converged : bool
        Whether `predict` is right on every training row.
    history : History or None
    """

    classes: NDArray[Any]
    n_updates: int

    _fields = IterativeFit._fields | {"classes": Labels(), "n_updates": Count()}
    _shown: tuple[str, ...] = ("classes", "n_updates", "converged")

    def decision_function(
        self, X: Any, *, missing: str = "raise", threads: int | None = None
    ) -> Floats:
        """Return ``X @ coef + intercept``: with ``missing="nan"``, NaN where there is no label."""
        return linear_scores(self.coef, self.intercept, self._inputs, X, missing, threads)[:, 0]

    def predict(
        self, X: Any, *, missing: str = "raise", threads: int | None = None
    ) -> NDArray[Any]:
        """Return each row's label.

        With ``missing="nan"`` they are objects: None for a row with a null or an unseen level.
        """
        scores = self.decision_function(X, missing=missing, threads=threads)
        if missing == "raise":
            return self.classes.take(scores > 0)
        return np.array([*self.classes.tolist(), None]).take(
            np.where(np.isnan(scores), 2, scores > 0)
        )

    def error(self, X: Any, y: Any = None, *, missing: str = "raise") -> float:
        """Return the share of rows misclassified: E_out, on new data.

        y may name a column of X, and a fit by formula needs none. ``missing="drop"`` leaves out
        rows with a null or an unseen level.
        """
        examples = self._inputs.examples(X, y, missing)
        return float(_linregc.misclassification_curve(self.coef, self.intercept, *examples)[0])

    def score(self, X: Any, y: Any = None, *, missing: str = "raise") -> float:
        """Return the accuracy. See `error` for the arguments."""
        return 1 - self.error(X, y, missing=missing)

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        return super()._known_sizes(document) | {"targets": None}


def fit_classifier(
    algorithm: Callable[..., dict[str, Any]],
    X: Any,
    y: Any,
    missing: str,
    progress: _progress.Progress,
    **options: Any,
) -> dict[str, Any]:
    """Run one of the core's algorithms, and return the attributes of its fit."""
    fit_intercept = options["fit_intercept"]
    data = _input.training_data(X, y, None, missing, 0.0, fit_intercept, are_labels=True)
    features, classes = data.features, np.asarray(data.classes)
    init = options["init"]
    if (
        isinstance(init, ClassifierFit)
        and len(classes) == 2
        and init.classes.tolist() != classes.tolist()
    ):
        raise ValueError(f"init was fitted on the classes {init.classes}, but y has {classes}")
    options["fit_intercept"] = data.fit_intercept
    options["init"] = starting_weights(init, features.names)
    result = _progress.run(algorithm, progress, features, data.targets, options)
    _warnings.emit(result, _warnings.ConvergenceWarning, depth=1)
    return result | data.attributes() | {"classes": classes}
