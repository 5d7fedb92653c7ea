from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ._arrays import Floats, Table

_Data: TypeAlias = Table | NDArray[Any]
_Numbers: TypeAlias = float | Floats
_Progress: TypeAlias = Callable[[int, int], object] | None
_Dict: TypeAlias = dict[str, Any]

__version__: str

class DivergenceError(ValueError): ...

def instruction_set() -> str: ...
def default_threads() -> int: ...
def set_thread_limit(threads: int, /) -> None: ...
def least_squares(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    alpha: float,
    fit_intercept: bool,
    covariance: str,
    keep_state: bool,
    threads: int | None,
    progress: _Progress,
    /,
) -> _Dict: ...
def gradient_descent(
    X: _Data, y: _Data, sample_weight: _Data | None, options: _Dict, progress: _Progress, /
) -> _Dict: ...
def perceptron(X: _Data, y: _Data, options: _Dict, progress: _Progress, /) -> _Dict: ...
def pocket(X: _Data, y: _Data, options: _Dict, progress: _Progress, /) -> _Dict: ...
def predict(coef: Floats, intercept: _Numbers, X: _Data, threads: int | None, /) -> Floats: ...
def prediction_stderr(
    centre: Floats,
    root: Floats,
    scale: _Numbers,
    sigma: _Numbers,
    constraints: Floats | None,
    X: _Data,
    weight: _Data | None,
    /,
) -> Floats: ...
def evaluate(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> tuple[float, float]: ...
def squared_error_curve(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> Floats: ...
def misclassification_curve(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> Floats: ...
def empty_state() -> Floats: ...
def summarise(
    X: _Data, y: _Data, sample_weight: _Data | None, threads: int | None, progress: _Progress, /
) -> Floats: ...
def merge(a: Floats, b: Floats, /) -> Floats: ...
def state_sizes(state: Floats, /) -> tuple[int, int, int]: ...
def solve(
    state: Floats, columns: Table, flat: bool, alpha: float, fit_intercept: bool, /
) -> _Dict: ...
def ridge_cv(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    alphas: Floats,
    folds: int | NDArray[Any],
    fit_intercept: bool,
    threads: int | None,
    progress: _Progress,
    /,
) -> _Dict: ...
def grouped_least_squares(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    keys: NDArray[Any],
    options: _Dict,
    progress: _Progress,
    /,
) -> _Dict: ...
def rolling_least_squares(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    window: int | None,
    options: _Dict,
    progress: _Progress,
    /,
) -> _Dict: ...
