"""What margins and effects cost, in predictions, and beside statsmodels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import linregc
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from harness import Case, Row, race

TITLE = "Explaining a fit"
SPLINE = "bs(x, df=5) * g + log(z) + d"
BUDGET = 10  # predictions, for each column or value


def table(rows: int, levels: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    x, z = rng.uniform(1, 3, (2, rows))
    g, d = rng.integers(levels, size=rows), rng.integers(2, size=rows)
    y = (np.sin(x) + z / 4 - d + g % 3 / 4 + rng.logistic(size=rows) > 1) * 1
    return pd.DataFrame({"y": y, "x": x, "z": z, "d": d, "g": pd.Categorical(g)})


def beside_predictions(
    model: Callable[..., Any], terms: str, levels: int, is_effect: bool, case: str
) -> Row:
    frame = table(1_000_000, levels)
    fit = model(f"y ~ {terms}", frame)
    if is_effect:
        ours, count = partial(fit.effect, frame, "x", at=np.linspace(1.1, 2.9, 10)), 10
    else:
        ours, count = partial(fit.margins, frame), len(fit._inputs.columns)
    predict = partial(getattr(fit, "predict_proba", fit.predict), frame)
    one = race(case, ours, {"predict": predict}, lambda *_: True, None)
    budget = {f"{BUDGET * count} predictions": BUDGET * count * one.peers["predict"]}
    return Row(case, one.ours, budget, 1, {})


def beside_statsmodels(rows: int, case: str) -> Row:
    frame, formula = table(rows, 2), "y ~ x + z + d"
    fit, peer = linregc.logistic(formula, frame), smf.logit(formula, frame).fit(disp=0)
    peers = {"statsmodels": lambda: peer.get_margeff(dummy=True).margeff_se}
    return race(case, lambda: fit.margins(frame)["stderr"], peers, np.allclose, None)


def cases() -> Iterator[Case]:
    squares, logistic = linregc.least_squares, linregc.logistic
    timed = beside_predictions
    yield "margins, least squares, 1,000,000 × 3", partial(timed, squares, "x + z + d", 5, False)
    yield "the same with a spline by 5 levels", partial(timed, squares, SPLINE, 5, False)
    yield "the same with 10,000 levels", partial(timed, squares, "x + z + g", 10_000, False)
    yield "margins, logistic, spline by 5 levels", partial(timed, logistic, SPLINE, 5, False)
    yield "margins, logistic, 100 levels", partial(timed, logistic, "x + z + g", 100, False)
    yield "effect at 10 values, least squares", partial(timed, squares, "x * g + z", 5, True)
    yield "the same, logistic with a spline", partial(timed, logistic, SPLINE, 5, True)
    yield "margins, logistic, 1,000 × 3", partial(beside_statsmodels, 1_000)
    yield "margins, logistic, 100,000 × 3", partial(beside_statsmodels, 100_000)
