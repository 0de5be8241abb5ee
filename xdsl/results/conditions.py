"""Sets of values and paths of trees, in the user's own names and labels."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from xdsl.ir.domains import Choice, Domain, Feature, Grid, Interval
from xdsl.ir.formulas import BARE, And, Formula, Or, Var, Within, conjuncts, negate
from xdsl.ir.models import Branch, DecisionTree
from xdsl.ir.numbers import Number, exponent, number_text
from xdsl.ir.paths import Route
from xdsl.ir.simplify import Known
from xdsl.results.records import Condition, Inequality, Membership, PathRule
from xdsl.syntax.quoting import quote_label, quote_name

Relation: TypeAlias = Literal["<", "<=", "=", ">=", ">"]

DIGITS = 6  # significant digits in a rounded bound
SHORT = 10  # a number of up to this many characters is not worth rounding


def key(var: Var, features: Sequence[Feature]) -> str:
    """The variable as JSON names it."""
    name = features[var.feature].name
    return name if var.instance == BARE else f"{var.instance}.{name}"


def spelling(var: Var, features: Sequence[Feature]) -> str:
    """The variable as a spec names it."""
    name = quote_name(features[var.feature].name)
    return name if var.instance == BARE else f"{quote_name(var.instance)}.{name}"


def conditions(var: Var, domain: Domain, features: Sequence[Feature]) -> tuple[Condition, ...]:
    """What a domain that is not empty says beyond the declared one."""
    declared = features[var.feature].domain
    if (domain := declared & domain) == declared:
        return ()
    if not domain.has_values:
        text = f"missing({spelling(var, features)})"
        return (Membership(text, text, key(var, features), (), or_missing=True),)
    if isinstance(domain, Choice):
        return (_membership(var, domain, features),)
    assert isinstance(declared, Interval)
    return _bounds(key(var, features), spelling(var, features), domain, declared)


def _membership(var: Var, domain: Choice, features: Sequence[Feature]) -> Membership:
    feature, name = features[var.feature], spelling(var, features)
    names = tuple(other.name for other in features)
    chosen = sorted(domain.values)
    others = [position for position in range(domain.count) if position not in domain.values]

    def listed(positions: list[int]) -> str:
        return ", ".join(quote_label(feature.labels[position], names) for position in positions)

    if not others:
        text = f"not missing({name})"
    elif len(chosen) == 1:
        text = f"{name} = {listed(chosen)}"
    elif feature.kind == "ordinal" and chosen[0] > others[-1]:
        text = f"{name} >= {listed(chosen[:1])}"
    elif feature.kind == "ordinal" and chosen[-1] < others[0]:
        text = f"{name} <= {listed(chosen[-1:])}"
    elif len(chosen) <= max(2, len(others)) or feature.domain.missing:
        text = f"{name} in {{{listed(chosen)}}}"
    elif len(others) == 1:
        text = f"{name} != {listed(others)}"
    else:
        text = f"{name} not in {{{listed(others)}}}"
    if domain.missing:
        text = f"({text} or missing({name}))"
    labels = tuple(feature.labels[position] for position in chosen)
    return Membership(text, text, key(var, features), labels, domain.missing)


def _bounds(term: str, name: str, domain: Interval, declared: Interval) -> tuple[Inequality, ...]:
    low, high = domain.low, domain.high
    sides: list[tuple[Relation, Number]] = []
    if not isinstance(low, float) and (low != declared.low or domain.low_open):
        sides.append((">" if domain.low_open else ">=", low))
    if not isinstance(high, float) and (high != declared.high or domain.high_open):
        sides.append(("<" if domain.high_open else "<=", high))
    if not sides:  # A comparison that reads a missing value is false, so this one says "present".
        text = f"not missing({name})"
        if isinstance(low, float):
            return (Inequality(text, text, {term: 0}, "=", 0),)
        return (Inequality(text, text, {term: 1}, ">=", low),)
    if low == high:
        sides = [("=", sides[0][1])]
    opening, closing = ("(", f" or missing({name}))") if domain.missing else ("", "")
    found = []
    for op, bound in sides:
        brief = text = f"{op} {(digits := number_text(bound))}"
        if len(digits) > SHORT and bound.denominator != 1 and domain.grid is None:
            brief = inward(op, bound, None if float in (type(low), type(high)) else high - low)
        text, brief = f"{opening}{name} {text}{closing}", f"{opening}{name} {brief}{closing}"
        found.append(Inequality(text, brief, {term: 1}, op, bound, domain.missing))
    return tuple(found)


def inward(op: Relation, bound: Number, width: Number | float | None = None) -> str:
    """`op bound` with few digits. It admits no more, and gives up little of an interval's width."""
    if op == "=":
        return f"≈ {float(bound):.{DIGITS}g}"
    power = min(0, exponent(bound) + 1 - DIGITS) if bound else 0
    if width:
        power = min(power, exponent(Fraction(width)) - 3)
    grid = Grid(0, Fraction(10) ** power)
    if (rounded := grid.at_most(bound) if op[0] == "<" else grid.at_least(bound)) == bound:
        return f"{op} {number_text(bound)}"
    return f"{op[0]}= {number_text(rounded)}"


class _Clause(NamedTuple):
    text: str
    brief: str
    domain: Domain | None = None


_Turns: TypeAlias = tuple[tuple[int, bool], ...]
_Clauses: TypeAlias = dict[int | str, _Clause]  # by feature, or else by text

# Paths share their beginnings, so each turn of a tree is worded once.
_worded: WeakKeyDictionary[DecisionTree, tuple[Sequence[Feature], dict[_Turns, _Clauses]]]
_worded = WeakKeyDictionary()


def path_rule(route: Route, features: Sequence[Feature]) -> PathRule:
    """The path's own conditions, merged feature by feature, over bare names."""
    model, turns, leaf = route.model, route.path.turns, route.path.leaf
    tree = model.body
    assert isinstance(tree, DecisionTree)
    if (entry := _worded.get(tree)) is None or entry[0] != features:
        entry = _worded[tree] = (features, {(): {}})
    beginnings, known = entry[1], len(turns)
    while (clauses := beginnings.get(turns[:known])) is None:
        known -= 1
    for depth, (index, held) in enumerate(turns[known:], start=known + 1):
        branch = tree.nodes[index]
        assert isinstance(branch, Branch)
        clauses = beginnings[turns[:depth]] = _turn(clauses, branch, held, features)
    text = " and ".join([clause.text for clause in clauses.values()]) or "0 = 0"
    brief = " and ".join([clause.brief for clause in clauses.values()]) or "always"
    if leaf.label is None:
        return PathRule(model.name, route.instance, text, brief, float(leaf.outputs[0]), None)
    label, confidence = model.classes[leaf.label], float(leaf.outputs[-1])
    return PathRule(model.name, route.instance, text, brief, label, confidence)


def _turn(before: _Clauses, branch: Branch, held: bool, features: Sequence[Feature]) -> _Clauses:
    condition = branch.condition if held else negate(branch.condition)
    if not isinstance(condition, Within):
        declared = tuple(feature.domain for feature in features)
        condition = Known({BARE: declared}).formula(condition)
    clauses, parts = dict(before), conjuncts(condition)
    if branch.span is not None and not all(isinstance(part, Within) for part in parts):
        text = branch.span.text
        if not held or re.search(r"\b(or|implies|iff)\b", text):
            text = f"({text})" if held else f"not ({text})"
        return clauses | {text: _Clause(text, text)}
    for part in parts:
        if not isinstance(part, Within):
            clause = _clause(part, features)
            clauses[clause.text] = clause
            continue
        if (earlier := clauses.get(part.var.feature)) and earlier.domain:
            part = Within(part.var, earlier.domain & part.domain)
        if (clause := _clause(part, features)).text:
            clauses[part.var.feature] = clause
    return clauses


def _clause(formula: Formula, features: Sequence[Feature]) -> _Clause:
    """A condition of a fitted tree, which has no source text and only tests sets of values."""
    if isinstance(formula, Within):
        said = conditions(formula.var, formula.domain, features)
        text, brief = " and ".join([c.text for c in said]), " and ".join([c.brief for c in said])
        return _Clause(text, brief, formula.domain)
    assert isinstance(formula, And | Or)
    joint = " and " if isinstance(formula, And) else " or "
    parts = [_clause(part, features) for part in formula.parts]
    text, brief = joint.join(p.text for p in parts), joint.join(p.brief for p in parts)
    return _Clause(f"({text})", f"({brief})")
