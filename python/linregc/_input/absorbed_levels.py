"""What the training rows say about a new row's combination of absorbed levels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .. import _linregc
from .containers.views import Floats, Indices, Table
from .features.schema import Categorical


class Limits(NamedTuple):
    """The levels whose effects are not finite."""

    # A row for each factor, and a column for each level of them all: the sign of an infinite
    # effect, times its precedence. A last row marks the effects that are NaN.
    marks: Floats

    @staticmethod
    def of(factors: tuple[Categorical, ...], effects: Floats, precedence: Floats | None) -> Limits:
        owner = np.repeat(range(len(factors)), [len(each.levels) for each in factors])
        marks = np.zeros((len(factors) + 1, len(effects)))
        marks[owner, range(len(effects))] = np.where(np.isinf(effects), np.sign(effects), 0)
        if precedence is not None:
            marks *= precedence
        marks[-1] = np.isnan(effects)
        return Limits(marks)

    def sides(self, features: Table) -> Floats:
        """For each row, the sign of its effects' sum if that is infinite, NaN if unknown, or 0.

        The features end with the levels' dummies.
        """
        padding = features.cols - self.marks.shape[1]
        sums = _sums(np.pad(self.marks, ((0, 0), (padding, 0))), features)
        sides: Floats = np.sign(sums[:, :-1].max(axis=1) + sums[:, :-1].min(axis=1))
        sides[(sides == 0) & sums.any(axis=1)] = np.nan
        return sides


def rows_without_effect(
    dummies: Table, separate_parts: Floats | None, limits: Limits | None, are_allowed: bool
) -> Indices:
    """The rows whose levels were all seen, but whose effects have no known sum."""
    is_bad: Any = np.zeros(dummies.rows, bool)
    if separate_parts is not None:
        is_bad = (np.abs(_sums(separate_parts, dummies)) > 0.5).any(axis=1)
    if limits is not None:
        sides = limits.sides(dummies)
        is_bad = np.where(sides == 0, is_bad, np.isnan(sides))
    bad = np.flatnonzero(is_bad)
    if are_allowed or not len(bad):
        return bad
    raise ValueError(
        f"X has absorbed levels at row {bad[0]} that no chain of training rows links, so the sum "
        'of their effects is unknown; drop it, or pass missing="nan" to predict'
    )


def _sums(by_level: Floats, dummies: Table) -> Floats:
    return _linregc.predict(by_level, np.zeros(len(by_level)), dummies, {"missing": "nan"})
