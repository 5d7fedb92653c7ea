"""Reads pandas, Polars and Arrow data through narwhals, which is imported only when one arrives."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import READ_IN_PLACE, REFUSED, Table, as_floats, epsilon_of
from .rounding import Check


def wrap(data: Any, name: str) -> Any:
    """The narwhals DataFrame or Series for `data`, or None if it is neither."""
    if isinstance(data, np.ndarray | list | tuple | range):
        return None
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    if hasattr(data, "__arrow_c_array__") and hasattr(data, "column_names"):
        return nw.from_arrow(data, backend="pyarrow")  # a record batch
    if hasattr(data, "__dask_graph__") and data.__dask_graph__() is not None:
        raise TypeError(f"{name} is a Dask collection; use linregc.dask, or compute it first")
    arrow, pandas = sys.modules.get("pyarrow"), sys.modules.get("pandas")
    if arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    if pandas and isinstance(data, pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    try:
        frame = nw.from_native(data, allow_series=True, pass_through=True)
    except DuplicateError as error:
        raise ValueError(f"{name} has columns of the same name; rename them. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def is_series(frame: Any) -> bool:
    return len(frame.shape) == 1


def series_name(series: Any) -> str | None:
    name = getattr(series, "name", None)
    return None if name is None or name == "" else str(name)


def names_of(frame: Any) -> tuple[str, ...] | None:
    if not is_series(frame):
        return tuple(map(str, frame.columns))
    label = series_name(frame)
    return None if label is None else (label,)


def without_repeats(data: Any, wanted: tuple[str, ...]) -> Any:
    """A pandas or Arrow table less its other columns, if names repeat: narwhals refuses that."""
    is_pandas = hasattr(data, "iloc") and data.ndim == 2
    names = data.columns if is_pandas else getattr(data, "column_names", ())
    if len(set(names)) == len(names):
        return data
    kept = [j for j, label in enumerate(names) if str(label) in wanted]
    return data.iloc[:, kept] if is_pandas else data.select(kept)


def is_row(data: Any, names: tuple[str, ...]) -> bool:
    """Whether `data` is one row of a pandas frame with these columns: a series that they index."""
    if not hasattr(data, "iloc") or data.ndim != 1 or (str(data.name),) == names:
        return False
    if len(data) == len(names) > 1:
        return set(map(str, data.index)) == set(names)
    return data.index.dtype.kind == "O" and all(name in data.index for name in names)


def table(frame: Any, name: str, check: Check, wanted: tuple[str, ...] | None = None) -> Table:
    """Convert column by column, so that none takes on another's type. It makes at most one copy."""
    if is_series(frame):
        values, epsilon = _column(frame, name, check)
        label = series_name(frame)
        if wanted is not None and label is not None and wanted != (label,):
            fitted = ", ".join(f'"{each}"' for each in wanted)
            raise ValueError(
                f'{name} is the column "{label}", but the model was fitted on {fitted}'
            )
        return Table(values, names_of(frame), np.array([epsilon]))

    keys = {str(key): key for key in frame.columns}
    names = tuple(keys) if wanted is None else wanted
    if len(keys) < len(frame.columns) and sum(str(key) in names for key in frame.columns) > len(
        keys.keys() & names
    ):
        raise ValueError(f"{name} has two columns whose names read the same; rename one")
    missing = [f'"{label}"' for label in names if label not in keys]
    if missing:
        raise ValueError(f"{name} lacks columns that the model was fitted on: {', '.join(missing)}")
    if frame.implementation.is_pandas() and names == names_of(frame):
        dtypes = set(frame.to_native().dtypes)
        if any(dtypes == {dtype} for dtype in READ_IN_PLACE):
            return Table(as_floats(frame.to_native().to_numpy(), name), names)  # often a view

    values = np.empty((len(frame), len(names)), order="F")
    epsilons = np.empty(len(names))
    for j, label in enumerate(names):
        values[:, j], epsilons[j] = _column(
            frame.get_column(keys[label]), f'{name} column "{label}"', check
        )
    return Table(values, names, epsilons)


def has_128_bits(data: Any) -> bool:
    """Whether it is a Polars series of integers that NumPy has no type for."""
    return hasattr(data, "to_list") and str(getattr(data, "dtype", "")) in ("Int128", "UInt128")


def to_numpy(series: Any) -> NDArray[Any]:
    """The exact values of a series without nulls."""
    if has_128_bits(series.to_native()):
        return np.array(series.to_list(), object)
    values: NDArray[Any] = series.to_numpy()
    return values


def nan_as_null(values: NDArray[Any], backend: str) -> Any:
    """A column for a frame of that backend. Only pandas takes NaN for a missing value."""
    if backend == "polars":
        import polars as pl

        return pl.Series(values, nan_to_null=True)
    if backend == "pyarrow":
        import pyarrow as pa

        return pa.array(values, from_pandas=True)
    return values


def _column(series: Any, name: str, check: Check) -> tuple[NDArray[Any], float]:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        raise TypeError(f"{name} holds categories; one-hot encode it")
    if dtype.is_temporal():
        raise TypeError(f"{name} holds {REFUSED['m' if dtype == nw.Duration else 'M']}")
    if dtype.is_nested():
        raise TypeError(f"{name} holds nested values; give each number a column of its own")
    # Nulls would change the type of the other values, unless those are floats.
    nulls = series.is_null().to_numpy() if not dtype.is_float() and series.null_count() else None
    present = series if nulls is None else series.drop_nulls()
    # narwhals also calls objects text when there are none, or the first are null.
    if dtype == nw.String and len(present) and isinstance(present.head(1).to_list()[0], str):
        raise TypeError(f"{name} holds {REFUSED['U']}")
    stored = to_numpy(present)
    values = as_floats(stored, name, check)
    if nulls is not None:
        values, known = np.full(len(nulls), np.nan), values
        values[~nulls] = known
    return values, epsilon_of(stored.dtype)
