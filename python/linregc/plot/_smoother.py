"""A curve through the local mean of many points."""

from __future__ import annotations

import numpy as np

from .._input.containers.views import Floats
from .._models.squares.least_squares import least_squares

_BINS = 200
_FEWEST_NEIGHBOURS = 8
_SPAN = 0.3  # the share of the bins that each local line is fitted to
_RESOLUTION = 1e-9  # of the range of x: nearer values differ only by rounding


def smoothed(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Local linear regression with tricube weights, on the means of bins of equally many points."""
    low, width = x.min(), np.ptp(x)
    if not width:
        return x[:1], y.mean(keepdims=True)
    centres, means, counts = _bins(np.round((x - low) / width / _RESOLUTION) * _RESOLUTION, y)
    neighbours = max(_FEWEST_NEIGHBOURS, int(_SPAN * len(centres)))
    if len(centres) <= neighbours:
        return low + width * centres, means
    curve = []
    for centre in centres:
        distances = np.abs(centres - centre)
        reach = np.sort(distances)[neighbours]
        weights = counts * (1 - (distances / reach).clip(max=1) ** 3) ** 3
        line = least_squares(centres - centre, means, sample_weight=weights, threads=1)
        curve.append(line.intercept)
    return low + width * centres, np.array(curve)


def _bins(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Each bin's mean x, mean y and count. Equal values of x share a bin."""
    starts = np.unique(np.sort(x)[np.arange(_BINS) * len(x) // _BINS])
    bins = np.searchsorted(starts, x, side="right") - 1
    counts = np.bincount(bins).astype(np.float64)
    return np.bincount(bins, x) / counts, np.bincount(bins, y) / counts, counts
