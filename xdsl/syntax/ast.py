"""The syntax tree: what was written and where, with nothing resolved.

Nodes are named tuples, which cost far less to define at start-up than dataclasses.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from xdsl import errors
from xdsl.ir import numbers


class Name(NamedTuple):
    span: errors.Span
    text: str


class String(NamedTuple):
    span: errors.Span
    text: str


class Numeral(NamedTuple):
    span: errors.Span
    value: numbers.Number


class Missing(NamedTuple):
    """The value `missing`, or the test `missing(subject)`."""

    span: errors.Span
    subject: Expression | None


class Field(NamedTuple):
    span: errors.Span
    instance: Name
    feature: Name


class Call(NamedTuple):
    span: errors.Span
    function: Name
    arguments: tuple[Expression, ...]
    only: tuple[Name, ...] | None
    without: tuple[Name, ...] | None


class Arithmetic(NamedTuple):
    """Operands that are all added and subtracted, or all multiplied and divided."""

    span: errors.Span
    operators: tuple[str, ...]  # the one before each operand, so the first is +, - or *
    operands: tuple[Expression, ...]


class Comparison(NamedTuple):
    span: errors.Span
    operators: tuple[str, ...]  # between the operands
    operands: tuple[Expression, ...]


class Membership(NamedTuple):
    span: errors.Span
    subject: Expression
    negated: bool
    among: Set | Range


class Connective(NamedTuple):
    span: errors.Span
    word: str  # not, and, or, implies or iff
    operands: tuple[Expression, ...]


class List(NamedTuple):
    span: errors.Span
    items: tuple[Expression, ...]


class Map(NamedTuple):
    span: errors.Span
    entries: tuple[tuple[Expression, Expression], ...]


Expression: TypeAlias = (
    Name
    | String
    | Numeral
    | Missing
    | Field
    | Call
    | Arithmetic
    | Comparison
    | Membership
    | Connective
    | List
    | Map
)


class Set(NamedTuple):
    span: errors.Span
    items: tuple[Expression, ...]


class Range(NamedTuple):
    span: errors.Span
    low: Expression
    high: Expression


class Option(NamedTuple):
    span: errors.Span
    name: Name
    value: Expression


class Domain(NamedTuple):
    span: errors.Span
    kind: Name
    values: Range | Set | None
    step: Expression | None
    or_missing: bool


class Branch(NamedTuple):
    span: errors.Span
    condition: Expression
    yes: Branch | Leaf
    no: Branch | Leaf


class Leaf(NamedTuple):
    span: errors.Span
    label: Expression
    confidence: Expression | None


class Tree(NamedTuple):
    span: errors.Span
    word: Name
    root: Branch | Leaf


class Recipe(NamedTuple):
    """`load(...)`, `train(...)` or `surrogate(...)`."""

    span: errors.Span
    word: Name
    arguments: tuple[Expression, ...]
    options: tuple[Option, ...]


class Rows(NamedTuple):
    span: errors.Span
    table: Name
    picks: tuple[Expression | Range, ...] | None  # None for `*`


class Use(NamedTuple):
    span: errors.Span
    path: String


class Data(NamedTuple):
    span: errors.Span
    name: Name
    origin: String | Name
    target: Name | String | None
    identity: Name | String | None
    where: Expression | None


class Feature(NamedTuple):
    span: errors.Span
    name: Name
    domain: Domain


class FeaturesFrom(NamedTuple):
    span: errors.Span
    table: Name
    domain: Domain | None


class Group(NamedTuple):
    span: errors.Span
    name: Name
    members: Set


class Model(NamedTuple):
    span: errors.Span
    name: Name
    definition: Tree | Recipe


class Instance(NamedTuple):
    span: errors.Span
    name: Name
    values: Map | Rows | None
    where: Expression | None


class Block(NamedTuple):
    span: errors.Span
    word: str  # feasibility or consistency
    constraints: tuple[Expression, ...]


class Distance(NamedTuple):
    span: errors.Span
    name: Name
    parameters: tuple[Name, ...]
    term: Expression


class Query(NamedTuple):
    span: errors.Span
    name: Name
    kind: Name
    subjects: tuple[Expression, ...]
    where: Expression | None
    options: tuple[Option, ...]
    expectations: tuple[Expression, ...]


Statement: TypeAlias = (
    Use | Data | Feature | FeaturesFrom | Group | Model | Instance | Block | Distance | Query
)


def walk(root: tuple[object, ...]) -> Iterator[tuple[object, ...]]:
    """Every node, and every tuple of nodes, parents first."""
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += (child for child in reversed(node) if isinstance(child, tuple))
