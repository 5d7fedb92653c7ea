"""Times linregc and its peers in turn, on the same data, and reports one row for each case."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Call = Callable[[], Any]

ROUNDS = 5
SECONDS_EACH = 3.0  # a contender takes no further rounds once it has used this much


@dataclass(frozen=True)
class Row:
    case: str
    ours: float  # seconds
    peers: dict[str, float]  # seconds, for the peers that the target is set against
    target: float | None  # the least ratio of the fastest peer's time to ours
    others: dict[str, float]  # seconds, for peers shown only for comparison
    note: str = ""

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.ours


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

    A peer that disagrees keeps its time, and the row says so. It is an error if all do.
    """
    calls = {"linregc": ours, **peers, **(others or {})}
    times: dict[str, list[float]] = {name: [] for name in calls}
    answers = {}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if sum(times[name]) < SECONDS_EACH:
                seconds, answers[name] = _round(call)
                times[name].append(seconds)
    our_answer = answers.pop("linregc")
    differ = [name for name, answer in answers.items() if not agree(our_answer, answer)]
    if len(differ) == len(answers):
        raise AssertionError(f"{case}: no peer agrees with linregc")
    return Row(
        case,
        min(times["linregc"]),
        {name: min(times[name]) for name in peers},
        target,
        {name: min(times[name]) for name in others or {}},
        f"another answer from {', '.join(differ)}" if differ else "",
    )


def duration(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


HEADER = "| Case | linregc | Fastest peer | Ratio | Target | Notes |\n|---|---|---|---|---|---|"


def markdown(row: Row) -> str:
    fastest = min(row.peers, key=row.peers.__getitem__)
    rest = {name: t for name, t in {**row.peers, **row.others}.items() if name != fastest}
    notes = [row.note, ", ".join(f"{name} {duration(t)}" for name, t in rest.items())]
    target = ""
    if row.target is not None:
        target = f"{row.target:g}" + ("" if row.ratio >= row.target else " **missed**")
    ratio = f"{row.ratio:.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
    cells = [
        row.case,
        duration(row.ours),
        f"{fastest} {duration(row.peers[fastest])}",
        ratio,
        target,
    ]
    return "| " + " | ".join([*cells, "; ".join(filter(None, notes))]) + " |"
