"""Reads what callers hold, in the forms that the core takes. It knows no model."""

from .tables import (
    array,
    fitted_columns,
    fitted_targets,
    positions,
    require_aligned,
    table,
    target_positions,
    training_data,
)

__all__ = [
    "array",
    "fitted_columns",
    "fitted_targets",
    "positions",
    "require_aligned",
    "table",
    "target_positions",
    "training_data",
]
