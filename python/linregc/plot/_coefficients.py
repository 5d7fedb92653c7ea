"""Estimates with their intervals: a row for each term, or along time."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates, pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from .._input.containers.views import Floats, Mask
from .._models.base.fit import Fit
from ._common import Entry, add_to_legend, axes_or_new, label_axes, require, side_by_side
from ._names import shortened
from ._timeline import Timeline, timeline_of

_ROW_INCHES = 0.2
_SERIES_INCHES = 0.09  # of a row that has several
_MARGIN_INCHES = 1.0
_MOST_INCHES = 200.0  # matplotlib refuses images that are much larger
_SMALLEST_FONT = 4.0


class _Series(NamedTuple):
    """The chosen coefficients of one target of one fit."""

    label: str
    names: list[str]
    coef: Floats
    interval: Floats | None  # the low ends, and the high ones
    is_base: Mask  # fixed at 0
    timeline: Timeline | None


def coefficients(
    fit: Fit | list[Any] | tuple[Fit, ...] | Mapping[Any, Fit],
    terms: Any = None,
    *,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient, with its confidence interval, or a cross if that is unknown.

    The levels of one factor of numbers or times go along the x axis, as in an event study. The
    base level is then a hollow dot at 0.

    Parameters
    ----------
    fit : a fit, a list of fits, or a dict of fits by label
        Several are aligned by the names of their terms.
    terms : str or list of str, optional
        Those to draw, as for a fit's ``test``. By default they are all but the intercept.
    """
    fits = _labelled(fit)
    places = _chosen_places([each for _, each in fits], terms)
    series = [
        one
        for (label, each), chosen in zip(fits, places, strict=True)
        if chosen
        for one in _series_of(each, label, chosen, level)
    ]
    if not series:
        raise ValueError('there is no coefficient to draw; name one in terms, or "(intercept)"')
    has_intervals = any(each.interval is not None for each in series)
    title = f"coefficient, with its {100 * level:g}% interval" if has_intervals else "coefficient"
    timelines = [each.timeline for each in series if each.timeline]
    if len(timelines) == len(series) and len({(t.name, t.times.dtype) for t in timelines}) == 1:
        ax = axes_or_new(ax)
        entries = _draw_along_time(series, timelines, ax)
        label_axes(ax, timelines[0].name, title)
    else:
        names = list(dict.fromkeys(name for each in series for name in each.names))
        ax = _new_axes(len(names), len(series)) if ax is None else ax
        entries = _draw_in_rows(series, names, ax)
        label_axes(ax, title, "")
    if entries := [(dots, label) for dots, label in entries if label]:
        add_to_legend(ax, entries)
    return ax


def _labelled(fit: Any) -> list[tuple[str, Fit]]:
    if isinstance(fit, Mapping):
        fits = [(str(label), each) for label, each in fit.items()]
    elif isinstance(fit, list | tuple):
        fits = [(f"fit {number}", each) for number, each in enumerate(fit, 1)]
    else:
        fits = [("", fit)]
    if not fits:
        raise ValueError("there is no fit to draw")
    for _, each in fits:
        require(each, Fit, "coefficients")
    return fits


def _chosen_places(fits: list[Fit], terms: Any) -> list[list[int]]:
    """For each fit, the places of those terms that it has. Some fit must have each."""
    if terms is None:
        return [list(range(fit._has_intercept, len(fit._terms))) for fit in fits]
    if len(fits) == 1:
        return [fits[0]._places(terms)]
    places: list[list[int]] = [[] for _ in fits]
    for term in [terms] if isinstance(terms, str) else terms:
        before = sum(map(len, places))
        for fit, found in zip(fits, places, strict=True):
            with suppress(ValueError):
                found += fit._places([term])
        if sum(map(len, places)) == before:
            raise ValueError(f'none of the fits has the term "{term}"')
    return [list(dict.fromkeys(found)) for found in places]


def _series_of(fit: Fit, label: str, places: list[int], level: float) -> list[_Series]:
    terms, columns = fit._terms, fit._columns(level)
    names = [terms[j] for j in places]
    is_base = np.isin(np.subtract(places, fit._has_intercept), vars(fit).get("base_columns", ()))
    timeline = timeline_of(fit, names)
    targets = next(iter(fit._by_target(1).values()), [""])
    series = []
    for t, target in enumerate(targets):
        ends = [columns[end][t, places] for end in ("low", "high") if end in columns]
        both = ": ".join(filter(None, [label, str(target)]))
        interval = np.array(ends) if ends else None
        series.append(_Series(both, names, columns["coef"][t, places], interval, is_base, timeline))
    return series


def _new_axes(rows: int, series: int) -> Axes:
    width, usual = pyplot.rcParams["figure.figsize"]
    needed = _MARGIN_INCHES + rows * max(_ROW_INCHES, series * _SERIES_INCHES)
    height = np.clip(needed, usual / 2, _MOST_INCHES)
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _draw_in_rows(series: list[_Series], names: list[str], ax: Axes) -> list[Entry]:
    row_of = {name: row for row, name in enumerate(names)}
    row_points = 72 * ax.bbox.height / ax.figure.dpi / len(names)
    dot_size = float(np.clip(row_points / 2, 2, 5))
    entries = []
    for s, each in enumerate(series):
        rows = np.array([row_of[name] for name in each.names]) + side_by_side(s, len(series))
        entries.append((_draw_series(each, rows, False, dot_size, ax), each.label))
    ax.axvline(0, color="black", linewidth=1)
    usual = FontProperties(size=pyplot.rcParams["ytick.labelsize"]).get_size_in_points()
    size = min(usual, max(0.9 * row_points, _SMALLEST_FONT))
    ax.set_yticks(range(len(names)), shortened(names), size=size, parse_math=False, usetex=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)
    return entries


def _draw_along_time(series: list[_Series], timelines: list[Timeline], ax: Axes) -> list[Entry]:
    times = np.unique(np.concatenate([part for t in timelines for part in (t.times, t.base)]))
    step = np.diff(times).min()
    entries = []
    for s, (each, timeline) in enumerate(zip(series, timelines, strict=True)):
        shift = step * side_by_side(s, len(series))
        dots = _draw_series(each, timeline.times + shift, True, 5, ax)
        base = timeline.base + shift
        ax.plot(base, np.zeros(len(base)), **_hollow(dots, 5))
        entries.append((dots, each.label))
    ax.axhline(0, color="black", linewidth=1, zorder=1)
    if times.dtype.kind == "M":
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    elif (times == times.round()).all():
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    return entries


def _draw_series(series: _Series, at: Any, is_upright: bool, size: float, ax: Axes) -> Any:
    def points(chosen: Mask) -> tuple[Any, Any]:
        pair = at[chosen], series.coef[chosen]
        return pair if is_upright else pair[::-1]

    is_free = ~series.is_base
    (dots,) = ax.plot(*points(is_free), "o", markersize=size)
    if series.interval is not None:
        is_unknown = np.isnan(series.interval[0]) & is_free
        ax.plot(*points(is_unknown), "x", color="black", markersize=2 * size)
        low, high = series.interval[:, is_free]
        (ax.vlines if is_upright else ax.hlines)(at[is_free], low, high, color=dots.get_color())
    ax.plot(*points(series.is_base), **_hollow(dots, size))
    return dots


def _hollow(dots: Any, size: float) -> dict[str, Any]:
    return {"marker": "o", "ls": "", "ms": size, "color": dots.get_color(), "mfc": "white"}
