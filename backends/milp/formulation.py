"""A lowered program as linear rows over real and whole columns, still in exact numbers.

With a margin of 0 the rows are a relaxation: strict inequalities are closed, and a row whose big-M
would be infinite is left out. So if they have no solution, neither has the program.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from xdsl.errors import Span
from xdsl.ir.numbers import Bound, Number, magnitude, number_text
from xdsl.lowering.builder import compare
from xdsl.lowering.program import (
    NEVER,
    Assignment,
    Bit,
    Condition,
    Cut,
    Every,
    Linear,
    OneOf,
    Program,
    Require,
    Row,
    Some,
    Switch,
    Unknown,
    combine,
    factors,
    just,
)
from xdsl.protocol import Deadline

from .thresholds import ONE, Ladder, Threshold


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    """A row of the matrix: `linear` is at most 0, or is 0."""

    linear: Linear
    equal: bool = False
    note: str = ""


class Formulation:
    """`update` reads what the program has gained. `margin` is how far strict rows stay inside."""

    def __init__(self, program: Program, margin: Unknown) -> None:
        self.program = program
        self.margin = margin
        self.ladders: dict[Unknown, Ladder] = {}
        # Bits that are whole once the others are, so that no solver need branch on them.
        self.implied: set[Unknown] = set()
        # The program's own rows, each with what is 1 where it must hold.
        self.guarded: list[tuple[Linear, Row]] = []
        self.switches: list[tuple[Switch, list[Unknown]]] = []
        self.unbounded: list[tuple[Unknown, Span | None]] = []  # why rows were left out
        self.fitted = False  # some row has a model's weights, on which exact arithmetic is slow
        self._lines: list[Line] = []
        self._thresholds: dict[Unknown, dict[Threshold, Unknown]] = defaultdict(dict)
        self._sums: dict[Unknown, Linear] = {}  # targets that are sums over their cases
        self._indicators: dict[Condition, Linear] = {}
        self._families: dict[Unknown, OneOf] = {}
        self._pairs: list[Row] = []
        self._count = self._read = 0
        self._note = ""
        self._span: Span | None = None

    def update(self, deadline: Deadline) -> None:
        for statement in self.program.statements[self._read :]:
            deadline.check()
            self._read += 1
            self._note = statement.note
            self._span = statement.span if isinstance(statement, Require) else None
            match statement:
                case Require(Some((Row() as first, Row() as second))):
                    choice = just(self._bit("z", "which of two alternatives holds"))
                    self._imply(choice, first)
                    self._imply(ONE - choice, second)
                case Require(condition):
                    self._imply(ONE, condition)
                case OneOf(bits):
                    self._families.update(dict.fromkeys(bits, statement))
                    self._add(Linear(dict.fromkeys(bits, 1), -1), equal=True)
                case Switch():
                    self._switch(statement)
        self.ladders = {u: Ladder(u, binaries) for u, binaries in self._thresholds.items()}

    def expand(self, linear: Linear) -> Linear:
        """The same sum over columns."""
        if not any(unknown in self._sums for unknown in linear.weights):
            return linear
        parts = ((self._sums.get(u) or just(u), weight) for u, weight in linear.weights.items())
        return combine(parts, linear.constant)

    def lines(self, shown: Assignment | None = None) -> list[Line]:
        """All the rows. An unknown that meets only thresholds is left to their binaries.

        For a reader, `shown` ties those too, within bounds that keep its values possible.
        """
        lines = list(self._lines)
        read = {u for _, row in self.guarded for u in row.linear.weights}
        read.update(self.program.objective.weights if self.program.objective else ())
        for unknown, ladder in self.ladders.items():
            note = f"the thresholds of {unknown.meaning}"
            lines += (Line(linear, note=note) for linear in ladder.order())
            if unknown in read or shown is not None:
                kept = shown.get(unknown) if shown else None
                ties = self._tie(ladder, unknown not in read, kept)
                lines += (Line(linear, note=note) for linear in ties)
        note = "implied by constraints on two unknowns"
        return lines + [Line(linear, note=note) for linear in self._strengthened()]

    def _tie(self, ladder: Ladder, clamp: bool, kept: Number | None) -> Iterator[Linear]:
        """The unknown lies in the cell that the binaries choose."""
        unknown = ladder.unknown
        low, high = unknown.low, unknown.high
        marks = [m for m in (low, high, kept) if m is not None and not isinstance(m, float)]
        marks += (threshold.at for threshold in ladder.thresholds)
        if clamp:
            low, high = max(low, min(marks) - 1), min(high, max(marks) + 1)
        assert not isinstance(self.margin.low, float)
        margin = self.margin.low * (max(marks) - min(marks) or 1)
        cells = ladder.narrowed(ladder.cells(low, high), margin, kept)
        for ends, sign in zip(zip(*cells, strict=True), (1, -1), strict=True):
            if end := ladder.by_cell(ends):
                yield combine([(end, sign), (just(unknown), -sign)])
            else:
                self.unbounded.append((unknown, None))

    def _strengthened(self) -> Iterator[Linear]:
        floors: dict[tuple[Unknown, Unknown], list[Linear]] = defaultdict(list)
        for row in self._pairs:
            first, second = sorted(row.linear.weights, key=lambda u: u not in self.ladders)
            for linear in [row.linear, -row.linear] if row.op == "=" else [row.linear]:
                if second in self.ladders:
                    ladder = self.ladders[first]
                    yield from ladder.implications(self.ladders[second], linear, row.op == "<")
                elif first in self.ladders and second not in self._sums:
                    floors[first, second].append(linear)
        for (first, second), rows in floors.items():
            yield from self.ladders[first].floor(second, rows)

    def _switch(self, switch: Switch) -> None:
        """A bit for each case. Those that imply a condition add up to at most its indicator."""
        bits = [
            self._bit("p", f"case {i} of {switch.note or switch.targets[0].meaning}")
            for i in range(len(switch.cases))
        ]
        if not any(_has_rows(case.condition) for case in switch.cases):
            self.implied.update(bits)
        self._note = switch.note or switch.targets[0].meaning
        self._add(Linear(dict.fromkeys(bits, 1), -1), equal=True)
        self.switches.append((switch, bits))
        groups: dict[Hashable, dict[Condition, list[Unknown]]] = defaultdict(dict)
        for bit, case in zip(bits, switch.cases, strict=True):
            for part in factors(case.condition):
                groups[self._subject(part)].setdefault(part, []).append(bit)
        for group in groups.values():
            for part in group:
                takers = (b for other in group if self._implies(other, part) for b in group[other])
                self._imply(Linear(dict.fromkeys(takers, 1)), part)
        for index, target in enumerate(switch.targets):
            values = dict(zip(bits, (case.values[index] for case in switch.cases), strict=True))
            if any(value.weights for value in values.values()):
                for bit, value in values.items():
                    self._imply(just(bit), Row(just(target) - value, "="))
            else:
                self._sums[target] = Linear(
                    {b: v.constant for b, v in values.items() if v.constant}
                )

    def _subject(self, condition: Condition) -> Hashable:
        """The same for conditions that may imply one another."""
        match condition:
            case Cut(unknown) | Bit(unknown):
                return self._families.get(unknown, unknown)
            case Every(parts) | Some(parts):
                return self._subject(parts[-1])
        return condition

    def _implies(self, first: Condition, second: Condition) -> bool:
        match first, second:
            case _ if first == second:
                return True
            case Cut(), Cut() if first.unknown is second.unknown and first.below == second.below:
                lower, upper = (first, second) if first.below else (second, first)
                return (lower.threshold, lower.closed) <= (upper.threshold, upper.closed)
            case Bit(one, True), Bit(other, False) if one in self._families:
                return one is not other and self._families[one] is self._families.get(other)
            case Some(parts), _:
                return all(self._implies(part, second) for part in parts)
            case _, Every(parts):
                return all(self._implies(first, part) for part in parts)
            case _, Some(parts):
                return any(self._implies(first, part) for part in parts)
            case Every(parts), _:
                return any(self._implies(part, second) for part in parts)
        return False

    def _imply(self, guard: Linear, condition: Condition) -> None:
        """The condition holds where the guard is above 0. A guard of rows is 0 or 1."""
        for part in factors(condition):
            if not isinstance(part, Row):
                self._add(guard - self._indicator(part))
                continue
            self.guarded.append((guard, part))
            if guard is ONE and len(part.linear.weights) == 2:
                self._pairs.append(part)
            linear = self.expand(part.linear)
            row = part if linear is part.linear else compare(linear, part.op)
            if isinstance(row, Row):
                self._row(guard, row)
            elif row == NEVER:
                self._add(guard)

    def _row(self, guard: Linear, row: Row) -> None:
        linear = row.linear
        discrete = all(unknown.sort == "bit" for unknown in linear.weights)
        if row.op == "<" and discrete and linear.constant >= 0:
            # Some bit must lower the sum, which rules out the tie in which none moves it.
            self._add(guard - Linear({u: 1 for u, w in linear.weights.items() if w < 0}))
        # No rounded point lands on a fitted boundary, so an optional margin is asked for there too.
        fitted = not discrete and _is_fitted(linear)
        self.fitted |= fitted
        if row.op == "<" or (row.op == "<=" and fitted and not self.margin.low):
            size = max(magnitude(weight) * width(u) for u, weight in linear.weights.items())
            linear = combine([(linear, 1), (just(self.margin), size)])
        if guard is ONE:
            self._add(linear, row.op == "=")
            return
        for side in [linear, -linear] if row.op == "=" else [linear]:
            if isinstance(big := side.high, float):
                ends = ((u, u.high if w > 0 else u.low) for u, w in side.weights.items())
                self.unbounded += ((u, self._span) for u, end in ends if isinstance(end, float))
            elif big > 0:
                self._add(combine([(side, 1), (guard, big)], -big))

    def _indicator(self, condition: Condition) -> Linear:
        """A sum that is above 0 only where the condition holds, and can be 1 wherever it does."""
        match condition:
            case Bit(unknown, on):
                return self.expand(just(unknown) if on else ONE - just(unknown))
            case Cut(unknown, at, closed, below):
                binaries, threshold = self._thresholds[unknown], Threshold(at, closed)
                if threshold not in binaries:
                    meaning = f"{unknown.name} {'<=' if closed else '<'} {number_text(at)}"
                    binaries[threshold] = self._bit("t", meaning)
                return just(binaries[threshold]) if below else ONE - just(binaries[threshold])
            case Some(parts):
                return combine((self._indicator(part), 1) for part in parts)
        if condition not in self._indicators:
            bit = self._bit("z", "an alternative holds")
            if not any(isinstance(part, Row) for part in factors(condition)):
                self.implied.add(bit)
            self._indicators[condition] = just(bit)
            self._imply(just(bit), condition)
        return self._indicators[condition]

    def _bit(self, prefix: str, meaning: str) -> Unknown:
        self._count += 1
        return Unknown(f"{prefix}{self._count}", "bit", 0, 1, meaning)

    def _add(self, linear: Linear, equal: bool = False) -> None:
        self._lines.append(Line(linear, equal, self._note))


def width(unknown: Unknown) -> Number:
    """The length of its range, or 1 where that is 0 or infinite."""
    length: Bound = unknown.high - unknown.low
    return 1 if isinstance(length, float) or not length else length


def columns_of(linears: Iterable[Linear]) -> list[Unknown]:
    return list(dict.fromkeys(unknown for linear in linears for unknown in linear.weights))


def _is_fitted(linear: Linear) -> bool:
    """Whether several weights are floats with many binary digits, as no user writes them."""
    return sum(weight.denominator % 2**20 == 0 for weight in linear.weights.values()) > 1


def _has_rows(condition: Condition) -> bool:
    if isinstance(condition, Every | Some):
        return any(map(_has_rows, condition.parts))
    return isinstance(condition, Row)
