"""The algorithms as the textbooks give them, and exact solvers. None of it uses linregc."""
