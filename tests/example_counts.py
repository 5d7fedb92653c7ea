"""How many examples a property-based test tries."""

import os

from hypothesis import settings

USUAL = 60
WANTED = int(os.environ.get("LINREGC_EXAMPLES", USUAL))


def examples(count):
    """Settings for `count` examples, or proportionally more or fewer with LINREGC_EXAMPLES."""
    return settings(max_examples=max(1, count * WANTED // USUAL))
