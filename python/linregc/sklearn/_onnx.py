"""Conversion by skl2onnx, which is given the estimator's namesake with the same coefficients.

Only a conversion imports this module. skl2onnx finds its own converters by exact class, so there is
nothing to register.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from skl2onnx import get_model_alias
from skl2onnx._parse import _parse_sklearn
from skl2onnx._supported_operators import sklearn_operator_name_map
from skl2onnx.common._registration import get_converter
from skl2onnx.common.data_types import DoubleTensorType
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

# These have no namesake, but predict as another estimator does.
_STAND_INS = {"GradientDescentRegressor": "LinearRegression", "Pocket": "Perceptron"}


def parser_of(model: Any) -> Callable[..., list[Any]] | None:
    """None for a subclass, which may predict otherwise, and if the user registered a converter."""
    if type(model).__module__ != __package__ or type(model) in sklearn_operator_name_map:
        return None
    return partial(_parse, model)


def _parse(model: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    """Put the namesake's operators in the place of the one that skl2onnx has just declared."""
    namesake = _namesake(model)
    given = scope.options or {}
    options = given.get(type(model), {}) | given.get(id(model), {})

    # Options go by an object's id. The parser reads the scope's, and the converter the container's.
    def convert(scope: Any, operator: Any, container: Any) -> None:
        if not isinstance(operator.inputs[0].type, DoubleTensorType):
            _require_float32_range(model, np.append(namesake.coef_, namesake.intercept_))
        elif isinstance(namesake, linear_model.RidgeClassifier):
            options["raw_scores"] = True  # it has no others, and its converter fails unless told so
        container.options = (container.options or {}) | {id(namesake): options}
        get_converter(get_model_alias(type(namesake)))(scope, operator, container)

    scope.options = given | {id(namesake): options}
    namesake.onnx_converter = lambda: convert

    _, declared = scope.operators.popitem()
    # skl2onnx passes on that operator's outputs. Its own `extend` would claim to compute them.
    list.extend(declared.outputs, _parse_sklearn(scope, namesake, inputs))
    return []


def _namesake(model: Any) -> Any:
    """It has default keywords, since converters read `solver` as a sign of another model."""
    check_is_fitted(model, "coef_")
    if model._schema is not None and model._schema.factors:
        factors = ", ".join(map(repr, model._schema.factors))
        _refuse(model, f"it was fitted on factors ({factors}); encode them with a OneHotEncoder")
    name = type(model).__name__
    namesake = getattr(linear_model, _STAND_INS.get(name, name))()
    coef = model.coef_.toarray() if scipy.sparse.issparse(model.coef_) else np.asarray(model.coef_)
    namesake.coef_ = np.atleast_2d(coef) if is_classifier(model) else coef
    namesake.intercept_ = np.broadcast_to(model.intercept_, len(np.atleast_2d(coef)))
    namesake.n_features_in_ = coef.shape[-1]
    if is_classifier(model):
        namesake.classes_ = _classes(model)
    if isinstance(namesake, linear_model.TweedieRegressor):
        namesake.link = model.fit_.link
    return namesake


def _classes(model: Any) -> NDArray[Any]:
    """As text or int64, which are the labels that ONNX has."""
    if getattr(model, "_indicator", None) is not None:
        _refuse(model, "it was fitted on a column of y for each label")
    labels = model.classes_.tolist()
    if len(labels) < 2:
        _refuse(model, "it has only one class")
    if all(isinstance(label, str) for label in labels):
        return np.array(labels)
    limits = np.iinfo(np.int64)
    if model.classes_.dtype.kind not in "biuf" or labels[0] < limits.min or labels[-1] > limits.max:
        _refuse(model, "its classes are neither text nor integers that int64 holds")
    return np.array(labels, np.int64)


def _require_float32_range(model: Any, values: NDArray[Any]) -> None:
    sizes, limits = np.abs(values[values != 0]), np.finfo(np.float32)
    if ((sizes < limits.tiny) | (sizes > limits.max)).any():
        _refuse(model, "its coefficients are beyond the range of float32; give float64 input")


def _refuse(model: Any, reason: str) -> NoReturn:
    raise ValueError(f"linregc's {type(model).__name__} cannot be converted to ONNX: {reason}")
