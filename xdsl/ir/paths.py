"""The paths of decision trees, and a problem split into one case for each choice of paths."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from xdsl.ir.domains import Box, narrowed
from xdsl.ir.formulas import BARE, FALSE, Formula, Within, about, calls_in, conjuncts, negate
from xdsl.ir.models import Branch, DecisionTree, Leaf, Model
from xdsl.ir.problem import Problem
from xdsl.ir.simplify import Known, propagate


@dataclass(frozen=True, slots=True)
class Path:
    turns: tuple[tuple[int, bool], ...]  # each branch from the root, and whether its condition held
    leaf: Leaf
    box: Box  # the starting box, narrowed by the conditions on single features
    rest: tuple[Formula, ...]  # the other conditions, simplified, over bare features


@dataclass(frozen=True, slots=True)
class Route:
    """A path that an instance takes through a tree."""

    model: Model
    instance: str
    path: Path


def paths(tree: DecisionTree, box: Box) -> Iterator[Path]:
    """The paths that no single feature of the box rules out, `yes` first. They are disjoint."""
    stack: list[tuple[int, tuple[tuple[int, bool], ...], Box, tuple[Formula, ...]]]
    stack = [(0, (), box, ())]
    while stack:
        index, turns, box, rest = stack.pop()
        node = tree.nodes[index]
        if not isinstance(node, Branch):
            yield Path(turns, node, box, rest)
            continue
        for held, child in (False, node.no), (True, node.yes):
            if step := _assume(node.condition if held else negate(node.condition), box):
                stack.append((child, (*turns, (index, held)), step[0], rest + step[1]))


def _assume(condition: Formula, box: Box) -> tuple[Box, tuple[Formula, ...]] | None:
    if not isinstance(condition, Within):
        condition = Known({BARE: box}).formula(condition)
    rest = []
    for part in conjuncts(condition):
        if isinstance(part, Within):
            if (domain := box[part.var.feature] & part.domain).empty:
                return None
            box = narrowed(box, part.var.feature, domain)
        elif part == FALSE:
            return None
        else:
            rest.append(part)
    return box, tuple(rest)


def tree_calls(problem: Problem) -> list[tuple[Model, str]]:
    """Each decision tree that the problem applies to an instance."""
    calls = calls_in(*problem.formulas, *filter(None, [problem.objective]))
    return [call for call in calls if isinstance(call[0].body, DecisionTree)]


def cross(
    problem: Problem, calls: Sequence[tuple[Model, str]]
) -> Iterator[tuple[Problem, tuple[Route, ...]]]:
    """REASONX's cross product: the problem on each combination of paths through the given trees.

    The cases are propagated and disjoint. Only those that propagation refutes are left out.
    """
    if not calls:
        if not problem.contradictory:
            yield problem, ()
        return
    (model, instance), *others = calls
    assert isinstance(model.body, DecisionTree)
    for path in paths(model.body, problem.boxes[instance]):
        case = propagate(
            replace(problem, boxes={**problem.boxes, instance: path.box}),
            *(about(instance, condition) for condition in path.rest),
            leaves={(model, instance): path.leaf},
        )
        if not case.contradictory:
            for narrower, routes in cross(case, others):
                yield narrower, (Route(model, instance, path), *routes)
