"""What the fits by group and over rolling windows share."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc, _warnings
from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input import arguments
from ..._input.containers import frames
from ..._input.containers.views import Floats, Indices, Mask, Table
from ..._input.features.schema import Schema
from ..._input.grouping import keys
from ..._storage.fields import Count, Damaged, Flag, Integers, Names, Numbers, Record, Sizes
from ..._storage.keys import ColumnNames, Columns
from ..._storage.saved import Saved
from ..._storage.schema import Terms, require_named_by
from ..base.declared import saved
from ..base.estimates import p_values
from ..base.fit import Predictor
from ..base.summary import MOST_TERMS, Summary, coefficient_tables, report

_QUANTILES = {"min": 0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1}
_NAMES_IN_REPR = 8


class ManyFits(Predictor, Saved):
    """Least-squares fits, one in each row of every array.

    Attributes
    ----------
    coef, stderr : ndarray of shape (fits, d), or (fits, k, d) for k targets
    intercept, intercept_stderr, r2, sigma : ndarray of shape (fits,), or (fits, k)
    n_samples, rank : ndarray of shape (fits,)
        A fit with too few rows has rank 0, and is NaN in the arrays above.
    n_dropped : int
        The rows of X that ``missing="drop"`` left out.
    feature_names, target_names : tuple of str, or None
    fit_intercept : bool
    """

    coef: Floats = saved(Numbers("fits", "targets", "features"))
    stderr: Floats = saved(Numbers("fits", "targets", "features"))
    intercept: Floats = saved(Numbers("fits", "targets"))
    intercept_stderr: Floats = saved(Numbers("fits", "targets"))
    r2: Floats = saved(Numbers("fits", "targets"))
    sigma: Floats = saved(Numbers("fits", "targets"))
    n_samples: NDArray[np.int64] = saved(Integers("fits"))
    rank: NDArray[np.int64] = saved(Integers("fits"))
    n_dropped: int = saved(Count())
    feature_names: tuple[str, ...] | None = saved(Names("features"))
    target_names: tuple[str, ...] | None = saved(Names("targets"))
    fit_intercept: bool = saved(Flag())
    _schema: Schema | None = saved(Terms())
    # as in keys.Keys; empty if there are no groups
    _levels: list[Any] = saved(Columns("groups", "columns of keys"))
    _key_names: list[str | None] = saved(ColumnNames("columns of keys"))

    _each: ClassVar[str]  # what there is a fit for

    @property
    def p_values(self) -> Floats:
        """Two-sided, from the t distribution, for each coefficient being zero. Shaped as `coef`."""
        return self._p_values(self.coef, self.stderr)

    @property
    def intercept_p_value(self) -> Floats:
        """The same for the intercepts."""
        return self._p_values(self.intercept, self.intercept_stderr)

    def __len__(self) -> int:
        return len(self.coef)

    def __repr__(self) -> str:
        parts = [f"{len(self)} fits", f"coef of shape {self.coef.shape}"]
        if formula := self._inputs.formula:
            parts.append(f"formula={formula.text!r}")
        if names := self.feature_names:
            more = ["..."] if len(names) > _NAMES_IN_REPR else []
            parts.append(f"features=[{', '.join([*map(repr, names[:_NAMES_IN_REPR]), *more])}]")
        return f"{type(self).__name__}({', '.join(parts)})"

    def summary(self) -> Summary:
        """Return a report: how many fits there are, what was left out, and each term's spread."""
        is_fitted = ~np.isnan(self.intercept.reshape(len(self), -1)[:, 0])
        terms = ["(intercept)"] * self.fit_intercept + self._names
        formula = self._inputs.formula
        facts = [f"Formula: {formula.text}"] if formula else []
        fewest, most = self.n_samples.min(), self.n_samples.max()
        facts.append(f"Fits: {len(self):,}, of {fewest:,} to {most:,} rows")
        counts = {
            "Rows left out for a missing value": self.n_dropped,
            "Fits that are NaN, for too few rows or a coefficient out of range": (~is_fitted).sum(),
            "Fits with dependent columns": (self.rank[is_fitted] < self.coef.shape[-1]).sum(),
        }
        facts += [f"{what}: {count:,}" for what, count in counts.items() if count]
        notes = self._notes()
        if len(terms) > MOST_TERMS:
            notes.append(f"Only the first {MOST_TERMS} terms are listed; to_frame() has them all.")
        spreads = self._spreads(is_fitted, terms) if is_fitted.any() else []
        return report(f"Least squares for each {self._each}", facts, spreads, notes)

    def to_frame(self) -> Any:
        """Return a row for each fit, in the kind of frame that X was; pandas if it was an array.

        The columns are ``coef_<name>`` and ``stderr_<name>`` for each feature, and ``intercept``,
        ``intercept_stderr``, ``r2``, ``n_samples`` and ``rank``. With several targets, each ends in
        its target's number. In Polars and Arrow, a null stands for NaN.
        """
        names = self._names
        columns: dict[str, NDArray[Any]] = {
            f"coef_{name}": self.coef[..., j] for j, name in enumerate(names)
        }
        columns["intercept"] = self.intercept
        columns |= {f"stderr_{name}": self.stderr[..., j] for j, name in enumerate(names)}
        columns |= {"intercept_stderr": self.intercept_stderr, "r2": self.r2}
        if self.coef.ndim == 3:
            columns = {
                f"{name}_{t}": values[:, t]
                for t in range(self.coef.shape[1])
                for name, values in columns.items()
            }
        columns |= {"n_samples": self.n_samples, "rank": self.rank}
        return frames.new_frame(self._labelled(columns), self._backend)

    @property
    def _names(self) -> list[str]:
        return list(self.feature_names or [f"x{j}" for j in range(self.coef.shape[-1])])

    @property
    def _test_freedom(self) -> Floats | Indices:
        return self.n_samples - self.rank - self.fit_intercept

    def _notes(self) -> list[str]:
        return []

    def _spreads(self, is_fitted: Mask, terms: list[str]) -> list[list[list[str]]]:
        """For each target, a table of each term's quantiles over the fits."""
        estimates = self.coef[is_fitted][..., :MOST_TERMS]
        if self.fit_intercept:
            estimates = np.concatenate([self.intercept[is_fitted][..., None], estimates], axis=-1)
        if estimates.ndim == 2:
            estimates = estimates[:, None]
        quantiles = np.quantile(estimates, list(_QUANTILES.values()), axis=0)
        headings = self.target_names or [f"y{t}" for t in range(estimates.shape[1])]
        columns = dict(zip(_QUANTILES, quantiles, strict=True))
        return coefficient_tables(headings, terms, columns, level=0.95, statistic="t")

    def _observed(self, X: Any, y: Any, missing: RaiseOrNan) -> Floats:
        """y, in the shape of a prediction."""
        drops = arguments.is_chosen(missing, "nan")
        features, targets = self._inputs.examples(X, y, "drop" if drops else "raise")
        zeros = np.zeros(self.coef.shape[1:]), np.zeros(self.intercept.shape[1:])
        _linregc.error_and_r2(*zeros, features, targets)  # only for its checks of X and y
        values = np.full((features.rows, targets.cols), np.nan)
        kept = features.kept_rows
        values[kept] = _input.dense(targets._replace(skipped=None)).reshape(values.shape)[kept]
        return values[:, 0] if self.coef.ndim == 2 else values

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        return columns

    def _p_values(self, estimate: Floats, stderr: Floats) -> Floats:
        return p_values(estimate, stderr, self._test_freedom)

    def _predict(
        self,
        read: tuple[Table, Indices],
        fit_of_row: Indices,
        missing: RaiseOrNan,
        threads: int | None,
    ) -> Floats:
        """`read` is what `Inputs.features` gave. A row whose fit is negative gives NaN."""
        features, unknown = read
        coef = self.coef[:, None] if self.coef.ndim == 2 else self.coef
        options: _linregc.PredictOptions = {"threads": threads, "missing": missing}
        values = _linregc.predict_each(coef, self.intercept, features, fit_of_row, options)
        values[unknown] = np.nan
        return values[:, 0] if self.coef.ndim == 2 else values

    def _to_document(self) -> dict[str, Any]:
        shape = {"n_features": self.coef.shape[-1], "flat": self.coef.ndim == 2}
        return {**shape, **Record(self._fields).write(self)}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> ManyFits:
        shape = Record({"n_features": Count(), "flat": Flag()}).read(document, {})
        sizes: Sizes = {"features": shape["n_features"]}
        if shape["flat"]:
            sizes["targets"] = None
        attributes = Record(cls._fields).read(document, sizes)
        if attributes["intercept"].size == 0:
            raise Damaged("it has no coefficients")
        require_named_by(attributes["_schema"], attributes["feature_names"])
        cls._check_saved(attributes, sizes)
        return cls(attributes)

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        """Raise Damaged if the keys do not agree with the fits."""
        raise NotImplementedError


def ignoring(weights: Table | None, nulls: Mask, name: str, missing: RaiseOrDrop) -> Table | None:
    """The weights, with 0 where the argument `name` is null, if such rows may be dropped."""
    if missing != "drop" or nulls.all():
        raise keys.null_error(name, nulls)
    if weights is not None and weights.cols != 1:
        return weights  # for the core to refuse
    given = 1.0 if weights is None else _input.dense(weights).ravel()
    return Table(np.where(nulls, 0.0, given))


def many_fits_attributes(
    result: _linregc.ManyFitsResult, data: _input.TrainingData
) -> dict[str, Any]:
    """Give the warning in the core's result, and add what only Python knows."""
    _warnings.emit(result)
    for values in result.values():
        if isinstance(values, np.ndarray):
            values.flags.writeable = False
    known = {
        "target_names": data.targets.names,
        "fit_intercept": bool(data.fit_intercept),
        "_key_names": [frames.series_name(column) for column in data.keys.get("groups", [])],
    }
    return {**result, **data.attributes(), **known}
