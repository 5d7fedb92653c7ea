"""Models of a squared loss: least squares, ridge and the lasso, at once or in chunks."""
