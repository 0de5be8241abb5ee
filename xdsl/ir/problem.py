"""What a back end is asked: points in boxes that meet constraints, with the models intact."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.errors import Span
from xdsl.ir.domains import Boxes, Feature, Point
from xdsl.ir.formulas import FALSE, Formula, Sum


@dataclass(frozen=True, slots=True)
class Constraint:
    formula: Formula
    span: Span | None = field(default=None, repr=False)  # none if a query algorithm added it


@dataclass(frozen=True, slots=True)
class Problem:
    """Back ends receive it after `propagate`.

    So no domain is empty, a fixed value is a domain of one value, what concerns one variable is
    mostly in its domain, and a contradiction is the single constraint FALSE.
    """

    features: tuple[Feature, ...]
    boxes: Boxes
    constraints: tuple[Constraint, ...] = ()
    objective: Sum | None = None  # to be minimized
    anchor: Point | None = None  # values that `check` may pin the BARE instance to, inside its box

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(constraint.formula for constraint in self.constraints)

    @property
    def contradictory(self) -> bool:
        return len(self.constraints) == 1 and self.constraints[0].formula == FALSE
