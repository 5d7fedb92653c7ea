"""The arguments beside X, which may name its columns."""

from __future__ import annotations

from typing import Any

from .containers import frames, tables
from .grouping import keys

REQUIRED: Any = ...  # the default of an argument that is needed, but follows y, which is not


def second_argument(X: Any, y: Any, data: Any) -> Any:
    """y, or the frame of a formula, which may be given as `data` instead."""
    if data is None:
        if y is None and not isinstance(X, str):
            raise TypeError("y must be an array, not NoneType; only a formula can take data=")
        return y
    if not isinstance(X, str):
        raise TypeError("data= is the frame of a formula; otherwise pass the frame as X")
    if y is not None:
        raise TypeError("the frame is given as data=, so give the other arguments by keyword too")
    return data


def require_given(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is REQUIRED:
            raise TypeError(f"the argument {name} is needed")


def is_chosen(missing: str, choice: str) -> bool:
    """Whether the option `missing` is `choice`, where it may only be that or "raise"."""
    if not isinstance(missing, str) or missing not in ("raise", choice):
        raise ValueError(f"missing must be one of 'raise', '{choice}', not {missing!r}")
    return missing == choice


def named_columns(
    frame: frames.Frame | None, given: dict[str, Any], are_labels: bool = False
) -> tuple[dict[str, Any], set[str]]:
    """The arguments with X's columns in place of their names, and those names."""
    found, taken = dict(given), set()
    for argument, value in given.items():
        if frame is None or frame.is_series:
            if isinstance(value, str):
                raise TypeError(f'{argument} names a column, "{value}", but X is no dataframe')
            continue
        wanted = _names_in(argument, value, frame.rows, are_labels)
        if isinstance(wanted, str) and "~" in wanted and wanted not in frame.names:
            raise ValueError(f'"{wanted}" is no column of X; a formula goes first, then the frame')
        if wanted is not None:
            found[argument] = frame.select(wanted, "X", f" that {argument} names")
            taken |= {wanted} if isinstance(wanted, str) else set(wanted)
    return found, taken


def _names_in(argument: str, value: Any, rows: int, are_labels: bool) -> str | list[str] | None:
    """The name or the list of names that an argument is, or None if it holds values."""
    if isinstance(value, str):
        return value
    if type(value) is int and argument != "sample_weight":  # pandas may number its columns
        return str(value)
    if not (isinstance(value, list | tuple) and value and all(isinstance(v, str) for v in value)):
        return None
    may_hold_text = are_labels or argument not in ("y", "sample_weight")
    if may_hold_text and len(value) == rows:
        return None  # a label or a key for each row
    return list(value)


def key_columns_of(given: Any, name: str, X: Any) -> list[Any]:
    """As `keys.columns_of`, but a short list of arrays or series holds one column each."""
    is_list = isinstance(given, list | tuple) and len(given) > 0
    if not (is_list and len(getattr(given[0], "shape", ())) == 1 and len(given[0]) > len(given)):
        return keys.columns_of(given, name)
    for each in given:
        tables.require_aligned(X=X, **{name: each})
        tables.require_same_rows(len(given[0]), **{name: len(each)})
    return [column for each in given for column in keys.columns_of(each, name)]
