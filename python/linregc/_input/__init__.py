"""Reads what callers hold, in the forms that the core takes. It knows no model."""

from .arguments import REQUIRED, require_given, second_argument
from .containers.tables import array, dense, positions, require_aligned, table, target_positions
from .fitted import Inputs, weights_in
from .training import TrainingData, training_data

__all__ = [
    "REQUIRED",
    "Inputs",
    "TrainingData",
    "array",
    "dense",
    "positions",
    "require_aligned",
    "require_given",
    "second_argument",
    "table",
    "target_positions",
    "training_data",
    "weights_in",
]
