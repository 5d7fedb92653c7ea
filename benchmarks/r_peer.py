"""R's packages as peers. One process holds the data, so that a timed call is only the fit."""

from __future__ import annotations

import subprocess
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path

import linregc
import numpy as np
import pandas as pd

# Answers each line with one line of numbers.
SERVER = """
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  cat(sprintf("%.17g", suppressMessages(eval(parse(text = line)))), "\n")
  flush(stdout())
}
"""


class R:
    """A session in which `table` is a data frame of these columns, and `threads` is our count."""

    def __init__(self, table: pd.DataFrame, setup: str) -> None:
        self._process = subprocess.Popen(
            ["Rscript", "-e", SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        weakref.finalize(self, self._process.communicate)
        self.run(f"table <- list(); threads <- {linregc.runtime_info()['threads']}")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "column")
            for name, column in table.items():
                is_factor = isinstance(column.dtype, pd.CategoricalDtype)
                (column.cat.codes if is_factor else column).to_numpy(float).tofile(path)
                values = f'readBin("{path.as_posix()}", "double", {len(table)})'
                self.run(f'table[["{name}"]] <- {"factor" * is_factor}({values}); 0')
        self.run(f"table <- as.data.frame(table); {setup}; 0")

    def run(self, code: str) -> np.ndarray:
        print(code, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"R stopped at {code}")
        return np.array(answer.split(), float)

    def call(self, code: str) -> Callable[[], np.ndarray]:
        return lambda: self.run(code)


def fixest(table: pd.DataFrame, code: str) -> Callable[[], np.ndarray]:
    setup = "library(fixest); setFixest_nthreads(threads); setFixest_notes(FALSE)"
    return R(table, setup).call(code)
