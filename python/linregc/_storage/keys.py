"""Keys, times and row labels as fields of a saved file. Only the types listed here are made."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._input.grouping import key_values, keys
from .fields import Damaged, Field, Numbers, Sizes, frozen, require

TIME_TYPES = r"u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[\w+\]"
_TYPES = f"object|str|bool|{TIME_TYPES}"


class Column(Field):
    """A type, and a value of it for each position along an axis."""

    def __init__(self, axis: str, types: str = _TYPES) -> None:
        self.axis, self.types = axis, types

    def write(self, value: Any) -> Any:
        array = key_values.as_array([value])
        name = "str" if array.dtype.kind == "U" else array.dtype.name
        if name == "object" or not re.fullmatch(_TYPES, name):
            return {"type": "object", "values": [_written(each) for each in array]}
        if array.dtype.kind == "f":
            return {"type": name, "values": Numbers().write(array)}
        stored = array.astype(np.int64) if array.dtype.kind in "Mm" else array
        return {"type": name, "values": stored.tolist()}

    def read(self, value: Any, sizes: Sizes) -> Any:
        rule = f"a type, and a value of it for each of the {self.axis}"
        require(isinstance(value, dict) and isinstance(value.get("values"), list), rule)
        name, cells = str(value.get("type")), value["values"]
        require(bool(re.fullmatch(self.types, name)), rule)
        require(len(cells) == sizes.setdefault(self.axis, len(cells)), rule)
        try:
            return frozen(_array(name, cells))
        except (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError):
            raise Damaged(f"must be {rule}") from None


class Columns(Field):
    """A list of columns."""

    def __init__(self, axis: str, across: str) -> None:
        self.column, self.across = Column(axis), across

    def write(self, value: Any) -> Any:
        return [self.column.write(each) for each in value]

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, list), "a list of columns")
        sizes[self.across] = len(value)
        return [self.column.read(each, sizes) for each in value]


class ColumnNames(Field):
    """Text or null, for each of some columns."""

    def __init__(self, axis: str) -> None:
        self.axis = axis

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(
            isinstance(value, list)
            and len(value) == sizes[self.axis]
            and all(isinstance(name, str | None) for name in value),
            f"a name or null for each of the {self.axis}",
        )
        return value


class RowLabels(Field):
    """A pandas index. It is read as its columns and their names, so loading needs no pandas."""

    def __init__(self, axis: str) -> None:
        self.columns, self.names = Columns(axis, "levels"), Column("levels")

    def write(self, value: Any) -> Any:
        if not isinstance(value, tuple):
            columns = [value.get_level_values(j).to_numpy() for j in range(value.nlevels)]
            value = columns, np.fromiter(value.names, object, value.nlevels)
        return {"columns": self.columns.write(value[0]), "names": self.names.write(value[1])}

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, dict) and bool(value.get("columns")), "columns and their names")
        columns = self.columns.read(value["columns"], sizes)
        return columns, self.names.read(value.get("names"), sizes)


def as_index(labels: Any) -> Any:
    """A pandas index, from one or from what `RowLabels` read."""
    if not isinstance(labels, tuple):
        return labels
    import pandas as pd

    columns, names = labels
    each = [pd.Index(c.tolist() if c.dtype == object else c, tupleize_cols=False) for c in columns]
    return (
        each[0].rename(names[0]) if len(each) == 1 else pd.MultiIndex.from_arrays(each, names=names)
    )


def _array(name: str, cells: list[Any]) -> NDArray[Any]:
    if name == "object":
        return np.fromiter(map(_read, cells), object, len(cells))
    if name.startswith("float"):
        return np.asarray(Numbers("values").read(cells, {}), name)
    kind = {"str": str, "bool": bool}.get(name, int)
    require(all(type(cell) is kind for cell in cells), f"made of values of the type {name}")
    if "int" in name:  # NumPy 1 would wrap them round
        bounds = np.iinfo(name)
        require(all(bounds.min <= cell <= bounds.max for cell in cells), f"in the range of {name}")
    return np.array(cells, np.int64).astype(name) if "[" in name else np.array(cells, name)


def _written(value: Any) -> Any:
    """A value that JSON has no type for is a list: the name of its type, and then its parts."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return ["numpy", Column("values").write(np.array([value]))]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return ["tuple", *map(_written, value)]
    if keys.is_null(value):
        return None
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else ["float", repr(value)]
    name = type(value).__name__.lower()
    if name not in _PARTS:
        raise ValueError(
            f"cannot save the key or label {value!r}, as loading must run no foreign code; "
            "use numbers, text or times, or use pickle"
        )
    return [name, *map(_written, _PARTS[name](value))]


def _moment(value: Any) -> list[Any]:
    zone = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    return [value.isoformat(), zone]


def _span(value: Any) -> list[Any]:
    return [value.days, value.seconds, value.microseconds, getattr(value, "nanoseconds", 0)]


_PARTS: dict[str, Callable[[Any], list[Any]]] = {
    "bytes": lambda value: [value.hex()],
    "decimal": lambda value: [str(value)],
    "uuid": lambda value: [str(value)],
    "date": lambda value: [value.isoformat()],
    "time": lambda value: [value.isoformat()],
    "datetime": _moment,
    "timestamp": _moment,
    "timedelta": _span,
    "period": lambda value: [value.ordinal, value.freqstr],
    "interval": lambda value: [value.left, value.right, value.closed],
}


def _read(cell: Any) -> Any:
    if not isinstance(cell, list):
        require(not isinstance(cell, dict), "made of values, and of lists that name their type")
        return cell
    if cell[0] == "numpy":
        return Column("values").read(cell[1], {})[0]
    name, parts = cell[0], [_read(part) for part in cell[1:]]
    return tuple(parts) if name == "tuple" else _maker(name)(*parts)


def _maker(name: str) -> Callable[..., Any]:
    import decimal
    import uuid
    from zoneinfo import ZoneInfo

    def pandas() -> Any:
        import pandas as pd

        return pd

    def zoned(moment: Any, zone: str | None) -> Any:
        return moment if zone is None else moment.astimezone(ZoneInfo(zone))

    def span(days: int, seconds: int, microseconds: int, nanoseconds: int) -> Any:
        whole = datetime.timedelta(days, seconds, microseconds)
        return whole + pandas().Timedelta(nanoseconds) if nanoseconds else whole

    makers: dict[str, Callable[..., Any]] = {
        "float": float,
        "bytes": bytes.fromhex,
        "decimal": decimal.Decimal,
        "uuid": uuid.UUID,
        "date": datetime.date.fromisoformat,
        "time": datetime.time.fromisoformat,
        "datetime": lambda text, zone: zoned(datetime.datetime.fromisoformat(text), zone),
        "timestamp": lambda text, zone: zoned(pandas().Timestamp(text), zone),
        "timedelta": span,
        "period": lambda ordinal, freq: pandas().Period(ordinal=ordinal, freq=freq),
        "interval": lambda left, right, closed: pandas().Interval(left, right, closed),
    }
    return makers[name]
