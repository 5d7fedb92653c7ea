"""Linear models with a C++ core: fast on a CPU, and right whatever the data's units."""

from __future__ import annotations

import sys
from typing import Any

from . import _old_pickles, _runtime
from ._linregc import DivergenceError, __version__
from ._models.base.classifier import ClassifierFit
from ._models.base.estimates import Estimates, WaldTest
from ._models.base.fit import Fit, RegressionFit
from ._models.base.summary import Summary
from ._models.iterative.gradient_descent import GradientDescentFit, gradient_descent
from ._models.iterative.history import History
from ._models.iterative.perceptron import PerceptronFit, perceptron
from ._models.iterative.pocket import PocketFit, pocket
from ._models.likelihood.glm import glm
from ._models.likelihood.glm_fit import AbsorbedGlmFit, GlmFit
from ._models.likelihood.logistic import AbsorbedLogisticFit, LogisticFit, logistic
from ._models.many.groups import GroupedFits, grouped_least_squares
from ._models.many.many_fits import ManyFits
from ._models.many.windows import RollingFits, rolling_least_squares
from ._models.penalised.fits import (
    ClassifierPath,
    LassoCVClassifier,
    LassoCVGlm,
    PenalisedClassifier,
    PenalisedGlm,
    PenalisedPath,
    RidgeCVClassifier,
    RidgeCVGlm,
)
from ._models.robust.huber import HuberFit, huber
from ._models.robust.quantile import QuantileFit, quantile
from ._models.squares.absorbed import AbsorbedFit
from ._models.squares.accumulator import Accumulator
from ._models.squares.iv import AbsorbedIvFit, IvFit, iv
from ._models.squares.lasso import LassoCVFit, LassoFit, LassoPath, lasso, lasso_cv, lasso_path
from ._models.squares.least_squares import least_squares
from ._models.squares.least_squares_fit import LeastSquaresFit
from ._models.squares.ridge_cv import RidgeCVFit, ridge_cv
from ._runtime import runtime_info
from ._storage.saved import load
from ._warnings import (
    AccuracyWarning,
    ConvergenceWarning,
    RankWarning,
    SeparationWarning,
    WeakInstrumentWarning,
)

__all__ = [
    "AbsorbedFit",
    "AbsorbedGlmFit",
    "AbsorbedIvFit",
    "AbsorbedLogisticFit",
    "Accumulator",
    "AccuracyWarning",
    "ClassifierFit",
    "ClassifierPath",
    "ConvergenceWarning",
    "DivergenceError",
    "Estimates",
    "Fit",
    "GlmFit",
    "GradientDescentFit",
    "GroupedFits",
    "History",
    "HuberFit",
    "IvFit",
    "LassoCVClassifier",
    "LassoCVFit",
    "LassoCVGlm",
    "LassoFit",
    "LassoPath",
    "LeastSquaresFit",
    "LogisticFit",
    "ManyFits",
    "PenalisedClassifier",
    "PenalisedGlm",
    "PenalisedPath",
    "PerceptronFit",
    "PocketFit",
    "QuantileFit",
    "RankWarning",
    "RegressionFit",
    "RidgeCVClassifier",
    "RidgeCVFit",
    "RidgeCVGlm",
    "RollingFits",
    "SeparationWarning",
    "Summary",
    "WaldTest",
    "WeakInstrumentWarning",
    "__version__",
    "glm",
    "gradient_descent",
    "grouped_least_squares",
    "huber",
    "iv",
    "lasso",
    "lasso_cv",
    "lasso_path",
    "least_squares",
    "load",
    "logistic",
    "perceptron",
    "pocket",
    "quantile",
    "ridge_cv",
    "rolling_least_squares",
    "runtime_info",
]


# Reprs and pickles name a class by its public path, whichever file defines it.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
_old_pickles.register()


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "plot", "dask"):
        return __import__(f"{__name__}.{name}", fromlist=["*"])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if "threadpoolctl" in sys.modules:
    _runtime.register_with_threadpoolctl()
