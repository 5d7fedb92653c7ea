"""Linear models with a C++ core: fast on a CPU, and right whatever the data's units."""

from __future__ import annotations

import os
import sys
from typing import Any

from . import _runtime
from ._accumulator import Accumulator
from ._classifiers import ClassifierFit, PerceptronFit, PocketFit, perceptron, pocket
from ._fit import Fit, RegressionFit
from ._gradient_descent import GradientDescentFit, gradient_descent
from ._history import History
from ._least_squares import LeastSquaresFit, least_squares
from ._linregc import DivergenceError, __version__
from ._many_fits import (
    GroupedFits,
    ManyFits,
    RollingFits,
    grouped_least_squares,
    rolling_least_squares,
)
from ._ridge_cv import RidgeCVFit, ridge_cv
from ._runtime import runtime_info
from ._warnings import AccuracyWarning, ConvergenceWarning, RankWarning

__all__ = [
    "Accumulator",
    "AccuracyWarning",
    "ClassifierFit",
    "ConvergenceWarning",
    "DivergenceError",
    "Fit",
    "GradientDescentFit",
    "GroupedFits",
    "History",
    "LeastSquaresFit",
    "ManyFits",
    "PerceptronFit",
    "PocketFit",
    "RankWarning",
    "RegressionFit",
    "RidgeCVFit",
    "RollingFits",
    "__version__",
    "gradient_descent",
    "grouped_least_squares",
    "least_squares",
    "load",
    "perceptron",
    "pocket",
    "ridge_cv",
    "rolling_least_squares",
    "runtime_info",
]


def load(path: str | os.PathLike[str]) -> Any:
    """Read a fit or an accumulator that its ``save`` method wrote. Loading runs no code.

    Raises
    ------
    ValueError
        If the file is damaged, or comes from a newer linregc.

    Examples
    --------
    >>> import linregc
    >>> linregc.least_squares([0, 10, 100], [32, 50, 212]).save("fit.json")
    >>> linregc.load("fit.json").intercept
    32.0
    """
    from . import _storage

    return _storage.load(path)


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "plot", "dask"):
        return __import__(f"{__name__}.{name}", fromlist=["*"])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if "threadpoolctl" in sys.modules:
    _runtime.register_with_threadpoolctl()
