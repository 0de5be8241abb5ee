"""Terms and formulas over the features of named instances.

There is no negation node: `negate` pushes it into the atoms, so every formula is monotone in them.
`Product` and `Reciprocal`, and `Predicts` on anything but a decision tree, are removed by
`simplify` and never reach a back end.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from xdsl.errors import Span
from xdsl.ir.domains import Domain
from xdsl.ir.numbers import Number, whole

if TYPE_CHECKING:
    from xdsl.ir.models import Model

BARE = ""  # the instance behind a bare feature name: a model's input, or the point being explained


class Var(NamedTuple):
    """A feature of an instance. As a term, a number or an ordinal's position.

    A term that reads a missing value has no meaning. Analysis guards each one with a test for
    presence, so whoever evaluates it may put any number there.
    """

    instance: str
    feature: int


@dataclass(frozen=True, slots=True)
class Sum:
    """constant + Σ weight * term. No part is a Sum, is repeated or has weight 0."""

    parts: tuple[tuple[Term, Number], ...] = ()
    constant: Number = 0


@dataclass(frozen=True, slots=True)
class Max:
    terms: tuple[Sum, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Distance:
    """A norm of the differences between two instances.

    Feature `features[i]` differs by `scales[i] * |a - b|` or, where that scale is None, by 0 or 1.
    A missing and a present value differ by 1. `l0` counts the differences above 0.
    """

    norm: Literal["l0", "l1", "linf"]
    left: str
    right: str
    features: tuple[int, ...]
    scales: tuple[Number | None, ...]
    span: Span | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class Output:
    """One of a model's outputs, before any sigmoid or softmax."""

    model: Model
    instance: str
    index: int


@dataclass(frozen=True, slots=True)
class Product:
    """At least one side reads only fixed values."""

    left: Sum
    right: Sum
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Reciprocal:
    """One over a term that reads only fixed values."""

    term: Sum
    span: Span = field(compare=False, repr=False)


Term: TypeAlias = Var | Sum | Max | Distance | Output | Product | Reciprocal
Op: TypeAlias = Literal["<", "<=", "=", "!="]


@dataclass(frozen=True, slots=True)
class Within:
    var: Var
    domain: Domain


@dataclass(frozen=True, slots=True)
class Compare:
    """`term op 0`."""

    term: Sum
    op: Op


@dataclass(frozen=True, slots=True)
class Same:
    """One feature is equal in two instances, or missing in both. If not `equal`, the opposite."""

    left: Var
    right: Var
    equal: bool = True


@dataclass(frozen=True, slots=True)
class Predicts:
    """The model gives the instance one of these classes."""

    model: Model
    instance: str
    classes: frozenset[int]


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple[Formula, ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple[Formula, ...]


Formula: TypeAlias = Within | Compare | Same | Predicts | And | Or

TRUE: Formula = And(())
FALSE: Formula = Or(())


def weighted(parts: Iterable[tuple[Term, Number]], constant: Number = 0) -> Sum:
    """constant + Σ weight * term, flattened."""
    weights: dict[Term, Number] = {}
    for term, weight in parts:
        if isinstance(term, Sum):
            constant += weight * term.constant
            for inner, factor in term.parts:
                weights[inner] = weights.get(inner, 0) + weight * factor
        else:
            weights[term] = weights.get(term, 0) + weight
    return Sum(tuple((term, whole(w)) for term, w in weights.items() if w), whole(constant))


def scaled(term: Term, factor: Number = 1) -> Sum:
    return weighted([(term, factor)])


def minus(left: Term, right: Term) -> Sum:
    return weighted([(left, 1), (right, -1)])


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, And) else (formula,)


def all_of(formulas: Iterable[Formula]) -> Formula:
    """A flat conjunction. It stops reading at the first FALSE."""
    parts: list[Formula] = []
    for formula in formulas:
        if isinstance(formula, Or) and not formula.parts:
            return FALSE
        parts += conjuncts(formula)
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def any_of(formulas: Iterable[Formula]) -> Formula:
    """A flat disjunction. It stops reading at the first TRUE."""
    parts: list[Formula] = []
    for formula in formulas:
        if isinstance(formula, And) and not formula.parts:
            return TRUE
        parts += formula.parts if isinstance(formula, Or) else (formula,)
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


def negate(formula: Formula) -> Formula:
    match formula:
        case Within(var, domain):
            return any_of(Within(var, rest) for rest in domain.complement())
        case Compare(term, op):
            if op in ("=", "!="):
                return Compare(term, "!=" if op == "=" else "=")
            return Compare(scaled(term, -1), "<=" if op == "<" else "<")
        case Same(left, right, equal):
            return Same(left, right, not equal)
        case Predicts(model, instance, classes):
            return Predicts(model, instance, frozenset(range(len(model.classes))) - classes)
        case And(parts):
            return any_of(map(negate, parts))
        case Or(parts):
            return all_of(map(negate, parts))


def walk(root: Formula | Term) -> Iterator[Formula | Term]:
    """Every node, parents first and left to right. It does not enter models."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        match node:
            case And(children) | Or(children):
                stack += reversed(children)
            case Compare(term) | Reciprocal(term):
                stack.append(term)
            case Sum(parts):
                stack += (part for part, _ in reversed(parts))
            case Max(terms):
                stack += reversed(terms)
            case Within(var):
                stack.append(var)
            case Same() | Product():
                stack += (node.right, node.left)


def instances_in(*roots: Formula | Term) -> tuple[str, ...]:
    """The instances that are read, in order of appearance."""
    names: list[str] = []
    for root in roots:
        for node in walk(root):
            if isinstance(node, Var | Output | Predicts):
                names.append(node.instance)
            elif isinstance(node, Distance):
                names += (node.left, node.right)
    return tuple(dict.fromkeys(names))


def calls_in(*roots: Formula | Term) -> tuple[tuple[Model, str], ...]:
    """Each model with each instance that it is applied to, in order of appearance."""
    nodes = (node for root in roots for node in walk(root))
    calls = ((node.model, node.instance) for node in nodes if isinstance(node, Output | Predicts))
    return tuple(dict.fromkeys(calls))


@dataclass(frozen=True, slots=True)
class Substitution:
    """Puts other instances and models in place of those that a formula or term reads."""

    instance: Callable[[str], str] = lambda name: name
    model: Callable[[Model], Model] = lambda model: model

    def formula(self, formula: Formula) -> Formula:
        match formula:
            case Within(var, domain):
                return Within(self.var(var), domain)
            case Compare(term, op):
                return Compare(self.term(term), op)
            case Same(left, right, equal):
                return Same(self.var(left), self.var(right), equal)
            case Predicts(model, instance, classes):
                return Predicts(self.model(model), self.instance(instance), classes)
            case And(parts) | Or(parts):
                return type(formula)(tuple(map(self.formula, parts)))

    def term(self, term: Sum) -> Sum:
        return weighted(((self._part(part), weight) for part, weight in term.parts), term.constant)

    def var(self, var: Var) -> Var:
        return Var(self.instance(var.instance), var.feature)

    def _part(self, term: Term) -> Term:
        match term:
            case Var():
                return self.var(term)
            case Sum():
                return self.term(term)
            case Max(terms):
                return Max(tuple(map(self.term, terms)))
            case Distance():
                return replace(term, left=self.instance(term.left), right=self.instance(term.right))
            case Output(model, instance, index):
                return Output(self.model(model), self.instance(instance), index)
            case Product(left, right, span):
                return Product(self.term(left), self.term(right), span)
            case Reciprocal(inner, span):
                return Reciprocal(self.term(inner), span)


def renaming(old: str, new: str) -> Substitution:
    return Substitution(lambda name: new if name == old else name)


def about(instance: str, formula: Formula) -> Formula:
    """A formula over bare features, said of an instance."""
    return formula if instance == BARE else renaming(BARE, instance).formula(formula)
