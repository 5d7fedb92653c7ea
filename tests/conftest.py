import os

from example_counts import WANTED
from hypothesis import HealthCheck, settings

# Seeded and quick by default; LINREGC_EXAMPLES=2000 searches further, from a fresh seed.
settings.register_profile(
    "linregc",
    max_examples=WANTED,
    derandomize="LINREGC_EXAMPLES" not in os.environ,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("linregc")
