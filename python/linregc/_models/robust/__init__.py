"""Regressions that outliers do not spoil."""
