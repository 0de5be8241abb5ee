"""Minimal subsets and their hitting sets: the one search behind explanations and conflicts.

Given a check that is refuted when enough is pinned, a *reason* is a set whose pinning refutes it,
and a *contrast* is a set whose release, with all else pinned, satisfies it. Each minimal reason is
a minimal hitting set of the contrasts, and the other way round, so one code serves both sides.

Algorithms 1 and 2 are those of Ignatiev, Narodytska and Marques-Silva, "Abduction-Based
Explanations for Machine Learning Models", AAAI 2019.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Literal, TypeAlias

from xdsl.clock import uncounted
from xdsl.ir.numbers import Number
from xdsl.protocol import Deadline, Found, Mask, Refuted

if TYPE_CHECKING:
    from xdsl.queries.hitting import HittingSets

Side: TypeAlias = Literal["reason", "contrast"]
OTHER: dict[Side, Side] = {"reason": "contrast", "contrast": "reason"}


class Subsets:
    """`units` are disjoint sets that are kept or dropped whole, in the order of dropping."""

    def __init__(self, check: Callable[[Mask], Found | Refuted], units: Sequence[Mask]) -> None:
        self._check = check
        self.units = units
        self.everything: Mask = reduce(or_, units, 0)
        self._groups = [unit for unit in units if unit & (unit - 1)]
        self._minimal: dict[Side, list[Mask]] = {"reason": [], "contrast": []}
        self.witness: Found | None = None  # the latest, so that of a contrast just yielded
        # Sets that may not be minimal, but are sound answers if time runs out.
        self.so_far: dict[Side, Mask] = {"reason": self.everything}

    def shrink(self, side: Side, start: Mask) -> Mask:
        """Algorithm 1: drop each unit in turn, unless the rest is then no longer of this side."""
        kept, others = start, self._minimal[OTHER[side]]
        for unit in self.units:
            if kept & unit:
                rest = kept & ~unit
                # No check is needed if the last evidence or a known set settles it.
                if not start & unit:
                    kept = rest
                elif all(map(rest.__and__, others)):
                    found, evidence = self.probe(side, rest)
                    if found == side:
                        kept, start = rest, evidence
        self._minimal[side].append(kept)
        return kept

    def probe(self, side: Side, chosen: Mask) -> tuple[Side, Mask]:
        """A set of this side within `chosen`, or else one of the other side outside it."""
        reply = self._check(chosen if side == "reason" else self.everything & ~chosen)
        found: Side = "contrast" if isinstance(reply, Found) else "reason"
        evidence = (reply.changed if isinstance(reply, Found) else reply.core) & self.everything
        for group in self._groups:
            if evidence & group:
                evidence |= group
        if isinstance(reply, Found):
            self.witness, self.so_far[found] = reply, evidence
        elif evidence.bit_count() < self.so_far[found].bit_count():
            self.so_far[found] = evidence
        return found, evidence

    def minimal(self, side: Side, deadline: Deadline) -> Generator[Mask]:
        """Every minimal set of a side, beginning with Algorithm 1's."""
        found, first = side, self.everything
        if side == "contrast":
            found, first = self.probe(side, first)
        if found != side:
            return
        yield self.shrink(side, first)
        with uncounted():
            from xdsl.queries.hitting import AnyHittingSets
        yield from self._by_hitting(side, AnyHittingSets(self.units, deadline))

    def smallest(
        self, side: Side, weights: Sequence[Number], deadline: Deadline
    ) -> Generator[Mask]:
        """Algorithm 2: every minimal set of a side, lightest first."""
        with uncounted():
            from xdsl.queries.hitting import LightestHittingSets
        for unit in self.units:  # the sets of one unit are cheap, and are in every hitting set
            if self.probe(OTHER[side], unit) == (OTHER[side], unit):
                self._minimal[OTHER[side]].append(unit)
        yield from self._by_hitting(side, LightestHittingSets(self.units, deadline, weights))

    def _by_hitting(self, side: Side, hitter: HittingSets) -> Iterator[Mask]:
        with hitter:
            for known in self._minimal[side]:
                hitter.block(known)
            for known in self._minimal[OTHER[side]]:
                hitter.hit(known)
            while (candidate := hitter.next()) is not None:
                found, evidence = self.probe(side, candidate)
                if found == side:
                    hitter.block(answer := self.shrink(side, evidence))
                    yield answer
                while found != side:  # several disjoint sets a round
                    if not (missed := self.shrink(found, evidence)):
                        return
                    hitter.hit(missed)
                    candidate |= missed
                    found, evidence = self.probe(side, candidate)
