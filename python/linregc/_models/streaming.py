"""Sends a fit to `in_parts` if its rows lie in a source, whose batches are then the parts."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from .. import _input
from .._input.containers import lazy
from .._input.sources.source import Source
from . import in_parts
from .in_parts.parts import Arguments, Shared, Sums, naming

Model = TypeVar("Model", bound=Callable[..., Any])

_WITH_ROWS = ("sample_weight", "cluster", "trials", "offset", "exposure")
# The options that each model can stream. Any other must keep its default.
_SHARED = ("alpha", "fit_intercept", "sample_weight", "missing", "threads")
_ERRORS = ("covariance", "cluster", "weight_kind")
_OPTIONS = {
    "least_squares": (*_SHARED, *_ERRORS, "positive"),
    "lasso": (*_SHARED, "l1_ratio", "standardize", "positive"),
    "logistic": (*_SHARED, *_ERRORS, "class_weight"),
    "glm": (*_SHARED, *_ERRORS, "family", "link", "power", "theta", "trials", "offset", "exposure"),
}


class Batches:
    """The `Parts` of a source. Their sums are merged as they come, so that none pile up."""

    def __init__(self, source: Source) -> None:
        self._source = source

    @property
    def roles(self) -> Collection[str]:
        return {"X", "y", *self._source.named}

    @property
    def is_repeatable(self) -> bool:
        return self._source.engine.is_repeatable

    def reduce(
        self,
        function: Callable[[Arguments, Shared], Sums],
        shared: Shared,
        merge: Callable[[list[Sums]], Sums],
    ) -> Sums:
        total: list[Sums] = []
        with closing(self._source.read()) as batches:
            for place, batch in batches:
                with naming(place):
                    sums = function(self._source.arguments(batch), shared)
                total = [merge([*total, sums])]
        return total[0]


def also_streaming(model: Model) -> Model:
    """The public form of a model. It cannot do this itself, as `in_parts` is built on it."""
    signature = inspect.signature(model)

    @wraps(model)
    def fit(*arguments: Any, **options: Any) -> Any:
        if arguments and type(arguments[0]) is np.ndarray:  # a small fit would notice the rest
            return model(*arguments, **options)
        holders = (*arguments[:2], *map(options.get, ("X", "y", "data")))
        if not any(lazy.kind_of(each) for each in holders if each is not None):
            return model(*arguments, **options)
        return _stream(model, signature, signature.bind(*arguments, **options).arguments)

    fit.__module__ = "linregc"  # where pickle finds it
    model.__doc__ = None  # it has moved, and doctest would run its examples twice
    return cast(Model, fit)


def _stream(
    model: Callable[..., Any], signature: inspect.Signature, given: Mapping[str, Any]
) -> Any:
    options = {
        name: value
        for name, value in given.items()
        if not _is_default(value, signature.parameters[name].default)
    }
    X = options.pop("X")
    y = _input.second_argument(X, options.pop("y", None), options.pop("data", None))
    formula, data, named = (X, y, {}) if isinstance(X, str) else (None, X, {"y": y})
    kind = lazy.kind_of(data)
    if kind is None:
        return model(**given)  # which refuses a source as y
    for name, parameter in signature.parameters.items():
        if parameter.default is _input.REQUIRED:
            _input.require_given(**{name: options.get(name, _input.REQUIRED)})
    if refused := [name for name in options if name not in _OPTIONS[model.__name__]]:
        raise ValueError(
            f"{model.__name__} cannot stream a {kind} with {refused[0]}=; leave that out, or "
            + lazy.how_to_collect(kind)
        )
    named |= {name: options.pop(name) for name in _WITH_ROWS if name in options}
    source = Source(data, kind, formula, named)
    if source.formula and source.formula.absorbed.terms:
        raise ValueError(
            f"{model.__name__} cannot stream a {kind} and absorb the factors after a |; "
            f"join them with + to fit them as features, or {lazy.how_to_collect(kind)}"
        )
    source.learn()
    fit = getattr(in_parts, model.__name__)(Batches(source), **options)
    if fit._schema is not None:
        source.require_one_spelling(fit._schema)
    return type(fit)(vars(fit) | {"_backend": source.backend})


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)
