"""`inflate` and `ranked`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import and_

from xdsl.certificates import printed
from xdsl.certificates.printed import TOLERANCE
from xdsl.certificates.script import Obligation, Part, Script, Uncovered
from xdsl.certificates.searching import example
from xdsl.certificates.smtlib import bounded, conjunction, disjunction, numeral
from xdsl.certificates.subject import Subject
from xdsl.errors import Refusal
from xdsl.ir.domains import Choice, Domain, Interval, Value, between
from xdsl.ir.evaluator import Evaluator
from xdsl.ir.formulas import BARE, And, Formula, Or, Var, Within, all_of, conjuncts, walk
from xdsl.ir.numbers import Number, magnitude
from xdsl.ir.simplify import Known, propagate
from xdsl.protocol import Mask, Optimum, OutOfTime, members
from xdsl.queries.refine import _score
from xdsl.queries.solver import Solver
from xdsl.results.conditions import conditions


def inflated(
    subject: Subject, region: Formula, kept: Mask, number: int, solver: Solver
) -> Obligation:
    features, setting = subject.task.features, subject.facts.setting
    script, known = Script(features), Known(propagate(setting).boxes)
    for index in members(kept):
        var, value = Var(BARE, index), subject.given[index]
        own = all_of(part for part in conjuncts(region) if var in walk(part))
        others = all_of(part for part in conjuncts(region) if var not in walk(part))
        reach = known.domain(var)
        for beyond in _just_outside(_values_of(known.formula(own), reach), reach, value):
            where = " and ".join(c.text for c in conditions(var, beyond, features))
            there = all_of([others, Within(var, beyond)])
            points = example(subject.overturning, solver, there)
            scope = script.witness(setting, points, f"A point where {where}")
            script.holds(subject.failure, scope, f"This fails: {subject.claimed}")
            script.holds(there, scope, "It lies there, and meets the answer's other constraints.")
    proves = f"No constraint of answer {number} can be widened, to within 1e-6."
    return script.obligation(f"widest-{number}", "sat", proves)


def _values_of(formula: Formula, reach: Domain) -> Domain:
    """Those that meet a simplified formula on one variable, whose alternatives allow `missing`."""
    match formula:
        case Within(_, domain):
            return reach & domain
        case And(parts):
            return reduce(and_, (_values_of(part, reach) for part in parts), reach)
    assert isinstance(formula, Or)
    domains = [_values_of(part, reach) for part in formula.parts]
    present = max(domains, key=lambda domain: domain.has_values)
    return replace(present, missing=any(domain.missing for domain in domains))


def _just_outside(domain: Domain, reach: Domain, value: Value) -> Iterator[Domain]:
    """The parts of `reach` that border on a domain, which was widened from `value`."""
    if reach.missing and not domain.missing:
        yield reach.only(None)
    if isinstance(reach, Choice):
        yield from (reach.only(at) for at in sorted(reach.values) if at not in domain)
        return
    assert isinstance(domain, Interval)
    if value is None:
        sides = [] if domain.has_values else [Interval()]
    else:

        def margin(edge: Number) -> Number:
            return TOLERANCE * max(1, magnitude(edge - value)) + (
                reach.grid.step if reach.grid else 0
            )

        low, high, sides = domain.low, domain.high, []
        if not isinstance(low, float):
            sides.append(between(low - margin(low), low, high_open=not domain.low_open))
        if not isinstance(high, float):
            sides.append(between(high, high + margin(high), low_open=not domain.high_open))
    yield from (part for side in sides if not (part := reach & side).empty)


def ranked(
    subject: Subject, losses: Mapping[str, float], kept: Mask, number: int, solver: Solver
) -> Iterator[Part]:
    """Each loss is the gap between two lowest scores, each reached at a point and never passed."""
    facts, score = subject.facts, _score(subject.claim)
    units = {name: unit for unit, name in facts.units.items()}
    cases = {None: kept} | {name: kept & ~units[name] for name in losses}
    reached, floors = Script(subject.task.features), Script(subject.task.features)
    anywhere = floors.anywhere(facts.setting)
    lowest: dict[str | None, Number] = {}
    passed = []
    for name, pinned in cases.items():
        optimum = None
        with suppress(OutOfTime, Refusal):
            optimum = solver.minimize(
                propagate(facts.pinning(pinned, replace(facts.setting, objective=score)))
            )
        if not isinstance(optimum, Optimum) or not optimum.proved:
            yield Uncovered(f"The losses of answer {number}: one is infinite, or time ran out.")
            return
        low = lowest[name] = Evaluator(optimum.points).value(score)
        note = "The lowest score" + ("" if name is None else f" without {name}")
        scope = reached.witness(facts.setting, optimum.points, note)
        reached.holds(subject.keeping(pinned), scope, f"It keeps {subject.names(pinned)}.")
        reached.require(f"(= {reached.term(score, scope)} {numeral(low)})")
        below = f"(< {floors.term(score, anywhere)} {numeral(printed.span(low, TOLERANCE)[0])})"
        passed.append(
            (note, conjunction([floors.formula(subject.keeping(pinned), anywhere), below]))
        )
    for name, loss in losses.items():
        size = max(1, magnitude(lowest[None]), magnitude(lowest[name]))
        gap = f"(- {numeral(lowest[None])} {numeral(lowest[name])})"
        slack, stated = 12 * TOLERANCE * size, printed.exact(loss)  # a loss prints six digits
        reached.require(bounded(gap, stated - slack, stated + slack), f"{name} loses {loss}")
    for first, second in pairwise(losses.values()):
        reached.require(f"(>= {numeral(printed.exact(first))} {numeral(printed.exact(second))})")
    proves = f"Answer {number}'s losses are the gaps between these scores, largest first."
    yield reached.obligation(f"losses-{number}", "sat", proves)
    floors.require(disjunction(floors.either("lower", passed)))
    proves = f"The scores behind answer {number}'s losses are the lowest, to within 1e-6."
    yield floors.obligation(f"lowest-{number}", "unsat", proves)
