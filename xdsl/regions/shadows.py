"""A problem's projection, as cells.

Constraints are taken one by one, and a variable is eliminated as soon as no later one reads it. So
the paths of a tree on an open `F` shrink to a few cells before the paths for `CE` multiply them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from xdsl.ir.domains import Points
from xdsl.ir.formulas import (
    Formula,
    Output,
    Predicts,
    Same,
    Var,
    calls_in,
    conjuncts,
    instances_in,
    walk,
)
from xdsl.ir.problem import Problem
from xdsl.protocol import Deadline
from xdsl.regions.boxes import outermost
from xdsl.regions.cells import Cell
from xdsl.regions.elimination import Projection
from xdsl.regions.oracle import Oracle, without_redundant_rows
from xdsl.regions.splitting import Splitting

BATCH = 5000  # cells that are compared with each other, of a list that may be endless


class Stage(NamedTuple):
    formula: Formula
    lone: frozenset[Var]  # read here once, and not later
    projection: Projection


def shadows(
    problem: Problem,
    kept: Sequence[Var],
    oracle: Oracle,
    deadline: Deadline,
    points: Points | None = None,
) -> Iterator[list[Cell]]:
    """Batches of cells whose union is the projection or, given points, a part that holds them."""
    splitting = Splitting(problem, frozenset(kept), deadline, points)
    formulas = [part for f in _ordered(problem, kept) for part in conjuncts(splitting.unfold(f))]
    thin = partial(without_redundant_rows, oracle=oracle)
    stages: list[Stage] = []
    live = frozenset(kept)
    for formula in reversed(formulas):
        reads = Counter(_variables(formula, len(problem.features)))
        lone = frozenset(var for var, times in reads.items() if times == 1) - live
        projection = Projection(live, not stages, splitting.guide, thin, deadline)
        stages.append(Stage(formula, lone, projection))
        live = live.union(reads)
    stages.reverse()

    def through(stage: Stage, batch: list[Cell]) -> Iterator[Cell]:
        parts = (part for cell in batch for part in splitting.cells(cell, *stage[:2]))
        found = chain.from_iterable(map(stage.projection.shadows, parts))
        return found if points is None else islice(found, 1)

    hidden = sorted(var for var in live.difference(kept) if var.instance in problem.boxes)
    start = Cell({var: problem.boxes[var.instance][var.feature] for var in [*kept, *hidden]})
    streams: list[Iterator[Cell]] = [iter([start])]
    while streams:
        if not (batch := list(islice(streams[-1], BATCH))):
            streams.pop()
        elif len(streams) > len(stages):
            yield batch
        else:
            streams.append(through(stages[len(streams) - 1], [batch[i] for i in outermost(batch)]))


def _ordered(problem: Problem, kept: Sequence[Var]) -> list[Formula]:
    """Instance by instance, hidden ones first: its trees, its other constraints, then its ties."""
    shown = {var.instance for var in kept}
    open_ones = [name for name, box in problem.boxes.items() if not all(d.fixed for d in box)]
    open_ones.sort(key=shown.__contains__)

    def turn(formula: Formula) -> tuple[int, int, bool, bool]:
        ranks = [open_ones.index(name) for name in instances_in(formula) if name in open_ones]
        return min(ranks, default=0), len(ranks), not calls_in(formula), isinstance(formula, Same)

    return sorted(problem.formulas, key=turn)


def _variables(formula: Formula, features: int) -> Iterator[Var]:
    for node in walk(formula):
        if isinstance(node, Var):
            yield node
        elif isinstance(node, Predicts | Output):
            yield from (Var(node.instance, feature) for feature in range(features))
