"""What is left of a program once a float solver has made every choice. It is settled exactly."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from fractions import Fraction
from math import inf

from xdsl.ir.domains import INTEGERS, between
from xdsl.ir.numbers import Bound, Number
from xdsl.lowering.program import (
    Assignment,
    Bit,
    Condition,
    Cut,
    Linear,
    Program,
    Require,
    Row,
    Unknown,
    combine,
    just,
)
from xdsl.protocol import Deadline

from ..smt.solver import Least, Solver
from .formulation import Formulation, Line
from .thresholds import ONE

GRACE = 0.5  # seconds to repair what a solver had found when time ran out


class Cell:
    """Rows that imply the program, each with a sum that is 1 where the solver's choice holds."""

    def __init__(
        self,
        formulation: Formulation,
        values: Assignment,
        whole: Collection[Unknown],
        pins: Assignment,
        deadline: Deadline,
    ) -> None:
        self._formulation, self._program = formulation, formulation.program
        self._values, self._pins, self._deadline = values, pins, deadline
        self._walls = [w for ladder in formulation.ladders.values() for w in ladder.walls(values)]
        self._counts = {
            u: values[u] for u in self._program.unknowns if u.sort == "int" and u in whole
        }

    def rounded(self) -> Assignment:
        """The solver's values, moved between their thresholds. They may break other rows."""
        walls: dict[Unknown, list[Cut]] = {}
        for _, cut in self._walls:
            walls.setdefault(cut.unknown, []).append(cut)
        values = {
            u: _inside(u, walls.get(u, ()), self._values.get(u)) for u in self._program.unknowns
        }
        return {**values, **self._pins}

    def choices(self) -> list[Line]:
        """Rows that keep a solver in this cell."""
        bits = (u for u in self._values if u.sort == "bit")
        return [Line(Linear({bit: 1}, -self._values[bit]), equal=True) for bit in bits]

    def point(self, keep_counts: bool) -> Assignment | None:
        found = self._solver(keep_counts).solve()
        return None if isinstance(found, list) else found

    def least(self, keep_counts: bool) -> Least | None:
        solver = self._solver(keep_counts)
        return None if isinstance(found := solver.solve(), list) else solver.minimize(found)

    def exclusion(self, below: Bound | None = None) -> Line:
        """A row against the choices that leave no point here, or none with an objective `below`."""
        parts = self._parts()
        if isinstance(below, int | Fraction) and self._program.objective is not None:
            parts.append((ONE, Row(self._program.objective - Linear({}, below), "<")))
        solver = self._solver_of([condition for guard, condition in parts if guard is ONE])
        choices = [(guard, condition) for guard, condition in parts if guard is not ONE]
        core = solver.solve([solver.encoding.condition(condition) for _, condition in choices])
        assert isinstance(core, list)
        return Line(combine(((choices[position][0], 1) for position in core), 1 - len(core)))

    def _solver(self, keep_counts: bool) -> Solver:
        counts = _equations(self._counts) if keep_counts else []
        return self._solver_of([*(condition for _, condition in self._parts()), *counts])

    def _solver_of(self, conditions: Sequence[Condition]) -> Solver:
        program = Program(
            self._program.unknowns, [*map(Require, conditions)], self._program.objective
        )
        return Solver(program, Deadline(max(self._deadline.remaining, GRACE)))

    def _parts(self) -> list[tuple[Linear, Condition]]:
        formulation, values = self._formulation, self._values
        parts: list[tuple[Linear, Condition]] = [*self._walls]
        parts += ((ONE, row) for row in _equations(self._pins))
        parts += (
            (guard, row)
            for guard, row in formulation.guarded
            if guard.constant + sum(w * values.get(u, 0) for u, w in guard.weights.items()) > 0
        )
        for switch, bits in formulation.switches:
            bit, case = max(zip(bits, switch.cases, strict=True), key=lambda p: values[p[0]])
            for target, value in zip(switch.targets, case.values, strict=True):
                parts.append((just(bit), Row(just(target) - value, "=")))
        for unknown in self._program.unknowns:
            if unknown.sort == "bit" and unknown in values:
                on = bool(values[unknown])
                parts.append((just(unknown) if on else ONE - just(unknown), Bit(unknown, on)))
        return parts


def _equations(values: Assignment) -> list[Condition]:
    return [Row(Linear({unknown: 1}, -value), "=") for unknown, value in values.items()]


def _inside(unknown: Unknown, walls: Sequence[Cut], value: Number | None) -> Number:
    """The value, or else the nearest or a short one within the bounds and the walls."""
    room = between(unknown.low, unknown.high, grid=None if unknown.sort == "real" else INTEGERS)
    for wall in walls:
        if wall.below:
            room &= between(-inf, wall.threshold, high_open=not wall.closed)
        else:
            room &= between(wall.threshold, inf, low_open=wall.closed)
    if value is not None:
        nearest = min(max(value, room.low), room.high)
        if not isinstance(nearest, float) and nearest in room:
            return nearest
    return room.pick() or 0
