"""Factors of thousands of levels, and how the cost grows with them."""

from __future__ import annotations

import multiprocessing
import re
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import linregc
import numpy as np
import pandas as pd
import scipy.linalg
import scipy.sparse as sp
import tabmat
from harness import Case, Row, duration, race
from r_peer import R
from sklearn.linear_model import Ridge

TITLE = "Large factors"
FLIGHTS = 327_000
LEVELS = [200, 2_000, 20_000, 200_000]


@cache
def flights() -> tuple[pd.DataFrame, np.ndarray]:
    """Simulated. Each of 4,037 planes belongs to one carrier, and some fly far more than others."""
    rng = np.random.default_rng(0)

    def drawn(levels: int) -> np.ndarray:
        shares = rng.gamma(1, size=levels)
        more = rng.choice(levels, FLIGHTS - levels, p=shares / shares.sum())
        return rng.permutation(np.r_[np.arange(levels), more])

    codes = {"plane": drawn(4_037), "origin": drawn(3), "destination": drawn(104)}
    codes |= {"month": drawn(12), "carrier": codes["plane"] % 16, "crew": drawn(832)}
    numbers = rng.standard_normal((FLIGHTS, 4)) * [40, 700, 5, 90] + [12, 1000, 13, 150]
    effects = sum(2 * rng.standard_normal(each.max() + 1)[each] for each in codes.values())
    y = numbers @ [1, -0.01, 0.2, 0.05] + effects + 15 * rng.standard_normal(FLIGHTS)
    factors = {name: pd.Categorical(each) for name, each in codes.items()}
    return pd.DataFrame(numbers, columns=["delay", "distance", "hour", "minutes"]).assign(
        **factors
    ), y


def with_planes() -> tuple[pd.DataFrame, np.ndarray]:
    frame, y = flights()
    return frame.drop(columns="crew"), y


def one_hot(frame: pd.DataFrame) -> sp.csr_array:
    rows = np.arange(len(frame))
    blocks = [sp.csr_array(frame.select_dtypes("number").to_numpy())]
    for _, factor in frame.select_dtypes("category").items():
        blocks.append(sp.csr_array((np.ones(len(frame)), (rows, factor.cat.codes))))
    return sp.hstack(blocks, "csr")


def ridge(is_frame: bool, case: str) -> Row:
    frame, y = with_planes()
    X = one_hot(frame)
    peers = {"Ridge(tol=1e-10)": lambda: Ridge(tol=1e-10).fit(X, y).coef_}
    ours = partial(linregc.least_squares, frame if is_frame else X, y, alpha=1.0)
    return race(case, lambda: ours().coef, peers, partial(np.allclose, atol=1e-2), 15)


def ridge_cv(case: str) -> Row:
    frame, y = with_planes()
    alpha = linregc.ridge_cv(frame, y).alpha
    peers = {"our ridge": lambda: linregc.least_squares(frame, y, alpha=alpha).coef}
    return race(case, lambda: linregc.ridge_cv(frame, y).coef, peers, np.allclose, 0.033)


def lasso_cv(case: str) -> Row:
    frame, y = with_planes()
    setup = "library(glmnet); X <- sparse.model.matrix(y ~ . - 1, table)"
    theirs = R(frame.assign(y=y), setup).call("min(cv.glmnet(X, table$y, nfolds = 5)$cvm)")
    agree = partial(np.allclose, rtol=2e-3)
    return race(
        case, lambda: linregc.lasso_cv(frame, y).cv_error.min(), {"cv.glmnet": theirs}, agree, 3
    )


def five_factors(case: str) -> Row:
    frame, y = flights()
    frame = frame.drop(columns="plane")
    with_ones = frame.assign(one=1.0)

    def sandwich() -> np.ndarray:
        X = tabmat.from_df(with_ones, drop_first=True)
        gram = X.sandwich(np.ones(len(y)))
        return scipy.linalg.solve(gram, X.transpose_matvec(y), assume_a="pos")[:4]

    peers = {"tabmat and a solve": sandwich}
    return race(case, lambda: linregc.least_squares(frame, y).coef[:4], peers, np.allclose, 4)


def cases() -> Iterator[Case]:
    yield "ridge, 327,000 flights with 4,037 planes, as factors", partial(ridge, True)
    yield "the same, one-hot in CSR", partial(ridge, False)
    yield "ridge_cv, the same factors", ridge_cv
    yield "lasso_cv, the same factors", lasso_cv
    yield "least squares, five factors with 967 levels", five_factors


def accumulated(frame: pd.DataFrame, y: np.ndarray) -> object:
    accumulator = linregc.Accumulator()
    for rows in np.array_split(np.arange(len(y)), 5):
        accumulator.update(frame.iloc[rows], y[rows])
    return accumulator.solve()


def chain(frame: pd.DataFrame, y: np.ndarray) -> object:
    worker = frame.level.cat.codes.to_numpy(np.int64)
    firm = worker + frame.x.gt(0).to_numpy()
    return linregc.least_squares(frame.z, y, absorb=np.c_[worker, firm])


GROWING = {
    "least squares": linregc.least_squares,
    "ridge": partial(linregc.least_squares, alpha=1.0),
    "lasso": partial(linregc.lasso, alpha=1e-4),
    "non-negative": partial(linregc.least_squares, positive=True),
    "descent": linregc.gradient_descent,
    "logistic": lambda frame, _: linregc.logistic(frame, frame.index % 2),
    "accumulator": accumulated,
    "a chain of absorbed levels": chain,
}


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def cost(name: str, levels: int) -> tuple[float, float]:
    """The best of three times, and the most memory beyond the data."""
    rng, level = np.random.default_rng(0), np.repeat(np.arange(levels), 10)
    x, z, noise = rng.standard_normal((3, len(level)))
    frame = pd.DataFrame({"x": x, "z": z, "level": pd.Categorical(level)})
    y = x + rng.standard_normal(levels)[level] + noise
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, times = megabytes("VmRSS"), []
    for _ in range(3):
        start = time.perf_counter()
        GROWING[name](frame, y)
        times.append(time.perf_counter() - start)
    return min(times), megabytes("VmHWM") - before


def footnote() -> str:
    lines = [
        "With two numbers and one factor of 10 rows a level, each fit takes this time, and this "
        "memory beyond the data. The aim is at most 12 times as much for 10 times the levels.\n",
        "| Levels | " + " | ".join(f"{levels:,}" for levels in LEVELS) + " | Largest step |",
        "|---" * (len(LEVELS) + 2) + "|",
    ]
    # A new process for each, so that none reuses the memory of the last.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name in GROWING:
            costs = np.array([pool.apply(cost, (name, levels)) for levels in LEVELS])
            cells = [f"{duration(seconds)}, {size:.0f} MB" for seconds, size in costs]
            slower, larger = (costs[1:] / np.maximum(costs[:-1], [0, 1])).max(axis=0)
            step = f"{slower:.0f}, {larger:.0f}" + " **missed**" * bool(max(slower, larger) > 12)
            lines.append(f"| {name} | {' | '.join(cells)} | {step} |")
    return "\n".join(lines)
