"""Why there is no answer: a minimal set of spec lines that clash."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from xdsl.errors import Refusal, Span
from xdsl.ir.problem import Constraint, Problem
from xdsl.ir.simplify import propagate
from xdsl.protocol import Found, Mask, OutOfTime, Refuted, members
from xdsl.queries.solver import Solver
from xdsl.queries.subsets import Subsets
from xdsl.results.records import Clash, Outcome


def conflict(premises: Problem, solver: Solver) -> Outcome:
    """For an infeasible problem, not yet propagated. Domains and given values are taken as facts.

    If time runs out or the back end refuses, the lines still clash, but some may be spare,
    and `more` says so.
    """
    by_line: dict[tuple[str, int] | None, list[Constraint]] = {None: []}
    for constraint in premises.constraints:
        span = constraint.span
        by_line.setdefault((span.source.name, span.line) if span else None, []).append(constraint)
    facts = by_line.pop(None)
    lines = [by_line[line] for line in sorted(filter(None, by_line))]

    def check(kept: Mask) -> Found | Refuted:
        constraints = (*facts, *(constraint for i in members(kept) for constraint in lines[i]))
        reply = solver.check(propagate(replace(premises, constraints=constraints)))
        return Refuted(kept) if isinstance(reply, Refuted) else Found(reply.points, ~kept)

    subsets = Subsets(check, [1 << index for index in range(len(lines))])
    minimal = False
    with suppress(OutOfTime, Refusal):
        subsets.shrink("reason", subsets.everything)
        minimal = True
    clashes = tuple(_clash(lines[index]) for index in members(subsets.so_far["reason"]))
    return Outcome("infeasible", more=not minimal, conflict=clashes)


def _clash(constraints: Sequence[Constraint]) -> Clash:
    spans: list[Span] = list(dict.fromkeys(c.span for c in constraints if c.span))
    return Clash(spans[0].source.name, spans[0].line, " and ".join(span.text for span in spans))
