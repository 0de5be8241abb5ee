"""Rewrites maxima and distances as linear constraints on fresh real variables.

Formulas are monotone, so a fresh variable need only bound its term from one side. Eliminating it
then takes one step, where a case for each sign would double the cells with each feature.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from itertools import count

from xdsl.ir.domains import Boxes, Interval
from xdsl.ir.formulas import (
    FALSE,
    TRUE,
    And,
    Compare,
    Distance,
    Formula,
    Max,
    Or,
    Same,
    Sum,
    Term,
    Var,
    Within,
    all_of,
    any_of,
    minus,
    negate,
    scaled,
    weighted,
)
from xdsl.ir.numbers import Number
from xdsl.regions.cells import hull

FRESH = "`"  # the instance of the fresh variables
_ZERO, _ONE = Sum(), Sum((), 1)


class Unfolding:
    def __init__(self, boxes: Boxes, kept: Container[Var]) -> None:
        self._boxes = boxes
        self._kept = kept
        self._numbers = count()
        self.meanings: dict[Var, Term] = {}  # what each fresh variable stands for

    def formula(self, formula: Formula) -> Formula:
        """The same but for fresh variables, with each comparison before its definitions."""
        match formula:
            case And(parts):
                return all_of(map(self.formula, parts))
            case Or(parts):
                return any_of(map(self.formula, parts))
            case Compare(term, "!="):
                return any_of(self.formula(Compare(scaled(term, s), "<")) for s in (1, -1))
            case Compare(term, op) if any(isinstance(t, Max | Distance) for t, _ in term.parts):
                if op == "=":
                    return all_of(self.formula(Compare(scaled(term, s), "<=")) for s in (1, -1))
                return self._comparison(formula)
        return formula

    def _comparison(self, comparison: Compare) -> Formula:
        parts: list[tuple[Term, Number]] = []
        ranges: list[Formula] = []
        definitions: list[Formula] = []
        for term, weight in comparison.term.parts:
            if not isinstance(term, Max | Distance):
                parts.append((term, weight))
                continue
            for addend in _addends(term):
                fresh = Var(FRESH, next(self._numbers))
                self.meanings[fresh] = addend
                parts.append((fresh, weight))
                if isinstance(addend, Max):
                    definitions.append(self._largest(fresh, addend.terms, weight > 0))
                    continue
                ranges.append(Within(fresh, Interval(0, 1) if addend.norm == "l0" else Interval(0)))
                gaps = [self._gap(fresh, one, weight > 0) for one in _features(addend)]
                zero = _at(fresh, _ZERO, weight > 0)
                definitions.append(all_of(gaps) if weight > 0 else any_of(gaps or [zero]))
        linear = Compare(weighted(parts, comparison.term.constant), comparison.op)
        return all_of([*ranges, linear, *definitions])

    def _largest(self, fresh: Var, terms: tuple[Sum, ...], above: bool) -> Formula:
        bounds = [_at(fresh, term, above) for term in terms]
        if not above:
            return self.formula(any_of(bounds))
        read = [part for term in terms for part, _ in term.parts]
        if not (all(isinstance(part, Var) for part in read) and any(map(self._stepped, read))):
            return self.formula(all_of(bounds))
        # A hidden grid is eliminated without listing its values only if it is bounded on one side.
        cases = (
            all_of([*(Compare(minus(other, term), "<=") for other in terms), bound])
            for term, bound in zip(terms, bounds, strict=True)
        )
        return self.formula(any_of(cases))

    def _stepped(self, node: Term) -> bool:
        if not isinstance(node, Var) or node in self._kept:
            return False
        domain = self._boxes[node.instance][node.feature]
        return not domain.fixed and hull(domain).grid is not None

    def _gap(self, fresh: Var, distance: Distance, above: bool) -> Formula:
        """`fresh` is at least the difference in one feature or, if not `above`, at most that."""
        (feature,), (scale,) = distance.features, distance.scales
        a, b = Var(distance.left, feature), Var(distance.right, feature)
        unit = _at(fresh, _ONE, above)
        if scale is None or (scale and distance.norm == "l0"):
            if above:
                return Or((Same(a, b), unit))
            return Or((_at(fresh, _ZERO, False), And((unit, Same(a, b, equal=False)))))
        (no_a, has_a), (no_b, has_b) = self._presence(a), self._presence(b)
        difference = scaled(minus(a, b), scale)
        size = self._largest(fresh, (difference, scaled(difference, -1)), above)
        cases = [
            (has_a, has_b, size),
            (no_a, no_b, _at(fresh, _ZERO, above)),
            (no_a, has_b, unit),
            (has_a, no_b, unit),
        ]
        return any_of(map(all_of, cases))

    def _presence(self, var: Var) -> tuple[Formula, Formula]:
        """That it is missing, and that it is not."""
        domain = self._boxes[var.instance][var.feature]
        missing = Within(var, domain.only(None))
        return (missing, negate(missing)) if domain.missing else (FALSE, TRUE)


def _at(fresh: Var, term: Sum, above: bool) -> Compare:
    return Compare(minus(term, fresh) if above else minus(fresh, term), "<=")


def _features(distance: Distance) -> list[Distance]:
    pairs = zip(distance.features, distance.scales, strict=True)
    return [replace(distance, features=(feature,), scales=(scale,)) for feature, scale in pairs]


def _addends(term: Max | Distance) -> list[Max | Distance]:
    return [term] if isinstance(term, Max) or term.norm == "linf" else [*_features(term)]
