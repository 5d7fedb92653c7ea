"""Every model keeps every invariant, but for the exceptions that are listed."""

import os
import re
import zlib

import numpy as np
import pytest
from example_counts import USUAL, WANTED

from .exceptions import EXCEPTIONS, exemptions
from .invariants import INVARIANTS
from .models import MODELS
from .switches import CROSSINGS, across

EXAMPLES = max(1, 3 * WANTED // USUAL)
# A longer search starts from a fresh seed. A failure shows it.
FIRST_SEED = np.random.SeedSequence().entropy if "LINREGC_EXAMPLES" in os.environ else 0


def compare(check, name, seed):
    """The fields that differ on one new data set, or None if the check does not apply."""
    model, rng = MODELS[name], np.random.default_rng([seed, zlib.crc32(name.encode())])
    if check in CROSSINGS:
        return across(check, model, rng)
    invariant = INVARIANTS[check]
    if not invariant.applies(model):
        return None
    return invariant(model, model.draw(rng, **invariant.shape), rng)


def is_exempt(check, name):
    return any(each.fields is None for each in exemptions(check, MODELS[name]))


def assert_holds(check, name):
    """Returns whether the check applied."""
    may_differ = set().union(*(each.fields for each in exemptions(check, MODELS[name])))
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES):
        differing = compare(check, name, seed)
        if differing is None:
            return False
        faults = {field: pair for field, pair in differing.items() if field not in may_differ}
        assert not faults, f"compare({check!r}, {name!r}, {seed}) differs in {list(faults)}"
    return True


@pytest.mark.parametrize(
    ("check", "name"),
    [
        (check, name)
        for check, invariant in INVARIANTS.items()
        for name, model in MODELS.items()
        if invariant.applies(model) and not is_exempt(check, name)
    ],
)
def test_the_answer_does_not_change_with(check, name):
    assert assert_holds(check, name)


@pytest.mark.parametrize(
    ("check", "name", "seed"),
    [
        ("repeated_rows", "ridge_cv, own grid", 310902820221229992447469646992680054391),
        ("rounded_constant", "ridge_cv, own grid", 310902820221229992447469646992680054387),
    ],
)
def test_the_answer_does_not_change_on_rare_data(check, name, seed):
    may_differ = set().union(*(each.fields for each in exemptions(check, MODELS[name])))
    assert compare(check, name, seed).keys() <= may_differ


@pytest.mark.parametrize("switch", CROSSINGS)
def test_some_model_crosses_each_switch_and_has_one_answer_on_both_sides(switch):
    crossed = [assert_holds(switch, name) for name in MODELS if not is_exempt(switch, name)]
    assert any(crossed)


def is_needed(exemption, check, name):
    """Or None if the check does not apply. A path may chance to end the same, so it tries a few."""
    for seed in range(20):
        try:
            differing = compare(check, name, seed)
        except ValueError as error:
            refusals = [each.refusal for each in exemptions(check, MODELS[name]) if each.refusal]
            if not any(re.search(refusal, str(error)) for refusal in refusals):
                raise
            return True
        if differing is None:
            return None
        if differing.keys() & (exemption.fields or differing.keys()):
            return True
    return False


@pytest.mark.parametrize(
    ("check", "exemption"),
    [
        pytest.param(check, each, id=f"{check}: {each.reason}")
        for each in EXCEPTIONS
        for check in each.checks.split()
    ],
)
def test_each_exception_is_needed_by_every_model_that_has_it(check, exemption):
    names = [name for name, model in MODELS.items() if exemption.covers(model)]
    needed = {name: is_needed(exemption, check, name) for name in names}
    assert [name for name in names if needed[name] is False] == []
    assert any(needed.values())
