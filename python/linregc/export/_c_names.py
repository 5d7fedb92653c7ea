"""Users' text as identifiers, string literals and comments that C and C++ both accept."""

from __future__ import annotations

import re
from collections.abc import Sequence

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
"""
# Those that compilers and the usual standard headers define.
_MACROS = """
    BUFSIZ EOF INFINITY MAXFLOAT NAN NULL complex errno i386 linux math_errhandling stderr stdin
    stdout unix
"""
# Those of math.h, also with an f or an l after them, and some others that every program has.
_FUNCTIONS = re.compile(
    r"""(a?(sin|cos|tan)h?|atan2|sincos|exp(2|10|m1)?|log(2|10|1p|b)?|ilogb|frexp|ldexp|modf|pow
    |sqrt|cbrt|hypot|erfc?|[lt]?gamma|ceil|floor|trunc|l{0,2}(rint|round)|nearbyint|[jy][01n]|nan
    |f(abs|mod|dim|max|min|ma)|remainder|remquo|drem|copysign|next(after|toward)|scalb(l?n)?
    |significand|finite|signbit|is(nan|inf|finite|normal|unordered))[fl]?
    |str(n?(cmp|cpy|cat)|len|r?chr|str|tok|dup)|mem(cmp|cpy|set|move|chr)|r?index|main|abs""",
    re.VERBOSE,
)
_RESERVED = frozenset((_KEYWORDS + _MACROS).split())
_MACRO_FAMILIES = re.compile(r"(M|FP|HUGE|MATH)_[A-Z0-9_]+")
# Not among them: the quote, the backslash, a trigraph's ? and a comment's *.
_PLAIN_BYTES = frozenset(range(ord(" "), ord("~") + 1)) - frozenset(b'"\\?*')


def is_identifier(name: str) -> bool:
    is_reserved = name in _RESERVED or _MACRO_FAMILIES.fullmatch(name)
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and not is_reserved


def is_standard_function(name: str) -> bool:
    return bool(_FUNCTIONS.fullmatch(name))


def fields(columns: Sequence[str]) -> dict[str, str]:
    """A different identifier for each column: its own name, if that is one."""
    found = {name: name for name in columns if is_identifier(name)}
    taken = set(found)
    for name in columns:
        if name in found:
            continue
        field = stem = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        if not is_identifier(stem):
            field = stem = f"column_{stem}".rstrip("_")
        count = 1
        while field in taken:
            count += 1
            field = f"{stem}_{count}"
        found[name] = field
        taken.add(field)
    return found


def literal(text: str) -> str:
    """A string literal in UTF-8, which is also safe within a comment."""
    parts = (chr(byte) if byte in _PLAIN_BYTES else f"\\{byte:03o}" for byte in text.encode())
    return '"' + "".join(parts) + '"'
