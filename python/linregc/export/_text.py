"""What the printers know about text and levels."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ._steps import refusal

_LAST_SPACE = 0x3000
WHITE_SPACE = "".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1))))  # as str.strip has it
# A time becomes a level as its text, which each engine writes in a way of its own.
TIME_LEVEL = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?P<fraction>\.\d+)?(?P<zone>[+-][\d:]+)?")


def require_whole_seconds(levels: Sequence[str], target: str) -> None:
    for level in levels:
        if "." in level:
            raise refusal(f"the level {level!r}, a time with a fraction of a second,", target)


def require_no_nul(text: str, target: str) -> None:
    if "\0" in text:
        raise refusal(f"{text!r}, which holds a NUL character,", target, "remove it, and fit again")
