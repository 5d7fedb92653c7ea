"""Builds the parts of a table from a term and the columns of a frame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..containers import tables
from ..containers.views import Column, Dummies, Part
from . import crossing
from .terms import Numeric, Term, combinations, width_of


def parts_of_term(term: Term, sources: Mapping[str, Any], rows: int) -> Iterator[Part]:
    """The term's features, in the order of its coefficients."""

    def product_of(names: tuple[str, ...]) -> Column:
        return tables.product({name: sources[name] for name in names}, rows)

    if len(term) == 1 and isinstance(term[0], Numeric):
        yield from (sources[name] for name in term[0].names)
        return
    if width_of(term) == 0:
        return
    factors = [source for source in term if not isinstance(source, Numeric)]
    first_factor = term.index(factors[0]) if factors else len(term)
    # The numbers before the first factor vary faster than its dummies, and the others slower.
    fast_products = list(combinations([source.labels for source in term[:first_factor]]))
    if not factors:
        yield from map(product_of, fast_products)
        return
    crossed = crossing.crossed([factor.dummies_in(sources, rows) for factor in factors], rows)
    run_length, choices = _runs_of_dummies(term[first_factor:])
    for choice in combinations(choices):
        slow = tuple(name for name in choice if isinstance(name, str))
        run_start = sum(offset for offset in choice if isinstance(offset, int))
        in_run = crossed.dummy_of_code - run_start
        is_inside = (in_run >= 0) & (in_run < run_length)
        dummy_of_code = np.where(is_inside, in_run, crossing.without_dummy(crossed.dummy_of_code))
        multipliers = tuple(product_of(fast + slow) for fast in fast_products if fast + slow)
        yield Dummies(crossed.codes, dummy_of_code, run_length, multipliers)


def _runs_of_dummies(term: Term) -> tuple[int, list[Sequence[str | int]]]:
    """How many of the crossed factors' dummies one part holds, and what tells the parts apart.

    A part holds a run of dummies whose features are adjacent. In ``a:poly(x, 2):b``, the columns
    of the polynomial vary between a and b, so a run is the dummies of a, at one column and one
    level of b. Each part is one choice from each list: a column's name, or an offset to its run.
    """
    run_length = 1
    cell_count = 1  # of the factors so far
    run_has_ended = False
    choices: list[Sequence[str | int]] = []
    for source in term:
        if isinstance(source, Numeric):
            choices.append(source.names)
            if len(source.names) > 1:
                run_has_ended = True
            continue
        stride = cell_count
        cell_count *= source.width
        if run_has_ended:
            choices.append(range(0, cell_count, stride))
        else:
            run_length = cell_count
    return run_length, choices
