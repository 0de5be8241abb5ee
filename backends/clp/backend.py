"""Answers problems in exact rationals, by a search in Prolog over clpq."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from math import inf

from xdsl.errors import XplError
from xdsl.ir.domains import Points
from xdsl.ir.formulas import BARE, Formula
from xdsl.ir.numbers import Number, divide
from xdsl.ir.problem import Problem
from xdsl.lowering.translation import Lowering
from xdsl.protocol import (
    Backend,
    Deadline,
    Found,
    Mask,
    Optimum,
    OutOfTime,
    Refuted,
    Session,
    Unbounded,
    differing,
    members,
)

from .facts import Facts, equations, listed
from .swipl import Reply, Swipl


def create(solver: str | None = None) -> Backend:
    if solver is not None and solver.lower() != "clpq":
        raise XplError(f"the clp back end has no solver `{solver}`", hint="its only one is `clpq`")
    return ClpBackend()


class ClpBackend:
    def __init__(self) -> None:
        self.swipl = Swipl()
        self._serials = count()

    def open(self, problem: Problem, deadline: Deadline) -> Session:
        return ClpSession(self, f"p{next(self._serials)}", problem, deadline)

    def close(self) -> None:
        self.swipl.close()


class ClpSession(Session):
    def __init__(self, backend: ClpBackend, name: str, problem: Problem, deadline: Deadline):
        self._backend, self._name, self._deadline = backend, name, deadline
        self._lowering = Lowering(problem, deadline)
        self._writer = Facts(name, self._lowering.program)
        self._facts = [fact.term for fact in self._writer.objective()]

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        pins = (pin for i in members(pinned) for pin in equations(self._lowering.pin(i)))
        lines, _ = self._ask(f"check({self._name}, {listed(pins)})")
        if "point" not in lines:
            return Refuted(pinned)
        points, anchor = self._points(lines["point"][1:]), self._lowering.problem.anchor
        return Found(lambda: points, differing(points[BARE], anchor) if anchor else 0)

    def minimize(self) -> Optimum | Refuted | Unbounded:
        lines, finished = self._ask(f"minimum({self._name})")
        if "unbounded" in lines:
            return Unbounded()
        if "point" not in lines:
            return Refuted()
        infimum, *values = lines["point"]
        if finished:
            return Optimum(self._points(values), _number(infimum))
        floor = _number(lines["floor"][0]) if "floor" in lines else -inf
        return Optimum(self._points(values), floor, proved=False)

    def require(self, formula: Formula) -> None:
        self._lowering.require(formula)

    def close(self) -> None:
        self._backend.swipl.release(self._name)

    def _ask(self, goal: str) -> Reply:
        """A reply that is finished, or at least has a point."""
        for fact in self._writer.unwritten():
            self._deadline.check()
            self._facts.append(fact.term)
        self._deadline.check()
        if not self._backend.swipl.alive:
            self._backend.swipl = Swipl()
        reply = self._backend.swipl.ask(self._name, self._facts, goal, self._deadline)
        if not (reply.finished or "point" in reply.lines):
            raise OutOfTime
        return reply

    def _points(self, words: Sequence[str]) -> Points:
        values = dict(zip(words[::2], words[1::2], strict=True))
        unknowns = self._lowering.program.unknowns
        return self._lowering.points({u: _number(values[u.name]) for u in unknowns})


def _number(text: str) -> Number:
    return divide(*(int(part, 16) for part in text.split("/")))
