"""The one way in which a fitting call reads its data."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _linregc
from .containers import columns, frames, tables
from .containers.arrays import READ_IN_PLACE
from .containers.columns import Categories, Level
from .containers.views import Column, Indices, Mask, Parts, Table
from .features import factors, text
from .features.schema import Categorical, Numeric, Schema, Sources, Term
from .formulas import reading
from .formulas.formula import Formula, absorbed_factors, target_argument
from .formulas.tree import Column as RawColumn
from .grouping import keys, labels

REQUIRED: Any = ...  # the default of an argument that is needed, but follows y, which is not
NO_ROWS: Indices = np.empty(0, np.int64)
_CHUNK_FEW_ROWS = 2_500  # a smaller chunk may hold each level of an honest factor once


class TrainingData(NamedTuple):
    features: Table
    targets: Table  # for labels, their positions among the classes
    weights: Table | None = None
    schema: Schema | None = None  # None if each column of X is a feature as it stands
    n_dropped: int = 0
    classes: NDArray[Any] | None = None
    keys: Mapping[str, list[Any]] = {}  # the columns of each argument such as the groups
    frame: frames.Frame | None = None
    # For each factor, all the levels of its type in their order; None for text.
    orders: dict[str, tuple[Level, ...] | None] | None = None
    fit_intercept: bool = True  # the option, unless a formula has no intercept
    # The levels of each factor that a formula computes to absorb, whose keys are their places.
    absorbed_levels: dict[str, tuple[Level, ...]] | None = None

    def attributes(self) -> dict[str, Any]:
        """What every fit keeps of its data."""
        names = self.features.names
        kept = {"feature_names": names, "n_dropped": self.n_dropped, "_schema": self.schema}
        backend = "pandas" if self.frame is None else self.frame.backend
        return kept if backend == "pandas" else kept | {"_backend": backend}


def training_data(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    missing: str = "raise",
    alpha: Any = 0.0,
    fit_intercept: bool = True,
    *,
    are_labels: bool = False,
    many_classes: bool = False,
    keyed: Mapping[str, Any] | None = None,
    is_chunk: bool = False,
    keeps_rows: bool = False,
    absorbs: bool = False,
) -> TrainingData:
    """Read the arguments of a fit. Those after X may name its columns.

    X may be a formula, and y is then the frame.

    Parameters
    ----------
    alpha, fit_intercept
        They decide which levels have a feature.
    are_labels, many_classes : bool
        Whether y holds classes, and whether there may be more than two.
    keyed : dict, optional
        More arguments with keys for each row, such as the groups, by name. None is left out.
    is_chunk : bool
        Whether more rows may follow. Every level then has a feature.
    keeps_rows : bool
        Whether rows to drop stay in the tables, for a fit that drops them itself.
    absorbs : bool
        Whether the fit can absorb the factors that a formula has after a bar.
    """
    if (
        type(X) is type(y) is np.ndarray
        and sample_weight is keyed is None
        and missing == "raise"
        and not are_labels
        and X.dtype in READ_IN_PLACE
        and y.dtype in READ_IN_PLACE
        and X.ndim in (1, 2)
        and y.ndim in (1, 2)
        and X.size
        and X.flags.aligned
        and y.flags.aligned
    ):  # what follows, less the Python calls that a small fit would notice
        new = tuple.__new__
        pair = new(Table, (X, None, None, None)), new(Table, (y, None, None, None))
        return new(TrainingData, (*pair, None, None, 0, None, {}, None, None, fit_intercept, None))

    drops = is_chosen(missing, "drop")
    written = X if isinstance(X, str | Formula) else None
    if written is not None:
        X, y = y, None
    frame = frames.open_frame(X, "X")
    keyed = {name: value for name, value in (keyed or {}).items() if value is not None}
    given = {"y": y, "sample_weight": sample_weight, **keyed}
    tables.require_aligned(X=X, **given)
    given, taken = named_columns(frame, given, are_labels)

    weights = None
    if sample_weight is not None:
        weights = tables.table(given["sample_weight"], "sample_weight", drops)
    by_argument = {name: key_columns_of(given[name], name, X) for name in keyed}
    key_columns = [column for each in by_argument.values() for column in each]

    keep_missing = drops or sample_weight is not None
    features: Table | None = None
    sources: Sources = {}
    kinds: dict[str, columns.Kind] = {}
    formula = None if written is None else reading.read(written, frame, taken)
    absorbed_levels = None
    if frame is None:
        features = tables.table(X, "X", keep_missing)
    elif formula is not None:
        counted = _counted(frame.rows, weights, key_columns)
        formula, y, variables, after_bar = formula.learn(frame, counted, is_chunk)
        if formula.absorbed.terms:
            _require_one_way_to_absorb(absorbs, "absorb" in keyed)
            by_argument["absorb"], absorbed_levels = _absorbed_keys(formula, frame, after_bar)
            key_columns += by_argument["absorb"]
            fit_intercept = True
        given["y"] = target_argument(y, are_labels)
        fit_intercept = formula.fits_intercept(fit_intercept)
        declared = {name for name, each in formula.features.variables.items() if each.is_factor}
        sources, kinds = _read_columns(variables, set(), declared)
    elif not taken and frame.matrix() is not None:
        features = tables.frame_table(frame, frame.names, "X")
    else:
        sources, kinds = _read_columns(frame, taken)
    rows = frame.rows if frame else features.rows if features else 0
    numbers = features or _numbers(sources, rows, frame)
    if not (formula or sources or numbers.cols):
        raise ValueError('X has no columns; to fit the mean alone, use the formula "y ~ 1"')

    label_column: Any = labels.column_of(given["y"]) if are_labels else None
    targets = None if are_labels else tables.table(given["y"], "y", keep_missing)
    categorical = {name: each for name, each in sources.items() if isinstance(each, Categories)}

    skipped = NO_ROWS
    if drops or categorical:
        others = {"y": targets or label_column, "sample_weight": weights}
        others |= {name: each[0] for name, each in by_argument.items()}
        lengths = {
            name: each.rows if isinstance(each, Table) else len(each)
            for name, each in others.items()
            if each is not None
        }
        tables.require_same_rows(rows, **lengths)
    if drops:
        skipped = missing_rows(
            [numbers, targets, weights],
            [*key_columns, *([label_column] if are_labels else [])],
            [factors.rows_without_level(each, rows) for each in categorical.values()],
        )
        if len(skipped) == rows > 0 and not (is_chunk or keeps_rows):
            raise ValueError("every row has a NaN or a null; drop or fill the emptiest columns")

    schema = orders = None
    if categorical or formula:
        counts = {
            name: _count_levels(name, each, rows, weights, skipped, drops)
            for name, each in categorical.items()
        }
        for name, count in counts.items():
            if not count and not is_chunk:
                raise ValueError("X has no rows of positive weight")
            if kinds[name] == "text":
                text.require_factor(name, count)
                few_rows = _CHUNK_FEW_ROWS if is_chunk else text.FEW_ROWS
                text.require_repeats(name, len(count), sum(count.values()), few_rows)
        terms: list[Term] = [
            (Categorical(name, tuple(counts[name])) if name in counts else Numeric((name,)),)
            for name in sources
        ]
        schema = Schema(tuple(terms), formula)
        is_penalised = bool(np.any(alpha != 0))
        schema = schema.for_chunks() if is_chunk else schema.with_bases(is_penalised, fit_intercept)
        if formula:
            if not is_chunk:
                schema = schema.with_occupied_cells(sources, rows, lambda: _less(counted, skipped))
            schema.require_within_limits()
        numbers = schema.table(sources, rows)
        orders = {name: _order(each, kinds[name]) for name, each in categorical.items()}

    classes = None
    if targets is None:
        unused = skipped
        if weights is not None and (weights.rows, weights.cols) == (len(label_column), 1):
            unused = missing_rows([], [], [skipped, np.flatnonzero(tables.dense(weights) == 0)])
        classes, targets = labels.read(label_column, unused, many=many_classes)
        targets = targets._replace(skipped=None)
    n_dropped, skipped = len(skipped), NO_ROWS if keeps_rows else skipped
    return TrainingData(
        tables.skipping(numbers, skipped),
        tables.skipping(targets, skipped),
        weights and tables.skipping(weights, skipped),
        schema,
        n_dropped,
        classes,
        by_argument,
        frame,
        orders,
        fit_intercept,
        absorbed_levels,
    )


def second_argument(X: Any, y: Any, data: Any) -> Any:
    """y, or the frame of a formula, which may be given as `data` instead."""
    if data is None:
        if y is None and not isinstance(X, str):
            raise TypeError("y must be an array, not NoneType; only a formula can take data=")
        return y
    if not isinstance(X, str):
        raise TypeError("data= is the frame of a formula; otherwise pass the frame as X")
    if y is not None:
        raise TypeError("the frame is given as data=, so give the other arguments by keyword too")
    return data


def require_given(**arguments: Any) -> None:
    for name, value in arguments.items():
        if value is REQUIRED:
            raise TypeError(f"the argument {name} is needed")


def _require_one_way_to_absorb(absorbs: bool, has_argument: bool) -> None:
    if not absorbs:
        raise ValueError(
            "only least_squares, on all its rows at once, absorbs the factors after a |; "
            "here, join them with + to fit them as features"
        )
    if has_argument:
        raise ValueError("give the factors to absorb after the | or as absorb=, but not both")


def _absorbed_keys(
    formula: Formula, frame: frames.Frame, variables: frames.Frame
) -> tuple[list[Any], dict[str, tuple[Level, ...]] | None]:
    """A column of keys for each term after the bar, and its levels unless it holds them itself."""
    side = formula.absorbed
    is_plain = all(each.tree == RawColumn(name) for name, each in side.variables.items())
    if is_plain and all(len(term) == 1 for term in side.terms):
        return keys.columns_of(frame.select(list(side.variables), "X", ""), "absorb"), None
    found, levels = [], {}
    for name, factor in absorbed_factors(side, variables).items():
        places, levels[name] = factors.ranked(factor, frame.rows)
        found.append(np.where(places < 0, np.nan, places) if (places < 0).any() else places)
    return found, levels


def _less(rows: Mask, skipped: Indices) -> Mask:
    rest = rows.copy()
    rest[skipped] = False
    return rest


def is_chosen(missing: str, choice: str) -> bool:
    """Whether the option `missing` is `choice`, where it may only be that or "raise"."""
    if not isinstance(missing, str) or missing not in ("raise", choice):
        raise ValueError(f"missing must be one of 'raise', '{choice}', not {missing!r}")
    return missing == choice


def named_columns(
    frame: frames.Frame | None, given: dict[str, Any], are_labels: bool = False
) -> tuple[dict[str, Any], set[str]]:
    """The arguments with X's columns in place of their names, and those names."""
    found, taken = dict(given), set()
    for argument, value in given.items():
        if not isinstance(value, str | int | list | tuple):
            continue
        if frame is None or frame.is_series:
            if isinstance(value, str):
                raise TypeError(f'{argument} names a column, "{value}", but X is no dataframe')
            continue
        wanted: str | list[str]
        if isinstance(value, str) or (type(value) is int and argument != "sample_weight"):
            wanted = str(value)
        elif isinstance(value, int) or not value or not all(isinstance(v, str) for v in value):
            continue
        elif len(value) == frame.rows and (are_labels or argument not in ("y", "sample_weight")):
            continue  # a label or a key for each row
        else:
            wanted = list(value)
        found[argument] = frame.select(wanted, "X", f" that {argument} names")
        taken |= {wanted} if isinstance(wanted, str) else set(wanted)
    return found, taken


def key_columns_of(given: Any, name: str, X: Any) -> list[Any]:
    """As `keys.columns_of`, but a short list of arrays or series holds one column each."""
    is_list = isinstance(given, list | tuple) and len(given) > 0
    if not (is_list and len(getattr(given[0], "shape", ())) == 1 and len(given[0]) > len(given)):
        return keys.columns_of(given, name)
    for each in given:
        tables.require_aligned(X=X, **{name: each})
        tables.require_same_rows(len(given[0]), **{name: len(each)})
    return [column for each in given for column in keys.columns_of(each, name)]


def missing_rows(
    numbers: list[Table | None], key_columns: list[Any], others: list[Indices]
) -> Indices:
    """The rows in which a table or a column of keys has a NaN or a null, and these others."""
    masks = (keys.find_nulls(column) for column in key_columns)
    found = [
        _linregc.missing_rows([table for table in numbers if table and table.cols]),
        *(np.flatnonzero(mask) for mask in masks if mask is not None),
        *others,
    ]
    # Not np.unique, which aborts the process if a daemon thread is in it when Python exits.
    rows = np.sort(np.concatenate(found))
    return rows[np.diff(rows, prepend=-1) > 0]


def _counted(rows: int, weights: Table | None, key_columns: list[Any]) -> Mask:
    """The rows that have their keys and a positive weight. Wrong shapes are refused later."""
    masks = [~mask for mask in map(keys.find_nulls, key_columns) if mask is not None]
    masks += [] if weights is None else [tables.dense(weights).ravel() > 0]
    counted: Mask = np.all([np.ones(rows, bool), *(m for m in masks if len(m) == rows)], axis=0)
    return counted


def _read_columns(
    frame: frames.Frame, taken: set[str], as_factors: Container[str] = ()
) -> tuple[Sources, dict[str, columns.Kind]]:
    sources: dict[str, Column | Categories] = {}
    kinds: dict[str, columns.Kind] = {}
    wanted = [name for name in frame.names if name not in taken]
    for name, column in frame.columns(wanted, "X").items():
        kind: columns.Kind = "categories" if name in as_factors else columns.kind_of(column)
        if kind == "numbers":
            sources[name] = columns.numbers(
                column, "X" if frame.is_series else f'X column "{name}"'
            )
        else:
            label = name or "x" if frame.is_series else name
            sources[label], kinds[label] = columns.categories(column), kind
    return sources, kinds


def _numbers(sources: Sources, rows: int, frame: frames.Frame | None) -> Table:
    """The columns that are no factors."""
    found = {name: each for name, each in sources.items() if isinstance(each, Column)}
    is_unnamed = frame is not None and frame.is_series and frame.names == ("",)
    return Table(Parts([*found.values()], (rows, len(found))), None if is_unnamed else tuple(found))


def _count_levels(
    name: str, column: Categories, rows: int, weights: Table | None, skipped: Indices, drops: bool
) -> dict[Level, int]:
    """As `factors.count_levels`, but a null in a row that counts is an error."""
    counts = factors.count_levels(column, rows, weights, skipped)
    if not drops and sum(counts.values()) < rows:
        nulls = factors.rows_without_level(column, rows)
        if weights is not None and weights.cols == 1:
            nulls = nulls[tables.dense(weights).ravel()[nulls] > 0]
        if len(nulls):
            raise ValueError(
                f'X has a null at row {nulls[0]}, column "{name}"; fill it, or pass missing="drop"'
            )
    return counts


def _order(column: Categories, kind: columns.Kind) -> tuple[Level, ...] | None:
    if kind == "text":
        return None
    levels = dict.fromkeys(level for level in column.levels if level is not None)
    return tuple(levels) if column.is_ordered else factors.in_order(levels)
