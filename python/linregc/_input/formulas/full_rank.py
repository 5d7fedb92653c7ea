"""Chooses which factors lose their base in each term, so that the features are independent.

The rule is formulaic's. A factor is the constant plus the factor without its base, so a term is
a sum of pieces. The pieces that no earlier term has are kept, and merged again where they can be.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import product

from . import limits
from .terms import WrittenTerm

ScopedTerm = tuple[tuple[str, bool], ...]  # each variable, and whether it is reduced


def scoped_terms(
    terms: Sequence[WrittenTerm], reducible: Container[str], has_intercept: bool
) -> Iterator[ScopedTerm]:
    """A `reducible` variable, a factor or a whole spline, may lose one column to the constant.

    With A' for A reduced, A:B spans 1 + A' + B' + A':B'. So 1 + A + A:B gives A' and A:B'.
    """
    _require_few_pieces(terms, reducible)
    spanned: set[frozenset[tuple[str, bool]]] = {frozenset()} if has_intercept else set()
    for term in terms:
        choices = ([(name, True), None] if name in reducible else [(name, False)] for name in term)
        pieces = [tuple(filter(None, choice)) for choice in product(*choices)]
        yield from _merged([piece for piece in pieces if frozenset(piece) not in spanned])
        spanned.update(map(frozenset, pieces))


def _require_few_pieces(terms: Iterable[WrittenTerm], reducible: Container[str]) -> None:
    pieces = 0
    for term in terms:
        factors = sum(name in reducible for name in term)
        if factors > limits.FACTORS_IN_A_TERM:
            raise ValueError(
                f"a term crosses {factors} factors, and the limit is {limits.FACTORS_IN_A_TERM}; "
                "combine them into one column"
            )
        pieces += 2**factors
    if pieces > limits.TERMS:
        raise ValueError(f"the formula's factors make more than {limits.TERMS:,} terms")


def _merged(pieces: list[ScopedTerm]) -> list[ScopedTerm]:
    """x, and x times a factor without its base, make x times the whole factor."""
    kept: list[ScopedTerm] = []
    for piece in sorted(pieces, key=len):
        for other in kept:
            factor = _only_extra_factor(piece, other)
            if factor is not None:
                whole = tuple((name, is_reduced and name != factor) for name, is_reduced in piece)
                kept = _merged([*(each for each in kept if each != other), whole])
                break
        else:
            kept.append(piece)
    return kept


def _only_extra_factor(piece: ScopedTerm, other: ScopedTerm) -> str | None:
    """The factor without its base, if `piece` is `other` times that and no more."""
    if len(piece) != len(other) + 1:
        return None
    (name, is_reduced), *more = set(piece) - set(other)
    return name if is_reduced and not more else None
