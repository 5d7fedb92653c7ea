"""The result of a least-squares fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _input, _linregc, _warnings
from ..._choices import (
    IntervalKind,
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.containers import frames
from ..._input.containers.views import Floats
from ..._input.features.schema import Schema
from ..._input.fitted import weights_in
from ..._storage.fields import (
    Count,
    Damaged,
    Flag,
    Nullable,
    Numbers,
    Positions,
    Sizes,
)
from ..base.declared import saved
from ..base.estimates import Estimates, without_bases
from ..base.fit import RegressionFit
from ..base.intervals import linear_interval

if TYPE_CHECKING:
    from ..base.summary import Summary


# A second fit of the same rows agrees to this share of each coefficient and its standard error.
# That is loose enough for an accumulator's fit, which warns only below 6 digits.
_REFIT_TOLERANCE = 1e-6


class LeastSquaresFit(Estimates, RegressionFit, kind="least_squares"):
    """The result of `least_squares`. With k targets, each array has a first axis of length k.

    `Estimates` has its standard errors, likelihood and tests.

    Attributes
    ----------
    r2 : float
        On the training data, weighted, and averaged over targets.
    has_constant : bool
        Whether the model has an intercept, or its features add up to a constant. If not, `r2` is
        uncentred.
    rank : int
        Of the centred X. The intercept is not counted.
    base_columns : tuple of int
        The columns of base levels that are fixed at 0, since absorbed effects made them
        dependent. They have no standard errors, and all else is as in the fit without them.
    condition : float
        An estimate of the condition number of X, centred and scaled. Infinite below full rank.
    sigma : float
        The estimated standard deviation of the noise in an observation of weight 1.
    iterations : int
        The steps of the iterative solver, or 0 if X had few enough features to do without it.
    f_statistic : float
        It tests all the features at once, with the fit's covariance. NaN without `stderr`.
    vif : ndarray of shape (d,)
        How many times its correlation with the other features inflates each one's variance.
    positive : bool
        The option of the fit.
    """

    r2: float = saved(Numbers())
    f_statistic: float | Floats = saved(Numbers("targets"))
    vif: Floats = saved(Numbers("features"))
    positive: bool = saved(Flag())
    has_constant: bool = saved(Flag())
    rank: int = saved(Count())
    base_columns: tuple[int, ...] = saved(Positions("features"))
    condition: float = saved(Numbers())
    sigma: float | Floats = saved(Numbers("targets"))
    iterations: int = saved(Count())
    _centre: Floats = saved(Numbers("features", finite=True))
    _scale: float | Floats = saved(Numbers("targets"))
    _constraints: Floats | None = saved(Nullable(Numbers("dependencies", "terms of a constraint")))

    _resolution: Floats | None = saved(Nullable(Numbers("rows of resolution", "parameters")))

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

    def influence(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, missing: RaiseOrDrop = "raise"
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

    def _influence(
        self, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop
    ) -> dict[str, Floats]:
        if not self._has_errors or self.iterations:
            raise ValueError("influence needs standard errors, and this fit has none")
        features, targets, weights = self._inputs.weighted_examples(X, y, sample_weight, missing)
        options: _linregc.InfluenceOptions = {
            "fit_intercept": self.fit_intercept,
            "weight_kind": self.weight_kind,
        }
        found = _linregc.influence(features, targets, weights, options)
        kept = features.kept_rows
        gap = np.abs(found["coef"].reshape(self.coef.shape) - self.coef)
        allowed = _REFIT_TOLERANCE * (np.abs(self.coef) + self._test_errors()[1])
        rows = len(kept)
        if self.weight_kind == "frequency" and weights is not None:
            rows = _input.dense(weights._replace(skipped=None)).ravel()[kept].sum()
        if rows != self.n_samples or np.any(gap > allowed):
            raise ValueError(
                "these are not the rows that were fitted; pass the same data and options"
            )
        columns = {}
        for name in ("residual", "leverage", "studentized", "cooks_distance"):
            values = np.full((np.size(self.intercept), features.rows), np.nan)
            values[:, kept] = found[name].reshape(-1, len(kept))
            columns[name] = values.ravel()
        return columns

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: IntervalKind = "observation",
        sample_weight: Any = 1,
        *,
        missing: RaiseOrNan = "raise",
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
        sample_weight = weights_in(X, sample_weight)
        weight = None
        if kind == "observation":
            is_one_number = np.isscalar(sample_weight) or getattr(sample_weight, "ndim", 1) == 0
            listed = [sample_weight] if is_one_number else sample_weight
            weight = _input.table(listed, "sample_weight")
        return linear_interval(self, X, level, weight, missing)

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import least_squares_summary

        return least_squares_summary(self, level)

    @property
    def _has_errors(self) -> bool:
        return not (self.alpha or self.positive)

    @property
    def _why_no_errors(self) -> str | None:
        if self.positive:
            return "positive=True holds the coefficients to a bound"
        if self.iterations and not self.alpha:
            return "it has so many features that an iterative solver found the coefficients"
        return super()._why_no_errors

    def _tested_places(self, terms: list[str]) -> list[int]:
        return without_bases(self._places(terms), self.base_columns, self._has_intercept)

    @property
    def _tested(self) -> int:
        """The restrictions in `f_statistic`."""
        features_hold_constant = self.has_constant and not self.fit_intercept
        return self.rank - 1 if features_hold_constant else self.rank

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes = super()._known_sizes(document)
        features = document["n_features"]
        return sizes | {
            "columns of y": None if "targets" in sizes else len(document["intercept"]),
            "parameters": features + 1,
            "terms of a constraint": features + 2,
        }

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
        if attributes["_own"] is not None:
            least = max(height, 1)  # the levels' rows are not in the root
        if (
            attributes["rank"] > features
            or attributes["_negative_rows"] > height
            or roots != (targets if robust else 1)
            or not (height >= least if robust else height == least)
        ):
            raise Damaged('"root" does not agree with the rank and the coefficients')


def fit_attributes(
    result: _linregc.LeastSquaresResult,
    names: tuple[str, ...] | None,
    target_names: tuple[str, ...] | None,
    schema: Schema | None,
    n_dropped: int,
) -> _linregc.LeastSquaresResult:
    """Give the warnings in the core's result, and add what only Python knows."""
    if "warnings" in result:
        _warnings.emit(result)
    result["feature_names"] = names
    result["target_names"] = target_names
    result["_schema"] = schema
    result["n_dropped"] = n_dropped
    return result
