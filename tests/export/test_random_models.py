"""Random formulas and families give, on every engine, what `predict` does."""

import warnings
from datetime import datetime, timedelta
from functools import cache

import linregc
import numpy as np
import polars as pl
import pytest
from engines import assert_agrees, on
from example_counts import WANTED

ROWS = 300
COLUMNS = ["x", "positive", "count", "big", "single", "flag"]
OF_ANY_NUMBER = [
    *(f"{name}({{}})" for name in ("abs", "sign", "floor", "ceil", "cbrt", "square", "arcsinh")),
    *(f"{name}({{}})" for name in ("sin", "cos", "arctan", "tanh", "center", "scale")),
    *(f"{name}(abs({{}}) + 0.5)" for name in ("log", "log2", "log10", "log1p", "sqrt")),
    *(f"{name}(sin({{}}))" for name in ("exp", "exp2", "expm1", "sinh", "cosh", "tan", "arccos")),
    *("({} + {})", "({} - {})", "({} * {})", "({} / (abs({}) + 1))", "(-{})", "({} ** 3)"),
    *("({} // 2)", "({} % 3)", "({} // 0.1)", "({} % -0.7)", "({} / 4)", "np.round({}, 1)"),
    *("np.minimum({}, {})", "np.maximum({}, 1)", "np.fmax({}, {})", "np.clip({}, -1, 2)"),
    *("np.where({} > 1, {}, 2)", "({} <= {})", "(({} > 0) & ({} < 3))", "(({} > 2) | ~({} >= 1))"),
]
OTHER_NUMBERS = [
    "log(positive - 0.3)",
    "sqrt(x + 2)",
    "arcsin(x / 2)",
    "I(count / 2)",
    "I(positive ** x)",
    "I(count // (count % 3 + 1))",
    "x.fillna(0)",
    "x.isna()",
    "x.between(-1, 1)",
    "count.isin([1, 3])",
    "shop.isin(['north', 'east'])",
    "I(shop == 'north')",
    "shop.str.len()",
    "shop.str.startswith('no')",
    "shop.str.endswith('st')",
    "I(start >= '2024-01-01 06:00')",
    "I((start - start.min()).dt.days)",
    "I((end - start).dt.total_seconds())",
    *(f"start.dt.{part}" for part in ("year", "month", "day", "dayofyear", "minute", "second")),
]
BASES = [
    "poly({}, 3)",
    "poly({}, 2, raw=True)",
    "cr({}, df=4)",
    "cr({}, df=3, constraints='center')",
    *(f"bs({{}}, df=5, extrapolation='{how}')" for how in ("extend", "clip", "na", "zero")),
    "bs({}, df=3, degree=1, extrapolation='extend')",
]
FACTORS = [
    "shop",
    "C(shop, Treatment('south'))",
    "town",
    "C(count)",
    "C(flag)",
    "C(x > 0)",
    "C(shop.fillna('none'))",
    *(f"C(start.dt.{part})" for part in ("quarter", "dayofweek", "hour")),
]
MODELS = [
    lambda terms, frame: linregc.least_squares(f"y ~ {terms}", frame, missing="drop"),
    lambda terms, frame: linregc.least_squares(f"y + z ~ 0 + {terms}", frame, missing="drop"),
    lambda terms, frame: linregc.least_squares(f"y ~ {terms}", frame, alpha=1, missing="drop"),
    lambda terms, frame: linregc.least_squares(f"y ~ {terms} | firm + year", frame, missing="drop"),
    lambda terms, frame: linregc.least_squares(f"y ~ {terms} | firm:year", frame, missing="drop"),
    lambda terms, frame: linregc.lasso(f"y ~ {terms}", frame, 0.01, missing="drop"),
    lambda terms, frame: linregc.huber(f"y ~ {terms}", frame, missing="drop"),
    lambda terms, frame: linregc.logistic(f"bought ~ {terms}", frame, alpha=1, missing="drop"),
    lambda terms, frame: linregc.logistic(f"choice ~ {terms}", frame, alpha=1, missing="drop"),
    lambda terms, frame: _glm(f"claims ~ {terms} + offset(z / 9)", frame, family="poisson"),
    lambda terms, frame: _glm(f"claims ~ {terms} | firm", frame, family="poisson"),
    lambda terms, frame: _glm(f"exp(y) ~ {terms}", frame, family="gamma", exposure="years"),
    lambda terms, frame: _glm(f"bought ~ {terms}", frame, family="binomial", link="probit"),
    lambda terms, frame: _glm(f"bought ~ {terms}", frame, family="binomial", link="cloglog"),
]


def _glm(formula, frame, **options):
    return linregc.glm(formula, frame, missing="drop", **options)


def draw_rows(rng, spread):
    """With a larger spread, some rows lie beyond the splines' bounds or have new levels."""

    def with_nulls(values, dtype=None):
        return pl.Series(values, dtype=dtype).scatter(rng.choice(ROWS, 6, replace=False), None)

    seconds = rng.uniform(-4e7, 4e7, ROWS).round(3).tolist()
    start = [datetime(2024, 1, 1) + timedelta(seconds=each) for each in seconds]
    shops = ["north", "south", "east", "west"][: 3 if spread == 1 else 4]
    return pl.DataFrame(
        {
            "x": with_nulls(rng.normal(0, spread, ROWS)).scatter(0, np.nan),
            "positive": rng.lognormal(0, spread / 2, ROWS),
            "count": with_nulls(rng.integers(0, int(5 * spread), ROWS)),
            "big": 1.7e9 + rng.integers(0, int(1000 * spread), ROWS),
            "single": rng.normal(1, 1, ROWS).astype(np.float32),
            "flag": with_nulls(rng.random(ROWS) < 0.5),
            "shop": with_nulls(rng.choice(shops, ROWS)),
            "town": [f"town {j}" for j in rng.integers(0, int(40 * spread), ROWS)],
            "start": with_nulls(start),
            "end": [each + timedelta(hours=rng.uniform(0, 99)) for each in start],
            "firm": rng.integers(0, int(35 * spread), ROWS),
            "year": rng.integers(2020, 2022, ROWS),
            "years": rng.uniform(0.5, 2, ROWS),
            "y": rng.normal(size=ROWS),
            "z": rng.normal(size=ROWS),
            "claims": rng.poisson(0.5, ROWS),
            "bought": rng.random(ROWS) < 0.4,
            "choice": rng.choice(["a", "b", "c"], ROWS),
        }
    )


def draw_number(rng, depth):
    if depth == 0:
        return (
            rng.choice(COLUMNS).replace("big", "(big - 1700000000)").replace("flag", "(1 * flag)")
        )
    template = rng.choice(OF_ANY_NUMBER)
    return template.format(*(draw_number(rng, depth - 1) for _ in range(template.count("{}"))))


def draw_variable(rng):
    return rng.choice(
        [
            rng.choice(COLUMNS),
            f"I({draw_number(rng, 1)})",
            f"I({draw_number(rng, 2)})",
            rng.choice(OTHER_NUMBERS),
            rng.choice(BASES).format(rng.choice(["x", "log(positive)", "big"])),
            rng.choice(FACTORS),
        ]
    )


@cache
def draw_model(seed):
    rng = np.random.default_rng(seed)
    terms = [draw_variable(rng) for _ in range(4)]
    crossed = draw_variable(rng)
    small_factors = [each for each in FACTORS[:6] if each not in ("town", crossed)]
    terms.append(f"{crossed}:{rng.choice(small_factors)}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # collinear or separated terms must export too
        fit = MODELS[seed % len(MODELS)](" + ".join(terms), draw_rows(rng, 1))
    return fit, draw_rows(rng, 1.25)


@on()
@pytest.mark.parametrize("seed", range(max(2 * len(MODELS), WANTED // 4)))
def test_an_export_agrees_with_predict(engine, seed):
    assert_agrees(engine, *draw_model(seed))


@on()
def test_every_function_of_a_formula_agrees_with_predict(engine):
    rng = np.random.default_rng(0)
    variables = [f"I({each.format('x', 'count')})" for each in OF_ANY_NUMBER]
    variables += [each.format("big") for each in BASES] + OTHER_NUMBERS + FACTORS
    formula = "y ~ " + " + ".join(variables)
    fit = linregc.least_squares(formula, draw_rows(rng, 1), alpha=1, missing="drop")
    assert_agrees(engine, fit, draw_rows(rng, 1.25))
