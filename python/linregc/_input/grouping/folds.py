"""The alphas and the folds of a cross-validation, as options of the core."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from ... import _linregc
from ..containers import tables
from ..containers.views import Floats, Indices, Table
from ..training import Target, TrainingData, training_data
from . import keys


def alphas_in(alphas: Any) -> Floats:
    listed = tables.array([alphas] if np.ndim(alphas) == 0 else alphas, "alphas")
    values = listed if listed.dtype.kind in "fiu" else tables.dense(tables.table(listed, "alphas"))
    if not np.isfinite(values).all():
        raise ValueError(f"alphas must be finite, not {values[~np.isfinite(values)][0]}")
    return values


def folded_data(
    X: Any,
    y: Any,
    folds: Any,
    sample_weight: Any,
    missing: str,
    alpha: Any,
    fit_intercept: bool,
    target: Target = "numbers",
    family_columns: dict[str, Any] | None = None,
) -> tuple[TrainingData, _linregc.FoldOptions]:
    """As `training_data`, with the options that say which rows are in each fold."""
    if isinstance(folds, str):
        are_labels = folds != "loo"  # it names a column of them
    else:
        is_listed = isinstance(folds, Sized) and getattr(folds, "ndim", 1) > 0
        are_labels = is_listed and not _are_splits(folds)
    keyed = {"folds": folds if are_labels else None}
    data = training_data(
        X,
        y,
        sample_weight,
        missing,
        alpha,
        fit_intercept,
        target=target,
        keys=keyed,
        family_columns=family_columns,
    )
    return data, _fold_options(folds, data)


def _fold_options(folds: Any, data: TrainingData) -> _linregc.FoldOptions:
    features = data.features
    if "folds" in data.keys:
        return {"fold_labels": [_fold_labels(data.keys["folds"], features)]}
    if isinstance(folds, str):  # leave one out
        return {"folds": len(features.kept_rows)}
    if hasattr(folds, "split"):
        folds = folds.split(
            np.empty((features.rows, 1)), tables.dense(data.targets._replace(skipped=None))
        )
    elif not (isinstance(folds, Iterator) or _are_splits(folds)):
        return {"folds": folds}
    return _split_options(folds, features)


def _fold_labels(columns: list[Any], features: Table) -> Indices:
    labels = keys.encode(columns, "folds")
    if labels.nulls is not None:
        kept_rows = features.kept_rows
        if labels.nulls[kept_rows[kept_rows < len(labels.nulls)]].any():
            raise keys.null_error("folds", labels.nulls)
    if len(labels.codes) != features.rows:
        raise ValueError("folds must have a label for each row of X")
    return np.ascontiguousarray(labels.codes, np.int64)


def _split_options(folds: Any, features: Table) -> _linregc.FoldOptions:
    """From (train, test) pairs of rows of X."""
    place = np.full(features.rows, -1)  # of each row among those that are kept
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
    labels = _partition_labels(splits, len(features.kept_rows))
    if labels is None:
        return {"splits": splits}
    # A partition takes one pass over the rows, however many folds it has.
    return {"fold_labels": [labels[place]]}


def _partition_labels(splits: list[tuple[Indices, Indices]], rows: int) -> Indices | None:
    """Each row's fold, if every row is tested once, and is trained on in all the other splits."""
    labels = np.full(rows, -1)
    for number, (train, test) in enumerate(splits):
        uses = np.bincount(np.concatenate([train, test]), minlength=rows)
        was_tested = labels[test] >= 0
        if (uses != 1).any() or was_tested.any():
            return None
        labels[test] = number
    return None if (labels < 0).any() else labels


def _are_splits(folds: Any) -> bool:
    """Whether it is a list of (train, test) pairs."""
    first = folds[0] if isinstance(folds, list | tuple) and folds else None
    return isinstance(first, list | tuple) and len(first) == 2 and np.ndim(first[0]) == 1
