"""Reads linear equations in a fit's terms, such as ``exper = tenure, 2 * educ = 0.1``."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NoReturn

import numpy as np

from ..._input.containers.frames import quoted
from ..._input.containers.views import Floats

_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_IN_BACKTICKS = re.compile(r"`([^`]*)`")
_OPERATOR = re.compile(r"==|[-+*/(),=]")
_UNKNOWN_NAME = re.compile(r"(\([^)]*\)|\[[^]]*\]|[^-+*/,=)])+")
_DEEPEST = 50  # parentheses within parentheses


def restrictions(text: str, names: Sequence[str]) -> tuple[Floats, Floats]:
    """R and q of ``R @ parameters = q``, for the parameters of these names."""
    with np.errstate(all="ignore"):
        rows = np.array(_Parser(text, names).equations())
    if not np.isfinite(rows).all():
        raise ValueError(f'cannot test "{text}": its numbers must be finite')
    if not rows[:, :-1].any(axis=1).all():
        raise ValueError(f'cannot test "{text}": an equation restricts no coefficient')
    return rows[:, :-1], -rows[:, -1]


class _Parser:
    """An expression's value is a weight for each name, and then a constant."""

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text, self.width = text, len(names) + 1
        self.tokens = list(_tokens(text, names))[::-1]

    def equations(self) -> list[Floats]:
        rows: list[Floats] = []
        while not rows or self.take(","):
            sides = [self.sum(0)]
            while self.take("=", "=="):
                sides.append(self.sum(0))
            if self.tokens and self.tokens[-1] != ",":
                self.refuse("an operator is missing, or a parenthesis is left over")
            if len(sides) == 1:
                self.refuse("each equation needs an =")
            rows += [left - right for left, right in pairwise(sides)]
        return rows

    def sum(self, depth: int) -> Floats:
        value = self.product(depth)
        while operator := self.take("+", "-"):
            value = value + (1 if operator == "+" else -1) * self.product(depth)
        return value

    def product(self, depth: int) -> Floats:
        value = self.factor(depth)
        while operator := self.take("*", "/"):
            other = self.factor(depth)
            if not other[:-1].any():
                value = value * other[-1] if operator == "*" else value / other[-1]
            elif operator == "*" and not value[:-1].any():
                value = value[-1] * other
            else:
                self.refuse("it is not linear in the coefficients; an interaction is named x:z")
        return value

    def factor(self, depth: int) -> Floats:
        sign = 1
        while operator := self.take("+", "-"):
            sign *= 1 if operator == "+" else -1
        if self.take("("):
            if depth == _DEEPEST:
                self.refuse("it has too many parentheses")
            inner = self.sum(depth + 1)
            if not self.take(")"):
                self.refuse("a parenthesis is not closed")
            return sign * inner
        if not self.tokens or isinstance(token := self.tokens.pop(), str):
            self.refuse("a term or a number is missing")
        place, weight = token
        value = np.zeros(self.width)
        value[place] = sign * weight
        return value

    def take(self, *operators: str) -> str | None:
        return str(self.tokens.pop()) if self.tokens and self.tokens[-1] in operators else None

    def refuse(self, reason: str) -> NoReturn:
        raise ValueError(f'cannot test "{self.text}": {reason}')


def _tokens(text: str, names: Sequence[str]) -> Iterator[str | tuple[int, float]]:
    """Operators, and the place and weight of each name or number. The longest reading wins."""
    rest = text.strip()
    while rest:
        length, _, place = max(
            ((_length_in(rest, name), rest.startswith(name), j) for j, name in enumerate(names)),
            default=(0, False, 0),
        )
        if (match := _NUMBER.match(rest)) and match.end() >= length:
            yield -1, float(match[0])
        elif length:
            match = None
            yield place, 1.0
        elif (match := _IN_BACKTICKS.match(rest)) and match[1] in names:
            yield names.index(match[1]), 1.0
        elif match := _OPERATOR.match(rest):
            yield match[0]
        else:
            unknown = next(_UNKNOWN_NAME.finditer(rest))[0].strip()
            raise ValueError(
                f'the fit has no coefficient "{unknown}"; it has {quoted(names)}. An equation must '
                "be linear in those, with plain numbers, and a base level has no coefficient"
            )
        rest = rest[match.end() if match else length :].lstrip()


def _length_in(text: str, name: str) -> int:
    """How much of the start of the text is this name, or 0. Spaces around symbols may differ."""
    if text[0] != name[:1]:
        return 0
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", name)))
    match = re.match(pattern + r"(?=\s*($|[-+*/),=]))", text)
    return match.end() if match else 0
