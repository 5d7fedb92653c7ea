"""Draws the lottery's problems, and makes their data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse

# Each model, with its share of the draws.
MODELS = {
    "least squares": 3,
    "weighted least squares": 1,
    "ridge": 2,
    "robust errors": 1,
    "clustered errors": 1,
    "absorbed effects": 1,
    "ridge_cv": 1,
    "lasso": 1,
    "lasso_path": 1,
    "lasso_cv": 1,
    "logistic": 3,
    "logistic lasso": 1,
    "poisson": 1,
    "gamma": 1,
    "iv": 1,
    "quantile": 1,
    "huber": 1,
    "groups": 1,
    "windows": 1,
    "perceptron": 1,
}
_TAKE_WIDE = ("ridge", "ridge_cv", "lasso", "lasso_path", "lasso_cv", "logistic", "logistic lasso")
_TAKE_SPARSE = (*_TAKE_WIDE, "least squares", "weighted least squares", "poisson", "gamma")
_TAKE_KEYS = ("clustered errors", "absorbed effects", "groups", "windows")
_HAVE_ESTIMATOR = {*_TAKE_SPARSE, "quantile", "huber", "perceptron"} - {"lasso_path"}
_STANDARDISED = ("lasso", "lasso_path", "lasso_cv", "logistic lasso", "perceptron")
_MOST_COLUMNS = {"groups": 50, "windows": 20}
# These keep a draw to about a second.
_MOST_VALUES = 20_000_000
_MOST_PRODUCTS = 3e10
_ROWS_PER_PARAMETER = 10  # the fewest, without a penalty
_MOST_IN_FORMULA = 200  # columns


@dataclass(frozen=True)
class Draw:
    seed: tuple[int, int]
    model: str
    rows: int
    columns: int  # of numbers
    density: float  # below 1, X is a CSR matrix
    levels: int  # of a factor beside the numbers, or 0
    keys: int  # the count of clusters, absorbed levels or groups, or a window's length; or 0
    outputs: int  # targets, or classes if there are more than two
    correlation: float
    has_raw_units: bool
    dtype: str
    interface: str

    @property
    def is_penalised(self) -> bool:
        return self.model in _TAKE_WIDE

    def __str__(self) -> str:
        outputs = "classes" if self.model == "logistic" else "targets"
        keys = "rows a window" if self.model == "windows" else "keys"
        details = {
            f"{self.density:.2%} filled": self.density < 1,
            f"{self.levels:,} levels": self.levels,
            f"{self.keys:,} {keys}": self.keys,
            f"{self.outputs} {outputs}": self.outputs > 1,
            f"correlation {self.correlation}": self.correlation,
            "raw units": self.has_raw_units,
            self.dtype: self.dtype != "float64",
        }
        shown = [text for text, applies in details.items() if applies]
        return ", ".join([self.model, f"{self.rows:,} × {self.columns:,}", *shown, self.interface])


def draw(seed: int, number: int) -> Draw:
    """Sizes are uniform in their logarithms, and are drawn again until they are within limits."""
    rng = np.random.default_rng([seed, number])
    shares = np.array(list(MODELS.values()))
    model = str(rng.choice(list(MODELS), p=shares / shares.sum()))
    storage = "dense"
    if model in _TAKE_SPARSE:
        storage = rng.choice(["dense", "sparse", "factor"], p=[0.6, 0.2, 0.2])
    while True:
        drawn = _any_draw(rng, (seed, number), model, storage)
        if _is_within_limits(drawn):
            return drawn


def _any_draw(rng: np.random.Generator, seed: tuple[int, int], model: str, storage: str) -> Draw:
    def size(least: float, most: float) -> int:
        return round(np.exp(rng.uniform(np.log(least), np.log(most))))

    rows = size(100, 10_000_000)
    columns = size(20 if storage == "sparse" else 1, _MOST_COLUMNS.get(model, 20_000))
    outputs = 1
    if model == "logistic":
        outputs = rng.choice([1, 1, 1, 3, 10, 30])
    elif model in ("least squares", "ridge", "ridge_cv"):
        outputs = rng.choice([1, 1, 1, 1, 5, 50])
    interfaces = {
        "dense": ["C order", "Fortran order", "strided", "pandas", "Polars"],
        "sparse": ["CSR"],
        "factor": ["pandas", "Polars"],
    }[storage]
    if storage != "sparse" and columns <= _MOST_IN_FORMULA and outputs == 1:
        interfaces.append("formula")
    if model in _HAVE_ESTIMATOR:
        interfaces.append("estimator")
    is_sparse = storage == "sparse"
    return Draw(
        seed,
        model,
        rows,
        columns,
        density=1 / size(10, 1000) if is_sparse else 1,
        levels=size(3, 20_000) if storage == "factor" else 0,
        keys=size(10, rows / 5) if model in _TAKE_KEYS else 0,
        outputs=int(outputs),
        correlation=0 if is_sparse else rng.choice([0, 0, 0.5, 0.95]).item(),
        has_raw_units=model not in _STANDARDISED and not is_sparse and rng.random() < 0.4,
        dtype=str(rng.choice(["float64", "float32", "int32"], p=[0.65, 0.25, 0.1])),
        interface=str(rng.choice(interfaces)),
    )


def _is_within_limits(drawn: Draw) -> bool:
    rows, per_row = drawn.rows, drawn.columns * drawn.density
    values = rows * (per_row + (drawn.outputs - 1) + bool(drawn.levels))
    if drawn.model == "windows":
        values *= 5  # each row has a fit
    products = rows * per_row * max(min(rows, per_row), 30 * drawn.outputs)
    if values > _MOST_VALUES or products > _MOST_PRODUCTS or per_row < 1:
        return False
    if drawn.model == "groups":
        rows //= drawn.keys
    if drawn.model == "windows":
        rows = drawn.keys
    least_rows = drawn.levels + drawn.outputs
    if not drawn.is_penalised:
        least_rows += max(drawn.columns, 2 / drawn.density)
    return rows >= _ROWS_PER_PARAMETER * least_rows


class Data:
    """A draw's rows. `design` is what a peer takes: an array, or CSR with a factor's dummies."""

    def __init__(self, drawn: Draw) -> None:
        self.drawn = drawn
        self._rng = rng = np.random.default_rng(drawn.seed)
        rows, columns = drawn.rows, drawn.columns
        self.names = [f"x{j}" for j in range(columns)]
        X = self._standard_numbers()
        # About a tenth of the columns matter, and the signal is about as large as the noise.
        is_used = (rng.random((columns, 1)) < 0.1) | (np.arange(columns)[:, None] < 5)
        signal = X @ (rng.standard_normal((columns, drawn.outputs)) * is_used)
        signal /= signal.std(axis=0)
        self.codes = rng.permutation(rows) % max(drawn.levels, 1)
        self.keys = rng.permutation(rows) % max(drawn.keys, 1)
        if rng.random() < 0.5:
            self.keys.sort()
        for each in (self.codes, self.keys):
            signal += rng.normal(0, 0.5, (each.max() + 1, drawn.outputs))[each]
        self.y = self._outcome(signal)
        self.weights = rng.uniform(0.5, 2, rows)
        self.X = self._as_stored(X)

    def _standard_numbers(self) -> Any:
        drawn, rng = self.drawn, self._rng
        shape = drawn.rows, drawn.columns
        if drawn.density < 1:
            return scipy.sparse.random_array(shape, density=drawn.density, format="csr", rng=rng)
        X = rng.standard_normal(shape)
        if drawn.correlation:
            X *= np.sqrt(1 - drawn.correlation)
            X += np.sqrt(drawn.correlation) * rng.standard_normal((drawn.rows, 1))
        return X

    def _outcome(self, signal: np.ndarray) -> np.ndarray:
        model, rng = self.drawn.model, self._rng
        signal = signal - signal.mean(axis=0)
        if signal.shape[1] == 1:
            signal = signal[:, 0]
        if model in ("logistic", "logistic lasso", "perceptron"):
            if signal.ndim == 2:
                return np.unique((signal + rng.gumbel(size=signal.shape)).argmax(1), False, True)[1]
            noise = rng.logistic(0, 0.1 if model == "perceptron" else 1, signal.shape)
            return (signal + noise > 0).astype(np.int64)
        if model == "poisson":
            return rng.poisson(np.exp(1 + signal.clip(-6, 6) / 2)).astype(float)
        if model == "gamma":
            return rng.gamma(2, np.exp(signal.clip(-6, 6) / 2))
        y = 3 + signal + rng.standard_t(4, signal.shape)
        return y.astype(np.float32) if self.drawn.dtype == "float32" else y

    def _as_stored(self, X: Any) -> Any:
        drawn, rng = self.drawn, self._rng
        if drawn.has_raw_units:
            X += rng.uniform(-5, 5, drawn.columns)
            X *= 10 ** rng.uniform(0, 3, drawn.columns)
        if drawn.dtype == "int32":
            X = (X * 10).ceil() if drawn.density < 1 else np.ceil(X * 10)
        X = X.astype(drawn.dtype, copy=False)
        if drawn.interface == "strided":
            return np.hstack([X, X[:, :3]])[:, : drawn.columns]
        is_by_columns = drawn.interface in ("Fortran order", "pandas", "Polars", "formula")
        return np.asfortranarray(X) if is_by_columns else X

    @cached_property
    def design(self) -> Any:
        """Without a penalty, the first level has no dummy."""
        if not self.drawn.levels:
            return self.X
        rows = self.drawn.rows
        places = np.arange(rows, dtype=np.int32), self.codes.astype(np.int32)
        dummies = scipy.sparse.csr_array((np.ones(rows), places))
        dummies = dummies if self.drawn.is_penalised else dummies[:, 1:]
        return scipy.sparse.hstack([scipy.sparse.csr_array(self.X), dummies], format="csr")

    def table(self, **more: Any) -> Any:
        """The features in the draw's own container, with more columns if that is a frame."""
        drawn = self.drawn
        if drawn.interface == "Polars":
            frame = pl.DataFrame(self.X, self.names, orient="row").with_columns(**more)
            if not drawn.levels:
                return frame
            levels = [f"level {j}" for j in range(drawn.levels)]
            return frame.with_columns(factor=pl.Series(levels, dtype=pl.Enum(levels))[self.codes])
        if drawn.interface not in ("pandas", "formula") and not drawn.levels:
            return self.X
        if drawn.levels:
            more["factor"] = pd.Categorical(self.codes)
        frame = pd.DataFrame(self.X, columns=self.names, copy=False)
        return pd.concat([frame, pd.DataFrame(more)], axis=1) if more else frame
