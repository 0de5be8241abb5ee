"""What terms and formulas mean at a point. It shares no code with the lowering, which it checks."""

from __future__ import annotations

import operator
from collections.abc import Callable
from fractions import Fraction
from math import gcd
from typing import TYPE_CHECKING

from xdsl.errors import XplError
from xdsl.ir.domains import Domain, Interval, Points, Value
from xdsl.ir.formulas import (
    BARE,
    And,
    Compare,
    Distance,
    Formula,
    Max,
    Op,
    Or,
    Output,
    Predicts,
    Product,
    Reciprocal,
    Same,
    Sum,
    Term,
    Var,
    Within,
)
from xdsl.ir.models import Branch, DecisionTree, Ensemble, Leaf, Model
from xdsl.ir.numbers import Number, divide, magnitude

if TYPE_CHECKING:
    from xdsl.ir.forward import Estimate

RELATIONS: dict[Op, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
EQUALITY_TOLERANCE = Fraction(1, 10**9)


class Evaluator:
    """Evaluates exactly, and notes where a library's rounding could give another result.

    With `as_printed`, an equation between sums holds to a relative 1e-9, since a decimal cannot
    always meet it, and a near tie falls as the library's own arithmetic has it. With
    `touching`, so does a `<=`: two of those can make an equation.
    """

    def __init__(self, points: Points, as_printed: bool = False, touching: bool = False) -> None:
        self._touching = touching
        self.points = points
        self.as_printed = as_printed
        self.tolerance: Number = EQUALITY_TOLERANCE if as_printed else 0
        # For each model and instance near a tie, a lead in its outputs that would be clear of it.
        self.near_ties: dict[tuple[Model, str], float] = {}
        self._estimates: dict[tuple[Model, str], Estimate] = {}
        self._leaves: dict[tuple[Model, str], Leaf] = {}
        self._outputs: dict[tuple[Model, str], list[Number]] = {}

    def holds(self, formula: Formula) -> bool:
        match formula:
            case Within(var, domain):
                value = self.points[var.instance][var.feature]
                return value in domain or (
                    bool(self.tolerance)
                    and (self._touching or domain.fixed)
                    and _prints_as_bound(domain, value)
                )
            case Predicts(model, instance, classes):
                return self.predict(model, instance) in classes
            case Compare(term, op):
                return self._compare(term, op)
            case Same(left, right, equal):
                points = self.points
                same = points[left.instance][left.feature] == points[right.instance][right.feature]
                return same == equal
            case And(parts):
                return all(map(self.holds, parts))
            case Or(parts):
                return any(map(self.holds, parts))

    def value(self, term: Term) -> Number:
        match term:
            case Sum(parts, total):
                for part, weight in parts:
                    addend = self.value(part) if weight == 1 else weight * self.value(part)
                    total = total + addend if total else addend
                return total
            case Var(instance, feature):
                return self.points[instance][feature] or 0
            case Distance():
                return self._distance(term)
            case Max(terms):
                return max(map(self.value, terms))
            case Output(model, instance, index):
                return self.outputs(model, instance)[index]
            case Product(left, right):
                return self.value(left) * self.value(right)
            case Reciprocal(inner, span):
                if divisor := self.value(inner):
                    return divide(1, divisor)
                raise XplError("this divides by zero", span)

    def predict(self, model: Model, instance: str) -> int:
        """The position of the class."""
        if isinstance(model.body, DecisionTree):
            label = self.leaf(model, instance).label
            assert label is not None
            return label
        outputs, errors = self.estimate(model, instance)
        if model.cutoff is None:
            second, best = sorted(outputs)[-2:]
            lead, noise = best - second, 2 * max(errors)
        else:
            lead, noise = abs(outputs[0] - model.cutoff.threshold), errors[0]
        if lead > noise:
            return _decide(model, outputs)
        self.near_ties[model, instance] = noise
        emulated = self.as_printed and isinstance(model.body, Ensemble)
        return _decide(model, outputs if emulated else self.outputs(model, instance))

    def estimate(self, model: Model, instance: str) -> Estimate:
        if (model, instance) not in self._estimates:
            from xdsl.ir.forward import estimate

            self._estimates[model, instance] = estimate(model, self.points[instance])
        return self._estimates[model, instance]

    def outputs(self, model: Model, instance: str) -> list[Number]:
        if isinstance(model.body, DecisionTree):
            return list(self.leaf(model, instance).outputs)
        if (model, instance) not in self._outputs:
            from xdsl.ir.forward import exact_outputs

            self._outputs[model, instance] = exact_outputs(model.body, self.points[instance])
        return self._outputs[model, instance]

    def leaf(self, model: Model, instance: str) -> Leaf:
        assert isinstance(model.body, DecisionTree)
        if leaf := self._leaves.get((model, instance)):
            return leaf
        point, nodes = self.points[instance], model.body.nodes
        inner = None
        node = nodes[0]
        while isinstance(node, Branch):
            condition = node.condition
            if isinstance(condition, Within):
                yes = point[condition.var.feature] in condition.domain
            else:
                inner = inner or Evaluator({BARE: point}, self.as_printed)
                inner.tolerance = 0  # a split is no constraint: the model decides it exactly
                yes = inner.holds(condition)
            node = nodes[node.yes if yes else node.no]
        if inner is not None:
            self.near_ties |= {(m, instance): noise for (m, _), noise in inner.near_ties.items()}
        self._leaves[model, instance] = node
        return node

    def _compare(self, term: Sum, op: Op) -> bool:
        rough: list[tuple[Output, float, Estimate]] = []
        rest = term.constant
        for part, weight in term.parts:
            if isinstance(part, Output) and not isinstance(part.model.body, DecisionTree):
                rough.append((part, float(weight), self.estimate(part.model, part.instance)))
            else:
                rest += self.value(part) if weight == 1 else weight * self.value(part)
        if rough:
            guess = float(rest)
            noise = abs(guess) * 2.0**-50
            for output, factor, (outputs, errors) in rough:
                guess += factor * outputs[output.index]
                noise += 2 * abs(factor) * errors[output.index]
            if abs(guess) <= noise:
                self.near_ties |= {(o.model, o.instance): 2 * max(e.errors) for o, _, e in rough}
            elif op != "=" or not self.tolerance:
                return RELATIONS[op](1 if guess > 0 else -1, 0)
        total = self.value(term) if rough else rest
        if (
            (op == "=" or (op == "<=" and self._touching and total > 0))
            and total
            and self.tolerance
        ):
            size = max(map(magnitude, [term.constant, *(w * self.value(t) for t, w in term.parts)]))
            return magnitude(total) <= self.tolerance * size
        return RELATIONS[op](total, 0)

    def _distance(self, distance: Distance) -> Number:
        left, right = self.points[distance.left], self.points[distance.right]
        total, under = 0, 1  # a fraction, reduced only at the end since that is most of its cost
        for feature, scale in zip(distance.features, distance.scales, strict=True):
            a, b = left[feature], right[feature]
            if a is b or a == b:
                continue
            if scale is None or a is None or b is None:
                gap, unit = 1, 1
            elif distance.norm == "l0":
                gap, unit = int(scale > 0), 1
            else:
                (p, q), (r, s), (t, u) = (n.as_integer_ratio() for n in (a, b, scale))
                gap, unit = abs(p * s - r * q) * t, q * s * u
            if distance.norm != "linf":
                common = gcd(under, unit)
                total, under = (
                    total * (unit // common) + gap * (under // common),
                    under // common * unit,
                )
            elif gap * under > total * unit:
                total, under = gap, unit
        return divide(total, under)


def _prints_as_bound(domain: Domain, value: Value) -> bool:
    """Whether the value is as near as JSON gets to a closed bound, such as 1/3."""
    if value is None or not isinstance(domain, Interval):
        return False
    ends = (domain.low, domain.low_open), (domain.high, domain.high_open)
    return any(not is_open and float(end) == float(value) for end, is_open in ends)


def _decide(model: Model, outputs: list[float] | list[Number]) -> int:
    if model.cutoff is None:
        return max(range(len(outputs)), key=outputs.__getitem__)
    threshold, inclusive = model.cutoff
    return int(outputs[0] >= threshold if inclusive else outputs[0] > threshold)
