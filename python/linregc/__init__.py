"""Linear models with a C++ core: fast on a CPU, and right whatever the data's units.

Each model is a function of ``(X, y)``, or of a formula and a frame, and returns a fit:

    fit = linregc.least_squares("log(wage) ~ educ + bs(exper, df=4) + region", frame)

Fit
    Numbers             least_squares, ridge_cv, lasso, lasso_cv, lasso_path
    Classes and counts  logistic, glm
    With outliers       quantile, huber
    With instruments    iv
    Many at once        grouped_least_squares, rolling_least_squares
    In chunks           Accumulator, linregc.dask
    From files          least_squares, lasso, logistic and glm stream Polars, DuckDB and Arrow
    For teaching        gradient_descent, perceptron, pocket
Read
    fit.summary(), fit.params, fit.to_frame(), fit.test("a = b")
Explain
    fit.margins(frame), fit.effect(frame, "exper"), linregc.plot
Compare
    anova(small, large), maketables.ETable([small, large])
Use
    fit.predict(frame), fit.predict_interval(frame), fit.save(path), load(path), linregc.sklearn
Deploy
    linregc.export.polars(fit), linregc.export.sql(fit), linregc.export.c(fit)
"""

from __future__ import annotations

import sys
from typing import Any

from . import _old_pickles, _runtime
from ._linregc import DivergenceError, __version__
from ._models.anova import anova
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
from ._models.streaming import also_streaming as _also_streaming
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
    "anova",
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

glm = _also_streaming(glm)
lasso = _also_streaming(lasso)
least_squares = _also_streaming(least_squares)
logistic = _also_streaming(logistic)

# Reprs and pickles name a class by its public path, whichever file defines it.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
_old_pickles.register()


def __getattr__(name: str) -> Any:
    if name in ("sklearn", "plot", "dask", "export"):
        return __import__(f"{__name__}.{name}", fromlist=["*"])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if sys.modules.get("threadpoolctl"):
    _runtime.register_with_threadpoolctl()
