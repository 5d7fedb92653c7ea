"""The data of a picture, and the way from its coordinates to a fit's features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
from .._input import frames
from .._input.views import Floats
from .._models.fit import Fit
from ._common import examples, values_of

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
        self._fit, self._transform = fit, transform
        self._frame = frame = frames.open_frame(X, "X")
        named: list[str] = []
        if transform is not None and frame is not None and isinstance(y, str):
            named, y = [y], frame.columns([y], "X")[y]
        features, targets = examples(fit, X if transform is None else transform(X), y, missing)
        self.observed = values_of(targets).ravel()
        self.features = values_of(features).reshape(len(self.observed), -1)
        self.points, self.names, self.is_straight = self.features, fit.feature_names, True

        read = fit._inputs.columns or ()
        is_computed = fit._schema and fit._inputs.formula and not fit._schema.factors
        if transform is not None or (is_computed and len(read) <= most and read != self.names):
            if transform is not None:
                read = () if frame is None else tuple(n for n in frame.names if n not in named)
            raw = _input.Inputs(read or None).features(X, True)[0]
            self._is_flat = frame.is_series if frame else raw.is_flat
            self.points = values_of(raw._replace(skipped=features.skipped)).reshape(
                len(self.observed), -1
            )
            self.names, self.is_straight = read, False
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
        given: Any = points[:, 0] if self._is_flat else points
        if self._frame is not None and self.names and not self._is_flat:
            given = frames.new_frame(
                dict(zip(self.names, points.T, strict=True)), self._fit._backend
            )
        with np.errstate(all="ignore"):
            given = given if self._transform is None else self._transform(given)
            found = _input.dense(self._fit._inputs.features(given, True)[0])
        return np.where(np.isfinite(found), found, np.nan).reshape(len(points), -1)

    def model(self, **changes: Any) -> Any:
        """The fit, for an array of its features."""
        return type(self._fit)(vars(self._fit) | changes | {"_schema": None})
