"""A least-squares fit with absorbed fixed effects."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.containers.views import Floats
from ..._storage.fields import Numbers
from ..base.absorbing import Absorbing
from ..base.declared import saved
from .least_squares_fit import LeastSquaresFit


class AbsorbedFit(Absorbing, LeastSquaresFit, kind="absorbed"):
    """The result of `least_squares` with `absorb`. It has no intercept: the effects hold it.

    `predict`, `error`, `score` and `residuals` add the effects. They find the factors in X by
    name, or take their columns as `absorb`. A row whose levels come from separate parts of the
    training data counts as one with an unseen level.

    Attributes
    ----------
    r2_within : float
        R² of what the factors leave of y. `r2` counts what they explain too.
    """

    r2_within: float = saved(Numbers())

    _shown: tuple[str, ...] = ("r2", "r2_within")

    def predict(
        self,
        X: Any,
        *,
        absorb: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """Return ``X @ coef.T`` plus each row's effects. See `RegressionFit.predict`."""
        return LeastSquaresFit.predict(self._given(absorb), X, missing=missing, threads=threads)

    def error(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrDrop = "raise"
    ) -> float:
        """As `RegressionFit.error`."""
        return LeastSquaresFit.error(self._given(absorb), X, y, missing=missing)

    def score(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrDrop = "raise"
    ) -> float:
        """As `RegressionFit.score`."""
        return LeastSquaresFit.score(self._given(absorb), X, y, missing=missing)

    def residuals(
        self, X: Any, y: Any = None, *, absorb: Any = None, missing: RaiseOrNan = "raise"
    ) -> Floats:
        """As `RegressionFit.residuals`."""
        return LeastSquaresFit.residuals(self._given(absorb), X, y, missing=missing)

    def _influence(self, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop) -> NoReturn:
        raise ValueError("absorbed effects have no leverage; fit the factors as features")

    @property
    def _coef_and_intercept(self) -> tuple[Floats, float | Floats]:
        return np.concatenate([self.coef, self._effects], axis=-1), self.intercept

    @property
    def _tested(self) -> int:
        return self.rank
