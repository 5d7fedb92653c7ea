"""Newey-West over times and within units, and logistic regression's errors for related rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from example_counts import examples
from hypothesis import given
from hypothesis import strategies as st
from linregc import least_squares, logistic
from numpy.testing import assert_allclose
from problems import seeds


def balanced(seed=0, units=12, times=15):
    rng = np.random.default_rng(seed)
    unit, time = np.divmod(np.arange(units * times), times)
    x, z, noise = rng.normal(size=(3, len(unit))) + rng.normal(size=(3, times))[:, time]
    return pd.DataFrame({"unit": unit, "time": time, "x": x + 4, "z": z, "y": x / 2 + noise})


def errors(fit):
    return np.append(fit.intercept_stderr, fit.stderr)


def by_definition(design, scores, bread, unit, step, lags):
    """Every pair of rows of one unit, weighted by Bartlett's kernel."""
    weights = np.maximum(0, 1 - np.abs(step[:, None] - step) / (lags + 1)) * (unit[:, None] == unit)
    terms = design * scores[:, None]
    return bread @ terms.T @ weights @ terms @ bread


@pytest.mark.parametrize("lags", [1, 3])
def test_times_and_panels_agree_with_statsmodels_in_any_order(lags):
    table = balanced()
    model = sm.OLS(table.y, sm.add_constant(table[["x", "z"]]))
    shuffled = table.sample(frac=1, random_state=0)
    shuffled["time"] = pd.Timestamp("2020-01-31") + pd.to_timedelta(shuffled.time**2, "D")
    options = {"covariance": "hac", "time": "time", "lags": lags}

    fit = least_squares("y ~ x + z", shuffled, **options)
    expected = model.fit(
        cov_type="hac-groupsum",
        cov_kwds={"time": table.time.to_numpy(), "maxlags": lags},
        use_t=True,
    )
    assert_allclose(errors(fit), expected.bse, 1e-9)
    assert fit.test_degrees_of_freedom == 14
    assert f"Driscoll-Kraay, with {lags} lag" in fit.summary()

    fit = least_squares("y ~ x + z", shuffled, panel="unit", **options)
    expected = model.fit(
        cov_type="hac-panel", cov_kwds={"groups": table.unit.to_numpy(), "maxlags": lags}
    )
    assert_allclose(errors(fit), expected.bse, 1e-9)
    assert (fit.n_times, fit.n_units) == (15, 12)


@examples(40)
@given(seeds, st.integers(0, 6), st.booleans(), st.booleans())
def test_lags_count_steps_among_the_times_whatever_rows_are_absent(
    seed, lags, has_panel, is_logistic
):
    table = balanced(seed).sample(120, replace=True, random_state=seed)
    design = np.c_[np.ones(120), table.x, table.z]
    options = {
        "covariance": "hac",
        "time": "time",
        "lags": lags,
        "panel": "unit" if has_panel else None,
    }
    if is_logistic:
        table["y"] = np.random.default_rng(seed).random(120) < 0.5
        fit = logistic("y ~ x + z", table, **options)
        mean = fit.predict_proba(table)[:, 1]
        variance = mean * (1 - mean)
    else:
        fit = least_squares("y ~ x + z", table, **options)
        mean, variance = fit.predict(table), np.ones(120)
    distinct, step = np.unique(table.time, return_inverse=True)
    unit = table.unit.to_numpy() * has_panel
    bread = np.linalg.inv(design.T * variance @ design)
    expected = by_definition(design, table.y.to_numpy() - mean, bread, unit, step, lags)
    factor = 120 / 117 if has_panel else len(distinct) / (len(distinct) - 1) * 119 / 117
    assert_allclose(errors(fit), np.sqrt(factor * np.diag(expected)), 1e-8)


def test_a_time_for_each_row_only_puts_them_in_order():
    table = balanced().assign(time=np.arange(180) ** 2 / 7)
    fit = least_squares("y ~ x + z", table[::-1], covariance="hac", time="time")
    in_order = least_squares("y ~ x + z", table, covariance="hac")
    assert fit.lags == in_order.lags
    assert_allclose(fit.conf_int(), in_order.conf_int())


def test_absorbed_effects_give_the_errors_of_their_dummies():
    table = balanced()
    for panel in (None, "unit"):
        options = {"covariance": "hac", "time": "time", "panel": panel}
        fit = least_squares("y ~ x + z | unit + time", table, **options)
        with_dummies = least_squares("y ~ x + z + C(unit) + C(time)", table, **options)
        assert_allclose(fit.stderr, with_dummies.stderr[:2], 1e-9)


def test_logistic_newey_west_and_two_way_errors_agree_with_statsmodels():
    table = balanced(1).assign(y=lambda table: table.y > 0)
    model = sm.Logit(table.y, sm.add_constant(table[["x", "z"]]))
    for ours, kind, theirs in [
        ({"covariance": "hac", "lags": 5}, "HAC", {"maxlags": 5, "use_correction": True}),
        ({"cluster": ["unit", "time"]}, "cluster", {"groups": table[["unit", "time"]].to_numpy()}),
    ]:
        expected = model.fit(cov_type=kind, cov_kwds=theirs, tol=1e-12, disp=False)
        assert_allclose(errors(logistic("y ~ x + z", table, **ours)), expected.bse, 1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"absorb": "unit", "covariance": "hac"}, "give hac each row's time"),
        ({"covariance": "hac", "panel": "unit"}, "panel needs time"),
        ({"time": "time"}, 'time is for covariance="hac"'),
        ({"covariance": "hac", "time": "time", "lags": 15}, "less than the 15 times"),
        ({"covariance": "hac", "time": np.zeros(180)}, "only one value"),
        ({"covariance": "hac", "time": np.r_[np.nan, 1:180]}, "time has NaN or a null at row 0"),
        ({"covariance": "hac", "time": np.r_[np.inf, 1:180]}, "time has an infinity"),
        ({"covariance": "hac", "time": np.arange(7)}, "time has 7"),
    ],
)
def test_times_that_cannot_be_used_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        least_squares("y ~ x", balanced(), **options)


def test_a_row_without_a_time_can_be_dropped():
    table = balanced()
    table["time"] = table.time.where(table.index != 3)
    options = {"covariance": "hac", "time": "time", "panel": "unit"}
    fit = least_squares("y ~ x", table, missing="drop", **options)
    assert_allclose(fit.stderr, least_squares("y ~ x", table.dropna(), **options).stderr)


@pytest.mark.parametrize("names", [list("DCBAEFGHIJKLMNO"), [*range(7, 15), *range(7)]])
def test_an_ordered_categorical_gives_the_order_of_the_times(names):
    table = balanced()
    expected = least_squares("y ~ x", table, covariance="hac", time="time")
    table["time"] = pd.Categorical.from_codes(table.time, names, ordered=True)
    assert_allclose(
        least_squares("y ~ x", table, covariance="hac", time="time").stderr, expected.stderr
    )
