"""Units that are extreme, and arguments that are easily mixed up."""

import numpy as np
import pytest
from linregc import glm
from numpy.testing import assert_allclose

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2))
COUNTS = RNG.poisson(np.exp(X @ [0.5, -0.4]))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("absorb", [None, np.arange(400) % 7])
def test_the_unit_of_counts_changes_no_slope(unit, absorb):
    plain, scaled = (glm(X, y, family="poisson", absorb=absorb) for y in [COUNTS, COUNTS * unit])
    assert_allclose(scaled.coef, plain.coef, rtol=1e-10)
    assert_allclose(scaled.stderr, plain.stderr, rtol=1e-8)


def test_shares_with_trials_are_refused():
    with pytest.raises(ValueError, match="multiply it by the trials"):
        glm(X, COUNTS / 20, family="binomial", trials=np.full(400, 20))


def test_an_offset_without_its_logarithm_is_named():
    with pytest.raises(ValueError, match="exposure takes the logarithm"):
        glm(X, COUNTS, family="poisson", offset=np.linspace(1, 3000, 400))
