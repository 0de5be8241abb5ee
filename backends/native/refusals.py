"""When the native engine gives a problem up, and what it then says."""

from __future__ import annotations

from xdsl.errors import Refusal, Span
from xdsl.ir.problem import Constraint, Problem

# The effort that one call may take, and that of each kind of step. Visiting a case takes 1.
MOST_EFFORT = 200_000
SPLIT = 40
COUPLING = 60
ENGINE = 100

MOST_ENGINE_CASES = 128  # values of a feature to search an ensemble or a network for, one by one


def refusal(cause: str, span: Span | None = None) -> Refusal:
    return Refusal(f"the native engine {cause}", span, "`--backend auto` hands it to a solver")


def coupling(constraint: Constraint) -> Refusal:
    return refusal(
        "cannot decide this constraint, which couples features or models", constraint.span
    )


class Allowance:
    """Refuses before the cases explode. It counts steps, so it does so alike on every run."""

    def __init__(self) -> None:
        self._left = MOST_EFFORT

    @property
    def spent(self) -> bool:
        return self._left < 0

    def spend(self, effort: int, problem: Problem) -> None:
        self._left -= effort
        if self.spent:
            span = next((c.span for c in problem.constraints if c.span), None)
            raise refusal("would have to split this into too many cases", span)
