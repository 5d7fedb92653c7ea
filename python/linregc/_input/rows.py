"""Which rows a fit leaves out."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _linregc
from .containers import tables
from .containers.views import Indices, Mask, Table
from .grouping import keys

NO_ROWS: Indices = np.empty(0, np.int64)


def missing_rows(
    numbers: list[Table | None], key_columns: list[Any], others: list[Indices]
) -> Indices:
    """The rows in which a table or a column of keys has a NaN or a null, and these others."""
    masks = (keys.find_nulls(column) for column in key_columns)
    found = [
        _linregc.missing_rows([table for table in numbers if table and table.cols]),
        *(np.flatnonzero(mask) for mask in masks if mask is not None),
        *others,
    ]
    # Not np.unique, which aborts the process if a daemon thread is in it when Python exits.
    rows = np.sort(np.concatenate(found))
    return rows[np.diff(rows, prepend=-1) > 0]


def union(*rows: Indices) -> Indices:
    return missing_rows([], [], list(rows))


def counted_rows(rows: int, weights: Table | None, key_columns: list[Any]) -> Mask:
    """The rows that have their keys and a positive weight. Wrong shapes are refused later."""
    masks = [~nulls for nulls in map(keys.find_nulls, key_columns) if nulls is not None]
    if weights is not None:
        masks.append(tables.dense(weights).ravel() > 0)
    counted = np.ones(rows, bool)
    for mask in masks:
        if len(mask) == rows:
            counted &= mask
    return counted
