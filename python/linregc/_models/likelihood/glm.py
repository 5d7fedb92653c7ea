"""Generalised linear models."""

from __future__ import annotations

from collections.abc import Sized
from typing import Any, overload

from ... import _input, _linregc, _progress, _warnings
from ..._choices import Family, Link, LogisticCovariance, PenalisedFamily, RaiseOrDrop, WeightKind
from ..._input.training import TrainingData
from ..base.absorbing import absorb_options, absorbed_attributes
from ..base.error_options import error_options
from ..base.fit import unweighted_rows
from .glm_fit import AbsorbedGlmFit, GlmFit

DEFAULT_POWER = 1.5


@overload
def glm(
    X: Any,
    y: Any = ...,
    *,
    family: Family,
    link: Link | None = ...,
    power: float = ...,
    theta: float | None = ...,
    trials: Any = ...,
    offset: Any = ...,
    exposure: Any = ...,
    alpha: float = ...,
    absorb: None = ...,
    data: Any = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    covariance: LogisticCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> GlmFit: ...
@overload
def glm(
    X: Any,
    y: Any = ...,
    *,
    family: Family,
    link: Link | None = ...,
    power: float = ...,
    theta: float | None = ...,
    trials: Any = ...,
    offset: Any = ...,
    exposure: Any = ...,
    alpha: float = ...,
    absorb: Sized,
    data: Any = ...,
    sample_weight: Any = ...,
    fit_intercept: bool = ...,
    covariance: LogisticCovariance = ...,
    weight_kind: WeightKind = ...,
    lags: int | None = ...,
    cluster: Any = ...,
    time: Any = ...,
    panel: Any = ...,
    missing: RaiseOrDrop = ...,
    threads: int | None = ...,
    progress: _progress.Progress = ...,
) -> AbsorbedGlmFit: ...
def glm(
    X: Any,
    y: Any = None,
    *,
    family: Family,
    link: Link | None = None,
    power: float = DEFAULT_POWER,
    theta: float | None = None,
    trials: Any = None,
    offset: Any = None,
    exposure: Any = None,
    alpha: float = 0.0,
    absorb: Any = None,
    data: Any = None,
    sample_weight: Any = None,
    fit_intercept: bool = True,
    covariance: LogisticCovariance = "auto",
    weight_kind: WeightKind = "relative",
    lags: int | None = None,
    cluster: Any = None,
    time: Any = None,
    panel: Any = None,
    missing: RaiseOrDrop = "raise",
    threads: int | None = None,
    progress: _progress.Progress = False,
) -> GlmFit:
    """Minimise the deviance + ``alpha * sum(coef**2)``, to 1e-10 whatever the columns' units.

    Parameters
    ----------
    y : array of shape (n,), or the name of a column of X
        For the binomial: a share from 0 to 1, a count out of `trials`, a boolean, or one of two
        labels, of which the second is a success.
    family : {"gaussian", "binomial", "poisson", "negative_binomial", "gamma", "tweedie"}
    link : {"identity", "log", "logit", "probit", "cloglog"}, optional
        The Gaussian family has "identity" or "log", and the binomial the last three. The first of
        those is the default. The other families have "log".
    power : float
        Tweedie's variance is proportional to the mean to this power, which is at least 1.
    theta : float, optional
        The negative binomial's variance is ``mean + mean**2 / theta``. By default it is estimated.
    trials, offset, exposure : array of shape (n,), number, or the name of a column of X, optional
        The offset is added to the linear predictor, and so is the logarithm of the exposure.
        ``offset(...)`` in a formula does the same. A column that is named is no feature.
    alpha : float
        The ridge penalty. The intercept and absorbed effects are not penalised.
    absorb : columns of keys, or their names in X, optional
        As for `least_squares`. The result is an `AbsorbedGlmFit`.
    covariance : {"auto", "classical", "hc0", "hc1", "hac"}
        "auto" is "hc1" for Poisson, and for the binomial and the negative binomial with relative
        weights. Otherwise it is "classical", which uses the expected information.
    X, data, sample_weight, fit_intercept, missing, threads, progress
        As for `least_squares`.
    weight_kind, lags, cluster, time, panel
        As for `least_squares`.

    Warns
    -----
    SeparationWarning
        If alpha is 0 and some columns tell some rows' y for certain, so that there is no optimum.
    RankWarning
        As `least_squares` does.

    Examples
    --------
    >>> import linregc
    >>> fit = linregc.glm([0, 0, 1, 1], [1, 3, 6, 10], family="poisson", exposure=[1, 3, 1, 3])
    >>> fit.predict([0, 1], exposure=2).round(6)
    array([2., 8.])
    """
    y = _input.second_argument(X, y, data)
    training = _input.training_data(
        X,
        y,
        sample_weight,
        missing,
        alpha,
        absorb is not None or fit_intercept,
        target="numbers or labels" if family == "binomial" else "numbers",
        keys={"cluster": cluster, "time": time, "panel": panel, "absorb": absorb},
        family_columns={"trials": trials, "offset": offset, "exposure": exposure},
    )
    require_two_classes(training.classes, trials is not None)
    options: _linregc.GlmOptions = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
    }
    options = {
        **options,
        **family_options(family, link, power, theta),
        **error_options(training, covariance, weight_kind, lags),
    }
    return _fit(training, options, progress)


def glm_without_errors(
    X: Any,
    y: Any,
    *,
    family: Family,
    link: Link | None = None,
    power: float = DEFAULT_POWER,
    alpha: float,
    sample_weight: Any,
    fit_intercept: bool,
    threads: int | None,
) -> GlmFit:
    """`glm` for the estimators. With many columns, standard errors take most of its time."""
    training = _input.training_data(
        X, y, sample_weight, "raise", alpha, fit_intercept, target="numbers"
    )
    options: _linregc.GlmOptions = {
        "alpha": alpha,
        "fit_intercept": training.fit_intercept,
        "threads": threads,
        "standard_errors": False,
    }
    return _fit(training, {**options, **family_options(family, link, power, None)}, False)


def _fit(
    training: TrainingData, options: _linregc.GlmOptions, progress: _progress.Progress
) -> GlmFit:
    family = options["family"]
    absorbs = "absorb" in training.keys
    if absorbs:
        options = {**options, **absorb_options(training)}
    result = _progress.run(
        _linregc.glm, progress, *training.tables, training.family_columns, options
    )
    _warnings.emit(result)
    attributes = {
        **result,
        **unweighted_rows(training),
        "family": family,
        "power": float(options["power"]) if family == "tweedie" else None,
        "classes": training.classes,
        "target_names": training.targets.names,
        "_family_sources": training.family_sources,
    }
    if absorbs:
        return AbsorbedGlmFit(absorbed_attributes(attributes, training))
    return GlmFit(attributes | training.attributes())


def family_options(
    family: PenalisedFamily, link: Link | None, power: float, theta: float | None
) -> _linregc.FamilyOptions:
    options: _linregc.FamilyOptions = {"family": family, "power": power}
    if power != DEFAULT_POWER and family != "tweedie":
        raise ValueError(f'power belongs to the family "tweedie", not to {family!r}')
    if link is not None:
        options["link"] = link
    if theta is not None:
        if family != "negative_binomial":
            raise ValueError(f'theta belongs to the family "negative_binomial", not to {family!r}')
        if theta == 0:  # the core would estimate it
            raise ValueError("theta must be positive, or None to estimate it, not 0")
        options["theta"] = theta
    return options


def require_two_classes(classes: Sized | None, has_trials: bool) -> None:
    if classes is None:
        return
    if len(classes) != 2:
        raise ValueError(
            f"the binomial family needs two labels, but y has {len(classes):,}; "
            "logistic fits more than two"
        )
    if has_trials:
        raise ValueError("with trials, y must count the successes, but it holds labels")
