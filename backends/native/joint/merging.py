"""Calls as one model, and what was said of their outputs as a target on its own."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import TypeAlias

from xdsl.ir.formulas import And, Compare, Formula, Or, Output, Sum, weighted
from xdsl.ir.models import Ensemble, Model, Network
from xdsl.ir.numbers import Number, divide

from ..refusals import refusal
from ..target import Margin, Target, alternatives_of
from . import ensembles, networks
from .layout import LEFT, RIGHT, SIDES, Layout

Call: TypeAlias = tuple[Model, str]


class Merger:
    """One model on the first of `instances`, laid out to hold the second too."""

    def __init__(self, calls: tuple[Call, ...], instances: tuple[str, ...], layout: Layout) -> None:
        self._instance = instances[LEFT]
        self._starts: dict[Call, list[int]] = {}  # of the runs of outputs that add up to a call's
        self._own: set[int] = set()  # the outputs in which two calls of one model differ
        self._forests: list[Ensemble] = []
        self._networks: list[Network] = []
        self._width = 0
        models = list(dict.fromkeys(model for model, _ in calls))
        if not (len(calls) == 2 and len(instances) == 1 and self._add_versions(*calls)):
            for model in models:
                names = [name for name in instances if (model, name) in calls]
                self._add(model, names, instances, layout)
        if self._forests and self._networks:
            raise refusal("cannot search an ensemble and a network together")
        body = (
            ensembles.side_by_side(self._forests)
            if self._forests
            else networks.side_by_side(self._networks)
        )
        name = " and ".join(model.name for model in models)
        self._model = Model(name, body, (), roundoff=max(model.roundoff for model in models))
        self.target = lru_cache(maxsize=64)(self._target)

    def _add_versions(self, first: Call, second: Call) -> bool:
        """What two models of one instance share is added once, so that it can cancel."""
        match first[0].body, second[0].body:
            case Network() as a, Network() as b if networks.are_equal(a, b):
                self._networks.append(a)
                self._starts = {first: [0], second: [0]}
            case Ensemble() as a, Ensemble() as b if not (a.slopes or b.slopes):
                width = len(a.base)
                if width == len(b.base) and (both := ensembles.sharing(a, b)):
                    self._forests.append(both)
                    self._starts = {first: [0, width], second: [0, 2 * width]}
                    self._own.update(range(width, 3 * width))
        return bool(self._starts)

    def _add(
        self, model: Model, names: list[str], instances: tuple[str, ...], layout: Layout
    ) -> None:
        body, start = model.body, self._width
        if isinstance(body, Ensemble):
            if body.slopes:
                raise refusal("does not take trees with linear leaves")
            read, width = set(body.feature.tolist()), len(body.base)
        else:
            assert isinstance(body, Network)
            read, width = {column.feature for column in body.columns}, len(body.layers[-1].biases)
        if len(names) == 1 or read.isdisjoint(layout.apart):
            side = instances.index(names[0])
            if isinstance(body, Ensemble):
                self._forests.append(ensembles.on_side(body, layout, side))
            else:
                self._networks.append(networks.on_side(body, layout, side))
            starts = [[start]] * len(names)
        elif isinstance(body, Ensemble):
            self._forests.append(ensembles.on_both_sides(body, layout))
            starts = [[start, start + (1 + side) * width] for side in SIDES]
            self._own.update(range(start + width, start + 3 * width))
        else:
            self._networks += (networks.on_side(body, layout, side) for side in SIDES)
            starts = [[start + side * width] for side in (LEFT, RIGHT)]
        self._starts.update(zip([(model, name) for name in names], starts, strict=True))
        self._width = starts[-1][-1] + width

    def term(self, term: Sum) -> Sum:
        parts = []
        for part, weight in term.parts:
            if isinstance(part, Output):
                body = part.model.body
                share = divide(weight, body.divisor if isinstance(body, Ensemble) else 1)
                starts = self._starts[part.model, part.instance]
                outputs = (Output(self._model, self._instance, s + part.index) for s in starts)
                parts.append((weighted((output, 1) for output in outputs), share))
            else:
                parts.append((Sum(((part, 1),)), weight))
        return weighted(parts, term.constant)

    def formula(self, formula: Formula) -> Formula:
        if isinstance(formula, And | Or):
            return type(formula)(tuple(map(self.formula, formula.parts)))
        assert isinstance(formula, Compare)
        return Compare(self.term(formula.term), formula.op)

    def _target(self, formulas: tuple[Formula, ...]) -> Target:
        alternatives = []
        for given in alternatives_of(self.formula(And(formulas))):
            margins = dict.fromkeys([*given, *self._consequences(given)])
            if all(m.weights or m.offset > 0 or (m.offset == 0 and not m.strict) for m in margins):
                alternatives.append(tuple(margin for margin in margins if margin.weights))
        return Target(self._model, self._instance, tuple(alternatives))

    def _consequences(self, margins: tuple[Margin, ...]) -> Iterator[Margin]:
        """Sums of two margins in which all that the two sides have in common cancels."""
        for first, second in combinations(margins, 2):
            weights: dict[int, Number] = dict(first.weights)
            opposed = (
                divide(-weights[output], weight)
                for output, weight in second.weights
                if output not in self._own and weights.get(output, 0) * weight < 0
            )
            if factor := next(opposed, 0):
                for output, weight in second.weights:
                    weights[output] = weights.get(output, 0) + factor * weight
                left = tuple(pair for pair in weights.items() if pair[1])
                if self._own.issuperset(output for output, _ in left):
                    offset = first.offset + factor * second.offset
                    yield Margin(left, offset, first.strict or second.strict)


merger_of = lru_cache(maxsize=16)(Merger)
