"""That a list of reasons or contrasts is complete, or starts with the lightest.

Every reason meets every contrast. So some sets of the other side, each proved on the model, leave a
Boolean question: does any set that meets them all escape the list?
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from xdsl.certificates.script import Obligation, Script
from xdsl.certificates.smtlib import conjunction, disjunction, ite, negation, numeral, symbol, total
from xdsl.certificates.subject import Subject
from xdsl.protocol import Deadline, Mask, members
from xdsl.queries.subsets import OTHER, Side, Subsets


class Duality(Subsets):
    def __init__(self, subject: Subject, side: Side) -> None:
        super().__init__(subject.session.check, list(subject.facts.units))
        self.subject, self.side = subject, side
        self.weights = [subject.goal.weights.get(next(members(unit)), 1) for unit in self.units]

    def search(self, count: int | None, deadline: Deadline) -> list[Mask]:
        """Lists some sets again, for the sets of the other side that turn up on the way."""
        if self.subject.goal.smallest:
            sets = self.smallest(self.side, self.weights, deadline)
        else:
            sets = self.minimal(self.side, deadline)
        with closing(sets):
            return list(islice(sets, count))

    def obligations(self, listed: Sequence[Mask], complete: bool) -> Iterator[Obligation]:
        subject, other = self.subject, OTHER[self.side]
        duals = self._minimal[other]
        named = [(f"{other.title()} {n}: {subject.names(d)}", d) for n, d in enumerate(duals, 1)]
        if other == "contrast":
            kept = ((note, self.everything & ~dual) for note, dual in named)
            proves = f"A change to each of these sets can overturn {subject.claimed}."
            yield subject.overturned("duals", kept, proves)
        else:
            cases = ((note, subject.keeping(dual)) for note, dual in named)
            yield subject.forced("duals", cases, f"Each of these sets forces {subject.claimed}.")
        if complete:
            script, chosen = self._meeting(named)
            for number, answer in enumerate(listed, start=1):
                note = f"It does not hold answer {number}: {subject.names(answer)}"
                script.require(negation(conjunction(_among(chosen, answer))), note)
            proves = (
                f"Each set that meets all the duals holds an answer, so no {self.side} is missed."
            )
            yield script.obligation("complete", "unsat", proves)
        if subject.goal.smallest:
            yield self._lightest(named, listed)

    def _lightest(self, duals: Sequence[tuple[str, Mask]], listed: Sequence[Mask]) -> Obligation:
        script, chosen = self._meeting(duals)
        weights = dict(zip(self.units, map(numeral, self.weights), strict=True))
        weight = total(ite(chosen[unit], weights[unit], "0.0") for unit in self.units)
        script.lines.append(f"(define-fun weight () Real {weight})")
        beaten = "false"
        for answer in reversed(listed):
            lighter = f"(< weight {total(_among(weights, answer))})"
            later = conjunction([negation(conjunction(_among(chosen, answer))), beaten])
            beaten = disjunction([lighter, f"\n  {later}"])
        for number, answer in enumerate(listed, start=1):
            script.note(f"Answer {number}: {self.subject.names(answer)}")
        script.require(beaten, "It is lighter than an answer, and holds no earlier one.")
        proves = (
            f"No {self.side} is smaller or lighter than an answer, but for the earlier answers."
        )
        return script.obligation("least", "unsat", proves)

    def _meeting(self, duals: Sequence[tuple[str, Mask]]) -> tuple[Script, dict[Mask, str]]:
        """An unknown set that meets each dual, as a Boolean for each feature or group."""
        script, units = Script(self.subject.task.features), self.subject.facts.units
        chosen = {unit: f"$has.{n}.{symbol(units[unit], n)}" for n, unit in enumerate(units)}
        script.lines += (f"(declare-const {name} Bool)" for name in chosen.values())
        for note, dual in duals:
            script.require(disjunction(_among(chosen, dual)), note)
        return script, chosen


def _among(terms: dict[Mask, str], chosen: Mask) -> list[str]:
    return [term for unit, term in terms.items() if unit & chosen]
