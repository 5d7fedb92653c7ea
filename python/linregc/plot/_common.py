"""What the pictures share. Users' text is plain: no "$" starts a formula, no "_" hides an entry."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from .. import _input
from .._input.containers.frames import series_name
from .._input.containers.views import Floats, Table
from .._models.base.fit import Fit

_ALGORITHMS = {
    "PerceptronFit": "PLA",
    "PocketFit": "pocket",
    "GradientDescentFit": "gradient descent",
    "LogisticFit": "logistic",
    "LassoFit": "lasso",
    "LassoCVFit": "lasso",
}
_entries: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def examples(fit: Any, X: Any, y: Any, missing: str) -> tuple[Table, Table]:
    fit.error(X, y, missing=missing)  # refuses what does not match the fit
    examples: tuple[Table, Table] = fit._inputs.examples(X, y, missing)
    return examples


def values_of(table: Table) -> Floats:
    return kept(_input.dense(table._replace(skipped=None)), table)


def kept(values: Floats, table: Table) -> Floats:
    return values if table.skipped is None else np.delete(values, table.skipped, axis=0)


def require(fit: object, kind: type, picture: str) -> None:
    if not isinstance(fit, kind):
        raise TypeError(f"plotting {picture} takes a {kind.__name__}, not {type(fit).__name__}")


def axes_or_new(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def dot_style(count: int) -> dict[str, Any]:
    crowded = count > 2000
    return {
        "s": 5 if crowded else 18,
        "alpha": 0.3 if crowded else 0.7,
        "linewidths": 0,
        "rasterized": crowded,
    }


def target_name(fit: Fit, data: Any, default: str) -> str:
    if formula := fit._inputs.formula:
        return ", ".join(formula.targets.variables)
    return data if isinstance(data, str) else series_name(data) or default


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, parse_math=False, usetex=False)
    ax.set_ylabel(y, parse_math=False, usetex=False)


def add_to_legend(ax: Axes, entries: list[tuple[Any, str]], **place: Any) -> None:
    """Draw the legend again, with these after the entries that the axis has."""
    taken = _legend_of(ax)
    for artist, label in (entry for entry in entries if entry[1] not in taken):
        _entries[artist] = label
        artist.set_label(label.replace("$", r"\$"))  # for the caller's own legend
    listed = _legend_of(ax)
    legend = ax.legend(list(listed.values()), ["-"] * len(listed), fontsize="small", **place)
    for text, label in zip(legend.get_texts(), listed, strict=True):
        text.set(text=label, parse_math=False, usetex=False)


def below(ax: Axes, otherwise: str = "upper left") -> dict[str, Any]:
    """The place for the legend of a full picture: under it, if the figure makes room there."""
    figure: Any = ax.figure
    if not figure.get_constrained_layout():
        return {"loc": otherwise}
    return {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "ncols": 3, "frameon": False}


def fit_name(fit: Fit, label: Any, ax: Axes) -> str:
    """The caller's label, or else a name that the legend does not have yet."""
    if label is not None:
        return str(label)
    name = _ALGORITHMS.get(
        type(fit).__name__, "ridge" if vars(fit).get("alpha") else "least squares"
    )
    taken = {each.removesuffix(" E_in") for each in _legend_of(ax)}
    numbered = (f"{name} {k}" for k in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)


def _legend_of(ax: Axes) -> dict[str, Any]:
    children = set(ax.get_children())
    children |= {
        each
        for twin in ax.get_shared_x_axes().get_siblings(ax)
        if twin.bbox.bounds == ax.bbox.bounds
        for each in twin.get_children()
    }
    theirs = zip(*ax.get_legend_handles_labels(), strict=True)
    return {label: each for each, label in theirs if each not in _entries} | {
        label: each for each, label in _entries.items() if each in children
    }
