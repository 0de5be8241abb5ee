"""Constraints that keep a distance under a limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir.domains import Boxes, Choice, Domain, Interval, Points, Value, between
from xdsl.ir.formulas import Compare, Distance, Formula, Sum, Var, Within, all_of
from xdsl.ir.numbers import Bound, Number, divide

from .aim import aim_of
from .cost import Cost


@dataclass(frozen=True, slots=True)
class Budget:
    formula: Compare
    cost: Cost
    limit: Number

    def rules_out(self, infimum: Bound, attained: bool = True) -> bool:
        if infimum == self.limit:
            return self.formula.op == "<" or not attained
        return infimum > self.limit

    def ways(self, boxes: Boxes, breaking: Points) -> Sequence[Formula] | None:
        """Alternatives that mean the same and exclude these points, for `linf` or `l0` alone."""
        cost = self.cost
        centre, mover = cost.left, cost.right
        if not all(domain.fixed for domain in boxes[centre]):
            centre, mover = mover, centre
        if any(cost.l1) or not all(domain.fixed for domain in boxes[centre]):
            return None
        if self.rules_out(0):
            return []
        values = breaking[centre]
        if not any(cost.l0):
            balls = (
                Within(Var(mover, f), self._ball(values[f], cost.scales[f], boxes[mover][f]))
                for f, peaked in enumerate(cost.peaked)
                if peaked
            )
            return [all_of(balls)]
        if cost.linf or any(
            w and scale == 0 for w, scale in zip(cost.l0, cost.scales, strict=True)
        ):
            return None
        undone = (
            Within(Var(mover, f), boxes[centre][f])
            for f, weight in enumerate(cost.l0)
            if weight and breaking[mover][f] != values[f]
        )
        return [all_of([change, self.formula]) for change in undone]

    def _ball(self, centre: Value, scale: Number | None, domain: Domain) -> Domain:
        """The values of one feature that an `linf` budget allows."""
        jumps = not self.rules_out(self.cost.linf)  # whether it affords a difference of 1
        if centre is None or scale is None:
            return domain if jumps else domain.only(centre)
        ball = Interval(missing=jumps)
        if scale:
            radius, strict = divide(self.limit, self.cost.linf * scale), self.formula.op == "<"
            ball = between(centre - radius, centre + radius, strict, strict, jumps)
        if isinstance(domain, Choice):
            return replace(
                domain, values=frozenset(filter(ball.__contains__, domain.values)), missing=jumps
            )
        return ball


def budget_of(formula: Formula, feature_count: int) -> Budget | None:
    match formula:
        case Compare(Sum(((Distance(), _), *_)) as term, "<" | "<="):
            aim = aim_of(term, feature_count)
            if aim.cost and not aim.outputs:
                return Budget(formula, aim.cost, -aim.constant)
    return None
