"""A least-squares fit for each group of rows."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _progress
from ..._choices import (
    GroupCovariance,
    RaiseOrDrop,
    RaiseOrNan,
    WeightKind,
)
from ..._input import arguments
from ..._input.containers import frames, tables
from ..._input.containers.views import Floats
from ..._input.grouping import key_values, keys
from ..._storage.fields import Damaged, Sizes, Word, frozen
from ..base.declared import saved
from ..base.error_options import any_case
from .many_fits import ManyFits, ignoring, many_fits_attributes


class GroupedFits(ManyFits, kind="grouped"):
    """The result of `grouped_least_squares`. `to_frame` gives the keys in their own types.

    Attributes
    ----------
    covariance : str
    """

    covariance: str = saved(Word("classical", "hc0", "hc1", "hc2", "hc3"))

    _each = "group"

    @cached_property
    def groups(self) -> NDArray[Any]:
        """Each fit's key, in the order of its type: a tuple if there are several columns."""
        return frozen(key_values.as_array(self._levels).view())

    def predict(
        self, X: Any, groups: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Predict each row by the fit of its group, or as NaN if that has none.

        Parameters
        ----------
        groups
            As for `grouped_least_squares`.
        missing : {"raise", "nan"}
            What to do about a row with a null, among its keys too, or a factor's unseen level.
        """
        allows_missing = arguments.is_chosen(missing, "nan")
        _input.require_aligned(X=X, groups=groups)
        named = arguments.named_columns(frames.open_frame(X, "X"), {"groups": groups})[0]
        columns = arguments.key_columns_of(named["groups"], "groups", X)
        if len(columns) != len(self._levels):
            raise ValueError(
                f"groups must have as many columns as in the fit, {len(self._levels)}, "
                f"not {len(columns)}"
            )
        names = [frames.series_name(column) for column in columns]
        if len(set(names)) == len(names) and set(names) == set(self._key_names):
            columns = [columns[names.index(name)] for name in self._key_names]
        read = self._inputs.features(X, allows_missing)
        tables.require_same_rows(read[0].rows, groups=len(columns[0]))
        codes, levels, nulls = keys.encode(columns, "groups")
        if nulls is not None and not allows_missing:
            raise keys.null_error("groups", nulls)
        fit_of_code = np.append(key_values.positions(levels, self._levels), -1)
        return self._predict(read, fit_of_code[codes], missing, threads)

    def residuals(
        self,
        X: Any,
        y: Any = None,
        groups: Any = _input.REQUIRED,
        *,
        missing: RaiseOrNan = "raise",
    ) -> Floats:
        """Return y less what `predict` gives.

        y may name columns of X, and a formula computes it from X.
        """
        _input.require_given(groups=groups)
        return self._observed(X, y, missing) - self.predict(X, groups, missing=missing)

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        if sizes.get("groups") != sizes["fits"]:
            raise Damaged('"levels" must have a key for each fit')

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        names = self._key_names
        usable = set(names) - {None} - set(columns)
        if len(usable) < len(names):
            names = ["group"] if len(names) == 1 else [f"group_{i}" for i in range(len(names))]
        named = zip(names, self._levels, strict=True)
        return {
            str(name): key_values.in_library(key, self._backend) for name, key in named
        } | columns


def grouped_least_squares(
    X: Any,
    y: Any = None,
    groups: Any = _input.REQUIRED,
    *,
    data: Any = None,
    min_rows: int | None = None,
    missing: RaiseOrDrop = "raise",
    sample_weight: Any = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: GroupCovariance = "auto",
    weight_kind: WeightKind = "relative",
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
    X, y, data, sample_weight, weight_kind, missing, alpha, fit_intercept, covariance
        As for `least_squares`, and so are `threads` and `progress`.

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
    >>> fits.predict([2, 2, 2], ["a", "b", "c"])
    array([ 3.,  4., nan])
    """
    _input.require_given(groups=groups)
    y = _input.second_argument(X, y, data)
    training = _input.training_data(
        X,
        y,
        sample_weight,
        missing,
        alpha,
        fit_intercept,
        keys={"groups": groups},
        rows="all",
    )
    features, targets, weights = training.tables
    columns = training.keys.get("groups") or keys.columns_of(groups, "groups")
    integers = keys.plain_integers(columns)
    codes, levels, nulls = (
        keys.encode(columns, "groups") if integers is None else (integers, [], None)
    )
    if nulls is not None:
        weights = ignoring(weights, nulls, "groups", missing)
        codes = np.maximum(codes, 0)  # a row without a key joins the first group
    options: _linregc.ManyFitsOptions = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "covariance": any_case(covariance),
        "weight_kind": weight_kind,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.grouped_least_squares, progress, features, targets, weights, codes, options
    )
    found = result.pop("groups")
    own = {
        "_levels": levels if integers is None else [found.astype(integers.dtype)],
        "covariance": options["covariance"].replace("auto", "classical"),
    }
    return GroupedFits(many_fits_attributes(result, training) | own)
