"""A warning names the caller's line, however many of our own calls lie between."""

import dask.array as da
import linregc
import linregc.dask
import linregc.sklearn
import numpy as np
import pytest

x = np.arange(8.0)
TWINS = np.c_[x, 2 * x]
CALLS = {
    "least_squares": lambda: linregc.least_squares(TWINS, x**2),
    "accumulator": lambda: linregc.Accumulator().update(TWINS, x**2).solve(),
    "dask": lambda: linregc.dask.least_squares(da.from_array(TWINS), da.from_array(x**2)),
    "perceptron": lambda: linregc.perceptron(x, x % 2, max_updates=1),
    "an estimator": lambda: linregc.sklearn.LogisticRegression(C=np.inf).fit(x[:, None], x > 3),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_warning_names_the_callers_file(name):
    with pytest.warns(UserWarning) as record:  # noqa: PT030
        CALLS[name]()
    assert {warning.filename for warning in record} == {__file__}
