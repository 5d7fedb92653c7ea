"""The contract leaves out no function, option, kind of fit or switch."""

import inspect
import re
import typing
from pathlib import Path

import linregc
import linregc.dask
import numpy as np
import pytest
from linregc._linregc import SWITCHES

from . import storage
from .invariants import INVARIANTS
from .models import KEYWORDS_OF_INVARIANTS, KEYWORDS_WITHOUT_EFFECT, MODELS, NOT_FITTING
from .switches import CROSSINGS

PUBLIC = {name: getattr(linregc, name) for name in linregc.__all__}
FUNCTIONS = {name for name, value in PUBLIC.items() if inspect.isroutine(value)} - NOT_FITTING


def models_of(name):
    return [model for model in MODELS.values() if model.function is PUBLIC[name]]


def unlisted(keywords, models):
    listed = {name for model in models for name in model.options}
    return keywords - listed - KEYWORDS_OF_INVARIANTS - KEYWORDS_WITHOUT_EFFECT - {"self"}


def words_in(annotation):
    """The words that a type allows, within any unions."""
    if typing.get_origin(annotation) is typing.Literal:
        return {word.lower() for word in typing.get_args(annotation) if isinstance(word, str)}
    return set().union(*map(words_in, typing.get_args(annotation)))


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_every_fitting_function_is_listed_with_every_keyword(name):
    assert MODELS[name].function is PUBLIC[name]
    assert unlisted(storage.keywords(PUBLIC[name]), models_of(name)) == set()


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_every_word_that_an_option_takes_is_listed(name):
    for option, annotation in typing.get_type_hints(PUBLIC[name]).items():
        if option not in KEYWORDS_OF_INVARIANTS:
            listed = {str(model.setting(option)) for model in models_of(name)}
            assert words_in(annotation) - listed == set(), option


@pytest.mark.parametrize(
    ("way", "keywords", "names"),
    [
        ("chunks", storage.chunk_keywords, set(storage.SOLVERS)),
        ("dask", storage.dask_keywords, set(linregc.dask.__all__) - {"accumulate", "predict"}),
    ],
)
def test_every_keyword_of_a_fit_in_parts_is_listed(way, keywords, names):
    for name in names:
        models = [model for model in models_of(name) if INVARIANTS[way].applies(model)]
        assert unlisted(keywords(MODELS[name]), models) == set(), name


@pytest.mark.filterwarnings("ignore::linregc.RankWarning", "ignore::linregc.ConvergenceWarning")
def test_every_public_kind_of_fit_is_returned_by_a_listed_model():
    rng = np.random.default_rng(0)
    fits = [storage.array(model, model.draw(rng))[0] for model in MODELS.values()]
    returned = {kind for fit in fits for kind in type(fit).__mro__}
    classes = {value for value in PUBLIC.values() if inspect.isclass(value)}
    kinds = {kind for kind in classes if issubclass(kind, linregc.Fit | linregc.ManyFits)}
    assert kinds - returned == set()


def test_every_switch_of_the_core_is_listed():
    header = Path(__file__).parents[2] / "src" / "cpp" / "runtime" / "switches.hpp"
    declared = re.findall(r"inline Switch (\w+)", header.read_text(encoding="utf-8"))
    assert set(declared) == SWITCHES.keys() == CROSSINGS.keys()
