"""Tests and intervals for a fit that has standard errors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ... import _linregc
from ..._choices import WeightKind
from ..._input.containers.frames import quoted
from ..._input.containers.views import Floats, Indices
from ..._storage.fields import (
    Count,
    Counts,
    Flag,
    Nullable,
    Numbers,
    Positions,
    Record,
    Sizes,
    Word,
)
from ..._storage.old_attributes import lacking_estimates, newer_estimates
from .declared import saved
from .equations import restrictions
from .fit import PENALTY_BIASES, Fit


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
    """A fit with standard errors, which come from a square root of its covariance.

    Each column of y has its own likelihood, covariance and tests. Least squares has a target for
    each such column. A multinomial model has one column of y, and a target for each class.

    Attributes
    ----------
    stderr, intercept_stderr
        Shaped like `coef` and `intercept`. NaN where they have no meaning; `summary` says why.
    log_likelihood, aic, bic : float, or one for each column of y
        As in statsmodels. A penalty is not counted, and sigma is not a parameter.
    n_parameters, degrees_of_freedom : int
        The free parameters, absorbed effects included, and the rows less those.
    test_degrees_of_freedom : float
        Of Student's t, for tests and intervals. Infinite where they use the normal distribution.
    dependent_columns : tuple of int
        The columns that take part in a linear dependency.
    single_cluster_columns : tuple of int
        Those that could not be estimated without some one cluster, and so have no standard error.
        With "hac", that is one time or one row.
    n_clusters : tuple of int
        For each column of `cluster`.
    n_times, n_units : int
        Of `time` and of `panel`, or 0 without them.
    alpha, fit_intercept, covariance, weight_kind, lags
        The options of the fit. `covariance` is the one that "auto" chose; with clusters, it is
        "cluster" or "jackknife".
    """

    stderr: Floats = saved(Numbers("targets", "features"))
    intercept_stderr: float | Floats = saved(Numbers("targets"))
    log_likelihood: float | Floats = saved(Numbers("columns of y"))
    aic: float | Floats = saved(Numbers("columns of y"))
    bic: float | Floats = saved(Numbers("columns of y"))
    n_parameters: int = saved(Count())
    degrees_of_freedom: int = saved(Count())
    test_degrees_of_freedom: float = saved(Numbers())
    dependent_columns: tuple[int, ...] = saved(Positions("features"))
    single_cluster_columns: tuple[int, ...] = saved(Positions("features"))
    n_clusters: tuple[int, ...] = saved(Counts())
    n_times: int = saved(Count())
    n_units: int = saved(Count())
    alpha: float = saved(Numbers(finite=True))
    fit_intercept: bool = saved(Flag())
    covariance: str = saved(
        Word("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cluster", "jackknife")
    )
    weight_kind: WeightKind = saved(Word("relative", "frequency"))
    lags: int = saved(Count())
    # The rest are as in the core's Uncertainty.
    _root: Floats = saved(Numbers("roots", "coordinates", "parameters"))
    _negative_rows: int = saved(Count())
    _own: Floats | None = saved(Nullable(Numbers("roots", "features")))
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

        A parameter without a standard error has NaN in its row and its column. Several columns of
        y give a matrix each. The classes of a multinomial model share one.
        """
        known = ~np.isnan(self._by_column_of_y(self._errors))
        count, size = known.shape
        covariance = np.full((count, size, size), np.nan)
        if known.any():
            width, places = self._root.shape[2], self._places_in_root
            whole = np.reshape(_linregc.parameter_covariances(self), (count, width, width))
            both_known = known[:, :, None] & known[:, None, :]
            np.copyto(covariance, whole.take(places, 1).take(places, 2), where=both_known)
        return covariance[0] if self._has_flat_y else covariance

    def test(self, terms: Any, q: Any = 0) -> WaldTest:
        """Test several restrictions at once, with the fit's covariance.

        Parameters
        ----------
        terms : str, list of str, dict, or array of shape (restrictions, parameters)
            Linear equations in the coefficients' names, such as ``"a = b, 2 * c + d = 1"``. Or
            names of features, or of factors or a formula's terms for all their features. Or a dict
            of such names and their values. Or the matrix R of ``R @ parameters = q``, with columns
            in the order of `to_frame`. In a multinomial model, a name stands for every class.
        q : float, or one for each restriction
        """
        if isinstance(terms, Mapping):
            terms, q = self._names_and_values(terms, q)
        elif self._are_equations(terms):
            terms, q = self._equations(terms, q)
        targets_per_column = np.size(self.intercept) // np.size(self.log_likelihood)
        R = self._restrictions(terms, self._terms * targets_per_column)
        self._require_testable(R)
        if targets_per_column > 1 and np.any(q) and all(isinstance(term, str) for term in terms):
            raise ValueError(
                "a name stands for its coefficients in every class, which sum to 0, so it can be "
                "tested only against 0; for other values, pass a matrix R"
            )
        parameters = self._by_column_of_y(self._parameters(self.intercept, self.coef))
        differences = parameters @ R.T - _restricted_values(q, len(R), "q")
        padded = np.zeros((len(R), self._root.shape[2]))
        padded[:, self._places_in_root] = R
        chi_squared = np.ravel(_linregc.wald_statistics(self, padded, differences))
        return self._joint_test(float(chi_squared[0]) if self._has_flat_y else chi_squared, len(R))

    def _are_equations(self, terms: Any) -> bool:
        """A name may hold an = too, as ``bs(x, df=4)`` does."""
        texts = terms if isinstance(terms, list | tuple) else [terms]
        if not all(isinstance(text, str) for text in texts):
            return False
        groups = {} if self._schema is None else self._schema.features_of_terms()
        return any("=" in text for text in set(texts).difference(self._terms, groups))

    def _equations(self, texts: Any, q: Any) -> tuple[Floats, Floats]:
        if np.any(q):
            raise TypeError("the equations hold the values to test, so leave out q")
        if np.size(self.intercept) > np.size(self.log_likelihood):
            raise ValueError(
                "a name stands for its coefficients in every class, so it cannot be in an "
                "equation; test names against 0, or pass a matrix R"
            )
        return restrictions(texts if isinstance(texts, str) else ", ".join(texts), self._terms)

    def _names_and_values(self, hypothesis: Mapping[str, Any], q: Any) -> tuple[list[str], Floats]:
        """The names in a dict, and a value for each restriction that they stand for."""
        if np.any(q):
            raise TypeError("the dict holds the values to test, so leave out q")
        names = list(hypothesis)
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(
                "a dict to test must have the names of terms as its keys, and at least one"
            )
        value_at: dict[int, float] = {}
        for name, value in hypothesis.items():
            places = self._tested_places([name])
            if not value_at.keys().isdisjoint(places):
                raise ValueError(f'"{name}" names a coefficient that the dict has named before')
            values = _restricted_values(value, len(places), f'the value of "{name}"')
            value_at |= zip(places, np.broadcast_to(values, len(places)), strict=True)
        return names, np.array([value_at[place] for place in self._tested_places(names)])

    def _require_testable(self, R: Floats) -> None:
        """Raise ValueError for restrictions that the root alone does not show to be untestable."""
        if (
            self.single_cluster_columns
            and R[:, np.isnan(self._by_column_of_y(self._errors)[0])].any()
        ):
            raise ValueError(
                "the test involves coefficients without standard errors; summary() says why"
            )

    @property
    def _has_correlated_rows(self) -> bool:
        return self.covariance in ("hac", "cluster", "jackknife")

    @property
    def _has_flat_y(self) -> bool:
        return np.ndim(self.log_likelihood) == 0

    def _by_column_of_y(self, by_target: Floats) -> Floats:
        """A row for each column of y, with the parameters of its targets one after another."""
        count = np.size(self.log_likelihood)
        return by_target.reshape(count, by_target.size // count)

    @property
    def _places_in_root(self) -> Indices:
        """The root's column for each parameter. It has one for an intercept in any case."""
        places = np.arange(self._root.shape[2]).reshape(-1, self.coef.shape[-1] + 1)
        return (places if self.fit_intercept else places[:, 1:]).ravel()

    @property
    def _test_freedom(self) -> float:
        """`test_degrees_of_freedom`, but NaN if Student's t has no residuals to rest on."""
        freedom = self.test_degrees_of_freedom
        return freedom if self.degrees_of_freedom or freedom == np.inf else np.nan

    def _joint_test(self, chi_squared: Any, restrictions: int) -> WaldTest:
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
        return not self.alpha

    @property
    def _why_no_errors(self) -> str | None:
        return None if self._has_errors else PENALTY_BIASES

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
        from scipy.special import ndtri, stdtrit

        freedom, tail = self._test_freedom, (1 - level) / 2
        quantile = -(ndtri(tail) if np.isinf(freedom) else stdtrit(freedom, tail))
        interval = np.empty((*np.shape(stderr), 2))
        half_width = np.multiply(stderr, quantile, out=interval[..., 1])
        np.subtract(estimate, half_width, out=interval[..., 0])
        half_width += estimate
        return interval

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "aic" not in vars(self):
            vars(self).update(newer_estimates(vars(self)))

    @classmethod
    def _read_fields(cls, document: dict[str, Any], sizes: Sizes) -> dict[str, Any]:
        if document["version"] >= 3:
            return super()._read_fields(document, sizes)
        lacking = lacking_estimates(cls._kind)
        fields = {name: field for name, field in cls._fields.items() if name not in lacking}
        attributes: dict[str, Any] = Record(fields).read(document, sizes)
        return attributes | newer_estimates(attributes)


def without_bases(
    places: list[int], base_columns: tuple[int, ...], has_intercept: bool
) -> list[int]:
    """The places among the terms to test. A base is 0 by definition, so it is no restriction."""
    bases = {j + has_intercept for j in base_columns}
    if not (tested := [place for place in places if place not in bases]):
        raise ValueError("there is nothing to test, since a base level is fixed at 0")
    return tested


def p_values(
    estimate: float | Floats, stderr: float | Floats, freedom: float | Floats | Indices
) -> Floats:
    """Two-sided, by Student's t. `freedom` is one number, or one for each row of the estimates."""
    from scipy.special import ndtr, stdtr

    with np.errstate(divide="ignore", invalid="ignore"):
        tail = -np.abs(np.divide(estimate, stderr))
        p: Floats = 2 * (ndtr(tail) if np.isinf(freedom).all() else stdtr(freedom, tail.T).T)
    return p


def _restricted_values(q: Any, count: int, name: str) -> Floats:
    values = np.asarray(q, np.float64).ravel()
    if len(values) not in (1, count) or not np.isfinite(values).all():
        raise ValueError(
            f"{name} must be a finite number, or one for each of the {count} restrictions"
        )
    return values
