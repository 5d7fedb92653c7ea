"""Reads one column of NumPy, pandas, Polars or Arrow: as numbers, or as codes and levels."""

from __future__ import annotations

import math
import sys
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import _linregc
from . import arrays, frames
from .arrays import REFUSED
from .views import Column

Level = str | int | float | bool | tuple[Any, ...]  # a tuple is a combination of levels
Kind = Literal["numbers", "text", "categories"]
_NESTED = "nested values; give each number a column of its own"


class Categories(NamedTuple):
    """Row i holds ``levels[codes[i]]``. A level of None is a null, as a negative code is."""

    codes: Column
    levels: list[Level | None]
    is_ordered: bool = False  # the levels are in their type's own order, and need no sorting


def kind_of(column: Any) -> Kind:
    """Whatever is no factor counts as numbers, and `numbers` refuses it if it is not."""
    if type(column) is np.ndarray and column.dtype.kind not in "OUT":
        return "numbers"
    library, column = unwrapped(column)
    if library == "polars":
        pl, dtype = sys.modules["polars"], type(column.dtype)
        if dtype is pl.Categorical or dtype is pl.Enum:
            return "categories"
        is_text = dtype is pl.String
    elif library == "pyarrow":
        if hasattr(column.type, "index_type"):
            return "categories"
        is_text = str(column.type) in ("string", "large_string", "string_view")
    elif hasattr(column, "categories"):
        return "categories"
    else:
        import pandas as pd

        is_text = pd.api.types.infer_dtype(column, skipna=True) == "string"
    return "text" if is_text else "numbers"


def numbers(column: Any, name: str, may_round: bool = False) -> Column:
    """The column in place, if its type allows. `may_round` is as for `arrays.column`."""
    if type(column) is np.ndarray and column.dtype.kind != "O":
        return arrays.column(column, name)
    kind = kind_of(column)
    library, column = unwrapped(column)
    if kind != "numbers":
        if all(level is None for level in categories(column).levels):
            return Column(np.full(len(column), np.nan))  # nulls alone may be of any type
        raise TypeError(f"{name} holds {kind}, where numbers are needed; convert it to numbers")
    read = {"polars": _polars_numbers, "pyarrow": _arrow_numbers, "pandas": _pandas_numbers}
    return read[library](column, name, may_round)


def categories(column: Any) -> Categories:
    """The column as a factor, whatever its type. A categorical one's codes stay in place."""
    library, column = unwrapped(column)
    read = {"polars": _polars_codes, "pyarrow": _arrow_codes, "pandas": _pandas_codes}
    codes, levels, is_ordered = read[library](column)
    plain_levels = [level if type(level) is str else _level(level) for level in levels]
    return Categories(codes, plain_levels, is_ordered)


def _level(value: Any) -> Level | None:
    """A value as JSON can hold it: in its own type, or else as its text."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    is_plain = type(value) in (int, bool) or (type(value) is float and math.isfinite(value))
    return value if is_plain else str(value)


def unwrapped(column: Any) -> tuple[str, Any]:
    """The library that holds a column's memory, and the column in that library's terms."""
    if hasattr(column, "to_physical"):
        return "polars", column
    if hasattr(column, "_pa_array"):  # a pandas column that Arrow holds
        column = column.__arrow_array__()
    arrow = sys.modules.get("pyarrow")
    if arrow and isinstance(column, arrow.Array | arrow.ChunkedArray):
        is_one_chunk = isinstance(column, arrow.Array)
        return "pyarrow", arrow.chunked_array([column]) if is_one_chunk else column
    return "pandas", column


def _in_place(column: Any) -> Column:
    return Column(_linregc.ArrowColumn(column.__arrow_c_stream__()))


def _from_objects(values: list[Any], name: str, may_round: bool) -> Column:
    return arrays.column(np.fromiter(values, object, len(values)), name, may_round)


def _pandas_numbers(column: Any, name: str, may_round: bool) -> Column:
    if column.dtype.kind in "Mm":
        raise TypeError(f"{name} holds {REFUSED[column.dtype.kind]}")
    if hasattr(column, "_mask"):  # a nullable type, which has no public way to its two arrays
        return arrays.column(column._data, name)._replace(
            missing=np.ascontiguousarray(column._mask)
        )
    values = np.asarray(column)
    if values.dtype.kind == "O":
        values = np.where(sys.modules["pandas"].isna(values), np.array(None), values)
    return arrays.column(values, name, may_round)


def _polars_numbers(column: Any, name: str, may_round: bool) -> Column:
    pl, dtype = sys.modules["polars"], column.dtype
    if isinstance(dtype, (pl.Float64, pl.Float32, pl.Boolean)):
        return _in_place(column)
    if dtype.is_temporal():
        raise TypeError(f"{name} holds {REFUSED['m' if dtype == pl.Duration else 'M']}")
    if dtype.is_nested():
        raise TypeError(f"{name} holds {_NESTED}")
    if dtype.is_float():
        return arrays.column(column.to_numpy(), name)
    if dtype.is_integer() and not frames.has_128_bits(column):
        return _in_place(column)
    if dtype.is_decimal() and (found := _decimals(column.cast(pl.String).cast(pl.Float64))):
        return found
    return _from_objects(column.to_list(), name, may_round)


def _arrow_numbers(column: Any, name: str, may_round: bool) -> Column:
    types, dtype = sys.modules["pyarrow"].types, column.type
    if types.is_temporal(dtype):
        raise TypeError(f"{name} holds {REFUSED['m' if types.is_duration(dtype) else 'M']}")
    if types.is_nested(dtype):
        raise TypeError(f"{name} holds {_NESTED}")
    if types.is_float16(dtype):
        return arrays.column(column.to_numpy(), name)
    if types.is_floating(dtype) or types.is_integer(dtype) or types.is_boolean(dtype):
        return _in_place(column)
    if types.is_decimal(dtype) and (found := _decimals(column.cast("string").cast("float64"))):
        return found
    return _from_objects(column.to_pylist(), name, may_round)


def _decimals(parsed: Any) -> Column | None:
    """Decimals that were parsed from their text, which gives the nearest floats, as a cast may not.

    None if some may be integers that a float cannot hold.
    """
    floats = parsed.to_numpy()
    return None if (np.abs(floats) >= arrays.EXACT_IN_FLOAT64).any() else Column(floats)


def _pandas_codes(column: Any) -> tuple[Column, list[Any], bool]:
    if type(column) is np.ndarray and column.dtype.kind in "biufU" and "pandas" not in sys.modules:
        levels, codes = np.unique(column, return_inverse=True)
        return Column(codes), levels.tolist(), False
    import pandas as pd

    if isinstance(column, pd.Categorical):
        return Column(column.codes), column.categories.tolist(), True
    codes, levels = pd.factorize(column)
    return Column(codes), pd.Index(levels).tolist(), False


def _polars_codes(column: Any) -> tuple[Column, list[Any], bool]:
    pl = sys.modules["polars"]
    column = column.alias("")  # its methods would take a name such as "^a.*$" for a pattern
    if column.dtype == pl.Enum:
        return _in_place(column.to_physical()), column.dtype.categories.to_list(), True
    found = column.unique().drop_nulls()
    if column.dtype == pl.Categorical:  # its codes may be shared with other columns
        level_of = dict(zip(found.to_physical().to_list(), found.to_list(), strict=True))
        levels = list(map(level_of.get, range(max(level_of, default=-1) + 1)))
        return _in_place(column.to_physical()), levels, False
    if not len(found):
        return Column(np.full(len(column), -1, np.int8)), [], False
    if column.dtype == pl.String:
        codes = column.cast(pl.Enum(found)).to_physical()
    else:
        codes = column.replace_strict(found, pl.int_range(len(found), eager=True), default=None)
    return _in_place(codes), found.to_list(), False


def _arrow_codes(column: Any) -> tuple[Column, list[Any], bool]:
    is_encoded = hasattr(column.type, "index_type")
    encoded = with_one_dictionary(column) if is_encoded else column.dictionary_encode()
    levels = encoded.chunk(0).dictionary.to_pylist() if encoded.num_chunks else []
    return _in_place(encoded), levels, encoded.type.ordered


def with_one_dictionary(column: Any) -> Any:
    """An Arrow column of categories, with the same dictionary in every chunk."""
    pa, dtype = sys.modules["pyarrow"], column.type
    dictionaries = [chunk.dictionary for chunk in column.chunks]
    if all(each.equals(dictionaries[0]) for each in dictionaries[1:]):
        return column
    # Together they may have more levels than their type of index can count.
    # Arrow cannot unify string views.
    values = pa.large_string() if str(dtype.value_type) == "string_view" else dtype.value_type
    return column.cast(pa.dictionary(pa.int32(), values, dtype.ordered)).unify_dictionaries()
