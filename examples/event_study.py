"""From a raw panel to an event-study picture and a table of three models in LaTeX.

Usage: python event_study.py [folder for the results]
"""

import sys
from pathlib import Path

import linregc
import maketables
import numpy as np
import pandas as pd

GRANT_YEAR = 2016
TRUE_EFFECT = 0.2  # on the logarithm of sales, from the year of the grant


def raw_panel(firms: int = 400) -> pd.DataFrame:
    """Simulated accounts. Larger firms get the grant more often, and some figures are missing."""
    rng = np.random.default_rng(0)
    firm, year = (each.ravel() for each in np.meshgrid(range(firms), range(2012, 2021)))
    size = rng.normal(size=firms)
    has_grant = (size + rng.normal(size=firms) > 0)[firm]
    research = rng.uniform(0, 10, len(firm))
    log_sales = 5 + size[firm] + 0.03 * (year - 2012) + 0.02 * research
    log_sales += TRUE_EFFECT * has_grant * (year >= GRANT_YEAR) + rng.normal(0, 0.2, len(firm))
    return pd.DataFrame(
        {
            "firm_id": [f"firm {number}" for number in firm],
            "year": year,
            "status": np.where(has_grant, "grant", "none"),
            "R&D_share": research,
            "net_sales": np.where(rng.random(len(firm)) < 0.03, np.nan, np.exp(log_sales)),
        }
    )


def main(folder: Path) -> None:
    panel = raw_panel()
    has_grant = panel["status"] == "grant"
    panel["after_grant"] = (has_grant & (panel["year"] >= GRANT_YEAR)).astype(int)
    # Firms without a grant stay at the base, the year before it.
    panel["since"] = (panel["year"] - GRANT_YEAR).where(has_grant, -1)

    def fit(terms: str) -> linregc.LeastSquaresFit:
        formula = f"log(net_sales) ~ {terms}"
        return linregc.least_squares(formula, panel, cluster="firm_id", missing="drop")

    years = "C(since, Treatment(-1))"
    study = fit(f"{years} + `R&D_share` | firm_id + year")
    print(study.summary())
    before = study.test([f"{years}[T.{since}]" for since in (-4, -3, -2)])
    print(f"\nNo trend before the grant: p = {before.p_value:.2f}")
    axes = linregc.plot.coefficients(study, terms=years)
    axes.figure.savefig(folder / "event_study.png", bbox_inches="tight")

    models = [
        fit("after_grant"),
        fit("after_grant | firm_id + year"),
        fit("after_grant + `R&D_share` | firm_id + year"),
    ]
    latex = maketables.ETable(models).make(type="tex")
    (folder / "event_study.tex").write_text(latex, encoding="utf-8")
    print(f"Effect of the grant: {models[-1].params['after_grant']:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
