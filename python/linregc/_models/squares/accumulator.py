"""Exact least squares on data that arrives in chunks."""

from __future__ import annotations

import os
import threading
from typing import Any, ClassVar

import numpy as np

from ... import _input, _linregc, _progress
from ..._choices import (
    RaiseOrDrop,
    WeightKind,
)
from ..._input.containers.views import Floats
from ..._storage import pickles
from ..._storage.fields import Count, Damaged, Fields, Flag, Names, Numbers, Record, Sizes
from ..._storage.saved import Saved
from ..._storage.schema import Orders, Terms, require_named_by
from .lasso import LassoFit, lasso_fit, net_attributes
from .least_squares_fit import LeastSquaresFit, fit_attributes
from .moments import Moments

# One lock serves all accumulators, as a merge holds the GIL anyway.
_lock = threading.Lock()


def _renew_lock() -> None:
    """A forked child lacks the thread that may have held it."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class Accumulator(Saved, kind="accumulator"):
    """The moments of all the rows seen so far, in double-double. Its size does not grow with them.

    Chunks may differ in size, type, offset and scale, and named columns may come in any order.
    A factor's level may first appear in any chunk. Threads may share one accumulator.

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
        "n_dropped": Count(),
        "orders": Orders(),
        "schema": Terms(),
    }

    def __init__(self) -> None:
        self._moments = Moments(_linregc.empty_state())

    @classmethod
    def _holding(cls, moments: Moments) -> Accumulator:
        accumulator = cls()
        accumulator._moments = moments
        return accumulator

    def __getstate__(self) -> dict[str, Any]:
        attributes = self._moments._asdict()
        attributes["_schema"] = attributes.pop("schema")
        if len(vars(self)) > 1:  # as in a subclass
            attributes["others"] = {k: v for k, v in vars(self).items() if k != "_moments"}
        return pickles.state_of(attributes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = pickles.attributes_of(state)
        vars(self).update(attributes.pop("others", {}))
        self._moments = Moments(schema=attributes.pop("_schema"), **attributes)

    def __repr__(self) -> str:
        return f"Accumulator(n_samples={self.n_samples}, features={self._moments.n_features})"

    @property
    def n_samples(self) -> int:
        """The rows of positive weight seen so far."""
        return self._moments.n_samples

    @property
    def n_dropped(self) -> int:
        """The rows that ``missing="drop"`` has left out so far."""
        return self._moments.n_dropped

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names, if any chunk had them. A factor has one for each level so far."""
        return self._moments.feature_names

    @property
    def target_names(self) -> tuple[str, ...] | None:
        """The names of y's columns, if any chunk had them."""
        return self._moments.target_names

    def update(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        data: Any = None,
        missing: RaiseOrDrop = "raise",
        threads: int | None = None,
        progress: _progress.Progress = False,
    ) -> Accumulator:
        """Add a chunk, and return self. One that is refused or interrupted changes nothing.

        The arguments are those of `least_squares`.
        """
        y = _input.second_argument(X, y, data)
        training = _input.training_data(X, y, sample_weight, missing, rows="chunk")
        return self._update(training, threads, progress)

    def _update(
        self, data: _input.TrainingData, threads: int | None, progress: _progress.Progress = False
    ) -> Accumulator:
        chunk = Moments.of(_linregc.empty_state(), data)
        has_no_level = data.schema and not all(f.levels for f in data.schema.factors.values())
        is_all_dropped = data.n_dropped > 0 and data.n_dropped == data.features.rows
        if has_no_level or is_all_dropped:
            return self._add(chunk, "the chunk")
        self._moments.find_columns(chunk, "the chunk")
        self._moments.require_shape(data)
        options: _linregc.RunOptions = {"threads": threads}
        state = _progress.run(_linregc.accumulate, progress, *data.tables, options)
        return self._add(chunk._replace(state=state), "the chunk")

    def merge(self, other: Accumulator) -> Accumulator:
        """Add the rows that `other` has seen, and return self."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        return self._add(other._moments, "the other accumulator")

    def __add__(self, other: Accumulator) -> Accumulator:
        if not isinstance(other, Accumulator):
            return NotImplemented
        return self._holding(self._moments).merge(other)

    def _add(self, moments: Moments, source: str) -> Accumulator:
        with _lock:
            self._moments = self._moments.plus(moments, source)
        return self

    def _singular_values(self, centred: bool) -> Floats:
        """Of the weighted features, in descending order."""
        gram, exponent = _linregc.gram_matrix(self._moments.state, centred)
        squares = np.linalg.eigvalsh(gram)[::-1]
        values: Floats = np.ldexp(np.sqrt(squares.clip(0)), exponent)
        return values[: self.n_samples]

    def solve(
        self,
        alpha: float = 0.0,
        fit_intercept: bool = True,
        *,
        positive: bool = False,
        weight_kind: WeightKind = "relative",
    ) -> LeastSquaresFit:
        """Return the fit that `least_squares` would give on all the rows.

        `weight_kind` says what the weights of all the chunks were.

        Warns
        -----
        RankWarning
            As `least_squares` does.
        AccuracyWarning
            If X is so ill-conditioned that one pass cannot vouch for 6 digits.
        """
        moments, fit_intercept = self._for_fit(alpha, fit_intercept)
        options: _linregc.SolveOptions = {
            "alpha": alpha,
            "fit_intercept": fit_intercept,
            "positive": positive,
            "weight_kind": weight_kind,
            "flat": moments.flat,
        }
        result = _linregc.solve_state(moments.state, moments.no_rows, options, None)
        fit_attributes(
            result, moments.feature_names, moments.target_names, moments.schema, moments.n_dropped
        )
        return LeastSquaresFit(result)

    def lasso(
        self,
        alpha: float,
        *,
        l1_ratio: float = 1.0,
        standardize: bool = True,
        positive: bool = False,
        fit_intercept: bool = True,
    ) -> LassoFit:
        """Return the fit that `linregc.lasso` would give on all the rows."""
        moments, fit_intercept = self._for_fit(alpha, fit_intercept)
        options: _linregc.LassoOptions = {
            "alpha": alpha,
            "l1_ratio": l1_ratio,
            "standardize": standardize,
            "positive": positive,
            "fit_intercept": fit_intercept,
        }
        result = _linregc.lasso_of_state(moments.state, options)
        known = moments.attributes() | net_attributes(options)
        return lasso_fit({**result, **known, "target_names": moments.target_names}, moments.flat)

    def _for_fit(self, alpha: float, fit_intercept: bool) -> tuple[Moments, bool]:
        """Its moments with such a fit's bases, and whether a formula leaves it an intercept."""
        moments = self._moments
        if moments.formula:
            fit_intercept = moments.formula.fits_intercept(fit_intercept)
        return moments.with_bases(alpha != 0, fit_intercept), fit_intercept

    def _to_document(self) -> dict[str, Any]:
        document: dict[str, Any] = Record(self._fields).write(self._moments)
        return document

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Accumulator:
        names = document.get("feature_names")
        sizes: Sizes = {"features": len(names)} if isinstance(names, list) else {}
        moments = Moments(**Record(cls._fields).read(document, sizes))
        schema = moments.schema
        require_named_by(schema, moments.feature_names)
        factors = schema.factors if schema else {}
        has_products = schema and any(len(term) > 1 for term in schema.terms)
        if (moments.orders or {}).keys() != factors.keys() or (
            has_products and not moments.formula
        ):
            raise Damaged('"schema" does not agree with "orders"')
        try:
            moments = moments._replace(state=_linregc.checked_state(moments.state))
        except ValueError as error:
            raise Damaged(str(error).removeprefix("the accumulator's state is damaged: ")) from None
        named = [
            (moments.feature_names, moments.n_features),
            (moments.target_names, moments.n_targets),
        ]
        is_misnamed = any(names is not None and len(names) != size for names, size in named)
        if is_misnamed or (moments.flat and moments.n_targets > 1):
            raise Damaged("its names or its targets do not agree with its state")
        return cls._holding(moments)


def fit_and_accumulate(
    X: Any, y: Any, sample_weight: Any, alpha: float, fit_intercept: bool, threads: int | None
) -> tuple[LeastSquaresFit, Accumulator | None]:
    """`least_squares`, and an accumulator of its rows if the fit formed all their moments."""
    data = _input.training_data(X, y, sample_weight, "raise", alpha, fit_intercept)
    features, targets, schema = data.features, data.targets, data.schema
    options: _linregc.LeastSquaresOptions = {
        "alpha": alpha,
        "fit_intercept": fit_intercept,
        "threads": threads,
        "keep_state": True,
    }
    result = _linregc.least_squares(*data.tables, options, None)
    state = result.pop("state", None)
    fit = LeastSquaresFit(fit_attributes(result, features.names, targets.names, schema, 0))
    if state is None:
        return fit, None
    factors = schema.factors.values() if schema else ()
    # A later chunk may bring another base, and the fit's moments lack the present one.
    lacks_base = any(factor.base is not None for factor in factors)
    # It may make a factor large, and weighted float64 sums leave its levels' products inexact.
    is_rounded = bool(factors) and sample_weight is not None
    if lacks_base or is_rounded:
        return fit, Accumulator().update(X, y, sample_weight, threads=threads)
    return fit, Accumulator._holding(Moments.of(state, data))
