"""Many small regressions in one call: by group, and over rolling windows."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames, _input, _keys, _linregc, _progress, _warnings
from ._arrays import Floats, Table
from ._fit import Frozen


class ManyFits(Frozen):
    """Least-squares fits, one in each row of every array.

    Attributes
    ----------
    coef, stderr : ndarray of shape (fits, d), or (fits, k, d) for k targets
    intercept, intercept_stderr, r2 : ndarray of shape (fits,), or (fits, k)
    n_samples, rank : ndarray of shape (fits,)
        A fit with too few rows has rank 0, and is NaN in the arrays above.
    feature_names, target_names : tuple of str, or None
    """

    coef: Floats
    stderr: Floats
    intercept: Floats
    intercept_stderr: Floats
    r2: Floats
    n_samples: NDArray[np.int64]
    rank: NDArray[np.int64]
    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    _backend: str

    def __len__(self) -> int:
        return len(self.coef)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} fits, coef of shape {self.coef.shape})"

    def to_frame(self) -> Any:
        """Return a row for each fit, in the kind of frame that X was; pandas if it was an array.

        The columns are ``coef_<name>`` and ``stderr_<name>`` for each feature, and the other
        attributes by their own names. With several targets, each ends in its target's number.
        In Polars and Arrow, a null stands for NaN.
        """
        import narwhals.stable.v2 as nw

        names = self.feature_names or [f"x{j}" for j in range(self.coef.shape[-1])]
        columns: dict[str, NDArray[Any]] = {
            f"coef_{name}": self.coef[..., j] for j, name in enumerate(names)
        }
        columns["intercept"] = self.intercept
        columns |= {f"stderr_{name}": self.stderr[..., j] for j, name in enumerate(names)}
        columns |= {"intercept_stderr": self.intercept_stderr, "r2": self.r2}
        if self.coef.ndim == 3:
            columns = {
                f"{name}_{t}": values[:, t]
                for t in range(self.coef.shape[1])
                for name, values in columns.items()
            }
        columns = {
            name: _frames.nan_as_null(values, self._backend) for name, values in columns.items()
        }
        columns = self._labelled(columns | {"n_samples": self.n_samples, "rank": self.rank})
        backend: Any = self._backend
        return nw.from_dict(columns, backend=backend).to_native()

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        return columns


class GroupedFits(ManyFits):
    """The result of `grouped_least_squares`. `to_frame` gives the keys in their own types."""

    _levels: list[Any]
    _key_names: list[str | None]

    @cached_property
    def groups(self) -> NDArray[Any]:
        """Each fit's key, in the order of its type: a tuple if there are several columns."""
        keys = _keys.as_array(self._levels).view()
        keys.flags.writeable = False
        return keys

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        names = self._key_names
        if len(set(names) - {None} - set(columns)) < len(names):
            names = ["group"] if len(names) == 1 else [f"group_{i}" for i in range(len(names))]
        keys = zip(names, self._levels, strict=True)
        return {str(name): _keys.in_library(key, self._backend) for name, key in keys} | columns


class RollingFits(ManyFits):
    """The result of `rolling_least_squares`. Row i is the window that ends at row i."""

    _index: Any

    def to_frame(self) -> Any:
        """Return a row for each window, as `ManyFits.to_frame` does. It keeps a pandas index."""
        frame = super().to_frame()
        if self._index is not None:
            frame.index = self._index
        return frame


def _finish(result: dict[str, Any], X: Any, features: Table, targets: Table) -> dict[str, Any]:
    _warnings.emit(result, _warnings.RankWarning, depth=1)
    for values in result.values():
        values.flags.writeable = False
    frame = _frames.wrap(X, "X")
    return result | {
        "feature_names": features.names,
        "target_names": targets.names,
        "_backend": "pandas" if frame is None else str(frame.implementation),
    }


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
    groups : array or series of shape (n,), or a dataframe
        Keys of any sortable kind, in any order. Several columns make a tuple for each key.
    min_rows : int, optional
        A group with fewer usable rows is NaN. By default, the number of parameters.
    missing : {"raise", "drop"}
        What to do about a row that holds a NaN or a null.
    X, y, sample_weight, alpha, fit_intercept, threads, progress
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
    _input.require_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups)
    features, targets, weights = _input.training_data(X, y, sample_weight, missing == "drop")
    columns = _keys.columns_of(groups, "groups")
    integers = _keys.plain_integers(columns)
    codes, levels, nulls = (
        _keys.encode(columns, "groups") if integers is None else (integers, [], None)
    )
    if nulls is not None:
        if missing != "drop" or nulls.all():
            raise _keys.null_error("groups", nulls)
        if len(nulls) == len(features.values) and (
            weights is None or weights.values.size == len(nulls)
        ):
            # A row without a key joins the first group, with no weight.
            weights = Table(
                np.where(nulls, 0.0, 1.0 if weights is None else weights.values.ravel())
            )
        codes = np.maximum(codes, 0)
    options = {
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.grouped_least_squares, progress, features, targets, weights, codes, options
    )
    found = result.pop("groups")
    keys = {
        "_levels": levels if integers is None else [found.astype(integers.dtype)],
        "_key_names": [_frames.series_name(column) for column in columns],
    }
    return GroupedFits(_finish(result, X, features, targets) | keys)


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
    features, targets, weights = _input.training_data(X, y, sample_weight, missing == "drop")
    options = {
        "window": window,
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "min_rows": min_rows,
        "missing": missing,
        "threads": threads,
    }
    result = _progress.run(
        _linregc.rolling_least_squares, progress, features, targets, weights, options
    )
    return RollingFits(
        _finish(result, X, features, targets) | {"_index": X.index if hasattr(X, "iloc") else None}
    )
