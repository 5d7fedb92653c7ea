"""The perceptron learning algorithm (PLA), pocket, and their fits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from . import _input, _labels, _linregc, _progress, _warnings
from ._arrays import Floats
from ._fit import Fit
from ._history import History, attach_history, starting_weights


class ClassifierFit(Fit):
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
    converged: bool
    history: History | None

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
        codes = _labels.encode(_labels.read(y), self.classes)
        return float(
            _linregc.misclassification_curve(self.coef, self.intercept, self._features(X), codes)[0]
        )

    def score(self, X: Any, y: Any) -> float:
        """Return the accuracy."""
        return 1 - self.error(X, y)


class PerceptronFit(ClassifierFit):
    """The result of `perceptron`: its last weights."""


class PocketFit(ClassifierFit):
    """The result of `pocket`: the first weights that made the fewest errors.

    Attributes
    ----------
    best_update : int
        The update that gave them, or from which `refine` started. 0 is the start.
    """

    best_update: int

    _shown = ("classes", "n_updates", "best_update")


def _train(
    algorithm: Callable[..., dict[str, Any]],
    X: Any,
    y: Any,
    progress: _progress.Progress,
    **options: Any,
) -> dict[str, Any]:
    _input.require_aligned(X=X, y=y)
    features = _input.table(X, "X")
    classes, codes = _labels.find_classes(y)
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
    return attach_history(result | {"feature_names": features.names, "classes": classes})


def perceptron(
    X: Any,
    y: Any,
    *,
    max_updates: int = 1_000_000,
    max_epochs: int | None = None,
    order: str = "cyclic",
    standardize: bool = True,
    init: Any = "zeros",
    seed: int = 0,
    fit_intercept: bool = True,
    history: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> PerceptronFit:
    """Find a hyperplane that separates two classes, by the perceptron learning algorithm.

    With y as -1 or +1, a row is a mistake when ``y * score <= 0``. The update is then
    ``coef += y * x`` and ``intercept += y``. ``standardize=False`` gives the textbook algorithm.

    Parameters
    ----------
    X : array or dataframe of shape (n, d) or (n,)
    y : array of shape (n,)
        Exactly two labels: bool, integer, float or string.
    max_updates : int
    max_epochs : int, optional
        Passes over the rows. In random order, a pass is n draws.
    order : {"cyclic", "random"}
        Go on from the row after the last mistake, or draw rows until one is a mistake.
    standardize : bool
        Run on ``(x - mean) / sd``, and map the weights back to the units of X.
    init : "zeros", "least_squares", a fit, or a (coef, intercept) pair
    seed : int
        For the random order.
    history : bool
        Keep the weights and the error after every update.
    fit_intercept, threads, progress
        As for `least_squares`.

    Warns
    -----
    ConvergenceWarning
        If it reaches a limit with rows still misclassified.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.perceptron([3, 8, 13, 19], ["fail", "fail", "pass", "pass"])
    >>> fit.predict([5, 17]).tolist(), fit.converged
    (['fail', 'pass'], True)
    """
    return PerceptronFit(
        _train(
            _linregc.perceptron,
            X,
            y,
            progress,
            max_updates=max_updates,
            max_epochs=max_epochs,
            order=order,
            standardize=standardize,
            init=init,
            seed=seed,
            fit_intercept=fit_intercept,
            history=history,
            threads=threads,
        )
    )


def pocket(
    X: Any,
    y: Any,
    *,
    max_updates: int = 1_000,
    order: str = "random",
    standardize: bool = True,
    init: Any = "least_squares",
    refine: int = 0,
    seed: int = 0,
    fit_intercept: bool = True,
    history: bool = False,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> PocketFit:
    """Follow `perceptron`, and keep the first weights that misclassify the fewest rows.

    Parameters
    ----------
    max_updates : int
        Using them up is the normal end. 0 gives the least-squares classifier.
    refine : int
        Exact line searches on the number of errors, along random directions, after the updates.
        They never make it worse.
    X, y, order, standardize, init, seed, fit_intercept, history, threads, progress
        As for `perceptron`.

    Examples
    --------
    >>> import linregc
    >>> linregc.pocket([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], refine=50).in_sample_error
    0.25
    """
    return PocketFit(
        _train(
            _linregc.pocket,
            X,
            y,
            progress,
            max_updates=max_updates,
            order=order,
            standardize=standardize,
            init=init,
            refine=refine,
            seed=seed,
            fit_intercept=fit_intercept,
            history=history,
            threads=threads,
        )
    )
