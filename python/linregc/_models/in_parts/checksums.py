"""A few sums of each column, which show whether two passes read the same rows.

They do not depend on the order of the rows, or on where the parts are cut, beyond rounding.
"""

from __future__ import annotations

import zlib
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._input.containers.views import Floats, Indices
from ..._input.features import factors
from .reading import Clusters, Part, used_columns

# Adding in another order moves a sum by far less than this share of its terms' sizes.
_ROUNDING = 1e-11


class Checksums(NamedTuple):
    rows: int  # that are used
    # By argument. Each column has its sum and its product with y, and then the same of the sizes.
    sums: dict[str, Floats]


def of_part(part: Part, clusters: list[Clusters]) -> Checksums:
    data, rows = part.data, np.flatnonzero(part.used)
    if not len(rows):
        return Checksums(0, {})
    y = np.column_stack([*used_columns(data.targets, part.used)])
    if data.classes is not None:  # each part numbers its own
        y = _digests(data.classes.tolist(), y.astype(np.int64))
    levels = (
        _digests(each.levels, factors.codes_of(each.codes, len(part.used))[rows])
        for each in part.raw.factors.values()
    )
    multipliers = np.array([np.ones(len(rows)), y[:, 0]])
    sums = {"y": [_sums(multipliers, y)]}
    sums["X"] = [_sums(multipliers, block) for block in used_columns(part.raw.numbers, part.used)]
    sums["X"] += [_sums(multipliers, block) for block in levels]
    sums["cluster"] = [_sums(multipliers, _digests(*way)) for way in clusters]
    for role, table in {"sample_weight": data.weights, **data.family_columns._asdict()}.items():
        if table is not None:
            sums[role] = [_sums(multipliers, block) for block in used_columns(table, part.used)]
    return Checksums(len(rows), {role: np.hstack(each) for role, each in sums.items() if each})


def merged(checksums: list[Checksums]) -> Checksums:
    sums: dict[str, Floats] = {}
    with np.errstate(all="ignore"):
        for each in checksums:
            for role, values in each.sums.items():
                if role in sums and sums[role].shape != values.shape:
                    refuse(f"{role} has other columns")
                sums[role] = sums.get(role, 0.0) + values
    return Checksums(sum(each.rows for each in checksums), sums)


def require_same(first: Checksums, later: Checksums) -> None:
    if first.rows != later.rows:
        refuse(f"{first.rows:,} rows became {later.rows:,}")
    for role, values in later.sums.items():
        before = first.sums.get(role)
        if before is None or before.shape != values.shape:
            refuse(f"{role} has other columns")
        sizes = before[2:]
        with np.errstate(all="ignore"):
            allowed = _ROUNDING * sizes + np.finfo(float).tiny
            agrees = np.abs(values[:2] - before[:2]) <= allowed
        if not agrees[np.isfinite(sizes)].all():
            refuse(f"{role} has other values")


def refuse(change: str) -> NoReturn:
    raise ValueError(
        f"the data changed between two passes of the fit: {change}. "
        "If it is sampled, or is being written, persist or save it first"
    )


def _sums(multipliers: Floats, block: Floats) -> Floats:
    block = block.reshape(len(block), -1)
    with np.errstate(all="ignore"):
        return np.vstack([multipliers @ block, np.abs(multipliers) @ np.abs(block)])


def _digests(labels: list[Any], codes: Indices) -> Floats:
    """A number for each row, which is the same for its label in every part and process."""
    texts = (repr(float(each)) if isinstance(each, Real) else str(each) for each in labels)
    numbers = [zlib.crc32(text.encode(errors="backslashreplace")) for text in texts]
    return np.array(numbers, np.float64)[codes]
