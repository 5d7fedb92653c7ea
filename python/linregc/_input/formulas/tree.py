"""The nodes of which a variable is made."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Column:
    """A column of the raw frame."""

    name: str


@dataclass(frozen=True)
class Constant:
    """A number, text, NumPy time or duration, a tuple of constants, or None for a null."""

    value: Any
    zone: Any = None  # of a time, whose value is then in UTC


@dataclass(frozen=True)
class Call:
    """An entry of `functions.FUNCTIONS`, or before the fit one of `learning.LEARNERS`."""

    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Foreign:
    """The caller's own Python, which is never saved to a file or read from one."""

    code: str  # in which the arguments are called _0, _1, ...
    arguments: tuple[Node, ...]
    objects: dict[str, Any] = field(compare=False)  # the other names in it
    handles_nulls: bool  # if not, it never sees a row that has one
    fields: tuple[str, ...] | None = None  # the names of its columns, if it gives several
    types: tuple[str, ...] = ()  # NumPy's, that the arguments had in the fit


Node = Column | Constant | Call | Foreign


def call(function: str, *arguments: Any) -> Call:
    """A call whose arguments are nodes, or the values of constants."""
    nodes = (each if isinstance(each, Node) else Constant(each) for each in arguments)
    return Call(function, tuple(nodes))


def nodes_of(tree: Node) -> Iterator[Node]:
    """Every node, from left to right."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, Call | Foreign):
            waiting.extend(reversed(node.arguments))


def depth_of(tree: Node) -> int:
    level, depth = [tree], 0
    while level:
        depth += 1
        level = [each for node in level for each in getattr(node, "arguments", ())]
    return depth


def columns_of(tree: Node) -> Iterator[str]:
    return (node.name for node in nodes_of(tree) if isinstance(node, Column))
