"""Times problems drawn at random beside the fastest peer: ``python benchmarks/lottery.py SEED``.

It prints each draw, then the worst ratios. ``--only 17`` runs one draw again, and ``--profile``
repeats our call of it in this process, for a profiler. It needs Linux or macOS, to fork.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import harness  # noqa: F401 (before any peer, for the environment that it sets)
import lottery_losses
import lottery_squares
import numpy as np
import pandas as pd
import run
from harness import Call, duration
from lottery_contest import Contest
from lottery_draws import MODELS, Data, Draw, draw
from r_peer import R

TITLE = "The lottery"
CONTESTS = lottery_squares.CONTESTS | lottery_losses.CONTESTS
R_SETUP = (
    "suppressMessages({library(Matrix); library(glmnet); library(quantreg); library(fixest)}); "
    "options(warn = -1); setFixest_nthreads(threads); setFixest_notes(FALSE)"
)
LIMIT = 20.0  # seconds, for any call
PATIENCE = 10  # times our time, after which a peer is stopped
GRACE = 0.2  # seconds more, for what a first call loads
REPEATED_FOR = 0.1  # seconds
REPEATED_UNDER = 1.0  # seconds: a longer call is timed once
WORST = 10


class Timing(NamedTuple):
    seconds: float
    summary: Any = None  # None if it was stopped, or failed
    error: str = ""


class Result(NamedTuple):
    number: int
    drawn: Draw
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours

    def cells(self) -> list[str]:
        peer = f"{self.peer} {duration(self.theirs)}"
        return [f"{self.number}: {self.drawn}", duration(self.ours), peer, f"{self.ratio:.3g}"]


def _repeat(entry: Callable[[], Call], summary: Callable[[Any], Any], report: Any) -> None:
    """In a process of its own. It reports when it is ready, when a call has ended, and its best."""
    try:
        call = entry()
        report.send(None)
        times: list[float] = []
        while sum(times[1:]) < REPEATED_FOR and sum(times[:1]) < REPEATED_UNDER:
            start = time.perf_counter()
            answer = call()
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                report.send(None)
        report.send(Timing(min(times), summary(answer)))
    except Exception as error:
        report.send(Timing(math.inf, error=f"{type(error).__name__}: {error}"))


def timed(entry: Callable[[], Call], contest: Contest, limit: float) -> Timing:
    """A process can be stopped in the middle of any call, and leaves no threads spinning."""
    context = multiprocessing.get_context("fork")
    reports, report = context.Pipe(duplex=False)
    process = context.Process(target=_repeat, args=(entry, contest.summary, report))
    process.start()
    report.close()
    try:
        for wait in (3 * LIMIT, limit + GRACE, 3 * LIMIT):
            if not reports.poll(wait):
                return Timing(limit)
            if timing := reports.recv():
                return timing
        raise AssertionError("a contender reported no time")
    except EOFError:
        return Timing(math.inf, error="its process died")
    finally:
        process.kill()
        process.join()


class Lottery:
    def __init__(self) -> None:
        self._session: R | None = None

    def _timed_in_r(self, entry: Callable[[R], Call], contest: Contest, limit: float) -> Timing:
        session = self._session = self._session or R(pd.DataFrame(), R_SETUP)
        timing = timed(lambda: entry(session), contest, limit)
        if timing.summary is None:
            session.kill()
            self._session = None
        return timing

    def result(self, seed: int, number: int) -> Result:
        """A peer that is stopped counts as if it had just found our answer."""
        drawn = draw(seed, number)
        data = Data(drawn)
        _ = data.design  # once, for all the processes
        contest = CONTESTS[drawn.model](data)
        ours = timed(contest.ours, contest, LIMIT)
        if ours.error:
            raise RuntimeError(f"draw {number}, {drawn}: {ours.error}")
        counted: dict[str, float] = {}
        differing: dict[str, float] = {}
        entries = contest.peers | {name: [entry] for name, entry in contest.in_r.items()}
        for name, variants in entries.items():
            limit = min(PATIENCE * ours.seconds, LIMIT, *counted.values())
            measure = self._timed_in_r if name in contest.in_r else timed
            for entry in variants:
                theirs = measure(entry, contest, limit)
                if theirs.error:
                    print(f"    {name} failed: {theirs.error[:150]}")
                    break
                if theirs.summary is None or theirs.seconds > limit:
                    counted[f"{name}, over"] = limit
                    break
                if ours.summary is None or contest.agrees(ours.summary, theirs.summary):
                    counted[name] = theirs.seconds
                    if ours.summary is not None and not contest.agrees(
                        theirs.summary, ours.summary
                    ):
                        raise AssertionError(f"draw {number}, {drawn}: {name} has a better answer")
                    break
                differing[f"{name}, with another answer,"] = theirs.seconds
        times = counted or differing
        peer = min(times, key=times.__getitem__)
        return Result(number, drawn, ours.seconds, peer, times[peer])


def report(seed: int, results: list[Result]) -> Iterator[str]:
    ratios = np.array([each.ratio for each in results])
    yield f"\n## {TITLE}\n\nSeed {seed}, {len(results)} draws.\n"
    yield "| Of the ratios | Measured | Target |\n|---|---|---|"
    for name, value, target, shown in [
        ("The median", np.median(ratios), 4, "{:.2g}"),
        ("The share at 1.5 or more", np.mean(ratios >= 1.5), 0.9, "{:.0%}"),
        ("The least", ratios.min(), 0.5, "{:.2g}"),
    ]:
        missed = " **missed**" if value < target else ""
        yield f"| {name} | {shown.format(value)} | {shown.format(target)}{missed} |"
    yield "\n| Model | Draws | Least | Median | Most |\n|---|---|---|---|---|"
    for model in MODELS:
        if own := [each.ratio for each in results if each.drawn.model == model]:
            figures = " | ".join(f"{value:.3g}" for value in np.quantile(own, [0, 0.5, 1]))
            yield f"| {model} | {len(own)} | {figures} |"
    yield "\n| The worst draws | linregc | Fastest peer | Ratio |\n|---|---|---|---|"
    for each in sorted(results, key=lambda each: each.ratio)[:WORST]:
        yield f"| {' | '.join(each.cells())} |"


def profile(seed: int, number: int) -> None:
    drawn = draw(seed, number)
    call = CONTESTS[drawn.model](Data(drawn)).ours()
    start, count = time.perf_counter(), 0
    while time.perf_counter() < start + 3:
        call()
        count += 1
    print(f"{drawn}: {duration((time.perf_counter() - start) / count)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time random problems beside the fastest peer.")
    parser.add_argument("seed", type=int)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", type=int, nargs="+", metavar="number", help="just these draws")
    parser.add_argument("-k", default="", metavar="pattern", help="only draws whose text holds it")
    parser.add_argument("--profile", action="store_true", help="repeat our call of the first")
    parser.add_argument("--save", action="store_true", help="put the tables in docs/benchmarks.md")
    arguments = parser.parse_args()
    numbers = arguments.only or range(arguments.draws)
    numbers = [each for each in numbers if re.search(arguments.k, str(draw(arguments.seed, each)))]
    warnings.simplefilter("ignore")
    if arguments.profile:
        return profile(arguments.seed, numbers[0])
    if any(draw(arguments.seed, number).model == "lasso" for number in numbers):
        lottery_losses.compile_skglm()
    lottery, results = Lottery(), []
    for number in numbers:
        results.append(lottery.result(arguments.seed, number))
        print(" | ".join(results[-1].cells()), flush=True)
    text = "".join(f"{line}\n" for line in report(arguments.seed, results))
    print(text)
    if arguments.save:
        run.save(text)


if __name__ == "__main__":
    main()
