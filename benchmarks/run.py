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
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import accuracy
import harness
import linregc
from threadpoolctl import threadpool_info

SUITES = ["least_squares", "iterative", "large_data", "many_fits", "tables"]
PEERS = ["numpy", "scikit-learn", "scikit-learn-intelex", "statsmodels", "mlpack"]
PEERS += ["dask", "dask-ml", "polars", "polars-ds", "polars-ols", "glum", "tabmat", "pyfixest"]
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MARK = "<!-- benchmarks/run.py --save writes the rest of this page. -->\n"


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
        f"Peers: {peers}."
    )


def report(suites: list[str], only: str) -> Iterator[str]:
    yield f"\n## Machine\n\n{machine()}"
    for name in suites:
        suite = importlib.import_module(f"bench_{name}")
        yield f"\n## {suite.TITLE}\n\n{harness.HEADER}"
        yield from (harness.markdown(run(case)) for case, run in suite.cases() if only in case)
        if hasattr(suite, "footnote"):
            yield f"\n{suite.footnote()}"
    if "LINREGC_TEST_DATA" in os.environ:
        yield f"\n## {accuracy.TITLE}\n\n{accuracy.table()}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time linregc beside its peers.")
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
    parser.add_argument("-k", default="", metavar="text", help="only cases whose name holds this")
    parser.add_argument("--save", action="store_true", help="put the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    if arguments.save and (
        arguments.suites or arguments.k or "LINREGC_TEST_DATA" not in os.environ
    ):
        parser.error("--save needs a whole run, with LINREGC_TEST_DATA set")
    lines = []
    for line in report(arguments.suites or SUITES, arguments.k):
        print(line, flush=True)
        lines.append(f"{line}\n")
    if arguments.save:
        head = PAGE.read_text(encoding="utf-8").split(MARK)[0]
        PAGE.write_text(head + MARK + "".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
