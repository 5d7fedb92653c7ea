"""Calls the shared library that comes with the package. Its structs are read from the headers."""

import ctypes
import re
from functools import cache
from pathlib import Path

import numpy as np
from linregc import _linregc

HEADERS = Path(__file__).parents[2] / "src" / "cpp" / "include" / "linregc" / "c"
SOURCE = "".join(path.read_text(encoding="utf-8") for path in sorted(HEADERS.glob("*.h")))
SOURCE = re.sub(r"/\*.*?\*/|\\\n", " ", SOURCE, flags=re.S)
COMMON_OPTIONS = re.search(r"#define LINREGC_COMMON_OPTIONS(.*)", SOURCE)[1]
STRUCTS = {
    name: body for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", SOURCE, re.S)
}
CONSTANTS = {
    name: number
    for body in re.findall(r"enum \{(.*?)\}", SOURCE, re.S)
    for number, name in enumerate(re.findall(r"LINREGC_(\w+)", body))
}
PLAIN_TYPES = {
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "linregc_progress": ctypes.c_void_p,
}


@cache
def library():
    package = Path(_linregc.__file__).parent
    paths = [path for end in ("so", "dylib", "dll") for path in package.glob(f"*/*linregc.{end}")]
    assert paths, f"the C library is not installed in {package / 'lib'}"
    return ctypes.CDLL(str(paths[0]))


@cache
def c_type(name):
    if name in PLAIN_TYPES:
        return PLAIN_TYPES[name]
    body = STRUCTS[name].replace("LINREGC_COMMON_OPTIONS", COMMON_OPTIONS)
    fields = []
    for declaration in re.sub(r"\bconst\b", "", body).split(";")[:-1]:
        base, declarators = re.match(r"\s*(\w+)(.*)", declaration, re.S).groups()
        for stars, field, size in re.findall(r"([*\s]*)(\w+)(?:\[(\d+)\])?", declarators):
            kind = ctypes.c_void_p if "*" in stars else c_type(base)
            fields.append((field, kind * int(size) if size else kind))
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def initialised(struct, by):
    value = c_type(struct)()
    getattr(library(), by)(ctypes.byref(value), ctypes.c_size_t(ctypes.sizeof(value)))
    return value


def call(name, *arguments):
    message = c_type("linregc_message")()
    status = getattr(library(), name)(*arguments, ctypes.byref(message))
    assert status == CONSTANTS["OK"], message.text


def read(numbers):
    return np.array((ctypes.c_double * numbers.count).from_address(numbers.data or 0))


class Call:
    """The arguments of one fit, whose arrays it keeps alive."""

    def __init__(self, function, given):
        self.name = f"linregc_{function}"
        struct = re.search(rf"{self.name}\([^)]*?(\w+_options)\*", SOURCE)[1]
        own_init = f"{self.name}_init"
        self.options = initialised(
            struct, own_init if own_init in SOURCE else struct.replace("_options", "_init")
        )
        self.arrays = []
        for name, value in given.items():
            self.set(name, value)

    def address(self, values, dtype=float):
        self.arrays.append(np.ascontiguousarray(values, dtype))
        return self.arrays[-1].ctypes.data

    def matrix(self, values):
        rows, cols = len(values), values.size // len(values)
        return c_type("linregc_matrix")(self.address(values), 0, rows, cols, cols, 1)

    def keys(self, values):
        return ctypes.c_void_p(None if values is None else self.address(values, np.int64))

    def set(self, name, value):
        """Most options have the same name and value as in Python."""
        options = self.options
        if name == "alphas":
            options.n_alphas = value if np.ndim(value) == 0 else len(value)
            options.alphas = None if np.ndim(value) == 0 else self.address(value)
        elif name == "weight_kind":
            options.weight_kind = CONSTANTS[f"{value.upper()}_WEIGHTS"]
        elif name == "link":
            options.link = CONSTANTS[f"{(value or 'default').upper()}_LINK"]
        elif name == "folds":
            options.folds.labels = self.keys(value)
        elif name == "class_weight" and isinstance(value, str):
            options.balanced = value == "balanced"
        elif name in ("class_weight", "penalty_factor"):
            setattr(options, name, c_type("linregc_numbers")(self.address(value), len(value)))
        elif name == "init" and isinstance(value, str):
            options.start = CONSTANTS[f"FROM_{value.upper()}"]
        elif name == "init":
            options.init_coef, options.init_intercept = map(self.address, value)
        else:
            setattr(options, name, self.as_field(dict(options._fields_)[name], value))

    def as_field(self, kind, value):
        if kind is c_type("linregc_matrix"):
            return self.matrix(value)
        if kind is c_type("linregc_keys"):
            columns = [self.keys(each).value for each in value.reshape(len(value), -1).T]
            return kind(self.address(columns, np.uintp), len(columns))
        if kind is ctypes.c_void_p:
            return self.keys(value)
        return CONSTANTS[value.upper()] if isinstance(value, str) else value

    def run(self, name, data, *between, result):
        X, y, options = self.matrix(data.X), self.matrix(data.y), ctypes.byref(self.options)
        call(name, X, y, *between, options, ctypes.byref(result))


def outputs(result, expected, sizes):
    """Point the result at an array for each field that Python reports. Returns them by name."""
    arrays = {}
    for name in sizes.keys() & expected.keys():
        arrays[name] = np.full(sizes[name], -1, expected[name].dtype)
        setattr(result, "coef_stderr" if name == "stderr" else name, arrays[name].ctypes.data)
    return arrays


def many_fits(function, given, data, expected):
    groups, time, window = (given.pop(name, None) for name in ("groups", "time", "window"))
    if isinstance(given.get("halflife"), str):
        given["time_halflife"] = int(given.pop("halflife").removesuffix("d")) * 24 * 60 * 60
    arguments = Call(function, given)
    fits = initialised("linregc_fits", "linregc_fits_init")
    names = ["coef", "stderr", "intercept", "intercept_stderr", "sigma", "n_samples", "rank"]
    found = outputs(fits, expected, {name: expected[name].shape for name in names})
    if function == "grouped_least_squares":
        arguments.run(arguments.name, data, arguments.keys(groups), result=fits)
        return found
    windows = c_type("linregc_windows")(arguments.keys(groups), arguments.keys(time))
    if isinstance(window, str):
        windows.duration = int(window.removesuffix("d")) * 24 * 60 * 60
    else:
        windows.length = window or 0
    arguments.run("linregc_windowed_least_squares", data, windows, result=fits)
    return found


def of_instruments(found, details):
    """The one endogenous feature is reported apart from the others."""
    ends, count = np.zeros((3, 2)), ctypes.c_int64()
    out, room = ctypes.c_void_p(ends.ctypes.data), ctypes.c_int64(len(ends))
    call("linregc_anderson_rubin", details, ctypes.c_double(0.95), out, room, ctypes.byref(count))
    return {
        "coef": found["coef"][:-1],
        "stderr": found["stderr"][:-1],
        "endogenous_coef": found["coef"][-1],
        "endogenous_stderr": found["stderr"][-1],
        "first_stage_f": read(details.contents.first_stage_f),
        "anderson_rubin": ends[: count.value] if count.value else np.empty(0),
    }


def one_fit(function, given, data, expected):
    more = [given.pop(name) for name in ("endogenous", "instruments") if name in given]
    arguments = Call(function, given)
    fit = initialised("linregc_fit", "linregc_fit_init")
    details = ctypes.POINTER(c_type("linregc_details"))()
    fit.details = ctypes.addressof(details)
    shape = expected.get("coef_path", expected["coef"]).shape
    if more:
        shape = (shape[0] + 1,)
    sizes = {
        "coef": shape,
        "stderr": shape,
        "intercept": shape[:-1],
        "intercept_stderr": shape[:-1],
    }
    found = outputs(fit, expected, sizes)
    if "coef_path" in expected:
        arguments.set("max_alphas", len(expected["coef_path"]))
    arguments.run(arguments.name, data, *map(arguments.matrix, more), result=fit)
    if more:
        found |= of_instruments(found, details)
    if "coef_path" in expected:
        best = details.contents.best
        found |= {name: found[name][best] for name in ("coef", "intercept")}
    scalars = {"n_samples": fit.n_samples, "rank": fit.rank, "n_updates": fit.n_steps}
    found |= {name: np.array(value) for name, value in scalars.items() if name in expected}
    for name in ("log_likelihood", "aic", "bic", "sigma", "vif", "alphas", "cv_error", "cv_stderr"):
        if name in expected:
            values = read(getattr(details.contents, name))
            found[name] = values[: len(values) - bool(more and name == "vif")].reshape(
                expected[name].shape
            )
    for name in expected.keys() & {"scale", "bandwidth"}:
        found[name] = np.array(getattr(details.contents, name))
    for name in ("deviance", "null_deviance", "dispersion", "theta"):
        if name in expected and function == "glm":
            found[name] = np.array(getattr(details.contents, name))
    library().linregc_details_free(details)
    return found


def answer_in_c(model, data, expected):
    """Python's answer says only which fields to ask for, and how large they are."""
    given = model.options_for(data)
    if isinstance(given.get("folds"), str):  # leave one out
        given["folds"] = np.arange(len(data.y))
    if isinstance(given.get("class_weight"), dict):
        given["class_weight"] = [given["class_weight"].get(label, 1) for label in data.labels]
    fit = many_fits if np.ndim(expected["n_samples"]) else one_fit
    return fit(model.function.__name__, given, data, expected)
