"""A least-squares fit with absorbed fixed effects."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from ... import _input, _linregc
from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.containers.columns import Level
from ..._input.containers.views import Floats
from ..._input.features.schema import Categorical
from ..._input.grouping import related
from ..._storage.fields import Nullable, Numbers
from ..._storage.schema import Factors
from ..base.declared import saved
from .least_squares_fit import LeastSquaresFit


class AbsorbedFit(LeastSquaresFit, kind="absorbed"):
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
    _absorbed: tuple[Categorical, ...] = saved(Factors("levels"))
    # of all their levels, one factor after another
    _effects: Floats = saved(Numbers("targets", "levels"))
    # as in the core
    _separate_parts: Floats | None = saved(Nullable(Numbers("pairs", "levels", finite=True)))
    _keys: Any = None

    _shown = ("r2", "r2_within")

    @property
    def effects(self) -> dict[str, dict[Level, Any]]:
        """For each factor by name, each level's effect: a float, or one for each target.

        The first level of each factor but the first has the effect 0.
        """
        values = iter(self._effects.tolist() if self.coef.ndim == 1 else self._effects.T)
        return {each.name: dict(zip(each.levels, values, strict=False)) for each in self._absorbed}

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

    def predict_interval(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refuse, since the effects have no standard errors."""
        raise ValueError("absorbed effects have no standard errors; fit the factors as features")

    def _influence(self, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop) -> NoReturn:
        raise ValueError("absorbed effects have no leverage; fit the factors as features")

    def _given(self, absorb: Any) -> AbsorbedFit:
        return AbsorbedFit(vars(self) | {"_keys": absorb})

    @property
    def _inputs(self) -> _input.Inputs:
        return super()._inputs._replace(
            absorbed=self._absorbed, absorbed_keys=self._keys, separate_parts=self._separate_parts
        )

    @property
    def _coef_and_intercept(self) -> tuple[Floats, float | Floats]:
        return np.concatenate([self.coef, self._effects], axis=-1), self.intercept

    @property
    def _tested(self) -> int:
        return self.rank


def absorbed_attributes(
    result: _linregc.LeastSquaresResult, data: _input.TrainingData
) -> dict[str, Any]:
    """The core's result, with each level's key in place of a row that has it."""
    rows, values = zip(*result.pop("effects"), strict=True)
    factors = related.absorbed_at(data, rows)
    if len({factor.name for factor in factors}) < len(factors):
        raise ValueError("absorb has columns of the same name; rename them")
    effects = np.concatenate(values, axis=-1)
    effects.flags.writeable = False
    return {**result, **data.attributes(), "_absorbed": factors, "_effects": effects}
