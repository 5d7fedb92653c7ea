"""The later passes, in each of which the parts answer one question of the core's."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc
from ..._choices import WeightKind
from ..._input import class_order
from ..._input.containers.views import Floats, Indices, Table
from ..base.error_options import any_case
from ..squares.moments import Moments
from . import checksums
from .checksums import Checksums
from .parts import Arguments, Parts
from .reading import Clusters, Part, Reading, read
from .survey import Survey

# Tells the core that a column was given, which it will not read.
STAND_IN = Table(np.empty(0))
_Reply = tuple[Floats, Checksums]


class _Question(NamedTuple):
    numbers: Floats
    reading: Reading
    inputs: _input.Inputs
    options: _linregc.GlmOptions
    cluster_keys: list[dict[Any, int]]  # empty unless the answer is by cluster


class Source:
    """Surveyed parts, as the core's fits in parts take them."""

    def __init__(
        self,
        parts: Parts,
        reading: Reading,
        survey: Survey,
        moments: Moments,
        options: _linregc.GlmOptions,
        classes: NDArray[Any] | None = None,
    ) -> None:
        """The moments have the fit's features. Each part gets the options."""
        self.state = moments.state
        self.columns = moments.no_rows
        self.weights = STAND_IN if "sample_weight" in parts.roles else None
        self.cluster_counts = [len(labels) for labels in survey.clusters]
        self._parts = parts
        self._checksums = survey.checksums
        inputs = _input.Inputs(moments.feature_names, moments.schema, None, classes)
        keys = [{label: key for key, label in enumerate(labels)} for labels in survey.clusters]
        self._question = _Question(np.empty(0), reading, inputs, options, keys)

    def ask(self, numbers: Floats, needs_clusters: bool) -> Floats:
        question = self._question._replace(numbers=numbers)
        if not needs_clusters:
            question = question._replace(cluster_keys=[])
        merge: Callable[[list[_Reply]], _Reply] = partial(_merged, numbers)
        answer, found = self._parts.reduce(_answer, question, merge)
        checksums.require_same(self._checksums, found)
        return answer


def error_options(parts: Parts, covariance: str, weight_kind: WeightKind) -> _linregc.ErrorOptions:
    """Refuses the errors that need the rows themselves."""
    covariance = any_case(covariance)
    if covariance == "hac":
        raise ValueError(
            'covariance="hac" needs all the rows in memory; in parts, use cluster or "hc1"'
        )
    if covariance == "hc3" and "cluster" in parts.roles:
        raise ValueError(
            'covariance="hc3" with cluster is the jackknife, which needs all the rows in memory; '
            "in parts, leave out covariance"
        )
    return {"covariance": covariance, "weight_kind": weight_kind}


def _answer(arguments: Arguments, question: _Question) -> _Reply:
    inputs = question.inputs
    part = read(arguments, question.reading, inputs.schema)
    if not part.used.any():
        return np.empty(0), Checksums(0, {})
    features, targets, weights = part.data.tables
    if features.names and features.names != inputs.feature_names:  # they are in another order
        features = inputs.features(arguments["X"], True)[0]._replace(skipped=features.skipped)
    if part.data.classes is not None and inputs.classes is not None:
        if not {*part.data.classes.tolist()} <= {*inputs.classes.tolist()}:
            checksums.refuse("y has a new label")
        targets = class_order.recoded(targets, part.data.classes, inputs.classes)
    clusters = part.clusters() if question.cluster_keys else []
    options = question.options.copy()
    options["threads"] = question.reading.threads
    if clusters:
        options["cluster"] = _keys(part, clusters, question.cluster_keys)
    answer = _linregc.answer_in_part(
        features, targets, weights, part.data.family_columns, question.numbers, options
    )
    return answer, checksums.of_part(part, clusters)


def _keys(part: Part, clusters: list[Clusters], known: list[dict[Any, int]]) -> list[Indices]:
    """Each row's cluster, by the number that it has in every part. Two ways add their pairs."""
    columns = []
    for way, key_of in zip(clusters, known, strict=True):
        keys = np.array([key_of.get(label, -1) for label in way.labels], np.int64)
        if keys.min() < 0:
            checksums.refuse("cluster has a new label")
        column = np.zeros(len(part.used), np.int64)
        column[part.used] = keys[way.codes]
        columns.append(column)
    if len(columns) == 2:
        columns.append(columns[0] * len(known[1]) + columns[1])
    return columns


def _merged(question: Floats, results: list[_Reply]) -> _Reply:
    answer = _linregc.merge_answers(question, [each[0] for each in results])
    return answer, checksums.merged([each[1] for each in results])
