"""Models that maximise a likelihood."""
