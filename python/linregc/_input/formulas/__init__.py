"""A formula is data: terms, whose variables are trees of named functions.

The text is read once, by `terms` and `expressions`. `learning` replaces whatever depends on the
training rows by constants. From then on `evaluation` walks the trees, and no text is run.
"""
