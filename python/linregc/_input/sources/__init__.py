"""Reads rows that lie elsewhere, in batches: lazy frames, DuckDB relations and Arrow datasets."""
