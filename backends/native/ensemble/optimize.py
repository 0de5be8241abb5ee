"""The closest point that meets a target, and the least score. Both narrow from two sides."""

from __future__ import annotations

from collections.abc import Sequence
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
SAFETY = 1 - Fraction(1, 10**9)  # covers the rounding of a bound that was proved in floats


class Best(NamedTuple):
    cells: Indices
    bound: Number | None  # a lower bound if time ran out, and none if the cells are the best


def cheapest(searches: Sequence[Search], costs: Costs) -> Best | None:
    """A search under a tight budget is quick, so rising budgets cost little and leave a bound."""
    best, lower, upper = None, 0.0, inf
    try:
        for search in searches:
            if (cells := next(search.run(costs, upper), None)) is not None:
                best, upper = cells, search.budget
                break
        while best is not None and lower < upper:
            budget = upper if lower > CLOSE * upper else (lower + upper) / 2
            for search in searches:
                for best in search.run(costs, min(budget, upper)):  # noqa: B007
                    upper = search.budget
            lower = budget
    except OutOfTime:
        if best is None:
            raise
        return Best(best, max(0, Fraction(lower) * SAFETY - (1 - SAFETY)))
    return None if best is None else Best(best, None)


def lowest(
    forest: Forest,
    alternatives: Sequence[tuple[Margin, ...]],
    costs: Costs,
    score: Margin,
    deadline: Deadline,
) -> Best | None:
    """Bisects on the score, and after each failure tries to prove that nothing beats the best."""
    negated = tuple((output, -weight) for output, weight in score.weights)
    _, start, unit, _ = rounded(forest, negated)
    lower = score.offset - start - unit * (2 << WORTH_BITS)
    searches = [Search(forest, (*m, Margin(negated, 0, True)), deadline) for m in alternatives]

    def below(limit: Number) -> Indices | None:
        for search, margins in zip(searches, alternatives, strict=True):
            search.aim((*margins, Margin(negated, limit - score.offset, strict=True)))
            for cells in search.run(costs, tidy=False):
                return cells
        return None

    if (best := below(lower + unit * (4 << WORTH_BITS))) is None:
        return None
    upper, proving = lead(score, forest.outputs(best)), False
    try:
        while lower < upper:
            limit = upper if proving else Fraction(lower + upper, 2)
            if (cells := below(limit)) is None:
                lower, proving = limit, True
            else:
                best, upper, proving = cells, lead(score, forest.outputs(cells)), False
    except OutOfTime:
        return Best(best, lower)
    return Best(best, None)
