"""What every fit has in common, and what a regression adds."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from ... import _input, _linregc
from ..._choices import (
    RaiseOrDrop,
    RaiseOrNan,
)
from ..._input.arguments import is_chosen
from ..._input.containers import frames
from ..._input.containers.views import Floats
from ..._input.features.schema import Schema
from ..._storage import old_attributes, pickles
from ..._storage.fields import Count, Damaged, Names, Numbers, Record, Sizes
from ..._storage.saved import Saved
from ..._storage.schema import Terms, require_named_by
from ..explain.explained import Explained
from .declared import DeclaresFields, saved
from .paper_tables import PaperTable
from .plain_reports import plain_summary
from .summary import Summary

PENALTY_BIASES = "a penalty biases the coefficients"
_MOST_SHOWN = 8  # values of one attribute in a repr


class Frozen:
    """An immutable, picklable record of the attributes that its class annotates."""

    def __init__(self, attributes: Mapping[str, Any]) -> None:
        """Take over this dict, without a copy."""
        object.__setattr__(self, "__dict__", attributes)

    def __getstate__(self) -> dict[str, Any]:
        return pickles.state_of(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = pickles.attributes_of(state)
        if pickles.is_unversioned(state):
            declared = {name for cls in type(self).__mro__ for name in inspect.get_annotations(cls)}
            attributes = old_attributes.completed(attributes, declared)
        for value in attributes.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable; cannot set {name}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable; cannot delete {name}")


class Predictor(Frozen, DeclaresFields):
    """A record that knows the columns that it was fitted on."""

    _backend = "pandas"  # the library of X, which no saved file keeps

    @property
    def _inputs(self) -> _input.Inputs:
        known = vars(self)
        return _input.Inputs(
            known["feature_names"],
            known["_schema"],
            known.get("target_names"),
            known.get("classes"),
            family_sources=known.get("_family_sources", {}),
        )


def linear_scores(
    coef: Floats,
    intercept: float | Floats,
    inputs: _input.Inputs,
    X: Any,
    missing: RaiseOrNan,
    threads: int | None,
) -> Floats:
    """``X @ coef.T + intercept``, with a column for each target."""
    features, unknown = inputs.features(X, is_chosen(missing, "nan"))
    scores = _linregc.predict(coef, intercept, features, {"threads": threads, "missing": missing})
    # A factor of only a base level has no column, so the core cannot see its unknown rows.
    if len(unknown):
        scores[unknown] = np.nan
    return scores


def unweighted_rows(data: _input.TrainingData) -> dict[str, int]:
    """The attribute that counts the rows of zero weight, if there are any."""
    if data.weights is None:
        return {}
    weights = _input.dense(data.weights._replace(skipped=None)).ravel()
    count = int(np.count_nonzero(weights[data.weights.kept_rows] == 0))
    return {"_n_unweighted": count} if count else {}


class Fit(Predictor, Saved, PaperTable):
    """A fitted linear model. It holds no training data.

    Attributes
    ----------
    coef : ndarray of shape (d,), or (k, d) for y of shape (n, k)
        In the units of X.
    intercept : float, or ndarray of shape (k,)
    in_sample_error : float
        E_in: what `error` gives on the training data, weighted if the fit was.
    n_samples : int
        The rows of positive weight, or the sum of their frequencies.
    n_dropped : int
        The rows that ``missing="drop"`` left out.
    feature_names : tuple of str, or None
        One for each coefficient. A factor's are named as ``cut[T.Good]``.
    """

    coef: Floats = saved(Numbers("targets", "features", finite=True))
    intercept: float | Floats = saved(Numbers("targets", finite=True))
    in_sample_error: float = saved(Numbers())
    n_samples: int = saved(Count())
    n_dropped: int = saved(Count())
    feature_names: tuple[str, ...] | None = saved(Names("features"))
    _schema: Schema | None = saved(Terms())

    _shown: tuple[str, ...] = ()  # what a subclass adds to the repr
    _n_unweighted = 0  # the rows of zero weight, which no saved file keeps

    def __repr__(self) -> str:
        def show(value: object) -> str:
            if isinstance(value, np.ndarray):
                text = np.array2string(value, separator=", ", precision=6, threshold=_MOST_SHOWN)
                return " ".join(text.split())
            if isinstance(value, tuple) and len(value) > _MOST_SHOWN:
                first, last = (", ".join(map(repr, part)) for part in (value[:3], value[-3:]))
                return f"({first}, ..., {last})"
            return f"{value:.6g}" if isinstance(value, float) else repr(value)

        named = ["feature_names"] if self.feature_names else []
        names = ("coef", *named, "intercept", "in_sample_error", "n_samples", *self._shown)
        fields = [f"{name}={show(getattr(self, name))}" for name in names]
        formula = [repr(self._formula_text)] if self._formula_text else []
        return f"{type(self).__name__}({', '.join(formula + fields)})"

    @property
    def params(self) -> dict[str, Any]:
        """Each term's estimate by name, with "(intercept)" first if the fit has one.

        An estimate is shaped like `intercept`: a float, or an array over the targets, the classes
        or a path's alphas.
        """
        columns, shape = self._parameters(self.intercept, self.coef).T, np.shape(self.intercept)
        values = columns.reshape(-1, *shape) if shape else columns.ravel().tolist()
        return dict(zip(self._terms, values, strict=True))

    @property
    def input_columns(self) -> tuple[str, ...]:
        """The raw columns that a prediction reads. Those without names are x0, x1 and so on."""
        named = self._inputs._replace(feature_names=self._feature_labels).columns
        assert named is not None
        return named

    def to_frame(self, level: float = 0.95, *, exponentiate: bool = False) -> Any:
        """Return a row for each coefficient, the intercept first, in X's kind of frame or pandas.

        The columns are ``term`` and ``coef`` and, where the fit has standard errors, ``stderr``,
        ``statistic``, ``p_value`` and the interval's ``low`` and ``high``. With several targets,
        ``target`` comes first.

        With `exponentiate`, ``coef``, ``low`` and ``high`` are odds or rate ratios, and the test is
        of a ratio of 1. There is no ``stderr``, since a ratio's interval is not symmetric.
        """
        columns = self._columns(level)
        if exponentiate:
            if getattr(self, "link", None) == "probit":
                raise ValueError("a probit's coefficients are not logarithms of ratios")
            columns.pop("stderr", None)
            with np.errstate(over="ignore"):
                for name in columns.keys() & {"coef", "low", "high"}:
                    columns[name] = np.exp(columns[name])
        terms = self._terms * len(columns["coef"])
        numbers = {name: values.ravel() for name, values in columns.items()}
        return frames.new_frame(
            self._by_target(len(self._terms)) | {"term": terms} | numbers, self._backend
        )

    def summary(self, level: float = 0.95) -> Summary:
        """Return a report: a string, which a notebook shows as a table."""
        return plain_summary(self, level)

    def predict_interval(self, *arguments: Any, **options: Any) -> Floats:
        """Raise ValueError, with the reason why this fit has no intervals."""
        self._require_errors()
        raise ValueError(f"a {type(self).__name__} has no intervals for its predictions")

    def _require_errors(self) -> None:
        """Raise ValueError if standard errors do not apply to this fit."""
        if reason := self._why_no_errors:
            raise ValueError(f"this fit has no standard errors: {reason}")

    @property
    def _why_no_errors(self) -> str | None:
        if hasattr(self, "l1_ratio"):
            return PENALTY_BIASES
        return "its algorithm finds only coefficients; least_squares and logistic give errors too"

    @property
    def _formula_text(self) -> str | None:
        formula = self._inputs.formula
        return formula.text if formula else None

    @property
    def _has_intercept(self) -> bool:
        """As it was asked for, or else as the value shows."""
        return bool(vars(self).get("fit_intercept", np.any(self.intercept)))

    @property
    def _feature_labels(self) -> tuple[str, ...]:
        return self.feature_names or tuple(f"x{j}" for j in range(self.coef.shape[-1]))

    @property
    def _terms(self) -> list[str]:
        names = self._feature_labels
        return ["(intercept)", *names] if self._has_intercept else list(names)

    def _places(self, terms: Any) -> list[int]:
        """The places among `_terms` of these features, factors or terms of a formula."""
        groups = {} if self._schema is None else self._schema.features_of_terms()
        place = {name: j for j, name in enumerate(self._terms)}
        listed = [terms] if isinstance(terms, str) else terms
        wanted: list[str] = []
        unspaced = {name.replace(" ", ""): name for name in (*groups, *place)}
        for term in listed:
            if isinstance(term, str) and term not in place and term not in groups:
                term = unspaced.get(term.replace(" ", ""), term)  # as I(x**2) for I(x ** 2)
            is_group = term in groups and term not in place
            wanted += groups[term] if is_group else [term]
        if unknown := [name for name in wanted if name not in place]:
            known = frames.quoted([*dict.fromkeys([*groups, *place])])
            raise ValueError(f"the fit has no term {frames.quoted(unknown)}; it has {known}")
        return [place[name] for name in dict.fromkeys(wanted)]

    def _parameters(self, intercept: Any, coef: Floats) -> Floats:
        """A row for each target, and a column for each of `_terms`."""
        rows = coef.reshape(np.size(intercept), coef.shape[-1])
        return np.column_stack([np.ravel(intercept), rows]) if self._has_intercept else rows

    def _columns(self, level: float) -> dict[str, Floats]:
        return {"coef": self._parameters(self.intercept, self.coef)}

    def _by_target(self, rows: int) -> dict[str, list[Any]]:
        """The column that tells a long frame's targets apart, if there are several."""
        if self.coef.ndim == 1:
            return {}
        names = vars(self).get("target_names") or range(len(self.coef))
        return {"target": [name for name in names for _ in range(rows)]}

    def _to_document(self) -> dict[str, Any]:
        return {"n_features": self.coef.shape[-1], **Record(self._fields).write(self)}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Fit:
        sizes = cls._known_sizes(document)
        attributes = cls._read_fields(document, sizes)
        cls._check_saved(attributes, sizes)
        return cls(attributes)

    @classmethod
    def _read_fields(cls, document: dict[str, Any], sizes: Sizes) -> dict[str, Any]:
        attributes: dict[str, Any] = Record(cls._fields).read(document, sizes)
        return attributes

    @classmethod
    def _known_sizes(cls, document: dict[str, Any]) -> Sizes:
        """The axes whose lengths are fixed before any field is read."""
        sizes: Sizes = {
            "features": Record({"n_features": Count()}).read(document, {})["n_features"]
        }
        # An intercept that is a number means that y was flat: no array has a target axis.
        return sizes if isinstance(document.get("intercept"), list) else sizes | {"targets": None}

    @classmethod
    def _check_saved(cls, attributes: dict[str, Any], sizes: Sizes) -> None:
        """Raise Damaged if fields that are each well formed do not make a fit."""
        if np.size(attributes["intercept"]) == 0:
            raise Damaged("it has no coefficients")
        require_named_by(attributes["_schema"], attributes["feature_names"])


class RegressionFit(Fit, Explained):
    """A fit that predicts numbers.

    Attributes
    ----------
    target_names : tuple of str, or None
        The names of y's columns, by which `error` and `score` find them in a dataframe.
    """

    target_names: tuple[str, ...] | None = saved(Names("targets"))

    def predict(
        self, X: Any, *, missing: RaiseOrNan = "raise", threads: int | None = None
    ) -> Floats:
        """Return ``X @ coef.T + intercept``, of shape (n,), or (n, k) for k targets.

        With ``missing="nan"``, a row with a null or an unseen level gives NaN.
        """
        values = linear_scores(*self._coef_and_intercept, self._inputs, X, missing, threads)
        return values[:, 0] if self.coef.ndim == 1 else values

    def error(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return the mean squared error, averaged over the targets: E_out, on new data.

        y may name columns of X, and a fit by formula needs none. ``missing="drop"`` leaves out
        rows with a null or an unseen level.
        """
        return float(self._error_and_r2(X, y, missing)[0])

    def score(self, X: Any, y: Any = None, *, missing: RaiseOrDrop = "raise") -> float:
        """Return R² about the mean of y, averaged over the targets. See `error` for the rest."""
        return float(self._error_and_r2(X, y, missing)[1])

    def residuals(self, X: Any, y: Any = None, *, missing: RaiseOrNan = "raise") -> Floats:
        """Return y less its prediction, with X and y as for `error`.

        With ``missing="nan"``, a row with a null or an unseen level gives NaN.
        """
        drops = is_chosen(missing, "nan")
        features, targets = self._inputs.examples(X, y, "drop" if drops else "raise")
        _linregc.error_and_r2(
            *self._coef_and_intercept, features, targets
        )  # only for its checks of X and y
        predicted = _linregc.predict(
            *self._coef_and_intercept, features, {"threads": None, "missing": "raise"}
        )
        values = np.full((features.rows, predicted.shape[1]), np.nan)
        kept = features.kept_rows
        observed = _input.dense(targets._replace(skipped=None)).reshape(values.shape)
        values[kept] = observed[kept] - predicted
        return values[:, 0] if self.coef.ndim == 1 else values

    @property
    def _coef_and_intercept(self) -> tuple[Floats, float | Floats]:
        """The coefficients of the features that `_inputs` gives, and the intercept."""
        return self.coef, self.intercept

    def _error_and_r2(self, X: Any, y: Any, missing: RaiseOrDrop) -> Floats:
        examples = self._inputs.examples(X, y, missing)
        return _linregc.error_and_r2(*self._coef_and_intercept, *examples)
