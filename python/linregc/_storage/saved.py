"""The classes that can be saved, each under the name of its kind."""

from __future__ import annotations

import os
from typing import Any, ClassVar, TypeVar, overload

from .fields import Damaged

_Kind = TypeVar("_Kind", bound="Saved")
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

    @classmethod
    def load(cls: type[_Kind], path: str | os.PathLike[str]) -> _Kind:
        """As `linregc.load`, but the file must hold one of this class."""
        return load(path, cls)

    def _to_document(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Saved:
        """Raise Damaged if the document does not describe one of this class."""
        raise NotImplementedError


@overload
def load(path: str | os.PathLike[str]) -> Any: ...
@overload
def load(path: str | os.PathLike[str], kind: type[_Kind]) -> _Kind: ...
def load(path: str | os.PathLike[str], kind: type[Saved] = Saved) -> Any:
    """Read a fit or an accumulator that its ``save`` method wrote. It runs no foreign code.

    Parameters
    ----------
    kind : class, optional
        What the file must hold, such as `LeastSquaresFit`. Type checkers then know the result.

    Raises
    ------
    ValueError
        If the file is damaged, holds another kind, or comes from a newer linregc.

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
        name = contents.get("kind")
        if not isinstance(name, str) or name not in _classes:
            raise Damaged(f"its kind is {name!r}")
        loaded = _classes[name]._from_document(contents)
    except Damaged as error:
        raise ValueError(f"{os.fspath(path)} is damaged: {error}") from None
    if not isinstance(loaded, kind):
        raise ValueError(
            f"{os.fspath(path)} holds the kind {type(loaded).__name__}, "
            f"not {getattr(kind, '__name__', kind)}; linregc.load(path) opens any kind"
        )
    return loaded
