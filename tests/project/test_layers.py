"""Python's imports and C++'s includes point one way."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / "python"
CPP = ROOT / "src" / "cpp"
# A folder may include itself, and those of a lower level.
LEVELS = {
    "include": 0,
    "options": 1,
    "tolerances.hpp": 1,
    "runtime": 2,
    "kernels": 3,
    "linalg": 4,
    "data": 5,
    "moments": 6,
    "equations": 7,
    "effects": 8,
    "likelihood": 8,
    "inference": 9,
    "penalty": 9,
    "models": 10,
    "bindings": 11,
    "c_api": 11,
}


def imports():
    """Each module, and those that it imports anywhere: in functions and for type checking too."""
    paths = {
        ".".join(path.relative_to(PYTHON).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PYTHON.rglob("*")
        if path.suffix in (".py", ".pyi")
    }
    graph = {}
    for module, path in paths.items():
        package = ".".join(path.parent.relative_to(PYTHON).parts)
        found = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                names = (f"{source}.{alias.name}" for alias in node.names)
                found |= {name if name in paths else source for name in names}
        graph[module] = found & paths.keys()
    return graph


def includes():
    """Each C++ file and a header that it includes, as paths within src/cpp."""
    for path in CPP.rglob("*"):
        if path.suffix in (".cpp", ".hpp", ".h"):
            for name in re.findall(r'^#\s*include "(.+)"', path.read_text(encoding="utf-8"), re.M):
                places = (folder / name for folder in (path.parent, CPP, CPP / "include"))
                header = next(place for place in places if place.exists())
                yield path.relative_to(CPP), header.resolve().relative_to(CPP.resolve())


def test_python_imports_have_no_cycle():
    graph = imports()
    assert "linregc._storage.document" in graph["linregc._storage.saved"]  # a lazy import
    TopologicalSorter(graph).prepare()


def test_input_and_storage_know_no_model():
    for module, imported in imports().items():
        if module.startswith(("linregc._input", "linregc._storage")):
            assert not any(name.startswith("linregc._models") for name in imported), module


def test_cpp_includes_point_down():
    pairs = [(file, header, file.parts[0], header.parts[0]) for file, header in includes()]
    assert {folder for pair in pairs for folder in pair[2:]} <= LEVELS.keys()
    upward = [
        f"{file} includes {header}"
        for file, header, own, other in pairs
        if own != other and LEVELS[other] >= LEVELS[own]
    ]
    assert upward == []


def test_the_families_of_models_have_no_cycle():
    graph = TopologicalSorter()
    for file, header in includes():
        if file.parts[0] == header.parts[0] == "models" and file.parent != header.parent:
            graph.add(file.parent, header.parent)
    graph.prepare()
