"""A cell's constraints, in the user's own names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir.domains import Feature
from xdsl.ir.formulas import Compare, Var, minus, scaled, weighted
from xdsl.ir.numbers import Number, decimal, divide, magnitude, number_text
from xdsl.regions.cells import Cell, linear, reach
from xdsl.results.conditions import DIGITS, SHORT, Relation, conditions, inward, key, spelling
from xdsl.results.records import Condition, Inequality

_MIRRORED: Mapping[str, Relation] = {"<": ">", "<=": ">=", "=": "="}


def constraints(cell: Cell, features: Sequence[Feature]) -> tuple[Condition, ...]:
    said: list[Condition] = []
    tied = cell.tied()
    for var, domain in cell.box.items():
        declared = features[var.feature].domain
        # A row is false of a missing value, so it already says that its variables are present.
        if domain != (replace(declared, missing=False) if var in tied else declared):
            said += conditions(var, domain, features)
    return (*said, *(_inequality(row, features) for row in cell.comparisons()))


def _inequality(row: Compare, features: Sequence[Feature]) -> Inequality:
    """Led by a positive weight. Weights are coprime, or else the largest is 1 if those are long."""
    weights = [weight for _, weight in linear(row.term)]
    largest = max(weights, key=magnitude)
    unit = largest if magnitude(largest) > 10**DIGITS else 1 if weights[0] > 0 else -1
    term = scaled(row.term, divide(1, unit))
    assert row.op != "!="
    op: Relation = row.op if unit > 0 else _MIRRORED[row.op]
    terms, rhs = sorted(linear(term), key=lambda part: part[1] < 0), -term.constant
    named = {key(var, features): weight for var, weight in terms}

    def total(parts: Sequence[tuple[Var, Number]]) -> str:
        return " ".join(_addend(spelling(v, features), w) for v, w in parts).removeprefix("+ ")

    rounded = [(var, _rounded(weight)) for var, weight in terms]
    if rounded == terms and len(number_text(rhs)) <= SHORT:
        left, right = [p for p in terms if p[1] > 0], [(v, -w) for v, w in terms if w < 0]
        # `a <= b` would also hold between two missing values.
        if right and not any(features[var.feature].domain.missing for var, _ in terms):
            offset = f" {'+' if rhs > 0 else '-'} {number_text(magnitude(rhs))}" if rhs else ""
            text = f"{total(left)} {op} {total(right)}{offset}"
        else:
            text = f"{total(terms)} {op} {number_text(rhs)}"
        return Inequality(text, text, named, op, rhs)
    # The bound moves inward by as much as rounding the weights can change the sum.
    declared = {var: features[var.feature].domain for var, _ in terms}
    error = reach(linear(minus(weighted(rounded), weighted(terms))), declared)
    shift = error.low if op[0] == "<" else error.high
    if isinstance(shift, float) or op == "=":
        brief = f"roughly {total(rounded)} {op} {number_text(_rounded(rhs))}"
    else:
        brief = f"{total(rounded)} {inward(op, rhs + shift)}"
    return Inequality(f"{total(terms)} {op} {number_text(rhs)}", brief, named, op, rhs)


def _addend(name: str, weight: Number) -> str:
    sign, size = "+" if weight > 0 else "-", magnitude(weight)
    return f"{sign} {name}" if size == 1 else f"{sign} {number_text(size)} * {name}"


def _rounded(number: Number) -> Number:
    return decimal(float(f"{float(number):.{DIGITS}g}"))
