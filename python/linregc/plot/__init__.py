"""Pictures of fits, on matplotlib. Each function draws on `ax`, or on a new figure.

X, y and `missing` are as for a fit's ``error``. `label` and `color` tell apart fits on one axis; by
default they are the algorithm's name and the axis's next colour.

Examples
--------
>>> import linregc, linregc.plot
>>> x, y = [1, 2, 3, 4, 5], [1.2, 1.9, 3.2, 3.8, 5.1]
>>> linregc.plot.regression(linregc.least_squares(x, y), x, y).get_xlabel()
'x'
"""

from .._extras import needs

with needs("matplotlib", "plot"):
    from ._coefficients import coefficients
    from ._effect import effect
    from ._fits import boundary, regression
    from ._learning import animate, history, loss_surface
    from ._path import path
    from ._residuals import residuals

__all__ = [
    "animate",
    "boundary",
    "coefficients",
    "effect",
    "history",
    "loss_surface",
    "path",
    "regression",
    "residuals",
]
