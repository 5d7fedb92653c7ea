"""A least-squares fit for each group of rows."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _linregc, _progress
from .._input import frames, keys
from .._input.views import Table
from .many_fits import ManyFits, many_fits_attributes


class GroupedFits(ManyFits):
    """The result of `grouped_least_squares`. `to_frame` gives the keys in their own types."""

    _levels: list[Any]
    _key_names: list[str | None]

    @cached_property
    def groups(self) -> NDArray[Any]:
        """Each fit's key, in the order of its type: a tuple if there are several columns."""
        array = keys.as_array(self._levels).view()
        array.flags.writeable = False
        return array

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        names = self._key_names
        if len(set(names) - {None} - set(columns)) < len(names):
            names = ["group"] if len(names) == 1 else [f"group_{i}" for i in range(len(names))]
        named = zip(names, self._levels, strict=True)
        return {str(name): keys.in_library(key, self._backend) for name, key in named} | columns


def grouped_least_squares(
    X: Any,
    y: Any,
    groups: Any,
    *,
    min_rows: int | None = None,
    missing: str = "raise",
    sample_weight: Any = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> GroupedFits:
    """Fit `least_squares` to each group of rows.

    Parameters
    ----------
    groups : array or series of shape (n,), a dataframe, or the names of columns of X
        Keys of any sortable kind, in any order. Several columns make a tuple for each key.
    min_rows : int, optional
        A group with fewer usable rows is NaN. By default, the number of parameters.
    X, y, sample_weight, missing, alpha, fit_intercept, threads, progress
        As for `least_squares`.

    Warns
    -----
    RankWarning
        Once, if any groups are too short or have dependent columns. The others are unaffected.

    Examples
    --------
    >>> import linregc
    >>> fits = linregc.grouped_least_squares([0, 0, 1, 1], [0, 5, 2, 4], ["b", "a", "b", "a"])
    >>> fits.groups.tolist(), fits.coef.tolist()
    (['a', 'b'], [[-1.0], [2.0]])
    """
    data = _input.training_data(
        X,
        y,
        sample_weight,
        missing,
        alpha,
        fit_intercept,
        keyed={"groups": groups},
        keeps_rows=True,
    )
    features, targets, weights = data[:3]
    columns = data.keys.get("groups") or keys.columns_of(groups, "groups")
    integers = keys.plain_integers(columns)
    codes, levels, nulls = (
        keys.encode(columns, "groups") if integers is None else (integers, [], None)
    )
    if nulls is not None:
        if missing != "drop" or nulls.all():
            raise keys.null_error("groups", nulls)
        if weights is None or weights.cols == 1:
            # A row without a key joins the first group, with no weight.
            given = 1.0 if weights is None else _input.dense(weights).ravel()
            weights = Table(np.where(nulls, 0.0, given))
        codes = np.maximum(codes, 0)
    options = {
        "alpha": alpha,
        "fit_intercept": data.fit_intercept,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.grouped_least_squares, progress, features, targets, weights, codes, options
    )
    found = result.pop("groups")
    key_attributes = {
        "_levels": levels if integers is None else [found.astype(integers.dtype)],
        "_key_names": [frames.series_name(column) for column in columns],
    }
    return GroupedFits(many_fits_attributes(result, data) | key_attributes)
