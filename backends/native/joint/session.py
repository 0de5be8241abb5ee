"""A session on a merged model, which answers with the points of the instances behind it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from xdsl.ir.domains import Points
from xdsl.ir.formulas import Formula
from xdsl.ir.problem import Problem
from xdsl.protocol import Found, Mask, Optimum, Refuted, Session, Unbounded

from ..refusals import refusal
from ..target import Target
from .layout import LEFT, Layout


@dataclass(frozen=True, slots=True)
class Joint:
    instances: tuple[str, ...]  # one or two
    layout: Layout

    def points(self, points: Points) -> Points:
        sides = self.layout.points(points[self.instances[LEFT]])
        return {**points, **dict(zip(self.instances, sides, strict=False))}


class JointSession(Session):
    """It opens no engine where merging has already left no way to meet the target."""

    def __init__(
        self, joint: Joint, problem: Problem, target: Target, engine: Callable[[], Session]
    ) -> None:
        self._joint, self._objective = joint, problem.objective
        empty = any(domain.empty for domain in problem.boxes[target.instance])
        self._engine = engine() if target.alternatives and not empty else None

    def check(self, pinned: Mask = 0) -> Found | Refuted:
        if self._engine is None:
            return Refuted()
        outcome = self._engine.check(pinned)
        self.exact = self._engine.exact
        if isinstance(outcome, Refuted):
            return outcome
        return Found(lambda: self._joint.points(outcome.points()), outcome.changed)

    def minimize(self) -> Optimum | Refuted | Unbounded:
        assert self._objective is not None
        if self._engine is None or not self._objective.parts:
            found = self.check()
            return (
                Optimum(found.points(), self._objective.constant)
                if isinstance(found, Found)
                else found
            )
        outcome = self._engine.minimize()
        self.exact = self._engine.exact
        if isinstance(outcome, Optimum):
            return replace(outcome, points=self._joint.points(outcome.points))
        return outcome

    def require(self, formula: Formula) -> None:
        raise refusal("cannot add a constraint to a search of several models")

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()
