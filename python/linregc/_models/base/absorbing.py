"""What every fit with absorbed fixed effects shares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn, TypeVar

import numpy as np

from ... import _input, _linregc
from ..._input import absorbed_levels
from ..._input.containers.columns import Level
from ..._input.containers.views import Floats, Table
from ..._input.features.schema import Categorical
from ..._input.grouping import related
from ..._storage.fields import Count, Nullable, Numbers, Positions
from ..._storage.schema import Factors
from .declared import saved
from .estimates import Estimates, without_bases

_Fit = TypeVar("_Fit", bound="Absorbing")


class Absorbing(Estimates):
    """A fit with absorbed factors. It has no intercept: the effects hold it.

    Methods that read rows add the effects. They find the factors in X by name, or take their
    columns as `absorb`. A row whose levels come from separate parts of the training data counts as
    one with an unseen level.
    """

    _absorbed: tuple[Categorical, ...] = saved(Factors("levels"))
    # of all their levels, one factor after another
    _effects: Floats = saved(Numbers("targets", "levels"))
    # as in the core
    _separate_parts: Floats | None = saved(Nullable(Numbers("pairs", "levels", finite=True)))
    _keys: Any = None

    @property
    def effects(self) -> dict[str, dict[Level, Any]]:
        """For each factor by name, each level's effect: a float, or one for each target.

        The first level of each factor but the first has the effect 0.
        """
        values = iter(self._effects.tolist() if self.coef.ndim == 1 else self._effects.T)
        return {each.name: dict(zip(each.levels, values, strict=False)) for each in self._absorbed}

    def predict_interval(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refuse, since the effects have no standard errors."""
        raise ValueError("absorbed effects have no standard errors; fit the factors as features")

    def _given(self: _Fit, absorb: Any) -> _Fit:
        """The same fit, for rows whose factors are these columns."""
        return type(self)(vars(self) | {"_keys": absorb})

    @property
    def _inputs(self) -> _input.Inputs:
        return super()._inputs._replace(
            absorbed=self._absorbed, absorbed_keys=self._keys, separate_parts=self._separate_parts
        )


class AbsorbingLikelihood(Absorbing):
    """The same for a likelihood, where an effect may be infinite.

    A level whose y is always at one end of its range has the effect -inf or inf, and its rows are
    predicted at that end. A level that has only such levels' rows has NaN.

    Attributes
    ----------
    n_uninformative : int
        The rows that the effects fit for certain. They are not among `n_samples`.
    base_columns : tuple of int
        As in `LeastSquaresFit`.
    """

    n_uninformative: int = saved(Count())
    base_columns: tuple[int, ...] = saved(Positions("features"))
    _precedence: Floats | None = saved(Nullable(Numbers("levels", finite=True)))  # as in the core

    @property
    def _inputs(self) -> _input.Inputs:
        return super()._inputs._replace(limits=self._limits)

    @property
    def _limits(self) -> absorbed_levels.Limits | None:
        if np.isfinite(self._effects).all():
            return None
        return absorbed_levels.Limits.of(self._absorbed, self._effects, self._precedence)

    def _predictors(self, features: Table, options: _linregc.PredictOptions) -> Floats:
        """The linear predictor, which may be infinite, of each row that is not skipped.

        `features` come from `_inputs`, and so end with the levels' dummies.
        """
        finite = np.where(np.isfinite(self._effects), self._effects, 0)
        coef = np.concatenate([self.coef, finite])
        predictors = _linregc.predict(coef, self.intercept, features, options)[:, 0]
        if (limits := self._limits) is not None:
            sides = limits.sides(features)
            is_certain = (np.abs(sides) == 1) & ~np.isnan(predictors)
            predictors[is_certain] = sides[is_certain] * np.inf
        return predictors

    def _tested_places(self, terms: list[str]) -> list[int]:
        return without_bases(self._places(terms), self.base_columns, self._has_intercept)


def absorb_options(data: _input.TrainingData) -> _linregc.AbsorbOptions:
    """As the core takes them, for data whose keys hold "absorb"."""
    options: _linregc.AbsorbOptions = {"absorb": related.key_codes(data, "absorb")}
    if data.schema is not None:
        options["base_columns"] = data.schema.base_columns()
    return options


def absorbed_attributes(result: Mapping[str, Any], data: _input.TrainingData) -> dict[str, Any]:
    """The core's result, with each level's key in place of a row that has it."""
    attributes = dict(result)
    rows, values = zip(*attributes.pop("effects"), strict=True)
    factors = related.absorbed_at(data, rows)
    if len({factor.name for factor in factors}) < len(factors):
        raise ValueError("absorb has columns of the same name; rename them")
    effects = np.concatenate(values, axis=-1)
    effects.flags.writeable = False
    return {**attributes, **data.attributes(), "_absorbed": factors, "_effects": effects}
