"""Parses a formula with formulaic, and tells whether it holds only what a saved file may.

Nothing here runs any part of a formula.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple

from .._extras import needs

# Each of these works row by row, under its own name and under `np.`.
NUMPY_FUNCTIONS = (
    *("log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square", "power"),
    *("abs", "sign", "floor", "ceil", "round", "minimum", "maximum", "clip", "where", "isnan"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
)
# formulaic's transforms, and the names of what each learns.
STATEFUL = {
    "center": {"center", "scale", "ddof"},
    "scale": {"center", "scale", "ddof"},
    "poly": {"alpha", "norms2"},
    "bs": {"knots", "lower_bound", "upper_bound"},
}
FUNCTIONS = {*NUMPY_FUNCTIONS, *(f"np.{name}" for name in NUMPY_FUNCTIONS), *STATEFUL, "I"}
CONSTANTS = ("np.pi", "np.e")

_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.UAdd, ast.USub),
    *(ast.BitAnd, ast.BitOr, ast.BitXor, ast.Invert),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_STRING_OR_QUOTED_NAME = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`([^`]*)`""")

ScopedTerm = tuple[tuple[str, bool], ...]  # each variable, and whether it lacks its base


class Variable(NamedTuple):
    """What a term is a product of. In its Python, a name in backquotes can only be a column."""

    tree: ast.expr
    is_factor: bool = False  # it is C(tree, Treatment(base), levels=levels)
    base: ast.expr | None = None
    levels: ast.expr | None = None

    @property
    def trees(self) -> list[ast.expr]:
        return [tree for tree in (self.tree, self.base, self.levels) if tree is not None]


class Side(NamedTuple):
    terms: tuple[tuple[str, ...], ...]
    variables: dict[str, Variable]
    names: tuple[str, ...]  # of the columns and of the caller's objects in it
    has_intercept: bool
    has_dot: bool
    mentioned: tuple[str, ...]  # as terms of their own, be it only to take them away


@lru_cache(maxsize=64)
def parse(text: str, dot: tuple[str, ...]) -> tuple[Side, Side]:
    """The targets and the features, where `.` stands for those of `dot` that no target uses."""
    with needs("formulaic", "formula"):
        from formulaic import Formula, SimpleFormula
        from formulaic.errors import FormulaicError
        from formulaic.parser.algos.tokenize import tokenize

    def tildes(part: str) -> list[Any]:
        return [
            token
            for token in tokenize(part)
            if token.token == "~" or (token.kind is token.Kind.OPERATOR and "~" in token.token)
        ]

    def side(part: str, available: list[str]) -> Side:
        if tildes(part):  # formulaic would run some of what precedes it
            raise ValueError("it has more than one ~")
        context = {"__formulaic_variables_available__": available}
        terms = Formula.from_spec(part, context=context)
        if not isinstance(terms, SimpleFormula):
            raise ValueError("it has parts divided by |; join them with +")
        tokens = list(tokenize(part))
        for base, power in pairwise(tokens):
            if (
                power.token in ("^", "**")
                and base.kind in (base.Kind.NAME, base.Kind.PYTHON)
                and base.token != "."
            ):
                raise ValueError(
                    f"crossing adds nothing here; write I({base.token}**2) for a square"
                )
        return _side(
            terms,
            [
                token.token
                for token in tokens
                if token.kind is token.Kind.NAME or token.token == "."
            ],
        )

    try:
        found = tildes(text)
        at = text.index("~", found[0].source_start) if found else 0
        targets = side(text[:at], [])
        if not targets.terms or any(len(term) > 1 for term in targets.terms):
            raise ValueError('it has no target, or a product for one; write it as "y ~ x"')
        taken = set(map(column_name, targets.names))
        features = side(text[at + 1 :], [name for name in dot if name not in taken])
        if not features.terms:
            raise ValueError("it has no features; add some after the ~")
    except (FormulaicError, SyntaxError, ValueError) as error:
        reason = str(error).split("\n")[0]
        raise ValueError(f'cannot read the formula "{text}": {reason}') from None
    return targets, features


def _side(parsed: Any, mentioned: list[str]) -> Side:
    terms = [term.factors for term in parsed if str(term) != "1"]
    variables = {factor.expr: _variable(factor) for term in terms for factor in term}
    names = (n for each in variables.values() for tree in each.trees for n in free_names(tree))
    return Side(
        tuple(tuple(factor.expr for factor in term) for term in terms),
        variables,
        tuple(dict.fromkeys(names)),
        len(terms) < len(parsed),
        "." in mentioned,
        tuple(name for name in mentioned if name != "."),
    )


def _variable(factor: Any) -> Variable:
    if factor.eval_method.value == "literal":
        raise ValueError(f"{factor.expr} is no variable; write a product as I({factor.expr} * x)")
    tree = _column(factor.expr) if factor.eval_method.value == "lookup" else _python(factor.expr)
    for node in ast.walk(tree):
        match node:
            case ast.BinOp(_, ast.BitXor(), ast.Constant(int() | float())):
                raise ValueError(
                    f"^ in {factor.expr} is Python's exclusive or; write ** for a power"
                )
    if not (isinstance(tree, ast.Call) and ast.unparse(tree.func) == "C"):
        return Variable(tree)
    given = dict(zip(("data", "contrasts", ""), tree.args, strict=False))
    given |= {str(each.arg): each.value for each in tree.keywords}
    data, levels, base = given.pop("data", None), given.pop("levels", None), None
    match given.get("contrasts"):
        case ast.Call(f, arguments, keywords) if ast.unparse(f) in ("Treatment", "contr.treatment"):
            base = next(iter([*arguments, *(each.value for each in keywords)]), None)
            del given["contrasts"]
    if data is None or given:
        raise ValueError(
            f"{factor.expr} is not supported; C takes a column, Treatment(base) and levels=[...]"
        )
    return Variable(data, True, base, levels)


def _python(code: str) -> ast.expr:
    """Parse Python in which columns may be named by backquotes, or by `Q("name")`."""

    class Unquote(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            match node:
                case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
                    return _column(name)
            return self.generic_visit(node)

    plain = _STRING_OR_QUOTED_NAME.sub(lambda m: m[0] if m[1] is None else f"Q({m[1]!r})", code)
    tree: ast.expr = Unquote().visit(ast.parse(plain.strip(), mode="eval").body)
    return tree


def _column(name: str) -> ast.Name:
    return ast.Name(f"`{name}`", ast.Load())


def column_name(name: str) -> str:
    return name[1:-1] if name.startswith("`") else name


def free_names(node: ast.AST) -> Iterator[str]:
    """The names in it, other than those of listed functions and constants."""
    if isinstance(node, ast.Name):
        yield node.id
    elif not (isinstance(node, ast.Attribute) and ast.unparse(node) in CONSTANTS):
        is_listed = isinstance(node, ast.Call) and ast.unparse(node.func) in FUNCTIONS
        for child in list(ast.iter_child_nodes(node))[is_listed:]:
            yield from free_names(child)


def stateful_calls(tree: ast.expr) -> dict[str, str]:
    """The text of each call of a listed transform that learns, and that transform."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {
        ast.unparse(call): name for call in calls if (name := ast.unparse(call.func)) in STATEFUL
    }


def objections(node: ast.expr) -> Iterator[str]:
    """What it holds beyond columns, constants, operators and listed functions."""
    children: Sequence[ast.expr] = ()
    match node:
        case ast.Name() | ast.Constant(int() | float() | str() | None):
            pass
        case ast.Attribute() if ast.unparse(node) in CONSTANTS:
            pass
        case ast.List(items) | ast.Tuple(items):
            children = items
        case ast.UnaryOp(op, operand) if isinstance(op, _OPERATORS):
            children = [operand]
        case ast.Compare(left, [comparison], [right]) if isinstance(comparison, _OPERATORS):
            children = [left, right]
        case ast.BinOp(left, operator, right) if isinstance(operator, _OPERATORS):
            children = [left, right]
        case ast.Call(function, arguments, keywords):
            name = ast.unparse(function)
            children = [*arguments, *(each.value for each in keywords)]
            if name not in FUNCTIONS:
                yield f"it calls {name}, which is not among the listed functions"
            for each in keywords:
                if each.arg is None or each.arg.startswith("_") or each.arg == "out":
                    yield f"it passes {ast.unparse(each)} to {name}"
        case _:
            yield f"it has {ast.unparse(node)}, which is no column, constant, operator or function"
    for child in children:
        yield from objections(child)


def scoped_terms(
    terms: Iterable[tuple[str, ...]], spanning: Container[str], has_intercept: bool
) -> Iterator[ScopedTerm]:
    """Terms of full rank, by formulaic's rule. A `spanning` variable's features sum to 1."""
    spanned: set[frozenset[tuple[str, bool]]] = {frozenset()} if has_intercept else set()
    for term in terms:
        choices = ([(name, True), None] if name in spanning else [(name, False)] for name in term)
        pieces = [tuple(filter(None, choice)) for choice in product(*choices)]
        yield from _merged([piece for piece in pieces if frozenset(piece) not in spanned])
        spanned.update(map(frozenset, pieces))


def _merged(pieces: list[ScopedTerm]) -> list[ScopedTerm]:
    """x, and x times a factor without its base, make x times the whole factor."""
    kept: list[ScopedTerm] = []
    for piece in sorted(pieces, key=len):
        for other in kept:
            (name, is_reduced), *more = set(piece) - set(other) or [("", False)]
            if is_reduced and not more and len(piece) == len(other) + 1:
                whole = tuple((name, False) if each[0] == name else each for each in piece)
                kept = _merged([*(each for each in kept if each != other), whole])
                break
        else:
            kept.append(piece)
    return kept
