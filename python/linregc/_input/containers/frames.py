"""Finds the columns of pandas, Polars and Arrow data. Reading features needs no narwhals."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._extras import needs
from . import lazy

# The columns in which pandas and Dask store an index that has no name.
UNNAMED_INDEX = re.compile(r"__(index_level_\d+|null_dask_index)__")


class Frame(NamedTuple):
    """A dataframe or a series, whichever library holds it."""

    native: Any
    backend: str
    rows: int
    names: tuple[str, ...]  # they may repeat; that of a series without one is ""
    column_at: Callable[[int], Any]  # an array of NumPy, pandas or Arrow, or a Polars series
    is_series: bool = False

    @property
    def data_names(self) -> tuple[str, ...]:
        """The names, less those of an index that pandas stored as columns, unless that is all."""
        if self.is_series or self.backend not in ("polars", "pyarrow"):
            return self.names
        index = list(filter(UNNAMED_INDEX.fullmatch, self.names))
        if self.backend == "pyarrow":
            index += (self.native.schema.pandas_metadata or {}).get("index_columns", [])
        return tuple(name for name in self.names if name not in index) or self.names

    def columns(self, wanted: Sequence[str], name: str, purpose: str = "") -> dict[str, Any]:
        """The columns of these names, in this order. `name` is the frame's, for errors."""
        position = {label: j for j, label in enumerate(self.names)}
        if len(position) < len(self.names):
            duplicates = {label for j, label in enumerate(self.names) if position[label] != j}
            if repeated := duplicates.intersection(wanted):
                raise ValueError(
                    f"{name} has columns of the same name, {quoted(sorted(repeated))}; rename them"
                )
        if absent := [label for label in wanted if label not in position]:
            raise ValueError(f"{name} lacks columns{purpose}: {quoted(absent)}")
        return {label: self.column_at(position[label]) for label in wanted}

    def select(self, wanted: str | list[str], name: str, purpose: str) -> Any:
        """One column as a series, or several as a frame."""
        labels = [wanted] if isinstance(wanted, str) else wanted
        found = self.columns(labels, name, purpose)
        if self.native is None:
            return of_columns(found, self.rows)._replace(is_series=isinstance(wanted, str))
        if self.backend != "pandas":
            selected = self.native.select(labels)
            if self.backend == "pyarrow":  # a column that is asked for no longer counts as an index
                selected = selected.replace_schema_metadata()
            if not isinstance(wanted, str):
                return selected
            # An Arrow array has no name, so narwhals carries it.
            return (selected if self.backend == "polars" else wrap(selected, name))[wanted]
        keys = [self.native.columns[self.names.index(label)] for label in labels]
        return self.native[keys[0] if isinstance(wanted, str) else keys]

    def matrix(self) -> NDArray[Any] | None:
        """The whole of it as one array, if pandas stores it so."""
        if self.backend != "pandas" or self.native._mgr.nblocks != 1:
            return None
        first = self.column_at(0)
        if type(first) is not np.ndarray or first.dtype.kind not in "fiub":
            return None
        values: NDArray[Any] = first if self.is_series else self.native.values
        return values


def quoted(names: Sequence[object], limit: int = 20) -> str:
    shown = [f'"{name}"' for name in names[:limit]]
    if len(names) > limit:
        shown.append("...")
    return ", ".join(shown)


def open_frame(data: Any, name: str) -> Frame | None:
    """`data` as a Frame, or None if it is no dataframe or series."""
    if isinstance(data, Frame):
        return data
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas and isinstance(data, pandas.DataFrame):
        names = tuple(map(str, data.columns.tolist()))
        # The public ways to a column each build a series, which costs more than a small fit.
        return Frame(data, "pandas", len(data), names, data._get_column_array)
    if pandas and isinstance(data, pandas.Series):
        return _series(data, "pandas", data._values)  # the public `values` drops a time zone
    if pandas and isinstance(data, pandas.api.extensions.ExtensionArray):
        return open_frame(pandas.Series(data), name)
    if polars and isinstance(data, polars.DataFrame):
        return Frame(data, "polars", len(data), tuple(data.columns), data.to_series)
    if polars and isinstance(data, polars.Series):
        return _series(data, "polars", data)
    if arrow and isinstance(data, arrow.Table | arrow.RecordBatch):
        return Frame(data, "pyarrow", len(data), tuple(data.schema.names), data.column)
    if arrow and isinstance(data, arrow.Array | arrow.ChunkedArray):
        return _series(data, "pyarrow", data)
    other = wrap(data, name)
    if other is data and other is not None:  # a narwhals object, whose series may have its own name
        frame = open_frame(other.to_native(), name)
        if frame is not None and frame.is_series:
            return frame._replace(names=(other.name,))
        return frame
    return None if other is None else open_frame(other.to_pandas(), name)


def of_columns(columns: Mapping[str, Any], rows: int) -> Frame:
    """Columns of any libraries, side by side."""
    return Frame(None, "columns", rows, tuple(columns), list(columns.values()).__getitem__)


def of_dict(data: Mapping[Any, Any], wanted: Container[str], name: str) -> Frame:
    """Each value is a column, or one value for all the rows. Only the wanted ones must be."""
    found, constants = {}, {}
    for key, value in data.items():
        label = str(key)
        if label not in wanted:
            continue
        if np.ndim(value) == 0:
            constants[label] = _as_array([value])
        elif np.ndim(value) > 1:
            raise ValueError(f'{name}["{label}"] must be one value or one column')
        elif (series := open_frame(value, name)) is not None:
            found[label] = series.column_at(0)
        else:
            found[label] = value if isinstance(value, np.ndarray) else _as_array(list(value))
    lengths = {label: len(column) for label, column in found.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns of {name} differ in length: {lengths}")
    rows = next(iter(lengths.values()), 1)
    return of_columns(found | {label: it.repeat(rows) for label, it in constants.items()}, rows)


def _as_array(values: list[Any]) -> NDArray[Any]:
    """NumPy would turn a NaN among text into the text "nan"."""
    array = np.array(values)
    is_mixed = array.dtype.kind == "U" and not all(isinstance(value, str) for value in values)
    return np.array(values, object) if is_mixed else array


def _series(data: Any, backend: str, values: Any) -> Frame:
    names = (series_name(data) or "",)
    return Frame(data, backend, len(values), names, lambda _: values, is_series=True)


def wrap(data: Any, name: str) -> Any:
    """The narwhals DataFrame or Series for `data`, or None if it is neither."""
    if isinstance(data, np.ndarray | list | tuple | range) or hasattr(data, "nnz"):
        return None
    lazy.require_in_memory(data, name)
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


def series_name(series: Any) -> str | None:
    name = getattr(series, "name", None)
    return None if name is None or name == "" else str(name)


def is_row(data: Any, names: tuple[str, ...]) -> bool:
    """Whether `data` is one row of a pandas frame with these columns: a series that they index."""
    if getattr(data, "ndim", 0) != 1 or not hasattr(data, "iloc"):
        return False
    if (str(data.name),) == names:  # it is the only column
        return False
    if len(data) == len(names) > 1:
        return set(map(str, data.index)) == set(names)
    return data.index.dtype.kind == "O" and all(name in data.index for name in names)


def has_128_bits(data: Any) -> bool:
    """Whether it is a Polars series of integers that NumPy has no type for."""
    return hasattr(data, "to_list") and str(getattr(data, "dtype", "")) in ("Int128", "UInt128")


def to_numpy(series: Any) -> NDArray[Any]:
    """The exact values of a series without nulls."""
    if has_128_bits(series.to_native()):
        return np.array(series.to_list(), object)
    values: NDArray[Any] = series.to_numpy()
    return values


def new_frame(columns: dict[str, Any], backend: Any) -> Any:
    """A frame of that library. In Polars and Arrow, a null stands for an array's NaN."""
    import narwhals.stable.v2 as nw

    if backend == "pandas":  # which a fit of arrays gives, and so may be missing
        with needs("pandas", "all"):
            import pandas  # noqa: F401
    columns = {
        name: _nan_as_null(values, backend)
        if isinstance(values, np.ndarray) and values.dtype.kind == "f"
        else values
        for name, values in columns.items()
    }
    return nw.from_dict(columns, backend=backend).to_native()


def _nan_as_null(values: NDArray[Any], backend: str) -> Any:
    """A column for a frame of that backend. Only pandas takes NaN for a missing value."""
    if backend == "polars":
        import polars as pl

        return pl.Series(values, nan_to_null=True)
    if backend == "pyarrow":
        import pyarrow as pa

        return pa.array(values, from_pandas=True)
    return values
