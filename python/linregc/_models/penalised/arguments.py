"""The family and the penalty factors, from a call's arguments to the attributes of its fit."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ... import _input, _linregc, _warnings
from ..._choices import Link, PenalisedFamily
from ..._input.containers import frames, tables
from ..._input.containers.views import Floats, Table
from ..._input.grouping.folds import folded_data
from ..._input.training import Target
from ..likelihood.glm import family_options
from ..likelihood.logistic import require_classes


class Loss(NamedTuple):
    """The arguments that choose what is minimised beside the penalty."""

    family: PenalisedFamily = "gaussian"
    link: Link | None = None
    power: float = 1.5
    theta: float | None = None
    offset: Any = None
    exposure: Any = None

    @property
    def options(self) -> _linregc.FamilyOptions:
        return family_options(self.family, self.link, self.power, self.theta)

    def is_plain(self, data: _input.TrainingData) -> bool:
        """Whether it is the squared loss, with no offset."""
        is_squared = self.family == "gaussian" and self.link in (None, "identity")
        return is_squared and offsets_of(data) == (None, None)

    def read(
        self, X: Any, y: Any, sample_weight: Any, missing: str, alpha: Any, fit_intercept: bool
    ) -> _input.TrainingData:
        """As `training_data`."""
        data = _input.training_data(
            X,
            y,
            sample_weight,
            missing,
            alpha,
            fit_intercept,
            target=self._target,
            family_columns=self._columns(X),
        )
        return self._with_checked_classes(data)

    def read_folds(
        self,
        X: Any,
        y: Any,
        folds: Any,
        sample_weight: Any,
        missing: str,
        alpha: Any,
        fit_intercept: bool,
    ) -> tuple[_input.TrainingData, _linregc.FoldOptions]:
        """As `folded_data`."""
        data, split = folded_data(
            X,
            y,
            folds,
            sample_weight,
            missing,
            alpha,
            fit_intercept,
            self._target,
            self._columns(X),
        )
        return self._with_checked_classes(data), split

    def path_attributes(
        self, result: _linregc.LassoResult, data: _input.TrainingData
    ) -> dict[str, Any]:
        """Those of a `PenalisedPath`, but for its options. It emits the result's warnings."""
        _warnings.emit(result)
        found: dict[str, Any] = dict(result)
        shape: tuple[int, ...] = (len(result["alphas"]),)
        if data.classes is not None and len(data.classes) > 2:
            shape += (len(data.classes),)
        kept = ("alphas", "deviance", "null_deviance", "in_sample_error", "n_samples", "link")
        return {
            **{name: found[name] for name in kept},
            **data.attributes(),
            "coef": result["coef"].reshape(*shape, -1),
            "intercept": result["intercept"].reshape(shape),
            "family": self.family,
            "power": float(self.power) if self.family == "tweedie" else None,
            "theta": np.nan if self.theta is None else float(self.theta),
            "classes": data.classes,
            "target_names": data.targets.names,
            "_family_sources": data.family_sources,
        }

    @property
    def _target(self) -> Target:
        return "classes" if self.family in ("binomial", "multinomial") else "numbers"

    def _columns(self, X: Any) -> dict[str, Any] | None:
        """None spares a small fit of plain arrays the cost of looking for them."""
        if type(X) is np.ndarray and self.offset is None and self.exposure is None:
            return None
        return {"offset": self.offset, "exposure": self.exposure}

    def _with_checked_classes(self, data: _input.TrainingData) -> _input.TrainingData:
        classes = data.classes
        if classes is None:
            return data
        if self.family == "multinomial":
            require_classes(classes, data.targets.rows, 1)
            return data
        has_fractions = classes.dtype.kind == "f" and np.any(classes % 1)
        if has_fractions and classes.min() >= 0 and classes.max() <= 1:
            codes = tables.dense(data.targets._replace(skipped=None)).ravel().astype(np.intp)
            shares = data.targets._replace(values=classes.take(codes, mode="clip").astype(float))
            return data._replace(targets=shares, classes=np.array([0, 1]))
        if len(classes) > 2:
            raise ValueError(
                f"the binomial family needs two labels or shares, but y has {len(classes):,} "
                'labels; pass family="multinomial"'
            )
        return data


SQUARED_LOSS = Loss()


def offsets_of(data: _input.TrainingData) -> tuple[Table | None, Table | None]:
    return data.family_columns.offset, data.family_columns.exposure


def penalty_factors(given: Any, data: _input.TrainingData) -> Floats:
    """A number for each feature. Names are those of features, factors or terms of a formula."""
    count = data.features.cols
    is_named = isinstance(given, Mapping) or (
        hasattr(given, "items") and all(isinstance(name, str) for name, _ in given.items())
    )
    if not is_named:
        table = tables.table(given, "penalty_factor")
        try:
            factors = tables.dense(table).astype(np.float64)
        except ValueError:  # it refuses an infinity, in words that are meant for X
            raise ValueError("each penalty_factor must be finite and at least 0") from None
        if factors.shape != (count,):
            raise ValueError(
                f"penalty_factor must have a number for each of the {count:,} features, "
                f"or be a dict of names, but its shape is {factors.shape}"
            )
        return factors
    names = data.features.names or [f"x{j}" for j in range(count)]
    place = {name: j for j, name in enumerate(names)}
    terms = {} if data.schema is None else data.schema.features_of_terms()
    factors = np.ones(count)
    # A feature's own number goes before that of its term.
    for name, factor in sorted(given.items(), key=lambda item: item[0] in place):
        if name not in place and name not in terms:
            known = frames.quoted([*dict.fromkeys([*terms, *place])])
            raise ValueError(f"penalty_factor has {name!r}, but the features are {known}")
        factors[[place[each] for each in ([name] if name in place else terms[name])]] = factor
    return factors
