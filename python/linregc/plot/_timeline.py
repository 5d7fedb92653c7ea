"""Recognises coefficients that are the levels of one factor of numbers or times."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._input.containers.columns import Level
from .._input.features.terms import Categorical, Term, combinations, feature_names_of
from .._input.formulas.tree import Column
from .._models.base.fit import Fit

_FEWEST_LEVELS = 3  # two are a contrast, such as treated or not
_TIME = re.compile(r"(\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d[\d:.]*)?)?)(?:Z|[+-]00:?00)?")


class Timeline(NamedTuple):
    name: str  # of the factor's column
    times: NDArray[Any]  # of each coefficient
    base: NDArray[Any]  # the time of the level without a coefficient, if there is one


def timeline_of(fit: Fit, names: Sequence[str]) -> Timeline | None:
    """The times of these features, if they differ only in the level of such a factor."""
    if fit._schema is None or len(names) < _FEWEST_LEVELS - 1:
        return None
    term = next((each for each in fit._schema.terms if names[0] in feature_names_of(each)), ())
    if (found := _varying_source(term, names)) is None:
        return None
    factor, places = found
    if len(factor.levels) < _FEWEST_LEVELS or (times := _times(factor.levels)) is None:
        return None
    base = [] if factor.base is None else [factor.base]
    name = factor.name
    if formula := fit._schema.formula:
        match formula.features.variables[name].tree:
            case Column(column):
                name = column
    return Timeline(name, np.delete(times, base)[places], times[base])


def _varying_source(term: Term, names: Sequence[str]) -> tuple[Categorical, list[int]] | None:
    """The one factor in which the features differ, and their places among its own."""
    choices = combinations([range(source.width) for source in term])
    choice_of = dict(zip(feature_names_of(term), choices, strict=True))
    if not choice_of.keys() >= set(names):
        return None
    by_source = zip(*(choice_of[name] for name in names), strict=True)
    varying = [pair for pair in zip(term, by_source, strict=True) if len(set(pair[1])) > 1]
    match varying:
        case [(Categorical() as factor, places)]:
            return factor, list(places)
    return None


def _times(levels: Sequence[Level]) -> NDArray[Any] | None:
    if all(isinstance(level, int | float) for level in levels):
        numbers = np.array(levels, np.float64)
        return numbers if np.isfinite(numbers).all() else None
    found = [_TIME.fullmatch(str(level)) for level in levels]
    if not all(found):
        return None
    try:
        return np.array([each[1] for each in found if each], "datetime64[us]")
    except ValueError:  # text such as the season "2019-20"
        return None
