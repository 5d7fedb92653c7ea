"""Whether one formula's terms can make a variable of another, such as x from a spline of x."""

from __future__ import annotations

from itertools import product

import numpy as np

from ..containers.views import Floats
from .evaluation import Evaluation, computing, option
from .formula import Formula
from .functions import FUNCTIONS
from .tree import Call, Column, Node, columns_of, nodes_of

_TRIAL_ROWS = 2_000
_TOLERANCE = 1e-7  # of what is left of the variable, beside its spread


def may_span(large: Formula | None, small: Formula | None, name: str) -> bool:
    """Tried on made-up numbers. It is True wherever those cannot tell."""
    if large is None or small is None or name not in small.features.variables:
        return True
    wanted = small.features.variables[name].tree
    columns = set(columns_of(wanted))
    related = {
        label: variable
        for side in (large.features, large.absorbed)
        for label, variable in side.variables.items()
        if columns.issuperset(columns_of(variable.tree))
    }
    if any(it.is_factor or label in large.absorbed.variables for label, it in related.items()):
        return True
    ranges = _ranges([wanted, *(variable.tree for variable in related.values())])
    if ranges is None:
        return True
    rng = np.random.default_rng(0)
    trial = {it: rng.uniform(*ranges.get(it, (0.5, 2.5)), _TRIAL_ROWS) for it in sorted(columns)}
    evaluation = Evaluation(trial, _TRIAL_ROWS)

    def columns_for(tree: Node) -> Floats:
        with computing(name):
            return np.atleast_2d(np.asarray(evaluation.value(tree).data, np.float64))

    try:
        targets = columns_for(wanted)
        features = [
            np.prod(choice, axis=0) * np.ones(_TRIAL_ROWS)
            for term in large.features.terms
            for choice in product(*(columns_for(related[it].tree) for it in term if it in related))
        ]
    except ValueError:  # the columns hold text or times
        return True
    return _is_spanned(np.array(features), targets)


def _ranges(trees: list[Node]) -> dict[str, tuple[float, float]] | None:
    """The bounds of the splines of each column. None if a spline is of something computed."""
    ranges = {}
    for node in (node for tree in trees for node in nodes_of(tree)):
        if isinstance(node, Call) and FUNCTIONS[node.function].is_spline:
            x, knots = node.arguments[0], option(node.arguments[1])
            if not isinstance(x, Column):
                return None
            ranges[x.name] = knots[0], knots[-1]
    return ranges


def _is_spanned(features: Floats, targets: Floats) -> bool:
    is_known = np.isfinite(np.concatenate([features, targets])).all(axis=0)
    if not is_known.any():
        return True
    X, y = (it[:, is_known].T - it[:, is_known].mean(axis=1) for it in (features, targets))
    X /= np.linalg.norm(X, axis=0).clip(min=np.finfo(float).tiny)
    left = y - X @ np.linalg.lstsq(X, y, rcond=None)[0]
    return bool((np.linalg.norm(left, axis=0) <= _TOLERANCE * np.linalg.norm(y, axis=0)).all())
