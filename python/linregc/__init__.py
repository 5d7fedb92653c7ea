"""Linear models with a C++ core: fast on a CPU, and right whatever the data's units."""

from ._fit import Fit
from ._least_squares import LeastSquaresFit, least_squares
from ._linregc import DivergenceError
from ._runtime import runtime_info
from ._warnings import ConvergenceWarning, RankWarning

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "DivergenceError",
    "Fit",
    "LeastSquaresFit",
    "RankWarning",
    "least_squares",
    "runtime_info",
]
