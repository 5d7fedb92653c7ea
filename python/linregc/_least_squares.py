"""Least squares and its fit."""

from __future__ import annotations

import warnings
from typing import Any

from . import _input, _linregc, _progress
from ._fit import RegressionFit
from ._input import Floats
from ._warnings import RankWarning


class LeastSquaresFit(RegressionFit):
    stderr: Floats

    _shown = ("r2", "rank")


def least_squares(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
    covariance: str = "classical",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> LeastSquaresFit:
    data = _input.training_data(X, y, sample_weight)
    result = _progress.run(
        _linregc.least_squares, progress, *data, alpha, fit_intercept, covariance, threads
    )
    if "warning" in result:
        warnings.warn(result.pop("warning"), RankWarning, stacklevel=2)
    result["feature_names"] = data[0].names
    result["covariance"] = covariance
    return LeastSquaresFit(result)
