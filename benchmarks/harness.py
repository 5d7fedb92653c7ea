"""Times linregc and its peers in turn, on the same data, and reports one row for each case."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# adelie would turn this on when it is imported, which holds the whole process to one core.
os.environ.setdefault("OMP_PROC_BIND", "false")

Call = Callable[[], Any]

ROUNDS = 4
SECONDS_EACH = 3.0  # a contender takes no further rounds once it has used this much
HOPELESS = 2.5  # nor does a peer that is this many times slower than one that gives our answer


@dataclass(frozen=True)
class Row:
    case: str
    ours: float  # seconds
    peers: dict[str, float]  # seconds, for the peers that the target is set against
    target: float | None  # the least ratio of the fastest peer's time to ours
    others: dict[str, float]  # seconds, for the other peers
    note: str = ""
    differ: tuple[str, ...] = ()  # the peers whose answer is not ours

    def fastest(self, times: Mapping[str, float]) -> tuple[str, float]:
        """Of those that give our answer, if any does."""
        name = min(times, key=lambda name: (name in self.differ, times[name]))
        return name, times[name]


Case = tuple[str, Callable[[str], Row]]  # a name, and what measures the case of that name


def _round(call: Call) -> tuple[float, Any]:
    """The best time of the calls that fit in 0.1 s, and the answer."""
    time.sleep(0.15)  # the last contender's threads spin for a while before they sleep
    best, deadline = float("inf"), time.perf_counter() + 0.1
    while True:
        start = time.perf_counter()
        answer = call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best, answer


def race(
    case: str,
    ours: Call,
    peers: Mapping[str, Call],
    agree: Callable[[Any, Any], bool],
    target: float | None,
    others: Mapping[str, Call] | None = None,
) -> Row:
    """Take each contender's best time, and check its answer with ``agree(ours, theirs)``.

    The ratio is to the fastest of `peers` and `others` that agrees; it is an error if none does.
    The target is set against `peers` alone.
    """
    calls = {"linregc": ours, **peers, **(others or {})}
    times: dict[str, list[float]] = {name: [] for name in calls}
    answers, differ, to_beat = {}, (), float("inf")
    for _ in range(ROUNDS):
        for name, call in calls.items():
            is_hopeless = name != "linregc" and min(times[name], default=0) > HOPELESS * to_beat
            if sum(times[name]) < SECONDS_EACH and not is_hopeless:
                seconds, answers[name] = _round(call)
                times[name].append(seconds)
        differ = tuple(
            name for name in [*calls][1:] if not agree(answers["linregc"], answers[name])
        )
        to_beat = min((min(times[name]) for name in peers if name not in differ), default=to_beat)
    if set(calls) - set(differ) <= {"linregc"}:
        raise AssertionError(f"{case}: no peer agrees with linregc")
    best = {name: min(each) for name, each in times.items()}
    chosen = [{name: best[name] for name in names} for names in (peers, others or {})]
    return Row(case, best["linregc"], chosen[0], target, chosen[1], differ=differ)


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    if seconds < 0.9995e-6:
        return f"{seconds * 1e9:.3g} ns"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


HEADER = "| Case | linregc | Fastest peer | Ratio | Target | Notes |\n|---|---|---|---|---|---|"


def _ratio(ratio: float) -> str:
    return f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.3g}"


def markdown(row: Row) -> str:
    times = row.peers | row.others
    fastest, seconds = row.fastest(times)
    rest = [
        f"{name} {duration(time)}" + " (another answer)" * (name in row.differ)
        for name, time in times.items()
        if name != fastest
    ]
    target = ""
    if row.target is not None:
        named, its_time = row.fastest(row.peers)
        target = f"{row.target:g}"
        target += f" × {named}: {_ratio(its_time / row.ours)}" * (named != fastest)
        target += " **missed**" * (its_time / row.ours < row.target)
    cells = [row.case, duration(row.ours), f"{fastest} {duration(seconds)}"]
    cells += [
        _ratio(seconds / row.ours),
        target,
        "; ".join(filter(None, [row.note, ", ".join(rest)])),
    ]
    return "| " + " | ".join(cells) + " |"
