"""Refuses text that is not a factor: unparsed numbers, dates, identifiers and mixed spellings."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ..containers.frames import quoted

_SIGNS = r"[-+\u2212(\s$€£¥₹<>~]*"
_NUMBER = re.compile(rf"{_SIGNS}[.,]?\d[\d.,'_\s]*(e[-+]?\d+)?[-)\s%$€£¥₹]*", re.IGNORECASE)
_CURRENCY = r"[A-Z]{1,3}\$|(USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|Rs|Rp|kr)[.\s]"
_WORD = r"[^\W\d_]+"
_UNIT = rf"(sq\.?\s?|°)?{_WORD}[23]?\.?(/{_WORD}[23]?)?"
_QUANTITY = re.compile(
    rf"{_SIGNS}(?P<currency>{_CURRENCY})?{_SIGNS}[.,]?\d[\d.,'\s]*(?P<unit>{_UNIT})?\s*"
)
# These only look like quantities: seats and flats, ordinals, Dutch postcodes, and padded codes.
_CODE = re.compile(r"\d+([A-JLa-f]|st|nd|rd|th)|\d{4} ?[A-Z]{2}|0\d.*")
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
_FEW_QUANTITIES = 12  # so many may be a list of choices, such as the terms of a loan
_MOST_UNITS = 3  # as in mg, g and kg; more kinds of ending suggest codes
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
    quantities = _quantities(informative)
    if len(quantities) > _FEW_QUANTITIES and are_most(quantities):
        raise ValueError(
            f'X column "{name}" holds numbers with a unit, such as "{quantities[0]}"; '
            f"remove the unit and convert it to numbers, or {_AS_LEVELS}"
        )
    require_one_spelling(f'X column "{name}"', rows_of_level)


def require_one_spelling(holder: str, levels: Iterable[str]) -> None:
    """Refuse two levels that differ only in case, spacing or encoding."""
    first_spelling: dict[str, str] = {}
    for level in levels:
        first = first_spelling.setdefault(_plain(level), level)
        if first != level:
            raise ValueError(
                f"{holder} has both {first!a} and {level!a}, which look like one level; "
                f"spell them alike (str.strip, str.lower, str.normalize), or {_AS_LEVELS}"
            )


def _quantities(levels: Iterable[str]) -> list[str]:
    """The levels that are a number with one of the commonest units or currencies."""
    by_unit: dict[str, list[str]] = defaultdict(list)
    for level in levels:
        match = _QUANTITY.fullmatch(level)
        if match and not _CODE.fullmatch(level):
            by_unit[match["unit"] or match["currency"] or ""].append(level)
    by_unit.pop("", None)  # plain numbers
    commonest = sorted(by_unit.values(), key=len, reverse=True)[:_MOST_UNITS]
    return [level for each in commonest for level in each]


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
