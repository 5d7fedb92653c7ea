"""What the lottery's models share: a contest, and the ways to call linregc and the peers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from harness import Call
from lottery_draws import Data
from r_peer import R
from sklearn.base import clone

# Makes the call that is timed. It runs in the contender's own process, and is not timed itself.
Entry = Callable[[], Call]
_TIGHTER = (1, 1e-1, 1e-2, 1e-4)  # times a peer's default tolerance
Solution = tuple[Any, Any]  # the coefficients, with a row for each target or class; the intercept
REACHED = 1e-4  # of the least objective


@dataclass
class Contest:
    """`summary` makes a few numbers of an answer, and `agrees` compares ours with a peer's."""

    ours: Entry
    peers: dict[str, list[Entry]]  # each is tried in turn, until one gives our answer
    summary: Callable[[Any], Any]
    agrees: Callable[[Any, Any], bool] = lambda ours, theirs: theirs <= ours + REACHED * abs(ours)
    in_r: dict[str, Callable[[R], Call]] = field(default_factory=dict)


def our_entry(
    data: Data,
    model: Callable[..., Any],
    estimator: Any = None,
    answer: Callable[[Any], Any] = lambda fit: (fit.coef, fit.intercept),
    **options: Any,
) -> Entry:
    """Through the draw's interface."""

    def entry() -> Call:
        interface = data.drawn.interface
        if interface == "estimator":
            given = {name: options[name] for name in options.keys() & {"sample_weight"}}
            return partial(fitted, estimator, data.table(), data.y, **given)
        if interface == "formula":
            terms = [*data.names, "factor"] if data.drawn.levels else data.names
            arguments = "y ~ " + " + ".join(terms), data.table(y=data.y)
        else:
            arguments = data.table(), data.y
        return lambda: answer(model(*arguments, **options))

    return entry


def fitted(estimator: Any, X: Any, y: np.ndarray, **options: Any) -> Solution:
    estimator.fit(X, y, **options)
    return estimator.coef_, estimator.intercept_


def on_design(data: Data, function: Callable[[Any], Any], by_columns: bool = False) -> list[Entry]:
    """A peer starts from our container, but gets a factor's dummies and CSC for nothing."""

    def entry() -> Call:
        if scipy.sparse.issparse(data.design):
            design = data.design.tocsc() if by_columns else data.design
            return partial(function, design if design.dtype.kind == "f" else design.astype(float))
        is_formula = data.drawn.interface == "formula"
        table = data.table(y=data.y) if is_formula else data.table()

        def call() -> Any:
            X = np.asarray(table[data.names] if is_formula else table)
            return function(X if X.dtype.kind == "f" else X.astype(float))

        return call

    return [entry]


def by_estimator(
    data: Data, estimator: Any, by_columns: bool = False, **options: Any
) -> list[Entry]:
    """It gets the loosest tolerance that serves, as if its user knew it."""
    variants = [estimator]
    if tolerance := estimator.get_params().get("tol"):
        variants = [clone(estimator).set_params(tol=tolerance * each) for each in _TIGHTER]
    calls = (partial(fitted, each, y=data.y, **options) for each in variants)
    return [entry for call in calls for entry in on_design(data, call, by_columns)]


def predictors(data: Data, solution: Solution) -> np.ndarray:
    coef, intercept = (np.asarray(each, float) for each in solution)
    return data.design @ (coef if data.drawn.outputs > 1 else coef.ravel()).T + intercept


def in_r_as_matrix(data: Data, code: str) -> Callable[[R], Call]:
    """The code has X and y, and gives the intercept and then the coefficients."""

    def entry(session: R) -> Call:
        session.put("X", data.design)
        session.put("y", data.y)
        return lambda: (lambda values: (values[1:], values[0]))(session.run(code))

    return entry


def in_r_as_table(data: Data, code: str, **more: Any) -> Callable[[R], Call]:
    """The code has `table`, which holds the numbers, y and any more columns."""

    def entry(session: R) -> Call:
        session.put("X", data.X)
        session.run('table <- setNames(as.data.frame(X), paste0("x", seq_len(ncol(X)) - 1)); 0')
        for name, column in {"y": data.y, **more}.items():
            session.put(f"table${name}", column)
        return session.call(code)

    return entry
