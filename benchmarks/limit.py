"""The least time in which this machine could form the normal equations."""

from __future__ import annotations

import ctypes
import functools
import os
import subprocess
import tempfile
import timeit
from pathlib import Path

import linregc
import numpy as np

THREADS = linregc.runtime_info()["threads"]


@functools.cache
def rates() -> tuple[float, float]:
    """Bytes read from memory each second, and floating-point operations each second."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "limit.so"
        flags = [
            "-std=c++17",
            "-O3",
            "-march=native",
            "-ffp-contract=fast",
            "-shared",
            "-fPIC",
            "-pthread",
        ]
        source = Path(__file__).with_suffix(".cpp")
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", binary], check=True)
        library = ctypes.CDLL(str(binary))
    data, flops = np.ones(50_000_000), 4_000_000_000
    read = (ctypes.c_void_p(data.ctypes.data), ctypes.c_int64(data.size), THREADS)
    multiply = (ctypes.c_int64(flops), ctypes.c_double(0.5), THREADS)
    return (
        data.nbytes / min(timeit.repeat(lambda: library.read_all(*read), number=1, repeat=20)),
        flops / min(timeit.repeat(lambda: library.multiply_add(*multiply), number=1, repeat=10)),
    )


def seconds(X: np.ndarray, y: np.ndarray) -> float:
    """The larger of one read of the data and the flops of the triangle of [X, y]'s products."""
    bandwidth, peak = rates()
    n, d = X.shape
    return max((X.nbytes + y.nbytes) / bandwidth, n * (d + 1) * (d + 2) / peak)
