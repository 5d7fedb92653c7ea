"""The alphas and the folds of a cross-validation, as options of the core."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from ..containers import tables
from ..containers.views import Floats, Indices
from ..training import TrainingData, training_data
from . import keys


def alphas_in(alphas: Any) -> Floats:
    listed = tables.array([alphas] if np.ndim(alphas) == 0 else alphas, "alphas")
    values = listed if listed.dtype.kind in "fiu" else tables.dense(tables.table(listed, "alphas"))
    if not np.isfinite(values).all():
        raise ValueError(f"alphas must be finite, not {values[~np.isfinite(values)][0]}")
    return values


def folded_data(
    X: Any, y: Any, folds: Any, sample_weight: Any, missing: str, alpha: Any, fit_intercept: bool
) -> tuple[TrainingData, dict[str, Any]]:
    """As `training_data`, with the options that say which rows are in each fold."""
    if isinstance(folds, str):
        are_labels = folds != "loo"  # it names a column of them
    else:
        is_listed = isinstance(folds, Sized) and getattr(folds, "ndim", 1) > 0
        are_labels = is_listed and not _are_splits(folds)
    keyed = {"folds": folds if are_labels else None}
    data = training_data(X, y, sample_weight, missing, alpha, fit_intercept, keys=keyed)
    return data, _fold_options(folds, data)


def _fold_options(folds: Any, data: TrainingData) -> dict[str, Any]:
    features = data.features
    if "folds" in data.keys:
        labels, _, nulls = keys.encode(data.keys["folds"], "folds")
        if nulls is not None and nulls[features.kept_rows[features.kept_rows < len(nulls)]].any():
            raise keys.null_error("folds", nulls)
        if len(labels) != features.rows:
            raise ValueError("folds must have a label for each row of X")
        return {"fold_labels": [np.ascontiguousarray(labels, np.int64)]}
    if isinstance(folds, str):
        return {"folds": len(features.kept_rows)}
    if hasattr(folds, "split"):
        folds = folds.split(
            np.empty((features.rows, 1)), tables.dense(data.targets._replace(skipped=None))
        )
    elif not (isinstance(folds, Iterator) or _are_splits(folds)):
        return {"folds": folds}

    place = np.full(features.rows, -1)
    place[features.kept_rows] = np.arange(len(features.kept_rows))

    def kept(rows: Any) -> Indices:
        try:
            found: Indices = place[np.asarray(rows)] if len(rows) else place[:0]
        except IndexError as error:
            raise ValueError(f"folds has rows that X lacks: {error}") from None
        return found[found >= 0]

    splits = [(kept(train), kept(test)) for train, test in folds]
    if not splits:
        raise ValueError("folds gave no splits; a generator can be used only once")
    # A partition takes one pass over the rows, however many folds it has.
    labels = np.full(len(features.kept_rows), -1)
    for number, (train, test) in enumerate(splits):
        is_complement = np.array_equal(
            np.bincount(np.r_[train, test], minlength=len(labels)), np.ones(len(labels))
        )
        if not is_complement or (labels[test] >= 0).any():
            return {"splits": splits}
        labels[test] = number
    return {"splits": splits} if (labels < 0).any() else {"fold_labels": [labels[place]]}


def _are_splits(folds: Any) -> bool:
    """Whether it is a list of (train, test) pairs."""
    first = folds[0] if isinstance(folds, list | tuple) and folds else None
    return isinstance(first, list | tuple) and len(first) == 2 and np.ndim(first[0]) == 1
