"""Both sides of each size at which a method changes, which `src/cpp/runtime/switches.hpp` lists."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from linregc import ridge_cv
from linregc._linregc import SWITCHES

from . import storage
from .answers import answer, differences

NEVER = 2**62


@dataclass(frozen=True)
class Crossing:
    """What small data needs to reach a switch, apart from the switch's own limit."""

    limits: dict = field(default_factory=dict)  # of other switches
    held: object = storage.array
    shape: dict = field(default_factory=dict)
    lowest: int = 0
    highest: int = NEVER
    function: object = None  # if only one has the switch
    accuracy: float = 0  # if the far side promises less than the model does


AS_SPARSE = {"dummies_as_dense": 0}
BY_L_BFGS = {"passes_for_hessian": -1, "cycles_for_hessian": 0}
WITH_BLOCK = BY_L_BFGS | {"passes_for_block": NEVER}
CROSSINGS = dict.fromkeys(SWITCHES, Crossing()) | {
    "dummies_as_dense": Crossing(held=storage.sparse),
    "columns_without_repacking": Crossing({"products_in_double_double": 0}),
    "sparse_cross_products": Crossing(AS_SPARSE, storage.sparse, accuracy=1e-10),
    "levels_without_elimination": Crossing(AS_SPARSE, storage.with_factor(range(12), "firm")),
    "level_pairs_in_table": Crossing(AS_SPARSE | {"levels_without_elimination": 0}, storage.sparse),
    "levels_per_lasso_column": Crossing(
        AS_SPARSE | {"levels_without_elimination": 0}, storage.sparse
    ),
    "sweeps_for_active_set": Crossing(AS_SPARSE, storage.sparse),
    "dummies_to_centre": Crossing(AS_SPARSE, storage.with_factor(range(12), "firm")),
    "factor_in_double_double": Crossing(AS_SPARSE, storage.sparse),
    "ridge_cv_by_rows": Crossing(
        AS_SPARSE | {"sparse_cross_products": 0}, storage.sparse, function=ridge_cv, accuracy=1e-10
    ),
    "fill_per_entry": Crossing({"steps_before_eliminating": 0}),
    "passes_for_hessian": Crossing({"cycles_for_hessian": 0}),
    "cycles_for_hessian": Crossing({"passes_for_hessian": 0}),
    "sample_too_small": Crossing(shape={"rows": 3200}),
    "whole_block": Crossing(WITH_BLOCK | {"partial_block": 2}),
    "partial_block": Crossing(WITH_BLOCK | {"whole_block": 0}, lowest=2),
    "passes_for_block": Crossing(BY_L_BFGS),
    "gap_without_screen": Crossing(highest=100),  # only the screen finds that PLA has ended
}


@contextmanager
def limits(**given):
    before = {name: SWITCHES[name].limit for name in given}
    try:
        for name, limit in given.items():
            SWITCHES[name].limit = limit
        yield
    finally:
        for name, limit in before.items():
            SWITCHES[name].limit = limit


def across(name, model, rng):
    """What differs between the two sides of a switch, or None if the model does not cross it."""
    crossing, switch = CROSSINGS[name], SWITCHES[name]
    if crossing.function not in (None, model.function):
        return None
    data = model.draw(rng, **crossing.shape)
    with limits(**crossing.limits, **{name: crossing.highest}):
        expected = answer(model, data, crossing.held)
        if not switch.was_kept:
            return None
    with limits(**crossing.limits, **{name: crossing.lowest}):
        found = answer(model, data, crossing.held)
        if not switch.was_exceeded:
            return None
    return differences(found, expected, max(model.accuracy, crossing.accuracy))
