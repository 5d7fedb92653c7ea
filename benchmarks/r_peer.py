"""R's packages as peers. One process holds the data, so that a timed call is only the fit."""

from __future__ import annotations

import subprocess
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import linregc
import numpy as np
import pandas as pd
import scipy.sparse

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
        for name, column in table.items():
            is_factor = isinstance(column.dtype, pd.CategoricalDtype)
            self.put("column", (column.cat.codes if is_factor else column).to_numpy())
            self.run(f'table[["{name}"]] <- {"factor" * is_factor}(column); 0')
        self.run(f"table <- as.data.frame(table); {setup}; 0")

    def put(self, name: str, values: Any) -> None:
        """Give R a vector, a matrix or a sparse matrix."""
        shape = ", ".join(map(str, values.shape))
        if scipy.sparse.issparse(values):
            values = values.tocsc()
            for part, array in {"i": values.indices, "p": values.indptr, "x": values.data}.items():
                self.put(part, array)
            self.run(f"{name} <- sparseMatrix(i + 1, p = p, x = x, dims = c({shape})); 0")
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "values")
            values.astype(float).ravel("F").tofile(path)
            read = f'readBin("{path.as_posix()}", "double", {values.size})'
            self.run(f"{name} <- {read if values.ndim == 1 else f'matrix({read}, {shape})'}; 0")

    def kill(self) -> None:
        self._process.kill()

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
