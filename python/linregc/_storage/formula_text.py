"""Makes trees of a formula as format version 2 held it: as text, and what its transforms learnt."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from .._input.formulas import reading, spellings, syntax
from .._input.formulas.evaluation import option
from .._input.formulas.expressions import Reader, dotted
from .._input.formulas.formula import NO_SIDE, Formula, Side
from .._input.formulas.learning import LEARNERS, standardised
from .._input.formulas.spellings import Spelling
from .._input.formulas.terms import Expanded, expand
from .._input.formulas.tree import Call, Node, call, columns_of

State = Mapping[str, Mapping[str, Any]]  # what each transform has learnt, by the text of its call


def from_text(
    text: str, dot: Sequence[str], state: State, objects: Mapping[str, Any] | None = None
) -> Formula:
    """Only a pickle has the caller's `objects`. Without them, none of the text is run.

    It is read as it was then, also where today's reader would refuse a slip.
    """
    reader = _Version2Reader(state, objects)
    with reading.reading(text):
        written = syntax.sides(text)
        if written.absorbed is not None:
            raise ValueError("it has a |")
        if written.instrumented is not None:
            raise ValueError("it has more than one ~")
        targets = _side(expand(written.targets), reader)
        # A column named 1 was taken for the intercept.
        columns = tuple(name for name in dot if name not in (*targets.columns, "1"))
        right = expand(written.features, columns, begins_with_one=True)
        features = _side(reading.by_degree(right), reader)
    return Formula(text, targets, features, NO_SIDE, right.has_intercept)


def _side(expanded: Expanded, reader: Reader) -> Side:
    names = dict.fromkeys(name for term in expanded.terms for name in term)
    variables = {name: reading.variable(expanded.mentions[name], reader) for name in names}
    return Side(expanded.terms, variables)


def _calls_a_summary(code: ast.expr) -> bool:
    called = (node.func for node in ast.walk(code) if isinstance(node, ast.Call))
    names = {getattr(each, "attr", None) or getattr(each, "id", None) for each in called}
    return not names.isdisjoint(LEARNERS.keys() - spellings.TRANSFORMS.keys())


class _Version2Reader(Reader):
    """It knows only the functions that were listed then, and takes any other name for a column."""

    def __init__(self, state: State, objects: Mapping[str, Any] | None) -> None:
        super().__init__((), objects or {})
        self._state, self._is_pickle = state, objects is not None

    def column_named(self, name: str) -> str | None:
        if name.startswith("`"):
            return name[1:-1]
        return None if name in self.visible else name

    def listed(self, code: ast.expr) -> Node | None:
        """A summary was not learnt, so the code around one stays the caller's, to run each time."""
        is_transform = isinstance(code, ast.Call) and dotted(code.func) in spellings.TRANSFORMS
        if self._is_pickle and not is_transform and _calls_a_summary(code):
            return None
        return super().listed(code)

    def function(self, path: str) -> Spelling | None:
        return None

    def member(self, name: str, table: Mapping[str, Spelling]) -> Spelling | None:
        return None

    def guarded(self, tree: Node) -> set[str]:
        """A guard on any column then held for them all."""
        return set(columns_of(tree)) if super().guarded(tree) else set()

    def check_exclusive_or(self, operands: Sequence[Node]) -> None:
        pass

    def refuse_ordered(self, name: str) -> None:
        pass

    def foreign(self, code: ast.expr) -> Node:
        if not self._is_pickle:
            raise ValueError(f"{ast.unparse(code)[:100]} is no column, constant or listed function")
        return super().foreign(code)

    def read_call(self, code: ast.Call) -> Node | None:
        tree = super().read_call(code)
        name = dotted(code.func)
        if not (name in spellings.TRANSFORMS and name in LEARNERS and isinstance(tree, Call)):
            return tree
        learnt = self._state.get(ast.unparse(code))
        if learnt is None:
            raise ValueError(f"the file lacks what {name} has learnt")
        x, *options = tree.arguments
        if name == "bs":
            _, _, degree, is_whole, _, _, extrapolation = map(option, options)
            return call("b_splines", x, tuple(learnt["knots"]), extrapolation, degree, is_whole)
        if name != "poly":
            return standardised(x, learnt["center"], learnt["scale"])
        degree, is_raw = map(option, options)
        if is_raw:
            return call("powers", x, degree)
        return call("polynomials", x, tuple(learnt["alpha"]), tuple(learnt["norms2"]))
