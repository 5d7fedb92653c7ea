"""The classes that can be saved, each under the name of its kind."""

from __future__ import annotations

import os
from typing import Any, ClassVar

from .fields import Damaged

_classes: dict[str, type[Saved]] = {}


class Saved:
    """``class C(Saved, kind="c")`` writes files of that kind, and `load` gives them to C."""

    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        if kind is not None:
            cls._kind = kind
            _classes[kind] = cls

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, for `linregc.load`. If that fails, an old file is left whole."""
        from . import document

        document.write(path, self._kind, self._to_document())

    def _to_document(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Saved:
        """Raise Damaged if the document does not describe one of this class."""
        raise NotImplementedError


def load(path: str | os.PathLike[str]) -> Any:
    """Read a fit or an accumulator that its ``save`` method wrote. It runs no foreign code.

    Raises
    ------
    ValueError
        If the file is damaged, or comes from a newer linregc.

    Examples
    --------
    >>> import linregc
    >>> linregc.least_squares([0, 10, 100], [32, 50, 212]).save("fit.json")
    >>> linregc.load("fit.json").intercept
    32.0
    """
    from . import document

    try:
        contents = document.read(path)
        kind = contents.get("kind")
        if not isinstance(kind, str) or kind not in _classes:
            raise Damaged(f"its kind is {kind!r}")
        return _classes[kind]._from_document(contents)
    except Damaged as error:
        raise ValueError(f"{os.fspath(path)} is damaged: {error}") from None
