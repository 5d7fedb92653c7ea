"""The warnings that a fit can give."""


class RankWarning(UserWarning):
    """Columns of X depend on each other, so the solution of least norm was chosen."""


class ConvergenceWarning(UserWarning):
    """An iterative algorithm reached its limit before it converged."""
