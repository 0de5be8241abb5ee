"""The smt back end: pySMT on z3, incremental and exact."""

from __future__ import annotations

from math import inf

from xdsl.errors import XplError
from xdsl.ir.formulas import Formula
from xdsl.ir.problem import Problem
from xdsl.lowering.translation import Lowering
from xdsl.protocol import (
    Backend,
    Deadline,
    Found,
    Mask,
    Optimum,
    Refuted,
    Session,
    Unbounded,
    members,
)

from .encoding import Node
from .solver import Solver


class SmtSession(Session):
    def __init__(self, lowering: Lowering, deadline: Deadline) -> None:
        self._lowering = lowering
        self._solver = Solver(lowering.program, deadline)
        self._pins: dict[int, Node] = {}

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        features = list(members(pinned))
        result = self._solver.solve([self._pin(feature) for feature in features])
        if isinstance(result, list):
            return Refuted(sum(1 << features[position] for position in result))
        return self._lowering.found(result)

    def minimize(self) -> Optimum | Refuted | Unbounded:
        if isinstance(start := self._solver.solve(), list):
            return Refuted()
        least = self._solver.minimize(start)
        if least.proved and least.bound == -inf:
            return Unbounded()
        return Optimum(self._lowering.points(least.values), least.bound, least.proved)

    def require(self, formula: Formula) -> None:
        self._lowering.require(formula)

    def _pin(self, feature: int) -> Node:
        if feature not in self._pins:
            self._pins[feature] = self._solver.encoding.assignment(self._lowering.pin(feature))
        return self._pins[feature]


class SmtBackend:
    def open(self, problem: Problem, deadline: Deadline) -> Session:
        return SmtSession(Lowering(problem, deadline), deadline)

    def close(self) -> None:
        pass


def create(solver: str | None = None) -> Backend:
    if solver is not None and solver.casefold() != "z3":
        raise XplError(f"the smt back end has no solver `{solver}`", hint="it runs on `z3`")
    return SmtBackend()
