"""`project` and `rule`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.certificates import printed
from xdsl.certificates.meaning import Scope
from xdsl.certificates.paths import conclusion, turns
from xdsl.certificates.script import Obligation, Part, Script, Uncovered
from xdsl.certificates.smtlib import conjunction, disjunction, negation
from xdsl.ir.formulas import Compare, Formula, Var, Within, all_of, conjuncts
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import Known
from xdsl.ir.spec import Project, Rule, Task
from xdsl.queries.posing import box_of, premises
from xdsl.results.conditions import key
from xdsl.results.records import Answer, Result


def projected(task: Task, goal: Project, result: Result) -> Iterator[Part]:
    answers = result.answers
    regions = [printed.region(task, goal.variables, a.constraints or ()) for a in answers]
    yield _examples(task, answers, regions)
    names = ", ".join(key(var, task.features) for var in goal.variables)
    for number, (answer, region) in enumerate(zip(answers, regions, strict=True), start=1):
        script = Script(task.features)
        prefixes = {name: script.prefix(name) for name in dict(goal.variables)}
        shown = {
            var: script.declared(prefixes[var.instance], var, task.features[var.feature].domain)
            for var in goal.variables
        }
        script.holds(region, Scope(shown), f"Region {number}: {_text(answer)}")
        never = script.unreachable(premises(task), shown)
        script.require(never, "No points with these values meet the constraints.")
        proves = f"{names} can take every value of region {number}: {_text(answer)}."
        yield script.obligation(f"region-{number}", "unsat", proves)
    if result.status == "solved" and not result.more:
        yield _complete(task, answers, regions, f"{names} can take no value outside the regions.")
    if answers:
        yield Uncovered("That no region or constraint is redundant, and that boxes are merged.")
    if any(answer.rules for answer in answers):
        yield Uncovered("The `rules` that the regions come from.")
    if goal.support is not None:
        yield Uncovered("The `support` of each region, and so their order.")


def ruled(task: Task, goal: Rule, result: Result) -> Iterator[Part]:
    answers, subject = result.answers, goal.subject
    variables = [Var(subject, index) for index in range(len(task.features))]
    regions = [printed.region(task, variables, answer.constraints or ()) for answer in answers]
    paths = [turns(task, goal.model, a.rules[0], printed.points(task, a.example)) for a in answers]
    yield _examples(task, answers, [all_of(pair) for pair in zip(regions, paths, strict=True)])
    script, declared = Script(task.features), {subject: box_of(task.features, {})}
    scope, faults = script.anywhere(Problem(task.features, declared)), []
    for number, (answer, region, path) in enumerate(zip(answers, regions, paths, strict=True), 1):
        rule = answer.rules[0]
        inside, taken = script.formula(region, scope), script.formula(path, scope)
        follows = conjunction([taken, conclusion(script, goal.model, rule, scope)])
        fault = conjunction([inside, negation(follows)])
        if all(map(_is_convex, conjuncts(Known(declared).formula(path)))):
            fault = disjunction([fault, conjunction([taken, negation(inside)])])
        else:
            yield Uncovered(f"That the constraints of answer {number} are the whole of its path.")
        faults.append((f"Wrong: {_text(answer)} gives {rule.label} [{rule.confidence}]", fault))
    script.require(disjunction(script.either("fault", faults)))
    proves = "Each answer's constraints are those of its path, and give its class and confidence."
    yield script.obligation("rules", "unsat", proves)
    if result.status == "solved" and not result.more:
        yield _complete(task, answers, paths, f"{subject} can take no other path.")


def _examples(task: Task, answers: Sequence[Answer], regions: Sequence[Formula]) -> Obligation:
    script, problem = Script(task.features), premises(task)
    for number, (answer, region) in enumerate(zip(answers, regions, strict=True), start=1):
        points = printed.points(task, answer.example)
        scope = script.witness(problem, points, f"The example of answer {number}", printed=True)
        script.holds(region, scope, _text(answer))
    proves = "Each example meets the constraints, and lies in its own answer."
    return script.obligation("examples", "sat", proves)


def _complete(
    task: Task, answers: Sequence[Answer], regions: Sequence[Formula], proves: str
) -> Obligation:
    script = Script(task.features)
    scope = script.anywhere(premises(task))
    for number, (answer, region) in enumerate(zip(answers, regions, strict=True), start=1):
        outside = negation(script.formula(region, scope))
        script.require(outside, f"Not in answer {number}: {_text(answer)}")
    return script.obligation("complete", "unsat", proves)


def _is_convex(atom: Formula) -> bool:
    if isinstance(atom, Compare):
        return atom.op != "!=" and all(isinstance(part, Var) for part, _ in atom.term.parts)
    return isinstance(atom, Within)


def _text(answer: Answer) -> str:
    return " and ".join(condition.text for condition in answer.constraints or ()) or "any values"
