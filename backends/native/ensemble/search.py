"""Runs the compiled search under a deadline, and settles exactly what it leaves in doubt."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import inf

import numpy as np

from xdsl.ir.numbers import Number
from xdsl.protocol import Deadline, Mask

from ..target import Margin
from .forest import Forest, goal_of
from .kernels.arrays import Box, Costs, Indices, Relaxation, new_findings, new_scratch, new_stack
from .kernels.descend import CONFIRM, DOUBT, EXHAUSTED, FULL, IMPROVED, RESUME, START, descend

ALWAYS = Margin((), 0, strict=False)


class Search:
    """For points that meet all of some margins. Each run starts from the last one's prices."""

    def __init__(self, forest: Forest, margins: tuple[Margin, ...], deadline: Deadline) -> None:
        self._forest = forest
        self._deadline = deadline
        self.drawn_in = False  # no feature of the point just given can go home alone
        self.aim(margins)
        splits, count = len(self._goal.splits), len(self._margins)
        self._prices = np.zeros(2 * splits)
        self._stack = new_stack(forest.starts[-1], count, 2 * splits)
        self._found = new_findings(len(forest.axes), count, len(self._goal.roots))
        self._scratch = _scratch(forest, count)

    def aim(self, margins: tuple[Margin, ...]) -> None:
        """Take margins that differ from the earlier ones in offset and strictness alone."""
        self._margins = margins or (ALWAYS,)
        self._goal = goal_of(self._forest, self._margins)

    def run(
        self, costs: Costs, budget: float = inf, pinned: Mask = 0, tidy: bool = True
    ) -> Iterator[Indices]:
        """Ever cheaper points that cost less than the budget, until there is no cheaper one."""
        found, request = self._found, START
        found.budget[0] = budget
        pins = pinned.to_bytes(len(found.read), "little")
        while True:
            self._deadline.check()
            status = descend(
                self._forest.tests,
                self._goal,
                costs,
                self._prices,
                self._stack,
                found,
                *self._scratch,
                pins,
                request,
                tidy,
            )
            self.drawn_in = tidy and request != CONFIRM
            request = RESUME
            if status == EXHAUSTED:
                return
            if status == IMPROVED:
                yield found.best.copy()
            elif status == FULL:
                self._lengthen_stack()
            elif status == DOUBT and _met(self._margins, self._forest.outputs(found.trial)):
                request = CONFIRM

    @property
    def budget(self) -> float:
        """Just under the cost of the latest point."""
        return float(self._found.budget[0])

    @property
    def changed(self) -> Mask:
        """The features at which the latest point has a gap."""
        return int.from_bytes(self._found.changed.tobytes(), "little")

    @property
    def read(self) -> Mask:
        """The features that the latest run looked at."""
        return int.from_bytes(self._found.read.tobytes(), "little")

    def _lengthen_stack(self) -> None:
        splits, prices = self._stack.splits, self._stack.prices
        self._stack = self._stack._replace(
            splits=np.concatenate([splits, splits]), prices=np.concatenate([prices, prices])
        )


@lru_cache(maxsize=16)
def _scratch(forest: Forest, margins: int) -> tuple[Box, Relaxation]:
    """Searches can share it, since no slice leaves anything there for the next."""
    return new_scratch(forest.tests, margins, len(forest.test_of))


def lead(margin: Margin, outputs: Sequence[Number]) -> Number:
    return sum((weight * outputs[output] for output, weight in margin.weights), margin.offset)


def _met(margins: Sequence[Margin], outputs: Sequence[Number]) -> bool:
    return all(lead(m, outputs) > 0 if m.strict else lead(m, outputs) >= 0 for m in margins)
