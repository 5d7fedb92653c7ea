"""Turns the Python of a variable into a tree.

A "listed" function is one in the tables of `spellings`, and becomes a `Call`. The caller's
constants become their values. Any other code becomes a `Foreign` node, of further trees.
"""

from __future__ import annotations

import ast
import builtins
import copy
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ..containers.frames import quoted
from . import guards, spellings, values
from .foreign import Module
from .learning import LEARNERS, folded
from .spellings import REQUIRED, Spelling
from .tree import Call, Column, Constant, Foreign, Node, call, columns_of

_ABSENT = object()
_CONSTANTS = {"np.pi": np.pi, "np.e": np.e}
# The listed functions by their identity, since the caller may have them under any name.
_BY_IDENTITY = {id(getattr(np, name)): each for name, each in spellings.OF_NUMPY.items()}
_BY_IDENTITY |= {id(getattr(builtins, f)): spellings.FUNCTIONS[f] for f in ("min", "max", "sum")}


class Reader:
    """A name is one of the `columns`, or else one of the caller's objects, which are `visible`.

    The reader of old files overrides the methods of one line.
    """

    def __init__(
        self, columns: Collection[str], visible: Mapping[str, Any], rows: int | None = None
    ) -> None:
        self.columns, self.visible, self.rows = columns, visible, rows
        self._listed: dict[ast.expr, Node | None] = {}
        self._foreign: dict[ast.expr, Node] = {}

    def whole_tree(self, code: ast.expr) -> Node:
        """A variable's tree, in which comparisons heed its tests for nulls."""
        tree = self.tree(code)
        return guards.with_guards(tree, self.guarded(tree))

    def guarded(self, tree: Node) -> set[str]:
        return guards.guarded_columns(tree)

    def tree(self, code: ast.expr) -> Node:
        found = self.listed(code)
        if found is not None:
            return found
        if code not in self._foreign:
            self._foreign[code] = self.foreign(code)
        return self._foreign[code]

    def listed(self, code: ast.expr) -> Node | None:
        """The tree, unless the outermost operation is the caller's own."""
        if code in self._listed:
            return self._listed[code]
        found: Node | None = None
        match code:
            case ast.Constant(value):
                found = values.constant(value)
            case ast.Name(name):
                found = self._named(name)
            case ast.Attribute():
                found = self._attribute(code)
            case ast.List(items) | ast.Tuple(items) if not _has_star(items):
                found = folded(call("list", *map(self.tree, items)))
            case ast.UnaryOp(ast.UAdd(), operand):
                found = self.tree(operand)
            case ast.UnaryOp(ast.Not()) | ast.BoolOp() if self.reads_columns(code):
                raise ValueError("write and, or and not as &, | and ~, with parentheses")
            case ast.UnaryOp(operator, operand):
                found = self.operation(operator, self.tree(operand))
            case ast.BinOp(left, operator, right):
                found = self.operation(operator, self.tree(left), self.tree(right))
            case ast.Compare(left, [comparison], [right]):
                found = self.operation(comparison, self.tree(left), self.tree(right))
            case ast.Compare() if self.reads_columns(code):
                raise ValueError("write a < x < b as (a < x) & (x < b)")
            case ast.Call():
                found = self.read_call(code)
        self._listed[code] = found
        return found

    def column_named(self, name: str) -> str | None:
        if name.startswith("`"):
            return name[1:-1]
        if name in self.columns:
            return name
        if name.isascii():
            return None
        # Python's parser has put the name in a normal form, in which the micro sign is a mu.
        return next((c for c in self.columns if unicodedata.normalize("NFKC", c) == name), None)

    def visible_object(self, name: str) -> Any:
        if name not in self.visible:
            raise ValueError(f"the frame lacks columns that the formula names: {quoted([name])}")
        found = self.visible[name]
        # A value for each training row could not follow new rows.
        if getattr(found, "shape", None) == (self.rows,):
            raise ValueError(f"it uses {name}, which is no column; add it to the frame")
        return found

    def reads_columns(self, code: ast.AST) -> bool:
        names = (node.id for node in ast.walk(code) if isinstance(node, ast.Name))
        return any(self.column_named(name) is not None for name in names)

    def _named(self, name: str) -> Node:
        column = self.column_named(name)
        return values.constant(self.visible_object(name)) if column is None else Column(column)

    def _attribute(self, code: ast.Attribute) -> Node | None:
        path = dotted(code)
        if path in _CONSTANTS:
            return Constant(_CONSTANTS[path])
        if path is not None and path in self.columns:  # such as Sepal.Length
            return Column(path)
        series, name = _series_and_member(code)
        spelling = self.member(name, spellings.ATTRIBUTES)
        return spelling and self._built(spelling, [series], [])

    def operation(self, operator: ast.AST, *operands: Node) -> Node | None:
        function = spellings.OPERATORS.get(type(operator))
        if function is None or not all(map(_is_operand, operands)):
            return None
        if function == "^":
            self.check_exclusive_or(operands)
        return folded(Call(function, operands))

    def check_exclusive_or(self, operands: Sequence[Node]) -> None:
        if any(isinstance(x, Constant) and not isinstance(x.value, bool) for x in operands):
            raise ValueError("^ is Python's exclusive or; write ** for a power")

    def refuse_ordered(self, name: str) -> None:
        raise spellings.depends_on_order(name)

    def read_call(self, code: ast.Call) -> Node | None:
        path = dotted(code.func)
        if path in spellings.RESERVED:
            found = self._built(spellings.RESERVED[path], code.args, code.keywords)
            if found is None and path in spellings.TRANSFORMS and not self._is_identity_call(code):
                raise ValueError(_usage(path, spellings.RESERVED[path]))
            if found is None and len(code.args) > 1 and not code.keywords:
                _require_count(code, path, spellings.RESERVED[path])
            return found
        spelling = None if path is None else self.function(path)
        if spelling is not None:
            found = self._built(spelling, code.args, code.keywords)
            if path in ("min", "max") and len(code.args) > 1 and self.reads_columns(code):
                raise ValueError(f"{path} is of one column; write {path}imum(a, b) for each row's")
            if found is None and path is not None and path.split(".")[0] not in self.visible:
                raise ValueError(_usage(path, spelling))
            return found
        if not isinstance(code.func, ast.Attribute):
            return None
        series, name = _series_and_member(code.func)
        spelling = self.member(name, spellings.METHODS)
        if spelling is None or not self.reads_columns(series):
            return None
        return self._built(spelling, [series, *code.args], code.keywords)

    def _is_identity_call(self, code: ast.Call) -> bool:
        """Whether it is I() of one argument, which the caller's code takes if no tree can."""
        return dotted(code.func) == "I" and len(code.args) == 1 and not code.keywords

    def member(self, name: str, table: Mapping[str, Spelling]) -> Spelling | None:
        return table.get(name)

    def function(self, path: str) -> Spelling | None:
        """The listed function that a name, or a module's attribute, stands for."""
        first, *attributes = path.split(".")
        if attributes and self.column_named(first) is not None:
            return None  # a method of a column
        found = self.visible.get(first, _ABSENT)
        for attribute in attributes:
            found = getattr(found, attribute, _ABSENT)
        if callable(found):
            return _BY_IDENTITY.get(id(found))
        if path in spellings.FUNCTIONS:
            return spellings.FUNCTIONS[path]
        if path in ("C", "Treatment", "Q"):
            raise ValueError(f"{path} cannot stand there; write C(x) as a whole term, and Q('x')")
        if attributes and first not in self.visible and path not in spellings.SYNONYMS:
            self.visible_object(first)  # raises: a misspelt column is likelier than a module
        raise spellings.unknown_function(path)

    def _built(
        self, spelling: Spelling, positional: Sequence[ast.expr], keywords: Sequence[ast.keyword]
    ) -> Node | None:
        """None if the arguments are not the ones that the listed function takes."""
        names = [*spelling.operands, *spelling.options]
        given = dict(zip(names, positional, strict=False))
        if len(positional) > len(names) or _has_star(positional):
            return None
        for each in keywords:
            if each.arg not in names or each.arg in given:
                return None
            given[each.arg] = each.value
        needed = [name for name in names if spelling.options.get(name, REQUIRED) is REQUIRED]
        if any(name not in given for name in needed):
            return None
        arguments = [
            self.tree(given[name]) if name in given else Constant(spelling.options[name])
            for name in names
        ]
        if not all(map(_is_operand, arguments[: len(spelling.operands)])):
            return None
        found = spelling.build(*arguments)
        if not isinstance(found, Call):
            return found
        if found.function in LEARNERS and isinstance(arguments[0], Constant):
            return None
        return folded(found)

    def foreign(self, code: ast.expr) -> Node:
        holes = _Holes(self)
        text = ast.unparse(holes.within(code, frozenset()))
        words = {getattr(n, "attr", None) or getattr(n, "id", None) for n in ast.walk(code)}
        handles_nulls = not words.isdisjoint(spellings.HANDLING_NULLS)
        return folded(Foreign(text, tuple(holes.arguments), holes.objects, handles_nulls))


class _Holes:
    """Copies the caller's code, with a name in place of each tree in it."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.arguments: list[Node] = []
        self.objects: dict[str, Any] = {}

    def within(self, code: Any, bound: frozenset[str]) -> Any:
        """`bound` holds the variables of the lambdas and comprehensions around it."""
        if isinstance(code, ast.Lambda):
            bound |= {n.arg for n in ast.walk(code.args) if isinstance(n, ast.arg)}
        for loop in getattr(code, "generators", ()):
            bound |= {n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)}
        if isinstance(code, ast.Call):
            self._refuse_if_ordered(code)
        copied = copy.copy(code)
        for field, child in ast.iter_fields(code):
            if isinstance(code, ast.Call) and field == "func":
                copied.func = self._function(child, bound)
            elif isinstance(child, list):
                setattr(copied, field, [self._part(each, bound) for each in child])
            else:
                setattr(copied, field, self._part(child, bound))
        return copied

    def _part(self, code: Any, bound: frozenset[str]) -> Any:
        if not isinstance(code, ast.AST):
            return code
        if isinstance(code, ast.Name):
            if code.id in bound:
                return code
            if self.reader.column_named(code.id) is None:
                return self._object(code.id, self.reader.visible_object(code.id))
        is_bound = bound and any(getattr(n, "id", None) in bound for n in ast.walk(code))
        if isinstance(code, ast.expr) and not (is_bound or isinstance(code, ast.List | ast.Tuple)):
            tree = self.reader.listed(code)
            if tree is not None and next(columns_of(tree), None) is not None:
                if tree not in self.arguments:
                    self.arguments.append(tree)
                return ast.Name(f"_{self.arguments.index(tree)}", ast.Load())
        return self.within(code, bound)

    def _function(self, code: ast.expr, bound: frozenset[str]) -> Any:
        if not isinstance(code, ast.Name) or code.id in bound:
            return self.within(code, bound)
        if code.id in spellings.NUMPY_FUNCTIONS:
            return self._object(code.id, getattr(np, code.id))
        if code.id == "I":
            return self._object(code.id, copy.copy)
        if not callable(self.reader.visible.get(code.id)):
            raise spellings.unknown_function(code.id)
        return self._object(code.id, self.reader.visible[code.id])

    def _object(self, name: str, value: Any) -> ast.Name:
        self.objects[name] = Module(value.__name__) if isinstance(value, ModuleType) else value
        return ast.Name(name, ast.Load())

    def _refuse_if_ordered(self, code: ast.Call) -> None:
        name = getattr(code.func, "attr", None)
        is_across_columns = any(each.arg == "axis" for each in code.keywords)
        if name in spellings.ORDERED and not is_across_columns and self.reader.reads_columns(code):
            self.reader.refuse_ordered(name)


def dotted(code: ast.expr) -> str | None:
    """The text of a name, or of a chain of attributes on one."""
    if isinstance(code, ast.Name):
        return code.id
    if isinstance(code, ast.Attribute) and (start := dotted(code.value)) is not None:
        return f"{start}.{code.attr}"
    return None


def _series_and_member(code: ast.Attribute) -> tuple[ast.expr, str]:
    """x.abs is a member of x, and so is x.dt.hour."""
    owner = code.value
    if isinstance(owner, ast.Attribute) and owner.attr in spellings.ACCESSORS:
        return owner.value, f"{owner.attr}.{code.attr}"
    return owner, code.attr


def _has_star(items: Sequence[ast.expr]) -> bool:
    return any(isinstance(item, ast.Starred) for item in items)


def _is_operand(node: Node) -> bool:
    """Whether it is one value, or one for each row. A list is left to the caller's code."""
    if isinstance(node, Constant):
        return values.is_scalar(node)
    return not (isinstance(node, Call) and node.function == "list")


def _usage(name: str, spelling: Spelling) -> str:
    return f"{name} takes a column{''.join(f', {option}=' for option in spelling.options)}"


def _require_count(code: ast.Call, name: str, spelling: Spelling) -> None:
    """NumPy would write its result into the extra argument."""
    most = len(spelling.operands) + len(spelling.options)
    if len(code.args) > most:
        count = "one argument" if most == 1 else f"{most} arguments"
        raise ValueError(f"cannot compute {ast.unparse(code)}, as {name} takes {count}")
