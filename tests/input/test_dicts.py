"""`predict` takes a dict of one row or of columns, and the value of a lone feature."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from linregc import glm, lasso, least_squares, logistic
from numpy.testing import assert_array_equal

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": rng.uniform(1, 2, 60),
        "g": ["a", "b", "c"] * 20,
        "firm": np.arange(60) % 4,
        "day": pd.date_range("2020", periods=60),
        "years": rng.uniform(1, 2, 60),
        "y": rng.integers(2, size=60),
    }
)
FITS = [
    least_squares(FRAME[["x", "firm"]], FRAME["y"]),
    least_squares(FRAME[["x", "g"]], FRAME["y"]),
    least_squares("y ~ log(x) * g + day.dt.dayofweek | firm", FRAME),
    logistic("y ~ x + C(firm)", FRAME),
    lasso("y ~ x + g", FRAME, 0.001),
    glm("y ~ x + g", FRAME, family="poisson", exposure="years"),
]


@pytest.mark.parametrize("fit", FITS)
def test_a_dict_gives_what_its_frame_does(fit):
    expected = fit.predict(FRAME)
    assert_array_equal(fit.predict(FRAME.iloc[7].to_dict()), expected[7:8])
    assert_array_equal(fit.predict(FRAME.to_dict("list")), expected)
    assert_array_equal(fit.predict(FRAME.to_dict("series")), expected)
    assert_array_equal(fit.predict(pl.from_pandas(FRAME).to_dict()), expected)
    assert_array_equal(
        fit.predict(FRAME.to_dict("list") | {"x": 1.5, "notes": [[1], []]}),
        fit.predict(FRAME.assign(x=1.5)),
    )


@pytest.mark.parametrize("null", [None, np.nan])
def test_a_null_in_a_dict_is_a_null(null):
    found = FITS[1].predict({"x": [1, null, 1], "g": ["a", "a", null]}, missing="nan")
    assert np.isnan(found).tolist() == [False, True, True]


def test_one_value_serves_a_fit_of_one_column():
    x, y = FRAME["x"], FRAME["y"]
    for fit in (
        least_squares(x.to_numpy(), y),
        least_squares(x, y),
        logistic("y ~ poly(x, 2)", FRAME),
    ):
        assert_array_equal(fit.predict(x[3]), fit.predict(FRAME[["x"]])[3:4])
    fit = least_squares("y ~ g", FRAME)
    assert_array_equal(fit.predict("b"), fit.predict(FRAME[1:2]))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (1.5, 'one value, but the model was fitted on "x", "g"'),
        ({"x": 1}, 'lacks columns.*"g"'),
        ({"x": [1, 2], "g": ["a"]}, "differ in length"),
        ({"x": [[1]], "g": "a"}, "one value or one column"),
    ],
)
def test_what_is_no_row_is_refused(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FITS[1].predict(X)
