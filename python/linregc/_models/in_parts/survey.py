"""The first pass: the moments of all the rows, and their classes and clusters."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._input import class_order
from ..._input.features.factors import Order
from ..._input.formulas.formula import Formula
from ..._input.grouping import padding
from ..squares.accumulator import Accumulator
from . import checksums
from .checksums import Checksums
from .parts import Arguments, Parts
from .reading import Reading, read


class Survey(NamedTuple):
    accumulator: Accumulator
    checksums: Checksums
    n_unweighted: int
    # The rest are empty for parts that have no row to use.
    labels: list[NDArray[Any]]  # each different set of classes that a part has
    orders: list[Order]  # and each order of their type
    clusters: list[dict[Any, None]]  # for each column, its labels as they first appear
    family_columns: frozenset[str]  # that were given, also by a formula
    family_sources: dict[str, str | None]

    def classes(self, formula: Formula | None) -> NDArray[Any] | None:
        return class_order.of_chunks(self.labels, self.orders, formula) if self.labels else None

    def unweighted_rows(self) -> dict[str, int]:
        return {"_n_unweighted": self.n_unweighted} if self.n_unweighted else {}


def survey(parts: Parts, reading: Reading, again_for: str | None) -> Survey:
    """`again_for` says what will read the parts again, if anything will."""
    if again_for and not parts.is_repeatable:
        raise ValueError(
            f"{again_for} needs several passes over the data, but this source can be read only "
            "once. Save it first, as to Parquet, or load it into memory"
        )
    found = parts.reduce(_survey_part, (reading, again_for is not None), _merged)
    if found.accumulator.n_samples == 0:
        raise ValueError("X has no rows of positive weight")
    for labels in found.clusters:
        padding.require_distinct(np.fromiter(labels, object), "cluster")
    return found


def merge_accumulators(accumulators: list[Accumulator]) -> Accumulator:
    return sum(accumulators, Accumulator())


def _survey_part(arguments: Arguments, shared: tuple[Reading, bool]) -> Survey:
    reading, is_read_again = shared
    part = read(arguments, reading)
    data = part.data
    accumulator = Accumulator()._update(data, reading.threads)
    n_unweighted = int(np.count_nonzero(~part.used)) - data.n_dropped
    no_sums = Checksums(0, {})
    if not part.used.any():
        return Survey(accumulator, no_sums, n_unweighted, [], [], [], frozenset(), {})
    clusters = part.clusters()
    given = (role for role, table in data.family_columns._asdict().items() if table is not None)
    return Survey(
        accumulator,
        checksums.of_part(part, clusters) if is_read_again else no_sums,
        n_unweighted,
        [] if data.classes is None else [data.classes],
        [data.label_order],
        [dict.fromkeys(way.labels) for way in clusters],
        frozenset(given),
        dict(data.family_sources),
    )


def _merged(surveys: list[Survey]) -> Survey:
    labels = {tuple(classes.tolist()): classes for each in surveys for classes in each.labels}
    clusters: list[dict[Any, None]] = [{} for _ in range(max(len(s.clusters) for s in surveys))]
    for each in surveys:
        for seen, more in zip(clusters, each.clusters, strict=False):
            seen.update(more)
    return Survey(
        merge_accumulators([each.accumulator for each in surveys]),
        checksums.merged([each.checksums for each in surveys]),
        sum(each.n_unweighted for each in surveys),
        list(labels.values()),
        list(dict.fromkeys(order for each in surveys for order in each.orders)),
        clusters,
        frozenset().union(*(each.family_columns for each in surveys)),
        {role: name for each in surveys for role, name in each.family_sources.items()},
    )
