"""Expands one side of a formula into its terms, within limits.

formulaic parses the operators. The expansion follows its rules and its order, but counts its work,
and notes each place where it would drop something that looks like arithmetic.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from ..._extras import needs
from . import limits, syntax

WrittenTerm = tuple[str, ...]  # the names of the variables that it is the product of
_Terms = dict[frozenset[str], WrittenTerm]  # a set in order, in which a:b is b:a
_INTERCEPT: frozenset[str] = frozenset()


class Expanded(NamedTuple):
    terms: tuple[WrittenTerm, ...]  # in the order in which they arise, without the intercept
    has_intercept: bool
    mentions: dict[str, ast.expr]  # every variable, be it only to take it away
    slips: tuple[str, ...]  # what was probably meant otherwise
    is_sum: bool  # it has no operator but +


@lru_cache(maxsize=64)
def expand(text: str, dot: tuple[str, ...] = (), begins_with_one: bool = False) -> Expanded:
    """`dot` holds the columns that a `.` stands for."""
    expansion = _Expansion(dot)
    terms = expansion.of(_parsed(text, begins_with_one))
    return Expanded(
        tuple(term for term in terms.values() if term),
        _INTERCEPT in terms,
        expansion.mentions,
        tuple(expansion.slips + ([] if expansion.has_dot else expansion.idle_removals)),
        expansion.operators <= {"+"},
    )


def _parsed(text: str, begins_with_one: bool) -> Any:
    """formulaic's tree of operators. Each leaf is a token that holds its own text."""
    with needs("formulaic", "formula"):
        from formulaic.errors import FormulaicError
        from formulaic.parser import DefaultFormulaParser
        from formulaic.parser.algos.tokenize import tokenize
        from formulaic.parser.types import Token
        from formulaic.parser.utils import merge_operator_tokens

    def token(word: str, kind: Any) -> Any:
        return Token(word, kind=kind, source=text, source_start=0, source_end=0)

    if not text.strip():
        raise ValueError('one side is empty; write it as "y ~ x", or "y ~ 1" for the mean')
    tokens = [token("1", "value"), token("+", "operator")] if begins_with_one else []
    mentions = powers = 0
    try:
        for each in tokenize(syntax.masked(text)):
            if each.kind.value in ("operator", "context"):
                tokens.append(each)
                powers += "**" in each.token or "^" in each.token
                syntax.require_depth(powers)
                continue
            mentions += 1
            if mentions > limits.MENTIONS:
                raise ValueError(f"it names over {limits.MENTIONS:,} variables; use . for them")
            word = text[each.source_start : each.source_end + 1].removeprefix("{")
            if word.startswith(".") and tokens and tokens[-1].kind.value == "python":
                tokens[-1].token += word  # a method of what the call before it gave
            elif word == "0":
                tokens += [token("-", "operator"), token("1", "value")]
            else:
                tokens.append(token(word, each.kind))
        merged = merge_operator_tokens(tokens, symbols={"+", "-"})
        return DefaultFormulaParser().get_ast_from_tokens(merged, context={})
    except FormulaicError as error:
        raise ValueError(str(error).split("\n")[0][:200]) from None


class _Expansion:
    def __init__(self, dot: tuple[str, ...]) -> None:
        self.dot = dot
        self.has_dot = False
        self.mentions: dict[str, ast.expr] = {}
        self.operators: set[str] = set()
        self.slips: list[str] = []
        self.idle_removals: list[str] = []
        self._work = 0

    def of(self, root: Any) -> _Terms:
        """From the leaves up, without recursion: a sum of n terms is a tree n deep."""
        order, waiting = [], [] if root is None else [root]
        while waiting:
            order.append(waiting.pop())
            waiting.extend(getattr(order[-1], "args", ()))
        results: list[Any] = []
        for node in reversed(order):
            if not hasattr(node, "operator"):
                results.append(node)
                continue
            operands = [results.pop() for _ in node.args][::-1]
            results.append(self._operate(node.operator.symbol, operands))
        return self._terms(results[0]) if results else {}

    def _operate(self, symbol: str, operands: list[Any]) -> _Terms:
        self.operators.add(symbol)
        if symbol in ("**", "^"):
            return self._power(self._terms(operands[0]), operands[1])
        if symbol not in ("+", "-", "*", ":", "/", "in"):
            raise ValueError(f"{symbol} cannot stand there")
        right = self._terms(operands[-1])
        left = self._terms(operands[0]) if len(operands) == 2 else {}
        if symbol == "+":
            return self._add(left, right.values())
        if symbol == "-":
            return self._remove(left, right)
        if len(left) == 1 and left.keys() == right.keys() and _INTERCEPT not in left:
            self._crossing_adds_nothing(left)
        if symbol == ":":
            return self._cross(left, right)
        if symbol == "*":
            crossed = self._cross(left, right)
            return self._add(self._add(left, right.values()), crossed.values())
        return self._nest(left, right) if symbol == "/" else self._nest(right, left)

    def _terms(self, operand: Any) -> _Terms:
        if isinstance(operand, dict):
            return operand
        word, kind = operand.token, operand.kind.value
        if kind == "python":
            return self._variables([syntax.python(word)])
        if kind == "name":
            return self._variables([syntax.bare_name(word)])
        if word == ".":
            self.has_dot = True
            self._count(len(self.dot))
            return self._variables(map(syntax.column, self.dot))
        if word != "1":
            raise ValueError(f"{word} is no variable; write a product as I({word} * x)")
        return {_INTERCEPT: ()}

    def _variables(self, mentions: Iterable[syntax.Mention]) -> _Terms:
        terms: _Terms = {}
        for name, code in mentions:
            first = self.mentions.setdefault(name, code)
            if isinstance(first, ast.Name) != isinstance(code, ast.Name):
                raise ValueError(f"{name} is both a column and code; rename the column")
            terms[frozenset([name])] = (name,)
        return terms

    def _count(self, work: int) -> None:
        self._work += work
        if self._work > limits.TERMS:
            raise ValueError(f"it expands to more than {limits.TERMS:,} terms")

    def _add(self, terms: _Terms, more: Iterable[WrittenTerm]) -> _Terms:
        for term in more:
            terms.setdefault(frozenset(term), term)
        return terms

    def _remove(self, terms: _Terms, removed: _Terms) -> _Terms:
        idle = [term for key, term in removed.items() if terms.pop(key, None) is None and term]
        if idle and len(idle) == len(removed):
            name = ":".join(idle[0])
            self.idle_removals.append(
                f"- {name} takes away a term that is not there; write a difference as I(x - {name})"
            )
        return terms

    def _cross(self, left: _Terms, right: _Terms) -> _Terms:
        longest = max(map(len, left), default=0) + max(map(len, right), default=0)
        # A long term costs as much as several short ones.
        self._count(len(left) * len(right) * (1 + longest // 16))
        products = (tuple(dict.fromkeys(a + b)) for a in left.values() for b in right.values())
        return self._add({}, products)

    def _nest(self, outer: _Terms, inner: _Terms) -> _Terms:
        if not outer:
            raise ValueError("no term stands before a /")
        self._count(sum(map(len, outer)))
        whole = tuple(dict.fromkeys(name for term in outer.values() for name in term))
        return self._add(outer, self._cross({frozenset(whole): whole}, inner).values())

    def _power(self, terms: _Terms, exponent: Any) -> _Terms:
        is_number = not isinstance(exponent, dict) and exponent.kind.value == "value"
        if not (is_number and exponent.token.isdigit() and len(exponent.token) < 10):
            raise ValueError(
                "** and ^ take a whole number, as in (a + b)**2; write a power as I(a**b), "
                "and a combination as a:b"
            )
        if len(terms) == 1 and not self.has_dot:
            self._crossing_adds_nothing(terms)
        crossed = terms
        for _ in range(int(exponent.token) - 1):
            before, crossed = crossed, self._cross(crossed, terms)
            if list(before.values()) == list(crossed.values()):
                break
        return crossed

    def _crossing_adds_nothing(self, terms: _Terms) -> None:
        name = ":".join(next(iter(terms.values())))
        self.slips.append(f"crossing adds nothing here; write I({name}**2) for a square")
