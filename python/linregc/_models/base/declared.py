"""A record's saved fields, each declared on its own annotation."""

from __future__ import annotations

from typing import Any, ClassVar

from ..._storage.fields import Field, Fields


def saved(field: Field) -> Any:
    """``r2: float = saved(Numbers())`` declares an attribute, and how a file holds it.

    It returns Any, so that the declaration passes for a value of any type.
    """
    return field


class DeclaresFields:
    """Collects a class's `saved` attributes in `_fields`, after those of its bases.

    A file is read in that order, and the first field along an axis fixes that axis's length.
    """

    _own_fields: ClassVar[Fields]
    _fields: ClassVar[Fields]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._own_fields = {name: it for name, it in vars(cls).items() if isinstance(it, Field)}
        for name in cls._own_fields:
            delattr(cls, name)  # a declaration is not a default value
        cls._fields = {}
        for base in reversed(cls.__mro__):
            cls._fields |= vars(base).get("_own_fields", {})
