"""A formula's trees in a pickle, where any constant and the caller's own code may stand."""

from __future__ import annotations

from typing import Any

from .._input.formulas.foreign import Module
from .._input.formulas.tree import Call, Column, Constant, Foreign, Node


def write(node: Node) -> Any:
    if isinstance(node, Column):
        return {"column": node.name}
    if isinstance(node, Constant):
        return {"constant": node.value, "zone": node.zone}
    arguments = list(map(write, node.arguments))
    if isinstance(node, Call):
        return [node.function, *arguments]
    modules = {name: each.name for name, each in node.objects.items() if isinstance(each, Module)}
    return {
        "code": node.code,
        "arguments": arguments,
        "modules": modules,
        "objects": {name: each for name, each in node.objects.items() if name not in modules},
        "handles_nulls": node.handles_nulls,
        "fields": node.fields,
        "types": node.types,
    }


def read(value: Any) -> Node:
    if isinstance(value, list):
        return Call(value[0], tuple(map(read, value[1:])))
    if "column" in value:
        return Column(value["column"])
    if "constant" in value:
        return Constant(value["constant"], value["zone"])
    modules = {name: Module(module) for name, module in value["modules"].items()}
    return Foreign(
        value["code"],
        tuple(map(read, value["arguments"])),
        value["objects"] | modules,
        value["handles_nulls"],
        value["fields"],
        value["types"],
    )
