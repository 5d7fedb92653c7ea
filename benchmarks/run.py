"""Run the benchmarks and print their tables: ``python benchmarks/run.py [suite ...] [-k text]``.

A suite is a module ``bench_<suite>.py`` with a ``TITLE``, a function ``cases()`` that yields each
`harness.Case`, and perhaps a function ``footnote()``.
"""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path

import harness

SUITES = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time linregc beside its peers.")
    parser.add_argument("suites", nargs="*", metavar="suite", help=", ".join(SUITES))
    parser.add_argument("-k", default="", metavar="text", help="only cases whose name holds this")
    arguments = parser.parse_args()
    for name in arguments.suites or SUITES:
        suite = importlib.import_module(f"bench_{name}")
        print(f"\n## {suite.TITLE}\n\n{harness.HEADER}")
        for case, measure in suite.cases():
            if arguments.k in case:
                print(harness.markdown(measure(case)), flush=True)
        if hasattr(suite, "footnote"):
            print(f"\n{suite.footnote()}")


if __name__ == "__main__":
    main()
