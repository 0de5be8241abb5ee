"""One feature's domain as moves away from a home value, on each of which the network is linear.

A *jump* is a variable that is 1 if the value lies in some other segment than home's. A *slide*
counts steps along a segment, from home or from where a jump lands.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import NamedTuple

from xdsl.errors import Refusal
from xdsl.ir.domains import Domain, Interval, Value, between
from xdsl.ir.models import Network
from xdsl.ir.numbers import Number, decimal, magnitude, whole

NUDGE = Fraction(1, 10**9)  # of a segment's width: how near a point goes to an open end
MOST_STEPS = 10**9  # a finer grid is searched as if continuous, and its points are rounded


class Line(NamedTuple):
    """An input of the network on a segment."""

    column: int
    slope: float
    intercept: float


class Segment(NamedTuple):
    domain: Domain  # one value, or an interval without the missing one
    lines: tuple[Line, ...]
    flat: bool  # the network cannot tell its values apart


class Centre(NamedTuple):
    """What a feature's difference is measured from, and how."""

    value: Value
    scale: Number | None
    counted: bool  # any change has a cost, however small


class Stop(NamedTuple):
    """A value of a segment, or an open end of it."""

    difference: Number
    changed: bool
    value: Value
    segment: Segment


class Variable(NamedTuple):
    stop: Stop  # where it starts, or lands
    step: Number  # 0 for a jump
    top: int
    whole: bool
    leads: bool


class Moves(NamedTuple):
    home: Stop
    variables: tuple[Variable, ...]

    def value(self, amounts: list[float]) -> Value:
        """The member of the domain that these values of the variables stand for."""
        stop = self.home
        shift: Number | float = 0
        made = [(v, amount) for v, amount in zip(self.variables, amounts, strict=True) if amount]
        for variable, _ in made:
            stop = stop if variable.step else variable.stop
        for variable, amount in made:
            if variable.stop is stop and variable.step:
                shift += variable.step * (int(amount) if amount.is_integer() else amount)
        if stop.value is None or not isinstance(domain := stop.segment.domain, Interval):
            return stop.value
        if not (shift or domain.low_open or domain.high_open):
            return stop.value
        value = stop.value + shift
        return _member(domain, decimal(value) if isinstance(value, float) else whole(value))

    def amounts(self, value: Value) -> list[float]:
        """The inverse of `value`, for moves that were made without a centre."""
        alone = not self.variables or self.variables[-1].stop is self.home
        amounts = []
        for stop, step, top, integral, _ in self.variables:
            if not ((alone and stop is self.home) or value in stop.segment.domain):
                amounts.append(0.0)
            elif value is None or stop.value is None or not step:
                amounts.append(1.0)
            elif integral:
                amounts.append(float((value - stop.value) // step))
            else:
                amounts.append(min(top, (float(value) - float(stop.value)) / float(step)))
        return amounts


def moves_of(network: Network, feature: int, domain: Domain, centre: Centre | None) -> Moves:
    """Home is the value nearest to the centre, so no move lessens the difference."""
    segments = _segments(network, feature, domain)
    stops = [_stop(part, centre) for segment in segments for part in _cut(segment, centre)]
    home = min(stops, key=lambda stop: stop[:2])
    variables = _slides(home, leads=True)
    for stop in stops:
        if stop is not home and feature in _columns(network):
            variables += [Variable(stop, 0, 1, True, True), *_slides(stop, leads=False)]
    return Moves(home, tuple(variables))


@lru_cache(maxsize=32)
def _columns(network: Network) -> dict[int, list[int]]:
    columns: dict[int, list[int]] = {}
    for index, column in enumerate(network.columns):
        columns.setdefault(column.feature, []).append(index)
    return columns


@lru_cache(maxsize=1 << 13)
def _segments(network: Network, feature: int, domain: Domain) -> list[Segment]:
    indices = _columns(network).get(feature, [])
    pieces = [(index, piece) for index in indices for piece in network.columns[index].pieces]
    parts: list[Domain]
    if isinstance(domain, Interval):
        parts = [replace(domain, missing=False)] if domain.has_values else []
        for cut in dict.fromkeys(piece.domain for _, piece in pieces):
            sides = (cut, *cut.complement())
            parts = [both for part in parts for side in sides if not (both := part & side).empty]
    else:
        parts = [domain.only(value) for value in sorted(domain.values)]
    segments = []
    for part in parts + [domain.only(None)] * domain.missing:
        member = part.pick()
        lines = [Line(i, p.slope, p.intercept) for i, p in pieces if member in p.domain]
        flat = part.fixed or not any(line.slope for line in lines)
        if not (flat or part.bounded):
            raise Refusal("the native engine needs a range for each open input of a network")
        segments.append(Segment(part, tuple(lines), flat))
    return segments


def _cut(segment: Segment, centre: Centre | None) -> list[Segment]:
    """Parts on which the cost has no step, and from which the centre is no gap."""
    domain = segment.domain
    if centre is None or (at := centre.value) is None or not isinstance(domain, Interval):
        return [segment]
    if not (centre.counted or centre.scale is None) and (domain.grid is None or at in domain):
        return [segment]
    sides = Interval(at, at), Interval(-inf, at, high_open=True), Interval(at, inf, low_open=True)
    parts = [part for side in sides if not (part := domain & side).empty]
    return [Segment(part, segment.lines, segment.flat or part.fixed) for part in parts] or [segment]


def _stop(segment: Segment, centre: Centre | None) -> Stop:
    domain = segment.domain
    if centre is None or centre.value is None or not domain.has_values:
        value = domain.pick() if segment.flat or isinstance(domain.low, float) else domain.low
        changed = centre is not None and value != centre.value
        return Stop(int(changed), changed, value, segment)
    at, scale = centre.value, centre.scale
    nearest = domain.low if at < domain.low else domain.high if at > domain.high else at
    assert not isinstance(nearest, float)
    changed = scale != 0 and (nearest is not at or at not in domain)
    if scale is None or not changed:
        return Stop(int(changed), changed, nearest, segment)
    return Stop(magnitude(nearest - at) * scale, True, nearest, segment)


def _slides(stop: Stop, leads: bool) -> list[Variable]:
    domain, slides = stop.segment.domain, []
    if not stop.segment.flat:
        assert isinstance(domain, Interval) and stop.value is not None
        for end in domain.high, domain.low:
            assert not isinstance(end, float)
            if not (span := end - stop.value):
                continue
            if domain.grid and (steps := magnitude(span) // domain.grid.step) <= MOST_STEPS:
                step = domain.grid.step if span > 0 else -domain.grid.step
                slides.append(Variable(stop, step, steps, True, leads))
            else:
                slides.append(Variable(stop, span, 1, False, leads))
    return slides


def _member(domain: Interval, number: Number) -> Value:
    """The number, or else a member of the domain beside it."""
    if number in domain:
        return number
    low, high = domain.low, domain.high
    near = min(max(number, low), high)
    assert not isinstance(near, float)
    if domain.grid:
        return domain.grid.at_most(near)
    room = NUDGE * (high - low if domain.bounded else 1)
    return (
        near if near in domain else (domain & between(near - room, near + room, True, True)).pick()
    )
