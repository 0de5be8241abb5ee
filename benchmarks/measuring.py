"""Timing, and the tables that hold it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from time import perf_counter
from typing import Any, TypeVar

import xdsl
from xdsl.results.wording import seconds_text

Reply = TypeVar("Reply")
XPL = (sys.executable, "-m", "xdsl", "run")


class Disagreement(Exception):
    """xpl and a baseline gave different answers, so their times mean nothing."""


def agree(condition: object, what: str) -> None:
    if not condition:
        raise Disagreement(what)


def timed(call: Callable[..., Reply], *arguments: object) -> tuple[Reply | None, float]:
    """No reply if the call ran out of time."""
    start = perf_counter()
    try:
        return call(*arguments), perf_counter() - start
    except TimeoutError:
        return None, perf_counter() - start


# A child counts its parent's memory as its own at first, so a small process starts the command.
_STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def time_and_memory(*command: str | Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    seconds, peak = subprocess.check_output([sys.executable, "-c", _STOPWATCH, *command]).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def ask(
    model: object,
    inputs: Any,
    rows: Sequence[int],
    query: str,
    declared: str = ": real",
    **how: Any,
) -> list[xdsl.Result]:
    """The query on each row. The table's last row goes first, untimed, to prepare the model."""
    numbers = ", ".join(map(str, rows))
    spec = xdsl.parse(
        f"""
        features from d {declared}
        instance F = d[{numbers}]
        instance CE where m(CE) != m(F)
        instance Last = d[{len(inputs) - 1}]
        instance Other where m(Other) != m(Last)
        query q: {query}
        query warm_up: {query.replace("(F", "(Last").replace("CE", "Other")}
        """,
        models={"m": model},
        data={"d": inputs},
    )
    spec.run("warm_up", backend=how.get("backend", "auto"), solver=how.get("solver"), timeout=1)
    return list(spec.run("q", **how))


@dataclass(frozen=True)
class Comparison:
    """Mean seconds a row, on the same rows. `unfinished` of them ran out of time."""

    case: str
    ours: float
    theirs: float
    unfinished: int = 0
    ours_unfinished: int = 0

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def compared(
    case: str, ours: Sequence[xdsl.Result], theirs: Sequence[float], unfinished: int = 0
) -> Comparison:
    late = sum(result.status == "timeout" for result in ours)
    return Comparison(case, fmean(r.seconds for r in ours), fmean(theirs), unfinished, late)


def ratio_text(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,g}×"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def comparison_table(baseline: str, comparisons: Sequence[Comparison]) -> str:
    def time(seconds: float, unfinished: int) -> str:
        return seconds_text(seconds) + f" ({unfinished} unfinished)" * bool(unfinished)

    rows = [
        [
            each.case,
            time(each.ours, each.ours_unfinished),
            time(each.theirs, each.unfinished),
            "over " * (each.unfinished > 0 == each.ours_unfinished)
            + ratio_text(each.ratio)
            + ", **xpl is slower**" * (each.ratio < 1),
        ]
        for each in comparisons
    ]
    if len(rows) > 2:
        mean = ratio_text(geometric_mean(each.ratio for each in comparisons))
        rows.append(["Geometric mean", "", "", f"**{mean}**"])
    return markdown(["", "xpl", baseline, "Ratio"], rows)
