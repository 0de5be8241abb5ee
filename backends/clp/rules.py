"""The text that a compiled program prints for a path of a tree."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir.domains import Choice, Domain, Feature
from xdsl.ir.formulas import And, Formula, Or, Within, negate
from xdsl.ir.models import Branch, DecisionTree
from xdsl.ir.numbers import number_text, plain
from xdsl.ir.paths import Route
from xdsl.lowering.notes import call_name


def rule_text(route: Route, features: Sequence[Feature]) -> str:
    """Each turn from the root, as the spec writes it if it does."""
    model, leaf = route.model, route.path.leaf
    assert isinstance(model.body, DecisionTree)
    turns = []
    for index, held in route.path.turns:
        branch = model.body.nodes[index]
        assert isinstance(branch, Branch)
        if branch.span is None:
            turns.append(_split(branch.condition if held else negate(branch.condition), features))
        else:
            turns.append(f"({branch.span.text})" if held else f"not ({branch.span.text})")
    last = plain(leaf.outputs[-1])
    outcome = last if leaf.label is None else f"{model.classes[leaf.label]} [{last}]"
    condition = f"if {' and '.join(turns)}" if turns else "always"
    return f"{call_name(model.name, route.instance)} = {outcome} {condition}"


def _split(formula: Formula, features: Sequence[Feature]) -> str:
    """A fitted tree only tests sets of values."""
    if isinstance(formula, Within):
        return _values(features[formula.var.feature], formula.domain)
    assert isinstance(formula, And | Or)
    joint = " and " if isinstance(formula, And) else " or "
    return f"({joint.join(_split(part, features) for part in formula.parts)})"


def _values(feature: Feature, domain: Domain) -> str:
    name, low, high = feature.name, domain.low, domain.high
    if not domain.has_values:
        return f"missing({name})"
    if isinstance(domain, Choice):
        said = [f"in {{{', '.join(str(feature.labels[at]) for at in sorted(domain.values))}}}"]
    else:
        ends = (low, ">" if domain.low_open else ">="), (high, "<" if domain.high_open else "<=")
        said = [f"{op} {number_text(end)}" for end, op in ends if not isinstance(end, float)]
    text = " and ".join(f"{name} {part}" for part in said) or f"not missing({name})"
    return f"({text} or missing({name}))" if domain.missing and feature.domain.missing else text
