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
        try:
            X = _checked(X)
        except ValueError as error:
            raise ValueError(f"X is a malformed sparse matrix: {error}; build it again") from None
        X = (X.reshape(-1, 1) if X.ndim == 1 else X).tocsr()
    starts, indices, values = (arrays.column(part, "X") for part in (X.indptr, X.indices, X.data))
    return Table(Parts([SparseRows(starts, indices, values, X.shape[1])], X.shape))


def _checked(X: Any) -> Any:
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
