"""The private names that pickles of versions 1 and 2 hold, and what each stands for now.

pickle finds a name by importing its module, so each is entered among Python's modules.
"""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any

from . import _linregc
from ._input.features.schema import Categorical, Numeric, Schema
from ._input.formulas.foreign import Module
from ._input.formulas.formula import Formula
from ._models.base.summary import Summary
from ._models.iterative.gradient_descent import GradientDescentFit
from ._models.iterative.history import History
from ._models.iterative.perceptron import PerceptronFit
from ._models.iterative.pocket import PocketFit
from ._models.many.groups import GroupedFits
from ._models.many.windows import RollingFits
from ._models.squares.accumulator import Accumulator
from ._models.squares.least_squares_fit import LeastSquaresFit
from ._models.squares.moments import Moments
from ._models.squares.ridge_cv import RidgeCVFit
from ._storage.formula_text import from_text


class _OldMoments(tuple[Any, ...]):
    """What an accumulator held. Unpickling one gives today's `Moments`."""

    __slots__ = ()
    # Version 1 had the first three.
    FIELDS = ("state", "feature_names", "flat", "target_names", "n_dropped", "schema", "orders")

    def __new__(cls, *values: Any) -> Any:
        fields = dict(zip(cls.FIELDS, values, strict=False))
        fields["state"] = _linregc.merge_states(fields["state"], _linregc.empty_state())
        return Moments(**fields)


def _accumulator(moments: Moments | _OldMoments) -> Accumulator:
    """Protocols 0 and 1 make a tuple without calling its ``__new__``."""
    converted: Any = moments if isinstance(moments, Moments) else _OldMoments(*moments)
    return Accumulator._holding(converted)


def _set_contents(accumulator: Accumulator, moments: Moments) -> None:
    """cloudpickle stored the code of version 1's ``_of``, which sets ``_contents``."""
    accumulator._moments = moments


def _formula(text: str, dot: tuple[str, ...], state: Any, context: dict[str, Any]) -> Formula:
    objects = {
        name: importlib.import_module(each.name) if isinstance(each, Module) else each
        for name, each in context.items()
    }
    return from_text(text, dot, state, objects)


_OLD_MODULES: dict[str, dict[str, Any]] = {
    # Version 1
    "_accumulator": {"Accumulator": Accumulator, "Contents": _OldMoments},
    "_classifiers": {"PerceptronFit": PerceptronFit, "PocketFit": PocketFit},
    "_gradient_descent": {"GradientDescentFit": GradientDescentFit},
    "_history": {"History": History},
    "_least_squares": {"LeastSquaresFit": LeastSquaresFit},
    "_many_fits": {"GroupedFits": GroupedFits, "RollingFits": RollingFits},
    "_ridge_cv": {"RidgeCVFit": RidgeCVFit},
    "_summary": {"Summary": Summary},
    # Version 2
    "_input.formula": {"Formula": _formula, "_Module": Module},
    "_input.schema": {"Schema": Schema, "Numeric": Numeric, "Categorical": Categorical},
    "_models.moments": {"Moments": _OldMoments},
    "_models.summary": {"Summary": Summary},
}


def register() -> None:
    for name, contents in _OLD_MODULES.items():
        module = ModuleType(f"linregc.{name}")
        vars(module).update(contents)
        sys.modules[module.__name__] = module
    Accumulator._of = staticmethod(_accumulator)  # type: ignore[attr-defined]
    Accumulator._contents = property(fset=_set_contents)  # type: ignore[attr-defined]
