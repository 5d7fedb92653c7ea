"""Reads what callers hold, in the forms that the core takes. It knows no model."""

from .containers.tables import array, dense, positions, require_aligned, table, target_positions
from .fitted import Inputs
from .training import REQUIRED, TrainingData, require_given, second_argument, training_data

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
]
