"""The paths of decision trees, and a problem split into one case for each choice of paths."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from xdsl.ir.domains import Box, narrowed
from xdsl.ir.formulas import (
    BARE,
    FALSE,
    Formula,
    Predicts,
    Same,
    Within,
    about,
    calls_in,
    conjuncts,
    negate,
)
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


def paths(tree: DecisionTree, box: Box, unwanted: Container[int | None] = ()) -> Iterator[Path]:
    """The paths that no single feature of the box rules out, `yes` first. They are disjoint.

    Those that end in an `unwanted` class are left out.
    """
    negations = _negations(tree)
    stack: list[tuple[int, tuple[tuple[int, bool], ...], Box, tuple[Formula, ...]]]
    stack = [(0, (), box, ())]
    while stack:
        index, turns, box, rest = stack.pop()
        node = tree.nodes[index]
        if not isinstance(node, Branch):
            if node.label not in unwanted:
                yield Path(turns, node, box, rest)
            continue
        if index not in negations:
            negations[index] = negate(node.condition)
        sides = (False, node.no, negations[index]), (True, node.yes, node.condition)
        for held, child, condition in sides:
            if isinstance(end := tree.nodes[child], Leaf) and end.label in unwanted:
                continue
            if step := _assume(condition, box):
                stack.append((child, (*turns, (index, held)), step[0], rest + step[1]))


@lru_cache(maxsize=32)
def _negations(tree: DecisionTree) -> dict[int, Formula]:
    """The opposite of each branch's condition, filled in as walks reach them."""
    return {}


def _assume(condition: Formula, box: Box) -> tuple[Box, tuple[Formula, ...]] | None:
    rest = []
    simple = isinstance(condition, Within)
    for part in (condition,) if simple else conjuncts(Known({BARE: box}).formula(condition)):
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


def only_trees(problem: Problem) -> bool:
    """Whether each model that it reads, and each that those call, is a single tree."""

    def is_tree(model: Model) -> bool:
        if not isinstance(model.body, DecisionTree):
            return False
        tests = (node.condition for node in model.body.nodes if isinstance(node, Branch))
        called = calls_in(*(test for test in tests if not isinstance(test, Within)))
        return all(is_tree(other) for other, _ in called)

    calls = calls_in(*problem.formulas, *filter(None, [problem.objective]))
    return all(is_tree(model) for model, _ in calls)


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
    unwanted: set[int] = set()
    constraints = []
    for constraint in problem.constraints:
        match constraint.formula:
            case Predicts(called, on, classes) if (called, on) == calls[0]:
                unwanted |= set(range(len(model.classes))) - classes
            case _:
                constraints.append(constraint)
    for path in paths(model.body, _tied_box(problem, instance), unwanted):
        boxes = {**problem.boxes, instance: path.box}
        case = propagate(
            Problem(problem.features, boxes, tuple(constraints), problem.objective, problem.anchor),
            *(about(instance, condition) for condition in path.rest),
            leaves={(model, instance): path.leaf},
        )
        if not case.contradictory:
            for narrower, routes in cross(case, others):
                yield narrower, (Route(model, instance, path), *routes)


def _tied_box(problem: Problem, instance: str) -> Box:
    """The instance's box, less what the features that it shares with another one rule out."""
    box = problem.boxes[instance]
    for formula in problem.formulas:
        if isinstance(formula, Same) and formula.equal:
            for own, other in (formula.left, formula.right), (formula.right, formula.left):
                if own == (instance, other.feature):
                    shared = box[own.feature] & problem.boxes[other.instance][own.feature]
                    box = box if shared.empty else narrowed(box, own.feature, shared)
    return box
