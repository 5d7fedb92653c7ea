"""The interaction of factors, in which each row falls in one cell."""

from __future__ import annotations

import math

import numpy as np

from ..containers.views import BASE, UNKNOWN, Column, Dummies, Indices
from .factors import codes_of


def crossed(factors: list[Dummies], rows: int) -> Dummies:
    """One factor whose dummies are the products of theirs."""
    if len(factors) == 1:
        return factors[0]
    cell_count = math.prod(factor.dummies for factor in factors)
    return from_dummy_of_row(cell_of_row(factors, rows), cell_count)


def cell_of_row(factors: list[Dummies], rows: int) -> Indices:
    """Each row's position among the products of their dummies, or else BASE or UNKNOWN."""
    dummies = np.array([_dummy_of_row(factor, rows) for factor in factors])
    strides = np.cumprod([1, *(factor.dummies for factor in factors[:-1])])
    cells: Indices = strides @ dummies
    cells[(dummies == BASE).any(axis=0)] = BASE
    cells[(dummies == UNKNOWN).any(axis=0)] = UNKNOWN
    return cells


def from_dummy_of_row(dummy_of_row: Indices, count: int) -> Dummies:
    """A factor of `count` dummies, given the dummy that each row has."""
    codes = dummy_of_row + 1  # BASE becomes the code 0, and UNKNOWN becomes -1, which is a null
    return Dummies(Column(codes), np.arange(BASE, count, dtype=np.int64), count)


def without_dummy(dummies: Indices) -> Indices:
    """BASE in place of each dummy. UNKNOWN stays, so that a null is still a null."""
    return np.where(dummies == UNKNOWN, UNKNOWN, BASE).astype(np.int64, copy=False)


def _dummy_of_row(factor: Dummies, rows: int) -> Indices:
    dummy_of_code = np.append(factor.dummy_of_code, UNKNOWN)  # a null's code, -1, takes the last
    dummies: Indices = dummy_of_code[codes_of(factor.codes, rows)]
    return dummies
