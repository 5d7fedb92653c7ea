"""Group keys and fold labels as integer codes, found by the library that holds them.

A column is a NumPy array or a narwhals series. Typed values do not become Python objects, which
would merge distinct times and large integers.
"""

from __future__ import annotations

import datetime
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..containers import frames, tables
from ..containers.columns import unwrapped, with_one_dictionary
from ..containers.views import Mask
from . import padding

Codes = NDArray[np.int64]
_RANGE_PER_VALUE = 4  # up to this, a table of the range costs less than a sort


class Factor(NamedTuple):
    """Row i holds ``levels[codes[i]]``. A null has the code -1."""

    codes: Codes
    levels: Any  # those that occur, as a column of the same type, in that type's order
    nulls: Mask | None


class Keys(NamedTuple):
    """The same for several columns: `levels` has a column for each, with a row for each key."""

    codes: Codes
    levels: list[Any]
    nulls: Mask | None


def columns_of(data: Any, name: str) -> list[Any]:
    """The columns of a frame, series, pandas index or array-like of any type."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.MultiIndex):
        return [columns_of(data.get_level_values(j), name)[0] for j in range(data.nlevels)]
    if pandas and isinstance(data, pandas.Index):
        data = pandas.Series(data)
    frame = frames.wrap(data, name)
    if frame is not None:
        columns = [frame] if len(frame.shape) == 1 else _without_index(list(frame.iter_columns()))
        columns = [_cast_string_views(_unified(column, name), name) for column in columns]
    else:
        values = tables.array(_masked_as_nulls(data), name)
        if values.dtype.kind == "U" and isinstance(data, list | tuple):
            values = np.array(data, object)  # or a NaN among strings would become "nan"
        columns = [values] if values.ndim == 1 else list(values.T)
    if not columns:
        raise ValueError(f"{name} has no columns")
    return columns


def native_column(column: Any) -> Any:
    """A column of keys, as the readers of features take it."""
    if isinstance(column, np.ndarray):
        return column
    frame = frames.open_frame(column.to_native(), "a key")
    return column if frame is None else frame.column_at(0)


def plain_integers(columns: list[Any]) -> NDArray[Any] | None:
    """The keys, if they are one column of integers that the core can group as they are."""
    column = columns[0]
    if len(columns) > 1:
        return None
    if not isinstance(column, np.ndarray):
        is_extension = hasattr(getattr(column.to_native(), "dtype", None), "na_value")
        if is_extension or not column.dtype.is_integer():
            return None
        if not column.implementation.is_pandas() and column.null_count():  # NumPy's have none
            return None
        column = frames.to_numpy(column)
    return column if np.can_cast(column.dtype, np.int64) else None


def encode(columns: list[Any], name: str) -> Keys:
    """Number the combinations that occur, by the first column and then by each next one."""
    factors = [factorise_keys(column, name) for column in columns]
    if len(factors) == 1:
        return Keys(factors[0].codes, [factors[0].levels], factors[0].nulls)
    masks = [factor.nulls for factor in factors if factor.nulls is not None]
    nulls = np.logical_or.reduce(masks) if masks else None
    parts = [factor.codes if nulls is None else factor.codes[~nulls] for factor in factors]
    codes = parts[0]
    for part, factor in zip(parts[1:], factors[1:], strict=True):
        codes = _rank_integers(codes * len(factor.levels) + part)
    rows = _row_of_each(codes)
    levels = [factor.levels[part[rows]] for part, factor in zip(parts, factors, strict=True)]
    return Keys(_with_nulls(codes, nulls), levels, nulls)


def factorise_keys(column: Any, name: str) -> Factor:
    """As `factorise`, but text that differs only by padding is refused."""
    factor = factorise(column, name)
    padding.require_distinct(factor.levels, name)
    return factor


def factorise(column: Any, name: str) -> Factor:
    """Number the distinct values of one column. NaN and NaT count as nulls."""
    nulls = find_nulls(column)
    column = without(column, nulls)
    try:
        codes = _rank(column) if len(column) else np.empty(0, np.int64)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"{name} has values that cannot be sorted; use numbers, text or dates. {error}"
        ) from None
    return Factor(_with_nulls(codes, nulls), column[_row_of_each(codes)], nulls)


def find_nulls(column: Any) -> Mask | None:
    """Where the column has a null, NaN or NaT, if it has any."""
    if not isinstance(column, np.ndarray):
        if column.dtype.is_float() or _holds_objects(column):
            return find_nulls(column.to_numpy())
        nulls = column.is_null().to_numpy()
    elif column.dtype.kind == "O" or hasattr(column.dtype, "na_object"):
        nulls = np.fromiter(map(is_null, column), bool, len(column))
    elif column.dtype.kind in "fMm":
        nulls = column != column
    else:
        return None
    return nulls if nulls.any() else None


def without(column: Any, nulls: Mask | None) -> Any:
    if nulls is None:
        return column
    return column[~nulls] if isinstance(column, np.ndarray) else column[np.flatnonzero(~nulls)]


def null_error(name: str, nulls: Mask) -> ValueError:
    return ValueError(f"{name} has NaN or a null at row {nulls.argmax()}; {tables.DROP_OR_FILL}")


def _masked_as_nulls(data: Any) -> Any:
    if not (isinstance(data, np.ndarray) and np.ma.is_masked(data)):
        return data
    has_own_null = data.dtype.kind in "fMm"  # NaN or NaT
    null = np.array(None).astype(data.dtype if has_own_null else object)
    return np.where(np.ma.getmaskarray(data), null, np.ma.getdata(data))


def _without_index(columns: list[Any]) -> list[Any]:
    """A stored index that has a name stays, since it may well have been selected as a key."""
    keys = [each for each in columns if not frames.UNNAMED_INDEX.fullmatch(str(each.name))]
    return keys or columns


def _unified(series: Any, name: str) -> Any:
    """Arrow's categories, which pandas may hold too, with one dictionary for all their chunks."""
    native = series.to_native()
    library, column = unwrapped(native.array if series.implementation.is_pandas() else native)
    if library != "pyarrow" or not hasattr(column.type, "index_type"):
        return series
    return frames.wrap(with_one_dictionary(column), name).alias(frames.series_name(series) or "")


def _cast_string_views(series: Any, name: str) -> Any:
    """Arrow can neither sort nor select string views, which is how Polars exports its text."""
    native = series.to_native()
    if not series.implementation.is_pyarrow() or "string_view" not in str(native.type):
        return series
    import pyarrow as pa

    text = pa.large_string()
    if pa.types.is_dictionary(native.type):
        text = pa.dictionary(native.type.index_type, text, native.type.ordered)
    return frames.wrap(native.cast(text), name).alias(series.name)


def _rank(column: Any) -> Codes:
    """Each value's position among the distinct values. There is at least one, and no null."""
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "O":
            return _rank_objects(column)
        if np.can_cast(column.dtype, np.int64) or column.dtype.kind in "Mm":
            return _rank_integers(column.astype(np.int64))  # a copy, which no thread changes
        return np.unique(column, return_inverse=True)[1]
    if _holds_objects(column):
        return _rank_objects(column.to_numpy())
    if column.dtype.is_float():  # Arrow would tell -0.0 from 0.0
        import narwhals.stable.v2 as nw

        column = column.cast(nw.Float64) + 0.0
    integers = plain_integers([column])
    if integers is not None and _have_small_range(integers):
        return _rank(integers)
    native = column.to_native()
    if column.implementation.is_polars():
        return _rank_polars(native)
    if column.implementation.is_pyarrow():
        return _rank_arrow(native.combine_chunks())
    return np.asarray(native.factorize(sort=True)[0], np.int64)


def _rank_polars(series: Any) -> Codes:
    import polars as pl

    if series.dtype.is_nested():
        return _rank_integers(series.rank("dense").to_numpy().astype(np.int64))
    if series.dtype == pl.String:  # hashed once, into categories that no other column shares
        own = [pl.Categories.random()] if hasattr(pl, "Categories") else []
        return _in_order_of(series, series.cast(pl.Categorical(*own)))
    if series.dtype in (pl.Categorical, pl.Enum):
        return _in_order_of(series, series)
    levels = series.unique().sort().to_physical()
    positions = pl.int_range(len(levels), eager=True)
    return np.asarray(series.to_physical().replace_strict(levels, positions).to_numpy(), np.int64)


def _in_order_of(series: Any, categorical: Any) -> Codes:
    """Rank a Polars series, given its values as categories in any order."""
    codes = _rank_integers(categorical.to_physical().to_numpy().astype(np.int64))
    order = series.gather(_row_of_each(codes)).arg_sort().to_numpy()
    rank_of_code = _row_of_each(order.astype(np.int64))  # the inverse of that permutation
    return rank_of_code[codes]


def _rank_arrow(array: Any) -> Codes:
    import pyarrow.compute as pc

    encoded = getattr(array, "storage", array).dictionary_encode()
    indices = encoded.indices.to_numpy()
    if not encoded.type.ordered:  # its dictionary is then in no order that means anything
        indices = pc.rank(encoded.dictionary, tiebreaker="dense").to_numpy()[indices]
    return _rank_integers(indices.astype(np.int64))


def _have_small_range(values: NDArray[Any]) -> bool:
    """Whether a table of their range would cost less than a sort."""
    return len(values) > 0 and int(values.max()) - int(values.min()) <= _RANGE_PER_VALUE * len(
        values
    )


def _rank_integers(values: Codes) -> Codes:
    if not _have_small_range(values):
        return np.unique(values, return_inverse=True)[1]
    low = values.min()
    offsets = values - low if low else values
    occurs = np.zeros(offsets.max() + 1, bool)
    occurs[offsets] = True
    return offsets if occurs.all() else (np.cumsum(occurs, dtype=np.int64) - 1)[offsets]


def _rank_objects(column: NDArray[Any]) -> Codes:
    values = column.tolist()
    if any(issubclass(kind, datetime.datetime | tuple) for kind in set(map(type, values))):
        values = list(map(_comparable, values))
    position = {value: i for i, value in enumerate(sorted(set(values)))}
    return np.fromiter(map(position.__getitem__, values), np.int64, len(values))


def _comparable(value: Any) -> Any:
    """Python compares times of one zone by their clock, which repeats an hour each autumn."""
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    is_zoned = isinstance(value, datetime.datetime) and value.tzinfo is not None
    return value.astimezone(datetime.timezone.utc) if is_zoned else value


def _holds_objects(series: Any) -> bool:
    """Whether its values are Python objects already, other than text, which pandas hashes fast."""
    native = series.to_native()
    if str(getattr(native, "dtype", "")).lower() != "object":
        return False
    is_pandas = series.implementation.is_pandas()
    return not is_pandas or sys.modules["pandas"].api.types.infer_dtype(native) != "string"


def is_null(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(is_null, value))
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True


def _row_of_each(codes: Codes) -> Codes:
    """For each code, a row that has it."""
    rows = np.empty(codes.max(initial=-1) + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return rows


def _with_nulls(codes: Codes, nulls: Mask | None) -> Codes:
    if nulls is None:
        return codes
    spread = np.full(len(nulls), -1, np.int64)
    spread[~nulls] = codes
    return spread
