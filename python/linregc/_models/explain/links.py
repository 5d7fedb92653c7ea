"""A prediction as a function of the linear predictors, with its first two derivatives.

Arrays have a row for each target or class, and a column for each row of the data.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ... import _linregc
from ..._input.containers.views import Floats, Table
from ..._input.family_columns import FamilyColumns

# Beyond these, every derivative of a probability underflows to 0. An absorbed effect may be inf.
_LEAST_PREDICTOR, _MOST_PREDICTOR = -750.0, 700.0


class Identity:
    """The targets share their derivatives, and so their gradients.

    Each of the methods `by_...` gives, for each gradient, a derivative for each predictor.
    """

    def __init__(self, predictors: Floats) -> None:
        self.means = predictors

    def by_predictors(self) -> Iterator[list[Any]]:
        """Of the means."""
        yield [1.0]

    def slopes(self, moves: Floats) -> Floats:
        """How fast the means move, if the predictors move so fast."""
        return moves

    def slopes_by_predictors(self, moves: Floats) -> Iterator[list[Any]]:
        yield [None]


class Curved(Identity):
    """The link of a generalised linear model."""

    def __init__(self, predictors: Floats, link: Any) -> None:
        self._link, self._predictors = link, predictors[0]
        family: _linregc.MeansOptions = {"family": "binomial", "link": link}
        if link == "log":
            family["family"] = "poisson"
        self.means = _linregc.glm_means(Table(predictors[0]), FamilyColumns(), family)[None]

    @cached_property
    def _bounded(self) -> Any:
        return self._predictors.clip(_LEAST_PREDICTOR, _MOST_PREDICTOR)

    @cached_property
    def _first(self) -> Any:
        mean = self.means[0]
        if self._link == "log":
            return mean
        if self._link == "logit":
            return mean * (1 - mean)
        if self._link == "probit":
            return np.exp(-(self._bounded**2) / 2) / np.sqrt(2 * np.pi)
        return np.exp(self._bounded - np.exp(self._bounded))

    @cached_property
    def _second(self) -> Any:
        if self._link == "log":
            return self._first
        if self._link == "logit":
            return self._first * (1 - 2 * self.means[0])
        if self._link == "probit":
            return -self._first * self._bounded
        return -self._first * np.expm1(self._bounded)

    def by_predictors(self) -> Iterator[list[Any]]:
        yield [self._first]

    def slopes(self, moves: Floats) -> Floats:
        found: Floats = self._first * moves
        return found

    def slopes_by_predictors(self, moves: Floats) -> Iterator[list[Any]]:
        yield [self._second * moves[0]]


class Softmax(Identity):
    """Each class's probability has a gradient of its own."""

    def __init__(self, predictors: Floats) -> None:
        classes = len(predictors)
        found = _linregc.probabilities(np.eye(classes), np.zeros(classes), predictors.T, {})
        self.means = np.ascontiguousarray(found.T)

    def by_predictors(self) -> Iterator[list[Any]]:
        for c, own in enumerate(self.means):
            yield [own * ((c == k) - other) for k, other in enumerate(self.means)]

    def slopes(self, moves: Floats) -> Floats:
        found: Floats = self.means * (moves - (self.means * moves).sum(axis=0))
        return found

    def slopes_by_predictors(self, moves: Floats) -> Iterator[list[Any]]:
        slopes = self.slopes(moves)
        for c, own in enumerate(self.means):
            yield [
                ((c == k) - other) * slopes[c] - own * slopes[k]
                for k, other in enumerate(self.means)
            ]


def at(predictors: Floats, link: str) -> Identity:
    if link == "identity":
        return Identity(predictors)
    return Softmax(predictors) if len(predictors) > 1 else Curved(predictors, link)
