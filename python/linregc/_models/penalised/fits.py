"""The results of the lasso and of `ridge_cv`, when they have a family or an offset."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, SupportsIndex, get_args

import numpy as np
from numpy.typing import NDArray

from ... import _input, _linregc
from ..._choices import Link, PenalisedFamily, RaiseOrDrop, RaiseOrNan
from ..._input.arguments import is_chosen
from ..._input.containers.views import Floats, Indices, Table
from ..._input.family_columns import FamilyColumns, Sources
from ..._storage.fields import (
    ColumnSources,
    Damaged,
    Flag,
    Labels,
    Names,
    Nullable,
    Numbers,
    Sizes,
    Word,
)
from ..base.classifier import ClassifierFit
from ..base.declared import DeclaresFields, saved
from ..base.fit import Fit
from ..base.saved_checks import check_family
from ..explain.explained import Explained
from ..likelihood.glm_fit import GlmFit


class _Penalised(Fit):
    """What a fit and a path share."""

    family: PenalisedFamily = saved(Word(*get_args(PenalisedFamily)))
    link: Link = saved(Word(*get_args(Link)))
    power: float | None = saved(Nullable(Numbers(finite=True)))
    theta: float = saved(Numbers())
    null_deviance: float = saved(Numbers())
    l1_ratio: float = saved(Numbers(finite=True))
    standardize: bool = saved(Flag())
    positive: bool = saved(Flag())
    fit_intercept: bool = saved(Flag())
    classes: Any = saved(Nullable(Labels()))
    target_names: tuple[str, ...] | None = saved(Names("one"))
    _family_sources: Sources = saved(ColumnSources("offset", "exposure"))

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        return super()._known_sizes(document) | {"one": 1}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        super()._check_saved(attributes, sizes)
        check_family(attributes)
        family = attributes["family"]
        if (family in ("binomial", "multinomial")) != (attributes["classes"] is not None):
            raise Damaged('"classes" does not agree with the family')
        if hasattr(cls, "predict_proba") == (attributes["classes"] is None):
            raise Damaged('"family" does not agree with its kind')
        targets = sizes["targets"]
        if targets is not None and (family != "multinomial" or targets < 3):
            raise Damaged('"coef" does not agree with the family')


class _AtOneAlpha(_Penalised, Explained):
    alpha: float = saved(Numbers(finite=True))
    deviance: float = saved(Numbers())

    _shown: tuple[str, ...] = ("family", "alpha", "deviance")

    @property
    def _glm(self) -> GlmFit:
        """The same predictor, family and link, which is all that its methods for rows read."""
        family = "binomial" if self.family == "multinomial" else self.family
        return GlmFit(vars(self) | {"family": family})


class PenalisedGlm(_AtOneAlpha, kind="penalised_glm"):
    """The result of `lasso` with an offset, or with a family that has no classes.

    Its methods take what those of `GlmFit` do, and need the offset and the exposure if it had them.

    Attributes
    ----------
    deviance, null_deviance : float
        The second is that of an intercept and the offset.
    family, link, power, theta, alpha, l1_ratio, standardize, positive, fit_intercept
        The options of the fit.
    """

    def predict(self, X: Any, *, missing: RaiseOrNan = "raise", **options: Any) -> Floats:
        """Return each row's mean, as `GlmFit.predict` does."""
        return self._glm.predict(X, missing=missing, **options)

    def residuals(
        self, X: Any, y: Any = None, *, missing: RaiseOrNan = "raise", **options: Any
    ) -> Floats:
        """Return a residual for each row, as `GlmFit.residuals` does."""
        return self._glm.residuals(X, y, missing=missing, **options)

    def error(
        self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise", **options: Any
    ) -> float:
        """Return the mean deviance, as `GlmFit.error` does."""
        return self._glm.error(X, y, missing=missing, **options)

    def score(
        self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise", **options: Any
    ) -> float:
        """Return D², as `GlmFit.score` does."""
        return self._glm.score(X, y, missing=missing, **options)


class PenalisedClassifier(_AtOneAlpha, ClassifierFit, kind="penalised_classifier"):
    """The result of `lasso` with the binomial or the multinomial family.

    With k > 2 classes, `coef` and `intercept` have a first axis of length k. The other attributes
    are those of `PenalisedGlm`. Methods need the offset and the exposure if the fit had them. They
    find in X the columns that the fit named, or take them by keyword.
    """

    def decision_function(
        self,
        X: Any,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """Return the linear predictor, with the offset."""
        features, columns = self._rows(X, offset, exposure, missing)
        options: _linregc.PredictOptions = {"threads": threads}
        scores = _in_all_rows(
            _linregc.predict(self.coef, self.intercept, features, options), features
        )
        if self.coef.ndim == 2:
            return scores
        if not any(columns):
            return scores[:, 0]
        self._probabilities(features, columns, threads)  # for its checks of the columns
        kept, scores = features.kept_rows, scores[:, 0]
        if columns.offset is not None:
            scores[kept] += _values(columns.offset)[kept]
        if columns.exposure is not None:
            scores[kept] += np.log(_values(columns.exposure)[kept])
        return scores

    def predict_proba(
        self,
        X: Any,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> Floats:
        """Return each row's probability of each of `classes`. `missing` is as for `predict`."""
        features, columns = self._rows(X, offset, exposure, missing)
        return _in_all_rows(self._probabilities(features, columns, threads), features)

    def predict(
        self,
        X: Any,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrNan = "raise",
        threads: int | None = None,
    ) -> NDArray[Any]:
        """Return each row's likeliest label.

        With ``missing="nan"`` they are objects: None for a row with a null or an unseen level.
        """
        features, columns = self._rows(X, offset, exposure, missing)
        likeliest = self._probabilities(features, columns, threads).argmax(axis=1)
        if missing == "raise":
            return np.asarray(self.classes.take(likeliest))
        labels = np.full(features.rows, None)
        labels[features.kept_rows] = np.array(self.classes.tolist(), object).take(likeliest)
        return labels

    def error(
        self,
        X: Any,
        y: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """Return the share of rows misclassified. See `ClassifierFit.error`."""
        probabilities, codes = self._examples(X, y, offset, exposure, missing)
        return float(np.mean(probabilities.argmax(axis=1) != codes))

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """Return the accuracy. See `error` for the arguments."""
        return 1 - self.error(X, y, offset=offset, exposure=exposure, missing=missing)

    def log_loss(
        self,
        X: Any,
        y: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        missing: RaiseOrDrop = "raise",
    ) -> float:
        """Return the mean of minus the logarithm of each label's probability. See `error`."""
        if self.coef.ndim == 1:
            return self._glm.error(X, y, offset=offset, exposure=exposure, missing=missing) / 2
        given = {"offset": offset, "exposure": exposure}
        features, codes, _ = self._inputs.family_examples(X, y, given, missing)
        return self._log_loss_and_error(features, codes)[0]

    def _rows(
        self, X: Any, offset: Any, exposure: Any, missing: RaiseOrNan
    ) -> tuple[Table, FamilyColumns]:
        given = {"offset": offset, "exposure": exposure}
        return self._inputs.with_family_columns(X, given, is_chosen(missing, "nan"))

    def _examples(
        self, X: Any, y: Any, offset: Any, exposure: Any, missing: RaiseOrDrop
    ) -> tuple[Floats, Indices]:
        given = {"offset": offset, "exposure": exposure}
        features, codes, columns = self._inputs.family_examples(X, y, given, missing)
        if not len(features.kept_rows):
            raise ValueError("there are no rows to compare with their prediction")
        kept_codes = _values(codes)[features.kept_rows].astype(np.int64)
        return self._probabilities(features, columns, None), kept_codes

    def _probabilities(
        self, features: Table, columns: FamilyColumns, threads: int | None
    ) -> Floats:
        """Of the rows that are not skipped."""
        options: _linregc.PredictOptions = {"threads": threads}
        if self.link == "logit" and not any(columns):
            return _linregc.probabilities(self.coef, self.intercept, features, options)
        scores = _linregc.predict(self.coef, self.intercept, features, options)
        predictors = Table(_in_all_rows(scores, features), skipped=features.skipped)
        family: _linregc.MeansOptions = {"family": "binomial", "link": self.link}
        second = _linregc.glm_means(predictors, columns, family)
        return np.column_stack([1 - second, second])

    def _by_target(self, rows: int) -> dict[str, list[Any]]:
        return {} if self.coef.ndim == 1 else {"class": np.repeat(self.classes, rows).tolist()}


class _Searched(DeclaresFields):
    alphas: Floats = saved(Numbers("alphas", finite=True))
    cv_error: Floats = saved(Numbers("alphas"))


class _SearchedPath(_Searched):
    cv_stderr: Floats = saved(Numbers("alphas"))
    alpha_1se: float = saved(Numbers(finite=True))
    coef_path: Floats = saved(Numbers("alphas", "targets", "features"))


class LassoCVGlm(_SearchedPath, PenalisedGlm, kind="lasso_cv_glm"):
    """A `PenalisedGlm` from `lasso_cv`, with the attributes that `LassoCVFit` adds."""


class LassoCVClassifier(_SearchedPath, PenalisedClassifier, kind="lasso_cv_classifier"):
    """A `PenalisedClassifier` from `lasso_cv`, with the attributes that `LassoCVFit` adds."""


class RidgeCVGlm(_Searched, PenalisedGlm, kind="ridge_cv_glm"):
    """A `PenalisedGlm` from `ridge_cv`, with `alphas` and `cv_error`. `alpha` is `glm`'s."""


class RidgeCVClassifier(_Searched, PenalisedClassifier, kind="ridge_cv_classifier"):
    """A `PenalisedClassifier` from `ridge_cv`, with `alphas` and `cv_error`. `alpha` is `glm`'s."""


class PenalisedPath(_Penalised, kind="penalised_path"):
    """The result of `lasso_path` with a family or an offset. ``path[i]`` is one alpha's fit.

    Attributes
    ----------
    alphas : ndarray
        In descending order.
    coef : ndarray of shape (alphas, d), or (alphas, k, d) for k > 2 classes
    intercept : ndarray of shape (alphas,), or (alphas, k)
    in_sample_error, deviance : ndarray of shape (alphas,)
    """

    coef: Floats = saved(Numbers("alphas", "targets", "features", finite=True))
    intercept: Floats = saved(Numbers("alphas", "targets", finite=True))
    in_sample_error: Any = saved(Numbers("alphas"))
    alphas: Floats = saved(Numbers("alphas", finite=True))
    deviance: Floats = saved(Numbers("alphas"))

    _shown = ("family", "alphas")

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, position: SupportsIndex) -> Any:
        attributes = model_at(vars(self), range(len(self))[operator.index(position)])
        return (PenalisedGlm if self.classes is None else PenalisedClassifier)(attributes)

    def predict(self, X: Any, *, missing: RaiseOrNan = "raise", **options: Any) -> NDArray[Any]:
        """Return a column of means, or of labels, for each alpha. See one fit's `predict`."""
        return np.stack(
            [self[a].predict(X, missing=missing, **options) for a in range(len(self))], axis=1
        )

    def _by_target(self, rows: int) -> dict[str, list[Any]]:
        if self.coef.ndim == 2:
            return {"alpha": np.repeat(self.alphas, rows).tolist()}
        return {
            "alpha": np.repeat(self.alphas, rows * len(self.classes)).tolist(),
            "class": np.repeat(self.classes, rows).tolist() * len(self),
        }

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        intercept = document.get("intercept")
        if not isinstance(intercept, list) or not intercept:
            raise Damaged('"intercept" must be a list over the alphas')
        return super()._known_sizes(document | {"intercept": intercept[0]})


class ClassifierPath(PenalisedPath, kind="classifier_path"):
    """A `PenalisedPath` of the binomial or the multinomial family."""

    def predict_proba(self, X: Any, *, missing: RaiseOrNan = "raise", **options: Any) -> Floats:
        """Return the probabilities, of shape (n, alphas, classes)."""
        return np.stack(
            [self[a].predict_proba(X, missing=missing, **options) for a in range(len(self))], axis=1
        )


def model_at(path: Mapping[str, Any], position: int) -> dict[str, Any]:
    """The attributes of one alpha's fit, from those of a path."""
    intercept = path["intercept"][position]
    return {
        **{name: value for name, value in path.items() if name != "alphas"},
        **{name: float(path[name][position]) for name in ("in_sample_error", "deviance")},
        "coef": path["coef"][position],
        "intercept": intercept if intercept.ndim else float(intercept),
        "alpha": float(path["alphas"][position]),
    }


def _values(column: Table) -> Floats:
    return _input.dense(column._replace(skipped=None)).ravel()


def _in_all_rows(values: Floats, like: Table) -> Floats:
    """Rows for those that a table keeps, with NaN in those that it skips."""
    if like.skipped is None:
        return values
    rows = np.full((like.rows, values.shape[1]), np.nan)
    rows[like.kept_rows] = values
    return rows
