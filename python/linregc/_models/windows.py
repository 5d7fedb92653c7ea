"""A least-squares fit for each rolling window."""

from __future__ import annotations

from typing import Any

from .. import _input, _linregc, _progress
from .many_fits import ManyFits, many_fits_attributes


class RollingFits(ManyFits):
    """The result of `rolling_least_squares`. Row i is the window that ends at row i."""

    _index: Any

    def to_frame(self) -> Any:
        """Return a row for each window, as `ManyFits.to_frame` does. It keeps a pandas index."""
        frame = super().to_frame()
        if self._index is not None:
            frame.index = self._index
        return frame


def rolling_least_squares(
    X: Any,
    y: Any,
    window: int | None,
    *,
    min_rows: int | None = None,
    missing: str = "raise",
    sample_weight: Any = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> RollingFits:
    """Fit `least_squares` to the window that ends at each row.

    An outlier leaves no trace once it is out of the window.

    Parameters
    ----------
    window : int or None
        Its length in rows, dropped ones included. None makes every window start at row 0.
    min_rows : int, optional
        A window with fewer usable rows is NaN. By default that is the number of parameters, and a
        window must also have reached its full length.
    X, y, missing, sample_weight, alpha, fit_intercept, threads, progress
        As for `grouped_least_squares`.

    Examples
    --------
    >>> import linregc
    >>> linregc.rolling_least_squares([0, 1, 2, 3], [0, 1, 4, 9], 2).coef[:, 0]
    array([nan,  1.,  3.,  5.])
    """
    data = _input.training_data(X, y, sample_weight, missing, alpha, fit_intercept, keeps_rows=True)
    features, targets, weights = data[:3]
    options = {
        "window": window,
        "alpha": alpha,
        "fit_intercept": data.fit_intercept,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.rolling_least_squares, progress, features, targets, weights, options
    )
    index = data.frame.native.index if data.frame and data.frame.backend == "pandas" else None
    return RollingFits(many_fits_attributes(result, data) | {"_index": index})
