"""Logistic regression and its fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _progress, _warnings
from ..._choices import (
    LogisticCovariance,
    RaiseOrDrop,
    RaiseOrNan,
    WeightKind,
)
from ..._input.arguments import is_chosen
from ..._input.containers.views import Floats
from ..._storage.fields import Count, Damaged, Flag, Numbers, Positions, Sizes, Word
from ..base.classifier import ClassifierFit
from ..base.declared import saved
from ..base.error_options import error_options
from ..base.estimates import Estimates

if TYPE_CHECKING:
    from ..base.summary import Summary


# With more labels than this, and fractions among them, y is taken for a measurement.
_MOST_FRACTIONAL_CLASSES = 20
# With more labels than this, and nearly one for each row, y is taken for an identifier.
_MOST_CLASSES_OF_ONE_ROW = 20
_SHARE_OF_DISTINCT_LABELS = 0.9


class LogisticFit(Estimates, ClassifierFit, kind="logistic"):
    """The result of `logistic`. With k > 2 classes, each array has a first axis of length k.

    `Estimates` has its standard errors, likelihood and tests. BIC counts as many rows as the
    weights add up to. A column that separates has no standard error.

    Attributes
    ----------
    null_log_likelihood : float
        Of the classes' shares alone.
    n_iterations : int
        The steps of Newton's method.
    converged, separated : bool
        Whether it is at the optimum, and whether there is none.
    separating_columns : tuple of int
    """

    # y has one column.
    log_likelihood: float
    aic: float
    bic: float
    covariance: str = saved(Word("classical", "hc0", "hc1", "hac", "cluster"))
    null_log_likelihood: float = saved(Numbers())
    n_iterations: int = saved(Count())
    converged: bool = saved(Flag())
    separated: bool = saved(Flag())
    separating_columns: tuple[int, ...] = saved(Positions("features"))
    _weight: float = saved(Numbers())
    # The core reads these as the uncertainty of one target, whose parameters are every class's.
    _scale = 1.0
    _constraints = _resolution = None

    _shown = ("classes", "log_likelihood", "converged")

    @property
    def pseudo_r2(self) -> float:
        """McFadden's."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    def predict_proba(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Return each row's probability of each of `classes`. `missing` is as for `predict`."""
        features, unknown = self._inputs.features(X, is_chosen(missing, "nan"))
        options: _linregc.PredictOptions = {"threads": threads, "missing": missing}
        probabilities = _linregc.probabilities(self.coef, self.intercept, features, options)
        probabilities[unknown] = np.nan
        return probabilities

    def log_loss(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the mean of minus the logarithm of each label's probability. See `error`."""
        return self._log_loss_and_error(*self._inputs.examples(X, y, missing))[0]

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import logistic_summary

        return logistic_summary(self, level)

    @property
    def _centre(self) -> Floats:
        return np.zeros(self._root.shape[2] - 1)

    def _require_testable(self, R: Floats) -> None:
        if R[:, np.isnan(self._errors).ravel()].any():
            raise ValueError(
                "the test involves coefficients without standard errors; summary() says why"
            )

    def _tested_places(self, terms: list[str]) -> list[int]:
        """The last class's coefficients follow from the others'."""
        width = len(self._terms)
        return [c * width + j for c in range(len(self.classes) - 1) for j in self._places(terms)]

    def _by_target(self, rows: int) -> dict[str, list[Any]]:
        return {} if self.coef.ndim == 1 else {"class": np.repeat(self.classes, rows).tolist()}

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes = super()._known_sizes(document)
        targets = 1 if "targets" in sizes else len(document["intercept"])
        parameters = targets * (document["n_features"] + 1)
        return sizes | {"columns of y": None, "roots": 1, "parameters": parameters}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        if (
            sizes["targets"] in (1, 2)
            or attributes["_negative_rows"] > attributes["_root"].shape[1]
        ):
            raise Damaged('"coef" or "root" does not agree with the classes')


def require_classes(classes: NDArray[Any], rows: int, alpha: float) -> None:
    """Refuse a y that is far more likely to hold shares, measurements or identifiers."""
    count = len(classes)
    has_fractions = classes.dtype.kind == "f" and np.any(classes % 1)
    if has_fractions and count > 2 and classes.min() >= 0 and classes.max() <= 1:
        raise ValueError(
            'y has shares between 0 and 1, not classes. Use glm with family="binomial", '
            "or write the classes as text"
        )
    if has_fractions and count > _MOST_FRACTIONAL_CLASSES:
        raise ValueError(f"y has {count:,} different numbers, not classes; use least_squares")
    # With a penalty there is an optimum, and one example of each class is a real use.
    if alpha == 0 and count > max(_MOST_CLASSES_OF_ONE_ROW, _SHARE_OF_DISTINCT_LABELS * rows):
        raise ValueError(
            f"y has {count:,} different labels in {rows:,} rows, so it looks like an identifier or "
            "a measurement. Choose another y, use least_squares, or pass alpha > 0"
        )


def class_weight_options(class_weight: Any, classes: NDArray[Any]) -> _linregc.LogisticOptions:
    labels = classes.tolist()
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return {"balanced": class_weight is not None}
    if not isinstance(class_weight, Mapping):
        raise TypeError(
            f'class_weight must be "balanced" or a dict of labels, not {class_weight!r}'
        )
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight has {unknown[0]!r}, but the classes are {labels}")
    return {"class_weight": np.array([class_weight.get(c, 1) for c in labels], float)}


def logistic(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float = 0.0,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    covariance: LogisticCovariance = "auto",
    weight_kind: WeightKind = "relative",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    panel: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> LogisticFit:
    """Minimise the deviance + ``alpha * sum(coef**2)``, to 1e-10 whatever the columns' units.

    Parameters
    ----------
    y : array of shape (n,), or the name of a column of X
        Labels: bool, integer, float or string. More than two give the multinomial model.
    alpha : float
        scikit-learn's 1 / C. The intercept is not penalised.
    sample_weight : array of shape (n,), or the name of a column of X, optional
        For counts of identical rows, pass ``weight_kind="frequency"`` too.
    class_weight : "balanced" or dict, optional
        Multiplies the weights of each label's rows. "balanced" gives every class the same total.
    covariance : {"auto", "classical", "hc0", "hc1", "hac"}
        "auto" is "hc1" with relative weights or `class_weight`, and otherwise "classical", under
        which a weight of k counts as k rows.
    X, fit_intercept, weight_kind, lags, cluster, time, panel, missing, threads, progress
        As for `least_squares`.

    Warns
    -----
    SeparationWarning
        If alpha is 0 and a plane separates the classes of some rows, so that there is no optimum.
    RankWarning
        As `least_squares` does.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.logistic([1, 2, 3, 4, 5, 6], ["no", "no", "yes", "no", "yes", "yes"])
    >>> fit.predict_proba([3.5, 6]).round(3)
    array([[0.5  , 0.5  ],
           [0.046, 0.954]])
    """
    y = _input.second_argument(X, y, data)
    training = _input.training_data(
        X,
        y,
        sample_weight,
        missing,
        alpha,
        fit_intercept,
        target="classes",
        keys={"cluster": cluster, "time": time, "panel": panel},
    )
    classes = np.asarray(training.classes)
    require_classes(classes, training.targets.rows - training.n_dropped, alpha)
    options: _linregc.LogisticOptions = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
        **error_options(training, covariance, weight_kind, lags),
        **class_weight_options(class_weight, classes),
    }
    result = _progress.run(_linregc.logistic, progress, *training.tables, options)
    _warnings.emit(result)
    return LogisticFit({**result, **training.attributes(), "classes": classes})
