"""What the pictures share. Users' text is plain: no "$" starts a formula, no "_" hides an entry."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from .. import _input
from .._choices import RaiseOrDrop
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
_CROWDED = 2000  # more dots than this hide one another, and make vector files slow
_SPREAD = 0.6  # the part of a step over which series stand side by side

Entry = tuple[Any, str]  # of a legend: an artist and its label
_plain_labels: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def examples(fit: Any, X: Any, y: Any, missing: RaiseOrDrop) -> tuple[Table, Table]:
    """The features and the targets, as the fit reads them."""
    fit.error(X, y, missing=missing)  # refuses what does not match the fit
    examples: tuple[Table, Table] = fit._inputs.examples(X, y, missing)
    return examples


def values_of(table: Table) -> Floats:
    """As an array, without its skipped rows."""
    return kept(_input.dense(table._replace(skipped=None)), table)


def kept(values: Floats, table: Table) -> Floats:
    """Without the rows that the table skips."""
    return values if table.skipped is None else np.delete(values, table.skipped, axis=0)


def require(fit: object, kind: type, picture: str) -> None:
    if not isinstance(fit, kind):
        raise TypeError(f"plotting {picture} takes a {kind.__name__}, not {type(fit).__name__}")


def axes_or_new(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def dot_style(count: int) -> dict[str, Any]:
    crowded = count > _CROWDED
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


def add_to_legend(ax: Axes, entries: list[Entry], **place: Any) -> None:
    """Draw the legend again, with these after the entries that the axis has."""
    taken = _legend_of(ax)
    for artist, label in entries:
        if label in taken:
            continue
        _plain_labels[artist] = label
        artist.set_label(label.replace("$", r"\$"))  # for the caller's own legend
    listed = _legend_of(ax)
    # The labels are set afterwards, since matplotlib leaves out those that begin with "_".
    legend = ax.legend(list(listed.values()), ["-"] * len(listed), fontsize="small", **place)
    for text, label in zip(legend.get_texts(), listed, strict=True):
        text.set(text=label, parse_math=False, usetex=False)


def below(ax: Axes, otherwise: str = "upper left") -> dict[str, Any]:
    """The place for the legend of a full picture: under it, if the figure makes room there."""
    figure: Any = ax.figure
    if not figure.get_constrained_layout():
        return {"loc": otherwise}
    return {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "ncols": 3, "frameon": False}


def side_by_side(place: int, count: int) -> float:
    """The shift that keeps one of several series clear of the others, where a step is 1."""
    return _SPREAD * ((place + 0.5) / count - 0.5)


def fit_name(fit: Fit, label: Any, ax: Axes) -> str:
    """The caller's label, or else a name that the legend does not have yet."""
    if label is not None:
        return str(label)
    default = "ridge" if vars(fit).get("alpha") else "least squares"
    algorithm = _ALGORITHMS.get(type(fit).__name__, default)
    taken = {each.removesuffix(" E_in") for each in _legend_of(ax)}
    name, number = algorithm, 1
    while name in taken:
        number += 1
        name = f"{algorithm} {number}"
    return name


def _legend_of(ax: Axes) -> dict[str, Any]:
    """The artist of each label: the caller's own, and then ours, on these axes or their twins."""
    children = set(ax.get_children())
    for sibling in ax.get_shared_x_axes().get_siblings(ax):
        if sibling.bbox.bounds == ax.bbox.bounds:
            children.update(sibling.get_children())
    labelled = zip(*ax.get_legend_handles_labels(), strict=True)
    callers = {label: artist for artist, label in labelled if artist not in _plain_labels}
    ours = {label: artist for artist, label in _plain_labels.items() if artist in children}
    return callers | ours
