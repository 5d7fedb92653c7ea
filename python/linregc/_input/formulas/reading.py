"""Reads a formula's text, for a frame with certain columns."""

from __future__ import annotations

import ast
import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from functools import lru_cache
from types import FrameType
from typing import Any

import numpy as np

from ..containers.frames import Frame, quoted
from . import syntax
from .expressions import Reader, dotted
from .formula import NO_SIDE, Formula, Side, Variable
from .terms import Expanded, expand
from .tree import Column, Constant, columns_of

_MOST_SHOWN = 200  # characters of a formula in a message


def read(text: str | Formula, frame: Frame | None, taken: Set[str]) -> Formula:
    """Find each name among the columns, or else where linregc was called.

    A `.` stands for no column that is `taken` by another argument.
    """
    if frame is None or frame.is_series:
        raise TypeError("a formula needs a dataframe, as the second argument or as data=")
    if isinstance(text, Formula):
        return text
    free = tuple(name for name in frame.data_names if name not in taken)
    formula = _read_without_caller(text, frame.names, free)
    if formula is None:
        formula = _read(text, Reader(frozenset(frame.names), _callers_names(), frame.rows), free)
    return formula


class _NeedsCallerError(Exception):
    pass


class _NoCaller(Mapping[str, Any]):
    """Stands for the caller's names, and stops the reading if any is looked up."""

    def __getitem__(self, name: str) -> Any:
        raise _NeedsCallerError

    def __iter__(self) -> Iterator[str]:
        raise _NeedsCallerError

    def __len__(self) -> int:
        raise _NeedsCallerError


@lru_cache(maxsize=64)
def _read_without_caller(
    text: str, names: tuple[str, ...], free: tuple[str, ...]
) -> Formula | None:
    """Most formulas use only columns and listed functions, and so are the same at every call."""
    try:
        return _read(text, Reader(frozenset(names), _NoCaller()), free)
    except _NeedsCallerError:
        return None


def _read(text: str, reader: Reader, free: tuple[str, ...]) -> Formula:
    """`free` holds the columns that no other argument names."""
    with reading(text):
        written = syntax.sides(text)
        left = expand(written.targets)
        if not left.terms or not left.is_sum or left.has_intercept:
            raise ValueError(
                'its left side must be one target, or several joined by +, as in "y ~ x"; '
                "write arithmetic there as I(after - before)"
            )
        targets = _checked_side(left, reader)
        absorbed = NO_SIDE
        if written.absorbed is not None:
            absorbed = _checked_side(expand(written.absorbed), reader)
        instrumented = [
            _checked_side(by_degree(expand(part)), reader) for part in written.instrumented or ()
        ]
        used = {name for side in (targets, absorbed, *instrumented) for name in side.columns}
        dot: tuple[str, ...] = ()
        if "." in written.features:
            dot = tuple(name for name in free if name not in used)
        right, offsets = _less_offsets(expand(written.features, dot, begins_with_one=True), reader)
        if dot and offsets.terms:
            dot = tuple(name for name in dot if name not in offsets.columns)
            right = _less_offsets(expand(written.features, dot, begins_with_one=True), reader)[0]
        features = _checked_side(by_degree(right), reader)
        counts = (0, 0)
        if instrumented:
            features = _with_instruments(features, *instrumented)
            counts = len(instrumented[0].terms), len(instrumented[1].terms)
        if not (features.terms or right.has_intercept or absorbed.terms):
            raise ValueError("it has neither features nor an intercept; add some after the ~")
    return Formula(text, targets, features, absorbed, right.has_intercept, offsets, counts)


def _with_instruments(exogenous: Side, endogenous: Side, instruments: Side) -> Side:
    if not (endogenous.terms and instruments.terms):
        raise ValueError("name the endogenous features and their instruments, as [x ~ z]")
    roles = {"exogenous": exogenous, "endogenous": endogenous, "an instrument": instruments}
    role_of: dict[frozenset[str], str] = {}
    for role, side in roles.items():
        for term in side.terms:
            first = role_of.setdefault(frozenset(term), role)
            if first != role:
                raise ValueError(
                    f"{':'.join(term)} is both {first} and {role}; write it once, since the "
                    "exogenous features are their own instruments"
                )
    return Side(
        exogenous.terms + endogenous.terms + instruments.terms,
        exogenous.variables | endogenous.variables | instruments.variables,
    )


def _less_offsets(expanded: Expanded, reader: Reader) -> tuple[Expanded, Side]:
    """The terms that are no offset(...), and a side of those that are."""
    offsets, others = {}, {}
    for name, code in expanded.mentions.items():
        if not (isinstance(code, ast.Call) and dotted(code.func) == "offset"):
            others[name] = code
        elif len(code.args) == 1 and not code.keywords:
            offsets[name] = code.args[0]
        else:
            raise ValueError("offset takes one column, as in offset(log(years))")
    if not offsets:
        return expanded, NO_SIDE
    terms = tuple(term for term in expanded.terms if not offsets.keys().isdisjoint(term))
    if any(len(term) > 1 for term in terms):
        raise ValueError("an offset has no coefficient, so it cannot be part of an interaction")
    side = _checked_side(expanded._replace(terms=terms, mentions=offsets), reader)
    if any(each.is_factor for each in side.variables.values()):
        raise ValueError("an offset must be a number, not a factor")
    rest = tuple(term for term in expanded.terms if term not in terms)
    return expanded._replace(terms=rest, mentions=others), side


@contextmanager
def reading(text: str) -> Iterator[None]:
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        shown = text if len(text) <= _MOST_SHOWN else text[:_MOST_SHOWN] + "..."
        raise ValueError(f'cannot read the formula "{shown}": {error}') from None


def by_degree(expanded: Expanded) -> Expanded:
    """Main effects first, then pairs, and so on."""
    return expanded._replace(terms=tuple(sorted(expanded.terms, key=len)))


def _checked_side(expanded: Expanded, reader: Reader) -> Side:
    variables = {name: variable(code, reader) for name, code in expanded.mentions.items()}
    named = (name for each in variables.values() for name in columns_of(each.tree))
    if absent := [name for name in dict.fromkeys(named) if name not in reader.columns]:
        raise ValueError(f"the frame lacks columns that the formula names: {quoted(absent)}")
    if expanded.slips:
        raise ValueError(expanded.slips[0])
    return Side(expanded.terms, {name: variables[name] for term in expanded.terms for name in term})


def variable(code: ast.expr, reader: Reader) -> Variable:
    if isinstance(code, ast.Name) and code.id.startswith("`"):
        name = code.id[1:-1]
        if name in reader.columns or name.partition(".dt.")[0] not in reader.columns:
            return Variable(Column(name))
        code = syntax.python(name).code  # t.dt.month reads as a name, since it calls nothing
    if not (isinstance(code, ast.Call) and dotted(code.func) == "C"):
        return Variable(reader.whole_tree(code))
    given = dict(zip(("data", "contrasts", ""), code.args, strict=False))
    given |= {str(each.arg): each.value for each in code.keywords}
    data, levels, base = given.pop("data", None), given.pop("levels", None), None
    match given.get("contrasts"):
        case ast.Call(f, arguments, keywords) if dotted(f) in ("Treatment", "contr.treatment"):
            base = next(iter([*arguments, *(each.value for each in keywords)]), None)
            del given["contrasts"]
        case ast.Attribute(ast.Name("contr"), "treatment") | ast.Name("Treatment"):
            del given["contrasts"]
    if data is None or given or isinstance(data, ast.Starred):
        raise ValueError("C takes a column, Treatment(base) and levels=[...], and nothing else")
    base_tree, levels_tree = (
        Constant(None) if c is None else reader.tree(c) for c in (base, levels)
    )
    return Variable(reader.whole_tree(data), True, base_tree, levels_tree)


def _callers_names() -> Mapping[str, Any]:
    caller: FrameType = sys._getframe()
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("linregc."):
        caller = caller.f_back
    return ChainMap(caller.f_locals, caller.f_globals, {"np": np}, caller.f_builtins)
