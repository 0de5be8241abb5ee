"""Owns the arrays of one search, and runs the kernels on them within the deadline."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

import numpy as np

from xdsl.clock import uncounted
from xdsl.errors import Refusal
from xdsl.ir.domains import Point
from xdsl.ir.forward import estimate, exact_outputs
from xdsl.ir.models import Model, Network
from xdsl.protocol import Deadline, Mask

from ..target import Margin
from . import branching
from .arrays import COUNTS, KEPT, OPEN, WORK, Circuit, Floats, Goal, Probe, Proof, Tableau
from .bounds import extent
from .branching import BOX, DOUBT, FULL, NARROW, PAUSED, PINS, REJECT, RESUME, STUCK

SLICE, LINEAR_SLICE = 50_000_000, 100_000  # operations between two looks at the clock
DEEPEST = 2000  # open cells
MOST_KEPT_BYTES = 1 << 26
MOST_DOUBTS = 2000
GRACE = 1.0  # seconds for the last small step, which is taken even if time has run out
CLEAR = 1e-8  # of a row's size: well above rounding errors, and the nudges off open ends
ALWAYS = Margin((), 1, False)


class Kernels:
    """Linear models need so little that they run uncompiled, until that has cost a load's worth."""

    def __init__(self) -> None:
        self.advance: Callable[..., int] = self._interpret
        self._credit = 2_000_000

    def _interpret(
        self,
        net: Circuit,
        goal: Goal,
        proof: Proof,
        probe: Probe,
        lp: Tableau,
        start: int,
        work: int,
    ) -> int:
        arguments = net, goal, proof, probe, lp, start, work
        self._credit -= 10 * net.into.size + 200
        if self._credit > 0 and len(net.concave) == 0:
            outcome = branching.advance(*arguments)
            self._credit -= work - lp.counts[WORK]
            return outcome
        with uncounted():
            from .compiled import advance
        self.advance = advance
        return advance(*arguments)


KERNELS = Kernels()


def meets(model: Model, margins: Sequence[Margin], point: Point) -> bool:
    """In floats where they leave no doubt, and otherwise exactly."""
    rough, errors = estimate(model, point)
    if all(
        sum(w * rough[i] - 2 * abs(w * errors[i]) for i, w in m.weights) > -m.offset
        for m in margins
    ):
        return True
    assert isinstance(model.body, Network)
    outputs = exact_outputs(model.body, point)
    leads = (sum(w * outputs[i] for i, w in m.weights) + m.offset for m in margins)
    return all(lead > 0 if m.strict else lead >= 0 for m, lead in zip(margins, leads, strict=True))


def too_close() -> Refusal:
    return Refusal("the network's margin is too near 0 for the native engine to decide")


def clearances(net: Circuit) -> Floats:
    return (CLEAR + 8 * net.roundoff) * net.size[len(net.concave) :]


def reaching(net: Circuit, margins: int, ignored: int = 0) -> Goal:
    """The goal of meeting the first rows by as much as can be, heedless of the next `ignored`."""
    rows = len(net.bias) - len(net.concave)
    graded, least = np.arange(rows) < margins, np.zeros(rows)
    least[margins : margins + ignored] = -inf
    clear = np.where(graded, clearances(net), -CLEAR / 10)
    return Goal(least, graded, clear, np.append(np.zeros(len(net.top)), inf))


class Search:
    """`point` holds the variables of what was last found, or is in doubt."""

    def __init__(self, net: Circuit, goal: Goal, anchor: Floats, deadline: Deadline) -> None:
        variables, (sums, sources) = len(net.top), net.into.shape
        rows, unknowns = sums + sources - variables, sources + 1 + 2 * sums
        size = (len(net.starts) + 7) // 8
        self.net, self.goal, self.deadline = net, goal, deadline
        self._doubts = 0
        self.proof = Proof(
            np.zeros(variables + sums + 1),
            np.concatenate([net.top, np.zeros(sums + 1)]),
            np.empty((32, 4, sums + 5)),
            np.empty(32, np.int64),
            np.zeros(COUNTS, np.int64),
            np.empty((2, variables)),
            np.empty(sources),
        )
        self._pins, self._changes = bytearray(size), bytearray(size)
        self._probe = Probe(
            start := np.concatenate([np.zeros(variables), net.bias]),
            start.copy(),
            anchor,
            np.empty(sums),
            np.empty(sums),
            np.frombuffer(self._pins, np.uint8),
            np.zeros(size, np.uint8),
            np.frombuffer(self._changes, np.uint8),
        )
        keys, loads, value, lower, upper, reduced, norms, scales = np.zeros((8, unknowns))
        basic, nonbasic, place = np.empty((3, unknowns), np.int64)
        self._lp = Tableau(
            np.empty((rows, sources + 1)),
            np.zeros(COUNTS, np.int64),
            basic,
            nonbasic,
            place,
            np.empty(unknowns + 8 * size, np.int64),
            keys,
            loads,
            value,
            lower,
            upper,
            reduced,
            norms,
            scales,
            np.empty((sums, sources + 2)),
        )
        self.point = self._probe.trial[:variables]

    @property
    def changed(self) -> Mask:
        """The features in which `point` differs from the anchor."""
        return int.from_bytes(self._changes, "little")

    def rows(self) -> Floats:
        """Their values at `point`."""
        return self._probe.nodes[len(self.net.concave) :]

    def confine(self, low: Floats | float, high: Floats) -> None:
        """Set the box, for a run that starts at BOX."""
        self.proof.low[: len(high)], self.proof.high[: len(high)] = low, high

    def ceiling(self, row: int) -> float:
        """A quick bound on a row over the whole box."""
        self.deadline = Deadline(GRACE)
        self.confine(0.0, self.net.top)
        self.run(BOX, quick=True)
        return extent(self.net, self.goal, self.proof, self._lp, len(self.net.concave) + row, 1.0)

    def check(self, pinned: Mask, holds: Callable[[Floats], object], quick: bool = False) -> int:
        """FOUND, REFUTED, or DOUBT if the point in doubt `holds`. PAUSED if `quick` does not do."""
        self._pins[:] = pinned.to_bytes(len(self._pins), "little")
        self._doubts = 0
        outcome = self.run(PINS, quick)
        while outcome == DOUBT and not holds(self.point):
            outcome = self.run(REJECT)
        return outcome

    def run(self, start: int, quick: bool = False) -> int:
        work = 0 if quick else SLICE if len(self.net.concave) else LINEAR_SLICE
        while True:
            self.deadline.check()
            outcome = KERNELS.advance(
                self.net, self.goal, self.proof, self._probe, self._lp, start, work
            )
            self._doubts += outcome == DOUBT
            if outcome == STUCK or self._doubts > MOST_DOUBTS:
                raise too_close()
            if outcome == FULL:
                self._make_room()
            elif outcome == NARROW:
                cells = self.proof.cells
                self.proof = self.proof._replace(cells=np.pad(cells, [(0, 0), (0, 0), (0, 12)]))
            elif outcome != PAUSED or quick:
                return outcome
            start = RESUME

    def _make_room(self) -> None:
        """Double the cells or, if a kept proof has grown too large, give it up."""
        cells, stack, counts = self.proof.cells, self.proof.stack, self.proof.counts
        size, top = len(stack), counts[OPEN]
        if counts[KEPT] and cells.nbytes > MOST_KEPT_BYTES:
            counts[KEPT] = 0
            stack[top:] = np.setdiff1d(np.arange(size), stack[:top])
            return
        if not counts[KEPT] and top > DEEPEST + 2 * len(self.net.top):
            raise too_close()  # it peels a fine grid off a boundary, step by step
        more = np.empty((2 * size, *cells.shape[1:]))
        more[:size] = cells
        self.proof = self.proof._replace(cells=more, stack=np.append(stack, range(size, 2 * size)))
