"""`abduce`, `contrast` and `attribute`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from xdsl.certificates import printed
from xdsl.certificates.duality import Duality
from xdsl.certificates.refinements import inflated, ranked
from xdsl.certificates.script import Obligation, Part, Script, Uncovered
from xdsl.certificates.smtlib import bounded, numeral
from xdsl.certificates.subject import Subject
from xdsl.certificates.verdicts import infeasible
from xdsl.errors import InternalFault
from xdsl.ir.formulas import BARE, Formula, Var, negate
from xdsl.ir.spec import Explain, Task
from xdsl.protocol import Mask, OutOfTime, members
from xdsl.queries.evidence import evidence
from xdsl.queries.posing import premises
from xdsl.queries.solver import Solver
from xdsl.results.records import Answer, Result


def explained(task: Task, goal: Explain, result: Result, solver: Solver) -> Iterator[Part]:
    facts, kind = evidence(task, goal, solver), task.query.kind
    if result.status == "infeasible":
        overturning = facts is not None and kind == "contrast"
        yield from infeasible(
            facts.overturning() if facts and overturning else premises(task), result, solver
        )
        return
    if facts is None or not result.answers:
        raise InternalFault("the result has nothing to explain")
    with solver.open(facts.problem) as session:
        subject = Subject(task, goal, facts, result.answers[0].prediction, session)
        if subject.rounded:
            yield Uncovered(f"{goal.subject} is a near tie, and is explained up to that rounding.")
        yield _own_values(subject, result.answers)
        if kind == "attribute":
            yield from _shares(subject, result.answers[0], solver)
            return
        sets = [_mask(task, answer) for answer in result.answers]
        solved = result.status == "solved"
        if kind == "contrast":
            yield _contrasts(subject, result.answers, sets)
            if solved:
                yield _least_change(subject, sets)
        else:
            yield _sufficient(subject, result.answers)
            if solved:
                yield _needed(subject, sets)
        if solved and (goal.smallest or not result.more):
            duality = Duality(subject, "contrast" if kind == "contrast" else "reason")
            try:
                duality.search(len(sets) + (not result.more), solver.deadline)
                yield from duality.obligations(sets, complete=not result.more)
            except OutOfTime:
                yield Uncovered("That the answers are the least, or all: time ran out.")
    for number, (answer, kept) in enumerate(zip(result.answers, sets, strict=True), start=1):
        if answer.constraints is not None:
            yield inflated(subject, _reason(subject, answer), kept, number, solver)
        if answer.losses:
            yield from ranked(subject, answer.losses, kept, number, solver)


def _mask(task: Task, answer: Answer) -> Mask:
    return sum(1 << index for index in printed.values(task, answer.features or {}))


def _values(task: Task, answer: Answer) -> Formula:
    return printed.agreeing(task, BARE, printed.values(task, answer.features or {}))


def _reason(subject: Subject, answer: Answer) -> Formula:
    if answer.constraints is None:
        return _values(subject.task, answer)
    variables = (Var(BARE, index) for index in members(_mask(subject.task, answer)))
    return printed.region(subject.task, variables, answer.constraints)


def _text(answer: Answer) -> str:
    values = (answer.features or {}).items()
    said = [f"{name} = {'missing' if value is None else value}" for name, value in values]
    return ", ".join([c.text for c in answer.constraints or ()] or said) or "nothing"


def _own_values(subject: Subject, answers: Sequence[Answer]) -> Obligation:
    task, facts, name = subject.task, subject.facts, subject.goal.subject
    script, points = Script(task.features), dict.fromkeys((BARE, name), facts.anchor)
    scope = script.witness(premises(task), points, f"{name} itself", printed=True)
    script.holds(subject.claim, scope, subject.claimed)
    for number, answer in enumerate(answers, start=1):
        script.holds(_values(task, answer), scope, f"Answer {number}: {_text(answer)}")
        if answer.constraints is not None:
            script.holds(_reason(subject, answer), scope, "")
        chosen = _mask(task, answer)
        units = {unit: label for unit, label in facts.units.items() if unit & chosen}
        named = answer.groups is None or set(answer.groups) == set(units.values())
        if sum(units) != chosen or not named or answer.prediction != facts.prediction:
            raise InternalFault(f"answer {number} has the wrong groups or prediction")
    if len(answers) > 1:
        sets = " ".join(str(_mask(task, answer)) for answer in answers)
        script.require(f"(distinct {sets})", "The answers differ. Each feature is a binary digit.")
    proves = f"{subject.claimed} holds, {name} meets the constraints, and the values are its own."
    return script.obligation("subject", "sat", proves)


def _sufficient(subject: Subject, answers: Sequence[Answer]) -> Obligation:
    cases = ((f"Answer {n}: {_text(a)}", _reason(subject, a)) for n, a in enumerate(answers, 1))
    return subject.forced("sufficient", cases, f"Each answer forces {subject.claimed}.")


def _each_unit(subject: Subject, sets: Sequence[Mask]) -> Iterator[tuple[str, Mask]]:
    """Each set, less one of its features or groups."""
    for number, chosen in enumerate(sets, start=1):
        for unit, name in subject.facts.units.items():
            if unit & chosen:
                yield f"Answer {number} without {name}", chosen & ~unit


def _needed(subject: Subject, sets: Sequence[Mask]) -> Obligation:
    proves = f"Without any one of an answer's reasons, {subject.claimed} can fail."
    return subject.overturned("minimal", _each_unit(subject, sets), proves)


def _contrasts(subject: Subject, answers: Sequence[Answer], sets: Sequence[Mask]) -> Obligation:
    task, name, setting = subject.task, subject.goal.subject, subject.facts.setting
    script = Script(task.features)
    for number, (answer, freed) in enumerate(zip(answers, sets, strict=True), start=1):
        point = printed.points(task, answer.instances)[name]
        points = {name: subject.facts.anchor, BARE: point}
        points = {instance: points[instance] for instance in setting.boxes}
        scope = script.witness(setting, points, f"The point of answer {number}", printed=True)
        script.holds(negate(subject.claim), scope, f"This fails: {subject.claimed}")
        note = f"It changes only {subject.names(freed)}."
        script.holds(subject.keeping(subject.everything & ~freed), scope, note)
        slots = {Var(name, i): scope.slots[Var(BARE, i)] for i in range(len(point))}
        printed.state_predictions(
            script, task, answer, replace(scope, slots=slots, facts={name: point})
        )
    proves = f"Each answer's point changes only its features, and overturns {subject.claimed}."
    return script.obligation("overturns", "sat", proves)


def _least_change(subject: Subject, sets: Sequence[Mask]) -> Obligation:
    cases = (
        (
            f"{note}: only {subject.names(rest)} may change",
            subject.keeping(subject.everything & ~rest),
        )
        for note, rest in _each_unit(subject, sets)
    )
    proves = f"If any one of an answer's features stays as well, {subject.claimed} cannot fail."
    return subject.forced("minimal", cases, proves)


def _shares(subject: Subject, answer: Answer, solver: Solver) -> Iterator[Part]:
    """The answer prints no explanation, so they are all found again, and certified as a list."""
    if answer.estimate:
        yield Uncovered("The shares, which are an estimate.")
        return
    duality = Duality(subject, "reason")
    try:
        reasons = duality.search(None, solver.deadline)
    except OutOfTime:
        yield Uncovered("The shares: time ran out.")
        return
    cases = (
        (f"Answer {n}: {subject.names(r)}", subject.keeping(r)) for n, r in enumerate(reasons, 1)
    )
    yield subject.forced("sufficient", cases, f"Each explanation forces {subject.claimed}.")
    yield _needed(subject, reasons)
    yield from duality.obligations(reasons, complete=True)
    script, count = Script(subject.task.features), numeral(len(reasons))
    script.require(f"(= {count} {numeral(answer.explanations or 0)})", "How many explanations?")
    for unit, name in subject.facts.units.items():
        share = (answer.shares or {})[name]
        holding = " ".join(numeral(bool(unit & reason)) for reason in reasons)
        ends = printed.span(share, printed.DIGITS)
        script.require(bounded(f"(/ (+ 0.0 {holding}) {count})", *ends), f"{name} has {share}")
    yield script.obligation("shares", "sat", "The shares are those of these explanations.")
