"""Imports of optional dependencies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(package: str, extra: str) -> Iterator[None]:
    """Around an import: if it fails, say what to install."""
    try:
        yield
    except ImportError as error:
        message = f"run `pip install {package}` to use this, or install linregc[{extra}]"
        raise ImportError(message) from error
