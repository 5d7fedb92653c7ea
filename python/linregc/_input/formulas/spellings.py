"""The ways in which a formula's text may spell each listed function."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .functions import ON_FLOATS, TIME_PARTS
from .tree import Constant, Node, call


class Spelling(NamedTuple):
    """`build` makes the tree from a node for each of `operands`, and then for each of `options`."""

    build: Callable[..., Node]
    operands: tuple[str, ...] = ("x",)
    options: Mapping[str, Any] = {}  # with their defaults; REQUIRED if there is none


REQUIRED = object()

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.USub: "negative",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


def _as(function: str, *operands: str, **options: Any) -> Spelling:
    return Spelling(partial(call, function), operands or ("x",), options)


def _clip(x: Node, *bounds: Node) -> Node:
    """Lower and upper bounds in turn, of which None is no bound."""
    for j, bound in enumerate(bounds):
        if bound != Constant(None):
            x = call("minimum" if j % 2 else "maximum", x, bound)
    return x


def _is_known(x: Node) -> Node:
    return call("~", call("isnan", x))


_BOUNDS = {"lower_bound": None, "upper_bound": None}
_SUMMARIES = {name: _as(name) for name in ("min", "max", "mean", "median", "sum")}
_SUMMARIES["quantile"] = _as("quantile", q=0.5)

# These are the same with and without `np.`, and no function of the caller's replaces them.
NUMPY_FUNCTIONS = {
    **{name: _as(name) for name in (*ON_FLOATS, "isnan")},
    **{name: _as(name, "x1", "x2") for name in ("power", "minimum", "maximum")},
    "round": _as("round", "a", decimals=0),
    "where": _as("where", "condition", "x", "y"),
    "clip": Spelling(_clip, ("a",), dict.fromkeys(["a_min", "a_max", "min", "max"])),
}
TRANSFORMS = {
    "I": Spelling(lambda x: x, ("data",)),
    "center": _as("center", "data"),
    "scale": _as("scale", "data", center=True, scale=True, ddof=1),
    "poly": _as("poly", degree=1, raw=False),
    "bs": _as(
        "bs",
        **{"df": None, "knots": None, "degree": 3, "include_intercept": False},
        **_BOUNDS,
        extrapolation="raise",
    ),
}
RESERVED = NUMPY_FUNCTIONS | {f"np.{name}": each for name, each in NUMPY_FUNCTIONS.items()}
RESERVED |= TRANSFORMS

# These give way to a function of the caller's that has the same name.
FUNCTIONS = {
    "cr": _as("cr", df=None, knots=None, **_BOUNDS, constraints=None, extrapolation="extend"),
    "fmin": _as("fmin", "x1", "x2"),
    "fmax": _as("fmax", "x1", "x2"),
    **_SUMMARIES,
    "std": _as("std", ddof=1),
}
# What NumPy's own functions mean, under whatever name the caller has them.
OF_NUMPY = NUMPY_FUNCTIONS | {name: FUNCTIONS[name] for name in ("fmin", "fmax", *_SUMMARIES)}
OF_NUMPY |= {f"nan{name}": each for name, each in _SUMMARIES.items()}
OF_NUMPY |= {"amin": _as("min"), "amax": _as("max")}
OF_NUMPY |= dict.fromkeys(["std", "nanstd"], Spelling(lambda x: call("std", x, 0)))

# The methods of a series, which is the first operand.
METHODS = {
    **_SUMMARIES,
    "std": FUNCTIONS["std"],
    "abs": _as("magnitude"),
    "round": _as("round", decimals=0),
    "clip": Spelling(_clip, options={"lower": None, "upper": None}),
    "isin": _as("isin", values=REQUIRED),
    "between": _as("between", "x", "left", "right"),
    "isna": _as("isnan"),
    "isnull": _as("isnan"),
    "notna": Spelling(_is_known),
    "notnull": Spelling(_is_known),
    "fillna": _as("fillna", "x", "value"),
    "combine_first": _as("fillna", "x", "other"),
    "where": Spelling(lambda x, c, other: call("where", c, x, other), ("x", "cond", "other")),
    "mask": Spelling(lambda x, c, other: call("where", c, other, x), ("x", "cond", "other")),
    **{f"str.{name}": _as(name) for name in ("upper", "lower", "strip", "len")},
    **{f"str.{name}": _as(name, pat=REQUIRED) for name in ("startswith", "endswith")},
    "dt.total_seconds": _as("total_seconds"),
}
ATTRIBUTES = {f"dt.{name}": _as(name) for name in (*TIME_PARTS, "days")}
ATTRIBUTES |= dict.fromkeys(["dt.weekday", "dt.day_of_week"], _as("dayofweek"))
ACCESSORS = ("dt", "str", "cat")

# The caller's code is given the rows with nulls only if it mentions one of these.
HANDLING_NULLS = {"isnan", "isna", "isnull", "notna", "notnull", "fillna", "nan_to_num"}
HANDLING_NULLS |= {"combine_first", "fmin", "fmax", "nansum", "nanmean", "nanmin", "nanmax"}
# Methods of a series, and functions of NumPy, whose result depends on the order of the rows.
ORDERED = {"shift", "diff", "pct_change", "rolling", "expanding", "ewm", "groupby", "roll"}
ORDERED |= {"cumsum", "cumprod", "cummin", "cummax", "ffill", "bfill", "interpolate"}

# What R and other libraries call ours.
SYNONYMS = {
    **dict.fromkeys(["ns", "rcs", "cs", "cc", "s", "spline"], "cr"),
    **dict.fromkeys(["factor", "as.factor", "as_factor", "ordered", "relevel", "i", "c"], "C"),
    **dict.fromkeys(["standardize", "standardise", "zscore"], "scale"),
    **dict.fromkeys(["ifelse", "if_else"], "where"),
    **dict.fromkeys(["is.na", "isna", "isnull"], "isnan"),
    **{"ln": "log", "pmin": "minimum", "pmax": "maximum", "sd": "std", "ceiling": "ceil"},
    **{"asinh": "arcsinh", "asin": "arcsin", "acos": "arccos", "atan": "arctan"},
}


def unknown_function(name: str) -> ValueError:
    word = name.removeprefix("np.")
    if word in ORDERED or word in ("lag", "lead"):
        return depends_on_order(word)
    if word == "offset":
        return ValueError("offset(...) must be a term of its own among the features")
    known = [*NUMPY_FUNCTIONS, *TRANSFORMS, *FUNCTIONS, "C"]
    nearest = SYNONYMS.get(word) or difflib.get_close_matches(word.lower(), known, 1, 0)[0]
    if word not in SYNONYMS and callable(vars(np).get(word)):
        nearest = f"np.{word}"
    return ValueError(f"it calls {name}, which is no known function; the nearest is {nearest}")


def depends_on_order(name: str) -> ValueError:
    return ValueError(
        f"{name} depends on the other rows and their order, and so would change with the rows "
        "that are predicted; compute it as a column of the frame"
    )
