"""What every explanation rests on: some values force a claim, or a point overturns it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from xdsl.certificates import printed
from xdsl.certificates.meaning import Scope
from xdsl.certificates.script import Obligation, Script
from xdsl.certificates.smtlib import disjunction
from xdsl.errors import Refusal
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, Formula, Predicts, all_of, negate
from xdsl.ir.models import Model
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.spec import Explain, Task
from xdsl.protocol import Found, Mask, OutOfTime, Session, members
from xdsl.queries.evidence import Evidence
from xdsl.results.records import Shown


class Subject:
    """The instance that is explained, with the prediction that the answers print."""

    def __init__(
        self, task: Task, goal: Explain, facts: Evidence, prediction: Shown, session: Session
    ) -> None:
        self.task, self.goal, self.facts, self.session = task, goal, facts, session
        self.given = task.given[goal.subject]
        self.everything: Mask = sum(facts.units)
        self.claim, self.claimed = facts.claim, task.query.asked
        if isinstance(goal.about, Model):
            label = printed.position(goal.about.classes, prediction)
            self.claim = Predicts(goal.about, BARE, frozenset([label]))
            self.claimed += f" = {prediction}"
        # If only the library's rounding makes the claim true, it fails where it does by more.
        self.rounded = facts.near_tie and not Evaluator({BARE: facts.anchor}).holds(facts.claim)
        self.failure = all_of(facts.problem.formulas) if self.rounded else negate(self.claim)

    @property
    def overturning(self) -> Problem:
        """Where the claim fails."""
        setting = self.facts.setting
        constraints = (*setting.constraints, Constraint(self.failure))
        return replace(setting, constraints=constraints, anchor=None)

    def keeping(self, kept: Mask) -> Formula:
        return printed.agreeing(self.task, BARE, {i: self.given[i] for i in members(kept)})

    def names(self, chosen: Mask) -> str:
        return ", ".join(self.task.features[i].name for i in members(chosen)) or "nothing"

    def forced(self, name: str, cases: Iterable[tuple[str, Formula]], proves: str) -> Obligation:
        """The claim holds wherever one of the cases does."""
        script = Script(self.task.features)
        scope = script.anywhere(self.facts.setting)
        script.holds(self.failure, scope, f"This fails: {self.claimed}")
        terms = [(note, script.formula(case, scope)) for note, case in cases]
        script.require(disjunction(script.either("case", terms)))
        return script.obligation(name, "unsat", proves)

    def overturned(self, name: str, cases: Iterable[tuple[str, Mask]], proves: str) -> Obligation:
        """In each case, the claim fails at a point that keeps these features."""
        script = Script(self.task.features)
        known: list[tuple[Mask, Scope]] = []  # one point often serves many cases
        for note, kept in cases:
            scope = next((scope for changed, scope in known if not changed & kept), None)
            if scope is None:
                found = self._counterexample(kept)
                scope = script.witness(self.facts.setting, found.points() if found else None, note)
                script.holds(self.failure, scope, f"This fails: {self.claimed}")
                known += [(found.changed, scope)] if found else []
            script.holds(self.keeping(kept), scope, f"{note}. It keeps {self.names(kept)}.")
        return script.obligation(name, "sat", proves)

    def _counterexample(self, kept: Mask) -> Found | None:
        with suppress(OutOfTime, Refusal):
            if isinstance(found := self.session.check(kept), Found):
                return found
        return None
