"""The native back end: splits a problem into cases, each of them boxes or one engine's task."""

from __future__ import annotations

from dataclasses import replace

from xdsl.errors import Refusal, XplError
from xdsl.ir.formulas import Formula
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Backend, Deadline, Found, Mask, Optimum, Refuted, Session, Unbounded

from .case import Case
from .engines import Engines, share_of
from .frontier import Frontier
from .pins import Pins


def create(solver: str | None = None) -> Backend:
    if solver is not None:
        raise XplError("the native back end uses no solver", hint="leave out `--solver`")
    return Native()


class Native:
    def open(self, problem: Problem, deadline: Deadline) -> Session:
        case = Case(problem)
        if case.calls and not case.tree:
            share = share_of(problem, problem.objective)
            if share and not share.unseen and len(share.problem.boxes) == len(problem.boxes):
                return Whole(share.open(deadline), Cases(case, deadline))
        return Cases(case, deadline)

    def close(self) -> None:
        """Prepared models are cached by the modules that prepare them."""


class Cases(Session):
    def __init__(self, case: Case, deadline: Deadline) -> None:
        self._case = case
        self._problem = case.problem
        self._deadline = deadline
        self._required: list[Formula] = []
        self._engines = Engines(deadline)
        self._pins: Pins | None = None
        self._frontiers: dict[bool, Frontier] = {}  # with the objective, and without

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        if self._problem.anchor is None:
            outcome = self._search(optimizing=False)
            return Found(lambda: outcome.points) if isinstance(outcome, Optimum) else Refuted()
        if self._pins is None:
            problem = propagate(self._problem, *self._required) if self._required else self._problem
            self._pins = Pins(problem, self._engines, self._deadline)
        found = self._pins.check(pinned)
        self.exact = self._engines.exact
        return found

    def minimize(self) -> Optimum | Refuted | Unbounded:
        if self._problem.constraints or self._required or self._case.calls:
            return self._search(optimizing=True)
        best = self._case.relaxed()  # plain boxes, of which a query may send thousands
        assert best is not None
        return Unbounded() if isinstance(best.bound, float) else Optimum(best.points, best.bound)

    def _search(self, optimizing: bool) -> Optimum | Refuted | Unbounded:
        if (frontier := self._frontiers.get(optimizing)) is None:
            problem = self._problem
            if problem.anchor is not None or not optimizing:
                objective = problem.objective if optimizing else None
                problem = replace(problem, objective=objective, anchor=None)
            frontier = Frontier(problem, self._required, self._engines, self._deadline)
            self._frontiers[optimizing] = frontier
        outcome = frontier.best()
        self.exact = self._engines.exact
        return outcome

    def require(self, formula: Formula) -> None:
        self._required.append(formula)
        self._pins = None

    def close(self) -> None:
        self._engines.close()


class Whole(Session):
    """A problem that one engine takes as it is, until a new constraint makes cases of it."""

    def __init__(self, engine: Session, cases: Cases) -> None:
        self._inner = engine
        self._cases = cases

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        outcome = self._inner.check(pinned)
        self.exact &= self._inner.exact
        return outcome

    def minimize(self) -> Optimum | Refuted | Unbounded:
        outcome = self._inner.minimize()
        self.exact &= self._inner.exact
        return outcome

    def require(self, formula: Formula) -> None:
        self._cases.require(formula)
        if self._inner is not self._cases:
            try:
                self._inner.require(formula)
            except Refusal:
                self._inner.close()
                self._inner = self._cases

    def close(self) -> None:
        self._inner.close()
