"""Draws the README's pictures: ``python docs/pictures.py``. The speed chart reads benchmarks.md."""

from __future__ import annotations

from pathlib import Path

import linregc
import linregc.plot
import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

DOCS = Path(__file__).parent
# Rows of the benchmark's tables, and what to call them.
CHARTED = {
    "4,000,000 × 4, C order": "least squares, 4,000,000 × 4",
    "2,000,000 × 16, C order": "least squares, 2,000,000 × 16",
    "1,000,000 × 50, C order": "least squares, 1,000,000 × 50",
    "200,000 × 200, C order": "least squares, 200,000 × 200",
    "30,000 × 1,000, C order": "least squares, 30,000 × 1,000",
    "10,000 × 2,000, C order": "least squares, 10,000 × 2,000",
    "real table: california": "least squares, California housing",
    "gradient descent, 200,000 × 20, 1,000 epochs": "gradient descent, 200,000 × 20",
    "PLA, 20 epochs, 1,000,000 × 20, separable": "PLA, 1,000,000 × 20, separable",
    "PLA, 20 epochs, 1,000,000 × 20, 10% flipped": "PLA, 1,000,000 × 20, noisy",
    "pocket, 1,000 updates, 1,000,000 × 20, 10% flipped": "pocket, 1,000,000 × 20",
    "20,000 groups of 50 × 3, shuffled": "20,000 groups of 50 × 3",
    "1,000,000 × 3, window 60": "1,000,000 windows of 60 × 3",
}


def speed() -> Figure:
    lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    rows = {cells[0]: cells for cells in (line[2:].split(" | ") for line in lines)}
    ratios = np.array([float(rows[case][3]) for case in CHARTED])
    figure, ax = pyplot.subplots(figsize=(9, 4.4), layout="constrained")
    ax.barh(list(CHARTED.values()), ratios - 1, left=1, color=np.where(ratios < 1, "C3", "C0"))
    for i, (case, ratio) in enumerate(zip(CHARTED, ratios, strict=True)):
        peer = rows[case][2].rsplit(" ", 2)[0]
        ax.text(1.05 * max(ratio, 1), i, f"{ratio:g} ×  {peer}", va="center", fontsize=9)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(
        xscale="log", xlim=(0.3, 9 * ratios.max()), xlabel="linregc's speed ÷ the fastest peer's"
    )
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def fits() -> Figure:
    rng = np.random.default_rng(1)
    figure, (line, plane, path) = pyplot.subplots(1, 3, figsize=(12, 3.7), layout="constrained")
    area = pd.DataFrame({"floor area (m²)": rng.uniform(30, 140, 40)})
    rent = (200 + 11 * area.iloc[:, 0] + rng.normal(0, 170, 40)).rename("rent")
    linregc.plot.regression(linregc.least_squares(area, rent), area, rent, ax=line)

    X = pd.DataFrame(rng.normal([20, 7], [6, 1.2], (2150, 2)), columns=["study", "sleep"])
    y = np.where(X.study + 4 * X.sleep + rng.normal(0, 2.5, len(X)) > 48, "pass", "fail")
    fit = linregc.pocket(X[:150], y[:150], init="zeros", max_updates=150, history=True)
    linregc.plot.boundary(fit, X[:150], y[:150], ax=plane)
    linregc.plot.history(fit, X[150:], y[150:], ax=path)
    return figure


if __name__ == "__main__":
    for draw in (fits, speed):
        draw().savefig(DOCS / "images" / f"{draw.__name__}.png", dpi=100)
