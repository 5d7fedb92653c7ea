"""A least-squares fit for each rolling window."""

from __future__ import annotations

import datetime
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _progress
from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
    WeightKind,
)
from ..._input import arguments
from ..._input.containers import tables
from ..._input.containers.views import Floats, Indices
from ..._input.grouping import key_values, keys, times
from ..._storage.fields import Damaged, Flag, Integers, Nullable, Numbers, Sizes, Text, frozen
from ..._storage.keys import TIME_TYPES, Column, RowLabels, as_index
from ..base.declared import saved
from .many_fits import ManyFits, ignoring, many_fits_attributes


class RollingFits(ManyFits, kind="rolling"):
    """The result of `rolling_least_squares`. Row i is the window that ends at row i of X.

    Attributes
    ----------
    time : ndarray of shape (n,), or None
        Each row's time, in UTC if it had a zone.
    time_zone : str or None
    """

    time: NDArray[Any] | None = saved(Nullable(Column("fits", TIME_TYPES)))
    time_zone: str | None = saved(Nullable(Text()))
    # each row's group; -1 for a row that has no key or no time
    _codes: Indices | None = saved(Nullable(Integers("fits", least=-1)))
    _is_duration: bool = saved(Flag())
    # of the t tests, if there was a half-life
    _freedom: Floats | None = saved(Nullable(Numbers("fits")))
    _index: Any = saved(Nullable(RowLabels("fits")))  # as `as_index` takes it

    _each = "window"

    @cached_property
    def groups(self) -> NDArray[Any] | None:
        """Each row's key, if there are groups: None for a row without a key or a time."""
        if self._codes is None or not self._levels:
            return None
        array = key_values.as_array(self._levels)[self._codes]
        if (self._codes < 0).any():
            array = np.fromiter(key_values.as_objects(array), object, len(array))
            array[self._codes < 0] = None
        return frozen(array)

    def predict(
        self, X: Any, lag: int = 0, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Predict each row by the fit `lag` rows earlier in its group, or as NaN if there is none.

        Parameters
        ----------
        X
            A row for each row of the fit, in the same order.
        lag : int
            From 1 on, the prediction is out of sample. If that fit is of a duration and has the
            row's own time, the last one of an earlier time is used.
        missing : {"raise", "nan"}
            What to do about a row with a null or an unseen level.
        """
        read = self._inputs.features(X, arguments.is_chosen(missing, "nan"))
        tables.require_same_rows(read[0].rows, **{"the rolling fit": len(self)})
        if hasattr(X, "iloc") and self._index is not None:
            _require_same_order(X.index, as_index(self._index))
        # Which rows come earlier does not depend on the window's length.
        windows = _windows(self._codes, self.time, None, 1 if self._is_duration else None)
        fits = _linregc.earlier_rows(len(self), {**windows, "lag": lag, "threads": threads})
        return self._predict(read, fits, missing, threads)

    def residuals(
        self, X: Any, y: Any = None, lag: int = 0, *, missing: RaiseOrNan = "raise"
    ) -> Floats:
        """Return y less what `predict` gives. With ``lag=1`` they are the errors of forecasts.

        y may name columns of X, and a formula computes it from X.
        """
        return self._observed(X, y, missing) - self.predict(X, lag, missing=missing)

    def to_frame(self) -> Any:
        """Return a row for each window, as `ManyFits.to_frame` does. It keeps a pandas index."""
        frame = super().to_frame()
        if self._index is not None:
            frame.index = as_index(self._index)
        return frame

    @property
    def _test_freedom(self) -> Floats | Indices:
        return super()._test_freedom if self._freedom is None else self._freedom

    def _notes(self) -> list[str]:
        if self._freedom is None:
            return []
        return ["Weights halve with age. Standard errors take the noise to be the same at any age."]

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> ManyFits:
        return super()._from_document({"freedom": None} | document)  # version 2 had no half-life

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        codes = attributes["_codes"]
        if codes is not None and codes.max() >= (sizes.get("groups", 1) or 0):
            raise Damaged('"codes" must be positions among the "levels"')
        if attributes["_is_duration"] and attributes["time"] is None:
            raise Damaged('a duration needs "time"')


def _require_same_order(given: Any, fitted: Any) -> None:
    if tables.have_same_labels(given, fitted):
        return
    if given.isin(fitted).all() and fitted.isin(given).all():
        raise ValueError(
            "X has the rows of the rolling fit in another order, to judge by its index; "
            "pass them in the order and with the index that they were fitted in"
        )


def _windows(
    codes: Indices | None, time: NDArray[Any] | None, rows: Any, duration: int | None
) -> _linregc.WindowOptions:
    """The options by which the core finds each row's window."""
    ticks = None if time is None else times.ticks(time)
    return {"groups": codes, "time": ticks, "window": rows, "duration": duration}


def rolling_least_squares(
    X: Any,
    y: Any = None,
    window: int | str | datetime.timedelta | np.timedelta64 | None = _input.REQUIRED,
    *,
    halflife: float | str | datetime.timedelta | np.timedelta64 | None = None,
    data: Any = None,
    groups: Any = None,
    time: Any = None,
    min_rows: int | None = None,
    missing: RaiseOrDrop = "raise",
    sample_weight: Any = None,
    weight_kind: WeightKind = "relative",
    alpha: float = 0.0,
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> RollingFits:
    """Fit `least_squares` to the window that ends at each row.

    An outlier leaves no trace once it is out of the window.

    Parameters
    ----------
    window : int, duration or None
        Its length in rows, dropped ones included. Or, given `time`, a timedelta or a number and
        ``y``, ``mo``, ``w``, ``d``, ``h``, ``min`` or ``s``: it then holds the rows in
        (t - window, t], so rows of equal time share a fit. Months and years follow the calendar.
        None makes every window start at its group's first row, and is the default with `halflife`.
    halflife : float or duration, optional
        Multiplies each row's weight by ``0.5 ** (age / halflife)``, with the age in rows or in
        time. A year is 365.2425 days, and a month a twelfth of that. A row leaves the window after
        400 half-lives. Standard errors take the noise to be the same at any age.
    groups : optional
        As for `grouped_least_squares`. A window never leaves its group.
    time : array or series of shape (n,), or the name of a column of X, optional
        Dates, times or numbers. Rows may then come in any order, and results are in that of X.
    min_rows : int, optional
        A window with fewer usable rows is NaN. By default that is the number of parameters, and a
        window of so many rows must also have reached its full length.
    weight_kind : {"relative", "frequency"}
        Frequencies count towards `min_rows`, but not towards a window's length.
    X, y, data, missing, sample_weight, alpha, fit_intercept, threads, progress
        As for `grouped_least_squares`.

    Examples
    --------
    >>> import linregc
    >>> fits = linregc.rolling_least_squares([0, 1, 2, 3], [0, 1, 4, 9], 2)
    >>> fits.coef[:, 0]
    array([nan,  1.,  3.,  5.])
    >>> fits.predict([0, 1, 2, 3], lag=1)
    array([nan, nan,  2.,  7.])
    """
    if window is _input.REQUIRED and halflife is not None:
        window = None
    _input.require_given(window=window)
    y = _input.second_argument(X, y, data)
    keyed = {"groups": groups, "time": time}
    training = _input.training_data(
        X, y, sample_weight, missing, alpha, fit_intercept, keys=keyed, rows="all"
    )
    features, targets, weights = training.tables
    lengths = {name: len(columns[0]) for name, columns in training.keys.items()}
    tables.require_same_rows(features.rows, **lengths)
    codes: Indices | None = None
    levels: list[Any] = []
    if groups is not None:
        codes, levels, nulls = keys.encode(training.keys["groups"], "groups")
        if nulls is not None:
            weights = ignoring(weights, nulls, "groups", missing)
    values = zone = None
    if time is not None:
        values, zone, nulls = times.read(training.keys["time"])
        frozen(values)
        if nulls is not None:
            weights = ignoring(weights, nulls, "time", missing)
            codes = np.where(nulls, -1, 0 if codes is None else codes)
    duration = after = None
    if times.is_duration(window):
        duration, after = times.calendar_window(window, values, zone)
    decays_in_time = times.is_duration(halflife)
    in_rows: Any = None if decays_in_time else halflife
    options: _linregc.RollingOptions = {
        **_windows(codes, values, None if duration else window, duration),
        "after": after,
        "halflife": in_rows,
        "time_halflife": times.halflife_in_ticks(halflife, values) if decays_in_time else None,
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "covariance": "classical",
        "weight_kind": weight_kind,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.rolling_least_squares, progress, features, targets, weights, options
    )
    freedom = result.pop("degrees_of_freedom", None)
    index = None
    if training.frame and training.frame.backend == "pandas":
        index = training.frame.native.index
    own = {
        "time": values,
        "time_zone": zone,
        "_levels": levels,
        "_codes": codes,
        "_is_duration": duration is not None or (decays_in_time and window is None),
        "_freedom": None if freedom is None else frozen(freedom),
        "_index": index,
    }
    return RollingFits(many_fits_attributes(result, training) | own)
