"""What the core runs on."""

from __future__ import annotations

import functools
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


@functools.cache
def register_with_threadpoolctl() -> None:
    """Let threadpoolctl see and limit our threads. Importing it changes the environment."""
    import threadpoolctl

    if not hasattr(threadpoolctl, "register"):  # before 3.2 it knows only its own list of libraries
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "linregc"
        filename_prefixes = ("_linregc",)

        def get_num_threads(self) -> int:
            return _linregc.default_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _linregc.set_thread_limit(num_threads)

        def get_version(self) -> str:
            return _linregc.__version__

    threadpoolctl.register(Controller)
