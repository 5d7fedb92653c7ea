"""A fit's average prediction over some rows, or its average slope, and their standard errors.

The errors come from the delta method: the gradient by the parameters, under their covariance.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _linregc
from ..._input.containers import tables
from ..._input.containers.views import Floats, Indices, Table
from . import links
from .rows import Rows


class Average(NamedTuple):
    values: Floats  # one for each target or class
    # By [intercept, coef]. Targets share one row. Each class has its own, by every class's.
    gradients: Floats

    def less(self, other: Average) -> Average:
        return Average(self.values - other.values, self.gradients - other.gradients)


class MovingFeatures(NamedTuple):
    """The derivatives of some features by a raw column."""

    slopes: Table
    places: Indices  # among the fit's features


class Predictions:
    """Those of a fit for these rows."""

    def __init__(self, fit: Any, rows: Rows) -> None:
        self._fit, self._shares = fit, rows.shares
        self._wants_gradients = has_errors(fit, of_slopes=True)
        self._features, offset = rows.features_and_offset()
        predictors = fit._linear_predictors(self._features).T
        self._link = links.at(predictors + offset if np.ndim(offset) else predictors, fit._link)

    def average(self) -> Average:
        values = self._mean_of(self._link.means)
        return Average(values, self._gradients(self._link.by_predictors(), self._features))

    def average_slope(self, moving: Sequence[MovingFeatures], of_offset: Any) -> Average:
        coef = np.atleast_2d(self._fit.coef)
        moves: Any = of_offset
        for slopes, places in moving:
            moves = moves + _linregc.predict(coef[:, places], np.zeros(len(coef)), slopes, {}).T
        gradients = self._gradients(self._link.slopes_by_predictors(moves), self._features)
        for slopes, places in moving:
            gradients += self._gradients(self._link.by_predictors(), slopes, places)
        return Average(self._mean_of(self._link.slopes(moves)), gradients)

    def _mean_of(self, values: Floats) -> Floats:
        return _linregc.weighted_sums(values.T, self._shares)

    def _gradients(
        self, derivatives: Iterable[list[Any]], table: Table, places: Indices | None = None
    ) -> Floats:
        """The means of the rows times each derivative. With `places`, the intercept is flat."""
        if not self._wants_gradients:
            return np.zeros((1, 0))
        count = self._fit.coef.shape[-1]
        gradients = []
        for by_predictor in derivatives:
            gradient = np.zeros((len(by_predictor), 1 + count))
            for part, derivative in zip(gradient, by_predictor, strict=True):
                if derivative is None:
                    continue
                multipliers = self._shares * derivative if np.ndim(derivative) else self._shares
                sums = _linregc.weighted_sums(table, multipliers)
                if places is None:
                    part[0] = multipliers.sum() if np.ndim(derivative) else 1
                    part[1:] = sums[:count]  # absorbed levels follow
                else:
                    part[1 + places] = sums
            gradients.append(gradient.ravel())
        return np.array(gradients)


def has_errors(fit: Any, of_slopes: bool) -> bool:
    """Absorbed effects have none, and drop out only of a linear model's slopes and contrasts."""
    if fit._why_no_errors:
        return False
    return not fit._inputs.absorbed or (of_slopes and fit._link == "identity")


def standard_errors(fit: Any, averages: Sequence[Average]) -> Floats:
    """A row for each average, and a column for each target or class."""
    gradients = np.concatenate([each.gradients for each in averages])
    of_intercept, of_coef = gradients[:, :1], gradients[:, 1:]
    with np.errstate(all="ignore"):
        points = of_coef / of_intercept
    # A multiple of a prediction, unless it has no intercept to speak of.
    is_prediction = np.isfinite(points).all(axis=1) & (of_intercept[:, 0] != 0)
    errors = np.full((len(gradients), np.size(fit._scale)), np.nan)
    if fit._root.size:
        found = _linregc.prediction_stderr(fit, points[is_prediction], None)
        errors[is_prediction] = np.abs(of_intercept[is_prediction]) * found
        errors[~is_prediction] = errors_of_contrasts(fit, of_coef[~is_prediction])
    if fit._constraints is None:  # then the core cannot tell what the data leave open
        errors[gradients[:, _without_errors(fit)].any(axis=1)] = np.nan
    return errors.reshape(len(averages), -1)


def errors_of_contrasts(fit: Any, of_coef: Any) -> Floats:
    """For gradients by the coefficients alone, as an array or a sparse matrix."""
    if not fit._root.size:
        return np.full((of_coef.shape[0], np.size(fit._scale)), np.nan)
    errors = _linregc.contrast_stderr(fit, tables.table(of_coef, "X"))
    if fit.single_cluster_columns:
        errors[np.ravel(abs(of_coef[:, fit.single_cluster_columns]).sum(axis=1)) > 0] = np.nan
    return errors


def _without_errors(fit: Any) -> Any:
    """A mask over a gradient."""
    stderr = np.column_stack([np.ravel(fit.intercept_stderr), np.atleast_2d(fit.stderr)])
    is_unknown = np.isnan(stderr)
    is_unknown[:, 0] &= fit.fit_intercept
    is_unknown[:, [1 + j for j in getattr(fit, "base_columns", ())]] = False
    return is_unknown.ravel() if fit._link != "identity" else is_unknown.any(axis=0)
