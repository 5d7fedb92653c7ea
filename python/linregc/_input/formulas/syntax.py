"""Finds a formula's sides, and parses the Python of one variable. Nothing here runs any of it."""

from __future__ import annotations

import ast
import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from . import limits, spellings

# A string, or a name in backquotes.
_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`([^`]*)`""")
_BRACKETS_AND_DIVIDERS = re.compile(r"[][(){}~|]")
_CALLED = re.compile(r"(?<![\w.])([\w.]+)\(")
_MARK = "__backquoted__"


class Sides(NamedTuple):
    targets: str
    features: str
    absorbed: str | None
    instrumented: tuple[str, str] | None = None  # the endogenous features, and the instruments


class Mention(NamedTuple):
    """A variable as it is written."""

    name: str
    code: ast.expr  # in which a name in backquotes can only be a column


def masked(text: str) -> str:
    """With whatever is quoted replaced by a word as long, so that its brackets divide nothing."""
    hidden = _QUOTED.sub(lambda match: "_" * len(match[0]), text)
    if unclosed := re.search("[\"'`]", hidden):
        raise ValueError(f"a {unclosed[0]} is never closed")
    return hidden


@lru_cache(maxsize=64)
def sides(text: str) -> Sides:
    if len(text) > limits.LENGTH:
        raise ValueError(f"it has {len(text):,} characters, and the limit is {limits.LENGTH:,}")
    rest, instrumented = _less_instruments(text)
    places = _dividers(rest)
    tildes, bars = places["~"], places["|"]
    if not tildes:
        raise ValueError('it has no target; write it as "y ~ x"')
    if len(tildes) > 1:
        raise ValueError("it has more than one ~")
    if len(bars) > 1 or (bars and bars[0] < tildes[0]):
        raise ValueError('one | may come after the features, as in "y ~ x | firm + year"')
    targets, features = rest[: tildes[0]], rest[tildes[0] + 1 : bars[0] if bars else None]
    if instrumented and not features.strip():
        features = "1"
    return Sides(targets, features, rest[bars[0] + 1 :] if bars else None, instrumented)


def _less_instruments(text: str) -> tuple[str, tuple[str, str] | None]:
    """Takes out ``+ [endogenous ~ instruments]``, or fixest's ``| endogenous ~ instruments``."""
    places = _dividers(text)
    tildes, bars = places["~"], places["|"]
    if len(tildes) == 2 and bars and tildes[0] < bars[-1] < tildes[1]:
        return text[: bars[-1]], (text[bars[-1] + 1 : tildes[1]], text[tildes[1] + 1 :])
    found = [
        (start, end)
        for start, end in zip(places["["], places["]"], strict=False)
        if text[:start].rstrip().endswith(("~", "+")) and _dividers(text[start + 1 : end])["~"]
    ]
    if not found:
        return text, None
    if len(found) > 1:
        raise ValueError("put all the instruments in one pair of brackets, as [a + b ~ z + w]")
    [(start, end)] = found
    if text[end + 1 :].lstrip()[:1] not in ("", "+", "-", "|"):
        raise ValueError("the instruments' brackets are added to the other terms, with a +")
    tilde = start + 1 + _dividers(text[start + 1 : end])["~"][0]
    rest = text[:start].rstrip().removesuffix("+") + text[end + 1 :]
    return rest, (text[start + 1 : tilde], text[tilde + 1 : end])


def _dividers(text: str) -> dict[str, list[int]]:
    """The places of the tildes, bars and square brackets that are within no other brackets."""
    depth = 0
    places: dict[str, list[int]] = {"~": [], "|": [], "[": [], "]": []}
    for match in _BRACKETS_AND_DIVIDERS.finditer(masked(text)):
        depth -= match[0] in ")]}"
        if depth == 0 and match[0] in places:
            places[match[0]].append(match.start())
        depth += match[0] in "([{"
        if depth > limits.BRACKETS:
            raise ValueError(f"its brackets are nested more than {limits.BRACKETS} deep")
    return places


def require_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise ValueError(f"it is nested more than {limits.NESTING} deep")


def column(name: str) -> Mention:
    return Mention(name, ast.Name(f"`{name}`", ast.Load()))


def bare_name(text: str) -> Mention:
    """A term that is a name, in backquotes or not."""
    quoted = _QUOTED.fullmatch(text)
    if quoted and quoted[1]:
        return column(quoted[1])
    if _QUOTED.search(text):
        raise ValueError(f"{text} is no name of a column; put such a name in backquotes")
    return column(text)


def python(text: str) -> Mention:
    """A term that is Python, named as formulaic names it: by its code in standard form."""
    marked = _QUOTED.sub(lambda m: m[0] if m[1] is None else f" {_MARK}({m[1]!r})", text)
    try:
        code = ast.parse(marked.strip(), mode="eval").body
    except (RecursionError, MemoryError):  # as Python's parser says that it is too deep
        raise ValueError(f"it is nested more than {limits.NESTING} deep") from None
    except SyntaxError as error:
        for name in _CALLED.findall(text):
            if name in spellings.SYNONYMS:  # as.factor and is.na begin with keywords
                raise spellings.unknown_function(name) from None
        raise ValueError(f"{text.strip()[:100]} is not Python: {error.msg}") from None
    _require_shallow(code)
    quoted = {match[1] for match in _QUOTED.finditer(text) if match[1] is not None}
    if "" in quoted:
        raise ValueError("it has backquotes with no name between them")
    if quoted:
        code = _Unquote(_MARK, quoted).visit(code)
    name = ast.unparse(code)
    return Mention(name, _Unquote("Q").visit(code) if "Q(" in name else code)


def _require_shallow(code: ast.AST) -> None:
    level, depth = [code], 0
    while level:
        depth += 1
        require_depth(depth)
        level = [child for node in level for child in ast.iter_child_nodes(node)]


class _Unquote(ast.NodeTransformer):
    """Makes a column of each call of `function` on a string, and of each name that is `quoted`."""

    def __init__(self, function: str, quoted: Container[str] = ()) -> None:
        self.function, self.quoted = function, quoted

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return column(node.id).code if node.id in self.quoted else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(self.function), [ast.Constant(str(name))], []):
                return column(name).code
        function = node.func
        self.generic_visit(node)
        if isinstance(function, ast.Name):  # a column may have the name of a function
            node.func = function
        return node
