"""Hands the ensembles or networks that are left in a case to their engine."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache

from xdsl.clock import uncounted
from xdsl.errors import located
from xdsl.ir.formulas import BARE, Output, Sum, calls_in, instances_in
from xdsl.ir.models import Ensemble
from xdsl.ir.problem import Constraint, Problem
from xdsl.protocol import Deadline, Optimum, Refuted, Session, Unbounded

from .boxes import point_near
from .fan import calls_alone
from .joint.layout import Layout, layout_of
from .joint.merging import Call, merger_of
from .joint.session import Joint, JointSession
from .refusals import refusal
from .target import Target, target_of
from .ties import tied, ties_between

MOST_KEPT = 256


@dataclass(frozen=True, slots=True)
class Share:
    """The part of a case that an engine takes, and the constraints that it may not meet."""

    problem: Problem
    target: Target
    unseen: tuple[Constraint, ...]
    joint: Joint | None = None  # if the target's model stands for several calls

    def open(self, deadline: Deadline) -> Session:
        family = "ensemble" if isinstance(self.target.model.body, Ensemble) else "network"

        def engine() -> Session:
            return _opener(family)(self.problem, self.target, deadline)

        with located(next((c.span for c in self.problem.constraints), None)):
            if self.joint:
                return JointSession(self.joint, self.problem, self.target, engine)
            return engine()


@cache
def _opener(family: str) -> Callable[[Problem, Target, Deadline], Session]:
    with uncounted():
        if family == "ensemble":
            from .ensemble.engine import open_session
        else:
            from .network.engine import open_session
    return open_session


def share_of(problem: Problem, objective: Sum | None) -> Share | None:
    """For a case without trees. None if no constraint or objective is about models alone."""
    aimed = [objective] if objective else []
    calls = dict.fromkeys(calls_in(*aimed))
    seen: list[Constraint] = []
    unseen: list[Constraint] = []
    for constraint in problem.constraints:
        read = calls_alone(constraint.formula)
        calls |= dict.fromkeys(read)
        (seen if read else unseen).append(constraint)
    if not calls:
        return None
    span = seen[-1].span if seen else None
    called = {instance for _, instance in calls}
    scores_only = all(isinstance(term, Output) for aim in aimed for term, _ in aim.parts)
    may_pair = scores_only and problem.anchor is None
    if may_pair and len(called) == 1:
        called |= _partner(called, problem)
    instances = tuple(name for name in problem.boxes if name in called)
    others = [name for name in instances_in(*aimed) if name not in called]
    if len(instances) > 1 + may_pair or not all(d.fixed for n in others for d in problem.boxes[n]):
        raise refusal("cannot search an ensemble or a network on this many open instances", span)
    boxes = {name: box for name, box in problem.boxes.items() if name in (instances[0], *others)}
    anchor = problem.anchor if BARE in called else None
    part = Problem(problem.features, boxes, tuple(seen), objective, anchor)
    with located(span):
        if len(calls) > 1 or len(instances) > 1:
            return _merged(problem, part, tuple(calls), instances, tuple(unseen))
        target = target_of(part.formulas) if seen else Target(*next(iter(calls)), ((),))
    return Share(part, target, tuple(unseen))


def _partner(called: set[str], problem: Problem) -> set[str]:
    """The instances of the first tie that reads a called one."""
    ties = filter(None, (tied(formula, problem.boxes) for formula in problem.formulas))
    pairs = ({left.instance, right.instance} for left, right, _ in ties)
    return next((pair for pair in pairs if pair & called), set())


def _merged(
    case: Problem,
    part: Problem,
    calls: tuple[Call, ...],
    instances: tuple[str, ...],
    unseen: tuple[Constraint, ...],
) -> Share:
    """The engine's part of a case, said of one model on one instance."""
    layout, boxes = Layout(len(case.features)), part.boxes
    if len(instances) > 1:
        left, right = (case.boxes[name] for name in instances)
        ties = ties_between(instances[0], instances[1], case.formulas, case.boxes)
        layout = layout_of(left, right, ties, ordered=isinstance(calls[0][0].body, Ensemble))
        boxes = {instances[0]: layout.box(left, right)}
    merger = merger_of(calls, instances, layout)
    merged = Problem(
        (*case.features, *(case.features[feature] for feature in layout.apart)),
        boxes,
        tuple(Constraint(merger.formula(c.formula), c.span) for c in part.constraints),
        part.objective and merger.term(part.objective),
        part.anchor,
    )
    return Share(merged, merger.target(part.formulas), unseen, Joint(instances, layout))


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
        asked = problem.formulas, problem.objective, problem.anchor is None, share.joint
        key = asked, *problem.boxes.items()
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
