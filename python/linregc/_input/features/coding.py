"""Chooses the levels and cells that give features, so that no feature repeats the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..containers.views import Mask
from ..formulas import limits
from ..formulas.formula import Formula
from ..formulas.full_rank import scoped_terms
from . import crossing
from .terms import Categorical, Cells, Numeric, Sources, Term, factors_of, numbers_of, width_of

Variables = Mapping[str, Numeric | Categorical]  # the source of each of a formula's variables


def frame_terms(terms: Sequence[Term], is_penalised: bool, fit_intercept: bool) -> tuple[Term, ...]:
    """Without a formula, each factor's first level is its base.

    A penalty keeps every level. With no intercept, the first factor keeps all of its own.
    """
    needs_base = fit_intercept and not is_penalised
    coded: list[Term] = []
    for (source,) in terms:
        if isinstance(source, Categorical):
            coded.append((Categorical(source.name, source.levels, 0 if needs_base else None),))
            needs_base = not is_penalised  # the dummies so far sum to 1, as an intercept does
        else:
            coded.append((source,))
    return tuple(coded)


def formula_terms(
    formula: Formula, variables: Variables, is_penalised: bool, fit_intercept: bool
) -> tuple[Term, ...]:
    """A variable loses a column in each term where the other terms already span that column."""
    whole = dict(variables)
    reduced: dict[str, Numeric | Categorical] = {}
    for name, source in variables.items():
        variable = formula.features.variables[name]
        if isinstance(source, Categorical):
            levels, base = variable.coding(name, source.levels)
            whole[name] = Categorical(name, levels)
            if not is_penalised:
                reduced[name] = Categorical(name, levels, base)
            continue
        drops_first_column = variable.is_natural_spline if is_penalised else variable.sums_to_one
        if drops_first_column:
            reduced[name] = Numeric(source.names[1:])
    return tuple(
        tuple(reduced[name] if is_reduced else whole[name] for name, is_reduced in term)
        for term in scoped_terms(formula.features.terms, reduced, fit_intercept)
    )


def chunk_terms(formula: Formula, variables: Variables) -> tuple[Term, ...]:
    """Every term that `formula_terms` may choose, with all of its levels."""
    written = formula.features.terms
    reducible = {
        name
        for name, source in variables.items()
        if isinstance(source, Categorical) or formula.features.variables[name].sums_to_one
    }
    candidates: list[Sequence[str]] = list(written)
    for fit_intercept in (True, False):
        for scoped in scoped_terms(written, reducible, fit_intercept):
            candidates.append([name for name, _ in scoped])
    # Terms that differ only in the order of their variables are one term.
    distinct = {
        frozenset(names): tuple(variables[name] for name in names) for names in candidates if names
    }
    for term in distinct.values():
        factors = list(factors_of(term))
        if len(factors) > 1 and width_of(factors) > limits.ALL_CELLS:
            raise ValueError(
                f"{_interaction_name(factors)} has {width_of(factors):,} cells, which is "
                "too many for chunks; fit all the rows at once"
            )
    return tuple(distinct.values())


def with_occupied_cells(term: Term, sources: Sources, rows: int, used: Callable[[], Mask]) -> Term:
    """A large interaction keeps only the cells of the rows that are `used`."""
    factors = list(factors_of(term))
    if len(factors) < 2 or width_of(factors) <= max(limits.ALL_CELLS, rows):
        return term
    if width_of(factors) > np.iinfo(np.int64).max:
        raise ValueError(f"{_interaction_name(factors)} has more than 2**63 cells")
    cells = crossing.cell_of_row([factor.dummies_in(sources, rows) for factor in factors], rows)
    occupied = sorted(set(cells[used() & (cells >= 0)].tolist()))
    first = term.index(factors[0])
    return (*term[:first], Cells(tuple(factors), tuple(occupied)), *numbers_of(term[first:]))


def base_columns(formula: Formula, terms: Sequence[Term]) -> list[int]:
    """The features of base levels, in the terms where a factor keeps its base."""
    found: list[int] = []
    start = 0
    for term in terms:
        is_base = np.zeros([source.width for source in term], bool)  # an axis for each source
        for axis, source in enumerate(term):
            if isinstance(source, Categorical) and source.base is None:
                variable = formula.features.variables[source.name]
                _, base = variable.coding(source.name, source.levels)
                is_base.swapaxes(0, axis)[base] = True
        found += (start + np.flatnonzero(is_base.ravel(order="F"))).tolist()
        start += is_base.size
    return found


def _interaction_name(factors: Sequence[Categorical]) -> str:
    return ":".join(factor.name for factor in factors)
