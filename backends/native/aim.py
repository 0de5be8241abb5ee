"""An objective, sorted into the kinds of term that can be minimized on boxes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from xdsl.errors import Refusal
from xdsl.ir.formulas import Distance, Output, Sum, Var
from xdsl.ir.numbers import Number

from .cost import Cost, cost_of


@dataclass(frozen=True, slots=True, eq=False)
class Aim:
    """constant + cost + Σ weight * variable + Σ weight * output, if it is `understood`."""

    constant: Number = 0
    cost: Cost | None = None
    linear: tuple[tuple[Var, Number], ...] = ()
    outputs: tuple[tuple[Output, Number], ...] = ()
    understood: bool = True

    @property
    def on_boxes(self) -> bool:
        """Whether boxes alone settle it."""
        return self.understood and not self.outputs


@lru_cache(maxsize=256)
def aim_of(objective: Sum | None, feature_count: int) -> Aim:
    if objective is None:
        return Aim()
    distances = tuple(part for part in objective.parts if isinstance(part[0], Distance))
    linear = tuple((term, w) for term, w in objective.parts if isinstance(term, Var))
    outputs = tuple((term, w) for term, w in objective.parts if isinstance(term, Output))
    if len(distances or linear) + len(outputs) < len(objective.parts):
        return Aim(understood=False)
    try:
        cost = cost_of(Sum(distances), feature_count) if distances else None
    except Refusal:
        return Aim(understood=False)
    return Aim(objective.constant, cost, linear, outputs)
