"""Sessions on one linear model or ReLU network, over one box."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial

import numpy as np

from xdsl.errors import Refusal
from xdsl.ir.domains import Box, Point, Points
from xdsl.ir.formulas import BARE, Formula, Output, Sum
from xdsl.ir.models import Network
from xdsl.ir.problem import Problem
from xdsl.protocol import Deadline, Found, Mask, Optimum, Refuted, Session, differing

from ..cost import cost_of
from ..target import Margin, Target
from .arrays import Circuit, Floats, Goal
from .branching import FOUND, REFUTED
from .cells import MOST_UPDATES
from .descent import Descent
from .encoding import ROUNDOFF, Encoding
from .moves import moves_of
from .objectives import Effort, Score, effort_of, score_of
from .search import ALWAYS, Search, meets, reaching


def open_session(problem: Problem, target: Target, deadline: Deadline) -> Session:
    return NetworkSession(problem, target, deadline)


@lru_cache(maxsize=16)
def _encoding(network: Network, box: Box) -> Encoding:
    return Encoding(network, [moves_of(network, i, domain, None) for i, domain in enumerate(box)])


@lru_cache(maxsize=128)
def _prepared(encoding: Encoding, margins: tuple[Margin, ...]) -> tuple[Circuit, Goal]:
    net = encoding.circuit(margins or (ALWAYS,))
    net = net._replace(roundoff=net.roundoff + ROUNDOFF * MOST_UPDATES)
    return net, reaching(net, len(margins) or 1)


class NetworkSession(Session):
    def __init__(self, problem: Problem, target: Target, deadline: Deadline) -> None:
        assert isinstance(target.model.body, Network)
        self._network = target.model.body
        self._problem, self._target, self._deadline = problem, target, deadline
        self._box = problem.boxes[target.instance]
        self._anchor = problem.anchor if target.instance == BARE else None

    @cached_property
    def _encoding(self) -> Encoding:
        return _encoding(self._network, self._box)

    @cached_property
    def _searches(self) -> list[tuple[tuple[Margin, ...], Search]]:
        encoding, anchor = self._encoding, self._anchor
        start = encoding.amounts(anchor) if anchor else np.zeros(len(encoding.top))
        return [
            (margins, Search(*_prepared(encoding, margins), start, self._deadline))
            for margins in self._target.alternatives
        ]

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        searches, pinned = self._searches, pinned if self._anchor else 0
        for position, (margins, search) in enumerate(searches):
            outcome = search.check(pinned, partial(self._holds, margins, search))
            if outcome == REFUTED:
                continue
            searches.insert(0, searches.pop(position))  # it is the likeliest next time too
            changed = search.changed
            points = partial(self._decoded, search.point.copy(), changed)
            if self._anchor and outcome != FOUND:  # a change may be too slight to survive decoding
                changed = differing(points()[BARE], self._anchor)
            return Found(points, changed if self._anchor else 0)
        return Refuted(pinned)

    def minimize(self) -> Optimum | Refuted:
        assert self._problem.objective is not None
        objective = self._problem.objective
        aim = self._aim(objective)
        return Descent(aim, objective, self._target, self._points).minimize(self._deadline)

    def require(self, formula: Formula) -> None:
        raise Refusal("the native engine takes no further constraints on a network")

    def _aim(self, objective: Sum) -> Score | Effort:
        target = self._target
        call = target.model, target.instance
        if all(isinstance(t, Output) and (t.model, t.instance) == call for t, _ in objective.parts):
            return score_of(self._encoding, objective)
        cost = cost_of(objective, len(self._box))
        other = self._problem.boxes[cost.left if cost.right == target.instance else cost.right]
        if (cost.left == target.instance) == (cost.right == target.instance) or not all(
            domain.fixed for domain in other
        ):
            raise Refusal("the native engine measures distances only to a fully fixed instance")
        return effort_of(self._network, self._box, cost, tuple(d.pick() for d in other))

    def _holds(self, margins: tuple[Margin, ...], search: Search, amounts: Floats) -> bool:
        point = self._decoded(amounts, search.changed)[self._target.instance]
        return meets(self._target.model, margins, point)

    def _decoded(self, amounts: Floats, changed: Mask) -> Points:
        point = self._encoding.point(amounts)
        if anchor := self._anchor:
            point = tuple(v if changed >> i & 1 else anchor[i] for i, v in enumerate(point))
        return self._points(point)

    def _points(self, point: Point) -> Points:
        """Nothing constrains the other instances, so any of their points will do."""
        boxes, anchor = self._problem.boxes, self._problem.anchor
        others = (name for name in boxes if name != self._target.instance)
        points = {name: tuple(domain.pick() for domain in boxes[name]) for name in others}
        return points | ({BARE: anchor} if anchor else {}) | {self._target.instance: point}
