"""A formula in a saved file: its trees and its expanded terms, so that loading parses nothing."""

from __future__ import annotations

import functools
import math
import re
from typing import Any

import numpy as np

from .._input.formulas import limits
from .._input.formulas.formula import NO_SIDE, Formula, Side, Variable
from .._input.formulas.functions import FUNCTIONS
from .._input.formulas.tree import Call, Column, Constant, Node
from . import pickled_trees
from .fields import Damaged, require

_UNITS = ("W", "D", "h", "m", "s", "ms", "us", "ns")
_FIXED_OFFSET = re.compile(r"UTC|(UTC)?[-+][01]\d:[0-5]\d")
_SIDES = ("targets", "features", "absorbed")


class Unsaveable(ValueError):
    """It holds something that only the caller's Python can give a meaning."""


def write(formula: Formula, is_pickle: bool = False) -> dict[str, Any]:
    sides = {key: _write_side(getattr(formula, key), is_pickle) for key in _SIDES}
    if formula.offsets.terms:
        sides["offsets"] = _write_side(formula.offsets, is_pickle)
    return {"formula": formula.text, "intercept": formula.has_intercept, **sides}


def _write_side(side: Side, is_pickle: bool) -> dict[str, Any]:
    variables = {}
    for name, (tree, is_factor, base, levels) in side.variables.items():
        try:
            variables[name] = {"tree": _write_tree(tree, is_pickle)}
            if is_factor:
                variables[name] |= {
                    "base": _write_tree(base, is_pickle),
                    "levels": _write_tree(levels, is_pickle),
                }
        except Unsaveable as error:
            raise ValueError(
                f"cannot save the term {name}, as loading must run no foreign code: {error}; "
                "compute that term as a column of the frame, or use pickle"
            ) from None
    return {"terms": [list(term) for term in side.terms], "variables": variables}


def _write_tree(node: Node, is_pickle: bool) -> Any:
    if is_pickle:
        return pickled_trees.write(node)
    if isinstance(node, Column):
        return {"column": node.name}
    if isinstance(node, Constant):
        return _write_constant(node.value, node.zone)
    if not isinstance(node, Call):
        called = re.search(r"[\w.]+(?=\()", re.sub(r"\b_\d+\.", "", node.code))
        reason = f"calls {called[0]}, which is not" if called else "has code that is not"
        raise Unsaveable(f"it {reason} among the listed functions")
    written = [node.function, *(_write_tree(each, False) for each in node.arguments)]
    if node.function == "in_zone" and not _is_zone(written[2]):
        raise Unsaveable(f"the time zone {written[2]} has no standard name")
    return written


def _write_constant(value: Any, zone: Any = None) -> Any:
    if isinstance(value, tuple):
        if any(isinstance(item, tuple) for item in value):
            raise Unsaveable("it holds a list within a list")
        return {"list": [_write_constant(item) for item in value]}
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else {"infinity": 1 if value > 0 else -1}
    if isinstance(value, np.datetime64 | np.timedelta64):
        unit, step = np.datetime_data(value.dtype)
        if unit not in _UNITS or step != 1:  # such as months
            value, unit = value.astype(f"{value.dtype.kind}8[s]"), "s"
        count = int(value.astype(np.int64))
        if isinstance(value, np.timedelta64):
            return {"duration": count, "unit": unit}
        if not _is_zone(zone):
            raise Unsaveable(f"the time zone {zone} has no standard name")
        return {"time": count, "unit": unit, "zone": zone}
    if not isinstance(value, str | int | float | None):
        raise Unsaveable(f"it holds an object of the type {type(value).__name__}")
    return value


def read(value: dict[str, Any], is_pickle: bool = False) -> Formula:
    text, has_intercept = value.get("formula"), value.get("intercept")
    if not (isinstance(text, str) and isinstance(has_intercept, bool)):
        raise Damaged('must have the text "formula", and "intercept" as true or false')
    targets, features, absorbed = (_read_side(value.get(key), is_pickle) for key in _SIDES)
    require(bool(targets.terms), "a formula with a target")
    offsets = _read_side(value["offsets"], is_pickle) if "offsets" in value else NO_SIDE
    return Formula(text, targets, features, absorbed, has_intercept, offsets)


def _read_side(value: Any, is_pickle: bool) -> Side:
    rule = 'a formula whose sides have "terms", and the "variables" that those name'
    require(isinstance(value, dict), rule)
    terms, variables = value.get("terms"), value.get("variables")
    require(isinstance(terms, list) and isinstance(variables, dict), rule)
    for term in terms:
        require(isinstance(term, list) and all(isinstance(name, str) for name in term), rule)
        require(len(set(term)) == len(term) > 0, rule)
    require({name for term in terms for name in term} == variables.keys(), rule)
    return Side(
        tuple(map(tuple, terms)), {n: _read_variable(v, is_pickle) for n, v in variables.items()}
    )


def _read_variable(value: Any, is_pickle: bool) -> Variable:
    require(isinstance(value, dict), "a formula whose variables are objects")
    read_tree = pickled_trees.read if is_pickle else _read_tree
    read_constant = pickled_trees.read if is_pickle else _read_constant
    if value.keys() == {"tree"}:
        return Variable(read_tree(value["tree"]))
    require(value.keys() == {"tree", "base", "levels"}, "a formula whose variables have a tree")
    base, levels = read_constant(value["base"]), read_constant(value["levels"])
    return Variable(read_tree(value["tree"]), True, base, levels)


def _read_tree(value: Any, depth: int = 1) -> Node:
    require(depth <= limits.NESTING, f"a formula that is nested at most {limits.NESTING} deep")
    if isinstance(value, dict) and value.keys() == {"column"}:
        require(isinstance(value["column"], str), "a formula whose columns have names")
        return Column(value["column"])
    if not isinstance(value, list):
        return _read_constant(value)
    name, *arguments = value or [None]
    if not isinstance(name, str) or name not in FUNCTIONS:
        raise Damaged(f"has a formula that calls {str(name)[:50]}, which is no listed function")
    function = FUNCTIONS[name]
    count = function.operands + function.options
    require(len(arguments) == count, f"a formula that gives {name} {count} arguments")
    operands = [_read_tree(each, depth + 1) for each in arguments[: function.operands]]
    options = [_read_constant(each) for each in arguments[function.operands :]]
    if name == "in_zone":
        require(_is_zone(options[0].value), "a formula whose time zones are known here")
    return Call(name, (*operands, *options))


def _read_constant(value: Any, may_be_list: bool = True) -> Constant:
    match value:
        case str() | int() | float() | None:
            return Constant(value)
        case {"list": list(items)} if may_be_list:
            return Constant(tuple(_read_constant(item, False).value for item in items))
        case {"infinity": 1 | -1 as sign}:
            return Constant(sign * math.inf)
        case {"duration": int(count), "unit": unit} if unit in _UNITS and abs(count) < 2**63:
            return Constant(np.timedelta64(count, unit))
        case {"time": int(count), "unit": unit, "zone": zone} if unit in _UNITS:
            require(abs(count) < 2**63 and _is_zone(zone), "a formula whose times are valid")
            return Constant(np.datetime64(int(count), unit), zone)
    raise Damaged("has a formula with something that is no column, constant or call")


def _is_zone(zone: Any) -> bool:
    """A library would look any other name up among files and modules."""
    if zone is None:
        return True
    return isinstance(zone, str) and bool(_FIXED_OFFSET.fullmatch(zone) or zone in _known_zones())


@functools.cache
def _known_zones() -> set[str]:
    import zoneinfo

    return zoneinfo.available_timezones()
