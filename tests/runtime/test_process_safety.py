"""What could end the whole process: its exit, racing writes and a full address space."""

import sys

import pytest
from processes import python

# Calls that between them reach every binding that releases the GIL.
CALLS = """if True:
    import contextlib, threading, time, warnings, linregc, numpy as np
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(ROWS, 3)), np.ones(ROWS)
    y, labels, keys = X[:, 0].copy(), np.sign(X[:, 0] * X[:, 1]), rng.integers(0, 9, ROWS)
    fit = linregc.least_squares(X, y)
    descent = linregc.gradient_descent(X, y, max_epochs=3, history=True)
    pocket = linregc.pocket(X, labels, max_updates=3, history=True)
    calls = [
        lambda: linregc.least_squares(X, y, sample_weight=w, covariance="hc3"),
        lambda: linregc.least_squares(X[:200].T, y[:3], sample_weight=w[:3]),
        lambda: linregc.ridge_cv(X, y, [1, 2], folds=keys, sample_weight=w),
        lambda: linregc.Accumulator().update(X, y, sample_weight=w).solve(),
        lambda: linregc.gradient_descent(X, y, sample_weight=w, max_epochs=3),
        lambda: linregc.perceptron(X, labels, max_updates=9),
        lambda: linregc.pocket(X, labels, max_updates=9, refine=2),
        lambda: linregc.grouped_least_squares(X, y, keys, sample_weight=w, missing="drop"),
        lambda: linregc.rolling_least_squares(X, y, 9, sample_weight=w, missing="drop"),
        lambda: fit.predict(X),
        lambda: fit.score(X, y),
        lambda: fit.predict_interval(X),
        lambda: descent.history.error(X, y),
        lambda: pocket.history.error(X, labels),
    ]
    for call in calls:
        call()
"""


def assert_survives(script, rows=200):
    result = python("-c", f"ROWS = {rows}\n{CALLS}{script}")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("progress", ["False", "lambda done, total: time.sleep(0.05)"])
def test_python_exits_while_daemon_threads_fit(progress):
    assert_survives(f"""
    import functools, sys
    ones, progress = np.broadcast_to(1.0, (2**40, 9)), {progress}
    calls += [
        lambda: linregc.least_squares(X, y, progress=progress),
        lambda: linregc.least_squares(ones, ones[:, 0], threads=2, progress=progress),
        lambda: linregc.perceptron(X, labels, max_updates=2**60, progress=progress),
    ]
    def repeat(call):
        while True:
            call()
    for call in calls:
        threading.Thread(target=repeat, args=[call], daemon=True).start()
    time.sleep(0.2)
    class SlowExit:  # long enough for every thread to ask for the GIL
        __del__ = functools.partial(time.sleep, 0.3)
    sys.modules["slow_exit"] = SlowExit()
    """)


@pytest.mark.parametrize(
    "changes",
    [
        "[(keys, 4 * (keys % 3)), (keys, keys * 2**40), (keys, -keys), (keys, np.sort(keys))]",
        "[(w, 0), (w, np.nan), (X, np.nan), (X, 1e300), (y, np.inf), (labels, 1), (labels, 7)]",
    ],
    ids=["keys", "values"],
)
def test_inputs_that_change_during_a_fit_do_not_corrupt_memory(changes):
    script = f"""
    changes = [(array, array.copy(), other) for array, other in {changes}]
    end = time.monotonic() + 1.5
    def change():
        while time.monotonic() < end:
            for array, first, other in changes:
                array[:] = other
                array[:] = first
    threading.Thread(target=change).start()
    while time.monotonic() < end:
        for call in calls:
            with contextlib.suppress(ValueError):
                call()
    """
    assert_survives(script, rows=50_000)


def test_sparse_rows_that_change_during_a_fit_do_not_corrupt_memory():
    assert_survives("""
    import scipy.sparse as sp
    matrices = [sp.random(3000, d, 9 / d, "csr", t) for d, t in [(9, "f"), (60, "d"), (2600, "f")]]
    arrays = [(a, a.copy()) for S in matrices for a in (S.indptr, S.indices)]
    end = time.monotonic() + 1.5
    def change():
        while time.monotonic() < end:
            for array, first in arrays:
                for other in (first[::-1], -first, first * 999):
                    array[1:-1] = other[1:-1]
                    array[:] = first
            time.sleep(0.002)
    threading.Thread(target=change).start()
    while time.monotonic() < end:
        for S in matrices:
            with contextlib.suppress(ValueError):
                linregc.gradient_descent(S, rng.random(3000), max_epochs=9).predict(S)
    """)


LIMITS = """if True:
    import os, resource, linregc, numpy as np
    def allow(spare):
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * resource.getpagesize() + spare
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_threads_at_the_address_space_limit_fit_or_raise_memory_error():
    script = """
    X = np.random.default_rng(0).normal(size=(20_000, 12))
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    stack = 2**21 if stack == resource.RLIM_INFINITY else stack
    endings = set()
    for spare in [*range(stack, stack + 2**18, 2**12), 2**30]:  # from just room for a thread
        if not (child := os.fork()):
            allow(spare)
            try:
                slope = linregc.least_squares(X, 2 * X[:, 0], threads=2).coef[0]
            except MemoryError:
                os._exit(3)
            os._exit(abs(slope - 2).item() > 1e-12)
        endings.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    print(endings - {3})
    """
    result = python("-c", LIMITS + script, OPENBLAS_NUM_THREADS="1")
    assert result.stdout == "{0}\n", result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_job_beyond_the_address_space_limit_is_refused_with_its_size():
    script = """
    ones = np.broadcast_to(1.0, (4000, 3000))
    allow(2**24)
    linregc.least_squares(ones, ones[:, 0])
    """
    result = python("-c", LIMITS + script, OPENBLAS_NUM_THREADS="1")
    assert "MemoryError: the cross products of the columns would need" in result.stderr
