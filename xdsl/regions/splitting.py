"""Splits a cell into the cells on which a formula holds."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import TypeAlias, TypeGuard

from xdsl.clock import uncounted
from xdsl.ir.decisions import as_comparisons
from xdsl.ir.domains import Box, Choice, Points, Value
from xdsl.ir.evaluator import RELATIONS, Evaluator
from xdsl.ir.formulas import (
    TRUE,
    And,
    Compare,
    Formula,
    Or,
    Output,
    Predicts,
    Same,
    Sum,
    Term,
    Var,
    Within,
    about,
    all_of,
    any_of,
    minus,
    negate,
    weighted,
)
from xdsl.ir.models import DecisionTree, Ensemble, Leaf, Model
from xdsl.ir.paths import Route, paths
from xdsl.ir.problem import Problem
from xdsl.protocol import Deadline
from xdsl.regions.cells import Atom, Cell, linear, value_of, within
from xdsl.regions.pieces import descend, linear_piece
from xdsl.regions.unfolding import Unfolding

Case: TypeAlias = tuple[Cell, tuple[Formula, ...]]  # a cell, and what it has yet to meet


class Splitting:
    """Gives every cell or, with `points`, those that hold them. Only trees can do without."""

    def __init__(
        self, problem: Problem, kept: Container[Var], deadline: Deadline, points: Points | None
    ) -> None:
        self._problem = problem
        self._kept = kept
        self._deadline = deadline
        self._points = points
        self._unfolding = Unfolding(problem.boxes, kept)
        self.guide = None if points is None else values_of(points)

    def unfold(self, formula: Formula) -> Formula:
        unfolded = self._unfolding.formula(formula)
        if self.guide is not None and self._points is not None:
            evaluator, meanings = Evaluator(self._points), self._unfolding.meanings
            self.guide |= {
                v: evaluator.value(t) for v, t in meanings.items() if v not in self.guide
            }
        return unfolded

    def cells(self, cell: Cell, formula: Formula, lone: Container[Var] = ()) -> Iterator[Cell]:
        """`formula` is unfolded. Nothing else reads the `lone` variables, and it does so once."""
        stack: list[Case] = [(cell, (formula,))]
        while stack:
            self._deadline.check()
            cell, agenda = stack.pop()
            if not agenda:
                yield cell
                continue
            cases = self._cases(cell, agenda[0], lone)
            stack += reversed([(part, first + agenda[1:]) for part, first in cases])

    def _cases(self, cell: Cell, formula: Formula, lone: Container[Var]) -> list[Case]:
        match formula:
            case And(parts):
                return [(cell, parts)]
            case Or(parts):
                settled = cell.settled()  # so that a clash is found before the cases multiply
                return [(settled, (part,)) for part in parts] if settled else []
            case Same():
                return [(cell, (self._same(cell, formula, lone),))]
            case Predicts(model, instance, classes):
                if not isinstance(model.body, DecisionTree):
                    return [(cell, (as_comparisons(formula),))]
                unwanted = set(range(len(model.classes))) - classes
                return [case for case, _ in self._routes(cell, model, instance, unwanted)]
            case Compare(term):
                if output := next((t for t, _ in term.parts if isinstance(t, Output)), None):
                    return self._outputs(cell, formula, output.model, output.instance)
        part = cell.meet([formula]) if self._follows(formula) else None
        return [(part, ())] if part else []

    def _follows(self, atom: Atom) -> bool:
        if self.guide is None:
            return True
        if isinstance(atom, Within):
            return self.guide[atom.var] in atom.domain
        present = all(self.guide[var] is not None for var, _ in linear(atom.term))
        return present and RELATIONS[atom.op](value_of(atom.term, self.guide), 0)

    def _box(self, cell: Cell, instance: str) -> Box:
        return tuple(cell.box[Var(instance, f)] for f in range(len(self._problem.features)))

    def _routes(
        self, cell: Cell, model: Model, instance: str, unwanted: Container[int | None] = ()
    ) -> Iterator[tuple[Case, Leaf]]:
        """A case for each path that the instance can take, but for those to `unwanted` classes."""
        assert isinstance(model.body, DecisionTree)
        for route in cell.routes:
            if route.model is model and route.instance == instance:
                if route.path.leaf.label not in unwanted:
                    yield (cell, ()), route.path.leaf
                return
        variables = [Var(instance, feature) for feature in range(len(self._problem.features))]
        for path in paths(model.body, self._box(cell, instance), unwanted):
            if self.guide is None or all(map(self._follows, within(instance, path.box))):
                box = {**cell.box, **dict(zip(variables, path.box, strict=True))}
                part = Cell(box, cell.rows, (*cell.routes, Route(model, instance, path)))
                yield (part, tuple(self.unfold(about(instance, c)) for c in path.rest)), path.leaf

    def _outputs(self, cell: Cell, comparison: Compare, model: Model, instance: str) -> list[Case]:
        """Cases in which the comparison has sums in place of one model's outputs."""

        def given(outputs: list[Sum]) -> Compare:
            parts = (
                (outputs[t.index] if _reads(t, model, instance) else t, weight)
                for t, weight in comparison.term.parts
            )
            return Compare(weighted(parts, comparison.term.constant), comparison.op)

        if isinstance(model.body, DecisionTree):
            return [
                (part, (given([Sum((), output) for output in leaf.outputs]), *rest))
                for (part, rest), leaf in self._routes(cell, model, instance)
            ]
        assert self._points is not None
        box, point = self._box(cell, instance), self._points[instance]
        alone = all(_reads(term, model, instance) for term, _ in comparison.term.parts)
        if (
            isinstance(model.body, Ensemble)
            and not model.body.slopes
            and alone
            and comparison.op != "="
        ):
            with uncounted():
                from xdsl.regions.widening import Widening, on_box
            sliced = on_box(model.body, self._problem.boxes[instance])
            widening = Widening(sliced, comparison.term, descend(sliced, box, point)[1])
            shown = (f for f in range(len(box)) if Var(instance, f) in self._kept)
            if wide := widening.widest(box, shown):
                return [(cell, tuple(within(instance, wide)))]
        atoms, outputs = linear_piece(model.body, instance, box, point, self._deadline)
        part = cell.meet(self._deadline.watching(atoms))
        return [(part, (given(outputs),))] if part else []

    def _same(self, cell: Cell, same: Same, lone: Container[Var]) -> Formula:
        a, b = same.left, same.right
        for one, other in (a, b), (b, a):
            if (domain := cell.box[one]).fixed:
                return Within(other, domain) if same.equal else negate(Within(other, domain))
        for one, other in (a, b), (b, a):
            if one in lone and one not in cell.tied():
                return Within(other, cell.box[one]) if same.equal else TRUE
        domain = cell.box[a]
        if self._problem.features[a.feature].kind == "nominal":
            assert isinstance(domain, Choice)
            singles = [domain.only(value) for value in [*sorted(domain.values), None]]
            agree = (lambda atom: atom) if same.equal else negate
            return any_of(all_of([Within(a, one), agree(Within(b, one))]) for one in singles)
        no_a, no_b = Within(a, domain.only(None)), Within(b, domain.only(None))
        if same.equal:
            return Or((Compare(minus(a, b), "="), And((no_a, no_b))))
        apart = Compare(minus(a, b), "<"), Compare(minus(b, a), "<")
        return Or((*apart, And((no_a, negate(no_b))), And((negate(no_a), no_b))))


def values_of(points: Points) -> dict[Var, Value]:
    return {Var(name, f): value for name, point in points.items() for f, value in enumerate(point)}


def _reads(term: Term, model: Model, instance: str) -> TypeGuard[Output]:
    return isinstance(term, Output) and term.model is model and term.instance == instance
