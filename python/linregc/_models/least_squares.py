"""Least squares and its fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _input, _linregc, _progress, _warnings
from .._extras import needs
from .._input import frames, tables, training
from .._input.schema import Schema
from .._input.views import Floats
from .._storage.fields import (
    Count,
    Damaged,
    Flag,
    Names,
    Nullable,
    Numbers,
    Positions,
    Sizes,
    Word,
)
from .fit import RegressionFit

if TYPE_CHECKING:
    from .summary import Summary


class LeastSquaresFit(RegressionFit, kind="least_squares"):
    """The result of `least_squares`. With k targets, each array has a first axis of length k.

    Attributes
    ----------
    stderr, intercept_stderr
        Shaped like `coef` and `intercept`. NaN where they have no meaning; `summary` says why.
    r2 : float
        On the training data, weighted, and averaged over targets.
    has_constant : bool
        Whether the model has an intercept, or its features add up to a constant. If not, `r2` is
        uncentred.
    rank : int
        Of the centred X. The intercept is not counted.
    dependent_columns : tuple of int
        The columns that take part in a linear dependency.
    condition : float
        An estimate of the condition number of X, centred and scaled. Infinite below full rank.
    degrees_of_freedom : int
    sigma : float
        The estimated standard deviation of the noise in an observation of weight 1.
    iterations : int
        The steps of the iterative solver, or 0 if X had few enough features to do without it.
    alpha, fit_intercept, covariance
        The options of the fit.
    """

    stderr: Floats
    intercept_stderr: float | Floats
    r2: float
    has_constant: bool
    rank: int
    dependent_columns: tuple[int, ...]
    condition: float
    degrees_of_freedom: int
    sigma: float | Floats
    iterations: int
    alpha: float
    fit_intercept: bool
    covariance: str
    _centre: Floats
    _root: Floats
    _scale: float | Floats
    _constraints: Floats | None
    _resolution: Floats | None

    _fields = RegressionFit._fields | {
        "target_names": Names("targets"),
        "alpha": Numbers(finite=True),
        "fit_intercept": Flag(),
        "covariance": Word("classical", "hc0", "hc1", "hc2", "hc3"),
        "r2": Numbers(),
        "has_constant": Flag(),
        "rank": Count(),
        "iterations": Count(),
        "dependent_columns": Positions("features"),
        "condition": Numbers(),
        "degrees_of_freedom": Count(),
        "stderr": Numbers("targets", "features"),
        "intercept_stderr": Numbers("targets"),
        "sigma": Numbers("targets"),
        "_centre": Numbers("features", finite=True),
        "_scale": Numbers("targets"),
        "_root": Numbers("roots", "coordinates", "parameters"),
        "_constraints": Nullable(Numbers("dependencies", "terms of a constraint")),
        "_resolution": Nullable(Numbers("rows of resolution", "parameters")),
    }
    _shown: tuple[str, ...] = ("r2", "rank")

    @property
    def p_values(self) -> Floats:
        """Two-sided, from the t distribution, for each coefficient being zero."""
        return self._p_values(self.coef, self._test_errors()[1])

    @property
    def intercept_p_value(self) -> float | Floats:
        """The same for the intercept."""
        return self._p_values(self.intercept, self._test_errors()[0])

    def conf_int(self, level: float = 0.95) -> Floats:
        """Return the coefficients' confidence intervals, of shape (d, 2)."""
        return self._interval(self.coef, self._test_errors()[1], level)

    def intercept_conf_int(self, level: float = 0.95) -> Floats:
        """Return the intercept's confidence interval, of shape (2,)."""
        return self._interval(self.intercept, self._test_errors()[0], level)

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: str = "observation",
        sample_weight: Any = 1,
        *,
        missing: str = "raise",
    ) -> Floats:
        """Return an interval for each row of X, of shape (n, 2), or (n, k, 2) for k targets.

        It is NaN for a row that breaks a dependency among the training columns.

        Parameters
        ----------
        kind : {"observation", "mean"}
            For a new observation, or for the mean of all observations at that row.
        sample_weight : float, array of shape (n,), or the name of a column of X
            The new observations' weights, on the scale of those in the fit.
        missing : {"raise", "nan"}
            As for `predict`.
        """
        if kind not in ("observation", "mean"):
            raise ValueError(f"kind must be 'observation' or 'mean', not {kind!r}")
        _input.require_aligned(X=X, sample_weight=sample_weight)
        features, unknown = self._inputs.features(X, training.is_chosen(missing, "nan"))
        if isinstance(sample_weight, str):
            named = {"sample_weight": sample_weight}
            (sample_weight,) = training.named_columns(frames.open_frame(X, "X"), named)[0].values()
        weight = None
        if kind == "observation":
            weight = _input.table(
                [sample_weight]
                if np.isscalar(sample_weight) or getattr(sample_weight, "ndim", 1) == 0
                else sample_weight,
                "sample_weight",
            )
        options = {"threads": None, "missing": missing}
        centre = _linregc.predict(self.coef, self.intercept, features, options)
        centre[unknown] = np.nan
        absent = np.isnan(centre[:, 0])
        if absent.any():
            features = tables.skipping(features, np.flatnonzero(absent))
            if weight is not None and weight.rows == features.rows:
                weight = weight._replace(skipped=features.skipped)
        uncertainty = self._centre, self._root, self._scale, self.sigma, self._constraints
        if absent.any():
            spread = np.full_like(centre, np.nan)
            if not absent.all():
                spread[~absent] = _linregc.prediction_stderr(*uncertainty, features, weight)
        else:
            spread = _linregc.prediction_stderr(*uncertainty, features, weight)
        interval = self._interval(centre, spread, level)
        return interval[:, 0] if self.coef.ndim == 1 else interval

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from .summary import least_squares_summary

        return least_squares_summary(self, level)

    def _test_errors(self) -> tuple[float | Floats, Floats]:
        """The standard errors of intercept and coef, but no less than y's rounding could cause."""
        if self._resolution is None:
            return self.intercept_stderr, self.stderr
        least = self._resolution[0] if self.coef.ndim == 1 else self._resolution
        return (
            np.maximum(self.intercept_stderr, least[..., 0]),
            np.maximum(self.stderr, least[..., 1:]),
        )

    def _p_values(self, estimate: float | Floats, stderr: float | Floats) -> Floats:
        with needs("scipy", "stats"):
            from scipy.special import stdtr
        with np.errstate(divide="ignore", invalid="ignore"):
            p: Floats = 2 * stdtr(
                self.degrees_of_freedom or np.nan, -np.abs(np.divide(estimate, stderr))
            )
        return p

    def _interval(self, estimate: float | Floats, stderr: float | Floats, level: float) -> Floats:
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}")
        with needs("scipy", "stats"):
            from scipy.special import stdtrit
        quantile = -stdtrit(self.degrees_of_freedom or np.nan, (1 - level) / 2)
        interval = np.empty((*np.shape(stderr), 2))
        reach = np.multiply(stderr, quantile, out=interval[..., 1])
        np.subtract(estimate, reach, out=interval[..., 0])
        reach += estimate
        return interval

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes = super()._known_sizes(document)
        features = document["n_features"]
        return sizes | {"parameters": features + 1, "terms of a constraint": features + 2}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        features, targets = sizes["features"], sizes["targets"] or 1
        if sizes.get("rows of resolution", targets) != targets:
            raise Damaged('"resolution" must have a row for each target')
        super()._check_saved(attributes, sizes)
        has_errors = not np.isnan(attributes["_scale"]).all()
        robust = has_errors and attributes["covariance"] != "classical"
        roots, height = attributes["_root"].shape[:2]
        least = (attributes["rank"] + 1) * has_errors
        if (
            attributes["rank"] > features
            or roots != (targets if robust else 1)
            or not (height >= least if robust else height == least)
        ):
            raise Damaged('"root" does not agree with the rank and the coefficients')


def fit_attributes(
    result: dict[str, Any],
    names: tuple[str, ...] | None,
    target_names: tuple[str, ...] | None,
    schema: Schema | None,
    n_dropped: int,
    covariance: str = "classical",
    depth: int = 1,
) -> dict[str, Any]:
    """Give the warnings in the core's result, and add what only Python knows."""
    if "warning" in result or "accuracy_warning" in result:
        _warnings.emit(result, _warnings.RankWarning, depth=depth)
        _warnings.emit(result, _warnings.AccuracyWarning, "accuracy_warning", depth=depth)
    result["feature_names"] = names
    result["target_names"] = target_names
    result["_schema"] = schema
    result["n_dropped"] = n_dropped
    result["covariance"] = covariance
    return result


def least_squares(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    missing: str = "raise",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: str = "classical",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> LeastSquaresFit:
    """Minimise ``sum(w * (y - X @ coef - intercept)**2) + alpha * sum(coef**2)``.

    The answer is right to about 13 digits whatever the columns' units and offsets.

    Parameters
    ----------
    X : array, dataframe or sparse matrix of shape (n, d) or (n,)
        A text or categorical column is a factor. Or a formula, such as ``"log(y) ~ x * group"``.
    y : array of shape (n,), or (n, k) for k targets
        Or the names of columns of X, which are then no features. After a formula, the dataframe.
    sample_weight : array of shape (n,), or the name of a column of X, optional
        None negative. A row of weight 0 is ignored, whatever it holds.
    missing : {"raise", "drop"}
        What to do about a row that holds a NaN or a null.
    alpha : float
        The ridge penalty. The intercept is not penalised.
    fit_intercept : bool
    covariance : {"classical", "hc0", "hc1", "hc2", "hc3"}
        How standard errors are estimated. All but the first allow for unequal noise. Any case.
    threads : int, optional
        The most threads to use. The result does not depend on it.
    progress : bool or callable
        True draws a tqdm bar. A callable gets ``(done, total)`` a few times a second.

    Warns
    -----
    RankWarning
        If columns are dependent and alpha is 0. The answer is then the one of least norm.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.least_squares([0, 10, 100], [32, 50, 212])
    >>> fit.coef, fit.intercept
    (array([1.8]), 32.0)
    """
    features, targets, weights, schema, n_dropped, _, _, _, _, fit_intercept = _input.training_data(
        X, y, sample_weight, missing, alpha, fit_intercept
    )
    if isinstance(covariance, str):
        covariance = covariance.lower()
    options = {
        "threads": threads,
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "covariance": covariance,
        "keep_state": False,
    }
    result = _progress.run(_linregc.least_squares, progress, features, targets, weights, options)
    return LeastSquaresFit(
        fit_attributes(result, features.names, targets.names, schema, n_dropped, covariance)
    )
