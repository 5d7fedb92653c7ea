"""Many small least-squares fits in one call."""
