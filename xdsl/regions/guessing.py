"""Tries random points, which costs far less than a solver while the regions cover little."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from random import Random

from xdsl.ir.domains import Choice, Domain, Points, Value
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.problem import Problem
from xdsl.regions.cells import Cell
from xdsl.regions.splitting import values_of

TRIES = 100
STEPS = 1000  # that a range of reals is cut into


def uncovered(problem: Problem, cells: Sequence[Cell], start: Points) -> Points | None:
    """A solution in none of the cells, made by drawing some values of another solution anew."""
    rng = Random(len(cells))
    for _ in range(TRIES):
        share = rng.random()
        points = {
            name: tuple(
                _drawn(domain, value, rng) if rng.random() < share else value
                for domain, value in zip(box, start[name], strict=True)
            )
            for name, box in problem.boxes.items()
        }
        values = values_of(points)
        covered = any(cell.holds(values) for cell in reversed(cells))
        if not covered and all(map(Evaluator(points).holds, problem.formulas)):
            return points
    return None


def _drawn(domain: Domain, old: Value, rng: Random) -> Value:
    low, high = domain.low, domain.high
    if isinstance(low, float) or isinstance(high, float) or domain.fixed:
        return old
    if isinstance(domain, Choice):
        return rng.choice(sorted(domain.values))
    value = low + (high - low) * Fraction(rng.randrange(1, STEPS), STEPS)
    return domain.grid.at_most(value) if domain.grid else value
