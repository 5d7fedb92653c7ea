"""Columns that say which rows belong together: groups, classes, clusters, folds and times."""
