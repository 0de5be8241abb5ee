"""Counts and statistics for each query, gathered as results stream past."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from xdsl.results.records import Fault, Result, Skipped

# When several apply, a run's exit status is the first of these.
_GRAVEST_FIRST = (Fault.INTERNAL, Fault.BAD_INPUT, Fault.CHECK_FAILED, Fault.TIME_LIMIT)


@dataclass(slots=True)
class Spread:
    count: int = 0
    total: float = 0
    least: float = inf
    greatest: float = -inf

    def add(self, value: float | None) -> None:
        if value is not None:
            self.count += 1
            self.total += value
            self.least, self.greatest = min(self.least, value), max(self.greatest, value)

    @property
    def mean(self) -> float:
        return self.total / self.count


@dataclass(slots=True)
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    is_test: bool = False
    spreads: dict[str, Spread] = field(
        default_factory=lambda: {"size": Spread(), "value": Spread(), "seconds": Spread()}
    )

    @property
    def vacuous(self) -> bool:
        """A test whose rows were all skipped, which is no pass."""
        return self.is_test and not self.statuses


@dataclass(slots=True)
class Summary:
    queries: dict[str, Tally] = field(default_factory=dict)
    faults: set[Fault] = field(default_factory=set)

    def add(self, event: Result | Skipped) -> None:
        tally = self.queries.get(event.query) or self.queries.setdefault(event.query, Tally())
        if isinstance(event, Skipped):
            tally.skipped += 1
            tally.is_test = event.is_test
            return
        tally.statuses[event.status] += 1
        for name, spread in tally.spreads.items():
            spread.add(getattr(event, name))
        if event.fault:
            self.faults.add(event.fault)

    def gathering(self, events: Iterable[Result | Skipped]) -> Iterator[Result]:
        for event in events:
            self.add(event)
            if isinstance(event, Result):
                yield event

    @property
    def exit_status(self) -> int:
        vacuous = {Fault.CHECK_FAILED for tally in self.queries.values() if tally.vacuous}
        return exit_status(self.faults | vacuous)


def exit_status(faults: Container[Fault]) -> int:
    return next((fault.value for fault in _GRAVEST_FIRST if fault in faults), 0)
