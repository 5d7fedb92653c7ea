"""Tests nested fits against each other."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._input.containers import frames
from .base.estimates import Estimates
from .base.fit import Fit
from .likelihood.glm_fit import GlmFit
from .likelihood.logistic import LogisticFit
from .nesting import deviance, require_nested


class _Test(NamedTuple):
    df: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan
    test: str = ""


def anova(*fits: Estimates) -> Any:
    """Test each fit against the one before, which must be a special case of it on the same rows.

    Returns a frame with a row for each fit: ``model``, ``n_parameters``, ``df``, ``statistic``,
    ``p_value`` and ``test``. The first row has no test. The others have one of these:

    - "F", for least squares and where the dispersion is estimated, from that of the last fit.
    - "likelihood ratio", for the other families and for `logistic`.
    - "Wald", with the larger fit's covariance, if that is robust or clustered, and for `iv`,
      `quantile` and `huber`.

    Poisson fits have robust errors by default, since counts usually vary more than their mean. For
    their likelihood ratio, which assumes that they do not, fit with ``covariance="classical"``.

    Examples
    --------
    >>> import linregc, pandas as pd
    >>> frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]})
    >>> fits = [linregc.least_squares(formula, frame) for formula in ("y ~ 1", "y ~ x")]
    >>> linregc.anova(*fits)["p_value"].round(3).tolist()
    [nan, 0.2]
    """
    for fit in fits:
        _require_comparable(fit)
    if len(fits) < 2:
        raise ValueError("anova compares two fits or more; fit.test tests the terms of one")
    pairs = list(pairwise(fits))
    for number, (small, large) in enumerate(pairs, 1):
        try:
            require_nested(small, large)
        except ValueError as error:
            raise ValueError(f"cannot compare fits {number} and {number + 1}: {error}") from None
    last = fits[-1]
    needs_wald = last.covariance != "classical" or deviance(last) is None
    tests = [_wald(*pair) if needs_wald else _by_deviance(*pair, last) for pair in pairs]
    columns: dict[str, Any] = {
        "model": [fit._formula_text or f"fit {number}" for number, fit in enumerate(fits, 1)],
        "n_parameters": [fit.n_parameters for fit in fits],
    }
    columns |= zip(_Test._fields, map(list, zip(_Test(), *tests, strict=True)), strict=True)
    return frames.new_frame(columns, last._backend)


def _require_comparable(fit: Any) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(f"anova takes fits, as in anova(small, large), not a {type(fit).__name__}")
    fit._require_errors()
    assert isinstance(fit, Estimates)
    if not fit._has_flat_y:
        raise ValueError("anova compares fits of one target; fit each target alone")
    if getattr(fit, "firth", False):
        raise ValueError("Firth's penalty differs between fits; use the larger fit's p-values")
    if not getattr(fit, "converged", True) and not getattr(fit, "separated", False):
        raise ValueError("a fit did not converge, so it cannot be compared")


def _by_deviance(small: Any, large: Any, last: Any) -> _Test:
    from scipy.special import chdtrc

    df = small.degrees_of_freedom - large.degrees_of_freedom
    if isinstance(last, LogisticFit):
        df = large.n_parameters - small.n_parameters
    gain = max(np.subtract(deviance(small) or 0, deviance(large) or 0), np.float64(0))
    if np.isinf(last.test_degrees_of_freedom):
        return _Test(float(df), float(gain), float(chdtrc(df, gain)), "likelihood ratio")
    if not last.degrees_of_freedom:
        raise ValueError("the last fit has no residual degrees of freedom to estimate the noise")
    dispersion = last.dispersion if isinstance(last, GlmFit) else last.sigma**2
    with np.errstate(divide="ignore", invalid="ignore"):
        found = last._joint_test(gain / dispersion, df)
    return _Test(float(df), float(found.statistic), float(found.p_value), "F")


def _wald(small: Any, large: Any) -> _Test:
    factors = [{each.name for each in getattr(fit, "_absorbed", ())} for fit in (small, large)]
    kept = set(small._terms)
    are_named = all(fit.feature_names or not fit.coef.size for fit in (small, large))
    if not are_named or factors[0] != factors[1] or not kept <= set(large._terms):
        raise ValueError(
            "these fits need Wald's test, so the larger must have every coefficient of the "
            "smaller by name, and absorb the same factors; otherwise use the larger fit's test, "
            'or fit both with covariance="classical" if its assumptions hold'
        )
    found = large.test([term for term in large._terms if term not in kept])
    return _Test(float(found.df[0]), float(found.statistic), float(found.p_value), "Wald")
