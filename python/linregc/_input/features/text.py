"""Refuses text that is not a factor: unparsed numbers, dates, identifiers and mixed spellings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ..containers.frames import quoted

_SIGNS = r"[-+\u2212(\s$€£¥₹<>~]*"
_NUMBER = re.compile(rf"{_SIGNS}[.,]?\d[\d.,'_\s]*(e[-+]?\d+)?[-)\s%$€£¥₹]*", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\s*([a-z]{3,9},?\s)?("
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/](0[1-9]|1[0-2])|\d{1,2}/\d{4}|\d{1,2}:\d\d(:\d\d)?"
    rf"|\d{{1,4}}[-/\s]?{_MONTH}[-/,\s]*\d{{2,4}}|{_MONTH}[-\s]\d{{1,2}}(st|nd|rd|th)?[-,\s]*\d{{2,4}}"
    r")([T\s,]+\d{1,2}:\d\d.*|\s*[ap]m)?\s*",
    re.IGNORECASE,
)
# What files hold in place of a missing number. They say nothing of the column's kind.
_PLACEHOLDERS = {"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}
_AS_LEVELS = "cast it to a categorical type if its values are meant as levels"

_IDENTIFIER_LEVELS_PER_ROW = 0.9  # above this, most levels have one row, and predict nothing
FEW_ROWS = 20  # in a smaller table, every row of a real factor may well differ


def require_factor(name: str, rows_of_level: Mapping[Any, int]) -> None:
    """Refuse a column if most of its rows, or of its levels, read as numbers or as dates.

    So too if it spells one level in two ways.
    """
    informative = {
        level: rows
        for level, rows in rows_of_level.items()
        if level.strip().lower() not in _PLACEHOLDERS
    }

    def are_most(levels: list[str]) -> bool:
        rows = sum(informative[level] for level in levels)
        return 2 * len(levels) > len(informative) or 2 * rows > sum(informative.values())

    dates = list(filter(_DATE.fullmatch, informative))
    if are_most(dates):
        raise ValueError(
            f'X column "{name}" holds dates as text, such as "{dates[0]}"; parse them and convert '
            f"them to a number, such as days since an origin, or drop it, or {_AS_LEVELS}"
        )
    numbers = list(filter(_NUMBER.fullmatch, informative))
    if are_most(numbers):
        others = sorted(rows_of_level.keys() - numbers)
        if any(character.isdigit() for level in others for character in level):
            raise ValueError(
                f'X column "{name}" holds both numbers as text, such as "{numbers[0]}", and '
                f"{quoted(others, 3)}; convert it to numbers, or {_AS_LEVELS}"
            )
        fix = (
            f"read {quoted(others, 3)} as missing (na_values= in pandas, null_values= in Polars)"
            if others
            else "convert it to numbers (read_csv in pandas takes thousands= and decimal=)"
        )
        raise ValueError(
            f'X column "{name}" holds numbers as text, such as "{numbers[0]}"; {fix}, '
            f"or {_AS_LEVELS}"
        )
    first_spelling: dict[str, str] = {}
    for level in rows_of_level:
        first = first_spelling.setdefault(_plain(level), level)
        if first != level:
            raise ValueError(
                f'X column "{name}" has both {first!a} and {level!a}, which look like one level; '
                f"spell them alike (str.strip, str.lower, str.normalize), or {_AS_LEVELS}"
            )


def _plain(level: str) -> str:
    """Without case, spacing, invisible characters, a closing full stop or a choice of encoding."""
    words = " ".join(unicodedata.normalize("NFKC", level).casefold().split())
    visible = words if words.isprintable() else "".join(filter(str.isprintable, words))
    return visible.removesuffix(".")


def require_repeats(name: str, levels: int, rows: int, few_rows: int = FEW_ROWS) -> None:
    """Refuse a column with nearly as many levels as rows."""
    if rows >= few_rows and levels > _IDENTIFIER_LEVELS_PER_ROW * rows:
        raise ValueError(
            f'X column "{name}" has {levels:,} different texts in {rows:,} rows, as an identifier '
            f"does; drop it, or {_AS_LEVELS}"
        )
