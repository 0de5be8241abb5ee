"""An ensemble, as one switch for each tree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

from xdsl.ir.domains import Choice, Domain, Interval
from xdsl.ir.models import Ensemble, split_at
from xdsl.ir.numbers import Number, divide, whole
from xdsl.lowering.builder import Builder
from xdsl.lowering.program import Case, Linear, combine, every
from xdsl.lowering.slots import Slot

Reading: TypeAlias = Mapping[tuple[int, int], Number]  # a weight for an instance and an output
Narrowed: TypeAlias = dict[Slot, Domain]


def lower_ensemble(
    builder: Builder,
    ensemble: Ensemble,
    instances: Sequence[Sequence[Slot]],
    readings: Mapping[str, Reading],
    ordered: Sequence[tuple[Slot, Slot]] = (),
) -> list[Linear]:
    """Weighted sums of outputs, each named by its meaning.

    Several instances go through each tree together, so where they share slots their leaves cancel.
    In each pair of `ordered` slots, the first is known to be at most the second.
    """
    totals: list[list[Linear]] = [[] for _ in readings]
    for tree, root in enumerate(ensemble.roots.tolist()):
        routes: list[tuple[tuple[int, ...], Narrowed]] = [((), {})]
        for slots in instances:
            routes = [
                ((*leaves, leaf), narrower)
                for leaves, narrowed in routes
                for leaf, narrower in _descend(ensemble, root, slots, narrowed)
                if not any(_exceeds(narrower.get(a), narrower.get(b)) for a, b in ordered)
            ]
        cases = [
            Case(
                every(slot.within(domain) for slot, domain in narrowed.items()),
                tuple(_value(ensemble, r, leaves, instances) for r in readings.values()),
            )
            for leaves, narrowed in routes
        ]
        meanings = [f"tree {tree} of {meaning}" for meaning in readings]
        for total, value in zip(totals, builder.switch(cases, meanings), strict=True):
            total.append(value)
    share = divide(1, ensemble.divisor)
    return [
        combine(
            ((value, share) for value in total),
            share * sum(w * Fraction(float(ensemble.base[i])) for (_, i), w in reading.items()),
        )
        for total, reading in zip(totals, readings.values(), strict=True)
    ]


def _descend(
    ensemble: Ensemble, root: int, slots: Sequence[Slot], narrowed: Narrowed
) -> Iterator[tuple[int, Narrowed]]:
    """The leaves that can be reached, and what the way there leaves of each domain."""
    stack = [(root, narrowed)]
    while stack:
        node, narrowed = stack.pop()
        if (feature := int(ensemble.feature[node])) < 0:
            yield node, narrowed
            continue
        slot = slots[feature]
        domain = narrowed.get(slot, slot.domain)
        count = domain.count if isinstance(domain, Choice) else 0
        for child, side in _sides(ensemble, node, count):
            if not (smaller := domain & side).empty:
                stack.append((child, {**narrowed, slot: smaller}))


@lru_cache(maxsize=1 << 16)
def _sides(ensemble: Ensemble, node: int, count: int) -> tuple[tuple[int, Domain], ...]:
    """Each child of a split on a feature with `count` categories, and the values that go there."""
    yes = split_at(ensemble, node, Choice(frozenset(), count) if count else Interval())
    others = [(int(ensemble.no[node]), no) for no in yes.complement()]
    return *others, (int(ensemble.yes[node]), yes)


def _exceeds(first: Domain | None, second: Domain | None) -> bool:
    """Whether every value of the first domain is above every value of the second."""
    if first is None or second is None:
        return False
    return first.low >= second.high and (first & second).empty


def _value(
    ensemble: Ensemble,
    reading: Reading,
    leaves: Sequence[int],
    instances: Sequence[Sequence[Slot]],
) -> Linear:
    constant: Number = 0
    parts: list[tuple[Linear, Number]] = []
    for (instance, output), weight in reading.items():
        leaf = leaves[instance]
        if value := ensemble.values.item(leaf, output):
            constant += weight * Fraction(value)
        for slope in ensemble.slopes.get(leaf, ()):
            if slope.output == output:
                slot = instances[instance][slope.feature]
                parts.append((slot.value, weight * Fraction(slope.weight)))
    return combine(parts, whole(constant))
