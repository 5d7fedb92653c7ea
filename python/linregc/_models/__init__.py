"""A fitting function and its result in each file, and what several of them share."""
