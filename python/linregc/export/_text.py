"""What the printers know about text and levels."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ._steps import refusal

_LAST_SPACE = 0x3000
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))  # as str.strip has it
# A time becomes a level as its text, which each engine writes in a way of its own.
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?(?P<zone>[+-][\d:]+)?")
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)( 00:00:00)?")


def with_both_spellings_of_days(table: dict[str, float]) -> dict[str, float]:
    """pandas reads a database's dates as times at midnight, so each must match the other."""
    if not all(map(_DAY.fullmatch, table)):
        return table
    days = {level.partition(" ")[0]: value for level, value in table.items()}
    return days | {f"{day} 00:00:00": value for day, value in days.items()} | table


def are_times(levels: Sequence[str], target: str) -> bool:
    """Whether they are times or days. Those with a fraction of a second are refused."""
    if not all(_TIME.fullmatch(level) or _DAY.fullmatch(level) for level in levels):
        return False
    for level in levels:
        if "." in level:
            raise refusal(f"the level {level!r}, a time with a fraction of a second,", target)
    return True


def have_zone(levels: Sequence[str]) -> bool:
    time = _TIME.fullmatch(levels[0])
    return bool(time and time["zone"])


def require_no_nul(text: str, target: str) -> None:
    if "\0" in text:
        raise refusal(f"{text!r}, which holds a NUL character,", target, "remove it, and fit again")
