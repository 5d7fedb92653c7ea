"""Exact least squares on data that arrives in chunks."""

from __future__ import annotations

import os
import threading
from typing import Any, NamedTuple

import numpy as np

from . import _input, _linregc, _progress
from ._arrays import Floats, Table
from ._least_squares import LeastSquaresFit, finish


class Contents(NamedTuple):
    """Immutable, so that one assignment takes an accumulator from one whole state to the next."""

    state: Floats
    feature_names: tuple[str, ...] | None = None
    flat: bool = True  # y has one dimension

    @property
    def n_samples(self) -> int:
        return int(self.state[3])

    def plus(self, other: Contents, source: str) -> Contents:
        if self.n_samples == 0:
            return other if other.n_samples else self
        self.require_columns(other.feature_names, source)
        names = self.feature_names or other.feature_names
        if other.n_samples == 0:
            return self
        return Contents(_linregc.merge(self.state, other.state), names, self.flat)

    def require_columns(self, names: tuple[str, ...] | None, source: str) -> None:
        if None not in (names, self.feature_names) and names != self.feature_names:
            raise ValueError(
                f"{source} has the columns {names}, but the accumulator has {self.feature_names}"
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


class Accumulator:
    """The moments of all the rows seen so far, in double-double. Its size does not grow with them.

    Chunks may differ in size, type, offset and scale. Threads may share one accumulator.

    Examples
    --------
    >>> import linregc
    >>> acc = linregc.Accumulator()
    >>> for x, y in [([0, 10], [32, 50]), ([100], [212])]:
    ...     _ = acc.update(x, y)
    >>> acc.solve().coef
    array([1.8])
    """

    def __init__(self) -> None:
        self._contents = Contents(_linregc.empty_state())
        self._lock = threading.Lock()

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
        features, targets, weights = _input.training_data(X, y, sample_weight)
        self._contents.require_columns(features.names, "the chunk")
        self._contents.require_shape(features, targets)
        state = _progress.run(_linregc.summarise, progress, features, targets, weights, threads)
        return self._add(Contents(state, features.names, targets.values.ndim == 1), "the chunk")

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
        with self._lock:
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
        state, names, flat = self._contents
        columns = Table(np.empty((0, len(names or ()))), names)
        return LeastSquaresFit(
            finish(_linregc.solve(state, columns, flat, alpha, fit_intercept), names)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. If that fails, an old file is left whole."""
        from . import _storage

        _storage.save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Accumulator:
        """Read what `save` wrote. A damaged file raises ValueError."""
        from . import _storage

        loaded = _storage.load(path)
        if not isinstance(loaded, Accumulator):
            raise ValueError(f"{os.fspath(path)} holds a fit, not an accumulator; use linregc.load")
        return loaded
