"""Draws the README's pictures: ``python docs/pictures.py``. The speed chart reads benchmarks.md."""

from __future__ import annotations

import re
from pathlib import Path

import linregc
import linregc.plot
import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

DOCS = Path(__file__).parent
# Rows that are set against one of our own calls say nothing about the peers.
OWN = re.compile(r"\bours?\b|linregc")


def races() -> dict[str, list[tuple[float, str, str]]]:
    """Each section's ratios, with their cases and peers, from the worst up."""
    found = {}
    for section in (DOCS / "benchmarks.md").read_text(encoding="utf-8").split("\n## "):
        first_table = "".join(section.split("\n\n")[1:2])
        rows = [line[2:].split(" | ") for line in first_table.splitlines() if line.count(" | ") > 4]
        if rows and rows[0][3] == "Ratio" and not section.startswith("On AVX2"):
            found[section.splitlines()[0]] = sorted(
                (float(ratio), case, peer.rsplit(" ", 2)[0])
                for case, _, peer, ratio, *_ in rows[1:]
                if not OWN.search(peer)
            )
    return found


def speed() -> Figure:
    sections = races()
    figure, ax = pyplot.subplots(figsize=(11, 6.2), layout="constrained")
    for i, rows in enumerate(sections.values()):
        median, (worst, case, peer) = np.median([row[0] for row in rows]), rows[0]
        bars = [
            (i - 0.2, median, "C0", f"median of {len(rows)}"),
            (i + 0.2, worst, "C1", f"worst: {case}, {peer}"),
        ]
        for height, ratio, colour, text in bars:
            ax.barh(height, ratio - 1, 0.38, left=1, color=colour)
            ax.text(1.04 * max(ratio, 1), height, f"{ratio:.3g} ×  {text}", va="center", fontsize=8)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xscale="log", xlim=(0.15, 400), xlabel="linregc's speed ÷ the fastest peer's")
    ax.set_yticks(range(len(sections)), list(sections))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def fits() -> Figure:
    rng = np.random.default_rng(1)
    figure, (line, plane, path) = pyplot.subplots(1, 3, figsize=(12, 4.2), layout="constrained")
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
