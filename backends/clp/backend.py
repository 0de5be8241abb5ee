"""Answers problems in exact rationals, by a search in Prolog over clpq."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count
from math import inf

from xdsl.errors import XplError
from xdsl.ir.domains import Points
from xdsl.ir.formulas import BARE, Formula
from xdsl.ir.numbers import Bound, Number, whole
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
from .swipl import Swipl


def create(solver: str | None = None) -> Backend:
    if solver is not None and solver.lower() != "clpq":
        raise XplError(f"the clp back end has no solver `{solver}`", hint="its only one is `clpq`")
    return ClpBackend()


class ClpBackend:
    def __init__(self) -> None:
        self._swipl = Swipl()
        self._serials = count()
        self._held: dict[str, int] = {}  # how many facts of each problem the process has
        self._closed: list[str] = []  # problems that it may forget

    def open(self, problem: Problem, deadline: Deadline) -> Session:
        return ClpSession(self, f"p{next(self._serials)}", problem, deadline)

    def close(self) -> None:
        self._swipl.close()

    def ask(
        self, name: str, facts: Sequence[str], goal: str, deadline: Deadline
    ) -> Iterator[list[str]]:
        """Runs a goal on a problem's facts. A new process takes over from one that was killed."""
        deadline.check()
        if not self._swipl.alive:
            self._swipl, self._held, self._closed = Swipl(), {}, []
        news = f"maplist(forget, {listed(self._closed)}), "
        news += f"add({listed(facts[self._held.get(name, 0) :])})"
        self._held[name], self._closed = len(facts), []
        return self._swipl.ask(f"{news}, {goal}", deadline)

    def release(self, name: str) -> None:
        if self._held.pop(name, None) is not None:
            self._closed.append(name)


class ClpSession(Session):
    def __init__(self, backend: ClpBackend, name: str, problem: Problem, deadline: Deadline):
        self._backend, self._name, self._deadline = backend, name, deadline
        self._lowering = Lowering(problem)
        self._writer = Facts(name, self._lowering.program)
        self._facts = [fact.term for fact in self._writer.objective()]

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        pins = (pin for i in members(pinned) for pin in equations(self._lowering.pin(i)))
        match list(self._ask(f"check({self._name}, {listed(pins)})")):
            case [["point", _, *values]]:
                points, anchor = self._points(values), self._lowering.problem.anchor
                return Found(lambda: points, differing(points[BARE], anchor) if anchor else 0)
        return Refuted(pinned)

    def minimize(self) -> Optimum | Refuted | Unbounded:
        floor: Bound = -inf
        best: Optimum | Refuted | Unbounded = Refuted()
        try:
            for line in self._ask(f"minimum({self._name})"):
                match line:
                    case ["floor", bound]:
                        floor = _number(bound)
                    case ["point", infimum, *values]:
                        best = Optimum(self._points(values), _number(infimum))
                    case ["unbounded"]:
                        best = Unbounded()
        except OutOfTime:
            if not isinstance(best, Optimum):
                raise
            return Optimum(best.points, floor, proved=False)
        return best

    def require(self, formula: Formula) -> None:
        self._lowering.require(formula)

    def close(self) -> None:
        self._backend.release(self._name)

    def _ask(self, goal: str) -> Iterator[list[str]]:
        self._facts += (fact.term for fact in self._writer.unwritten())
        return self._backend.ask(self._name, self._facts, goal, self._deadline)

    def _points(self, words: Sequence[str]) -> Points:
        values = dict(zip(words[::2], words[1::2], strict=True))
        unknowns = self._lowering.program.unknowns
        return self._lowering.points({u: _number(values[u.name]) for u in unknowns})


def _number(text: str) -> Number:
    return whole(Fraction(text.replace("r", "/")))
