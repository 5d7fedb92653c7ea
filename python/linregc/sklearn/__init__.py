"""scikit-learn estimators. Importing this module also lets threadpoolctl limit linregc's threads.

Each that shares a name with scikit-learn's takes its keywords, and `threads`. Those that only steer
an inexact solver change nothing. docs/scikit-learn.md lists every difference.
"""

from .. import _runtime
from .._extras import needs

with needs("scikit-learn", "sklearn"):
    from ._classifiers import Perceptron, Pocket
    from ._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
    from ._lasso import ElasticNet, ElasticNetCV, Lasso, LassoCV
    from ._least_squares import GradientDescentRegressor, LinearRegression, Ridge, RidgeClassifier
    from ._logistic import LogisticRegression
    from ._logistic_cv import LogisticRegressionCV
    from ._ridge_cv import RidgeCV
    from ._robust import HuberRegressor, QuantileRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "GradientDescentRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "Pocket",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "TweedieRegressor",
]

for _name in __all__:
    globals()[_name].__module__ = __name__  # the name that pickles hold
_runtime.register_with_threadpoolctl()
