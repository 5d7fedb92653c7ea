"""The perceptron and pocket."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight

from .. import _input, _linregc, _warnings
from .._choices import Order
from .._input.containers.views import Indices
from .._models.iterative.history import starting_weights
from .._models.iterative.perceptron import PerceptronFit
from .._models.iterative.pocket import PocketFit
from .._storage import pickles
from ._base import WARNINGS, Classifier, constraints_of, weights_of


class _OneVsRest(Classifier):
    """``fits_`` has one result for two classes, and otherwise one for each against the rest."""

    def _core_options(self, init: Any, data: _input.TrainingData) -> _linregc.ClassifierOptions:
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        weights = starting_weights(init, data.features.names)
        return {
            "max_updates": self.max_updates,
            "order": self.order,
            "standardize": self.standardize,
            "fit_intercept": self.fit_intercept,
            "threads": self.threads,
            "seed": seed,
            "init": weights,
        }

    def _rows(self, X: Any, codes: Indices, sample_weight: Any = None) -> _input.TrainingData:
        return _input.training_data(X, codes, sample_weight, fit_intercept=self.fit_intercept)

    def _keep_all(
        self, kind: Any, results: list[_linregc.ClassifierResult], data: _input.TrainingData
    ) -> None:
        shared = data.attributes() | {"classes": np.array([False, True])}
        with _warnings.substituted(WARNINGS):
            for result in results:
                _warnings.emit(result)
        self.fits_ = [kind({**result, **shared}) for result in results]
        self._schema = data.schema
        self.coef_ = np.array([fit.coef for fit in self.fits_])
        self.intercept_ = np.array([fit.intercept for fit in self.fits_])


class Perceptron(_OneVsRest):
    """PLA in shuffled epochs, as scikit-learn runs it, but on standardised columns by default.

    ``max_updates``, ``order``, ``standardize`` and ``init`` are those of `linregc.perceptron`, and
    ``max_epochs`` takes the place of ``max_iter``. With ``shuffle=False, tol=None`` it follows
    that function's path. With ``shuffle``, a column is scaled by its sum of squares over its number
    of nonzeros, not of rows, so that rare columns, such as words, do not outweigh the others.

    With ``average``, `fit` returns the mean of all the weights on its way, unless the last make no
    error. "auto" means if it both shuffles and standardises.
    """

    _parameter_constraints = constraints_of(linear_model.Perceptron, "random_state")

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "coef_") and not hasattr(self, "t_"):  # as in a pickle of version 1
            self._columns, self.t_ = np.empty(0), 1.0
        elif hasattr(self, "coef_") and pickles.is_unversioned(state):
            # The third of a column's measures is its nonzeros, which version 2 did not count.
            # The last, its rows, stands in for them.
            self._columns = self._columns.reshape(-1, 6)[:, [0, 1, 5, 3, 4, 5]].ravel()

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        max_updates: int | None = None,
        max_epochs: int | None = None,
        order: Order = "cyclic",
        standardize: bool = True,
        init: Any = "zeros",
        average: bool | str = "auto",
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Perceptron:
        """Run epochs until the loss stops falling."""
        X, y = self._checked(X, reset=True), self._labels(y)
        codes, init = self._encoded(y), self.init
        if self.warm_start and hasattr(self, "coef_") and coef_init is None:
            coef_init = self.densify().coef_
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        data = self._rows(X, codes, weights_of(sample_weight, len(y)))
        if coef_init is not None or intercept_init is not None:
            models = 1 if len(self.classes_) == 2 else len(self.classes_)
            init = (
                np.zeros((models, data.features.cols))
                if coef_init is None
                else np.atleast_2d(coef_init),
                np.zeros(models) if intercept_init is None else np.ravel(intercept_init),
            )
        self._columns, self.t_ = np.empty(0), 1.0
        limit = self.max_iter if self.max_epochs is None else self.max_epochs
        average = self.shuffle and self.standardize if self.average == "auto" else self.average
        return self._run(data, y, init, max_epochs=limit, tol=self.tol, average=average)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> Perceptron:
        """Run one epoch on these rows, standardised as all the rows so far.

        The first call needs `classes`.
        """
        is_first = not hasattr(self, "coef_")
        X, y = self._checked(X, reset=is_first), self._labels(y)
        if isinstance(self.class_weight, str):
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit; give a dict"
            )
        if is_first:
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self._encoded(np.asarray(classes))
            self._columns, self.t_ = np.empty(0), 1.0
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(
                f"classes={classes!r} is not the same as on the last call: {self.classes_!r}"
            )
        if not (known := np.isin(y, self.classes_)).all():
            raise ValueError(
                f"y has a label at row {known.argmin()} that is not among {self.classes_}"
            )
        schema = None if is_first else self._schema
        features = X if schema is None else _input.Inputs(None, schema).features(X)[0]
        data = self._rows(
            features, np.searchsorted(self.classes_, y), weights_of(sample_weight, len(y))
        )
        init = self.init if is_first else (self.densify().coef_, self.intercept_)
        data = data._replace(schema=schema or data.schema)
        return self._run(data, y, init, max_epochs=1, tol=None, average=False)

    def _run(
        self,
        data: _input.TrainingData,
        y: Any,
        init: Any,
        *,
        max_epochs: int | None,
        tol: float | None,
        average: bool,
    ) -> Perceptron:
        for name in ("penalty", "early_stopping"):
            if getattr(self, name):
                self._refuse(name)
        weights = np.empty(0)
        if self.class_weight is not None:
            labels = y if isinstance(self.class_weight, str) else self.classes_
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        options: _linregc.EpochOptions = {
            **self._core_options(init, data),
            "max_updates": sys.maxsize if self.max_updates is None else self.max_updates,
            "max_epochs": max_epochs,
            "tol": tol,
            "average": average,
            "shuffle": self.shuffle,
            "patience": self.n_iter_no_change,
            "rate": self.eta0,
            "class_weight": weights,
            "columns": self._columns,
        }
        results, self.n_iter_, self._columns = _linregc.perceptron_by_epochs(
            *data.tables, len(self.classes_), options
        )
        self.t_ += self.n_iter_ * len(y)
        self._keep_all(PerceptronFit, results, data)
        return self


class Pocket(_OneVsRest):
    """`linregc.pocket`. ``n_iter_`` is the most updates of any of its results, ``fits_``."""

    def __init__(
        self,
        *,
        max_updates: int = 1_000,
        order: Order = "random",
        standardize: bool = True,
        init: Any = "least_squares",
        refine: int = 0,
        fit_intercept: bool = True,
        random_state: Any = 0,
        threads: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any) -> Pocket:
        """Fit one model for two classes, and otherwise one for each class against the rest."""
        data = self._rows(self._checked(X, reset=True), self._encoded(self._labels(y)))
        options: _linregc.PocketOptions = {
            **self._core_options(self.init, data),
            "refine": self.refine,
        }
        results = _linregc.pocket_one_vs_rest(
            data.features, data.targets, len(self.classes_), options
        )
        self._keep_all(PocketFit, results, data)
        self.n_iter_ = max(fit.n_updates for fit in self.fits_)
        return self
