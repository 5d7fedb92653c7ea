"""Refuses keys of text that differ only by padding. Identifiers may well differ by case."""

from __future__ import annotations

import string
from typing import Any

import numpy as np

# Unicode's white space, the zero-width space, and the mark that may begin a file.
_PADDING = (
    string.whitespace
    + "".join(map(chr, range(0x2000, 0x200C)))
    + "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
)


def require_distinct(keys: Any, name: str) -> None:
    """`keys` are a column's distinct values, as a NumPy array or a narwhals series."""
    if not _may_have_twins(keys):
        return
    first_spelling: dict[Any, Any] = {}
    for key in keys.tolist() if isinstance(keys, np.ndarray) else keys.to_list():
        first = first_spelling.setdefault(_stripped(key), key)
        if first is not key:
            raise ValueError(
                f"{name} has both {first!a} and {key!a}, which look like one key; remove the "
                "padding (str.strip), or cast it to a categorical type if they are meant to differ"
            )


def _may_have_twins(keys: Any) -> bool:
    """A quick test, by the library that holds them."""
    if not isinstance(keys, np.ndarray):
        import narwhals.stable.v2 as nw

        if keys.dtype != nw.String:
            return False
        stripped = keys.str.strip_chars(_PADDING)
        return bool((stripped != keys).any() and stripped.n_unique() < len(keys))
    if keys.dtype.kind in "UTS":
        stripped = np.char.strip(keys, None if keys.dtype.kind == "S" else _PADDING)
        return bool((stripped != keys).any() and len(set(stripped.tolist())) < len(keys))
    is_text = keys.dtype.kind == "O" and len(keys) > 0 and isinstance(keys[0], str | bytes)
    return is_text and len(set(map(_stripped, keys.tolist()))) < len(keys)


def _stripped(key: str | bytes) -> str | bytes:
    return key.strip(_PADDING) if isinstance(key, str) else key.strip()
