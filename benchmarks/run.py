"""Run the benchmarks and print their tables: ``python benchmarks/run.py [suite ...] [-k text]``.

A suite is a module ``bench_<suite>.py`` with a ``TITLE``, a function ``cases()`` that yields each
`harness.Case`, and perhaps a function ``footnote()``.
"""

from __future__ import annotations

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import accuracy
import harness
import linregc
from threadpoolctl import threadpool_info

SUITES = [
    "least_squares",
    "iterative",
    "large_data",
    "many_fits",
    "tables",
    "inference",
    "logistic",
    "lasso",
    "large_factors",
    "glm",
    "robust",
    "explaining",
    "export",
    "sources",
]
PEERS = ["numpy", "scikit-learn", "scikit-learn-intelex", "statsmodels", "mlpack"]
PEERS += ["dask", "dask-ml", "polars", "polars-ds", "polars-ols", "glum", "tabmat", "pyfixest"]
PEERS += ["adelie", "skglm", "linearmodels", "duckdb", "pyarrow"]
MAIN_ROWS = (
    "^(4,000,000 × 4|2,000,000 × 16|1,000,000 × 50|2,000 × 300|10,000 × 2,000), C|^P.*20,000 × 20,"
)
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARK = "<!-- benchmarks/run.py --save writes the rest of this page. -->\n"


def r_versions() -> str:
    script = 'for (p in c("fixest", "glmnet", "quantreg")) cat(p, format(packageVersion(p)), "\\n")'
    printed = subprocess.check_output(["Rscript", "-e", script], text=True)
    return "and in R, " + ", ".join(line.strip() for line in printed.splitlines())


def machine() -> str:
    cpu, cpuinfo = platform.processor(), Path("/proc/cpuinfo")
    if cpuinfo.exists():
        fields = dict(re.findall(r"^(model name|cpu family)\s*: (.*)", cpuinfo.read_text(), re.M))
        cpu = f"{fields.get('model name', cpu)} (family {fields.get('cpu family', 'unknown')})"
    installed = {d.name.lower().replace("_", "-"): d.version for d in metadata.distributions()}
    peers = ", ".join(f"{name} {installed[name]}" for name in PEERS if name in installed)
    blas = next((pool for pool in threadpool_info() if pool["user_api"] == "blas"), {})
    runtime = linregc.runtime_info()
    return (
        f"{cpu}, {runtime['threads']} threads, {platform.system()}, "
        f"Python {platform.python_version()}. linregc {linregc.__version__} ran its "
        f"{runtime['isa']} kernels, and NumPy's BLAS its {blas.get('architecture')} ones.\n\n"
        f"Peers: {peers}; {r_versions()}."
    )


def tables(name: str, only: str) -> Iterator[str]:
    suite = importlib.import_module(f"bench_{name}")
    yield f"\n## {suite.TITLE}\n\n{harness.HEADER}"
    yield from (harness.markdown(run(case)) for case, run in suite.cases() if re.search(only, case))
    if hasattr(suite, "footnote") and not only:
        yield f"\n{suite.footnote()}"


def on_avx2() -> Iterator[str]:
    """The main rows again, in a process where linregc, NumPy and its BLAS all keep to AVX2."""
    limits = {"LINREGC_ISA": "avx2", "OPENBLAS_CORETYPE": "Haswell"}
    limits["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
    command = [sys.executable, __file__, "least_squares", "iterative", "-k", MAIN_ROWS]
    printed = subprocess.check_output(command, env=os.environ | limits, text=True)
    yield "\n## On AVX2\n\nlinregc, NumPy and OpenBLAS are held to AVX2 here, and oneDAL is not.\n"
    yield harness.HEADER
    for line in printed.splitlines():
        if line.startswith("| ") and line not in harness.HEADER:
            yield re.sub(r"\d+% of the limit[^;]*; ", "", line)  # which is that of AVX-512


def report(suites: list[str], only: str) -> Iterator[str]:
    yield f"\n## Machine\n\n{machine()}"
    for name in suites:
        if name == "avx2":
            yield from on_avx2() if linregc.runtime_info()["isa"] == "avx512" else ()
        elif name != "nist":
            yield from tables(name, only)
        elif "LINREGC_TEST_DATA" in os.environ:
            yield f"\n## {accuracy.TITLE}\n\n{accuracy.table()}"


def save(text: str) -> None:
    """Replace the sections of the same titles, and add the others."""
    head, old = PAGE.read_text(encoding="utf-8").split(MARK)
    found = (section for page in (old, text) for section in page.split("\n## ")[1:])
    sections = {section.splitlines()[0]: section for section in found}
    PAGE.write_text("\n## ".join([head + MARK, *sections.values()]), encoding="utf-8")


def main() -> None:
    everything = [*SUITES, "avx2", "nist"]
    parser = argparse.ArgumentParser(description="Time linregc beside its peers.")
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(everything))
    parser.add_argument("-k", default="", metavar="pattern", help="only cases whose name holds it")
    parser.add_argument("--save", action="store_true", help="put the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    if arguments.save and (arguments.k or "LINREGC_TEST_DATA" not in os.environ):
        parser.error("--save needs whole suites, with LINREGC_TEST_DATA set")
    lines = []
    for line in report(arguments.suites or everything, arguments.k):
        print(line, flush=True)
        lines.append(f"{line}\n")
    if arguments.save:
        save("".join(lines))


if __name__ == "__main__":
    main()
