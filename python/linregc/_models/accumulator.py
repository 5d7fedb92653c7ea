"""Exact least squares on data that arrives in chunks."""

from __future__ import annotations

import os
import threading
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import _input, _linregc, _progress
from .._input import rounding
from .._input.views import Floats, Table
from .._storage.fields import (
    Damaged,
    Fields,
    Flag,
    Names,
    Numbers,
    Record,
)
from .._storage.saved import Saved, load
from .least_squares import LeastSquaresFit, fit_attributes

# One lock serves all accumulators, as a merge holds the GIL anyway.
_lock = threading.Lock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held it."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Contents(NamedTuple):
    """Immutable, so that one assignment takes an accumulator from one whole state to the next."""

    state: Floats
    feature_names: tuple[str, ...] | None = None
    flat: bool = True  # y has one dimension
    target_names: tuple[str, ...] | None = None
    roundings: rounding.Roundings | None = None

    @classmethod
    def of(
        cls, state: Floats, features: Table, targets: Table, recorder: rounding.Recorder
    ) -> Contents:
        flat = targets.values.ndim == 1
        return cls(state, features.names, flat, targets.names, recorder.roundings or None)

    @property
    def n_samples(self) -> int:
        return int(self.state[3])

    def plus(self, other: Contents, source: str) -> Contents:
        if self.n_samples == 0:
            return other if other.n_samples else self
        features, targets = self.find_columns(other.feature_names, other.target_names, source)
        if other.n_samples == 0:
            return self
        state = _reordered(other.state, features, targets) if features or targets else other.state
        return Contents(
            _linregc.merge_states(self.state, state),
            self.feature_names or other.feature_names,
            self.flat,
            self.target_names or other.target_names,
            rounding.merge(self.roundings or {}, other.roundings or {}) or None,
        )

    def find_columns(
        self, names: tuple[str, ...] | None, target_names: tuple[str, ...] | None, source: str
    ) -> tuple[list[int] | None, list[int] | None]:
        """Where its features and its targets are among those of `source`."""
        holder = "the accumulator"
        return (
            _input.positions(names, self.feature_names, f"{source} has the columns", holder),
            _input.target_positions(
                target_names, self.target_names, f"{source} has the targets", holder
            ),
        )

    def require_shape(self, features: Table, targets: Table) -> None:
        shape = [
            table.values.shape[1] if table.values.ndim == 2 else 1 for table in (features, targets)
        ]
        own = [int(size) for size in self.state[1:3]]
        if self.n_samples and shape != own:
            raise ValueError(
                f"the chunk has {shape[0]} columns and {shape[1]} targets, "
                f"but the accumulator has {own[0]} and {own[1]}"
            )


def _reordered(state: Floats, features: list[int] | None, targets: list[int] | None) -> Floats:
    """The state with its columns in another order. docs/saved-models.md gives the layout."""
    d, k, _ = _linregc.state_sizes(state)
    p = d + k
    order = np.concatenate([features or np.arange(d), d + np.array(targets or range(k))])
    header, epsilon, exponent, shift, mean, products = np.split(
        state, np.cumsum([8, p, p, p, 2 * p])
    )
    i, j = order[np.array(np.tril_indices(p))]
    row, column = np.maximum(i, j), np.minimum(i, j)
    return np.concatenate(
        [
            header,
            epsilon[order],
            exponent[order],
            shift[order],
            mean.reshape(p, 2)[order].ravel(),
            products.reshape(-1, 2)[row * (row + 1) // 2 + column].ravel(),
        ]
    )


class Accumulator(Saved, kind="accumulator"):
    """The moments of all the rows seen so far, in double-double. Its size does not grow with them.

    Chunks may differ in size, type, offset and scale, and named columns may come in any order.
    Threads may share one accumulator.

    Examples
    --------
    >>> import linregc
    >>> acc = linregc.Accumulator()
    >>> for x, y in [([0, 10], [32, 50]), ([100], [212])]:
    ...     _ = acc.update(x, y)
    >>> acc.solve().coef
    array([1.8])
    """

    _fields: ClassVar[Fields] = {
        "state": Numbers("state", finite=True),
        "feature_names": Names("features"),
        "target_names": Names("targets"),
        "flat": Flag(),
    }

    def __init__(self) -> None:
        self._contents = Contents(_linregc.empty_state())

    @classmethod
    def _of(cls, contents: Contents) -> Accumulator:
        accumulator = cls()
        accumulator._contents = contents
        return accumulator

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._of, (self._contents,)

    def __repr__(self) -> str:
        return f"Accumulator(n_samples={self.n_samples}, features={int(self._contents.state[1])})"

    @property
    def n_samples(self) -> int:
        """The rows of positive weight seen so far."""
        return self._contents.n_samples

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names, if any chunk had them."""
        return self._contents.feature_names

    @property
    def target_names(self) -> tuple[str, ...] | None:
        """The names of y's columns, if any chunk had them."""
        return self._contents.target_names

    def update(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        threads: int | None = None,
        progress: _progress.Progress = False,
    ) -> Accumulator:
        """Add a chunk, and return self. One that is refused or interrupted changes nothing."""
        recorder = rounding.Recorder()
        features, targets, weights = _input.training_data(X, y, sample_weight, check=recorder)
        self._contents.find_columns(features.names, targets.names, "the chunk")
        self._contents.require_shape(features, targets)
        state = _progress.run(
            _linregc.accumulate, progress, features, targets, weights, {"threads": threads}
        )
        return self._add(Contents.of(state, features, targets, recorder), "the chunk")

    def merge(self, other: Accumulator) -> Accumulator:
        """Add the rows that `other` has seen, and return self."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        return self._add(other._contents, "the other accumulator")

    def __add__(self, other: Accumulator) -> Accumulator:
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self._of(self._contents).merge(other)

    def _add(self, contents: Contents, source: str) -> Accumulator:
        with _lock:
            self._contents = self._contents.plus(contents, source)
        return self

    def solve(self, alpha: float = 0.0, fit_intercept: bool = True) -> LeastSquaresFit:
        """Return the fit that `least_squares` would give on all the rows.

        Warns
        -----
        RankWarning
            As `least_squares` does.
        AccuracyWarning
            If X is so ill-conditioned that one pass cannot vouch for 6 digits.
        """
        state, names, flat, target_names, roundings = self._contents
        rounding.require_small(roundings or {})
        columns = Table(np.empty((0, len(names or ()))), names)
        options = {"flat": flat, "alpha": alpha, "fit_intercept": fit_intercept, "threads": None}
        result = _linregc.solve_state(state, columns, options, None)
        return LeastSquaresFit(fit_attributes(result, names, target_names))

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Accumulator:
        """Read what `save` wrote. A damaged file raises ValueError."""
        loaded = load(path)
        if not isinstance(loaded, Accumulator):
            raise ValueError(f"{os.fspath(path)} holds a fit, not an accumulator; use linregc.load")
        return loaded

    def _to_document(self) -> dict[str, Any]:
        document: dict[str, Any] = Record(self._fields).write(self._contents)
        return document

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Accumulator:
        contents = Contents(**Record(cls._fields).read(document, {}))
        try:
            features, targets, _ = _linregc.state_sizes(contents.state)
        except ValueError as error:
            raise Damaged(str(error).removeprefix("the accumulator's state is damaged: ")) from None
        named = [(contents.feature_names, features), (contents.target_names, targets)]
        if any(names is not None and len(names) != size for names, size in named) or (
            contents.flat and targets > 1
        ):
            raise Damaged("its names or its targets do not agree with its state")
        current = _linregc.merge_states(contents.state, _linregc.empty_state())  # in today's layout
        return cls._of(contents._replace(state=current))


def fit_and_accumulate(
    X: Any, y: Any, sample_weight: Any, **options: Any
) -> tuple[LeastSquaresFit, Accumulator | None]:
    """`least_squares`, and an accumulator of its rows if the fit formed all their moments."""
    recorder = rounding.Recorder()
    features, targets, weights = _input.training_data(X, y, sample_weight, check=recorder)
    rounding.require_small(recorder.roundings)
    options |= {"covariance": "classical", "keep_state": True}
    result = _linregc.least_squares(features, targets, weights, options, None)
    state = result.pop("state", None)
    fit = LeastSquaresFit(fit_attributes(result, features.names, targets.names, depth=2))
    if state is None:
        return fit, None
    return fit, Accumulator._of(Contents.of(state, features, targets, recorder))
