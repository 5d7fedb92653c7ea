"""The extension. Its TypedDicts exist only here, so code may name them only in annotations.

An option that is left out keeps the core's default. tests/project/test_types.py checks the keys.
"""

from collections.abc import Callable
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict

from numpy.typing import NDArray
from typing_extensions import NotRequired

from ._choices import (
    Link,
    Order,
    PenalisedFamily,
    RaiseOrDrop,
    RaiseOrNan,
    ResidualKind,
    StopReason,
    WeightKind,
)
from ._input.containers.views import Floats, Indices, Table

_Data: TypeAlias = Table | NDArray[Any]
_FamilyColumns: TypeAlias = tuple[Table | None, Table | None, Table | None]
_Numbers: TypeAlias = float | Floats
_Progress: TypeAlias = Callable[[int, int], object] | None
_Init: TypeAlias = str | tuple[Floats, Floats]
WarningKind: TypeAlias = Literal[
    "rank", "accuracy", "convergence", "separation", "weak_instruments"
]

__version__: str
OPTION_NAMES: dict[str, list[str]]  # for each function that takes options

# Options

class RunOptions(TypedDict, total=False):
    threads: int | None

class PredictOptions(RunOptions, total=False):
    missing: RaiseOrNan

class RegressionOptions(RunOptions, total=False):
    alpha: float
    fit_intercept: bool

class ErrorOptions(TypedDict, total=False):
    covariance: str
    weight_kind: WeightKind
    lags: int
    cluster: list[Indices]
    time: list[Indices]
    panel: list[Indices]

class InfluenceOptions(RegressionOptions, total=False):
    weight_kind: WeightKind

class FoldOptions(TypedDict, total=False):
    folds: int
    seed: int
    shuffle: bool
    fold_labels: list[Indices]
    splits: list[tuple[Indices, Indices]]
    keep_fold_errors: bool

class AbsorbOptions(TypedDict, total=False):
    absorb: list[Indices]
    base_columns: list[int]

class FamilyOptions(TypedDict, total=False):
    family: PenalisedFamily
    link: Link
    power: float
    theta: float

class LeastSquaresOptions(RegressionOptions, ErrorOptions, AbsorbOptions, total=False):
    positive: bool
    keep_state: bool

class SolveOptions(RegressionOptions, total=False):
    positive: bool
    weight_kind: WeightKind
    flat: bool

class RidgeCvOptions(RunOptions, FoldOptions, FamilyOptions, total=False):
    fit_intercept: bool
    alphas: Floats | None
    keep_residuals: bool
    keep_target_errors: bool

class LassoOptions(RegressionOptions, FamilyOptions, total=False):
    penalty_factor: Floats
    l1_ratio: float
    standardize: bool
    positive: bool

class LassoPathOptions(LassoOptions, FoldOptions, total=False):
    alphas: Floats
    n_alphas: SupportsIndex
    smallest: float
    extend_grid: bool

class LogisticOptions(RegressionOptions, ErrorOptions, AbsorbOptions, total=False):
    class_weight: Floats
    balanced: bool
    firth: bool
    history: bool

class _Source(Protocol):
    state: Floats
    columns: Table
    weights: Table | None
    cluster_counts: list[int]
    def ask(self, question: Floats, needs_clusters: bool, /) -> Floats: ...

class LogisticInPartsOptions(LogisticOptions, total=False):
    classes: int

class GlmOptions(RegressionOptions, ErrorOptions, FamilyOptions, AbsorbOptions, total=False):
    standard_errors: bool

class IvOptions(RunOptions, ErrorOptions, AbsorbOptions, total=False):
    fit_intercept: bool

class QuantileOptions(RunOptions, ErrorOptions, total=False):
    fit_intercept: bool
    q: float
    l1: float

class HuberOptions(RegressionOptions, ErrorOptions, total=False):
    epsilon: float

class MeansOptions(RunOptions, FamilyOptions, total=False):
    kind: ResidualKind

class ManyFitsOptions(RegressionOptions, total=False):
    min_rows: int | None
    missing: RaiseOrDrop
    covariance: str
    weight_kind: WeightKind

class WindowOptions(TypedDict, total=False):
    groups: Indices | None
    time: Indices | None
    window: int | None
    duration: int | None
    after: Indices | None
    halflife: float | None
    time_halflife: float | None

class RollingOptions(ManyFitsOptions, WindowOptions): ...

class EarlierRowsOptions(RunOptions, WindowOptions, total=False):
    lag: int

class GradientDescentOptions(RegressionOptions, total=False):
    learning_rate: float | Literal["auto"]
    max_epochs: int
    tol: float
    loss_threshold: float | None
    init: _Init
    history: bool

class ClassifierOptions(RunOptions, total=False):
    max_updates: int
    order: Order
    start: Literal["zeros", "least_squares"]
    init: _Init
    standardize: bool
    seed: int
    fit_intercept: bool
    history: bool

class PerceptronOptions(ClassifierOptions, total=False):
    max_epochs: int | None

class PocketOptions(ClassifierOptions, total=False):
    refine: int

class EpochOptions(PerceptronOptions, total=False):
    shuffle: bool
    tol: float | None
    patience: int
    rate: float
    class_weight: Floats
    average: bool
    columns: Floats

# Results

class Result(TypedDict):
    warnings: NotRequired[list[tuple[WarningKind, str]]]

class ModelResult(Result):
    coef: Floats
    intercept: _Numbers
    in_sample_error: float
    n_samples: int

class EstimatesResult(ModelResult):
    stderr: Floats
    intercept_stderr: _Numbers
    log_likelihood: _Numbers
    aic: _Numbers
    bic: _Numbers
    n_parameters: int
    degrees_of_freedom: int
    test_degrees_of_freedom: float
    n_clusters: tuple[int, ...]
    lags: int
    n_times: int
    n_units: int
    covariance: str
    weight_kind: WeightKind
    single_cluster_columns: tuple[int, ...]
    dependent_columns: tuple[int, ...]
    alpha: float
    fit_intercept: bool
    _root: Floats
    _negative_rows: int
    _own: Floats | None

class LeastSquaresResult(EstimatesResult):
    r2: float
    has_constant: bool
    rank: int
    condition: float
    base_columns: tuple[int, ...]
    f_statistic: _Numbers
    vif: Floats
    iterations: int
    sigma: _Numbers
    positive: bool
    _centre: Floats
    _scale: _Numbers
    _constraints: Floats | None
    _resolution: Floats | None
    state: NotRequired[Floats]
    effects: NotRequired[list[tuple[Indices, Floats]]]
    r2_within: NotRequired[float]
    _separate_parts: NotRequired[Floats | None]
    # These are None, for Python to fill in.
    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    n_dropped: int | None
    _schema: object

class RidgeCvResult(LeastSquaresResult):
    alphas: Floats
    cv_error: Floats
    fold_errors: NotRequired[Floats]
    left_out_residuals: NotRequired[Floats]
    target_errors: NotRequired[Floats]

class HistoryResult(TypedDict):
    coef: Floats
    intercept: Floats
    in_sample_error: Floats
    best: Indices | None

class LogisticHistoryResult(HistoryResult):
    log_loss: Floats

class LogisticResult(EstimatesResult):
    history: LogisticHistoryResult | None
    null_log_likelihood: float
    n_iterations: int
    converged: bool
    separated: bool
    separating_columns: tuple[int, ...]
    _weight: float
    _profile_statistics: Floats | None
    _profile: Floats | None

class GlmResult(EstimatesResult):
    link: Link
    deviance: float
    null_deviance: float
    dispersion: float
    theta: float
    n_iterations: int
    converged: bool
    separated: bool
    separating_columns: tuple[int, ...]
    _centre: Floats
    _scale: float
    _constraints: Floats | None
    _resolution: Floats | None
    effects: NotRequired[list[tuple[Indices, Floats]]]
    base_columns: NotRequired[tuple[int, ...]]
    n_uninformative: NotRequired[int]
    _precedence: NotRequired[Floats | None]
    _separate_parts: NotRequired[Floats | None]

class IvResult(LeastSquaresResult):
    n_instruments: int
    first_stage_f: Floats
    conditional_f: Floats
    _overidentification: float
    _reduced_coef: Floats
    _reduced_covariance: Floats
    _reduced_freedom: float
    _reduced_unit: float

class RobustResult(EstimatesResult):
    n_iterations: int
    converged: bool
    _scale: float

class QuantileResult(RobustResult):
    q: float
    l1: float
    bandwidth: float

class HuberResult(RobustResult):
    epsilon: float
    scale: float

class LassoResult(Result):
    coef: Floats
    intercept: Floats
    alphas: Floats
    in_sample_error: Floats
    r2: Floats
    n_samples: int
    # With a family or an offset:
    link: NotRequired[Link]
    deviance: NotRequired[Floats]
    null_deviance: NotRequired[float]

class FamilyRidgeResult(LassoResult):
    tried: Floats
    cv_error: Floats
    fold_errors: NotRequired[Floats]

class LassoCvResult(LassoResult):
    cv_error: Floats
    cv_stderr: Floats
    fold_errors: NotRequired[Floats]
    best: int
    within_one_stderr: int

class IterativeResult(ModelResult):
    history: HistoryResult | None
    converged: bool

class GradientDescentResult(IterativeResult):
    n_epochs: int
    stop_reason: StopReason
    learning_rate: float

class ClassifierResult(IterativeResult):
    n_updates: int
    best_update: NotRequired[int]

class ManyFitsResult(Result):
    coef: Floats
    intercept: Floats
    stderr: Floats
    intercept_stderr: Floats
    r2: Floats
    sigma: Floats
    n_samples: Indices
    rank: Indices
    groups: NotRequired[Indices]
    degrees_of_freedom: NotRequired[Floats]

class InfluenceResult(TypedDict):
    coef: Floats
    residual: Floats
    leverage: Floats
    studentized: Floats
    cooks_distance: Floats

# Fits

def least_squares(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    options: LeastSquaresOptions,
    progress: _Progress,
    /,
) -> LeastSquaresResult: ...
def ridge_cv(
    X: _Data, y: _Data, sample_weight: _Data | None, options: RidgeCvOptions, progress: _Progress, /
) -> RidgeCvResult: ...
def family_ridge_cv(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    offset_and_exposure: tuple[_Data | None, _Data | None],
    options: RidgeCvOptions,
    progress: _Progress,
    /,
) -> FamilyRidgeResult: ...
def lasso(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    offset_and_exposure: tuple[_Data | None, _Data | None],
    options: LassoOptions,
    progress: _Progress,
    /,
) -> LassoResult: ...
def lasso_path(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    offset_and_exposure: tuple[_Data | None, _Data | None],
    options: LassoPathOptions,
    progress: _Progress,
    /,
) -> LassoResult: ...
def lasso_cv(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    offset_and_exposure: tuple[_Data | None, _Data | None],
    options: LassoPathOptions,
    progress: _Progress,
    /,
) -> LassoCvResult: ...
def logistic(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    options: LogisticOptions,
    progress: _Progress,
    /,
) -> LogisticResult: ...
def logistic_in_parts(source: _Source, options: LogisticInPartsOptions, /) -> LogisticResult: ...
def profile_intervals(fit: object, level: float, /) -> Floats: ...
def glm_in_parts(source: _Source, columns: _FamilyColumns, options: GlmOptions, /) -> GlmResult: ...
def least_squares_in_parts(
    source: _Source, flat: bool, options: LeastSquaresOptions, /
) -> LeastSquaresResult: ...
def answer_in_part(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    columns: _FamilyColumns,
    question: Floats,
    options: GlmOptions,
    /,
) -> Floats: ...
def merge_answers(question: Floats, answers: list[Floats], /) -> Floats: ...
def glm(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    columns: _FamilyColumns,
    options: GlmOptions,
    progress: _Progress,
    /,
) -> GlmResult: ...
def iv(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    endogenous: _Data,
    instruments: _Data,
    options: IvOptions,
    progress: _Progress,
    /,
) -> IvResult: ...
def anderson_rubin(fit: object, level: float, /) -> list[tuple[float, float]]: ...
def quantile(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    options: QuantileOptions,
    progress: _Progress,
    /,
) -> QuantileResult: ...
def huber(
    X: _Data, y: _Data, sample_weight: _Data | None, options: HuberOptions, progress: _Progress, /
) -> HuberResult: ...
def grouped_least_squares(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    keys: NDArray[Any],
    options: ManyFitsOptions,
    progress: _Progress,
    /,
) -> ManyFitsResult: ...
def rolling_least_squares(
    X: _Data, y: _Data, sample_weight: _Data | None, options: RollingOptions, progress: _Progress, /
) -> ManyFitsResult: ...
def gradient_descent(
    X: _Data,
    y: _Data,
    sample_weight: _Data | None,
    options: GradientDescentOptions,
    progress: _Progress,
    /,
) -> GradientDescentResult: ...
def perceptron(
    X: _Data, y: _Data, options: PerceptronOptions, progress: _Progress, /
) -> ClassifierResult: ...
def pocket(
    X: _Data, y: _Data, options: PocketOptions, progress: _Progress, /
) -> ClassifierResult: ...
def pocket_one_vs_rest(
    X: _Data, y: _Data, classes: int, options: PocketOptions, /
) -> list[ClassifierResult]: ...
def perceptron_by_epochs(
    X: _Data, y: _Data, sample_weight: _Data | None, classes: int, options: EpochOptions, /
) -> tuple[list[ClassifierResult], int, Floats]: ...

# An accumulator's state

def accumulate(
    X: _Data, y: _Data, sample_weight: _Data | None, options: RunOptions, progress: _Progress, /
) -> Floats: ...
def empty_state() -> Floats: ...
def checked_state(state: Floats, /) -> Floats: ...
def merge_states(a: Floats, b: Floats, /) -> Floats: ...
def rearrange_state(state: Floats, features: list[int], targets: list[int], /) -> Floats: ...
def state_features(state: Floats, /) -> int: ...
def state_targets(state: Floats, /) -> int: ...
def state_rows(state: Floats, /) -> int: ...
def gram_matrix(state: Floats, centred: bool, /) -> tuple[Floats, int]: ...
def solve_state(
    state: Floats, columns: Table, options: SolveOptions, progress: _Progress, /
) -> LeastSquaresResult: ...
def lasso_of_state(state: Floats, options: LassoOptions, /) -> LassoResult: ...

# Predictions and inference

def predict(coef: Floats, intercept: _Numbers, X: _Data, options: PredictOptions, /) -> Floats: ...
def probabilities(
    coef: Floats, intercept: _Numbers, X: _Data, options: PredictOptions, /
) -> Floats: ...
def glm_means(predictors: _Data, columns: _FamilyColumns, options: MeansOptions, /) -> Floats: ...
def glm_residuals(
    predictors: _Data,
    y: _Data,
    sample_weight: _Data | None,
    columns: _FamilyColumns,
    options: MeansOptions,
    /,
) -> Floats: ...
def predict_each(
    coef: Floats, intercept: Floats, X: _Data, fit_of_row: Indices, options: PredictOptions, /
) -> Floats: ...
def earlier_rows(rows: int, options: EarlierRowsOptions, /) -> Indices: ...
def error_and_r2(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> Floats: ...
def squared_error_curve(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> Floats: ...
def misclassification_curve(coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /) -> Floats: ...
def log_loss_and_error(
    coef: Floats, intercept: _Numbers, X: _Data, y: _Data, /
) -> tuple[float, float]: ...
def prediction_stderr(fit: object, X: _Data, weight: _Data | None, /) -> Floats: ...
def contrast_stderr(fit: object, X: _Data, /) -> Floats: ...
def weighted_sums(X: _Data, multipliers: Floats, /) -> Floats: ...
def parameter_covariances(fit: object, /) -> list[Floats]: ...
def wald_statistics(fit: object, R: Floats, differences: Floats, /) -> list[Floats]: ...
def influence(
    X: _Data, y: _Data, sample_weight: _Data | None, options: InfluenceOptions, /
) -> InfluenceResult: ...

# Tables, errors and the runtime

class DivergenceError(ValueError):
    history: Any  # a HistoryResult, of which gradient_descent makes a History

class ArrowColumn:
    def __init__(self, capsule: object, /) -> None: ...

def missing_rows(tables: list[Table], /) -> Indices: ...
def count_codes(column: Table, codes: int, sample_weight: Table | None, /) -> Indices: ...
def require_memory(size: float, purpose: str, /) -> None: ...
def instruction_set() -> str: ...
def parallel_nanoseconds() -> tuple[int, int]: ...
def default_threads() -> int: ...
def set_thread_limit(threads: int, /) -> None: ...

# For tests: the sizes at which a method changes.
class Switch:
    limit: int
    @property
    def was_kept(self) -> bool: ...
    @property
    def was_exceeded(self) -> bool: ...

SWITCHES: dict[str, Switch]
