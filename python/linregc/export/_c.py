"""Prints steps as a header of C99."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from . import _c_names
from ._c_helpers import HELPERS
from ._steps import ARITHMETIC, COMPARISONS, NULL, Kind, Step, apply, branches_of, refusal
from ._text import require_no_nul

# {0} and {1} stand for the operands, and $name for the name of the header's function.
# A condition is 1, 0 or NaN.
_TEMPLATES = {
    **{name: f"({{0}} {name} {{1}})" for name in (*ARITHMETIC, "/")},
    "divide": "({0} / {1})",
    **{
        name: f"(isunordered({{0}}, {{1}}) ? NAN : 1.0f * ({{0}} {name} {{1}}))"
        for name in COMPARISONS
    },
    **{
        name: f"{name}({{0}})"
        for name in (
            *("log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "floor", "rint"),
            *("sin", "cos", "tan", "sinh", "cosh", "tanh", "erfc"),
        )
    },
    **{f"arc{name}": f"a{name}({{0}})" for name in ("sin", "cos", "tan", "sinh")},
    "abs": "fabs({0})",
    "sign": "({0} > 0 ? 1.0 : {0} < 0 ? -1.0 : {0})",
    "power": "(isunordered({0}, {1}) ? NAN : pow({0}, {1}))",
    "known": "{0}",
    "indicator": "{0}",
    "not": "(1.0 - {0})",
    "is_null": "(isnan({0}) ? 1.0 : 0.0)",
    "fill": "(isnan({0}) ? {1} : {0})",
    "finite": "(isinf({0}) ? NAN : {0})",
}
_TEXT_TEMPLATES = {
    "==": "(!{0} || !{1} ? NAN : 1.0f * (strcmp({0}, {1}) == 0))",
    "!=": "(!{0} || !{1} ? NAN : 1.0f * (strcmp({0}, {1}) != 0))",
    "is_null": "({0} ? 0.0 : 1.0)",
    "fill": "({0} ? {0} : {1})",
    "len": "$name_length({0})",
    "startswith": "(!{0} ? NAN : 1.0f * (strncmp({0}, {1}, strlen({1})) == 0))",
    "endswith": "$name_ends_with({0}, {1})",
}
_TIME_PARTS = {
    "year": "$name_date({0}, 0)",
    "quarter": "ceil($name_date({0}, 1) / 3)",
    "month": "$name_date({0}, 1)",
    "day": "$name_date({0}, 2)",
    "dayofyear": "$name_date({0}, 3)",
    "dayofweek": "$name_cycle({0} + 3 * 86400, 86400, 7)",  # 1970 began on a Thursday
    "hour": "$name_cycle({0}, 3600, 24)",
    "minute": "$name_cycle({0}, 60, 60)",
    "second": "$name_cycle({0}, 1, 60)",
}
_UNITS = {"time": "seconds since 1970 began", "duration": "seconds"}
_PER_LINE = 4  # items of a table


def header(outputs: Step | dict[str, Step], columns: Sequence[str], name: str) -> str:
    if not _c_names.is_identifier(name) or _c_names.is_standard_function(name):
        raise ValueError(f"name must be an identifier that C does not use itself, not {name!r}")
    steps = list(outputs.values()) if isinstance(outputs, dict) else [outputs]
    printer = _Printer(name, columns, steps)
    values = list(map(printer.code, steps))
    if isinstance(outputs, dict):
        labels = (f"/* out[{j}]: {_c_names.literal(label)} */\n" for j, label in enumerate(outputs))
        signature = (
            f"enum {{ {name}_outputs = {len(outputs)} }};\n{''.join(labels)}"
            f"static inline void {name}(const {name}_row* row, double* out)"
        )
        endings = [f"out[{j}] = {value};" for j, value in enumerate(values)]
    else:
        signature = f"static inline double {name}(const {name}_row* row)"
        endings = [f"return {values[0]};"]
    unused = [] if columns else ["(void)row;"]
    body = "".join(f"  {line}\n" for line in (*unused, *printer.statements, *endings))
    helpers = "".join(HELPERS[each].replace("$name", name) for each in printer.helpers)
    return (
        "/* Written by linregc.export.c. A missing value is NAN or NULL, and text is UTF-8.\n"
        " * The result is NAN for a row with a missing value or an unseen level.\n"
        " * Link with the math library, and do not compile with -ffast-math. */\n"
        f"#ifndef LINREGC_EXPORT_{name}\n#define LINREGC_EXPORT_{name}\n\n"
        "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n\n"
        f"{printer.struct()}{helpers}\n{signature} {{\n{body}}}\n\n#endif\n"
    )


class _Printer:
    """Gives an expression for each step, and a variable to each value that is needed twice."""

    def __init__(self, name: str, columns: Sequence[str], outputs: list[Step]) -> None:
        self._name, self._columns = name, columns
        self._fields = _c_names.fields(columns)
        self._kinds: dict[str, Kind] = {}
        self._uses: Counter[Step] = Counter()
        self._known: dict[Step, str] = {}
        self._places: dict[tuple[str, tuple[Any, ...]], str] = {}  # of keys among their levels
        self._variable = ""  # of the `let` that is being printed
        self._count = 0  # of the names that are given out
        self.statements: list[str] = []
        self.helpers: dict[str, None] = {}
        self._survey(outputs)

    def _survey(self, outputs: list[Step]) -> None:
        waiting = list(outputs)
        while waiting:
            step = waiting.pop()
            self._uses[step] += 1
            if self._uses[step] == 1:
                waiting += step.operands
            if step.operation in ("column", "zoned_column"):
                kind = self._kinds.setdefault(step.option, step.kind)
                if kind != step.kind:
                    what = f'the column "{step.option}" both as {kind} and as {step.kind}'
                    raise refusal(what, "C", "copy it under another name, and fit again")

    def struct(self) -> str:
        lines = []
        for column in self._columns:
            kind, field = self._kinds.get(column, "number"), self._fields[column]
            notes = [] if field == column else [_c_names.literal(column)]
            notes += [_UNITS[kind]] if kind in _UNITS else []
            comment = f" /* {', '.join(notes)} */" if notes else ""
            lines.append(f"  {_type(kind)} {field};{comment}\n")
        members = "".join(lines) or "  double unused; /* C has no empty struct */\n"
        return f"typedef struct {self._name}_row {{\n{members}}} {self._name}_row;\n"

    def code(self, step: Step) -> str:
        if step in self._known:
            return self._known[step]
        code = self._compute(step)
        if self._uses[step] > 1 and step.operands:
            code = self._known[step] = self._named(code, step.kind)
        return code

    def _named(self, code: str, kind: Kind) -> str:
        if re.fullmatch(r"(row->)?\w+|[\d.e+-]+", code):
            return code
        name = self._new_name("value")
        self.statements.append(f"{_type(kind)} const {name} = {code};")
        return name

    def _new_name(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def _compute(self, step: Step) -> str:
        name, operands, option = step.operation, step.operands, step.option
        match name:
            case "constant":
                return _literal(option)
            case "null":
                return "NAN"
            case "variable":
                return self._variable
            case "column" | "zoned_column":
                field = f"row->{self._fields[option]}"
                return f"rint({field} * 1e6)" if step.kind in _UNITS else field
            case "is_missing":
                return self._compute(apply("is_null", self._column(option)))
            case "same_columns":
                if not self._kinds.keys() & option:
                    what = f'"{option[0]}" == "{option[1]}", which may compare numbers or text,'
                    raise refusal(what, "C")
                kind = self._kinds.get(option[0]) or self._kinds[option[1]]
                return self._compute(apply("==", *(self._column(each, kind) for each in option)))
            case "lost_digits":
                return "0.0"  # the caller's double has none to lose
            case "let":
                self._variable = self._named(self.code(operands[0]), "number")
                return self.code(operands[1])
            case "cases":
                codes = [self._operand(each, step.kind) for each in operands]
                chain = "".join(f"{when} == 1 ? {then} : " for when, then in branches_of(codes))
                return f"({chain}{codes[-1]})"
            case "lookup":
                return self._lookup(operands[0], *option)
            case "time_part":
                if option[1] is not None:
                    raise refusal(f"the {option[0]} in the time zone {option[1]}", "C")
                return self._filled(_TIME_PARTS[option[0]], operands)
        templates = _TEXT_TEMPLATES if operands[0].kind == "text" else _TEMPLATES
        if name not in templates:
            what = "a + of text" if name == "join" else f".str.{name}()"
            raise refusal(f"{what}, which would need memory of its own,", "C")
        return self._filled(templates[name], operands)

    def _column(self, name: str, kind: Kind = "number") -> Step:
        return Step("column", option=name, kind=self._kinds.setdefault(name, kind))

    def _operand(self, step: Step, kind: Kind) -> str:
        return "NULL" if step is NULL and kind == "text" else self.code(step)

    def _filled(self, template: str, operands: Sequence[Step]) -> str:
        codes = [self._operand(each, operands[0].kind) for each in operands]
        for j, operand in enumerate(operands):
            if template.count(f"{{{j}}}") > 1:
                codes[j] = self._named(codes[j], operand.kind)
        self.helpers.update(dict.fromkeys(re.findall(r"\$name_(\w+)", template)))
        return template.replace("$name", self._name).format(*codes)

    def _lookup(self, key: Step, keys: tuple[Any, ...], values: list[float]) -> str:
        """Several terms of one factor share the search. Python orders text as strcmp does UTF-8."""
        kind: Kind = "text" if key.kind == "text" else "number"
        order = sorted(range(len(keys)), key=keys.__getitem__)
        code = self.code(key)
        if (code, keys) not in self._places:
            levels = self._table("levels", kind, [keys[j] for j in order])
            place = self._places[code, keys] = self._new_name("place")
            self.helpers[f"find_{kind}"] = None
            search = f"{self._name}_find_{kind}({code}, {levels}, {len(keys)})"
            self.statements.append(f"const size_t {place} = {search};")
        table = self._table("effects", "number", [*(values[j] for j in order), math.nan])
        return f"{table}[{self._places[code, keys]}]"

    def _table(self, stem: str, kind: Kind, items: list[Any]) -> str:
        name, literals = self._new_name(stem), list(map(_literal, items))
        self.statements.append(f"static {_type(kind)} const {name}[] = {{")
        for start in range(0, len(literals), _PER_LINE):
            self.statements.append(f"    {', '.join(literals[start : start + _PER_LINE])},")
        self.statements.append("};")
        return name


def _type(kind: Kind) -> str:
    return "const char*" if kind == "text" else "double"


def _literal(value: str | float) -> str:
    if isinstance(value, str):
        require_no_nul(value, "C")
        return _c_names.literal(value)
    return repr(value).replace("inf", "HUGE_VAL").replace("nan", "NAN")
