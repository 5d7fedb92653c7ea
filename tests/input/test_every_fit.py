"""The suites for frames, factors, nulls and sparse data leave out no fitting function."""

import inspect

import linregc
import numpy as np
import pytest
from frame_kinds import FITS

PUBLIC = {name: getattr(linregc, name) for name in linregc.__all__}


def test_every_public_function_that_fits_is_listed():
    functions = {name for name, value in PUBLIC.items() if inspect.isroutine(value)}
    assert functions - FITS.keys() == {"load", "runtime_info"}


@pytest.mark.filterwarnings("ignore::linregc.RankWarning")  # of the first windows
def test_every_public_kind_of_fit_is_returned_by_a_listed_function():
    X = np.random.default_rng(0).integers(-9, 9, (40, 2))
    y = (X[:, 0] > X[:, 1]) * 1.0
    returned = {kind for fit in FITS.values() for kind in type(fit(X, y)).__mro__}
    classes = {value for value in PUBLIC.values() if inspect.isclass(value)}
    fits = {kind for kind in classes if issubclass(kind, linregc.Fit | linregc.ManyFits)}
    assert fits - returned == set()
