"""The most that a formula may ask for. docs/formulas.md states the same figures."""

LENGTH = 100_000  # characters
MENTIONS = 10_000  # names and calls written out on one side
BRACKETS = 50  # within each other
NESTING = 200  # operations within each other, as in a long sum; Python allows 1,000 frames
TERMS = 200_000  # products tried while the terms are expanded
FACTORS_IN_A_TERM = 10  # k factors make 2**k pieces for the rule of full rank
BASIS_COLUMNS = 1_000  # of one polynomial or spline
SPLINE_DEGREE = 100
COMPUTED_COLUMNS = 100_000  # each takes memory for every row
FEATURES = 10_000_000
# An interaction of factors with more cells than this, and than rows, keeps only the occupied ones.
ALL_CELLS = 100_000
