"""Logistic regression and its fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _progress, _warnings
from ..._input.arguments import is_chosen
from ..._input.containers.views import Floats
from ..._input.grouping import related
from ..._storage.fields import Count, Counts, Damaged, Flag, Numbers, Positions, Sizes, Word
from ..base.classifier import ClassifierFit
from ..base.estimates import Estimates, WaldTest, restricted_values

if TYPE_CHECKING:
    from ..base.summary import Summary


class LogisticFit(Estimates, ClassifierFit, kind="logistic"):
    """The result of `logistic`. With k > 2 classes, each array has a first axis of length k.

    Attributes
    ----------
    stderr, intercept_stderr
        NaN with a penalty, for a dependent column, and for one that separates.
    log_likelihood, null_log_likelihood : float
        Of the fit, and of the classes' shares alone. Neither counts the penalty.
    n_parameters, n_iterations : int
        The free parameters, and the steps of Newton's method.
    converged, separated : bool
        Whether it is at the optimum, and whether there is none.
    separating_columns, dependent_columns : tuple of int
    n_clusters, alpha, fit_intercept, covariance, lags
        As for `LeastSquaresFit`.
    """

    log_likelihood: float
    null_log_likelihood: float
    n_parameters: int
    n_iterations: int
    converged: bool
    separated: bool
    separating_columns: tuple[int, ...]
    dependent_columns: tuple[int, ...]
    n_clusters: tuple[int, ...]
    alpha: float
    fit_intercept: bool
    covariance: str
    lags: int
    _weight: float
    # The core reads these as the uncertainty of one target, whose parameters are every class's.
    _root: Floats
    _negative_rows: int
    _scale = 1.0
    _constraints = _resolution = None

    _fields = ClassifierFit._fields | {
        "alpha": Numbers(finite=True),
        "fit_intercept": Flag(),
        "covariance": Word("classical", "hc0", "hc1", "hac", "cluster"),
        "lags": Count(),
        "n_clusters": Counts(),
        "log_likelihood": Numbers(),
        "null_log_likelihood": Numbers(),
        "n_parameters": Count(),
        "n_iterations": Count(),
        "converged": Flag(),
        "separated": Flag(),
        "separating_columns": Positions("features"),
        "dependent_columns": Positions("features"),
        "stderr": Numbers("targets", "features"),
        "intercept_stderr": Numbers("targets"),
        "_weight": Numbers(),
        "_negative_rows": Count(),
        "_root": Numbers("roots", "coordinates", "parameters"),
    }
    _shown = ("classes", "log_likelihood", "converged")

    @property
    def pseudo_r2(self) -> float:
        """McFadden's."""
        return 1 - self.log_likelihood / self.null_log_likelihood

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian criterion, for as many rows as the weights add up to."""
        return self.n_parameters * float(np.log(self._weight)) - 2 * self.log_likelihood

    def predict_proba(
        self, X: Any, *, missing: str = "raise", threads: int | None = None
    ) -> Floats:
        """Return each row's probability of each of `classes`. `missing` is as for `predict`."""
        features, unknown = self._inputs.features(X, is_chosen(missing, "nan"))
        options = {"threads": threads, "missing": missing}
        probabilities = _linregc.probabilities(self.coef, self.intercept, features, options)
        probabilities[unknown] = np.nan
        return probabilities

    def log_loss(self, X: Any, y: Any = None, *, missing: str = "raise") -> float:
        """Return the mean of minus the logarithm of each label's probability. See `error`."""
        return self._log_loss_and_error(*self._inputs.examples(X, y, missing))[0]

    def cov_params(self) -> Floats:
        """Return the covariance of the parameters of all the classes, in the order of `to_frame`.

        A parameter without a standard error has NaN in its row and its column.
        """
        known = self._known
        if not known.any():
            return np.full((len(known), len(known)), np.nan)
        size, places = self._root.shape[2], self._stored_places
        whole = _linregc.parameter_covariances(self)[0].reshape(size, size)
        return np.where(np.outer(known, known), whole[np.ix_(places, places)], np.nan)

    def test(self, terms: Any, q: Any = 0) -> WaldTest:
        """Wald's chi-squared test. See `LeastSquaresFit.test`. A name stands for every class."""
        R = self._restrictions(terms, self._terms * np.size(self.intercept))
        if R[:, ~self._known].any():
            raise ValueError(
                "the test involves coefficients without standard errors; summary() says why"
            )
        values = restricted_values(q, R)
        differences = R @ self._parameters(self.intercept, self.coef).ravel() - values
        stored = np.zeros((len(R), self._root.shape[2]))
        stored[:, self._stored_places] = R
        return self._joint_test(
            float(_linregc.wald_statistics(self, stored, differences)[0][0]), len(R)
        )

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import logistic_summary

        return logistic_summary(self, level)

    @property
    def _test_freedom(self) -> float:
        return np.inf

    @property
    def _centre(self) -> Floats:
        return np.zeros(self._root.shape[2] - 1)

    @property
    def _known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self._errors).ravel()

    @property
    def _stored_places(self) -> NDArray[np.int64]:
        """Those of the parameters in the root, which has an intercept in any case."""
        places = np.arange(self._root.shape[2]).reshape(np.size(self.intercept), -1)
        return places[:, int(not self.fit_intercept) :].ravel()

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
        return sizes | {"roots": 1, "parameters": targets * (document["n_features"] + 1)}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        if (
            sizes["targets"] in (1, 2)
            or attributes["_negative_rows"] > attributes["_root"].shape[1]
        ):
            raise Damaged('"coef" or "root" does not agree with the classes')


def class_weight_options(class_weight: Any, classes: NDArray[Any]) -> dict[str, Any]:
    labels = classes.tolist()
    if classes.dtype.kind == "f" and len(labels) > 20 and np.any(classes % 1):
        raise ValueError(f"y has {len(labels):,} different numbers, not classes; use least_squares")
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return {"balanced": class_weight is not None, "class_weight": np.empty(0)}
    if not isinstance(class_weight, Mapping):
        raise TypeError(
            f'class_weight must be "balanced" or a dict of labels, not {class_weight!r}'
        )
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight has {unknown[0]!r}, but the classes are {labels}")
    return {
        "balanced": False,
        "class_weight": np.array([class_weight.get(c, 1) for c in labels], float),
    }


def give_warnings(result: dict[str, Any]) -> None:
    _warnings.emit(result, _warnings.RankWarning, "rank_warning", depth=1)
    category = _warnings.SeparationWarning if result["separated"] else _warnings.ConvergenceWarning
    _warnings.emit(result, category, depth=1)


def logistic(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    alpha: float = 0.0,
    sample_weight: Any = None,
    class_weight: Any = None,
    fit_intercept: bool = True,
    covariance: str = "classical",
    lags: int | None = None,
    cluster: Any = None,
    missing: str = "raise",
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
        A weight of k counts as k rows.
    class_weight : "balanced" or dict, optional
        Multiplies the weights of each label's rows. "balanced" gives every class the same total.
    covariance : {"classical", "hc0", "hc1", "hac"}
    X, fit_intercept, lags, cluster, missing, threads, progress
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
        keys={"cluster": cluster},
    )
    classes = np.asarray(training.classes)
    covariance = covariance.lower() if isinstance(covariance, str) else covariance
    if covariance in ("hc2", "hc3"):
        raise ValueError(f"{covariance} is for least squares; use hc0 or hc1")
    options = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "covariance": covariance,
        "threads": threads,
    }
    options |= class_weight_options(class_weight, classes) | related.key_options(training)
    if lags is not None:
        options["lags"] = lags
    result = _progress.run(_linregc.logistic, progress, *training.tables, options)
    give_warnings(result)
    kind = covariance if cluster is None else "cluster"
    return LogisticFit(result | training.attributes() | {"classes": classes, "covariance": kind})
