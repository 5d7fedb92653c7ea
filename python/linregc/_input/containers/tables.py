"""Reads what callers hold as tables of numbers for the core, which checks the values."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _linregc
from . import arrays, columns, frames, sparse
from .arrays import cell
from .views import Column, Floats, Indices, Part, Parts, Table, table_of

FITTED_ON = " that the model was fitted on"
# What to do about a null, in the core's words. The scikit-learn estimators lack the option.
DROP_OR_FILL = (
    'drop or fill it first, or pass missing="drop" (missing="nan" when predicting) '
    "if the call has that option"
)


def table(data: Any, name: str, keep_missing: bool = False, may_round: bool = False) -> Table:
    """Read the argument called `name`. `may_round` is as for `arrays.column`.

    With `keep_missing`, masked cells become nulls, for callers that may go on to ignore their rows.
    """
    if type(data) is np.ndarray and data.ndim in (1, 2):
        return arrays.table(data, name, may_round)
    if isinstance(data, Table):
        return data
    if name == "X" and hasattr(data, "nnz"):
        return sparse.table(data)
    frame = frames.open_frame(data, name)
    if frame is not None:
        return frame_table(frame, frame.data_names, name, may_round)
    data = _with_masks_of_rows(data)
    if keep_missing and isinstance(data, np.ndarray) and np.ma.is_masked(data):
        return _masked_table(data, name, may_round)
    return arrays.table(array(data, name), name, may_round)


def _with_masks_of_rows(data: Any) -> Any:
    """A list of masked rows as one masked array. Anything else stays as it is."""
    is_list = isinstance(data, list | tuple)
    if is_list and data and isinstance(data[0], np.ndarray) and np.ma.isMaskedArray(data[0]):
        return np.ma.array(data)
    return data


def _masked_table(data: NDArray[Any], name: str, may_round: bool) -> Table:
    stored = array(np.ma.getdata(data), name)
    masks = np.ma.getmaskarray(data).reshape(len(data), -1).T
    parts: list[Part] = [
        arrays.column(values, name, may_round)._replace(missing=np.ascontiguousarray(mask))
        for values, mask in zip(stored.reshape(len(data), -1).T, masks, strict=True)
    ]
    return Table(Parts(parts, stored.shape))


def frame_table(
    frame: frames.Frame, wanted: tuple[str, ...], name: str, may_round: bool = False
) -> Table:
    """These columns of a frame, each in its own type."""
    names = None if frame.is_series and wanted == ("",) else wanted
    if wanted == frame.names and len(set(wanted)) == len(wanted):
        matrix = frame.matrix()
        if matrix is not None:
            unnamed = arrays.table(matrix, name)
            return Table(unnamed.values, names, unnamed.epsilon)
    parts: list[Part] = [
        columns.numbers(column, name if frame.is_series else f'{name} column "{label}"', may_round)
        for label, column in frame.columns(wanted, name, FITTED_ON).items()
    ]
    shape = (frame.rows,) if frame.is_series else (frame.rows, len(parts))
    return Table(Parts(parts, shape), names)


def dense(data: Table) -> NDArray[Any]:
    """A table of few columns as an array. Unless it is one already, a null makes its row NaN."""
    if not isinstance(data.values, Parts):
        return data.values
    # Only the core reads every kind of part. Predicting with the identity gives the columns back.
    options: _linregc.PredictOptions = {"missing": "nan"}
    values: Floats = _linregc.predict(np.eye(data.cols), np.zeros(data.cols), data, options)
    return values.reshape(data.values.shape)


def product(factors: dict[str, Column], rows: int) -> Column:
    """The product of named columns."""
    if len(factors) == 1:
        return next(iter(factors.values()))
    each = [
        part.values  # unchecked, as an infinity may be in a row that the fit ignores
        if isinstance(part.values, np.ndarray) and part.missing is None
        else dense(table_of(part, rows, name))
        for name, part in factors.items()
    ]
    with np.errstate(all="ignore"):
        return Column(np.prod(np.array(each, np.float64), axis=0))


def parts_of(data: Table) -> list[Part]:
    if isinstance(data.values, Parts):
        return list(data.values.parts)
    return [Column(values) for values in data.values.reshape(data.rows, data.cols).T]


def require_same_rows(rows: int, **others: int) -> None:
    for name, count in others.items():
        if count != rows:
            noun = "row" if rows == 1 else "rows"
            raise ValueError(
                f"X has {rows} {noun}, but {name} has {count}; their lengths must match"
            )


def skipping(data: Table, rows: Indices) -> Table:
    return data._replace(skipped=rows) if len(rows) else data


def array(data: Any, name: str) -> NDArray[Any]:
    """Anything array-like, of any type, in one or two dimensions."""
    if hasattr(data, "nnz"):
        raise TypeError(f"{name} is a sparse matrix; convert it with {name}.toarray()")
    if frames.has_128_bits(data):
        return np.array(data.to_list(), object)
    is_list = isinstance(data, list | tuple)
    data = _with_masks_of_rows(data)
    if isinstance(data, np.ndarray) and np.ma.is_masked(data):
        where = cell(np.argwhere(np.ma.getmaskarray(data))[0])
        fix = DROP_OR_FILL if name in ("X", "y", "sample_weight") else "drop or fill it first"
        raise ValueError(f"{name} has a masked cell at {where}; {fix}")
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if values.ndim == 0:
        raise TypeError(f"{name} must be an array, not {type(data).__name__}")
    if values.ndim > 2:
        raise ValueError(f"{name} must have 1 or 2 dimensions, not {values.ndim}")
    if is_list and values.dtype == np.float64 and (np.abs(values) >= arrays.EXACT_IN_FLOAT64).any():
        return np.array(data, object)  # there may be integers among them that were rounded
    return values


def positions(
    names: tuple[str, ...] | None, wanted: tuple[str, ...] | None, source: str, holder: str
) -> list[int] | None:
    """Where each wanted column is among `names`. None if in order, or if either is unnamed."""
    if names is None or wanted is None or names == wanted:
        return None
    if set(names) != set(wanted):
        raise ValueError(
            f"{source} {names}, but {holder} has {wanted}; select or rename them to match"
        )
    position = {name: j for j, name in enumerate(names)}
    return [position[name] for name in wanted]


def target_positions(
    names: tuple[str, ...] | None, wanted: tuple[str, ...] | None, source: str, holder: str
) -> list[int] | None:
    """The same for targets. A lone target may have any name."""
    if names and wanted and len(names) == len(wanted) == 1:
        return None
    return positions(names, wanted, source, holder)


def have_same_labels(index: Any, other: Any) -> bool:
    """Whether two pandas indexes agree, whatever their types, time units and time zones."""
    if index.equals(other):
        return True
    return bool(index.to_flat_index().astype(object).equals(other.to_flat_index().astype(object)))


def require_aligned(**arguments: Any) -> None:
    """Refuse pandas and xarray objects that are equally long but whose indexes differ."""
    indexed = [
        (name, index) for name, data in arguments.items() if (index := _index(data)) is not None
    ]
    for name, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not have_same_labels(index, reference):
            fix = (
                f"reindex({first}.index)"
                if all(hasattr(arguments[each], "iloc") for each in (first, name))
                else f"reindex_like({first})"
            )
            raise ValueError(
                f"the index of {name} differs from that of {first}; align them with "
                f"{name}.{fix}, or pass {name}.to_numpy() to go by position"
            )


def _index(data: Any) -> Any:
    if data is None or hasattr(type(data), "iloc"):
        return getattr(data, "index", None)
    if hasattr(type(data), "coords") and data.dims:  # xarray
        return data.indexes.get(data.dims[0])
    return None
