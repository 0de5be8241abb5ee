"""Picks the back end for each problem, and hands over to the next when one refuses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TypeVar
from weakref import finalize

from xdsl.clock import uncounted
from xdsl.errors import Refusal, XplError, did_you_mean
from xdsl.ir.formulas import Formula
from xdsl.ir.paths import only_trees
from xdsl.ir.problem import Problem
from xdsl.protocol import Backend, Deadline, Found, Mask, Optimum, Refuted, Session, Unbounded
from xdsl.queries.nearby import is_small, minimize_nearby

BACKENDS = ("auto", "native", "smt", "milp", "clp")
Reply = TypeVar("Reply")


class Backends:
    """The user's choice, and the back ends that a run has loaded for it so far."""

    def __init__(self, choice: str = "auto", solver: str | None = None) -> None:
        if choice not in BACKENDS:
            raise XplError(f"there is no back end `{choice}`", hint=did_you_mean(choice, BACKENDS))
        if solver and choice == "auto":
            choice = "smt" if solver.lower() == "z3" else "milp"
        self.choice = choice
        self._solvers = {"milp": "HIGHS"} if choice == "auto" else {choice: solver}
        self._loaded: dict[str, Backend] = {}
        if choice != "auto":
            self[choice]  # so that a missing program or an unknown solver is reported once

    def __getitem__(self, name: str) -> Backend:
        if name not in self._loaded:
            with uncounted():
                module = import_module(f"xdsl.backends.{name}.backend")
                self._loaded[name] = module.create(self._solvers.get(name))
        return self._loaded[name]

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()


class BackendPool:
    """Keeps back ends from run to run, with all that they have prepared."""

    def __init__(self) -> None:
        self._idle: dict[tuple[str, str | None], Backends] = {}
        finalize(self, _close_all, self._idle)

    @contextmanager
    def lend(self, choice: str, solver: str | None) -> Iterator[Backends]:
        backends = self._idle.pop((choice, solver), None) or Backends(choice, solver)
        try:
            yield backends
        except BaseException:  # an interrupted solver is in no state to go on from
            backends.close()
            raise
        if self._idle.setdefault((choice, solver), backends) is not backends:
            backends.close()


def _close_all(idle: Mapping[tuple[str, str | None], Backends]) -> None:
    for backends in idle.values():
        backends.close()


class Solver:
    """The back ends as one task sees them. It remembers what the answer rests on."""

    def __init__(self, backends: Backends, deadline: Deadline) -> None:
        self.backends = backends
        self.deadline = deadline
        self.backend = "native" if backends.choice == "auto" else backends.choice
        self.proof_is_exact = True

    def open(self, problem: Problem) -> Session:
        choice = self.backends.choice
        return _Relay(self, problem, ("native", "milp", "smt") if choice == "auto" else (choice,))

    def exact(self, problem: Problem) -> Session:
        """For reasoning about answers, which must be exact whatever back end found them."""
        return _Relay(self, problem, ("native", "smt"), credited=False)

    def check(self, problem: Problem) -> Found | Refuted:
        with self.open(problem) as session:
            found = session.check()
            if isinstance(found, Refuted):
                return found
            points = found.points()  # while the session is open
            return Found(lambda: points)

    def minimize(self, problem: Problem) -> Optimum | Refuted | Unbounded:
        choice = self.backends.choice
        try:
            if choice in ("auto", "native"):
                return self._minimize(("native",), problem)
        except Refusal:
            if choice == "native":
                raise
        chain = _solvers_for(problem) if choice == "auto" else (choice,)
        return minimize_nearby(problem, partial(self._minimize, chain))

    def _minimize(self, chain: Sequence[str], problem: Problem) -> Optimum | Refuted | Unbounded:
        with _Relay(self, problem, chain) as session:
            return session.minimize()


class _Relay(Session):
    def __init__(
        self, solver: Solver, problem: Problem, chain: Sequence[str], credited: bool = True
    ) -> None:
        self._solver = solver
        self._problem = problem
        self._chain = list(chain)
        self._credited = credited
        self._contradictory = problem.contradictory
        self._required: list[Formula] = []
        self._session: Session | None = None

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        if self._contradictory:
            return Refuted()
        return self._ask(lambda session: session.check(pinned))

    def minimize(self) -> Optimum | Refuted | Unbounded:
        if self._contradictory:
            return Refuted()
        return self._ask(lambda session: session.minimize())

    def require(self, formula: Formula) -> None:
        if not self._contradictory:
            self._ask(lambda session: session.require(formula))
            self._required.append(formula)

    def close(self) -> None:
        if self._session is not None:
            self._solver.proof_is_exact &= self._session.exact
            self._session.close()
            self._session = None

    def _ask(self, question: Callable[[Session], Reply]) -> Reply:
        while True:
            self._solver.deadline.check()
            try:
                return question(self._session or self._start())
            except Refusal:
                if len(self._chain) == 1:
                    raise
                self.close()
                del self._chain[0]
                if self._chain == ["milp", "smt"]:
                    self._chain = list(_solvers_for(self._problem))

    def _start(self) -> Session:
        solver, name = self._solver, self._chain[0]
        self._session = session = solver.backends[name].open(self._problem, solver.deadline)
        for formula in self._required:
            session.require(formula)
        if self._credited and name != "native":
            solver.backend = name
        return session


def _solvers_for(problem: Problem) -> tuple[str, ...]:
    """z3 is exact and loads far sooner than CVXPY, but it optimizes slowly over large trees."""
    suits_z3 = only_trees(problem) and (problem.objective is None or is_small(problem))
    return ("smt",) if suits_z3 else ("milp", "smt")
