"""What the perceptron and pocket share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from .. import _input, _linregc, _progress, _warnings
from .._input import labels
from .._input.views import Floats
from .._storage.fields import (
    Count,
    Labels,
    Sizes,
)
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

    def decision_function(self, X: Any, *, threads: int | None = None) -> Floats:
        """Return ``X @ coef + intercept``."""
        return _linregc.predict(self.coef, self.intercept, self._features(X), {"threads": threads})[
            :, 0
        ]

    def predict(self, X: Any, *, threads: int | None = None) -> NDArray[Any]:
        """Return each row's label."""
        return self.classes.take(self.decision_function(X, threads=threads) > 0)

    def error(self, X: Any, y: Any) -> float:
        """Return the share of rows misclassified: E_out, on new data."""
        _input.require_aligned(X=X, y=y)
        codes = labels.encode(labels.read(y), self.classes)
        return float(
            _linregc.misclassification_curve(self.coef, self.intercept, self._features(X), codes)[0]
        )

    def score(self, X: Any, y: Any) -> float:
        """Return the accuracy."""
        return 1 - self.error(X, y)

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        return super()._known_sizes(document) | {"targets": None}


def fit_classifier(
    algorithm: Callable[..., dict[str, Any]],
    X: Any,
    y: Any,
    progress: _progress.Progress,
    **options: Any,
) -> dict[str, Any]:
    """Run one of the core's algorithms, and return the attributes of its fit."""
    _input.require_aligned(X=X, y=y)
    features = _input.table(X, "X")
    classes, codes = labels.find_classes(y)
    init = options["init"]
    if (
        isinstance(init, ClassifierFit)
        and len(classes) == 2
        and init.classes.tolist() != classes.tolist()
    ):
        raise ValueError(f"init was fitted on the classes {init.classes}, but y has {classes}")
    options["init"] = starting_weights(init, features.names)
    result = _progress.run(algorithm, progress, features, codes, options)
    _warnings.emit(result, _warnings.ConvergenceWarning, depth=1)
    return result | {"feature_names": features.names, "classes": classes}
