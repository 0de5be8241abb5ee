"""Hands the one ensemble or network that is left in a case to its engine."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache

from xdsl.clock import uncounted
from xdsl.errors import located
from xdsl.ir.formulas import BARE, Sum, calls_in, instances_in
from xdsl.ir.models import Ensemble
from xdsl.ir.problem import Constraint, Problem
from xdsl.protocol import Deadline, Optimum, Refuted, Session, Unbounded

from .boxes import point_near
from .fan import sole_call
from .refusals import refusal
from .target import Target, target_of

MOST_KEPT = 256


@dataclass(frozen=True, slots=True)
class Share:
    """The part of a case that an engine takes, and the constraints that it never sees."""

    problem: Problem
    target: Target
    unseen: tuple[Constraint, ...]

    def open(self, deadline: Deadline) -> Session:
        family = "ensemble" if isinstance(self.target.model.body, Ensemble) else "network"
        with located(next((c.span for c in self.problem.constraints), None)):
            return _opener(family)(self.problem, self.target, deadline)


@cache
def _opener(family: str) -> Callable[[Problem, Target, Deadline], Session]:
    with uncounted():
        if family == "ensemble":
            from .ensemble.engine import open_session
        else:
            from .network.engine import open_session
    return open_session


def share_of(problem: Problem, objective: Sum | None) -> Share | None:
    """For a case without trees. None if no constraint or objective is about one model alone."""
    aimed = [objective] if objective else []
    calls = dict.fromkeys(calls_in(*aimed))
    seen: list[Constraint] = []
    unseen: list[Constraint] = []
    for constraint in problem.constraints:
        if call := sole_call(constraint.formula):
            calls[call] = None
        (seen if call else unseen).append(constraint)
    if not calls:
        return None
    (model, instance), *more = calls
    span = seen[-1].span if seen else None
    others = [name for name in instances_in(*aimed) if name != instance]
    if more or not all(domain.fixed for name in others for domain in problem.boxes[name]):
        raise refusal("takes one ensemble or network on one open instance", span)
    formulas = tuple(constraint.formula for constraint in seen)
    with located(span):
        target = target_of(formulas) if formulas else Target(model, instance, ((),))
    boxes = {name: box for name, box in problem.boxes.items() if name in (instance, *others)}
    anchor = problem.anchor if instance == BARE else None
    return Share(
        Problem(problem.features, boxes, tuple(seen), objective, anchor), target, tuple(unseen)
    )


class Engines:
    """The sessions that one problem's cases have opened, kept for the next call."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self._sessions: dict[Hashable, Session] = {}
        self._optima: dict[Session, Optimum | Refuted | Unbounded] = {}
        self._exact = True

    @property
    def exact(self) -> bool:
        return self._exact and all(session.exact for session in self._sessions.values())

    def session(self, share: Share) -> Session:
        problem = share.problem
        key = problem.formulas, problem.objective, problem.anchor is None, *problem.boxes.items()
        if (session := self._sessions.get(key)) is None:
            if len(self._sessions) >= MOST_KEPT:
                self.close()
            if problem.anchor is not None:  # an engine's anchor lies in its box
                problem = replace(problem, anchor=point_near(problem.anchor, problem.boxes[BARE]))
            session = self._sessions[key] = replace(share, problem=problem).open(self._deadline)
        return session

    def minimize(self, share: Share) -> Optimum | Refuted | Unbounded:
        session = self.session(share)
        if session not in self._optima:
            self._optima[session] = session.minimize()
        return self._optima[session]

    def close(self) -> None:
        self._exact = self.exact
        self._optima.clear()
        while self._sessions:
            self._sessions.popitem()[1].close()
