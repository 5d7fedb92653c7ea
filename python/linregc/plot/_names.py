"""Names that are short enough for an axis, and still differ."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

_LONGEST = 30
_KEPT_START = 8  # of a name that is cut to show where it differs from another
# A call on a column, whose options may hold one more level of brackets.
_CALL = re.compile(r"(?<![^:])(C|bs|cr|cc|ns|poly)\(([\w.]+)(?:,(?:[^()]|\([^()]*\))*)?\)(?=\[)")


def shortened(names: Sequence[str]) -> list[str]:
    """If any is long, they lose their options and then their middles, as far as they stay apart."""
    if all(len(name) <= _LONGEST for name in names):
        return list(names)
    plain = _where_distinct([_without_options(name) for name in names], names)
    alike: dict[str, list[str]] = {}
    for name in plain:
        alike.setdefault(_without_middle(name), []).append(name)
    cut: dict[str, str] = {}
    for short, group in alike.items():
        shared = len(commonprefix(group))  # noqa: RUF071 (these are no paths)
        cut |= {name: short if len(group) == 1 else _around(name, shared) for name in group}
    return _where_distinct([cut[name] for name in plain], plain)


def _without_options(name: str) -> str:
    plain = _CALL.sub(lambda call: call[2] if call[1] == "C" else f"{call[1]}({call[2]})", name)
    return plain.replace("[T.", "[")


def _without_middle(name: str) -> str:
    half = _LONGEST // 2
    return name if len(name) <= _LONGEST else f"{name[: half - 1]}…{name[-half:]}"


def _around(name: str, place: int) -> str:
    """Its start, and the part around this place."""
    first = max(place - _KEPT_START, _KEPT_START)
    last = first + _LONGEST - _KEPT_START - 2
    before, after = "…" * (first > _KEPT_START), "…" * (last < len(name))
    return f"{name[:_KEPT_START]}{before}{name[first:last]}{after}"


def _where_distinct(short: Sequence[str], full: Sequence[str]) -> list[str]:
    """Each short name, or the full one where it could stand for another."""
    counts, taken = Counter(short), set(full)
    return [
        new if counts[new] == 1 and new not in taken else old
        for new, old in zip(short, full, strict=True)
    ]
