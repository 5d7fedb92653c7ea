"""New interpreters, for what is fixed when the package loads."""

import os
import subprocess
import sys

ISAS = ("baseline", "avx2", "avx512")


def python(*arguments, **environment):
    """Run a new interpreter, with more environment variables, and capture what it prints."""
    return subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )


def available_isas():
    best = python("-c", "import linregc; print(linregc.runtime_info()['isa'])", LINREGC_ISA="")
    return ISAS[: ISAS.index(best.stdout.strip()) + 1]
