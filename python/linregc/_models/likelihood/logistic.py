"""Logistic regression and its fit."""

from __future__ import annotations

from collections.abc import Mapping, Sized
from typing import TYPE_CHECKING, Any, overload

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
from ..._input.containers.views import Floats, Table
from ..._input.family_columns import FamilyColumns
from ..._storage.fields import Count, Damaged, Flag, Nullable, Numbers, Positions, Sizes, Word
from ..base.absorbing import AbsorbingLikelihood, absorb_options, absorbed_attributes
from ..base.classifier import ClassifierFit
from ..base.declared import saved
from ..base.error_options import error_options
from ..base.estimates import Estimates
from ..base.intervals import linear_interval
from ..base.saved_checks import check_negative_rows
from ..explain.explained import Explained
from ..iterative.history import HISTORY_WITH_LOG_LOSS, History, IterativeFit

if TYPE_CHECKING:
    from ..base.summary import Summary


# With more labels than this, and fractions among them, y is taken for a measurement.
_MOST_FRACTIONAL_CLASSES = 20
# With more labels than this, and nearly one for each row, y is taken for an identifier.
_MOST_CLASSES_OF_ONE_ROW = 20
_SHARE_OF_DISTINCT_LABELS = 0.9
_NO_COLUMNS = FamilyColumns(None, None, None)


class LogisticFit(Estimates, ClassifierFit, IterativeFit, Explained, kind="logistic"):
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
    firth : bool
        If so, its intervals and p-values come from the profile of the penalised likelihood.
    history : History or None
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
    # These two are as in the core's LogisticFit.
    _profile_statistics: Floats | None = saved(Nullable(Numbers("parameters")))
    _profile: Floats | None = saved(Nullable(Numbers("profile points", "profile columns")))
    history: History | None = saved(HISTORY_WITH_LOG_LOSS)
    # The core reads these as the uncertainty of one target, whose parameters are every class's.
    _scale = 1.0
    _constraints = _resolution = None

    _shown = ("classes", "log_likelihood", "converged")

    @property
    def pseudo_r2(self) -> float:
        """McFadden's."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    @property
    def firth(self) -> bool:
        return self._profile_statistics is not None

    @property
    def p_values(self) -> Floats:
        """Two-sided, for each coefficient being zero."""
        if self._profile_statistics is None:
            return super().p_values
        return self._p_values(self._profile_statistics[1:], 1.0)

    @property
    def intercept_p_value(self) -> float | Floats:
        """The same for the intercept."""
        if self._profile_statistics is None:
            return super().intercept_p_value
        return self._p_values(self._profile_statistics[0], 1.0)

    def conf_int(self, level: float = 0.95) -> Floats:
        """Return the coefficients' confidence intervals, of shape (d, 2)."""
        return self._profile_intervals(level)[1:] if self.firth else super().conf_int(level)

    def intercept_conf_int(self, level: float = 0.95) -> Floats:
        """Return the intercept's confidence interval, of shape (2,)."""
        if self.firth:
            return self._profile_intervals(level)[0, :]
        return super().intercept_conf_int(level)

    def predict_proba(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Return each row's probability of each of `classes`. `missing` is as for `predict`."""
        features, unknown = self._inputs.features(X, is_chosen(missing, "nan"))
        options: _linregc.PredictOptions = {"threads": threads, "missing": missing}
        probabilities = _linregc.probabilities(self.coef, self.intercept, features, options)
        probabilities[unknown] = np.nan
        return probabilities

    def predict_interval(
        self, X: Any, level: float = 0.95, *, missing: RaiseOrNan = "raise"
    ) -> Floats:
        """Return an interval for each row's probability of the second class, of shape (n, 2).

        It comes from the Wald interval of the log odds. It is NaN for a row that involves a
        coefficient without a standard error.
        """
        if len(self.classes) > 2:
            raise ValueError(f"an interval needs two classes, not {len(self.classes)}")
        if self.alpha > 0:
            raise ValueError("a fit with alpha > 0 has no standard errors, and so no intervals")
        log_odds = linear_interval(self, X, level, None, missing)
        is_known = ~np.isnan(log_odds).any(axis=1) & ~self._lacks_error(X, missing)
        interval = np.full_like(log_odds, np.nan)
        if is_known.any():
            ends = Table(log_odds[is_known].ravel())
            means = _linregc.glm_means(ends, _NO_COLUMNS, {"family": "binomial"})
            interval[is_known] = means.reshape(-1, 2)
        return interval

    def _lacks_error(self, X: Any, missing: RaiseOrNan) -> NDArray[np.bool_]:
        """For each row, whether it involves a coefficient without a standard error."""
        features, _ = self._inputs.features(X, is_chosen(missing, "nan"))
        lacks = np.full(features.rows, self.fit_intercept and np.isnan(self.intercept_stderr))
        for column in np.flatnonzero(np.isnan(self.stderr)):
            selector = np.eye(1, len(self.coef), int(column))[0]
            lacks |= _linregc.predict(selector, 0.0, features, {"missing": missing})[:, 0] != 0
        return lacks

    def log_loss(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the mean of minus the logarithm of each label's probability. See `error`."""
        return self._log_loss_and_error(*self._inputs.examples(X, y, missing))[0]

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import logistic_summary

        return logistic_summary(self, level)

    def _profile_intervals(self, level: float) -> Floats:
        return _linregc.profile_intervals(self, level).reshape(-1, 2)

    def _columns(self, level: float) -> dict[str, Floats]:
        columns = super()._columns(level)
        if self._profile_statistics is None:
            return columns
        statistic = self._profile_statistics[None, self._places_in_root]
        low, high = self._profile_intervals(level)[self._places_in_root].T[:, None]
        p_value = self._p_values(statistic, 1.0)
        return columns | {"statistic": statistic, "p_value": p_value, "low": low, "high": high}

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_profile" not in vars(self):  # before version 3
            vars(self).update(_profile=None, _profile_statistics=None, history=None)

    @classmethod
    def _read_fields(cls, document: dict[str, Any], sizes: Sizes) -> dict[str, Any]:
        if document["version"] < 3:
            document = document | {"profile": None, "profile_statistics": None, "history": None}
        return super()._read_fields(document, sizes)

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes = super()._known_sizes(document)
        targets = 1 if "targets" in sizes else len(document["intercept"])
        parameters = targets * (document["n_features"] + 1)
        sizes["profile columns"] = 4
        return sizes | {"columns of y": None, "roots": 1, "parameters": parameters}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        check_negative_rows(attributes)
        if sizes["targets"] in (1, 2):
            raise Damaged('"coef" does not agree with the classes')
        if sizes["targets"] and attributes["_profile_statistics"] is not None:
            raise Damaged('"profile_statistics" must be null with more than two classes')


class AbsorbedLogisticFit(AbsorbingLikelihood, LogisticFit, kind="absorbed_logistic"):
    """The result of `logistic` with `absorb`. It has no intercept: the effects hold it.

    Methods that read rows add the effects. They find the factors in X by name, or take their
    columns as `absorb`.

    A level whose rows are all of one class has the effect -inf or inf, and probabilities of 0 and
    1. `n_uninformative` counts its rows, and `n_samples` does not.
    """

    def decision_function(
        self,
        X: Any,
        *,
        absorb: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """Return ``X @ coef`` plus each row's effects: the log odds of the second class."""
        fit = self if absorb is None else self._given(absorb)
        features, unknown = fit._inputs.features(X, is_chosen(missing, "nan"))
        scores = self._predictors(features, {"threads": threads, "missing": missing})
        scores[unknown] = np.nan
        return scores

    def predict_proba(
        self,
        X: Any,
        *,
        absorb: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """As `LogisticFit.predict_proba`."""
        scores = self.decision_function(X, absorb=absorb, missing=missing, threads=threads)
        options: _linregc.MeansOptions = {"family": "binomial", "threads": threads}
        return np.column_stack(
            [_linregc.glm_means(Table(odds), _NO_COLUMNS, options) for odds in (-scores, scores)]
        )

    def predict(
        self,
        X: Any,
        *,
        absorb: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> NDArray[Any]:
        """As `LogisticFit.predict`."""
        return LogisticFit.predict(self._given(absorb), X, missing=missing, threads=threads)

    def error(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrDrop = "raise"
    ) -> float:
        """As `LogisticFit.error`."""
        scores, codes = self._given(absorb)._scores_and_codes(X, y, missing)
        return float(np.mean((scores > 0) != codes))

    def score(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrDrop = "raise"
    ) -> float:
        """As `LogisticFit.score`."""
        return 1 - self.error(X, y, absorb=absorb, missing=missing)

    def log_loss(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrDrop = "raise"
    ) -> float:
        """As `LogisticFit.log_loss`. It is infinite if a row's label has the probability 0."""
        scores, codes = self._given(absorb)._scores_and_codes(X, y, missing)
        options: _linregc.MeansOptions = {"family": "binomial", "kind": "deviance"}
        residuals = _linregc.glm_residuals(Table(scores), Table(codes), None, _NO_COLUMNS, options)
        return float(np.mean(residuals**2) / 2)

    def _scores_and_codes(self, X: Any, y: Any, missing: RaiseOrDrop) -> tuple[Floats, Floats]:
        """Of the rows that are not dropped."""
        features, targets, _ = self._inputs.family_examples(X, y, {}, missing)
        codes = _input.dense(targets).ravel()[targets.kept_rows]
        if not len(codes):
            raise ValueError("there are no rows to compare with their prediction")
        return self._predictors(features, {}), codes

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        return super()._known_sizes(document) | {"targets": None}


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


@overload
def logistic(
    X: Any,
    y: Any = ...,
    *,
    data: Any = ...,
    alpha: float = ...,
    firth: bool = ...,
    absorb: None = ...,
    sample_weight: Any = ...,
    class_weight: Any = ...,
    fit_intercept: bool = ...,
    history: bool = ...,
    covariance: LogisticCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> LogisticFit: ...
@overload
def logistic(
    X: Any,
    y: Any = ...,
    *,
    data: Any = ...,
    alpha: float = ...,
    firth: bool = ...,
    absorb: Sized,
    sample_weight: Any = ...,
    class_weight: Any = ...,
    fit_intercept: bool = ...,
    history: bool = ...,
    covariance: LogisticCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> AbsorbedLogisticFit: ...
def logistic(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float = 0.0,
    firth: bool = False,
    absorb: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    history: bool = False,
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
    firth : bool
        For two classes: Firth's estimates, which are finite even if the classes are separated.
        Intervals and p-values then come from the profile of the penalised likelihood.
    absorb : columns of keys, or their names in X, optional
        For two classes: as for `least_squares`. The result is an `AbsorbedLogisticFit`.
    sample_weight : array of shape (n,), or the name of a column of X, optional
        For counts of identical rows, pass ``weight_kind="frequency"`` too.
    class_weight : "balanced" or dict, optional
        Multiplies the weights of each label's rows. "balanced" gives every class the same total.
    covariance : {"auto", "classical", "hc0", "hc1", "hac"}
        "auto" is "hc1" with relative weights or `class_weight`, and otherwise "classical", under
        which a weight of k counts as k rows.
    history : bool
        Keep every step's weights, error and log loss. Not with `absorb` or `firth`.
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
        absorb is not None or fit_intercept,
        target="classes",
        keys={"cluster": cluster, "time": time, "panel": panel, "absorb": absorb},
    )
    classes = np.asarray(training.classes)
    require_classes(classes, training.targets.rows - training.n_dropped, alpha)
    options: _linregc.LogisticOptions = {
        "alpha": alpha,
        "firth": firth,
        "history": history,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
        **error_options(training, covariance, weight_kind, lags),
        **class_weight_options(class_weight, classes),
    }
    absorbs = "absorb" in training.keys
    if absorbs:
        options = {**options, **absorb_options(training)}
    result = _progress.run(_linregc.logistic, progress, *training.tables, options)
    _warnings.emit(result)
    if absorbs:
        return AbsorbedLogisticFit(absorbed_attributes({**result, "classes": classes}, training))
    return LogisticFit({**result, **training.attributes(), "classes": classes})
