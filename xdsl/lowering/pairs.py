"""What the constraints say about instances that are nearly the same, as in a monotonicity check."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations
from operator import and_

from xdsl.ir.formulas import Compare, Formula, Output, Same, Sum, Var, weighted
from xdsl.ir.models import Ensemble, Model
from xdsl.ir.numbers import Number
from xdsl.ir.problem import Problem
from xdsl.lowering.builder import Builder
from xdsl.lowering.notes import variable_name
from xdsl.lowering.slots import Slot, make_slot


def share_slots(builder: Builder, problem: Problem) -> dict[str, tuple[Slot, ...]]:
    """A slot for each feature of each instance. Those that must be equal share one."""
    count = len(problem.features)
    groups = {Var(name, i): [Var(name, i)] for name in problem.boxes for i in range(count)}
    # A pin needs the anchor's value to stay in the domain, which sharing may narrow.
    for formula in problem.formulas if problem.anchor is None else ():
        match formula:
            case Same(left, right, True) if groups[left] is not groups[right]:
                merged = groups[left] + groups[right]
                groups.update(dict.fromkeys(merged, merged))
    slots: dict[Var, Slot] = {}
    for var, group in groups.items():
        if var not in slots:
            feature = problem.features[var.feature]
            domain = reduce(and_, (problem.boxes[v.instance][v.feature] for v in group))
            name = " and ".join(variable_name(v.instance, feature) for v in group)
            slots.update(dict.fromkeys(group, make_slot(builder, feature, domain, name)))
    return {name: tuple(slots[Var(name, i)] for i in range(count)) for name in problem.boxes}


def orderings(problem: Problem, slots: Mapping[str, Sequence[Slot]]) -> list[tuple[Slot, Slot]]:
    """Pairs of slots of one feature, of which the first is at most the second."""
    pairs = []
    for formula in problem.formulas:
        match formula:
            case Compare(Sum(((Var() as a, up), (Var() as b, down)), constant), "<" | "<=" | "="):
                if up == -down and constant >= 0 and a.feature == b.feature:
                    first, second = (slots[v.instance][v.feature] for v in (a, b))
                    if not (first.domain.missing or second.domain.missing):
                        pairs.append((first, second) if up > 0 else (second, first))
    return pairs


def contrasts(formulas: Sequence[Formula]) -> Iterator[Compare]:
    """Sums of two constraints that push one ensemble opposite ways on two instances.

    They are implied, but in a sum the trees that treat both instances alike cancel.
    """
    pushes = [(f, push) for f in formulas if isinstance(f, Compare) and (push := _push(f))]
    for (first, (instance, up)), (second, (other, down)) in combinations(pushes, 2):
        if instance != other and up == {key: -weight for key, weight in down.items()}:
            total = weighted([(first.term, 1), (second.term, 1)])
            yield Compare(total, "<" if "<" in (first.op, second.op) else "<=")


def _push(compare: Compare) -> tuple[str, dict[tuple[Model, int], Number]] | None:
    """The instance and the weights of an inequality that reads only ensembles on one instance."""
    outputs = [
        (part, weight)
        for part, weight in compare.term.parts
        if isinstance(part, Output) and isinstance(part.model.body, Ensemble)
    ]
    instances = {part.instance for part, _ in outputs}
    if compare.op == "!=" or len(instances) != 1 or len(outputs) < len(compare.term.parts):
        return None
    return instances.pop(), {(part.model, part.index): weight for part, weight in outputs}
