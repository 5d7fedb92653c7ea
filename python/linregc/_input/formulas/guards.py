"""A term that tests a column for nulls, as in ``x.notna() & (x > 4)``, has dealt with them.

Its comparisons of that column are then false for a null, as they are in pandas, and not null.
"""

from __future__ import annotations

from collections.abc import Set
from dataclasses import replace

from .tree import Call, Foreign, Node, call, columns_of, nodes_of

_GUARDS = ("isnan", "fillna", "fmin", "fmax")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "between", "isin")


def guarded_columns(tree: Node) -> set[str]:
    guards = (
        node
        for node in nodes_of(tree)
        if (isinstance(node, Call) and node.function in _GUARDS)
        or (isinstance(node, Foreign) and node.handles_nulls)
    )
    return {name for guard in guards for name in columns_of(guard)}


def with_guards(tree: Node, guarded: Set[str]) -> Node:
    if not guarded or not isinstance(tree, Call | Foreign):
        return tree
    if isinstance(tree, Call) and tree.function in _GUARDS:
        return tree  # which is there to see the nulls
    tree = replace(tree, arguments=tuple([with_guards(each, guarded) for each in tree.arguments]))
    if isinstance(tree, Call) and tree.function in _COMPARISONS and {*columns_of(tree)} <= guarded:
        return call("fillna", tree, tree.function == "!=")
    return tree
