"""What the fits by group and over rolling windows share."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _warnings
from .._input import frames
from .._input.views import Floats
from .fit import Frozen


class ManyFits(Frozen):
    """Least-squares fits, one in each row of every array.

    Attributes
    ----------
    coef, stderr : ndarray of shape (fits, d), or (fits, k, d) for k targets
    intercept, intercept_stderr, r2 : ndarray of shape (fits,), or (fits, k)
    n_samples, rank : ndarray of shape (fits,)
        A fit with too few rows has rank 0, and is NaN in the arrays above.
    n_dropped : int
        The rows of X that ``missing="drop"`` left out.
    feature_names, target_names : tuple of str, or None
    """

    coef: Floats
    stderr: Floats
    intercept: Floats
    intercept_stderr: Floats
    r2: Floats
    n_samples: NDArray[np.int64]
    rank: NDArray[np.int64]
    n_dropped: int
    feature_names: tuple[str, ...] | None
    target_names: tuple[str, ...] | None
    _backend = "pandas"

    def __len__(self) -> int:
        return len(self.coef)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self)} fits, coef of shape {self.coef.shape})"

    def to_frame(self) -> Any:
        """Return a row for each fit, in the kind of frame that X was; pandas if it was an array.

        The columns are ``coef_<name>`` and ``stderr_<name>`` for each feature, and the other
        attributes by their own names. With several targets, each ends in its target's number.
        In Polars and Arrow, a null stands for NaN.
        """
        names = self.feature_names or [f"x{j}" for j in range(self.coef.shape[-1])]
        columns: dict[str, NDArray[Any]] = {
            f"coef_{name}": self.coef[..., j] for j, name in enumerate(names)
        }
        columns["intercept"] = self.intercept
        columns |= {f"stderr_{name}": self.stderr[..., j] for j, name in enumerate(names)}
        columns |= {"intercept_stderr": self.intercept_stderr, "r2": self.r2}
        if self.coef.ndim == 3:
            columns = {
                f"{name}_{t}": values[:, t]
                for t in range(self.coef.shape[1])
                for name, values in columns.items()
            }
        columns |= {"n_samples": self.n_samples, "rank": self.rank}
        return frames.new_frame(self._labelled(columns), self._backend)

    def _labelled(self, columns: dict[str, Any]) -> dict[str, Any]:
        return columns


def many_fits_attributes(result: dict[str, Any], data: _input.TrainingData) -> dict[str, Any]:
    """Give the warning in the core's result, and add what only Python knows."""
    _warnings.emit(result, _warnings.RankWarning, depth=1)
    for values in result.values():
        values.flags.writeable = False
    return result | data.attributes() | {"target_names": data.targets.names}
