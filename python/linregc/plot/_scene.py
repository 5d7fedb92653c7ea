"""The data of a picture, and the way from its coordinates to a fit's features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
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
        For a classifier, `observed` is each label's place among the classes.
    """

    def __init__(
        self, fit: Fit, X: Any, y: Any, missing: str, transform: Transform, most: int
    ) -> None:
        if fit._inputs.absorbed or not fit.coef.size:
            has = "absorbed effects" if fit._inputs.absorbed else "no features"
            raise ValueError(f"a fit with {has} has no one line to draw; use plot.residuals")
        self._fit, self._transform = fit, transform
        frame = frames.open_frame(X, "X")
        read = fit._inputs.columns or ()
        if transform is not None:
            read = () if frame is None else tuple(frame.names)
            if frame is not None and isinstance(y, str):
                read, y = tuple(n for n in read if n != y), frame.columns([y], "X")[y]
        is_computed = fit._inputs.formula and fit._schema and not fit._schema.factors
        self.is_straight = transform is None and not (
            is_computed and len(read) <= most and read != fit.feature_names
        )
        self.names = fit.feature_names if self.is_straight else read
        if not self.is_straight:
            raw = _input.Inputs(read or None).features(X, missing == "drop" or transform is None)[0]
            self._is_flat = frame.is_series if frame else raw.is_flat
            self._backend = frame and frame.backend
            points = _input.dense(raw).reshape(raw.rows, -1)
            if transform is not None:
                known = ~np.isnan(points).any(axis=1)
                if missing == "drop" and not known.all():
                    points, y = points[known], np.asarray(y)[known]
                X = transform(self._as_given(points))
        features, targets = examples(fit, X, y, missing)
        self.observed = values_of(targets).ravel()
        self.features = values_of(features).reshape(len(self.observed), -1)
        self.points = self.features if self.is_straight else kept(points, features)
        if self.points.shape[1] > most:
            wanted = (
                "a fitted line needs one feature"
                if most == 1
                else "a boundary needs one or two features"
            )
            raise ValueError(
                f"{wanted}, not {self.points.shape[1]}; if they are made from so few columns, "
                "use a formula, or pass those columns and the transform"
            )

    def features_at(self, points: Floats) -> Floats:
        """NaN where they are not defined."""
        if self.is_straight:
            return points
        given = self._as_given(points)
        with np.errstate(all="ignore"):
            given = given if self._transform is None else self._transform(given)
            found = _input.dense(self._fit._inputs.features(given, True)[0])
        return np.where(np.isfinite(found), found, np.nan).reshape(len(points), -1)

    def _as_given(self, points: Floats) -> Any:
        """In the shape of X, and in its kind of frame."""
        if self._is_flat or not self.names:
            return points[:, 0] if self._is_flat else points
        return frames.new_frame(dict(zip(self.names, points.T, strict=True)), self._backend)

    def model(self, **changes: Any) -> Any:
        """The fit, for an array of its features."""
        return type(self._fit)(vars(self._fit) | changes | {"_schema": None})
