"""Instrumental variables."""

from __future__ import annotations

from collections.abc import Sized
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np

from ... import _input, _linregc, _progress, _warnings
from ..._choices import Covariance, RaiseOrDrop, WeightKind
from ..._input.containers.views import Floats
from ..._input.instruments import instrumented_data
from ..._storage.fields import Count, Damaged, Names, Numbers, Sizes
from ..base.absorbing import absorb_options, absorbed_attributes
from ..base.declared import saved
from ..base.error_options import error_options
from ..base.estimates import WaldTest
from .absorbed import AbsorbedFit
from .least_squares_fit import LeastSquaresFit

if TYPE_CHECKING:
    from ..base.summary import Summary


class IvFit(LeastSquaresFit, kind="iv"):
    """The result of `iv`. Its features are those of X, and then the endogenous ones.

    It has what a `LeastSquaresFit` has, but its likelihood is NaN and `r2` may be negative.
    Predictions take the endogenous features as they are, and need no instruments.

    Attributes
    ----------
    first_stage_f : ndarray, with one for each endogenous feature
        The test that the instruments predict nothing of it, with the fit's covariance.
    conditional_f : ndarray, likewise
        Sanderson and Windmeijer's F, of what the other endogenous features leave of each.
    instrument_names : tuple of str
    n_instruments : int
        Those that are independent of each other.
    """

    first_stage_f: Floats = saved(Numbers("endogenous features"))
    conditional_f: Floats = saved(Numbers("endogenous features"))
    instrument_names: tuple[str, ...] = saved(Names("instruments"))
    n_instruments: int = saved(Count())
    _overidentification: float = saved(Numbers())
    # These are the core's ReducedForm.
    _reduced_coef: Floats = saved(Numbers("reduced coefficients", finite=True))
    _reduced_covariance: Floats = saved(Numbers("reduced covariances"))
    _reduced_freedom: float = saved(Numbers())
    _reduced_unit: float = saved(Numbers())

    _shown: tuple[str, ...] = ("first_stage_f",)

    @property
    def overidentification(self) -> WaldTest:
        """Sargan's test that the instruments agree, or Hansen's with robust errors.

        Its statistic and p-value are NaN unless there are more instruments than are needed.
        """
        from scipy.special import chdtrc

        spare = self.n_instruments - len(self.first_stage_f)
        statistic = self._overidentification
        return WaldTest(statistic, float(chdtrc(spare, statistic)) if spare else np.nan, (spare,))

    def anderson_rubin(self, level: float = 0.95) -> list[tuple[float, float]]:
        """Return a confidence set for the one endogenous coefficient, as (low, high) pairs.

        It holds however weak the instruments are, and so may be unbounded or in two parts. It is
        empty if the instruments contradict each other.
        """
        if len(self.first_stage_f) > 1:
            raise ValueError(
                "the Anderson-Rubin set is for one endogenous feature, and the fit has "
                f"{len(self.first_stage_f)}"
            )
        return _linregc.anderson_rubin(self, level)

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import iv_summary

        return iv_summary(self, level)

    def _influence(self, X: Any, y: Any, sample_weight: Any, missing: RaiseOrDrop) -> NoReturn:
        raise ValueError("influence is for least squares, and not for instrumental variables")

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        endogenous, instruments = len(attributes["first_stage_f"]), attributes["n_instruments"]
        size = (endogenous + 1) * instruments
        if not (
            0 < endogenous <= min(instruments, attributes["coef"].size)
            and attributes["coef"].ndim == 1
            and attributes["instrument_names"]
            and len(attributes["_reduced_coef"]) == size
            and len(attributes["_reduced_covariance"]) in ((endogenous + 1) ** 2, size**2)
        ):
            raise Damaged("its reduced form does not agree with its instruments")


class AbsorbedIvFit(IvFit, AbsorbedFit, kind="absorbed_iv"):
    """The result of `iv` with `absorb`. It has the effects of an `AbsorbedFit`."""


@overload
def iv(
    X: Any,
    y: Any = ...,
    endogenous: Any = ...,
    instruments: Any = ...,
    *,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    covariance: Covariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    absorb: None = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> IvFit: ...
@overload
def iv(
    X: Any,
    y: Any = ...,
    endogenous: Any = ...,
    instruments: Any = ...,
    *,
    data: Any = ...,
    sample_weight: Any = ...,
    missing: RaiseOrDrop = ...,
    fit_intercept: bool = ...,
    covariance: Covariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    absorb: Sized,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> AbsorbedIvFit: ...
def iv(
    X: Any,
    y: Any = None,
    endogenous: Any = None,
    instruments: Any = None,
    *,
    data: Any = None,
    sample_weight: Any = None,
    missing: RaiseOrDrop = "raise",
    fit_intercept: bool = True,
    covariance: Covariance = "auto",
    weight_kind: WeightKind = "relative",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    panel: Any = None,
    absorb: Any = None,
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> IvFit:
    """Two-stage least squares, for features that are correlated with the noise.

    Parameters
    ----------
    X : array, dataframe or sparse matrix, or None
        The exogenous features. Or a formula, such as ``"wage ~ age + [school ~ distance] | town"``
        or, as in fixest, ``"wage ~ age | town | school ~ distance"``.
    y : array of shape (n,), or the name of a column of X
        After a formula, the dataframe.
    endogenous, instruments : arrays or dataframes, or the names of columns of X
        The features that are correlated with the noise, and at least as many columns that predict
        them but are not. The features of X are their own instruments, so do not repeat them.
    data, sample_weight, missing, fit_intercept, absorb, threads, progress
        As for `least_squares`.
    covariance, weight_kind, lags, cluster, time, panel
        As for `least_squares`.

    Warns
    -----
    WeakInstrumentWarning
        If a first-stage F is below 10. With several endogenous features it is the conditional F.

    Examples
    --------
    >>> import linregc
    >>> offered, trained, wage = [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6]
    >>> linregc.iv(None, wage, trained, offered).coef
    array([3.])
    """
    y = _input.second_argument(X, y, data)
    read = instrumented_data(
        X,
        y,
        {"endogenous": endogenous, "instruments": instruments},
        sample_weight,
        missing,
        absorb is not None or fit_intercept,
        {"cluster": cluster, "time": time, "panel": panel, "absorb": absorb},
    )
    training = read.training
    options: _linregc.IvOptions = {"threads": threads, "fit_intercept": training.fit_intercept}
    options = {**options, **error_options(training, covariance, weight_kind, lags)}
    absorbs = "absorb" in training.keys
    if absorbs:
        options = {**options, **absorb_options(training)}
        bases = options.get("base_columns", ())
        options["base_columns"] = [col for col in bases if col < read.exogenous.cols]
    result = _progress.run(
        _linregc.iv,
        progress,
        read.exogenous,
        training.targets,
        training.weights,
        read.endogenous,
        read.instruments,
        options,
    )
    _warnings.emit(result)
    attributes = {
        **result,
        "target_names": training.targets.names,
        "instrument_names": read.instruments.names,
    }
    if absorbs:
        return AbsorbedIvFit(absorbed_attributes(attributes, training))
    return IvFit(attributes | training.attributes())
