"""The lasso and ridge under the deviance of a family."""
