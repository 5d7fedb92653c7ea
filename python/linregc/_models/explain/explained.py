"""The methods that explain a fit in terms of the raw columns."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _linregc
from ..._choices import RaiseOrDrop
from ..._input.containers import frames
from ..._input.containers.views import Floats, Table
from . import curves, margins, rows

_PROBABILITY_LINKS = ("logit", "probit", "cloglog")


class Explained:
    """A fit whose prediction is a mean or a probability."""

    def margins(
        self: Any,
        frame: Any,
        *,
        level: float = 0.95,
        sample_weight: Any = None,
        missing: RaiseOrDrop = "raise",
        offset: Any = None,
        exposure: Any = None,
        absorb: Any = None,
    ) -> Any:
        """Return the average marginal effects over these rows, with the columns of `to_frame`.

        A raw column of numbers has the average slope of the prediction, through every term that
        uses it. A level has the average change from the base level. A column of 0 and 1 is a level.
        The prediction of a classifier is its probability, and with two classes that of the second.

        Parameters
        ----------
        frame : dataframe, dict or array
            The rows to average over, usually those of the fit.
        sample_weight : array of shape (n,), or the name of a column, optional
            For a weighted average. The fit's own weights are not used unless they are given.
        missing : {"raise", "drop"}
            "drop" leaves out rows with a null or an unseen level.
        offset, exposure, absorb
            As for `predict`, if the fit had them and the frame does not hold them by name.

        Examples
        --------
        >>> import linregc, pandas as pd
        >>> frame = pd.DataFrame({"x": [1.0, 2, 3, 6], "y": [1.0, 4, 9, 36]})
        >>> linregc.least_squares("y ~ x + I(x**2)", frame).margins(frame)[["term", "coef"]]
          term  coef
        0    x   6.0
        """
        given = {"offset": offset, "exposure": exposure, "absorb": absorb}
        used = rows.read(self, frame, [], sample_weight, missing, given)
        terms, estimates, errors = margins.marginal_effects(self, used)
        found = {"coef": estimates.T.ravel()}
        if errors is not None:
            estimate, stderr = found["coef"], errors.T.ravel()
            low, high = self._interval(estimate, stderr, level).T
            with np.errstate(divide="ignore", invalid="ignore"):
                found |= {"stderr": stderr, "statistic": estimate / stderr}
            found |= {"p_value": self._p_values(estimate, stderr), "low": low, "high": high}
        labels = self._by_target(len(terms)) | {"term": terms * estimates.shape[1]}
        return frames.new_frame(labels | found, _backend_of(frame, self))

    def effect(
        self: Any,
        frame: Any,
        column: str,
        by: str | None = None,
        at: Any = None,
        *,
        level: float = 0.95,
        sample_weight: Any = None,
        missing: RaiseOrDrop = "raise",
        offset: Any = None,
        exposure: Any = None,
        absorb: Any = None,
    ) -> Any:
        """Return the average prediction, when every row has the column set to each value in turn.

        The returned frame has `by`, the column and ``prediction``. Where the fit has standard
        errors, it also has ``stderr`` and the interval's ``low`` and ``high``.

        Parameters
        ----------
        column : str
            A raw column that the model uses.
        by : str, optional
            Gives a curve for each of its levels. A column of the model is set to that level in
            every row, and if it has many numbers, to its 10th, 50th and 90th percentiles. Any other
            column divides the rows into groups, which are averaged by themselves.
        at : list, optional
            The values. By default they are a factor's levels, or 50 points over the column's range.
        frame, sample_weight, missing, offset, exposure, absorb
            As for `margins`.
        """
        given = {"offset": offset, "exposure": exposure, "absorb": absorb}
        pairs = self._effect(
            frame,
            column,
            by,
            at,
            level=level,
            sample_weight=sample_weight,
            missing=missing,
            **given,
        )
        if len(dict(pairs)) < len(pairs):
            names = frames.quoted([name for name, _ in pairs])
            raise ValueError(f"the result would have the columns {names}; rename the repeated one")
        return frames.new_frame(dict(pairs), _backend_of(frame, self))

    def _effect(
        self: Any,
        frame: Any,
        column: str,
        by: str | None = None,
        at: Any = None,
        *,
        level: float = 0.95,
        sample_weight: Any = None,
        missing: RaiseOrDrop = "raise",
        offset: Any = None,
        exposure: Any = None,
        absorb: Any = None,
        own_ranges: bool = False,
    ) -> list[tuple[str, Any]]:
        """The columns of `effect`, whose names may repeat."""
        if not isinstance(column, str) or not isinstance(by, str | None):
            raise TypeError("column and by must each be the name of one column")
        given = {"offset": offset, "exposure": exposure, "absorb": absorb}
        used = rows.read(self, frame, [] if by is None else [by], sample_weight, missing, given)
        found = curves.curves(self, used, column, by, at, missing == "drop", own_ranges)
        count, targets = found.predictions.shape
        pairs = list(self._by_target(count).items())
        if by is not None:
            pairs.append((by, found.groups * targets))
        predictions = found.predictions.T.ravel()
        pairs += [(column, found.at * targets), ("prediction", predictions)]
        if found.errors is None:
            return pairs
        errors = found.errors.T.ravel()
        low, high = self._interval(predictions, errors, level).T
        if self._link != "identity":
            low = low.clip(min=0)
        if self._link in _PROBABILITY_LINKS:
            high = high.clip(max=1)
        return [*pairs, ("stderr", errors), ("low", low), ("high", high)]

    @property
    def _link(self) -> str:
        return str(vars(self).get("link", "logit" if "classes" in vars(self) else "identity"))

    def _linear_predictors(self: Any, features: Table) -> Floats:
        """A column for each target or class, with any absorbed effects but without the offset."""
        if hasattr(self, "_predictors"):
            return np.asarray(self._predictors(features, {})[:, None])
        coef, intercept = getattr(self, "_coef_and_intercept", (self.coef, self.intercept))
        return _linregc.predict(coef, intercept, features, {})


def _backend_of(frame: Any, fit: Any) -> str:
    found = None if isinstance(frame, dict) else frames.open_frame(frame, "X")
    return str(fit._backend if found is None else found.backend)
