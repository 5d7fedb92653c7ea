"""The result of a least-squares fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _input, _linregc, _warnings
from ..._input import arguments
from ..._input.containers import frames, tables
from ..._input.containers.views import Floats
from ..._input.features.schema import Schema
from ..._input.fitted import weights_in
from ..._storage.fields import (
    Count,
    Counts,
    Damaged,
    Flag,
    Names,
    Nullable,
    Numbers,
    Positions,
    Sizes,
    Word,
)
from ..base.estimates import Estimates
from ..base.fit import RegressionFit

if TYPE_CHECKING:
    from ..base.summary import Summary


class LeastSquaresFit(Estimates, RegressionFit, kind="least_squares"):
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
    base_columns : tuple of int
        The columns of base levels that are fixed at 0, since absorbed effects made them
        dependent. They have no standard errors, and all else is as in the fit without them.
    condition : float
        An estimate of the condition number of X, centred and scaled. Infinite below full rank.
    degrees_of_freedom : int
    sigma : float
        The estimated standard deviation of the noise in an observation of weight 1.
    iterations : int
        The steps of the iterative solver, or 0 if X had few enough features to do without it.
    f_statistic, log_likelihood : float
        F tests all the features at once, with the fit's covariance. NaN without `stderr`.
    vif : ndarray of shape (d,)
        How many times its correlation with the other features inflates each one's variance.
    n_clusters : tuple of int
        For each column of `cluster`.
    alpha, fit_intercept, covariance, lags, positive
        The options of the fit. `covariance` is "cluster" if it had clusters.
    """

    r2: float
    f_statistic: float | Floats
    log_likelihood: float | Floats
    vif: Floats
    n_clusters: tuple[int, ...]
    lags: int
    positive: bool
    _negative_rows: int
    has_constant: bool
    rank: int
    dependent_columns: tuple[int, ...]
    base_columns: tuple[int, ...]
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

    _fields = RegressionFit._fields | {
        "target_names": Names("targets"),
        "alpha": Numbers(finite=True),
        "fit_intercept": Flag(),
        "covariance": Word("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cluster"),
        "lags": Count(),
        "positive": Flag(),
        "n_clusters": Counts(),
        "f_statistic": Numbers("targets"),
        "log_likelihood": Numbers("targets"),
        "vif": Numbers("features"),
        "_negative_rows": Count(),
        "r2": Numbers(),
        "has_constant": Flag(),
        "rank": Count(),
        "iterations": Count(),
        "dependent_columns": Positions("features"),
        "base_columns": Positions("features"),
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
    def adjusted_r2(self) -> float:
        """`r2`, with each sum of squares over its degrees of freedom."""
        if not (self._has_errors and self.degrees_of_freedom):
            return np.nan
        return 1 - (1 - self.r2) * (self.n_samples - self.has_constant) / self.degrees_of_freedom

    @property
    def f_p_value(self) -> float | Floats:
        """That of `f_statistic`."""
        tested = self._tested
        if not (tested and self.degrees_of_freedom):
            return self.f_statistic * np.nan
        return self._joint_test(self.f_statistic * tested, tested).p_value

    @property
    def aic(self) -> float | Floats:
        """Akaike's criterion. As in statsmodels, sigma is not counted as a parameter."""
        return 2 * (self.n_samples - self.degrees_of_freedom) - 2 * self.log_likelihood

    @property
    def bic(self) -> float | Floats:
        """The Bayesian criterion, likewise."""
        parameters = self.n_samples - self.degrees_of_freedom
        return parameters * float(np.log(self.n_samples)) - 2 * self.log_likelihood

    def influence(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, missing: str = "raise"
    ) -> Any:
        """Return a frame with a row for each of the training rows, which must be given again.

        Its columns are ``residual``, ``leverage``, ``studentized`` (by the noise of the fit
        without that row) and ``cooks_distance``. A row that was dropped, or has no weight, has
        NaN. With several targets, ``target`` comes first.
        """
        columns = self._influence(X, y, sample_weight, missing)
        rows = len(columns["residual"]) // np.size(self.intercept)
        frame = frames.open_frame(X, "X")
        found = frames.new_frame(
            self._by_target(rows) | columns, "pandas" if frame is None else frame.backend
        )
        if frame is not None and frame.backend == "pandas" and self.coef.ndim == 1:
            found.index = frame.native.index
        return found

    def _influence(self, X: Any, y: Any, sample_weight: Any, missing: str) -> dict[str, Floats]:
        if not self._has_errors or self.iterations:
            raise ValueError("influence needs standard errors, and this fit has none")
        features, targets, weights = self._inputs.weighted_examples(X, y, sample_weight, missing)
        options = {"alpha": 0.0, "fit_intercept": self.fit_intercept, "threads": None}
        found = _linregc.influence(features, targets, weights, options)
        kept = features.kept_rows
        gap = np.abs(found.pop("coef").reshape(self.coef.shape) - self.coef)
        if len(kept) != self.n_samples or np.any(
            gap > 1e-6 * (np.abs(self.coef) + self._test_errors()[1])
        ):
            raise ValueError(
                "these are not the rows that were fitted; pass the same data and options"
            )
        columns = {
            name: np.full((np.size(self.intercept), features.rows), np.nan) for name in found
        }
        for name, values in found.items():
            columns[name][:, kept] = values.reshape(-1, len(kept))
        return {name: values.ravel() for name, values in columns.items()}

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
        features, unknown = self._inputs.features(X, arguments.is_chosen(missing, "nan"))
        sample_weight = weights_in(X, sample_weight)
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
            spread = np.full_like(centre, np.nan)
            if not absent.all():
                spread[~absent] = _linregc.prediction_stderr(self, features, weight)
        else:
            spread = _linregc.prediction_stderr(self, features, weight)
        interval = self._interval(centre, spread, level)
        return interval[:, 0] if self.coef.ndim == 1 else interval

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import least_squares_summary

        return least_squares_summary(self, level)

    @property
    def _test_freedom(self) -> float:
        if self.degrees_of_freedom == 0:
            return np.nan
        return min(self.n_clusters) - 1 if self.n_clusters else self.degrees_of_freedom

    def _tested_places(self, terms: list[str]) -> list[int]:
        """A base is 0 by definition, so it is no restriction."""
        bases = {j + self._has_intercept for j in self.base_columns}
        places = [place for place in self._places(terms) if place not in bases]
        if not places:
            raise ValueError("there is nothing to test, since a base level is fixed at 0")
        return places

    @property
    def _tested(self) -> int:
        """The restrictions in `f_statistic`."""
        return self.rank - (self.has_constant and not self.fit_intercept)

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
            or attributes["_negative_rows"] > height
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
