"""The closest point that meets a target, and the least score. Both narrow from two sides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import inf
from typing import NamedTuple

from xdsl.ir.numbers import Number
from xdsl.protocol import Deadline, OutOfTime

from ..target import Margin
from .forest import Forest, rounded
from .kernels.arrays import WORTH_BITS, Costs, Indices
from .search import Search, lead

CLOSE = 0.7  # once the bound is this share of the best cost, go for the proof
CLOSE_IN_LINF = 0.9
NEAR = Fraction(1, 1000)  # the same for a score, as a share of its span
SAFETY = 1 - Fraction(1, 10**9)  # covers the rounding of a bound that was proved in floats


class Best(NamedTuple):
    cells: Indices
    bound: Number | None  # a lower bound if time ran out, and none if the cells are the best
    lean: bool = False


def cheapest(searches: Sequence[Search], costs: Costs) -> Best | None:
    """A search under a tight budget is quick, so rising budgets cost little and leave a bound."""
    best, lower, upper, lean = None, 0.0, inf, False
    # Under linf alone the next point is seldom much cheaper, so a lower budget gains more.
    bisecting = not costs.tolls.any()

    def points_under(budget: float) -> Iterator[tuple[Indices, float]]:
        for search in searches:
            for cells in search.run(costs, min(budget, upper)):
                yield cells, search.budget

    try:
        while lower < upper:
            proving = lower > (CLOSE_IN_LINF if bisecting else CLOSE) * upper
            budget = upper if proving else (lower + upper) / 2
            for found in points_under(budget):
                best, upper = found
                lean = len(searches) == 1 and searches[0].drawn_in
                if bisecting or budget == inf:
                    break
            else:
                lower = budget
    except OutOfTime:
        if best is None:
            raise
        return Best(best, max(Fraction(0), Fraction(lower) * SAFETY - (1 - SAFETY)))
    return None if best is None else Best(best, None, lean)


def lowest(
    forest: Forest,
    alternatives: Sequence[tuple[Margin, ...]],
    costs: Costs,
    score: Margin,
    deadline: Deadline,
) -> Best | None:
    """Bisects on the score, and once that is near, tries after each failure for the proof."""
    negated = tuple((output, -weight) for output, weight in score.weights)
    _, start, unit, _ = rounded(forest, negated)
    span = unit * (4 << WORTH_BITS)
    lower: Number = score.offset - start - Fraction(span, 2)
    searches = [Search(forest, (*m, Margin(negated, 0, True)), deadline) for m in alternatives]

    def below(limit: Number) -> Indices | None:
        for search, margins in zip(searches, alternatives, strict=True):
            search.aim((*margins, Margin(negated, limit - score.offset, strict=True)))
            for cells in search.run(costs, tidy=False):
                return cells
        return None

    if (best := below(lower + span)) is None:
        return None
    upper, proving = lead(score, forest.outputs(best)), False
    try:
        while lower < upper:
            limit = upper if proving else Fraction(lower + upper, 2)
            if (cells := below(limit)) is None:
                lower, proving = limit, upper - limit < NEAR * span
            else:
                best, upper, proving = cells, lead(score, forest.outputs(cells)), False
    except OutOfTime:
        return Best(best, lower)
    return Best(best, None)
