"""What the fits of quantile regression and of Huber's have in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ... import _input
from ..._choices import RaiseOrNan
from ..._input.containers.views import Floats
from ..._storage.fields import Count, Flag, Numbers, Sizes
from ..base.declared import saved
from ..base.estimates import Estimates
from ..base.fit import RegressionFit, unweighted_rows
from ..base.intervals import linear_interval
from ..base.saved_checks import check_negative_rows

if TYPE_CHECKING:
    from ..base.summary import Summary


class RobustFit(Estimates, RegressionFit):
    """A fit that outliers in y do not spoil. Its errors are robust, and its likelihood is NaN.

    Attributes
    ----------
    n_iterations : int
    converged : bool
    """

    n_iterations: int = saved(Count())
    converged: bool = saved(Flag())
    # The rest are as in the core's Uncertainty.
    _scale: float = saved(Numbers())
    _constraints = None
    _resolution = None

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Literal["mean"] = "mean",
        *,
        missing: RaiseOrNan = "raise",
    ) -> Floats:
        """Return a confidence interval for each row's prediction, of shape (n, 2)."""
        if kind != "mean":
            raise ValueError(
                f"this model has intervals only of the kind 'mean', not {kind!r}; to bound a new "
                "observation, fit a low quantile and a high one"
            )
        return linear_interval(self, X, level, None, missing)

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import robust_summary

        return robust_summary(self, level)

    @property
    def _centre(self) -> Floats:
        return np.zeros(len(self.coef))

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        fixed: Sizes = {"targets": None, "columns of y": None, "roots": 1}
        return super()._known_sizes(document) | fixed | {"parameters": document["n_features"] + 1}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        check_negative_rows(attributes)


def robust_attributes(result: Mapping[str, Any], data: _input.TrainingData) -> dict[str, Any]:
    return {
        **result,
        **data.attributes(),
        **unweighted_rows(data),
        "target_names": data.targets.names,
    }
