"""Reads SciPy's sparse matrices and arrays. CSR is read in place, and the core checks it."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import arrays
from .views import Parts, SparseRows, Table


def table(X: Any) -> Table:
    if not hasattr(X, "tocsr"):
        raise TypeError(f"X is a sparse {type(X).__name__}; convert it to a SciPy CSR array")
    if X.ndim > 2:
        raise ValueError(f"X must have 1 or 2 dimensions, not {X.ndim}")
    if X.format != "csr" or X.ndim == 1:
        X = _checked(X)
        X = (X.reshape(-1, 1) if X.ndim == 1 else X).tocsr()
    # The core adds repeated entries in float64, but toarray() adds them in their own type.
    if X.dtype != np.float64 and not _indices_ascend(X):
        X = _checked(X).copy()
        X.sum_duplicates()
    starts, indices, values = (arrays.column(part, "X") for part in (X.indptr, X.indices, X.data))
    return Table(Parts([SparseRows(starts, indices, values, X.shape[1])], X.shape))


def _indices_ascend(X: Any) -> bool:
    """In each row. SciPy's own test trusts `indptr`, and remembers an answer that may be stale."""
    indices, starts = X.indices, X.indptr.copy()  # which another thread may write to
    rises = indices[1:] > indices[:-1]
    later_starts = starts[(starts > 0) & (starts < len(indices))]
    rises[later_starts - 1] = True
    return bool(rises.all())


def _checked(X: Any) -> Any:
    try:
        return _rebuilt(X)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}; build it again") from None


def _rebuilt(X: Any) -> Any:
    """A matrix on the same memory whose indices are in range, which SciPy's conversions assume."""
    if X.format == "coo":
        coordinates = (X.row, X.col) if X.ndim == 2 else X.coords
        return type(X)((X.data, coordinates), shape=X.shape)
    if hasattr(X, "indptr"):
        if (np.diff(X.indptr) < 0).any():
            raise ValueError("indptr must not decrease")
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
    return X
