"""Translates a propagated problem into a program, and a solution back into points."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from xdsl.errors import Span
from xdsl.ir.domains import Points
from xdsl.ir.formulas import (
    BARE,
    And,
    Compare,
    Distance,
    Formula,
    Max,
    Or,
    Output,
    Predicts,
    Same,
    Sum,
    Term,
    Var,
    Within,
    about,
)
from xdsl.ir.models import DecisionTree, Ensemble, Leaf, Model, Network
from xdsl.ir.numbers import Number, plain
from xdsl.ir.paths import paths
from xdsl.ir.problem import Problem
from xdsl.lowering.builder import Builder, Side, compare
from xdsl.lowering.distances import Triangles, difference, differs
from xdsl.lowering.ensembles import lower_ensemble
from xdsl.lowering.networks import LoweredNetwork
from xdsl.lowering.notes import call_name, variable_name
from xdsl.lowering.pairs import contrasts, orderings, share_slots
from xdsl.lowering.program import (
    NEVER,
    Assignment,
    Bit,
    Case,
    Condition,
    Linear,
    Unknown,
    combine,
    every,
    some,
)
from xdsl.lowering.slots import equal, unequal
from xdsl.protocol import Deadline, Found, differing


class Lowering:
    """A problem's `program`, which `require` extends. Each model call is lowered once."""

    def __init__(self, problem: Problem, deadline: Deadline | None = None) -> None:
        self.problem = problem
        self._builder = Builder(deadline or Deadline())
        self.program = self._builder.program
        self.slots = share_slots(self._builder, problem)
        self._ordered = orderings(problem, self.slots)
        self._triangles = Triangles(self._builder)
        self._comparisons: dict[Compare, Condition] = {}
        self._terms: dict[tuple[Term, Side], Linear] = {}
        self._paths: dict[tuple[Model, str], list[tuple[Condition, Leaf]]] = {}
        self._classes: dict[tuple[Model, str], list[Linear]] = {}
        self._scores: dict[tuple[Model, str], list[Linear]] = {}
        self._networks: dict[tuple[Model, str], LoweredNetwork] = {}
        for constraint in problem.constraints:
            self.require(constraint.formula, constraint.span)
        for implied in contrasts(problem.formulas):
            self._builder.require(self.condition(implied), "implied by two of the constraints")
        if any(slot.domain.empty for slots in self.slots.values() for slot in slots):
            self._builder.require(NEVER, "features that must be equal have no value in common")
        if problem.objective is not None:
            self.program.objective = self.linear(problem.objective, Side.ABOVE)

    def require(self, formula: Formula, span: Span | None = None) -> None:
        note = f"line {span.line}: {span.text}" if span else "asked by the query"
        self._builder.require(self.condition(formula), note, span)

    def pin(self, feature: int) -> dict[Unknown, Number]:
        """What puts a feature of the BARE instance at the anchor's value."""
        assert self.problem.anchor is not None
        return self.slots[BARE][feature].assignment(self.problem.anchor[feature])

    def points(self, values: Assignment) -> Points:
        return {name: tuple(s.read(values) for s in slots) for name, slots in self.slots.items()}

    def found(self, values: Assignment) -> Found:
        points, anchor = self.points(values), self.problem.anchor
        return Found(lambda: points, differing(points[BARE], anchor) if anchor else 0)

    def condition(self, formula: Formula) -> Condition:
        """It implies the formula, and the auxiliary unknowns can meet it wherever that holds."""
        match formula:
            case Within(Var(instance, feature), domain):
                return self.slots[instance][feature].within(domain)
            case Compare(term, op):
                if formula not in self._comparisons:
                    side = Side.ABOVE if op in ("<", "<=") else Side.EXACT
                    self._comparisons[formula] = compare(self.linear(term, side), op)
                return self._comparisons[formula]
            case Same(left, right, same):
                first, second = (self.slots[var.instance][var.feature] for var in (left, right))
                return equal(first, second) if same else unequal(first, second)
            case Predicts(model, instance, classes):
                bits = self._tree_classes(model, instance)
                return some(_is_set(bits[wanted]) for wanted in sorted(classes))
            case And(parts):
                return every(map(self.condition, (*parts, *contrasts(parts))))
            case Or(parts):
                return some(map(self.condition, parts))

    def linear(self, term: Sum, side: Side) -> Linear:
        parts: list[tuple[Linear, Number]] = []
        outputs: dict[Model, dict[str, dict[int, Number]]] = {}
        for part, weight in term.parts:
            if isinstance(part, Output) and not isinstance(part.model.body, DecisionTree):
                weights = outputs.setdefault(part.model, {}).setdefault(part.instance, {})
                weights[part.index] = weight
                continue
            key = part, Side.EXACT if isinstance(part, Var | Output) else side.times(weight)
            if key not in self._terms:
                self._terms[key] = self._term(*key)
            parts.append((self._terms[key], weight))
        for model, calls in outputs.items():
            parts += ((value, 1) for value in self._outputs(model, calls, side))
        return combine(parts, term.constant)

    def _term(self, term: Term, side: Side) -> Linear:
        match term:
            case Var(instance, feature):
                return self.slots[instance][feature].value
            case Max(terms):
                values = [self.linear(inner, side) for inner in terms]
                return self._builder.maximum(values, side, "a maximum or an absolute value")
            case Distance():
                return self._distance(term, side)
            case Output(model, instance, index):
                cases = [
                    Case(condition, (Linear({}, leaf.outputs[index]),), _leaf_note(model, leaf))
                    for condition, leaf in self._tree_paths(model, instance)
                ]
                name = call_name(model.name, instance)
                return self._builder.switch(cases, [_output_name(model, name, index)], name)[0]
        raise AssertionError(f"`simplify` removes {term}")

    def _distance(self, distance: Distance, side: Side) -> Linear:
        gaps = []
        for index, scale in zip(distance.features, distance.scales, strict=True):
            ends = distance.left, distance.right
            left, right = (self.slots[instance][index] for instance in ends)
            names = " and ".join(variable_name(end, self.problem.features[index]) for end in ends)
            if scale is None or (scale and distance.norm == "l0"):
                gaps.append(differs(self._builder, left, right, side, f"whether {names} differ"))
            else:
                meaning = f"the difference of {names}"
                gaps.append(difference(self._builder, left, right, scale, side, meaning))
                self._triangles.add(left, right, scale, side, gaps[-1])
        if distance.norm != "linf" or not gaps:
            return combine((gap, 1) for gap in gaps)
        return self._builder.maximum(gaps, side, f"linf({distance.left}, {distance.right})")

    def _tree_paths(self, model: Model, instance: str) -> list[tuple[Condition, Leaf]]:
        assert isinstance(model.body, DecisionTree)
        if (model, instance) not in self._paths:
            slots = self.slots[instance]
            self._paths[model, instance] = found = []
            for path in paths(model.body, tuple(slot.domain for slot in slots)):
                narrowed = zip(slots, path.box, strict=True)
                cuts = [
                    slot.within(domain) for slot, domain in narrowed if domain is not slot.domain
                ]
                rest = [self.condition(about(instance, formula)) for formula in path.rest]
                found.append((every(cuts + rest), path.leaf))
        return self._paths[model, instance]

    def _tree_classes(self, model: Model, instance: str) -> list[Linear]:
        """For each class, 1 if the tree predicts it."""
        if (model, instance) not in self._classes:
            labels = range(len(model.classes))
            cases = [
                Case(
                    condition,
                    tuple(Linear({}, int(label == leaf.label)) for label in labels),
                    _leaf_note(model, leaf),
                )
                for condition, leaf in self._tree_paths(model, instance)
            ]
            name = call_name(model.name, instance)
            meanings = [f"{name} = {label}" for label in model.classes]
            self._classes[model, instance] = self._builder.switch(cases, meanings, name, "bit")
        return self._classes[model, instance]

    def _outputs(
        self, model: Model, calls: Mapping[str, Mapping[int, Number]], side: Side
    ) -> Iterable[Linear]:
        """Terms that add up to a weighted sum of an ensemble's or a network's outputs."""
        body, slots = model.body, [self.slots[instance] for instance in calls]
        if isinstance(body, Network):
            return [self._network(model, name).outputs(ws, side) for name, ws in calls.items()]
        assert isinstance(body, Ensemble)
        if len(slots) == 2 and 2 * sum(a is b for a, b in zip(*slots, strict=True)) >= len(
            slots[0]
        ):
            reading = {(n, i): w for n, ws in enumerate(calls.values()) for i, w in ws.items()}
            meaning = " against ".join(call_name(model.name, instance) for instance in calls)
            return lower_ensemble(self._builder, body, slots, {meaning: reading}, self._ordered)
        return [
            combine((self._ensemble(model, instance)[index], w) for index, w in weights.items())
            for instance, weights in calls.items()
        ]

    def _network(self, model: Model, instance: str) -> LoweredNetwork:
        assert isinstance(model.body, Network)
        if (model, instance) not in self._networks:
            self._networks[model, instance] = LoweredNetwork(
                self._builder, model.body, self.slots[instance], call_name(model.name, instance)
            )
        return self._networks[model, instance]

    def _ensemble(self, model: Model, instance: str) -> list[Linear]:
        body = model.body
        assert isinstance(body, Ensemble)
        if (model, instance) not in self._scores:
            name = call_name(model.name, instance)
            readings = {f"output {i} of {name}": {(0, i): 1} for i in range(len(body.base))}
            self._scores[model, instance] = lower_ensemble(
                self._builder, body, [self.slots[instance]], readings
            )
        return self._scores[model, instance]


def _is_set(bit: Linear) -> Condition:
    return Bit(next(iter(bit.weights))) if bit.weights else compare(Linear({}, bit.constant), "!=")


def _leaf_note(model: Model, leaf: Leaf) -> str:
    last = plain(leaf.outputs[-1])
    return str(last) if leaf.label is None else f"{model.classes[leaf.label]} [{last}]"


def _output_name(model: Model, call: str, index: int) -> str:
    if index < len(model.classes):
        return f"prob({call}, {model.classes[index]})"
    return f"confidence({call})" if model.classes else call
