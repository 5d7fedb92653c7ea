"""Tests and intervals for a fit that has standard errors."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ... import _linregc
from ..._extras import needs
from ..._input.containers.frames import quoted
from ..._input.containers.views import Floats, Indices
from .fit import Fit


class WaldTest(NamedTuple):
    """The result of a fit's ``test``. With k targets, the first two have one for each.

    Attributes
    ----------
    statistic, p_value : float
    df : tuple of int
        The restrictions, and for an F test the denominator's degrees of freedom.
    """

    statistic: float | Floats
    p_value: float | Floats
    df: tuple[int, ...]


class Estimates(Fit):
    """A fit with standard errors, which come from a square root of its covariance."""

    stderr: Floats
    intercept_stderr: float | Floats
    _resolution: Floats | None

    @property
    def p_values(self) -> Floats:
        """Two-sided, for each coefficient being zero."""
        return self._p_values(self.coef, self._test_errors()[1])

    @property
    def intercept_p_value(self) -> float | Floats:
        """The same for the intercept."""
        return self._p_values(self.intercept, self._test_errors()[0])

    def conf_int(self, level: float = 0.95) -> Floats:
        """Return the coefficients' confidence intervals, of shape (d, 2)."""
        return self._interval(self.coef, self._test_errors()[1], level)

    def intercept_conf_int(self, level: float = 0.95) -> Floats:
        """Return the intercept's confidence interval, of shape (2,)."""
        return self._interval(self.intercept, self._test_errors()[0], level)

    def cov_params(self) -> Floats:
        """Return the covariance of the parameters, in the order of `to_frame`.

        A parameter without a standard error has NaN in its row and its column.
        """
        known = ~np.isnan(self._errors)
        covariance = np.full((*known.shape, known.shape[1]), np.nan)
        if known.any():
            first = int(not self._has_intercept)
            size = first + known.shape[1]
            found = np.reshape(_linregc.parameter_covariances(self), (-1, size, size))
            both = known[:, :, None] & known[:, None, :]
            np.copyto(covariance, found[:, first:, first:], where=both)
        return covariance[0] if self.coef.ndim == 1 else covariance

    def test(self, terms: Any, q: Any = 0) -> WaldTest:
        """Test several restrictions at once, with the fit's covariance.

        Parameters
        ----------
        terms : str, list of str, or array of shape (restrictions, parameters)
            Names of features, or of factors or a formula's terms for all their features. Or the
            matrix R of ``R @ parameters = q``, with columns in the order of `to_frame`.
        q : float, or one for each restriction
        """
        R = self._restrictions(terms, self._terms)
        values = restricted_values(q, R)
        differences = self._parameters(self.intercept, self.coef) @ R.T - values
        padded = R if self._has_intercept else np.column_stack([np.zeros(len(R)), R])
        chi_squared = np.ravel(_linregc.wald_statistics(self, padded, differences))
        return self._joint_test(
            chi_squared if self.coef.ndim == 2 else float(chi_squared[0]), len(R)
        )

    @property
    def _test_freedom(self) -> float:
        """Of the t distribution: infinite for the normal one, and NaN if there is none."""
        raise NotImplementedError

    def _joint_test(self, chi_squared: Any, restrictions: int) -> WaldTest:
        with needs("scipy", "stats"):
            from scipy.special import chdtrc, fdtrc
        freedom = self._test_freedom
        if np.isinf(freedom):
            return WaldTest(chi_squared, chdtrc(restrictions, chi_squared), (restrictions,))
        statistic = chi_squared / restrictions
        return WaldTest(
            statistic, fdtrc(restrictions, freedom, statistic), (restrictions, int(freedom))
        )

    def _restrictions(self, terms: Any, names: list[str]) -> Floats:
        """R, for the parameters of these names."""
        listed = [terms] if isinstance(terms, str) else list(terms)
        if not listed:
            raise ValueError("there is nothing to test; name a term")
        if not all(isinstance(term, str) for term in listed):
            R = np.atleast_2d(np.asarray(terms, np.float64))
            if R.ndim != 2 or R.shape[1] != len(names):
                raise ValueError(
                    f"R must have a column for each of {quoted(names)}, not the shape {R.shape}"
                )
            return R
        chosen = self._tested_places(listed)
        R = np.zeros((len(chosen), len(names)))
        R[range(len(chosen)), chosen] = 1
        return R

    def _tested_places(self, terms: list[str]) -> list[int]:
        return self._places(terms)

    def _columns(self, level: float) -> dict[str, Floats]:
        columns = super()._columns(level)
        if not self._has_errors:
            return columns
        estimate, errors = columns["coef"], self._parameters(*self._test_errors())
        low, high = np.moveaxis(self._interval(estimate, errors, level), -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            tests = {"statistic": estimate / errors, "p_value": self._p_values(estimate, errors)}
        return columns | {"stderr": self._errors} | tests | {"low": low, "high": high}

    @property
    def _errors(self) -> Floats:
        return self._parameters(self.intercept_stderr, self.stderr)

    @property
    def _has_errors(self) -> bool:
        """Whether they apply to this kind of fit at all."""
        return not (vars(self)["alpha"] or vars(self).get("positive"))

    def _test_errors(self) -> tuple[float | Floats, Floats]:
        """The standard errors of intercept and coef, but no less than y's rounding could cause."""
        if self._resolution is None:
            return self.intercept_stderr, self.stderr
        least = self._resolution[0] if self.coef.ndim == 1 else self._resolution
        return (
            np.maximum(self.intercept_stderr, least[..., 0]),
            np.maximum(self.stderr, least[..., 1:]),
        )

    def _p_values(self, estimate: float | Floats, stderr: float | Floats) -> Floats:
        return p_values(estimate, stderr, self._test_freedom)

    def _interval(self, estimate: float | Floats, stderr: float | Floats, level: float) -> Floats:
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level!r}")
        with needs("scipy", "stats"):
            from scipy.special import ndtri, stdtrit
        freedom, tail = self._test_freedom, (1 - level) / 2
        quantile = -(ndtri(tail) if np.isinf(freedom) else stdtrit(freedom, tail))
        interval = np.empty((*np.shape(stderr), 2))
        reach = np.multiply(stderr, quantile, out=interval[..., 1])
        np.subtract(estimate, reach, out=interval[..., 0])
        reach += estimate
        return interval


def p_values(
    estimate: float | Floats, stderr: float | Floats, freedom: float | Floats | Indices
) -> Floats:
    """Two-sided, by Student's t. `freedom` is one number, or one for each row of the estimates."""
    with needs("scipy", "stats"):
        from scipy.special import ndtr, stdtr
    with np.errstate(divide="ignore", invalid="ignore"):
        tail = -np.abs(np.divide(estimate, stderr))
        p: Floats = 2 * (ndtr(tail) if np.isinf(freedom).all() else stdtr(freedom, tail.T).T)
    return p


def restricted_values(q: Any, R: Floats) -> Floats:
    values = np.asarray(q, np.float64).ravel()
    if len(values) not in (1, len(R)) or not np.isfinite(values).all():
        raise ValueError(f"q must be a finite number, or one for each of the {len(R)} restrictions")
    return values
