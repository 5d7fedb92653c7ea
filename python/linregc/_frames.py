"""Reads pandas, Polars and Arrow data through narwhals, which is imported only when one arrives."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import READ_IN_PLACE, REFUSED, Table, as_floats, epsilon_of


def wrap(data: Any, name: str) -> Any:
    """The narwhals DataFrame or Series for `data`, or None if it is neither."""
    if isinstance(data, np.ndarray | list | tuple | range):
        return None
    import narwhals as nw

    if hasattr(data, "__arrow_c_array__") and hasattr(data, "column_names"):
        return nw.from_arrow(data, backend="pyarrow")  # a record batch
    if hasattr(data, "__dask_graph__"):
        raise TypeError(f"{name} is a Dask collection; use linregc.dask, or compute it first")
    arrow, pandas = sys.modules.get("pyarrow"), sys.modules.get("pandas")
    if arrow and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    if pandas and isinstance(data, pandas.api.extensions.ExtensionArray):
        data = pandas.Series(data)
    try:
        frame = nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"{name} has columns of the same name; rename them. {error}") from None
    if isinstance(frame, nw.LazyFrame):
        raise TypeError(f"{name} is a lazy frame; collect it first")
    return frame if isinstance(frame, nw.DataFrame | nw.Series) else None


def is_series(frame: Any) -> bool:
    return len(frame.shape) == 1


def series_name(series: Any) -> str | None:
    return None if series.name is None or series.name == "" else str(series.name)


def names_of(data: Any) -> tuple[str, ...]:
    """The names of a frame's columns, or of a series. Anything else has none."""
    frame = wrap(data, "groups")
    if frame is not None and not is_series(frame):
        return tuple(map(str, frame.columns))
    name = getattr(data, "name", None)
    return (name,) if isinstance(name, str) and name else ()


def table(frame: Any, name: str, wanted: tuple[str, ...] | None = None) -> Table:
    """Convert column by column, so that none takes on another's type. It makes at most one copy."""
    if is_series(frame):
        values, epsilon = _column(frame, name)
        label = series_name(frame) if name == "X" else None
        if wanted is not None and label is not None and wanted != (label,):
            fitted = ", ".join(f'"{each}"' for each in wanted)
            raise ValueError(
                f'{name} is the column "{label}", but the model was fitted on {fitted}'
            )
        return Table(values, None if label is None else (label,), np.array([epsilon]))

    keys = {str(key): key for key in frame.columns}
    if len(keys) < len(frame.columns):
        raise ValueError(f"{name} has two columns whose names read the same; rename one")
    names = tuple(keys) if wanted is None else wanted
    missing = [f'"{label}"' for label in names if label not in keys]
    if missing:
        raise ValueError(f"{name} lacks columns that the model was fitted on: {', '.join(missing)}")
    if frame.implementation.is_pandas() and names == tuple(keys):
        dtypes = set(frame.to_native().dtypes)
        if any(dtypes == {dtype} for dtype in READ_IN_PLACE):
            return Table(as_floats(frame.to_native().to_numpy(), name), names)  # often a view

    values = np.empty((len(frame), len(names)), order="F")
    epsilons = np.empty(len(names))
    for j, label in enumerate(names):
        values[:, j], epsilons[j] = _column(
            frame.get_column(keys[label]), f'{name} column "{label}"'
        )
    return Table(values, names, epsilons)


def present_values(series: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """A series' values without its nulls, which would change their type, and where those were."""
    import narwhals as nw

    nulls = series.is_null().to_numpy() if series.null_count() else None
    present = series if nulls is None else series.drop_nulls()
    if series.dtype == nw.Int128:
        return np.array(present.to_list(), object), nulls
    return present.to_numpy(), nulls


def with_time_zone(times: NDArray[Any], source: Any) -> NDArray[Any]:
    """Give times back the zone that they had in `source`. NumPy holds them in UTC, with none."""
    frame = wrap(source, "groups") if times.dtype.kind == "M" else None
    if frame is None:
        return times
    import narwhals as nw

    dtype = frame.dtype if is_series(frame) else frame.schema.dtypes()[0]
    if getattr(dtype, "time_zone", None) is None:
        return times
    utc = nw.new_series("", times, backend=frame.implementation).dt.replace_time_zone("UTC")
    return np.array(utc.dt.convert_time_zone(dtype.time_zone).to_list(), object)


def _column(series: Any, name: str) -> tuple[NDArray[Any], float]:
    import narwhals as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        raise TypeError(f"{name} holds categories; one-hot encode it")
    if dtype == nw.String or dtype.is_temporal():
        kind = "U" if dtype == nw.String else "m" if dtype == nw.Duration else "M"
        raise TypeError(f"{name} holds {REFUSED[kind]}")
    if dtype.is_nested():
        raise TypeError(f"{name} holds nested values; give each number a column of its own")
    stored, nulls = (series.to_numpy(), None) if dtype.is_float() else present_values(series)
    values = as_floats(stored, name)
    if nulls is not None:
        values, present = np.full(len(nulls), np.nan), values
        values[~nulls] = present
    return values, epsilon_of(stored.dtype)
