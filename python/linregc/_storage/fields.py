"""The kinds of value in a saved file: how each is written as JSON, and checked when it is read."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

VERSION = 3  # of saved files and of pickles

# The length of each named axis, as the fields so far have fixed it. None: there is no such axis.
Sizes = dict[str, int | None]

_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


class Damaged(Exception):
    """The file does not follow the format."""


def require(holds: bool, rule: str) -> None:
    if not holds:
        raise Damaged(f"must be {rule}")


class Field(ABC):
    def write(self, value: Any) -> Any:
        return value

    @abstractmethod
    def read(self, value: Any, sizes: Sizes) -> Any:
        """Raise Damaged, with the rule that the value breaks, if it is not of this kind."""


Fields = dict[str, Field]


class Flag(Field):
    def read(self, value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, bool), "true or false")
        return value


class Count(Field):
    def read(self, value: Any, sizes: Sizes) -> Any:
        require(type(value) is int and 0 <= value < 2**63, "a whole number, at least 0")
        return value


class Counts(Field):
    def read(self, value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, list), "a list")
        return tuple(Count().read(each, sizes) for each in value)


class Integers(Field):
    """One for each position along an axis."""

    def __init__(self, axis: str, least: int = 0) -> None:
        self.axis, self.least = axis, least

    def write(self, value: Any) -> Any:
        return value.tolist()

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(
            isinstance(value, list)
            and len(value) == sizes[self.axis]
            and all(type(i) is int and self.least <= i < 2**63 for i in value),
            f"a whole number, at least {self.least}, for each of the {self.axis}",
        )
        return frozen(np.array(value, np.int64))


class Text(Field):
    def read(self, value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, str), "a string")
        return value


class Word(Field):
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(value in self.choices, f"one of {', '.join(self.choices)}")
        return value


class Nullable(Field):
    def __init__(self, field: Field) -> None:
        self.field = field

    def write(self, value: Any) -> Any:
        return None if value is None else self.field.write(value)

    def read(self, value: Any, sizes: Sizes) -> Any:
        return None if value is None else self.field.read(value, sizes)


class Names(Field):
    def __init__(self, axis: str) -> None:
        self.axis = axis

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        require(
            isinstance(value, list) and all(isinstance(name, str) for name in value),
            "null or a list of strings",
        )
        size = sizes.get(self.axis, len(value))
        require(
            len(set(value)) == len(value) == (1 if size is None else size),
            f"a different name for each of the {self.axis}",
        )
        return tuple(value)


class ColumnSources(Field):
    """For those of some arguments that a fit was given: the column that each named, or null."""

    def __init__(self, *arguments: str) -> None:
        self.arguments = arguments

    def read(self, value: Any, sizes: Sizes) -> Any:
        require(
            isinstance(value, dict)
            and value.keys() <= set(self.arguments)
            and all(isinstance(name, str | None) for name in value.values()),
            f"an object with a string or null for any of {', '.join(self.arguments)}",
        )
        return value


class Positions(Field):
    """Positions along an axis: some of them, or (unless null) one for each."""

    def __init__(self, axis: str, one_each: bool = False) -> None:
        self.axis, self.one_each = axis, one_each

    def write(self, value: Any) -> Any:
        return None if value is None else [int(position) for position in value]

    def read(self, value: Any, sizes: Sizes) -> Any:
        if self.one_each and value is None:
            return None
        size = sizes[self.axis] or 0
        require(
            isinstance(value, list) and all(type(i) is int and 0 <= i < size for i in value),
            f"a list of positions among the {self.axis}",
        )
        if not self.one_each:
            return tuple(value)
        require(len(value) == size, f"as long as the {self.axis}")
        return frozen(np.array(value, np.int64))


class Numbers(Field):
    """A float64, or nested lists of them along the named axes."""

    def __init__(self, *axes: str, finite: bool = False) -> None:
        self.axes, self.finite = axes, finite

    def write(self, value: Any) -> Any:
        numbers = np.asarray(value, np.float64)
        cells = numbers.astype(object)
        cells[np.isnan(numbers)] = None
        for word, infinity in _INFINITIES.items():
            cells[numbers == infinity] = word
        return cells.tolist()

    def read(self, value: Any, sizes: Sizes) -> Any:
        cells, shape = [value], []
        for axis in self.axes:
            if sizes.get(axis, 0) is None:
                continue
            require(all(isinstance(cell, list) for cell in cells), f"a list over the {axis}")
            size = sizes.setdefault(axis, len(cells[0]) if cells else 0) or 0
            require(
                all(len(cell) == size for cell in cells), f"a list of length {size} over the {axis}"
            )
            cells = [item for cell in cells for item in cell]
            shape.append(size)
        numbers = np.array([self._number(cell) for cell in cells], np.float64)
        require(not self.finite or bool(np.isfinite(numbers).all()), "finite")
        return frozen(numbers.reshape(shape)) if shape else float(numbers[0])

    @staticmethod
    def _number(cell: Any) -> float:
        if isinstance(cell, str) and cell in _INFINITIES:
            return _INFINITIES[cell]
        require(
            cell is None or type(cell) is float or (type(cell) is int and abs(cell) < 1e308),
            "made of numbers",
        )
        return math.nan if cell is None else float(cell)


class Labels(Field):
    """Two classes, or as many as there are targets."""

    def write(self, value: Any) -> Any:
        return {
            "type": "str" if value.dtype.kind == "U" else value.dtype.name,
            "values": value.tolist(),
        }

    def read(self, value: Any, sizes: Sizes) -> Any:
        rule = "a type, and a different value of it for each class"
        require(isinstance(value, dict) and isinstance(value.get("values"), list), rule)
        require(
            bool(
                re.fullmatch(r"str|bool|u?int(8|16|32|64)|float(16|32|64)", str(value.get("type")))
            ),
            rule,
        )
        try:
            with np.errstate(all="ignore"):
                labels = np.array(value["values"], object).astype(value["type"])
        except (TypeError, ValueError, OverflowError):
            raise Damaged(f"must be {rule}") from None
        require(
            labels.shape == (sizes.get("targets") or 2,)
            and labels.tolist() == value["values"]
            and len(set(labels.tolist())) == len(labels),
            rule,
        )
        return frozen(labels)


class Record(Field):
    """An object's attributes, by name; or null."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields

    def write(self, value: Any) -> Any:
        if value is None:
            return None
        return {
            self._key(name): field.write(getattr(value, name))
            for name, field in self.fields.items()
        }

    def _key(self, name: str) -> str:
        """The name less any leading underscore, unless that is another field's."""
        bare = name.lstrip("_")
        return name if bare in self.fields else bare

    def read(self, value: Any, sizes: Sizes) -> Any:
        if value is None:
            return None
        require(isinstance(value, dict), "null or an object")
        attributes = {}
        for name, field in self.fields.items():
            key = self._key(name)
            if key not in value:
                raise Damaged(f'"{key}" is missing')
            try:
                attributes[name] = field.read(value[key], sizes)
            except Damaged as error:
                raise Damaged(f'"{key}" {error}') from None
        return attributes


def frozen(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    array.flags.writeable = False
    return array
