"""The result of a generalised linear model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc
from ..._choices import Family, Link, RaiseOrDrop, RaiseOrNan, ResidualKind
from ..._input.arguments import is_chosen
from ..._input.containers import tables
from ..._input.containers.views import Floats, Table
from ..._input.family_columns import FamilyColumns, Sources
from ..._storage.fields import (
    ColumnSources,
    Count,
    Flag,
    Labels,
    Names,
    Nullable,
    Numbers,
    Positions,
    Sizes,
    Word,
)
from ..base.absorbing import AbsorbingLikelihood
from ..base.declared import saved
from ..base.estimates import Estimates
from ..base.fit import PENALTY_BIASES
from ..base.saved_checks import check_family, check_negative_rows
from ..explain.explained import Explained

if TYPE_CHECKING:
    from ..base.summary import Summary


class _Examples(NamedTuple):
    """Rows to compare with their prediction. The tables skip the same rows."""

    predictors: Table
    targets: Table
    columns: FamilyColumns


class GlmFit(Estimates, Explained, kind="glm"):
    """The result of `glm`. Its coefficients are those of the linear predictor.

    `Estimates` has its standard errors, likelihood and tests, which use Student's t where the
    dispersion is estimated. A column that separates has no standard error.

    Methods that read rows need the offset and the exposure if the fit had them, and those that read
    y need the trials too. They find in X the columns that the fit named, or take them by keyword.

    Attributes
    ----------
    family, link : str
    power : float or None
        Tweedie's.
    theta : float
        The negative binomial's, and otherwise NaN. Its estimate is infinite if y varies no more
        than Poisson's counts do.
    deviance, null_deviance : float
        The second is that of an intercept and the offset.
    dispersion : float
        Pearson's estimate, also where the family fixes it at 1.
    classes : ndarray or None
        The failure and the success, if y held labels.
    target_names : tuple of str, or None
    n_iterations : int
        The steps of Newton's method.
    converged, separated : bool
        Whether it is at the optimum, and whether there is none.
    separating_columns : tuple of int
    n_uninformative : int
        The rows that are fitted for certain. They are not among `n_samples`.
    """

    # y has one column.
    intercept: float
    log_likelihood: float
    aic: float
    bic: float
    covariance: str = saved(Word("classical", "hc0", "hc1", "hac", "cluster"))
    family: Family = saved(Word(*get_args(Family)))
    link: Link = saved(Word(*get_args(Link)))
    power: float | None = saved(Nullable(Numbers(finite=True)))
    theta: float = saved(Numbers())
    deviance: float = saved(Numbers())
    null_deviance: float = saved(Numbers())
    dispersion: float = saved(Numbers())
    classes: NDArray[Any] | None = saved(Nullable(Labels()))
    target_names: tuple[str, ...] | None = saved(Names("targets"))
    n_iterations: int = saved(Count())
    converged: bool = saved(Flag())
    separated: bool = saved(Flag())
    separating_columns: tuple[int, ...] = saved(Positions("features"))
    n_uninformative: int = saved(Count())
    _family_sources: Sources = saved(ColumnSources(*FamilyColumns._fields))
    # The rest are as in the core's Uncertainty.
    _centre: Floats = saved(Numbers("features", finite=True))
    _scale: float = saved(Numbers())
    _constraints: Floats | None = saved(Nullable(Numbers("dependencies", "terms of a constraint")))
    _resolution: Floats | None = saved(Nullable(Numbers("roots", "parameters")))

    _shown: tuple[str, ...] = ("family", "link", "deviance", "converged")

    @property
    def _has_errors(self) -> bool:
        return not self._why_no_errors

    @property
    def _why_no_errors(self) -> str | None:
        if self.alpha:
            return PENALTY_BIASES
        # A fit may also lack them for want of residuals, or of a column that the data determine.
        if self._root.size or self.separated or isinstance(self, AbsorbingLikelihood):
            return None
        if self.degrees_of_freedom and np.isnan(self._errors).all():
            return "an estimator leaves them out, and linregc.glm gives them"
        return None

    def predict(
        self,
        X: Any,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """Return each row's mean, which for the binomial is a probability.

        With ``missing="nan"``, a row with a null or an unseen level gives NaN.
        """
        given = {"offset": offset, "exposure": exposure}
        features, columns = self._inputs.with_family_columns(X, given, is_chosen(missing, "nan"))
        predictors = self._predictors(features, {"threads": threads})
        return self._means(_in_all_rows(predictors, features), columns, threads)

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: Literal["mean"] = "mean",
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
    ) -> Floats:
        """Return an interval for each row's mean, of shape (n, 2), from that of its predictor.

        It is NaN for a row that breaks a dependency among the training columns.
        """
        self._require_errors()
        if kind != "mean":
            raise ValueError(f"a glm has intervals only of the kind 'mean', not {kind!r}")
        given = {"offset": offset, "exposure": exposure}
        features, columns = self._inputs.with_family_columns(X, given, is_chosen(missing, "nan"))
        predictors = self._predictors(features, {})
        spread = predictors  # of no rows
        if len(predictors):
            spread = _linregc.prediction_stderr(self, features, None)[:, 0]
        ends = self._interval(predictors, spread, level).T
        return np.column_stack([self._means(_in_all_rows(end, features), columns) for end in ends])

    def residuals(
        self,
        X: Any,
        y: Any = None,
        *,
        kind: ResidualKind = "response",
        sample_weight: Any = None,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
    ) -> Floats:
        """Return a residual for each row, with X and y as for `error`.

        Parameters
        ----------
        kind : {"response", "pearson", "deviance"}
            y less its mean, as shares for the binomial. Or that over y's standard deviation at a
            dispersion of 1. Or the signed root of the row's part of the deviance.
        sample_weight : array of shape (n,), or the name of a column of X, optional
            Its root multiplies the last two kinds.
        missing : {"raise", "nan"}
            With "nan", a row with a null or an unseen level gives NaN.
        """
        given = {"trials": trials, "offset": offset, "exposure": exposure}
        examples = self._examples(X, y, given, "drop" if is_chosen(missing, "nan") else "raise")
        weights = None
        if sample_weight is not None:
            _input.require_aligned(X=X, sample_weight=sample_weight)
            weights = _input.table(_input.weights_in(X, sample_weight), "sample_weight", True)
            tables.require_same_rows(examples.targets.rows, sample_weight=weights.rows)
            weights = weights._replace(skipped=examples.targets.skipped)
        found = _in_all_rows(self._residuals(examples, kind, weights), examples.targets)
        return _input.dense(found)

    def error(
        self,
        X: Any,
        y: Any = None,
        *,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """Return the mean deviance: E_out, on new data.

        y may name a column of X, and a fit by formula needs none. ``missing="drop"`` leaves out
        rows with a null or an unseen level.
        """
        given = {"trials": trials, "offset": offset, "exposure": exposure}
        examples = self._examples(X, y, given, missing)
        return self._deviance(examples) / len(examples.targets.kept_rows)

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """Return D²: the share that it explains of these rows' null deviance. See `error`."""
        given = {"trials": trials, "offset": offset, "exposure": exposure}
        examples = self._examples(X, y, given, missing)
        deviance, targets = self._deviance(examples), examples.targets
        if self._is_at_one_end(examples):
            return np.nan
        no_features = Table(np.empty((targets.rows, 0)), skipped=targets.skipped)
        options: _linregc.GlmOptions = {"covariance": "classical"}
        options = {**options, **self._family_options}
        null = _linregc.glm(no_features, targets, None, examples.columns, options, None)
        return 1 - deviance / null["deviance"] if null["deviance"] else np.nan

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        from ..base.reports import glm_summary

        return glm_summary(self, level)

    @property
    def _family_options(self) -> _linregc.FamilyOptions:
        options: _linregc.FamilyOptions = {"family": self.family, "link": self.link}
        if self.power is not None:
            options["power"] = self.power
        if self.family == "negative_binomial":
            options["theta"] = self.theta
        return options

    def _predictors(self, features: Table, options: _linregc.PredictOptions) -> Floats:
        """The linear predictor, without the offset, of each row that is not skipped."""
        return _linregc.predict(self.coef, self.intercept, features, options)[:, 0]

    def _means(
        self, predictors: Table, columns: FamilyColumns, threads: int | None = None
    ) -> Floats:
        options: _linregc.MeansOptions = {"threads": threads}
        options = {**options, **self._family_options}
        means = _linregc.glm_means(predictors, columns, options)
        return _input.dense(_in_all_rows(means, predictors))

    def _examples(self, X: Any, y: Any, given: dict[str, Any], missing: RaiseOrDrop) -> _Examples:
        features, targets, columns = self._inputs.family_examples(X, y, given, missing)
        return _Examples(_in_all_rows(self._predictors(features, {}), features), targets, columns)

    def _residuals(
        self, examples: _Examples, kind: ResidualKind, weights: Table | None = None
    ) -> Floats:
        predictors, targets, columns = examples
        options: _linregc.MeansOptions = {"kind": kind}
        options = {**options, **self._family_options}
        return _linregc.glm_residuals(predictors, targets, weights, columns, options)

    def _deviance(self, examples: _Examples) -> float:
        residuals = self._residuals(examples, "deviance")
        if not len(residuals):
            raise ValueError("there are no rows to compare with their prediction")
        return float(np.sum(residuals**2))

    def _is_at_one_end(self, examples: _Examples) -> bool:
        """Whether y is at the same end of its range in every row, so nothing is to explain."""
        if self.link == "identity":
            return False
        ends = (-np.inf, np.inf) if self.family == "binomial" else (-np.inf,)
        for end in ends:
            predictors = examples.predictors._replace(values=np.full(examples.targets.rows, end))
            if not self._residuals(examples._replace(predictors=predictors), "response").any():
                return True
        return False

    def _require_testable(self, R: Floats) -> None:
        super()._require_testable(R)
        if self.separated and R[:, np.isnan(self._errors).ravel()].any():
            raise ValueError(
                "the test involves coefficients without standard errors; summary() says why"
            )

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        sizes, features = super()._known_sizes(document), document["n_features"]
        return sizes | {
            "targets": None,
            "columns of y": None,
            "roots": 1,
            "parameters": features + 1,
            "terms of a constraint": features + 2,
        }

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        check_family(attributes)
        check_negative_rows(attributes)


class AbsorbedGlmFit(AbsorbingLikelihood, GlmFit, kind="absorbed_glm"):
    """The result of `glm` with `absorb`. It has no intercept: the effects hold it.

    `predict`, `error`, `score` and `residuals` add the effects. They find the factors in X by
    name, or take their columns as `absorb`.

    A level whose y is always at one end of its range has the effect -inf or inf, and its rows are
    predicted at that end. `n_uninformative` counts them, and `n_samples` does not.
    """

    def predict(
        self,
        X: Any,
        *,
        absorb: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """As `GlmFit.predict`."""
        return GlmFit.predict(
            self._given(absorb),
            X,
            offset=offset,
            exposure=exposure,
            missing=missing,
            threads=threads,
        )

    def residuals(
        self,
        X: Any,
        y: Any = None,
        *,
        absorb: Any = None,
        kind: ResidualKind = "response",
        sample_weight: Any = None,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
    ) -> Floats:
        """As `GlmFit.residuals`."""
        return GlmFit.residuals(
            self._given(absorb),
            X,
            y,
            kind=kind,
            sample_weight=sample_weight,
            trials=trials,
            offset=offset,
            exposure=exposure,
            missing=missing,
        )

    def error(
        self,
        X: Any,
        y: Any = None,
        *,
        absorb: Any = None,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """As `GlmFit.error`."""
        return GlmFit.error(
            self._given(absorb),
            X,
            y,
            trials=trials,
            offset=offset,
            exposure=exposure,
            missing=missing,
        )

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        absorb: Any = None,
        trials: Any = None,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """As `GlmFit.score`."""
        return GlmFit.score(
            self._given(absorb),
            X,
            y,
            trials=trials,
            offset=offset,
            exposure=exposure,
            missing=missing,
        )


def _in_all_rows(values: Floats, like: Table) -> Table:
    """Values for the rows that a table keeps, as a column with NaN in those that it skips."""
    if like.skipped is None:
        return Table(values)
    column = np.full(like.rows, np.nan)
    column[like.kept_rows] = values
    return Table(column, skipped=like.skipped)
