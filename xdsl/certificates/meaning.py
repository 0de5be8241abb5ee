"""Formulas as SMT-LIB terms, just as the spec has them.

Nothing is simplified, pruned or evaluated, and the lowering is not used: a fault there, or in a
back end, cannot get into a certificate, and the solver itself runs the models on each witness.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

from xdsl.certificates.models import (
    Fork,
    Weights,
    ensemble_term,
    network_outputs,
    network_term,
    tree_term,
)
from xdsl.certificates.smtlib import (
    Slot,
    by_presence,
    conjunction,
    disjunction,
    ite,
    negation,
    numeral,
    symbol,
    times,
    total,
    truth,
    within,
)
from xdsl.ir import formulas as ir
from xdsl.ir.decisions import as_comparisons
from xdsl.ir.domains import Domain, Feature, Points
from xdsl.ir.evaluator import EQUALITY_TOLERANCE, Evaluator
from xdsl.ir.formulas import BARE, Formula, Term, Var
from xdsl.ir.models import Branch, DecisionTree, Ensemble, Leaf, Model, Network
from xdsl.ir.numbers import Number, decimal, divide, printable
from xdsl.lowering.notes import comment

GREATER = "(define-fun greater ((a Real) (b Real)) Real (ite (>= a b) a b))"
TIE = "A class at a near tie is taken from the library's floating-point sums, and not re-checked."


@dataclass(frozen=True, slots=True)
class Scope:
    """What the variables of a formula stand for."""

    slots: Mapping[Var, Slot]
    facts: Points = field(default_factory=dict)  # given or printed: the library decides their ties
    printed: bool = False  # so equations hold to 1e-9
    free: bool = False  # they are the script's own unknowns


class Meaning:
    """Writes terms, and gathers the definitions that they need."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.names = [symbol(feature.name, index) for index, feature in enumerate(features)]
        self.definitions = [GREATER]
        self.lines: list[str] = []  # what follows the definitions
        self.caveats: list[str] = []
        self._functions: dict[Hashable, str] = {}
        self._maxima: dict[tuple[str, ...], str] = {}
        self._inputs = tuple(
            Slot(f"${name}", f"${name}?" if feature.domain.missing else "false")
            for name, feature in zip(self.names, features, strict=True)
        )
        self._bare = Scope({Var(BARE, index): slot for index, slot in enumerate(self._inputs)})

    def formula(self, formula: Formula, scope: Scope) -> str:
        match formula:
            case ir.Within(var, domain):
                domains = _as_printed(domain) if scope.printed else [domain]
                return disjunction(within(scope.slots[var], each) for each in domains)
            case ir.Compare(term, "=") if scope.printed:
                parts = [
                    numeral(term.constant),
                    *(times(w, self.term(t, scope)) for t, w in term.parts),
                ]
                size = self._maximum([*parts, *(f"(- {part})" for part in parts)], scope)
                slack = times(EQUALITY_TOLERANCE, size)
                return f"(<= (- {slack}) {total(parts)} {slack})"
            case ir.Compare(term, op):
                return f"({'distinct' if op == '!=' else op} {self.term(term, scope)} 0.0)"
            case ir.Same(left, right, equal):
                a, b = scope.slots[left], scope.slots[right]
                same = by_presence(a, b, f"(= {a.value} {b.value})", "false", "true")
                return same if equal else negation(same)
            case ir.Predicts():
                return self._predicts(formula, scope)
            case ir.And(every):
                return conjunction(self.formula(part, scope) for part in every)
            case ir.Or(some):
                return disjunction(self.formula(part, scope) for part in some)

    def term(self, term: Term, scope: Scope) -> str:
        match term:
            case Var():
                return scope.slots[term].value
            case ir.Sum():
                return self._sum(term, scope)
            case ir.Max(terms):
                return self._maximum([self.term(inner, scope) for inner in terms], scope)
            case ir.Distance():
                return self._distance(term, scope)
            case ir.Output(Model(body=Network() as network), instance, index) if (
                scope.free and instance not in scope.facts
            ):
                inputs = [scope.slots[Var(instance, i)] for i in range(len(self.features))]
                return network_outputs(network, inputs, lambda z: self._maximum(["0.0", z], scope))[
                    index
                ]
            case ir.Output(model, instance, index):
                return self._outputs(model, ((index, 1),), self._arguments(instance, scope))
            case ir.Product(left, right):
                return f"(* {self.term(left, scope)} {self.term(right, scope)})"
            case ir.Reciprocal(inner):
                return f"(/ 1.0 {self.term(inner, scope)})"

    def _sum(self, term: ir.Sum, scope: Scope) -> str:
        """An ensemble's outputs are weighed leaf by leaf, so that each tree is there once."""
        addends = []
        calls: dict[tuple[Model, str], list[tuple[int, Number]]] = {}
        for part, weight in term.parts:
            if isinstance(part, ir.Output) and isinstance(part.model.body, Ensemble):
                calls.setdefault((part.model, part.instance), []).append((part.index, weight))
            else:
                addends.append(times(weight, self.term(part, scope)))
        for (model, instance), weights in calls.items():
            unit = min(weights)[1]
            shares = tuple((index, divide(weight, unit)) for index, weight in sorted(weights))
            addends.append(
                times(unit, self._outputs(model, shares, self._arguments(instance, scope)))
            )
        return total([*addends, numeral(term.constant)])

    def _maximum(self, terms: Sequence[str], scope: Scope) -> str:
        if not scope.free or len(terms) == 1:
            return reduce("(greater {} {})".format, terms)
        # As a constant with its lower bounds in plain view, it spares the solver most case splits.
        if (key := tuple(terms)) not in self._maxima:
            name = self._maxima[key] = f"max{len(self._maxima)}"
            above = conjunction(f"(>= {name} {term})" for term in terms)
            reached = disjunction(f"(<= {name} {term})" for term in terms)
            self.lines.append(f"(declare-const {name} Real) (assert (and {above} {reached}))")
        return self._maxima[key]

    def _distance(self, distance: ir.Distance, scope: Scope) -> str:
        gaps = []
        for feature, scale in zip(distance.features, distance.scales, strict=True):
            a, b = (scope.slots[Var(end, feature)] for end in (distance.left, distance.right))
            if scale is None or (scale and distance.norm == "l0"):
                gap = ite(f"(= {a.value} {b.value})", "0.0", "1.0")
                gap = self._maximum(["0.0", gap], scope) if scope.free else gap
            else:
                sides = [f"(- {a.value} {b.value})", f"(- {b.value} {a.value})"]
                gap = times(scale, self._maximum(sides, scope))
            gaps.append(by_presence(a, b, gap, "1.0", "0.0"))
        return self._maximum(gaps, scope) if distance.norm == "linf" and gaps else total(gaps)

    def _predicts(self, predicts: ir.Predicts, scope: Scope) -> str:
        model, instance, classes = predicts.model, predicts.instance, predicts.classes
        if instance in scope.facts:
            holds = (library := Evaluator(scope.facts, as_printed=True)).holds(predicts)
            if library.near_ties and holds != Evaluator(scope.facts).holds(predicts):
                self.caveats.append(TIE)
                return truth(holds)
        if scope.free and instance not in scope.facts and isinstance(model.body, Network):
            return self.formula(as_comparisons(predicts), scope)

        def body() -> str:
            if isinstance(model.body, DecisionTree):
                return self._tree(model.body, lambda leaf: truth(leaf.label in classes))
            return self.formula(as_comparisons(ir.Predicts(model, BARE, classes)), self._bare)

        labels = " or ".join(repr(model.classes[label]) for label in sorted(classes)) or "nothing"
        name = self._function(model, f"predicts {labels}", "Bool", body)
        return f"({name} {self._arguments(instance, scope)})"

    def _outputs(self, model: Model, weights: Weights, arguments: str) -> str:
        """Only an ensemble takes several weights, or one that is not 1."""
        body, index = model.body, weights[0][0]
        if isinstance(body, Network):
            write = partial(network_term, body, self._inputs, "k")
            name = self._function(model, "output k", "Real", write, "(k Int) ")
            return f"({name} {index} {arguments})"
        if isinstance(body, Ensemble):
            write = partial(ensemble_term, body, weights, self._inputs)
        else:
            write = partial(self._tree, body, lambda leaf: numeral(leaf.outputs[index]))
        what = " + ".join(f"{weight} * output {output}" for output, weight in weights)
        return f"({self._function(model, what.removeprefix('1 * '), 'Real', write)} {arguments})"

    def _tree(self, tree: DecisionTree, at_leaf: Callable[[Leaf], str]) -> str:
        def read(index: int) -> Fork | str:
            if isinstance(node := tree.nodes[index], Branch):
                return self.formula(node.condition, self._bare), node.yes, node.no
            return at_leaf(node)

        return tree_term(0, read)

    def _function(
        self, model: Model, what: str, sort: str, write: Callable[[], str], first: str = ""
    ) -> str:
        """The name of a function of all the features, which is defined when it is first used."""
        if (model, what) not in self._functions:
            body, number = write(), len(self._functions)
            name = self._functions[model, what] = f"${symbol(model.name, number)}/{number}"
            parameters = " ".join(
                f"({value} Real)" + ("" if absent == "false" else f" ({absent} Bool)")
                for value, absent in self._inputs
            )
            self.definitions.append(comment(";", f"Model {model.name}: {what}"))
            self.definitions.append(f"(define-fun {name} ({first}{parameters}) {sort}\n  {body})")
        return self._functions[model, what]

    def _arguments(self, instance: str, scope: Scope) -> str:
        slots = (scope.slots[Var(instance, index)] for index in range(len(self.features)))
        return " ".join(
            f"{slot.value} {slot.absent}" if feature.domain.missing else slot.value
            for slot, feature in zip(slots, self.features, strict=True)
        )


def _as_printed(domain: Domain) -> list[Domain]:
    """A single number such as 1/3 is also met by the decimal that it prints as."""
    only = domain.pick() if domain.fixed else None
    if only is None or printable(only):
        return [domain]
    return [domain, domain.only(decimal(float(only)))]
