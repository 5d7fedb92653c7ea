"""The steps of an iterative fit, and where it starts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc
from ..._choices import (
    RaiseOrDrop,
)
from ..._input.containers import frames
from ..._input.containers.views import Floats, Table
from ..._input.features.schema import Schema
from ..._storage.fields import Damaged, Flag, Numbers, Positions, Record, Sizes
from ..base.declared import saved
from ..base.fit import Fit, Predictor


class History(Predictor):
    """A row for the start of a fit, and one for each epoch or update.

    Attributes
    ----------
    coef, intercept : ndarray
        The fit's, with a first axis for the steps. For pocket they follow PLA's path.
    in_sample_error : ndarray of shape (steps,)
    best : ndarray of shape (steps,), or None
        For pocket: the row that is in the pocket at each step.
    log_loss : ndarray of shape (steps,), or None
        For logistic regression: the weighted mean, without the penalty.
    """

    coef: Floats
    intercept: Floats
    in_sample_error: Floats
    best: NDArray[np.int64] | None
    log_loss: Floats | None = None
    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    classes: NDArray[Any] | None
    _schema: Schema | None

    def __len__(self) -> int:
        return len(self.coef)

    def __repr__(self) -> str:
        first, last = self.in_sample_error[[0, -1]]
        return f"History({len(self)} rows, in_sample_error from {first:.6g} to {last:.6g})"

    def error(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> Floats:
        """Return every step's error on these rows: the E_out curve."""
        features, targets = self._inputs.examples(X, y, missing)
        if self.classes is not None and len(self.classes) > 2:
            return self._log_losses_and_errors(features, targets)[1]
        if self.classes is not None:
            return _linregc.misclassification_curve(self.coef, self.intercept, features, targets)
        if targets.rows and targets.cols != self.intercept[:1].size:
            raise ValueError(f"y must have {self.intercept[:1].size} columns, as it did in the fit")
        return _linregc.squared_error_curve(self.coef, self.intercept, features, targets)

    def _log_losses_and_errors(self, features: Table, codes: Table) -> tuple[Floats, Floats]:
        require_known_labels(codes, np.asarray(self.classes))
        steps = zip(self.coef, self.intercept, strict=True)
        scores = [_linregc.log_loss_and_error(*step, features, codes) for step in steps]
        log_losses, errors = np.transpose(scores)
        return log_losses, errors


def require_known_labels(codes: Table, classes: NDArray[Any]) -> None:
    if len(unseen := np.flatnonzero(_input.dense(codes) < 0)):
        raise ValueError(
            f"y has a label at row {unseen[0]} that is not one of the classes {classes.tolist()}"
        )


def history_of(attributes: Mapping[str, Any]) -> History:
    """From a fit's attributes, among which "history" is a dict."""
    names = ("feature_names", "_schema", "target_names", "classes")
    return History(attributes["history"] | {name: attributes.get(name) for name in names})


_HISTORY = Record(
    {
        "coef": Numbers("steps", "targets", "features", finite=True),
        "intercept": Numbers("steps", "targets", finite=True),
        "in_sample_error": Numbers("steps"),
        "best": Positions("steps", one_each=True),
    }
)
HISTORY_WITH_LOG_LOSS = Record({**_HISTORY.fields, "log_loss": Numbers("steps")})


class IterativeFit(Fit):
    """A fit that was reached in steps. A "history" that arrives as a dict becomes a History."""

    converged: bool = saved(Flag())
    history: History | None = saved(_HISTORY)

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        if isinstance(attributes["history"], dict):
            attributes = {**attributes, "history": history_of(attributes)}
        super().__init__(attributes)

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        if sizes.get("steps") == 0:
            raise Damaged("it has no coefficients")


def starting_weights(
    init: Any, names: tuple[str, ...] | None, target_names: tuple[str, ...] | None = None
) -> str | tuple[Floats, Floats]:
    """The `init` option as a name, or as a (coef, intercept) pair in the order of X and y."""
    if isinstance(init, str):
        return init
    if isinstance(init, Fit):
        coef, intercept = init.coef, np.asarray(init.intercept)
        columns = _input.positions(init.feature_names, names, "init was fitted on the columns", "X")
        targets = _input.target_positions(
            getattr(init, "target_names", None), target_names, "init was fitted on the targets", "y"
        )
        if columns is not None:
            coef = coef[..., columns]
        return (coef, intercept) if targets is None else (coef[targets], intercept[targets])
    try:
        coef, intercept = init
        if names is not None and frames.is_row(coef, names):
            coef = _input.dense(_input.Inputs(names).features(coef)[0])[0]
        return np.asarray(coef, np.float64), np.asarray(intercept, np.float64)
    except (TypeError, ValueError):
        raise TypeError(
            "init must be a name such as 'zeros', an earlier fit, or a (coef, intercept) pair"
        ) from None
