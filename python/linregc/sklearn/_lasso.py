"""The lasso and the elastic net. As in scikit-learn, the columns are not standardised."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from sklearn import linear_model

from .. import _input, _linregc
from .._input.containers.views import Floats
from .._models.squares.lasso import cross_validated, lasso, lasso_path
from ._base import CrossValidated, Regressor, constraints_of

_GRID_SIZE = 100  # scikit-learn's number of alphas, where none is given


def _path(
    X: Any,
    y: Any,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int = _GRID_SIZE,
    alphas: Any = None,
    positive: bool = False,
    return_n_iter: bool = False,
    # The rest only steer scikit-learn's solver.
    precompute: Any = "auto",
    Xy: Any = None,
    copy_X: bool = True,
    coef_init: Any = None,
    verbose: int = False,
    check_input: bool = True,
    tol: float = 1e-4,
    max_iter: int = 1000,
    random_state: Any = None,
    selection: str = "cyclic",
    do_screening: bool = True,
) -> tuple[Any, ...]:
    """Return the alphas, the coefficients by column, and the dual gaps. It has no intercept."""
    options: dict[str, Any] = {
        "l1_ratio": l1_ratio,
        "positive": positive,
        "standardize": False,
        "fit_intercept": False,
    }
    if np.ndim(alphas) == 0:
        largest = lasso_path(X, y, 1, **options).alphas[0]
        alphas = largest * np.geomspace(1, eps, n_alphas if alphas is None else alphas)
    path = lasso_path(X, y, alphas, **options)
    found = path.alphas.copy(), path.coef.T.copy(), np.zeros(len(path))
    return (*found, [1] * len(path)) if return_n_iter else found


def _lasso_path(X: Any, y: Any, *, l1_ratio: float = 1.0, **options: Any) -> tuple[Any, ...]:
    """As `ElasticNet.path`, with no ridge part by default."""
    return _path(X, y, l1_ratio=l1_ratio, **options)


class ElasticNet(Regressor):
    """`linregc.lasso`. ``fit_`` is its whole result. It is exact, so ``dual_gap_`` is 0."""

    _parameter_constraints = constraints_of(linear_model.ElasticNet)
    path: Any = staticmethod(_path)

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True
    ) -> ElasticNet:
        """Fit each target on its own."""
        X, y, weights = self._data(X, y, sample_weight)
        options = self._options("alpha", "l1_ratio", "positive")
        self._keep(lasso(X, y, standardize=False, sample_weight=weights, **options))._flatten()
        is_flat = self.coef_.ndim == 1
        self.n_iter_: Any = 1 if is_flat else [1] * len(self.coef_)
        self.dual_gap_: Any = 0.0 if is_flat else np.zeros(len(self.coef_))
        return self

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a sparse matrix."""
        return scipy.sparse.csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """`ElasticNet` with no ridge part."""

    _parameter_constraints = constraints_of(linear_model.Lasso)
    path = staticmethod(_lasso_path)
    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        threads: int | None = None,
    ) -> None:
        self._store(locals())


class _NetCV(CrossValidated, Regressor):
    _has_many_targets = False
    l1_ratio: Any = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> _NetCV:
        """Fit at the alpha, and the l1_ratio, of least mean error over the folds."""
        self._check_metadata(params)
        X, y, weights = self._data(X, y, sample_weight)
        folds = 5 if self.cv is None else self.cv
        targets = _input.table(y, "y")
        if params or not isinstance(folds, int) or folds > targets.rows:
            folds = self._splits(X, _input.dense(targets), weights, params)
        options: _linregc.LassoPathOptions = {
            "positive": self.positive,
            "fit_intercept": self.fit_intercept,
            "threads": self.threads,
            "standardize": False,
            "smallest": self.eps,
            "extend_grid": False,
            "shuffle": False,
            "keep_fold_errors": True,
        }
        alphas = self.alphas
        if np.ndim(alphas) == 0:  # a count
            alphas = self.n_alphas or alphas or _GRID_SIZE
        ratios = np.ravel(self.l1_ratio)
        paths, fold_errors = [], []
        for l1_ratio in ratios:
            options["l1_ratio"] = l1_ratio
            path, result = cross_validated(X, y, alphas, folds, weights, "raise", False, options)
            paths.append(path)
            fold_errors.append(result["fold_errors"].reshape(len(path), -1))
        errors: Floats = np.array(fold_errors)  # by l1_ratio, alpha and fold
        ratio, best = np.unravel_index(np.argmin(np.nanmean(errors, 2)), errors.shape[:2])
        self._keep(paths[ratio][best])
        self.alpha_, self.mse_path_ = self.fit_.alpha, np.squeeze(errors)
        has_grids = len(paths) > 1 and np.ndim(self.alphas) == 0
        self.alphas_ = np.array([path.alphas for path in paths] if has_grids else paths[0].alphas)
        self.n_iter_, self.dual_gap_ = 1, 0.0
        if isinstance(self, ElasticNetCV):
            self.l1_ratio_ = ratios[ratio]
        return self


class ElasticNetCV(_NetCV):
    """`linregc.lasso_cv` at each l1_ratio. ``fit_`` is the `LassoFit` of the best."""

    _parameter_constraints = constraints_of(linear_model.ElasticNetCV, "alphas", "n_alphas")
    path = staticmethod(_path)

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        threads: int | None = None,
    ) -> None:
        self._store(locals())


class LassoCV(_NetCV):
    """`linregc.lasso_cv`. ``fit_`` is the `LassoFit` at the best alpha."""

    _parameter_constraints = constraints_of(linear_model.LassoCV, "alphas", "n_alphas")
    path = staticmethod(_lasso_path)

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        n_alphas: int | None = None,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: bool = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
        threads: int | None = None,
    ) -> None:
        self._store(locals())
