"""The paths of single trees that an answer names."""

from __future__ import annotations

from xdsl.certificates import printed
from xdsl.certificates.meaning import Scope
from xdsl.certificates.script import Script
from xdsl.certificates.smtlib import bounded, conjunction
from xdsl.errors import InternalFault
from xdsl.ir.domains import Points
from xdsl.ir.formulas import Formula, Output, Predicts, about, all_of, negate
from xdsl.ir.models import Branch, DecisionTree, Model
from xdsl.ir.paths import Route, paths
from xdsl.ir.spec import Task
from xdsl.queries.posing import fixed_box
from xdsl.results.conditions import path_rule
from xdsl.results.records import PathRule


def turns(task: Task, model: Model, rule: PathRule, points: Points) -> Formula:
    """The conditions of the path that the answer's point takes, which must be worded as `rule`."""
    tree = model.body
    assert isinstance(tree, DecisionTree)
    (path,) = paths(tree, fixed_box(task.features, points[rule.instance]))
    if path_rule(Route(model, rule.instance, path), task.features).text != rule.text:
        raise InternalFault(f"the answer's point does not take the path `{rule.text}`")
    taken = []
    for index, held in path.turns:
        branch = tree.nodes[index]
        assert isinstance(branch, Branch)
        taken.append(branch.condition if held else negate(branch.condition))
    return about(rule.instance, all_of(taken))


def conclusion(script: Script, model: Model, rule: PathRule, scope: Scope) -> str:
    """The tree gives the rule's class and confidence, or its value."""
    number = rule.label if rule.confidence is None else rule.confidence
    assert not isinstance(number, str)
    last = script.term(Output(model, rule.instance, len(model.classes)), scope)
    parts = [bounded(last, *printed.span(number, printed.DIGITS))]
    if model.classes:
        label = frozenset([printed.position(model.classes, rule.label)])
        parts.append(script.formula(Predicts(model, rule.instance, label), scope))
    return conjunction(parts)
