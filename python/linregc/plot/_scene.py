"""The data of a picture, and the way from its coordinates to a fit's features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
from .._choices import RaiseOrDrop
from .._input.containers import frames
from .._input.containers.views import Floats
from .._models.base.fit import Fit
from ._common import examples, kept, values_of

Transform = Callable[[Any], Any] | None


class Scene:
    """The coordinates are what `transform` or the formula reads, or else the features themselves.

    Attributes
    ----------
    points : ndarray of shape (n, 1) or (n, 2)
    features, observed : ndarray
        For a classifier, `observed` is each label's place among the classes. With several targets
        it has a column for each.
    is_straight : bool
        Whether the coordinates are the features, so that the fit is a straight line in them.
    """

    def __init__(
        self,
        fit: Fit,
        X: Any,
        y: Any,
        missing: RaiseOrDrop,
        transform: Transform,
        max_dimensions: int,
    ) -> None:
        if fit._inputs.absorbed or not fit.coef.size:
            has = "absorbed effects" if fit._inputs.absorbed else "no features"
            raise ValueError(f"a fit with {has} has no one line to draw; use plot.residuals")
        self._fit, self._transform = fit, transform
        frame = frames.open_frame(X, "X")
        if transform is None:
            columns = fit._inputs.columns or ()
            is_curved = len(columns) <= max_dimensions and _computes_features(fit, columns)
            self.is_straight = not is_curved
        else:
            columns = () if frame is None else frame.data_names
            if frame is not None and isinstance(y, str):
                columns = tuple(name for name in columns if name != y)
                y = frame.columns([y], "X")[y]
            self.is_straight = False
        self.names = fit.feature_names if self.is_straight else columns
        if not self.is_straight:
            allows_missing = missing == "drop" or transform is None
            raw, _ = _input.Inputs(columns or None).features(X, allows_missing)
            self._is_flat = frame.is_series if frame else raw.is_flat
            self._backend = frame.backend if frame else None
            points = _input.dense(raw).reshape(raw.rows, -1)
            if transform is not None:
                is_complete = ~np.isnan(points).any(axis=1)
                if missing == "drop" and not is_complete.all():
                    points, y = points[is_complete], np.asarray(y)[is_complete]
                X = transform(self._as_given(points))
        features, targets = examples(fit, X, y, missing)
        observed = values_of(targets)
        self.observed = observed.ravel() if targets.cols == 1 else observed
        self.features = values_of(features).reshape(len(self.observed), -1)
        self.points = self.features if self.is_straight else kept(points, features)
        if self.points.shape[1] > max_dimensions:
            wanted = (
                "a fitted line needs one feature"
                if max_dimensions == 1
                else "a boundary needs one or two features"
            )
            other_way = (
                ". To draw one variable of many, use plot.effect" if max_dimensions == 1 else ""
            )
            raise ValueError(
                f"{wanted}, not {self.points.shape[1]}; if they are made from so few columns, "
                f"use a formula, or pass those columns and the transform{other_way}"
            )

    def features_at(self, points: Floats) -> Floats:
        """NaN where they are not defined."""
        if self.is_straight:
            return points
        given = self._as_given(points)
        with np.errstate(all="ignore"):
            if self._transform is not None:
                given = self._transform(given)
            features, _ = self._fit._inputs.features(given, allows_missing=True)
            found = _input.dense(features)
        return np.where(np.isfinite(found), found, np.nan).reshape(len(points), -1)

    def _as_given(self, points: Floats) -> Any:
        """In the shape of X, and in its kind of frame."""
        if self._is_flat:
            return points[:, 0]
        if not self.names:
            return points
        return frames.new_frame(dict(zip(self.names, points.T, strict=True)), self._backend)

    def model(self, **changes: Any) -> Any:
        """The fit, for an array of its features."""
        return type(self._fit)(vars(self._fit) | changes | {"_schema": None})


def _computes_features(fit: Fit, columns: tuple[str, ...]) -> bool:
    """Whether a formula makes its features from these columns, which all hold numbers."""
    schema = fit._inputs.schema
    if schema is None or schema.formula is None or schema.factors:
        return False
    return columns != fit.feature_names
