"""Threads, progress, interruption, forks and imports."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import linregc
import numpy as np
import pytest
from linregc import gradient_descent, least_squares, perceptron, pocket
from problems import conditioned
from processes import python

pytestmark = pytest.mark.filterwarnings(
    "ignore::linregc.RankWarning", "ignore::linregc.ConvergenceWarning"
)


def data(n, d, condition=1):
    rng = np.random.default_rng(0)
    X = conditioned(rng, n, d, condition) if condition > 1 else rng.standard_normal((n, d))
    return X, X[:, 0] + rng.standard_normal(n)


def in_classes(n, d, classes):
    X, y = data(n, d)
    return X, np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1])


CALLS = {
    "float64": lambda **o: least_squares(*data(60_000, 12), **o),
    "refined": lambda **o: least_squares(*data(60_000, 30, 300), **o),
    "double-double": lambda **o: least_squares(*data(60_000, 12, 1e9), covariance="hc3", **o),
    "strips": lambda **o: least_squares(*data(1500, 450), **o),
    "wide": lambda **o: least_squares(*data(60, 20_000), **o),
    "descent": lambda **o: gradient_descent(*data(60_000, 12), **o),
    "wide descent": lambda **o: gradient_descent(*data(100, 9000), max_epochs=5, **o),
    "perceptron": lambda **o: perceptron(
        data(60_000, 12)[0], data(60_000, 12)[1] > 0, max_epochs=2, **o
    ),
    "pocket": lambda **o: pocket(data(60_000, 12)[0], data(60_000, 12)[1] > 0, refine=3, **o),
    "logistic": lambda **o: linregc.logistic(*in_classes(60_000, 12, 2), **o),
    "logistic by L-BFGS": lambda **o: linregc.logistic(*in_classes(9000, 100, 9), alpha=1, **o),
    "ridge_cv": lambda **o: linregc.ridge_cv(*data(60_000, 30), [1, 10, 100], **o),
    "grouped": lambda **o: linregc.grouped_least_squares(
        *data(60_000, 3), np.arange(60_000) % 999, **o
    ),
    "rolling": lambda **o: linregc.rolling_least_squares(*data(60_000, 3), 300, **o),
}


def bits(fit):
    return [
        np.asarray(value).tobytes()
        for value in vars(fit).values()
        if isinstance(value, float | np.ndarray)
    ]


@pytest.mark.every_isa
@pytest.mark.parametrize("name", CALLS)
def test_results_are_bit_identical_for_any_thread_count(name):
    assert (
        bits(CALLS[name](threads=1)) == bits(CALLS[name](threads=2)) == bits(CALLS[name](threads=7))
    )


def test_python_threads_may_fit_at_once():
    calls = [CALLS[name] for name in ("float64", "pocket", "rolling")] * 3
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda call: bits(call()), calls)) == [bits(call()) for call in calls]


@pytest.mark.skipif(sys.platform != "linux", reason="forking is the default only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*fork.*:RuntimeWarning")
def test_a_forked_child_can_use_threads():
    X, y = data(200_000, 12)
    expected = least_squares(X, y, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert bits(pool.apply_async(least_squares, (X, y), {"threads": 2}).get(60)) == bits(
            expected
        )


def repeated(values, rows):
    """A view of very many rows, in no memory."""
    return np.broadcast_to(values, (rows, *np.shape(values)))


XOR = ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
ENDLESS = {
    "least_squares": lambda **o: least_squares(
        repeated(np.ones(99), 2**40), repeated(1.0, 2**40), **o
    ),
    "gradient_descent": lambda **o: gradient_descent(*XOR, tol=0, max_epochs=2**60, **o),
    "perceptron": lambda **o: perceptron(*XOR, max_updates=2**60, **o),
    "pocket": lambda **o: pocket(*XOR, max_updates=2**60, **o),
    "refine": lambda **o: pocket(*XOR, refine=2**60, **o),
    "accumulator": lambda **o: linregc.Accumulator().update(
        repeated(1.0, 2**44), repeated(1.0, 2**44), **o
    ),
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_fit_that_has_released_the_gil(name):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            ENDLESS[name]()
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("name", ENDLESS)
def test_progress_rises_and_its_exception_propagates(name):
    seen = []

    def progress(done, total):
        seen.append(done / total)
        if len(seen) == 2:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        ENDLESS[name](progress=progress)
    assert 0 <= seen[0] < seen[1] < 1


@pytest.mark.parametrize("name", CALLS)
def test_progress_ends_complete(name, capsys):
    CALLS[name](progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_job_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="GB"):
        least_squares(repeated(np.ones(10**6), 10**7), repeated(1.0, 10**7))


THREADS = "print(linregc.runtime_info()['threads'], end=' ')"


def test_the_thread_count_comes_from_the_first_source_that_is_set():
    script = f"""if True:
        import linregc.sklearn, threadpoolctl, os
        {THREADS}
        with threadpoolctl.threadpool_limits(3):
            {THREADS}
            pools = threadpoolctl.threadpool_info()
            print([p["num_threads"] for p in pools if p["user_api"] == "linregc"], end=" ")
        del os.environ["LINREGC_NUM_THREADS"]
        {THREADS}"""
    result = python("-c", script, LINREGC_NUM_THREADS="5", OMP_NUM_THREADS="7")
    assert result.stdout == "5 3 [3] 7 ", result.stderr


@pytest.mark.parametrize("module", ["linregc", "linregc.sklearn"])
def test_importing_works_after_a_threadpoolctl_that_has_no_register(module):
    script = f"import threadpoolctl; del threadpoolctl.register; import {module}"
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="sets the CPU affinity")
def test_the_default_thread_count_follows_the_affinity():
    script = (
        f"import os, linregc; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {THREADS}"
    )
    assert python("-c", script, LINREGC_NUM_THREADS="", OMP_NUM_THREADS="").stdout == "1 "


def test_fitting_arrays_imports_no_other_library():
    script = """if True:
        import sys, numpy
        before = set(sys.modules)
        import linregc
        linregc.least_squares([1, 2, 3], [1, 2, 4]).predict([4])
        added = {name.split(".")[0] for name in set(sys.modules) - before}
        print(added - sys.stdlib_module_names - {"numpy"})"""
    assert python("-c", script).stdout.strip() == "{'linregc'}"


@pytest.mark.parametrize(
    ("blocked", "use", "extra"),
    [
        ("sklearn", "import linregc.sklearn", "sklearn"),
        ("matplotlib", "import linregc.plot", "plot"),
        ("dask", "import linregc.dask", "dask"),
        ("formulaic", "import pandas; linregc.pocket('y ~ x', pandas.DataFrame())", "formula"),
        ("pandas", "linregc.least_squares([1, 2, 3], [1, 2, 4]).to_frame()", "all"),
        ("tqdm", "linregc.least_squares([1, 2], [1, 2], progress=True)", "progress"),
    ],
)
def test_a_missing_extra_says_what_to_install(blocked, use, extra):
    result = python("-c", f"import sys, linregc; sys.modules['{blocked}'] = None; {use}")
    assert result.stderr.splitlines()[-1].startswith("ImportError: run `pip install")
    assert f"linregc[{extra}]" in result.stderr
