"""What the core runs on."""

from __future__ import annotations

from typing import Any

from . import _linregc


def runtime_info() -> dict[str, Any]:
    """Return the instruction set in use, ``isa``, and the default thread count, ``threads``.

    Examples
    --------
    >>> import linregc
    >>> linregc.runtime_info()["isa"] in ("baseline", "avx2", "avx512")
    True
    """
    return {"isa": _linregc.instruction_set(), "threads": _linregc.default_threads()}
