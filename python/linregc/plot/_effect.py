"""The average prediction against one raw column."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._choices import RaiseOrDrop
from .._input.containers.views import Floats
from .._input.formulas.tree import Column
from .._models.base.fit import Fit
from .._models.explain.explained import Explained
from ._common import add_to_legend, axes_or_new, label_axes, side_by_side, target_name
from ._names import shortened

_LEVEL_CHARACTERS = 50  # more than this do not fit side by side under an axis


def effect(
    fit: Fit,
    frame: Any,
    column: str,
    by: str | None = None,
    at: Any = None,
    *,
    level: float = 0.95,
    missing: RaiseOrDrop = "raise",
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the fit's ``effect``: a curve with its confidence band for each level of `by`.

    A curve goes only as far as its level's rows do, unless `at` is given. A factor gets points with
    bars. The arguments and the `options` are those of ``effect``.
    """
    if not isinstance(fit, Explained):
        raise TypeError(
            "plotting an effect takes a regression, a GLM or a logistic fit, "
            f"not {type(fit).__name__}"
        )
    pairs = fit._effect(
        frame, column, by, at, level=level, missing=missing, own_ranges=True, **options
    )
    count = len(fit._by_target(1)) + (by is not None)  # of the columns that tell curves apart
    keys, values = pairs[:count], list(pairs[count][1])
    numbers = {name: np.asarray(each) for name, each in pairs[count + 1 :]}
    curves: dict[tuple[Any, ...], list[int]] = {}
    for row in range(len(values)):
        curves.setdefault(tuple(key[row] for _, key in keys), []).append(row)
    is_factor = _is_factor(fit, column, values)
    place_of = {value: place for place, value in enumerate(dict.fromkeys(values))}
    ax = axes_or_new(ax)
    entries = []
    for c, (key, rows) in enumerate(curves.items()):
        if is_factor:
            x = [place_of[values[row]] + side_by_side(c, len(curves)) for row in rows]
        else:
            rows.sort(key=values.__getitem__)
            x = [values[row] for row in rows]
        line = _draw(x, {name: each[rows] for name, each in numbers.items()}, is_factor, ax)
        entries.append((line, ", ".join(map(str, key))))
    if is_factor:
        _name_levels(shortened([str(value) for value in place_of]), ax)
    label_axes(ax, column, _prediction_name(fit))
    if keys:
        add_to_legend(ax, entries, title=", ".join(name for name, _ in keys))
        legend: Any = ax.get_legend()
        legend.get_title().set(parse_math=False, usetex=False)
    return ax


def _is_factor(fit: Fit, column: str, values: list[Any]) -> bool:
    """Whether the model has no curve between these values."""
    if len(set(values)) == 1 or any(isinstance(value, str | bool) for value in values):
        return True
    if all(type(value) is int for value in values) and set(values) == {0, 1}:
        return True
    if (schema := fit._schema) is None:
        return False
    if schema.formula is None:
        return column in schema.factors
    return any(
        name in schema.factors and variable.tree == Column(column)
        for name, variable in schema.formula.features.variables.items()
    )


def _draw(x: list[Any], numbers: dict[str, Floats], is_factor: bool, ax: Axes) -> Any:
    (line,) = ax.plot(x, numbers["prediction"], "o" if is_factor else "-")
    if "low" in numbers:
        low, high, color = numbers["low"], numbers["high"], line.get_color()
        if is_factor:
            ax.vlines(x, low, high, color=color)
        else:
            ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    return line


def _name_levels(names: list[str], ax: Axes) -> None:
    is_crowded = len(names) * max(map(len, names)) > _LEVEL_CHARACTERS
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if is_crowded else {}
    ax.set_xticks(range(len(names)), names, parse_math=False, usetex=False, **slant)
    ax.set_xlim(-0.5, len(names) - 0.5)


def _prediction_name(fit: Fit) -> str:
    classes = vars(fit).get("classes")
    if classes is None:
        name = target_name(fit, ", ".join(vars(fit).get("target_names") or ["y"]), "y")
        return f"average predicted {name}"
    return "average probability" + (f" of {classes[1]}" if len(classes) == 2 else "")
