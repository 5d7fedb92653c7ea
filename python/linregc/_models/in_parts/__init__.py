"""Fits of rows that lie in parts, of which only sums come together."""

from .likelihood import glm, logistic
from .parts import Arguments, Parts, naming
from .squares import accumulate, lasso, least_squares

__all__ = [
    "Arguments",
    "Parts",
    "accumulate",
    "glm",
    "lasso",
    "least_squares",
    "logistic",
    "naming",
]
