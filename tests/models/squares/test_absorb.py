"""Absorbed fixed effects, against our own fit on the dummies and against pyfixest."""

import warnings

import linregc
import numpy as np
import pandas as pd
import polars as pl
import pyfixest
import pytest
from contract.switches import limits
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares
from numpy.testing import assert_allclose


def panel(seed, n, design):
    rng = np.random.default_rng(seed)
    row = np.arange(n)
    worker, year = row // 6, row % 6
    factors = {
        "one": [rng.integers(n // 3, size=n)],  # with some levels of one row
        "two": [worker, year],
        "three": [worker, year, rng.integers(n // 15, size=n)],
        "ring": [worker, year, row % (2 * (n // 30))],  # a firm's parity is its year's
        "islands": [worker, 10 * (worker % 4) + rng.integers(5, size=n)],
        "nested": [worker, worker // 5],
        "cohorts": [worker % 9, year, worker % 9 + year],  # age, period and cohort
    }[design]
    X = rng.normal(size=(n, 2)) + sum(rng.normal(size=(f.max() + 1, 2))[f] for f in factors)
    y = X @ [1, -2] + sum(rng.normal(size=f.max() + 1)[f] for f in factors) + rng.normal(size=n)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "w": rng.uniform(0.1, 4, n)})
    return table.assign(**{f"f{j}": f for j, f in enumerate(factors)}), [
        f"f{j}" for j in range(len(factors))
    ]


DESIGNS = ["one", "two", "three", "ring", "islands", "nested", "cohorts"]


@examples(40)
@given(st.integers(0, 2**32), st.sampled_from(DESIGNS), st.booleans(), st.booleans())
def test_an_absorbed_fit_is_the_fit_on_the_dummies(seed, design, weighted, far):
    table, factors = panel(seed, 600, design)
    if far:
        table = table.assign(a=table.a * 1e-9 + 5, b=table.b * 1e12, y=table.y + 1e7 * table.f0)
    weights = "w" if weighted else None
    table = table if weighted else table.drop(columns="w")
    fit = least_squares(table, "y", absorb=factors, sample_weight=weights)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linregc.RankWarning)
        dummies = least_squares(
            table.astype(dict.fromkeys(factors, "category")), "y", sample_weight=weights
        )
    assert fit.degrees_of_freedom == dummies.degrees_of_freedom
    assert_allclose(fit.coef, dummies.coef[:2], 1e-10)
    assert_allclose(fit.stderr, dummies.stderr[:2], 1e-10)
    for name in ("r2", "adjusted_r2", "sigma", "in_sample_error", "log_likelihood", "aic"):
        assert getattr(fit, name) == pytest.approx(getattr(dummies, name), 1e-10)
    assert_allclose(fit.predict(table), dummies.predict(table), 0, 1e-4 if far else 1e-10)
    by_hand = table[["a", "b"]] @ fit.coef + sum(table[f].map(fit.effects[f]) for f in factors)
    assert_allclose(fit.predict(table), by_hand, 0, 1e-4 if far else 1e-10)


def test_a_long_thin_ring_is_solved_to_the_same_digits():
    table, factors = panel(0, 30_000, "ring")
    fit = least_squares("y ~ a + b", table, absorb=factors)
    assert fit.degrees_of_freedom == 30_000 - 2 - (5_000 + 6 + 2_000 - 3)
    residuals = table.assign(r=fit.residuals(table))
    for factor in factors:  # the normal equations hold
        assert residuals.groupby(factor).r.mean().abs().max() < 1e-11
    assert np.abs(residuals.r @ table[["a", "b"]]).max() < 1e-8
    alone = least_squares("y ~ a + b", table, absorb=factors, threads=1)
    assert np.array_equal(alone.coef, fit.coef)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("design", ["one", "two", "three"])
@pytest.mark.parametrize("errors", ["iid", "hetero", "f0", "other"])
def test_errors_agree_with_pyfixest(design, errors):
    table, factors = panel(1, 900, design)
    table["other"] = np.random.default_rng(0).integers(30, size=900)
    clustered = errors in table
    options = (
        {"cluster": errors} if clustered else {"covariance": "hc1"} if errors == "hetero" else {}
    )
    fit = least_squares("y ~ a + b", table, absorb=factors, sample_weight="w", **options)
    expected = pyfixest.feols(
        f"y ~ a + b | {' + '.join(factors)}",
        table,
        {"CRV1": errors} if clustered else errors,
        weights="w",
    )
    assert_allclose([fit.coef, fit.stderr], [expected.coef(), expected.se()], 1e-6)
    assert_allclose(fit.conf_int(), expected.confint(), 1e-6)
    assert fit.r2_within == pytest.approx(expected._r2_within, 1e-6)


def test_a_feature_that_the_factors_explain_gets_a_warning_and_no_error():
    table, factors = panel(0, 600, "three")
    plain = least_squares("y ~ a + b", table, absorb=factors)
    for explained in (np.sqrt(table.f0), np.sqrt(table.f0) + np.sin(table.f2)):
        with pytest.warns(linregc.RankWarning, match='"c" is explained by the absorbed factors'):
            fit = least_squares("y ~ a + b + c", table.assign(c=explained), absorb=factors)
        assert_allclose(fit.coef, [*plain.coef, 0], 1e-10)
        assert_allclose(fit.stderr, [*plain.stderr, np.nan], 1e-10)
    with pytest.warns(linregc.RankWarning, match="linearly dependent, given the absorbed"):
        assert least_squares("y ~ a + b + I(a + f0)", table, absorb=factors).rank == 2


def test_keys_of_any_kind_predict_by_value():
    table, _ = panel(0, 600, "two")
    X, y = table[["a", "b"]].to_numpy(), table.y.to_numpy()
    keys = [table.f0.to_numpy() * 2**50, np.array(list("uvwxyz"))[table.f1]]
    fit = least_squares(X, np.c_[y, -y], absorb=keys)
    named = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y, "who": keys[0], "when": keys[1]})
    other = least_squares(named, "y", absorb=["who", "when"])
    assert_allclose(fit.predict(X, absorb=keys)[:, 1], -other.predict(named.to_pandas()), 0, 1e-12)
    assert list(other.effects["when"]) == list("uvwxyz")
    assert other.error(named, "y") == pytest.approx(other.in_sample_error)
    unseen = named[:2].with_columns(when=pl.Series(["u", "?"]))
    assert np.isnan(other.predict(unseen, missing="nan")).tolist() == [False, True]
    with pytest.raises(ValueError, match="never saw"):
        other.predict(unseen)
    with pytest.raises(ValueError, match="pass absorb="):
        fit.predict(X)
    with pytest.raises(ValueError, match="NaN at row 3"):
        least_squares(np.where(np.arange(600) == 3, np.nan, y), y, absorb=keys)


def test_absorbed_times_keep_their_zone():
    times = pd.date_range("2020", periods=2, tz="Europe/Paris").repeat(3)
    table = pd.DataFrame({"x": [0, 1, 1, 3, 2, 5.0], "when": times})
    table["y"] = 2 * table.x + np.repeat([1, 7], 3)
    assert_allclose(least_squares("y ~ x", table, absorb="when").predict(table), table.y)


def test_no_prediction_joins_separate_parts_of_a_panel(tmp_path):
    rng = np.random.default_rng(0)
    pairs = [(w, f) for w in "ABC" for f in "pq"] + [(w, f) for w in "DEF" for f in "rs"]
    table = pd.DataFrame(2 * pairs[1:], columns=["worker", "firm"])
    table = table.assign(x=rng.normal(size=22), y=rng.normal(size=22), day=np.arange(22) // 11)
    new = pd.DataFrame({"worker": list("AAFZ"), "firm": list("prqp"), "day": 0, "x": 0.0, "y": 1.0})
    least_squares("y ~ x | day + worker + firm", table).save(tmp_path / "fit.json")
    fit = linregc.load(tmp_path / "fit.json")
    assert np.isnan(fit.predict(new, missing="nan")).tolist() == [False, True, True, True]
    assert fit.error(new, missing="drop") == fit.error(new[:1])
    with pytest.raises(ValueError, match="at row 1 that no chain of training rows links"):
        fit.predict(new[:2])


@examples(30)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_a_row_is_predicted_if_and_only_if_its_dummies_are_in_the_span(seed, factors):
    rng = np.random.default_rng(seed)
    keys = np.tile(rng.integers(5, size=(rng.integers(4, 5 * factors), factors)), (2, 1))
    new = np.column_stack([rng.choice(column, 40) for column in keys.T])
    fit = least_squares(*rng.normal(size=(2, len(keys))), absorb=keys)
    seen, asked = (np.eye(5)[each].reshape(len(each), -1) for each in (keys, new))
    is_outside = np.abs(asked - asked @ np.linalg.pinv(seen, 1e-10) @ seen).max(axis=1) > 1e-8
    assert (np.isnan(fit.predict(np.zeros(40), absorb=new, missing="nan")) == is_outside).all()


def thin_panel(rng, firms, shape, years):
    """Each worker links a few firms. Those below `core` are linked at random."""
    worker = np.repeat(np.arange(firms), 4)
    turn, core = np.arange(4 * firms) % 4, firms // 3
    firm = {
        "chain": worker + turn % 2,
        "ring": (worker + turn % 2) % firms,
        "tree": np.where(turn % 2, worker + 1, np.maximum(0, worker - worker * worker % 5)),
        "band": worker + turn,
        "pieces": worker + turn % 2 + worker // 7,
        "on a core": np.where(worker < core, rng.integers(core + 1, size=4 * firms), worker + turn),
    }[shape]
    return np.tile(np.c_[worker, firm, rng.integers(years, size=4 * firms)], (2, 1))


SHAPES = ["chain", "ring", "tree", "band", "pieces", "on a core"]


@examples(40)
@given(st.integers(0, 2**32), st.sampled_from(SHAPES), st.integers(1, 5), st.integers(0, 2))
def test_eliminating_some_levels_or_all_gives_the_dense_answer(seed, shape, years, fill):
    rng = np.random.default_rng(seed)
    keys = thin_panel(rng, 40, shape, years)
    x, y = rng.normal(size=(2, len(keys)))
    root = np.exp(rng.normal(size=len(keys)))
    design = root[:, None] * np.column_stack([x, *(k[:, None] == np.unique(k) for k in keys.T)])
    coef, _, rank, _ = np.linalg.lstsq(design, root * y, rcond=1e-10)
    with limits(steps_before_eliminating=0, work_for_dense_rank=0, fill_per_entry=fill):
        fit = least_squares(x, y, absorb=keys, sample_weight=root**2)
    assert fit.degrees_of_freedom == len(keys) - rank
    assert fit.coef[0] == pytest.approx(coef[0], abs=1e-12)
    assert_allclose(fit.predict(x, absorb=keys), design @ coef / root, 0, 1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("years", [1, 10])
def test_a_long_thin_panel_with_uneven_weights_gives_the_exact_answer(shape, years):
    rng = np.random.default_rng(0)
    keys = thin_panel(rng, 6_000, shape, years)
    # Each row comes twice. What has opposite signs in the two is orthogonal to every dummy.
    half = rng.integers(-100, 100, size=(2, len(keys) // 2))
    x, noise = np.c_[half, -half]
    weights = np.tile(10 ** rng.uniform(-4, 4, len(keys) // 2), 2)
    x_effects, y_effects = rng.integers(1000, size=(2, keys.max() + 1))[:, keys].sum(axis=2)
    data = (x + x_effects, 2 * x + noise + y_effects)
    fit = least_squares(*data, absorb=keys, sample_weight=weights)
    slope = (weights * x) @ noise / ((weights * x) @ x)
    assert fit.coef[0] == pytest.approx(2 + slope, 1e-13)
    errors = data[1] - fit.predict(data[0], absorb=keys) - (noise - slope * x)
    assert weights @ errors**2 < 1e-20 * (weights @ noise**2)
    alone = least_squares(*data, absorb=keys, sample_weight=weights, threads=1)
    assert np.array_equal(alone.coef, fit.coef)


@pytest.mark.parametrize("option", ["absorb", "cluster"])
def test_keys_stay_with_their_rows_when_the_first_rows_have_no_weight(option):
    rng = np.random.default_rng(0)
    keys = rng.integers(8, size=200)
    x, y = rng.normal(size=(2, 200)) + keys
    weights = 1.0 * (np.arange(200) >= 30)
    fit = linregc.least_squares(x, y, sample_weight=weights, **{option: keys})
    expected = linregc.least_squares(x[30:], y[30:], **{option: keys[30:]})
    np.testing.assert_allclose([fit.coef, fit.stderr], [expected.coef, expected.stderr], 1e-12)


def test_keys_computed_from_a_column_are_not_looked_up_in_that_column():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(400), "firm": np.arange(400) % 40, "y": rng.random(400)})
    sector = table["firm"] // 10  # which pandas still calls "firm"
    fit = linregc.least_squares("y ~ x", table, absorb=sector)
    with pytest.raises(ValueError, match="pass absorb="):
        fit.predict(table[:3])
    with_dummies = linregc.least_squares("y ~ x + C(firm // 10)", table)
    assert fit.predict(table, absorb=sector) == pytest.approx(with_dummies.predict(table))
    assert list(linregc.least_squares("y ~ x", table, absorb=table["firm"]).effects) == ["firm"]
